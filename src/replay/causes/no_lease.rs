//! The process whose log this is does not hold the leader lease, and so runs no loop.

use super::inquiry::{Inquiry, at_record, is_decision};
use crate::input::recordings::fact::{Fact, Trouble};
use crate::replay::report::{Cause, CauseKind};

fn is_work(fact: &Fact) -> bool {
    matches!(fact, Fact::Leads | Fact::Loop) || is_decision(fact)
}

pub(super) fn find(inquiry: &Inquiry<'_>, _: &[Cause]) -> Vec<Cause> {
    let Some(outage) = inquiry.outages(|trouble| trouble == Trouble::NoLease, is_work).pop() else {
        return Vec::from_iter(standby(inquiry));
    };
    let what = "the autoscaler never reached its first loop, because it may not take its leader lease";
    let mut cause = inquiry.of_outage(CauseKind::NeverStarted, &outage, what);
    cause.fixes.push("let its role create, get and update the lock that the error names, in that namespace".to_owned());
    vec![cause]
}

/// Nothing is wrong with a replica that waits, but its log cannot tell what the other did.
fn standby(inquiry: &Inquiry<'_>) -> Option<Cause> {
    if inquiry.records.iter().any(|record| is_work(&record.fact)) || inquiry.troubles().next().is_some() {
        return None;
    }
    let (record, holder) = inquiry.recent().iter().rev().find_map(|record| match record.fact {
        Fact::Standby(holder) => Some((record, holder)),
        _ => None,
    })?;
    let summary = "this is the log of a replica that waits for the leader lease, and decides nothing";
    let mut cause = Cause::new(CauseKind::Unexplained, None, summary.to_owned());
    cause.details.push(at_record(record, format!("the lease is held by {holder}")));
    cause.fixes.push(format!("give the log of pod {holder}; if that pod is gone, its lease soon expires"));
    Some(cause)
}
