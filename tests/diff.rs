//! `fromzero diff`.

use serde_json::{Value, json};

use crate::support::{self, Folder, column, rows};

const PLAN: &str = "tests/fixtures/terraform/update/plan.json";
const GENERAL: &str = "{kind: NodeGroup, name: general, instanceType: m5.large, zones: [us-east-1a]}";
const TAGGED: &str =
    "{kind: NodeGroup, name: batch, instanceType: m5.large, labels: {team: data}, tags: {label/team: data}}";
const UNTAGGED: &str = "{kind: NodeGroup, name: batch, instanceType: m5.large, labels: {team: data}}";

fn deployment(name: &str, selector: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {name}}}\nspec:\n  template:\n    spec:\n      \
         nodeSelector: {{{selector}}}\n      tolerations: [{{operator: Exists}}]\n      containers: [{{name: main}}]\n"
    )
}

/// The exit status and the report.
fn diff(before: &[&str], after: &[&str]) -> (u8, Value) {
    let folder = Folder::with(&[]);
    let (old, new) =
        (folder.write("old.yaml", before.join("\n---\n")), folder.write("new.yaml", after.join("\n---\n")));
    let done = support::run(&["diff", &new, "--before", &old, "--format", "json"]);
    (done.status, serde_json::from_str(&done.out).unwrap_or_else(|_| panic!("{}", done.err)))
}

fn errors(report: &Value) -> Value {
    let errors = rows(&report["findings"]).iter().filter(|finding| finding["severity"] == "error");
    errors.map(|finding| json!([finding["rule"], finding["workload"]])).collect()
}

#[test]
fn a_lost_tag_strands_the_workload_that_needs_it() {
    let (status, report) = diff(&[TAGGED], &[UNTAGGED, &deployment("etl", "team: data")]);
    assert_eq!((status, errors(&report)), (1, json!([["no-scale-up", "default/etl"]])));
    let change = &report["changes"][0];
    let lost = json!([{"kind": "label", "key": "team", "before": "data", "after": null, "origin": null}]);
    assert_eq!(json!([change["template"], change["real"], change["hiddenByCache"]]), json!([lost, [], true]));
    assert!(report["warnings"][0]["message"].as_str().unwrap().starts_with("a running autoscaler"));
}

#[test]
fn a_fix_is_reported_as_newly_served() {
    let (status, report) = diff(&[UNTAGGED], &[TAGGED, &deployment("etl", "team: data")]);
    assert_eq!((status, column(&report["newlyServed"], "id")), (0, json!(["default/etl"])));
}

#[test]
fn an_old_fault_does_not_fail_it_even_under_another_rule() {
    let (status, report) = diff(&[GENERAL, UNTAGGED], &[GENERAL, &deployment("etl", "team: data")]);
    assert_eq!((status, column(&report["stillStranded"], "id")), (0, json!(["default/etl"])));
    assert_eq!(json!([report["findings"], column(&report["changes"], "action")]), json!([[], ["removed"]]));
}

#[test]
fn workloads_may_change_while_groups_stay() {
    let (old, new) = (deployment("etl", "team: data"), deployment("etl", "team: ml"));
    let (status, report) = diff(&[&old], &[TAGGED, &new, &deployment("fresh", "disk: ssd")]);
    assert_eq!(errors(&report), json!([["unschedulable", "default/etl"], ["unschedulable", "default/fresh"]]));
    assert_eq!((status, &report["changes"]), (1, &json!([])));
}

#[test]
fn the_nodes_of_a_removed_group_go_with_it() {
    let node = "{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {team: data, fromzero/group: batch}},
        status: {allocatable: {cpu: 2, memory: 7Gi, pods: 29}, conditions: [{type: Ready, status: 'True'}]}}";
    let (_, report) = diff(&[GENERAL, TAGGED], &[GENERAL, node, &deployment("etl", "team: data")]);
    assert_eq!(errors(&report), json!([["unschedulable", "default/etl"]]));
    assert_eq!(report["findings"][0]["notes"][0], "before the change it got a node from \"batch\" (now removed)");
}

#[test]
fn a_fault_that_strands_nothing_is_a_warning() {
    let malformed = TAGGED.replace("label/team: data", "label/team: data, taint/team: data");
    let (status, report) = diff(&[TAGGED], &[&malformed, &deployment("web", "")]);
    let finding = rows(&report["findings"]).iter().find(|finding| finding["rule"] == "malformed-tag").unwrap();
    assert_eq!((status, &finding["severity"]), (0, &json!("warning")));
}

#[test]
fn a_workload_that_could_not_be_judged_before_is_a_warning() {
    let unread = "{AutoScalingGroupName: batch, MinSize: 1, MaxSize: 3, AvailabilityZones: [us-east-1a],
        LaunchTemplate: {LaunchTemplateId: lt-1}, Tags: [{Key: k8s.io/cluster-autoscaler/enabled, Value: 'true'}]}";
    let (status, report) = diff(&[unread], &[UNTAGGED, &deployment("etl", "team: data")]);
    let finding = rows(&report["findings"]).iter().find(|finding| finding["rule"] == "no-scale-up").unwrap();
    assert_eq!((status, &finding["severity"]), (0, &json!("warning")));
}

#[test]
fn a_plan_carries_its_own_before() {
    let folder = Folder::with(&[("k8s.yaml", &deployment("edge", "workload: ingress"))]);
    let done = folder.run("diff", &[PLAN]);
    assert_eq!(done.status, 1);
    support::snapshot("diff-plan", &format!("{}{}", done.err, done.out));
    assert!(folder.run("diff", &[PLAN, "--format", "github"]).out.starts_with("::error file="));
}

#[test]
fn a_plan_that_adds_one_group_changes_no_other() {
    let report = support::json(&["diff", "tests/fixtures/terraform/adds-group/plan.json"]);
    assert!(rows(&report["changes"]).iter().all(|change| change["action"] == "added"), "{}", report["changes"]);
    assert!(column(&report["changes"], "group").as_array().unwrap().contains(&json!("data")));
}

#[test]
fn it_says_how_to_give_a_before() {
    let done = Folder::with(&[("groups.yaml", GENERAL)]).run("diff", &[]);
    assert!(done.status == 2 && done.err.contains("--before"), "{}", done.err);
}
