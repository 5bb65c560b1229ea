//! The default scoring plugins, with their default weights. ImageLocality is left out: we know no images.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Neighbours;
use crate::cluster::{Cluster, NodeId, NodeState};
use crate::model::labels::HOSTNAME;
use crate::model::pod::PodClass;
use crate::model::resources::{MIB, Resource};
use crate::model::taint::Effect;
use crate::source::{ByAddress, Sym};

/// What a container that requests nothing is taken to use when spreading load.
const NOMINAL: [(Resource, i64); 2] = [(Resource::Cpu, 100), (Resource::Memory, 200 * MIB)];

/// The feasible nodes that share the highest score. The scheduler picks among them at random.
///
/// `is_marked` tells the nodes that carry the autoscaler's PreferNoSchedule taint for unneeded nodes.
pub fn best(
    cluster: &Cluster,
    neighbours: &Neighbours,
    feasible: &[&NodeState],
    is_marked: impl Fn(NodeId) -> bool,
) -> Vec<NodeId> {
    debug_assert!(*neighbours == Neighbours::of(cluster, neighbours.class));
    let pod = cluster.spec(neighbours.class);
    let asked = NOMINAL.map(|(resource, _)| pod.requests.get(resource));
    let nominal = NOMINAL.map(|(resource, nominal)| pod.requests.find(resource).unwrap_or(nominal));
    let by_resources = |node: &&NodeState| {
        let used = shares(asked, node);
        let balance = if asked == [0, 0] { 0 } else { balanced_allocation(used) };
        balance + least_allocated(if nominal == asked { used } else { shares(nominal, node) })
    };
    let mut totals: Vec<i64> = feasible.iter().map(by_resources).collect();
    let mut add = |weight: i64, scores: Vec<i64>| {
        totals.iter_mut().zip(scores).for_each(|(total, score)| *total += weight * score)
    };
    add(3, taints(pod, feasible, is_marked));
    add(2, preferred_nodes(pod, feasible));
    add(2, spread(neighbours, feasible));
    add(2, preferred_pods(neighbours, feasible));
    let top = totals.iter().max();
    feasible.iter().zip(&totals).filter(|(_, total)| Some(*total) == top).map(|(node, _)| node.id).collect()
}

/// How many feasible nodes the scheduler looks for before it stops and scores them.
pub fn nodes_to_find(nodes: usize) -> usize {
    (nodes * 50_usize.saturating_sub(nodes / 125).max(5) / 100).max(100)
}

/// The shares of its cpu and memory that a node would have in use with this much more of each.
#[inline(always)]
fn shares([cpu, memory]: [i64; 2], node: &NodeState) -> [f64; 2] {
    let share = |resource, more: i64| {
        (node.requested.get(resource).saturating_add(more) as f64 / node.allocatable(resource).max(1) as f64).min(1.0)
    };
    [share(Resource::Cpu, cpu), share(Resource::Memory, memory)]
}

#[inline(always)]
fn least_allocated([cpu, memory]: [f64; 2]) -> i64 {
    ((100.0 * (1.0 - cpu)) as i64 + (100.0 * (1.0 - memory)) as i64) / 2
}

#[inline(always)]
fn balanced_allocation([cpu, memory]: [f64; 2]) -> i64 {
    (100.0 * (1.0 - (cpu - memory).abs() / 2.0)) as i64
}

/// Nearly every score is at one end, which spares a division.
#[inline(always)]
fn percent(score: i64, max: i64) -> i64 {
    match score {
        _ if score == max || max == 0 => 100,
        0 => 0,
        _ => 100 * score / max,
    }
}

fn as_percent_of_max(raw: Vec<i64>) -> Vec<i64> {
    let max = raw.iter().copied().max().unwrap_or(0).max(1);
    raw.into_iter().map(|score| percent(score, max)).collect()
}

fn taints(pod: &PodClass, feasible: &[&NodeState], is_marked: impl Fn(NodeId) -> bool) -> Vec<i64> {
    let minds_marks =
        !pod.tolerations.iter().any(|toleration| toleration.key.is_empty() && toleration.effect.is_none());
    let count = |node: &&NodeState| {
        let taints = if node.digest.is_open { &[][..] } else { &node.node.taints };
        let soft = taints.iter().filter(|taint| taint.effect == Effect::PreferNoSchedule);
        soft.filter(|taint| !pod.tolerations.iter().any(|t| t.tolerates(taint))).count() as i64
            + i64::from(minds_marks && is_marked(node.id))
    };
    as_percent_of_max(feasible.iter().map(count).collect()).into_iter().map(|score| 100 - score).collect()
}

fn preferred_nodes(pod: &PodClass, feasible: &[&NodeState]) -> Vec<i64> {
    if pod.preferred_nodes.is_empty() {
        return Vec::new();
    }
    let sum = |state: &&NodeState| {
        let met = pod.preferred_nodes.iter().filter(|(_, term)| term.matches(state.node.name, &state.node.labels));
        met.map(|(weight, _)| i64::from(*weight)).sum()
    };
    as_percent_of_max(feasible.iter().map(sum).collect())
}

/// The pod's own ScheduleAnyway constraints; without any constraint, the built-in spread of a controller's pods.
fn spread(neighbours: &Neighbours, feasible: &[&NodeState]) -> Vec<i64> {
    if neighbours.spread.is_empty() {
        return Vec::new();
    }
    let mut raw: Vec<Option<f64>> = vec![Some(0.0); feasible.len()];
    for (tally, max_skew) in &neighbours.spread {
        let key = tally.key;
        let domains = || feasible.iter().map(|state| state.label(key));
        let size = if key == *HOSTNAME { feasible.len() } else { distinct(domains()) };
        let weight = ((size + 2) as f64).ln();
        for (score, domain) in raw.iter_mut().zip(domains()) {
            *score = match domain {
                Some(domain) => score.map(|sum| sum + tally.of(domain) as f64 * weight + f64::from(*max_skew) - 1.0),
                None if neighbours.is_default_spread => *score,
                None => None,
            };
        }
    }
    let raw: Vec<Option<i64>> = raw.into_iter().map(|score| score.map(|score| (score + 0.5) as i64)).collect();
    let (min, max) = (raw.iter().flatten().min().unwrap_or(&0), raw.iter().flatten().max().unwrap_or(&0));
    raw.iter().map(|score| score.map_or(0, |score| percent(max + min - score, *max))).collect()
}

fn distinct(domains: impl Iterator<Item = Option<Sym>>) -> usize {
    let mut seen = FxHashSet::default();
    // There are seldom more zones than this, and comparing with them is cheaper than hashing.
    let mut first: SmallVec<[Option<Sym>; 4]> = SmallVec::new();
    for domain in domains {
        if !first.contains(&domain) && seen.insert(domain.map(ByAddress)) && first.len() < first.inline_size() {
            first.push(domain);
        }
    }
    seen.len()
}

fn preferred_pods(neighbours: &Neighbours, feasible: &[&NodeState]) -> Vec<i64> {
    if neighbours.preferred.is_empty() {
        return Vec::new();
    }
    let sum = |state: &&NodeState| {
        neighbours.preferred.iter().filter_map(|tally| Some(tally.of(state.label(tally.key)?))).sum()
    };
    let raw: Vec<i64> = feasible.iter().map(sum).collect();
    let min = raw.iter().copied().min().unwrap_or(0);
    as_percent_of_max(raw.into_iter().map(|score| score - min).collect())
}
