//! Every command presents the one judge's outcome.

use serde_json::{Value, json};

use crate::support::{Folder, row, rows, snapshot};

const APART: &str = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
                     [{labelSelector: {matchLabels: {app: web}}, topologyKey: topology.kubernetes.io/zone}]}}";

fn spread(extra: &str) -> String {
    format!(
        "topologySpreadConstraints: [{{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, \
         whenUnsatisfiable: DoNotSchedule, labelSelector: {{matchLabels: {{app: web}}}}, {extra}}}]"
    )
}

fn group(name: &str, fields: &str) -> String {
    format!("{{kind: NodeGroup, name: {name}, instanceType: m5.large, {fields}}}\n---\n")
}

fn web(replicas: u32, cpu: &str, fields: &str) -> String {
    format!(
        "kind: Deployment\nmetadata: {{name: web}}\nspec:\n  replicas: {replicas}\n  template:\n    \
         metadata: {{labels: {{app: web}}}}\n    spec:\n      {fields}\n      \
         containers: [{{name: main, resources: {{requests: {{cpu: {cpu}}}}}}}]\n"
    )
}

fn node(labels: &str) -> String {
    format!(
        "---\nkind: Node\nmetadata: {{name: n1, labels: {{fromzero/group: a, {labels}}}}}\n\
         status: {{allocatable: {{cpu: 2, memory: 7Gi, pods: 29}}, conditions: [{{type: Ready, status: 'True'}}]}}\n"
    )
}

fn folder(groups: &str, workloads: &str) -> Folder {
    Folder::with(&[("groups.yaml", groups), ("web.yaml", workloads)])
}

fn replicas_finding(folder: &Folder) -> Value {
    let report = folder.json("check", &[]);
    rows(&report["findings"]).iter().find(|it| it["rule"] == "replicas-pending").cloned().unwrap_or_default()
}

fn explained(folder: &Folder, options: &[&str]) -> Value {
    row(&folder.json("explain", options)["pods"], "default/web").clone()
}

#[test]
fn more_replicas_than_zones_is_an_error_in_every_command() {
    let groups = group("a", "zones: [us-east-1a]") + &group("b", "zones: [us-east-1b]");
    assert_eq!(replicas_finding(&folder(&groups, &web(2, "100m", APART))), Value::Null);
    let folder = folder(&groups, &web(3, "100m", APART));
    assert_eq!(replicas_finding(&folder)["severity"], "error");
    assert_eq!(folder.json("simulate", &["--cold"])["pendingPods"], 1);
    for options in [&["--cold"][..], &[]] {
        let pod = explained(&folder, options);
        assert_eq!((&pod["outcome"], &pod["replicas"]["placed"]), (&json!("unschedulable"), &json!(2)));
    }
    snapshot("replicas-pending", &(folder.run("check", &[]).out + &folder.run("explain", &["--cold"]).out));
}

#[test]
fn a_template_shows_one_zone_unless_the_minimum_keeps_a_node_in_each() {
    let zones = "zones: [us-east-1a, us-east-1b, us-east-1c]";
    for constraint in [APART.to_owned(), spread("minDomains: 3")] {
        let finding = replicas_finding(&folder(&group("a", zones), &web(3, "100m", &constraint)));
        assert_eq!(finding["severity"], "warning");
        assert!(finding["fix"]["summary"].as_str().unwrap().starts_with("split \"a\""), "{finding}");
        let kept = group("a", &format!("min: 3, {zones}"));
        assert_eq!(replicas_finding(&folder(&kept, &web(3, "100m", &constraint))), Value::Null);
    }
}

#[test]
fn a_tainted_node_in_another_zone_counts_in_a_spread() {
    let groups =
        group("a", "zones: [us-east-1a]") + &group("db", "zones: [us-east-1b], min: 1, taints: ['db=x:NoSchedule']");
    let finding = replicas_finding(&folder(&groups, &web(3, "100m", &spread(""))));
    assert!(finding["fix"]["summary"].as_str().unwrap().contains("nodeTaintsPolicy"), "{finding}");
    assert_eq!(replicas_finding(&folder(&groups, &web(3, "100m", &spread("nodeTaintsPolicy: Honor")))), Value::Null);
}

#[test]
fn explain_counts_the_daemon_sets_that_check_assumes() {
    let folder = folder(&group("a", "zones: [us-east-1a]"), &web(1, "1850m", ""));
    assert_eq!(folder.run("check", &[]).status, 1);
    for options in [&["--cold"][..], &[]] {
        let pod = explained(&folder, options);
        assert_eq!((&pod["outcome"], &pod["certain"]), (&json!("scale-up-wasted"), &json!(true)));
    }
}

#[test]
fn the_expander_decides_whether_a_wasted_scale_up_is_sure() {
    let large = "{kind: NodeGroup, name: large, instanceType: m5.4xlarge, taints: ['db=x:NoSchedule']}\n---\n";
    let folder = folder(&(group("small", "") + large), &web(1, "1", ""));
    assert_eq!((folder.run("check", &[]).status, &explained(&folder, &[])["certain"]), (0, &json!(false)));
    let random = ["--", "--expander=random"];
    assert_eq!((folder.run("check", &random).status, &explained(&folder, &random)["certain"]), (1, &json!(true)));
}

#[test]
fn explain_says_where_a_cold_start_would_differ() {
    let groups = group("a", "size: 1, labels: {team: web}") + &node("team: web");
    let folder = folder(&groups, &web(1, "100m", "nodeSelector: {team: web}"));
    let pod = explained(&folder, &[]);
    assert_eq!((&pod["outcome"], &pod["cold"]["outcome"]), (&json!("fits-existing-node"), &json!("no-scale-up")));
    assert_eq!(explained(&folder, &["--cold", "--pod", "web"])["outcome"], "no-scale-up");
    snapshot("explain-cold-differs", &folder.run("explain", &[]).out);
}

#[test]
fn a_pod_for_karpenter_is_served_elsewhere_in_every_command() {
    let pool = "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: p}, \
                spec: {template: {metadata: {labels: {team: web}}, spec: {}}}}\n";
    let folder = folder(&(group("a", "") + pool), &web(1, "100m", "nodeSelector: {team: web}"));
    assert_eq!(folder.json("check", &[])["summary"]["servedElsewhere"], 1);
    assert_eq!(explained(&folder, &[])["outcome"], "served-elsewhere");
    assert_eq!(folder.json("simulate", &[])["pending"][0]["outcome"], "served-elsewhere");
}

#[test]
fn a_running_pod_is_not_called_pending() {
    let pod = "{kind: Pod, metadata: {name: solver}, status: {phase: Running}, \
               spec: {nodeName: n1, nodeSelector: {hpc: 'true'}, containers: [{name: main}]}}";
    let folder = folder(&(group("a", "min: 1") + &node("")), pod);
    assert_eq!(folder.json("explain", &["--pod", "solver"])["pods"][0]["running"]["failsOnRestart"], true);
    snapshot("explain-running-pod", &folder.run("explain", &["--pod", "solver"]).out);
}

#[test]
fn a_scale_up_of_a_group_that_launches_nothing_is_not_passed() {
    let groups = "{apiVersion: eksctl.io/v1alpha5, kind: ClusterConfig, metadata: {name: demo}, \
                  managedNodeGroups: [{name: a, minSize: 0, desiredCapacity: 0, maxSize: 5, asgSuspendProcesses: [Launch]}]}";
    let folder = folder(groups, &web(1, "100m", ""));
    assert_eq!(folder.run("check", &[]).status, 1);
    for options in [&["--cold"][..], &[]] {
        assert_eq!(explained(&folder, options)["outcome"], "unknown");
    }
}

#[test]
fn a_described_pod_is_not_sure_to_fit_a_node() {
    let pod = "Name:         web\nNamespace:    default\nNode:         <none>\nStatus:       Pending\n\
               Containers:\n  main:\n    Image:  web\nNode-Selectors:  <none>\nTolerations:     <none>\n";
    let folder = Folder::with(&[("groups.yaml", &(group("a", "min: 1") + &node(""))), ("pod.txt", pod)]);
    let described = format!("{}/pod.txt", folder.path());
    for options in [&[&*described, "--cold"][..], &[&*described]] {
        let pod = explained(&folder, options);
        assert_eq!((&pod["outcome"], &pod["cold"]), (&json!("unknown"), &Value::Null), "{pod}");
    }
}
