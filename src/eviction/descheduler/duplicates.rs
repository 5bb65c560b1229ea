//! RemoveDuplicates: no node keeps more than its even share of the pods that have one owner and the same images.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::failed::excluded_owner;
use super::turn::Turn;
use super::{Check, Hold, Offence};
use crate::cluster::{ClassId, NodeId, NodeState, PodId};
use crate::model::pod::{Owner, PodClass, Role};
use crate::source::Sym;

#[derive(PartialEq, Eq, Hash)]
struct Likeness {
    namespace: Sym,
    owners: Vec<Owner>,
    images: Vec<Sym>,
}

impl Likeness {
    fn of(pod: &PodClass) -> Self {
        let regular = pod.containers.iter().filter(|container| container.role == Role::Regular);
        let mut images: Vec<Sym> = regular.map(|container| container.image).collect();
        images.sort_unstable();
        Self { namespace: pod.namespace, owners: pod.owners().collect(), images }
    }
}

pub(super) fn run(turn: &mut Turn<'_>, excluded_owners: &[Sym]) {
    let (view, cluster) = (turn.view, turn.view.cluster);
    let mut families: Vec<Vec<(PodId, NodeId)>> = Vec::new();
    let mut positions: FxHashMap<Likeness, usize> = FxHashMap::default();
    for (id, state) in view.pods(false).filter(|(id, _)| cluster.spec_of(*id).owners().next().is_some()) {
        let at = *positions.entry(Likeness::of(cluster.spec_of(id))).or_insert(families.len());
        families.resize_with(families.len().max(at + 1), Vec::new);
        families[at].push((id, state.id));
    }
    for family in families.iter().filter(|family| family.windows(2).any(|pair| pair[0].1 == pair[1].1)) {
        thin(turn, family, excluded_owners);
    }
}

/// `family` is in node order.
fn thin(turn: &mut Turn<'_>, family: &[(PodId, NodeId)], excluded_owners: &[Sym]) {
    let cluster = turn.view.cluster;
    let offence = |id: PodId, count: usize| {
        let spec = cluster.spec_of(id);
        let owner = spec.owners().next().map(|owner| format!("{} {}", owner.kind, owner.name)).unwrap_or_default();
        Offence::new(format!("its node runs {count} pods of {owner}"), [spec.origin.keys("metadata.ownerReferences")])
    };
    // Pods that may not be evicted do not count, either as duplicates or towards the share.
    let mut by_node: Vec<Vec<PodId>> = Vec::new();
    for together in family.chunk_by(|a, b| a.1 == b.1) {
        let mut free = Vec::new();
        for &(id, _) in together {
            let holds = turn.evictor.scope(id).into_iter().chain(turn.protections(id));
            let holds: Vec<Hold> =
                holds.chain(excluded_owner(turn, id, excluded_owners)).chain(turn.evictor.node_fit(id)).collect();
            if holds.is_empty() {
                free.push(id);
            } else if together.len() > 1 {
                turn.settle(id, offence(id, together.len()), holds);
            }
        }
        by_node.push(free);
    }
    let total: usize = by_node.iter().map(Vec::len).sum();
    by_node.retain(|pods| pods.len() > 1);
    let hosts = hosts(turn, by_node.iter().flat_map(|pods| &pods[1..]).map(|id| cluster.pod(*id).class).collect());
    for pods in by_node {
        for (at, &id) in pods.iter().enumerate() {
            let mut offence = offence(id, pods.len());
            let hold = if hosts == 0 {
                Some(Hold::new(Check::OwnFit, "fewer than two nodes have labels and taints that suit it", []))
            } else {
                let share = total.div_ceil(hosts);
                offence.why += &format!(", and an even share of {total} over {hosts} nodes is {share}");
                let stays = Hold::new(Check::Enough, "it is within its node's share", []);
                (at < share).then(|| stays.by_chance(pods.len() > share))
            };
            turn.settle(id, offence, hold.into_iter().collect());
        }
    }
}

/// How many nodes could share these pods, cordoned or full as they may be. A class that suits one node adds none.
fn hosts(turn: &Turn<'_>, classes: BTreeSet<ClassId>) -> usize {
    let mut tried = FxHashSet::default();
    let mut hosts = FxHashSet::default();
    for pod in classes.into_iter().map(|class| turn.view.cluster.spec(class)) {
        if tried.insert((&pod.placement, &pod.tolerations)) {
            let suits = |state: &&&NodeState| {
                pod.placement.matches(state.node.name, &state.node.labels)
                    && state.node.untolerated(&pod.tolerations).next().is_none()
            };
            let suited: Vec<NodeId> = turn.view.nodes.iter().filter(suits).map(|state| state.id).collect();
            if suited.len() > 1 {
                hosts.extend(suited);
            }
        }
    }
    hosts.len()
}
