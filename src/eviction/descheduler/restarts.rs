//! RemovePodsHavingTooManyRestarts.

use super::life_time::state_among;
use super::turn::{Turn, either};
use super::{Check, Hold, Offence};
use crate::model::pod::{ContainerList, Status};
use crate::settings::descheduler::{Change, Restarts};

pub(super) fn count(status: &Status, rule: &Restarts) -> u32 {
    status.restarts.saturating_add(if rule.init_containers { status.init_restarts } else { 0 })
}

pub(super) fn run(turn: &mut Turn<'_>, rule: &Restarts) {
    let view = turn.view;
    let is_read = |list| match list {
        ContainerList::Regular => true,
        ContainerList::Init => rule.init_containers && view.has(Change::InitStates),
        ContainerList::Ephemeral => false,
    };
    for state in &view.nodes {
        for id in turn.ranked(state.id, view.has(Change::FinishedPodsSeen)) {
            let pod = view.cluster.pod(id);
            let restarts = count(&pod.status, rule);
            if restarts < rule.threshold {
                continue;
            }
            let offence = Offence::new(
                format!("its restart count is {restarts}, and podRestartThreshold is {}", rule.threshold),
                [pod.origin.keys("status.containerStatuses"), turn.argument("podRestartThreshold")],
            );
            let is_spared = !rule.states.is_empty() && state_among(&pod.status, &rule.states, is_read).is_none();
            let why = || format!("its state is not {}", either(&rule.states));
            let hold = is_spared.then(|| Hold::new(Check::PluginRule, why(), [turn.argument("states")]));
            turn.judge(id, offence, hold);
        }
    }
}
