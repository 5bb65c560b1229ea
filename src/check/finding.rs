//! A finding, which every output format is made from, and the rule that gives it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::edit::Proposal;
use super::fix::{Fix, Syntax};
use crate::judge::Judge;
use crate::judge::group::GroupNodes;
use crate::judge::workload::Workload;
use crate::model::gap::Gap;
use crate::model::workload::{Id, Kind};
use crate::source::{Origin, Sym, schema_as};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    /// Also the level's name in SARIF.
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

pub struct Rule {
    pub id: &'static str,
    /// Its usual severity. A finding that rests on an estimate, say, has a lower one.
    pub severity: Severity,
    pub summary: &'static str,
    pub help: &'static str,
    /// An input as a diff: with its `-` lines the rule fires, and with its `+` lines it does not.
    pub example: &'static str,
    /// The autoscaler's flags for the example.
    pub flags: &'static [&'static str],
    pub(super) scope: Scope,
}

/// What a rule looks at. A fix is re-checked by running the rules of its group or workload again.
#[derive(Clone, Copy)]
pub(super) enum Scope {
    Workload(fn(&Judge, &Workload) -> Option<Finding>),
    Group(fn(&Judge, &GroupNodes) -> Option<Finding>),
    Cluster(fn(&Judge) -> Vec<Finding>),
}

/// All that one rule has to say about one subject.
#[derive(Clone)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// Its name in the config file, where that lists several.
    pub cluster: Option<Sym>,
    pub group: Option<Sym>,
    pub workload: Option<(Kind, Id)>,
    pub message: String,
    /// The line to blame comes first.
    pub evidence: Vec<Evidence>,
    pub notes: Vec<String>,
    pub fix: Option<Fix>,
    /// What it is about within its subject, such as tag keys, so that a baseline can tell a new fault from an old one.
    pub topics: Vec<Sym>,
    /// Its entries in the ledger, which go wherever it goes: a finding that is ignored leaves none.
    pub gaps: Vec<Gap>,
    /// Where the subject is defined.
    pub origin: Origin,
    /// Changes that might clear it, the smallest first. The first that does becomes the fix.
    pub(super) proposals: Vec<Proposal>,
}

#[derive(Clone, Debug)]
pub struct Evidence {
    pub text: String,
    pub origins: Vec<Origin>,
}

impl Finding {
    /// `origin` is where the subject is defined.
    pub fn new(rule: &'static Rule, origin: &Origin, message: String) -> Self {
        Self {
            rule,
            severity: rule.severity,
            cluster: None,
            group: None,
            workload: None,
            message,
            evidence: Vec::new(),
            notes: Vec::new(),
            fix: None,
            topics: Vec::new(),
            gaps: Vec::new(),
            origin: origin.clone(),
            proposals: Vec::new(),
        }
    }

    /// `said` follows the group's name.
    pub(super) fn on_group(rule: &'static Rule, group: &GroupNodes, said: impl fmt::Display) -> Self {
        Self::new(rule, &group.definition.origin, format!("group \"{}\" {said}", group.label)).in_group(group)
    }

    /// `said` follows the workload's kind and name.
    pub(super) fn on_workload(rule: &'static Rule, workload: &Workload, said: impl fmt::Display) -> Self {
        let finding = Self::new(rule, &workload.origin, format!("{} {} {said}", workload.kind, workload.id));
        Self { workload: Some((workload.kind, workload.id)), ..finding }
    }

    pub(super) fn in_group(self, group: &GroupNodes) -> Self {
        Self { group: Some(group.name), ..self }
    }

    pub fn in_cluster(self, cluster: Option<Sym>) -> Self {
        Self { cluster, ..self }
    }

    pub fn at_most(self, severity: Severity) -> Self {
        Self { severity: self.severity.min(severity), ..self }
    }

    pub fn because(mut self, text: impl Into<String>, origins: impl IntoIterator<Item = Origin>) -> Self {
        self.evidence.push(Evidence { text: text.into(), origins: origins.into_iter().collect() });
        self
    }

    pub fn note(mut self, note: impl Into<Option<String>>) -> Self {
        let new = note.into().filter(|note| !self.notes.contains(note));
        self.notes.extend(new);
        self
    }

    pub(super) fn about(mut self, topic: impl Into<Sym>) -> Self {
        self.topics.push(topic.into());
        self
    }

    pub(super) fn propose(mut self, proposal: Proposal) -> Self {
        if !proposal.is_empty() && !self.proposals.contains(&proposal) {
            self.proposals.push(proposal);
        }
        self
    }

    /// A way out that cannot be tried in memory. A proposal that holds replaces it.
    pub(super) fn advise(self, advice: impl Into<String>) -> Self {
        Self { fix: Some(Fix::new(advice, Syntax::Text, "")), ..self }
    }

    /// What the way out that it has so far gives up or puts at risk.
    pub(super) fn costing(mut self, cost: &str) -> Self {
        if let Some(fix) = &mut self.fix {
            fix.cost = Some(cost.to_owned());
        }
        self
    }

    /// The evidence's origins, then the subject's, without repeats. Defaults come last.
    pub fn origins(&self) -> Vec<&Origin> {
        let mut seen = rustc_hash::FxHashSet::default();
        let all = self.evidence.iter().flat_map(|evidence| &evidence.origins).chain([&self.origin]);
        let mut origins: Vec<&Origin> = all.filter(|origin| seen.insert((origin.brief(), origin.path()))).collect();
        origins.sort_by_key(|origin| origin.file().is_none());
        origins
    }

    /// The message, the evidence, the notes and the fix as plain lines.
    pub fn full_text(&self) -> String {
        let mut lines = vec![self.message.clone()];
        lines.extend(self.evidence.iter().map(|evidence| evidence.text.clone()));
        lines.extend(self.notes.iter().cloned());
        if let Some(fix) = &self.fix {
            lines.push(format!("{}: {}", fix.heading(), fix.summary));
            lines.extend(fix.shown().1.lines().map(|line| format!("    {line}")));
            lines.extend(fix.cost.iter().map(|cost| format!("cost: {cost}")));
        }
        lines.iter().map(|line| line.replace('\n', "\\n")).collect::<Vec<_>>().join("\n")
    }

    /// Whether the fix of the first of these findings leaves others to be made.
    pub fn have_several_fixes(findings: &[&Self]) -> bool {
        let mut fixes = findings.iter().filter_map(|finding| finding.fix.as_ref()).filter(|fix| !fix.text.is_empty());
        fixes.next().is_some_and(|first| fixes.any(|fix| (&fix.summary, &fix.text) != (&first.summary, &first.text)))
    }

    /// What it is about, in words that stay the same when lines move.
    pub fn subject(&self) -> String {
        let name = match (self.workload, self.group) {
            (Some((kind, id)), _) => format!("{kind} {id}"),
            (None, Some(group)) => format!("group {group}"),
            (None, None) => "the autoscaler".to_owned(),
        };
        self.cluster.map_or(name.clone(), |cluster| format!("{cluster}: {name}"))
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename = "Finding")]
struct Reported<'a> {
    rule: &'a str,
    severity: Severity,
    cluster: Option<Sym>,
    group: Option<Sym>,
    workload: Option<Id>,
    kind: Option<Kind>,
    message: &'a str,
    details: Vec<&'a str>,
    notes: &'a [String],
    origins: Vec<&'a Origin>,
    fix: Option<&'a Fix>,
}

schema_as!(for Finding: Reported<'_>);

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (kind, workload) = self.workload.unzip();
        let reported = Reported {
            rule: self.rule.id,
            severity: self.severity,
            cluster: self.cluster,
            group: self.group,
            workload,
            kind,
            message: &self.message,
            details: self.evidence.iter().map(|evidence| &*evidence.text).collect(),
            notes: &self.notes,
            origins: self.origins(),
            fix: self.fix.as_ref(),
        };
        reported.serialize(serializer)
    }
}
