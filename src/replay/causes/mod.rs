//! Why things went wrong: a file for each cause, and the one list that orders them.

mod backoff;
mod cannot_list;
mod crashed;
mod describe_denied;
mod group_skipped;
mod halted;
mod inquiry;
mod kept_nodes;
mod kubelet_rejected;
mod launch_failed;
mod max_size;
mod missing_tag;
mod never_joined;
mod no_groups;
mod no_lease;
pub(super) mod nothing_fits;
mod pod_ignored;
mod remedy;
mod shutdown;
mod stale_template;
pub(super) mod unexplained;
mod unexplained_errors;
mod upcoming_node;
mod wasted;

use self::inquiry::Inquiry;
pub(super) use self::no_groups::knows_no_groups;
pub(super) use self::pod_ignored::IgnoredLog;
use super::Replay;
use super::report::{Cause, CauseKind, Wait};
use crate::analysis::explain::GroupVerdict;
use crate::model::time::Time;
use crate::scheduler::Verdict;

enum Finder {
    /// Looks through the recordings once they have ended. It is given the causes that come before it.
    Stated(fn(&Inquiry<'_>, &[Cause]) -> Vec<Cause>),
    /// Is tried on the emulator's verdicts at each refusal. The first that picks a group is the cause.
    Judged(&'static Refusal),
    /// Is found as the recordings are played.
    Played(CauseKind),
}

/// A row for each question, in the order in which one asks them.
const CAUSES: &[&[Finder]] = {
    use Finder::{Judged, Played, Stated};
    &[
        // Was the autoscaler running?
        &[Stated(no_lease::find), Stated(cannot_list::find), Stated(crashed::find), Stated(halted::find)],
        // Did it know the groups?
        &[Stated(no_groups::find), Stated(describe_denied::find)],
        // Did it consider the pod?
        &[Stated(pod_ignored::find), Stated(upcoming_node::find)],
        // Was the pod refused?
        &[
            Judged(&backoff::REFUSAL),
            Judged(&max_size::REFUSAL),
            Judged(&missing_tag::REFUSAL),
            Judged(&stale_template::REFUSAL),
            Judged(&group_skipped::REFUSAL),
            Played(CauseKind::ScaleUpWasted),
            Played(CauseKind::NothingFits),
            Played(CauseKind::KubeletRejected),
            Played(CauseKind::Unexplained),
        ],
        // Did the node come, and did it leave in good order?
        &[Stated(launch_failed::find), Stated(never_joined::find), Stated(shutdown::find)],
        // Why did nodes not go?
        &[Stated(kept_nodes::find)],
        &[Stated(unexplained_errors::find)],
    ]
};

/// A reason why groups that could take a pod added no node for it.
pub(super) struct Refusal {
    pub kind: CauseKind,
    pub picks: fn(&GroupVerdict) -> bool,
    /// Given the groups, and first as `named` writes them.
    pub summary: fn(&str, &[&GroupVerdict]) -> String,
    pub advise: fn(&Refused<'_>, &mut Cause),
}

/// One of the groups that a `Refusal` picked.
pub(super) struct Refused<'a> {
    pub replay: &'a Replay<'a>,
    pub group: &'a GroupVerdict,
    /// The verdict of an autoscaler that has never seen a node of it.
    pub from_tags: Option<&'a Verdict>,
}

pub(super) fn refusals() -> impl Iterator<Item = &'static Refusal> {
    CAUSES.iter().copied().flatten().filter_map(|finder| match finder {
        Finder::Judged(refusal) => Some(*refusal),
        _ => None,
    })
}

/// `group a`, or `groups a and b`.
pub(super) fn named(groups: &[&GroupVerdict]) -> String {
    let names = Vec::from_iter(groups.iter().map(|group| group.name));
    format!("{} {}", if names.len() == 1 { "group" } else { "groups" }, super::list(&names))
}

fn was(groups: &[&GroupVerdict]) -> &'static str {
    if groups.len() == 1 { "was" } else { "were" }
}

impl Replay<'_> {
    pub(super) fn causes(&self, waits: &[Wait], since: Time) -> Vec<Cause> {
        let inquiry = Inquiry::new(self, waits, since);
        let of_kind = |kind: CauseKind| inquiry.played.iter().filter(move |cause| cause.kind == kind).cloned();
        let (mut causes, mut stated) = (Vec::<Cause>::new(), Vec::new());
        for question in CAUSES {
            let first = causes.len();
            for finder in *question {
                match finder {
                    Finder::Stated(find) => {
                        let found = find(&inquiry, &causes);
                        stated.extend(found.iter().map(|cause| cause.kind));
                        causes.extend(found);
                    }
                    Finder::Judged(refusal) => causes.extend(of_kind(refusal.kind)),
                    Finder::Played(kind) => causes.extend(of_kind(*kind)),
                }
            }
            causes[first..].sort_by_key(|cause| inquiry.rank(cause.workload));
        }
        let mut at = 0;
        while at < causes.len() {
            let outranks = |other: &Cause| stated.contains(&other.kind) && outranks(other, &causes[at]);
            match causes.iter().position(outranks) {
                Some(winner) => {
                    let loser = causes.remove(at);
                    add_as_next(&mut causes[winner - usize::from(winner > at)], loser);
                }
                None => at += 1,
            }
        }
        causes
    }
}

/// What the log states outranks what we infer, and a refusal that it accounts for.
fn outranks(stated: &Cause, other: &Cause) -> bool {
    let is_accounted_for = match stated.kind {
        CauseKind::NoGroups => matches!(other.kind, CauseKind::Unexplained | CauseKind::GroupSkipped),
        CauseKind::DescribeDenied => other.kind == CauseKind::Unexplained,
        _ => false,
    };
    (other.is_inferred || is_accounted_for) && other.workload.is_some_and(|id| stated.workloads.contains(&id))
}

/// An inferred cause is what would strand the pod once the stated one is mended.
fn add_as_next(stated: &mut Cause, next: Cause) {
    if let Some(workload) = next.workload
        && next.is_inferred
        && next.kind != CauseKind::Unexplained
    {
        stated
            .details
            .push(format!("with that mended, the emulator would still say: {workload} {}", next.summary).into());
        stated.fixes.extend(next.fixes.iter().map(|fix| format!("then {fix}")));
    }
}
