//! `drain`, as the autoscaler and as kubectl.

use serde_json::{Value, json};

use crate::support::{Folder, column, row, run, snapshot};
use crate::yaml::*;

fn folder(parts: &[String]) -> Folder {
    Folder::with(&[("in.yaml", &parts.concat())])
}

/// Two replicas of `web` on n1, and an empty n2.
fn pair(spec: &str) -> String {
    let pods = running("web", 1, "n1", "100m", spec) + &running("web", 2, "n1", "100m", spec);
    [group("g", "size: 2, max: 2"), node("n1", "g"), node("n2", "g"), deployment("web", 2, "100m", spec), pods].concat()
}

fn n1(parts: &[String], options: &[&str]) -> Value {
    row(&folder(parts).json("drain", options)["nodes"], "n1").clone()
}

#[test]
fn evictions_come_in_steps_with_budget_waits_and_grace_periods() {
    let input = "tests/fixtures/recorded/story/eviction-order-by-priority/input";
    snapshot("drain-by-priority", &run(&["drain", input]).out);
    let node = n1(&[pair("terminationGracePeriodSeconds: 900"), budget("web", "maxUnavailable: 1")], &[]);
    let field = |name: &str| column(&node["evictions"], name);
    assert_eq!(
        [field("t"), field("step"), field("waited"), field("gracePeriod"), field("to")],
        [json!([5, 15]), json!([1, 2]), json!([0, 10]), json!([600, 600]), json!(["n2", "n2"])]
    );
}

#[test]
fn every_blocker_is_listed_with_its_line() {
    snapshot("drain-every-blocker", &run(&["drain", "tests/fixtures/recorded/report/every-blocker/input"]).out);
}

#[test]
fn safe_to_evict_skips_the_budget_rule_but_not_the_eviction_api() {
    let annotated = pair("").replace(
        "metadata: {name: web-",
        "metadata: {annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'}, name: web-",
    );
    let input = [annotated, budget("web", "minAvailable: 100%")];
    let node = n1(&input, &[]);
    assert_eq!(node["removable"], true);
    assert_eq!(
        node["drainFails"],
        "default/web-1 was never evicted: PDB default/web (minAvailable: 100%) allows no eviction"
    );
    assert_eq!(n1(&input, &["--ca-version", "1.28"])["reason"], "NotEnoughPdb");
}

#[test]
fn versions_differ_on_memory_volumes_and_on_completion() {
    let in_memory = [pair("volumes: [{name: shm, emptyDir: {medium: Memory}}]")];
    assert_eq!(
        ["1.26", "1.27"].map(|version| n1(&in_memory, &["--ca-version", version])["reason"].clone()),
        [json!("LocalStorageRequested"), Value::Null]
    );
    let finishing = [pair("").replace(
        "metadata: {name: web-",
        "metadata: {annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: on-completion}, name: web-",
    )];
    assert_eq!(
        ["1.35", "1.36"].map(|version| n1(&finishing, &["--ca-version", version])["reason"].clone()),
        [Value::Null, json!("BlockedByOnCompletionPod")]
    );
}

#[test]
fn a_manifest_beside_a_dump_does_not_prove_other_controllers_missing() {
    let dumped = pair("")
        .replace("}}, spec: {nodeName", "}}, status: {phase: Running}, spec: {nodeName")
        .replace("true}]}, spec:", "true}]}, status: {phase: Running}, spec:");
    let dumped = dumped.replace(&deployment("web", 2, "100m", ""), "");
    let manifest = controller("ReplicaSet", "other", 0, "1m", "");
    assert_eq!(
        row(&Folder::with(&[("dump.yaml", &dumped), ("new.yaml", &manifest)]).json("drain", &[])["nodes"], "n1")["removable"],
        true
    );
    assert_eq!(n1(&[dumped, manifest], &[])["reason"], "ControllerNotFound");
}

#[test]
fn a_group_is_as_large_as_its_nodes_in_the_dump() {
    assert_eq!(n1(&[pair("").replace("size: 2, ", "")], &[])["removable"], true);
}

#[test]
fn a_cluster_minimum_keeps_a_node() {
    assert_eq!(n1(&[pair("")], &["--", "--cores-total=4:100"])["reason"], "MinimalResourceLimitExceeded");
}

const KUBECTL: [&str; 4] = ["--as", "kubectl", "--node", "n1"];

#[test]
fn kubectl_stops_for_what_its_flags_do_not_allow() {
    let bare = "{kind: Pod, metadata: {name: bare}, spec: {nodeName: n1, containers: [{name: c}]}}\n---\n";
    let input = [pair("volumes: [{name: tmp, emptyDir: {medium: Memory}}]"), bare.into()];
    let refused = n1(&input, &KUBECTL);
    assert_eq!(
        (column(&refused["blockers"], "reason"), &refused["evictions"]),
        (json!(["LocalStorage", "LocalStorage", "NoController"]), &json!([]))
    );
    let forced = n1(&input, &[&KUBECTL[..], &["--force", "--delete-emptydir-data", "--grace-period", "5"]].concat());
    assert_eq!(
        (column(&forced["evictions"], "to"), column(&forced["evictions"], "gracePeriod")),
        (json!(["n2", "n2", null]), json!([5, 5, 5]))
    );
    assert_eq!(
        column(&n1(&input, &[&KUBECTL[..], &["--force", "--pod-selector", "!app"]].concat())["evictions"], "pod"),
        json!(["default/bare"])
    );
}

#[test]
fn kubectl_retries_a_budget_every_five_seconds() {
    let node = n1(&[pair(""), budget("web", "maxUnavailable: 1")], &KUBECTL);
    assert_eq!((column(&node["evictions"], "t"), &node["finishedAfter"]), (json!([0, 5]), &json!(6)));
}

#[test]
fn a_drain_that_hangs_names_its_cycle_or_dead_end() {
    let pinned = [pair("nodeSelector: {kubernetes.io/hostname: n1}"), budget("web", "maxUnavailable: 1")];
    let strict = [pair(""), budget("web", "minAvailable: 2")];
    assert_eq!(
        [n1(&pinned, &KUBECTL)["hang"]["kind"].clone(), n1(&strict, &KUBECTL)["hang"]["kind"].clone()],
        ["cycle", "dead-end"]
    );
    snapshot("drain-hangs", &[&pinned, &strict].map(|input| folder(input).run("drain", &KUBECTL).out).join("\n"));
    assert_eq!(n1(&strict, &[&KUBECTL[..], &["--timeout", "1m"]].concat())["reason"], "TimedOut");
    assert_eq!(n1(&strict, &[&KUBECTL[..], &["--disable-eviction"]].concat())["removable"], true);
}

#[test]
fn several_nodes_are_cordoned_together_and_wait_for_a_scale_up() {
    let input = [pair("").replace("max: 2", "max: 3"), budget("web", "maxUnavailable: 1")];
    let nodes = &folder(&input).json("drain", &[&KUBECTL[..], &["--node", "n2"]].concat())["nodes"];
    assert_eq!(
        (column(&nodes[0]["evictions"], "to"), column(&nodes[0]["scaleUps"], "to")),
        (json!(["g-1", "g-1"]), json!([3]))
    );
    assert_eq!(column(nodes, "removable"), json!([true, true]));
}
