//! NodeResourcesFit: requests against what is left of allocatable.

use super::{Basis, Cause, Clause, Probe, Reason, Why};
use crate::cluster::NodeState;
use crate::model::gap;
use crate::model::node::Fact;
use crate::model::pod::{Addition, PodClass, Role};
use crate::model::resources::{Core, Resource, Unit};
use crate::model::words::counted;
use crate::settings::version::Change;

#[inline]
pub(super) fn filter(probe: &Probe<'_>, state: &NodeState, why: &mut Why) {
    let pod = probe.pod;
    let core = [Resource::Pods, Resource::Cpu, Resource::Memory, Resource::EphemeralStorage];
    for resource in core.into_iter().chain(pod.requests.others().map(|(resource, _)| resource)) {
        if !(probe.version.has(Change::DevicesAsExtendedResources) && pod.claims_devices_for(resource, &state.node)) {
            check(pod, resource, state, why);
        }
    }
}

/// Whether a node is short of cpu, memory, storage or pods, which settles most questions at once.
#[inline(always)]
pub(super) fn is_short(requests: &Core, state: &NodeState) -> bool {
    let (used, node) = (state.requested.core(), &state.digest);
    (0..requests.len())
        .fold(false, |any, at| any | (node.is_known[at] & lacks(requests[at], used[at], node.allocatable[at])))
}

#[inline(always)]
fn lacks(requested: i64, used: i64, allocatable: i64) -> bool {
    (requested > 0) & (used.saturating_add(requested) > allocatable)
}

fn check(pod: &PodClass, resource: Resource, state: &NodeState, why: &mut Why) {
    let (node, requested, used) = (&state.node, pod.requests.get(resource), state.requested.get(resource));
    let (needed, is_short) = (used.saturating_add(requested), lacks(requested, used, state.allocatable(resource)));
    if requested <= 0 || !(is_short || why.explains()) {
        return;
    }
    let is_close = || {
        resource == Resource::Memory
            && node.doubts.memory.as_ref().is_some_and(|range| *range.start() < needed && needed <= *range.end())
    };
    if node.doubts.resources.contains(&resource) {
        why.leave_open(gap::Cause::NodeFact(None), || {
            let before = format!("{resource}: needs {}, and the input does not show what ", resource.show(requested));
            Clause::around_node(&before, " has", [pod.request_origin(resource)])
        });
    } else if is_short {
        why.reject(Reason::Insufficient(resource), || {
            arithmetic(pod, resource, state).resting_on(if is_close() { Basis::Estimate } else { Basis::Fact })
        });
    } else if is_close() {
        why.doubt(Basis::Estimate, || arithmetic(pod, resource, state));
    }
}

fn arithmetic(pod: &PodClass, resource: Resource, state: &NodeState) -> Clause {
    let node = &state.node;
    let (requested, used, allocatable) =
        (pod.requests.get(resource), state.requested.get(resource), node.allocatable.get(resource));
    let (free, pods) = (allocatable.saturating_sub(used).max(0), state.residents.len());
    let unit = resource.unit(&[requested, free, allocatable]);
    let show = |amount| unit.show(amount);
    let needs = format!("{resource}: needs {}{}", show(requested), composition(pod, resource, unit));
    let estimate = match &node.doubts.memory {
        Some(range) if resource == Resource::Memory => {
            format!("; an estimate, {} to {}", show(*range.start()), show(*range.end()))
        }
        _ => String::new(),
    };
    let wanted = (resource != Resource::Pods).then(|| pod.request_origin(resource));
    let found = node.allocatable.find(resource).map(|_| node.origin_of(Fact::Resource(resource)));
    let origins = wanted.into_iter().chain(found);
    let clause = if resource == Resource::Pods {
        Clause::around_node("pods: ", &format!(" holds {allocatable} and already has {used}"), origins)
    } else if allocatable == 0 {
        Clause::around_node(&(needs + ", "), " has none", origins)
    } else if used == 0 {
        Clause::around_node(&(needs + ", "), &format!(" has {} (allocatable{estimate})", show(allocatable)), origins)
    } else {
        let (free, all, used, pods) = (show(free), show(allocatable), show(used), counted(pods, "pod"));
        Clause::new(format!("{needs}, {free} is free ({all} allocatable - {used} for {pods}{estimate})"), origins)
    };
    clause.caused_by(Cause::Resource { resource, requested, free })
}

/// How a request adds up, where it is not simply what one container asks for.
fn composition(pod: &PodClass, resource: Resource, unit: Unit) -> String {
    for (addition, _) in &pod.additions {
        if let Addition::Request { resource: added, by, to } = addition
            && *added == resource
        {
            return format!(" (which {by} adds to {to})");
        }
    }
    let asking = |running: bool| {
        pod.containers.iter().filter(move |c| (c.role != Role::Init) == running && c.requests.get(resource) > 0)
    };
    let part = |amount: i64, what: &str| format!("{} {what}", unit.show(amount));
    let overhead = pod.overhead.get(resource);
    let own = pod.requests.get(resource) - overhead;
    let mut parts: Vec<String> = if pod.pod_requests.find(resource).is_some() {
        vec![part(own, "for the pod as a whole")]
    } else if asking(true).map(|container| container.requests.get(resource)).fold(0, i64::saturating_add) < own {
        let largest = asking(false).max_by_key(|container| container.requests.get(resource));
        vec![part(
            own,
            &format!("while init container {} runs", largest.map(|container| container.name).unwrap_or_default()),
        )]
    } else if asking(true).count() > 1 || overhead > 0 {
        asking(true).map(|container| part(container.requests.get(resource), &container.name)).collect()
    } else {
        let is_implied = asking(true).any(|container| container.written_requests.find(resource).is_none());
        is_implied.then(|| "from its limit or a LimitRange".to_owned()).into_iter().collect()
    };
    if overhead > 0 {
        parts.push(part(overhead, "overhead"));
    }
    if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(" + ")) }
}
