//! How the autoscaler empties a node: band by band, everything in a band at once.

use std::collections::VecDeque;

use super::{Refusal, csi};
use crate::autoscaler::scale_down::Deletion;
use crate::cluster::{Cluster, PodId};
use crate::model::pod::PodClass;
use crate::model::time::{Seconds, Time};
use crate::settings::Settings;

const RETRY: Seconds = 10;
const POLL: Seconds = 5;
/// How long after the grace period the autoscaler still waits for a pod.
const HEADROOM: Seconds = 30;

/// One call to the eviction API.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub pod: PodId,
    pub grace: Seconds,
    /// Its failure does not fail the drain, and nobody waits for the pod to go.
    pub best_effort: bool,
    /// Evictions that share a step are sent at once. Steps count from 1.
    pub step: u32,
    /// The flag or setting that `grace` comes from, where it is not the pod's own.
    pub grace_limit: &'static str,
    /// For a CSI driver: a pod that is still to stop, and that needs it to unmount.
    pub needed_by: Option<PodId>,
}

/// The longest grace period that a scale-down gives a pod of this priority, and the flag that sets it. Zero is no limit.
pub fn grace_limit(settings: &Settings, priority: i32) -> (Seconds, &'static str) {
    let bands = &settings.down.drain_priorities;
    match bands.iter().rfind(|(least, _)| *least <= priority).or(bands.first()) {
        Some((_, grace)) => (*grace, "--drain-priority-config"),
        None => (settings.down.max_grace_period, "--max-graceful-termination-sec"),
    }
}

/// Which of the bands of `--drain-priority-config` a pod is in. The lower ones are evicted first.
pub fn band(settings: &Settings, priority: i32) -> usize {
    settings.down.drain_priorities.iter().rposition(|(least, _)| *least <= priority).unwrap_or(0)
}

/// Whether the removal of its node evicts the pod. One that is no drain is of an empty node.
pub fn is_evicted(settings: &Settings, pod: &PodClass, is_drain: bool) -> bool {
    match pod.annotations.text("cluster-autoscaler.kubernetes.io/enable-ds-eviction") {
        _ if pod.is_mirror() || pod.priority < settings.expendable_cutoff => false,
        _ if !pod.is_daemon() => is_drain,
        Some(choice) => choice == "true",
        None if is_drain => settings.down.evict_daemons_from_occupied,
        None => settings.down.evict_daemons_from_empty,
    }
}

/// The cluster as the drain acts on it: the simulation, or a forecast.
pub trait Api {
    fn evict(&mut self, request: Request) -> Result<(), Refusal>;
    fn is_gone(&self, pod: PodId) -> bool;
}

pub enum Progress {
    CallAgain(Time),
    Done,
    Failed(Failure),
}

#[derive(Clone, Copy)]
pub enum Failure {
    Refused(PodId, Refusal),
    StillThere(PodId),
}

impl Failure {
    pub fn describe(self, cluster: &Cluster) -> String {
        match self {
            Self::Refused(pod, refusal) => {
                format!("{} was never evicted: {}", cluster.pod(pod).id, refusal.describe(cluster))
            }
            Self::StillThere(pod) => format!("{} did not stop in time", cluster.pod(pod).id),
        }
    }

    pub fn way_out(self) -> &'static str {
        match self {
            Self::Refused(_, refusal) => refusal.way_out(),
            Self::StillThere(_) => "give the drain a longer grace period, and keep the node for as long",
        }
    }
}

#[derive(Clone)]
struct Band {
    longest_grace: Seconds,
    /// Not yet evicted.
    requests: Vec<Request>,
    awaited: Vec<PodId>,
}

#[derive(Clone)]
pub struct Actuation {
    bands: VecDeque<Band>,
    /// When the current band's evictions, or the wait after them, give up.
    deadline: Option<Time>,
    step: u32,
    eviction_time: Seconds,
}

impl Actuation {
    /// The first `advance` is due `delay_after_taint` after the node was tainted.
    pub fn new(cluster: &Cluster, deletion: Deletion, settings: &Settings) -> Self {
        let down = &settings.down;
        let by_priority = !down.drain_priorities.is_empty();
        let limits = if by_priority { down.drain_priorities.clone() } else { vec![(i32::MAX, down.max_grace_period)] };
        let mut bands: Vec<Band> =
            limits.iter().map(|(_, grace)| Band { longest_grace: *grace, requests: vec![], awaited: vec![] }).collect();
        for id in cluster.pods_on(deletion.node) {
            let pod = cluster.spec_of(id);
            if is_evicted(settings, pod, deletion.is_drain) {
                let band = &mut bands[band(settings, pod.priority)];
                let grace =
                    if band.longest_grace > 0 { pod.grace_period.min(band.longest_grace) } else { pod.grace_period };
                let best_effort = pod.is_daemon() && !(by_priority && deletion.is_drain);
                let (_, grace_limit) = grace_limit(settings, pod.priority);
                band.requests.push(Request { pod: id, grace, best_effort, step: 0, grace_limit, needed_by: None });
                if !best_effort {
                    band.awaited.push(id);
                }
            }
        }
        bands.retain(|band| !band.requests.is_empty());
        let mut still_to_stop: Vec<PodId> = Vec::new();
        for band in bands.iter_mut().rev() {
            still_to_stop.extend(&band.awaited);
            for request in &mut band.requests {
                request.needed_by = csi::needed_by(cluster, request.pod, still_to_stop.iter().copied());
            }
        }
        bands.iter_mut().for_each(|band| band.requests.sort_by_key(|request| request.best_effort));
        Self { bands: bands.into(), deadline: None, step: 0, eviction_time: down.max_eviction_time }
    }

    pub fn advance(&mut self, api: &mut impl Api, now: Time) -> Progress {
        while let Some(band) = self.bands.front_mut() {
            if !band.requests.is_empty() {
                let deadline = *self.deadline.get_or_insert(now + self.eviction_time);
                let (before, step, mut refused) = (band.requests.len(), self.step + 1, None);
                band.requests.retain(|request| {
                    let refusal = api.evict(Request { step, ..*request }).err();
                    if refused.is_none() && !request.best_effort {
                        refused = refusal.map(|refusal| Failure::Refused(request.pod, refusal));
                    }
                    refusal.is_some()
                });
                self.step += u32::from(band.requests.len() < before);
                if !band.requests.is_empty() && now + RETRY < deadline {
                    return Progress::CallAgain(now + RETRY);
                }
                if let Some(failure) = refused {
                    return Progress::Failed(failure);
                }
                band.requests.clear();
                self.deadline = Some(now + band.longest_grace + HEADROOM);
            }
            match band.awaited.iter().find(|pod| !api.is_gone(**pod)) {
                Some(pod) if self.deadline.is_some_and(|deadline| now >= deadline) => {
                    return Progress::Failed(Failure::StillThere(*pod));
                }
                Some(_) => return Progress::CallAgain(now + POLL),
                None => (self.bands.pop_front(), self.deadline = None),
            };
        }
        Progress::Done
    }
}
