//! `terraform output -json`: any objects that carry autoscaler tags, whatever the outputs are called.

use serde::de::IgnoredAny;

use crate::input::groups::aws::{self, AUTOSCALER_TAG, Launch};
use crate::input::groups::document::{self, DEFAULT_MAX, Document};
use crate::input::groups::user_data::UserData;
use crate::input::groups::{items, names, number, sourced, tag_map};
use crate::model::group::{Format, NodeGroup, Tag, Unknown};
use crate::source::lenient::Pairs;
use crate::source::{Doc, Fields, Result, Sym};

/// Groups are looked for this many maps and lists deep.
const MAX_DEPTH: usize = 4;

const NAME: &[&str] = &["autoscaling_group_name", "asg_name", "name"];
const TAGS: &[&str] = &["autoscaling_group_tags", "asg_tags", "tag", "tags"];

pub fn read_outputs(doc: &Doc<'_>, fields: &Fields<'_>) -> Result<Option<Vec<Document>>> {
    if fields.has("kind") || fields.has("apiVersion") {
        return Ok(None);
    }
    let members = members(doc)?;
    let is_output =
        |doc: &Doc<'_>| doc.fields().is_ok_and(|it| ["sensitive", "type", "value"].iter().all(|key| it.has(key)));
    let is_whole = !members.is_empty() && members.iter().all(|(_, member)| is_output(member));
    let mut found = Vec::new();
    if is_whole {
        for value in members.iter().filter_map(|(_, output)| output.fields().ok()?.get("value")) {
            search(&value, None, MAX_DEPTH, &mut found)?;
        }
    } else {
        // `output -json NAME` prints a bare value. Other files have no mark either, so groups must be at the top.
        search(doc, None, 1, &mut found)?;
        if found.is_empty() || (found.len() != members.len() && first(fields, NAME).is_none()) {
            return Ok(None);
        }
    }
    // The fullest description of a group goes first, and the others are merged into it.
    found.sort_by_key(|summary| summary.sizes[1].is_none());
    Ok(Some(found))
}

fn members<'a>(doc: &Doc<'a>) -> Result<Vec<(Sym, Doc<'a>)>> {
    let fields = doc.fields()?;
    Ok(doc.parse::<Pairs<IgnoredAny>>()?.iter().filter_map(|(key, _)| Some((*key, fields.get(key)?))).collect())
}

fn first(fields: &Fields<'_>, keys: &[&'static str]) -> Option<&'static str> {
    keys.iter().copied().find(|key| fields.get(key).is_some())
}

/// `key` is what the map that holds `doc` calls it.
fn search(doc: &Doc<'_>, key: Option<Sym>, depth: usize, found: &mut Vec<Document>) -> Result<()> {
    if let Some((name, tags)) = key.zip(autoscaler_tags(doc)) {
        found.push(summary(name, tags, &Doc::new("null", doc.origin.clone()).fields()?)?);
    } else if doc.is_object() {
        let fields = doc.fields()?;
        let name = first(&fields, NAME).and_then(|key| fields.text(key)).or(key);
        match TAGS.iter().find_map(|key| autoscaler_tags(&fields.get(key)?)) {
            Some(tags) => found.extend(name.map(|name| summary(name, tags, &fields)).transpose()?),
            None if depth > 0 => {
                members(doc)?.iter().try_for_each(|(key, member)| search(member, Some(*key), depth - 1, found))?;
            }
            None => {}
        }
    } else if doc.is_list() && depth > 0 {
        doc.items()?.iter().try_for_each(|item| search(item, None, depth - 1, found))?;
    }
    Ok(())
}

/// A map of tags or a list of `{key, value}`, if the autoscaler reads any of them.
fn autoscaler_tags(doc: &Doc<'_>) -> Option<Vec<Tag>> {
    let tags: Vec<Tag> = if doc.is_list() {
        let tag = |item: &Doc<'_>| {
            let fields = item.fields().ok()?;
            let key = sourced(&fields, first(&fields, &["key", "Key"])?)?;
            let value = first(&fields, &["value", "Value"]).and_then(|key| fields.text(key));
            Some(Tag::new(key.value, value.unwrap_or_default(), &key.origin))
        };
        doc.items().ok()?.iter().map(tag).collect::<Option<_>>()?
    } else {
        doc.parse::<Pairs>().ok()?.iter().map(|&(key, value)| Tag::new(key, value, &doc.origin.key(key))).collect()
    };
    tags.iter().any(|tag| tag.key.starts_with(AUTOSCALER_TAG)).then_some(tags)
}

fn summary(name: Sym, tags: Vec<Tag>, fields: &Fields<'_>) -> Result<Document> {
    let size = |keys| first(fields, keys).map_or(Ok(None), |key| Ok(number(fields, key)?.map(|size| size.value)));
    let list = |keys| first(fields, keys).map_or(Ok(Vec::new()), |key| names(fields, key));
    let sizes =
        [size(&["min_size", "min"])?, size(&["max_size", "max"])?, size(&["desired_capacity", "desired_size"])?];
    let min = sizes[0].unwrap_or(0);
    let mut group = NodeGroup {
        name,
        format: Format::TerraformOutput,
        origin: fields.origin.clone(),
        min,
        max: sizes[1].unwrap_or(DEFAULT_MAX.max(min)),
        size: sizes[2].unwrap_or(min),
        instance_types: list(&["instance_types"])?,
        tags,
        ..NodeGroup::default()
    };
    aws::check_sizes(&group)?;
    aws::set_zones(&mut group, Some(list(&["availability_zones", "zones", "azs"])?));
    let script: String = fields.parse("user_data")?;
    let launch = Launch {
        instance_type: sourced(fields, "instance_type"),
        user_data: UserData::read(&script, &fields.origin.key("user_data")),
        ..Launch::unknown()
    };
    // User data that cannot be read shows as unknown labels and taints.
    aws::equip(&mut group, &launch, &mut Vec::new());
    if fields.get("labels").is_some() {
        group.machine.labels.extend(tag_map(fields, "labels")?);
        group.set_unknown(Unknown::Labels, false);
    }
    // Modules shape their taints in many ways; any but ours leaves them unknown.
    let taints =
        items(fields, "taints").and_then(|listed| listed.iter().map(document::taint).collect::<Result<Vec<_>>>());
    if let (Some(_), Ok(taints)) = (fields.get("taints"), taints) {
        group.machine.taints.extend(taints);
        group.set_unknown(Unknown::Taints, false);
    }
    group.machine.max_pods = number(fields, "max_pods")?.or(group.machine.max_pods);
    Ok(Document { group, sizes })
}
