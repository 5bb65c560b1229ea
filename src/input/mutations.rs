//! Objects by which admission changes where pods may run. The change is not made here, so each is listed.

use serde_json::Value;

use super::unseen::group_of;
use crate::model::gap::{Cause, Gap, Subject};
use crate::source::{Fields, Sym};

/// On a Namespace, each adds to all of its pods.
const ANNOTATIONS: &[&str] = &[
    "scheduler.alpha.kubernetes.io/node-selector",
    "scheduler.alpha.kubernetes.io/defaultTolerations",
    "openshift.io/node-selector",
];

const PLACEMENT: &[&str] = &["nodeSelector", "tolerations", "affinity", "topologySpreadConstraints"];

pub fn read(fields: &Fields<'_>, kind: Option<Sym>) -> Option<Gap> {
    let (kind, part) = (kind?, |key: &str| fields.parse::<Value>(key).unwrap_or_default());
    let places_pods = |change: &Value| PLACEMENT.iter().any(|field| change.to_string().contains(field));
    let changes_pods = match (group_of(fields), kind.as_str()) {
        ("", "Namespace") => {
            let annotations = &part("metadata")["annotations"];
            ANNOTATIONS.iter().any(|key| annotations[key].as_str().is_some_and(|text| !text.is_empty()))
        }
        ("kyverno.io", _) => part("spec")["rules"].as_array()?.iter().any(|rule| places_pods(&rule["mutate"])),
        ("policies.kyverno.io" | "admissionregistration.k8s.io", _) => places_pods(&part("spec")["mutations"]),
        ("mutations.gatekeeper.sh", _) => places_pods(&part("spec")["location"]),
        _ => false,
    };
    if !changes_pods {
        return None;
    }
    let name = part("metadata")["name"].as_str().map(Sym::new).unwrap_or_default();
    Some(Gap::at(&fields.origin.key("kind"), Cause::Mutation, Subject::Object { kind, name }))
}
