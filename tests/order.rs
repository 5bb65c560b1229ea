//! The seed decides the order of pending pods and of nodes. The order of the input does not.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::simulate::{events, simulate};
use crate::support::{Folder, rows};
use crate::yaml::*;

/// Groups, nodes with some room, and pending pods of several sizes.
fn documents(rng: &mut Rng) -> Vec<String> {
    let mut documents =
        vec![group("a", "max: 30"), group("b", "max: 30"), group("c", "instanceType: m5.xlarge, max: 30")];
    for number in 0..6 {
        let name = format!("n{number}");
        documents.push(node(&name, "a"));
        documents.extend(
            (0..2).map(|at| running(&format!("old{number}-{at}"), 1, &name, &format!("{}m", rng.u32(200..900)), "")),
        );
    }
    documents.extend(
        (0..4).map(|at| deployment(&format!("new{at}"), rng.u32(3..8), &format!("{}m", rng.u32(300..1500)), "")),
    );
    documents
}

#[test]
fn the_order_of_the_input_changes_no_decision() {
    for seed in 0..6 {
        let mut rng = Rng::with_seed(seed);
        let mut documents = documents(&mut rng);
        let decisions = |documents: &[String]| {
            let (input, seed) = (Folder::with(&[("in.yaml", &documents.concat())]), seed.to_string());
            let run = input.json("simulate", &["--seed", &seed, "--until", "80s"]);
            let drained = input.json("drain", &["--seed", &seed]);
            let verdict = |node: &Value| format!("{} {}", node["name"], node["reason"]);
            (
                events(&run, "scale-up", &["t", "group", "to"]),
                rows(&drained["nodes"]).iter().map(verdict).collect::<BTreeSet<_>>(),
            )
        };
        let before = decisions(&documents);
        rng.shuffle(&mut documents);
        assert_eq!(decisions(&documents), before, "seed {seed}");
    }
}

/// Groups with and without nodes in the input, unlike nodes, and workloads that come, compete and go.
fn story(rng: &mut Rng) -> Vec<String> {
    let mut documents = documents(rng);
    for (name, min) in [("d", 0), ("e", 1), ("f", 2)] {
        documents.push(group(name, &format!("min: {min}, size: {}, max: 6", rng.u32(0..3))));
    }
    documents.push(node("large", "a").replace("cpu: 2", "cpu: 4"));
    documents.push(priority_class("high", 100));
    documents.push(deployment("urgent", rng.u32(1..4), "1500m", "priorityClassName: high"));
    let events = "{at: 0s, stockOut: {group: b}}, {at: 0s, neverJoin: {group: d}}, \
                  {at: 20m, scale: {workload: new0, replicas: 0}}, {at: 20m, scale: {workload: new1, replicas: 1}}";
    documents.push(scenario(&format!("events: [{events}]")));
    documents
}

#[test]
fn the_order_of_the_input_changes_nothing_that_happens_in_a_whole_run() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let mut documents = story(&mut rng);
        let flags = ["--enforce-node-group-min-size", "--balance-similar-node-groups", "--expander=random"];
        let flags: Vec<&str> = flags.into_iter().filter(|_| rng.bool()).collect();
        let happenings = |documents: &[String]| {
            let (input, seed) = (Folder::with(&[("in.yaml", &documents.concat())]), seed.to_string());
            let run = input.json("simulate", &[&["--seed", &seed, "--until", "50m", "--"], &flags[..]].concat());
            let fields = ["t", "kind", "group", "to", "node", "pod"];
            let brief = |event: &Value| fields.map(|field| event[field].to_string()).join(" ");
            rows(&run["events"]).iter().map(brief).collect::<BTreeSet<_>>()
        };
        let before = happenings(&documents);
        assert!(before.iter().any(|event| event.contains("scale-down")), "seed {seed}");
        rng.shuffle(&mut documents);
        let after = happenings(&documents);
        assert_eq!(before.symmetric_difference(&after).next(), None, "seed {seed}");
    }
}

#[test]
fn pods_that_are_seated_badly_on_upcoming_nodes_buy_more() {
    // Each node holds one of either exactly, but small pods that come first leave no room for a large one.
    let input = [group("g", "max: 30"), deployment("large", 4, "1400m", ""), deployment("small", 4, "500m", "")];
    let mut sizes = BTreeSet::new();
    for seed in 0..8 {
        let report = simulate(&input, &["--seed", &seed.to_string(), "--until", "5s"]);
        assert_eq!(events(&report, "scale-up", &["to"])[0][0], 4);
        sizes.insert(report["groups"][0]["size"].as_u64().unwrap());
    }
    assert!(sizes.len() > 1, "{sizes:?}");
}

#[test]
fn seeds_show_the_range_of_what_was_bought_even_if_it_is_gone_by_the_end() {
    let input = [group("g", "max: 30"), deployment("large", 4, "1400m", ""), deployment("small", 4, "500m", "")];
    let peak = |seed: u32| {
        let report = simulate(&input, &["--seed", &seed.to_string()]);
        assert_eq!(report["groups"][0]["size"], 4);
        rows(&report["groups"][0]["sizeOverTime"]).iter().filter_map(|sample| sample["value"].as_u64()).max().unwrap()
    };
    let peaks: BTreeSet<u64> = (0..30).map(peak).collect();
    assert!(peaks.last() > Some(&4));
    assert_eq!(simulate(&input, &["--seeds", "30"])["peaks"]["g"], json!([peaks.first(), peaks.last()]));
}
