//! Node groups, from every format that defines them.
//!
//! Each document is read on its own into a `Part`. A group's facts are often spread over several, so they
//! are linked only once all are in.

mod aws;
mod aws_cli;
mod document;
mod merge;
mod user_data;

use std::sync::Arc;

use crate::model::group::{NodeGroup, Sourced, Tag};
use crate::model::instance::InstanceTypes;
use crate::settings::layer::Layer;
use crate::source::lenient::Pairs;
use crate::source::{Doc, Fields, File, Notice, Result, Sym};

/// What one document says about node groups.
pub enum Part {
    AwsCli(Vec<aws_cli::Item>),
    Document(Box<document::Document>),
}

#[derive(Clone, Default)]
pub struct Groups {
    /// In input order.
    pub groups: Vec<NodeGroup>,
    pub instance_types: InstanceTypes,
    /// The autoscaler's settings, from a `helm_release`.
    pub autoscaler: Option<Layer>,
    /// The cluster's minor version.
    pub cluster_version: Option<Sourced<u8>>,
    /// A plan's groups before the change.
    pub before: Option<Vec<NodeGroup>>,
}

/// None if this object is not about node groups.
pub fn read(doc: &Doc<'_>, fields: &Fields<'_>) -> Result<Option<Part>> {
    if document::is_one(fields) {
        return Ok(Some(Part::Document(Box::new(document::read(doc, fields)?))));
    }
    Ok(aws_cli::read(doc, fields)?.map(Part::AwsCli))
}

/// None unless this is a file of ours that is neither JSON nor YAML.
pub fn read_text(_file: &Arc<File>) -> Result<Option<Part>> {
    Ok(None)
}

pub fn assemble(parts: Vec<Part>, warnings: &mut Vec<Notice>) -> Result<Groups> {
    let mut out = Groups::default();
    let replies = aws_cli::Replies::new(parts.iter().flat_map(|part| match part {
        Part::AwsCli(items) => items.as_slice(),
        _ => &[],
    }));
    replies.add_instance_types(&mut out.instance_types);
    out.cluster_version = replies.cluster_version();

    // Each group keeps the position of its part, because documents are applied after all the rest.
    let mut groups = merge::Merged::default();
    for (position, part) in parts.iter().enumerate() {
        if let Part::AwsCli(items) = part {
            for item in items {
                if let Some(group) = replies.group(item, warnings) {
                    groups.add(position, group, warnings);
                }
            }
        }
    }
    for (position, part) in parts.iter().enumerate() {
        if let Part::Document(document) = part {
            groups.add_document(position, document, warnings)?;
        }
    }
    out.groups = groups.in_order();
    Ok(out)
}

/// A member that is a non-empty scalar, with its place.
fn sourced(fields: &Fields<'_>, key: &str) -> Option<Sourced<Sym>> {
    fields.text(key).map(|value| Sourced::new(value, &fields.origin.key(key)))
}

/// The members of a member; none where it is absent.
fn object<'a>(fields: &Fields<'a>, key: &str) -> Result<Fields<'a>> {
    fields.get(key).unwrap_or_else(|| Doc::new("null", fields.origin.key(key))).fields()
}

/// The items of a member; none where it is absent.
fn items<'a>(fields: &Fields<'a>, key: &str) -> Result<Vec<Doc<'a>>> {
    fields.get(key).map_or(Ok(Vec::new()), |list| list.items())
}

/// A member that is a list of objects.
fn objects<'a>(fields: &Fields<'a>, key: &str) -> Result<Vec<Fields<'a>>> {
    items(fields, key)?.iter().map(Doc::fields).collect()
}

/// A member that is a list of names.
fn names(fields: &Fields<'_>, key: &str) -> Result<Vec<Sourced<Sym>>> {
    items(fields, key)?.iter().map(|item| Ok(Sourced::new(item.parse()?, &item.origin))).collect()
}

/// A member that is a map of tags or labels.
fn tag_map(fields: &Fields<'_>, key: &str) -> Result<Vec<Tag>> {
    let origin = fields.origin.key(key);
    Ok(fields.parse::<Pairs>(key)?.iter().map(|&(key, value)| Tag::new(key, value, &origin.key(key))).collect())
}

/// A member that is a whole number.
fn number(fields: &Fields<'_>, key: &str) -> Result<Option<Sourced<u32>>> {
    let number: Option<crate::source::lenient::Int<u32>> = fields.parse(key)?;
    Ok(number.map(|number| Sourced::new(number.0, &fields.origin.key(key))))
}
