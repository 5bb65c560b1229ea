//! How many pods of one kind a node holds.

use crate::cluster::NodeState;
use crate::model::labels::HOSTNAME;
use crate::model::pod::{PodClass, PodTerm};
use crate::model::resources::Resource;

pub fn free(state: &NodeState, resource: Resource) -> i64 {
    state.node.allocatable.get(resource).saturating_sub(state.requested.get(resource)).max(0)
}

/// Whether two such pods cannot share a node.
pub fn is_solitary(pod: &PodClass) -> bool {
    let repels_itself = |term: &PodTerm| {
        term.topology_key == *HOSTNAME
            && term.pods.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels))
    };
    !pod.ports.is_empty() || pod.anti_affinity.iter().any(repels_itself)
}

/// The most such pods that a node can hold.
pub fn pods_per_node(pod: &PodClass, state: &NodeState) -> u32 {
    let (node, devices) = (&state.node, &state.node.devices);
    let known = pod.requests.iter().filter(|(resource, amount)| {
        *amount > 0 && !node.doubts.resources.contains(resource) && !pod.claims_devices_for(*resource, node)
    });
    let claimed = pod
        .devices
        .iter()
        .filter(|request| request.shared.is_none() && !devices.is_empty() && request.applies_on(node));
    let by_devices = claimed.map(|request| (request.among(devices) / request.amount(devices)) as i64);
    let most =
        known.map(|(resource, amount)| free(state, resource) / amount).chain(by_devices).min().unwrap_or(i64::MAX);
    most.min(if is_solitary(pod) { 1 } else { u32::MAX.into() }) as u32
}
