//! What happened, and what led to it.

use schemars::JsonSchema;
use serde::Serialize;

use crate::autoscaler::World;
use crate::autoscaler::scale_up::Loser;
use crate::autoscaler::templates::Source;
use crate::eviction::Eviction;
use crate::model::time::{Seconds, Time};
use crate::model::workload::Id;
use crate::source::{Origin, Sym};

/// Counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct EventId(pub u32);

/// The event that led to something. None for what was so at time zero.
pub type Cause = Option<EventId>;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Event {
    pub id: EventId,
    /// Seconds since time zero.
    pub t: Seconds,
    pub kind: Kind,
    pub cause: Cause,
    #[serde(flatten)]
    pub what: What,
}

/// Who took a pod or a node away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Actor {
    Autoscaler,
    Kubectl,
    Descheduler,
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:literal $variant:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* $(,)? })*) => {
        #[derive(Clone, Debug, Serialize, JsonSchema)]
        #[serde(untagged, rename_all_fields = "camelCase")]
        pub enum What {
            $($(#[$doc])* $variant { $($(#[$attribute])* $field: $type),* },)*
        }

        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
        pub enum Kind {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        impl What {
            fn kind(&self) -> Kind {
                match self {
                    $(Self::$variant { .. } => Kind::$variant,)*
                }
            }
        }
    };
}

kinds! {
    /// One of the scenario's own events.
    "scenario" Scenario { action: String, origin: Origin }
    "scale-up" ScaleUp {
        group: Sym,
        from: u32,
        to: u32,
        pods: Vec<Demand>,
        why: String,
        capped_by: Option<String>,
        /// Groups that upstream could as well have picked, at random.
        alternatives: Vec<Sym>,
        /// Why each other group lost. Where groups are balanced, only the first event has these.
        others: Vec<Loser>,
    }
    /// The nodes never came, and the group is left alone for `backoff` seconds.
    "scale-up-failed" ScaleUpFailed {
        group: Sym,
        from: u32,
        to: u32,
        backoff: Seconds,
        /// The cloud reported the failure. Otherwise the autoscaler timed out.
        reported: bool,
    }
    /// The autoscaler gave up on machines that had no Node, and lowered the group's size.
    "machines-removed" MachinesRemoved { group: Sym, from: u32, to: u32, why: String }
    "launch-failed" LaunchFailed {
        group: Sym,
        missing: u32,
        /// What in the group's definition keeps its nodes from coming. Otherwise the cloud has no capacity.
        why: Option<String>,
    }
    "node-ready" NodeReady { node: Sym, group: Option<Sym>, zone: Option<Sym> }
    "node-not-ready" NodeNotReady { node: Sym, why: String }
    /// A machine was terminated, and not by the autoscaler.
    "node-removed" NodeRemoved { node: Sym, group: Option<Sym>, why: String }
    "template" Template { group: Sym, source: Source, node: Option<Sym> }
    "autoscaler-halted" Halted { why: String }
    "pod-scheduled" PodScheduled { pod: Id, workload: Id, node: Sym, daemon_set: bool }
    /// The first pod of its kind that found no node.
    "pod-pending" PodPending { pod: Id, workload: Id, why: String }
    /// A pod was removed without the eviction API, so no budget had a say.
    "pod-deleted" PodDeleted { pod: Id, workload: Id, node: Option<Sym>, daemon_set: bool, why: String }
    "pod-failed" PodFailed { pod: Id, workload: Id, node: Sym, reason: Sym, message: String }
    "drain-started" DrainStarted { node: Sym, by: Actor, why: String, alternatives: Vec<Sym> }
    "evict" Evict {
        #[serde(flatten)]
        eviction: Box<Eviction>,
        node: Sym,
        by: Actor,
        /// Where its replacement was scheduled.
        to: Option<Sym>,
        /// The descheduler's plugin and reason.
        why: Option<String>,
    }
    /// A descheduler plugin objects to a pod, and a check keeps it all the same. Said once for each pod.
    "pod-kept" PodKept { pod: Id, workload: Id, why: String }
    "drain-failed" DrainFailed { node: Sym, by: Actor, why: String }
    /// kubectl has emptied the node, which stays cordoned.
    "drained" Drained { node: Sym }
    /// The autoscaler terminated a machine.
    "scale-down" ScaleDown { group: Sym, node: Sym, from: u32, to: u32, why: String }
}

/// Pods that a scale-up is for.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Demand {
    pub workload: Id,
    pub count: u32,
}

/// A value from `t` on.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Sample {
    pub t: Seconds,
    pub value: usize,
}

#[derive(Clone, Default)]
pub struct Trace {
    pub zero: Time,
    pub events: Vec<Event>,
    pub pending: Vec<Sample>,
    /// The desired size of each group, in the order of the groups.
    pub sizes: Vec<Vec<Sample>>,
}

impl Trace {
    pub(super) fn new(world: &World) -> Self {
        let sizes =
            world.groups.values().iter().map(|group| vec![Sample { t: 0, value: group.size as usize }]).collect();
        Self { zero: world.now, sizes, ..Self::default() }
    }

    pub(super) fn add(&mut self, now: Time, cause: Cause, what: What) -> EventId {
        let id = EventId(self.events.len() as u32 + 1);
        self.events.push(Event { id, t: now - self.zero, kind: what.kind(), cause, what });
        id
    }

    pub fn get(&self, id: EventId) -> Option<&Event> {
        self.events.get((id.0 as usize).checked_sub(1)?)
    }

    /// Notes where the replacement of an evicted pod went.
    pub(super) fn note_landing(&mut self, eviction: EventId, node: Sym) {
        if let What::Evict { to, .. } = &mut self.events[eviction.0 as usize - 1].what {
            to.get_or_insert(node);
        }
    }

    /// An event and those that led to it, earliest first. An event has one cause, so they form a line.
    pub fn chain(&self, last: Cause) -> Vec<&Event> {
        let mut chain: Vec<&Event> =
            std::iter::successors(last.and_then(|id| self.get(id)), |event| self.get(event.cause?)).collect();
        chain.reverse();
        chain
    }

    pub(super) fn sample(&mut self, world: &World) {
        let t = world.now - self.zero;
        let note = |series: &mut Vec<Sample>, value: usize| {
            if series.last().is_none_or(|last| last.value != value) {
                series.push(Sample { t, value });
            }
        };
        note(&mut self.pending, world.cluster.pending_count());
        self.sizes.iter_mut().zip(world.groups.values()).for_each(|(series, group)| note(series, group.size as usize));
    }
}
