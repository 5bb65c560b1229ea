//! What every format's writer takes, and what it gives.

use crate::check::edit::GroupEdit;
use crate::check::fix::Syntax;
use crate::model::group::{Bootstrap, NodeGroup};
use crate::source::{Origin, Sym};

/// Edits sorted by kind.
#[derive(Default)]
pub(super) struct Plan {
    pub set: Vec<(Sym, Sym)>,
    pub remove: Vec<Sym>,
    pub labels: Vec<(Sym, Sym)>,
    pub max: Option<u32>,
    pub suspends_rebalance: bool,
    pub startup_taints: Vec<Sym>,
}

impl Plan {
    pub fn of(edits: &[GroupEdit]) -> Self {
        let mut plan = Self::default();
        for edit in edits {
            match *edit {
                GroupEdit::SetTag { key, value } => plan.set.push((key, value)),
                GroupEdit::RemoveTag { key } => plan.remove.push(key),
                GroupEdit::LabelNodes { key, value } => plan.labels.push((key, value)),
                GroupEdit::SetMax { max } => plan.max = Some(max),
                GroupEdit::SuspendAzRebalance => plan.suspends_rebalance = true,
                GroupEdit::StartupTaintFlag { key } => plan.startup_taints.push(key),
            }
        }
        plan
    }

    /// For a format in which a tag is removed by deleting its lines.
    pub fn removals(&self) -> impl Iterator<Item = String> + '_ {
        self.remove.iter().map(|key| format!("remove the tag \"{key}\""))
    }

    /// `add to`, or `set in` where a tag is there already with another value.
    pub fn verb(&self, group: &NodeGroup) -> &'static str {
        if self.set.iter().any(|(key, _)| group.tag(key).is_some()) { "set in" } else { "add to" }
    }

    /// User data is too free in form to give lines for.
    pub fn user_data_labels(&self, group: &NodeGroup) -> Option<String> {
        let pairs: Vec<String> = self.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let place = match group.machine.bootstrap {
            Some(Bootstrap::Bottlerocket) => "settings.kubernetes.node-labels",
            _ => "the kubelet's --node-labels",
        };
        if pairs.is_empty() {
            return None;
        }
        let others = group.machine.labels.iter().find_map(|label| source_line(&label.origin));
        let line = others.map(|line| format!(" ({line})")).unwrap_or_default();
        Some(format!("add {} to {place} in the group's user data{line}", pairs.join(",")))
    }
}

/// A prefix or an address would pass for the name, so an unknown one is a plain stand-in.
pub(in crate::check) fn name_in_cloud(group: &NodeGroup) -> &'static str {
    group.known_cloud_name().map_or("ASG-NAME", Sym::as_str)
}

/// None in a reply, a plan or a state, which nobody edits.
pub(super) fn source_line(origin: &Origin) -> Option<String> {
    let is_printed = origin.file()?.text.trim_start().starts_with(['{', '[']);
    if is_printed { None } else { Some(origin.brief()) }
}

/// What to do, and the text to do it with.
pub(super) struct Steps {
    pub words: Vec<String>,
    pub syntax: Syntax,
    pub lines: Vec<String>,
}
