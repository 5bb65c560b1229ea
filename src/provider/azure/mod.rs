//! Scale sets and AKS node pools. A template is made from tags, and from the pool where AKS runs the autoscaler.

mod allocatable;
mod discovery;
mod group;
mod labels;
mod profile;
mod real;
mod sizes;
mod tags;
mod template;

use std::ops::RangeInclusive;

pub use self::discovery::{has_sign_of_kubernetes, tagged_limit};
pub use self::group::{AKS_POOL_TAG, MAX_TAG, MIN_TAG, OLD_POOL_TAG};
use self::group::{azure_of, is_on_aks, scaled_pool};
pub use self::labels::SPOT;
use self::labels::{ACCELERATOR, DISK_ZONE};
pub use self::profile::PROFILE;
pub use self::sizes::is_vm_size;
pub use self::tags::ScaleSetTags;
use super::tags::{Meaning, TagSyntax};
use super::{
    AssumedDaemon, CloudProvider, Commands, InstanceTypes, NoTemplate, Options, Rules, Seen, ServiceFlags,
    TemplateSource, ZonalDisks, Zoning, membership,
};
use crate::model::gap::Catalogue;
use crate::model::group::{Bootstrap, NodeGroup, Sourced, Tag, Unknown};
use crate::model::labels::INSTANCE_TYPE;
use crate::model::node::Node;
use crate::model::resources::{MIB, Resource};
use crate::settings::Discovery;
use crate::settings::version::{Change, Version};
use crate::source::Sym;

const IGNORED_IN_BALANCING: &[&str] = &[
    "agentpool",
    "aksEngineVersion",
    "creationSource",
    "kubernetes.azure.com/agentpool",
    "kubernetes.azure.com/consolidated-additional-properties",
    "kubernetes.azure.com/node-image-version",
    "poolName",
    "resourceNameSuffix",
    "topology.disk.csi.azure.com/zone",
];

/// Those on a published Linux node, less the one that only some network plugins have.
const AKS_DAEMONS: &[AssumedDaemon] = &[
    daemon("cloud-node-manager", &[(Resource::Cpu, 50), (Resource::Memory, 50 * MIB)]),
    daemon("csi-azuredisk-node", &[(Resource::Cpu, 30), (Resource::Memory, 60 * MIB)]),
    daemon("csi-azurefile-node", &[(Resource::Cpu, 30), (Resource::Memory, 60 * MIB)]),
    daemon("kube-proxy", &[(Resource::Cpu, 100)]),
];

const fn daemon(name: &'static str, requests: &'static [(Resource, i64)]) -> AssumedDaemon {
    AssumedDaemon { service: "AKS", name, requests }
}

pub(super) struct Azure;

impl CloudProvider for Azure {
    fn template(&self, group: &NodeGroup, types: &InstanceTypes, rules: Rules) -> Result<Node, NoTemplate> {
        template::template(group, types, rules.version)
    }

    fn real_nodes(&self, group: &NodeGroup, types: &InstanceTypes, seen: Seen<'_>) -> Vec<Node> {
        real::real_nodes(group, types, seen)
    }

    fn catalogue(&self) -> Catalogue {
        Catalogue::VmSkus
    }

    fn template_source(&self) -> TemplateSource {
        TemplateSource::Tags
    }

    fn reads_pool(&self, group: &NodeGroup) -> bool {
        scaled_pool(group).is_some()
    }

    fn tags(&self) -> &'static dyn TagSyntax {
        &ScaleSetTags
    }

    fn set_tag(&self, group: &mut NodeGroup, tag: Tag) {
        if !scaled_pool(group).is_some_and(|pool| pool.is_virtual_machines) {
            group.set_tag(tag);
        }
    }

    fn options(&self, group: &NodeGroup, version: Version) -> Options {
        let written = group.tags.iter().filter_map(|tag| match ScaleSetTags.parse(tag) {
            Meaning::Option(option) => Some(option),
            _ => None,
        });
        Options::of(written, version)
    }

    fn recognises(&self, node: &Node) -> bool {
        node.labels.text(labels::POOL).is_some() || node.labels.get(*DISK_ZONE).is_some()
    }

    fn owns(&self, group: &NodeGroup, node: &Node) -> bool {
        let azure = azure_of(group);
        // A scale set numbers its machines with six digits in base 36.
        let number = azure.computer_name_prefix.and_then(|prefix| node.name.strip_prefix(prefix.as_str()));
        if number.is_some_and(|number| number.len() == 6 && number.chars().all(|c| c.is_ascii_alphanumeric())) {
            return true;
        }
        if let Some(pool) = &azure.pool
            && pool.is_virtual_machines
            && let Some(name) = node.labels.text(labels::POOL)
        {
            let own = node.labels.text(&INSTANCE_TYPE).unwrap_or_default();
            return pool.name == Some(name.into())
                && group.instance_types.iter().any(|size| size.value.eq_ignore_ascii_case(own));
        }
        membership::owns(group, node, &[membership::AKS, ("agentpool", Some(OLD_POOL_TAG))])
    }

    fn is_kubernetes(&self, group: &NodeGroup) -> bool {
        is_on_aks(group) || group.is_unknown(Unknown::Tags) || has_sign_of_kubernetes(group)
    }

    fn discovers(&self, group: &NodeGroup, discovery: &Discovery) -> bool {
        discovery::discovers(group, discovery)
    }

    fn missing_for_discovery(&self, group: &NodeGroup, discovery: &Discovery) -> Vec<(Sym, Sym)> {
        discovery::missing_tags(group, discovery)
    }

    fn limits(&self, group: &NodeGroup, discovery: &Discovery) -> RangeInclusive<u32> {
        discovery::limits(group, discovery).unwrap_or(group.min..=group.max)
    }

    fn name_match(&self, group: &NodeGroup, logged: &str) -> Option<usize> {
        group.asg_name_prefix.filter(|prefix| logged.starts_with(prefix.as_str())).map(|prefix| prefix.len())
    }

    fn group_noun(&self) -> &'static str {
        "scale set"
    }

    fn name_endings(&self) -> &'static [&'static str] {
        &["12345678-vmss"]
    }

    fn gpu_label(&self) -> Option<Sym> {
        Some(*ACCELERATOR)
    }

    fn balancing_ignores(&self, key: &str, _: Version) -> bool {
        IGNORED_IN_BALANCING.contains(&key)
    }

    fn zoning(&self, _: &NodeGroup, version: Version) -> Zoning {
        if version.has(Change::AzureOneZone) { Zoning::Random } else { Zoning::First }
    }

    fn zonal_disks(&self) -> Option<ZonalDisks> {
        Some(ZonalDisks { provisioners: &["disk.csi.azure.com", "kubernetes.io/azure-disk"], noun: "an Azure disk" })
    }

    fn assumed_daemons(&self, group: &NodeGroup) -> &'static [AssumedDaemon] {
        if is_on_aks(group) && group.machine.bootstrap != Some(Bootstrap::Windows) { AKS_DAEMONS } else { &[] }
    }

    fn default_flags(&self, groups: &[NodeGroup]) -> Option<ServiceFlags> {
        let pools = || groups.iter().filter_map(scaled_pool);
        pools().find(|pool| !pool.profile.is_empty()).or_else(|| pools().next()).map(profile::flags)
    }

    fn kubernetes_minor(&self, group: &NodeGroup) -> Option<Sourced<u8>> {
        azure_of(group).pool.as_ref()?.kubernetes_minor.clone()
    }

    fn log_words(&self) -> &'static [&'static str] {
        &["azure_", "azure:///", "-vmss", "MICROSOFT.CONTAINERSERVICE", "Microsoft.ContainerService"]
    }

    fn commands(&self) -> Option<&'static Commands> {
        Some(&Commands {
            list_groups: "az aks nodepool list --resource-group GROUP --cluster-name CLUSTER",
            list_failures: "az monitor activity-log list --resource-group NODE_GROUP --status Failed",
            list_removals: "az monitor activity-log list --resource-group NODE_GROUP",
        })
    }
}
