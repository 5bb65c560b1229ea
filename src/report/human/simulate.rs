//! `simulate`: how it ends, how it got there, and what is still pending.

use super::words::clock;
use super::{Page, Text, Tone, drain, explain, kubectl, leftovers, trace};
use crate::analysis::simulate::{Outcomes, Report, Why};
use crate::model::time::duration;
use crate::model::words::{counted, some_of};
use crate::settings::scenario::Ending;
use crate::sim::trace::{Event, Sample};

/// A longer trace shows its start and its end, unless everything is asked for.
const MOST_LINES: usize = 120;

pub fn write(page: &mut Page, report: &Report, all: bool) {
    if let Some(why) = &report.why {
        return causes(page, report, why);
    }
    let (ending, sizes) = headline(report);
    page.line(0, Text::strong(format!("{ending} {sizes}")));
    page.gap();
    let shown: Vec<&Event> =
        report.events.iter().filter(|event| all || !trace::is_routine(event, &report.events)).collect();
    let (before, repeating) =
        shown.split_at(report.cycle.map_or(shown.len(), |cycle| shown.partition_point(|event| event.id < cycle.first)));
    lines(page, before, all);
    if let Some(cycle) = report.cycle {
        page.gap();
        page.line(0, Text::new(Tone::Bad, format!("This repeats every {}:", duration(cycle.period))));
        lines(page, repeating, all);
    }
    for hang in &report.hangs {
        page.gap();
        page.line(0, Text::strong("kubectl drain never finishes:"));
        kubectl::hang(page, hang);
    }
    if !report.pending.is_empty() {
        page.gap();
        page.line(0, Text::strong("Still pending:"));
        explain::list(page, &report.pending, all);
    }
    if !report.held.is_empty() {
        page.gap();
        page.line(0, Text::strong("Underused, but held:"));
        drain::held(page, report.held.iter().collect(), all);
    }
    leftovers::write(page, &report.failed);
    if let Some(unmet) = &report.unmet {
        page.gap();
        if unmet.is_empty() {
            page.line(0, Text::new(Tone::Good, "As the scenario expects."));
        }
        for miss in unmet {
            let words = format!("{}: expected {}, found {}  ", miss.what, miss.expected, miss.found);
            page.row(Text::new(Tone::Bad, "not as expected: "), Text::plain(words) + Text::dim(miss.origin.brief()));
        }
    }
}

/// A sentence on how it ended, and one on the sizes of the groups.
pub fn headline(report: &Report) -> (String, String) {
    let ending = match report.ending {
        Ending::Steady => format!("Steady from {}", clock(report.events.last().map_or(0, |event| event.t))),
        Ending::Until => format!("At {}", clock(report.duration)),
        Ending::Cycle => format!("It never settles; stopped at {}", clock(report.duration)),
        Ending::GaveUp => format!("It neither settles nor repeats; gave up at {}", clock(report.duration)),
    };
    let sizes = changes(report).map_or_else(|| "No group changed size".to_owned(), |sizes| format!("Sizes: {sizes}"));
    let pending = if report.pending_pods == 0 { "no pod".to_owned() } else { counted(report.pending_pods, "pod") };
    (format!("{ending} with {pending} Pending."), format!("{sizes}."))
}

/// The course of each group's size, the largest changes first. None if no size changed.
pub fn changes(report: &Report) -> Option<String> {
    let swing = |sizes: &[Sample]| {
        let values = || sizes.iter().map(|sample| sample.value);
        values().max().unwrap_or(0) - values().min().unwrap_or(0)
    };
    let mut changed: Vec<_> = report.groups.iter().filter(|group| group.size_over_time.len() > 1).collect();
    changed.sort_by_key(|group| std::cmp::Reverse(swing(&group.size_over_time)));
    let courses = changed.iter().map(|group| format!("{} {}", group.name, course(&group.size_over_time)));
    if changed.is_empty() { None } else { Some(some_of(courses, 6)) }
}

/// A size's start, its turning points and its end.
fn course(sizes: &[Sample]) -> String {
    let is_turn = |at: usize| {
        at == 0
            || at + 1 == sizes.len()
            || (sizes[at - 1].value < sizes[at].value) != (sizes[at].value < sizes[at + 1].value)
    };
    let mut turns: Vec<String> =
        (0..sizes.len()).filter(|at| is_turn(*at)).map(|at| sizes[at].value.to_string()).collect();
    if turns.len() > 5 {
        turns.splice(3..turns.len() - 1, ["…".to_owned()]);
    }
    turns.join(" → ")
}

fn lines(page: &mut Page, events: &[&Event], all: bool) {
    let lines = trace::lines(events);
    if all || lines.len() <= MOST_LINES {
        return trace::write(page, &lines, all);
    }
    trace::write(page, &lines[..MOST_LINES / 2], false);
    page.line(7, Text::dim(format!("… {} (--all shows them)", counted(lines.len() - MOST_LINES * 3 / 4, "more line"))));
    trace::write(page, &lines[lines.len() - MOST_LINES / 4..], false);
}

fn causes(page: &mut Page, report: &Report, why: &Why) {
    page.line(
        0,
        Text::strong(match (why.chain.is_empty(), why.pending) {
            (true, _) => format!("{} has been Pending since time zero.", why.subject),
            (false, Some(_)) => format!("What left {} Pending:", why.subject),
            (false, None) => format!("What led to {}:", why.subject),
        }),
    );
    page.gap();
    let chain: Vec<Vec<&Event>> = why.chain.iter().map(|id| vec![&report.events[id.0 as usize - 1]]).collect();
    trace::write(page, &chain, true);
    if let Some(at) = why.pending {
        explain::list(page, &report.pending[at..=at], true);
    }
}

pub fn outcomes(page: &mut Page, report: &Outcomes) {
    let (all, seeds) = (&report.outcomes, report.outcomes.iter().map(|outcome| outcome.seeds.len()).sum::<usize>());
    page.line(0, Text::strong(format!("{} over {}.", counted(all.len(), "outcome"), counted(seeds, "seed"))));
    page.gap();
    for outcome in all {
        let end = &outcome.end;
        let differs = |(name, size): &(&_, &u32)| {
            all.len() == 1 || all.iter().any(|other| other.end.sizes.get(*name) != Some(*size))
        };
        let mut parts: Vec<String> =
            end.sizes.iter().filter(differs).map(|(name, size)| format!("{name} {size}")).collect();
        parts.push(format!("{} Pending", counted(end.pending_pods, "pod")));
        if matches!(end.ending, Ending::Cycle | Ending::GaveUp) {
            parts.push("never settles".to_owned());
        }
        let unexpected =
            if end.as_expected == Some(false) { Text::new(Tone::Bad, " not as expected") } else { Text::default() };
        page.row(
            Text::strong(format!("{:>4} × ", outcome.seeds.len())),
            Text::plain(parts.join(", ")) + unexpected + Text::dim(format!("  (--seed {})", outcome.seeds[0])),
        );
    }
    let varying = report.peaks.iter().filter(|(_, [least, most])| least < most);
    let ranges: Vec<String> = varying.map(|(name, [least, most])| format!("{name} {least} to {most}")).collect();
    if !ranges.is_empty() {
        page.gap();
        page.line(0, Text::plain(format!("The largest size on the way varies: {}.", ranges.join(", "))));
    }
}
