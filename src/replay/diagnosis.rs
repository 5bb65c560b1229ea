//! From a refusal on the timeline to its cause, as things stood at that moment.

use std::collections::BTreeMap;

use super::Replay;
use super::causes::{self, Refused, nothing_fits, unexplained};
use super::lines::group_lines;
use super::report::{Cause, CauseKind};
use crate::analysis::explain::GroupVerdict;
use crate::model::time::Time;
use crate::model::workload::Id;
use crate::scheduler::Verdict;
use crate::source::Sym;

/// A cause as it looked at one moment.
pub(super) struct Diagnosis {
    pub cause: Cause,
    pub workload: Id,
    entry: Option<usize>,
    pub last: Time,
    /// False for what the emulator expects where no decision of the autoscaler is recorded.
    pub is_recorded: bool,
}

impl Replay<'_> {
    /// A later finding of one kind about a workload replaces the earlier.
    pub(super) fn find(&mut self, cause: Cause, entry: Option<usize>, is_recorded: bool) {
        let Some(workload) = cause.workload else { return };
        let is_replaced =
            |old: &Diagnosis| old.is_recorded == is_recorded && (!is_recorded || old.cause.kind == cause.kind);
        self.diagnoses.retain(|old| old.workload != workload || !is_replaced(old));
        self.diagnoses.push(Diagnosis { cause, workload, entry, last: self.world.now, is_recorded });
    }

    /// Returns whether the refusal is for a backoff.
    pub(super) fn refusal_repeated(&mut self, workload: Id, entry: usize) -> bool {
        let finding =
            self.diagnoses.iter_mut().rfind(|finding| finding.entry == Some(entry) && finding.workload == workload);
        finding.is_some_and(|finding| {
            finding.last = self.world.now;
            finding.cause.kind == CauseKind::Backoff
        })
    }

    /// For a pod of which only the scheduler's words are known.
    pub(super) fn diagnose_scheduler(&mut self, pod: usize, entry: usize) {
        let Some(workload) = self.timeline[entry].workload else { return };
        let mut found = unexplained::by_scheduler(workload, &self.timeline[entry].scheduler_message);
        found.fixes.push("add the autoscaler's log to the input".to_owned());
        found.fixes.extend(self.missing_files(pod));
        self.find(found, Some(entry), false);
    }

    /// `from_tags` has each group's verdict by its tags alone, where those were asked for.
    pub(super) fn diagnose_refusal(
        &mut self,
        explanation: usize,
        entry: usize,
        from_tags: &BTreeMap<Sym, Verdict>,
        is_recorded: bool,
    ) {
        let (report, note) = (&self.explanations[explanation], &self.timeline[entry]);
        let pick = |test: &dyn Fn(&GroupVerdict) -> bool| -> Vec<&GroupVerdict> {
            report.groups.iter().filter(|group| test(group)).collect()
        };
        let open = pick(&|group| group.skipped.is_none() && group.template.fits != Some(false));
        let unsure = pick(&|group| group.skipped.is_none() && group.real.fits.is_none());
        let has_undefined = self.groups.values().any(|group| group.id.is_none()) || report.groups.is_empty();
        let picked = causes::refusals().map(|it| (it, pick(&it.picks))).find(|(_, groups)| !groups.is_empty());
        let (mut found, groups) = match picked {
            Some((refusal, groups)) if is_recorded || open.is_empty() => {
                let summary = (refusal.summary)(&causes::named(&groups), &groups);
                let mut found = Cause::new(refusal.kind, Some(report.id), summary);
                for group in &groups {
                    (refusal.advise)(
                        &Refused { replay: self, group, from_tags: from_tags.get(&group.name) },
                        &mut found,
                    );
                }
                (found, groups)
            }
            _ if open.is_empty() && unsure.is_empty() && !has_undefined => {
                (nothing_fits::cause(report.id, &report.groups), Vec::new())
            }
            _ if !is_recorded => (
                unexplained::by_scheduler(report.id, &note.scheduler_message),
                if open.is_empty() { unsure } else { open },
            ),
            _ if open.is_empty() => (unexplained::without_real_nodes(self, report.id, &unsure), unsure),
            _ => (unexplained::against_templates(report.id, &open), open),
        };
        let mut evidence = note.details.clone();
        if !is_recorded && found.kind != CauseKind::Unexplained {
            evidence = group_lines(report, &BTreeMap::new());
            evidence.push(
                "no decision of the autoscaler is recorded; this is what the emulator expects of it".to_owned().into(),
            );
        }
        for difference in &note.differences {
            evidence
                .push(format!("expected {}. Likely cause: {}", difference.expected, difference.likely_cause).into());
        }
        found.details.splice(0..0, evidence);
        (found.groups, found.explanation) = (groups.iter().map(|group| group.name).collect(), Some(explanation));
        self.find(found, Some(entry), is_recorded);
    }
}
