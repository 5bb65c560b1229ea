use super::*;
use crate::model::group::{
    GkePool, Managed, ManagedTaint, NodeGroup, Provider, Provisioning, Sourced, TEMPLATE_TAG, Tag, Unknown,
};
use crate::model::labels;
use crate::model::node::Node;
use crate::model::resources::{GIB, MIB, Resource};
use crate::model::taint::{self, Effect, Taint};
use crate::source::{Origin, Sym};

fn group(types: &[&str], zones: &[&str], tags: &[(&str, &str)]) -> NodeGroup {
    let origin = Origin::default();
    let names = |names: &[&str]| names.iter().map(|name| Sourced::new(Sym::new(name), &origin)).collect();
    let tags = tags.iter().map(|(key, value)| Tag::new(key.replace('~', TEMPLATE_TAG), *value, &origin)).collect();
    NodeGroup { name: "g".into(), instance_types: names(types), zones: names(zones), tags, ..NodeGroup::default() }
}

fn template_on(version: &str, describe_nodegroup: bool, group: &NodeGroup) -> Result<Node, NoTemplate> {
    of(group).template(
        group,
        &InstanceTypes::default(),
        Rules { version: version.parse().unwrap(), describe_nodegroup, static_instance_list: false },
    )
}

#[test]
fn a_type_that_may_be_newer_than_our_table_is_a_doubt() {
    for (name, may_exist) in [
        ("z9q.48xlarge", true),
        ("u9i-6tb.metal-48xl", true),
        ("m5.larg", false),
        ("M5.large", false),
        ("m5large", false),
    ] {
        let node = template_on("1.33", true, &group(&[name], &["z1"], &[]));
        assert_eq!(node.is_ok_and(|node| node.doubts.resources.contains(&Resource::Cpu)), may_exist, "{name}");
    }
}

fn real(group: &NodeGroup, seen: &[Node]) -> Node {
    real_nodes(group, &InstanceTypes::default(), seen).remove(0)
}

#[test]
fn a_managed_taint_blocks_only_from_1_31_and_only_with_permission() {
    let listed = |key: &str, has_value| ManagedTaint {
        taint: Taint::new(key, "", Effect::NoSchedule),
        has_value,
        origin: Origin::default(),
    };
    let managed = Managed { taints: vec![listed("a", true), listed("null-value", false)], ..Managed::default() };
    let group = NodeGroup { managed: Some(managed), ..group(&["m5.large"], &["z1"], &[]) };
    let taints = |node: Node| node.taints.iter().map(Taint::to_string).collect::<Vec<_>>().join(" ");
    let seen =
        [("1.30", true), ("1.31", true), ("1.31", false)].map(|(v, may)| taints(template_on(v, may, &group).unwrap()));
    assert_eq!(seen, ["a:NO_SCHEDULE", "a:NoSchedule", ""]);
    assert_eq!(taints(real(&group, &[])), "a:NoSchedule null-value:NoSchedule");
}

#[test]
fn a_managed_asg_without_its_node_group_has_a_doubtful_template() {
    let group = group(&["m5.large"], &["z1"], &[("eks:cluster-name", "c"), ("eks:nodegroup-name", "n")]);
    assert_eq!([true, false].map(|may| template_on("1.36", may, &group).unwrap().doubts.labels), [true, false]);
}

#[test]
fn a_tag_cannot_set_a_beta_twin() {
    let tags = [("~label/failure-domain.beta.kubernetes.io/zone", "x"), ("~label/topology.kubernetes.io/zone", "y")];
    let node = template_on("1.36", true, &group(&["m5.large"], &["z1"], &tags)).unwrap();
    assert_eq!(node.labels.get(*labels::BETA_ZONE), Some("y".into()));
}

#[test]
fn a_missing_fact_is_a_doubt_and_a_wrong_one_is_no_template() {
    let unknown = NodeGroup { unknown: vec![Unknown::Zones, Unknown::InstanceTypes], ..group(&[], &[], &[]) };
    for node in [template_on("1.36", true, &unknown).unwrap(), real(&unknown, &[])] {
        assert!(node.may_have_label(*labels::BETA_ZONE) && node.doubts.resources.contains(&Resource::Cpu));
    }
    let mistyped = template_on("1.36", true, &group(&["m5.lrage"], &["z1"], &[]));
    assert!(mistyped.unwrap_err().to_string().contains("did you mean m5.large?"));
}

#[test]
fn there_is_a_real_node_for_each_type_in_each_zone() {
    let nodes = real_nodes(&group(&["t3.medium", "m6g.large"], &["z1", "z2"], &[]), &InstanceTypes::default(), &[]);
    let brief = |node: &Node| (node.labels.text(&labels::ZONE).unwrap(), node.allocatable.get(Resource::Pods));
    assert_eq!(nodes.iter().map(brief).collect::<Vec<_>>(), [("z1", 17), ("z2", 17), ("z1", 29), ("z2", 29)]);
}

#[test]
fn tags_are_believed_about_a_real_node_only_where_nothing_else_can_tell() {
    let tags = [("~label/team", "a"), ("~label/nvidia.com/gpu.present", "true"), ("~resources/x.io/fpga", "2")];
    let mut group = group(&["m5.large"], &["z1"], &tags);
    let node = real(&group, &[]);
    assert_eq!(["team", "nvidia.com/gpu.present"].map(|key| node.labels.text(key)), [None, Some("true")]);
    assert_eq!(node.allocatable.get(Resource::named("x.io/fpga")), 2);
    group.unknown = vec![Unknown::Labels];
    let node = real(&group, &[]);
    assert_eq!((node.labels.text("team"), node.doubts.labels), (Some("a"), true));
}

#[test]
fn a_node_of_the_group_stands_in_for_its_user_data() {
    let seen = Node {
        instance_id: Some("i-1".into()),
        labels: [("team", "real"), (&labels::INSTANCE_TYPE, "m5.large"), (&labels::ZONE, "z2")].into_iter().collect(),
        taints: vec![
            Taint::new("db", "", Effect::NoSchedule),
            Taint::new(taint::UNSCHEDULABLE, "", Effect::NoSchedule),
        ],
        capacity: [(Resource::Memory, 7 * GIB)].into_iter().collect(),
        allocatable: [(Resource::Pods, 110)].into_iter().collect(),
        ..Node::default()
    };
    let mut group = group(&["m5.large"], &["z1", "z2"], &[("~label/team", "tag")]);
    (group.instance_ids, group.unknown) = (vec!["i-1".into()], vec![Unknown::Labels, Unknown::Taints]);
    let node = real(&group, std::slice::from_ref(&seen));
    assert_eq!(["team", &labels::ZONE].map(|key| node.labels.text(key)), [Some("real"), Some("z1")]);
    assert_eq!((&node.taints[..], node.allocatable.get(Resource::Pods)), (&seen.taints[..1], 110));
    assert_eq!(node.allocatable.get(Resource::Memory), 7 * GIB - (11 * 29 + 255 + 100) * MIB);
    assert!(!node.doubts.labels && !node.doubts.taints && node.doubts.memory.is_none());
}

#[test]
fn listed_instances_decide_membership_before_labels() {
    let node = Node { labels: [("eks.amazonaws.com/nodegroup", "pool")].into_iter().collect(), ..Node::default() };
    let mut group = group(&[], &[], &[("eks:nodegroup-name", "pool")]);
    assert!(owns(&group, &node));
    group.instance_ids = vec!["i-1".into()];
    assert!(!owns(&group, &node));
}

#[test]
fn a_gke_template_has_the_real_labels_taints_and_reservations() {
    let pool = GkePool { provisioning: Provisioning::Spot, ..GkePool::default() };
    let group =
        NodeGroup { provider: Provider::Gke(Box::new(pool)), ..group(&["t2a-standard-2"], &["us-east1-b"], &[]) };
    for node in [template_on("1.36", true, &group).unwrap(), real(&group, &[])] {
        let found = ["cloud.google.com/gke-spot", &labels::REGION].map(|key| node.labels.text(key));
        assert_eq!(found, [Some("true"), Some("us-east1")]);
        assert_eq!(node.taints, [Taint::new(*labels::ARCH, "arm64", Effect::NoSchedule)]);
        let reserved = |resource| node.capacity.get(resource) - node.allocatable.get(resource);
        assert_eq!([reserved(Resource::Cpu), reserved(Resource::Memory)], [70, (1000 + 800 + 19 + 100) * MIB]);
    }
}
