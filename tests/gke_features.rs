//! The settings of a GKE pool that shape its nodes, and clusters that make their own pools.

use serde_json::{Value, json};

use crate::support::{Folder, column};

fn pool(machine: &str, mut config: Value) -> Value {
    config["machineType"] = machine.into();
    json!({"name": "p", "locations": ["us-east1-b"], "autoscaling": {"enabled": true, "maxNodeCount": 3}, "config": config})
}

fn app(pod: Value) -> Value {
    let mut pod = pod;
    pod["containers"] = json!([{"name": "c", "resources": {"requests": {"cpu": "3"}}}]);
    json!({"kind": "Deployment", "metadata": {"name": "app"}, "spec": {"template": {"spec": pod}}})
}

fn folder(documents: &[Value]) -> Folder {
    Folder::with(&[("in.json", &json!(documents).to_string())])
}

fn real(pool: Value) -> Value {
    folder(&[pool]).json("templates", &[])["groups"][0]["real"].clone()
}

fn rules(documents: &[Value]) -> Value {
    column(&folder(documents).json("check", &[])["findings"], "rule")
}

#[test]
fn features_take_their_share_of_the_machine() {
    let left = |config: Value, resource: &str| real(pool("n2-standard-8", config))["allocatable"][resource].as_i64();
    let taken_mib = |config| (left(json!({}), "memory").unwrap() - left(config, "memory").unwrap()) >> 20;
    let pages = json!({"linuxNodeConfig": {"hugepages": {"hugepageSize2m": 512}}});
    assert_eq!((taken_mib(pages.clone()), left(pages, "hugepages-2Mi")), (1024, Some(1 << 30)));
    // 4% of the 3606 MiB that a machine of 32 GiB keeps anyway.
    assert_eq!(taken_mib(json!({"gcfsConfig": {"enabled": true}})), 144);
    assert_eq!(left(json!({"advancedMachineFeatures": {"threadsPerCore": "1"}}), "cpu"), Some(3920));
}

#[test]
fn a_feature_label_is_there_only_with_the_feature() {
    let selects = app(json!({"nodeSelector": {"cloud.google.com/gke-local-nvme-ssd": "true"}}));
    let of = |config| rules(&[pool("n2-standard-8", config), selects.clone()]);
    assert_eq!(of(json!({"localNvmeSsdBlockConfig": {"localSsdCount": 1}})), json!([]));
    assert_eq!(of(json!({"localNvmeSsdBlockConfig": {}})), json!(["unschedulable"]));
}

#[test]
fn a_tpu_machine_has_its_chips_label_and_taint() {
    let node = real(pool("ct5lp-hightpu-8t", json!({})));
    assert_eq!(node["allocatable"]["google.com/tpu"], 8);
    assert_eq!(node["labels"]["cloud.google.com/gke-tpu-accelerator"], "tpu-v5-lite-podslice");
    assert_eq!(column(&node["taints"], "key"), json!(["google.com/tpu"]));
}

#[test]
fn auto_provisioning_gives_a_label_only_to_a_pod_that_tolerates_it() {
    let cluster =
        json!({"autoscaling": {"enableNodeAutoprovisioning": true}, "nodePools": [pool("e2-small", json!({}))]});
    let of = |pod| rules(&[cluster.clone(), app(pod)]);
    assert_eq!(of(json!({"nodeSelector": {"cloud.google.com/gke-spot": "true"}})), json!([]));
    assert_eq!(of(json!({"nodeSelector": {"team": "a"}, "tolerations": [{"key": "team", "value": "a"}]})), json!([]));
    assert_eq!(of(json!({"nodeSelector": {"team": "a"}})), json!(["unschedulable"]));
}

#[test]
fn a_machine_type_that_we_lack_is_settled_by_its_description() {
    let unlisted = pool("m3-ultramem-32", json!({}));
    assert!(folder(std::slice::from_ref(&unlisted)).run("check", &[]).out.contains("gcloud compute machine-types"));
    let described =
        json!({"kind": "compute#machineType", "name": "m3-ultramem-32", "guestCpus": 32, "memoryMb": 999_424});
    assert_eq!(rules(&[unlisted, described, app(json!({}))]), json!([]));
}

/// Three zones of at most three nodes each, and replicas that each need a node.
fn regional(replicas: u32, pod: Value) -> [Value; 2] {
    let (mut pool, mut app) = (pool("n2-standard-4", json!({})), app(pod));
    pool["locations"] = json!(["us-east1-b", "us-east1-c", "us-east1-d"]);
    app["spec"]["replicas"] = replicas.into();
    app["spec"]["template"]["metadata"] = json!({"labels": {"app": "a"}});
    [pool, app]
}

fn nodes_bought(documents: &[Value]) -> Value {
    folder(documents).json("simulate", &[])["groups"][0]["size"].clone()
}

#[test]
fn a_pool_grows_in_the_zone_that_a_pod_selects_up_to_that_zones_limit() {
    let pinned = |replicas| regional(replicas, json!({"nodeSelector": {"topology.kubernetes.io/zone": "us-east1-d"}}));
    assert_eq!((rules(&pinned(2)), nodes_bought(&pinned(2))), (json!([]), json!(2)));
    assert_eq!(folder(&pinned(2)).json("explain", &[])["pods"][0]["outcome"], "scales-up");
    assert_eq!((rules(&pinned(5)), nodes_bought(&pinned(5))), (json!(["exceeds-max-size"]), json!(3)));
}

#[test]
fn replicas_that_repel_each_other_get_a_node_in_each_zone() {
    let term = json!({"topologyKey": "topology.kubernetes.io/zone", "labelSelector": {"matchLabels": {"app": "a"}}});
    let input = regional(
        3,
        json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}),
    );
    assert_eq!((rules(&input), nodes_bought(&input)), (json!([]), json!(3)));
}

#[test]
fn terraforms_source_shows_auto_provisioning_and_fargate() {
    let errors = |more: &str, other: &str| {
        let source = format!(
            r#"resource "google_container_cluster" "c" {{
              name = "c"
              location = "us-east1-b"
              initial_node_count = 1
              {more}
            }}
            {other}"#
        );
        let folder = Folder::with(&[("main.tf", &source), ("app.json", &app(json!({})).to_string())]);
        folder.run("check", &[]).status
    };
    let fargate = "resource \"aws_eks_fargate_profile\" \"f\" {\n selector { namespace = \"default\" }\n}";
    assert_eq!([errors("", ""), errors("cluster_autoscaling { enabled = false }", "")], [1, 1]);
    assert_eq!([errors("cluster_autoscaling { enabled = true }", ""), errors("", fargate)], [0, 0]);
}

#[test]
fn a_windows_pool_of_a_known_type_does_not_ask_for_that_type() {
    let windows = pool("n2-standard-4", json!({"imageType": "WINDOWS_LTSC_CONTAINERD"}));
    let report = folder(&[windows, app(json!({"nodeSelector": {"kubernetes.io/os": "windows"}}))]).json("check", &[]);
    assert_eq!(column(&report["gaps"], "cause"), json!(["node-fact"]));
}
