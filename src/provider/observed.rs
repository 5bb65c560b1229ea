//! What no provider can work out about a group's nodes, and the input may show: devices and measured allocatable.

use std::collections::BTreeSet;

use super::{InstanceTypes, NoTemplate, Rules, Seen, TemplateSource, of, owns};
use crate::model::device::UnseenDevices;
use crate::model::group::NodeGroup;
use crate::model::labels::INSTANCE_TYPE;
use crate::model::node::Node;
use crate::model::objects::Objects;
use crate::model::resources::Resource;

/// Every node that the group could boot.
pub fn real_nodes(group: &NodeGroup, types: &InstanceTypes, seen: &[Node]) -> Vec<Node> {
    let member = seen.iter().filter(|node| owns(group, node)).min_by_key(|node| (!node.ready, node.name));
    let mut nodes = of(group).real_nodes(group, types, Seen { nodes: seen, member });
    let member = member.filter(|member| member.doubts.devices == UnseenDevices::None);
    for node in &mut nodes {
        let instance_type = node.labels.get(*INSTANCE_TYPE);
        let is_alike = |member: &&Node| member.labels.get(*INSTANCE_TYPE).is_none_or(|own| Some(own) == instance_type);
        match member.filter(is_alike) {
            Some(member) => (node.devices, node.doubts.devices) = (member.devices.clone(), UnseenDevices::None),
            None => node.doubts.devices = unseen_devices(node),
        }
        for measured in &group.machine.measured {
            if measured.instance_type.is_some() && measured.instance_type != instance_type {
                continue;
            }
            let (resource, amount) = (measured.resource, measured.amount.value);
            node.set_resource(resource, node.capacity.get(resource).max(amount), amount, &measured.amount.origin);
            if resource == Resource::Memory {
                node.doubts.memory = None;
            }
        }
    }
    nodes
}

/// No tag can describe a ResourceSlice. Other providers may put some on their templates.
pub fn template(group: &NodeGroup, types: &InstanceTypes, rules: Rules) -> Result<Node, NoTemplate> {
    let mut node = of(group).template(group, types, rules)?;
    if of(group).template_source() != TemplateSource::Tags {
        node.doubts.devices = unseen_devices(&node);
    }
    Ok(node)
}

/// Gives the groups' nodes an unknown amount of what they advertise only in a cluster whose pods ask for it.
pub fn expect_requests<'a>(groups: impl Iterator<Item = &'a mut NodeGroup>, objects: &Objects) {
    let templates = objects.workloads.iter().map(|workload| &workload.template);
    let pods = templates.chain(objects.pods.iter().map(|pod| &pod.class));
    let requested: BTreeSet<Resource> =
        pods.flat_map(|pod| pod.requests.others()).map(|(resource, _)| resource).collect();
    for group in groups {
        for &resource in &requested {
            if of(group).may_advertise(group, resource) {
                group.machine.unclear.push(resource);
            }
        }
    }
}

fn unseen_devices(node: &Node) -> UnseenDevices {
    let mut resources = node.allocatable.others().filter(|(_, amount)| *amount > 0).map(|(resource, _)| resource);
    let is_gpu = |resource: Resource| resource.name().ends_with("/gpu");
    let has_gpus =
        resources.any(is_gpu) || node.doubts.resources.iter().copied().any(is_gpu) || node.gpu_type().is_some();
    if has_gpus || node.doubts.devices == UnseenDevices::Any { UnseenDevices::Any } else { UnseenDevices::NotGpus }
}
