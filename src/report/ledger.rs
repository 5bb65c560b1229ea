//! "Not judged": the gaps of a run, folded by cause, for every format to lay out.

use rustc_hash::FxHashSet;

use super::human::{Page, Text, Tone};
use crate::model::gap::{Cause, Gap, Subject};
use crate::model::words::{counted, fold, some_of};
use crate::source::Origin;

pub const HEADING: &str = "Not judged:";

/// More subjects of one cause than this are counted. JSON has them all.
const MOST_SUBJECTS: usize = 6;

/// More subjects than this are named without their places.
const MOST_PLACES: usize = 2;

/// Subjects that were not judged for the same reasons, and that one step would settle.
pub struct Entry<'a> {
    pub id: &'static str,
    pub subjects: String,
    pub reasons: Vec<String>,
    pub step: String,
    /// That of the first subject.
    pub origin: Option<&'a Origin>,
}

impl Entry<'_> {
    /// For a format that has one text for each entry.
    pub fn text(&self) -> String {
        format!("{}: {}\nto settle it: {}", self.subjects, self.reasons.join("; "), self.step)
    }
}

pub fn entries<'a>(gaps: impl IntoIterator<Item = &'a Gap>) -> Vec<Entry<'a>> {
    let by_cause = fold(gaps, |gap| (gap.cluster, gap.cause));
    let same_step = fold(&by_cause, |((cluster, cause), gaps)| {
        (*cluster, cause.words().step, gaps.iter().map(|gap| &gap.subject).collect::<Vec<_>>())
    });
    let same_in_each = fold(same_step, |((_, step, subjects), causes)| {
        (step.clone(), subjects.clone(), causes.iter().map(|((_, cause), _)| *cause).collect::<Vec<_>>())
    });
    let mut entries = Vec::new();
    for ((step, ..), in_clusters) in same_in_each {
        let causes = &in_clusters[0].1;
        let ((_, cause), gaps) = causes[0];
        let clusters = some_of(in_clusters.iter().filter_map(|((cluster, ..), _)| *cluster), MOST_SUBJECTS);
        let prefix = if clusters.is_empty() { clusters } else { clusters + ": " };
        let subjects = match gaps.len() {
            ..=MOST_PLACES => some_of(gaps.iter().map(|gap| with_place(gap)), MOST_PLACES),
            _ => some_of(gaps.iter().map(|gap| &gap.subject), MOST_SUBJECTS),
        };
        entries.push(Entry {
            id: cause.words().id,
            subjects: prefix + &subjects,
            reasons: causes.iter().map(|((_, cause), _)| cause.words().why).collect(),
            step,
            origin: gaps[0].origin.as_ref(),
        });
    }
    entries
}

fn with_place(gap: &Gap) -> String {
    match (&gap.subject, gap.origin.as_ref().and_then(Origin::place)) {
        (Subject::File(name), Some(place)) if gap.cause == Cause::UnreadEntries => format!("{name}:{}", place.line()),
        (Subject::File(_), _) | (_, None) => gap.subject.to_string(),
        // It is about the whole of a folder.
        (subject, Some(place)) if place.span == (0..0) => subject.to_string(),
        (subject, Some(place)) => format!("{subject} ({}:{})", place.file.name, place.line()),
    }
}

/// `2 things not judged`, or None if there are none.
pub fn tally(gaps: &[Gap]) -> Option<String> {
    let subjects: FxHashSet<_> = gaps.iter().map(|gap| (gap.cluster, &gap.subject)).collect();
    (!gaps.is_empty()).then(|| format!("{} not judged", counted(subjects.len(), "thing")))
}

/// The mark before a verdict that found nothing wrong. It is green only over an empty ledger.
pub fn clear_mark(gaps: &[Gap]) -> Text {
    if gaps.iter().any(|gap| gap.cause == Cause::BrokenFile) {
        return Text::new(Tone::Bad, "✗ ");
    }
    if gaps.is_empty() { Text::new(Tone::Good, "✓ ") } else { Text::new(Tone::Warn, "? ") }
}

pub fn write(page: &mut Page, gaps: &[Gap]) {
    if gaps.is_empty() {
        return;
    }
    page.gap();
    page.line(0, Text::new(Tone::Warn, HEADING));
    for entry in entries(gaps) {
        page.line(2, Text::strong(&entry.subjects));
        entry.reasons.iter().for_each(|reason| page.line(4, &**reason));
        // A step often holds a command, which is to be copied.
        page.verbatim(4, Text::dim("to settle it: ") + entry.step);
    }
    page.gap();
}
