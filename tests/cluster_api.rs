//! Which Cluster API resources are node groups, and which taints reach their templates.

use serde_json::{Value, json};

use crate::support::{Folder, column};

const CAPACITY: &str = "capacity.cluster-autoscaler.kubernetes.io/";
const SIZE: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-";

fn deployment(name: &str, cluster: &str, annotations: &[(&str, &str)]) -> Value {
    let mut all = json!({format!("{SIZE}min-size"): "0", format!("{SIZE}max-size"): "5"});
    for (key, value) in annotations {
        all[*key] = (*value).into();
    }
    let metadata = json!({"name": name, "namespace": "fleet", "labels": {"tier": name}, "annotations": all});
    json!({"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "MachineDeployment", "metadata": metadata, "spec": {"clusterName": cluster}})
}

fn folder(documents: &[Value]) -> Folder {
    Folder::with(&[("in.json", &json!(documents).to_string())])
}

fn skipped(documents: &[Value], options: &[&str]) -> Value {
    column(&folder(documents).json("templates", options)["groups"], "skipped")
}

#[test]
fn a_resource_must_match_all_of_one_discovery_flag() {
    let input = [deployment("a", "prod", &[]), deployment("b", "prod", &[]), deployment("c", "test", &[])];
    let flags = ["clusterName=prod,tier=a", "namespace=fleet,tier=c"]
        .map(|it| format!("--node-group-auto-discovery=clusterapi:{it}"));
    assert_eq!(skipped(&input, &["--", &flags[0], &flags[1]]), json!([null, "not-discovered", null]));
}

#[test]
fn a_paused_resource_is_passed_over_from_1_36() {
    let input = [deployment("a", "prod", &[("cluster.x-k8s.io/paused", "")])];
    let on = |version| skipped(&input, &["--ca-version", version]);
    assert_eq!(["1.35", "1.36"].map(on), [json!([null]), json!(["not-discovered"])]);
}

#[test]
fn a_minimum_alone_stops_every_group_of_its_autoscaler() {
    let mut broken = deployment("broken", "test", &[]);
    broken["metadata"]["annotations"] = json!({format!("{SIZE}min-size"): "1"});
    let input = [deployment("a", "prod", &[]), broken];
    let only_prod = ["--", "--node-group-auto-discovery=clusterapi:clusterName=prod"];
    assert_eq!([&skipped(&input, &[])[0], &skipped(&input, &only_prod)[0]], [&json!("not-discovered"), &Value::Null]);
    assert_eq!([&[][..], &only_prod].map(|options| folder(&input).run("check", options).status), [1, 0]);
}

#[test]
fn a_taint_needs_a_qualified_name_and_a_label_value() {
    let list = "x.io/good=1:NoSchedule,a/b/c:NoSchedule,X.io/a:NoSchedule,-a:NoSchedule,v=a/b:NoSchedule";
    let input = [deployment("a", "prod", &[("capacity.cluster-autoscaler.kubernetes.io/taints", list)])];
    let report = folder(&input).json("templates", &[]);
    assert_eq!(column(&report["groups"][0]["template"]["taints"], "key"), json!(["x.io/good"]));
}

#[test]
fn a_dra_driver_may_publish_gpus_that_no_resource_names() {
    let outcome = |more: &[(&str, &str)]| {
        let capacity = [("cpu", "4"), ("memory", "16Gi")].iter().chain(more);
        let keys: Vec<_> = capacity.map(|(key, value)| (format!("{CAPACITY}{key}"), *value)).collect();
        let mut group = deployment("g", "c", &keys.iter().map(|(key, value)| (&**key, *value)).collect::<Vec<_>>());
        let typed = json!({"apiVersion": "infrastructure.cluster.x-k8s.io/v1beta2", "kind": "AWSMachineTemplate",
            "metadata": {"name": "t", "namespace": "fleet", "uid": "1"},
            "spec": {"template": {"spec": {"instanceType": "m5.xlarge"}}}});
        group["spec"]["template"] = json!({"spec": {"infrastructureRef": {"kind": "AWSMachineTemplate", "name": "t"}}});
        let request = json!({"name": "g", "exactly": {"deviceClassName": "gpu.nvidia.com"}});
        let claim = json!({"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaimTemplate",
            "metadata": {"name": "gpu"}, "spec": {"spec": {"devices": {"requests": [request]}}}});
        let claims = json!([{"name": "gpu", "resourceClaimTemplateName": "gpu"}]);
        let pod = json!({"kind": "Pod", "metadata": {"name": "p"},
            "spec": {"containers": [{"name": "c"}], "resourceClaims": claims}});
        folder(&[group, typed, claim, pod]).json("explain", &[])["pods"][0]["outcome"].clone()
    };
    assert_eq!(outcome(&[]), "unschedulable");
    assert_eq!(outcome(&[("dra-driver", "gpu.nvidia.com"), ("gpu-count", "2")]), "unknown");
}
