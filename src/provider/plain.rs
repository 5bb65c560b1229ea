//! Nodes on a platform whose rules we do not model, of which we know only what their definition states.

use super::kubelet::{self, MEMORY_SHARES};
use super::nodes::{
    add_beta_labels, blank_real, blank_template, each_or_unknown, is_agent_label, lasting_taints, set_or_doubt,
};
use super::{CloudProvider, InstanceTypes, NoTemplate, Rules, Seen, TemplateSource};
use crate::model::group::{MachineStatus, NodeGroup, Sourced, Tag, Threshold, Unknown};
use crate::model::labels;
use crate::model::node::{Fact, KUBELET_MAX_PODS, Node, TEMPLATE_PODS};
use crate::model::resources::{MIB, NVIDIA_GPU, Resource};
use crate::model::taint::Taint;
use crate::source::{Origin, Sym};

const SIZES: [Resource; 3] = [Resource::Cpu, Resource::Memory, Resource::EphemeralStorage];

/// Stands in for a provider that we do not model.
pub(super) struct Plain;

impl CloudProvider for Plain {
    /// Nothing can be ruled in or out on it.
    fn template(&self, group: &NodeGroup, _: &InstanceTypes, _: Rules) -> Result<Node, NoTemplate> {
        let mut node = blank_template(group);
        (node.doubts.labels, node.doubts.taints) = (true, true);
        node.set_resource(
            Resource::Pods,
            TEMPLATE_PODS,
            TEMPLATE_PODS,
            &Origin::default_from("the autoscaler's default"),
        );
        node.doubts.resources.extend(SIZES.into_iter().chain([*NVIDIA_GPU]));
        Ok(node)
    }

    fn real_nodes(&self, group: &NodeGroup, types: &InstanceTypes, seen: Seen<'_>) -> Vec<Node> {
        real_nodes(group, &Hints::default(), types, seen.member)
    }

    fn template_source(&self) -> TemplateSource {
        TemplateSource::Unknown
    }

    fn gpu_label(&self) -> Option<Sym> {
        None
    }
}

/// What the autoscaler is told of a group's machines, which is believed where nothing else can tell.
#[derive(Default)]
pub(super) struct Hints<'a> {
    pub labels: Vec<Tag>,
    pub taints: Vec<Sourced<Taint>>,
    pub capacity: Vec<(Resource, Sourced<i64>)>,
    pub status: Option<&'a MachineStatus>,
}

pub(super) fn real_nodes(
    group: &NodeGroup,
    hints: &Hints<'_>,
    types: &InstanceTypes,
    member: Option<&Node>,
) -> Vec<Node> {
    each_or_unknown(&group.zones).map(|zone| real(group, hints, types, zone, member)).collect()
}

fn real(
    group: &NodeGroup,
    hints: &Hints<'_>,
    types: &InstanceTypes,
    zone: Option<&Sourced<Sym>>,
    member: Option<&Node>,
) -> Node {
    let mut node = blank_real(group);
    add_labels(&mut node, group, hints, member);
    add_well_known_labels(&mut node, group, hints, types, zone);
    add_taints(&mut node, group, hints, member);
    match member {
        Some(member) => {
            for (kind, amount) in member.allocatable.iter() {
                let capacity = member.capacity.find(kind).unwrap_or(amount);
                node.set_resource(kind, capacity, amount, &member.origin_of(Fact::Resource(kind)));
            }
        }
        None => add_resources(&mut node, group, hints, types),
    }
    node
}

/// Where the definition is silent, a node of the group is believed, and else the hints.
fn add_labels(node: &mut Node, group: &NodeGroup, hints: &Hints<'_>, member: Option<&Node>) {
    let is_unknown = group.is_unknown(Unknown::Labels);
    node.doubts.labels = is_unknown && member.is_none();
    node.doubts.label_values.extend(&group.machine.computed_labels);
    // Each cloud's controller and drivers add labels of their own, most of them under these domains.
    let is_added = |key: Sym| is_agent_label(&key) || key.contains("kubernetes.io/") || key.starts_with("topology.");
    for label in hints.labels.iter().filter(|it| is_added(it.key) || (is_unknown && member.is_none())) {
        node.set_label(label.key, label.value, &label.origin);
    }
    if let Some(member) = member {
        for (key, value) in member.labels.iter().filter(|(key, _)| is_unknown || is_added(*key)) {
            node.set_label(key, value, &member.origin_of(Fact::Label(key)));
        }
    }
    group.machine.labels.iter().for_each(|label| node.set_label(label.key, label.value, &label.origin));
}

fn add_well_known_labels(
    node: &mut Node,
    group: &NodeGroup,
    hints: &Hints<'_>,
    types: &InstanceTypes,
    zone: Option<&Sourced<Sym>>,
) {
    let kubelet = Origin::default_from("the kubelet");
    let (machine, status) = (group.instance_types.first(), hints.status);
    let by_type = machine.and_then(|name| Some((types.get(name.value)?.arch.label().into(), &name.origin)));
    let os = status.and_then(|status| status.os).or(node.labels.get(*labels::OS)).unwrap_or_else(|| "linux".into());
    node.set_label(*labels::HOSTNAME, node.name, &kubelet);
    node.set_label(*labels::OS, os, &kubelet);
    set_or_doubt(node, *labels::ARCH, by_type.or(status.and_then(|status| Some((status.arch?, &status.origin)))));
    set_or_doubt(node, *labels::INSTANCE_TYPE, machine.map(|name| (name.value, &name.origin)));
    // Azure calls a failure domain `1` and its zone `westeurope-1`.
    let zone = zone.filter(|zone| zone.value.contains('-'));
    set_or_doubt(node, *labels::ZONE, zone.map(|zone| (zone.value, &zone.origin)));
    set_or_doubt(node, *labels::REGION, None);
    add_beta_labels(node);
    set_or_doubt(node, *labels::EBS_ZONE, None);
}

fn add_taints(node: &mut Node, group: &NodeGroup, hints: &Hints<'_>, member: Option<&Node>) {
    let mut taints: Vec<_> = group.machine.taints.iter().map(|taint| (taint.value, taint.origin.clone())).collect();
    match member {
        _ if !group.is_unknown(Unknown::Taints) => {}
        Some(member) => taints.extend(lasting_taints(member)),
        None => {
            node.doubts.taints = true;
            let annotated = hints.taints.iter().filter(|it| it.value.effect.blocks_scheduling());
            taints.extend(annotated.map(|taint| (taint.value, taint.origin.clone())));
        }
    }
    for (taint, origin) in taints {
        if !node.taints.iter().any(|other| (other.key, other.effect) == (taint.key, taint.effect)) {
            node.add_taint(taint, &origin);
        }
    }
}

fn add_resources(node: &mut Node, group: &NodeGroup, hints: &Hints<'_>, types: &InstanceTypes) {
    node.doubts.resources.extend(SIZES.into_iter().chain([*NVIDIA_GPU]));
    // From the least trusted to the most.
    let default_pods = Sourced::new(KUBELET_MAX_PODS.into(), &Origin::default_from("the kubelet's default"));
    let mut stated = vec![(Resource::Pods, default_pods)];
    stated.extend(hints.capacity.iter().cloned());
    if let Some(status) = hints.status {
        stated.extend(status.capacity.iter().map(|(kind, amount)| (kind, Sourced::new(amount, &status.origin))));
    }
    if let Some((name, instance)) = group.instance_types.first().and_then(|name| Some((name, types.get(name.value)?))) {
        let sizes = [(Resource::Cpu, instance.vcpus, 1000), (Resource::Memory, instance.memory_mib, MIB)];
        let sizes = sizes.into_iter().chain([(*NVIDIA_GPU, instance.gpus, 1)]);
        stated.extend(sizes.map(|(kind, count, unit)| (kind, Sourced::new(i64::from(count) * unit, &name.origin))));
    }
    stated.extend(group.machine.max_pods.iter().map(|it| (Resource::Pods, Sourced::new(it.value.into(), &it.origin))));

    for (kind, Sourced { value: nominal, origin }) in stated {
        let threshold = match kind {
            Resource::Memory => group.machine.memory_threshold.unwrap_or(Threshold::Bytes(100 * MIB)),
            Resource::EphemeralStorage => group.machine.disk_threshold.unwrap_or(Threshold::Percent(10.0)),
            _ => Threshold::Bytes(0),
        };
        let kept = |capacity| kubelet::reserved(group, kind, 0) + kubelet::bytes(threshold, capacity);
        let left = |capacity: i64| (capacity - kept(capacity)).max(0);
        let mut capacity = nominal;
        if kind == Resource::Memory {
            // An annotation may give the machine's nominal size, or what its kernel reports.
            let [least, usual, _] = MEMORY_SHARES.map(|share| nominal / 1000 * share);
            node.doubts.memory = Some(left(least)..=left(nominal));
            capacity = usual;
        }
        node.set_resource(kind, capacity, left(capacity), &origin);
    }
    node.doubts.resources.extend(&group.machine.unclear);
}
