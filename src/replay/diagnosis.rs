//! From a refusal on the timeline to its cause, as things stood at that moment.

use std::collections::BTreeMap;

use super::causes::{self, Refused};
use super::lines::group_lines;
use super::report::{Cause, CauseKind, Detail};
use super::{Replay, list};
use crate::analysis::explain::GroupVerdict;
use crate::autoscaler::templates::Source;
use crate::model::gap::Supply;
use crate::model::group::Unknown;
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
        let mut found =
            Cause::new(CauseKind::Unexplained, self.timeline[entry].workload, self.scheduler_summary(entry));
        found.fixes.push("add the autoscaler's log to the input".to_owned());
        found.fixes.extend(self.missing_files(pod));
        self.find(found, Some(entry), false);
    }

    fn scheduler_summary(&self, entry: usize) -> String {
        let message = self.timeline[entry].scheduler_message;
        format!("was refused by the scheduler: {message}. No decision of the autoscaler on it is recorded")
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
        let (refusal, kind, groups) = match picked {
            Some((refusal, groups)) if is_recorded || open.is_empty() => (Some(refusal), refusal.kind, groups),
            _ if !open.is_empty() => (None, CauseKind::Unexplained, open.clone()),
            _ if !unsure.is_empty() || has_undefined => (None, CauseKind::Unexplained, unsure),
            _ => (None, CauseKind::NothingFits, Vec::new()),
        };
        let names: Vec<Sym> = groups.iter().map(|group| group.name).collect();
        let named = format!("{} {}", if names.len() == 1 { "group" } else { "groups" }, list(&names));
        let summary = match refusal {
            Some(refusal) => (refusal.summary)(&named, &groups),
            None if kind == CauseKind::NothingFits => "got no node because no group's node fits it".to_owned(),
            None if !is_recorded => self.scheduler_summary(entry),
            None if !open.is_empty() => {
                format!("was refused by the autoscaler, and the input does not show why {named} did not take it")
            }
            None => {
                "was refused by the autoscaler; the input does not tell whether a real node would take it".to_owned()
            }
        };
        let mut found = Cause::new(kind, Some(report.id), summary);
        (found.groups, found.explanation, found.details) = (names, Some(explanation), note.details.clone());
        if !is_recorded && kind != CauseKind::Unexplained {
            found.details = group_lines(report, &BTreeMap::new());
            found.details.push(
                "no decision of the autoscaler is recorded; this is what the emulator expects of it".to_owned().into(),
            );
        }
        let differences = note
            .differences
            .iter()
            .map(|difference| format!("expected {}. Likely cause: {}", difference.expected, difference.likely_cause));
        found.details.extend(differences.map(Detail::from));
        for group in groups {
            if let Some(refusal) = refusal {
                (refusal.advise)(&Refused { replay: self, group, from_tags: from_tags.get(&group.name) }, &mut found);
            } else if is_recorded && open.is_empty() {
                if group.source == Some(Source::Tags) {
                    found.details.extend(self.forgetting(group.name));
                }
                found.fixes.push(match self.groups.get(&group.name).and_then(|log| log.id) {
                    Some(id) => {
                        let step = Supply::of(&self.world.groups[id].definition).step(Unknown::Labels);
                        format!("to show the labels and taints of {}, {step}", group.name)
                    }
                    None => format!("add the labels and taints of {} to the input", group.name),
                });
            } else if is_recorded {
                // What leaves our own template's verdict open may be what upstream refused.
                for step in group.template.doubts.iter().filter_map(|doubt| Some(doubt.gap?.words().step)) {
                    if !found.fixes.contains(&step) {
                        found.fixes.push(step);
                    }
                }
            }
        }
        self.find(found, Some(entry), is_recorded);
    }
}
