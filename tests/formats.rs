//! Each way of defining groups and workloads, and each way of saving a file.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{self, Folder, column, row};

const EKSCTL: &str = include_str!("fixtures/formats/eksctl.yaml");
const KOPS: &str = include_str!("fixtures/formats/kops.yaml");
const CLUSTER_API: &str = include_str!("fixtures/formats/cluster-api.yaml");
const GCLOUD: &str = include_str!("fixtures/formats/gcloud.json");
const PLAN: &str = include_str!("fixtures/terraform/self-managed/plan.json");
const GENERAL: &str = "{kind: NodeGroup, name: general, instanceType: m5.large}";

fn report(command: &str, documents: &[&str], options: &[&str]) -> Value {
    Folder::with(&[("in.yaml", &documents.join("\n---\n"))]).json(command, options)
}

fn group(text: &str, name: &str, options: &[&str]) -> Value {
    row(&report("templates", &[text], options)["groups"], name).clone()
}

fn refusal(text: &str) -> String {
    let done = Folder::with(&[("in.yaml", text), ("group.yaml", GENERAL)]).run("explain", &[]);
    assert_eq!(done.status, 2, "{}", done.out);
    done.err.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Each of a label's values, on the template and on the real node.
fn label(group: &Value, key: &str) -> Value {
    json!([group["template"]["labels"][key], group["real"]["labels"][key]])
}

fn taint_keys(group: &Value) -> Value {
    json!([column(&group["template"]["taints"], "key"), column(&group["real"]["taints"], "key")])
}

fn amount(group: &Value, resource: &str) -> Value {
    json!([group["template"]["allocatable"][resource], group["real"]["allocatable"][resource]])
}

#[test]
fn eksctl_propagates_labels_but_loses_the_effect_of_taints() {
    let batch = group(EKSCTL, "batch", &[]);
    assert_eq!(label(&batch, "workload"), json!(["batch", "batch"]));
    assert_eq!(taint_keys(&batch), json!([[], ["dedicated"]]));
    assert_eq!(json!([batch["instanceTypes"], batch["zones"]]), json!([["c5.xlarge", "c5a.xlarge"], ["eu-west-1c"]]));
}

#[test]
fn eksctl_fills_in_its_defaults() {
    let plain = group(EKSCTL, "plain", &[]);
    assert_eq!(json!([plain["min"], plain["max"], plain["instanceTypes"]]), json!([2, 2, ["m5.large"]]));
    assert_eq!(plain["zones"], json!(["eu-west-1a", "eu-west-1c"]));
    assert_eq!(json!([label(&plain, "tier"), amount(&plain, "pods")]), json!([["web", null], [110, 40]]));
    assert_eq!(plain["real"]["allocatable"]["ephemeral-storage"], 71_i64 << 30);
}

#[test]
fn eksctl_tags_an_unmanaged_group_for_discovery_only_with_the_addon_policy() {
    let flag = "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/shop";
    let groups = &report("templates", &[EKSCTL], &["--", flag])["groups"];
    assert_eq!(column(groups, "skipped"), json!([null, "not-discovered", null]));
}

#[test]
fn a_managed_group_needs_describe_nodegroup_for_its_labels_and_taints() {
    let (with, without) = (group(EKSCTL, "data", &[]), group(EKSCTL, "data", &["--no-describe-nodegroup"]));
    assert_eq!(json!([label(&with, "team"), taint_keys(&with)]), json!([["data", "data"], [["team"], ["team"]]]));
    assert_eq!(json!([label(&without, "team"), taint_keys(&without)]), json!([[null, "data"], [[], ["team"]]]));
    assert_eq!(label(&with, "eks.amazonaws.com/capacityType"), json!(["SPOT", "SPOT"]));
}

#[test]
fn a_managed_groups_tags_reach_its_asg_only_when_propagated() {
    assert_eq!(label(&group(EKSCTL, "data", &[]), "disk"), json!([null, null]));
    let propagated = EKSCTL.replace("spot: true", "propagateASGTags: true");
    assert_eq!(label(&group(&propagated, "data", &[]), "disk"), json!(["large", null]));
}

#[test]
fn an_overriding_script_passes_on_only_what_it_names() {
    let with_script = |arguments: &str| {
        let script = format!(
            "overrideBootstrapCommand: |\n      source /var/lib/cloud/scripts/eksctl/bootstrap.helper.sh\n      \
             /etc/eks/bootstrap.sh $CLUSTER_NAME --kubelet-extra-args \"{arguments}\""
        );
        let batch = group(&EKSCTL.replace("propagateASGTags: true", &script), "batch", &[]);
        json!([label(&batch, "workload")[1], taint_keys(&batch)[1], amount(&batch, "pods")[1], batch["unknown"]])
    };
    assert_eq!(with_script("--node-labels=${NODE_LABELS} --max-pods=17"), json!(["batch", [], 17, []]));
    assert_eq!(with_script("${KUBELET_EXTRA_ARGS}"), json!(["batch", ["dedicated"], 58, []]));
}

#[test]
fn an_unexpanded_variable_is_unknown() {
    let text = EKSCTL.replace("r6i.large", "${TYPE}").replace("maxSize: 4", "maxSize: ${MOST}");
    let all = report("templates", &[&text.replace("[eu-west-1a]", "[\"${REGION}a\"]")], &[]);
    assert_eq!(row(&all["groups"], "data")["unknown"], json!(["zones", "instanceTypes"]));
    assert_eq!(all["warnings"][0]["message"], "${MOST} is not expanded, so 10 is assumed");
    assert_eq!(all["gaps"][0]["cause"], "assumed-sizes");
}

#[test]
fn an_eksctl_group_and_its_asg_are_one_group() {
    let asg = "{AutoScalingGroupName: eksctl-shop-nodegroup-batch-NodeGroup-X1, MinSize: 0, MaxSize: 9,
        AvailabilityZones: [eu-west-1c], Tags: [{Key: alpha.eksctl.io/nodegroup-name, Value: batch}]}";
    let all = report("templates", &[EKSCTL, asg], &[]);
    assert_eq!(support::rows(&all["groups"]).len(), 3);
    let batch = row(&all["groups"], "eksctl-shop-nodegroup-batch-NodeGroup-X1");
    assert_eq!(json!([batch["max"], label(batch, "workload")]), json!([9, [null, "batch"]]));
    assert!(all["warnings"].to_string().contains("maximum size (9 or 6)"), "{}", all["warnings"]);
}

#[test]
fn kops_tags_every_label_and_taint_and_adds_its_own_for_gpus() {
    assert_eq!(column(&report("templates", &[KOPS], &[])["groups"], "name"), json!(["train"]));
    let train = group(KOPS, "train", &["--", "--nodes=0:7:train.lab.example.com"]);
    assert_eq!(json!([train["max"], train["zones"]]), json!([7, ["us-east-2b"]]));
    assert_eq!(json!([label(&train, "scratch"), label(&train, "kops.k8s.io/gpu")]), json!([["", ""], ["1", "1"]]));
    // Whether the taint that kops adds gets a tag depends on the version of kops.
    assert_eq!(taint_keys(&train), json!([["team"], ["team", "nvidia.com/gpu"]]));
    assert_eq!(json!([amount(&train, "cpu"), amount(&train, "pods")]), json!([[4000, 3800], [110, 29]]));
}

#[test]
fn a_kops_group_without_its_cluster_leaves_open_what_the_cluster_decides() {
    let alone = KOPS.rsplit("---").next().unwrap();
    assert_eq!(group(alone, "train", &[])["unknown"], json!(["labels", "taints", "tags", "zones"]));
    let other = alone.replace("lab.example.com", "other.example.com");
    assert_eq!(column(&report("templates", &[KOPS, &other], &[])["groups"], "name"), json!(["train", "train"]));
}

#[test]
fn a_cluster_api_template_has_only_what_annotations_and_status_give() {
    let workers = group(CLUSTER_API, "workers", &[]);
    assert_eq!(workers["template"]["allocatable"], json!({"cpu": 4000, "memory": 15_i64 << 30, "pods": 110}));
    let labels = ["pool", "disk", "node-role.kubernetes.io/worker", "owner"].map(|key| label(&workers, key));
    assert_eq!(json!(labels), json!([["workers", "workers"], [null, "ssd"], [null, ""], [null, null]]));
}

#[test]
fn the_cluster_api_provider_reads_more_with_each_version() {
    let seen = |version| {
        let workers = group(CLUSTER_API, "workers", &["--ca-version", version]);
        json!([label(&workers, "kubernetes.io/arch")[0], taint_keys(&workers)[0]])
    };
    let expected = json!([["amd64", []], ["amd64", ["pool"]], ["arm64", ["pool"]], ["arm64", ["fresh", "pool"]]]);
    assert_eq!(json!(["1.26", "1.34", "1.35", "1.36"].map(seen)), expected);
}

#[test]
fn capacity_is_missing_only_where_the_live_infrastructure_template_has_none() {
    let manifest = CLUSTER_API.split("status:").next().unwrap();
    assert_eq!(group(manifest, "workers", &[])["skipped"], Value::Null);
    let live =
        manifest.replace("kind: AWSMachineTemplate\nmetadata:", "kind: AWSMachineTemplate\nmetadata:\n  uid: u1");
    assert_eq!(group(&live, "workers", &[])["skipped"], "no-template");
}

#[test]
fn each_scalable_resource_is_one_group() {
    let sizes = "annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: '3'}";
    let object = |kind: &str, metadata: &str, spec: &str| {
        format!(
            "{{apiVersion: cluster.x-k8s.io/v1beta1, kind: {kind}, metadata: {{{metadata}, {sizes}}}, spec: {spec}}}"
        )
    };
    let entries = format!("[{{name: made, metadata: {{{sizes}}}}}, {{name: planned, metadata: {{{sizes}}}}}]");
    let made = "name: edge-made-x7k2p, labels: {topology.cluster.x-k8s.io/deployment-name: made}";
    let documents = [
        object("Cluster", "name: edge", &format!("{{topology: {{workers: {{machineDeployments: {entries}}}}}}}")),
        object("MachineDeployment", made, "{clusterName: edge}"),
        object("MachineSet", "name: owned, ownerReferences: [{kind: MachineDeployment}]", "{}"),
        object("MachineSet", "name: set", "{replicas: 2}"),
        object("MachinePool", "name: pool", "{}"),
    ];
    let groups = &report("templates", &documents.each_ref().map(String::as_str), &[])["groups"];
    assert_eq!(column(groups, "name"), json!(["planned", "edge-made-x7k2p", "set", "pool"]));
    assert_eq!(column(groups, "max"), json!([3, 3, 3, 3]));
}

#[test]
fn a_node_belongs_to_the_deployment_that_owns_its_machine_set() {
    let source = |owner: &str| {
        let node = format!(
            "{{apiVersion: v1, kind: Node, metadata: {{name: n1, annotations: {{cluster.x-k8s.io/owner-name: {owner}}}}},
            status: {{allocatable: {{cpu: 4}}, conditions: [{{type: Ready, status: 'True'}}]}}}}"
        );
        report("templates", &[CLUSTER_API, &node], &[])["groups"][0]["template"]["source"].take()
    };
    assert_eq!(["workers-x7k2p", "workers-gpu-x7k2p"].map(source), ["live", "tags"]);
}

#[test]
fn gcloud_limits_are_for_each_zone_unless_total() {
    let groups = &report("templates", &[GCLOUD], &[])["groups"];
    assert_eq!(json!([column(groups, "min"), column(groups, "max")]), json!([[0, 1], [6, 5]]));
    let cluster = format!("{{\"name\": \"main\", \"nodePools\": {GCLOUD}}}");
    assert_eq!(column(&report("templates", &[&cluster], &[])["groups"], "name"), json!(["batch", "gpu"]));
}

#[test]
fn gke_adds_its_labels_taints_and_reservations() {
    let (batch, gpu) = (group(GCLOUD, "batch", &[]), group(GCLOUD, "gpu", &[]));
    let labels = ["cloud.google.com/gke-spot", "billing", "beta.kubernetes.io/os"].map(|key| label(&batch, key));
    assert_eq!(json!(labels), json!([["true", "true"], [null, null], [null, "linux"]]));
    assert_eq!(json!([amount(&batch, "cpu"), amount(&batch, "pods")]), json!([[3920, 3920], [64, 64]]));
    // 16 GiB, less 365 MiB for the kernel, 2623 MiB reserved and the 100 MiB threshold.
    assert_eq!(batch["template"]["allocatable"]["memory"].as_i64().unwrap() >> 20, 13296);
    assert_eq!(label(&gpu, "cloud.google.com/gke-preemptible"), json!(["true", "true"]));
    assert_eq!(json!([taint_keys(&gpu)[0], amount(&gpu, "nvidia.com/gpu")]), json!([["nvidia.com/gpu"], [1, 1]]));
}

/// The id, kind and count of each workload that is piped in.
fn piped(text: &str, options: &[&str]) -> Value {
    let folder = Folder::with(&[("group.yaml", GENERAL)]);
    let mut child = Command::new(env!("CARGO_BIN_EXE_fromzero"))
        .args(["explain", folder.path(), "-", "--format", "json"])
        .args(options)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let report: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    let mut pods: Vec<Value> =
        support::rows(&report["pods"]).iter().map(|pod| json!([pod["id"], pod["kind"], pod["count"]])).collect();
    pods.sort_by_key(Value::to_string);
    pods.into()
}

#[test]
fn helm_output_takes_a_namespace_and_its_tests_are_not_workloads() {
    let pods = piped(include_str!("fixtures/formats/helm/rendered.yaml"), &["--namespace", "shop"]);
    assert_eq!(pods, json!([["shop/shop-migrate", "Job", 1], ["shop/shop-web", "Deployment", 3]]));
}

#[test]
fn kustomize_output_keeps_its_own_namespace() {
    let pods = piped(include_str!("fixtures/formats/kustomize/built.yaml"), &["--namespace", "other"]);
    assert_eq!(pods, json!([["prod/prod-api", "Deployment", 4]]));
}

#[test]
fn a_custom_resource_with_a_pod_template_is_a_workload() {
    let text = "apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec: {replicas: 5, template: {spec: {containers: [{name: web}]}}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: mail}
spec: {jobTargetRef: {parallelism: 2, template: {spec: {containers: [{name: mail}]}}}}";
    assert_eq!(piped(text, &[]), json!([["default/mail", "ScaledJob", 2], ["default/web", "Rollout", 5]]));
}

/// What a file says of its groups, less where it says it.
fn facts(name: &str, content: impl AsRef<[u8]>) -> Value {
    let folder = Folder::with(&[]);
    let groups = support::json(&["templates", &folder.write(name, content)])["groups"].take();
    let node = |node: &Value| json!([node["labels"], node["taints"], node["allocatable"]]);
    let one = |group: &Value| json!([group["name"], group["max"], node(&group["template"]), node(&group["real"])]);
    support::rows(&groups).iter().map(one).collect()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for (name, text) in
        [("a.yaml", EKSCTL), ("a.yaml", KOPS), ("a.yaml", CLUSTER_API), ("a.json", GCLOUD), ("a.json", PLAN)]
    {
        let (clean, windows) = (facts(name, text), text.replace('\n', "\r\n"));
        assert_eq!(facts(name, format!("\u{feff}{windows}")), clean);
        let utf16: Vec<u8> = format!("\u{feff}{windows}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(facts(name, utf16), clean);
    }
    assert_eq!(facts("a.yaml", KOPS.replace('\n', "\r")), facts("a.yaml", KOPS));
    assert_eq!(facts("a.yaml", format!("---\n# none\n---\n{KOPS}\n---\n")), facts("a.yaml", KOPS));
}

#[test]
fn anchors_merge_keys_and_old_spellings_are_followed() {
    let fancy = EKSCTL
        .replace("  - name: batch\n", "  - <<: &shared {propagateASGTags: yes, maxSize: 0x6}\n    name: batch\n")
        .replace("    maxSize: 6\n", "")
        .replace("    propagateASGTags: true\n", "")
        .replace("workload: batch", "workload: &name batch # the team's")
        .replace("spot: true", "spot: on");
    assert_eq!(facts("a.yaml", fancy), facts("a.yaml", EKSCTL));
}

#[test]
fn json_may_be_concatenated_or_wrapped_in_a_ci_log() {
    let logged =
        format!("[command]/opt/terraform-bin show -json tfplan\n{PLAN}\n::debug::Terraform exited with code 0.\n");
    assert_eq!(facts("a.json", logged), facts("a.json", PLAN));
    let pools: Vec<Value> = serde_json::from_str(GCLOUD).unwrap();
    assert_eq!(facts("a.json", format!("{:#}\n{}", pools[0], pools[1])), facts("a.json", GCLOUD));
}

#[test]
fn what_kubernetes_or_eksctl_would_refuse_is_named() {
    let pod = |spec: &str| {
        format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: p}}\nspec: {{containers: [{{name: c{spec}}}")
    };
    for (text, cause) in [
        (pod("}], nodeselector: {a: b}"), "did you mean nodeSelector?"),
        (pod(", resources: {requests: {memory: 1GB}}}]"), "1GB"),
        (EKSCTL.replace("minSize", "minsize"), "did you mean minSize?"),
        (EKSCTL.replace("batch:NoSchedule", "batch"), "is not NoSchedule"),
    ] {
        let message = refusal(&text);
        assert!(message.contains(cause) && message.contains("in.yaml:"), "{cause}: {message}");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let job = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {replicas: 2000000, template: {}}}";
    let laughs: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    for (text, cause) in [
        (job.to_owned(), "above our limit of 1000000"),
        (format!("apiVersion: v1\nkind: Pod\na0: &a0 [ha, ha]\n{laughs}"), "alias"),
        (format!("apiVersion: v1\nkind: Pod\nspec: {}{}", "[".repeat(9000), "]".repeat(9000)), "recursion limit"),
    ] {
        let message = refusal(&text);
        assert!(message.contains(cause), "{cause}: {message}");
    }
}

#[test]
fn a_folder_is_searched_for_what_is_ours() {
    let files = [
        ("group.yaml", GENERAL),
        ("package.json", "{\"name\": \"x\"}"),
        (".terraform/a.json", "{"),
        (".git/b.yaml", "{"),
    ];
    let all = Folder::with(&files).json("templates", &[]);
    assert_eq!(json!([column(&all["groups"], "name"), all["passedOver"]]), json!([["general"], {"unrecognised": 1}]));
}

#[test]
fn a_password_in_a_bootstrap_command_is_never_printed() {
    let command =
        "overrideBootstrapCommand: DB=hunter2 /etc/eks/bootstrap.sh shop --kubelet-extra-args --node-labels=a=b";
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeSelector: {a: b}, containers: [{name: c}]}}";
    let folder = Folder::with(&[("in.yaml", &EKSCTL.replace("propagateASGTags: true", command)), ("pod.yaml", pod)]);
    for (command, format) in [("templates", "human"), ("explain", "json"), ("check", "human"), ("check", "sarif")] {
        let done = folder.run(command, &["--format", format]);
        assert!(done.out.contains("batch") && !(done.out + &done.err).contains("hunter2"), "{command} {format}");
    }
}

#[test]
fn the_autoscaler_leaves_alone_what_is_not_set_to_scale() {
    let off = [
        (KOPS.replace("role: Node", "role: Node\n  autoscale: false"), "train"),
        (CLUSTER_API.replace("max-size", "other"), "workers"),
        (GCLOUD.replace("\"enabled\": true", "\"enabled\": false"), "gpu"),
    ];
    assert_eq!(
        json!(off.map(|(text, name)| group(&text, name, &[])["skipped"].take())),
        json!(vec!["not-discovered"; 3])
    );
}
