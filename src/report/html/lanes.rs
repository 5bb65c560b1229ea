//! A lane for each node, which opens to its pods. In a large cluster the nodes fold by group.

use maud::{Markup, html};

use super::history::Axis;
use super::model::{Clock, Departure, History, Lane, SpellKind, Stay};
use super::text::{folded, plain};
use crate::model::time::Seconds;
use crate::model::words::{counted, fold};
use crate::source::Sym;

/// Up to this many nodes are listed unfolded, in the cluster or in one group.
const MOST_LANES: usize = 24;
/// Every node starts open if that takes no more rows than this.
const MOST_OPEN_ROWS: usize = 30;
/// Past this many rows a node's steady pods are only named, and past twice as many so are the rest.
const MOST_ROWS: usize = 12;

pub fn draw(history: &History, clock: Clock) -> Option<Markup> {
    let (axis, lanes) = (Axis::of(history, clock), &history.lanes);
    let is_small = lanes.len() <= MOST_LANES;
    let is_open = is_small && lanes.iter().map(|lane| 1 + rows(lane).len()).sum::<usize>() <= MOST_OPEN_ROWS;
    let mut groups = fold(lanes, |lane| lane.group);
    let stir = |lane: &Lane| (departures(lane).count() > 0, lane.end.is_some() || lane.from > history.from);
    if !is_small {
        groups.iter_mut().for_each(|(_, lanes)| lanes.sort_by_key(|lane| std::cmp::Reverse(stir(lane))));
        let stirred = |lanes: &[&Lane]| lanes.iter().filter(|lane| stir(lane) != (false, false)).count();
        groups.sort_by_cached_key(|(_, lanes)| std::cmp::Reverse(stirred(lanes)));
    }
    let draw_lanes = |lanes: &[&Lane]| {
        folded(lanes, MOST_LANES, |rest| counted(rest, "more node"), |lane| self::lane(axis, lane, is_open))
    };
    let draw_group = |(name, lanes): &(Option<Sym>, Vec<&Lane>)| {
        html! { details.fleet data-group { (fleet(axis, *name, lanes, history.from)) (draw_lanes(lanes)) } }
    };
    let body = html! {
        @if is_small { @for (_, lanes) in &groups { (draw_lanes(lanes)) } }
        @else { (folded(&groups, MOST_LANES / 2, |rest| counted(rest, "more group"), draw_group)) }
    };
    (!lanes.is_empty()).then(|| html! { (legend(lanes)) (axis.frame(body)) })
}

/// Only what the page has.
fn legend(lanes: &[Lane]) -> Markup {
    let has_spell = |kind: &SpellKind| lanes.iter().flat_map(|lane| &lane.spells).any(|spell| spell.kind == *kind);
    let has_departure = |how: &Departure| lanes.iter().flat_map(departures).any(|(_, other)| other == *how);
    html! {
        p.legend {
            span { i.bar.life {} "node" }
            span { i.bar.pod {} "pod" }
            @for kind in [SpellKind::Draining, SpellKind::NotReady].into_iter().filter(has_spell) {
                span { i class={ "bar " (spell_class(kind)) } {} (spell_class(kind).replace('-', " ")) }
            }
            @for how in [Departure::Evicted, Departure::Deleted, Departure::Failed].into_iter().filter(has_departure) {
                span { i class={ "mark " (word(how)) } {} (word(how)) }
            }
            span { "DaemonSet pods are left out." }
        }
    }
}

fn spell_class(kind: SpellKind) -> &'static str {
    match kind {
        SpellKind::Draining => "draining",
        SpellKind::NotReady => "not-ready",
    }
}

fn word(how: Departure) -> &'static str {
    match how {
        Departure::Evicted => "evicted",
        Departure::Deleted => "deleted",
        Departure::Failed => "failed",
    }
}

fn departures(lane: &Lane) -> impl Iterator<Item = (Seconds, Departure)> {
    lane.stays.iter().filter_map(|stay| stay.left)
}

/// One mark for the departures of a kind that would overlap.
fn marks(axis: Axis, departures: impl Iterator<Item = (Seconds, Departure)>) -> Markup {
    html! {
        @for ((_, how), near) in fold(departures, |(t, how)| ((axis.x(*t) * 2.0) as u32, *how)) {
            i class={ "mark " (word(how)) } style=(axis.at(near[0].0))
                title={ (counted(near.len(), "pod")) " " (word(how)) " at " (axis.clock.show(near[0].0)) } {}
        }
    }
}

fn fleet(axis: Axis, name: Option<Sym>, lanes: &[&Lane], start: Seconds) -> Markup {
    let all = || lanes.iter().flat_map(|lane| departures(lane));
    let counts = [
        (lanes.iter().filter(|lane| lane.from > start).count(), "joined"),
        (lanes.iter().filter(|lane| lane.end.is_some()).count(), "removed"),
    ];
    let evictions = all().filter(|(_, how)| *how == Departure::Evicted).count();
    html! {
        summary.row {
            span.name { (name.map_or_else(|| "no group".to_owned(), plain)) }
            span.track {
                small {
                    (counted(lanes.len(), "node")) " over the whole time"
                    @for (count, what) in counts { @if count > 0 { ", " (count) " " (what) } }
                    @if evictions > 0 { ", " (counted(evictions, "eviction")) }
                }
                (marks(axis, all()))
            }
        }
    }
}

/// Pods of one workload that come and go together share a row.
fn rows(lane: &Lane) -> Vec<Vec<&Stay>> {
    fold(&lane.stays, |stay| (stay.workload, stay.from, stay.left)).into_iter().map(|(_, alike)| alike).collect()
}

fn name(alike: &[&Stay]) -> String {
    plain(match alike {
        [only] => only.pod.to_string(),
        _ => format!("{} × {}", alike.len(), alike[0].workload),
    })
}

fn lane(axis: Axis, lane: &Lane, is_open: bool) -> Markup {
    let (end, all) = (lane.end.as_ref().map(|end| end.t), rows(lane));
    let is_crowded = all.len() > MOST_ROWS;
    let (steady, moving): (Vec<_>, Vec<_>) =
        all.iter().partition(|alike| is_crowded && alike[0].from <= lane.from && alike[0].left.is_none());
    let (drawn, later) = moving.split_at(moving.len().min(2 * MOST_ROWS));
    let list = |rows: &[&Vec<&Stay>]| rows.iter().map(|alike| name(alike)).collect::<Vec<_>>().join(", ");
    let counted_only = all.iter().filter(|alike| alike.len() > 1).flatten().map(|stay| stay.pod.to_string());
    let workloads = fold(&lane.stays, |stay| stay.workload).into_iter().map(|(workload, _)| workload.to_string());
    let names: Vec<String> = lane.group.iter().map(Sym::to_string).chain(workloads).chain(counted_only).collect();
    html! {
        details.lane data-item data-names=(plain(names.join(" "))) open[is_open] {
            summary.row {
                span.name title=(plain(lane.node)) {
                    (plain(lane.node))
                    // Recordings may not tell what ran on a node, so there is no "0 pods".
                    @if !lane.stays.is_empty() { " " small { (counted(lane.stays.len(), "pod")) } }
                }
                span.track {
                    i.bar.life style=(axis.between(lane.from, end)) {}
                    @for spell in &lane.spells {
                        i class={ "bar " (spell_class(spell.kind)) }
                            style=(axis.between(spell.from, spell.to.or(end))) {}
                    }
                    (marks(axis, departures(lane)))
                }
            }
            @for alike in drawn { (stay(axis, alike, end)) }
            @if !later.is_empty() { p { "Later: " (list(later)) } }
            @if !steady.is_empty() { p { "Throughout: " (list(&steady)) } }
            @if let Some(end) = &lane.end { p { (plain(&end.note)) } }
        }
    }
}

fn stay(axis: Axis, alike: &[&Stay], node_end: Option<Seconds>) -> Markup {
    let Stay { from, left, workload, .. } = *alike[0];
    let names: Vec<String> = match alike {
        [_] => vec![workload.to_string()],
        _ => alike.iter().map(|stay| stay.pod.to_string()).collect(),
    };
    html! {
        .row.stay data-names=(plain(names.join(" "))) {
            span.name title=(name(alike)) { (name(alike)) }
            span.track {
                i.bar.pod style=(axis.between(from, left.map(|(t, _)| t).or(node_end))) {}
                (marks(axis, alike.iter().filter_map(|stay| stay.left)))
            }
        }
    }
}
