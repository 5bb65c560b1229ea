//! The shortcuts that a large dump takes must change nothing.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Folder, row};

/// Nodes and pods, and the millicores in use on each node. Neighbours often differ in one field only.
fn dump(seed: u64) -> (Vec<Value>, BTreeMap<String, u32>) {
    let mut rng = Rng::with_seed(seed);
    let mut used: BTreeMap<String, u32> = (0..10).map(|at| (format!("n{at}"), 0)).collect();
    let node = |name: &String| {
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"fromzero/group": "g"}},
               "status": {"allocatable": {"cpu": "10", "memory": "8Gi", "pods": "200"}}})
    };
    let mut items: Vec<Value> = used.keys().map(node).collect();
    for at in 0..400 {
        let (node, millicores) = (format!("n{}", rng.u32(0..10)), rng.choice([10, 10, 10, 30]).unwrap());
        *used.get_mut(&node).unwrap() += millicores;
        let main = json!({"name": "main", "args": ["x".repeat(600)], "resources": {"requests": {"cpu": format!("{millicores}m")}}});
        items.push(json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": format!("p{at}"), "namespace": if rng.u32(0..9) == 0 { "other" } else { "default" },
                         "ownerReferences": [{"kind": "ReplicaSet", "name": format!("w{}", at / 100), "controller": true}]},
            "spec": {"nodeName": node, "containers": [main, {"name": "side"}]},
            "status": {"phase": "Running"},
        }));
    }
    (items, used)
}

fn with_dump(text: &str) -> Folder {
    assert!(text.len() > 256 << 10);
    Folder::with(&[("dump.json", text), ("group.yaml", &crate::yaml::group("g", "size: 10"))])
}

fn one_on_each_line(items: &[Value]) -> String {
    let lines: Vec<String> = items.iter().map(Value::to_string).collect();
    format!("{{\"kind\": \"List\", \"items\": [\n{}\n]}}", lines.join(",\n"))
}

#[test]
fn every_layout_gives_the_amounts_that_were_written() {
    for seed in 0..3 {
        let (items, used) = dump(seed);
        let list = json!({"apiVersion": "v1", "items": items, "kind": "List"});
        let by_line = one_on_each_line(&items);
        // A line break inside a late item looks like the start of the next.
        let (early, late) = by_line.split_at(by_line.len() * 3 / 4);
        let misleading = format!("{early}{}", late.replace("},{\"name\":\"side\"", "},\n{\"name\":\"side\""));
        assert_ne!(misleading, by_line);
        let drained = |text: &str| with_dump(text).json("drain", &[])["nodes"].take();
        let plain = drained(&list.to_string());
        for (name, millicores) in &used {
            let share = row(&plain, name)["utilization"]["share"].as_f64().unwrap();
            assert!((share * 10_000.0 - f64::from(*millicores)).abs() < 0.5, "seed {seed}: {name} has {share}");
        }
        for text in [format!("{list:#}"), format!("{list:#}").replace('\n', "\r\n"), by_line, misleading] {
            assert_eq!(drained(&text), plain, "seed {seed}");
        }
    }
}

#[test]
fn a_fault_deep_in_a_dump_is_found_on_its_line() {
    let text = one_on_each_line(&dump(0).0);
    for (fault, message) in [("\"name\":\"p300\",,", "invalid JSON"), ("\"name\":[],", "found a list")] {
        let done = with_dump(&text.replace("\"name\":\"p300\",", fault)).run("drain", &[]);
        assert!(done.status == 2 && done.err.contains(message) && done.err.contains("dump.json:312"), "{}", done.err);
    }
}

#[test]
fn appended_lists_lose_nothing() {
    let items = dump(1).0;
    let drained = |text: &str| with_dump(text).json("drain", &[])["nodes"].take();
    let appended = one_on_each_line(&items[..200]) + "\n" + &one_on_each_line(&items[200..]);
    assert_eq!(drained(&appended), drained(&one_on_each_line(&items)));
}

#[test]
fn a_scenario_is_found_in_a_list_and_in_a_file_of_any_size() {
    let scenario = r#"{"apiVersion": "fromzero/v1", "kind": "Scenario", "inputs": ["absent.yaml"]}"#;
    for (name, text) in [
        ("list.yaml", format!("kind: List\nitems:\n- {scenario}\n")),
        ("large.json", format!("{{\"kind\": \"Service\", \"note\": \"{}\"}}\n{scenario}", "x".repeat(17 << 20))),
    ] {
        let done = Folder::with(&[(name, &text)]).run("templates", &[]);
        assert!(done.status == 2 && done.err.contains("cannot read absent.yaml"), "{name}: {}", done.err);
    }
}

/// The planner holds each of its loops against the plain simulation, in a build with debug assertions.
#[test]
fn long_scale_downs_agree_with_the_plain_simulation() {
    use crate::yaml::{budget, deployment, group, scenario};
    let mut drains = 0;
    for seed in 0..24 {
        let mut rng = Rng::with_seed(seed);
        let mut yaml = String::new();
        for (zone, size) in [("a", 9), ("b", 7), ("c", 2)] {
            yaml += &group(zone, &format!("size: {size}, zones: [us-east-1{zone}], labels: {{pool: {zone}}}"));
        }
        for at in 0..12 {
            let whom = if rng.u32(0..4) == 0 { rng.u32(0..12) } else { at };
            let term = |key: &str| format!("topologyKey: {key}, labelSelector: {{matchLabels: {{app: w{whom}}}}}");
            let (host, zone) = (term("kubernetes.io/hostname"), term("topology.kubernetes.io/zone"));
            let required = "requiredDuringSchedulingIgnoredDuringExecution";
            let spec = match rng.u32(0..9) {
                0 | 1 => format!("affinity: {{podAntiAffinity: {{{required}: [{{{host}}}]}}}}"),
                2 => format!("affinity: {{podAffinity: {{{required}: [{{{zone}}}]}}}}"),
                3 => format!("topologySpreadConstraints: [{{maxSkew: {}, {zone}}}]", rng.u32(1..4)),
                4 => format!("topologySpreadConstraints: [{{maxSkew: 2, nodeTaintsPolicy: Honor, {zone}}}]"),
                5 if seed % 2 == 0 => format!("topologySpreadConstraints: [{{maxSkew: 2, {host}}}]"),
                6 => "nodeSelector: {pool: a}".to_owned(),
                _ => String::new(),
            };
            yaml += &deployment(&format!("w{at}"), rng.u32(3..9), &format!("{}m", rng.u32(50..250)), &spec);
            if rng.u32(0..6) == 0 {
                yaml += &budget(&format!("w{at}"), "maxUnavailable: 2");
            }
        }
        let version = rng.choice(["1.24", "1.28", "1.31", "1.33", "1.36"]).unwrap();
        yaml += &scenario(&format!(
            "until: 2h, autoscaler: {{version: '{version}'}}, events: [{{at: 11m, scale: {{workload: w0, replicas: 12}}}}]"
        ));
        let report = Folder::with(&[("all.yaml", &yaml)]).json("simulate", &[]);
        drains += report["events"].as_array().unwrap().iter().filter(|event| event["kind"] == "drain-started").count();
    }
    assert!(drains > 100, "only {drains} drains");
}
