//! RemovePodsHavingTooManyRestarts.

use super::life_time::state_among;
use super::outcome::either;
use super::turn::Turn;
use super::{Check, Hold, Offence};
use crate::model::pod::ContainerList;
use crate::settings::descheduler::{Change, Restarts};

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
            let restarts = view.restarts(id, rule);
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
