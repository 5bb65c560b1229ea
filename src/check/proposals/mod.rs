//! Tries each proposal in memory, and turns the first that holds into the finding's fix.

mod costs;

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::edit::{Change, GroupEdit, PodEdit, Proposal};
use super::finding::{Finding, Scope, Severity};
use super::fixes;
use super::rules::{self, RULES};
use super::words::listed;
use crate::autoscaler::Autoscaler;
use crate::cluster::GroupId;
use crate::judge::Judge;
use crate::judge::fit::{GroupOutcome, PodProbe};
use crate::judge::group::GroupNodes;
use crate::judge::outcome::Outcome;
use crate::judge::replicas;
use crate::judge::workload::Workload;
use crate::model::pod::{PodClass, SAFE_TO_EVICT};
use crate::model::workload::{Id, Kind};

/// What a change to a group does to the whole cluster.
#[derive(Default)]
struct Effect {
    /// The group rules that still fire on it.
    on_group: Vec<&'static str>,
    /// For each workload whose outcome changed, the rules that fire on it.
    on_workloads: FxHashMap<usize, Vec<(&'static str, Severity)>>,
    /// The workloads whose outcome changed, with the new outcome of each of their pods.
    by_group: Vec<(usize, Vec<GroupOutcome>)>,
    adds_error: bool,
    /// The rules that warn of the group, or of a workload that had no error, and did not before.
    new_warnings: Vec<&'static str>,
    /// Workloads that had an error, and now have another.
    still_stuck: Vec<Id>,
}

/// What is left to say of a proposal that clears its finding.
#[derive(Default)]
struct Drawbacks {
    new_warnings: Vec<&'static str>,
    still_stuck: Vec<Id>,
}

struct Bench<'a> {
    judge: &'a mut Judge,
    positions: FxHashMap<(Kind, Id), usize>,
    /// Many workloads wait on the same tag.
    effects: FxHashMap<(GroupId, Vec<GroupEdit>), Arc<Effect>>,
    /// The edits offered so far. People apply several fixes at once, so each must hold beside the others too.
    offered: FxHashMap<GroupId, Vec<GroupEdit>>,
    /// The workloads as all of those edits, to every group, leave them.
    joint: FxHashMap<usize, Workload>,
    /// The workloads that an offered edit promises a node.
    promised: FxHashSet<usize>,
}

/// Runs every rule, and tries every fix in memory. The worst findings come first.
pub fn findings(judge: &mut Judge) -> Vec<Finding> {
    let mut findings = rules::run(judge);
    offer_fixes(judge, &mut findings);
    findings
}

fn offer_fixes(judge: &mut Judge, findings: &mut [Finding]) {
    let positions =
        judge.workloads.iter().enumerate().map(|(at, workload)| ((workload.kind, workload.id), at)).collect();
    let mut bench = Bench {
        judge,
        positions,
        effects: FxHashMap::default(),
        offered: FxHashMap::default(),
        joint: FxHashMap::default(),
        promised: FxHashSet::default(),
    };
    for finding in findings {
        let proposals = std::mem::take(&mut finding.proposals);
        if let (None, Some(Proposal::Group(_, edits))) = (&finding.fix, proposals.first()) {
            finding.fix = Some(costs::last_resort(edits));
        }
        let mut holding = Vec::new();
        for proposal in proposals {
            let proposal = bench.completed(proposal);
            let Some(drawbacks) = bench.test(finding, &proposal) else { continue };
            let is_whole = drawbacks.new_warnings.is_empty() && drawbacks.still_stuck.is_empty();
            holding.push((proposal, drawbacks));
            if is_whole {
                break;
            }
        }
        let best = holding.into_iter().min_by_key(|(_, left)| (left.new_warnings.len(), left.still_stuck.len()));
        if let Some((proposal, drawbacks)) = best {
            bench.offer(finding, proposal, &drawbacks);
        }
    }
}

impl Bench<'_> {
    fn completed(&self, proposal: Proposal) -> Proposal {
        let Proposal::Group(id, edits) = proposal else { return proposal };
        let more = fixes::companions(&self.judge.groups[id], &edits);
        Proposal::group(id, edits.into_iter().chain(more))
    }

    /// None unless the proposal clears the finding and adds no error.
    fn test(&mut self, finding: &Finding, proposal: &Proposal) -> Option<Drawbacks> {
        let workload = finding.workload.and_then(|subject| self.positions.get(&subject)).copied();
        let clears = |fired: &[(&str, Severity)]| {
            fired.iter().all(|(rule, severity)| *rule != finding.rule.id && *severity < Severity::Error)
        };
        match proposal {
            Proposal::Pod(edits) => {
                let before = fired(self.judge, &self.judge.workloads[workload?]);
                let edited = edited_workload(self.judge, workload?, edits);
                let mut after = fired(self.judge, &edited);
                after.retain(|one| one.0 == finding.rule.id || !before.contains(one));
                clears(&after)
                    .then(|| Drawbacks { new_warnings: new_warnings(&before, &after), still_stuck: Vec::new() })
            }
            Proposal::Group(id, edits) => {
                let mut together = self.offered.get(id).cloned().unwrap_or_default();
                let new: Vec<GroupEdit> = edits.iter().copied().filter(|edit| !together.contains(edit)).collect();
                let is_offered = new.is_empty();
                together.extend(new);
                let holds = |effect: &Effect| {
                    let is_cleared = match workload {
                        Some(workload) => effect.on_workloads.get(&workload).is_some_and(|fired| clears(fired)),
                        None => !effect.on_group.contains(&finding.rule.id),
                    };
                    is_cleared && !effect.adds_error
                };
                let (alone, together) = (self.effect(*id, edits.clone()), self.effect(*id, together));
                let waiting =
                    workload.filter(|workload| is_in_trouble(self.judge.workloads[*workload].outcome(self.judge)));
                let mut changed = together.by_group.iter().filter(|(at, _)| !is_offered || Some(*at) == waiting);
                let spoils = |(at, by_group): &(usize, Vec<GroupOutcome>)| {
                    let (before, is) =
                        (&self.judge.workloads[*at], self.jointly(*at, *id, by_group).outcome(self.judge));
                    let is_promised = self.promised.contains(at) || Some(*at) == waiting;
                    (is_promised && is_in_trouble(is))
                        || (is.is_stranded() && !before.is_idle && !before.outcome(self.judge).is_stranded())
                };
                (holds(&alone) && holds(&together) && !changed.any(spoils)).then(|| Drawbacks {
                    new_warnings: alone.new_warnings.clone(),
                    still_stuck: alone.still_stuck.clone(),
                })
            }
        }
    }

    /// A workload after the edits offered so far, with these outcomes in one group.
    fn jointly(&self, at: usize, id: GroupId, by_group: &[GroupOutcome]) -> Workload {
        with_outcomes(self.joint.get(&at).unwrap_or(&self.judge.workloads[at]), id, by_group)
    }

    fn accept(&mut self, finding: &Finding, id: GroupId, edits: &[GroupEdit]) {
        let workload = finding.workload.and_then(|subject| self.positions.get(&subject)).copied();
        self.promised
            .extend(workload.filter(|workload| is_in_trouble(self.judge.workloads[*workload].outcome(self.judge))));
        let offered = self.offered.entry(id).or_default();
        let new: Vec<GroupEdit> = edits.iter().copied().filter(|edit| !offered.contains(edit)).collect();
        if !new.is_empty() {
            offered.extend(new);
            let together = offered.clone();
            for (at, by_group) in &self.effect(id, together).by_group {
                self.joint.insert(*at, self.jointly(*at, id, by_group));
            }
        }
    }

    fn offer(&mut self, finding: &mut Finding, proposal: Proposal, drawbacks: &Drawbacks) {
        let Drawbacks { new_warnings, still_stuck } = drawbacks;
        let (mut fix, edits) = match proposal {
            Proposal::Group(id, edits) => {
                self.accept(finding, id, &edits);
                let fix = fixes::group(self.judge.groups[id].definition(), &edits, self.judge.world.settings.version);
                finding.group = Some(self.judge.groups[id].group.name);
                (fix, edits.into_iter().map(Change::Group).collect())
            }
            Proposal::Pod(edits) => {
                let Some(workload) = finding.workload.and_then(|subject| self.positions.get(&subject)) else { return };
                let workload = &self.judge.workloads[*workload];
                let pod = self.judge.cluster().spec(workload.worst(self.judge).1.class);
                (fixes::pod(workload.kind, workload.id, pod, &edits), edits.into_iter().map(Change::Pod).collect())
            }
        };
        (fix.simulated, fix.edits) = (new_warnings.is_empty(), edits);
        fix.cost = costs::of(&fix.edits);
        if !new_warnings.is_empty() {
            finding.notes.push(format!("this fix brings a new warning: {}", listed(new_warnings)));
        }
        finding.fix = Some(fix);
        if !still_stuck.is_empty() {
            finding.notes.push(format!("still without a node after this fix: {}", listed(still_stuck)));
        }
    }

    fn effect(&mut self, id: GroupId, edits: Vec<GroupEdit>) -> Arc<Effect> {
        let judge = &mut *self.judge;
        self.effects.entry((id, edits)).or_insert_with_key(|(_, edits)| Arc::new(measure(judge, id, edits))).clone()
    }
}

/// A warning that takes the place of a workload's error is not new: the error hid it.
fn new_warnings(before: &[(&'static str, Severity)], after: &[(&'static str, Severity)]) -> Vec<&'static str> {
    if before.iter().any(|(_, severity)| *severity == Severity::Error) {
        return Vec::new();
    }
    after.iter().filter(|one| one.1 == Severity::Warning && !before.contains(one)).map(|one| one.0).collect()
}

fn is_in_trouble(outcome: Outcome) -> bool {
    outcome <= Outcome::MaybeWasted
}

fn with_outcomes(workload: &Workload, id: GroupId, by_group: &[GroupOutcome]) -> Workload {
    let mut workload = workload.clone();
    let pods = workload.pods.iter_mut().filter(|pod| pod.needs_node);
    pods.zip(by_group).for_each(|(pod, on_group)| pod.by_group[id] = *on_group);
    workload
}

fn fired(judge: &Judge, workload: &Workload) -> Vec<(&'static str, Severity)> {
    let findings = RULES.iter().filter_map(|rule| match rule.scope {
        Scope::Workload(check) => check(judge, workload),
        _ => None,
    });
    let most = if workload.caveats(judge).is_empty() { Severity::Error } else { Severity::Warning };
    findings.map(|finding| (finding.rule.id, finding.severity.min(most))).collect()
}

fn fired_on_group(judge: &Judge, id: GroupId) -> Vec<(&'static str, Severity)> {
    let findings = RULES.iter().filter_map(|rule| match rule.scope {
        Scope::Group(check) => check(judge, &judge.groups[id]),
        _ => None,
    });
    findings.map(|finding| (finding.rule.id, finding.severity)).collect()
}

fn edited_workload(judge: &mut Judge, at: usize, edits: &[PodEdit]) -> Workload {
    let mut workload = judge.workloads[at].clone();
    for pod in &mut workload.pods {
        let mut spec = PodClass::clone(judge.cluster().spec(pod.class));
        edits.iter().for_each(|edit| edit.apply(&mut spec));
        pod.class = judge.world.cluster.register(&Arc::new(spec));
    }
    workload.try_on(judge);
    if edits.iter().any(|edit| matches!(edit, PodEdit::Annotate { key, .. } if *key == SAFE_TO_EVICT)) {
        workload.stray_mark = None;
    }
    workload
}

/// Applies the edits, judges every workload against the changed group, and puts everything back.
fn measure(judge: &mut Judge, id: GroupId, edits: &[GroupEdit]) -> Effect {
    let (settings, before) = (judge.world.settings.clone(), fired_on_group(judge, id));
    let old = judge.groups[id].clone();
    edits.iter().for_each(|edit| edit.apply_to_settings(&mut judge.world.settings));
    judge.world.redefine(id, |group| edits.iter().for_each(|edit| edit.apply(group)));
    let templates = Autoscaler::observing(&mut judge.world).templates;
    let (start, member) = (old.start.clone(), old.member.clone());
    let new = GroupNodes::build(&mut judge.world, id, start, member, templates.get(id), &judge.demands, &judge.facts);

    let touches_all = edits.contains(&GroupEdit::SuspendAzRebalance);
    let rejudge = |(at, workload): (usize, &Workload)| {
        let pods = workload.pods.iter().filter(|pod| pod.needs_node);
        let by_group: Vec<GroupOutcome> =
            pods.clone().map(|pod| PodProbe::new(judge, pod.class).on_group(&new)).collect();
        let is_same = pods.map(|pod| pod.by_group[id]).eq(by_group.iter().copied());
        (!is_same || touches_all).then(|| (at, workload.outcome(judge), by_group))
    };
    let changed: Vec<(usize, Outcome, Vec<GroupOutcome>)> =
        judge.workloads.par_iter().enumerate().filter_map(rejudge).collect();
    let fired_before: Vec<_> = changed.par_iter().map(|(at, ..)| fired(judge, &judge.workloads[*at])).collect();
    let has_new_stuck_daemon =
        new.unseated.iter().any(|(class, ..)| old.unseated.iter().all(|(other, ..)| other != class));

    judge.groups[id] = new;
    let after = fired_on_group(judge, id);
    let mut effect = Effect {
        adds_error: has_new_stuck_daemon || after.iter().any(|one| one.1 == Severity::Error && !before.contains(one)),
        new_warnings: after
            .iter()
            .filter(|one| one.1 == Severity::Warning && !before.contains(one))
            .map(|one| one.0)
            .collect(),
        on_group: after.into_iter().map(|(rule, _)| rule).collect(),
        ..Effect::default()
    };
    for ((at, was, by_group), before) in changed.into_iter().zip(fired_before) {
        let mut workload = with_outcomes(&judge.workloads[at], id, &by_group);
        workload.shortfall = replicas::shortfall(judge, &workload);
        effect.by_group.push((at, by_group));
        let is = workload.outcome(judge);
        effect.adds_error |= is.is_stranded() && !was.is_stranded() && !workload.is_idle;
        if is.is_stranded() && is != was {
            effect.still_stuck.push(workload.id);
        }
        let after = fired(judge, &workload);
        effect.new_warnings.extend(new_warnings(&before, &after));
        effect.on_workloads.insert(at, after);
    }
    effect.new_warnings.sort_unstable();
    effect.new_warnings.dedup();
    judge.groups[id].remove_from(&mut judge.world.cluster);
    (judge.world.groups[id], judge.world.settings) = (old.group.clone(), settings);
    judge.groups[id] = old;
    effect
}
