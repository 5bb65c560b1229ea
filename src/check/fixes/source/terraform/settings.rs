//! Sizes, labels, and the tags that are written already.

use super::definition::{Definition, only_block};
use super::entries::entry_of;
use crate::check::fixes::Plan;
use crate::check::fixes::terraform::argument_names;
use crate::model::group::{Format, NodeGroup, Provider, Tag};
use crate::source::Sym;
use crate::source::edit::{Edit, Spot, Value};

const LABELS_FLAG: &str = "--node-labels=";

/// None if one of them cannot be made.
pub(super) fn all_but_new_tags(definition: &Definition<'_>, plan: &Plan) -> Option<Vec<Edit>> {
    let (group, mut edits) = (definition.group, Vec::new());
    if let Some(max) = plan.max {
        edits.push(set_max(definition, max)?);
    }
    if plan.suspends_rebalance {
        let processes = Value::List(vec![Value::text("AZRebalance")]);
        edits.push(definition.arguments()?.set(&["suspended_processes"], processes)?);
    }
    for &(key, value) in &plan.labels {
        let places =
            [as_argument(definition, key, value), beside_label(group, key, value), in_user_data(group, key, value)];
        // The nodes of other callers, or of other values that a loop is given, may not be meant to have it.
        let is_own = |edit: &Edit| !definition.is_shared(std::slice::from_ref(edit)) && !edit.spot.is_in_loop();
        edits.push(places.into_iter().flatten().find(is_own)?);
    }
    for key in &plan.remove {
        let stray = || group.stray_tags.iter().map(|(_, tag)| tag).find(|tag| tag.key == *key);
        let entry = entry_of(group.tag(key).or_else(stray)?)?;
        let resource = entry.parent().filter(is_tag_resource);
        edits.push(resource.unwrap_or(entry).remove());
    }
    for (key, value) in &plan.set {
        if let Some(entry) = group.tag(key).and_then(entry_of) {
            let path: &[&str] = if entry.get("key").is_some() { &["value"] } else { &[] };
            edits.push(entry.set(path, Value::Text(*value))?);
        }
    }
    Some(edits)
}

fn set_max(definition: &Definition<'_>, max: u32) -> Option<Edit> {
    let own = definition.arguments()?;
    let (sizes, name) = match &definition.group.provider {
        Provider::Gke(pool) => {
            let name = if pool.has_total_limits { "total_max_node_count" } else { "max_node_count" };
            (only_block(own.get("autoscaling")?), name)
        }
        // Any other has its sizes in tags.
        Provider::Azure(azure) if azure.pool.as_ref().is_some_and(|pool| pool.is_autoscaled) => (own, "max_count"),
        Provider::Azure(_) => return None,
        _ => (own.get("scaling_config").map_or(own, only_block), argument_names(definition.module).0),
    };
    sizes.set(&[name], Value::bare(max))
}

/// None for a group that has its labels in user data.
fn as_argument(definition: &Definition<'_>, key: Sym, value: Sym) -> Option<Edit> {
    let (group, own) = (definition.group, definition.arguments()?);
    let (holder, name) = match &group.provider {
        Provider::Azure(azure) if azure.pool.is_some() => (own, "node_labels"),
        _ if group.format == Format::TerraformGke => (only_block(own.get("node_config")?), "labels"),
        _ if group.managed.is_some() => (own, argument_names(definition.module).1),
        _ => return None,
    };
    holder.set(&[name, key.as_str()], Value::Text(value))
}

/// In a literal map that has another of the group's labels. One that feeds user data is found beside the group's tags
/// or its instance type.
fn beside_label(group: &NodeGroup, key: Sym, value: Sym) -> Option<Edit> {
    let types = group.instance_types.iter().map(|name| &name.origin);
    let origins = group.stated_labels().chain(&group.tags).map(|tag| &tag.origin).chain(types);
    let around = origins.filter_map(Spot::of).flat_map(|spot| spot.ancestors().skip(1).take(2));
    let has_label = |map: &Spot| {
        let is_there = |label: &Tag| map.get(&label.key).is_some_and(|own| own.scalar() == Some(label.value.as_str()));
        map.is_map() && map.key().is_some_and(|name| name.ends_with("labels")) && group.stated_labels().any(is_there)
    };
    around.flat_map(|spot| spot.items()).find(has_label)?.set(&[key.as_str()], Value::Text(value))
}

/// At the start of the kubelet's list of labels, where that is written out in a string.
fn in_user_data(group: &NodeGroup, key: Sym, value: Sym) -> Option<Edit> {
    let needs_no_quotes = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    if !key.chars().chain(value.chars()).all(needs_no_quotes) {
        return None;
    }
    group.machine.labels.iter().find_map(|label| {
        let text = Spot::of(&label.origin)?;
        let is_unquoted = text.text().split_once(LABELS_FLAG)?.1.starts_with(|c| needs_no_quotes(c) || c == '$');
        if is_unquoted { text.insert_after(LABELS_FLAG, &format!("{key}={value},")) } else { None }
    })
}

fn is_tag_resource(block: &Spot) -> bool {
    block.key().is_some_and(|key| key.starts_with("resource aws_autoscaling_group_tag "))
}
