//! The cloud: it keeps each group at its desired size, and fills its zones evenly.

use std::sync::Arc;

use super::trace::{Cause, What};
use super::{Sim, Task};
use crate::autoscaler::World;
use crate::autoscaler::machines::{MAX_NODES, Machine, MachineState};
use crate::autoscaler::templates::is_lifted_after_boot;
use crate::cluster::{GroupId, NodeId, Table};
use crate::model::labels::ZONE;
use crate::model::node::Node;
use crate::model::time::Seconds;
use crate::provider::Zoning;
use crate::source::Sym;

/// How long after a node is Ready its agents lift their startup taints.
const AGENT_START_TIME: Seconds = 30;

pub(super) struct State {
    groups: Table<GroupId, Fleet>,
    launched: u64,
}

#[derive(Default)]
struct Fleet {
    /// The machines that have not joined, by number.
    launches: Vec<Launch>,
    /// What becomes of a launch while the group is out of stock.
    stock_out: Option<MachineState>,
    fails_to_join: bool,
    defect: Option<Defect>,
    /// The number in the last node's name.
    serial: u32,
}

/// What in a group's definition keeps every new machine from becoming a node.
#[derive(Clone, Copy)]
enum Defect {
    LaunchSuspended,
    RefusedLabel(Sym),
}

impl Defect {
    fn of(world: &World, id: GroupId) -> Option<Self> {
        let definition = &world.groups[id].definition;
        if definition.launch_suspended.is_some() {
            return Some(Self::LaunchSuspended);
        }
        // A node that has the label shows that it is set in some other way.
        let has = |key| world.nodes_of(id).any(|node| world.cluster.node(node).node.labels.get(key).is_some());
        definition.refused_labels().iter().find(|label| !has(label.key)).map(|label| Self::RefusedLabel(label.key))
    }

    fn describe(self) -> String {
        match self {
            Self::LaunchSuspended => "its Launch process is suspended".to_owned(),
            Self::RefusedLabel(key) => format!("the kubelet exits on the label {key}"),
        }
    }
}

struct Launch {
    machine: Machine,
    zone: usize,
    /// The zone that the autoscaler bought it for.
    expected_zone: usize,
    cause: Cause,
    /// The node that AZRebalance terminates once this one is up.
    replaces: Option<NodeId>,
}

impl State {
    pub fn new(world: &World) -> Self {
        let fleet = |id| Fleet { defect: Defect::of(world, id), ..Fleet::default() };
        Self { groups: world.groups.ids().map(fleet).collect(), launched: 0 }
    }
}

impl Sim<'_> {
    /// A group whose nodes are not in the input starts with them up. One that has some is waiting for the rest.
    pub(super) fn start_groups(&mut self) {
        // The order in which nodes are added breaks the scheduler's ties, so it must not be that of the files.
        let mut ids: Vec<GroupId> = self.world.groups.ids().collect();
        ids.sort_by_key(|id| self.world.groups[*id].name);
        for id in ids {
            let (group, known) = (&self.world.groups[id], self.world.nodes_of(id).count() as u32);
            if !group.is_kubernetes {
                continue;
            }
            let missing = group.missing.clone();
            let running = match known {
                _ if !missing.is_empty() => known,
                _ if matches!(self.cloud.groups[id].defect, Some(Defect::RefusedLabel(_))) => known,
                0 => group.size,
                _ => group.size.min(group.definition.instance_ids.len() as u32),
            };
            self.world.groups[id].size = group.size.max(known);
            let mut zones = self.zone_counts(id);
            for _ in known..running {
                let node = self.new_node(id, take_emptiest(&mut zones), None);
                self.world.cluster.add_node(Arc::new(node), Some(id));
            }
            for machine in missing {
                let zone = take_emptiest(&mut zones);
                self.track(id, Launch { machine, zone, expected_zone: zone, cause: None, replaces: None });
            }
            self.resize_fleet(id, None);
        }
    }

    /// Launches or terminates machines until the group has its desired size. The cloud drains nothing.
    pub(super) fn resize_fleet(&mut self, id: GroupId, cause: Cause) {
        self.resize_fleet_for(id, None, cause);
    }

    /// `needed` is the zone that the autoscaler wants the new nodes in, which only some clouds let it say.
    pub(super) fn resize_fleet_for(&mut self, id: GroupId, needed: Option<usize>, cause: Cause) {
        let (group, mut zones) = (&self.world.groups[id], self.zone_counts(id));
        let is_heeded = matches!(group.zoning(&self.world.settings), Zoning::GroupInEach { .. });
        let (name, wanted) = (group.name, group.size.min(MAX_NODES));
        let extra = self.cloud.groups[id].launches.iter().filter(|launch| launch.replaces.is_some()).count();
        let have = (self.world.nodes_of(id).count() + self.cloud.groups[id].launches.len() - extra) as u32;
        let Fleet { stock_out, defect, .. } = self.cloud.groups[id];
        if have < wanted && (stock_out.is_some() || defect.is_some()) {
            let why = defect.map(Defect::describe);
            self.record(cause, What::LaunchFailed { group: name, missing: wanted - have, why });
        }
        for _ in have..wanted {
            let zone = match needed {
                Some(zone) if is_heeded => zone,
                _ => take_emptiest(&mut zones),
            };
            self.launch(id, zone, needed.unwrap_or(zone), cause, None);
        }
        for _ in wanted..have {
            if self.cloud.groups[id].launches.pop().is_none()
                && let Some(node) = self.oldest_in_fullest_zone(id)
            {
                self.lose_node(node, "the group was made smaller", cause);
            }
        }
    }

    fn launch(&mut self, id: GroupId, zone: usize, expected_zone: usize, cause: Cause, replaces: Option<NodeId>) {
        let fleet = &self.cloud.groups[id];
        let state = match fleet.stock_out {
            _ if matches!(fleet.defect, Some(Defect::LaunchSuspended)) => MachineState::NotLaunched,
            Some(state) => state,
            None if fleet.fails_to_join || fleet.defect.is_some() => MachineState::NeverJoins,
            None => MachineState::Booting,
        };
        let machine = Machine { number: 0, asked: Some(self.world.now), state };
        self.track(id, Launch { machine, zone, expected_zone, cause, replaces });
    }

    /// Numbers the machine, and has it join in due course if it ever will.
    fn track(&mut self, id: GroupId, mut launch: Launch) {
        self.cloud.launched += 1;
        launch.machine.number = self.cloud.launched;
        if launch.machine.state == MachineState::Booting {
            self.later(self.options.boot_time, Task::Boot(id, launch.machine.number));
        }
        self.cloud.groups[id].launches.push(launch);
    }

    /// Brings the world's view of the machines that have not joined up to date.
    pub(super) fn list_machines(&mut self) {
        for (group, fleet) in self.world.groups.values_mut().iter_mut().zip(self.cloud.groups.values()) {
            group.upcoming_zones = fleet.launches.iter().map(|launch| launch.expected_zone).collect();
            group.missing.clear();
            group
                .missing
                .extend(fleet.launches.iter().filter(|launch| launch.replaces.is_none()).map(|launch| launch.machine));
        }
    }

    /// The position of a node's zone among its group's zones.
    fn zone_of(&self, id: GroupId, node: NodeId) -> Option<usize> {
        let zone = self.world.cluster.node(node).node.labels.get(*ZONE);
        self.world.groups[id].definition.zones.iter().position(|known| Some(known.value) == zone)
    }

    fn zone_counts(&self, id: GroupId) -> Vec<u32> {
        let mut counts =
            vec![0; self.world.groups[id].definition.zones.len().clamp(1, self.world.groups[id].real.len())];
        let zones = self
            .world
            .nodes_of(id)
            .filter_map(|node| self.zone_of(id, node))
            .chain(self.cloud.groups[id].launches.iter().map(|launch| launch.zone));
        zones.for_each(|zone| counts.get_mut(zone).into_iter().for_each(|count| *count += 1));
        counts
    }

    fn oldest_in_fullest_zone(&self, id: GroupId) -> Option<NodeId> {
        let counts = self.zone_counts(id);
        self.world
            .nodes_of(id)
            .min_by_key(|node| std::cmp::Reverse(self.zone_of(id, *node).and_then(|zone| counts.get(zone))))
    }

    /// `born` is None for a node that has been up for a long time.
    fn new_node(&mut self, id: GroupId, zone: usize, born: Option<i64>) -> Node {
        let (group, fleet) = (&self.world.groups[id], &mut self.cloud.groups[id]);
        let name: Sym = loop {
            fleet.serial += 1;
            let name = format!("{}-{}", group.name, fleet.serial).into();
            if !self.world.cluster.has_had_node(name) {
                break name;
            }
        };
        let model = if born.is_some() { &group.real[zone] } else { &group.settled[zone] };
        Node { created: born, ready_since: born, ..model.renamed(name) }
    }

    pub(super) fn boot(&mut self, id: GroupId, number: u64) {
        let launches = &mut self.cloud.groups[id].launches;
        let Ok(at) = launches.binary_search_by_key(&number, |launch| launch.machine.number) else { return };
        let launch = launches.remove(at);
        let node = self.new_node(id, launch.zone, Some(self.world.now));
        let what =
            What::NodeReady { node: node.name, group: Some(self.world.groups[id].name), zone: node.labels.get(*ZONE) };
        let is_starting = node.taints.iter().any(|taint| is_lifted_after_boot(taint.key, &self.world.settings));
        let node = self.world.cluster.add_node(Arc::new(node), Some(id));
        let ready = self.record(launch.cause, what);
        self.node_changed(node, ready);
        if is_starting {
            self.later(AGENT_START_TIME, Task::LiftStartupTaints(node));
        }
        if let Some(old) = launch.replaces {
            if self.world.cluster.get_node(old).is_some() {
                self.lose_node(old, "AZRebalance, which heeds no annotation or budget", ready);
            }
            self.resize_fleet(id, ready);
        }
    }

    pub(super) fn lift_startup_taints(&mut self, node: NodeId) {
        if self.world.cluster.get_node(node).is_some() {
            let settings = &self.world.settings;
            self.world
                .cluster
                .change_node(node, |node| node.taints.retain(|taint| !is_lifted_after_boot(taint.key, settings)));
            self.node_changed(node, self.node_cause(node));
        }
    }

    /// Terminates a machine that the autoscaler did not ask for, and says so.
    pub(super) fn lose_node(&mut self, node: NodeId, why: &str, cause: Cause) -> Cause {
        let state = self.world.cluster.node(node);
        let what = What::NodeRemoved {
            node: state.node.name,
            group: state.group.map(|id| self.world.groups[id].name),
            why: why.to_owned(),
        };
        let removed = self.record(cause, what);
        self.remove_node(node, removed);
        removed
    }

    /// Terminates a machine; the group replaces it unless its size is lowered with it.
    pub(super) fn terminate(&mut self, node: NodeId, decrement: bool, why: &str, cause: Cause) {
        let group = self.world.cluster.node(node).group;
        let removed = self.lose_node(node, why, cause);
        if let Some(id) = group {
            self.world.groups[id].size = self.world.groups[id].size.saturating_sub(decrement.into());
            self.resize_fleet(id, removed);
        }
    }

    /// Terminates machines that have not joined, and lowers the group's size with them.
    pub(super) fn give_up(&mut self, id: GroupId, mut numbers: Vec<u64>) {
        numbers.sort_unstable();
        self.cloud.groups[id].launches.retain(|launch| numbers.binary_search(&launch.machine.number).is_err());
        self.world.groups[id].size -= numbers.len() as u32;
    }

    pub(super) fn run_out_of_stock(&mut self, id: GroupId, is_reported: bool) {
        self.cloud.groups[id].stock_out =
            Some(if is_reported { MachineState::Refused } else { MachineState::NotLaunched });
    }

    pub(super) fn restock(&mut self, id: GroupId, cause: Cause) {
        self.cloud.groups[id].stock_out = None;
        self.cloud.groups[id].launches.retain(|launch| launch.machine.exists());
        self.resize_fleet(id, cause);
        self.scaling.look_again();
    }

    /// Concerns the machines that are launched from now on.
    pub(super) fn set_fails_to_join(&mut self, id: GroupId, fails: bool) {
        self.cloud.groups[id].fails_to_join = fails;
    }

    /// The node that AZRebalance would replace, or why it does nothing.
    pub(super) fn rebalance_victim(&self, id: GroupId, named: Option<NodeId>) -> Result<NodeId, &'static str> {
        let counts = self.zone_counts(id);
        let spread = counts.iter().max().zip(counts.iter().min()).map_or(0, |(most, fewest)| most - fewest);
        match named {
            _ if self.world.groups[id].definition.az_rebalance_suspended => Err("the process is suspended"),
            _ if counts.len() < 2 => Err("the group has one zone"),
            Some(node) => Ok(node),
            None if spread > 1 => self.oldest_in_fullest_zone(id).ok_or("its zones are even"),
            None => Err("its zones are even"),
        }
    }

    /// Launches a machine in the emptiest other zone, and terminates the victim once that is up.
    pub(super) fn rebalance(&mut self, id: GroupId, victim: NodeId, cause: Cause) {
        let mut zones = self.zone_counts(id);
        self.zone_of(id, victim).and_then(|zone| zones.get_mut(zone)).into_iter().for_each(|count| *count = u32::MAX);
        let zone = take_emptiest(&mut zones);
        self.launch(id, zone, zone, cause, Some(victim));
    }
}

fn take_emptiest(counts: &mut [u32]) -> usize {
    let zone = (0..counts.len()).min_by_key(|zone| counts[*zone]).unwrap_or(0);
    counts[zone] = counts[zone].saturating_add(1);
    zone
}
