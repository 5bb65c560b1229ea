//! The node that the autoscaler's AWS provider imagines for a group.

use super::labels::{EKS_CAPACITY_TYPE, EKS_NODEGROUP};
use crate::model::group::{Managed, NodeGroup, Unknown};
use crate::model::labels;
use crate::model::node::{Node, TEMPLATE_PODS};
use crate::model::resources::{MIB, NVIDIA_GPU, Resource};
use crate::model::taint::{Effect, Taint};
use crate::provider::asg_tags::parse;
use crate::provider::instance_types::{InstanceTypes, is_newer_than_static_list, is_well_formed};
use crate::provider::nodes::{blank_template, copy_label};
use crate::provider::tags::Meaning;
use crate::provider::{NoTemplate, Rules};
use crate::settings::version::{Change, Version};
use crate::source::{Origin, Sym, did_you_mean};

pub(super) fn template(group: &NodeGroup, types: &InstanceTypes, rules: Rules) -> Result<Node, NoTemplate> {
    let mut node = blank_template(group);
    let fixed = Origin::default_from("the autoscaler's default");
    node.set_resource(Resource::Pods, TEMPLATE_PODS, TEMPLATE_PODS, &fixed);
    node.set_label(*labels::OS, "linux", &fixed);
    add_zone(&mut node, group, rules.version)?;
    add_instance_type(&mut node, group, types, rules)?;
    if !rules.version.has(Change::NoBetaArchLabels) {
        copy_label(&mut node, *labels::ARCH, *labels::BETA_ARCH);
        copy_label(&mut node, *labels::OS, *labels::BETA_OS);
    }
    add_tags(&mut node, group);

    let names_managed_group =
        ["nodegroup-name", "cluster-name"].iter().all(|key| node.labels.text(key).is_some_and(|name| !name.is_empty()));
    if rules.describe_nodegroup && rules.version.has(Change::DescribeNodegroup) {
        match &group.managed {
            // EKS always writes the two tags, even where the input cannot tell their values.
            Some(managed) => add_managed(&mut node, managed, rules.version),
            None if names_managed_group => doubt_everything(&mut node),
            None => {}
        }
    }

    node.set_label(*labels::HOSTNAME, node.name, &fixed);
    copy_label(&mut node, *labels::INSTANCE_TYPE, *labels::BETA_INSTANCE_TYPE);
    copy_label(&mut node, *labels::ZONE, *labels::BETA_ZONE);
    copy_label(&mut node, *labels::REGION, *labels::BETA_REGION);
    Ok(node)
}

fn add_zone(node: &mut Node, group: &NodeGroup, version: Version) -> Result<(), NoTemplate> {
    let ebs = version.has(Change::EbsZoneLabel).then_some(*labels::EBS_ZONE);
    let zone_keys = [*labels::ZONE].into_iter().chain(ebs);
    match group.zones.first() {
        Some(zone) => {
            // Wrong for a Local Zone, but it is what the autoscaler does.
            let mut region = zone.value.chars();
            region.next_back();
            node.set_label(*labels::REGION, region.as_str(), &zone.origin);
            zone_keys.for_each(|key| node.set_label(key, zone.value, &zone.origin));
        }
        None if group.is_unknown(Unknown::Zones) => node.doubts.label_values.extend(zone_keys.chain([*labels::REGION])),
        None => return Err(NoTemplate::NoZone),
    }
    Ok(())
}

fn add_instance_type(
    node: &mut Node,
    group: &NodeGroup,
    types: &InstanceTypes,
    rules: Rules,
) -> Result<(), NoTemplate> {
    match group.instance_types.first() {
        // The autoscaler asks EC2, which may know a type that our table does not.
        Some(name) if types.get(name.value).is_none() && is_well_formed(&name.value) && !rules.static_instance_list => {
            node.set_label(*labels::INSTANCE_TYPE, name.value, &name.origin);
            node.doubts.label_values.push(*labels::ARCH);
            node.doubts.resources.extend([Resource::Cpu, Resource::Memory, *NVIDIA_GPU]);
        }
        Some(name) if rules.static_instance_list && is_newer_than_static_list(&name.value) => {
            return Err(NoTemplate::UnknownInstanceType(name.clone(), unknown_type_advice));
        }
        Some(name) => {
            let instance = types
                .get(name.value)
                .ok_or_else(|| NoTemplate::UnknownInstanceType(name.clone(), unknown_type_advice))?;
            node.set_label(*labels::INSTANCE_TYPE, name.value, &name.origin);
            node.set_label(*labels::ARCH, instance.arch.label(), &name.origin);
            for (resource, amount) in [
                (Resource::Cpu, i64::from(instance.vcpus) * 1000),
                (Resource::Memory, i64::from(instance.memory_mib) * MIB),
                (*NVIDIA_GPU, instance.gpus.into()),
            ] {
                node.set_resource(resource, amount, amount, &name.origin);
            }
        }
        None if group.is_unknown(Unknown::InstanceTypes) => {
            node.doubts.label_values.extend([*labels::INSTANCE_TYPE, *labels::ARCH]);
            node.doubts.resources.extend([Resource::Cpu, Resource::Memory, *NVIDIA_GPU]);
        }
        None => return Err(NoTemplate::NoInstanceType),
    }
    if let Some(requirements) = &group.requirements {
        if !rules.version.has(Change::InstanceRequirements) {
            return Err(NoTemplate::RequirementsTooNew);
        }
        for (resource, amount) in requirements.value.iter() {
            node.set_resource(resource, amount, amount, &requirements.origin);
        }
    }
    Ok(())
}

fn add_tags(node: &mut Node, group: &NodeGroup) {
    if group.is_unknown(Unknown::Tags) {
        doubt_everything(node);
    }
    node.doubts.taints |= group.unsure_taint_tags.iter().any(|tag| group.tag(&tag.key).is_none());
    for tag in &group.tags {
        match parse(tag) {
            Meaning::Label(key, value) | Meaning::ImpliedLabel(key, value) => node.set_label(key, value, &tag.origin),
            Meaning::Taint(taint) => node.add_taint(taint, &tag.origin),
            Meaning::Resource(resource, amount) => node.set_resource(resource, amount, amount, &tag.origin),
            Meaning::Option(_) | Meaning::Dropped(_) | Meaning::Unrelated => {}
        }
    }
}

fn doubt_everything(node: &mut Node) {
    (node.doubts.labels, node.doubts.taints) = (true, true);
    let disk = Resource::EphemeralStorage;
    if node.capacity.find(disk).is_none() && !node.doubts.resources.contains(&disk) {
        node.doubts.resources.push(disk);
    }
}

fn add_managed(node: &mut Node, managed: &Managed, version: Version) {
    let capacity_key = if version.has(Change::CapacityTypeLabel) { *EKS_CAPACITY_TYPE } else { "capacityType".into() };
    for (key, value) in [
        ("diskSize".into(), managed.disk_gib.map(|size| size.to_string().into())),
        ("amiType".into(), managed.ami_type),
        ("k8sVersion".into(), managed.version),
        (capacity_key, managed.capacity_type),
        (*EKS_NODEGROUP, version.has(Change::NodegroupLabel).then_some(managed.name)),
    ] {
        match value.map(Sym::non_empty) {
            Some(Some(value)) => node.set_label(key, value, &managed.origin),
            Some(None) => node.doubts.label_values.push(key),
            None => {}
        }
    }
    for label in &managed.labels {
        node.set_label(label.key, label.value, &label.origin);
    }
    for listed in managed.taints.iter().filter(|listed| listed.has_value) {
        let effect = match listed.taint.effect {
            effect if version.has(Change::ManagedTaintEffects) => effect,
            effect => Effect::Bogus(Managed::api_name(effect).into()),
        };
        // The autoscaler lists a taint twice if a tag has it too, to no effect.
        let taint = Taint { effect, ..listed.taint };
        if !node.taints.contains(&taint) {
            node.add_taint(taint, &listed.origin);
        }
    }
    if version.has(Change::ManagedResourceTags) {
        for tag in &managed.tags {
            if let Meaning::Resource(resource, amount) = parse(tag) {
                node.set_resource(resource, amount, amount, &tag.origin);
            }
        }
    }
    node.doubts.labels |= managed.unknown.contains(&Unknown::Labels);
    node.doubts.taints |= managed.unknown.contains(&Unknown::Taints);
}

fn unknown_type_advice(name: &str) -> String {
    let types = InstanceTypes::default();
    let near = did_you_mean(name, types.all().iter().map(|one| one.name.as_str()));
    let near = near.map(|near| format!(" (did you mean {near}?)")).unwrap_or_default();
    format!("{near}; if it exists, add the output of `aws ec2 describe-instance-types --instance-types {name}`")
}
