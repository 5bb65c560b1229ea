//! Each group is judged by the rules of its own cloud.

use serde_json::{Value, json};

use crate::support::{Folder, column, rows};

/// The findings of one rule.
fn findings(rule: &str, text: &str, options: &[&str]) -> Vec<Value> {
    let report = Folder::with(&[("in.yaml", text)]).json("check", options);
    rows(&report["findings"]).iter().filter(|finding| finding["rule"] == rule).cloned().collect()
}

/// A Cluster API group with a GPU, whose nodes and template both have `labels`.
fn machine_deployment(name: &str, labels: &str) -> String {
    let capacity =
        [("cpu", "4"), ("memory", "16Gi"), ("gpu-type", "nvidia.com/gpu"), ("gpu-count", "1"), ("labels", labels)];
    let mut annotations = json!({
        "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size": "0",
        "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": "5",
    });
    for (key, value) in capacity {
        annotations[format!("capacity.cluster-autoscaler.kubernetes.io/{key}")] = value.into();
    }
    let group = json!({
        "apiVersion": "cluster.x-k8s.io/v1beta1",
        "kind": "MachineDeployment",
        "metadata": {"name": name, "annotations": annotations},
        "spec": {"template": {"spec": {"bootstrap": {"configRef": {"kind": "KubeadmConfigTemplate", "name": name}}}}},
    });
    let join = json!({"nodeRegistration": {"kubeletExtraArgs": {"node-labels": labels}}});
    let bootstrap = json!({
        "apiVersion": "bootstrap.cluster.x-k8s.io/v1beta1",
        "kind": "KubeadmConfigTemplate",
        "metadata": {"name": name},
        "spec": {"template": {"spec": {"joinConfiguration": join}}},
    });
    format!("{group}\n---\n{bootstrap}\n---\n")
}

fn trainers(replicas: u32) -> String {
    let container = json!({"name": "c", "resources": {"limits": {"nvidia.com/gpu": 1}}});
    let spec = json!({"replicas": replicas, "template": {"spec": {"containers": [container]}}});
    json!({"kind": "Deployment", "metadata": {"name": "train"}, "spec": spec}).to_string()
}

fn sizes(text: &str, options: &[&str]) -> Value {
    column(&Folder::with(&[("in.yaml", text)]).json("simulate", options)["groups"], "size")
}

#[test]
fn cluster_api_has_a_gpu_label_of_its_own() {
    for (label, missing, size) in [("cluster-api/accelerator=t4", 0, 2), ("k8s.amazonaws.com/accelerator=t4", 1, 4)] {
        let text = machine_deployment("gpu", label) + &trainers(4);
        assert_eq!(findings("gpu-label-missing", &text, &[]).len(), missing, "{label}");
        assert_eq!(sizes(&text, &["--", "--gpu-total=t4:0:2"]), json!([size]), "{label}");
    }
}

#[test]
fn cluster_api_ignores_the_ebs_zone_in_balancing_only_before_1_27() {
    let node = |zone: &str| {
        let labels = json!({"fromzero/group": zone, "topology.ebs.csi.aws.com/zone": zone});
        let status = json!({"allocatable": {"cpu": 4, "memory": "16Gi", "pods": 110, "nvidia.com/gpu": 1}});
        format!("{}\n---\n", json!({"kind": "Node", "metadata": {"name": zone, "labels": labels}, "status": status}))
    };
    let text = ["a", "b"].map(|zone| machine_deployment(zone, "team=ml") + &node(zone)).concat() + &trainers(6);
    let is_even = |version| {
        let flags = ["--balance-similar-node-groups", "--balancing-ignore-label=fromzero/group"];
        sizes(&text, &[&["--ca-version", version, "--"], &flags[..]].concat()) == json!([3, 3])
    };
    assert_eq!(["1.26", "1.27"].map(is_even), [true, false]);
}

#[test]
fn a_type_outside_our_table_stops_the_autoscaler_only_with_its_static_list() {
    let count = |kind: &str, flag| {
        let group = format!("{{kind: NodeGroup, name: g, instanceType: {kind}}}");
        findings("unknown-instance-type", &group, &["--", flag]).len()
    };
    let (asks, goes_by_list) = ("--aws-use-static-instance-list=false", "--aws-use-static-instance-list");
    assert_eq!([count("z9q.2xlarge", asks), count("z9q.2xlarge", goes_by_list), count("m5.larg", asks)], [0, 1, 1]);
}

#[test]
fn the_step_for_a_fact_that_a_group_lacks_fits_its_format() {
    let eksctl = "{apiVersion: eksctl.io/v1alpha5, kind: ClusterConfig, metadata: {name: c, region: us-east-1}, \
                  nodeGroups: [{name: g, instanceType: m5.large}]}";
    let kops = "{apiVersion: kops.k8s.io/v1alpha2, kind: InstanceGroup, metadata: {name: g}, \
                spec: {role: Node, machineType: m5.large, minSize: 0, maxSize: 2, subnets: [a]}}";
    let described = r#"{"nodegroup": {"nodegroupName": "g", "clusterName": "c", "instanceTypes": ["m5.large"],
        "scalingConfig": {"minSize": 0, "maxSize": 2, "desiredSize": 0}, "subnets": ["subnet-1"]}}"#;
    let source = r#"resource "aws_eks_node_group" "g" {
      cluster_name = "c"
      subnet_ids = var.subnets
      scaling_config {
        min_size = 0
        max_size = 2
        desired_size = 0
      }
    }
    variable "subnets" {}"#;
    let cluster_api = machine_deployment("g", "a=b");
    for (name, text, step) in [
        ("in.yaml", eksctl, "availabilityZones"),
        ("in.yaml", kops, "kops get all"),
        ("in.yaml", &cluster_api, "infrastructureRef"),
        ("in.json", described, "describe-auto-scaling-groups"),
        ("main.tf", source, "--var-file"),
    ] {
        let steps = column(&Folder::with(&[(name, text)]).json("simulate", &[])["gaps"], "step").to_string();
        assert!(steps.contains(step) && steps.contains("--var-file") == (name == "main.tf"), "{steps}");
    }
}

#[test]
fn what_gke_adds_to_a_pod_does_not_count_on_declared_nodes_beside_another_cloud() {
    let config = "[[nodes]]\nlabels = {\"kubernetes.io/arch\" = \"arm64\"}\ntaints = [\"kubernetes.io/arch=arm64:NoSchedule\"]\n";
    let pod = "{kind: Deployment, metadata: {name: arm}, spec: {template: {spec: \
               {nodeSelector: {kubernetes.io/arch: arm64}, containers: [{name: c}]}}}}";
    let aws = "{kind: NodeGroup, name: g, instanceType: m5.large}";
    let gke = r#"[{"name": "p", "config": {"machineType": "e2-standard-4"}, "locations": ["us-central1-a"],
        "autoscaling": {"enabled": true, "maxNodeCount": 3}}]"#;
    let is_served = |groups: &[(&str, &str)]| {
        let folder = Folder::with(&[&[("fromzero.toml", config), ("pod.yaml", pod)], groups].concat());
        folder.run("check", &["--config", &format!("{}/fromzero.toml", folder.path())]).status == 0
    };
    let (aws, gke) = (("aws.yaml", aws), ("gke.json", gke));
    assert_eq!([is_served(&[aws]), is_served(&[aws, gke]), is_served(&[gke])], [false, false, true]);
}
