//! The labels that Azure and AKS put on nodes.

use super::group::azure_of;
use super::sizes;
use crate::model::group::{AksPool, Bootstrap, NodeGroup, Sourced, Unknown};
use crate::model::labels::{self, keys};
use crate::model::node::Node;
use crate::model::resources::NVIDIA_GPU;
use crate::provider::nodes::set_or_doubt;
use crate::source::{Origin, Sym};

keys! {
    ACCELERATOR = "kubernetes.azure.com/accelerator";
    DISK_ZONE = "topology.disk.csi.azure.com/zone";
}

pub const POOL: &str = "kubernetes.azure.com/agentpool";
pub const SPOT: &str = "kubernetes.azure.com/scalesetpriority";

/// What AKS may put under its domain, by its version and by the pool's and the cluster's features.
const UNDER_DOMAIN: &str = "agentpool azure-cni-overlay cluster consolidated-additional-properties \
    custom-ca-trust-enabled ebpf-dataplane fips_enabled kata-mshv-vm-isolation kata-vm-isolation \
    kubelet-identity-client-id mode network-name network-policy network-subnet node-image-version nodenetwork-vnetguid \
    nodepool-type os-sku os-sku-effective os-sku-requested podnetwork-type priority role security-type sku-cpu \
    sku-memory storageprofile storagetier";

/// The same outside it.
const OLDER: &str = "agentpool storageprofile storagetier kubernetes.io/role node-role.kubernetes.io/agent";

const OF_GPUS: &str = "accelerator kubernetes.azure.com/accelerator kubernetes.azure.com/sku-gpu-name \
    kubernetes.azure.com/sku-gpu-manufacturer kubernetes.azure.com/sku-gpu-count";

/// Under AKS's domain, and bare as it once was.
pub(super) fn set_twice(node: &mut Node, name: &str, value: Sym, origin: &Origin) {
    node.set_label(name, value, origin);
    node.set_label(format!("kubernetes.azure.com/{name}"), value, origin);
}

/// The system, the region and the zone. A machine outside any zone is in fault domain 0.
pub(super) fn add_place(node: &mut Node, group: &NodeGroup, zone: Option<&Sourced<Sym>>) {
    let os = if group.machine.bootstrap == Some(Bootstrap::Windows) { "windows" } else { "linux" };
    node.set_label(*labels::OS, os, &group.origin);
    let location = azure_of(group).location.as_ref().map(|location| (location.value, &location.origin));
    let of_zone = zone.and_then(|zone| Some((zone.value.rsplit_once('-')?.0.into(), &zone.origin)));
    set_or_doubt(node, *labels::REGION, location.or(of_zone));
    for (key, without) in [(*labels::ZONE, "0"), (*DISK_ZONE, "")] {
        match zone {
            Some(zone) => node.set_label(key, zone.value, &zone.origin),
            None if group.is_unknown(Unknown::Zones) => set_or_doubt(node, key, None),
            None => node.set_label(key, without, &group.origin),
        }
    }
}

/// What the pool's settings tell of AKS's own labels on a real node.
pub(super) fn add_own(node: &mut Node, group: &NodeGroup, pool: &AksPool) {
    let aks = Origin::default_from("AKS");
    if let Some(name) = pool.name {
        set_twice(node, "agentpool", name, &group.origin);
    }
    let kind = if pool.is_virtual_machines { "VirtualMachines" } else { "VirtualMachineScaleSets" };
    node.set_label("kubernetes.azure.com/nodepool-type", kind, &aks);
    node.set_label("kubernetes.azure.com/mode", if pool.is_system { "system" } else { "user" }, &aks);
    node.set_label("kubernetes.azure.com/role", "agent", &aks);
    if let Some(sku) = pool.os_sku {
        node.set_label("kubernetes.azure.com/os-sku", sku, &aks);
    }
    if node.allocatable.get(*NVIDIA_GPU) > 0 {
        set_twice(node, "accelerator", "nvidia".into(), &aks);
    }
}

/// Leaves open each of AKS's own labels that the node is not known to have.
pub(super) fn doubt_absent(node: &mut Node, group: &NodeGroup) {
    let mut keys: Vec<Sym> = OLDER.split(' ').map(Sym::new).collect();
    keys.extend(UNDER_DOMAIN.split(' ').map(|name| Sym::from(format!("kubernetes.azure.com/{name}"))));
    let size = group.instance_types.first().and_then(|name| sizes::listed(&name.value));
    if size.is_none_or(|size| size.accelerators > 0) {
        keys.extend(OF_GPUS.split(' ').map(Sym::new));
    }
    if group.machine.bootstrap == Some(Bootstrap::Windows) {
        keys.push("node.kubernetes.io/windows-build".into());
    }
    for key in keys {
        set_or_doubt(node, key, None);
    }
}
