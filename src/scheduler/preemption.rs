//! Making room for a pod by removing pods of lower priority.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Plugin, Probe};
use crate::cluster::{BudgetId, ClassId, Cluster, NodeId, PodId, Resident};
use crate::settings::version::Version;

/// The scheduler stops looking once it has this many nodes to choose from.
const ENOUGH_CANDIDATES: usize = 100;

/// Removing pods cannot change what these say.
const HOPELESS: [Plugin; 6] = [
    Plugin::NodeUnschedulable,
    Plugin::NodeName,
    Plugin::TaintToleration,
    Plugin::NodeAffinity,
    Plugin::VolumeBinding,
    Plugin::VolumeZone,
];

pub struct Preemption {
    pub node: NodeId,
    pub victims: Vec<PodId>,
    broken_budgets: usize,
}

/// The node among `nodes` where it does least harm: fewest broken budgets, then lowest and fewest victims.
pub fn plan(cluster: &mut Cluster, class: ClassId, nodes: &[NodeId], version: Version) -> Option<Preemption> {
    let priority = cluster.spec(class).priority;
    let probe = Probe::new(cluster, class, version);
    let is_worth_trying = |node: &NodeId| {
        let state = cluster.node(*node);
        state.residents.iter().any(|resident| cluster.spec(resident.class).priority < priority)
            && HOPELESS.iter().all(|plugin| probe.passes(*plugin, state))
    };
    let nodes: Vec<NodeId> = nodes.iter().copied().filter(is_worth_trying).collect();
    let candidates: Vec<Preemption> = nodes
        .into_iter()
        .filter_map(|node| cluster.fork(|cluster| on_node(cluster, class, node, version)))
        .take(ENOUGH_CANDIDATES)
        .collect();
    candidates.into_iter().min_by_key(|candidate| {
        let priorities = || candidate.victims.iter().map(|pod| i64::from(cluster.spec_of(*pod).priority));
        let youngest = candidate.victims.iter().map(|pod| cluster.pod(*pod).created()).min();
        (
            candidate.broken_budgets,
            priorities().max(),
            priorities().map(|priority| priority - i64::from(i32::MIN)).sum::<i64>(),
            Reverse(youngest),
        )
    })
}

/// Removes every lower pod, then gives back as many as possible: first those that a budget protects, highest first.
fn on_node(cluster: &mut Cluster, class: ClassId, node: NodeId, version: Version) -> Option<Preemption> {
    let priority = cluster.spec(class).priority;
    let fits = |cluster: &Cluster| Probe::new(cluster, class, version).fits(cluster.node(node));
    let mut removed = cluster.vacate(node, |cluster, resident| cluster.spec(resident.class).priority < priority);
    if !fits(cluster) {
        return None;
    }
    removed.sort_by_key(|resident| (Reverse(cluster.spec(resident.class).priority), resident.pod));
    let mut used: FxHashMap<BudgetId, u32> = FxHashMap::default();
    let mut is_protected = |resident: &Resident| {
        let over = cluster.class(resident.class).budgets.iter().filter(|budget| {
            let count = used.entry(**budget).or_default();
            *count += 1;
            *count > cluster.disruptions_allowed(**budget)
        });
        over.count() > 0
    };
    let mut removed: Vec<(bool, Resident)> =
        removed.into_iter().map(|resident| (is_protected(&resident), resident)).collect();
    removed.sort_by_key(|(is_protected, _)| !is_protected);
    removed.retain(|(_, resident)| {
        let give_back = |cluster: &mut Cluster| {
            cluster.occupy(node, *resident);
            fits(cluster).then_some(()).ok_or(())
        };
        cluster.attempt(give_back).is_err()
    });
    let broken_budgets = removed.iter().filter(|(is_protected, _)| *is_protected).count();
    Some(Preemption {
        node,
        victims: removed.iter().filter_map(|(_, resident)| resident.pod).collect(),
        broken_budgets,
    })
}
