//! Tries each proposal in memory, and turns the first that holds into the finding's fix.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::case::Case;
use super::edit::{Change, GroupEdit, PodEdit, Proposal};
use super::finding::{Finding, Severity};
use super::fit::{Standing, Trial};
use super::outcome::Outcome;
use super::paste;
use super::rules::{RULES, Scope};
use super::scene::Scene;
use super::site::Site;
use super::words::listed;
use crate::autoscaler::Autoscaler;
use crate::cluster::GroupId;
use crate::model::pod::{PodClass, SAFE_TO_EVICT};
use crate::model::workload::{Id, Kind};

/// What a change to a group does to the whole scene.
#[derive(Default)]
struct Effect {
    /// The group rules that still fire on it.
    on_group: Vec<&'static str>,
    /// For each workload whose standing changed, the rules that fire on it.
    on_workloads: FxHashMap<usize, Vec<(&'static str, Severity)>>,
    /// The workloads whose standing changed, with the new standing of each of their pods.
    standings: Vec<(usize, Vec<Standing>)>,
    adds_error: bool,
    /// Workloads that had an error, and now have another.
    still_stuck: Vec<Id>,
}

struct Bench<'a> {
    scene: &'a mut Scene,
    positions: FxHashMap<(Kind, Id), usize>,
    /// Many workloads wait on the same tag.
    effects: FxHashMap<(GroupId, Vec<GroupEdit>), Arc<Effect>>,
    /// The edits offered so far. People apply several fixes at once, so each must hold beside the others too.
    offered: FxHashMap<GroupId, Vec<GroupEdit>>,
    /// The workloads as all of those edits, to every group, leave them.
    joint: FxHashMap<usize, Case>,
    /// The workloads that an offered edit promises a node.
    promised: FxHashSet<usize>,
}

pub fn offer_fixes(scene: &mut Scene, findings: &mut [Finding]) {
    let positions = scene.cases.iter().enumerate().map(|(at, case)| ((case.kind, case.id), at)).collect();
    let mut bench = Bench {
        scene,
        positions,
        effects: FxHashMap::default(),
        offered: FxHashMap::default(),
        joint: FxHashMap::default(),
        promised: FxHashSet::default(),
    };
    for finding in findings {
        let proposals = std::mem::take(&mut finding.proposals);
        let mut holding = Vec::new();
        for proposal in proposals {
            let Some(still_stuck) = bench.test(finding, &proposal) else { continue };
            let is_whole = still_stuck.is_empty();
            holding.push((proposal, still_stuck));
            if is_whole {
                break;
            }
        }
        if let Some((proposal, still_stuck)) = holding.into_iter().min_by_key(|(_, stuck)| stuck.len()) {
            bench.offer(finding, proposal, &still_stuck);
        }
    }
}

impl Bench<'_> {
    /// None unless the proposal clears the finding and adds no error.
    fn test(&mut self, finding: &Finding, proposal: &Proposal) -> Option<Vec<Id>> {
        let case = finding.workload.and_then(|subject| self.positions.get(&subject)).copied();
        let clears = |fired: &[(&str, Severity)]| {
            fired.iter().all(|(rule, severity)| *rule != finding.rule.id && *severity < Severity::Error)
        };
        match proposal {
            Proposal::Pod(edits) => {
                let before = fired(self.scene, &self.scene.cases[case?]);
                let edited = edited_case(self.scene, case?, edits);
                let mut after = fired(self.scene, &edited);
                after.retain(|one| one.0 == finding.rule.id || !before.contains(one));
                clears(&after).then(Vec::new)
            }
            Proposal::Group(id, edits) => {
                let mut together = self.offered.get(id).cloned().unwrap_or_default();
                let new: Vec<GroupEdit> = edits.iter().copied().filter(|edit| !together.contains(edit)).collect();
                let is_offered = new.is_empty();
                together.extend(new);
                let holds = |effect: &Effect| {
                    let is_cleared = match case {
                        Some(case) => effect.on_workloads.get(&case).is_some_and(|fired| clears(fired)),
                        None => !effect.on_group.contains(&finding.rule.id),
                    };
                    is_cleared && !effect.adds_error
                };
                let (alone, together) = (self.effect(*id, edits.clone()), self.effect(*id, together));
                let waiting = case.filter(|case| is_in_trouble(self.scene.cases[*case].outcome(self.scene)));
                let mut changed = together.standings.iter().filter(|(at, _)| !is_offered || Some(*at) == waiting);
                let spoils = |(at, standings): &(usize, Vec<Standing>)| {
                    let (before, is) = (&self.scene.cases[*at], self.jointly(*at, *id, standings).outcome(self.scene));
                    let is_promised = self.promised.contains(at) || Some(*at) == waiting;
                    (is_promised && is_in_trouble(is))
                        || (is_error(is) && !before.is_idle && !is_error(before.outcome(self.scene)))
                };
                (holds(&alone) && holds(&together) && !changed.any(spoils)).then(|| alone.still_stuck.clone())
            }
        }
    }

    /// A workload after the edits offered so far, with these standings in one group.
    fn jointly(&self, at: usize, id: GroupId, standings: &[Standing]) -> Case {
        with_standings(self.joint.get(&at).unwrap_or(&self.scene.cases[at]), id, standings)
    }

    fn accept(&mut self, finding: &Finding, id: GroupId, edits: &[GroupEdit]) {
        let case = finding.workload.and_then(|subject| self.positions.get(&subject)).copied();
        self.promised.extend(case.filter(|case| is_in_trouble(self.scene.cases[*case].outcome(self.scene))));
        let offered = self.offered.entry(id).or_default();
        let new: Vec<GroupEdit> = edits.iter().copied().filter(|edit| !offered.contains(edit)).collect();
        if !new.is_empty() {
            offered.extend(new);
            let together = offered.clone();
            for (at, standings) in &self.effect(id, together).standings {
                self.joint.insert(*at, self.jointly(*at, id, standings));
            }
        }
    }

    fn offer(&mut self, finding: &mut Finding, proposal: Proposal, still_stuck: &[Id]) {
        let (mut fix, edits) = match proposal {
            Proposal::Group(id, edits) => {
                self.accept(finding, id, &edits);
                let fix = paste::group(self.scene.sites[id].definition(), &edits, self.scene.world.settings.version);
                finding.group = Some(self.scene.sites[id].group.name);
                (fix, edits.into_iter().map(Change::Group).collect())
            }
            Proposal::Pod(edits) => {
                let Some(case) = finding.workload.and_then(|subject| self.positions.get(&subject)) else { return };
                let case = &self.scene.cases[*case];
                let pod = self.scene.cluster().spec(case.worst(self.scene).1.class);
                (paste::pod(case.kind, case.id, pod, &edits), edits.into_iter().map(Change::Pod).collect())
            }
        };
        (fix.rechecked, fix.edits) = (true, edits);
        finding.fix = Some(fix);
        if !still_stuck.is_empty() {
            finding.notes.push(format!("still without a node after this fix: {}", listed(still_stuck)));
        }
    }

    fn effect(&mut self, id: GroupId, edits: Vec<GroupEdit>) -> Arc<Effect> {
        let scene = &mut *self.scene;
        self.effects.entry((id, edits)).or_insert_with_key(|(_, edits)| Arc::new(measure(scene, id, edits))).clone()
    }
}

fn is_error(outcome: Outcome) -> bool {
    outcome <= Outcome::Unschedulable
}

fn is_in_trouble(outcome: Outcome) -> bool {
    outcome <= Outcome::MaybeWasted
}

fn with_standings(case: &Case, id: GroupId, standings: &[Standing]) -> Case {
    let mut case = case.clone();
    let pods = case.pods.iter_mut().filter(|pod| pod.needs_node);
    pods.zip(standings).for_each(|(pod, standing)| pod.standings[id] = *standing);
    case
}

fn fired(scene: &Scene, case: &Case) -> Vec<(&'static str, Severity)> {
    let findings = RULES.iter().filter_map(|rule| match rule.scope {
        Scope::Workload(check) => check(scene, case),
        _ => None,
    });
    findings.map(|finding| (finding.rule.id, finding.severity)).collect()
}

fn fired_on_group(scene: &Scene, id: GroupId) -> Vec<(&'static str, Severity)> {
    let findings = RULES.iter().filter_map(|rule| match rule.scope {
        Scope::Group(check) => check(scene, &scene.sites[id]),
        _ => None,
    });
    findings.map(|finding| (finding.rule.id, finding.severity)).collect()
}

fn edited_case(scene: &mut Scene, at: usize, edits: &[PodEdit]) -> Case {
    let mut case = scene.cases[at].clone();
    for pod in &mut case.pods {
        let mut spec = PodClass::clone(scene.cluster().spec(pod.class));
        edits.iter().for_each(|edit| edit.apply(&mut spec));
        pod.class = scene.world.cluster.register(&Arc::new(spec));
        pod.try_on(scene);
    }
    if edits.iter().any(|edit| matches!(edit, PodEdit::Annotate { key, .. } if *key == SAFE_TO_EVICT)) {
        case.stray_mark = None;
    }
    case
}

/// Applies the edits, judges every workload against the changed group, and puts everything back.
fn measure(scene: &mut Scene, id: GroupId, edits: &[GroupEdit]) -> Effect {
    let (settings, before) = (scene.world.settings.clone(), fired_on_group(scene, id));
    let old = scene.sites[id].clone();
    edits.iter().for_each(|edit| edit.apply_to_settings(&mut scene.world.settings));
    scene.world.redefine(id, |group| edits.iter().for_each(|edit| edit.apply(group)));
    let templates = Autoscaler::observing(&mut scene.world).templates;
    let (life, member) = (old.life.clone(), old.member.clone());
    let new = Site::build(&mut scene.world, id, life, member, templates.get(id), &scene.demands, &scene.facts);

    let touches_all = edits.contains(&GroupEdit::SuspendAzRebalance);
    let rejudge = |(at, case): (usize, &Case)| {
        let pods = case.pods.iter().filter(|pod| pod.needs_node);
        let standings: Vec<Standing> = pods.clone().map(|pod| Trial::new(scene, pod.class).standing(&new)).collect();
        let is_same = pods.map(|pod| pod.standings[id]).eq(standings.iter().copied());
        (!is_same || touches_all).then(|| (at, case.outcome(scene), standings))
    };
    let changed: Vec<(usize, Outcome, Vec<Standing>)> =
        scene.cases.par_iter().enumerate().filter_map(rejudge).collect();
    let has_new_stuck_daemon =
        new.unseated.iter().any(|(class, ..)| old.unseated.iter().all(|(other, ..)| other != class));

    scene.sites[id] = new;
    let after = fired_on_group(scene, id);
    let mut effect = Effect {
        adds_error: has_new_stuck_daemon || after.iter().any(|one| one.1 == Severity::Error && !before.contains(one)),
        on_group: after.into_iter().map(|(rule, _)| rule).collect(),
        ..Effect::default()
    };
    for (at, was, standings) in changed {
        let case = with_standings(&scene.cases[at], id, &standings);
        effect.standings.push((at, standings));
        let is = case.outcome(scene);
        effect.adds_error |= is_error(is) && !is_error(was) && !case.is_idle;
        effect.still_stuck.extend((is_error(is) && is != was).then_some(case.id));
        // Only a workload that had a finding can be waiting for this answer.
        if was != Outcome::Served || touches_all {
            effect.on_workloads.insert(at, fired(scene, &case));
        }
    }
    scene.sites[id].remove_from(&mut scene.world.cluster);
    (scene.world.groups[id], scene.world.settings) = (old.group.clone(), settings);
    scene.sites[id] = old;
    effect
}
