//! Events as lines. Like events at one moment share a line.

use super::words::clock;
use super::{Page, Text, Tone, drain};
use crate::autoscaler::scale_up::{Loser, Stage};
use crate::autoscaler::templates::Source;
use crate::model::time::duration;
use crate::model::words::{counted, fold, some_of};
use crate::sim::trace::{Actor, Event, EventId, Kind, What};
use crate::source::Sym;

/// Events that are one line together have the same key.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Alone(EventId),
    Alike(Kind, Option<Sym>, String),
}

fn key(event: &Event) -> Key {
    match &event.what {
        What::NodeReady { .. } | What::PodScheduled { .. } => Key::Alike(event.kind, None, String::new()),
        What::PodPending { why, .. } | What::PodDeleted { why, .. } | What::NodeRemoved { why, .. } => {
            Key::Alike(event.kind, None, why.clone())
        }
        What::PodFailed { node, message, .. } => Key::Alike(event.kind, Some(*node), message.clone()),
        What::ScaleDown { group, why, .. } => Key::Alike(event.kind, Some(*group), why.clone()),
        _ => Key::Alone(event.id),
    }
}

/// What other lines already say, or what always happens.
pub fn is_routine(event: &Event, events: &[Event]) -> bool {
    let cause = event.cause.and_then(|id| events.get(id.0 as usize - 1));
    match &event.what {
        What::PodScheduled { daemon_set, .. } => *daemon_set || cause.is_some_and(|cause| cause.kind == Kind::Evict),
        What::DrainStarted { by, .. } => {
            *by == Actor::Kubectl && cause.is_some_and(|cause| cause.kind == Kind::Scenario)
        }
        _ => false,
    }
}

/// The events in lines, each a run of like events at one moment.
pub fn lines<'a>(events: &[&'a Event]) -> Vec<Vec<&'a Event>> {
    events
        .chunk_by(|a, b| a.t == b.t)
        .flat_map(|moment| fold(moment.iter().copied(), |event| key(event)))
        .map(|(_, alike)| alike)
        .collect()
}

pub fn write(page: &mut Page, lines: &[Vec<&Event>], with_ids: bool) {
    let widest = lines.last().map_or(0, |line| clock(line[0].t).len()).max(5);
    for line in lines {
        let event = line[0];
        let (tone, label) = label(event);
        let id = if with_ids { format!("{:<5}", format!("#{}", event.id.0)) } else { String::new() };
        let head = Text::dim(format!("{id}{:>widest$}  ", clock(event.t))) + Text::new(tone, label).padded(12);
        let indent = head.width();
        page.row(head, sentence(line));
        notes(event, with_ids).into_iter().for_each(|note| page.line(indent, Text::dim(note)));
    }
}

pub fn label(event: &Event) -> (Tone, String) {
    let (tone, label) = match &event.what {
        What::Evict { eviction, by, .. } if *by != Actor::Descheduler => {
            return (Tone::Plain, format!("  {}. evict", eviction.step));
        }
        What::Evict { .. } => (Tone::Strong, "deschedule"),
        What::Scenario { .. } => (Tone::Strong, "event"),
        What::ScaleUp { .. } => (Tone::Good, "scale-up"),
        What::ScaleDown { .. } => (Tone::Good, "scale-down"),
        What::ScaleUpFailed { reported: true, .. } => (Tone::Bad, "backoff"),
        What::ScaleUpFailed { .. } => (Tone::Bad, "timeout"),
        What::MachinesRemoved { .. } => (Tone::Warn, "given-up"),
        What::LaunchFailed { why: None, .. } => (Tone::Bad, "no capacity"),
        What::LaunchFailed { .. } => (Tone::Bad, "no node"),
        What::NodeReady { .. } => (Tone::Plain, "node-ready"),
        What::NodeNotReady { .. } => (Tone::Warn, "not-ready"),
        What::NodeRemoved { .. } => (Tone::Warn, "node-gone"),
        What::Template { .. } => (Tone::Plain, "template"),
        What::Halted { .. } => (Tone::Bad, "halted"),
        What::PodScheduled { .. } => (Tone::Plain, "scheduled"),
        What::PodPending { .. } => (Tone::Warn, "pending"),
        What::PodDeleted { .. } => (Tone::Plain, "deleted"),
        What::PodKept { .. } => (Tone::Warn, "kept"),
        What::PodFailed { .. } => (Tone::Bad, "pod-failed"),
        What::DrainStarted { .. } => (Tone::Plain, "drain"),
        What::Drained { .. } => (Tone::Plain, "drained"),
        What::DrainFailed { .. } => (Tone::Bad, "drain-fails"),
    };
    (tone, label.to_owned())
}

/// What one line says.
pub fn sentence(line: &[&Event]) -> Text {
    let node_of = |event: &&Event| match event.what {
        What::NodeReady { node, .. }
        | What::NodeRemoved { node, .. }
        | What::ScaleDown { node, .. }
        | What::PodScheduled { node, .. } => Some(node),
        _ => None,
    };
    let nodes = || some_of(fold(line.iter().filter_map(node_of), |node| *node).into_iter().map(|(node, _)| node), 4);
    match &line[0].what {
        What::Scenario { action, .. } => Text::strong(action),
        What::ScaleUp { group, from, to, pods, why, capped_by, .. } => {
            let pods = some_of(pods.iter().map(|demand| format!("{} × {}", demand.count, demand.workload)), 3);
            let purpose = if pods.is_empty() { pods } else { format!(" for {pods}") };
            let cap = capped_by.as_ref().map(|limit| format!("; held back by {limit}")).unwrap_or_default();
            Text::strong(group) + format!(" {from} → {to}{purpose}") + Text::dim(format!(" ({why}{cap})"))
        }
        What::ScaleUpFailed { group, from, to, backoff, reported } => {
            let size = if from == to { format!("stays at {to}") } else { format!("{from} → {to}") };
            let why = if *reported { "the cloud reports that its launches failed" } else { "its nodes never came" };
            format!("{group} {size}: {why}; in backoff for {}", duration(*backoff)).into()
        }
        What::MachinesRemoved { group, from, to, why } => format!("{group} {from} → {to}: {why}").into(),
        What::LaunchFailed { group, missing, why: Some(why) } => {
            format!("{group} will not get {}: {why}", counted(*missing as usize, "node")).into()
        }
        What::LaunchFailed { group, missing, why: None } => {
            format!("{group} cannot launch {}", counted(*missing as usize, "node")).into()
        }
        What::NodeReady { .. } => nodes().into(),
        What::NodeNotReady { node, why } => format!("{node}: {why}").into(),
        What::NodeRemoved { why, .. } => format!("{}: {why}", nodes()).into(),
        What::Template { group, source, node } => match (source, node) {
            (Source::Live, Some(node)) => format!("{group}: now a copy of {node}; its tags no longer matter").into(),
            (Source::Cached, Some(node)) => format!("{group}: now the remembered copy of {node}").into(),
            _ => format!("{group}: built from its tags again").into(),
        },
        What::PodKept { pod, why, .. } => format!("{pod}: {why}").into(),
        What::Halted { why } => why.as_str().into(),
        What::PodScheduled { .. } => format!("{} → {}", pods(line), nodes()).into(),
        What::PodPending { why, .. } => {
            let workloads = line.iter().filter_map(|event| {
                if let What::PodPending { workload, .. } = event.what { Some(workload) } else { None }
            });
            Text::plain(some_of(workloads, 3)) + Text::dim(format!(" ({why})"))
        }
        What::PodDeleted { why, .. } => format!("{}: {why}", pods(line)).into(),
        What::PodFailed { node, reason, message, .. } => {
            Text::plain(format!("{} on {node}: {reason}", pods(line))) + Text::dim(format!(" ({message})"))
        }
        What::DrainStarted { node, why, .. } | What::DrainFailed { node, why, .. } => format!("{node}: {why}").into(),
        What::Drained { node } => Text::plain(node),
        What::Evict { eviction, to, why: None, .. } => drain::describe(eviction, *to),
        What::Evict { eviction, node, to, why: Some(why), .. } => {
            Text::plain(format!("{} from {node}{}", eviction.pod, to.map(|to| format!(" → {to}")).unwrap_or_default()))
                + Text::dim(format!(" ({why})"))
        }
        What::ScaleDown { group, from, why, .. } => {
            Text::strong(group)
                + format!(" {from} → {}: {}", *from as usize - line.len(), nodes())
                + Text::dim(format!(" ({why})"))
        }
    }
}

/// One pod by name, several by workload.
fn pods(line: &[&Event]) -> String {
    let ids = line.iter().filter_map(|event| match event.what {
        What::PodScheduled { pod, workload, .. }
        | What::PodDeleted { pod, workload, .. }
        | What::PodFailed { pod, workload, .. } => Some((pod, workload)),
        _ => None,
    });
    let by_workload = fold(ids, |(_, workload)| *workload);
    some_of(
        by_workload.iter().map(|(workload, pods)| {
            if let [(pod, _)] = pods[..] { pod.to_string() } else { format!("{} × {workload}", pods.len()) }
        }),
        3,
    )
}

/// Why the other groups lost, what chance decided, and what an eviction risks. With `all`, no group is left out.
pub fn notes(event: &Event, all: bool) -> Vec<String> {
    let most = if all { usize::MAX } else { 3 };
    match &event.what {
        What::ScaleUp { others, .. } => {
            let alike = fold(others, |loser: &&Loser| (loser.stage == Stage::Outscored, loser.why.clone()));
            let line = |((_, why), losers): &((bool, String), Vec<&Loser>)| {
                format!("not {}: {why}", some_of(losers.iter().map(|loser| loser.group), most))
            };
            let rest: usize = alike.iter().skip(most).map(|(_, losers)| losers.len()).sum();
            alike
                .iter()
                .take(most)
                .map(line)
                .chain((rest > 0).then(|| format!("nor {} more (--all says why)", counted(rest, "group"))))
                .collect()
        }
        What::DrainStarted { alternatives, .. } if !alternatives.is_empty() => {
            vec![format!("picked at random; {} could have gone first", some_of(alternatives, 3))]
        }
        What::Evict { eviction, .. } => drain::warnings(eviction),
        _ => Vec::new(),
    }
}
