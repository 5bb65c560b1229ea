//! The node that the autoscaler's Azure provider imagines for a scale set or a pool of virtual machines.

use super::group::{AKS_POOL_TAG, OLD_POOL_TAG, azure_of, disk_gib, is_on_aks, scaled_pool};
use super::labels::{self as aks, DISK_ZONE};
use super::sizes;
use super::tags::{ScaleSetTags, label_value};
use crate::model::group::{AksPool, NodeGroup, Unknown};
use crate::model::instance::Arch;
use crate::model::labels;
use crate::model::node::{Node, TEMPLATE_PODS};
use crate::model::resources::{GIB, MIB, NVIDIA_GPU, Resource};
use crate::provider::nodes::{blank_template, copy_label};
use crate::provider::tags::{Meaning, TagSyntax};
use crate::provider::{InstanceTypes, NoTemplate};
use crate::settings::version::{Change, Version};
use crate::source::{Origin, Sym};

/// Each step may replace what an earlier one set.
pub(super) fn template(group: &NodeGroup, types: &InstanceTypes, version: Version) -> Result<Node, NoTemplate> {
    let (mut node, pool) = (blank_template(group), scaled_pool(group));
    for tag in &group.tags {
        node.set_label(tag.key, label_value(tag), &tag.origin);
    }
    add_size(&mut node, group, types, version)?;
    add_generic_labels(&mut node, group, version);
    add_labels_and_taints(&mut node, group, pool, version);
    match pool {
        Some(pool) if pool.is_virtual_machines => {
            if let Some(name) = pool.name {
                node.set_label(aks::POOL, name, &group.origin);
            }
        }
        _ if version.has(Change::AzurePredictions) => add_predictions(&mut node, group),
        Some(_) => node.doubts.resources.push(Resource::EphemeralStorage),
        None => {}
    }
    for tag in &group.tags {
        if let Meaning::Resource(resource, amount) = ScaleSetTags.parse(tag) {
            node.set_resource(resource, amount, amount, &tag.origin);
        }
    }
    if pool.is_some() {
        // AKS runs a build of its own, which may predict any label that AKS puts on nodes.
        aks::doubt_absent(&mut node, group);
    }
    copy_label(&mut node, *labels::INSTANCE_TYPE, *labels::BETA_INSTANCE_TYPE);
    copy_label(&mut node, *labels::ZONE, *labels::BETA_ZONE);
    copy_label(&mut node, *labels::REGION, *labels::BETA_REGION);
    Ok(node)
}

fn add_size(node: &mut Node, group: &NodeGroup, types: &InstanceTypes, version: Version) -> Result<(), NoTemplate> {
    let fixed = Origin::default_from("the autoscaler's default");
    node.set_resource(Resource::Pods, TEMPLATE_PODS, TEMPLATE_PODS, &fixed);
    node.doubts.resources.extend([Resource::Cpu, Resource::Memory, *NVIDIA_GPU]);
    node.doubts.label_values.extend([*labels::INSTANCE_TYPE, *labels::ARCH]);
    if !version.has(Change::AzureArchitecture) {
        let since = Change::AzureArchitecture.since();
        let origin = Origin::default_from(format!("the autoscaler, which goes by the VM size only from {since}"));
        node.set_label(*labels::ARCH, Arch::Amd64.label(), &origin);
    }
    let Some(name) = group.instance_types.first() else { return Ok(()) };
    node.set_label(*labels::INSTANCE_TYPE, name.value, &name.origin);
    // AKS's own build may ask Azure for the sizes.
    let may_ask = sizes::is_vm_size(&name.value) && is_on_aks(group);
    let size = match sizes::listed(&name.value) {
        Some(size) => size,
        None if may_ask => match sizes::described(name.value, types) {
            Some(size) => size,
            None => return Ok(()),
        },
        None => return Err(NoTemplate::UnknownInstanceType(name.clone(), unknown_size_advice)),
    };
    if version.has(Change::AzureArchitecture) {
        node.set_label(*labels::ARCH, size.arch.label(), &name.origin);
    }
    node.doubts.resources.clear();
    for (resource, amount) in [
        (Resource::Cpu, i64::from(size.vcpus) * 1000),
        (Resource::Memory, i64::from(size.memory_mib) * MIB),
        (sizes::counted_as(&name.value), size.accelerators.into()),
    ] {
        node.set_resource(resource, amount, amount, &name.origin);
    }
    Ok(())
}

fn add_generic_labels(node: &mut Node, group: &NodeGroup, version: Version) {
    node.set_label(*labels::HOSTNAME, node.name, &Origin::default_from("the autoscaler's default"));
    aks::add_place(node, group, group.zones.first());
    if group.zones.len() > 1 && !version.has(Change::AzureOneZone) {
        let joined = group.zones.iter().map(|zone| zone.value.as_str()).collect::<Vec<_>>().join("__");
        for key in [*labels::ZONE, *DISK_ZONE] {
            node.set_label(key, joined.as_str(), &group.zones[0].origin);
        }
    }
    if version.has(Change::AzurePredictions) || !version.has(Change::NoBetaArchLabels) {
        copy_label(node, *labels::ARCH, *labels::BETA_ARCH);
        copy_label(node, *labels::OS, *labels::BETA_OS);
    }
}

/// A pool's labels replace those from tags, if it has any. So do its taints.
fn add_labels_and_taints(node: &mut Node, group: &NodeGroup, pool: Option<&AksPool>, version: Version) {
    let machine = &group.machine;
    let (own_labels, own_taints) = match pool {
        Some(_) => (&machine.labels[..], &machine.taints[..]),
        None => (&[][..], &[][..]),
    };
    own_labels.iter().for_each(|label| node.set_label(label.key, label.value, &label.origin));
    own_taints.iter().for_each(|taint| node.add_taint(taint.value, &taint.origin));
    let as_read = |key: Sym| if version.has(Change::AzureTagEscapes) { key } else { key.replace('_', "~2").into() };
    for tag in &group.tags {
        match ScaleSetTags.parse(tag) {
            Meaning::Label(key, value) if own_labels.is_empty() => node.set_label(as_read(key), value, &tag.origin),
            Meaning::Taint(mut taint) if own_taints.is_empty() => {
                taint.key = as_read(taint.key);
                node.add_taint(taint, &tag.origin);
            }
            _ => {}
        }
    }
    let lacks_pool = azure_of(group).pool.is_none() && group.tag(AKS_POOL_TAG).is_some();
    let is_hidden = |fact| lacks_pool || group.is_unknown(Unknown::Tags) || (pool.is_some() && group.is_unknown(fact));
    (node.doubts.labels, node.doubts.taints) = (is_hidden(Unknown::Labels), is_hidden(Unknown::Taints));
    if pool.is_some() {
        node.doubts.label_values.extend(&machine.computed_labels);
    }
}

fn add_predictions(node: &mut Node, group: &NodeGroup) {
    let azure = azure_of(group);
    let tagged = group.tag(AKS_POOL_TAG).or(group.tag(OLD_POOL_TAG)).map(|tag| tag.value);
    if let Some(name) = azure.pool.as_ref().and_then(|pool| pool.name).or(tagged.and_then(Sym::non_empty)) {
        aks::set_twice(node, "agentpool", name, &group.origin);
    }
    if let Some(disk) = azure.os_disk {
        let profile = if disk.is_ephemeral { "ephemeral" } else { "managed" };
        aks::set_twice(node, "storageprofile", profile.into(), &group.origin);
        if let Some(tier) = disk.tier {
            aks::set_twice(node, "storagetier", tier, &group.origin);
        }
    }
    if let Some(name) = group.instance_types.first()
        && sizes::is_predicted_nvidia(&name.value)
    {
        aks::set_twice(node, "accelerator", "nvidia".into(), &name.origin);
    }
    match disk_gib(group) {
        Some(disk) => {
            let bytes = i64::from(disk.value) * GIB;
            node.set_resource(Resource::EphemeralStorage, bytes, bytes, &disk.origin);
        }
        None if azure.pool.is_some() || group.machine.unclear.contains(&Resource::EphemeralStorage) => {
            node.doubts.resources.push(Resource::EphemeralStorage);
        }
        None => {}
    }
}

fn unknown_size_advice(name: &str) -> String {
    let near = sizes::nearest(name).map(|near| format!(" (did you mean {near}?)")).unwrap_or_default();
    format!("{near}; if it exists, the autoscaler needs AZURE_ENABLE_DYNAMIC_INSTANCE_LIST=true to know it")
}
