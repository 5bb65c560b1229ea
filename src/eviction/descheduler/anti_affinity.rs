//! RemovePodsViolatingInterPodAntiAffinity. Only a pod's own required terms count against it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::fit::repels;
use super::turn::Turn;
use super::{Check, Hold, Offence};
use crate::cluster::{ClassId, NodeId, NodeState, PodId};
use crate::model::pod::{PodClass, PodTerm};
use crate::settings::descheduler::Change;
use crate::source::Sym;

const REQUIRED: &str = "affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution";

/// Pods on one node always share a domain, whether or not it has the topology key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Domain {
    Label(Sym),
    Node(NodeId),
}

type ByClass<'a> = FxHashMap<ClassId, Vec<(PodId, &'a NodeState)>>;
type Members = FxHashMap<Domain, Vec<PodId>>;

pub(super) fn run(turn: &mut Turn<'_>) {
    let (view, cluster) = (turn.view, turn.view.cluster);
    let domain = |term: &PodTerm, state: &NodeState| match state.node.labels.get(term.topology_key) {
        Some(value) if view.has(Change::AntiAffinityAcrossNodes) => Domain::Label(value),
        _ => Domain::Node(state.id),
    };
    // A pod outside the plugin's scope is not even seen as the other party.
    let mut seen: FxHashMap<Sym, ByClass<'_>> = FxHashMap::default();
    for (id, state) in view.pods(false).filter(|(id, _)| turn.evictor.scope(*id).is_none()) {
        let pod = cluster.pod(id);
        seen.entry(pod.id.namespace).or_default().entry(pod.class).or_default().push((id, state));
    }
    let members = |spec: &PodClass, term: &PodTerm| {
        let listed = &term.pods.namespaces[..];
        let namespaces = if listed.is_empty() { std::slice::from_ref(&spec.namespace) } else { listed };
        let classes = namespaces.iter().filter_map(|namespace| seen.get(namespace)).flatten();
        let mut members = Members::default();
        for (_, pods) in classes.filter(|(class, _)| repels(spec, term, cluster.spec(**class))) {
            pods.iter().for_each(|(id, state)| members.entry(domain(term, state)).or_default().push(*id));
        }
        members.values_mut().for_each(|pods| pods.sort_unstable());
        members
    };
    let mut known: FxHashMap<(Sym, &PodTerm), Members> = FxHashMap::default();
    let mut gone = FxHashSet::default();
    for state in &view.nodes {
        for id in turn.ranked(state.id, false) {
            let spec = cluster.spec_of(id);
            // The rival that best accuses the pod: one that is still there, if any is.
            let rivals = spec.anti_affinity.iter().enumerate().filter_map(|(at, term)| {
                let members = known.entry((spec.namespace, term)).or_insert_with(|| members(spec, term));
                let mut others = members.get(&domain(term, state))?.iter().copied().filter(|other| *other != id);
                Some((at, others.clone().find(|other| !gone.contains(other)).or_else(|| others.next_back())?))
            });
            let Some((at, rival)) = rivals.min_by_key(|(_, rival)| gone.contains(rival)) else { continue };
            let term = &spec.anti_affinity[at];
            let shared = match domain(term, state) {
                Domain::Label(value) if cluster.pod(rival).node() != Some(state.id) => {
                    format!("{}={value}", term.topology_key)
                }
                _ => "its node".to_owned(),
            };
            let offence = Offence::new(
                format!("it shares {shared} with {}, which its anti-affinity rules out", cluster.pod(rival).id),
                [spec.spec_origin(REQUIRED).index(at)],
            );
            if gone.contains(&rival) {
                let is_free = turn.protections(id).is_empty() && turn.evictor.node_fit(id).is_none();
                let hold = Hold::new(Check::Enough, "the other pod is evicted first", []);
                turn.settle(id, offence, vec![hold.by_chance(is_free && turn.is_tie(id, rival))]);
            } else if turn.judge(id, offence, None) {
                gone.insert(id);
            }
        }
    }
}
