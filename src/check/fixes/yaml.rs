//! Groups that are written in YAML: eksctl's, kops', Cluster API's and our own.

use super::quote::yaml;
use super::{Plan, Steps, Syntax};
use crate::check::edit::GroupEdit;
use crate::model::group::{ManagedTaint, NodeGroup, Provider, TEMPLATE_TAG, Tag};
use crate::source::Sym;

pub(super) fn map(name: &str, pairs: &[(Sym, Sym)]) -> Vec<String> {
    let entries = pairs.iter().map(|(key, value)| format!("  {}: {}", yaml(key), yaml(value)));
    (!pairs.is_empty()).then(|| format!("{name}:")).into_iter().chain(entries).collect()
}

fn finish(plan: &Plan, group: &NodeGroup, home: String, lines: Vec<String>) -> Steps {
    let verb = if plan.max.is_some() { "set in" } else { plan.verb(group) };
    let words = plan.removals().chain((!lines.is_empty()).then(|| format!("{verb} {home}"))).collect();
    Steps { words, syntax: Syntax::Yaml, lines }
}

pub(super) fn document(group: &NodeGroup, plan: &Plan) -> Steps {
    let mut lines: Vec<String> = plan.max.map(|max| format!("max: {max}")).into_iter().collect();
    lines.extend(map("labels", &plan.labels));
    lines.extend(map("tags", &plan.set));
    finish(plan, group, format!("NodeGroup \"{}\"", group.name), lines)
}

pub(super) fn eksctl(group: &NodeGroup, plan: &Plan) -> Steps {
    let mut lines: Vec<String> = plan.max.map(|max| format!("maxSize: {max}")).into_iter().collect();
    lines.extend(plan.suspends_rebalance.then(|| "asgSuspendProcesses: [AZRebalance]".to_owned()));
    lines.extend(map("labels", &plan.labels));
    let mut tags = plan.set.clone();
    if let Some(managed) = &group.managed
        && !tags.is_empty()
    {
        // Without it, a managed group's tags stop short of its ASG.
        lines.push("propagateASGTags: true".to_owned());
        // It also writes each taint's tag without the effect, unless the group's own tags have that key.
        for ManagedTaint { taint, .. } in &managed.taints {
            let key = Sym::from(format!("{TEMPLATE_TAG}taint/{}", taint.key));
            let is_written = group.tag(&key).is_some() || managed.tags.iter().any(|tag| tag.key == key);
            if !is_written && tags.iter().all(|(other, _)| *other != key) {
                tags.push((key, format!("{}:{}", taint.value, taint.effect.name()).into()));
            }
        }
    }
    lines.extend(map("tags", &tags));
    let name = group.managed.as_ref().and_then(|managed| managed.name.non_empty()).unwrap_or(group.name);
    finish(plan, group, format!("node group \"{name}\""), lines)
}

pub(super) fn kops(group: &NodeGroup, plan: &Plan) -> Steps {
    let mut lines: Vec<String> = plan.max.map(|max| format!("maxSize: {max}")).into_iter().collect();
    lines.extend(plan.suspends_rebalance.then(|| "suspendProcesses: [AZRebalance]".to_owned()));
    lines.extend(map("nodeLabels", &plan.labels));
    lines.extend(map("cloudLabels", &plan.set));
    finish(plan, group, format!("the spec of InstanceGroup \"{}\"", group.name), lines)
}

pub(super) fn cluster_api(group: &NodeGroup, plan: &Plan, edits: &[GroupEdit]) -> Steps {
    let lines = map("annotations", &changed_annotations(group, plan, edits));
    let annotate = (!lines.is_empty()).then(|| format!("set in the metadata of \"{}\"", group.name));
    Steps { words: plan.user_data_labels(group).into_iter().chain(annotate).collect(), syntax: Syntax::Yaml, lines }
}

/// One annotation holds all labels and another all taints, so each that changes is written out whole.
pub(super) fn changed_annotations(group: &NodeGroup, plan: &Plan, edits: &[GroupEdit]) -> Vec<(Sym, Sym)> {
    let annotations = |group: &NodeGroup| -> Vec<Tag> {
        if let Provider::ClusterApi(resource) = &group.provider { resource.annotations.clone() } else { Vec::new() }
    };
    let (before, mut edited) = (annotations(group), group.clone());
    edits.iter().for_each(|edit| edit.apply(&mut edited));
    let changed = annotations(&edited).into_iter().filter(|one| !before.contains(one)).map(|one| (one.key, one.value));
    let max = plan
        .max
        .map(|max| ("cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size".into(), max.to_string().into()));
    changed.chain(max).collect()
}
