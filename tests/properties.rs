//! What must hold of any cluster. Each case is one seed, which a failure prints.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::Value;

use crate::support::{Folder, rows, run};
use crate::yaml::*;

const SEEDS: u64 = 40;

/// What an m5.large really offers.
const MILLICORES: u32 = 1930;
const PODS: usize = 29;

struct Workload {
    name: String,
    replicas: u32,
    millicores: u32,
    min_available: Option<u32>,
    is_alone_on_host: bool,
}

struct Case {
    yaml: String,
    bounds: BTreeMap<String, (u64, u64)>,
    workloads: Vec<Workload>,
}

fn case(seed: u64) -> Case {
    let mut rng = Rng::with_seed(seed);
    let (mut yaml, mut bounds, mut workloads, mut events) = (String::new(), BTreeMap::new(), Vec::new(), Vec::new());
    for index in 0..rng.u32(1..=3) {
        let (min, pool) = (rng.u64(0..=1), rng.u32(0..2));
        let (max, zones) =
            (min + rng.u64(1..=5), rng.choice(["[us-east-1a]", "[us-east-1b]", "[us-east-1a, us-east-1b]"]).unwrap());
        let size = if index == 0 { rng.u64(1..=max) } else { rng.u64(min..=max) };
        yaml += &group(
            &format!("g{index}"),
            &format!(
                "min: {min}, max: {max}, size: {size}, zones: {zones}, labels: {{pool: p{pool}}}, tags: {{label/pool: p{pool}}}"
            ),
        );
        bounds.insert(format!("g{index}"), (min, max));
    }
    yaml += &priority_class("high", 100);
    for index in 0..rng.u32(1..=4) {
        let name = format!("w{index}");
        let own = format!("labelSelector: {{matchLabels: {{app: {name}}}}}");
        let (constraint, millicores, mut replicas) =
            (rng.u32(0..8), rng.choice([10, 200, 450, 900]).unwrap(), rng.u32(1..=8));
        let spec = match constraint {
            0 => format!(
                "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: kubernetes.io/hostname, {own}}}]}}}}"
            ),
            1 => {
                format!("topologySpreadConstraints: [{{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, {own}}}]")
            }
            2 => format!("nodeSelector: {{pool: p{}}}", rng.u32(0..2)),
            3 => "priorityClassName: high".to_owned(),
            4 => format!(
                "affinity: {{podAntiAffinity: {{preferredDuringSchedulingIgnoredDuringExecution: [{{weight: 50, podAffinityTerm: {{topologyKey: kubernetes.io/hostname, {own}}}}}]}}}}"
            ),
            5 => format!(
                "topologySpreadConstraints: [{{whenUnsatisfiable: ScheduleAnyway, topologyKey: topology.kubernetes.io/zone, {own}}}]"
            ),
            _ => String::new(),
        };
        yaml += &deployment(&name, replicas, &format!("{millicores}m"), &spec);
        let min_available = rng.bool().then(|| rng.u32(0..=replicas));
        yaml.extend(min_available.map(|min| budget(&name, &format!("minAvailable: {min}"))));
        if rng.bool() {
            replicas = rng.u32(0..=10);
            events.push(format!("{{at: {}m, scale: {{workload: {name}, replicas: {replicas}}}}}", rng.u32(1..40)));
        }
        workloads.push(Workload { name, replicas, millicores, min_available, is_alone_on_host: constraint == 0 });
    }
    let upset = [
        "drain: {node: g0-1}",
        "terminate: {node: g0-1}",
        "preempt: {node: g0-1, returnsAfter: 7m}",
        "shutdown: {node: g0-1}",
        "restartAutoscaler: {}",
    ];
    events.push(format!("{{at: 3m, {}}}", rng.choice(upset).unwrap()));
    let (version, expander) =
        (rng.choice(["1.24", "1.30", "1.36"]).unwrap(), rng.choice(["random", "least-waste", "most-pods"]).unwrap());
    let flags = format!("--expander={expander}, --balance-similar-node-groups={}", rng.bool());
    yaml +=
        &scenario(&format!("autoscaler: {{version: '{version}', flags: [{flags}]}}, events: [{}]", events.join(", ")));
    // An AKS node of this size offers a little less.
    if seed % 3 == 2 {
        yaml = yaml.replace("m5.large", &format!("Standard_D2s_v5, maxPods: {PODS}"));
        yaml = yaml.replace("us-east-1a", "westeurope-1").replace("us-east-1b", "westeurope-2");
    }
    Case { yaml, bounds, workloads }
}

/// Keeps its own books from the trace alone, and checks them after every event.
fn audit(case: &Case, report: &Value) -> Result<(), String> {
    let ensure = |holds: bool, what: &str, event: &Value| holds.then_some(()).ok_or_else(|| format!("{what}: {event}"));
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let workload_of = |event: &Value| {
        case.workloads.iter().position(|workload| event["workload"] == format!("default/{}", workload.name)).unwrap()
    };
    let mut running: BTreeMap<String, (usize, String)> = BTreeMap::new();
    let mut seen = BTreeSet::new();
    for event in rows(&report["events"]) {
        match event["kind"].as_str().unwrap() {
            "pod-scheduled" => {
                let (workload, node) = (workload_of(event), text(&event["node"]));
                ensure(seen.insert(text(&event["pod"])), "a pod is scheduled twice", event)?;
                running.insert(text(&event["pod"]), (workload, node.clone()));
                let here: Vec<usize> =
                    running.values().filter(|(_, other)| *other == node).map(|(workload, _)| *workload).collect();
                ensure(
                    here.len() <= PODS
                        && here.iter().map(|at| case.workloads[*at].millicores).sum::<u32>() <= MILLICORES,
                    "a node is over-committed",
                    event,
                )?;
                ensure(
                    !case.workloads[workload].is_alone_on_host
                        || here.iter().filter(|at| **at == workload).count() == 1,
                    "anti-affinity is broken",
                    event,
                )?;
            }
            "evict" => {
                let (workload, _) =
                    running.remove(&text(&event["pod"])).ok_or_else(|| format!("not running: {event}"))?;
                let left = running.values().filter(|(other, _)| *other == workload).count() as u32;
                // A pod that was not Ready costs its budget nothing, and has none in its event.
                ensure(
                    event["budget"].is_null() || case.workloads[workload].min_available.is_some_and(|min| left >= min),
                    "a budget is broken",
                    event,
                )?;
            }
            "pod-deleted" | "pod-failed" => drop(running.remove(&text(&event["pod"]))),
            "scale-up" | "scale-down" => {
                let (min, max) = case.bounds[&text(&event["group"])];
                ensure((min..=max).contains(&event["to"].as_u64().unwrap()), "a group leaves its bounds", event)?;
            }
            _ => {}
        }
        ensure(event["cause"].as_u64() < event["id"].as_u64(), "an effect precedes its cause", event)?;
    }
    for (at, workload) in case.workloads.iter().enumerate() {
        let waiting = rows(&report["pending"]).iter().filter(|pod| pod["id"] == format!("default/{}", workload.name));
        let found = waiting.map(|pod| pod["count"].as_u64().unwrap() as usize).sum::<usize>()
            + running.values().filter(|(other, _)| *other == at).count();
        ensure(found == workload.replicas as usize, &format!("{} has {found} pods", workload.name), &report["ending"])?;
    }
    ensure(report["ending"] != "gave-up", "it never ends", &report["duration"])
}

#[test]
fn no_pod_is_lost_no_node_overfull_no_bound_or_budget_broken() {
    let mut kinds = BTreeSet::new();
    for seed in 0..SEEDS {
        let case = case(seed);
        let report = Folder::with(&[("in.yaml", &case.yaml)]).json("simulate", &["--seed", &seed.to_string()]);
        audit(&case, &report).unwrap_or_else(|fault| panic!("seed {seed}: {fault}\n{}", case.yaml));
        kinds.extend(rows(&report["events"]).iter().map(|event| event["kind"].as_str().unwrap().to_owned()));
    }
    // The cases must reach what the audit is about.
    assert!(
        ["scale-up", "scale-down", "evict", "pod-failed", "pod-deleted"].iter().all(|kind| kinds.contains(*kind)),
        "{kinds:?}"
    );
}

#[test]
fn one_thread_and_many_give_the_same_bytes() {
    let pools = [1, 4].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    for seed in 0..SEEDS / 4 {
        let folder = Folder::with(&[("in.yaml", &case(seed).yaml)]);
        for options in [&["explain"][..], &["simulate"], &["simulate", "--seeds", "3"]] {
            let [one, many] = pools
                .each_ref()
                .map(|pool| pool.install(|| run(&[options, &[folder.path(), "--format", "json"]].concat()).out));
            assert!(!one.is_empty() && one == many, "seed {seed}: {options:?}");
        }
    }
}
