//! Objects that no reader took, and that make pods which the input may not show.

use std::path::Path;

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::kubernetes;
use super::release::looks_like_values;
use crate::model::gap::{Cause, Gap, Subject};
use crate::model::objects::Objects;
use crate::source::{Doc, Fields, Origin, Sym};

/// API groups, each with its kinds that install manifests from elsewhere.
const INSTALLERS: &[(&str, &[&str])] = &[
    ("helm.toolkit.fluxcd.io", &["HelmRelease"]),
    ("helm.fluxcd.io", &["HelmRelease"]),
    ("kustomize.toolkit.fluxcd.io", &["Kustomization"]),
    ("argoproj.io", &["Application", "ApplicationSet"]),
    ("helm.cattle.io", &["HelmChart"]),
    ("helm.crossplane.io", &["Release"]),
    ("fleet.cattle.io", &["GitRepo", "Bundle"]),
    ("kappctrl.k14s.io", &["App"]),
    ("packaging.carvel.dev", &["PackageInstall"]),
    ("operators.coreos.com", &["Subscription"]),
];

/// Kinds that make pods even where they say nothing of them, and that the table of known kinds lacks.
const OPERATORS: &[(&str, &[&str])] = &[
    ("acid.zalan.do", &["postgresql"]),
    ("serving.kserve.io", &["InferenceService"]),
    ("flink.apache.org", &["FlinkDeployment"]),
    ("rabbitmq.com", &["RabbitmqCluster"]),
    ("opentelemetry.io", &["OpenTelemetryCollector"]),
    ("kubevirt.io", &["VirtualMachine", "VirtualMachineInstance"]),
];

/// Kinds, then API groups, that may speak of pods or nodes and make none.
const IRRELEVANT_KINDS: &[&str] = &[
    "ConfigMap",
    "ControllerRevision",
    "CustomResourceDefinition",
    "Event",
    "PodTemplate",
    "ResourceQuota",
    "Secret",
    "Service",
];
const IRRELEVANT_GROUPS: &[&str] = &[
    "admissionregistration.k8s.io",
    "autoscaling.k8s.io",
    "chainsaw.kyverno.io",
    "cilium.io",
    "constraints.gatekeeper.sh",
    "elbv2.k8s.aws",
    "kueue.x-k8s.io",
    "kyverno.io",
    "metallb.io",
    "metrics.k8s.io",
    "mutations.gatekeeper.sh",
    "networking.k8s.io",
    "policies.kyverno.io",
    "rbac.authorization.k8s.io",
    "resource.k8s.io",
    "storage.k8s.io",
    "templates.gatekeeper.sh",
];

const POD_FIELDS: [&str; 5] = ["nodeSelector", "tolerations", "affinity", "topologySpreadConstraints", "containers"];

/// The labels by which a chart's pods name their release.
const RELEASE_LABELS: [&str; 2] = ["app.kubernetes.io/instance", "release"];

#[derive(Clone)]
pub struct Unseen {
    gap: Gap,
    shown_by: ShownBy,
    /// The kinds and names of its owners.
    owners: Vec<(Sym, Sym)>,
}

impl Unseen {
    /// A gap that a workload of this name closes.
    pub fn until_named(gap: Gap, name: Option<Sym>) -> Self {
        Self { gap, shown_by: name.map_or(ShownBy::Nothing, ShownBy::Workload), owners: Vec::new() }
    }
}

/// What in the input would be its pods.
#[derive(Clone)]
enum ShownBy {
    Workload(Sym),
    Release { name: Sym, folder: Option<Sym> },
    Owned { kind: Sym, name: Sym },
    Nothing,
}

pub(super) fn group_of(fields: &Fields<'_>) -> &'static str {
    kubernetes::group_of(fields.text("apiVersion").unwrap_or_default().as_str())
}

/// About an object that is named without its namespace.
pub(super) fn gap_on(fields: &Fields<'_>, kind: Sym, cause: Cause) -> Gap {
    let name = fields.descend("metadata.name").and_then(|name| name.try_parse()).unwrap_or_default();
    Gap::at(&fields.origin.key("kind"), cause, Subject::Object { kind, name })
}

fn is_irrelevant(group: &str, kind: Option<Sym>) -> bool {
    // Other projects have a Service too.
    let is_core = !group.contains('.') || group.ends_with(".k8s.io");
    IRRELEVANT_GROUPS.contains(&group) || kind.is_some_and(|kind| IRRELEVANT_KINDS.contains(&&*kind) && is_core)
}

/// Whether a pod spec in it would be a workload, and not a schema, a policy's pattern or a chart's values.
pub fn may_hold_workloads(fields: &Fields<'_>, kind: Sym) -> bool {
    let group = group_of(fields);
    let is_installer = INSTALLERS.iter().any(|(known, kinds)| *known == group && kinds.contains(&&*kind));
    kind == "ConfigMap" || (group.contains('.') && !is_irrelevant(group, Some(kind)) && !is_installer)
}

/// None for an object that is plainly irrelevant.
pub fn read(doc: &Doc<'_>, fields: &Fields<'_>, kind: Option<Sym>) -> Option<Unseen> {
    let (version, group) = (fields.text("apiVersion").unwrap_or_default(), group_of(fields));
    let is_runner = kind.is_some_and(|kind| kind == "ConfigMap") && sets_up_runner(fields);
    if is_irrelevant(group, kind) && !is_runner {
        return None;
    }
    let object: Value = doc.try_parse().unwrap_or_default();
    let Some(kind) = kind else {
        let is_values = doc.origin.file().is_some_and(|file| looks_like_values(&file.name));
        let gap = Gap::in_file(&doc.origin, if is_values { Cause::ChartValues } else { Cause::NotUnderstood });
        return describes_pods(&object).then(|| Unseen::until_named(gap, None));
    };
    let is_in = |table: &[(&str, &[&str])]| {
        table.iter().any(|(known, kinds)| (*known == group || version.is_empty()) && kinds.contains(&&*kind))
    };
    let text = |value: &Value| value.as_str().map(Sym::new);
    let (metadata, spec) = (&object["metadata"], &object["spec"]);
    let name = text(&metadata["name"]).or_else(|| text(&metadata["generateName"])).unwrap_or_default();
    let (cause, shown_by) = if is_in(INSTALLERS) {
        let release = text(&spec["releaseName"]).or_else(|| text(&spec["source"]["helm"]["releaseName"]));
        let folder = text(&spec["path"]).or_else(|| text(&spec["source"]["path"]));
        (Cause::NotRendered, ShownBy::Release { name: release.unwrap_or(name), folder })
    } else if let ("Rollout", Some(deployment)) = (&*kind, text(&spec["workloadRef"]["name"])) {
        (Cause::AbsentReferent("Deployment"), ShownBy::Workload(deployment))
    } else if is_runner || is_in(OPERATORS) || describes_pods(&object) {
        // Where there are several templates, the pods that run say nothing of a template that is at zero.
        let has_one_template = count_key(spec, "containers") <= 1;
        (Cause::OperatorPods, if has_one_template { ShownBy::Owned { kind, name } } else { ShownBy::Nothing })
    } else {
        return None;
    };
    let references = metadata["ownerReferences"].as_array().into_iter().flatten();
    let owners = references.filter_map(|owner| text(&owner["kind"]).zip(text(&owner["name"]))).collect();
    let name = text(&metadata["namespace"]).map_or(name, |namespace| format!("{namespace}/{name}").into());
    Some(Unseen { gap: Gap::at(&fields.origin.key("kind"), cause, Subject::Object { kind, name }), shown_by, owners })
}

/// GitLab's runner makes a pod for each job, as its `config.toml` says.
fn sets_up_runner(config_map: &Fields<'_>) -> bool {
    config_map.parse::<Value>("data").is_ok_and(|data| data.to_string().contains("[runners.kubernetes"))
}

/// For a manifest that no reader has seen.
pub fn speaks_of_pods(object: &Value) -> bool {
    let (version, kind) = (object["apiVersion"].as_str().unwrap_or_default(), object["kind"].as_str().map(Sym::new));
    let group = kubernetes::group_of(version);
    let is_in = |(known, kinds): &(&str, &[&str])| *known == group && kind.is_some_and(|kind| kinds.contains(&&*kind));
    let is_controller = ["apps", "batch"].contains(&group) || kind.is_some_and(|kind| kind == "Pod");
    !is_irrelevant(group, kind)
        && (is_controller || describes_pods(object) || INSTALLERS.iter().chain(OPERATORS).any(is_in))
}

fn describes_pods(value: &Value) -> bool {
    let is_filled = |value: &Value| {
        value.as_object().is_some_and(|map| !map.is_empty()) || value.as_array().is_some_and(|list| !list.is_empty())
    };
    let asks_for_compute = |key: &str, amounts: &Value| {
        let mut names = amounts.as_object().into_iter().flat_map(|amounts| amounts.keys());
        match key {
            "requests" => names.any(|name| name != "storage"),
            "limits" => names.any(|name| name == "cpu" || name.contains('/')),
            _ => false,
        }
    };
    match value {
        Value::Array(items) => items.iter().any(describes_pods),
        Value::Object(map) => map.iter().any(|(key, value)| match key.as_str() {
            "managedFields" | "status" | "properties" => false,
            "resources" if value.is_object() => {
                value.as_object().into_iter().flatten().any(|(key, amounts)| asks_for_compute(key, amounts))
            }
            key => (POD_FIELDS.contains(&key) && is_filled(value)) || describes_pods(value),
        }),
        _ => false,
    }
}

fn count_key(value: &Value, wanted: &str) -> usize {
    match value {
        Value::Array(items) => items.iter().map(|item| count_key(item, wanted)).sum(),
        Value::Object(map) => {
            map.iter().map(|(key, value)| usize::from(key == wanted) + count_key(value, wanted)).sum()
        }
        _ => 0,
    }
}

/// The names of the releases whose pods are in the input.
pub fn rendered_releases(objects: &Objects) -> FxHashSet<&'static str> {
    let templates = objects.workloads.iter().map(|workload| &workload.template);
    let classes = templates.chain(objects.pods.iter().map(|pod| &pod.class));
    classes.flat_map(|class| RELEASE_LABELS.iter().filter_map(|key| class.labels.text(key))).collect()
}

/// The gaps that are left once the rest of the input is known.
pub fn gaps(unseen: Vec<Unseen>, objects: &Objects) -> Vec<Gap> {
    if unseen.is_empty() {
        return Vec::new();
    }
    let controllers = objects.workloads.iter().filter_map(|workload| workload.owner.as_ref());
    let controllers = controllers.chain(objects.pods.iter().filter_map(|pod| pod.class.owner.as_ref()));
    let mut owners: FxHashSet<(Sym, Sym)> = controllers.map(|owner| (owner.kind.name().into(), owner.name)).collect();
    // What it owns is either shown in turn, or is a gap itself.
    owners.extend(unseen.iter().flat_map(|one| &one.owners));
    let releases = rendered_releases(objects);
    let bare_pods = objects.pods.iter().filter_map(|pod| pod.class.bare_name);
    let names: FxHashSet<Sym> = objects.workloads.iter().map(|workload| workload.id.name).chain(bare_pods).collect();
    let file_name = |origin: &Origin| origin.file().map(|file| Sym::new(&file.name));
    let files: FxHashSet<Sym> = objects.workloads.iter().filter_map(|workload| file_name(&workload.origin)).collect();
    let holds_workloads = |folder: Sym| {
        let folder = folder.trim_start_matches("./");
        !folder.is_empty()
            && files.iter().any(|file| Path::new(&**file).ancestors().any(|above| above.ends_with(folder)))
    };
    let is_open = |one: &Unseen| match one.shown_by {
        ShownBy::Release { name, folder } => !releases.contains(&*name) && !folder.is_some_and(holds_workloads),
        ShownBy::Workload(name) => !names.contains(&name),
        ShownBy::Owned { kind, name } => !owners.contains(&(kind, name)),
        ShownBy::Nothing => true,
    };
    unseen.into_iter().filter(is_open).map(|one| one.gap).collect()
}
