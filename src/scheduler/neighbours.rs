//! For scoring: how many of the pods that a class is drawn to, or keeps away from, each domain holds.

use rustc_hash::FxHashMap;

use crate::cluster::{ClassId, Cluster, NodeState};
use crate::model::labels::{HOSTNAME, ZONE};
use crate::model::pod::{PodClass, PodSet, PodTerm};
use crate::model::workload::Kind;
use crate::source::{ByAddress, Sym};

/// Counting takes a walk over those pods, so it is done once for a run of replicas and then kept up to date.
#[derive(PartialEq)]
pub struct Neighbours {
    pub class: ClassId,
    /// Each with its maximum skew.
    pub(super) spread: Vec<(Tally, u32)>,
    /// Whether `spread` is the built-in one, for a controller's pods that have no constraint.
    pub(super) is_default_spread: bool,
    pub(super) preferred: Vec<Tally>,
}

/// The weight in each domain of one topology key.
#[derive(PartialEq)]
pub(super) struct Tally {
    pub key: Sym,
    weights: FxHashMap<ByAddress, i64>,
    /// What one more pod of the class itself adds; None if those are not counted.
    own_weight: Option<i64>,
}

impl Tally {
    fn new(key: Sym) -> Self {
        Self { key, weights: FxHashMap::default(), own_weight: None }
    }

    pub fn of(&self, domain: Sym) -> i64 {
        self.weights.get(&ByAddress(domain)).copied().unwrap_or(0)
    }

    fn add(&mut self, node: &NodeState, weight: i64) {
        node.label(self.key)
            .into_iter()
            .for_each(|domain| *self.weights.entry(ByAddress(domain)).or_default() += weight);
    }

    /// Adds `weight` for each pod of `class` that is on a node.
    fn count(&mut self, cluster: &Cluster, class: ClassId, own: ClassId, weight: i64) {
        let pods = cluster.class(class).pods.iter().map(|pod| cluster.pod(*pod)).filter(|pod| pod.is_active());
        pods.filter_map(|pod| cluster.get_node(pod.node()?)).for_each(|node| self.add(node, weight));
        if class == own {
            *self.own_weight.get_or_insert(0) += weight;
        }
    }
}

impl Neighbours {
    pub fn of(cluster: &Cluster, class: ClassId) -> Self {
        let (state, pod) = (cluster.class(class), cluster.spec(class));
        let is_default_spread = pod.spread.is_empty()
            && [Kind::ReplicaSet, Kind::ReplicationController, Kind::StatefulSet].iter().any(|it| pod.is_owned_by(*it));
        let tally = |key: Sym, counted: &mut dyn Iterator<Item = ClassId>| {
            let mut tally = Tally::new(key);
            counted.for_each(|other| tally.count(cluster, other, class, 1));
            tally
        };
        let spread = match state.workload {
            Some(workload) if is_default_spread => {
                let siblings = || cluster.workload(workload).classes.iter().copied();
                vec![(tally(*HOSTNAME, &mut siblings()), 3), (tally(*ZONE, &mut siblings()), 5)]
            }
            _ => {
                let soft = pod.spread.iter().filter(|spread| !spread.required);
                soft.map(|it| (tally(it.term.topology_key, &mut classes_in(cluster, &it.term.pods)), it.max_skew))
                    .collect()
            }
        };
        Self { class, spread, is_default_spread, preferred: preferred(cluster, class, pod) }
    }

    /// One more pod of the class has been bound.
    pub fn note_bound(&mut self, node: &NodeState) {
        for tally in self.spread.iter_mut().map(|(tally, _)| tally).chain(&mut self.preferred) {
            tally.own_weight.into_iter().for_each(|weight| tally.add(node, weight));
        }
    }
}

fn classes_in(cluster: &Cluster, set: &PodSet) -> impl Iterator<Item = ClassId> {
    cluster.classes_in(set).into_iter().filter(|id| !cluster.class(*id).pods.is_empty())
}

/// The pod's preferences about others, and theirs about it. Another pod's required affinity counts with weight 1.
fn preferred(cluster: &Cluster, own: ClassId, pod: &PodClass) -> Vec<Tally> {
    let mut tallies: Vec<Tally> = Vec::new();
    let mut count = |class: ClassId, term: &PodTerm, weight: i32| {
        let at = tallies.iter().position(|tally| tally.key == term.topology_key).unwrap_or_else(|| {
            tallies.push(Tally::new(term.topology_key));
            tallies.len() - 1
        });
        tallies[at].count(cluster, class, own, weight.into());
    };
    for (weight, term) in &pod.preferred_pods {
        classes_in(cluster, &term.pods).for_each(|class| count(class, term, *weight));
    }
    for class in cluster.classes_with_views_on(pod) {
        let other = cluster.spec(class);
        let terms = other.preferred_pods.iter().map(|(weight, term)| (*weight, term));
        let terms = terms.chain(other.affinity.iter().map(|term| (1, term)));
        terms
            .filter(|(_, term)| cluster.topology().is_in(&term.pods, pod))
            .for_each(|(it, term)| count(class, term, it));
    }
    tallies
}
