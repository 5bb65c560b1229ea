//! LowNodeUtilization and HighNodeUtilization. Both go by requests, and move pods while the other nodes have room.

use std::cmp::Reverse;

use super::outcome::either;
use super::turn::{Quota, Turn};
use super::view::View;
use super::{Check, Hold, Offence};
use crate::cluster::{NodeState, PodId};
use crate::model::node::Node;
use crate::model::pod::PodClass;
use crate::model::resources::{Resource, Resources};
use crate::settings::descheduler::{Band, Change, Utilization};

/// The thresholds, with deviations resolved.
struct Scale<'a> {
    view: &'a View<'a>,
    /// The listed resources, then cpu, memory and pods at 100% unless listed.
    bands: Vec<Band>,
    listed: usize,
}

fn capacity(state: &NodeState, resource: Resource) -> i64 {
    let node = &state.node;
    if node.allocatable.iter().next().is_some() { &node.allocatable } else { &node.capacity }.get(resource)
}

/// Rounded as upstream rounds it.
fn amount(state: &NodeState, resource: Resource, percent: f64) -> i64 {
    (percent * 0.01 * capacity(state, resource) as f64) as i64
}

impl<'a> Scale<'a> {
    fn new(view: &'a View<'a>, rule: &Utilization) -> Self {
        let mut scale = Self { view, bands: Vec::new(), listed: rule.bands.len() };
        for &Band { resource, low, high } in &rule.bands {
            let (low, high) = match rule.deviation {
                false => (low, high),
                true if low == 0.0 && !view.has(Change::ListedResourcesOnly) => (100.0, 100.0),
                true => {
                    let having = || view.nodes.iter().filter(|state| state.node.allocatable.find(resource).is_some());
                    let mean = having().map(|state| scale.percent(state, resource)).sum::<f64>()
                        / having().count().max(1) as f64;
                    ((mean - low).clamp(0.0, 100.0), (mean + high).clamp(0.0, 100.0))
                }
            };
            scale.bands.push(Band { resource, low, high });
        }
        let basics = [Resource::Cpu, Resource::Memory, Resource::Pods].into_iter();
        let unlisted = basics.filter(|basic| !rule.bands.iter().any(|band| band.resource == *basic));
        scale.bands.extend(unlisted.map(|resource| Band { resource, low: 100.0, high: 100.0 }));
        scale
    }

    fn percent(&self, state: &NodeState, resource: Resource) -> f64 {
        match capacity(state, resource) {
            ..=0 => 0.0,
            capacity => self.view.used(state.id).get(resource) as f64 / capacity as f64 * 100.0,
        }
    }

    /// The first resource of which the node uses more than `bound`.
    fn exceeded(&self, state: &NodeState, bound: fn(&Band) -> f64) -> Option<&Band> {
        if self.view.has(Change::ListedResourcesOnly) {
            return self.bands[..self.listed].iter().find(|band| self.percent(state, band.resource) > bound(band));
        }
        let used = self.view.used(state.id);
        self.bands.iter().find(|band| used.get(band.resource) > amount(state, band.resource, bound(band)))
    }

    fn is_underused(&self, state: &NodeState) -> bool {
        self.exceeded(state, |band| band.low).is_none()
    }

    /// Upstream adds millicores to bytes, so memory decides.
    fn bulk(&self, state: &NodeState) -> i64 {
        self.bands.iter().map(|band| self.view.used(state.id).get(band.resource)).fold(0, i64::saturating_add)
    }

    /// `cpu 20%, memory 30%`.
    fn show(&self, value: impl Fn(&Band) -> f64) -> String {
        let shown = self.bands[..self.listed].iter().map(|band| format!("{} {}", band.resource, percent(value(band))));
        shown.collect::<Vec<_>>().join(", ")
    }

    /// Why the underused nodes give the plugin nothing to do, and the argument to blame.
    fn idle(&self, rule: &Utilization, underused: usize) -> Option<(&'static str, String)> {
        let thresholds = self.show(|band| band.low);
        if underused == 0 {
            Some(("thresholds", format!("no node counts as underused, which takes at most {thresholds}")))
        } else if underused <= rule.number_of_nodes as usize {
            let most = rule.number_of_nodes;
            Some((
                "numberOfNodes",
                format!("the count of underused nodes, {underused}, is not above numberOfNodes, {most}"),
            ))
        } else {
            (underused == self.view.nodes.len())
                .then(|| ("thresholds", format!("every node is underused (at most {thresholds})")))
        }
    }
}

fn percent(value: f64) -> String {
    format!("{}%", (value * 10.0).round() / 10.0)
}

/// LowNodeUtilization: from overused nodes to underused ones.
pub(super) fn spread_load(turn: &mut Turn<'_>, rule: &Utilization) {
    let scale = Scale::new(turn.view, rule);
    let (under, mut over): (Vec<&NodeState>, Vec<_>) =
        turn.view.nodes.iter().partition(|state| !state.node.unschedulable && scale.is_underused(state));
    over.retain(|state| scale.exceeded(state, |band| band.high).is_some());
    let all_within = || ("targetThresholds", format!("no node is over the targets ({})", scale.show(|band| band.high)));
    if let Some((argument, text)) = scale.idle(rule, under.len()).or_else(|| over.is_empty().then(all_within)) {
        return turn.note(argument, text);
    }
    over.sort_by_cached_key(|state| Reverse(scale.bulk(state)));
    let mut mover = Mover::new(&scale, rule, &under, "underused nodes");
    for state in over {
        let Some(band) = scale.exceeded(state, |band| band.high) else { continue };
        let (resource, used) = (band.resource, percent(scale.percent(state, band.resource)));
        let why = format!("its node has {used} of its {resource} requested, over the target of {}", percent(band.high));
        mover.unload(turn, state, &Offence::new(why, [turn.argument("targetThresholds").key(resource.name())]), true);
    }
}

/// HighNodeUtilization: from underused nodes to all the others.
pub(super) fn pack_load(turn: &mut Turn<'_>, rule: &Utilization) {
    let scale = Scale::new(turn.view, rule);
    let (mut under, mut rest): (Vec<&NodeState>, Vec<_>) =
        turn.view.nodes.iter().partition(|it| scale.is_underused(it));
    rest.retain(|state| !state.node.unschedulable);
    let all_cordoned = || ("thresholds", "every node that is not underused is cordoned".to_owned());
    if let Some((argument, text)) = scale.idle(rule, under.len()).or_else(|| rest.is_empty().then(all_cordoned)) {
        return turn.note(argument, text);
    }
    let sign = if turn.view.has(Change::EmptiestFirst) { 1 } else { -1 };
    under.sort_by_cached_key(|state| scale.bulk(state).saturating_mul(sign));
    let mut mover = Mover::new(&scale, rule, &rest, "busier nodes");
    for state in under {
        let (used, most) = (scale.show(|band| scale.percent(state, band.resource)), scale.show(|band| band.low));
        let why = format!("its node is underused ({used} requested; the thresholds are {most})");
        mover.unload(turn, state, &Offence::new(why, [turn.argument("thresholds")]), false);
    }
}

/// Takes pods off nodes against the summed room of the destinations. No pod is tried on any one of them.
struct Mover<'a> {
    scale: &'a Scale<'a>,
    rule: &'a Utilization,
    room: Resources,
    /// A destination for each distinct cloud and list of taints.
    unlike: Vec<&'a Node>,
    destinations: &'static str,
}

impl<'a> Mover<'a> {
    fn new(scale: &'a Scale<'a>, rule: &'a Utilization, nodes: &[&'a NodeState], destinations: &'static str) -> Self {
        let room = |band: &Band| {
            let free = |it: &&NodeState| {
                amount(it, band.resource, band.high).saturating_sub(scale.view.used(it.id).get(band.resource))
            };
            (band.resource, nodes.iter().map(free).fold(0, i64::saturating_add))
        };
        let mut unlike: Vec<&Node> = nodes.iter().map(|state| &*state.node).collect();
        unlike.sort_unstable_by_key(|&node| (&node.taints, node.cloud));
        unlike.dedup_by_key(|&mut node| (&node.taints, node.cloud));
        Self { scale, rule, room: scale.bands.iter().map(room).collect(), unlike, destinations }
    }

    fn unload(&mut self, turn: &mut Turn<'_>, state: &NodeState, offence: &Offence, stops_at_target: bool) {
        let view = self.scale.view;
        let (mut used, mut count) = (view.used(state.id).clone(), 0);
        for id in turn.ranked(state.id, false) {
            let spec = view.cluster.spec_of(id);
            let is_over = |band: &Band| used.get(band.resource) > amount(state, band.resource, band.high);
            let is_relieved = stops_at_target && !self.scale.bands.iter().any(is_over);
            let mut holds = turn.protections(id);
            holds.extend(self.asks_for_none(spec).into_iter().chain(self.intolerant(spec)));
            holds.extend(turn.evictor.scope(id).into_iter().chain(turn.evictor.node_fit(id)));
            if holds.is_empty() {
                holds.extend(self.stop(turn, id, state, is_relieved, count));
            }
            if turn.settle(id, offence.clone(), holds) {
                let requests = &view.requests[view.cluster.pod(id).class];
                used.add(requests, -1);
                self.room.add(requests, -1);
                count += 1;
            }
        }
    }

    fn stop(&self, turn: &Turn<'_>, id: PodId, state: &NodeState, is_relieved: bool, count: u32) -> Option<Hold> {
        let hold = if is_relieved {
            Hold::new(Check::Enough, "its node is within the targets without it", [])
        } else if let Some(band) = self.scale.bands.iter().find(|band| self.room.get(band.resource) <= 0) {
            Hold::new(Check::OwnFit, format!("the {} have no {} left to offer", self.destinations, band.resource), [])
        } else {
            let most = self.rule.most_per_node.as_ref().filter(|most| count >= most.value)?;
            let why = format!("this pass has used up evictionLimits.node: {}", most.value);
            Hold::new(Check::EvictionLimit, why, [most.origin.clone()])
        };
        Some(hold.by_chance(turn.lost_by_chance(id, Quota::Node(state.id))))
    }

    fn asks_for_none(&self, pod: &PodClass) -> Option<Hold> {
        let origin = self.rule.only_requesters.clone()?;
        let resources: Vec<Resource> = self.rule.bands.iter().map(|band| band.resource).collect();
        let asks =
            pod.containers.iter().any(|it| resources.iter().any(|resource| it.requests.find(*resource).is_some()));
        let why = || format!("the mode is OnlyThresholdingResources, and it requests no {}", either(&resources));
        (!asks).then(|| Hold::new(Check::PluginRule, why(), [origin]))
    }

    /// Upstream counts PreferNoSchedule taints here, and wants at least as many tolerations as taints.
    fn intolerant(&self, pod: &PodClass) -> Option<Hold> {
        let untolerated = |node: &Node| node.taints.iter().copied().find(|it| !node.is_tolerated(it, &pod.tolerations));
        let tolerations = |node: &Node| pod.tolerations.iter().filter(|it| it.counts_in(node.cloud)).count();
        if self.unlike.iter().any(|node| node.taints.len() <= tolerations(node) && untolerated(node).is_none()) {
            return None;
        }
        let why = match self.unlike.iter().find_map(|node| untolerated(node)) {
            Some(taint) => {
                format!("the {} all have taints that it does not tolerate, such as {taint}", self.destinations)
            }
            None => format!("the {} all have more taints than it has tolerations", self.destinations),
        };
        Some(Hold::new(Check::OwnFit, why, []))
    }
}
