//! Dynamic resource allocation: the devices that a node publishes, and those that a pod claims.

use std::sync::Arc;

use super::node::Node;
use super::pod::PodClass;
use super::resources::Resource;
use super::workload::Id;
use crate::source::{Origin, Sym};

/// Devices that no selector can tell apart share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceId(pub u32);

/// What devices a node may have that the input does not show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UnseenDevices {
    #[default]
    None,
    /// Its instance type has no GPU.
    NotGpus,
    Any,
}

/// One request of one of a pod's claims.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DeviceRequest {
    /// What the pod calls the claim.
    pub claim: Sym,
    pub class: Sym,
    /// None for every device that the selectors pick.
    pub count: Option<u32>,
    /// A ResourceClaim is allocated once for all the pods that name it; a template's claims are each pod's own.
    pub shared: Option<Id>,
    /// In place of a claim, the pod requests this resource, which the class lends its devices to.
    pub extended: Option<Resource>,
    /// By `DeviceId`, whether a selector is known to refuse it.
    pub refused: Arc<[bool]>,
    /// The pod's entry for the claim, and the request.
    pub origins: [Origin; 2],
}

impl DeviceRequest {
    /// A node that advertises an extended resource serves it without devices.
    pub fn applies_on(&self, node: &Node) -> bool {
        self.extended
            .is_none_or(|resource| node.allocatable.get(resource) == 0 && !node.doubts.resources.contains(&resource))
    }

    pub fn accepts(&self, device: DeviceId) -> bool {
        self.refused.get(device.0 as usize) != Some(&true)
    }

    /// By the name of its class, which is all that tells.
    pub fn is_for_gpus(&self) -> bool {
        self.class.contains("gpu") || self.class.ends_with("mig.nvidia.com")
    }

    /// How many of these devices it takes.
    pub fn amount(&self, devices: &[DeviceId]) -> usize {
        self.count.map_or_else(|| self.among(devices).max(1), |count| count as usize)
    }

    /// How many of these devices it could take.
    pub fn among(&self, devices: &[DeviceId]) -> usize {
        devices.iter().filter(|device| self.accepts(**device)).count()
    }
}

impl PodClass {
    /// Whether, on this node, its request for a resource is one for devices.
    pub fn claims_devices_for(&self, resource: Resource, node: &Node) -> bool {
        self.devices.iter().any(|request| request.extended == Some(resource) && request.applies_on(node))
    }
}
