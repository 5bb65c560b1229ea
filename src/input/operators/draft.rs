//! A role's pod while it is put together, and the workload that it becomes.

use serde_json::json;

use super::tree::Tree;
use crate::input::kubernetes::{self, Object};
use crate::model::gap::Cause;
use crate::model::group::Sourced;
use crate::model::labels::Labels;
use crate::model::role::{Certainty, OperatorRole};
use crate::model::workload::Kind;
use crate::source::{Origin, Result, Sym};

/// The fields of a pod's spec that say where it may go.
pub const PLACEMENT: [&str; 9] = [
    "nodeSelector",
    "affinity",
    "tolerations",
    "topologySpreadConstraints",
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
    "hostNetwork",
    "resourceClaims",
];

/// Where a pod's spec has the terms of its required node affinity.
pub const TERMS: &str = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms";

#[derive(Clone)]
pub struct Draft {
    /// Empty for a resource's main role, which goes by the resource's name alone.
    pub name: String,
    pub origin: Origin,
    /// A pod template.
    pub pod: Tree,
    pub claims: Vec<Tree>,
    pub replicas: Sourced<u32>,
    pub most: Option<Sourced<u32>>,
    pub pods_per_replica: u32,
    /// None for the resource itself.
    pub owner: Option<Kind>,
    pub labels: Labels,
    pub certainty: Certainty,
    pub is_batch: bool,
    pub gaps: Vec<(Cause, Origin)>,
}

impl Draft {
    /// One pod with nothing in it, whose fields would be written at `origin`.
    pub fn new(name: impl Into<String>, origin: &Origin) -> Self {
        let mut pod = Tree::map(origin);
        pod.set("spec", Tree::map(origin));
        Self {
            name: name.into(),
            origin: origin.clone(),
            pod,
            claims: Vec::new(),
            replicas: Sourced::new(1, origin),
            most: None,
            pods_per_replica: 1,
            owner: None,
            labels: Labels::default(),
            certainty: Certainty::Known,
            is_batch: false,
            gaps: Vec::new(),
        }
    }

    /// For a pod whose controller we do not know, so that scale-down rules say nothing of that.
    pub fn unsure(name: impl Into<String>, origin: &Origin, certainty: Certainty) -> Self {
        Self { certainty, owner: Some(Kind::ReplicaSet), is_batch: true, ..Self::new(name, origin) }
    }

    /// It is judged, but has no pod until something starts one.
    pub fn make_no_pods(&mut self) {
        self.most = Some(self.replicas.clone());
        self.replicas.value = 0;
    }

    pub fn spec(&mut self) -> &mut Tree {
        self.pod.entry("spec")
    }

    /// The container of this name, which is added if the pod has none.
    pub fn container(&mut self, name: &str) -> &mut Tree {
        let origin = self.origin.clone();
        let list = self.spec().entry("containers");
        let at = list.items().iter().position(|container| container.is("name", name)).unwrap_or_else(|| {
            list.push(Tree::new(json!({"name": name}), &origin));
            list.items().len() - 1
        });
        &mut list.items_mut()[at]
    }

    pub fn add_metadata(&mut self, metadata: Option<&Tree>) {
        for key in ["labels", "annotations"] {
            if let Some(more) = metadata.and_then(|metadata| metadata.member(key)) {
                self.pod.entry("metadata").add(key, more);
            }
        }
    }

    /// Each field comes whole from the first of `places` that has it.
    pub fn place_by_first(&mut self, places: &[&Tree]) {
        for key in PLACEMENT {
            if let Some(value) = places.iter().find_map(|place| place.member(key).filter(|value| !value.is_empty())) {
                self.spec().set(key, value.clone());
            }
        }
    }

    /// Its nodes must have this label, with one of these values if there are any.
    pub fn require_label(&mut self, key: &Tree, values: Option<&Tree>) {
        let operator = if values.is_some() { "In" } else { "Exists" };
        let mut clause = Tree::map(&values.unwrap_or(key).origin);
        clause.set("operator", Tree::new(json!(operator), &key.origin));
        clause.set("key", key.clone());
        if let Some(values) = values {
            clause.set("values", values.clone());
        }
        let terms = self.spec().entries(TERMS);
        if terms.items().is_empty() {
            *terms = Tree::list(vec![Tree::map(&clause.origin)], &clause.origin);
        }
        for term in terms.items_mut() {
            term.entry("matchExpressions").push(clause.clone());
        }
    }

    /// A value that is filled in at run time is unknown, so the pod is judged without it.
    fn drop_parameters(&mut self) {
        let mut dropped = Vec::new();
        let mut keep = |matters: bool, value: &Tree| {
            let is_open = value.has_parameter();
            if is_open && matters {
                dropped.push(value.origin.clone());
            }
            !is_open
        };
        let spec = self.pod.entry("spec");
        if let Some(selector) = spec.member_mut("nodeSelector") {
            selector.retain(|_, value| keep(true, value));
        }
        if let Some(volumes) = spec.member_mut("volumes") {
            volumes.retain(|_, it| keep(it.member("persistentVolumeClaim").or(it.member("ephemeral")).is_some(), it));
        }
        for list in ["containers", "initContainers"] {
            for container in spec.member_mut(list).map(Tree::items_mut).unwrap_or_default() {
                container.retain(|key, value| keep(key == "resources", value));
            }
        }
        spec.retain(|key, value| keep(PLACEMENT.contains(&key) || key == "nodeName", value));
        self.claims.retain(|claim| keep(true, claim));
        self.gaps.extend(dropped.into_iter().map(|origin| (Cause::Parameter, origin)));
    }

    /// `metadata` is the resource's.
    pub fn into_object(mut self, kind: Sym, metadata: &Tree) -> Result<Object> {
        self.drop_parameters();
        for (key, value) in self.labels.iter() {
            let value = Tree::new(json!(value), &Origin::default_from("the operator"));
            self.pod.entries("metadata.labels").set(&key, value);
        }
        // Reports look for a controller's name and replicas where a Deployment has them.
        let name_at = if self.name.is_empty() { metadata.origin.key("name") } else { self.origin.clone() };
        let mut controller = Tree::map(&self.origin);
        controller.entry("metadata").set("name", Tree::map(&name_at));
        controller.entry("spec").set("replicas", Tree::map(&self.replicas.origin));
        let role = OperatorRole {
            resource: Sym::default(),
            certainty: self.certainty,
            most: self.most,
            pods_per_replica: self.pods_per_replica,
            labels: self.labels,
            is_batch: self.is_batch,
            is_live: false,
        };
        let parts = kubernetes::RoleParts {
            kind,
            name: self.name,
            origin: controller.assembled_origin(),
            replicas: self.replicas.value,
            owner: self.owner,
            role,
            gaps: self.gaps,
        };
        let claims = Tree::list(self.claims, &self.origin);
        metadata.read(|metadata| {
            self.pod.read(|template| claims.read(|claims| kubernetes::read_role(parts, metadata, template, claims)))
        })
    }
}
