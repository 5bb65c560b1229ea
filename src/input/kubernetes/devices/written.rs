//! DeviceClass, ResourceClaim, ResourceClaimTemplate and ResourceSlice, in v1 and the betas before it.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

use super::selector::Device;
use crate::source::lenient::{Flag, Int, List, or_default};
use crate::source::{Fields, Origin, Result, Sym};

pub enum Object {
    Class(Class),
    Claim(Claim),
    Template(Claim),
    Slice(Slice),
}

#[derive(Clone)]
pub struct Class {
    pub(super) selectors: Vec<Sym>,
    /// The extended resource that its devices stand in for.
    pub(super) extended: Option<Sym>,
    pub(super) origin: Origin,
}

#[derive(Clone)]
pub struct Claim {
    pub(super) requests: Vec<Request>,
    /// The first field that we do not model.
    pub(super) unmodelled: Option<Origin>,
    /// For a claim that was made from a template: its pod, and what the pod calls it.
    pub(super) made_for: Option<(Sym, Sym)>,
}

#[derive(Clone)]
pub(super) struct Request {
    pub class: Sym,
    pub selectors: Vec<Sym>,
    pub count: Option<u32>,
    pub origin: Origin,
}

#[derive(Clone)]
pub struct Slice {
    /// None where its devices are not tied to one node.
    pub(super) node: Option<Sym>,
    pub(super) pool: (Sym, Sym),
    pub(super) generation: i64,
    /// Each with whether it is free of what we do not model, such as taints or counters that it shares.
    pub(super) devices: Vec<(Device, bool)>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Wanted {
    device_class_name: Sym,
    extended_resource_name: Sym,
    selectors: List<Selector>,
    allocation_mode: Option<AllocationMode>,
    count: Option<Int<u32>>,
    admin_access: Flag,
    capacity: Option<IgnoredAny>,
}

#[derive(PartialEq, Deserialize)]
enum AllocationMode {
    ExactCount,
    All,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Selector {
    #[serde(deserialize_with = "or_default")]
    cel: Cel,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cel {
    expression: Sym,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SliceSpec {
    driver: Sym,
    node_name: Sym,
    #[serde(deserialize_with = "or_default")]
    pool: Pool,
    devices: List<Json>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pool {
    name: Sym,
    generation: Int<i64>,
}

impl Wanted {
    fn expressions(&self) -> Vec<Sym> {
        self.selectors.iter().map(|selector| selector.cel.expression).collect()
    }
}

pub fn read(fields: &Fields<'_>, kind: &str) -> Result<Option<Object>> {
    Ok(match kind {
        "DeviceClass" => {
            let spec: Wanted = fields.parse("spec")?;
            let (selectors, extended) = (spec.expressions(), spec.extended_resource_name.non_empty());
            Some(Object::Class(Class { selectors, extended, origin: fields.origin.keys("spec.extendedResourceName") }))
        }
        "ResourceClaim" => Some(Object::Claim(claim(fields, "spec")?)),
        "ResourceClaimTemplate" => Some(Object::Template(claim(fields, "spec.spec")?)),
        "ResourceSlice" => Some(Object::Slice(slice(fields.parse("spec")?))),
        _ => None,
    })
}

fn claim(fields: &Fields<'_>, spec: &str) -> Result<Claim> {
    let list = |key: &str| fields.descend(&format!("{spec}.devices.{key}")).map_or(Ok(Vec::new()), |it| it.items());
    let mut claim = Claim { requests: Vec::new(), unmodelled: None, made_for: made_for(fields) };
    // The alpha API named a ResourceClass, and left the rest to its driver.
    let class = fields.descend(&format!("{spec}.resourceClassName"));
    claim.unmodelled = class.or(list("constraints")?.into_iter().next()).map(|doc| doc.origin);
    for request in list("requests")? {
        let members = request.fields()?;
        let exactly = members.get("exactly").unwrap_or(request);
        let wanted: Wanted = exactly.parse()?;
        if wanted.device_class_name.is_empty() || wanted.admin_access.0 || wanted.capacity.is_some() {
            claim.unmodelled = claim.unmodelled.or(Some(exactly.origin));
            continue;
        }
        let is_all = wanted.allocation_mode == Some(AllocationMode::All);
        claim.requests.push(Request {
            class: wanted.device_class_name,
            selectors: wanted.expressions(),
            count: if is_all { None } else { Some(wanted.count.map_or(1, |count| count.0.max(1))) },
            origin: exactly.origin.key("deviceClassName"),
        });
    }
    Ok(claim)
}

fn made_for(fields: &Fields<'_>) -> Option<(Sym, Sym)> {
    let entry = fields.descend("metadata.annotations")?.fields().ok()?.text("resource.kubernetes.io/pod-claim-name")?;
    let pod = fields.descend("metadata.ownerReferences")?.items().ok()?.first()?.fields().ok()?.text("name")?;
    Some((pod, entry))
}

fn slice(spec: SliceSpec) -> Slice {
    let device = |written: &Json| {
        let written = written.get("basic").unwrap_or(written);
        let has = |key: &str| written[key].as_array().is_some_and(|list| !list.is_empty()) || written[key] == true;
        let is_plain = !["taints", "consumesCounters", "allowMultipleAllocations"].into_iter().any(has);
        let (attributes, capacity) = (written["attributes"].clone(), written["capacity"].clone());
        (Device { driver: spec.driver, attributes, capacity }, is_plain)
    };
    Slice {
        node: spec.node_name.non_empty(),
        pool: (spec.driver, spec.pool.name),
        generation: spec.pool.generation.0,
        devices: spec.devices.iter().map(device).collect(),
    }
}
