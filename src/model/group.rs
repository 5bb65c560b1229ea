//! A node group as its definition states it, whatever the format.

use serde::Serialize;

use super::resources::Resources;
use super::taint::Taint;
use crate::source::{Origin, Sym};

/// Tags under this prefix describe the template node.
pub const TEMPLATE_TAG: &str = "k8s.io/cluster-autoscaler/node-template/";

/// A value and where it is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sourced<T> {
    pub value: T,
    pub origin: Origin,
}

impl<T> Sourced<T> {
    pub fn new(value: T, origin: &Origin) -> Self {
        Self { value, origin: origin.clone() }
    }
}

/// A tag or a label. The origin is the line that holds the key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag {
    pub key: Sym,
    pub value: Sym,
    pub origin: Origin,
}

/// What the group was written in, and so what a fix to it must be written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// Our own `kind: NodeGroup`.
    #[default]
    Document,
    AwsCli,
}

/// A fact about a group that the input does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Unknown {
    /// The real node's labels.
    Labels,
    /// The real node's taints.
    Taints,
    Tags,
    Zones,
    InstanceTypes,
}

#[derive(Clone, Debug, Default)]
pub struct NodeGroup {
    /// The name that the autoscaler sees: the ASG's.
    pub name: Sym,
    /// The Terraform address.
    pub address: Option<Sym>,
    pub format: Format,
    pub origin: Origin,
    pub min: u32,
    pub max: u32,
    /// The desired size.
    pub size: u32,
    /// In the order that the ASG lists them.
    pub instance_types: Vec<Sourced<Sym>>,
    /// Sizes that replace the first type's on the template, where the group gives requirements instead of types.
    pub requirements: Option<Sourced<Resources>>,
    pub zones: Vec<Sourced<Sym>>,
    /// The tags on the ASG itself.
    pub tags: Vec<Tag>,
    /// Autoscaler tags that were put where they never reach the ASG.
    pub stray_tags: Vec<(TagPlace, Tag)>,
    pub managed: Option<Managed>,
    pub machine: Machine,
    /// The instances that the ASG lists.
    pub instance_ids: Vec<Sym>,
    pub az_rebalance_suspended: bool,
    /// What is listed here may be incomplete above, or empty.
    pub unknown: Vec<Unknown>,
}

impl NodeGroup {
    pub fn is_unknown(&self, fact: Unknown) -> bool {
        self.unknown.contains(&fact)
    }

    pub fn tag(&self, key: &str) -> Option<&Tag> {
        self.tags.iter().rev().find(|tag| tag.key == key)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagPlace {
    ManagedGroup,
    LaunchTemplate,
}

/// What `eks:DescribeNodegroup` says about an EKS managed group.
#[derive(Clone, Debug, Default)]
pub struct Managed {
    pub name: Sym,
    pub origin: Origin,
    pub labels: Vec<Tag>,
    pub taints: Vec<ManagedTaint>,
    pub tags: Vec<Tag>,
    pub disk_gib: Option<u32>,
    pub ami_type: Option<Sym>,
    pub capacity_type: Option<Sym>,
    pub version: Option<Sym>,
}

#[derive(Clone, Debug)]
pub struct ManagedTaint {
    /// With its effect in Kubernetes' spelling.
    pub taint: Taint,
    /// The autoscaler drops a taint whose value is null.
    pub has_value: bool,
    pub origin: Origin,
}

/// How a group's machines boot: what the user data tells the kubelet, and the disk.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    /// None where the user data shows no sign of Kubernetes.
    pub bootstrap: Option<Bootstrap>,
    pub labels: Vec<Tag>,
    pub taints: Vec<Sourced<Taint>>,
    pub max_pods: Option<Sourced<u32>>,
    /// The volume that pods use.
    pub disk_gib: Option<Sourced<u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bootstrap {
    /// `bootstrap.sh` on Amazon Linux 2.
    Script,
    Nodeadm,
    Bottlerocket,
}
