//! Which findings stand once the recordings have ended, and the events that led up to them.

use rustc_hash::FxHashSet;

use super::Replay;
use super::nodes::NodeLog;
use super::report::{At, Cause, CauseKind, Detail, Ending, Kind, Remover, Wait};
use crate::model::time::Time;
use crate::model::workload::Id;

impl Replay<'_> {
    pub(super) fn standing_diagnoses(&self, waits: &[Wait], since: Time) -> Vec<Cause> {
        let ending_as = |ending: Ending| -> FxHashSet<Id> {
            waits.iter().filter(|wait| wait.ending == ending).map(|wait| wait.workload).collect()
        };
        let (stuck, unknown) = (ending_as(Ending::StillPending), ending_as(Ending::Unknown));
        let is_stuck = |id: Id| stuck.contains(&id);
        let is_unsettled = |id: Id| is_stuck(id) || unknown.contains(&id);
        let mut causes: Vec<Cause> = Vec::new();
        for finding in self.diagnoses.iter().filter(|finding| finding.last >= since || is_stuck(finding.workload)) {
            let (mut cause, workload) = (finding.cause.clone(), finding.workload);
            let others = || self.diagnoses.iter().filter(|other| other.is_recorded && other.workload == workload);
            let is_served = || {
                self.groups
                    .values()
                    .flat_map(|group| &group.scale_ups)
                    .any(|scale_up| scale_up.workloads.contains(&workload) && scale_up.at >= finding.last)
            };
            let is_kept = match cause.kind {
                _ if !finding.is_recorded => is_unsettled(workload) && others().next().is_none() && !is_served(),
                CauseKind::ScaleUpWasted => self.add_waste(&mut cause, workload, is_stuck(workload)),
                // That no template fits is how wasted scale-ups end.
                CauseKind::NothingFits => !others().any(|other| {
                    other.cause.kind == CauseKind::ScaleUpWasted
                        && self.add_waste(&mut other.cause.clone(), workload, true)
                }),
                CauseKind::Unexplained => {
                    others().all(|other| other.cause.kind == CauseKind::Unexplained || other.last + 60 < finding.last)
                }
                _ => true,
            };
            if is_kept {
                self.add_context(&mut cause, workload);
                causes.push(Cause { is_inferred: !finding.is_recorded, ..cause });
            }
        }
        causes
    }

    /// What else happened to the groups at fault and to the nodes that the workload ran on.
    fn add_context(&self, cause: &mut Cause, workload: Id) {
        if cause.kind == CauseKind::KubeletRejected {
            return;
        }
        let is_lost = |node: &&NodeLog| {
            let has_hosted = node.bound_pods.iter().any(|bound_pod| {
                bound_pod.workload == workload && (bound_pod.evicted || bound_pod.to.map(|to| to.0) == node.gone_at())
            });
            let is_outside = node.removed_by.as_ref().is_some_and(|(by, _)| *by != Remover::Autoscaler);
            has_hosted || (is_outside && node.group.is_some_and(|group| cause.groups.contains(&group)))
        };
        let loss = |node: &NodeLog| {
            let ran = if node.bound_pods.iter().any(|bound_pod| bound_pod.workload == workload) {
                ", where it ran,"
            } else {
                ""
            };
            let (_, words) = node.removed_by.as_ref()?;
            Some(Detail::from(format!("node {}{ran} was {words}", node.name)))
        };
        let mut details: Vec<Detail> = self.nodes.all.iter().rev().filter(is_lost).filter_map(loss).take(3).collect();
        for (name, group) in cause.groups.iter().map(|name| (name, &self.groups[name])) {
            if let (CauseKind::MaxSize, Some(change)) = (cause.kind, group.limit_changes.last()) {
                let was = group.first_limits.map(|(_, max)| format!("; it was {max} at the start")).unwrap_or_default();
                details.push(format!("by {} the maximum of {name} was {}{was}", At(change.by), change.max).into());
            }
        }
        if cause.kind == CauseKind::Unexplained {
            let errors = self.timeline.iter().rev().filter(|entry| entry.kind == Kind::AutoscalerError).take(2);
            details.extend(errors.map(|entry| Detail {
                text: format!("at {} the autoscaler logged: {}", entry.at, entry.summary),
                origins: vec![entry.origin.clone()],
            }));
        }
        cause.details.extend(details);
        if cause.kind == CauseKind::Backoff {
            self.add_failures(cause);
        }
    }
}
