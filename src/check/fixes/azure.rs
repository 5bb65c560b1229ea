//! `az` commands, and arguments of azurerm's resources.

use super::quote::shell;
use super::{Plan, Steps, Syntax, terraform};
use crate::model::group::{AksPool, AzureGroup, NodeGroup};
use crate::provider::azure::MAX_TAG;
use crate::source::Sym;

/// The tags to set. Outside AKS's own autoscaler, the maximum size is one of them.
fn tags_to_set(azure: &AzureGroup, plan: &Plan) -> Vec<(Sym, Sym)> {
    let mut tags = plan.set.clone();
    if let Some(max) = plan.max
        && scaled_pool(azure).is_none()
    {
        tags.push((MAX_TAG.into(), max.to_string().into()));
    }
    tags
}

fn scaled_pool(azure: &AzureGroup) -> Option<&AksPool> {
    azure.pool.as_ref().filter(|pool| pool.is_autoscaled)
}

pub(super) fn arguments(group: &NodeGroup, azure: &AzureGroup, plan: &Plan) -> Steps {
    let mut steps = Steps { words: plan.removals().collect(), syntax: Syntax::Hcl, lines: Vec::new() };
    if let Some(max) = plan.max
        && scaled_pool(azure).is_some()
    {
        steps.lines.push(format!("max_count = {max}"));
    }
    match azure.pool {
        Some(_) => steps.lines.extend(terraform::map("node_labels", &plan.labels)),
        None => steps.words.extend(plan.user_data_labels(group)),
    }
    steps.lines.extend(terraform::map("tags", &tags_to_set(azure, plan)));
    if !steps.lines.is_empty() {
        let verb = if plan.max.is_some() { "set in" } else { plan.verb(group) };
        let home = group.address.map_or_else(|| format!("the definition of \"{}\"", group.name), |it| it.to_string());
        steps.words.push(format!("{verb} {home}"));
    }
    steps
}

pub(super) fn commands(group: &NodeGroup, azure: &AzureGroup, plan: &Plan) -> Steps {
    let (mut words, mut lines) = (Vec::new(), Vec::new());
    match &azure.pool {
        Some(pool) => lines.extend(update_pool(group, azure, pool, plan)),
        None => {
            words.extend(plan.user_data_labels(group));
            lines.extend(update_scale_set(group, azure, plan));
        }
    }
    if !lines.is_empty() {
        let names = match (&azure.pool, azure.resource_group) {
            (Some(_), _) if group.cluster.name.is_none() => ", with the cluster's names for RESOURCE-GROUP and CLUSTER",
            (Some(_), _) => ", with the cluster's resource group for RESOURCE-GROUP",
            (None, None) => ", with the scale set's resource group for RESOURCE-GROUP",
            (None, Some(_)) => "",
        };
        words.push(format!("run{names}"));
    }
    Steps { words, syntax: Syntax::Shell, lines }
}

fn pairs(pairs: impl Iterator<Item = (Sym, Sym)>) -> String {
    let words: Vec<String> = pairs.map(|(key, value)| shell(&format!("{key}={value}"))).collect();
    if words.is_empty() { shell("") } else { words.join(" \\\n    ") }
}

/// `--tags` and `--labels` replace the pool's own, so those that stay are repeated.
fn update_pool(group: &NodeGroup, azure: &AzureGroup, pool: &AksPool, plan: &Plan) -> Option<String> {
    let (tags, mut options) = (tags_to_set(azure, plan), Vec::new());
    if let Some(max) = plan.max
        && pool.is_autoscaled
    {
        options.push(format!("--update-cluster-autoscaler --min-count {} --max-count {max}", group.min));
    }
    if !plan.labels.is_empty() {
        let is_kept = |key: Sym| plan.labels.iter().all(|(new, _)| *new != key) && !key.contains("azure.com/");
        let kept = group.machine.labels.iter().filter(|label| is_kept(label.key)).map(|label| (label.key, label.value));
        options.push(format!("--labels {}", pairs(kept.chain(plan.labels.iter().copied()))));
    }
    if !tags.is_empty() || !plan.remove.is_empty() {
        let is_kept = |key: Sym| {
            tags.iter().all(|(new, _)| *new != key) && !plan.remove.contains(&key) && !key.starts_with("aks-managed-")
        };
        let kept = group.tags.iter().filter(|tag| is_kept(tag.key)).map(|tag| (tag.key, tag.value));
        options.push(format!("--tags {}", pairs(kept.chain(tags.iter().copied()))));
    }
    let mut target = format!(
        "--resource-group RESOURCE-GROUP --cluster-name {} --name {}",
        shell(group.cluster.name.map_or("CLUSTER", Sym::as_str)),
        shell(&pool.name.unwrap_or(group.name))
    );
    let mut command = "update";
    if let Some(size) = group.instance_types.first()
        && pool.is_virtual_machines
        && plan.max.is_some()
    {
        command = "auto-scale update";
        target += &format!(" --current-node-vm-size {}", shell(&size.value));
        options = vec![format!("--min-count {} --max-count {}", group.min, plan.max?)];
    }
    (!options.is_empty()).then(|| format!("az aks nodepool {command} {target} \\\n  {}", options.join(" \\\n  ")))
}

/// `az vmss update --set` cannot name a key that holds a dot.
fn update_scale_set(group: &NodeGroup, azure: &AzureGroup, plan: &Plan) -> Vec<String> {
    let id = format!(
        "\"$(az vmss show --resource-group {} --name {} --query id --output tsv)\"",
        shell(azure.resource_group.map_or("RESOURCE-GROUP", Sym::as_str)),
        shell(&group.name)
    );
    let removed = plan.remove.iter().filter_map(|key| group.tag(key)).map(|tag| (tag.key, tag.value)).collect();
    let mut lines = Vec::new();
    for (operation, tags) in [("Delete", removed), ("Merge", tags_to_set(azure, plan))] {
        if !tags.is_empty() {
            let tags = pairs(tags.into_iter());
            lines.push(format!("az tag update --operation {operation} \\\n  --resource-id {id} \\\n  --tags {tags}"));
        }
    }
    lines
}
