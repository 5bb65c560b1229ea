//! The autoscaler's main loop, and what it remembers from one run to the next.

mod health;
pub mod limits;
pub mod machines;
pub mod order;
mod placer;
mod requests;
pub mod scale_down;
pub mod scale_up;
pub mod templates;
mod world;
mod zones;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::health::Health;
pub use self::health::is_ready;
use self::limits::Totals;
use self::order::Order;
pub use self::placer::Placer;
use self::requests::Requests;
pub use self::requests::{Fault, Setback};
use self::scale_down::{Deletion, Planner, Removal};
use self::scale_up::ScaleUp;
use self::templates::{Source, Templates};
pub use self::world::{Group, Skip, World};
use crate::cluster::{Cluster, GroupId, NodeId, Table};
use crate::model::node::Node;
use crate::model::time::Time;
use crate::settings::Settings;
use crate::settings::version::Change;

/// Each loop seats the pending pods on upcoming nodes afresh, and buys more if that goes badly. So that a long wait
/// for nodes stays cheap, we skip the loops after this many in a row in which nothing has changed.
const MOST_REDRAWS: u32 = 9;

/// One running autoscaler. A restart is a new one.
#[derive(Clone)]
pub struct Autoscaler {
    pub templates: Templates,
    selections: scale_up::Selections,
    requests: Requests,
    /// The last loop's upcoming nodes, each after the template that it is a copy of.
    upcoming: FxHashMap<(GroupId, u32), (Arc<Node>, Arc<Node>)>,
    pub planner: Planner,
    placer: Placer,
    rng: fastrand::Rng,
    /// The cluster's revision and its count of nodes, upcoming ones included, and how many runs since have seen the same.
    last_state: Option<(u64, usize)>,
    repeats: u32,
    last_removal: Option<Time>,
    /// When its first loop ran. Pods that were there by then do not wait to age.
    time_zero: Time,
}

/// What one run of the loop sees, apart from the cluster.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub settings: &'a Settings,
    pub groups: &'a Table<GroupId, Group>,
    pub now: Time,
}

/// What one run of the loop decided.
#[derive(Default)]
pub struct Outcome {
    pub template_changes: Vec<(GroupId, Source)>,
    /// If there are any, nothing else was decided: the caller gives up those machines and runs the loop again.
    pub setbacks: Vec<Setback>,
    /// Why no group can grow.
    pub halted: Option<Halt>,
    pub scale_ups: Vec<ScaleUp>,
    pub removals: Vec<Removal>,
    pub wake: Wake,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    NoTemplate(GroupId),
    Unhealthy { unready: u32, nodes: u32 },
    EmptyCluster,
}

impl Halt {
    pub fn describe(self, view: View<'_>) -> String {
        match self {
            Self::NoTemplate(id) => {
                let (group, since) = (&view.groups[id], Change::BadTemplateSkipped.since());
                let cause = Skip::NoTemplate.describe(group, view.settings);
                format!(
                    "group \"{}\" has {cause}; before {since} that stops the autoscaler for every group",
                    group.name
                )
            }
            Self::Unhealthy { unready, nodes } => {
                format!("{unready} of {nodes} nodes are not Ready, so the autoscaler stops")
            }
            Self::EmptyCluster => "no node is Ready and uncordoned, and --scale-up-from-zero is off".to_owned(),
        }
    }
}

/// When the loop must run again even if nothing in the cluster changes.
#[derive(Clone, Copy, Default)]
pub struct Wake {
    pub at: Option<Time>,
    /// Whether any of those timers can lead to a decision. Rechecking a blocked node for ever cannot.
    pub matters: bool,
}

impl Wake {
    fn set(&mut self, at: Time) {
        self.idle(at);
        self.matters = true;
    }

    fn idle(&mut self, at: Time) {
        self.at = Some(self.at.map_or(at, |earlier| earlier.min(at)));
    }
}

impl Autoscaler {
    pub fn new(settings: &Settings, time_zero: Time, seed: u64) -> Self {
        Self {
            templates: Templates::default(),
            selections: scale_up::Selections::default(),
            requests: Requests::default(),
            upcoming: FxHashMap::default(),
            planner: Planner::new(settings, Order(seed)),
            placer: Placer::new(settings, Order(seed)),
            rng: fastrand::Rng::with_seed(seed),
            last_state: None,
            repeats: 0,
            last_removal: None,
            time_zero,
        }
    }

    /// An autoscaler that has looked at the world once and decided nothing.
    pub fn observing(world: &mut World) -> Self {
        let mut autoscaler = Self::new(&world.settings, world.now, 0);
        autoscaler.observe(world);
        autoscaler
    }

    /// Brings the templates up to date and decides nothing.
    pub fn observe(&mut self, world: &mut World) {
        let (cluster, view) = world.split();
        self.templates.refresh(cluster, view, &mut Wake::default());
    }

    /// Runs the loop once. It changes nothing in the world: the caller carries out the outcome.
    pub fn run(&mut self, world: &mut World, deletions: &[Deletion]) -> Outcome {
        let (cluster, view) = world.split();
        let mut outcome = Outcome::default();
        let revision = cluster.revision();
        outcome.template_changes = self.templates.refresh(cluster, view, &mut outcome.wake);
        let health = Health::of(cluster, view, self.time_zero, &mut outcome.wake);
        outcome.halted = self.halt_given(cluster, &health, view);
        if outcome.halted != Some(Halt::EmptyCluster) {
            for id in view.groups.ids() {
                outcome.setbacks.extend(self.requests.update(id, &health.groups[id], view, &mut outcome.wake));
            }
        }
        if !outcome.setbacks.is_empty() {
            outcome.setbacks.sort_by_key(|setback| view.groups[setback.group].name);
            return outcome;
        }
        let stops = match outcome.halted {
            Some(Halt::NoTemplate(_)) => !view.settings.has(Change::BadTemplateScalesDown),
            halted => halted.is_some(),
        };
        if stops {
            self.planner.forget_unneeded();
            return outcome;
        }
        self.placer.list_nodes(cluster);
        self.planner.list_nodes(cluster);
        cluster.fork(|cluster| self.decide(cluster, view, &health, deletions, revision, &mut outcome));
        outcome
    }

    /// Inside a fork: scale-up, scale-down and minimum sizes, in upstream's order.
    fn decide(
        &mut self,
        cluster: &mut Cluster,
        view: View<'_>,
        health: &Health,
        deletions: &[Deletion],
        revision: u64,
        outcome: &mut Outcome,
    ) {
        let (settings, wake, first_upcoming) = (view.settings, &mut outcome.wake, cluster.next_node_id());
        hide_expendable(cluster, settings);
        self.add_upcoming(cluster, view, health);
        let draw = Order(self.rng.u64(..));
        let (waiting, is_chancy) = scale_up::pods_to_help(cluster, view, &mut self.placer, draw, deletions, wake);
        let state = (revision, cluster.node_count());
        self.repeats = if self.last_state.replace(state) == Some(state) { self.repeats + 1 } else { 0 };
        if is_chancy && self.repeats < MOST_REDRAWS {
            wake.set(view.now + 1);
        }
        let is_too_soon = scale_up::too_soon(cluster, &waiting, view.now, self.time_zero, wake);
        if !is_too_soon && !waiting.is_empty() {
            if outcome.halted.is_none() {
                let totals = Totals::for_scale_up(cluster, view, &self.templates, first_upcoming);
                let skips = self.skips(view, health, &totals);
                outcome.scale_ups.extend(scale_up::decide(
                    cluster,
                    view,
                    (&self.templates, &mut self.selections),
                    &skips,
                    &totals,
                    &waiting,
                    draw,
                ));
                self.note_scale_ups(&outcome.scale_ups, view);
            }
            if (outcome.halted.is_some() || !outcome.scale_ups.is_empty()) && !settings.has(Change::LoopGoesOn) {
                return;
            }
        }
        // A frequent loop that follows a removal would find the nodes that the last one did, and no more room to act.
        if settings.scan_interval > 1 && self.last_removal == Some(view.now - 1) {
            wake.set(view.now + 1);
        } else if settings.down.enabled {
            self.planner.find_unneeded(cluster, view, deletions, first_upcoming, revision, wake);
            if !is_too_soon {
                outcome.removals = self.planner.choose(cluster, view, deletions, draw, wake);
            }
            if !outcome.removals.is_empty() {
                self.last_removal = Some(view.now);
            }
        }
        if settings.up.enforce_min_size && outcome.halted.is_none() {
            let totals = Totals::for_scale_up(cluster, view, &self.templates, first_upcoming);
            let skips = self.skips(view, health, &totals);
            let mut more = scale_up::to_minimum(view, &self.templates, &skips, &totals, &outcome.scale_ups);
            more.sort_by_key(|scale_up| view.groups[scale_up.steps[0].group].name);
            self.note_scale_ups(&more, view);
            outcome.scale_ups.extend(more);
        }
    }

    fn note_scale_ups(&mut self, scale_ups: &[ScaleUp], view: View<'_>) {
        for step in scale_ups.iter().flat_map(|scale_up| &scale_up.steps) {
            self.requests.open(step.group, step.to - step.from, view);
            self.planner.note_scale_up(step.group, view.now);
        }
    }

    /// Why the loop would add no node, whatever the pods.
    pub fn halt(&self, cluster: &Cluster, view: View<'_>) -> Option<Halt> {
        self.halt_given(cluster, &Health::of(cluster, view, self.time_zero, &mut Wake::default()), view)
    }

    fn halt_given(&self, cluster: &Cluster, &Health { unready, nodes, .. }: &Health, view: View<'_>) -> Option<Halt> {
        let settings = view.settings;
        if !settings.up.from_empty_cluster && !cluster.nodes().any(|state| health::is_schedulable(state, settings)) {
            return Some(Halt::EmptyCluster);
        }
        if health::is_too_many(unready, nodes, settings) {
            return Some(Halt::Unhealthy { unready, nodes });
        }
        if settings.has(Change::BadTemplateSkipped) {
            return None;
        }
        let broken = view.groups.iter().find(|(id, group)| group.is_managed() && self.templates.get(*id).is_none());
        broken.map(|(id, _)| Halt::NoTemplate(id))
    }

    /// What it is waiting for, relative to now. With the same cluster and the same timers it does the same again.
    pub fn timers(&self, view: View<'_>) -> impl std::hash::Hash + use<> {
        let of_group = |id: GroupId| {
            (
                self.templates.get(id).map(|template| template.source),
                self.requests.timers(id, view.now),
                self.planner.cooldown_left(id, view),
            )
        };
        (view.groups.ids().map(of_group).collect::<Vec<_>>(), self.planner.unneeded_ages(view.now))
    }

    /// Why each group would be passed over in a scale-up now, if it would.
    pub fn skipped(&self, cluster: &Cluster, view: View<'_>) -> Table<GroupId, Option<Skip>> {
        let totals = Totals::for_scale_up(cluster, view, &self.templates, cluster.next_node_id());
        self.skips(view, &Health::of(cluster, view, self.time_zero, &mut Wake::default()), &totals)
    }

    fn skips(&self, view: View<'_>, health: &Health, totals: &Totals) -> Table<GroupId, Option<Skip>> {
        let skip = |(id, group): (GroupId, &Group)| match self.templates.get(id) {
            _ if !group.is_kubernetes => Some(Skip::NotKubernetes),
            _ if !group.discovered => Some(Skip::NotDiscovered),
            _ if !health.groups[id].is_healthy(group, self.requests.increase(id), view.settings) => {
                Some(Skip::Unhealthy)
            }
            _ if self.requests.is_in_backoff(id, view.now) => Some(Skip::Backoff),
            _ if group.size >= group.max => Some(Skip::MaxSize),
            None => Some(Skip::NoTemplate),
            Some(template) => totals
                .room(&template.node, view.settings)
                .filter(|(room, _)| *room == 0)
                .map(|(_, limit)| Skip::ClusterLimit(limit)),
        };
        view.groups.iter().map(skip).collect()
    }

    /// Inside a fork: copies of the template stand in for the nodes that are missing or still starting.
    fn add_upcoming(&mut self, cluster: &mut Cluster, view: View<'_>, health: &Health) {
        let mut earlier = std::mem::take(&mut self.upcoming);
        for (id, group) in view.groups.iter().filter(|(_, group)| group.is_managed()) {
            let count = health.groups[id].upcoming(group);
            if let Some(template) = self.templates.get(id)
                && count > 0
                && self.requests.expects_nodes(id, view)
            {
                health.groups[id].starting.iter().for_each(|node| cluster.remove_node(*node));
                let by_zone = template.in_each_zone(group, view.settings);
                for number in 0..count {
                    let zoned = group.upcoming_zones.get(number as usize).and_then(|zone| by_zone.get(*zone));
                    let template = zoned.unwrap_or(template);
                    let copy = match earlier.remove(&(id, number)) {
                        Some((model, copy)) if Arc::ptr_eq(&model, &template.node) => copy,
                        _ => template.copy(&format!("upcoming-{number}")),
                    };
                    cluster.imagine_node(copy.clone(), Some(id), &template.pods);
                    self.upcoming.insert((id, number), (template.node.clone(), copy));
                }
            }
        }
    }
}

/// Inside a fork: the cluster as scale-down sees it, where the pending pods that fit a node take up room on it.
pub fn seat_pending(cluster: &mut Cluster, view: View<'_>, placer: &mut Placer) {
    hide_expendable(cluster, view.settings);
    placer.list_nodes(cluster);
    let draw = placer.order;
    scale_up::pods_to_help(cluster, view, placer, draw, &[], &mut Wake::default());
}

/// Inside a fork: the autoscaler does not see expendable pods, and sees nominated ones on their nodes.
pub fn hide_expendable(cluster: &mut Cluster, settings: &Settings) {
    let has_any = cluster.lowest_priority() < settings.expendable_cutoff;
    let expendable =
        cluster.classes().take_while(|_| has_any).filter(|(_, class)| class.spec.priority < settings.expendable_cutoff);
    let hosts: Vec<NodeId> =
        expendable.flat_map(|(_, class)| &class.pods).filter_map(|pod| cluster.pod(*pod).node()).collect();
    for node in hosts {
        if cluster.get_node(node).is_some() {
            cluster
                .vacate(node, |cluster, resident| cluster.spec(resident.class).priority < settings.expendable_cutoff);
        }
    }
    cluster.seat_nominated(|_, pod| pod.priority >= settings.expendable_cutoff);
}
