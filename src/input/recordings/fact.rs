//! What a recording can say, whichever program wrote it and in whichever words.

use schemars::JsonSchema;
use serde::Serialize;

use super::fault::Quote;
use crate::model::time::{Seconds, Time};
use crate::model::workload::Id;
use crate::source::{Origin, Sym, credentials};

/// Microseconds since the Unix epoch. A log has several decisions in one second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(pub i64);

impl Instant {
    const PER_SECOND: i64 = 1_000_000;

    /// A time that is given in whole seconds goes after the log lines of that second, which it reports on.
    pub fn parse(text: &str) -> Option<Self> {
        let micros = text.parse::<jiff::Timestamp>().ok()?.as_microsecond();
        Some(Self(if text.contains('.') { micros } else { micros + Self::PER_SECOND - 1 }))
    }

    /// `2026-01-02 15:04:05.999 +0000 UTC`
    pub fn from_go(text: &str) -> Option<Self> {
        let mut words = text.split_whitespace();
        Self::parse(&format!("{}T{}{}", words.next()?, words.next()?, words.next()?))
    }

    /// Seconds or milliseconds since the epoch, told apart by size.
    pub fn from_epoch(number: f64) -> Option<Self> {
        let micros = (number * if number < 1e11 { 1e6 } else { 1e3 }) as i64;
        jiff::Timestamp::from_microsecond(micros).ok().map(|_| Self(micros))
    }

    pub fn at(second: Time) -> Self {
        Self(second.saturating_mul(Self::PER_SECOND))
    }

    pub fn last_of_second(self) -> Self {
        Self(Self::at(self.second()).0.saturating_add(Self::PER_SECOND - 1))
    }

    pub fn second(self) -> Time {
        self.0.div_euclid(Self::PER_SECOND)
    }
}

#[derive(Clone, Debug)]
pub struct Record {
    pub at: Instant,
    pub fact: Fact,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    /// The autoscaler's process began, with its version.
    Started(Sym),
    /// The autoscaler began a run of its loop.
    Loop,
    /// This other replica holds the leader lease.
    Standby(Sym),
    /// It has taken the leader lease.
    Leads,
    /// It waits for every watch to fill before its first loop.
    AwaitsCaches,
    Trouble(Trouble, Quote),
    /// The tags that discovery looks for, as its flag spells them.
    DiscoveryTags(Sym),
    HasGroups,
    NoGroups,
    /// A node that is in none of the autoscaler's groups.
    Ungrouped(Sym),
    /// A loop found no pod to help.
    NothingPending,
    /// The autoscaler leaves a pending pod out of its scale-up.
    Ignored {
        pod: Id,
        why: Ignored,
    },
    /// A simulation found no existing node for the pod.
    NoPlace(Id),
    /// Pending DaemonSet pods were left out of the scale-up, and `left` pods remain.
    DaemonPodsDropped {
        count: u32,
        left: u32,
    },

    /// The autoscaler is trying to find this pod a node.
    Unschedulable(Id),
    /// The autoscaler expects the pod to fit a node that is on its way.
    Awaits {
        pod: Id,
        group: Sym,
    },
    /// A group's template refused a pod. Older logs leave the namespace empty.
    TemplateRefused {
        pod: Id,
        group: Sym,
        predicate: Sym,
        reason: Sym,
    },
    Skipped {
        group: Sym,
        why: Skipped,
    },
    /// No group can help any pod of this loop.
    NoOptions,
    NoScaleUp {
        pod: Id,
        reasons: Sym,
    },
    ScaleUp {
        group: Sym,
        from: Option<u32>,
        to: u32,
        max: Option<u32>,
    },
    /// A scale-up whose sizes are not recorded.
    Grown {
        group: Sym,
        by: u32,
    },
    Triggered {
        pod: Id,
        group: Sym,
    },
    ScaleUpDone(Sym),
    ScaleUpFailed {
        group: Sym,
        why: Quote,
    },
    /// The scale-up that a pod triggered failed. The group is not named.
    PodScaleUpFailed {
        pod: Id,
        why: String,
    },
    /// Nodes did not register within the provision time, which is as long as this.
    TimedOut {
        group: Sym,
        after: String,
    },
    /// Machines that the cloud has and the cluster has not. They are overdue once the provision time has passed.
    Unregistered {
        group: Option<Sym>,
        count: u32,
        is_overdue: bool,
    },
    Backoff {
        group: Sym,
        /// The time of day and zone, as logged.
        until: Option<String>,
        why: String,
    },
    /// Each loop repeats the error, which may be all that a short log has of it.
    StillInBackoff {
        group: Sym,
        why: Quote,
    },
    Bounds {
        group: Sym,
        min: u32,
        max: u32,
        size: u32,
    },
    /// The desired size alone, from a scaling activity.
    Resized {
        group: Sym,
        size: u32,
    },
    Unhealthy(Sym),

    /// The autoscaler weighed a node, which therefore exists and is in one of its groups.
    NodeSeen(Sym),
    /// The autoscaler found that it could not remove a node.
    Kept {
        node: Sym,
        hold: Hold,
    },
    /// The autoscaler's simulation found room elsewhere for a node's pods.
    Removable(Sym),
    Unneeded {
        node: Sym,
        length: Seconds,
    },
    /// So many nodes are passed over because an earlier loop could not remove them.
    Unremovable(u32),
    /// No node can go in this loop, for reasons that other lines give.
    NoCandidates,
    /// When the autoscaler will look again at nodes that it could not remove.
    RecheckAt(Time),
    Removing {
        node: Sym,
        is_empty: Option<bool>,
    },
    /// The autoscaler asked the cloud to end this instance.
    Terminated(Sym),
    NodeGone {
        node: Sym,
        by: Option<Remover>,
    },
    /// A notice that the node is about to go.
    Doomed {
        node: Sym,
        by: Remover,
    },
    Cordoned(Sym),
    Launched {
        group: Sym,
        instance: Sym,
    },
    InstanceEnded {
        group: Sym,
        instance: Sym,
        by: Remover,
        /// In AWS's words.
        cause: String,
    },

    PodCreated(Id),
    PodDeleted(Id),
    /// The scheduler tried again; its words were not kept.
    StillPending(Id),
    SchedulerRefused {
        pod: Id,
        message: Sym,
    },
    Scheduled {
        pod: Id,
        node: Sym,
    },
    Rejected {
        pod: Id,
        node: Option<Sym>,
        reason: Sym,
        message: Sym,
    },
    Evicted {
        pod: Id,
        how: Eviction,
    },

    /// A kubelet could not turn graceful shutdown on.
    ShutdownOff(Quote),
    ShuttingDown,
    /// Pods outlasted the time that a graceful shutdown gives them.
    ShutdownTimedOut,
}

impl Fact {
    /// An error that we have no rule for.
    pub fn error(text: &str) -> Self {
        Self::Trouble(Trouble::Other, Quote::new(text))
    }
}

/// The name of a pod that a pasted line does not name.
pub const UNNAMED_POD: &str = "(unnamed pod)";

/// What an error does to the autoscaler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trouble {
    /// Its role forbids the resource, or else the cluster does not serve it.
    CannotList {
        resource: Sym,
        is_forbidden: bool,
        /// The wording is that of a version that waits for the list before its first loop.
        is_awaited: bool,
    },
    /// Its role forbids it the leader lease.
    NoLease,
    Crashed,
    /// The kubelet keeps restarting its container.
    Restarting,
    Unhealthy,
    NoReadyNodes,
    MaxNodes,
    /// Every scale-up fails, because this group has no template.
    StoppedByGroup(Sym),
    NoTemplate(Sym),
    LoopFailed,
    ScaleUpFailed,
    /// The cloud would not describe this managed pool.
    PoolUnread(Sym),
    /// Discovery matched this group and then dropped it.
    GroupIgnored(Sym),
    Other,
}

/// Why the autoscaler leaves a pending pod out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ignored {
    DaemonSet,
    /// It waits for a preemption on this node.
    Nominated(Sym),
    Expendable,
    TooNew,
    /// The autoscaler finds room for it on this node.
    Fits(Sym),
}

/// Why the autoscaler passed over a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skipped {
    MaxSize,
    Backoff,
    Unhealthy,
    ClusterLimit,
}

impl Skipped {
    /// From one of the reasons in a NotTriggerScaleUp Event.
    pub fn of(reason: &str) -> Option<Self> {
        const WORDS: &[(&str, Skipped)] = &[
            ("max node group size", Skipped::MaxSize),
            ("max limit reached", Skipped::MaxSize),
            ("in backoff", Skipped::Backoff),
            ("in.backoff", Skipped::Backoff),
            ("not ready for", Skipped::Unhealthy),
            ("max cluster ", Skipped::ClusterLimit),
            ("max total nodes", Skipped::ClusterLimit),
            ("exceeded quota", Skipped::ClusterLimit),
            ("cluster node count limit", Skipped::ClusterLimit),
        ];
        WORDS.iter().find(|(words, _)| reason.contains(words)).map(|(_, why)| *why)
    }
}

/// Why the autoscaler kept a node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    MinSize,
    Annotation,
    /// With the share of its busiest resource, from 0 to 1.
    Utilization(f64),
    /// Some messages leave the pod's namespace empty.
    Pod(Obstacle, Id),
    NoPlace,
}

/// Why the autoscaler would not move a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Obstacle {
    Budget,
    NotReplicated,
    Annotation,
    LocalStorage,
    System,
    FewReplicas,
    NoController,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Eviction {
    Autoscaler,
    Api,
    Preemption,
    Taint,
    Kubelet,
}

/// Who or what removed a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Remover {
    Autoscaler,
    AzRebalance,
    SpotInterruption,
    HealthCheck,
    /// An instance refresh, or the maximum instance lifetime.
    Refresh,
    /// A lower desired size, set by a policy, a schedule or a call.
    ScaleIn,
    /// A call to terminate the instance, which looks the same from the autoscaler as from a person.
    ApiCall,
    Person,
    /// The autoscaler's log covers the time, and has no removal.
    NotAutoscaler,
    Unknown,
}

/// The reasons with which a kubelet turns away a pod that is bound to it.
pub fn is_rejection(reason: &str) -> bool {
    const REASONS: &[&str] =
        &["NodeAffinity", "NodeName", "NodePorts", "TaintToleration", "NodeShutdown", "UnexpectedAdmissionError"];
    REASONS.contains(&reason) || reason.starts_with("OutOf")
}

/// Free text from a recording, with its credentials masked, cut to a length that a report can hold.
pub fn excerpt(text: &str) -> String {
    const MOST: usize = 240;
    let line = text.lines().next().unwrap_or_default().trim();
    // AWS appends an encoded copy of the request to a refusal.
    let line = credentials::mask(line.split(" Encoded authorization").next().unwrap_or(line));
    if line.len() <= MOST { line.into_owned() } else { format!("{}…", &line[..line.floor_char_boundary(MOST)]) }
}
