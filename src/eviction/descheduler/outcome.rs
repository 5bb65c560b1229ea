//! What a pass did, and why.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::cluster::PodId;
use crate::settings::descheduler::Plugin;
use crate::source::Origin;

#[derive(Clone, Debug, Default)]
pub struct Pass {
    /// In order. The API has granted each of them.
    pub evictions: Vec<Evicted>,
    /// Pods that a plugin found fault with and that no plugin evicted, once for each such plugin.
    pub kept: Vec<Kept>,
    pub notes: Vec<Note>,
}

#[derive(Clone, Debug)]
pub struct Evicted {
    pub pod: PodId,
    pub plugin: Plugin,
    pub why: String,
    pub origins: Vec<Origin>,
}

#[derive(Clone, Debug)]
pub struct Kept {
    pub pod: PodId,
    pub plugin: Plugin,
    /// The words of all its holds.
    pub why: String,
    pub offence: Offence,
    /// Never empty. Any one of them keeps the pod.
    pub holds: Vec<Hold>,
}

/// Why a plugin, or the whole pass, did nothing.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Note {
    pub plugin: Option<Plugin>,
    pub text: String,
    pub origin: Origin,
}

/// What a plugin has against a pod.
#[derive(Clone, Debug)]
pub struct Offence {
    pub why: String,
    pub origins: Vec<Origin>,
}

impl Offence {
    pub(super) fn new(why: String, origins: impl IntoIterator<Item = Origin>) -> Self {
        Self { why, origins: origins.into_iter().collect() }
    }
}

/// A check that keeps a pod.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hold {
    pub check: Check,
    pub why: String,
    pub origins: Vec<Origin>,
    /// What would lift it, and what that costs.
    pub fix: Option<String>,
    /// Upstream might have taken this pod in place of one that we evict.
    pub by_chance: bool,
}

impl Hold {
    pub(super) fn new(check: Check, why: impl Into<String>, origins: impl IntoIterator<Item = Origin>) -> Self {
        let origins = origins.into_iter().filter(|origin| origin.file().is_some()).collect();
        Self { check, why: why.into(), origins, fix: Some(check.way_out().to_owned()), by_chance: false }
    }

    pub(super) fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    pub(super) fn by_chance(self, by_chance: bool) -> Self {
        Self { by_chance, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub enum Check {
    Namespaces,
    LabelSelector,
    /// One of the plugin's own arguments, or a rule built into it.
    PluginRule,
    /// A test for a destination that the plugin makes whatever `nodeFit` says.
    #[serde(rename = "OwnFitCheck")]
    OwnFit,
    /// The plugin reaches its goal without this pod.
    Enough,
    NoEvictionPolicy,
    StaticPod,
    Terminating,
    SystemCriticalPods,
    PriorityThreshold,
    BarePod,
    PodsWithLocalStorage,
    DaemonSetPods,
    #[serde(rename = "PodsWithPVC")]
    PodsWithPvc,
    #[serde(rename = "PodsWithoutPDB")]
    PodsWithoutPdb,
    PodsWithResourceClaims,
    MinReplicas,
    MinPodAge,
    NodeFit,
    EvictionLimit,
    PodDisruptionBudget,
}

impl Check {
    /// The name in plain words.
    pub fn meaning(self) -> &'static str {
        self.words().0
    }

    /// For a hold that knows of no narrower way.
    pub(super) fn way_out(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        const UNPROTECT: &str = "turn that protection off, which exposes every such pod";
        match self {
            Self::Namespaces => ("out of scope", "widen the plugin's namespaces, which exposes every pod there"),
            Self::LabelSelector => ("not selected", "widen that labelSelector, which exposes every pod that it adds"),
            Self::PluginRule => ("the plugin's arguments", "widen that argument, which exposes every pod like it"),
            Self::OwnFit => {
                ("nowhere to go", "pay for a node that takes it, or delete the pod and risk its being Pending")
            }
            Self::Enough => ("others go instead", "nothing is needed, since the plugin reaches its goal without it"),
            Self::NoEvictionPolicy => {
                ("annotated to stay", "let it finish, or remove its annotation, which lets a pass kill it mid-run")
            }
            Self::StaticPod => ("the kubelet owns it", "remove its manifest from the node, which ends it for good"),
            Self::Terminating => ("stopping already", "wait: it is on its way out"),
            Self::SystemCriticalPods => ("critical to the cluster", UNPROTECT),
            Self::PriorityThreshold => {
                ("too high a priority", "raise priorityThreshold, which exposes every pod below it")
            }
            Self::BarePod => {
                ("no owner", "run it under a Job or a Deployment, which starts it afresh after an eviction")
            }
            Self::PodsWithLocalStorage => ("data on the node", UNPROTECT),
            Self::DaemonSetPods => {
                ("tied to its node", "delete the pod, which its DaemonSet starts again on the same node")
            }
            Self::PodsWithPvc => ("has a volume claim", UNPROTECT),
            Self::PodsWithoutPdb => ("no disruption budget", UNPROTECT),
            Self::PodsWithResourceClaims => ("claims devices", UNPROTECT),
            Self::MinReplicas => ("too few replicas", "pay for more replicas, or lower minReplicas for every workload"),
            Self::MinPodAge => ("too young", "wait, or lower minPodAge and have new pods evicted sooner"),
            Self::NodeFit => (
                "fits no other node",
                "pay for a node that takes it, or set nodeFit: false, which leaves its replacement Pending until one comes",
            ),
            Self::EvictionLimit => {
                ("the pass's limit", "wait for the next pass, or raise that limit and have more pods down at once")
            }
            Self::PodDisruptionBudget => (
                "its budget allows no eviction",
                "wait for a replica to be Ready, or loosen the budget and have more replicas down at once",
            ),
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// `a, b or c`.
pub(super) fn either(items: &[impl ToString]) -> String {
    match items {
        [] => "nothing".to_owned(),
        [only] => only.to_string(),
        [rest @ .., last] => {
            format!("{} or {}", rest.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "), last.to_string())
        }
    }
}
