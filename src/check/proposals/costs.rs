//! Edits in words, and what each gives up.

use crate::check::edit::{Change, DRIFT_OF_ZONES, GroupEdit, PodEdit};
use crate::check::fix::{Fix, Syntax};
use crate::check::rules::COST_OF_DISCOVERY;
use crate::check::words::listed;
use crate::model::pod::{SAFE_TO_EVICT, SAFE_VOLUMES};
use crate::model::resources::Resource;
use crate::model::words::fold;

/// None for changes that only bring tags into line with real nodes.
pub fn of(changes: &[Change]) -> Option<String> {
    let costs = fold(changes.iter().filter_map(|change| cost(*change)), |cost| *cost);
    let costs: Vec<&str> = costs.into_iter().map(|(cost, _)| cost).collect();
    if costs.is_empty() { None } else { Some(costs.join("; ")) }
}

fn cost(change: Change) -> Option<&'static str> {
    Some(match change {
        Change::Group(GroupEdit::SetTag { key, .. }) if is_for_discovery(&key) => COST_OF_DISCOVERY,
        Change::Group(GroupEdit::LabelNodes { .. }) => {
            "only new nodes get the label, and any pod that selects it may land there"
        }
        Change::Group(GroupEdit::SetMax { .. }) => "the group can then launch nodes, which are billed",
        Change::Group(GroupEdit::SuspendAzRebalance) => DRIFT_OF_ZONES,
        Change::Group(GroupEdit::StartupTaintFlag { .. }) => "a node that keeps the taint then counts as unready",
        Change::Pod(PodEdit::RespellKey { .. } | PodEdit::RespellValue { .. }) => "any running pods are replaced",
        Change::Pod(PodEdit::Tolerate { .. }) => "the pod may then run on any node that this taint sets aside",
        Change::Pod(PodEdit::Request { resource: Resource::Cpu, .. }) => "the pod gets less cpu on a busy node",
        Change::Pod(PodEdit::Request { .. }) => "the pod is evicted sooner if it uses more than it asks for",
        Change::Pod(PodEdit::Annotate { key, .. }) if key == SAFE_VOLUMES => {
            "a scale-down deletes what those volumes hold"
        }
        Change::Pod(PodEdit::Annotate { key, value }) if key == SAFE_TO_EVICT => match value.as_str() {
            "true" => "a scale-down may kill the pod mid-run, and a pod with no controller does not come back",
            _ => "the pod's node then stays for as long as the pod runs",
        },
        _ => return None,
    })
}

/// Every tag that describes a node or sets an option has this in its key.
fn is_for_discovery(key: &str) -> bool {
    !key.contains("node-template")
}

/// The way out of a finding that no proposal cleared without harm. It has no text, so that nobody pastes it unread.
pub fn last_resort(edits: &[GroupEdit]) -> Fix {
    let words = edits.iter().map(|edit| match edit {
        GroupEdit::SetTag { key, value } => format!("set the tag {key} to \"{value}\""),
        GroupEdit::RemoveTag { key } => format!("remove the tag {key}"),
        GroupEdit::LabelNodes { key, value } => format!("give its nodes the label {key}={value}"),
        GroupEdit::SetMax { max } => format!("raise the maximum size to {max}"),
        GroupEdit::SuspendAzRebalance => "suspend AZRebalance".to_owned(),
        GroupEdit::StartupTaintFlag { key } => format!("declare {key} to the autoscaler as a startup taint"),
    });
    let cost = "when tried, that left this finding, raised an error or undid another fix; mend the rest first, and check again";
    Fix { cost: Some(cost.to_owned()), ..Fix::new(listed(words), Syntax::Text, "") }
}
