//! Objects by which admission changes where pods may run. The change is not made here, so each is listed.

use serde_json::Value;

use super::unseen::{gap_on, group_of};
use crate::model::gap::{Cause, Gap};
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
    let changes_pods = match (group_of(fields), kind.as_str()) {
        ("", "Namespace") => {
            let annotations = &part("metadata")["annotations"];
            ANNOTATIONS.iter().any(|key| annotations[key].as_str().is_some_and(|text| !text.is_empty()))
        }
        ("kyverno.io", _) => part("spec")["rules"].as_array()?.iter().any(|rule| places_pods(&rule["mutate"])),
        ("policies.kyverno.io" | "admissionregistration.k8s.io", _) => places_pods(&part("spec")["mutations"]),
        ("mutations.gatekeeper.sh", _) => places_pods(&part("spec")["location"]),
        ("autoscaling.k8s.io", "VerticalPodAutoscaler") => {
            let spec = part("spec");
            let has_minimum = |policy: &Value| policy["minAllowed"].is_object();
            // YAML reads an unquoted Off as false.
            let mode = &spec["updatePolicy"]["updateMode"];
            *mode != "Off"
                && *mode != false
                && spec["resourcePolicy"]["containerPolicies"].as_array()?.iter().any(has_minimum)
        }
        _ => false,
    };
    changes_pods.then(|| gap_on(fields, kind, Cause::Mutation))
}

fn places_pods(change: &Value) -> bool {
    let text = change.to_string();
    PLACEMENT.iter().any(|field| text.contains(field))
}
