//! How a group's machines boot.

use super::{Sourced, Tag};
use crate::model::resources::{Resource, Resources};
use crate::model::taint::Taint;
use crate::source::{Origin, Sym};

/// What the user data tells the kubelet, and the disk.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    /// None where the user data shows no sign of Kubernetes.
    pub bootstrap: Option<Bootstrap>,
    pub labels: Vec<Tag>,
    pub taints: Vec<Sourced<Taint>>,
    /// Those of `labels` that make the kubelet exit.
    pub refused_labels: Vec<Tag>,
    pub max_pods: Option<Sourced<u32>>,
    /// nodeadm's `maxPodsExpression`, in CEL.
    pub max_pods_expression: Option<Sourced<Sym>>,
    pub pods_per_core: Option<Sourced<u32>>,
    /// How many cpus are turned on, where that is not left to the instance type.
    pub cpus: Option<Sourced<u32>>,
    /// How many whole cpus are kept from pods, in place of any reserved amount.
    pub reserved_cpus: Option<u32>,
    pub efa: Option<Sourced<Efa>>,
    /// Such as `10.0.20348`.
    pub windows_build: Option<Sym>,
    /// The volume that pods use.
    pub disk_gib: Option<Sourced<u32>>,
    /// Allocatable as the user has measured it. Later entries win.
    pub measured: Vec<Measured>,
    /// Labels whose value is worked out at boot.
    pub computed_labels: Vec<Sym>,
    /// Amounts that replace the image's own `kube-reserved`.
    pub kube_reserved: Resources,
    pub system_reserved: Resources,
    /// The hard eviction thresholds, where they replace the image's.
    pub memory_threshold: Option<Threshold>,
    pub disk_threshold: Option<Threshold>,
    /// Resources of which the node's share is set in a way that we cannot follow.
    pub unclear: Vec<Resource>,
    /// The names of settings that shape the node in a way that we do not model. What each may change belongs in
    /// `unclear` or `computed_labels` too, so that a node of the group can settle it.
    pub unmodelled: Vec<Sourced<Sym>>,
    /// The names of settings that can keep a pod that fits from running, and that we do not model. No node settles them.
    pub hindrances: Vec<Sourced<Sym>>,
    /// The launch template names an image, so EKS does not set the pod limit.
    pub custom_image: bool,
    pub cni: Cni,
}

impl Machine {
    /// Notes a setting that we do not model, with the resources that it may change.
    pub fn leave_unmodelled(&mut self, name: &str, origin: &Origin, changed: &[Resource]) {
        if self.unmodelled.iter().all(|known| known.value != name) {
            self.unmodelled.push(Sourced::new(name.into(), origin));
        }
        self.unclear.extend_from_slice(changed);
    }

    pub fn add_hindrance(&mut self, name: &str, origin: &Origin) {
        if self.hindrances.iter().all(|known| known.value != name) {
            self.hindrances.push(Sourced::new(name.into(), origin));
        }
    }

    /// Under these policies the kubelet rejects a pod whose cpus and devices it cannot align on a NUMA node.
    pub fn set_topology_policy(&mut self, policy: &str, origin: &Origin) {
        let policy = policy.to_lowercase().replace('_', "-");
        if policy == "restricted" || policy == "single-numa-node" {
            self.add_hindrance(&format!("the topology manager's policy {policy}"), origin);
        }
    }
}

/// The labels under Kubernetes' own domains that a kubelet may give its node.
const KUBELET_LABELS: &[&str] = &[
    "kubernetes.io/hostname",
    "kubernetes.io/arch",
    "kubernetes.io/os",
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/os",
    "beta.kubernetes.io/instance-type",
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
];

/// Whether the kubelet exits at start with this key in `--node-labels`.
pub fn kubelet_refuses(key: &str) -> bool {
    let Some((domain, _)) = key.split_once('/') else { return false };
    let is_under = |parent: &str| domain.strip_suffix(parent).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'));
    let is_allowed =
        is_under("kubelet.kubernetes.io") || is_under("node.kubernetes.io") || KUBELET_LABELS.contains(&key);
    (is_under("kubernetes.io") || is_under("k8s.io")) && !is_allowed
}

/// How many Elastic Fabric Adapters a machine has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Efa {
    Count(u32),
    /// As many as every type of the group can take.
    Most,
}

/// What a real node was seen to have for pods, which beats our arithmetic.
#[derive(Clone, Debug)]
pub struct Measured {
    /// None for every type of the group.
    pub instance_type: Option<Sym>,
    pub resource: Resource,
    pub amount: Sourced<i64>,
}

impl Measured {
    pub fn each(instance_type: Option<Sym>, amounts: &Resources, origin: &Origin) -> Vec<Self> {
        let one = |(resource, amount): (Resource, i64)| Self {
            instance_type,
            resource,
            amount: Sourced::new(amount, &origin.key(resource.name())),
        };
        amounts.iter().map(one).collect()
    }
}

/// An amount that the kubelet keeps free.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threshold {
    Bytes(i64),
    Percent(f64),
}

/// The VPC CNI's settings that shape a node. The first two change the pod limit which EKS gives a managed group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cni {
    pub prefix_delegation: bool,
    pub custom_networking: bool,
    /// Nodes get a trunk interface, for pods that have security groups of their own.
    pub pod_eni: bool,
}

impl Cni {
    /// Turns on what another source has on.
    pub fn add(&mut self, other: Self) {
        self.prefix_delegation |= other.prefix_delegation;
        self.custom_networking |= other.custom_networking;
        self.pod_eni |= other.pod_eni;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bootstrap {
    /// `bootstrap.sh` on Amazon Linux 2.
    Script,
    Nodeadm,
    Bottlerocket,
    /// `Start-EKSBootstrap.ps1`.
    Windows,
    /// It starts a kubelet in a way that we do not read.
    Other,
}
