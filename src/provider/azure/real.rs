//! The node that joins the cluster when an Azure machine boots.

use super::group::{azure_of, disk_gib, is_on_aks};
use super::sizes::{self, Size};
use super::tags::ScaleSetTags;
use super::{allocatable, labels as aks};
use crate::model::group::{NodeGroup, Sourced, Tag};
use crate::model::labels;
use crate::model::node::Node;
use crate::model::resources::{GIB, MIB, NVIDIA_GPU, Resource};
use crate::provider::nodes::{add_beta_labels, each_or_unknown};
use crate::provider::plain::{self, Hints};
use crate::provider::tags::{Meaning, TagSyntax};
use crate::provider::{InstanceTypes, Seen};
use crate::source::Sym;

/// What the DC sizes advertise where AKS's add-on for confidential computing runs.
const ENCLAVE_RESOURCES: [&str; 4] = [
    "sgx.intel.com/enclave",
    "sgx.intel.com/epc",
    "sgx.intel.com/provision",
    "kubernetes.azure.com/sgx_epc_mem_in_MiB",
];

pub(super) fn real_nodes(group: &NodeGroup, types: &InstanceTypes, seen: Seen<'_>) -> Vec<Node> {
    let name = group.instance_types.first();
    let sized = name.and_then(|name| Some((name, sizes::actual(name.value, types)?)));
    let mut nodes = plain::real_nodes(group, &hints(group, sized), types, seen.member);
    for (node, zone) in nodes.iter_mut().zip(each_or_unknown(&group.zones)) {
        node.doubts.label_values.retain(|key| *key != *labels::EBS_ZONE);
        aks::add_place(node, group, zone);
        if let Some((name, size)) = sized {
            node.set_label(*labels::ARCH, size.arch.label(), &name.origin);
            if name.value.to_lowercase().starts_with("standard_dc") && seen.member.is_none() {
                node.doubts.resources.extend(ENCLAVE_RESOURCES.map(Resource::named));
            }
            if size.accelerators == 0 || sizes::advertised_as(&name.value) != *NVIDIA_GPU {
                node.doubts.resources.retain(|resource| *resource != *NVIDIA_GPU);
            }
        }
        if is_on_aks(group) {
            allocatable::add(node, group, sized, seen.member.is_some(), seen.nodes);
            if let Some(pool) = &azure_of(group).pool {
                aks::add_own(node, group, pool);
            }
            aks::doubt_absent(node, group);
        }
        add_beta_labels(node);
    }
    nodes
}

/// The machine's nominal size, and what the tags say of its node.
fn hints(group: &NodeGroup, sized: Option<(&Sourced<Sym>, Size)>) -> Hints<'static> {
    let mut hints = Hints::default();
    if let Some((name, size)) = sized {
        let mut add = |resource, amount| hints.capacity.push((resource, Sourced::new(amount, &name.origin)));
        add(Resource::Cpu, i64::from(size.vcpus) * 1000);
        add(Resource::Memory, i64::from(size.memory_mib) * MIB);
        if size.accelerators > 0 {
            add(sizes::advertised_as(&name.value), i64::from(size.accelerators));
        }
    }
    if let Some(disk) = disk_gib(group) {
        hints.capacity.push((Resource::EphemeralStorage, Sourced::new(i64::from(disk.value) * GIB, &disk.origin)));
    }
    for tag in &group.tags {
        match ScaleSetTags.parse(tag) {
            Meaning::Label(key, value) => hints.labels.push(Tag::new(key, value, &tag.origin)),
            Meaning::Taint(taint) => hints.taints.push(Sourced::new(taint, &tag.origin)),
            Meaning::Resource(device @ Resource::Other(_), amount) => {
                hints.capacity.push((device, Sourced::new(amount, &tag.origin)));
            }
            _ => {}
        }
    }
    hints
}
