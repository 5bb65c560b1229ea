//! Kubernetes objects, from manifests and dumps alike.

mod admission;
mod autoscaler;
mod collector;
mod devices;
mod extensions;
mod kueue;
mod meta;
mod node;
mod pod;
mod pod_spec;
mod policy;
mod quoting;
mod roles;
mod security_groups;
mod spelling;
mod storage;
mod template;
mod typos;
mod workload;

pub use self::collector::{Collector, Kubernetes};
use self::meta::Meta;
pub use self::pod::{drop_repeats, read_dumped};
pub use self::roles::{RoleParts, read_role};
use crate::model::budget::Budget;
use crate::model::node::Node;
use crate::model::storage::{Claim, PersistentVolume, StorageClass};
use crate::model::workload::Kind;
use crate::source::{Error, Fields, Notice, Origin, Result, Sym};

/// The API groups whose kinds we read. Longhorn has a `Node` too, and Volcano a `Job`.
const BUILT_IN: &[&str] =
    &["", "apps", "batch", "extensions", "policy", "storage.k8s.io", "scheduling.k8s.io", "node.k8s.io"];

type Read = fn(&Fields<'_>, &Meta) -> Result<Body>;

/// The kinds that we read, besides controllers and the priority expander's ConfigMap.
const READERS: &[(&str, Read)] = &[
    ("Pod", pod::read),
    ("Node", node::read),
    ("CSINode", node::read_csi_node),
    ("Namespace", |_, _| Ok(Body::Namespace)),
    ("PodDisruptionBudget", policy::read_budget),
    ("PriorityClass", policy::read_priority_class),
    ("RuntimeClass", policy::read_runtime_class),
    ("LimitRange", policy::read_limit_range),
    ("PersistentVolumeClaim", storage::read_claim),
    ("PersistentVolume", storage::read_volume),
    ("StorageClass", storage::read_class),
];

/// One object, parsed but not yet related to the others.
pub struct Object {
    meta: Meta,
    origin: Origin,
    body: Body,
}

enum Body {
    Pod(Box<pod::Written>),
    Workload(Box<workload::Written>),
    Node(Box<Node>, Option<crate::model::time::Time>),
    CsiNode(Vec<(Sym, u32)>),
    Namespace,
    Budget(Box<Budget>),
    Claim(Box<Claim>),
    Volume(Box<PersistentVolume>),
    StorageClass(StorageClass),
    PriorityClass(policy::PriorityClass),
    RuntimeClass(Box<policy::RuntimeClass>),
    LimitRange(Box<policy::LimitRange>),
    Priorities(Option<String>),
    Extension(Box<extensions::Extension>),
}

impl Object {
    /// Its labels are noted in case a policy selects by them, and reports count it as passed over.
    pub fn is_service_account(&self) -> bool {
        matches!(&self.body, Body::Extension(extension) if matches!(**extension, extensions::Extension::ServiceAccount))
    }

    /// The bulk of any dump, which no other reader needs to see.
    pub fn is_pod_or_node(&self) -> bool {
        matches!(self.body, Body::Pod(_) | Body::Node(..))
    }
}

pub(super) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

fn is_built_in(api_version: &str) -> bool {
    BUILT_IN.contains(&group_of(api_version))
}

/// None for a document that is no Kubernetes object, or one of a kind that has no bearing on us.
pub fn read(fields: &Fields<'_>, kind: Option<Sym>, list_kind: Option<Sym>) -> Result<Option<Object>> {
    let listed = || list_kind.and_then(|list| list.as_str().strip_suffix("List")).filter(|kind| !kind.is_empty());
    let Some(kind) = kind.map(Sym::as_str).or_else(listed).or_else(|| kind_by_shape(fields)) else {
        return typos::check(fields, None).map(|()| None);
    };
    let meta = || -> Result<Meta> {
        let meta: Meta = fields.parse("metadata")?;
        if meta.name().is_empty() {
            return Err(Error::at(&fields.origin, format!("this {kind} has no metadata.name")));
        }
        Ok(meta)
    };
    let object = |meta, body| Ok(Some(Object { meta, origin: fields.origin.clone(), body }));
    if let Some(extension) = extensions::read(fields, group_of(&fields.text("apiVersion").unwrap_or_default()), kind)? {
        return object(meta()?, Body::Extension(Box::new(extension)));
    }
    if !fields.text("apiVersion").is_none_or(|version| is_built_in(&version)) {
        return match workload::read_custom(fields, kind)? {
            Some(custom) => object(meta()?, Body::Workload(Box::new(custom))),
            None => typos::check(fields, Some(kind)).map(|()| None),
        };
    }
    let read = match READERS.iter().find(|(name, _)| *name == kind) {
        Some((_, read)) => *read,
        None if kind == "ConfigMap" && autoscaler::is_priority_config(fields) => autoscaler::read_priorities,
        None => match Kind::named(kind) {
            Kind::Custom(_) => return typos::check(fields, Some(kind)).map(|()| None),
            kind => return object(meta()?, Body::Workload(Box::new(workload::read(fields, kind)?))),
        },
    };
    let meta = meta()?;
    let body = read(fields, &meta)?;
    object(meta, body)
}

/// What the API server would drop from a pod or controller. A dumped object has been through it already.
pub fn dropped_fields(fields: &Fields<'_>, kind: Option<Sym>) -> Vec<Notice> {
    let is_ours = fields.text("apiVersion").is_none_or(|version| is_built_in(&version));
    match kind.map(|kind| Kind::named(&kind)) {
        None | Some(Kind::Custom(_)) => Vec::new(),
        Some(Kind::Pod) if fields.has("status") => Vec::new(),
        // Nobody edits a dumped ReplicaSet, and a dump has many.
        Some(Kind::ReplicaSet) if fields.descend("metadata.uid").is_some() => Vec::new(),
        Some(kind) if is_ours => spelling::warnings(fields, kind),
        Some(_) => Vec::new(),
    }
}

/// Client libraries dump items with no `kind`, sometimes in a list that has none either.
fn kind_by_shape(fields: &Fields<'_>) -> Option<&'static str> {
    let has =
        |part: &str, key: &str| fields.get(part).and_then(|doc| doc.fields().ok()).is_some_and(|part| part.has(key));
    let shapes = [
        ("spec", "containers", "Pod"),
        ("status", "allocatable", "Node"),
        ("spec", "serviceName", "StatefulSet"),
        ("status", "desiredNumberScheduled", "DaemonSet"),
        ("spec", "progressDeadlineSeconds", "Deployment"),
        ("status", "disruptionsAllowed", "PodDisruptionBudget"),
    ];
    shapes.into_iter().find(|(part, key, _)| fields.has("metadata") && has(part, key)).map(|(_, _, kind)| kind)
}
