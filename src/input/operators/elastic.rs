//! The zone awareness of an Elasticsearch node set.

use serde_json::json;

use super::draft::Draft;
use super::roles::Scope;
use super::tree::Tree;
use crate::model::labels::ZONE;

pub(super) fn spread_over_zones(draft: &mut Draft, node_set: Scope<'_>) {
    let Some(awareness) = node_set.role.member("zoneAwareness") else { return };
    let key = awareness.member("topologyKey").cloned().unwrap_or_else(|| Tree::new(json!(*ZONE), &awareness.origin));
    draft.require_label(&key, awareness.member("zones").filter(|zones| !zones.is_empty()));
    let spread = json!({
        "maxSkew": 1,
        "topologyKey": key,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": draft.labels},
    });
    let constraints = draft.spec().entry("topologySpreadConstraints");
    if constraints.items().iter().all(|own| own.text_at("topologyKey") != key.text()) {
        constraints.push(Tree::new(spread, &awareness.origin));
    }
}
