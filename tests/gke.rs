//! GKE's own taints, and the tolerations that it adds for them.

use serde_json::{Value, json};

use crate::support::{self, Folder, column, row, rows};

const CLUSTERS: &str = include_str!("fixtures/terraform/gke-cluster/plan.json");

fn taints(groups: &Value, name: &str) -> Value {
    column(&row(groups, name)["real"]["taints"], "key")
}

/// A cluster as gcloud describes it, from each pool's name and `config`.
fn cluster(pools: &[(&str, Value)]) -> String {
    let limits = json!({"enabled": true, "maxNodeCount": 3});
    let pools: Vec<_> =
        pools.iter().map(|(name, config)| json!({"name": name, "config": config, "autoscaling": limits})).collect();
    json!({"locations": ["us-east1-b"], "nodePools": pools}).to_string()
}

/// The groups whose real node takes a pod with these fields.
fn takers(groups: &str, fields: &str) -> Value {
    let pod = format!("{{kind: Pod, metadata: {{name: p}}, spec: {{containers: [{{name: c}}], {fields}}}}}");
    let report = Folder::with(&[("groups.yaml", groups), ("pod.yaml", &pod)]).json("explain", &[]);
    let fitting = rows(&report["pods"][0]["groups"]).iter().filter(|group| group["real"]["fits"] == true);
    fitting.map(|group| group["name"].clone()).collect()
}

#[test]
fn pools_inside_a_cluster_inherit_its_zones_and_pod_limit() {
    let report = support::json(&["templates", "tests/fixtures/terraform/gke-cluster"]);
    let brief = |name| {
        let it = row(&report["groups"], name);
        json!([it["address"], it["zones"], it["size"], it["max"], it["real"]["allocatable"]["pods"], it["unknown"]])
    };
    assert_eq!(column(&report["groups"], "name"), json!(["only-gpus", "arm", "sandbox", "default-pool"]));
    let zones = ["us-east1-b", "us-east1-c"];
    assert_eq!(brief("arm"), json!(["google_container_cluster.inline.node_pool[0]", zones, 0, 8, 64, []]));
    assert_eq!(brief("sandbox"), json!(["google_container_cluster.inline.node_pool[1]", zones, 0, 3, 64, []]));
    assert_eq!(brief("default-pool"), json!(["google_container_cluster.plain", ["us-west1-a"], 2, 2, 110, []]));
    assert_eq!(report["warnings"][0]["help"], "choose one with --cluster NAME");
}

#[test]
fn an_applied_cluster_does_not_repeat_its_pools_or_revive_a_deleted_one() {
    let pool = |name: &str| json!({"name": name, "cluster": "c", "node_config": [{"machine_type": "e2-small"}]});
    let cluster =
        json!({"name": "c", "location": "us-east1-b", "node_pool": [pool("own"), pool("kept"), pool("gone")]});
    let change = |kind: &str, name: &str, before: &Value, after: &Value| json!({"address": format!("{kind}.{name}"), "type": kind, "change": {"before": before, "after": after}});
    let changes = [
        change("google_container_cluster", "c", &cluster, &cluster),
        change("google_container_node_pool", "kept", &pool("kept"), &pool("kept")),
        change("google_container_node_pool", "gone", &pool("gone"), &Value::Null),
    ];
    let report =
        Folder::with(&[("plan.json", &json!({"resource_changes": changes}).to_string())]).json("templates", &[]);
    assert_eq!(column(&report["groups"], "name"), json!(["own", "kept"]));
}

#[test]
fn gpu_nodes_are_tainted_only_beside_a_pool_without_gpus() {
    let (gpu, plain) =
        (("gpu", json!({"machineType": "g2-standard-4"})), ("plain", json!({"machineType": "e2-small"})));
    let of = |text: &str, name| taints(&Folder::with(&[("in.json", text)]).json("templates", &[])["groups"], name);
    assert_eq!(of(&cluster(&[gpu.clone(), plain]), "gpu"), json!(["nvidia.com/gpu"]));
    assert_eq!(of(&cluster(&[gpu]), "gpu"), json!([]));
    assert_eq!(of(CLUSTERS, "only-gpus"), json!([]));
}

#[test]
fn a_pod_that_asks_for_a_tainted_kind_of_node_gets_its_toleration() {
    let groups = cluster(&[
        ("arm", json!({"machineType": "t2a-standard-4"})),
        ("open-arm", json!({"machineType": "t2a-standard-4", "taintConfig": {"architectureTaintBehavior": "NONE"}})),
        ("windows", json!({"machineType": "n2-standard-4", "imageType": "WINDOWS_LTSC_CONTAINERD"})),
        ("sandbox", json!({"machineType": "n2-standard-4", "sandboxConfig": {"type": "GVISOR"}})),
    ]);
    let affinity = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: \
                    [{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [arm64, amd64]}]}]}}}";
    for (fields, wanted) in [
        ("", json!(["open-arm"])),
        ("nodeSelector: {kubernetes.io/arch: arm64}", json!(["arm", "open-arm"])),
        (affinity, json!(["arm", "open-arm"])),
        ("nodeSelector: {kubernetes.io/os: windows}", json!(["windows"])),
        ("runtimeClassName: gvisor", json!(["sandbox"])),
    ] {
        assert_eq!(takers(&groups, fields), wanted, "{fields}");
    }
}

#[test]
fn no_other_cloud_adds_that_toleration() {
    let group =
        "{kind: NodeGroup, name: arm, instanceType: m6g.large, taints: ['kubernetes.io/arch=arm64:NoSchedule']}";
    assert_eq!(takers(group, "nodeSelector: {kubernetes.io/arch: arm64}"), json!([]));
}

/// An Arm pool, beside an ASG that has the same Arm taint.
fn two_clouds() -> String {
    let asg = "{kind: NodeGroup, name: asg, instanceType: m6g.large, taints: ['kubernetes.io/arch=arm64:NoSchedule']}";
    format!("{}\n---\n{asg}", cluster(&[("pool", json!({"machineType": "t2a-standard-4"}))]))
}

#[test]
fn beside_another_cloud_the_toleration_counts_only_on_gke() {
    assert_eq!(takers(&two_clouds(), "nodeSelector: {kubernetes.io/arch: arm64}"), json!(["pool"]));
}

#[test]
fn the_sandbox_class_does_not_keep_a_pod_off_another_cloud() {
    let fields = "runtimeClassName: gvisor, tolerations: [{operator: Exists}]";
    let pod = format!("{{kind: Pod, metadata: {{name: p}}, spec: {{containers: [{{name: c}}], {fields}}}}}");
    let on_asg = |groups: &str| {
        let report = Folder::with(&[("groups.yaml", groups), ("pod.yaml", &pod)]).json("explain", &[]);
        let real = &row(&report["pods"][0]["groups"], "asg")["real"];
        json!([real["fits"], real["failures"], column(&real["doubts"], "detail")])
    };
    let both = two_clouds();
    assert_eq!(on_asg(&both), on_asg(both.lines().last().unwrap()));
}

#[test]
fn a_hand_written_group_is_on_gke_if_its_node_is() {
    let group =
        "{kind: NodeGroup, name: arm, instanceType: m6g.large, taints: ['kubernetes.io/arch=arm64:NoSchedule']}";
    let node = "{kind: Node, metadata: {name: n, labels: {cloud.google.com/gke-nodepool: arm}}, \
                spec: {unschedulable: true}, status: {allocatable: {cpu: 2, memory: 4Gi, pods: 9}}}";
    assert_eq!(takers(&format!("{group}\n---\n{node}"), "nodeSelector: {kubernetes.io/arch: arm64}"), json!(["arm"]));
}

#[test]
fn a_pool_does_not_own_the_nodes_of_an_eks_group_with_its_name() {
    let pools = cluster(&[("main", json!({"machineType": "e2-small"}))]);
    let size_with = |label: &str| {
        let node = format!(
            "{{kind: Node, metadata: {{name: n, labels: {{{label}: main}}}}, status: {{capacity: {{cpu: 2}}}}}}"
        );
        Folder::with(&[("pools.json", &pools), ("node.yaml", &node)]).json("templates", &[])["groups"][0]["size"]
            .clone()
    };
    assert_eq!(["cloud.google.com/gke-nodepool", "eks.amazonaws.com/nodegroup"].map(size_with), [1, 0]);
}

#[test]
fn the_gpu_limit_goes_by_the_label_of_gke() {
    let gpus = json!([{"acceleratorType": "nvidia-tesla-t4", "acceleratorCount": "1"}]);
    let pools = cluster(&[("gpu", json!({"machineType": "n1-standard-8", "accelerators": gpus}))]);
    let pods = "{kind: Deployment, metadata: {name: train}, spec: {replicas: 3, template: {spec: \
                {containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}}}";
    let folder = Folder::with(&[("pools.json", &pools), ("pods.yaml", pods)]);
    let size_with = |flag| folder.json("simulate", &["--", flag])["groups"][0]["size"].clone();
    assert_eq!(["--gpu-total=nvidia-tesla-t4:0:2", "--gpu-total=nvidia-l4:0:2"].map(size_with), [2, 3]);
}

#[test]
fn local_storage_keeps_no_node_on_gke_unless_a_flag_says_so() {
    let pools = cluster(&[("main", json!({"machineType": "e2-standard-4"}))]);
    let pods = "{kind: Deployment, metadata: {name: web}, spec: {template: {spec: \
                {containers: [{name: c}], volumes: [{name: tmp, emptyDir: {}}]}}}}";
    let folder = Folder::with(&[("pools.json", &pools), ("pods.yaml", pods)]);
    let blocks = |options: &[&str]| {
        rows(&folder.json("check", options)["findings"]).iter().any(|it| it["rule"] == "blocks-scale-down")
    };
    assert_eq!([blocks(&[]), blocks(&["--", "--skip-nodes-with-local-storage=true"])], [false, true]);
}
