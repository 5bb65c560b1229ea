//! The autoscaler's process died, as it does at start without cloud credentials.

use super::inquiry::{Inquiry, is_decision};
use super::remedy;
use crate::input::recordings::fact::Trouble;
use crate::replay::report::{Cause, CauseKind};

pub(super) fn find(inquiry: &Inquiry<'_>, _: &[Cause]) -> Vec<Cause> {
    let last = |wanted: Trouble| inquiry.outages(|trouble| trouble == wanted, is_decision).pop();
    // Its own last words say more than the kubelet's.
    let Some(outage) = last(Trouble::Crashed).or_else(|| last(Trouble::Restarting)) else { return Vec::new() };
    let (_, trouble, quote) = outage.errors[outage.errors.len() - 1];
    let mend = "mend what the error names; for a panic, run the latest patch of the cluster's minor version";
    let (what, fix) = match (trouble, outage.errors.len()) {
        (Trouble::Restarting, _) => (
            "the autoscaler's container keeps dying".to_owned(),
            "add the log of its last run, from kubectl logs --previous, and kubectl describe of its pod",
        ),
        (_, 1) => ("the autoscaler crashed".to_owned(), mend),
        (_, count) => (format!("the autoscaler crashed {count} times"), mend),
    };
    let mut cause = inquiry.of_outage(CauseKind::Crashed, &outage, &remedy::because(&what, quote.fault));
    cause.fixes.push(remedy::of_call(quote.fault).unwrap_or_else(|| fix.to_owned()));
    vec![cause]
}
