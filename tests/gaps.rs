//! The ledger: nothing leaves the input without being read, being plainly irrelevant, or being listed as not judged.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Folder, column, json, rows, run, snapshot};

const GROUP: &str = "kind: NodeGroup\nname: general\ninstanceType: m5.large\nzones: [us-east-1a]\nmax: 9\n";
const RELEASE: &str =
    "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: cart, namespace: shop}\n";

fn deployment(name: &str, metadata: Value, labels: Value, pod: Value) -> Value {
    let mut object = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata,
        "spec": {"template": {"metadata": {"labels": labels}, "spec": pod}}});
    object["metadata"]["name"] = name.into();
    object["spec"]["template"]["spec"]["containers"] =
        json!([{"name": "main", "resources": {"requests": {"cpu": "100m"}}}]);
    object
}

fn web(pod: Value) -> String {
    deployment("web", json!({}), json!({}), pod).to_string()
}

fn causes(folder: &Folder) -> Value {
    column(&folder.json("check", &[])["gaps"], "cause")
}

#[test]
fn the_mark_is_green_only_over_an_empty_ledger() {
    let folder = Folder::with(&[("groups.yaml", GROUP), ("web.json", &web(json!({})))]);
    let clean = folder.run("check", &["--fail-on-unknown"]);
    assert!(clean.status == 0 && clean.out.starts_with("✓ no problems"), "{}", clean.out);

    folder.write("release.yaml", RELEASE);
    folder.write("web.json", web(json!({"schedulerName": "volcano"})));
    let open = folder.run("check", &[]);
    assert_eq!((open.status, &*open.err), (0, ""));
    snapshot("not-judged", &open.out);
    folder.write("web.json", web(json!({})));
    assert_eq!(folder.run("check", &["--fail-on-unknown"]).status, 1);
}

#[test]
fn every_command_and_format_carries_the_ledger() {
    let folder = Folder::with(&[("groups.yaml", GROUP), ("web.json", &web(json!({}))), ("release.yaml", RELEASE)]);
    let of_findings = ["human", "json", "sarif", "github", "junit", "markdown", "html"];
    let before = ["--before", folder.path()];
    for (command, options, formats) in [
        ("check", &[][..], &of_findings[..]),
        ("diff", &before, &of_findings),
        ("simulate", &[], &["human", "json", "markdown", "html"]),
        ("explain", &[], &["human", "json"]),
        ("templates", &[], &["human", "json"]),
    ] {
        for format in formats {
            let out = folder.run(command, &[options, &["--format", format]].concat()).out;
            assert!(
                out.contains("HelmRelease shop/cart") && out.contains("helm template"),
                "{command} {format}: {out}"
            );
        }
    }
    assert!(!folder.run("diff", &before).out.contains('✓'));
    assert!(folder.run("check", &["--format", "junit"]).out.contains("<skipped"));
    assert!(folder.run("check", &["--format", "junit", "--fail-on-unknown"]).out.contains("<failure"));
}

#[test]
fn the_step_fits_the_cause() {
    let claim = json!({"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "absent"}}]});
    for (pod, cause, step) in [
        (json!({"schedulerName": "volcano"}), "scheduler", "without schedulerName"),
        (json!({"runtimeClassName": "kata"}), "runtime-class", "kubectl get runtimeclass"),
        (json!({"schedulingGates": [{"name": "queue"}]}), "scheduling-gate", "gate is lifted"),
        (claim, "storage", "kubectl get pvc"),
    ] {
        let folder = Folder::with(&[("groups.yaml", GROUP), ("web.json", &web(pod))]);
        let report = folder.json("check", &[]);
        assert_eq!(column(&report["gaps"], "cause"), json!([cause]));
        assert!(report["gaps"][0]["step"].as_str().unwrap().contains(step), "{report}");
        assert_eq!(report["findings"][0]["fix"]["summary"], report["gaps"][0]["step"]);
        assert_eq!(column(&folder.json("explain", &[])["gaps"], "cause"), json!([cause]));
    }
}

#[test]
fn a_note_that_is_turned_off_leaves_the_ledger() {
    let files = [("groups.yaml", GROUP), ("web.json", &web(json!({"schedulerName": "volcano"})))];
    let folder = Folder::with(&files);
    assert_eq!(folder.run("check", &["--fail-on-unknown"]).status, 1);
    folder.write("fromzero.toml", "[severity]\nunknown-value = \"off\"\n");
    assert_eq!(folder.run("check", &["--fail-on-unknown"]).status, 0);
}

#[test]
fn adding_its_pods_settles_a_resource() {
    let operator = "apiVersion: rabbitmq.com/v1beta1\nkind: RabbitmqCluster\nmetadata: {name: main}\n";
    let folder = Folder::with(&[("groups.yaml", GROUP), ("a.yaml", RELEASE), ("b.yaml", operator)]);
    assert_eq!(causes(&folder), json!(["not-rendered", "operator-pods"]));
    folder.write(
        "c.json",
        deployment("c", json!({}), json!({"app.kubernetes.io/instance": "cart"}), json!({})).to_string(),
    );
    assert_eq!(causes(&folder), json!(["operator-pods"]));
    let owner =
        json!({"apiVersion": "rabbitmq.com/v1beta1", "kind": "RabbitmqCluster", "name": "main", "controller": true});
    folder.write("d.json", deployment("d", json!({"ownerReferences": [owner]}), json!({}), json!({})).to_string());
    assert_eq!(causes(&folder), json!([]));
}

#[test]
fn a_named_file_is_understood_or_listed() {
    let folder = Folder::with(&[]);
    let groups = folder.write("groups.yaml", GROUP);
    let log = "I0102 15:04:05.000000       1 static_autoscaler.go:274] Starting main loop\n";
    let watched = json!({"type": "ADDED", "object": {"kind": "Node", "apiVersion": "v1", "metadata": {"name": "n"}}});
    let quoting = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c}}\ndata:\n  log: |\n    {log}");
    for (name, text, wanted) in [
        ("pods.txt", "NAME    READY   STATUS\nweb-1   0/1     Pending\n", json!(["not-understood"])),
        ("other.json", r#"{"a": 1}"#, json!(["not-understood"])),
        ("autoscaler.log", log, json!(["recording"])),
        ("watch.json", &watched.to_string(), json!(["recording"])),
        ("rendered", &format!("Pulled: example.com/chart:1\n---\n{}", web(json!({}))), json!([])),
        ("piped", &quoting, json!([])),
    ] {
        let report = json(&["check", &groups, &folder.write(name, text)]);
        assert_eq!(column(&report["gaps"], "cause"), wanted, "{name}");
    }
    let only = run(&["check", &format!("{}/autoscaler.log", folder.path())]);
    assert!(only.status == 2 && only.err.contains("fromzero replay"), "{}", only.err);
}

#[test]
fn one_page_of_a_reply_is_listed_whatever_its_size() {
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s"}, "spec": {"continue": "x"}});
    let list = |items: usize, token: &str| {
        let list = json!({"kind": "List", "items": vec![&service; items], "metadata": {"continue": token}});
        format!("{list:#}")
    };
    for (text, is_partial) in [
        (r#"{"AutoScalingGroups": [], "NextToken": "abc"}"#.to_owned(), true),
        (r#"{"AutoScalingGroups": [], "NextToken": null}"#.to_owned(), false),
        ("items: []\nkind: List\nmetadata:\n  continue: abc\n".to_owned(), true),
        ("items: []\nkind: List\nmetadata:\n  continue: \"\"\n".to_owned(), false),
        (list(1, "abc"), true),
        (list(3000, "abc"), true),
        (list(3000, ""), false),
    ] {
        let folder = Folder::with(&[("groups.yaml", GROUP), ("reply.yaml", &text)]);
        assert_eq!(causes(&folder), if is_partial { json!(["more-pages"]) } else { json!([]) }, "{:.80}", text);
    }
}

#[test]
fn a_suspended_job_is_a_workload() {
    let mut job = deployment("train", json!({}), json!({}), json!({"nodeSelector": {"pool": "none"}}));
    (job["apiVersion"], job["kind"], job["spec"]["suspend"]) = ("batch/v1".into(), "Job".into(), true.into());
    let cron = json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "nightly"},
        "spec": {"suspend": true, "jobTemplate": {"spec": {"template": job["spec"]["template"]}}}});
    let report = Folder::with(&[("groups.yaml", GROUP), ("jobs.json", &format!("{job}\n{cron}"))]).json("check", &[]);
    assert_eq!(report["summary"]["workloads"], 2);
    assert_eq!(column(&report["findings"], "rule"), json!(["unschedulable", "unschedulable"]));
}

#[test]
fn the_describe_nodegroup_permission_is_stated_where_a_verdict_rests_on_it() {
    let config = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: c, region: us-east-1}\n\
        managedNodeGroups:\n- {name: batch, instanceType: m5.large, minSize: 0, maxSize: 3, labels: {pool: batch}}\n";
    for (pod, rests_on_it) in [(json!({"nodeSelector": {"pool": "batch"}}), true), (json!({}), false)] {
        let out = Folder::with(&[("cluster.yaml", config), ("web.json", &web(pod))]).run("check", &[]).out;
        assert_eq!((out.contains("eks:DescribeNodegroup"), out.contains('✓')), (rests_on_it, true), "{out}");
    }
}

#[test]
fn every_object_is_read_irrelevant_or_in_the_ledger() {
    let pod_fields = [
        json!({"nodeSelector": {"pool": "x"}}),
        json!({"tolerations": [{"key": "x"}]}),
        json!({"affinity": {"nodeAffinity": {}}}),
        json!({"containers": [{"name": "x"}]}),
        json!({"resources": {"requests": {"memory": "1Gi"}}}),
    ];
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let folder = Folder::with(&[("groups.yaml", GROUP)]);
        let (mut workloads, mut irrelevant, mut listed) = (0, 0, BTreeSet::new());
        for file in 0..random.usize(1..4) {
            let mut objects = Vec::new();
            for at in 0..random.usize(1..8) {
                let name = format!("o{file}-{at}");
                let object = |version: &str, kind: &str, spec: Value| json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec});
                let mut spec = random.choice(&pod_fields).unwrap().clone();
                for _ in 0..random.usize(..4) {
                    spec = if random.bool() { json!({"inner": spec}) } else { json!({"each": [spec]}) };
                }
                let (one, is_listed) = match random.usize(..7) {
                    0 => (deployment(&name, json!({}), json!({}), json!({})), false),
                    1 => (object("example.com/v1", "Warehouse", spec), true),
                    2 => (object("argoproj.io/v1alpha1", "Application", json!({})), true),
                    3 => (object("rabbitmq.com/v1beta1", "RabbitmqCluster", json!({})), true),
                    4 => (object("apiextensions.k8s.io/v1", "CustomResourceDefinition", spec), false),
                    5 => (object("v1", "Service", json!({"sessionAffinity": "None"})), false),
                    _ => (
                        object("example.com/v1", "Bucket", json!({"resources": {"requests": {"storage": "1Gi"}}})),
                        false,
                    ),
                };
                if is_listed {
                    listed.insert(format!("{} {name}", one["kind"].as_str().unwrap()));
                } else if one["kind"] == "Deployment" {
                    workloads += 1;
                } else {
                    irrelevant += 1;
                }
                objects.push(one);
            }
            let joined = |between: &str| objects.iter().map(Value::to_string).collect::<Vec<_>>().join(between);
            let text = match random.usize(..4) {
                0 => joined("\n"),
                1 => format!("# manifests\n---\n{}", joined("\n---\n")),
                2 => format!("[{}]", joined(",")),
                _ => format!("{:#}", json!({"apiVersion": "v1", "kind": "List", "items": objects})),
            };
            folder.write(&format!("{file}.yaml"), text);
        }
        let report = folder.json("check", &[]);
        let subjects: BTreeSet<String> =
            rows(&report["gaps"]).iter().map(|gap| gap["subject"].as_str().unwrap().to_owned()).collect();
        let passed_over: u64 = report["passedOver"].as_object().unwrap().values().filter_map(Value::as_u64).sum();
        assert_eq!(subjects, listed, "seed {seed}");
        assert_eq!(report["summary"]["workloads"], workloads, "seed {seed}");
        assert_eq!(passed_over as usize, irrelevant + listed.len(), "seed {seed}");
        assert_eq!(folder.run("check", &["--fail-on-unknown"]).status, u8::from(!listed.is_empty()), "seed {seed}");
    }
}

#[test]
fn objects_that_run_together_are_read_whatever_comes_first() {
    let fields = |name: &str| {
        [
            "apiVersion: v1\n".to_owned(),
            "kind: Pod\n".to_owned(),
            format!("metadata: {{name: {name}}}\n"),
            "spec: {containers: [{name: main}]}\n".to_owned(),
        ]
    };
    let orders = [[0, 1, 2, 3], [3, 2, 1, 0], [2, 3, 0, 1], [3, 0, 1, 2], [2, 1, 3, 0], [1, 3, 2, 0]];
    for (first, second) in orders.iter().flat_map(|first| orders.iter().map(move |second| (first, second))) {
        let object = |name, order: &[usize; 4]| order.map(|at| fields(name)[at].clone()).concat();
        let text = [object("a", first), object("b", second), object("c", first)].concat();
        let report = Folder::with(&[("groups.yaml", GROUP), ("pods.yaml", &text)]).json("check", &[]);
        assert_eq!((&report["summary"]["workloads"], &report["gaps"]), (&json!(3), &json!([])), "{text}");
    }
}

#[test]
fn an_object_that_another_overwrites_is_listed() {
    let pod = |name: &str| format!("kind: Pod\n  metadata: {{name: {name}}}\n  spec: {{containers: [{{name: a}}]}}\n");
    let list = format!("kind: List\nitems:\n- {}  {}", pod("a"), pod("b"));
    for (name, text) in [
        ("list.yaml", list.clone()),
        ("indented.yaml", format!("  {}  {}", pod("a"), pod("b"))),
        ("issue.txt", format!("It is stuck:\n```yaml\n{list}```\n")),
    ] {
        let folder = Folder::with(&[("groups.yaml", GROUP)]);
        let report = folder.json("check", &[&folder.write(name, text)]);
        assert_eq!(column(&report["gaps"], "cause"), json!(["run-together"]), "{name}");
    }
}

#[test]
fn an_absent_priority_class_is_listed() {
    let folder = Folder::with(&[("groups.yaml", GROUP), ("web.json", &web(json!({"priorityClassName": "low"})))]);
    assert_eq!(causes(&folder), json!(["no-priority-class"]));
    folder.write("class.yaml", "kind: PriorityClass\nmetadata: {name: low}\nvalue: 1\n");
    assert_eq!(causes(&folder), json!([]));
}

#[test]
fn assumed_sizes_and_a_group_that_is_only_tagged_are_listed() {
    let source = r#"
        variable "most" {}
        resource "aws_eks_node_group" "a" {
          node_group_name = "a"
          cluster_name    = "shop"
          scaling_config {
            min_size = 0
            max_size = var.most
          }
        }
        resource "aws_autoscaling_group_tag" "b" {
          autoscaling_group_name = "elsewhere"
          tag {
            key   = "k8s.io/cluster-autoscaler/enabled"
            value = "true"
          }
        }"#;
    let folder = Folder::with(&[("main.tf", source)]);
    assert_eq!(causes(&folder), json!(["only-tagged", "assumed-sizes"]));
    folder.write("sizes.yaml", "kind: NodeGroup\nname: a\nmax: 30\n");
    assert_eq!(causes(&folder), json!(["only-tagged"]));
    assert_eq!(folder.json("templates", &[])["groups"][0]["max"], 30);
}
