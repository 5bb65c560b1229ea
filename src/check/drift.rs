//! Where a group's tags and its real nodes disagree, and the tags that real nodes would back.

use super::edit::GroupEdit;
use super::malformed::{OPTION_NAMES, is_malformed, meant};
use crate::autoscaler::templates::{is_lifted_after_boot, is_stripped};
use crate::judge::Judge;
use crate::judge::group::GroupNodes;
use crate::model::group::{Tag, Unknown};
use crate::model::labels::HOSTNAME;
use crate::model::node::Node;
use crate::model::resources::Resource;
use crate::model::taint::Taint;
use crate::provider::tags::{Meaning, Section};
use crate::source::{Sym, did_you_mean};

/// Labels that tools put on nodes for their own use. They need a tag only once a workload selects them.
const TOOL_LABELS: &[&str] =
    &["eks.amazonaws.com/", "alpha.eksctl.io/", "kops.k8s.io/", "node-role.kubernetes.io/node", "node-lifecycle"];

/// None too for a group that has no tags.
fn template(group: &GroupNodes) -> Option<&Node> {
    if group.is_tagged() { group.from_tags.as_ref().map(|template| &*template.node) } else { None }
}

fn meanings(group: &GroupNodes) -> impl Iterator<Item = (&Tag, Meaning)> {
    group.definition().tags.iter().map(|tag| (tag, group.provider().tags().parse(tag)))
}

/// The labels that every real node has and that are worth a tag.
pub fn notable_labels(judge: &Judge, group: &GroupNodes) -> Vec<(Sym, Sym)> {
    let own = || group.definition().stated_labels();
    let is_own =
        |key: Sym| own().any(|label| label.key == key) && !TOOL_LABELS.iter().any(|tool| key.starts_with(tool));
    let labels = group.real[0].labels.iter().filter(|(key, _)| *key != *HOSTNAME && group.real_label(*key).is_some());
    labels.filter(|(key, _)| is_own(*key) || judge.demands.labels.contains(key)).collect()
}

pub fn missing_labels(judge: &Judge, group: &GroupNodes) -> Vec<(Sym, Sym)> {
    let Some(template) = template(group) else { return Vec::new() };
    let is_tagged =
        |key: Sym| meanings(group).any(|(_, meaning)| matches!(meaning, Meaning::Label(own, _) if own == key));
    let mut labels = notable_labels(judge, group);
    labels.retain(|(key, value)| {
        template.labels.get(*key) != Some(*value) && !template.may_have_label(*key) && !is_tagged(*key)
    });
    labels
}

/// Whether no node that the group boots can have this label.
pub fn rules_out_label(group: &GroupNodes, key: Sym, value: Sym) -> bool {
    group.real.iter().all(|node| node.labels.get(key) != Some(value) && !node.may_have_label(key))
}

/// Whether no node that the group boots can have this taint.
pub fn rules_out_taint(group: &GroupNodes, taint: Taint) -> bool {
    let real = &group.real[0];
    !real.doubts.taints && !real.taints.contains(&taint)
}

/// Label tags that reach the template and that no real node backs.
pub fn unbacked_labels(group: &GroupNodes) -> Vec<(&Tag, Sym)> {
    let unbacked = |(tag, meaning)| match meaning {
        Meaning::Label(key, value) if template(group)?.labels.get(key) == Some(value) => {
            (rules_out_label(group, key, value) && !is_malformed(group, tag)).then_some((tag, key))
        }
        _ => None,
    };
    meanings(group).filter_map(unbacked).collect()
}

/// Lasting taints that keep pods off the real node and that the template lacks.
pub fn missing_taints(judge: &Judge, group: &GroupNodes) -> Vec<Taint> {
    let Some(template) = template(group).filter(|template| !template.doubts.taints) else { return Vec::new() };
    let mut taints = lasting_taints(judge, group);
    taints.retain(|taint| !template.taints.contains(taint));
    taints
}

pub fn lasting_taints(judge: &Judge, group: &GroupNodes) -> Vec<Taint> {
    let lasts = |taint: &&Taint| taint.effect.blocks_scheduling() && !is_stripped(taint.key, &judge.world.settings);
    group.settled[0].taints.iter().filter(lasts).copied().collect()
}

/// Taint tags that keep pods off the template and that no real node backs.
pub fn unbacked_taints(group: &GroupNodes) -> Vec<(&Tag, Taint)> {
    let unbacked = |(tag, meaning)| match meaning {
        Meaning::Taint(taint) if taint.effect.blocks_scheduling() && template(group)?.taints.contains(&taint) => {
            (rules_out_taint(group, taint) && !is_malformed(group, tag)).then_some((tag, taint))
        }
        _ => None,
    };
    meanings(group).filter_map(unbacked).collect()
}

/// Makes the template say what real nodes do about one label.
pub fn align_label(group: &GroupNodes, key: Sym) -> Option<GroupEdit> {
    let tag = meanings(group).find(|(_, meaning)| matches!(meaning, Meaning::Label(own, _) if *own == key));
    let removal = || tag.map(|(tag, _)| GroupEdit::RemoveTag { key: tag.key });
    match group.real_label(key) {
        Some(value) if key != *HOSTNAME => Some(GroupEdit::label_tag(group, key, value)),
        _ => removal(),
    }
}

/// Makes the template say what real nodes do about the taints with one key.
pub fn align_taint(judge: &Judge, group: &GroupNodes, key: Sym) -> Option<GroupEdit> {
    if is_lifted_after_boot(key, &judge.world.settings) && group.real[0].has_taint(&key) {
        return Some(GroupEdit::StartupTaintFlag { key });
    }
    let tag = meanings(group).find(|(_, meaning)| matches!(meaning, Meaning::Taint(own) if own.key == key));
    let removal = || tag.map(|(tag, _)| GroupEdit::RemoveTag { key: tag.key });
    group.real[0]
        .taints
        .iter()
        .find(|taint| taint.key == key)
        .map(|taint| GroupEdit::taint_tag(group, *taint))
        .or_else(removal)
}

pub fn align_resource(group: &GroupNodes, resource: Resource) -> Option<GroupEdit> {
    group
        .real_amount(resource)
        .filter(|amount| *amount > 0)
        .map(|amount| GroupEdit::resource_tag(group, resource, amount))
}

/// Replaces the tag with what was meant if real nodes would back that, and else only removes it.
pub fn corrected(group: &GroupNodes, tag: &Tag) -> Vec<GroupEdit> {
    let syntax = group.provider().tags();
    let replacement = match meant(group, tag) {
        Some(Meaning::Label(key, value)) if !rules_out_label(group, key, value) => {
            Some(GroupEdit::label_tag(group, key, value))
        }
        Some(Meaning::Label(key, _)) => group.real_label(key).map(|value| GroupEdit::label_tag(group, key, value)),
        Some(Meaning::Taint(taint)) if !rules_out_taint(group, taint) => Some(GroupEdit::taint_tag(group, taint)),
        Some(Meaning::Resource(resource, amount)) => Some(GroupEdit::resource_tag(
            group,
            resource,
            group.real_amount(resource).map_or(amount, |real| real.min(amount)),
        )),
        Some(Meaning::Option(_)) => syntax.intended(&tag.key).map(|(_, name)| GroupEdit::SetTag {
            key: syntax.key(Section::Options, did_you_mean(&name, OPTION_NAMES).unwrap_or(&name)),
            value: tag.value.trim().into(),
        }),
        _ => None,
    };
    let is_in_place = matches!(replacement, Some(GroupEdit::SetTag { key, .. }) if key == tag.key);
    let mut edits = if is_in_place { Vec::new() } else { vec![GroupEdit::RemoveTag { key: tag.key }] };
    edits.extend(replacement);
    edits
}

/// Every edit that the label and taint tags need.
pub fn align_all(judge: &Judge, group: &GroupNodes) -> Vec<GroupEdit> {
    let labels = missing_labels(judge, group).into_iter().map(|(key, _)| key);
    let labels = labels.chain(unbacked_labels(group).into_iter().map(|(_, key)| key));
    let taints =
        missing_taints(judge, group).into_iter().chain(unbacked_taints(group).into_iter().map(|(_, taint)| taint));
    let taints = taints.filter_map(|taint| align_taint(judge, group, taint.key));
    labels.filter_map(|key| align_label(group, key)).chain(taints).collect()
}

/// The tags that the autoscaler needs to discover the group.
pub fn discovery_tags(judge: &Judge, group: &GroupNodes) -> Vec<GroupEdit> {
    let lacking = group.provider().missing_for_discovery(group.definition(), &judge.world.settings.discovery);
    let usual = |key: Sym| Sym::new(if key.ends_with("/enabled") { "true" } else { "owned" });
    lacking
        .into_iter()
        .map(|(key, value)| GroupEdit::SetTag { key, value: value.non_empty().unwrap_or_else(|| usual(key)) })
        .collect()
}

/// Whether the input shows what labels the real nodes get.
pub fn knows_labels(group: &GroupNodes) -> bool {
    !group.definition().is_unknown(Unknown::Labels) || group.member.is_some()
}
