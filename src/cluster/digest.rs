//! What the loops over every node ask of each, kept beside its state so that they follow no pointer.

use super::selected::SelectedLabels;
use crate::model::labels::{HOSTNAME, ZONE};
use crate::model::node::Node;
use crate::model::resources::{Core, Resource};
use crate::source::Sym;

#[derive(Clone, Debug)]
pub struct Digest {
    pub allocatable: Core,
    /// Which of those amounts the input shows. One that it does not refuses no pod.
    pub is_known: [bool; 4],
    /// The two labels that nearly every affinity and spread goes by.
    pub(super) topology: [(Sym, Option<Sym>); 2],
    pub(super) selected_labels: u64,
    /// It has neither a taint nor a cordon.
    pub is_open: bool,
    pub is_ready: bool,
    /// It advertises an extended resource or a ResourceSlice, or is labelled as having an accelerator.
    pub has_devices: bool,
    pub has_annotations: bool,
}

impl Digest {
    pub(super) fn of(node: &Node, selected: &SelectedLabels) -> Self {
        let advertises = node.allocatable.others().any(|(_, amount)| amount > 0);
        Self {
            allocatable: node.allocatable.core(),
            is_known: Resource::CORE.map(|resource| !node.doubts.resources.contains(&resource)),
            topology: [*HOSTNAME, *ZONE].map(|key| (key, node.labels.get(key))),
            selected_labels: selected.among(&node.labels),
            is_open: node.taints.is_empty() && !node.unschedulable,
            is_ready: node.ready,
            has_devices: advertises || !node.devices.is_empty() || node.gpu_type().is_some(),
            has_annotations: !node.annotations.is_empty(),
        }
    }
}
