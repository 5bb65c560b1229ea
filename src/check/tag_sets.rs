//! The full, correct set of autoscaler tags for each group.

use schemars::JsonSchema;
use serde::Serialize;

use super::drift;
use super::edit::GroupEdit;
use super::fix::Fix;
use super::fixes::{self, Dialect};
use super::malformed::is_malformed;
use crate::judge::Judge;
use crate::judge::group::GroupNodes;
use crate::model::group::{NodeGroup, Tag, Unknown};
use crate::model::resources::Resource;
use crate::provider::tags::{Meaning, TagLimit};
use crate::source::{Notice, Sym};

#[derive(Serialize, JsonSchema)]
pub struct TagSet {
    pub name: Sym,
    pub tags: std::collections::BTreeMap<Sym, Sym>,
    /// Tags that the group has and should not.
    pub remove: Vec<Sym>,
    pub summary: String,
    pub text: String,
}

pub fn of(judge: &Judge, dialect: Dialect, warnings: &mut Vec<Notice>) -> Vec<TagSet> {
    let mut sets = Vec::new();
    for group in judge.own_groups() {
        let definition = group.definition();
        if !group.is_tagged() {
            warnings.push(Notice::at(
                &definition.origin,
                format!("group \"{}\" takes no tags: its template is not made from them", definition.name),
            ));
            continue;
        }
        let edits = wanted(judge, group);
        warnings.extend(caveats(group, &edits));
        let Fix { summary, text, .. } = fixes::in_dialect(definition, &edits, dialect, judge.world.settings.version);
        let mut set = TagSet { name: definition.name, tags: Default::default(), remove: Vec::new(), summary, text };
        for edit in edits {
            match edit {
                GroupEdit::SetTag { key, value } => drop(set.tags.insert(key, value)),
                GroupEdit::RemoveTag { key } => set.remove.push(key),
                _ => {}
            }
        }
        sets.push(set);
    }
    sets
}

/// Every tag that the group should have, then the removal of those that it should not.
pub(super) fn wanted(judge: &Judge, group: &GroupNodes) -> Vec<GroupEdit> {
    let (definition, syntax) = (group.definition(), group.provider().tags());
    let is_built_in = |key: Sym| {
        let template = group.from_tags.as_ref().map(|template| &template.node);
        let is_platform =
            ["kubernetes.io/", "node.kubernetes.io/instance-type", "topology."].iter().any(|own| key.starts_with(own));
        is_platform && template.is_some_and(|node| node.labels.get(key) == group.real_label(key))
    };
    let labels = drift::notable_labels(judge, group).into_iter().filter(|(key, _)| !is_built_in(*key));
    let disk = drift::align_resource(group, Resource::EphemeralStorage);
    let repairs =
        definition.tags.iter().filter(|tag| is_malformed(group, tag)).flat_map(|tag| drift::corrected(group, tag));
    let mut ideal = NodeGroup::clone(definition);
    let has_disk = |definition: &NodeGroup| {
        definition.tags.iter().any(|tag| matches!(syntax.parse(tag), Meaning::Resource(Resource::EphemeralStorage, _)))
    };
    let edits = repairs
        .chain(drift::align_all(judge, group))
        .chain(drift::discovery_tags(judge, group))
        .chain(labels.map(|(key, value)| GroupEdit::label_tag(group, key, value)))
        .chain(drift::lasting_taints(judge, group).into_iter().map(|taint| GroupEdit::taint_tag(group, taint)));
    edits.for_each(|edit| edit.apply(&mut ideal));
    if let Some(disk) = disk
        && !has_disk(&ideal)
    {
        disk.apply(&mut ideal);
    }

    let is_ours = |key: Sym| {
        syntax.is_for_autoscaler(&key) || judge.world.settings.discovery.tags.iter().any(|(own, _)| *own == key)
    };
    ideal.tags.sort_by_key(|tag| tag.key);
    let kept = ideal
        .tags
        .iter()
        .filter(|tag| is_ours(tag.key) && !definition.has_unknown_part(tag))
        .map(|tag| GroupEdit::SetTag { key: tag.key, value: tag.value });
    let gone = definition
        .tags
        .iter()
        .filter(|tag| ideal.tag(&tag.key).is_none())
        .map(|tag| GroupEdit::RemoveTag { key: tag.key });
    kept.chain(gone).collect()
}

fn caveats(group: &GroupNodes, edits: &[GroupEdit]) -> Vec<Notice> {
    let (definition, mut caveats) = (group.definition(), Vec::new());
    let mut ideal = definition.clone();
    edits.iter().for_each(|edit| edit.apply(&mut ideal));
    if let Some(TagLimit { count, most, cloud }) = group.provider().tags().limit_reached(&ideal.tags) {
        let message = format!("group \"{}\" would have {count} tags, and {cloud} allows {most}", definition.name);
        caveats.push(
            Notice::at(&definition.origin, message).help("leave out the tags of labels that no workload selects"),
        );
    }
    let is_for_autoscaler = |tag: &&Tag| group.provider().tags().is_for_autoscaler(&tag.key);
    for tag in definition.tags.iter().filter(is_for_autoscaler).filter(|tag| definition.has_unknown_part(tag)) {
        let message =
            format!("part of the tag {} is unknown, so it is not in group \"{}\"'s set", tag.key, definition.name);
        caveats.push(Notice::at(&tag.origin, message).help("keep that tag as it is, or give the variables with --var"));
    }
    if group.member.is_none() && (definition.is_unknown(Unknown::Labels) || definition.is_unknown(Unknown::Taints)) {
        let message = format!(
            "the input does not show all labels and taints of group \"{}\", so its set may lack some",
            definition.name
        );
        caveats.push(Notice::at(&definition.origin, message));
    }
    caveats
}
