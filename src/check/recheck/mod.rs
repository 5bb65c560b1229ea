//! Makes the fixes' edits to the text in memory, reads it again, judges it again, and keeps the fixes that hold.
//!
//! All are tried together, so a run in which they all hold costs one more judgement, or two with `--fix=all` fixes.

mod state;

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::state::State;
use self::state::{Harm, Key, shows};
use super::edit::{Change, GroupEdit};
use super::fix::Reach;
use super::{Finding, Severity, rules};
use crate::input::Edited;
use crate::judge::Judge;
use crate::model::group::Tag;
use crate::provider::tags::Meaning;
use crate::source::edit::{Edit, Patch};
use crate::source::{File, Origin, Result, Sym};

/// Each round judges the input again. A fix that is not settled by the last stays one that was only simulated.
const MOST_ROUNDS: usize = 24;

/// One of the clusters that were checked. They may share files, so an edit for one is tried on all.
pub trait Cluster {
    /// As in its findings.
    fn name(&self) -> Option<Sym>;
    fn state(&self) -> &State;
    /// None if it holds nothing from these files.
    fn judge_again(&self, edited: &mut Edited<'_>) -> Result<Option<Judge>>;
}

/// The edits of the fixes that hold. Each set was tried as a whole.
#[derive(Default)]
pub struct Confirmed {
    tags: Vec<Edit>,
    all: Vec<Edit>,
}

impl Confirmed {
    pub fn patches(&self, reach: Reach) -> Vec<Patch> {
        Patch::all(if reach == Reach::Tags { &self.tags } else { &self.all }).unwrap_or_default()
    }
}

/// One change, and all the findings that wait on it.
struct Candidate {
    cluster: usize,
    group: Option<Sym>,
    edits: Vec<GroupEdit>,
    /// None if no flag applies it.
    reach: Option<Reach>,
    /// Their positions, and what they are about.
    findings: Vec<(usize, Key)>,
    /// Those not yet ruled out, each with its patches. The first is the one being tried.
    ways: VecDeque<(Vec<Edit>, Vec<Patch>)>,
    objection: Option<Objection>,
}

/// Why a way was ruled out, where that also speaks against making the change by hand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Objection {
    /// This rule has a new finding.
    Finding(&'static str),
    /// The edited lines also feed this group.
    Shared(Sym),
}

impl Candidate {
    fn way(&self) -> &[Edit] {
        self.ways.front().map_or(&[], |(edits, _)| edits)
    }

    fn touches(&self, tag: Sym) -> bool {
        self.edits
            .iter()
            .any(|edit| matches!(*edit, GroupEdit::SetTag { key, .. } | GroupEdit::RemoveTag { key } if key == tag))
    }
}

/// A candidate that is at fault.
type Blame = (usize, Option<Objection>);

pub fn confirm(clusters: &[impl Cluster], findings: &mut [Finding]) -> Confirmed {
    let mut candidates = candidates(clusters, findings);
    let (mut held, mut rounds, mut confirmed) = (Vec::new(), 0, Confirmed::default());
    for reach in [Some(Reach::Tags), Some(Reach::All), None] {
        let mut batches: Vec<Vec<usize>> =
            vec![(0..candidates.len()).filter(|at| candidates[*at].reach == reach).collect()];
        while let Some(mut batch) = batches.pop() {
            batch.retain(|at| !candidates[*at].ways.is_empty());
            if batch.is_empty() || rounds == MOST_ROUNDS {
                continue;
            }
            rounds += 1;
            let Err(mut blamed) = try_together(clusters, &candidates, &[&held[..], &batch].concat()) else {
                held.extend(batch);
                continue;
            };
            blamed.retain(|(at, _)| batch.contains(at));
            blamed.sort_unstable_by(|a, b| b.cmp(a));
            blamed.dedup_by_key(|(at, _)| *at);
            if blamed.is_empty() && batch.len() > 1 {
                batches.push(batch.split_off(batch.len() / 2));
            } else if blamed.is_empty() {
                blamed.push((batch[0], None));
            }
            for (at, objection) in blamed {
                candidates[at].ways.pop_front();
                candidates[at].objection = candidates[at].objection.or(objection);
            }
            batches.push(batch);
        }
        let edits = || held.iter().flat_map(|at| candidates[*at].way()).cloned().collect();
        match reach {
            Some(Reach::Tags) => confirmed.tags = edits(),
            Some(Reach::All) => confirmed.all = edits(),
            None => {}
        }
    }
    let held: FxHashSet<usize> = held.into_iter().collect();
    for (at, candidate) in candidates.iter().enumerate() {
        for (position, _) in &candidate.findings {
            let Finding { fix: Some(fix), notes, .. } = &mut findings[*position] else { continue };
            match (candidate.ways.front(), candidate.objection) {
                (Some((_, patches)), _) if held.contains(&at) => fix.confirm(patches, candidate.reach),
                (None, Some(Objection::Finding(rule))) => {
                    fix.simulated = false;
                    notes.push(format!("with this fix and the others made, there is a new finding: {rule}"));
                }
                (None, Some(Objection::Shared(other))) => {
                    notes.push(format!("the lines to change also feed group \"{other}\": keep the change to this one"));
                }
                _ => {}
            }
        }
    }
    confirmed
}

fn candidates(clusters: &[impl Cluster], findings: &[Finding]) -> Vec<Candidate> {
    let (mut candidates, mut positions) = (Vec::<Candidate>::new(), FxHashMap::default());
    for (position, finding) in findings.iter().enumerate() {
        let Some(fix) = finding.fix.as_ref().filter(|fix| fix.simulated && !fix.ways.is_empty()) else { continue };
        let Some(cluster) = clusters.iter().position(|cluster| cluster.name() == finding.cluster) else { continue };
        let group = if fix.is_to_group() { finding.group } else { None };
        let at = *positions.entry((cluster, group, &fix.ways)).or_insert_with(|| {
            let of_group = |change: &Change| if let Change::Group(edit) = change { Some(*edit) } else { None };
            let edits: Vec<GroupEdit> = fix.edits.iter().filter_map(of_group).collect();
            let patched = |way: &Vec<Edit>| Some((way.clone(), Patch::all(way).filter(|patches| !patches.is_empty())?));
            candidates.push(Candidate {
                cluster,
                group,
                reach: Some(reach(clusters[cluster].state(), group, &edits)),
                edits,
                findings: Vec::new(),
                ways: fix.ways.iter().filter_map(patched).collect(),
                objection: None,
            });
            candidates.len() - 1
        });
        candidates[at].findings.push((position, Key::of(finding)));
    }
    // A note is hidden, and asks for a decision: a pod that is marked safe to evict loses its work or its data.
    let is_note = |(position, _): &(usize, Key)| findings[*position].severity == Severity::Note;
    for candidate in &mut candidates {
        candidate.reach.take_if(|reach| *reach == Reach::All && candidate.findings.iter().all(is_note));
    }
    candidates
}

/// A discovery tag hands the group to the autoscaler, and an option changes what that does. Neither describes a node.
fn reach(state: &State, group: Option<Sym>, edits: &[GroupEdit]) -> Reach {
    let Some(group) = group.and_then(|name| state.group(name)) else { return Reach::All };
    let describes_nodes = |edit: &GroupEdit| match *edit {
        GroupEdit::SetTag { key, value } => matches!(
            group.provider().tags().parse(&Tag::new(key, value, &Origin::default())),
            Meaning::Label(..) | Meaning::Taint(_) | Meaning::Resource(..)
        ),
        GroupEdit::RemoveTag { .. } => true,
        _ => false,
    };
    if edits.iter().all(describes_nodes) { Reach::Tags } else { Reach::All }
}

/// An error lists the candidates at fault, as far as that can be told.
fn try_together(clusters: &[impl Cluster], candidates: &[Candidate], chosen: &[usize]) -> Result<(), Vec<Blame>> {
    let patches = Patch::all(chosen.iter().flat_map(|at| candidates[*at].way())).ok_or_else(Vec::new)?;
    let edited: Vec<Arc<File>> = patches.iter().map(Patch::applied).collect();
    let mut edited = Edited::new(&edited);
    let (mut holds, mut blamed) = (true, Vec::new());
    let all = || chosen.iter().map(|at| (*at, &candidates[*at]));
    for (position, cluster) in clusters.iter().enumerate() {
        let own = || all().filter(|(_, candidate)| candidate.cluster == position);
        let Some(judge) = cluster.judge_again(&mut edited).map_err(|_| Vec::new())? else {
            blamed.extend(own().map(|(at, _)| (at, None)));
            continue;
        };
        let after = State::of(&judge, &rules::run(&judge));
        let mut promised: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for (at, candidate) in own() {
            let group = candidate.group.and_then(|name| after.group(name));
            let is_made = candidate.edits.iter().all(|edit| group.is_some_and(|group| shows(group, *edit)));
            if !is_made || candidate.findings.iter().any(|(_, key)| after.has(key)) {
                blamed.push((at, None));
            }
            for workload in candidate.findings.iter().filter_map(|(_, key)| key.workload) {
                promised.entry(workload).or_default().push(at);
            }
        }
        let to_group =
            |name: Option<Sym>| own().filter(move |(_, candidate)| name.is_some() && candidate.group == name);
        let asked = |name: Sym| to_group(Some(name)).flat_map(|(_, candidate)| candidate.edits.clone()).collect();
        for harm in cluster.state().harms(&after, asked, |workload| promised.contains_key(&workload)) {
            holds = false;
            match harm {
                Harm::Finding(key, group) => match key.workload.and_then(|workload| promised.get(&workload)) {
                    Some(own) => blamed.extend(own.iter().map(|at| (*at, Some(Objection::Finding(key.rule))))),
                    None => blamed.extend(to_group(group).map(|(at, _)| (at, Some(Objection::Finding(key.rule))))),
                },
                Harm::Tag { group, key } if all().any(|(_, candidate)| candidate.touches(key)) => {
                    let others =
                        all().filter(|(_, it)| it.touches(key) && (it.cluster, it.group) != (position, Some(group)));
                    blamed.extend(others.map(|(at, _)| (at, Some(Objection::Shared(group)))));
                }
                Harm::Tag { group, .. } | Harm::Group(group) => {
                    blamed.extend(to_group(Some(group)).map(|(at, _)| (at, None)));
                }
            }
        }
    }
    if holds && blamed.is_empty() { Ok(()) } else { Err(blamed) }
}
