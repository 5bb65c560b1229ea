//! The autoscaler cannot list something that it watches. From 1.33 it then never reaches its first loop.

use super::inquiry::{Inquiry, at_record, during, held_up_by, is_decision, is_unsettled};
use crate::input::recordings::fact::{Fact, Trouble};
use crate::model::words::fold;
use crate::replay::list;
use crate::replay::report::{Cause, CauseKind};
use crate::settings::version::{Change, Version};
use crate::source::Sym;

pub(super) fn find(inquiry: &Inquiry<'_>, _: &[Cause]) -> Vec<Cause> {
    let start = inquiry.records.iter().rposition(|record| matches!(record.fact, Fact::Started(_)));
    let run = &inquiry.records[start.unwrap_or(0)..];
    let (mut errors, mut version, mut waits, mut has_run) = (Vec::new(), None, false, false);
    for record in run {
        match &record.fact {
            Fact::Started(tag) => version = Version::of_tag(tag),
            Fact::AwaitsCaches => waits = true,
            Fact::Trouble(Trouble::CannotList { resource, is_forbidden, is_awaited }, quote) => {
                waits |= *is_awaited;
                errors.push((*resource, *is_forbidden, record, quote));
            }
            fact => has_run |= *fact == Fact::Loop || is_decision(fact),
        }
    }
    if errors.last().is_none_or(|(_, _, record, _)| record.at.second() < inquiry.since) {
        return Vec::new();
    }
    let by_resource = fold(errors, |(resource, is_forbidden, ..)| (*resource, *is_forbidden));
    let resources = |forbidden: bool| -> Vec<Sym> {
        by_resource.iter().filter(|((_, it), _)| *it == forbidden).map(|((resource, _), _)| *resource).collect()
    };
    let (forbidden, missing) = (resources(true), resources(false));
    let all = list(&[&forbidden[..], &missing].concat());
    let mut cause = if !has_run && version.map_or(waits, |version| version.has(Change::WaitsForWatches)) {
        let what = format!("the autoscaler never reached its first loop, because it cannot list {all}");
        held_up_by(CauseKind::NeverStarted, inquiry.waiting(is_unsettled), &what)
    } else {
        let mut cause = Cause::new(CauseKind::CannotList, None, format!("the autoscaler cannot list {all}"));
        let since = Change::WaitsForWatches.since();
        let effect = if has_run || version.is_some() {
            format!("its loop runs all the same, as if there were none of these; from {since} on, it would not start")
        } else {
            format!(
                "the log shows neither its version nor a loop: before {since} it runs as if there were none of these, \
                 and from {since} on it does not start"
            )
        };
        cause.details.push(effect.into());
        cause
    };
    for (_, alike) in &by_resource {
        let ((_, _, first, _), (_, _, last, quote)) = (alike[0], alike[alike.len() - 1]);
        let when = during(first.at.second(), last.at.second());
        cause.details.push(at_record(last, format!("logged {when}: {}", quote.text)));
    }
    if !forbidden.is_empty() {
        let all = forbidden.iter().map(|resource| resource.as_str()).collect::<Vec<_>>().join(", ");
        cause.fixes.push(format!("let its ClusterRole get, list and watch {all}; the chart of its version does"));
    }
    if !missing.is_empty() {
        let all = list(&missing);
        cause
            .fixes
            .push(format!("run the autoscaler of the cluster's own minor version: the cluster does not serve {all}"));
    }
    vec![cause]
}
