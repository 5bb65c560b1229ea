//! New tags as blocks, resources or arguments of their own.

use std::sync::LazyLock;

use regex::Regex;

use super::definition::Definition;
use crate::check::fixes::terraform::{asg_name, tag_resource_name};
use crate::model::group::{Format, TEMPLATE_TAG};
use crate::source::edit::{Edit, Spot, Value};
use crate::source::{Sym, quote};

const TAG_RESOURCE: &str = "aws_autoscaling_group_tag";

/// A `tag` block, the module's or Azure's argument, or for a managed group a resource.
pub(super) fn in_own_place(definition: &Definition<'_>, tags: &[(Sym, Sym)]) -> Option<Vec<Edit>> {
    let group = definition.group;
    let map = match definition.module {
        _ if group.format == Format::TerraformAzure => Some("tags"),
        Some(_) if group.managed.is_none() => Some("autoscaling_group_tags"),
        _ => None,
    };
    // A map's entry is merged last, and wins.
    if definition.has_any(tags) && map.is_none() {
        return None;
    }
    let add = |&(key, value): &(Sym, Sym)| {
        let tag = tag_arguments(Value::Text(key), Value::Text(value));
        match map {
            Some(map) => definition.arguments()?.set(&[map, key.as_str()], Value::Text(value)),
            None if group.managed.is_some() => tag_resource(definition, key, tag),
            None if definition.block.is_json() && is_asg(definition) => {
                definition.block.set(&["tag"], Value::List(vec![Value::Map(tag)]))
            }
            None => Some(asg(definition)?.add_block("tag", tag)),
        }
    };
    tags.iter().map(add).collect()
}

fn tag_resource(definition: &Definition<'_>, key: Sym, tag: Vec<(Sym, Value)>) -> Option<Edit> {
    let ((name, asg), file) = (names(definition, key)?, definition.block.ancestors().last()?);
    // Neither a Terragrunt unit nor a file of variables can hold a resource.
    if !["resource ", "module "].iter().any(|kind| definition.header.starts_with(kind))
        || file.get(&format!("resource {TAG_RESOURCE} {name}")).is_some()
    {
        return None;
    }
    if file.is_json() {
        let asg = ("autoscaling_group_name".into(), Value::text(format!("${{{asg}}}")));
        return file.set(&["resource", TAG_RESOURCE, &name], Value::Map(vec![asg, ("tag".into(), Value::Map(tag))]));
    }
    let entries = vec![("autoscaling_group_name".into(), Value::bare(asg)), ("tag".into(), Value::Block(tag))];
    Some(file.add_block(&format!("resource \"{TAG_RESOURCE}\" \"{name}\""), entries))
}

/// A name for a managed group's tag resource, and an expression for its ASG's name.
fn names(definition: &Definition<'_>, key: Sym) -> Option<(String, String)> {
    let Definition { group, module, block, .. } = definition;
    let (None, Some(call)) = (module, definition.call()) else {
        return Some((tag_resource_name(group, module.and_then(|module| module.key), key), asg_name(group, *module)));
    };
    // Of any other published module we do not know the outputs.
    let from = block.get("source")?;
    if !from.scalar().is_some_and(|from| from.contains("cloudposse/") && from.contains("eks-node-group")) {
        return None;
    }
    let own = &call[call.rfind("module.")?..];
    let asg = format!("{own}.eks_node_group_resources[0].autoscaling_groups[0].name");
    Some((tag_resource_name(group, Some(own["module.".len()..].into()), key), asg))
}

/// Whether the group's block takes `tag` blocks. The provider refuses them beside the old `tags` argument.
fn is_asg(definition: &Definition<'_>) -> bool {
    definition.header.starts_with("resource aws_autoscaling_group ") && definition.block.get("tags").is_none()
}

/// Such a block, in HCL.
fn asg<'a>(definition: &'a Definition<'_>) -> Option<&'a Spot> {
    if is_asg(definition) && definition.block.is_block() { Some(&definition.block) } else { None }
}

/// A block that takes a label's value from the variable that holds the labels, and so is true for every instance
/// and every caller.
pub(super) fn by_label_map(definition: &Definition<'_>, tags: &[(Sym, Sym)]) -> Vec<Vec<Edit>> {
    static LABELS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b(var|each\.value)\.\w*labels\b").expect("the pattern is valid"));
    let prefix = format!("{TEMPLATE_TAG}label/");
    let names: Option<Vec<&str>> = tags.iter().map(|(key, _)| key.as_str().strip_prefix(&prefix)).collect();
    let (Some(names), Some(asg)) = (names, asg(definition)) else { return Vec::new() };
    let mut maps: Vec<&str> = LABELS.find_iter(&asg.file.text).map(|found| found.as_str()).collect();
    maps.retain(|map| map.starts_with("var.") || asg.get("for_each").is_some());
    maps.sort_unstable();
    maps.dedup();
    let block = |map: &str, name: &str| {
        let each = format!("{{ for key, value in {map} : key => value if key == {} }}", quote::hcl(name));
        let key = Value::bare(format!("\"{prefix}${{tag.key}}\""));
        dynamic_tag(asg, each, tag_arguments(key, Value::bare("tag.value")))
    };
    maps.iter().map(|map| names.iter().map(|name| block(map, name)).collect()).collect()
}

/// A block that only this instance of a resource with `for_each` or `count` gets.
pub(super) fn for_this_instance(definition: &Definition<'_>, tags: &[(Sym, Sym)]) -> Option<Vec<Edit>> {
    let (asg, address) = (asg(definition)?, definition.group.address?);
    let (_, key) = address.strip_suffix(']')?.rsplit_once('[')?;
    let condition = match key.strip_prefix('"').and_then(|key| key.strip_suffix('"')) {
        Some(key) => format!("each.key == {}", quote::hcl(key)),
        None => format!("count.index == {}", key.parse::<u32>().ok()?),
    };
    let block = |&(key, value): &(Sym, Sym)| {
        dynamic_tag(asg, format!("{condition} ? [1] : []"), tag_arguments(Value::Text(key), Value::Text(value)))
    };
    Some(tags.iter().map(block).collect())
}

fn tag_arguments(key: Value, value: Value) -> Vec<(Sym, Value)> {
    vec![("key".into(), key), ("value".into(), value), ("propagate_at_launch".into(), Value::bare(false))]
}

fn dynamic_tag(asg: &Spot, each: String, content: Vec<(Sym, Value)>) -> Edit {
    let entries = vec![("for_each".into(), Value::bare(each)), ("content".into(), Value::Block(content))];
    asg.add_block("dynamic \"tag\"", entries)
}
