//! A simulation's events, sorted into the life of each node.

use rustc_hash::FxHashMap;

use super::model::{Departure, End, Lane, Spell, SpellKind, Stay};
use crate::model::time::Seconds;
use crate::model::workload::Id;
use crate::report::human::words::clock;
use crate::sim::Run;
use crate::sim::trace::{Event, What};
use crate::source::Sym;

#[derive(Default)]
struct Lanes {
    lanes: Vec<Lane>,
    by_node: FxHashMap<Sym, usize>,
    /// The latest stay of each pod on each node. A StatefulSet uses a name again.
    latest: FxHashMap<(Sym, Id), usize>,
}

/// No event announces the nodes and pods that are there at time zero. They show when they go, or are there at the end.
pub fn lanes(run: &Run) -> Vec<Lane> {
    let (mut lanes, cluster) = (Lanes::default(), &run.world.cluster);
    run.trace.events.iter().for_each(|event| lanes.follow(run, event));
    for state in cluster.nodes() {
        let node = state.node.name;
        lanes.lane(node, 0).group = state.group.map(|id| run.world.groups[id].name);
        for id in cluster.pods_on(state.id).filter(|id| !cluster.spec_of(*id).is_daemon()) {
            let pod = cluster.pod(id);
            if !lanes.latest.contains_key(&(node, pod.id)) {
                lanes.arrive(node, pod.id, cluster.subject_of(id).1, (pod.created() - run.trace.zero).max(0));
            }
        }
    }
    // The length stands in for a natural order, so that n-2 comes before n-10.
    lanes.lanes.sort_by_key(|lane| (lane.group, lane.from, lane.node.len(), lane.node));
    lanes.lanes
}

impl Lanes {
    /// `from` counts only for a node that is new to us.
    fn lane(&mut self, node: Sym, from: Seconds) -> &mut Lane {
        let at = *self.by_node.entry(node).or_insert_with(|| {
            self.lanes.push(Lane { node, group: None, from, end: None, spells: Vec::new(), stays: Vec::new() });
            self.lanes.len() - 1
        });
        &mut self.lanes[at]
    }

    fn follow(&mut self, run: &Run, &Event { t, ref what, .. }: &Event) {
        match *what {
            What::NodeReady { node, .. } => self.end_spell(node, SpellKind::NotReady, t),
            What::NodeNotReady { node, .. } => self.start_spell(node, SpellKind::NotReady, t),
            What::DrainStarted { node, .. } => self.start_spell(node, SpellKind::Draining, t),
            What::DrainFailed { node, .. } | What::Drained { node } => self.end_spell(node, SpellKind::Draining, t),
            What::NodeRemoved { node, group, ref why } => self.remove(node, group, t, why.clone()),
            What::ScaleDown { node, group, ref why, .. } => {
                self.remove(node, Some(group), t, format!("scale-down, {why}"))
            }
            What::PodScheduled { pod, workload, node, daemon_set: false } => self.arrive(node, pod, workload, t),
            What::PodDeleted { pod, workload, node: Some(node), daemon_set: false, .. } => {
                self.leave(node, pod, workload, (t, Departure::Deleted));
            }
            What::PodFailed { pod, workload, node, .. } if !is_daemon_set(run, workload) => {
                self.leave(node, pod, workload, (t, Departure::Failed));
            }
            What::Evict { ref eviction, node, .. } if !eviction.daemon_set => {
                self.leave(node, eviction.pod, eviction.workload, (t, Departure::Evicted));
            }
            _ => {}
        }
    }

    fn start_spell(&mut self, node: Sym, kind: SpellKind, t: Seconds) {
        self.lane(node, 0).spells.push(Spell { kind, from: t, to: None });
    }

    fn end_spell(&mut self, node: Sym, kind: SpellKind, t: Seconds) {
        let lane = self.lane(node, if kind == SpellKind::NotReady { t } else { 0 });
        lane.spells.iter_mut().filter(|spell| spell.kind == kind).for_each(|spell| spell.to = spell.to.or(Some(t)));
    }

    fn remove(&mut self, node: Sym, group: Option<Sym>, t: Seconds, why: String) {
        let lane = self.lane(node, 0);
        (lane.group, lane.end) = (group, Some(End { t, note: format!("Removed at {}: {why}", clock(t)) }));
    }

    fn arrive(&mut self, node: Sym, pod: Id, workload: Id, from: Seconds) {
        let stays = &mut self.lane(node, 0).stays;
        stays.push(Stay { pod, workload, from, left: None });
        let at = stays.len() - 1;
        self.latest.insert((node, pod), at);
    }

    fn leave(&mut self, node: Sym, pod: Id, workload: Id, left: (Seconds, Departure)) {
        if !self.latest.contains_key(&(node, pod)) {
            let from = self.lane(node, 0).from;
            self.arrive(node, pod, workload, from);
        }
        let at = self.latest[&(node, pod)];
        self.lane(node, 0).stays[at].left.get_or_insert(left);
    }
}

fn is_daemon_set(run: &Run, workload: Id) -> bool {
    run.world.cluster.daemon_sets().any(|(_, daemon)| daemon.spec.id == workload)
}
