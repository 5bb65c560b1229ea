//! A pod was refused, and the input does not show why. Each of these says what it can, and what would settle it.

use super::named;
use crate::analysis::explain::GroupVerdict;
use crate::autoscaler::templates::Source;
use crate::model::gap::Supply;
use crate::model::group::Unknown;
use crate::model::words::fold;
use crate::model::workload::Id;
use crate::replay::Replay;
use crate::replay::report::{Cause, CauseKind};

const OTHER_ZONE: &str = "its volume is in a zone that the template is not in, or the template lacks the zone's label";
const NO_LABEL: &str =
    "it selects a label that the template lacks; an empty group has only those that its tags or settings give";

/// Words of the scheduler's reasons, the most telling first, and what lies behind each when a template gives it.
const BEHIND: &[(&str, &str)] = &[
    ("volume node affinity", OTHER_ZONE),
    ("PersistentVolume's node affinity", OTHER_ZONE),
    ("volume zone", OTHER_ZONE),
    ("PersistentVolumeClaim", "a claim of the pod is not bound, which no new node changes"),
    ("node affinity", NO_LABEL),
    ("node selector", NO_LABEL),
    ("taint", "the template has a taint that it does not tolerate"),
    ("Insufficient cpu", "it requests more cpu than a new node has left beside its DaemonSets"),
    ("Insufficient memory", "it requests more memory than a new node has left beside its DaemonSets"),
    (
        "Insufficient ephemeral",
        "it requests more disk than the template has; that of an empty group may have none without a tag",
    ),
    (
        "Insufficient nvidia",
        "the template has too few GPUs: it is of a machine without them, or a copy of a node that advertised none",
    ),
    (
        "Insufficient ",
        "it requests a resource that the template lacks; an empty group has only those that its tags give",
    ),
    (
        "topology spread",
        "a new node would be in a zone that already has too many of its pods, or lacks the topology label",
    ),
    ("anti-affinity", "a new node would be in a zone, or beside a DaemonSet, that its anti-affinity rules out"),
];

fn behind(reason: &str) -> Option<&'static str> {
    BEHIND.iter().find(|(words, _)| reason.contains(words)).map(|(_, hint)| *hint)
}

fn cause(workload: Id, summary: String) -> Cause {
    Cause::new(CauseKind::Unexplained, Some(workload), summary)
}

/// From the templates' `reasons` alone, where the input `lacks` what the emulator needs.
pub(in crate::replay) fn by_reasons(workload: Id, lacks: &str, reasons: &[&str]) -> Cause {
    let mut found =
        cause(workload, format!("was refused by the autoscaler; without {lacks} the failing clause cannot be named"));
    let hints = reasons.iter().flat_map(|reasons| reasons.split(", ")).filter_map(behind);
    found.details.extend(fold(hints, |hint| *hint).into_iter().map(|(hint, _)| format!("that is: {hint}").into()));
    found.may_turn_on_labels = reasons.is_empty()
        || reasons.iter().any(|reason| reason.contains("node affinity") || reason.contains("selector"));
    found
}

/// Only the scheduler's `message` is recorded.
pub(in crate::replay) fn by_scheduler(workload: Id, message: &str) -> Cause {
    let summary = format!("was refused by the scheduler: {message}. No decision of the autoscaler on it is recorded");
    let mut found = cause(workload, summary);
    if message.split(", ").any(|reason| behind(reason) == Some(OTHER_ZONE)) {
        let text = "that is: its volume ties it to one zone, so only a group in that zone can give it a node";
        found.details.push(text.to_owned().into());
    }
    found
}

/// The autoscaler refused the pod, and our templates of these groups do not.
pub(in crate::replay) fn against_templates(workload: Id, groups: &[&GroupVerdict]) -> Cause {
    let summary =
        format!("was refused by the autoscaler, and the input does not show why {} did not take it", named(groups));
    // What leaves our own template's verdict open may be what upstream refused.
    let doubts = groups.iter().flat_map(|group| &group.template.doubts);
    let steps = fold(doubts.filter_map(|doubt| Some(doubt.basis.gap()?.words().step)), String::clone);
    Cause { fixes: steps.into_iter().map(|(step, _)| step).collect(), ..cause(workload, summary) }
}

/// Every template refuses the pod, and the real nodes of these groups are unknown.
pub(in crate::replay) fn without_real_nodes(replay: &Replay<'_>, workload: Id, groups: &[&GroupVerdict]) -> Cause {
    let summary = "was refused by the autoscaler; the input does not tell whether a real node would take it";
    let mut found = cause(workload, summary.to_owned());
    for group in groups {
        if group.source == Some(Source::Tags) {
            found.details.extend(replay.forgetting(group.name));
        }
        found.fixes.push(match replay.groups.get(&group.name).and_then(|log| log.id) {
            Some(id) => {
                let step = Supply::of(&replay.world.groups[id].definition).step(Unknown::Labels);
                format!("to show the labels and taints of {}, {step}", group.name)
            }
            None => format!("add the labels and taints of {} to the input", group.name),
        });
    }
    found
}
