//! Simulates one removal after another with the same result as `relocate`, and far fewer changes to the cluster.
//!
//! Most pods matter to other pods only by the cpu, memory and storage that they take. Moving one of those is a
//! subtraction in a table of the room that is left: the cluster never hears of it, and has nothing to undo.

use super::history::{History, Progress, Step};
use super::removal::Departure;
use crate::autoscaler::{Placer, View};
use crate::cluster::{ClassId, Cluster, NodeId, NodeState, Resident, Slots, Table};
use crate::model::resources::Core;
use crate::scheduler::Probe;
use crate::settings::version::Version;

#[derive(Clone, Default)]
pub(super) struct Bookings {
    needs: Table<ClassId, Needs>,
    histories: Vec<History>,
    rooms: Table<NodeId, Room>,
    /// Of this run, in order.
    moves: Vec<Move>,
    /// The histories that this run has begun.
    is_begun: Vec<bool>,
    /// Where each history stood before the latest removal touched it, latest last.
    progress_before: Vec<(usize, Progress)>,
    moves_before: usize,
}

#[derive(Clone, Copy)]
struct Needs {
    requests: Core,
    /// It takes any open node that has the room.
    is_easy: bool,
    footprint: Footprint,
}

/// What a class's pods take from other pods, besides core resources.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Footprint {
    Nothing,
    /// Places in the counts of one family, by its position in `histories`.
    Counts(u32),
    /// Ports, claims or devices, which only the cluster keeps track of.
    More,
}

#[derive(Clone, Copy, Default)]
struct Room {
    free: Core,
    /// It has neither a taint nor a cordon.
    is_open: bool,
    /// How many residents it had before any move.
    own: u32,
    /// Counts from 1 in `moves`.
    last_arrival: u32,
}

#[derive(Clone)]
struct Move {
    pod: Resident,
    host: NodeId,
    /// The host's `last_arrival` before it came.
    previous: u32,
}

impl Room {
    fn of(state: &NodeState) -> Self {
        let (used, node) = (state.requested.core(), &state.digest);
        let free = |at: usize| if node.is_known[at] { node.allocatable[at].saturating_sub(used[at]) } else { i64::MAX };
        Self {
            free: std::array::from_fn(free),
            is_open: node.is_open,
            own: state.residents.len() as u32,
            last_arrival: 0,
        }
    }

    #[inline]
    fn holds(&self, requests: &Core) -> bool {
        requests.iter().zip(self.free).fold(true, |all, (asked, free)| all & (*asked <= free.max(0)))
    }

    #[inline]
    fn take(&mut self, requests: &Core, times: i64) {
        for (free, asked) in self.free.iter_mut().zip(requests) {
            *free = free.wrapping_sub(asked.wrapping_mul(times));
        }
    }
}

impl Bookings {
    /// Before the fork in which a run's removals are simulated.
    pub fn begin(&mut self, cluster: &Cluster, version: Version) {
        if self.needs.values().len() != cluster.classes().count() {
            self.learn_classes(cluster, version);
        }
        self.rooms = cluster.node_slots().map(|state| state.map(Room::of).unwrap_or_default()).collect();
        self.moves.clear();
        self.is_begun = vec![false; self.histories.len()];
    }

    /// After that fork.
    pub fn end(&mut self, cluster: &Cluster) {
        for (history, _) in self.histories.iter_mut().zip(&self.is_begun).filter(|(_, is_begun)| **is_begun) {
            history.end(cluster);
        }
    }

    fn learn_classes(&mut self, cluster: &Cluster, version: Version) {
        let mut footprints: Slots<ClassId, Footprint> = Slots::default();
        self.histories.clear();
        for family in cluster.families() {
            let takes_more = family.classes.iter().any(|class| cluster.takes_more_than_room(*class));
            let footprint = if takes_more { Footprint::More } else { Footprint::Counts(self.histories.len() as u32) };
            family.classes.iter().for_each(|class| footprints.set(*class, footprint));
            self.histories.push(History::new(family));
        }
        let needs = |class: ClassId| {
            let alone = if cluster.takes_more_than_room(class) { Footprint::More } else { Footprint::Nothing };
            let footprint = footprints.get(class).copied().unwrap_or(alone);
            Needs {
                requests: cluster.spec(class).requests.core(),
                is_easy: footprint == Footprint::Nothing && Probe::new(cluster, class, version).asks_only_for_room(),
                footprint,
            }
        };
        self.needs = cluster.classes().map(|(class, _)| needs(class)).collect();
    }

    /// The node's pods, as the cluster would list them had every move been made in it.
    pub fn residents(&self, cluster: &Cluster, node: NodeId) -> Vec<Resident> {
        let Room { own, mut last_arrival, .. } = self.rooms[node];
        let mut residents = cluster.node(node).residents[..own as usize].to_vec();
        while let Some(at) = last_arrival.checked_sub(1) {
            residents.push(self.moves[at as usize].pod);
            last_arrival = self.moves[at as usize].previous;
        }
        residents[own as usize..].reverse();
        residents
    }

    /// As `relocate`, up to the first pod that has no place. The node stays in the cluster, but as no domain.
    pub fn relocate(
        &mut self,
        cluster: &mut Cluster,
        view: View<'_>,
        placer: &mut Placer,
        (node, residents, pods): (NodeId, &[Resident], &[Resident]),
        allowed: impl Fn(NodeId) -> bool,
    ) -> bool {
        self.progress_before.clear();
        self.moves_before = self.moves.len();
        placer.begin_moving(cluster, node);
        let departure = Departure::of(view.settings);
        for pod in if departure.is_emptied { residents } else { pods } {
            self.record(cluster, self.needs[pod.class].footprint, Step::Leaves(*pod, node));
        }
        if !departure.stays_as_domain {
            cluster.withdraw_node(node);
        }
        departure.taint(cluster, node, pods.iter().filter(|pod| self.needs[pod.class].footprint != Footprint::Nothing));
        // Looked up in one go, these waits for memory overlap.
        let hints: Vec<_> = pods.iter().map(|pod| placer.hint(*pod).filter(|hint| self.rooms[*hint].is_open)).collect();
        let allowed = |other: NodeId| other != node && allowed(other);
        for (pod, hint) in pods.iter().zip(hints) {
            if self.move_pod(cluster, placer, Resident { terminating: false, ..*pod }, hint, allowed).is_none() {
                return false;
            }
        }
        if departure.stays_as_domain && departure.is_emptied {
            cluster.withdraw_node(node);
        }
        true
    }

    /// Undoes the latest `relocate`, whose changes to the cluster the caller has reverted.
    pub fn revert(&mut self) {
        for Move { pod, host, previous } in self.moves.drain(self.moves_before..).rev() {
            self.rooms[host].last_arrival = previous;
            self.rooms[host].take(&self.needs[pod.class].requests, -1);
        }
        for (family, progress) in self.progress_before.drain(..).rev() {
            self.histories[family].progress = progress;
        }
    }

    /// `hint` is the pod's hint, if that is an open node.
    #[inline]
    fn move_pod(
        &mut self,
        cluster: &mut Cluster,
        placer: &mut Placer,
        pod: Resident,
        hint: Option<NodeId>,
        allowed: impl Fn(NodeId) -> bool,
    ) -> Option<()> {
        let Needs { requests, is_easy, footprint } = self.needs[pod.class];
        let mut host = hint.filter(|hint| self.rooms[*hint].holds(&requests) && allowed(*hint));
        if let Footprint::Counts(family) = footprint {
            let history = self.history(cluster, family);
            if !host.is_some_and(|host| history.repeats(cluster, Step::ArrivesOnOpen(pod, host))) {
                history.apply(cluster);
                host = None;
            }
        } else if !is_easy {
            host = None;
        }
        let has_room = |node: NodeId| self.rooms[node].holds(&requests) && allowed(node);
        let host = host.or_else(|| placer.find_node(cluster, pod, has_room))?;
        let room = &mut self.rooms[host];
        room.take(&requests, 1);
        self.moves.push(Move { pod, host, previous: room.last_arrival });
        room.last_arrival = self.moves.len() as u32;
        let step = if room.is_open { Step::ArrivesOnOpen(pod, host) } else { Step::Arrives(pod, host) };
        self.record(cluster, footprint, step);
        Some(())
    }

    #[inline]
    fn record(&mut self, cluster: &mut Cluster, footprint: Footprint, step: Step) {
        match footprint {
            Footprint::Nothing => {}
            Footprint::Counts(family) => self.history(cluster, family).take(step),
            Footprint::More => step.apply(cluster),
        }
    }

    #[inline]
    fn history(&mut self, cluster: &Cluster, family: u32) -> &mut History {
        let (family, history) = (family as usize, &mut self.histories[family as usize]);
        if !std::mem::replace(&mut self.is_begun[family], true) {
            history.begin(cluster);
        }
        self.progress_before.push((family, history.progress));
        history
    }
}
