//! Pods. What identical pods share is a `PodClass`, held once.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::device::DeviceRequest;
use super::gap;
use super::labels::Labels;
use super::resources::{Resource, Resources};
use super::selector::{NodeSelector, NodeTerm, Selector};
use super::storage::Volume;
use super::taint::Toleration;
use super::time::{Seconds, Time};
use super::workload::Kind;
use crate::source::{Origin, Sym};

/// The annotation that marks a static pod's copy in the API server.
pub const MIRROR: &str = "kubernetes.io/config.mirror";
pub const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
pub const SAFE_VOLUMES: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
pub const SYSTEM_NODE_CRITICAL: i32 = 2_000_001_000;
pub const SYSTEM_CLUSTER_CRITICAL: i32 = 2_000_000_000;

/// A pod in the input.
#[derive(Clone, Debug)]
pub struct Pod {
    pub name: Sym,
    pub class: Arc<PodClass>,
    /// `spec.nodeName`.
    pub node: Option<Sym>,
    /// The node that a DaemonSet made this pod for.
    pub target: Option<Sym>,
    pub status: Status,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Status {
    pub phase: Phase,
    pub ready: bool,
    pub created: Option<Time>,
    /// When a terminating pod's grace period ends.
    pub deleted: Option<Time>,
    /// The node on which the scheduler has preempted pods for this one.
    pub nominated: Option<Sym>,
    /// Why a pod has failed, such as `OutOfpods`.
    pub reason: Option<Sym>,
    /// Summed over its regular containers.
    pub restarts: u32,
    pub init_restarts: u32,
    /// When the kubelet took the pod on.
    pub started: Option<Time>,
    /// Its containers that are not running.
    pub halts: &'static [Halt],
}

/// Why a container is waiting, or how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Halt {
    pub list: ContainerList,
    pub reason: Sym,
    /// None for a container that is waiting.
    pub exit_code: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ContainerList {
    Regular,
    Init,
    Ephemeral,
}

impl Halt {
    /// A cluster has few distinct lists of these, so holding each once keeps `Status` small and `Copy`.
    pub fn intern(halts: Vec<Self>) -> &'static [Self] {
        static KNOWN: LazyLock<Mutex<FxHashSet<&'static [Halt]>>> = LazyLock::new(Mutex::default);
        if halts.is_empty() {
            return &[];
        }
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        known.get(&halts[..]).copied().unwrap_or_else(|| {
            let halts = &*halts.leak();
            known.insert(halts);
            halts
        })
    }
}

/// The quality-of-service class, the first to be evicted first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Qos {
    #[default]
    BestEffort,
    Burstable,
    Guaranteed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Phase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    Unknown,
}

impl Phase {
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

/// The controller named in `ownerReferences`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Owner {
    pub kind: Kind,
    pub name: Sym,
    /// False for a custom resource that borrows a built-in kind's name, as OpenKruise's StatefulSet does.
    pub built_in: bool,
}

/// A pod's labels and spec after the API server's defaulting: everything but its name, node and status.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodClass {
    pub namespace: Sym,
    pub labels: Labels,
    /// Only those that the autoscaler, the descheduler or the kubelet read.
    pub annotations: Labels,
    pub owner: Option<Owner>,
    /// The `ownerReferences` that are not its controller.
    pub other_owners: Vec<Owner>,
    /// The operator's role that a pod in the input was made for, as a workload's kind and name.
    pub role: Option<Owner>,
    /// The name of a pod that has no owner. Such a pod is a class of its own, with its own origin.
    pub bare_name: Option<Sym>,
    /// The pod or the pod template: the object that has `metadata` and `spec`.
    pub origin: Origin,
    /// Whether a reference to an absent object can be called missing rather than unknown.
    pub from_dump: bool,

    /// `spec.nodeName` in a controller's template.
    pub node_name: Option<Sym>,
    pub placement: Placement,
    pub preferred_nodes: Vec<(i32, NodeTerm)>,
    pub tolerations: Vec<Toleration>,
    pub affinity: Vec<PodTerm>,
    pub anti_affinity: Vec<PodTerm>,
    /// Anti-affinity has a negative weight.
    pub preferred_pods: Vec<(i32, PodTerm)>,
    pub spread: Vec<Spread>,
    pub ports: Vec<HostPort>,
    pub volumes: Vec<Volume>,

    /// What the scheduler charges to a node, one of `pods` included.
    pub requests: Resources,
    /// The sum over regular containers alone, which older autoscalers use in places.
    pub container_requests: Resources,
    pub containers: Vec<Container>,
    pub overhead: Resources,
    /// `spec.resources.requests`, which replace the containers'.
    pub pod_requests: Resources,
    pub qos: Qos,
    pub has_resource_claims: bool,
    pub devices: Vec<DeviceRequest>,
    /// What it is given on its way to the scheduler, each with what asks for that.
    pub additions: Vec<(Addition, Origin)>,

    pub priority: i32,
    pub priority_class: Option<Sym>,
    /// That class is not in the input.
    pub is_priority_assumed: bool,
    pub never_preempts: bool,
    pub grace_period: Seconds,
    /// The longest initial delay of a readiness or startup probe.
    pub ready_delay: Seconds,
    pub gates: Vec<Sym>,
    /// Why no verdict on this pod can be certain: a field that we do not model, or an absent object.
    pub gaps: Vec<(gap::Cause, Origin)>,
}

/// Something that a pod has and its manifest does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Addition {
    /// The labels and tolerations of one of Kueue's flavors.
    Flavor(Sym),
    /// One of a resource, and who adds it to which pods.
    Request { resource: Resource, by: &'static str, to: &'static str },
}

impl Addition {
    pub fn resource(self) -> Option<Resource> {
        if let Self::Request { resource, .. } = self { Some(resource) } else { None }
    }
}

impl std::fmt::Display for Addition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Flavor(name) => write!(f, "Kueue adds the labels and tolerations of ResourceFlavor {name}"),
            Self::Request { resource, by, to } => write!(f, "{by} adds a request for {resource} to {to}"),
        }
    }
}

/// `nodeSelector` and required node affinity; both must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Placement {
    pub selector: Labels,
    pub affinity: Option<NodeSelector>,
}

impl Placement {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.selector.is_empty() && self.affinity.is_none()
    }

    #[inline]
    pub fn matches(&self, name: Sym, labels: &Labels) -> bool {
        self.selector.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.affinity.as_ref().is_none_or(|affinity| affinity.matches(name, labels))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Container {
    pub name: Sym,
    pub image: Sym,
    pub role: Role,
    /// Its position in `containers` or `initContainers`.
    pub index: usize,
    pub requests: Resources,
    /// The requests that the manifest states, as opposed to those taken from limits or a LimitRange.
    pub written_requests: Resources,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Regular,
    Init,
    /// An init container that keeps running.
    Sidecar,
}

/// A set of pods, picked by namespace and labels.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodSet {
    pub namespaces: Vec<Sym>,
    pub namespace_selector: Option<Selector>,
    /// None matches no pod.
    pub selector: Option<Selector>,
}

/// A pod affinity or anti-affinity term.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodTerm {
    pub pods: PodSet,
    pub topology_key: Sym,
}

/// A topology spread constraint.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spread {
    pub term: PodTerm,
    pub max_skew: u32,
    pub min_domains: u32,
    /// `DoNotSchedule` rather than `ScheduleAnyway`.
    pub required: bool,
    pub honor_affinity: bool,
    pub honor_taints: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPort {
    pub port: u16,
    pub protocol: Protocol,
    /// None for every address.
    pub ip: Option<Sym>,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Protocol {
    #[default]
    #[serde(alias = "")]
    Tcp,
    Udp,
    Sctp,
}

impl HostPort {
    pub fn conflicts(&self, other: &Self) -> bool {
        (self.port, self.protocol) == (other.port, other.protocol)
            && (self.ip.is_none() || other.ip.is_none() || self.ip == other.ip)
    }
}

impl PodClass {
    /// The origin of a field of the pod's spec, such as `affinity.podAffinity`.
    pub fn spec_origin(&self, dotted: &str) -> Origin {
        self.origin.key("spec").keys(dotted)
    }

    pub fn annotation_origin(&self, key: &str) -> Origin {
        self.origin.keys("metadata.annotations").key(key)
    }

    /// The line that contributes most to a request.
    pub fn request_origin(&self, resource: Resource) -> Origin {
        if let Some((_, origin)) = self.additions.iter().find(|(addition, _)| addition.resource() == Some(resource)) {
            return origin.clone();
        }
        let largest = self.containers.iter().rev().max_by_key(|container| container.requests.get(resource));
        match largest {
            Some(container) if self.pod_requests.find(resource).is_none() => {
                let list = if container.role == Role::Regular { "containers" } else { "initContainers" };
                let field = if container.written_requests.find(resource).is_some() { "requests" } else { "limits" };
                self.spec_origin(list).index(container.index).key("resources").key(field).key(resource.name())
            }
            _ => self.spec_origin("resources.requests").key(resource.name()),
        }
    }

    /// Every `ownerReference`, controller or not.
    pub fn owners(&self) -> impl Iterator<Item = Owner> + '_ {
        self.owner.into_iter().chain(self.other_owners.iter().copied())
    }

    pub fn is_owned_by(&self, kind: Kind) -> bool {
        self.owner.is_some_and(|owner| owner.kind == kind)
    }

    /// As the autoscaler sees it, which an annotation can make it do.
    pub fn is_daemon(&self) -> bool {
        self.is_owned_by(Kind::DaemonSet)
            || self.annotations.text("cluster-autoscaler.kubernetes.io/daemonset-pod") == Some("true")
    }

    /// The API server's copy of a static pod.
    pub fn is_mirror(&self) -> bool {
        self.annotations.text(MIRROR).is_some()
    }
}
