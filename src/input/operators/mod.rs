//! Pods that are made at run time: by an operator from its custom resources, or from a pod spec in some other object.

mod argo;
pub mod charts;
mod draft;
mod elastic;
pub mod embedded;
mod jupyterhub;
mod postgres;
mod references;
mod roles;
mod spark;
mod tekton;
mod tree;

use std::cell::Cell;
use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use self::draft::Draft;
use self::roles::Scope;
use self::tree::Tree;
use super::kubernetes::Object;
use crate::model::gap::{Cause, Gap, Subject};
use crate::model::workload::Kind;
use crate::settings::kinds::{KnownKind, OperatorRules};
use crate::source::{Error, Fields, Origin, Result, Sym};

static BUILT_IN: LazyLock<Vec<Arc<KnownKind>>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Table {
        kinds: Vec<Arc<KnownKind>>,
    }
    toml::from_str::<Table>(include_str!("kinds.toml")).expect("the built-in table is valid").kinds
});

/// An object of a known kind. It waits for the rest of the input, because it may refer to another.
#[derive(Clone)]
pub struct Resource {
    known: Arc<KnownKind>,
    kind: Sym,
    namespace: Sym,
    name: Sym,
    tree: Tree,
    is_referred_to: Cell<bool>,
}

/// None for any other kind. `configured` kinds come before ours, and `namespace` is for objects that name none.
pub fn recognise(
    fields: &Fields<'_>,
    kind: Option<Sym>,
    configured: &[Arc<KnownKind>],
    namespace: Sym,
) -> Result<Option<Resource>> {
    let version = fields.text("apiVersion").unwrap_or_default();
    let (Some(kind), Some((group, _))) = (kind, version.split_once('/')) else { return Ok(None) };
    // A custom resource's group has a dot, and most inputs need never load the table.
    if !group.contains('.') {
        return Ok(None);
    }
    let is_it = |known: &&Arc<KnownKind>| known.group == group && known.kind.iter().any(|name| *name == *kind);
    let Some(known) = configured.iter().chain(BUILT_IN.iter()).find(is_it) else { return Ok(None) };
    let mut tree = Tree::map(&fields.origin);
    for key in fields.keys() {
        if let Some(doc) = fields.get(key) {
            let mut value: serde_json::Value = doc.parse()?;
            // In a dump these are most of the object: who set each field, and a workflow's history.
            if let ("metadata" | "status", Some(members)) = (key, value.as_object_mut()) {
                members.retain(|key, _| key != "managedFields" && key != "nodes");
            }
            tree.set(key, Tree::new(value, &doc.origin));
        }
    }
    let generated = || Some(tree.text_at("metadata.generateName")?.trim_end_matches('-').to_owned());
    let Some(name) = tree.text_at("metadata.name").or_else(generated).filter(|name| !name.is_empty()) else {
        return Err(Error::at(&fields.origin, format!("this {kind} has no metadata.name")));
    };
    let own = tree.text_at("metadata.namespace").and_then(|own| Sym::from(own).non_empty());
    let namespace = own.or(namespace.non_empty()).unwrap_or_else(|| "default".into());
    Ok(Some(Resource { known: known.clone(), kind, namespace, name: name.into(), tree, is_referred_to: false.into() }))
}

impl Resource {
    fn spec(&self) -> Option<&Tree> {
        self.tree.get(self.known.spec.get(&*self.kind).map_or("spec", String::as_str))
    }

    fn is_finished(&self) -> bool {
        let scope = Scope::of(&self.tree, self.spec().unwrap_or(&self.tree));
        self.known.finished.iter().any(|condition| scope.holds(condition))
    }

    /// The kinds and names of its owners.
    fn owners(&self) -> impl Iterator<Item = (Sym, Sym)> + '_ {
        let owners = self.tree.items_at("metadata.ownerReferences").iter();
        owners.filter_map(|owner| Some((owner.text_at("kind")?.into(), owner.text_at("name")?.into())))
    }

    fn gap(&self, cause: Cause, origin: &Origin) -> Gap {
        let is_namespaced = self.tree.get("metadata.namespace").is_some();
        let name = if is_namespaced { format!("{}/{}", self.namespace, self.name).into() } else { self.name };
        Gap::at(origin, cause, Subject::Object { kind: self.kind, name })
    }
}

/// Every resource, by kind and name.
struct Index<'a>(FxHashMap<(Sym, Sym), Vec<&'a Resource>>);

impl<'a> Index<'a> {
    /// The spec of what `from` refers to. The name of a kind that has no namespace starts with "Cluster".
    fn spec_of(&self, from: &Resource, kind: &str, name: Option<String>) -> Option<&'a Tree> {
        let named = self.0.get(&(Sym::new(kind), Sym::from(name?)))?;
        let found: &'a Resource = named.iter().rev().find(|other| {
            other.known.group == from.known.group && (kind.starts_with("Cluster") || other.namespace == from.namespace)
        })?;
        found.is_referred_to.set(true);
        found.spec()
    }
}

/// What one resource amounts to.
#[derive(Default)]
struct Found {
    drafts: Vec<Draft>,
    /// Pods that it makes and that we cannot see.
    gaps: Vec<(Cause, Origin)>,
    /// The kind and name of a template whose roles these are.
    runs: Option<(Sym, Sym)>,
}

/// A workload for each role. What cannot be read goes to `gaps`.
pub fn workloads(resources: &[Resource], gaps: &mut Vec<Gap>) -> Result<Vec<Object>> {
    let mut index = Index(FxHashMap::default());
    for resource in resources {
        index.0.entry((resource.kind, resource.name)).or_default().push(resource);
    }
    let (makers, others): (Vec<&Resource>, Vec<&Resource>) =
        resources.iter().partition(|resource| resource.known.rules.is_some() || !resource.known.roles.is_empty());
    let mut all = Vec::new();
    // A RayJob's RayCluster, like a CronWorkflow's Workflow, stands for its owner's roles.
    let mut made = FxHashSet::default();
    for resource in makers.into_iter().filter(|resource| !resource.is_finished()) {
        let found = read(resource, &index)?;
        for owner in resource.owners().chain(found.runs) {
            made.extend(found.drafts.iter().map(|draft| (resource.namespace, owner, draft.name.clone())));
        }
        all.push((resource, found));
    }
    let mut objects = Vec::new();
    for (resource, found) in all {
        gaps.extend(found.gaps.iter().map(|(cause, origin)| resource.gap(*cause, origin)));
        for mut draft in found.drafts {
            if made.contains(&(resource.namespace, (resource.kind, resource.name), draft.name.clone())) {
                continue;
            }
            draft.owner = draft.owner.or(resource.known.owner.as_deref().map(Kind::named));
            draft.is_batch = resource.known.batch;
            objects.push(draft.into_object(resource.kind, resource.tree.get("metadata").unwrap_or(&resource.tree))?);
        }
    }
    for resource in others {
        let is_derived = resource.owners().next().is_some() || resource.kind == "AutoscalingListener";
        let speaks_of_pods =
            |part: &Tree| ["containers", "requests", "nodeSelector"].iter().any(|it| part.get(it).is_some());
        if !is_derived && !resource.is_referred_to.get() && resource.tree.any(&speaks_of_pods) {
            gaps.push(resource.gap(Cause::OperatorPods, &resource.tree.origin.key("kind")));
        }
    }
    Ok(objects)
}

fn read(resource: &Resource, index: &Index<'_>) -> Result<Found> {
    let mut found = Found::default();
    if let Some(spec) = resource.spec() {
        match resource.known.rules {
            Some(OperatorRules::ArgoWorkflows) => argo::read(resource, spec, index, &mut found),
            Some(OperatorRules::Tekton) => tekton::read(resource, spec, index, &mut found),
            Some(OperatorRules::KafkaNodePool) => {
                let (spec, gap) = references::kafka_node_pool(resource, spec, index);
                found.drafts = by_table(resource, &spec)?;
                found.drafts.iter_mut().for_each(|draft| draft.gaps.extend(gap.clone()));
            }
            Some(OperatorRules::TrainJob) => match references::train_job(resource, spec, index) {
                Ok(spec) => found.drafts = by_table(resource, &spec)?,
                Err(gap) => found.gaps.push(gap),
            },
            Some(OperatorRules::Spark | OperatorRules::CloudnativePg | OperatorRules::Elasticsearch) | None => {
                found.drafts = by_table(resource, spec)?;
                // Its brokers may all be in node pools.
                if resource.kind == "Kafka" && spec.get("kafka").is_some() {
                    return Ok(found);
                }
            }
        }
        // A workflow may run no pod at all.
        if resource.known.rules == Some(OperatorRules::ArgoWorkflows) {
            return Ok(found);
        }
    }
    if found.drafts.is_empty() && found.gaps.is_empty() {
        found.gaps.push((Cause::OperatorPods, resource.tree.origin.key("kind")));
    }
    Ok(found)
}

fn by_table(resource: &Resource, spec: &Tree) -> Result<Vec<Draft>> {
    let mut drafts: Vec<Draft> = Vec::new();
    for rule in &resource.known.roles {
        let mut found: Vec<Draft> = Vec::new();
        for (mut draft, scope) in roles::drafts(rule, Scope::of(&resource.tree, spec))? {
            match resource.known.rules {
                Some(OperatorRules::Spark) => spark::complete(&mut draft, scope)?,
                Some(OperatorRules::CloudnativePg) => postgres::keep_instances_apart(&mut draft, spec),
                Some(OperatorRules::Elasticsearch) => elastic::spread_over_zones(&mut draft, scope),
                _ => {}
            }
            if found.iter().any(|other| other.name == draft.name) {
                draft.name = format!("{}{}", draft.name, scope.key);
            }
            found.push(draft);
        }
        drafts.retain(|earlier| found.iter().all(|later| later.name != earlier.name));
        drafts.append(&mut found);
    }
    Ok(drafts)
}
