//! What the plugins found: which clause failed, where it is written, and how sure we are.

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::{Plugin, Reason, Reasons};
use crate::model::gap;
use crate::model::resources::Resource;
use crate::model::selector::Requirement;
use crate::model::taint::Taint;
use crate::settings::version::Version;
use crate::source::{Origin, Sym, schema_as};

/// What a clause's outcome rests on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Basis {
    #[default]
    Fact,
    Estimate,
    Unknown(gap::Cause),
}

/// What a clause's outcome rests on.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename = "Basis", rename_all = "kebab-case")]
pub enum Doubt {
    Fact,
    /// A figure whose range spans both outcomes.
    Estimate,
    /// Something that the input does not hold.
    Unknown,
}

impl Basis {
    /// For comparing: a fact has the least.
    pub fn doubt(&self) -> Doubt {
        match self {
            Self::Fact => Doubt::Fact,
            Self::Estimate => Doubt::Estimate,
            Self::Unknown(_) => Doubt::Unknown,
        }
    }

    pub fn gap(self) -> Option<gap::Cause> {
        if let Self::Unknown(cause) = self { Some(cause) } else { None }
    }
}

schema_as!(for Basis: Doubt);

impl Serialize for Basis {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.doubt().serialize(serializer)
    }
}

/// What the node would need, as data from which a fix can be made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Cause {
    /// A label that satisfies this.
    Label(Requirement),
    /// To be without this taint.
    Taint(Taint),
    /// This much of a resource, on top of what is in use.
    Resource { resource: Resource, requested: i64, free: i64 },
    #[default]
    Other,
}

/// One thing that the pod asks for and the node does not, or may not, have.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Clause {
    #[serde(rename = "detail")]
    pub text: String,
    /// The pod's side first, where it has one.
    pub origins: Vec<Origin>,
    pub basis: Basis,
    #[serde(skip)]
    pub cause: Cause,
    /// Where `text` says "the node", for a report that has a better name for it.
    #[serde(skip)]
    pub node_at: Option<usize>,
    /// A label's key or value that the pod may have misspelt, and the node's spelling of it.
    #[serde(skip)]
    pub typo: Option<(Sym, Sym)>,
}

const THE_NODE: &str = "the node";

impl Clause {
    pub(super) fn new(text: String, origins: impl IntoIterator<Item = Origin>) -> Self {
        let origins = origins.into_iter().collect();
        Self { text, origins, basis: Basis::Fact, cause: Cause::Other, node_at: None, typo: None }
    }

    /// One whose text names the node between these two parts.
    pub(super) fn around_node(before: &str, after: &str, origins: impl IntoIterator<Item = Origin>) -> Self {
        Self { node_at: Some(before.len()), ..Self::new([before, THE_NODE, after].concat(), origins) }
    }

    /// The text, with the node called `node`.
    pub fn text_about(&self, node: &str) -> String {
        match self.node_at {
            Some(at) => [&self.text[..at], node, &self.text[at + THE_NODE.len()..]].concat(),
            None => format!("{} on {node}", self.text),
        }
    }

    /// How far this puts a node from the one that the pod is meant for. A pod names its pool by labels, so a node that
    /// has those is nearer than any that has not, whatever else is wrong with it.
    fn distance(&self) -> usize {
        match &self.cause {
            Cause::Label(_) if self.typo.is_some() => 100,
            Cause::Label(wanted) if is_about_machine(&wanted.key) => 1000,
            Cause::Label(_) => 10_000,
            // A taint is more likely a mistake than a machine of the wrong size.
            Cause::Resource { free: 0, .. } => 4,
            Cause::Resource { .. } => 3,
            _ => 2,
        }
    }

    pub(super) fn resting_on(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }

    pub fn left_open_by(self, gap: gap::Cause) -> Self {
        self.resting_on(Basis::Unknown(gap))
    }

    pub(super) fn caused_by(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }
}

/// Whether a label gives a node's zone, type or architecture, which pools share.
pub(super) fn is_about_machine(key: &str) -> bool {
    (key.contains("kubernetes.io/") && !key.starts_with("node-role.")) || key.starts_with("topology.")
}

/// A plugin's refusal.
#[derive(Clone, Debug)]
pub struct Failure {
    pub plugin: Plugin,
    /// Upstream's exact words.
    pub reasons: Vec<String>,
    pub clauses: Vec<Clause>,
    is_pre_filter: bool,
}

impl Failure {
    /// One certain clause makes the failure certain.
    pub fn basis(&self) -> Basis {
        self.clauses.iter().map(|clause| clause.basis).min_by_key(Basis::doubt).unwrap_or_default()
    }

    pub fn detail(&self) -> String {
        self.clauses.iter().map(|clause| &*clause.text).collect::<Vec<_>>().join("; ")
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename = "Failure")]
struct Reported<'a> {
    predicate: Plugin,
    reasons: &'a [String],
    detail: String,
    origins: Vec<&'a Origin>,
    basis: Basis,
}

schema_as!(for Failure: Reported<'_>);

impl Serialize for Failure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let origins = self.clauses.iter().flat_map(|clause| &clause.origins).collect();
        Reported { predicate: self.plugin, reasons: &self.reasons, detail: self.detail(), origins, basis: self.basis() }
            .serialize(serializer)
    }
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Verdict {
    /// None where the answer hangs on an estimate or an unknown.
    pub fits: Option<bool>,
    /// In upstream's order, so the first is what it logs.
    pub failures: Vec<Failure>,
    /// What we take to pass, but might not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<Clause>,
}

impl Verdict {
    /// The verdict on a node that cannot be built.
    pub fn impossible() -> Self {
        Self { fits: Some(false), ..Self::default() }
    }

    pub fn clauses(&self) -> impl Iterator<Item = &Clause> {
        self.failures.iter().flat_map(|failure| &failure.clauses)
    }

    /// How far it is from a fit, for putting the nearest miss first.
    pub fn distance(&self) -> usize {
        self.clauses().map(Clause::distance).sum()
    }

    pub(super) fn add(&mut self, plugin: Plugin, mut why: Why, version: Version) {
        self.doubts.append(&mut why.doubts);
        let clauses = std::mem::take(&mut why.clauses);
        let reasons = why.take_reasons(plugin);
        if let Some(first) = reasons.first() {
            let words = reasons.iter().map(|reason| reason.words(version)).collect();
            self.failures.push(Failure { plugin, reasons: words, clauses, is_pre_filter: first.is_pre_filter() });
        }
    }

    pub(super) fn finish(mut self, gaps: impl Iterator<Item = Clause>) -> Self {
        self.doubts.extend(gaps);
        self.failures.sort_by_key(|failure| !failure.is_pre_filter);
        if self.failures.iter().any(|failure| failure.basis() == Basis::Fact) {
            self.fits = Some(false);
            self.doubts.clear();
        } else if self.failures.is_empty() && self.doubts.is_empty() {
            self.fits = Some(true);
        }
        self
    }
}

/// How much the caller wants to know.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Depth {
    YesOrNo,
    Reasons,
    Clauses,
}

/// Where a plugin reports.
pub(super) struct Why {
    depth: Depth,
    rejected: bool,
    reasons: Reasons,
    clauses: Vec<Clause>,
    doubts: Vec<Clause>,
}

impl Why {
    #[inline]
    pub fn new(depth: Depth) -> Self {
        Self { depth, rejected: false, reasons: Reasons::new(), clauses: Vec::new(), doubts: Vec::new() }
    }

    #[inline]
    pub fn rejected(&self) -> bool {
        self.rejected
    }

    pub fn has_anything(&self) -> bool {
        self.rejected || !self.doubts.is_empty()
    }

    /// Whether clauses and doubts are being kept, and so are worth looking for.
    #[inline]
    pub fn explains(&self) -> bool {
        self.depth == Depth::Clauses
    }

    #[inline]
    pub fn reject(&mut self, reason: Reason, clause: impl FnOnce() -> Clause) {
        self.reject_all(reason, || [clause()]);
    }

    #[inline]
    pub fn reject_all<I: IntoIterator<Item = Clause>>(&mut self, reason: Reason, clauses: impl FnOnce() -> I) {
        self.rejected = true;
        if self.depth != Depth::YesOrNo {
            self.keep(reason, clauses);
        }
    }

    #[inline(never)]
    fn keep<I: IntoIterator<Item = Clause>>(&mut self, reason: Reason, clauses: impl FnOnce() -> I) {
        if !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
        if self.explains() {
            self.clauses.extend(clauses());
        }
    }

    /// Notes something that might refuse the pod, without refusing it.
    #[inline]
    pub fn doubt(&mut self, basis: Basis, clause: impl FnOnce() -> Clause) {
        if self.explains() {
            self.doubts.push(clause().resting_on(basis));
        }
    }

    /// Notes something that the input does not show and that might refuse the pod.
    #[inline]
    pub fn leave_open(&mut self, gap: gap::Cause, clause: impl FnOnce() -> Clause) {
        if self.explains() {
            self.doubts.push(clause().left_open_by(gap));
        }
    }

    /// The reasons that the plugin would log. Another plugin may then report here.
    #[inline]
    pub fn take_reasons(&mut self, plugin: Plugin) -> Reasons {
        let mut reasons = std::mem::take(&mut self.reasons);
        self.rejected = false;
        if reasons.len() > 1 {
            match reasons.iter().position(|reason| reason.is_pre_filter()) {
                Some(early) => reasons = Reasons::from_elem(reasons[early], 1),
                None if plugin.logs_every_reason() => {}
                None => reasons.truncate(1),
            }
        }
        reasons
    }
}
