//! Dynamic resource allocation. Selectors are evaluated here, once, so that the scheduler has only to count.

mod selector;
mod written;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use self::selector::Device;
use self::written::{Claim, Class, Request, Slice};
pub(super) use self::written::{Object, read};
use super::pod_spec::ClaimEntry;
use crate::model::device::{DeviceId, DeviceRequest, UnseenDevices};
use crate::model::gap::Cause;
use crate::model::node::Node;
use crate::model::pod::PodClass;
use crate::model::workload::Id;
use crate::source::{Origin, Sym};

#[derive(Clone, Default)]
pub(super) struct Devices {
    classes: BTreeMap<Sym, Class>,
    claims: BTreeMap<Id, Claim>,
    templates: BTreeMap<Id, Claim>,
    /// Those that `settle` has yet to see.
    slices: BTreeMap<Sym, Slice>,
    /// By `DeviceId`.
    distinct: Vec<Distinct>,
    on_nodes: FxHashMap<Sym, Vec<DeviceId>>,
    /// By expression, what it makes of each distinct device.
    picks: FxHashMap<Sym, Vec<Option<bool>>>,
}

#[derive(Clone)]
struct Distinct {
    device: Device,
    is_plain: bool,
    is_on_a_node: bool,
}

impl Devices {
    pub fn add(&mut self, id: Id, object: Object) {
        match object {
            Object::Class(class) => drop(self.classes.insert(id.name, class)),
            Object::Claim(claim) => drop(self.claims.insert(id, claim)),
            Object::Template(claim) => drop(self.templates.insert(id, claim)),
            Object::Slice(slice) => drop(self.slices.insert(id.name, slice)),
        }
    }

    /// Call it once every object has been added.
    pub fn settle(&mut self) {
        let slices = std::mem::take(&mut self.slices);
        let mut newest: FxHashMap<(Sym, Sym), i64> = FxHashMap::default();
        for slice in slices.values() {
            let generation = newest.entry(slice.pool).or_insert(slice.generation);
            *generation = slice.generation.max(*generation);
        }
        let mut ids: FxHashMap<(String, bool, bool), DeviceId> = FxHashMap::default();
        for slice in slices.into_values().filter(|slice| newest[&slice.pool] == slice.generation) {
            for (device, is_plain) in slice.devices {
                let is_on_a_node = slice.node.is_some();
                let text = format!("{} {} {}", device.driver, device.attributes, device.capacity);
                let id = *ids.entry((text, is_plain, is_on_a_node)).or_insert_with(|| {
                    self.distinct.push(Distinct { device, is_plain, is_on_a_node });
                    DeviceId(self.distinct.len() as u32 - 1)
                });
                slice.node.into_iter().for_each(|node| self.on_nodes.entry(node).or_default().push(id));
            }
        }
        let requests = self.claims.values().chain(self.templates.values()).flat_map(|claim| &claim.requests);
        let of_classes = self.classes.values().flat_map(|class| &class.selectors);
        for expression in requests.flat_map(|request| &request.selectors).chain(of_classes) {
            let picks = self.picks.entry(*expression).or_default();
            if picks.len() < self.distinct.len() {
                *picks = selector::evaluate(expression, self.distinct.iter().map(|one| &one.device));
            }
        }
    }

    /// A dump with no slice at all says nothing of any node's.
    pub fn give_to(&self, node: &mut Node) {
        node.devices = self.on_nodes.get(&node.name).cloned().unwrap_or_default();
        node.doubts.devices = if self.distinct.is_empty() { UnseenDevices::Any } else { UnseenDevices::None };
    }

    /// `pod_name` is that of one of the class's pods, whose generated claims stand in for an absent template.
    pub fn resolve(&self, pod: &mut PodClass, entries: &[ClaimEntry], pod_name: Option<Sym>) {
        self.resolve_extended(pod);
        for (at, entry) in entries.iter().enumerate() {
            let origin = pod.spec_origin("resourceClaims").index(at);
            let id = |name| Id { namespace: pod.namespace, name };
            let shared = entry.resource_claim_name.non_empty().map(id);
            let generated = || {
                let made_for = Some((pod_name?, entry.name));
                let mut claims = self.claims.iter();
                claims.find(|(id, claim)| id.namespace == pod.namespace && claim.made_for == made_for).map(|it| it.1)
            };
            let (claim, kind) = match shared {
                Some(id) => (self.claims.get(&id), "ResourceClaim"),
                None => {
                    let template = self.templates.get(&id(entry.resource_claim_template_name));
                    (template.or_else(generated), "ResourceClaimTemplate")
                }
            };
            let Some(claim) = claim else {
                pod.gaps.push((Cause::AbsentReferent(kind), origin));
                continue;
            };
            pod.gaps.extend(claim.unmodelled.clone().map(|origin| (Cause::DeviceFeature, origin)));
            for request in &claim.requests {
                if let Some(refused) = self.refused(request, &mut pod.gaps) {
                    let (class, count, origins) =
                        (request.class, request.count, [origin.clone(), request.origin.clone()]);
                    pod.devices.push(DeviceRequest {
                        claim: entry.name,
                        class,
                        count,
                        shared,
                        extended: None,
                        refused: refused.into(),
                        origins,
                    });
                }
            }
        }
    }

    /// A class lends its devices to the resource that it names, and to one that is named after it.
    fn resolve_extended(&self, pod: &mut PodClass) {
        for (resource, amount) in Vec::from_iter(pod.requests.others().filter(|(_, amount)| *amount > 0)) {
            let implied = resource.name().strip_prefix("deviceclass.resource.kubernetes.io/");
            let lends = |(name, class): &(&Sym, &Class)| {
                implied == Some(name.as_str()) || class.extended.is_some_and(|own| own == resource.name())
            };
            let Some((&class, Class { origin, .. })) = self.classes.iter().find(lends) else { continue };
            let count = Some(u32::try_from(amount).unwrap_or(u32::MAX));
            let request = Request { class, selectors: Vec::new(), count, origin: origin.clone() };
            if let Some(refused) = self.refused(&request, &mut pod.gaps) {
                pod.devices.push(DeviceRequest {
                    claim: resource.name().into(),
                    class,
                    count,
                    shared: None,
                    extended: Some(resource),
                    refused: refused.into(),
                    origins: [pod.request_origin(resource), request.origin],
                });
            }
        }
    }

    /// None where the request may be met by a device that is on no node, so that no node can be refused for it.
    fn refused(&self, request: &Request, gaps: &mut Vec<(Cause, Origin)>) -> Option<Vec<bool>> {
        let class = self.classes.get(&request.class);
        let selectors = || class.into_iter().flat_map(|class| &class.selectors).chain(&request.selectors);
        let (mut refused, mut is_open, mut is_elsewhere) = (Vec::new(), false, false);
        for (at, device) in self.distinct.iter().enumerate() {
            let picks = || selectors().map(|expression| self.picks.get(expression).and_then(|picks| *picks.get(at)?));
            let is_refused = picks().any(|pick| pick == Some(false));
            refused.push(is_refused);
            if !is_refused {
                is_open |= !device.is_plain || picks().any(|pick| pick.is_none());
                is_elsewhere |= !device.is_on_a_node;
            }
        }
        if class.is_none() {
            gaps.push((Cause::AbsentReferent("DeviceClass"), request.origin.clone()));
        } else if is_open || is_elsewhere {
            gaps.push((Cause::DeviceFeature, request.origin.clone()));
        }
        if is_elsewhere { None } else { Some(refused) }
    }
}
