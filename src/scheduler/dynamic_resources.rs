//! DynamicResources: a pod's claims against the devices that a node has left.

use super::{Clause, Probe, Reason, Why};
use crate::cluster::{Cluster, NodeState};
use crate::model::device::{DeviceId, DeviceRequest, UnseenDevices};
use crate::model::gap;
use crate::model::words::counted;
use crate::model::workload::Id;
use crate::settings::version::Change;

pub(super) fn filter(probe: &Probe<'_>, state: &NodeState, why: &mut Why) {
    let (cluster, node) = (probe.cluster, &*state.node);
    let lends = probe.version.has(Change::DevicesAsExtendedResources);
    let requests = || probe.pod.devices.iter().filter(|it| it.extended.is_none() || (lends && it.applies_on(node)));
    let Some(first) = requests().next() else { return };
    if !probe.version.has(Change::DynamicResources) {
        let cause = gap::Cause::ResourceClaims;
        return why.leave_open(cause, || Clause::new(cause.words().why, [first.origins[0].clone()]));
    }
    let mut wanted: Vec<&DeviceRequest> = Vec::new();
    for request in requests() {
        let Some(claim) = request.shared else {
            wanted.push(request);
            continue;
        };
        match cluster.nodes().find(|other| holds(cluster, other, claim)) {
            None => wanted.push(request),
            Some(_) if holds(cluster, state, claim) => {}
            Some(other) => {
                let text = format!("ResourceClaim {claim} is allocated on node {}", other.node.name);
                return why.reject(Reason::ClaimElsewhere, || Clause::new(text, request.origins.clone()));
            }
        }
    }
    let may_be_unseen = |request: &&DeviceRequest| match node.doubts.devices {
        UnseenDevices::None => false,
        UnseenDevices::NotGpus => !request.is_for_gpus(),
        UnseenDevices::Any => true,
    };
    if let Some(request) = wanted.iter().copied().find(may_be_unseen) {
        why.leave_open(gap::Cause::Devices, || {
            let before = format!("{}, and the input does not show what devices ", needs(request));
            Clause::around_node(&before, " has", request.origins.clone())
        });
    }
    wanted.retain(|request| !may_be_unseen(request));
    let free = free_devices(cluster, state);
    if let Some(request) = first_unmet(&wanted, &node.devices, &free) {
        why.reject(Reason::ClaimsUnallocated, || {
            let (all, left) = (request.among(&node.devices), request.among(&free));
            let has = match all {
                0 if node.devices.is_empty() => " has no devices".to_owned(),
                0 => format!(" has {}, and the selectors pick none", counted(node.devices.len(), "device")),
                _ if left < request.amount(&node.devices) => format!(" has {all}, with {left} free"),
                _ => format!(" has {left} free, too few for this and the pod's other requests"),
            };
            Clause::around_node(&format!("{}, ", needs(request)), &has, request.origins.clone())
        });
    }
}

fn needs(request: &DeviceRequest) -> String {
    let amount = request.count.map_or_else(|| "every device".to_owned(), |count| counted(count as usize, "device"));
    match request.extended {
        Some(resource) => format!("{resource} stands for {amount} of class {}", request.class),
        None => format!("claim \"{}\" needs {amount} of class {}", request.claim, request.class),
    }
}

fn holds(cluster: &Cluster, state: &NodeState, claim: Id) -> bool {
    let mut requests = state.residents.iter().flat_map(|resident| &cluster.spec(resident.class).devices);
    requests.any(|request| request.shared == Some(claim))
}

/// What is left once each resident, in turn, has taken the first devices that suit it.
pub fn free_devices(cluster: &Cluster, state: &NodeState) -> Vec<DeviceId> {
    let (mut free, mut allocated) = (state.node.devices.clone(), Vec::new());
    for requests in state.residents.iter().map(|resident| &cluster.spec(resident.class).devices) {
        let is_new = |request: &&DeviceRequest| request.shared.is_none_or(|claim| !allocated.contains(&claim));
        for request in requests.iter().filter(is_new).filter(|request| request.applies_on(&state.node)) {
            let mut left = request.amount(&state.node.devices);
            free.retain(|device| {
                let is_taken = left > 0 && request.accepts(*device);
                left -= usize::from(is_taken);
                !is_taken
            });
        }
        allocated.extend(requests.iter().filter_map(|request| request.shared));
    }
    free
}

/// Upstream backtracks, so a pod's requests are met if any assignment meets them all.
fn first_unmet<'a>(wanted: &[&'a DeviceRequest], all: &[DeviceId], free: &[DeviceId]) -> Option<&'a DeviceRequest> {
    let mut holders = vec![None; free.len()];
    wanted.iter().copied().find(|request| {
        !(0..request.amount(all)).all(|_| take_one(request, free, &mut holders, &mut vec![false; free.len()]))
    })
}

/// Takes a device, from an earlier request if that one can have another instead.
fn take_one<'a>(
    request: &'a DeviceRequest,
    free: &[DeviceId],
    holders: &mut [Option<&'a DeviceRequest>],
    tried: &mut [bool],
) -> bool {
    for (at, device) in free.iter().enumerate() {
        if request.accepts(*device) && !std::mem::replace(&mut tried[at], true) {
            let holder = holders[at];
            if holder.is_none_or(|earlier| take_one(earlier, free, holders, tried)) {
                holders[at] = Some(request);
                return true;
            }
        }
    }
    false
}
