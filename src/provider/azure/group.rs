//! What the settings of a scale set and of its pool say.

use super::sizes;
use crate::model::group::{AksPool, AzureGroup, Format, NodeGroup, Provider, Sourced};
use crate::model::resources::Resource;
use crate::source::Origin;

/// The tag by which AKS names a scale set's pool, and the one that it used before.
pub const AKS_POOL_TAG: &str = "aks-managed-poolName";
pub const OLD_POOL_TAG: &str = "poolName";
pub const MIN_TAG: &str = "min";
pub const MAX_TAG: &str = "max";

pub(super) fn azure_of(group: &NodeGroup) -> &AzureGroup {
    let Provider::Azure(azure) = &group.provider else { unreachable!("a group is given to its own provider") };
    azure
}

/// The group's pool, if it is AKS's own autoscaler that scales it.
pub(super) fn scaled_pool(group: &NodeGroup) -> Option<&AksPool> {
    azure_of(group).pool.as_ref().filter(|pool| pool.is_autoscaled)
}

/// A hand-written group is taken to be on the managed service, as on AWS.
pub(super) fn is_on_aks(group: &NodeGroup) -> bool {
    azure_of(group).pool.is_some() || group.tag(AKS_POOL_TAG).is_some() || group.format == Format::Document
}

/// The stated size of the OS disk, or the one that AKS gives a managed disk.
pub(super) fn disk_gib(group: &NodeGroup) -> Option<Sourced<u32>> {
    if group.machine.disk_gib.is_some() {
        return group.machine.disk_gib.clone();
    }
    let is_unclear = group.machine.unclear.contains(&Resource::EphemeralStorage);
    if is_unclear || !is_on_aks(group) || azure_of(group).os_disk.is_some_and(|disk| disk.is_ephemeral) {
        return None;
    }
    let gib = match sizes::listed(&group.instance_types.first()?.value)?.vcpus {
        ..8 => 128,
        8..16 => 256,
        16..64 => 512,
        _ => 1024,
    };
    Some(Sourced::new(gib, &Origin::default_from("AKS's default disk")))
}
