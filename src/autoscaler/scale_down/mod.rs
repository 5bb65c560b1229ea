//! Which nodes can go, and when.

mod bookings;
mod eligibility;
mod history;
mod planner;
mod removal;
pub mod rules;
mod simulator;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::eligibility::{Utilization, ineligible};
pub use self::planner::{Planner, Removal};
pub use self::removal::{Precedents, Spent, Triage, relocate};
use crate::cluster::NodeId;

/// A node that the autoscaler has started to remove.
#[derive(Clone, Copy, Debug)]
pub struct Deletion {
    pub node: NodeId,
    pub is_drain: bool,
}

/// Why a node stays, by upstream's names. The first few concern the node, the rest one of its pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, JsonSchema)]
pub enum Reason {
    /// Ours: upstream does not look at nodes at all under `--scale-down-enabled=false`.
    ScaleDownDisabled,
    NotAutoscaled,
    NodeGroupMinSizeReached,
    CurrentlyBeingDeleted,
    ScaleDownDisabledAnnotation,
    ScaleDownUnreadyDisabled,
    NotUnderutilized,
    NoPlaceToMovePods,
    MinimalResourceLimitExceeded,
    BlockedByOnCompletionPod,
    ControllerNotFound,
    MinReplicasReached,
    NotReplicated,
    UnmovableKubeSystemPod,
    NotSafeToEvictAnnotation,
    LocalStorageRequested,
    NotEnoughPdb,
}

impl Reason {
    /// The name in plain words, for where no detail follows it.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::ScaleDownDisabled => "scale-down is off",
            Self::NotAutoscaled => "the autoscaler does not manage the node",
            Self::NodeGroupMinSizeReached => "the group is at its minimum",
            Self::CurrentlyBeingDeleted => "the node is being removed already",
            Self::ScaleDownDisabledAnnotation => "the node is annotated to stay",
            Self::ScaleDownUnreadyDisabled => "unready nodes are kept",
            Self::NotUnderutilized => "too busy to remove",
            Self::NoPlaceToMovePods => "a pod fits no other node",
            Self::MinimalResourceLimitExceeded => "the cluster is at its minimum",
            Self::BlockedByOnCompletionPod => "a pod must finish first",
            Self::ControllerNotFound => "the pod's controller is gone",
            Self::MinReplicasReached => "the pod has too few replicas",
            Self::NotReplicated => "no known controller would bring the pod back",
            Self::UnmovableKubeSystemPod => "a kube-system pod has no budget",
            Self::NotSafeToEvictAnnotation => "the pod is annotated to stay",
            Self::LocalStorageRequested => "the pod keeps data on the node",
            Self::NotEnoughPdb => "a disruption budget allows no eviction",
        }
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, f)
    }
}
