//! RemoveFailedPods.

use super::outcome::either;
use super::turn::Turn;
use super::{Check, Hold, Offence};
use crate::cluster::PodId;
use crate::model::pod::{ContainerList, Phase};
use crate::model::time::duration;
use crate::settings::descheduler::{Change, Failed};
use crate::source::Sym;

pub(super) fn run(turn: &mut Turn<'_>, rule: &Failed) {
    let view = turn.view;
    for (id, _) in view.pods(true).filter(|(id, _)| view.cluster.pod(*id).status.phase == Phase::Failed) {
        let pod = view.cluster.pod(id);
        let reason = pod.status.reason.or_else(|| pod.status.halts.iter().find_map(|halt| halt.reason.non_empty()));
        let why = format!("it has failed{}", reason.map(|reason| format!(" ({reason})")).unwrap_or_default());
        let holds = holds(turn, id, rule);
        turn.judge(id, Offence::new(why, [pod.origin.keys("status.phase")]), holds);
    }
}

fn holds(turn: &Turn<'_>, id: PodId, rule: &Failed) -> Vec<Hold> {
    let (view, status) = (turn.view, &turn.view.cluster.pod(id).status);
    let mut holds = Vec::new();
    if let Some(least) = rule.min_age.as_ref().filter(|least| view.age(id) < least.value) {
        let default = if least.origin.file().is_none() { " by default" } else { "" };
        let why =
            format!("it is {} old, and minPodLifetimeSeconds is {}{default}", duration(view.age(id)), least.value);
        holds.push(Hold::new(Check::PluginRule, why, [least.origin.clone()]));
    }
    holds.extend(excluded_owner(turn, id, &rule.excluded_owners));
    let halts = status.halts.iter().filter(|halt| match halt.list {
        ContainerList::Regular => true,
        ContainerList::Init => rule.init_containers,
        ContainerList::Ephemeral => false,
    });
    let own_reason = if view.has(Change::PodReasons) { status.reason } else { None };
    let mut reasons = halts.clone().map(|halt| halt.reason).chain(own_reason);
    if !rule.reasons.is_empty() && !reasons.any(|reason| rule.reasons.contains(&reason)) {
        let whose = if view.has(Change::PodReasons) { "its reason is not" } else { "no container's reason is" };
        holds.push(Hold::new(
            Check::PluginRule,
            format!("{whose} {}", either(&rule.reasons)),
            [turn.argument("reasons")],
        ));
    }
    let mut codes = halts.filter_map(|halt| halt.exit_code);
    if !rule.exit_codes.is_empty() && !codes.any(|code| rule.exit_codes.contains(&code)) {
        let why = format!("no container exited with {}", either(&rule.exit_codes));
        holds.push(Hold::new(Check::PluginRule, why, [turn.argument("exitCodes")]));
    }
    holds
}

pub(super) fn excluded_owner(turn: &Turn<'_>, id: PodId, kinds: &[Sym]) -> Option<Hold> {
    let owner =
        turn.view.cluster.spec_of(id).owners().find(|owner| kinds.iter().any(|kind| *kind == owner.kind.name()))?;
    let why = format!("excludeOwnerKinds lists its owner's kind, {}", owner.kind);
    Some(Hold::new(Check::PluginRule, why, [turn.argument("excludeOwnerKinds")]))
}
