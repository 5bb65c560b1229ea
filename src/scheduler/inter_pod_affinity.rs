//! InterPodAffinity: the pod's required affinity and anti-affinity, and that of the pods already there.

use super::{Clause, Probe, Reason, Why, node_affinity, resident_name};
use crate::cluster::{ClassState, NodeState, Resident};
use crate::model::gap;
use crate::model::pod::PodTerm;
use crate::model::selector::{Operator, Requirement};
use crate::source::{Origin, Sym};

const AFFINITY: &str = "affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution";
const ANTI_AFFINITY: &str = "affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution";

#[inline]
pub(super) fn filter(probe: &Probe<'_>, state: &NodeState, why: &mut Why) {
    let (topology, links) = (probe.cluster.topology(), &probe.class.links);
    if !links.affinity.is_empty() {
        affinity(probe, state, why);
    }
    for (at, (term, id)) in probe.pod.anti_affinity.iter().zip(&links.anti_affinity).enumerate() {
        let key = term.topology_key;
        if let Some(domain) = state.label(key).filter(|domain| topology.counter(*id).matching.get(*domain) > 0) {
            why.reject(Reason::PodAntiAffinity, || {
                let other = neighbour(probe, state, key, |class| class.links.counted_by.contains(id));
                let other = other.map_or_else(|| "such a pod".to_owned(), |other| resident_name(probe.cluster, other));
                let before = format!("anti-affinity to {}: {other} is already", pods(term));
                in_domain(&before, state, key, domain, "", probe.pod.spec_origin(ANTI_AFFINITY).index(at))
            });
        }
    }
    for id in &links.counted_by {
        let counter = topology.counter(*id);
        let key = counter.key();
        if let Some(domain) = state.label(key).filter(|domain| counter.repelling.get(*domain) > 0) {
            // A pod that repels its own kind has been told so above.
            let is_mutual = links.anti_affinity.contains(id) && counter.matching.get(domain) > 0;
            why.reject_all(Reason::ExistingAntiAffinity, || {
                if is_mutual {
                    return None;
                }
                let other = neighbour(probe, state, key, |class| class.links.anti_affinity.contains(id))?;
                let before = format!("{} is", resident_name(probe.cluster, other));
                let origin = probe.cluster.spec(other.class).spec_origin(ANTI_AFFINITY);
                Some(in_domain(&before, state, key, domain, " and has an anti-affinity to this pod", origin))
            });
        }
    }
}

fn affinity(probe: &Probe<'_>, state: &NodeState, why: &mut Why) {
    let (topology, links, node) = (probe.cluster.topology(), &probe.class.links, &*state.node);
    // The first of a set of pods that want each other has to be able to go somewhere.
    let is_first_of_its_kind =
        links.affinity.iter().all(|id| topology.counter(*id).matching.is_empty() && links.counted_by.contains(id));
    for (at, (term, id)) in probe.pod.affinity.iter().zip(&links.affinity).enumerate() {
        let (key, origin) = (term.topology_key, || probe.pod.spec_origin(AFFINITY).index(at));
        let unlabelled = || {
            node_affinity::unmet(
                "pod affinity by",
                &Requirement::new(key, Operator::Exists, []),
                origin().key("topologyKey"),
                node,
            )
        };
        match node.labels.get(key) {
            None if node.doubts.label_values.contains(&key) => why.leave_open(gap::Cause::NodeFact(None), unlabelled),
            None => why.reject(Reason::PodAffinity, unlabelled),
            Some(domain) if topology.counter(*id).matching.get(domain) == 0 && !is_first_of_its_kind => {
                why.reject(Reason::PodAffinity, || {
                    // Manifests do not say where the other pods will run, or whether they run already.
                    let mut classes = probe.cluster.classes().map(|(_, class)| class);
                    let may_come = !probe.pod.from_dump
                        && !classes.any(|class| class.spec.from_dump && class.links.counted_by.contains(id));
                    let all = if links.affinity.len() > 1 { " that also matches the other terms" } else { "" };
                    let before = format!("pod affinity to {}: no such pod{all} is", pods(term));
                    let clause = in_domain(&before, state, key, domain, "", origin());
                    if may_come { clause.left_open_by(gap::Cause::OtherPods) } else { clause }
                });
            }
            Some(_) => {}
        }
    }
}

/// A pod that `wanted` picks, in the same domain as the node.
fn neighbour<'a>(
    probe: &Probe<'a>,
    state: &'a NodeState,
    key: Sym,
    wanted: impl Fn(&ClassState) -> bool,
) -> Option<&'a Resident> {
    let domain = state.node.labels.get(key);
    let nearby =
        std::iter::once(state).chain(probe.cluster.nodes().filter(|other| other.node.labels.get(key) == domain));
    nearby.flat_map(|other| &other.residents).find(|resident| wanted(probe.cluster.class(resident.class)))
}

fn pods(term: &PodTerm) -> String {
    term.pods.selector.as_ref().map_or_else(|| "no pods (it has no labelSelector)".to_owned(), ToString::to_string)
}

/// A clause that says where another pod is, between `before` and `after`.
fn in_domain(before: &str, state: &NodeState, key: Sym, domain: Sym, after: &str, origin: Origin) -> Clause {
    if key == *crate::model::labels::HOSTNAME || domain == state.node.name {
        Clause::around_node(&format!("{before} on "), after, [origin])
    } else {
        Clause::new(format!("{before} in {key}={domain}{after}"), [origin])
    }
}
