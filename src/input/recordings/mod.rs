//! Recordings of an incident: logs, watch streams, Events, the autoscaler's status and scaling activities.

mod activity;
mod clues;
mod coverage;
mod event;
mod extent;
pub mod fact;
pub mod fault;
mod item;
pub(super) mod log;
mod settings;
pub mod snapshot;
mod sorter;
pub(super) mod status;
mod structured;
mod visibility;
pub mod watch;
pub(super) mod wording;
mod written;

use std::ops::RangeInclusive;

pub use self::coverage::{Coverage, Form};
use self::fact::{Fact, Instant, Record, UNNAMED_POD};
pub(super) use self::item::is_one;
use self::snapshot::Snapshot;
pub use self::sorter::Sorter;
pub(super) use self::sorter::text_form;
use self::watch::Change;
use crate::model::gap::Gap;
use crate::model::group::Sourced;
use crate::model::time::{Seconds, Time, wall_clock};
use crate::model::workload::Id;
use crate::source::{Notice, Origin};

#[derive(Default)]
pub struct Recordings {
    /// In order of time, as `changes` is.
    pub records: Vec<Record>,
    pub changes: Vec<Change>,
    pub snapshots: Vec<Snapshot>,
    /// Every flag that the log lists, defaults included.
    pub flags: Vec<Sourced<String>>,
    /// The stretches that a log of the autoscaler's loop covers.
    pub logged: Vec<RangeInclusive<Time>>,
    /// Whether there is a watch, so that an object without a later version has not changed.
    pub watches_nodes: bool,
    pub watches_pods: bool,
    /// When node groups were defined or changed, where their documents say.
    pub definitions: Vec<Sourced<Time>>,
    pub inputs: Vec<Coverage>,
    pub warnings: Vec<Notice>,
    pub gaps: Vec<Gap>,
}

/// What happened so many seconds before a table was printed: first and last, for an Event that repeated.
#[derive(Clone)]
pub struct Aged {
    pub ages: Vec<Seconds>,
    pub facts: Vec<Fact>,
    pub origin: Origin,
}

impl Recordings {
    /// Groups are skipped, and options sought, only for a pod, whose own line a filter or a low verbosity may have left out.
    fn imply_pending_pod(&mut self) {
        let names_pod = |record: &Record| {
            matches!(
                record.fact,
                Fact::Unschedulable(_)
                    | Fact::TemplateRefused { .. }
                    | Fact::NoScaleUp { .. }
                    | Fact::SchedulerRefused { .. }
            )
        };
        if self.records.iter().any(names_pod) || self.changes.iter().any(|change| change.object.pod().is_some()) {
            return;
        }
        let fact = Fact::Unschedulable(Id { name: UNNAMED_POD.into(), ..Id::default() });
        for record in std::mem::take(&mut self.records) {
            if matches!(record.fact, Fact::Skipped { .. } | Fact::NoOptions) {
                self.records.push(Record { fact: fact.clone(), ..record.clone() });
            }
            self.records.push(record);
        }
    }

    /// Ages count back from the time that the user `given`, or else from the `newest` in the other recordings.
    fn add_aged(&mut self, rows: Vec<Aged>, given: Option<Time>, newest: Option<Time>) {
        let newest = self.records.iter().map(|record| record.at.second()).max().max(newest);
        let now = given.or(newest).unwrap_or(log::NO_YEAR);
        if let (None, Some(row)) = (given, rows.iter().find(|row| !row.facts.is_empty())) {
            let message = format!("these Events have only ages, which are counted back from {}", wall_clock(now));
            self.warnings.push(Notice::at(&row.origin, message).help("say when they were printed with --now"));
        }
        for Aged { ages, facts, origin } in rows {
            for age in ages {
                let at = Instant::at(now - age).last_of_second();
                self.records.extend(facts.iter().map(|fact| Record { at, fact: fact.clone(), origin: origin.clone() }));
            }
        }
    }
}

/// For a log that says nothing but that no node can go.
fn silence_on_scale_down(records: &[Record]) -> Option<Notice> {
    if !records.iter().all(|record| matches!(record.fact, Fact::Loop | Fact::NothingPending | Fact::NoCandidates)) {
        return None;
    }
    let last = records.iter().rfind(|record| record.fact == Fact::NoCandidates)?;
    let help = "give a whole loop of it at --v=4, or run fromzero drain on: kubectl get nodes,pods,pdb -A -o json";
    Some(Notice::at(&last.origin, "the log says that no node can be removed, and not why").help(help))
}
