//! The nodes that are unneeded, since when, and which of them to remove now.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::bookings::Bookings;
use super::simulator::{Removability, Removable, RemovalSimulator};
use super::{Deletion, Utilization, ineligible};
use crate::autoscaler::health::is_usable;
use crate::autoscaler::limits::Totals;
use crate::autoscaler::order::Order;
use crate::autoscaler::{Placer, View, Wake};
use crate::cluster::{Cluster, GroupId, NodeId, NodeState, Slots};
use crate::model::time::{Seconds, Time};
use crate::settings::Settings;
use crate::settings::version::Change;
use crate::source::Sym;

/// A decision to remove a node.
#[derive(Clone, Debug)]
pub struct Removal {
    pub deletion: Deletion,
    pub utilization: Utilization,
    pub unneeded_for: Seconds,
    /// Some of the nodes that upstream could as well have taken first, at random.
    pub alternatives: Vec<Sym>,
}

#[derive(Clone)]
struct Unneeded {
    since: Time,
    group: GroupId,
    removable: Removable,
}

#[derive(Clone, Copy)]
struct Blocked {
    recheck_at: Time,
    /// The state of the cluster when it was found blocked.
    revision: u64,
    /// Whether time alone will lift the block.
    expires: bool,
}

#[derive(Clone)]
pub struct Planner {
    placer: Placer,
    bookings: Bookings,
    unneeded: BTreeMap<NodeId, Unneeded>,
    /// The keys of `unneeded`, which the scheduler asks about for every node that it scores.
    marked: Slots<NodeId, ()>,
    blocked: FxHashMap<NodeId, Blocked>,
    /// The end of the cooldown, for every group (None) or for one.
    cooldowns: FxHashMap<Option<GroupId>, Time>,
    last_scale_up: FxHashMap<GroupId, Time>,
}

impl Planner {
    pub(in crate::autoscaler) fn new(settings: &Settings, order: Order) -> Self {
        Self {
            placer: Placer::new(settings, order),
            bookings: Bookings::default(),
            unneeded: BTreeMap::new(),
            marked: Slots::default(),
            blocked: FxHashMap::default(),
            cooldowns: FxHashMap::default(),
            last_scale_up: FxHashMap::default(),
        }
    }

    /// Outside any fork, before `find_unneeded`.
    pub(in crate::autoscaler) fn list_nodes(&mut self, cluster: &Cluster) {
        self.placer.list_nodes(cluster);
    }

    #[inline]
    pub fn is_unneeded(&self, node: NodeId) -> bool {
        self.marked.has(node)
    }

    pub(in crate::autoscaler) fn forget_unneeded(&mut self) {
        self.set_unneeded(BTreeMap::new());
    }

    fn set_unneeded(&mut self, unneeded: BTreeMap<NodeId, Unneeded>) {
        self.marked = unneeded.keys().copied().collect();
        self.unneeded = unneeded;
    }

    pub(in crate::autoscaler) fn note_scale_up(&mut self, group: GroupId, now: Time) {
        self.last_scale_up.insert(group, now);
    }

    fn cool_down(&mut self, group: GroupId, until: Time, settings: &Settings) {
        let end = self.cooldowns.entry(settings.down.delays_per_group.then_some(group)).or_insert(until);
        *end = until.max(*end);
    }

    fn cooldown_end(&self, group: GroupId, settings: &Settings) -> Option<Time> {
        let scope = settings.down.delays_per_group.then_some(group);
        let scale_ups = self.last_scale_up.iter().filter(|(scaled, _)| scope.is_none_or(|group| group == **scaled));
        scale_ups.map(|(_, at)| at + settings.down.delay_after_add).chain(self.cooldowns.get(&scope).copied()).max()
    }

    pub(in crate::autoscaler) fn cooldown_left(&self, group: GroupId, view: View<'_>) -> Seconds {
        self.cooldown_end(group, view.settings).map_or(0, |end| (end - view.now).max(0))
    }

    /// How long each node has been unneeded, in ascending order. Past a day, no timer cares.
    pub(in crate::autoscaler) fn unneeded_ages(&self, now: Time) -> Vec<Seconds> {
        let mut ages: Vec<Seconds> =
            self.unneeded.values().map(|unneeded| (now - unneeded.since).min(86_400)).collect();
        ages.sort_unstable();
        ages
    }

    /// The underused nodes, in the order in which they are tried.
    fn candidates(
        &self,
        cluster: &Cluster,
        view: View<'_>,
        leaving: &Slots<NodeId, ()>,
        first_upcoming: NodeId,
    ) -> Vec<NodeId> {
        let is_candidate = |state: &&NodeState| {
            // Most nodes are too busy, which is the last reason that `ineligible` looks at.
            state.id < first_upcoming
                && Utilization::of(cluster, state, view).is_low(view)
                && !leaving.has(state.id)
                && !self.blocked.contains_key(&state.id)
                && ineligible(cluster, state, view).next().is_none()
        };
        let mut candidates: Vec<NodeId> = cluster.nodes().filter(is_candidate).map(|state| state.id).collect();
        let is_occupied = |node: NodeId| {
            let mut pods = cluster.node(node).residents.iter().rev().map(|resident| cluster.spec(resident.class));
            pods.any(|pod| !pod.is_daemon() && !pod.is_mirror())
        };
        candidates.sort_by_cached_key(|node| (is_occupied(*node), !self.is_unneeded(*node), self.placer.rank(*node)));
        candidates
    }

    /// Simulates the removal of each underused node.
    pub(in crate::autoscaler) fn find_unneeded(
        &mut self,
        cluster: &mut Cluster,
        view: View<'_>,
        deletions: &[Deletion],
        first_upcoming: NodeId,
        revision: u64,
        wake: &mut Wake,
    ) {
        let down = &view.settings.down;
        self.blocked.retain(|node, blocked| blocked.recheck_at > view.now && cluster.get_node(*node).is_some());
        let leaving = &deletions.iter().map(|deletion| deletion.node).collect();
        let candidates = &self.candidates(cluster, view, leaving, first_upcoming);

        // Upstream stops once it knows of more nodes than it could remove before they are due.
        let per_loop = down.max_parallelism as usize;
        let loops = (down.unneeded_time / view.settings.scan_interval).max(1) as usize;
        let enough = if view.settings.has(Change::ParallelPlanner) {
            (self.unneeded.len() + 2 * per_loop).min(per_loop.saturating_mul(loops + 1))
        } else {
            usize::MAX
        };
        let simulator = RemovalSimulator { view, candidates, leaving, first_upcoming, enough };
        let results = simulator.run(cluster, &mut self.placer, &mut self.bookings);

        let mut unneeded = Vec::new();
        for (node, result) in candidates.iter().zip(&results) {
            let state = cluster.node(*node);
            match (*result, state.group) {
                (Removability::Unneeded(removable), Some(group)) => {
                    let since = self.unneeded.get(node).map_or(view.now, |known| known.since);
                    unneeded.push((*node, Unneeded { since, group, removable }));
                }
                (Removability::Unneeded(_), None) => {}
                (Removability::Blocked { expires }, _) => {
                    let recheck_at = view.now + down.recheck_time.max(1);
                    self.blocked.insert(*node, Blocked { recheck_at, revision, expires });
                }
            }
        }
        if results.len() < candidates.len() && unneeded.len() > self.unneeded.len() {
            wake.set(view.now + 1);
        }
        self.set_unneeded(unneeded.into_iter().collect());
        for blocked in self.blocked.values() {
            if blocked.expires || blocked.revision != revision {
                wake.set(blocked.recheck_at)
            } else {
                wake.idle(blocked.recheck_at)
            }
        }
    }

    /// The unneeded nodes whose time has come, as far as minimums and parallelism allow. Empty nodes go first.
    pub(in crate::autoscaler) fn choose(
        &mut self,
        cluster: &Cluster,
        view: View<'_>,
        deletions: &[Deletion],
        draw: Order,
        wake: &mut Wake,
    ) -> Vec<Removal> {
        let (settings, down) = (view.settings, &view.settings.down);
        let cooldowns: FxHashMap<GroupId, Option<Time>> =
            view.groups.ids().map(|group| (group, self.cooldown_end(group, settings))).collect();
        let mut due: Vec<(&NodeState, &Unneeded)> = Vec::new();
        for (node, unneeded) in self.unneeded.iter().filter(|(_, unneeded)| !unneeded.removable.waits_for_pod) {
            let (state, options) = (cluster.node(*node), view.groups[unneeded.group].options);
            let wait = match is_usable(state, settings) {
                true => options.unneeded_time.unwrap_or(down.unneeded_time),
                false => options.unready_time.unwrap_or(down.unready_time),
            };
            let wait = wait.max(if settings.has(Change::ZeroUnneededTime) { 0 } else { 1 });
            match (unneeded.since + wait).max(cooldowns[&unneeded.group].unwrap_or(Time::MIN)) {
                later if later > view.now => wake.set(later),
                _ => due.push((state, unneeded)),
            }
        }
        due.sort_by_cached_key(|(state, unneeded)| (unneeded.removable.turn(), draw.rank(state.node.name)));

        let draining = deletions.iter().filter(|deletion| deletion.is_drain).count() as u32;
        let (mut room, mut drain_room) = match settings.has(Change::ParallelPlanner) {
            true => (
                down.max_parallelism.saturating_sub(deletions.len() as u32),
                down.max_drain_parallelism.saturating_sub(draining),
            ),
            false if draining > 0 => (0, 0),
            false => (down.max_empty_bulk_delete, due.first().map_or(0, |(_, first)| first.removable.is_drain.into())),
        };
        let mut going: Vec<Option<GroupId>> =
            deletions.iter().filter_map(|deletion| cluster.get_node(deletion.node)).map(|state| state.group).collect();
        let mut totals = Totals::for_minimums(cluster, settings);
        deletions
            .iter()
            .filter_map(|deletion| cluster.get_node(deletion.node))
            .for_each(|state| totals.add(&state.node, -1, settings));
        let (mut chosen, mut passed_over) = (Vec::new(), Vec::new());
        for (state, unneeded) in due {
            let (group, is_drain) = (&view.groups[unneeded.group], unneeded.removable.is_drain);
            let remaining =
                group.size.saturating_sub(going.iter().filter(|other| **other == Some(unneeded.group)).count() as u32);
            if room == 0
                || (is_drain && drain_room == 0)
                || remaining <= group.min
                || totals.minimum_at_stake(&state.node, settings).is_some()
            {
                passed_over.push((state, unneeded));
                continue;
            }
            (room, drain_room) = (room - 1, drain_room - u32::from(is_drain));
            going.push(Some(unneeded.group));
            totals.add(&state.node, -1, settings);
            chosen.push((state, unneeded));
        }
        let removal = |(state, unneeded): &(&NodeState, &Unneeded)| {
            let equals = passed_over.iter().filter(|(_, other)| other.removable.turn() == unneeded.removable.turn());
            Removal {
                deletion: Deletion { node: state.id, is_drain: unneeded.removable.is_drain },
                utilization: Utilization::of(cluster, state, view),
                unneeded_for: view.now - unneeded.since,
                alternatives: equals.map(|(other, _)| other.node.name).take(5).collect(),
            }
        };
        let removals: Vec<Removal> = chosen.iter().map(removal).collect();
        for group in chosen.iter().map(|(_, unneeded)| unneeded.group).collect::<Vec<_>>() {
            self.cool_down(group, view.now + down.delay_after_delete, settings);
        }
        removals
    }

    /// A drain has failed, and the node stays.
    pub fn note_failure(&mut self, group: GroupId, view: View<'_>) {
        // The parallel planner drains in the background, where a failure starts a cooldown only if delays are per group.
        if !view.settings.has(Change::ParallelPlanner) || view.settings.down.delays_per_group {
            self.cool_down(group, view.now + view.settings.down.delay_after_failure, view.settings);
        }
    }
}
