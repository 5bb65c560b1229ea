//! Clusters that make node pools to suit their pods: GKE's Autopilot and auto-provisioning, and AKS's.

use super::{Pool, Providers};
use crate::source::{Doc, Fields, Sym};

/// The resource types whose values `read` takes.
pub const TERRAFORM_TYPES: [&str; 2] = ["google_container_cluster", "azurerm_kubernetes_cluster"];

/// Each turns it on in a GKE cluster.
const SWITCHES: [&str; 4] =
    ["autopilot.enabled", "autoscaling.enableNodeAutoprovisioning", "enable_autopilot", "cluster_autoscaling.enabled"];

/// An AKS cluster's profile, and its key that can switch off the pools that AKS makes by default.
const PROFILES: [(&str, &str); 3] = [
    ("nodeProvisioningProfile", "defaultNodePools"),
    ("properties.nodeProvisioningProfile", "defaultNodePools"),
    ("node_provisioning_profile", "default_node_pools"),
];

/// Takes a cluster as `gcloud`, `az` or Terraform gives it.
pub fn read(found: &mut Providers, cluster: &Fields<'_>) {
    let is = |dotted: &str, wanted: &str| text(cluster, dotted).is_some_and(|own| own == wanted);
    if SWITCHES.iter().any(|switch| is(switch, "true")) {
        found.is_auto_provisioned = true;
    }
    for (profile, pools) in PROFILES {
        if is(&format!("{profile}.mode"), "Auto") && !is(&format!("{profile}.{pools}"), "None") {
            found.pools.push(Pool::default());
        }
    }
}

fn text(fields: &Fields<'_>, dotted: &str) -> Option<Sym> {
    let Some((first, rest)) = dotted.split_once('.') else { return fields.text(dotted) };
    let member = fields.get(first)?;
    // Terraform writes a block as a list of one.
    let block: Doc<'_> = if member.is_list() { member.items().ok()?.pop()? } else { member };
    text(&block.fields().ok()?, rest)
}
