//! The node that joins the cluster when an ASG's instance boots.

use super::labels::{EKS_CAPACITY_TYPE, EKS_NODEGROUP};
use super::{admission, allocatable, devices, pod_limit};
use crate::model::group::{Bootstrap, Format, NodeGroup, Sourced, Unknown};
use crate::model::instance::InstanceType;
use crate::model::labels;
use crate::model::node::{Fact, Node};
use crate::model::resources::{NVIDIA_GPU, Resource};
use crate::model::taint::{Effect, Taint};
use crate::provider::asg_tags::parse;
use crate::provider::nodes::{
    add_beta_labels, blank_real, copy_label, each_or_unknown, is_agent_label, lasting_taints, set_or_doubt,
};
use crate::provider::tags::Meaning;
use crate::provider::{InstanceTypes, Seen};
use crate::source::{Origin, Sym};

/// Labels that a node has on EKS with a value that no definition states.
const CLOUD_LABELS: &[&str] = &["topology.k8s.aws/zone-id", "k8s.io/cloud-provider-aws"];
const MANAGED_LABELS: &[&str] = &[
    "eks.amazonaws.com/nodegroup-image",
    "eks.amazonaws.com/sourceLaunchTemplateId",
    "eks.amazonaws.com/sourceLaunchTemplateVersion",
];

pub(super) fn real_nodes(group: &NodeGroup, types: &InstanceTypes, seen: Seen<'_>) -> Vec<Node> {
    let member = seen.member;
    let member_type = member.and_then(|node| {
        let key = *labels::INSTANCE_TYPE;
        Some(Sourced::new(node.labels.get(key)?, &node.origin_of(Fact::Label(key))))
    });
    let names = if group.instance_types.is_empty() { member_type.as_slice() } else { &group.instance_types };

    let mut nodes = Vec::new();
    for name in each_or_unknown(names) {
        let instance = name.and_then(|name| types.get(name.value));
        let mut sized = blank_real(group);
        pod_limit::add(&mut sized, group, instance, types, member);
        allocatable::add_disk(&mut sized, group);
        match name.zip(instance) {
            Some((name, instance)) => add_hardware(&mut sized, group, instance, &name.origin, seen.nodes),
            None => sized.doubts.resources.extend([Resource::Cpu, Resource::Memory, *NVIDIA_GPU]),
        }
        add_resources_set_at_boot(&mut sized, group, member);
        for zone in each_or_unknown(&group.zones) {
            let mut node = sized.clone();
            add_own_labels(&mut node, group, member);
            add_own_taints(&mut node, group, member);
            add_well_known_labels(&mut node, group, name, instance, zone);
            admission::add_windows_addresses(&mut node, instance);
            nodes.push(node);
        }
    }
    nodes
}

fn add_hardware(node: &mut Node, group: &NodeGroup, instance: &InstanceType, origin: &Origin, seen: &[Node]) {
    allocatable::add_cpu(node, group, instance, origin);
    allocatable::add_memory(node, group, instance, origin, seen);
    devices::add(node, group, instance, origin);
}

/// What user data or an agent decides: a node of the group shows it, and a tag is believed about a device.
fn add_resources_set_at_boot(node: &mut Node, group: &NodeGroup, member: Option<&Node>) {
    let is_unread = group.is_unknown(Unknown::Labels) && group.is_unknown(Unknown::Taints);
    let pods = (is_unread && group.machine.max_pods.is_none()).then_some(&Resource::Pods);
    for resource in group.machine.unclear.iter().chain(pods) {
        if !node.doubts.resources.contains(resource) {
            node.doubts.resources.push(*resource);
        }
    }
    if let Some(member) = member {
        let is_same_type = group.instance_types.len() <= 1;
        for (resource, amount) in member.allocatable.iter() {
            let is_open = node.doubts.resources.contains(&resource)
                || (resource.is_extended() && node.allocatable.find(resource).is_none());
            if is_open && (is_same_type || resource == Resource::Pods) {
                let capacity = member.capacity.find(resource).unwrap_or(amount);
                node.set_resource(resource, capacity, amount, &member.origin_of(Fact::Resource(resource)));
            }
        }
    }
    for tag in group.tags.iter().chain(group.pool_tags()) {
        if let Meaning::Resource(resource @ Resource::Other(_), amount) = parse(tag) {
            node.set_resource(resource, amount, amount, &tag.origin);
        }
    }
}

fn add_own_labels(node: &mut Node, group: &NodeGroup, member: Option<&Node>) {
    let is_unknown = group.is_unknown(Unknown::Labels);
    let is_open = |key: Sym| is_unknown || is_agent_label(&key) || group.machine.computed_labels.contains(&key);
    node.doubts.labels = is_unknown && member.is_none();
    node.doubts.label_values.extend(CLOUD_LABELS.iter().map(|key| Sym::new(key)));
    node.doubts.label_values.extend(&group.machine.computed_labels);
    if group.tag("eks:nodegroup-name").is_some() || group.managed.is_some() {
        node.doubts.label_values.extend(MANAGED_LABELS.iter().map(|key| Sym::new(key)));
    }
    // kops puts the group's tags on its instances, and kops-controller makes a label of each label tag.
    let has_tags_as_labels = group.format == Format::Kops;
    for tag in &group.tags {
        match parse(tag) {
            Meaning::Label(key, value)
                if has_tags_as_labels || is_agent_label(&key) || (is_open(key) && member.is_none()) =>
            {
                node.set_label(key, value, &tag.origin);
            }
            Meaning::ImpliedLabel(key, name) if key == "nodegroup-name" => {
                node.set_label(*EKS_NODEGROUP, name, &tag.origin);
            }
            _ => {}
        }
    }
    if let Some(member) = member {
        // The next node may be in another zone.
        for (key, value) in member.labels.iter().filter(|(key, _)| is_open(*key) && !key.starts_with("topology.")) {
            node.set_label(key, value, &member.origin_of(Fact::Label(key)));
        }
    }
    if let Some(managed) = &group.managed {
        for (key, value) in [(*EKS_NODEGROUP, Some(managed.name)), (*EKS_CAPACITY_TYPE, managed.capacity_type)] {
            set_or_doubt(node, key, value.and_then(Sym::non_empty).map(|value| (value, &managed.origin)));
        }
    }
    for label in group.stated_labels() {
        node.set_label(label.key, label.value, &label.origin);
    }
}

fn add_own_taints(node: &mut Node, group: &NodeGroup, member: Option<&Node>) {
    let mut taints: Vec<(Taint, Origin)> = Vec::new();
    taints.extend(group.machine.taints.iter().map(|taint| (taint.value, taint.origin.clone())));
    taints.extend(group.managed.iter().flat_map(|managed| &managed.taints).map(|one| (one.taint, one.origin.clone())));
    match member {
        _ if !group.is_unknown(Unknown::Taints) => {}
        Some(member) => taints.extend(lasting_taints(member)),
        None => {
            node.doubts.taints = true;
            taints.extend(group.tags.iter().filter_map(|tag| match parse(tag) {
                Meaning::Taint(taint) if !matches!(taint.effect, Effect::Bogus(_)) => Some((taint, tag.origin.clone())),
                _ => None,
            }));
        }
    }
    for (taint, origin) in taints {
        if !node.taints.iter().any(|other| (other.key, other.effect) == (taint.key, taint.effect)) {
            node.add_taint(taint, &origin);
        }
    }
}

/// The kubelet and the cloud controller write these last, over whatever a tag or another node suggested.
fn add_well_known_labels(
    node: &mut Node,
    group: &NodeGroup,
    name: Option<&Sourced<Sym>>,
    instance: Option<&InstanceType>,
    zone: Option<&Sourced<Sym>>,
) {
    let kubelet = Origin::default_from("the kubelet");
    node.set_label(*labels::HOSTNAME, node.name, &kubelet);
    let os = match group.machine.bootstrap {
        Some(Bootstrap::Windows) => Some("windows"),
        _ if group.is_unknown(Unknown::Labels) => node.labels.text(&labels::OS),
        None => group.stated_labels().find(|label| label.key == *labels::OS).map(|label| label.value.as_str()),
        Some(_) => None,
    };
    node.set_label(*labels::OS, os.unwrap_or("linux"), &kubelet);
    if os == Some("windows") {
        add_windows_build(node, group, &kubelet);
    }
    set_or_doubt(node, *labels::INSTANCE_TYPE, name.map(|name| (name.value, &name.origin)));
    set_or_doubt(node, *labels::ARCH, name.zip(instance).map(|(name, it)| (it.arch.label().into(), &name.origin)));
    set_or_doubt(node, *labels::ZONE, zone.map(|zone| (zone.value, &zone.origin)));
    set_or_doubt(node, *labels::REGION, zone.map(|zone| (region_of(&zone.value).into(), &zone.origin)));
    copy_label(node, *labels::ZONE, *labels::EBS_ZONE);
    add_beta_labels(node);
}

/// Where the input does not name the image, a tag is believed.
fn add_windows_build(node: &mut Node, group: &NodeGroup, kubelet: &Origin) {
    let key = Sym::new("node.kubernetes.io/windows-build");
    let tagged = group.tags.iter().find_map(|tag| match parse(tag) {
        Meaning::Label(own, value) if own == key => Some((value, &tag.origin)),
        _ => None,
    });
    set_or_doubt(node, key, group.machine.windows_build.map(|build| (build, kubelet)).or(tagged));
}

/// A region's name ends with its number, in a Local Zone such as `us-west-2-lax-1a` too.
fn region_of(zone: &str) -> &str {
    let number = zone.find(|c: char| c.is_ascii_digit()).unwrap_or(zone.len());
    let suffix = zone[number..].trim_start_matches(|c: char| c.is_ascii_digit());
    &zone[..zone.len() - suffix.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_local_zone_is_in_its_parent_region() {
        assert_eq!(["us-west-2a", "us-west-2-lax-1a"].map(region_of), ["us-west-2"; 2]);
    }
}
