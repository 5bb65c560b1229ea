//! Resources by which Terraform itself puts workloads in the cluster. Their pods are not read, so each is listed.

use serde_json::Value as Json;

use super::kind;
use super::scope::Scope;
use super::value::{Instance, Value};
use super::written::Partial;
use crate::input::release::parse_embedded;
use crate::input::unseen::{Unseen, speaks_of_pods};
use crate::model::gap::{Cause, Gap, Subject};
use crate::source::Sym;

/// Each also with `_v1`.
const CONTROLLERS: &[&str] =
    &["cron_job", "daemon_set", "daemonset", "deployment", "job", "pod", "replication_controller", "stateful_set"];

/// Types that hold any manifest, each with the argument that does.
const MANIFESTS: &[(&str, &str)] =
    &[("kubectl_manifest", "yaml_body"), ("kubernetes_manifest", "manifest"), ("kustomization_resource", "manifest")];

pub fn may_make_pods(kind: &str) -> bool {
    let controller = kind.strip_prefix("kubernetes_").map(|rest| rest.trim_end_matches("_v1"));
    controller.is_some_and(|it| CONTROLLERS.contains(&it)) || MANIFESTS.iter().any(|(known, _)| *known == kind)
}

/// None for a resource that plainly makes no pod.
pub fn read<'a>(scope: &Scope<'a>, instance: &'a Instance) -> Option<Unseen> {
    let is_addon = instance.address.kind == kind::ADDON;
    if instance.address.is_data || !(is_addon || may_make_pods(&instance.address.kind)) {
        return None;
    }
    let resource = scope.value(instance);
    let name = match MANIFESTS.iter().find(|(known, _)| instance.address.kind == *known) {
        Some((_, argument)) => {
            let manifest = document(&resource.get(argument));
            if manifest["kind"].is_string() && !speaks_of_pods(&manifest) {
                return None;
            }
            manifest["metadata"]["name"].as_str().map(Sym::new)
        }
        None if is_addon => {
            let settings = resource.get("configuration_values");
            let text = settings.raw().or_else(|| Some(&settings.partial()?.shown))?;
            if !["nodeSelector", "nodeAffinity"].iter().any(|field| text.contains(field)) {
                return None;
            }
            resource.get("addon_name").text()
        }
        None => resource.block("metadata").get("name").text(),
    };
    let gap = Gap::at(&resource.origin(), Cause::TerraformWorkload, Subject::Other(instance.address.to_string()));
    Some(Unseen::until_named(gap, name))
}

/// Null if it is unknown.
fn document(value: &Value<'_>) -> Json {
    let partial = value.partial().and_then(Partial::as_settings);
    match partial.as_deref().or(value.raw()) {
        Some(text) => parse_embedded(text).unwrap_or_default(),
        None => value.json().clone(),
    }
}
