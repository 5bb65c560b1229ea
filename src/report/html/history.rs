//! Pending pods and group sizes as small step charts, on the time axis that the nodes' lanes share.

use std::fmt::Write;

use maud::{Markup, html};

use super::model::{Clock, Entry, History, Step};
use super::text::{class, plain};
use super::timeline;
use crate::model::time::Seconds;
use crate::model::words::{counted, fold};
use crate::report::human::Tone;

const MOST_CHARTS: usize = 8;
const MOST_TICKS: Seconds = 8;

/// A chart has room for a value every so many percent of its width.
const LABEL_WIDTH: f64 = 3.5;
/// The same on a phone.
const NARROW_LABEL_WIDTH: f64 = 16.0;

#[derive(Clone, Copy)]
pub struct Axis {
    from: Seconds,
    /// A little past the end, so that what happens last has some width.
    span: f64,
    step: Seconds,
    pub clock: Clock,
}

impl Axis {
    pub fn of(history: &History, clock: Clock) -> Self {
        let length = (history.to - history.from).max(10);
        let round = [5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200].into_iter();
        let mut steps = round.chain(std::iter::successors(Some(86_400), |step: &Seconds| step.checked_mul(2)));
        let step = steps.find(|step| length / step <= MOST_TICKS).unwrap_or(length);
        Self { from: history.from, span: length as f64 * 1.04, step, clock }
    }

    /// In percent of the width.
    pub fn x(self, t: Seconds) -> f64 {
        ((t - self.from) as f64 / self.span * 100.0).clamp(0.0, 100.0)
    }

    pub fn at(self, t: Seconds) -> String {
        format!("left:{:.2}%", self.x(t))
    }

    /// With no end, to the right edge.
    pub fn between(self, from: Seconds, to: Option<Seconds>) -> String {
        format!("{};width:{:.2}%", self.at(from), (to.map_or(100.0, |to| self.x(to)) - self.x(from)).max(0.0))
    }

    /// Rows under a ruler, with what the style sheet needs for the grid and the script for the cursor.
    pub fn frame(self, rows: Markup) -> Markup {
        let first = self.from + (-self.from).rem_euclid(self.step);
        let ticks = (0..).map(|n| first + n * self.step).take_while(|t| self.x(*t) < 98.0);
        let grid = format!("--first:{:.3}%;--step:{:.3}%", self.x(first), self.step as f64 / self.span * 100.0);
        let is_wall = self.clock == Clock::Wall;
        html! {
            .plot style=(grid) data-from=(self.from) data-span=(format!("{:.2}", self.span)) data-wall[is_wall] {
                .row.ruler {
                    span.name { @if is_wall { "UTC" } }
                    span.track { @for t in ticks { span style=(self.at(t)) { (self.clock.show(t)) } } }
                }
                (rows)
            }
        }
    }
}

pub fn draw(history: &History, entries: &[Entry], clock: Clock) -> Markup {
    let axis = Axis::of(history, clock);
    let mut sizes: Vec<_> = history.sizes.iter().filter(|(_, steps)| !steps.is_empty()).collect();
    sizes.sort_by_key(|(_, steps)| std::cmp::Reverse(swing(steps)));
    let changed = sizes.iter().take_while(|(_, steps)| swing(steps) > 0).count();
    let (shown, rest) = sizes.split_at(if sizes.len() <= 4 { sizes.len() } else { changed.min(MOST_CHARTS) });
    let unchanged = if shown.len() == changed { ", unchanged" } else { "" };
    axis.frame(html! {
        (events(axis, entries))
        @if !history.pending.is_empty() {
            .row.chart.pending { span.name { "Pending pods" } (chart(axis, &history.pending)) }
        }
        @for (name, steps) in shown { (group(axis, name, steps)) }
        @if !rest.is_empty() {
            details.more data-group {
                summary { (counted(rest.len(), "more group")) (unchanged) }
                @for (name, steps) in rest { (group(axis, name, steps)) }
            }
        }
    })
}

fn swing(steps: &[Step]) -> usize {
    let values = || steps.iter().map(|step| step.value);
    values().max().unwrap_or(0) - values().min().unwrap_or(0)
}

/// A dot for each notable line of the timeline, which leads to it. Where dots would overlap, the worst is kept.
fn events(axis: Axis, entries: &[Entry]) -> Markup {
    let notable = timeline::kept(entries).filter(|(_, entry)| !matches!(entry.tone, Tone::Plain | Tone::Dim));
    let dots = fold(notable, |(_, entry)| axis.x(entry.t) as u32);
    let rank = |entry: &Entry| [Tone::Bad, Tone::Strong, Tone::Good, Tone::Warn].iter().position(|t| *t == entry.tone);
    html! {
        @if !dots.is_empty() {
            .row.events {
                span.name { "Events" }
                span.track {
                    @for (at, entry) in dots.iter().filter_map(|(_, near)| near.iter().min_by_key(|(_, e)| rank(e))) {
                        a class=(class(entry.tone)) href={ "#e" (at) } style=(axis.at(entry.t))
                            title={ (entry.time) " " (entry.label) ": " (entry.text.to_string()) } {}
                    }
                }
            }
        }
    }
}

fn group(axis: Axis, name: &str, steps: &[Step]) -> Markup {
    html! {
        .row.chart data-item {
            span.name title=(plain(name)) { (plain(name)) " " small { "nodes" } }
            (chart(axis, steps))
        }
    }
}

/// Each chart has its own scale, from zero, so the values are written on it.
fn chart(axis: Axis, steps: &[Step]) -> Markup {
    // The last step of a moment is the one that holds.
    let steps: Vec<Step> = steps.chunk_by(|a, b| a.t == b.t).filter_map(|moment| moment.last().copied()).collect();
    // Of what came before the axis starts, only the last step shows.
    let steps = &steps[steps.partition_point(|step| step.t <= axis.from).saturating_sub(1)..];
    let top = steps.iter().map(|step| step.value).max().unwrap_or(0).max(1);
    let height = |step: &Step| step.value as f64 / top as f64 * 100.0;
    let mut line = format!("M{:.2} {:.1}", axis.x(steps[0].t), 100.0 - height(&steps[0]));
    for step in &steps[1..] {
        // Writing to a String cannot fail.
        let _ = write!(line, "H{:.2}V{:.1}", axis.x(step.t), 100.0 - height(step));
    }
    let data: Vec<String> = steps.iter().map(|step| format!("{}:{}", step.t, step.value)).collect();
    let on_phone = labelled(axis, steps, top, NARROW_LABEL_WIDTH);
    html! {
        span.track data-steps=(data.join(" ")) {
            span.area {
                svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true" {
                    path.fill d=(format!("{line}H100V100H{:.2}Z", axis.x(steps[0].t))) {}
                    path.line d={ (line) "H100" } {}
                }
                @for step in labelled(axis, steps, top, LABEL_WIDTH) {
                    span.value.crowded[on_phone.iter().all(|other| other.t != step.t)]
                        style=(format!("{};bottom:{:.1}%", axis.at(step.t), height(step)))
                        title={ (step.value) " from " (axis.clock.show(step.t.max(axis.from))) } { (step.value) }
                }
            }
        }
    }
}

/// The steps whose value has room: the peak, the last, and then those that last longest.
fn labelled(axis: Axis, steps: &[Step], top: usize, label_width: f64) -> Vec<&Step> {
    let peak = (0..steps.len()).rev().max_by_key(|at| steps[*at].value);
    let width = |at: usize| steps.get(at + 1).map_or(f64::INFINITY, |next| axis.x(next.t) - axis.x(steps[at].t));
    let mut wide: Vec<usize> = (0..steps.len()).filter(|at| width(*at) >= LABEL_WIDTH / 2.0).collect();
    wide.sort_by(|a, b| width(*b).total_cmp(&width(*a)));
    let mut chosen: Vec<&Step> = Vec::new();
    for step in peak.into_iter().chain(wide).map(|at| &steps[at]) {
        let is_clear = |other: &&Step| {
            let is_level = step.value.abs_diff(other.value) * 2 <= top;
            !is_level || (axis.x(other.t) - axis.x(step.t)).abs() >= label_width
        };
        if chosen.iter().all(is_clear) {
            chosen.push(step);
        }
    }
    chosen
}
