//! Whole pod specs in objects of a kind that we do not know, and Pod manifests in ConfigMaps.

use serde_json::value::RawValue;

use super::draft::{Draft, PLACEMENT};
use super::tree::Tree;
use crate::input::kubernetes::Object;
use crate::model::group::Sourced;
use crate::model::role::Certainty;
use crate::model::workload::MAX_PODS;
use crate::source::{Doc, Sym};

/// What lies under these keys describes pods that exist, pods to match, or pods that go on every node.
const NOT_WORKLOADS: [&str; 14] = [
    "daemonset",
    "exclude",
    "managedfields",
    "match",
    "metadata",
    "openapiv3schema",
    "overlays",
    "patch",
    "patches",
    "pattern",
    "properties",
    "schema",
    "status",
    "validate",
];
/// Keys that every pod spec lies under, and so do not tell one from another.
const WRAPPERS: [&str; 6] = ["spec", "template", "podTemplate", "podSpec", "podTemplateSpec", "jobTemplate"];

pub struct Embedded {
    pub workloads: Vec<Object>,
    /// The object without them, as JSON.
    pub rest: String,
}

/// None if it has none.
pub fn read(doc: &Doc<'_>, kind: Sym) -> Option<Embedded> {
    if !doc.try_parse::<&RawValue>()?.get().contains("containers") {
        return None;
    }
    let mut tree = Tree::of(doc).ok()?;
    let metadata = tree.member("metadata")?.clone();
    // What an operator has made from another resource, as a revision is, would only repeat that one.
    if kind != "ConfigMap" && !metadata.items_at("ownerReferences").is_empty() {
        return None;
    }
    let mut search = Search { kind, metadata, names: Vec::new(), workloads: Vec::new() };
    if kind == "ConfigMap" {
        for (key, text) in tree.member("data")?.members() {
            search.in_text(key, text);
        }
    } else if !is_daemon_set(&tree) {
        search.below(&mut tree, &mut Vec::new(), None);
    }
    (!search.workloads.is_empty()).then(|| Embedded { workloads: search.workloads, rest: tree.json() })
}

struct Search {
    kind: Sym,
    metadata: Tree,
    names: Vec<String>,
    workloads: Vec<Object>,
}

impl Search {
    fn in_text(&mut self, key: &str, text: &Tree) {
        if !text.text().is_some_and(|text| text.contains("spec") && text.contains("containers")) {
            return;
        }
        for pod in text.embedded().unwrap_or_default() {
            // The job pods of a runner in Kubernetes mode come from a template with no kind.
            let is_template = pod.members().iter().all(|(key, _)| *key == "metadata" || *key == "spec")
                && PLACEMENT.iter().any(|key| pod.get(&format!("spec.{key}")).is_some());
            if (pod.is("kind", "Pod") || is_template) && !pod.items_at("spec.containers").is_empty() {
                let mut draft = Draft::unsure(key, &text.origin, Certainty::PodSpec);
                draft.pod = pod;
                // It is a pattern for pods that something makes when it has work.
                draft.make_no_pods();
                self.add(draft);
            }
        }
    }

    /// Takes the pod specs out of `tree`. `replicas` is the nearest count above it.
    fn below(&mut self, tree: &mut Tree, path: &mut Vec<String>, replicas: Option<&Sourced<u32>>) {
        let own = replicas_in(tree);
        let replicas = own.as_ref().or(replicas);
        for (at, item) in tree.items_mut().iter_mut().enumerate() {
            path.push(item.text_at("name").unwrap_or_else(|| at.to_string()));
            self.visit(item, None, path, replicas);
            path.pop();
        }
        let metadata = tree.member("metadata").cloned();
        let keys: Vec<Sym> = tree.members().iter().map(|(key, _)| *key).collect();
        for key in keys.into_iter().filter(|key| !NOT_WORKLOADS.contains(&key.to_lowercase().as_str())) {
            // The metadata beside the topmost spec is the resource's own.
            let metadata = if path.is_empty() { None } else { metadata.as_ref() };
            path.push(key.to_string());
            self.visit(tree.entry(&key), metadata, path, replicas);
            path.pop();
        }
    }

    fn visit(
        &mut self,
        tree: &mut Tree,
        metadata: Option<&Tree>,
        path: &mut Vec<String>,
        replicas: Option<&Sourced<u32>>,
    ) {
        if is_daemon_set(tree) {
            return;
        }
        if !is_pod_spec(tree) {
            return self.below(tree, path, replicas);
        }
        let telling: Vec<&str> = path.iter().map(String::as_str).filter(|key| !WRAPPERS.contains(key)).collect();
        let mut draft = Draft::unsure(telling.join("."), &tree.origin, Certainty::PodSpec);
        draft.pod.set("spec", tree.clone());
        draft.add_metadata(metadata);
        if let Some(replicas) = replicas_in(tree).or(replicas.cloned()) {
            draft.replicas = replicas;
        }
        if self.add(draft) {
            *tree = Tree::map(&tree.origin);
        }
    }

    /// What does not read as a pod may be something else, and is no fault.
    fn add(&mut self, mut draft: Draft) -> bool {
        if self.names.contains(&draft.name) {
            draft.name = format!("{}{}", draft.name, self.names.len());
        }
        self.names.push(draft.name.clone());
        draft.into_object(self.kind, &self.metadata).map(|workload| self.workloads.push(workload)).is_ok()
    }
}

/// Containers with no image complete some other pod, and those with a wildcard are a pattern.
fn is_pod_spec(tree: &Tree) -> bool {
    let is_whole = |container: &Tree| {
        let is_plain = |text: String| !text.is_empty() && !text.contains(['*', '?', '|', '!']);
        container.text_at("image").is_some_and(is_plain) && container.text_at("name").is_none_or(is_plain)
    };
    let containers = tree.items_at("containers");
    !containers.is_empty() && containers.iter().all(is_whole)
}

fn is_daemon_set(tree: &Tree) -> bool {
    let says = |key: &&str| tree.text_at(key).is_some_and(|text| text.to_lowercase().ends_with("daemonset"));
    ["kind", "mode", "type"].iter().any(says)
}

fn replicas_in(tree: &Tree) -> Option<Sourced<u32>> {
    let written = tree.member("replicas")?;
    let count = written.text()?.parse().ok().filter(|count| *count <= MAX_PODS)?;
    Some(Sourced::new(count, &written.origin))
}
