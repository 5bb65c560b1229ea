//! Node and CSINode.

use serde::Deserialize;

use super::Body;
use super::meta::{Conditions, Meta};
use crate::model::node::Node;
use crate::model::resources::Resources;
use crate::model::taint::Taint;
use crate::source::lenient::{Flag, Int, List, or_default};
use crate::source::{Error, Fields, Result, Sym};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    #[serde(rename = "providerID")]
    provider_id: Sym,
    taints: List<Taint>,
    unschedulable: Flag,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    capacity: Resources,
    allocatable: Resources,
    conditions: Conditions,
    #[serde(deserialize_with = "or_default")]
    node_info: Info,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Info {
    kubelet_version: Sym,
}

pub(super) fn read(fields: &Fields<'_>, meta: &Meta) -> Result<Body> {
    let (spec, mut status): (Spec, Status) = (fields.parse("spec")?, fields.parse("status")?);
    if status.allocatable == Resources::default() {
        status.allocatable = status.capacity.clone();
    }
    if status.allocatable == Resources::default() && !meta.is_stored() {
        return Err(Error::at(&fields.origin, format!("Node {} has no status.allocatable", meta.name())));
    }
    status.capacity.fill_from(&status.allocatable);
    let node = Node {
        name: meta.name(),
        labels: meta.labels.clone(),
        taints: spec.taints.0,
        capacity: status.capacity,
        allocatable: status.allocatable,
        unschedulable: spec.unschedulable.0,
        // A node written by hand has no conditions, and is meant to be usable.
        ready: status.conditions.holds("Ready").unwrap_or(!meta.is_stored()),
        ready_since: status.conditions.since("Ready"),
        created: meta.created(),
        instance_id: spec.provider_id.rsplit('/').next().and_then(|id| Sym::new(id).non_empty()),
        annotations: meta.annotations.clone(),
        kubelet_version: status.node_info.kubelet_version.non_empty(),
        origin: fields.origin.clone(),
        ..Node::default()
    };
    Ok(Body::Node(Box::new(node), status.conditions.newest()))
}

pub(super) fn read_csi_node(fields: &Fields<'_>, _: &Meta) -> Result<Body> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Spec {
        drivers: List<Driver>,
    }
    #[derive(Deserialize)]
    struct Driver {
        name: Sym,
        allocatable: Option<Limit>,
    }
    #[derive(Deserialize)]
    struct Limit {
        count: Option<Int<u32>>,
    }
    let spec: Spec = fields.parse("spec")?;
    let limits = spec.drivers.iter().filter_map(|driver| Some((driver.name, driver.allocatable.as_ref()?.count?.0)));
    Ok(Body::CsiNode(limits.collect()))
}
