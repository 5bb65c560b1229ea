//! RemovePodsViolatingTopologySpreadConstraint.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::fit::{Early, Search};
use super::turn::Turn;
use super::view::View;
use super::{Check, Hold, Offence};
use crate::cluster::{NodeState, PodId};
use crate::model::pod::{Placement, PodClass};
use crate::model::selector::Selector;
use crate::model::taint::Toleration;
use crate::settings::descheduler::{Change, Spread};
use crate::source::{Origin, Sym};

/// A constraint, with what it takes from the pod that has it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Constraint<'a> {
    key: Sym,
    max_skew: usize,
    selector: &'a Selector,
    placement: Option<&'a Placement>,
    tolerations: Option<&'a [Toleration]>,
}

impl Constraint<'_> {
    fn domain_of(&self, state: &NodeState) -> Option<Sym> {
        state.node.labels.get(self.key)
    }

    fn admits(&self, state: &NodeState) -> bool {
        self.placement.is_none_or(|placement| placement.matches(state.node.name, &state.node.labels))
            && self.tolerations.is_none_or(|tolerations| state.node.untolerated(tolerations).next().is_none())
    }
}

struct Member<'a> {
    id: PodId,
    spec: &'a PodClass,
    node: &'a NodeState,
    /// What keeps it from being evicted, short of `nodeFit`.
    holds: Vec<Hold>,
    is_counted: bool,
}

struct Domain<'a> {
    value: Sym,
    /// The next to go is last.
    pods: Vec<&'a Member<'a>>,
}

pub(super) fn run(turn: &mut Turn<'_>, rule: &Spread) {
    let view = turn.view;
    let counts_evictable = view.has(Change::SpreadCountsEvictable);
    let mut namespaces: BTreeMap<Sym, Vec<(PodId, &NodeState)>> = BTreeMap::new();
    for (id, state) in view.pods(!counts_evictable) {
        namespaces.entry(view.cluster.pod(id).id.namespace).or_default().push((id, state));
    }
    namespaces.retain(|_, pods| pods.iter().any(|(id, _)| !view.cluster.spec_of(*id).spread.is_empty()));
    for pods in namespaces.into_values() {
        let is_leaving = |id: PodId| view.cluster.pod(id).status.deleted.is_some() || turn.is_evicted(id);
        let staying = pods.into_iter().filter(|(id, _)| !(view.has(Change::TerminatingKept) && is_leaving(*id)));
        let member = |(id, node)| {
            let holds: Vec<Hold> = turn.evictor.scope(id).into_iter().chain(turn.protections(id)).collect();
            Member {
                id,
                spec: view.cluster.spec_of(id),
                node,
                is_counted: holds.is_empty() || !counts_evictable,
                holds,
            }
        };
        let members: Vec<Member<'_>> = staying.map(member).collect();
        let mut by_class: BTreeMap<_, Vec<&Member<'_>>> = BTreeMap::new();
        members.iter().for_each(|member| by_class.entry(view.cluster.pod(member.id).class).or_default().push(member));
        let mut known = FxHashSet::default();
        // A constraint that only protected pods have is not enforced, but is still worth explaining.
        for is_enforced in [true, false] {
            let having = by_class.values().filter(|pods| pods.iter().any(|pod| pod.is_counted) == is_enforced);
            for (constraint, origin) in having.flat_map(|pods| constraints(view, rule, pods[0].spec)) {
                if known.insert(constraint) {
                    let selected = by_class.values().filter(|pods| constraint.selector.matches(&pods[0].spec.labels));
                    let selected: Vec<&Member<'_>> = selected.flatten().copied().collect();
                    if is_enforced {
                        enforce(turn, rule, &constraint, &origin, &selected);
                    }
                    explain_uncounted(turn, &constraint, &origin, &selected);
                }
            }
        }
    }
}

fn constraints<'a>(
    view: &View<'_>,
    rule: &Spread,
    pod: &'a PodClass,
) -> impl Iterator<Item = (Constraint<'a>, Origin)> {
    let has_policies = view.has(Change::SpreadOptions);
    let wanted = pod.spread.iter().enumerate().filter(|(_, it)| if it.required { rule.hard } else { rule.soft });
    wanted.filter_map(move |(at, spread)| {
        let constraint = Constraint {
            key: spread.term.topology_key,
            max_skew: spread.max_skew as usize,
            selector: spread.term.pods.selector.as_ref()?,
            placement: (has_policies && spread.honor_affinity).then_some(&pod.placement),
            tolerations: (has_policies && spread.honor_taints).then_some(&pod.tolerations[..]),
        };
        Some((constraint, pod.spec_origin("topologySpreadConstraints").index(at)))
    })
}

/// The domains from the emptiest to the fullest, if they are further apart than the constraint allows.
fn skewed<'a>(
    view: &View<'_>,
    constraint: &Constraint<'_>,
    pods: impl Iterator<Item = &'a Member<'a>>,
) -> Option<Vec<Domain<'a>>> {
    let admitted = view.nodes.iter().filter(|state| constraint.admits(state));
    let mut by_value: FxHashMap<Sym, Vec<&Member<'_>>> =
        admitted.filter_map(|state| Some((constraint.domain_of(state)?, Vec::new()))).collect();
    for pod in pods {
        constraint.domain_of(pod.node).into_iter().for_each(|value| by_value.entry(value).or_default().push(pod));
    }
    let sizes = || by_value.values().map(Vec::len);
    if sizes().max()? - sizes().min()? <= constraint.max_skew {
        return None;
    }
    let mut domains: Vec<Domain<'_>> = by_value.into_iter().map(|(value, pods)| Domain { value, pods }).collect();
    domains.sort_unstable_by_key(|domain| domain.value);
    view.shuffle(&mut domains);
    domains.iter_mut().for_each(|domain| view.shuffle(&mut domain.pods));
    domains.sort_by_key(|domain| domain.pods.len());
    Some(domains)
}

fn offence(constraint: &Constraint<'_>, origin: &Origin, full: &Domain<'_>, emptiest: &Domain<'_>) -> Offence {
    let Constraint { key, selector, max_skew, .. } = constraint;
    let (most, fewest) = (full.pods.len(), emptiest.pods.len());
    let why = format!(
        "{key}={} has {most} of the pods with {selector} and {} has {fewest}, but maxSkew is {max_skew}",
        full.value, emptiest.value
    );
    Offence::new(why, [origin.clone()])
}

fn explain_uncounted(turn: &mut Turn<'_>, constraint: &Constraint<'_>, origin: &Origin, pods: &[&Member<'_>]) {
    if pods.iter().all(|pod| pod.is_counted) {
        return;
    }
    let Some(domains) = skewed(turn.view, constraint, pods.iter().copied()) else { return };
    for full in domains.iter().filter(|it| it.pods.len() - domains[0].pods.len() > constraint.max_skew) {
        for pod in full.pods.iter().filter(|pod| !pod.is_counted) {
            turn.settle(pod.id, offence(constraint, origin, full, &domains[0]), pod.holds.clone());
        }
    }
}

fn enforce(turn: &mut Turn<'_>, rule: &Spread, constraint: &Constraint<'_>, origin: &Origin, pods: &[&Member<'_>]) {
    let view = turn.view;
    let Some(mut domains) = skewed(view, constraint, pods.iter().copied().filter(|pod| pod.is_counted)) else { return };
    let sizes: Vec<usize> = domains.iter().map(|domain| domain.pods.len()).collect();
    let total: usize = sizes.iter().sum();
    let is_short = |domain: &&Domain<'_>| domain.pods.len() * sizes.len() < total;
    let short: FxHashSet<Sym> = domains.iter().filter(is_short).map(|domain| domain.value).collect();
    let is_destination = |state: &&NodeState| {
        !view.has(Change::SpreadFitsBelowAverage)
            || (constraint.admits(state) && constraint.domain_of(state).is_some_and(|value| short.contains(&value)))
    };
    let nodes = view.nodes.iter().copied().filter(is_destination).collect();
    let search = Search::new(view, nodes, Early { cordon: false, taints: true });
    let readiness = |pod: &&Member<'_>| {
        let spec = pod.spec;
        let is_unpinned = spec.placement == Placement::default() && spec.preferred_nodes.is_empty();
        let priority = if view.has(Change::SpreadByPriority) { spec.priority } else { 0 };
        let fits = view.has(Change::SpreadPrefersFitting) && search.elsewhere(pod.id).is_ok();
        (fits, pod.holds.is_empty(), is_unpinned, priority)
    };
    for (at, surplus) in surpluses(sizes, constraint.max_skew).into_iter().enumerate().filter(|(_, it)| *it > 0) {
        let offence = offence(constraint, origin, &domains[at], &domains[0]);
        let pods = &mut domains[at].pods;
        pods.sort_by_cached_key(readiness);
        let (staying, picked) = pods.split_at(pods.len().saturating_sub(surplus));
        for pod in picked.iter().rev() {
            let unfit = match search.elsewhere(pod.id) {
                Err(misfits) if rule.node_fit => Some(own_fit_check(turn, &misfits)),
                _ => None,
            };
            turn.judge(pod.id, offence.clone(), unfit);
        }
        let marginal = picked.first().filter(|pod| turn.is_evicted(pod.id)).map(readiness);
        for pod in staying {
            let enough = Hold::new(Check::Enough, format!("the plugin picks only {surplus} from that domain"), []);
            let holds = pod.holds.iter().cloned().chain([enough.by_chance(marginal == Some(readiness(pod)))]);
            turn.settle(pod.id, offence.clone(), holds.collect());
        }
    }
}

fn own_fit_check(turn: &Turn<'_>, misfits: &str) -> Hold {
    let nodes = if turn.view.has(Change::SpreadFitsBelowAverage) { "node in an emptier domain" } else { "other node" };
    let why = format!("the plugin has a fit check of its own, whatever nodeFit says, and no {nodes} fits: {misfits}");
    let is_optional = turn.view.has(Change::SpreadOptions) && !turn.view.policy.is_unordered;
    let hold = Hold::new(Check::OwnFit, why, []);
    if is_optional {
        hold.fix("set topologyBalanceNodeFit: false, which may leave its replacement Pending")
    } else {
        hold
    }
}

/// How many pods each domain gives up, for sizes in rising order. The fullest fills the emptiest,
/// neither crossing the mean by a whole pod, and no further than it takes to bring the two within the skew.
fn surpluses(mut sizes: Vec<usize>, max_skew: usize) -> Vec<usize> {
    let total: usize = sizes.iter().sum();
    let (floor, ceiling) = (total / sizes.len(), total.div_ceil(sizes.len()));
    let mut given = vec![0; sizes.len()];
    let (mut taker, mut giver) = (0, sizes.len() - 1);
    while taker < giver {
        giver -= usize::from(sizes[giver] <= floor);
        let excess = sizes[giver].saturating_sub(sizes[taker] + max_skew);
        let count =
            excess.div_ceil(2).min(sizes[giver].saturating_sub(floor)).min(ceiling.saturating_sub(sizes[taker]));
        given[giver] += count;
        sizes[giver] -= count;
        sizes[taker] += count;
        taker += usize::from(count == 0);
    }
    given
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fullest_domain_fills_the_emptiest_in_turn() {
        assert_eq!(surpluses(vec![0, 4], 1), [0, 2]);
        assert_eq!(surpluses(vec![0, 4], 2), [0, 1]);
        // Four would do, but the first domain takes three and the second then takes two.
        assert_eq!(surpluses(vec![0, 0, 7], 1), [0, 0, 5]);
        assert_eq!(surpluses(vec![0, 3, 3], 1), [0, 1, 1]);
    }
}
