//! `simulate` as a document, in the terminal's words.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::model::{Card, Document, Entry, Fix, History, Lane, Line, Matrix, Row, Step};
use super::{matrix, stays, templates, verdicts};
use crate::analysis::explain::{Explainer, PodReport};
use crate::analysis::simulate::Report;
use crate::analysis::{self, subjects};
use crate::judge::assumptions::Assumptions;
use crate::model::time::{Seconds, duration};
use crate::model::words::{fold, some_of};
use crate::model::workload::{Id, Kind};
use crate::report::human::words::clock;
use crate::report::human::{self, Page, Text, Tone, trace};
use crate::sim::Run;
use crate::sim::trace::{Event, Sample, What};

/// A card names this many different answers from groups. The matrix has them all.
const MOST_ANSWERS: usize = 2;

const EVICTION_STEPS: &str = "The evictions from one node are numbered in steps. Those with the same number are sent at \
    once; a later step waits for a disruption budget, or for pods of lower priority to stop. The arrow shows where the \
    replacement landed, grace is the time that the pod gets to stop, and nobody waits for a best-effort eviction.";

/// The answer and the timeline, which is all that Markdown has.
pub fn outline(report: &Report, all: bool) -> Document {
    let (headline, lead) = human::simulate::headline(report);
    Document {
        command: "simulate",
        headline,
        lead,
        remarks: remarks(report),
        cards: cards(report, &[]),
        timeline: lines(report, all).iter().map(|line| entry(line, all)).collect(),
        ..Document::default()
    }
}

fn lines(report: &Report, all: bool) -> Vec<Vec<&Event>> {
    match &report.why {
        Some(why) => why.chain.iter().map(|id| vec![&report.events[id.0 as usize - 1]]).collect(),
        None => {
            let shown = report.events.iter().filter(|event| all || !trace::is_routine(event, &report.events));
            trace::lines(&shown.collect::<Vec<_>>())
        }
    }
}

/// What the page shows of a run beyond its report.
pub struct Sections {
    lanes: Vec<Lane>,
    groups: analysis::templates::Report,
    /// The first of the workloads that have all their pods on nodes, and how many there are.
    running: (Vec<PodReport>, usize),
    troubles: FxHashMap<Id, Trouble>,
    /// The pods that are Pending at the end, the longest wait first.
    stuck: Vec<Stuck>,
}

struct Stuck {
    pod: Id,
    workload: Id,
    /// Negative for a pod that was waiting before time zero.
    since: Seconds,
}

/// What befell a workload on the way. The greatest matters most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trouble {
    Evicted,
    Failed,
    /// The wait of the first pod that found no node.
    Pending {
        length: Seconds,
        from: Seconds,
    },
}

fn troubles(events: &[Event]) -> FxHashMap<Id, Trouble> {
    let (mut troubles, mut waiting) = (FxHashMap::<Id, Trouble>::default(), FxHashMap::<Id, Seconds>::default());
    for event in events {
        let (workload, trouble) = match &event.what {
            What::PodPending { pod, workload, .. } => {
                waiting.insert(*pod, event.t);
                (*workload, Trouble::Pending { length: 0, from: event.t })
            }
            What::PodScheduled { pod, workload, .. } => match waiting.remove(pod) {
                Some(from) => (*workload, Trouble::Pending { length: event.t - from, from }),
                None => continue,
            },
            What::PodFailed { workload, .. } => (*workload, Trouble::Failed),
            What::Evict { eviction, .. } => (eviction.workload, Trouble::Evicted),
            _ => continue,
        };
        troubles.entry(workload).and_modify(|worst| *worst = trouble.max(*worst)).or_insert(trouble);
    }
    troubles
}

impl Sections {
    pub fn of(run: &mut Run, assumptions: &Assumptions) -> Self {
        let (lanes, groups) = (stays::lanes(run), analysis::templates::as_seen_by(&run.autoscaler, &run.world));
        let (troubles, zero) = (troubles(&run.trace.events), run.trace.zero);
        let (cluster, view) = run.world.split();
        let waiting: FxHashSet<_> = cluster.pending().map(|pod| cluster.subject_of(pod)).collect();
        let stuck = cluster.pending().map(|id| Stuck {
            pod: cluster.pod(id).id,
            workload: cluster.subject_of(id).1,
            since: cluster.pod(id).status.created.map_or(0, |created| created - zero),
        });
        let mut stuck: Vec<Stuck> = stuck.collect();
        stuck.sort_by_key(|one| one.since);
        let placed = cluster.pods().filter(|(id, pod)| {
            let spec = cluster.spec_of(*id);
            pod.is_active() && !spec.is_daemon() && !spec.is_mirror() && !waiting.contains(&cluster.subject_of(*id))
        });
        let mut subjects = subjects::gather(cluster, placed.map(|(id, _)| id));
        subjects.sort_by_key(|subject| Reverse(troubles.get(&subject.id).copied()));
        let explainer = Explainer::new(cluster, view, &run.autoscaler, assumptions);
        let first = subjects.iter().take(matrix::most_rows(groups.groups.len()));
        let running = first.map(|subject| explainer.explain(cluster, subject, false)).collect();
        Self { lanes, groups, running: (running, subjects.len()), troubles, stuck }
    }

    pub fn document(self, report: &Report, all: bool) -> Document {
        let steps = |samples: &[Sample]| samples.iter().map(|&Sample { t, value }| Step { t, value }).collect();
        let (headline, lead) = human::simulate::headline(report);
        let (lines, end) = (lines(report, all), clock(report.duration));
        let has_steps = lines.iter().any(|line| matches!(line[0].what, What::Evict { why: None, .. }));
        let entry = |line: &Vec<&Event>| {
            let mut entry = entry(line, true);
            if let What::Evict { node, why: None, .. } = line[0].what {
                entry.text = Text::dim(format!("{node}: ")) + entry.text;
            }
            entry
        };
        Document {
            command: "simulate",
            headline,
            lead: human::simulate::changes(report).map_or(lead, |sizes| format!("Sizes from 0:00 to {end}: {sizes}.")),
            remarks: remarks(report),
            cards: cards(report, &self.stuck),
            timeline: lines.iter().map(entry).collect(),
            timeline_key: has_steps.then_some(EVICTION_STEPS),
            matrices: vec![self.matrix(report)],
            comparisons: self.groups.groups.iter().map(templates::comparison).collect(),
            compared_at: Some(format!("at the end, {end}")),
            other_pods: self.stuck.iter().map(|one| (one.pod, one.workload)).collect(),
            history: Some(History {
                from: 0,
                to: report.duration,
                pending: steps(&report.pending_over_time),
                sizes: report.groups.iter().map(|group| (group.name, steps(&group.size_over_time))).collect(),
                waits: Vec::new(),
                lanes: self.lanes,
            }),
            ..Document::default()
        }
    }

    fn status(&self, pod: &PodReport) -> Text {
        let before = match self.troubles.get(&pod.id) {
            Some(Trouble::Pending { from, .. }) => format!(", was Pending at {}", clock(*from)),
            Some(Trouble::Failed) => ", some failed".to_owned(),
            Some(Trouble::Evicted) => ", some were evicted".to_owned(),
            None => String::new(),
        };
        Text::plain(format!("{} running", pod.count)) + Text::new(Tone::Warn, before)
    }

    fn matrix(&self, report: &Report) -> Matrix {
        // No group is scaled up for a DaemonSet.
        let pending: Vec<&PodReport> =
            worst_first(report).into_iter().filter(|pod| pod.kind != Kind::DaemonSet).collect();
        let rows = pending
            .iter()
            .map(|pod| verdicts::row(pod, Text::new(Tone::Bad, format!("{} Pending", pod.count)), true))
            .chain(self.running.0.iter().map(|pod| verdicts::row(pod, self.status(pod), false)));
        let rows: Vec<Row> = rows.take(matrix::most_rows(report.groups.len())).collect();
        Matrix {
            caption: format!(
                "What each group would do at the end, {}, for a pod that needs a node.",
                clock(report.duration)
            ),
            groups: report.groups.iter().map(|group| group.name).collect(),
            left_out: pending.len() + self.running.1 - rows.len(),
            rows,
        }
    }
}

fn worst_first(report: &Report) -> Vec<&PodReport> {
    let mut pods: Vec<&PodReport> = report.pending.iter().collect();
    pods.sort_by_key(|pod| pod.answer.outcome);
    pods
}

fn remarks(report: &Report) -> Vec<Text> {
    let cycle = report.cycle.map(|cycle| {
        let start = report.events.iter().find(|event| event.id >= cycle.first).map_or(0, |event| event.t);
        Text::new(Tone::Bad, format!("From {} on, this repeats every {}.", clock(start), duration(cycle.period)))
    });
    let why = report.why.iter().map(|why| format!("The timeline has only what led to {}.", why.subject).into());
    let met = report.unmet.iter().filter(|unmet| unmet.is_empty()).map(|_| Text::dim("As the scenario expects."));
    cycle.into_iter().chain(why).chain(met).collect()
}

/// Which pods wait, and since when.
fn waiting(pods: &[&Stuck], end: Seconds) -> Option<Line> {
    let first = pods.first()?;
    let since = match first.since {
        ..0 => format!("since {} before time zero", duration(-first.since)),
        since => format!("since {}, for {}", clock(since), duration(end - since)),
    };
    let others = some_of(pods[1..].iter().map(|one| one.pod.name), 2);
    let others = if others.is_empty() { others } else { format!("; also waiting: {others}") };
    Some(Line::new(Text::plain("Pod ") + Text::strong(first.pod) + format!(" has been Pending {since}{others}")))
}

fn cards(report: &Report, stuck: &[Stuck]) -> Vec<Card> {
    let stuck: FxHashMap<Id, Vec<&Stuck>> = fold(stuck, |one| one.workload).into_iter().collect();
    let card = |tone: Tone, label: &str, title: Text, lines: Vec<Line>| Card {
        tone,
        label: label.into(),
        title,
        lines,
        fix: None,
    };
    let mut cards = Vec::new();
    for miss in report.unmet.iter().flatten() {
        let found = Line::at(format!("expected {}, found {}", miss.expected, miss.found), [&miss.origin]);
        cards.push(card(Tone::Bad, "not as expected", Text::strong(&miss.what), vec![found]));
    }
    for hang in &report.hangs {
        let chain = Line::capture(|page| human::kubectl::hang(page, hang)).into_iter().flatten();
        cards.push(card(Tone::Bad, "hangs", Text::strong("kubectl drain never finishes"), chain.collect()));
    }
    for pod in worst_first(report) {
        for heading in Page::capture(|page| human::explain::heading(page, pod)).into_iter().flatten() {
            // The card's colour takes the place of the terminal's tick or cross.
            let tone = heading.head.pieces().next().map_or(Tone::Bad, |(tone, _)| tone);
            let since = stuck.get(&pod.id).and_then(|pods| waiting(pods, report.duration));
            let fix = pod.fix.clone().map(|summary| Fix {
                heading: "fix",
                summary,
                text: String::new(),
                is_diff: false,
                cost: None,
            });
            cards.push(Card {
                fix,
                ..card(tone, "Pending", heading.body, since.into_iter().chain(obstacles(pod)).collect())
            });
        }
    }
    for rows in Page::capture(|page| human::drain::held(page, report.held.iter().collect(), true)) {
        let mut rows = rows.into_iter();
        let title = rows.next().map(|row| row.body).unwrap_or_default();
        cards.push(card(Tone::Warn, "underused", title, rows.map(|row| Line::new(row.head + row.body)).collect()));
    }
    for mut lines in Line::capture(|page| human::leftovers::write(page, &report.failed)) {
        let is_harmless = report.failed.iter().all(|leftover| leftover.harmless == Some(true));
        cards.push(card(if is_harmless { Tone::Dim } else { Tone::Bad }, "Failed", lines.remove(0).text, lines));
    }
    cards
}

/// The nearest misses among the groups, and what the nodes say.
fn obstacles(pod: &PodReport) -> Vec<Line> {
    let mut lines: Vec<Line> = pod.ignored.iter().map(|why| Line::new(Text::dim("no scale-up: ") + &**why)).collect();
    let groups = if pod.kind == Kind::DaemonSet { &[] } else { &pod.groups[..] };
    let cells: Vec<_> = groups.iter().map(|group| (group.name, verdicts::cell(group))).collect();
    let mut answers = fold(&cells, |(_, cell)| cell);
    answers.sort_by_key(|(cell, _)| cell.distance());
    let nearest = answers.first().map(|(cell, _)| cell.mark);
    for (cell, members) in answers.iter().take(MOST_ANSWERS).filter(|(cell, _)| Some(cell.mark) == nearest) {
        let names = some_of(members.iter().map(|(name, _)| name), 3);
        lines.extend(cell.note.iter().map(|why| Line::new(Text::strong(&names) + format!(": {why}"))));
        let clauses = cell.sides.iter().flat_map(|side| side.clauses.iter().map(move |clause| (side, clause)));
        for (clause, sides) in fold(clauses, |(_, clause)| *clause) {
            let side = if let [(side, _)] = sides[..] { format!(", {}", side.name) } else { String::new() };
            let text = Text::strong(&names) + Text::dim(format!("{side} · ")) + clause.text.clone();
            lines.push(Line { text, places: clause.places.clone() });
        }
    }
    let nodes = if cells.is_empty() { pod.nodes.as_deref().unwrap_or_default() } else { &[] };
    for (clauses, alike) in fold(nodes, |node| verdicts::side("", &node.verdict).clauses).into_iter().take(MOST_ANSWERS)
    {
        let names = Text::strong(some_of(alike.iter().map(|node| node.name), 3)) + Text::dim(" · ");
        lines.extend(clauses.into_iter().map(|clause| Line { text: names.clone() + clause.text, ..clause }));
    }
    lines.extend(pod.node_counts.iter().map(|counts| Line::new(Text::dim(counts))));
    lines.extend(pod.logged.iter().map(|logged| Line::new(Text::dim(format!("logged as: {logged}")))));
    lines
}

/// With `is_whole`, no group that lost a scale-up is left out.
fn entry(line: &[&Event], is_whole: bool) -> Entry {
    let (event, (tone, label)) = (line[0], trace::label(line[0]));
    let names = fold(line.iter().flat_map(|event| names(&event.what)), String::clone);
    Entry {
        t: event.t,
        time: clock(event.t),
        tone,
        label: label.trim().to_owned(),
        text: trace::sentence(line),
        notes: trace::notes(event, is_whole).into_iter().map(Line::new).collect(),
        names: names.into_iter().map(|(name, _)| name).collect(),
    }
}

/// Those that a line may count, or leave out.
fn names(what: &What) -> Vec<String> {
    match what {
        What::ScaleUp { pods, .. } => pods.iter().map(|demand| demand.workload.to_string()).collect(),
        What::NodeReady { node, .. } | What::NodeRemoved { node, .. } | What::ScaleDown { node, .. } => {
            vec![node.to_string()]
        }
        What::PodScheduled { pod, node, .. } | What::PodFailed { pod, node, .. } => {
            vec![pod.to_string(), node.to_string()]
        }
        What::PodDeleted { pod, node, .. } => node.iter().map(ToString::to_string).chain([pod.to_string()]).collect(),
        What::PodPending { pod, workload, .. } => vec![pod.to_string(), workload.to_string()],
        What::Evict { node, .. } => vec![node.to_string()],
        _ => Vec::new(),
    }
}
