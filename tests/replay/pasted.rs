//! Text as people paste it.

use serde_json::{Value, json};

use super::{APPS, UNTAGGED, has, text};
use crate::support::{Folder, column, row, rows, run};

const MESSAGE: &str = "scenarios/replay-pasted-message/message.txt";
const NOW: [&str; 2] = ["--now", "2026-03-12T12:00:00Z"];

const NODE: &str = "\
Name:               n1
Roles:              <none>
Labels:             kubernetes.io/hostname=n1
                    workload=render
Annotations:        node.alpha.kubernetes.io/ttl: 0
CreationTimestamp:  Thu, 12 Mar 2026 09:00:00 +0100
Taints:             spot:PreferNoSchedule
Unschedulable:      false
Conditions:
  Type   Status  LastHeartbeatTime                 LastTransitionTime                Reason        Message
  ----   ------  -----------------                 ------------------                ------        -------
  Ready  True    Thu, 12 Mar 2026 11:00:00 +0100   Thu, 12 Mar 2026 09:01:00 +0100   KubeletReady  kubelet is ready
Allocatable:
  cpu:     3920m
  memory:  15000Mi
  pods:    58
System Info:
  Kubelet Version:  v1.31.2
Non-terminated Pods:  (1 in total)
  Namespace  Name                  CPU Requests  CPU Limits  Memory Requests  Memory Limits  Age
  ---------  ----                  ------------  ----------  ---------------  -------------  ---
  shop       web-5d66d47db9-r7xk4  CPU (50%)     0 (0%)      1Gi (6%)         0 (0%)         2h
Events:  <none>
";

fn on(command: &str, name: &str, content: &str, options: &[&str]) -> Value {
    let folder = Folder::with(&[]);
    crate::support::json(&[&[command, &folder.write(name, content)], options].concat())
}

/// The description in the example, without its fences.
fn description() -> String {
    text(MESSAGE).split("```").nth(1).unwrap().to_owned()
}

#[test]
fn a_message_gives_the_same_cause_however_it_was_saved() {
    let message = text(MESSAGE);
    let indented: String = message.lines().map(|line| format!("   {line}\n")).collect();
    let chat = message.replace("```\n$", "```$").replace("selector\n```", "selector```");
    for form in [
        message.clone(),
        message.replace('\n', "\r\n"),
        message.replace("```yaml", "").replace("```", ""),
        indented,
        chat,
    ] {
        let report = on("replay", "message", &form, &NOW);
        assert_eq!(column(&report["causes"], "kind"), json!(["max-size"]), "{form}");
        let tag = "then tag render with k8s.io/cluster-autoscaler/node-template/label/workload = render";
        assert_eq!(report["causes"][0]["fixes"], json!(["raise the maximum size of render", tag]));
        assert_eq!(report["waits"][0]["from"], "2026-03-12T11:18:00Z");
    }
}

#[test]
fn a_described_pod_is_judged_by_its_own_lines_and_never_said_to_fit() {
    let group = |tags| {
        format!("kind: NodeGroup\nname: g\ninstanceType: c5.2xlarge\nlabels: {{workload: render}}\ntags: {tags}\n")
    };
    let report = on("explain", "pod.txt", &(description() + &group("{}")), &[]);
    let pod = &report["pods"][0];
    assert_eq!(pod["outcome"], "no-scale-up");
    let line = description().lines().position(|line| line.starts_with("Node-Selectors")).unwrap() + 1;
    assert!(has(&row(&pod["groups"], "g")["template"], &format!("\"line\":{line}")), "{pod}");
    let report = on("explain", "pod.txt", &(description() + &group("{label/workload: render}")), &[]);
    assert_eq!(report["pods"][0]["outcome"], "unknown");
    assert!(has(&report["gaps"], "described-pod"));
}

#[test]
fn a_described_node_has_only_the_room_that_its_pods_leave() {
    for (cpu, fits) in [("1900m", Value::Null), ("2", json!(false))] {
        let report = on("explain", "all.txt", &(description() + &NODE.replace("CPU (", &format!("{cpu} ("))), &[]);
        assert_eq!(row(&report["pods"][0]["nodes"], "n1")["fits"], fits, "{cpu}");
        assert!(has(&report["gaps"], "described-node"));
    }
}

#[test]
fn check_does_not_pass_a_described_pod_for_a_node_that_seems_to_take_it() {
    let report = on(
        "check",
        "all.txt",
        &(description() + &NODE.replace("CPU (", "1 (") + "kind: NodeGroup\nname: g\ninstanceType: m5.large\n"),
        &[],
    );
    assert!(has(&report["gaps"], "Pod media/thumbnails"), "{}", report["gaps"]);
}

#[test]
fn a_description_that_lost_its_tolerations_is_a_gap() {
    let cut: String = description().split_inclusive('\n').filter(|line| !line.contains("NoExecute")).collect();
    let report = on("replay", "pod.txt", &cut, &NOW);
    assert!(
        has(&report["gaps"], "unread-entries") && has(&report["causes"][0]["fixes"], "kubectl get pod thumbnails-")
    );
}

#[test]
fn a_description_that_lost_its_beginning_is_still_read() {
    let whole = description();
    let group = "kind: NodeGroup\nname: g\ninstanceType: c5.2xlarge\nlabels: {workload: render}\n";
    for start in ["Namespace:", "Containers:", "QoS Class:", "Node-Selectors:"] {
        let rest = &whole[whole.find(start).unwrap()..];
        let folder = Folder::with(&[("groups.yaml", group)]);
        let (path, groups) = (folder.write("pod.txt", rest), format!("{}/groups.yaml", folder.path()));
        let report = crate::support::json(&["explain", &path, &groups]);
        assert_eq!(column(&report["pods"], "outcome"), json!(["no-scale-up"]), "{start}");
        assert_eq!(has(&report["gaps"], "unread-entries"), !rest.contains("Containers:"), "{start}");
        let causes = &folder.json("replay", &NOW)["causes"];
        assert!(rows(causes).len() == 1 && has(causes, "label/workload = render"), "{start}: {causes}");

        // Its manifest says more.
        let pod = "{nodeSelector: {workload: other}, containers: [{name: a}]}";
        let metadata = "{name: thumbnails, namespace: media}";
        folder
            .write("apps.yaml", format!("kind: Deployment\nmetadata: {metadata}\nspec: {{template: {{spec: {pod}}}}}"));
        let causes = &folder.json("replay", &NOW)["causes"];
        assert_eq!(column(causes, "workload"), json!(["media/thumbnails"]), "{start}");
        assert_eq!(causes[0]["kind"], "nothing-fits", "{start}");
    }
    let node = NODE.replace("CPU (", "2 (");
    let report =
        on("explain", "all.txt", &format!("{whole}$ kubectl\n{}", &node[node.find("Labels:").unwrap()..]), &[]);
    assert_eq!(row(&report["pods"][0]["nodes"], "n1")["fits"], false);
}

#[test]
fn the_autoscalers_own_pod_shows_that_it_dies() {
    let pod = |image: &str, state: &str| {
        format!(
            "Containers:\n  main:\n    Image:  registry.k8s.io/{image}:v1.31.0\n    State:  {state}\n    \
             Last State:  Terminated\n      Reason:  OOMKilled\n      Exit Code:  137\n\
             Node-Selectors:  <none>\nTolerations:  <none>\nEvents:\n  Normal  Scheduled  9m  default-scheduler  assigned to n1\n"
        )
    };
    let causes = |text: String| on("replay", "pod.txt", &text, &NOW)["causes"].clone();
    let waiting = "Waiting\n      Reason:  CrashLoopBackOff";
    assert!(has(&causes(pod("cluster-autoscaler", waiting)), "because it ran out of memory"));
    assert_eq!(causes(pod("cluster-autoscaler", "Running")), json!([]));
    assert_eq!(causes(pod("coredns", waiting)), json!([]));
    let event = |name: &str| {
        format!(
            "9m  Normal  Scheduled  pod/a  assigned to n1\n2m  Warning  BackOff  pod/{name}-x7k2p  Back-off restarting failed container\n"
        )
    };
    assert!(has(&causes(event("cluster-autoscaler")), "kubectl logs --previous"));
    assert_eq!(causes(event("cluster-autoscaler-operator")), json!([]));
}

#[test]
fn a_line_without_its_header_keeps_its_meaning() {
    for (line, wanted) in [
        ("2026-03-12T11:00:00.526Z : Max total nodes in cluster reached: 9", "halted"),
        ("\u{1b}[32mca-1\u{1b}[0m a.go:1] \u{1b}[1mCluster is not\u{1b}[0m ready for\u{a0}autoscaling", "halted"),
        ("“pod didn’t trigger scale-up: 1 max node group size reached”", "max-size"),
        (
            "[10:33 AM] a: Normal NotTriggerScaleUp 2m cluster-autoscaler pod didn't trigger scale-up: 1 in backoff",
            "backoff",
        ),
        ("a.go:12] Failed to polish the nodes: no cloth", "unexplained"),
    ] {
        assert_eq!(column(&on("replay", "ca.txt", line, &NOW)["causes"], "kind"), json!([wanted]), "{line}");
    }
}

#[test]
fn every_table_of_events_gives_the_same_refusal() {
    let message = "pod didn't trigger scale-up: 1 node(s) didn't match Pod's node affinity/selector";
    let pod = "etl-5d66d47db9-r7xk4";
    for table in [
        format!(
            "LAST SEEN   TYPE     REASON   OBJECT   MESSAGE\n1h5m   Normal   NotTriggerScaleUp   pod/{pod}   {message}"
        ),
        format!("default   65m   Normal   NotTriggerScaleUp   pod/{pod}   {message}"),
        format!("2m (x9 over 65m)   Normal   NotTriggerScaleUp   Pod/{pod}   {message}"),
        format!(
            "65m   Normal   NotTriggerScaleUp   pod/{pod}      cluster-autoscaler   {message}   65m   1   {pod}.17a"
        ),
    ] {
        let folder = Folder::with(&[("events.txt", &table), ("groups.yaml", UNTAGGED), ("apps.yaml", &text(APPS))]);
        let report = folder.json("replay", &NOW);
        assert_eq!(column(&report["causes"], "kind"), json!(["missing-tag"]), "{table}");
        assert_eq!(report["timeline"][0]["at"], "2026-03-12T10:55:00Z");
    }
}

#[test]
fn a_dump_gives_its_objects_and_only_the_autoscalers_log() {
    let list = |name: &str| {
        let pod = json!({"metadata": {"name": name}, "spec": {"containers": [{"name": "c"}]}, "status": {"phase": "Pending"}});
        format!("{:#}\n", json!({"kind": "PodList", "items": [pod]}))
    };
    let log = |pod: &str, line: &str| {
        let names = format!("logs for container c of pod kube-system/{pod} ====");
        format!("==== START {names}\n{{\n{line}\n==== END {names}\n")
    };
    let dump = json!({"kind": "Node", "metadata": {"name": "n"}, "status": {"allocatable": {"pods": 9}}}).to_string()
        + "\n"
        + &list("a")
        + &log("dns", "F0312 11:00:00.000000 1 a.go:1] not ours")
        + &list("b")
        + &log("cluster-autoscaler-1", "F0312 11:00:00.000000 1 a.go:1] lost master");
    assert_eq!(column(&on("explain", "dump.json", &dump, &[])["pods"], "id"), json!(["default/a", "default/b"]));
    let causes = &on("replay", "dump.json", &dump, &NOW)["causes"];
    assert!(has(causes, "lost master") && !has(causes, "not ours"));
}

#[test]
fn a_manifest_that_quotes_pasted_text_is_still_a_manifest() {
    let quoted: String = text(MESSAGE).lines().map(|line| format!("    {line}\n")).collect();
    let manifest = format!("kind: ConfigMap\nmetadata: {{name: notes}}\ndata:\n  notes: |\n{quoted}---\n{UNTAGGED}");
    assert_eq!(column(&on("templates", "rendered", &manifest, &[])["groups"], "name"), json!(["data"]));
}

#[test]
fn a_line_that_a_terminal_broke_is_put_together() {
    let line = format!(
        "I0312 11:00:00.000000 1 a.go:1] {}",
        super::REFUSED.replace("reasons: x", "reasons: Insufficient cpu")
    );
    let (head, tail) = line.split_at(line.find("sufficient").unwrap());
    let report = on("replay", "ca.log", &format!("{head}\n{tail}\n"), &NOW);
    assert!(
        has(&report["causes"], "more cpu than a new node has") && report["inputs"][0]["unread"] == 0,
        "{}",
        report["causes"]
    );
}

#[test]
fn the_logs_of_gke_and_aks_are_read() {
    let entry = |payload: Value| json!({"timestamp": "2026-03-12T11:00:00Z", "jsonPayload": payload});
    let mig = json!({"name": "gke-c-big-1a2b-grp", "nodepool": "big"});
    let failure =
        json!({"messageId": "scale.up.error.out.of.resources", "parameters": ["x/instanceGroups/gke-c-big-1a2b-grp"]});
    let entries = json!([
        entry(
            json!({"decision": {"decideTime": "1", "scaleUp": {"increasedMigs": [{"mig": mig, "requestedNodes": 2}]}}})
        ),
        entry(json!({"resultInfo": {"measureTime": "1", "results": [{"errorMsg": failure}]}})),
    ]);
    let report = on("replay", "gke.json", &entries.to_string(), &[]);
    assert_eq!(
        report["causes"][0]["summary"],
        "a scale-up of group gke-c-big-1a2b-grp failed, because the cloud was out of stock"
    );
    let line = "W0312 11:00:00.000000 1 a.go:1] Cluster is not ready for autoscaling\n";
    let time = "2026-03-12T11:00:00Z";
    for export in [
        json!({"records": [{"category": "cluster-autoscaler", "time": time, "properties": {"log": line}}]}),
        json!([{"TimeGenerated": time, "log_s": line}]),
        json!([{"TimeGenerated": time, "Message": line}]),
    ] {
        assert_eq!(on("replay", "aks.json", &format!("{export:#}"), &[])["causes"][0]["kind"], "halted", "{export}");
    }
}

#[test]
fn damaged_text_gets_an_answer_or_an_error_and_never_a_panic() {
    let whole = text(MESSAGE) + &NODE.replace("CPU (", "2 (") + &super::causes::LINES.join("\n");
    let pieces = ["```", "\u{a0}", "é", ":", "=", "\"", "{", "[", "> ", "\n", "\t", "/", "99999999999", "Name:", "\\"];
    let (folder, mut rng) = (Folder::with(&[]), fastrand::Rng::with_seed(16));
    for round in 0..60 {
        let mut lines: Vec<String> = whole.lines().map(str::to_owned).collect();
        for _ in 0..rng.usize(1..40) {
            let (at, other) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
            let place = lines[at].floor_char_boundary(rng.usize(..=lines[at].len()));
            match rng.u8(..4) {
                0 => lines[at].truncate(place),
                1 => lines[at].insert_str(place, rng.choice(pieces).unwrap()),
                2 => lines.swap(at, other),
                _ => lines[at] = lines[at][place..].to_owned(),
            }
        }
        let path = folder.write("damaged.txt", lines.join("\n"));
        let done = run(&[["replay", "explain"][round % 2], &path, "--format", "json"]);
        let has_answer = serde_json::from_str::<Value>(&done.out)
            .is_ok_and(|report| !rows(&report["gaps"]).is_empty() || done.status == 0);
        assert!(has_answer || (done.status == 2 && done.err.contains("error")), "round {round}: {}", done.err);
    }
}

#[test]
fn a_log_that_names_no_pod_or_no_blocker_still_says_what_it_shows() {
    let log = |message: &str| on("replay", "a.log", &format!("I0204 07:31:14.597296 1 a.go:1] {message}\n"), &NOW);
    assert_eq!(log("No expansion options")["causes"][0]["kind"], "unexplained");
    let old = "Scale-up predicate failed: NoVolumeZoneConflict predicate mismatch, cannot put shop/db-0 on \
               template-node-for-data-124493, reason: node(s) had no available volume zone";
    assert_eq!(log(old)["causes"][0]["workload"], "shop/db");
    let quiet = log("No candidates for scale down");
    assert_eq!(column(&quiet["warnings"], "message"), json!(["the log says that no node can be removed, and not why"]));
}

#[test]
fn a_comment_in_a_fence_is_no_gap_and_a_node_without_its_taints_is_one() {
    let fenced =
        "```yaml\n# the groups\nkind: NodeGroup\nname: data\ninstanceType: m5.large\nzones: [us-east-1a]\n```\n";
    assert_eq!(on("templates", "issue.md", fenced, &[])["gaps"], json!([]));
    let folder = Folder::with(&[]);
    let node = folder.write("node.txt", "Labels:  pool=a\nAllocatable:\n  cpu:  4\n");
    let done = run(&["check", &node]);
    assert!((done.out + &done.err).contains("give it whole and as it was printed"));
}
