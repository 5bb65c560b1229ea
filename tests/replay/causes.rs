//! Each cause from the fewest lines that state it, and the lines that must not be taken for one.

use serde_json::{Value, json};

use super::{APPS, REFUSED, TAGGED, UNTAGGED, has, text};
use crate::support::{Folder, column, rows};

const PENDING: &str = "I 10:00 Pod default/etl-5d66d47db9-r7xk4 is unschedulable";
const FORBIDDEN: &str = "E 10:00 \"Failed to watch\" err=\"failed to list *v1.VolumeAttachment: volumeattachments.storage.k8s.io \
                         is forbidden: User \\\"u\\\" cannot list\" type=\"*v1.VolumeAttachment\"";
const CRASH: &str =
    "F 10:00 Failed to create AWS Manager: WebIdentityErr: failed\ncaused by: AccessDenied: password=hunter2secret";
const DENIED: &str =
    "E 10:00 Failed to get labels from EKS DescribeNodegroup API for nodegroup data in cluster c because AccessDenied.";
const PARKED: &str = "Pod default/etl-5d66d47db9-r7xk4 can be moved to template-node-for-data-123456789-upcoming-0";
const STRUCTURED: &str = "\"Pod can't be scheduled, predicate checking\" pod=\"default/etl-5d66d47db9-r7xk4\" nodeGroupId=\"data\" \
                          err=\"predicate \\\"NodeAffinity\\\" didn't pass (predicateReasons=[x]; debugInfo=)\"";

/// For the test that damages them.
pub const LINES: [&str; 4] = [REFUSED, PARKED, STRUCTURED, "Final scale-up plan: [{data 0->1 (max: 10)}]"];

/// Each line is a level, a time of day and a message.
fn replay(groups: &str, lines: &[&str]) -> Value {
    let line = |line: &&str| format!("{}0102 {}:00.000000 1 a.go:1] {}\n", &line[..1], &line[2..7], &line[8..]);
    let folder = Folder::with(&[("ca.log", &lines.iter().map(line).collect::<String>())]);
    if !groups.is_empty() {
        folder.write("groups.yaml", groups);
        folder.write("apps.yaml", text(APPS));
    }
    folder.json("replay", &["--now", "2026-01-02T12:00:00Z"])
}

#[test]
fn a_log_alone_gives_what_it_states() {
    let cases: &[(&[&str], &str, &str)] = &[
        (&[FORBIDDEN], "never-started", "get, list and watch volumeattachments.storage.k8s.io"),
        (&["I 09:59 Cluster Autoscaler 1.32.1", FORBIDDEN], "cannot-list", "runs all the same"),
        (
            &[
                "E 10:00 x: Failed to watch *v1.A: failed to list *v1.A: the server could not find the requested resource",
            ],
            "cannot-list",
            "does not serve v1 A",
        ),
        (&["E 10:00 error retrieving resource lock a/b: leases \"b\" is forbidden"], "never-started", "leader lease"),
        (&["I 10:00 lock is held by other-1 and has not yet expired"], "unexplained", "the log of pod other-1"),
        (
            &[
                "I 10:00 No unschedulable pods",
                "I 10:00 Skipping n1 - no node group config",
                "W 10:00 Failed to find readiness information for g",
            ],
            "node-kept",
            "in no group that the autoscaler knows",
        ),
        (&["I 10:00 n1 is unneeded since 2026-01-02 09:00:00 +0000 UTC duration 1h0m0s"], "node-kept", "for 1h"),
        (
            &["I 10:00 \"Failed adding nodes to group\" instancesCount=2 nodeGroupId=\"g\" errorCode=\"Other.x\" \
               errorMessages=[\"quota exceeded\"]"],
            "launch-failed",
            "a quota was used up",
        ),
        (
            &[
                "I 10:00 \"Node group min size reached, skipping removal of unregistered nodes\" nodeGroupId=\"g\" nodesCount=2",
            ],
            "never-joined",
            "2 machines of group g",
        ),
        (
            &["I 10:00 pod didn't trigger scale-up: 1 Insufficient cpu, 1 Insufficient memory"],
            "unexplained",
            "more memory",
        ),
        (&["I 10:00 Skipping node group g - max size reached"], "max-size", "every group that the log names"),
        (
            &[
                PENDING,
                "W 10:00 Node group g is not ready for scaleup - backoff with status: {true {x QUOTA_EXCEEDED}}",
            ],
            "backoff",
            "have the cloud's quota",
        ),
        (&["W 10:00 Failed to query: not authorized to perform: ec2:Look"], "unexplained", "the action ec2:Look"),
        (&[CRASH], "crashed", "could not get cloud credentials"),
        (&["W 10:00 Cluster is not ready for autoscaling"], "halted", "--ok-total-unready-count"),
        (&[PENDING, "W 10:00 Max total nodes in cluster reached: 9"], "halted", "raise --max-nodes-total"),
        (
            &[
                "E 10:00 Unable to build proper template node for old: x",
                "E 10:00 Failed to get node infos for groups: x",
            ],
            "halted",
            "template for group old",
        ),
        (
            &[
                "E 10:00 Failed to scale up: AccessDenied: not authorized to perform: autoscaling:SetDesiredCapacity on x",
            ],
            "halted",
            "the action autoscaling:SetDesiredCapacity",
        ),
        (
            &[PENDING, "I 10:00 No expansion options", "I 10:00 Skipping n1 - no node group config"],
            "no-groups",
            "such as n1",
        ),
        (&[DENIED], "describe-denied", "eks:DescribeNodegroup"),
        (
            &["I 10:00 Pod p has priority below -10 (-20) and will scheduled when enough resources is free."],
            "pod-ignored",
            "expendable",
        ),
        (
            &["I 10:00 Pod p will be scheduled after low priority pods are preempted on n1. Ignoring in scale up."],
            "pod-ignored",
            "nominated to node n1,",
        ),
        (
            &[
                "I 10:00 failed to find place for a/agent-x7k2p: no",
                "I 10:00 Filtered out 1 daemon set pods, 0 unschedulable pods left",
            ],
            "pod-ignored",
            "a/agent",
        ),
        (&[&format!("I 10:00 {PARKED}"), &format!("I 10:20 {PARKED}")], "upcoming-node", "for 20m"),
        (
            &["I 10:00 pod didn't trigger scale-up: 2 Insufficient cpu, 1 max node group size reached"],
            "max-size",
            "may refuse it too",
        ),
        (
            &[
                "W 10:00 Disabling scale-up for node group g until 2026-01-02 10:05:00 +0000 UTC; errorCode=QUOTA_EXCEEDED",
            ],
            "launch-failed",
            "quota",
        ),
        (&["I 10:00 Removing 2 unregistered nodes for node group g"], "never-joined", "2 machines of group g"),
        (
            &["E 10:00 \"Failed to start node shutdown manager\" err=\"InhibitDelayMaxSec (30s) is less\""],
            "shutdown",
            "logind",
        ),
        (
            &["I 10:00 \"Predicate failed on Pod\" pod=\"a/p\" err=\"Predicate NodePorts failed\""],
            "kubelet-rejected",
            "NodePorts",
        ),
        (&["I 10:00 \"Node cannot be removed\" node=\"n1\" err=\"a/p is not replicated\""], "node-kept", "pod a/p"),
        (
            &["I 10:00 pod didn't trigger scale-up (it wouldn't fit if a new node is added)"],
            "unexplained",
            "gives no reasons",
        ),
        (&["E 10:00 Failed to fix node group sizes: g: attempt to delete existing nodes"], "halted", "has no node"),
        (&["I 10:00 Starting main loop", "E 10:00 The moon is in the wrong house"], "unexplained", "wrong house"),
    ];
    for (lines, kind, words) in cases {
        let report = replay("", lines);
        assert_eq!(column(&report["causes"], "kind"), json!([kind]), "{lines:?}");
        assert!(has(&report["causes"], words) && !has(&report, "hunter2"), "{}", report["causes"]);
    }
}

#[test]
fn what_passed_or_is_contradicted_is_no_cause() {
    let working = "I 10:30 No unschedulable pods";
    let nominated =
        "I 10:00 Pod p will be scheduled after low priority pods are preempted on n1. Ignoring in scale up.";
    let cases: &[&[&str]] = &[
        &[FORBIDDEN, "I 10:10 Cluster Autoscaler 1.33.0", working],
        &[CRASH, working],
        &["W 10:00 Cluster is not ready for autoscaling", working],
        &[nominated, working],
        &[
            "I 10:00 Registering ASG g",
            "I 10:00 Starting main loop",
            "I 10:00 Skipping n1 - no node group config",
            PENDING,
        ],
        &[PENDING, &format!("I 10:00 {REFUSED}"), "I 10:00 Final scale-up plan: [{other 0->1 (max: 3)}]"],
        &[
            "I 10:00 Final scale-up plan: [{data 0->1 (max: 3)}]",
            "I 10:01 1 unregistered nodes present",
            &format!("I 10:01 {PARKED}"),
        ],
        &["I 10:00 Node n1 cannot be removed: a/p is not replicated", "I 10:10 Scale-down: removing empty node n1"],
    ];
    for lines in cases {
        let report = replay("", lines);
        // An error that passed is still shown.
        assert!(
            rows(&report["causes"]).iter().all(|it| it["kind"] == "unexplained" && it["workload"].is_null()),
            "{lines:?}: {}",
            report["causes"]
        );
    }
}

#[test]
fn a_refusal_counts_by_itself_in_any_wording() {
    for message in [REFUSED, STRUCTURED] {
        assert_eq!(
            column(&replay(UNTAGGED, &[&format!("I 10:00 {message}")])["causes"], "kind"),
            json!(["missing-tag"])
        );
    }
}

#[test]
fn what_the_log_states_outranks_what_is_inferred() {
    let waiting = "I 10:05 Event(v1.ObjectReference{Kind:\"Pod\", Namespace:\"default\", Name:\"etl-5d66d47db9-r7xk4\"}): \
                   reason: 'FailedScheduling' 0/1 nodes are available: 1 Too many pods.";
    let causes = &replay(UNTAGGED, &[CRASH, waiting])["causes"];
    assert_eq!((column(causes, "kind"), &causes[0]["workload"]), (json!(["crashed"]), &json!("default/etl")));
    assert!(has(&causes[0]["fixes"][1], "then tag data with"), "{causes}");
    let refusal = "I 10:00 pod didn't trigger scale-up:";
    let report = replay(TAGGED, &[PENDING, "I 10:00 No expansion options", refusal]);
    assert_eq!(column(&report["causes"], "kind"), json!(["no-groups"]));
    assert!(!has(&report, "stale"));
}

#[test]
fn a_group_that_emptied_with_no_restart_is_judged_by_its_remembered_node() {
    let size = |time: &str, size: u32| format!("I {time} Updated ASG cache for data. min/max/current is 0/10/{size}");
    let (full, empty, refused) = (size("09:00", 1), size("09:30", 0), format!("I 10:00 {REFUSED}"));
    let lines = [
        "I 09:00 Cluster Autoscaler 1.33.0",
        "I 09:00 Starting main loop",
        &full,
        &empty,
        "I 10:00 Starting main loop",
        &refused,
    ];
    let causes = &replay(UNTAGGED, &lines)["causes"];
    assert_eq!(column(causes, "kind"), json!(["stale-template"]));
    assert!(has(&causes[0]["fixes"][0], "restart") && has(&causes[0]["fixes"][1], "then tag data"), "{causes}");
}

#[test]
fn the_missing_file_is_named_with_the_command_of_the_logs_own_cloud() {
    for (group, command) in
        [("eks-data-1a", "aws autoscaling"), ("gke-c-data-1a-grp", "gcloud container"), ("aks-data-1-vmss", "az aks")]
    {
        let report = replay("", &[&format!("I 10:00 {}", REFUSED.replace("on data", &format!("on {group}")))]);
        assert!(has(&report["causes"][0]["fixes"], command) && has(&report["gaps"], command), "{}", report["causes"]);
    }
}
