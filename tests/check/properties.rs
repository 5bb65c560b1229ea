//! What holds for any groups and workloads.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::{Folder, row, rows};

const TAG: &str = "k8s.io/cluster-autoscaler/node-template/";
const CASES: u32 = 60;

#[derive(Clone, Debug)]
struct Setup {
    groups: Vec<Value>,
    workloads: Vec<Value>,
    flags: Vec<&'static str>,
}

fn pairs(
    from: &[(&'static str, &'static str)],
    most: usize,
    prefix: &'static str,
) -> impl Strategy<Value = Value> + use<> {
    let entry = move |(key, value): (&str, &str)| (format!("{prefix}{key}"), value.to_owned());
    subsequence(from.to_vec(), 0..=most).prop_map(move |pairs| pairs.into_iter().map(entry).collect())
}

const LABELS: &[(&str, &str)] = &[("team", "data"), ("team", "web"), ("disk", "ssd")];

pub(super) fn any_group() -> impl Strategy<Value = Value> {
    let tags = [
        ("label/team", "data"),
        ("label/disk", "ssd"),
        ("labels/team", "web"),
        ("taint/db", "x:NoSchedule"),
        ("taint/db", "x:NO_SCHEDULE"),
        ("resources/ephemeral-storage", "100Gi"),
        ("resources/ephemeral-storage", "10GB"),
    ];
    let types = select(vec![json!(["m5.large"]), json!(["m5.xlarge"]), json!(["m5.xlarge", "m5.large"])]);
    let zones = select(vec![json!(["us-east-1a"]), json!(["us-east-1b"]), json!(["us-east-1a", "us-east-1b"])]);
    let sizes = select(vec![(0, 5), (0, 5), (0, 5), (1, 5), (0, 0)]);
    let taints = subsequence(vec!["db=x:NoSchedule"], 0..=1);
    (types, zones, sizes, pairs(LABELS, 3, ""), taints, pairs(&tags, 2, TAG)).prop_map(
        |(types, zones, (min, max), labels, taints, tags)| {
            json!({"kind": "NodeGroup", "instanceTypes": types, "zones": zones, "min": min, "max": max,
                   "labels": labels, "taints": taints, "tags": tags})
        },
    )
}

pub(super) fn any_workload() -> impl Strategy<Value = Value> {
    let selectors = [LABELS, &[("tema", "data"), ("topology.kubernetes.io/zone", "us-east-1b")]].concat();
    let requests = [("cpu", "1"), ("cpu", "1850m"), ("cpu", "3"), ("memory", "7600Mi"), ("ephemeral-storage", "2Gi")];
    let tolerations = subsequence(vec![json!({"key": "db", "operator": "Exists"})], 0..=1);
    (pairs(&selectors, 1, ""), pairs(&requests, 1, ""), tolerations).prop_map(|(selector, requests, tolerations)| {
        let containers = json!([{"name": "main", "resources": {"requests": requests}}]);
        let pod = json!({"nodeSelector": selector, "tolerations": tolerations, "containers": containers});
        json!({"kind": "Deployment", "spec": {"template": {"spec": pod}}})
    })
}

/// With several replicas, which may have to keep apart.
fn any_replicated_workload() -> impl Strategy<Value = Value> {
    let (zone, host, own) =
        ("topology.kubernetes.io/zone", "kubernetes.io/hostname", json!({"matchLabels": {"app": "w"}}));
    let apart = |key| {
        let terms = json!([{"labelSelector": own, "topologyKey": key}]);
        ("affinity", json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}))
    };
    let spread = |key, domains| {
        let constraint = json!({"labelSelector": own, "topologyKey": key, "maxSkew": 1, "minDomains": domains,
                                "whenUnsatisfiable": "DoNotSchedule"});
        ("topologySpreadConstraints", json!([constraint]))
    };
    let fields = vec![apart(zone), apart(host), spread(zone, 1), spread(zone, 2), spread(host, 1)];
    (any_workload(), 1..8, subsequence(fields, 0..=2)).prop_map(|(mut workload, replicas, fields)| {
        workload["spec"]["replicas"] = json!(replicas);
        workload["spec"]["template"]["metadata"] = json!({"labels": {"app": "w"}});
        fields.into_iter().for_each(|(field, value)| workload["spec"]["template"]["spec"][field] = value);
        workload
    })
}

/// It may have no replicas, be given a request or a flavor on the way, or be a pod spec in a kind that we do not know.
fn any_unsure_workload() -> impl Strategy<Value = Value> {
    (any_replicated_workload(), 0..8).prop_map(|(mut workload, twist)| {
        let spec = &mut workload["spec"];
        match twist {
            0 => spec["replicas"] = json!(0),
            1 | 2 => spec["template"]["metadata"]["labels"]["secured"] = json!("yes"),
            3 | 4 => spec["template"]["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] = json!("team"),
            5 => {
                spec["template"]["spec"]["containers"][0]["image"] = json!("runner");
                workload = json!({"apiVersion": "example.com/v1", "kind": "Runner", "spec": {"pod": spec["template"]}});
            }
            _ => {}
        }
        workload
    })
}

/// What adds to the pods of `any_unsure_workload`.
fn admission() -> Vec<Value> {
    let kueue = |kind: &str, name: &str, spec: Value| json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec});
    let flavors = json!([{"name": "plain", "resources": []}, {"name": "fast", "resources": []}]);
    vec![
        kueue("ResourceFlavor", "plain", json!({})),
        kueue("ResourceFlavor", "fast", json!({"nodeLabels": {"disk": "ssd"}})),
        kueue("ClusterQueue", "all", json!({"resourceGroups": [{"coveredResources": ["pods"], "flavors": flavors}]})),
        kueue("LocalQueue", "team", json!({"clusterQueue": "all"})),
        json!({"apiVersion": "vpcresources.k8s.aws/v1beta1", "kind": "SecurityGroupPolicy", "metadata": {"name": "p"},
               "spec": {"podSelector": {"matchLabels": {"secured": "yes"}}}}),
    ]
}

fn for_any_setup(test: impl Fn(Setup)) {
    for_any(any_workload(), test);
}

fn for_any(workload: impl Strategy<Value = Value>, test: impl Fn(Setup)) {
    let flags = subsequence(vec!["--expander=random"], 0..=1);
    let setups = (prop::collection::vec(any_group(), 1..4), prop::collection::vec(workload, 1..5), flags);
    let config = Config {
        cases: CASES,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        max_shrink_iters: 40,
        ..Config::default()
    };
    let count = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(&setups, |(mut groups, mut workloads, flags)| {
        groups.iter_mut().enumerate().for_each(|(at, group)| group["name"] = format!("g{at}").into());
        workloads.iter_mut().enumerate().for_each(|(at, one)| one["metadata"] = json!({"name": format!("w{at}")}));
        if count.replace(count.get() + 1) % 3 == 2 {
            groups.iter_mut().chain(&mut workloads).for_each(move_to_azure);
        }
        test(Setup { groups, workloads, flags });
        Ok(())
    });
    outcome.unwrap();
}

/// The same machines, zones and tags, as Azure names them.
fn move_to_azure(document: &mut Value) {
    let mut text = document.to_string();
    for section in ["label", "labels", "taint", "resources"] {
        text = text.replace(&format!("{TAG}{section}/"), &format!("{}{section}_", TAG.replace('/', "_")));
    }
    for (aws, azure) in [
        ("m5.large", "Standard_D2s_v5"),
        ("m5.xlarge", "Standard_D4s_v5"),
        ("us-east-1a", "westeurope-1"),
        ("us-east-1b", "westeurope-2"),
    ] {
        text = text.replace(aws, azure);
    }
    *document = serde_json::from_str(&text).unwrap();
}

impl Setup {
    fn run(&self, command: &str, options: &[&str]) -> Value {
        let documents = Value::from([&self.groups[..], &self.workloads, &admission()].concat()).to_string();
        Folder::with(&[("in.json", &documents)]).json(command, &[options, &["--"], &self.flags].concat())
    }

    fn position(finding: &Value, field: &str) -> usize {
        finding[field].as_str().unwrap().trim_start_matches(|c: char| !c.is_ascii_digit()).parse().unwrap()
    }

    /// Makes a fix's edits in the input itself, as its user would.
    fn apply(&mut self, finding: &Value) {
        for edit in rows(&finding["fix"]["edits"]) {
            let text = |field: &str| edit[field].as_str().unwrap();
            match text("op") {
                op @ ("set-tag" | "remove-tag" | "label-nodes" | "set-max") => {
                    let group = &mut self.groups[Self::position(finding, "group")];
                    match op {
                        "set-tag" => group["tags"][text("key")] = edit["value"].clone(),
                        "remove-tag" => drop(group["tags"].as_object_mut().unwrap().remove(text("key"))),
                        "label-nodes" => group["labels"][text("key")] = edit["value"].clone(),
                        _ => group["max"] = edit["max"].clone(),
                    }
                }
                op => {
                    let pod = &mut self.workloads[Self::position(finding, "workload")]["spec"]["template"]["spec"];
                    match op {
                        "tolerate" => pod["tolerations"].as_array_mut().unwrap().push(edit["taint"].clone()),
                        "respell-key" => {
                            let value = pod["nodeSelector"].as_object_mut().unwrap().remove(text("from"));
                            pod["nodeSelector"][text("to")] = value.unwrap();
                        }
                        "request" => {
                            let unit = if text("resource") == "cpu" { "m" } else { "" };
                            let requests = &mut pod["containers"][0]["resources"]["requests"];
                            requests[text("resource")] = format!("{}{unit}", edit["amount"]).into();
                        }
                        _ => panic!("no way to apply {edit}"),
                    }
                }
            }
        }
    }
}

fn subject(finding: &Value) -> String {
    finding["workload"].as_str().or(finding["group"].as_str()).unwrap().to_owned()
}

fn in_error(report: &Value) -> BTreeSet<String> {
    rows(&report["findings"]).iter().filter(|finding| finding["severity"] == "error").map(subject).collect()
}

#[test]
fn the_offered_fixes_clear_their_findings_and_add_no_error() {
    let tried = std::cell::Cell::new(0);
    for_any_setup(|setup| {
        let before = setup.run("check", &[]);
        let fixable: Vec<&Value> =
            rows(&before["findings"]).iter().filter(|one| one["fix"]["rechecked"] == true).collect();
        tried.set(tried.get() + fixable.len());
        // Each on its own, and then all at once.
        for chosen in fixable.chunks(1).chain([&fixable[..]]) {
            let mut fixed = setup.clone();
            chosen.iter().for_each(|finding| fixed.apply(finding));
            let after = fixed.run("check", &[]);
            for finding in chosen {
                let is_same = |other: &&Value| other["rule"] == finding["rule"] && subject(other) == subject(finding);
                assert_eq!(
                    rows(&after["findings"]).iter().find(is_same),
                    None,
                    "after {} fixes, of which {finding}",
                    chosen.len()
                );
            }
            assert!(in_error(&after).is_subset(&in_error(&before)), "{chosen:?} led to {}", after["findings"]);
        }
    });
    assert!(tried.get() > 100, "only {} fixes were tried", tried.get());
}

#[test]
fn a_stranded_workload_stays_pending_in_a_cold_simulation() {
    let tried = std::cell::Cell::new(0);
    for_any_setup(|setup| {
        let report = setup.run("check", &[]);
        let is_stranded = |finding: &&Value| finding["rule"] == "no-scale-up" || finding["rule"] == "unschedulable";
        for finding in rows(&report["findings"]).iter().filter(is_stranded) {
            // It runs alone: a node that another workload brings up may take it, which is the luck that `check` discounts.
            let alone = Setup {
                workloads: vec![setup.workloads[Setup::position(finding, "workload")].clone()],
                ..setup.clone()
            };
            assert_eq!(alone.run("simulate", &["--cold", "--until", "30m"])["pendingPods"], 1, "{finding}");
            tried.set(tried.get() + 1);
        }
    });
    assert!(tried.get() > 30, "only {} workloads were stranded", tried.get());
}

#[test]
fn explain_from_a_cold_start_equals_check() {
    let (stranded, served) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    let seen = std::cell::RefCell::new(BTreeSet::new());
    for_any(any_unsure_workload(), |setup| {
        let (check, cold, plain) =
            (setup.run("check", &[]), setup.run("explain", &["--cold"]), setup.run("explain", &[]));
        assert_eq!(rows(&cold["pods"]).len(), setup.workloads.len());
        for pod in rows(&cold["pods"]) {
            let findings = || rows(&check["findings"]).iter().filter(|finding| finding["workload"] == pod["id"]);
            let has = |severity: &str, rules: &[&str]| {
                findings().any(|it| it["severity"] == severity && rules.iter().any(|rule| it["rule"] == *rule))
            };
            let outcome = pod["outcome"].as_str().unwrap();
            let agrees = match (outcome, pod["certain"] == true) {
                ("scales-up" | "fits-existing-node", _) => findings().all(|finding| finding["severity"] != "error"),
                ("unknown", _) => {
                    has("note", &["unknown-value"]) || has("warning", &["scale-up-wasted", "unschedulable"])
                }
                (_, true) => has("error", &[outcome, "replicas-pending"]),
                (_, false) => {
                    has("warning", &[outcome, "replicas-pending", "multi-zone-volume", "mixed-instance-sizes"])
                }
            };
            assert!(agrees, "{pod} against {:?}", findings().collect::<Vec<_>>());
            let count = if outcome == "scales-up" { &served } else { &stranded };
            count.set(count.get() + 1);
            for field in ["caveats", "additions"] {
                seen.borrow_mut().extend(pod[field].as_array().into_iter().flatten().map(Value::to_string));
            }
            // With no nodes in the input, the cluster stands cold.
            let id = pod["id"].as_str().unwrap();
            let named = if pod["count"] == 0 { setup.run("explain", &["--pod", id]) } else { plain.clone() };
            let now = row(&named["pods"], id);
            assert_eq!((&now["outcome"], &now["cold"]), (&pod["outcome"], &Value::Null), "{now} against {pod}");
            assert_eq!((&now["certain"], &now["caveats"]), (&pod["certain"], &pod["caveats"]), "{now} against {pod}");
        }
    });
    assert!(stranded.get() > 30 && served.get() > 5, "{stranded:?} stranded, {served:?} served");
    for words in ["webhook", "no replicas", "pod spec", "ResourceFlavor fast"] {
        assert!(seen.borrow().iter().any(|said| said.contains(words)), "no case had \"{words}\": {seen:?}");
    }
}

#[test]
fn check_passes_no_workload_that_a_cold_simulation_leaves_pending() {
    let tried = std::cell::Cell::new(0);
    for_any(any_unsure_workload(), |setup| {
        let report = setup.run("check", &[]);
        for workload in &setup.workloads {
            let alone = Setup { workloads: vec![workload.clone()], ..setup.clone() };
            if alone.run("simulate", &["--cold", "--until", "30m"])["pendingPods"] != 0 {
                let id = format!("default/{}", workload["metadata"]["name"].as_str().unwrap());
                let tells = |it: &Value| {
                    it["workload"].as_str().is_some_and(|own| own.starts_with(&id))
                        && (it["severity"] != "note" || it["rule"] == "unknown-value")
                };
                assert!(rows(&report["findings"]).iter().any(tells), "{id} in {setup:?}");
                tried.set(tried.get() + 1);
            }
        }
    });
    assert!(tried.get() > 30, "only {} workloads stayed Pending", tried.get());
}
