//! The node that the autoscaler's Cluster API provider imagines for a group.

use super::annotations::{annotated_capacity, annotated_labels, annotated_taints, has_dra_gpus};
use crate::model::device::UnseenDevices;
use crate::model::group::{NodeGroup, Scalable, Unknown};
use crate::model::instance::Arch;
use crate::model::labels;
use crate::model::node::{Fact, Node, TEMPLATE_PODS};
use crate::model::resources::{NVIDIA_GPU, Resource};
use crate::provider::nodes::blank_template;
use crate::provider::{InstanceTypes, NoTemplate};
use crate::settings::version::{Change, Version};
use crate::source::Origin;

pub(super) fn template(
    group: &NodeGroup,
    resource: &Scalable,
    types: &InstanceTypes,
    version: Version,
) -> Result<Node, NoTemplate> {
    if !version.has(Change::ClusterApiFromZero) {
        return Err(NoTemplate::ClusterApiTooOld);
    }
    let mut node = blank_template(group);
    let is_hidden = group.is_unknown(Unknown::Tags);
    (node.doubts.labels, node.doubts.taints) = (is_hidden, is_hidden);
    add_capacity(&mut node, resource, is_hidden, version.has(Change::ClusterApiAnnotations))?;
    if has_dra_gpus(resource) {
        node.doubts.devices = UnseenDevices::Any;
    }

    let fixed = Origin::default_from("the autoscaler's default");
    node.set_label(*labels::OS, "linux", &fixed);
    let instance = group.instance_types.first().and_then(|name| types.get(name.value));
    if version.has(Change::ClusterApiNodeInfo)
        && resource.status.is_none()
        && instance.is_none_or(|it| it.arch != Arch::Amd64)
    {
        node.doubts.label_values.push(*labels::ARCH);
    } else {
        node.set_label(*labels::ARCH, Arch::Amd64.label(), &fixed);
    }
    if let Some(status) = &resource.status
        && version.has(Change::ClusterApiNodeInfo)
    {
        // The provider writes both even where the status has neither, which empties the defaults.
        node.set_label(*labels::ARCH, status.arch.unwrap_or_default(), &status.origin.key("nodeInfo"));
        node.set_label(*labels::OS, status.os.unwrap_or_default(), &status.origin.key("nodeInfo"));
    }
    let mut taints = if version.has(Change::ClusterApiSpecTaints) { resource.taints.clone() } else { Vec::new() };
    if version.has(Change::ClusterApiAnnotations) {
        annotated_labels(resource).for_each(|label| node.set_label(label.key, label.value, &label.origin));
        for taint in annotated_taints(resource) {
            taints.retain(|other| (other.value.key, other.value.effect) != (taint.value.key, taint.value.effect));
            taints.push(taint);
        }
    }
    taints.iter().for_each(|taint| node.add_taint(taint.value, &taint.origin));
    node.set_label(*labels::HOSTNAME, node.name, &fixed);
    add_deprecated_labels(&mut node, version);
    Ok(node)
}

/// The provider reserves nothing, and an annotation beats the status.
fn add_capacity(node: &mut Node, resource: &Scalable, is_hidden: bool, has_disk: bool) -> Result<(), NoTemplate> {
    if resource.status.is_none() || is_hidden {
        node.doubts.resources = vec![Resource::Cpu, Resource::Memory, Resource::EphemeralStorage, *NVIDIA_GPU];
    }
    if let Some(status) = &resource.status {
        for (kind, amount) in status.capacity.iter() {
            node.set_resource(kind, amount, amount, &status.origin.key("capacity").key(kind.name()));
        }
    }
    node.set_resource(Resource::Pods, TEMPLATE_PODS, TEMPLATE_PODS, &Origin::default_from("the autoscaler's default"));
    for (kind, amount) in annotated_capacity(resource)? {
        if has_disk || kind != Resource::EphemeralStorage {
            node.set_resource(kind, amount.value, amount.value, &amount.origin);
        }
    }
    let is_told = |kind| node.capacity.find(kind).is_some() || node.doubts.resources.contains(&kind);
    if is_told(Resource::Cpu) && is_told(Resource::Memory) { Ok(()) } else { Err(NoTemplate::NoCapacity) }
}

fn add_deprecated_labels(node: &mut Node, version: Version) {
    let mut twins = vec![
        (*labels::INSTANCE_TYPE, *labels::BETA_INSTANCE_TYPE),
        (*labels::ZONE, *labels::BETA_ZONE),
        (*labels::REGION, *labels::BETA_REGION),
    ];
    if !version.has(Change::NoBetaArchLabels) {
        twins.extend([(*labels::ARCH, *labels::BETA_ARCH), (*labels::OS, *labels::BETA_OS)]);
    }
    for (stable, twin) in twins {
        if let Some(value) = node.labels.get(stable) {
            node.set_label(twin, value, &node.origin_of(Fact::Label(stable)));
        }
    }
}
