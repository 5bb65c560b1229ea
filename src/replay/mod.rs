//! What happened, from recordings, beside what the emulator expects.
//!
//! The recordings drive: each one moves our copy of the cluster on, and the emulator is only asked for
//! its opinion at the moments when somebody refused a pod, or bought, kept or removed a node.

mod causes;
mod certainty;
mod conclusions;
mod diagnosis;
mod groups;
mod judge;
mod kubelet;
mod lines;
mod log_alone;
mod manifest;
mod narrow;
mod nodes;
mod owners;
mod pods;
mod refusals;
mod removals;
pub mod report;
mod scale_down;
mod scenario;
mod snapshot;
mod spells;
mod timeline;
mod waits;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};

use self::causes::IgnoredLog;
use self::diagnosis::Diagnosis;
use self::groups::GroupLog;
pub use self::narrow::{Bound, Window};
use self::nodes::Nodes;
use self::pods::Pods;
use self::refusals::AutoscalerLoop;
use self::report::{At, Entry, Kind, Precision, Report, TemplateCheck};
use crate::analysis::explain::PodReport;
use crate::autoscaler::templates::Source;
use crate::autoscaler::{Autoscaler, World};
use crate::input::recordings::Recordings;
use crate::input::recordings::fact::{Fact, Ignored};
use crate::input::recordings::fault::Fault;
use crate::input::recordings::watch::Object;
use crate::judge::assumptions::Assumptions;
use crate::model::gap::{self, Gap, Subject};
use crate::model::time::{Time, wall_clock};
use crate::model::workload::Id;
use crate::provider::{self, Commands};
use crate::source::{Notice, Origin, Sym};

pub struct Replay<'a> {
    recordings: &'a Recordings,
    world: World,
    assumptions: Assumptions,
    /// Kept from moment to moment for the templates that it remembers.
    autoscaler: Autoscaler,
    /// One that has never seen a node.
    from_tags: Autoscaler,
    start: Time,
    end: Time,
    /// How good `world.now` is, and the recording that is being applied.
    precision: Precision,
    origin: Origin,
    /// How many of the recordings' changes have been applied.
    applied: usize,
    /// The stretch in which watches of both pods and nodes are known to have run.
    watched: Option<RangeInclusive<Time>>,
    /// Whether the recorded pods are of more than one namespace, as those of `kubectl get pods -A` are.
    has_every_namespace: bool,
    starts: Vec<Time>,
    last_restart: Option<Time>,
    last_loop: AutoscalerLoop,
    /// The pods for which the log has just found no node, and when.
    unplaced: Vec<(Id, Time)>,
    ignored: FxHashMap<(usize, Ignored), IgnoredLog>,
    knows_no_groups: bool,
    /// Those of the cloud that the recordings speak of, or else that of the groups.
    cloud: Option<&'static Commands>,
    groups: BTreeMap<Sym, GroupLog>,
    nodes: Nodes,
    pods: Pods,
    timeline: Vec<Entry>,
    /// The last entry of each kind about each subject, and what a repeat must match to be folded into it.
    latest: FxHashMap<(Kind, Id), (usize, String)>,
    explanations: Vec<PodReport>,
    diagnoses: Vec<Diagnosis>,
    templates: Vec<TemplateCheck>,
    pub warnings: Vec<Notice>,
}

enum Step {
    Change(usize),
    Record(usize),
    /// The refusals above it have no closing line.
    CloseLoop,
    Snapshot(usize),
}

impl<'a> Replay<'a> {
    /// Plays the recordings up to the end of `window`. `world` must not hold the pods and nodes that they hold.
    pub fn run(mut world: World, assumptions: Assumptions, recordings: &'a Recordings, window: &Window) -> Self {
        world.now = window.start;
        let of_groups = world.groups.values().iter().find_map(|group| group.real[0].cloud.provider().commands());
        let mut replay = Self {
            recordings,
            autoscaler: Autoscaler::new(&world.settings, window.start, 0),
            from_tags: Autoscaler::observing(&mut world),
            world,
            assumptions,
            start: window.start,
            end: window.until,
            precision: Precision::Exact,
            origin: Origin::default(),
            applied: 0,
            watched: recordings.watched(),
            has_every_namespace: recordings.has_several_namespaces(),
            starts: Vec::new(),
            last_restart: None,
            last_loop: AutoscalerLoop::default(),
            unplaced: Vec::new(),
            ignored: FxHashMap::default(),
            knows_no_groups: causes::knows_no_groups(&recordings.records),
            cloud: recordings.texts().find_map(provider::commands_for_log).or(of_groups),
            groups: BTreeMap::new(),
            nodes: Nodes::default(),
            pods: Pods::default(),
            timeline: Vec::new(),
            latest: FxHashMap::default(),
            explanations: Vec::new(),
            diagnoses: Vec::new(),
            templates: Vec::new(),
            warnings: Vec::new(),
        };
        replay.prepare_groups();
        replay.prepare_nodes();
        replay.prepare_pods();
        // Within a second, objects change before anyone reports on them.
        let mut steps: Vec<(Time, Step)> = Vec::new();
        steps.extend(recordings.changes.iter().enumerate().map(|(at, change)| (change.at, Step::Change(at))));
        let unclosed = refusals::unclosed(&recordings.records);
        for (at, record) in recordings.records.iter().enumerate() {
            steps.push((record.at.second(), Step::Record(at)));
            if unclosed.contains(&at) {
                steps.push((record.at.second(), Step::CloseLoop));
            }
        }
        steps.extend(recordings.snapshots.iter().enumerate().map(|(at, snapshot)| (snapshot.at, Step::Snapshot(at))));
        steps.sort_by_key(|(time, _)| *time);
        for (time, step) in steps.into_iter().take_while(|(time, _)| *time <= window.until) {
            replay.world.now = time;
            replay.step(step);
        }
        replay.world.now = window.until;
        replay.settle_nodes();
        replay.settle_waits();
        replay.warn_of_late_definitions();
        replay
    }

    fn step(&mut self, step: Step) {
        let recordings = self.recordings;
        match step {
            Step::Change(at) => {
                let change = &recordings.changes[at];
                (self.precision, self.origin, self.applied) = (change.precision, change.origin.clone(), at + 1);
                match &change.object {
                    Object::Pod(pod) => self.pod_changed(pod, change),
                    Object::Node(node) => self.node_changed(node, change),
                }
            }
            Step::Record(at) => {
                let record = &recordings.records[at];
                (self.precision, self.origin) = (Precision::Exact, record.origin.clone());
                if !self.is_better_told_by_watch(&record.fact) {
                    self.apply(&record.fact);
                }
            }
            Step::CloseLoop => self.close_loop(),
            Step::Snapshot(at) => self.compare_templates(&recordings.snapshots[at]),
        }
    }

    fn apply(&mut self, fact: &Fact) {
        match *fact {
            Fact::Started(version) => self.started(version),
            Fact::Loop => self.last_loop.begin(self.world.now),
            Fact::Trouble(_, ref quote) | Fact::ShutdownOff(ref quote) => {
                let subject = Id { name: quote.signature().into(), ..Id::default() };
                if self.repeat(Kind::AutoscalerError, subject, "", None, 1800).is_none() {
                    self.note_about(Kind::AutoscalerError, subject, String::new(), quote.text.clone());
                }
            }
            Fact::Ignored { pod, why } => self.ignored(pod, why),
            Fact::NoPlace(pod) => self.unplaced.push((pod, self.world.now)),
            Fact::DaemonPodsDropped { count, left } => self.daemon_pods_dropped(count, left),
            Fact::Grown { group, by } => self.grown(group, by),
            Fact::PodScaleUpFailed { pod, ref why } => self.pod_scale_up_failed(pod, why),
            Fact::TimedOut { group, ref after } => {
                self.scale_up_failed(group, &format!("no node registered within {after}"), Fault::NeverJoined)
            }
            Fact::ShuttingDown => _ = self.note(Kind::NodeChanged, "a kubelet's machine is shutting down".to_owned()),
            // Only the causes read these.
            Fact::AwaitsCaches
            | Fact::Standby(_)
            | Fact::Leads
            | Fact::DiscoveryTags(_)
            | Fact::HasGroups
            | Fact::NoGroups
            | Fact::Ungrouped(_)
            | Fact::NothingPending
            | Fact::Unregistered { .. }
            | Fact::Unremovable(_)
            | Fact::NoCandidates
            | Fact::ShutdownTimedOut => {}
            Fact::Unschedulable(pod) => self.unschedulable(pod),
            Fact::Awaits { pod, group } => self.awaits(pod, group),
            Fact::TemplateRefused { pod, group, predicate, reason } => {
                self.template_refused(pod, group, predicate, reason)
            }
            Fact::Skipped { group, why } => self.skipped(group, why),
            Fact::NoOptions => self.no_options(),
            Fact::NoScaleUp { pod, reasons } => self.autoscaler_refused(pod, Some(reasons)),
            Fact::ScaleUp { group, from, to, max } => self.scale_up(group, from, to, max),
            Fact::Triggered { pod, group } => self.triggered_scale_up(pod, group),
            Fact::ScaleUpDone(group) => self.scale_up_done(group),
            Fact::ScaleUpFailed { group, ref why } => self.scale_up_failed(group, &why.text, why.fault),
            Fact::Backoff { group, ref until, ref why } => self.backoff(group, until.as_deref(), why),
            Fact::StillInBackoff { group, ref why } => {
                let name = self.group_name(group);
                if self.groups[&name].failures.is_empty() {
                    self.backoff(group, None, &why.text);
                }
            }
            Fact::Bounds { group, min, max, size } => self.bounds(group, min, max, size),
            Fact::Resized { group, size } => self.resized(group, size),
            Fact::Unhealthy(group) => {
                let group = self.group_name(group);
                self.note(Kind::GroupChanged, format!("{group} is unhealthy: too many of its nodes are not Ready"))
                    .group = Some(group);
            }
            Fact::NodeSeen(node) => drop(self.node_seen(node)),
            Fact::Kept { node, hold } => self.kept(node, hold),
            Fact::Removable(node) => {
                let at = self.node_seen(node);
                (self.nodes.all[at].found_removable, self.nodes.all[at].kept) = (Some(self.world.now), None);
            }
            Fact::Unneeded { node, length } => {
                let at = self.node_seen(node);
                self.nodes.all[at].unneeded = Some(length);
            }
            Fact::Removing { node, is_empty } => self.removing(node, is_empty),
            Fact::Terminated(instance) => self.terminated(instance),
            Fact::NodeGone { node, by } => self.reported_gone(node, by),
            Fact::Doomed { node, by } => {
                let at = self.node_named(node);
                self.nodes.all[at].reported = Some((by, self.origin.clone()));
            }
            Fact::Cordoned(node) => {
                let at = self.node_named(node);
                self.cordoned(at, None);
            }
            Fact::Launched { .. } | Fact::RecheckAt(_) => {}
            Fact::InstanceEnded { group, instance, by, ref cause } => self.instance_ended(group, instance, by, cause),
            Fact::PodCreated(pod) => drop(self.waiting_pod(pod)),
            Fact::PodDeleted(pod) => {
                let at = self.pod_named(pod);
                self.pod_deleted(at);
            }
            Fact::StillPending(pod) => drop(self.waiting_pod(pod)),
            Fact::SchedulerRefused { pod, message } => self.scheduler_refused(pod, message),
            Fact::Scheduled { pod, node } => {
                let at = self.pod_named(pod);
                self.scheduled(at, node);
            }
            Fact::Rejected { pod, node, reason, message } => self.rejected(pod, node, reason, message),
            Fact::Evicted { pod, how } => self.evicted(pod, how),
        }
    }

    fn started(&mut self, version: Sym) {
        self.refresh_templates();
        let is_remembered =
            |id: &_| self.autoscaler.templates.get(*id).is_some_and(|known| known.source == Source::Cached);
        let forgotten: Vec<Sym> =
            self.world.groups.ids().filter(is_remembered).map(|id| self.world.groups[id].name).collect();
        let is_restart = !self.starts.is_empty() || self.last_loop.began.is_some();
        self.autoscaler = Autoscaler::new(&self.world.settings, self.world.now, 0);
        self.starts.push(self.world.now);
        self.last_restart = is_restart.then_some(self.world.now);
        self.last_loop = AutoscalerLoop::default();
        let mut summary = format!("{} (version {version})", if is_restart { "restarted" } else { "started" });
        if is_restart && !forgotten.is_empty() {
            summary += &format!(", and forgot the nodes that it had seen in {}", list(&forgotten));
            for name in forgotten {
                self.group(name).forgotten = self.starts.last().copied();
            }
        }
        self.note(Kind::AutoscalerStarted, summary);
    }

    /// Groups that are not defined matter only where a pod was refused.
    pub fn gaps(&self) -> Vec<Gap> {
        if !self.pods.all.iter().any(|pod| pod.was_refused) {
            return Vec::new();
        }
        self.undefined_groups()
            .into_iter()
            .map(|name| {
                Gap::new(gap::Cause::UndefinedGroup(self.cloud.map(|cloud| cloud.list_groups)), Subject::Group(name))
            })
            .collect()
    }

    fn warn_of_late_definitions(&mut self) {
        let is_trouble = |entry: &&Entry| {
            matches!(entry.kind, Kind::AutoscalerRefused | Kind::SchedulerRefused | Kind::KubeletRejected)
        };
        let incident = self.timeline.iter().find(is_trouble).map_or(self.end, |entry| entry.at.0);
        if let Some(date) =
            self.recordings.definitions.iter().filter(|date| date.value > incident).max_by_key(|date| date.value)
        {
            let message = format!(
                "this node group definition is from {}, after the incident, and may already hold the fix",
                wall_clock(date.value)
            );
            self.warnings.push(
                Notice::at(&date.origin, message).help("use the definition as it was then, from version control"),
            );
        }
    }

    pub fn report(mut self, window: &Window) -> Report {
        let waits = self.waits();
        let causes = self.causes(&waits, window.since);
        let nodes = self.node_histories();
        // The comings and goings of workloads that never waited are no part of the story.
        let troubled: FxHashSet<Id> =
            waits.iter().map(|wait| wait.workload).chain(causes.iter().filter_map(|cause| cause.workload)).collect();
        self.timeline.retain(|entry| {
            !matches!(entry.kind, Kind::PodScheduled | Kind::PodDeleted)
                || entry.workload.is_some_and(|id| troubled.contains(&id))
        });
        self.timeline.retain(|entry| entry.at.0 >= self.start);
        self.timeline.sort_by_key(|entry| entry.at);
        let sizes = |(name, group): (Sym, GroupLog)| report::GroupSizes { name, sizes: group.sizes };
        Report {
            from: At(self.start),
            to: At(self.end),
            causes,
            timeline: self.timeline,
            pending: waits::pending(&waits, At(self.start)),
            waits,
            explanations: self.explanations,
            groups: self.groups.into_iter().map(sizes).collect(),
            nodes,
            templates: self.templates,
            inputs: self.recordings.inputs.clone(),
        }
    }
}

/// `a`, `a and b`, `a, b, c and 4 more`.
fn list(names: &[impl std::fmt::Display]) -> String {
    let shown = |names: &[_]| names.iter().map(ToString::to_string).collect::<Vec<String>>().join(", ");
    match names {
        [] | [_] => shown(names),
        [first @ .., last] if first.len() < 4 => format!("{} and {last}", shown(first)),
        _ => format!("{} and {} more", shown(&names[..3]), names.len() - 3),
    }
}
