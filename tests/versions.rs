//! What differs from one release of the autoscaler to the next, and what we do not know of it.

use serde_json::{Value, json};

use crate::support::{Folder, column};
use crate::yaml::*;

fn folder(parts: &[String]) -> Folder {
    Folder::with(&[("in.yaml", &parts.concat())])
}

fn outcome(folder: &Folder, options: &[&str]) -> Value {
    folder.json("explain", options)["pods"][0]["outcome"].clone()
}

#[test]
fn a_backport_counts_from_its_patch_on_each_branch() {
    let input = folder(&[
        group("g", ""),
        deployment("db", 1, "1", "nodeSelector: {topology.ebs.csi.aws.com/zone: us-east-1a}"),
    ]);
    let scales_up = |version: &str| outcome(&input, &["--ca-version", version]) == "scales-up";
    assert_eq!(["1.25", "1.25.3", "1.26.4", "1.27.3", "1.28.0"].map(scales_up), [false; 5]);
    assert_eq!(["1.26", "1.26.5", "1.27.4", "1.28.1", "1.29.0"].map(scales_up), [true; 5]);
}

#[test]
fn the_image_tag_gives_the_patch() {
    let autoscaler = "{kind: Deployment, metadata: {name: cluster-autoscaler}, spec: {template: {spec: \
                      {containers: [{name: c, image: 'cluster-autoscaler:v1.27.3'}]}}}}\n";
    let input = folder(&[group("g", ""), autoscaler.to_owned()]);
    let settings = &input.json("templates", &[])["settings"];
    assert_eq!([&settings["version"], &settings["patch"]], [&json!("1.27"), &json!(3)]);
    assert!(input.run("templates", &[]).out.contains("1.27.3"));
}

#[test]
fn the_critical_addons_taint_is_left_off_templates_before_1_28() {
    let tainted = "taints: ['CriticalAddonsOnly=true:NoSchedule'], tags: {taint/CriticalAddonsOnly: 'true:NoSchedule'}";
    let input = folder(&[group("g", tainted), deployment("web", 1, "1", "")]);
    assert_eq!(outcome(&input, &["--ca-version", "1.27"]), "scale-up-wasted");
    assert_eq!(outcome(&input, &["--ca-version", "1.28"]), "unschedulable");
}

#[test]
fn a_newer_autoscaler_and_its_flags_are_not_judged() {
    let input = folder(&[group("g", ""), deployment("web", 1, "1", "")]);
    let report = input.json("check", &["--ca-version", "1.38.1", "--", "--yet-to-come=3", "--scheduler-verbosity=2"]);
    assert_eq!(column(&report["gaps"], "subject"), json!(["autoscaler 1.38.1", "--yet-to-come"]));
    assert_eq!(input.run("check", &["--", "--yet-to-come=3"]).status, 2);
}

#[test]
fn a_flag_that_is_not_modelled_is_a_gap_unless_it_has_its_default() {
    let input = folder(&[group("g", ""), deployment("web", 1, "1", "")]);
    let gaps = |flag: &str| column(&input.json("check", &["--", flag])["gaps"], "subject");
    assert_eq!(gaps("--enable-proactive-scaleup"), json!(["--enable-proactive-scaleup"]));
    assert_eq!(gaps("--expander=price,least-waste"), json!(["--expander=price"]));
    assert_eq!(gaps("--enable-proactive-scaleup=False"), json!([]));
    assert_eq!(gaps("--max-binpacking-time=5m0s"), json!([]));
}

#[test]
fn a_cluster_that_is_newer_than_we_know_implies_such_an_autoscaler() {
    let config = |minor: u8| {
        format!(
            "{{apiVersion: eksctl.io/v1alpha5, kind: ClusterConfig, metadata: {{name: c, version: '1.{minor}'}}, \
             managedNodeGroups: [{{name: g}}]}}"
        )
    };
    let causes = |minor, options: &[&str]| column(&folder(&[config(minor)]).json("check", options)["gaps"], "cause");
    assert_eq!([causes(36, &[]), causes(38, &["--ca-version", "1.36"])], [json!([]), json!([])]);
    assert_eq!(causes(38, &[]), json!(["newer-autoscaler"]));
}
