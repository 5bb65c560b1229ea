//! Node groups from the AWS CLI and from `NodeGroup` documents.

use serde_json::json;

use crate::support::{self, Folder, column, row};

const REPLIES: &str = "tests/fixtures/groups/aws-cli";

#[test]
fn each_kind_of_user_data_shapes_the_real_node() {
    let report = support::json(&["templates", REPLIES]);
    for (name, label, pods, taints) in [
        ("demo-gpu", "gpu", 40, json!(["nvidia.com/gpu"])),
        ("demo-batch-20261225120145438800000009", "batch", 110, json!(["dedicated"])),
        ("demo-ingress", "ingress", 29, json!(["dedicated"])),
    ] {
        let real = &row(&report["groups"], name)["real"];
        assert_eq!(json!([real["labels"]["workload"], real["allocatable"]["pods"]]), json!([label, pods]));
        assert_eq!(column(&real["taints"], "key"), taints);
    }
}

#[test]
fn bottlerocket_pods_use_the_second_volume() {
    let report = support::json(&["templates", REPLIES]);
    let storage = &row(&report["groups"], "demo-ingress")["real"]["allocatable"]["ephemeral-storage"];
    assert_eq!(storage, &json!(35_i64 << 30));
}

#[test]
fn a_group_without_its_launch_template_says_what_is_unknown_and_how_to_get_it() {
    let asgs = format!("{REPLIES}/describe-auto-scaling-groups.json");
    let report = support::json(&["templates", &asgs]);
    assert_eq!(row(&report["groups"], "demo-gpu")["unknown"], json!(["labels", "taints", "instanceTypes"]));
    assert!(support::run(&["templates", &asgs]).err.contains("aws ec2 describe-launch-template-versions"));
}

#[test]
fn the_example_in_the_manual_has_two_nodes_that_agree() {
    let manual = include_str!("../docs/node-groups.md");
    let example = manual.split("```").nth(1).unwrap().trim_start_matches("yaml");
    let report = Folder::with(&[("group.yaml", example)]).json("templates", &[]);
    let group = row(&report["groups"], "batch");
    for node in [&group["template"], &group["real"]] {
        assert_eq!(node["labels"]["workload"], "batch");
        assert_eq!(node["taints"], json!([{"key": "dedicated", "value": "batch", "effect": "NoSchedule"}]));
    }
}

#[test]
fn a_mistyped_field_is_refused_with_its_line() {
    let done = Folder::with(&[("g.yaml", "kind: NodeGroup\nname: a\ninstancetype: m5.large\n")]).run("templates", &[]);
    assert_eq!(done.status, 2);
    assert!(done.err.contains("g.yaml:3") && done.err.contains("did you mean instanceType?"), "{}", done.err);
}
