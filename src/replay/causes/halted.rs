//! The autoscaler runs, and each loop stops before it adds a node.

use std::mem::discriminant;

use super::inquiry::{Inquiry, Outage, at_record, is_decision};
use super::remedy;
use crate::input::recordings::fact::{Fact, Record, Trouble};
use crate::input::recordings::fault::Quote;
use crate::replay::report::{Cause, CauseKind};
use crate::source::Sym;

pub(super) fn find(inquiry: &Inquiry<'_>, earlier: &[Cause]) -> Vec<Cause> {
    let has_crashed = earlier.iter().any(|cause| cause.kind == CauseKind::Crashed);
    let (mut causes, mut seen) = (Vec::new(), Vec::new());
    for (_, trouble, _) in inquiry.troubles() {
        if seen.contains(&discriminant(&trouble)) {
            continue;
        }
        seen.push(discriminant(&trouble));
        let is_work: fn(&Fact) -> bool = match trouble {
            // These stop only the scale-up, which comes after the refusals.
            Trouble::MaxNodes | Trouble::StoppedByGroup(_) | Trouble::ScaleUpFailed => |fact| {
                matches!(fact, Fact::ScaleUpDone(_) | Fact::Awaits { .. } | Fact::NothingPending | Fact::NoOptions)
            },
            // A crash is logged first as an error of this kind.
            Trouble::LoopFailed if has_crashed => continue,
            Trouble::Unhealthy | Trouble::NoReadyNodes | Trouble::LoopFailed => is_decision,
            _ => continue,
        };
        let outage = inquiry.outages(|other| discriminant(&other) == discriminant(&trouble), is_work).pop();
        causes.extend(outage.map(|outage| of_outage(inquiry, &outage)));
    }
    // From 1.34 the other groups go on without it.
    if causes.iter().all(|cause| cause.groups.is_empty())
        && let Some((record, group, quote)) = without_template(inquiry)
    {
        let what = format!("the autoscaler cannot build a template for group {group}, and so adds no node to it");
        let mut cause = Cause::new(CauseKind::GroupSkipped, None, what);
        cause.details.push(at_record(record, quote.text.clone()));
        cause.fixes.extend(remedy::of_call(quote.fault));
        causes.push(Cause { groups: vec![inquiry.replay.known_name(group)], ..cause });
    }
    causes
}

fn without_template<'a>(inquiry: &Inquiry<'a>) -> Option<(&'a Record, Sym, &'a Quote)> {
    let named = inquiry.troubles().filter_map(|(record, trouble, quote)| match trouble {
        Trouble::NoTemplate(group) => Some((record, group, quote)),
        _ => None,
    });
    named.last()
}

fn of_outage(inquiry: &Inquiry<'_>, outage: &Outage<'_>) -> Cause {
    let (last, trouble, quote) = outage.errors[outage.errors.len() - 1];
    let template = without_template(inquiry);
    let culprit = match (trouble, template) {
        (Trouble::StoppedByGroup(group), _) => Some(group),
        (Trouble::LoopFailed, Some((record, group, _))) if record.at.second() + 1 >= last.at.second() => Some(group),
        _ => None,
    };
    let (what, fix) = match (trouble, culprit) {
        (_, Some(group)) => (
            format!("the autoscaler has no template for group {group}, and that stops the scale-ups of every group"),
            Some(format!(
                "mend the instance type of {group}, or whatever names it, or take it out of the autoscaler's discovery"
            )),
        ),
        (Trouble::MaxNodes, _) => (
            "the cluster has reached its limit of nodes, --max-nodes-total".to_owned(),
            Some("raise --max-nodes-total".to_owned()),
        ),
        (Trouble::Unhealthy, _) => (
            "the autoscaler halted, because too many of the cluster's nodes are not Ready or never registered"
                .to_owned(),
            Some(
                "mend or delete those nodes, or raise --ok-total-unready-count and --max-total-unready-percentage"
                    .to_owned(),
            ),
        ),
        (Trouble::NoReadyNodes, _) => (
            "the autoscaler halted, because the cluster has no Ready node".to_owned(),
            Some("bring up one node by hand, or start it with --scale-up-from-zero=true".to_owned()),
        ),
        (Trouble::ScaleUpFailed, _) => {
            (remedy::because("the autoscaler's scale-up ended in an error", quote.fault), remedy::of_call(quote.fault))
        }
        _ => (remedy::because("the autoscaler's loop ends in an error", quote.fault), remedy::of_call(quote.fault)),
    };
    let mut cause = inquiry.of_outage(CauseKind::Halted, outage, &what);
    cause.groups.extend(culprit.map(|group| inquiry.replay.known_name(group)));
    cause.fixes.push(fix.unwrap_or_else(|| "mend what the error names; until then no group scales".to_owned()));
    cause
}
