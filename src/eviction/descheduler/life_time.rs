//! PodLifeTime.

use super::Offence;
use super::turn::Turn;
use crate::cluster::PodId;
use crate::model::pod::{ContainerList, Status};
use crate::model::time::duration;
use crate::settings::descheduler::{Change, LifeTime};
use crate::source::Sym;

/// The pod's phase or the reason that one of its containers is waiting, if it is among `states`.
pub(super) fn state_among(status: &Status, states: &[Sym], is_read: impl Fn(ContainerList) -> bool) -> Option<Sym> {
    let waiting = status.halts.iter().filter(|halt| halt.exit_code.is_none() && is_read(halt.list));
    waiting.map(|halt| halt.reason).chain([format!("{:?}", status.phase).into()]).find(|state| states.contains(state))
}

pub(super) fn run(turn: &mut Turn<'_>, rule: &LifeTime) {
    let view = turn.view;
    let is_read = |list| match list {
        ContainerList::Regular => true,
        ContainerList::Init => rule.init_containers,
        ContainerList::Ephemeral => rule.ephemeral_containers,
    };
    let pods = view.pods(view.has(Change::FinishedPodsSeen)).map(|(id, _)| id);
    let mut old: Vec<PodId> = pods.filter(|id| view.age(*id) > rule.longest).collect();
    old.sort_by_cached_key(|id| turn.rank(*id));
    for id in old {
        let pod = view.cluster.pod(id);
        let reason = pod.status.reason.filter(|reason| rule.states.contains(reason));
        let state = match reason.or_else(|| state_among(&pod.status, &rule.states, is_read)) {
            Some(state) => format!("{state} and "),
            None if rule.states.is_empty() => String::new(),
            None => continue,
        };
        let why = format!("it is {state}{} old, past the limit of {}", duration(view.age(id)), duration(rule.longest));
        let origins = [pod.origin.keys("metadata.creationTimestamp"), turn.argument("maxPodLifeTimeSeconds")];
        turn.judge(id, Offence::new(why, origins), None);
    }
}
