//! Our own `kind: NodeGroup`: a whole group in a few lines, or the facts that another source lacks.

use serde::de::IgnoredAny;

use super::{aws, items, names, number, sourced, tag_map};
use crate::model::group::{Machine, NodeGroup, Sourced, Unknown, expand_tag_key};
use crate::model::taint::Taint;
use crate::source::lenient::Pairs;
use crate::source::{Doc, Error, Fields, Result, Sym};

const API_VERSION: &str = "fromzero/v1";
pub const DEFAULT_MAX: u32 = 10;

const FIELDS: &[&str] = &[
    "apiVersion",
    "kind",
    "name",
    "address",
    "instanceType",
    "instanceTypes",
    "zones",
    "min",
    "max",
    "size",
    "tags",
    "labels",
    "taints",
    "maxPods",
    "diskGiB",
];

pub struct Document {
    /// What the document leaves out is listed as unknown here.
    pub group: NodeGroup,
    /// The minimum, maximum and desired sizes, where they are written.
    pub sizes: [Option<u32>; 3],
}

/// Other projects have a `NodeGroup` kind too, under their own API version.
pub fn is_one(fields: &Fields<'_>) -> bool {
    fields.text("kind").is_some_and(|kind| kind == "NodeGroup")
        && fields.text("apiVersion").is_none_or(|version| version.starts_with("fromzero"))
}

pub fn read(doc: &Doc<'_>, fields: &Fields<'_>) -> Result<Document> {
    refuse_other_fields(doc, "a NodeGroup", FIELDS)?;
    if let Some(version) = sourced(fields, "apiVersion").filter(|version| version.value != API_VERSION) {
        return Err(Error::at(&version.origin, format!("a NodeGroup's apiVersion is {API_VERSION}")));
    }
    let name = sourced(fields, "name").or_else(|| sourced(fields, "address"));
    let name = name.ok_or_else(|| Error::at(&doc.origin, "a NodeGroup needs a name or an address"))?;
    let mut instance_types = names(fields, "instanceTypes")?;
    if let Some(one) = fields.get("instanceType") {
        if !instance_types.is_empty() {
            return Err(Error::at(&one.origin, "give instanceType or instanceTypes, not both"));
        }
        instance_types.push(Sourced::new(one.parse()?, &one.origin));
    }
    let mut tags = tag_map(fields, "tags")?;
    tags.iter_mut().for_each(|tag| tag.key = expand_tag_key(tag.key));
    let sizes = [number(fields, "min")?, number(fields, "max")?, number(fields, "size")?];
    let sizes = sizes.map(|size| size.map(|size| size.value));
    let min = sizes[0].unwrap_or(0);
    let size = sizes[2].unwrap_or(min);
    let mut group = NodeGroup {
        name: name.value,
        address: fields.text("address"),
        origin: name.origin,
        min,
        max: sizes[1].unwrap_or(DEFAULT_MAX.max(size)),
        size,
        instance_types,
        zones: names(fields, "zones")?,
        tags,
        machine: Machine {
            labels: tag_map(fields, "labels")?,
            taints: items(fields, "taints")?.iter().map(taint).collect::<Result<_>>()?,
            max_pods: number(fields, "maxPods")?,
            disk_gib: number(fields, "diskGiB")?,
            ..Machine::default()
        },
        ..NodeGroup::default()
    };
    aws::check_sizes(&group)?;
    for (fact, key) in [(Unknown::Labels, "labels"), (Unknown::Taints, "taints"), (Unknown::Tags, "tags")] {
        group.set_unknown(fact, !fields.has(key));
    }
    group.set_unknown(Unknown::Zones, group.zones.is_empty());
    group.set_unknown(Unknown::InstanceTypes, group.instance_types.is_empty());
    Ok(Document { group, sizes })
}

fn refuse_other_fields(doc: &Doc<'_>, what: &str, known: &[&str]) -> Result<()> {
    match doc.parse::<Pairs<IgnoredAny>>()?.iter().find(|(key, _)| !known.contains(&key.as_str())) {
        Some((key, _)) => Err(Error::at(&doc.origin.key(*key), format!("{what} has no field \"{key}\""))
            .help(format!("its fields are {}", known.join(", ")))
            .suggest(key, known)),
        None => Ok(()),
    }
}

pub fn taint(item: &Doc<'_>) -> Result<Sourced<Taint>> {
    let taint = if item.is_object() {
        refuse_other_fields(item, "a taint", &["key", "value", "effect"])?;
        item.parse()?
    } else {
        Taint::parse(&item.parse::<Sym>()?).map_err(|cause| Error::at(&item.origin, cause))?
    };
    Ok(Sourced::new(taint, &item.origin))
}
