//! PersistentVolumeClaim, PersistentVolume and StorageClass.

use serde::Deserialize;

use super::Body;
use super::meta::Meta;
use super::pod_spec::{Present, Requirements};
use crate::model::resources::{Resource, Resources};
use crate::model::selector::{NodeSelector, NodeTerm, Selector};
use crate::model::storage::{AccessMode, Claim, ClaimState, DiskKind, PersistentVolume, StorageClass};
use crate::model::workload::Id;
use crate::source::lenient::{List, or_default};
use crate::source::{Doc, Fields, Origin, Result, Sym};

#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ClaimSpec {
    storage_class_name: Option<Sym>,
    volume_name: Sym,
    access_modes: List<AccessMode>,
    #[serde(deserialize_with = "or_default")]
    resources: Requirements,
    volume_mode: Option<VolumeMode>,
    selector: Option<Selector>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
enum VolumeMode {
    Filesystem,
    Block,
}

#[derive(Default, Deserialize)]
struct Status {
    phase: Option<Phase>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Phase {
    Pending,
    Available,
    Bound,
    Lost,
    Released,
    Failed,
}

fn bytes(amounts: &Resources) -> i64 {
    amounts.get(Resource::named("storage"))
}

impl ClaimSpec {
    pub fn to_claim(&self, id: Id, origin: Origin) -> Claim {
        Claim {
            id,
            origin,
            class: self.storage_class_name,
            volume: self.volume_name.non_empty(),
            access_modes: self.access_modes.to_vec(),
            bytes: bytes(&self.resources.requests),
            is_block: self.volume_mode == Some(VolumeMode::Block),
            selector: self.selector.clone(),
            ..Claim::default()
        }
    }
}

fn claim(fields: &Fields<'_>, meta: &Meta) -> Result<Claim> {
    let id = Id { namespace: meta.namespace, name: meta.name() };
    let claim = fields.parse::<ClaimSpec>("spec")?.to_claim(id, fields.origin.clone());
    Ok(Claim {
        class: meta.annotations.text("volume.beta.kubernetes.io/storage-class").map(Sym::new).or(claim.class),
        selected_node: meta.annotations.text("volume.kubernetes.io/selected-node").map(Sym::new),
        ..claim
    })
}

pub(super) fn read_claim(fields: &Fields<'_>, meta: &Meta) -> Result<Body> {
    let state = match fields.parse::<Status>("status")?.phase {
        _ if meta.deleted().is_some() => ClaimState::Deleting,
        None => ClaimState::Manifest,
        Some(Phase::Bound) => ClaimState::Bound,
        Some(Phase::Lost) => ClaimState::Lost,
        Some(_) => ClaimState::Pending,
    };
    Ok(Body::Claim(Box::new(Claim { state, ..claim(fields, meta)? })))
}

pub(super) fn read_claim_template(doc: &Doc<'_>) -> Result<Claim> {
    let fields = doc.fields()?;
    claim(&fields, &fields.parse("metadata")?)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VolumeSpec {
    storage_class_name: Sym,
    access_modes: List<AccessMode>,
    capacity: Resources,
    volume_mode: Option<VolumeMode>,
    claim_ref: Option<Meta>,
    node_affinity: Option<VolumeAffinity>,
    csi: Option<Csi>,
    aws_elastic_block_store: Option<Present>,
    gce_persistent_disk: Option<Present>,
}

#[derive(Deserialize)]
struct VolumeAffinity {
    required: Option<NodeSelector>,
}

#[derive(Deserialize)]
struct Csi {
    driver: Sym,
}

pub(super) fn read_volume(fields: &Fields<'_>, meta: &Meta) -> Result<Body> {
    let (spec, status): (VolumeSpec, Status) = (fields.parse("spec")?, fields.parse("status")?);
    let in_tree =
        spec.aws_elastic_block_store.map(|_| DiskKind::Ebs).or(spec.gce_persistent_disk.map(|_| DiskKind::GcePd));
    Ok(Body::Volume(Box::new(PersistentVolume {
        name: meta.name(),
        origin: fields.origin.clone(),
        labels: meta.labels.clone(),
        class: spec.storage_class_name,
        access_modes: spec.access_modes.0,
        bytes: bytes(&spec.capacity),
        is_block: spec.volume_mode == Some(VolumeMode::Block),
        claim: spec.claim_ref.map(|claim| Id { namespace: claim.namespace, name: claim.name() }),
        is_available: meta.deleted().is_none() && status.phase.is_none_or(|phase| phase == Phase::Available),
        affinity: spec.node_affinity.and_then(|affinity| affinity.required),
        driver: spec.csi.map(|csi| csi.driver).or_else(|| in_tree?.driver().map(Sym::new)),
    })))
}

#[derive(PartialEq, Deserialize)]
enum BindingMode {
    Immediate,
    WaitForFirstConsumer,
}

pub(super) fn read_class(fields: &Fields<'_>, meta: &Meta) -> Result<Body> {
    let provisioner = fields.text("provisioner").and_then(|name| match name.as_str() {
        "kubernetes.io/no-provisioner" => None,
        "kubernetes.io/aws-ebs" => DiskKind::Ebs.driver().map(Sym::new),
        "kubernetes.io/gce-pd" => DiskKind::GcePd.driver().map(Sym::new),
        _ => Some(name),
    });
    let terms: List<NodeTerm> = fields.parse("allowedTopologies")?;
    Ok(Body::StorageClass(StorageClass {
        name: meta.name(),
        origin: fields.origin.clone(),
        provisioner,
        waits_for_consumer: fields.parse::<Option<_>>("volumeBindingMode")? == Some(BindingMode::WaitForFirstConsumer),
        allowed_topologies: (!terms.is_empty()).then_some(NodeSelector { terms }),
        is_default: meta.annotations.iter().any(|(key, value)| key.ends_with("/is-default-class") && value == "true"),
    }))
}
