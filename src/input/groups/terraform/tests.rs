use serde_json::{Value as Json, json};

use crate::input::groups::Groups;
use crate::input::groups::tests::{joined, load};
use crate::model::group::{EksModule, Format, NodeGroup, TagPlace, Unknown};

macro_rules! fixture {
    ($path:literal) => {
        ($path, include_str!(concat!("../../../../tests/fixtures/terraform/", $path)))
    };
}

fn group<'a>(groups: &'a [NodeGroup], name: &str) -> &'a NodeGroup {
    groups.iter().find(|group| group.name == name).unwrap()
}

/// A plan that creates these resources, each given as address, known values and unknown ones.
fn plan(resources: &[(&str, Json, Json)], root_module: Json) -> (Groups, Vec<String>) {
    let change = |(address, after, unknown): &(&str, Json, Json)| {
        let kind = super::address::Address::parse(address).unwrap().kind;
        json!({"address": address, "type": kind, "change": {"after": after, "after_unknown": unknown}})
    };
    let changes: Vec<_> = resources.iter().map(change).collect();
    let plan = json!({"resource_changes": changes, "configuration": {"root_module": root_module}});
    load(&[("plan.json", &plan.to_string())]).unwrap()
}

#[test]
fn references_are_paired_by_key_or_left_unknown() {
    let (all, _) = load(&[fixture!("links/plan.json")]).unwrap();
    for (name, types, zones) in [
        ("by-key-a", "m5.large", "us-east-1a us-east-1b"),
        ("by-key-b", "c5.large", "us-east-1a us-east-1b"),
        ("by-count-1", "c5.large", "us-east-1b"),
        ("by-index", "m5.large", "us-east-1b"),
        ("old", "t3.large", "us-east-1c"),
        ("hidden", "", ""),
    ] {
        let group = group(&all.groups, name);
        assert_eq!([joined(&group.instance_types), joined(&group.zones)], [types, zones], "{name}");
        assert_eq!([Unknown::InstanceTypes, Unknown::Zones].map(|fact| group.is_unknown(fact)), [types.is_empty(); 2]);
    }
    assert_eq!(group(&all.groups, "old").machine.labels[0].value, "old");
}

#[test]
fn a_tag_resource_goes_to_the_group_in_its_key_or_makes_tags_unknown() {
    let (all, warnings) = load(&[fixture!("links/plan.json")]).unwrap();
    let tagged = all.groups.iter().filter(|it| it.tag("k8s.io/cluster-autoscaler/node-template/label/team").is_some());
    assert_eq!(tagged.map(|group| group.name).collect::<Vec<_>>(), ["spot-gpu"]);
    assert_eq!(["plain", "old"].map(|name| group(&all.groups, name).is_unknown(Unknown::Tags)), [true, false]);
    assert_eq!(warnings, ["the plan does not tell which group aws_autoscaling_group_tag.unnamed[\"first\"] is for"]);
}

#[test]
fn a_plan_holds_the_groups_before_it() {
    let (all, _) = load(&[fixture!("update/plan.json")]).unwrap();
    let before = all.before.unwrap();
    assert_eq!((before.len(), all.groups.len()), (4, 3));
    let gpu_type = |groups| joined(&group(groups, "demo-gpu").instance_types);
    assert_eq!([gpu_type(&before), gpu_type(&all.groups)], ["g5.2xlarge", "g5.xlarge"]);
}

#[test]
fn a_document_for_an_added_group_is_no_group_before_the_plan() {
    let document = ("more.yaml", "{kind: NodeGroup, address: aws_eks_node_group.data, maxPods: 7}");
    let (all, _) = load(&[fixture!("adds-group/plan.json"), document]).unwrap();
    assert_eq!(group(&all.groups, "data").machine.max_pods.as_ref().unwrap().value, 7);
    assert_eq!(all.before.unwrap().iter().map(|group| group.name).collect::<Vec<_>>(), ["web"]);
}

#[test]
fn a_new_template_version_does_not_reach_a_pinned_group() {
    let (all, _) = load(&[fixture!("adds-group/plan.json")]).unwrap();
    assert_eq!(joined(&group(&all.groups, "web").instance_types), "m5.large");
}

#[test]
fn a_helm_release_gives_the_version_and_flags() {
    let (all, warnings) = load(&[fixture!("adds-group/plan.json")]).unwrap();
    let layer = &all.autoscalers[0].layer;
    assert_eq!((layer.version.unwrap().minor(), all.cluster_version.unwrap().value, warnings), (33, 33, vec![]));
    assert_eq!(
        layer.args.iter().map(|arg| arg.value.as_str()).collect::<Vec<_>>(),
        [
            "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/demo",
            "--scale-down-unneeded-time=5m",
            "--expander=most-pods"
        ]
    );
}

#[test]
fn every_form_of_one_state_merges_without_conflict() {
    let forms =
        [fixture!("outputs/output.json"), fixture!("raw-state/terraform.tfstate"), fixture!("show-state/state.json")];
    let (all, warnings) = load(&forms).unwrap();
    assert_eq!((all.groups.len(), warnings), (4, vec![]));
    assert!(all.groups.iter().all(|group| group.unknown.is_empty() && group.format == Format::TerraformAsg));
}

#[test]
fn a_plan_is_believed_over_its_state_and_the_conflict_is_reported() {
    let (all, warnings) = load(&[fixture!("show-state/state.json"), fixture!("update/plan.json")]).unwrap();
    assert_eq!(joined(&group(&all.groups, "demo-gpu").instance_types), "g5.xlarge");
    assert!(
        warnings.contains(
            &"two descriptions of group \"demo-gpu\" differ in instance types (only one has g5.2xlarge)".into()
        )
    );
}

#[test]
fn origins_lead_as_far_into_the_source_as_the_input_goes() {
    let (plan, root) = (fixture!("self-managed/plan.json"), fixture!("self-managed/source/main.tf"));
    let module = fixture!("self-managed/source/modules/nodes/main.tf");
    let line = |files: &[(&str, &str)]| {
        let origin = group(&load(files).unwrap().0.groups, "demo-gpu").machine.labels[0].origin.clone();
        assert_eq!(origin.path(), "module.nodes.aws_launch_template.this[\"gpu\"], user_data, --node-labels");
        let place = origin.place().unwrap();
        place.file.text[place.span].to_owned()
    };
    assert_eq!(line(&[plan, root]), "module \"nodes\"");
    assert_eq!(line(&[plan, root, module]), "resource \"aws_launch_template\" \"this\"");
}

#[test]
fn what_is_not_a_plan_says_how_to_make_one() {
    let log = ("log.json", r#"{"@level": "info", "@module": "terraform.ui"}"#);
    assert!(load(&[log]).err().unwrap().help.unwrap().contains("terraform show -json"));
}

#[test]
fn user_data_that_is_not_rendered_yet_is_read_from_its_parts() {
    let inner = "module.eks.module.self_managed_node_group[\"gpu\"]";
    let config = "apiVersion: node.eks.aws/v1alpha1\nspec: {kubelet: {flags: [--node-labels=team=ml]}}";
    let read = |name: &str| {
        let user_data = json!({"outputs": {"user_data": {"expression": {"references": ["local.rendered"]}}}});
        let resources = json!([
            {"type": "aws_autoscaling_group", "name": "this", "expressions": {}},
            {"type": "aws_launch_template", "name": "this",
             "expressions": {"user_data": {"references": ["module.user_data.user_data", "module.user_data"]}}},
        ]);
        let nodes = json!({"resources": resources, "module_calls": {"user_data": {"module": user_data}}});
        let eks = json!({"module_calls": {"self_managed_node_group": {"module": nodes}}});
        let (all, _) = plan(
            &[
                (
                    &format!("{inner}.aws_autoscaling_group.this[0]"),
                    json!({"min_size": 0, "max_size": 1, "launch_template": [{}]}),
                    json!({"id": true, "tag": true, "launch_template": [{"id": true, "version": true}]}),
                ),
                (&format!("{inner}.aws_launch_template.this[0]"), json!({}), json!({"id": true, "user_data": true})),
                (
                    &format!("{inner}.module.user_data.data.cloudinit_config.{name}[0]"),
                    json!({"part": [{"content": config}, {}]}),
                    json!({"id": true, "part": [{}, {"content": true}]}),
                ),
            ],
            json!({"module_calls": {"eks": {"module": eks}}}),
        );
        all.groups[0].clone()
    };
    let group = read("al2023_eks_managed_node_group");
    assert_eq!((group.machine.labels[0].value.as_str(), group.unknown), ("ml", vec![Unknown::Tags, Unknown::Zones]));
    assert_eq!(
        group.format,
        Format::TerraformEksModule(EksModule { call: "module.eks".into(), key: Some("gpu".into()) })
    );
    // In any other data source, the part that is unknown could set anything.
    assert!(read("mine").is_unknown(Unknown::Taints));
}

#[test]
fn a_tag_for_an_asg_that_is_defined_nowhere_is_reported() {
    let tag =
        json!({"autoscaling_group_name": "gone", "tag": [{"key": "k8s.io/cluster-autoscaler/enabled", "value": "1"}]});
    let (all, _) = plan(&[("aws_autoscaling_group_tag.a", tag, json!({}))], json!({}));
    assert_eq!(all.gaps.iter().map(|gap| gap.cause.words().id).collect::<Vec<_>>(), ["only-tagged"]);
}

#[test]
fn a_bare_output_is_read_and_other_files_are_left_alone() {
    let tags = r#"{"k8s.io/cluster-autoscaler/enabled": "true"}"#;
    let count = |text: String| load(&[("f.json", &text)]).unwrap().0.groups.len();
    assert_eq!(count(format!(r#"[{{"name": "a", "tags": {tags}}}, {{"name": "b", "tags": {tags}}}]"#)), 2);
    assert_eq!(count(format!(r#"{{"a": {tags}, "b": {{"tags": {tags}}}}}"#)), 2);
    assert_eq!(count(format!(r#"{{"replicas": 1, "annotations": {tags}}}"#)), 0);
}

#[test]
fn gke_limits_are_for_each_zone_unless_total() {
    let (all, warnings) = load(&[fixture!("gke/plan.json")]).unwrap();
    let brief = |name| Some(group(&all.groups, name)).map(|it| (it.max, it.unknown.clone(), it.machine.labels.len()));
    assert_eq!([brief("gpu"), brief("spot")], [Some((6, vec![], 1)), Some((20, vec![Unknown::Zones], 1))]);
    assert!(warnings.is_empty());
}

#[test]
fn default_tags_reach_the_launch_template_but_not_the_asg() {
    const KEY: &str = "k8s.io/cluster-autoscaler/enabled";
    let asg = json!({"name": "a", "min_size": 0, "max_size": 1, "launch_template": [{"name": "t"}]});
    let template = json!({"name": "t", "instance_type": "m5.large", "tags_all": {KEY: "true"}});
    let resources = [("aws_autoscaling_group.a", asg, json!({})), ("aws_launch_template.t", template, json!({}))];
    let group = &plan(&resources, json!({})).0.groups[0];
    assert!(group.tag(KEY).is_none());
    assert!(matches!(&group.stray_tags[..], [(TagPlace::DefaultTags, tag)] if tag.key == KEY));
}
