//! What a change does: `check` on both sides, keeping only what is new.

pub mod changes;

use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::Serialize;

use self::changes::Change;
use crate::autoscaler::{Group, World};
use crate::check::recheck::State;
use crate::check::{self, Coverage, Finding, Severity, across};
use crate::judge::fit::GroupOutcome;
use crate::judge::{Facts, Judge, Outcome};
use crate::model::workload::{Id, Kind};
use crate::provider;
use crate::source::{Notice, Sym};

/// The cluster before or after the change.
pub struct Side {
    pub world: World,
    pub facts: Facts,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// Those that the change brings.
    pub findings: Vec<Finding>,
    pub changes: Vec<Change>,
    pub newly_served: Vec<WorkloadName>,
    pub still_stranded: Vec<WorkloadName>,
    pub coverage: Coverage,
    #[serde(skip)]
    pub warnings: Vec<Notice>,
    /// The findings about what was not judged after the change, whether or not they are new.
    #[serde(skip)]
    pub open: Vec<Finding>,
    #[serde(skip)]
    pub outcomes: across::Outcomes,
}

impl Report {
    /// Adds the report of one cluster.
    pub fn add(&mut self, other: Self, cluster: Option<Sym>) {
        self.findings.extend(other.findings.into_iter().map(|finding| finding.in_cluster(cluster)));
        self.open.extend(other.open.into_iter().map(|finding| finding.in_cluster(cluster)));
        self.changes.extend(other.changes);
        for (own, more) in
            [(&mut self.newly_served, other.newly_served), (&mut self.still_stranded, other.still_stranded)]
        {
            let known: FxHashSet<_> = own.iter().map(|it| (it.kind, it.id)).collect();
            own.extend(more.into_iter().filter(|it| !known.contains(&(it.kind, it.id))));
        }
        self.coverage.add(&other.coverage);
        self.warnings.extend(other.warnings);
    }
}

#[derive(Serialize, JsonSchema)]
pub struct WorkloadName {
    pub id: Id,
    pub kind: Kind,
}

type Outcomes = FxHashMap<(Kind, Id), Outcome>;

/// A finding's rule and subject.
type Key = (&'static str, Option<(Kind, Id)>, Option<Sym>);

/// Also returns the state after the change, against which its fixes are re-checked.
pub fn report(before: Side, mut after: Side) -> (Report, State) {
    let pairs = changes::pair(&before.world, &after.world);
    let (mut changes, mut warnings) = (Vec::new(), Vec::new());
    for &pair in &pairs {
        let Some(change) = Change::of(pair) else { continue };
        if let Some(old) = pair.0
            && change.hidden_by_cache
        {
            warnings.push(cache_warning(old, &change));
        }
        changes.push(change);
    }
    let new_names: FxHashMap<Sym, Sym> = pairs.iter().filter_map(|&(old, new)| Some((old?.name, new?.name))).collect();
    let removed: Vec<Group> =
        pairs.iter().filter(|(_, new)| new.is_none()).filter_map(|(old, _)| old.cloned()).collect();
    removed.iter().for_each(|group| remove_nodes(&mut after.world, group));

    let (old_findings, was, old_judge) = judge_side(before);
    let (mut findings, is, judge) = judge_side(after);
    let state = State::of(&judge, &findings);
    let open = findings.iter().filter(|finding| !finding.gaps.is_empty()).cloned().collect();
    let renamed = |finding: &Finding| finding.group.map(|name| new_names.get(&name).copied().unwrap_or(name));
    let known: FxHashMap<Key, &Finding> = old_findings.iter().map(|old| (key(old, renamed(old)), old)).collect();
    findings.retain_mut(|finding| {
        let old = known.get(&key(finding, finding.group));
        let outcomes = finding.workload.map(|workload| (was.get(&workload).copied(), is.get(&workload).copied()));
        !old.is_some_and(|old| covers(old, finding)) && weigh(finding, outcomes)
    });
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    name_former_hosts(&mut findings, &is, &old_judge, &new_names);

    let once_stranded = |now: fn(Outcome) -> bool| {
        let workloads = judge.workloads.iter().map(|workload| (workload.kind, workload.id));
        let picked = workloads.filter(|it| was.get(it).is_some_and(|old| old.is_stranded()) && now(is[it]));
        picked.map(|(kind, id)| WorkloadName { id, kind }).collect()
    };
    let report = Report {
        findings,
        changes,
        newly_served: once_stranded(|outcome| matches!(outcome, Outcome::Served | Outcome::Elsewhere)),
        still_stranded: once_stranded(Outcome::is_stranded),
        coverage: check::coverage(&judge),
        warnings,
        open,
        outcomes: across::Outcomes::of(&judge),
    };
    (report, state)
}

fn judge_side(side: Side) -> (Vec<Finding>, Outcomes, Judge) {
    let mut judge = Judge::new(side.world, side.facts);
    let outcomes =
        judge.workloads.iter().map(|workload| ((workload.kind, workload.id), workload.outcome(&judge))).collect();
    (check::findings(&mut judge), outcomes, judge)
}

/// A workload's finding names the nearest group, which may change while the fault stays.
fn key(finding: &Finding, group: Option<Sym>) -> Key {
    (finding.rule.id, finding.workload, if finding.workload.is_some() { None } else { group })
}

fn covers(old: &Finding, new: &Finding) -> bool {
    old.severity >= new.severity && new.topics.iter().all(|topic| old.topics.contains(topic))
}

/// Only a workload that the change is known to strand is an error. Returns false for an old fault in new words.
fn weigh(finding: &mut Finding, outcomes: Option<(Option<Outcome>, Option<Outcome>)>) -> bool {
    let mut soften = |note: &str| {
        if finding.severity == Severity::Error {
            finding.severity = Severity::Warning;
            finding.notes.push(note.to_owned());
        }
    };
    match outcomes {
        None => soften("this is new, but only a stranded workload fails a diff"),
        Some((Some(was), Some(is))) if was.is_stranded() && is.is_stranded() => return false,
        Some((Some(Outcome::Unknown | Outcome::LikelyUnschedulable), _)) => {
            soften("the input does not show that it had a node before the change");
        }
        Some((Some(Outcome::Served), Some(Outcome::Unknown))) if finding.rule.is_about_unknowns() => {
            finding.severity = finding.severity.max(Severity::Warning);
            finding.notes.push("it had a node before the change".to_owned());
        }
        Some(_) => {}
    }
    true
}

/// The nearest miss after the change is often not the group to look at.
fn name_former_hosts(findings: &mut [Finding], is: &Outcomes, before: &Judge, new_names: &FxHashMap<Sym, Sym>) {
    let is_hit =
        |finding: &&mut Finding| finding.workload.and_then(|it| is.get(&it)).is_some_and(|it| it.is_stranded());
    let stranded: Vec<&mut Finding> = findings.iter_mut().filter(is_hit).collect();
    if stranded.is_empty() {
        return;
    }
    let workloads: FxHashMap<_, _> = before.workloads.iter().map(|it| ((it.kind, it.id), it)).collect();
    let describe =
        |name: &Sym| format!("\"{name}\"{}", if new_names.contains_key(name) { "" } else { " (now removed)" });
    for finding in stranded {
        let Some(workload) = finding.workload.and_then(|workload| workloads.get(&workload)) else { continue };
        let hosts = workload.worst(before).1.groups(before, GroupOutcome::may_host);
        let hosts: Vec<String> = hosts.map(|group| describe(&group.name)).collect();
        if !hosts.is_empty() {
            finding.notes.insert(0, format!("before the change it got a node from {}", hosts.join(" or ")));
        }
    }
}

/// A dump still holds the nodes of a group that the change deletes, and they would pass for nodes outside any group.
fn remove_nodes(world: &mut World, group: &Group) {
    let cluster = &mut world.cluster;
    let orphans =
        cluster.nodes().filter(|state| state.group.is_none() && provider::owns(&group.definition, &state.node));
    for node in orphans.map(|state| state.id).collect::<Vec<_>>() {
        cluster.erase_node(node);
    }
}

fn cache_warning(old: &Group, change: &Change) -> Notice {
    let name = change.group;
    if old.min > 0 {
        let message = format!("the autoscaler copies a live node of group \"{name}\", so old nodes hide this change");
        return Notice::at(&change.origin, message).help("it takes effect once they have all been replaced");
    }
    let message =
        format!("a running autoscaler that has seen a node of group \"{name}\" goes by that node, not by this change");
    Notice::at(&change.origin, message).help("restart the autoscaler once the old nodes are gone")
}
