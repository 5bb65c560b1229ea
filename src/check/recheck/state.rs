//! What a re-check compares: a cluster's findings and groups, before and after its files are edited.

use rustc_hash::FxHashMap;

use crate::autoscaler::Group;
use crate::check::edit::GroupEdit;
use crate::check::{Finding, Severity};
use crate::judge::Judge;
use crate::model::group::Tag;
use crate::model::workload::{Id, Kind};
use crate::provider::tags::Meaning;
use crate::source::Sym;

/// A workload's finding names the nearest group, which may change while the fault stays.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub rule: &'static str,
    pub workload: Option<(Kind, Id)>,
    pub group: Option<Sym>,
}

impl Key {
    pub fn of(finding: &Finding) -> Self {
        let group = if finding.workload.is_some() { None } else { finding.group };
        Self { rule: finding.rule.id, workload: finding.workload, group }
    }
}

struct Found {
    severity: Severity,
    topics: Vec<Sym>,
    /// The group that it names.
    group: Option<Sym>,
    is_about_unknowns: bool,
}

pub struct State {
    findings: FxHashMap<Key, Found>,
    groups: Vec<Group>,
}

/// What edits have made worse.
#[derive(Clone, Copy)]
pub(super) enum Harm {
    /// An error or a warning, with the group that it names.
    Finding(Key, Option<Sym>),
    /// A group has gained a tag that is not true of it, or has lost one.
    Tag { group: Sym, key: Sym },
    /// A group's sizes or nodes have changed unasked.
    Group(Sym),
}

impl State {
    /// `findings` are all of the judge's, with none ignored.
    pub fn of(judge: &Judge, findings: &[Finding]) -> Self {
        let mut all: FxHashMap<Key, Found> = FxHashMap::default();
        for finding in findings {
            let found = all.entry(Key::of(finding)).or_insert_with(|| Found {
                severity: finding.severity,
                topics: Vec::new(),
                group: finding.group,
                is_about_unknowns: finding.rule.is_about_unknowns(),
            });
            found.severity = found.severity.max(finding.severity);
            found.topics.extend(&finding.topics);
        }
        Self { findings: all, groups: judge.groups.values().iter().map(|nodes| nodes.group.clone()).collect() }
    }

    pub(super) fn group(&self, name: Sym) -> Option<&Group> {
        self.groups.iter().find(|group| group.name == name)
    }

    pub(super) fn has(&self, key: &Key) -> bool {
        self.findings.contains_key(key)
    }

    /// `asked` gives the edits that were meant for a group, and `is_promised` the workloads that they are to serve.
    pub(super) fn harms(
        &self,
        after: &Self,
        asked: impl Fn(Sym) -> Vec<GroupEdit>,
        is_promised: impl Fn((Kind, Id)) -> bool,
    ) -> Vec<Harm> {
        let cleared = self.findings.iter().filter(|(key, old)| old.severity == Severity::Error && !after.has(key));
        let unmasked: rustc_hash::FxHashSet<(Kind, Id)> = cleared.filter_map(|(key, _)| key.workload).collect();
        let mut harms = Vec::new();
        for (key, new) in &after.findings {
            let covers =
                |old: &Found| old.severity >= new.severity && new.topics.iter().all(|it| old.topics.contains(it));
            let is_harm = match key.workload {
                _ if self.findings.get(key).is_some_and(covers) => false,
                // An error hides a workload's other faults, so what takes its place is not new.
                Some(workload) if unmasked.contains(&workload) => {
                    new.severity == Severity::Error && is_promised(workload)
                }
                Some(_) => new.severity > Severity::Note,
                // A finding also goes away when the edit leaves the group's tags unknown.
                None => new.severity > Severity::Note || new.is_about_unknowns,
            };
            if is_harm {
                harms.push(Harm::Finding(*key, new.group));
            }
        }
        for (old, new) in self.groups.iter().zip(&after.groups) {
            harms.extend(side_effects(old, new, &asked(old.name)));
        }
        harms
    }
}

/// Whether the group, as it was read again, shows the edit.
pub(super) fn shows(group: &Group, edit: GroupEdit) -> bool {
    let definition = &group.definition;
    match edit {
        // Annotations stand in for tags there, and the finding's going shows that they were read.
        GroupEdit::SetTag { .. } if !group.is_tagged() => true,
        GroupEdit::SetTag { key, value } => definition.tag(&key).is_some_and(|tag| tag.value == value),
        GroupEdit::RemoveTag { key } => definition.tag(&key).is_none(),
        GroupEdit::LabelNodes { key, value } => group.real[0].labels.get(key) == Some(value),
        // A GKE pool may have that many in each of its zones.
        GroupEdit::SetMax { max } => definition.max >= max,
        GroupEdit::SuspendAzRebalance => definition.az_rebalance_suspended,
        GroupEdit::StartupTaintFlag { .. } => false,
    }
}

/// A map, an anchor or a module may feed several groups, and a map of labels may feed both tags and nodes.
fn side_effects(old: &Group, new: &Group, asked: &[GroupEdit]) -> Vec<Harm> {
    let (was, is, mut harms) = (&*old.definition, &*new.definition, Vec::new());
    let is_asked = |key: Sym| {
        asked.iter().any(|edit| match *edit {
            GroupEdit::SetTag { key: own, .. } | GroupEdit::RemoveTag { key: own } => own == key,
            _ => false,
        })
    };
    let is_true = |tag: &Tag| match new.provider().tags().parse(tag) {
        // The labels of a real node that we cannot see are taken from its tags, so it is the old one that counts.
        Meaning::Label(key, value) => {
            old.real.iter().all(|node| node.labels.get(key) == Some(value))
                || asked.contains(&GroupEdit::LabelNodes { key, value })
        }
        Meaning::Taint(taint) => old.real[0].taints.contains(&taint),
        _ => !asked.is_empty() && was.pool_tags().any(|own| own.key == tag.key && own.value == tag.value),
    };
    let added = is.tags.iter().filter(|tag| was.tag(&tag.key).is_none_or(|old| old.value != tag.value));
    let lost = was.tags.iter().filter(|tag| is.tag(&tag.key).is_none());
    for tag in added.filter(|tag| !is_true(tag)).chain(lost).filter(|tag| !is_asked(tag.key)) {
        harms.push(Harm::Tag { group: old.name, key: tag.key });
    }
    let is_labelled = |key: Sym, value: Sym| {
        old.real[0].labels.get(key) == Some(value) || asked.contains(&GroupEdit::LabelNodes { key, value })
    };
    let is_same = was.min == is.min
        && (was.max == is.max || asked.iter().any(|edit| matches!(edit, GroupEdit::SetMax { .. })))
        && (was.az_rebalance_suspended == is.az_rebalance_suspended || asked.contains(&GroupEdit::SuspendAzRebalance))
        && is
            .stated_labels()
            .all(|label| is_labelled(label.key, label.value) || was.stated_labels().any(|it| it == label))
        && was.stated_labels().all(|label| is.stated_labels().any(|it| it.key == label.key))
        && was.machine.taints == is.machine.taints;
    if !is_same {
        harms.push(Harm::Group(old.name));
    }
    harms
}
