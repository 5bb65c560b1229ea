//! Tells what sort of recording a JSON or YAML document is, and reads it.

use super::fact::{Instant, Record};
use super::snapshot::{self, Snapshot};
use super::watch::Version;
use super::{Aged, Form, activity, event, log, status, visibility};
use crate::model::group::Sourced;
use crate::model::time::Time;
use crate::source::{Doc, Fields, Notice, Result, Sym};

/// One part of a structured file.
pub(super) enum Item {
    Records(Form, Vec<Record>),
    Version(Form, Box<Version>),
    Snapshot(Snapshot),
    Lines(log::Lines),
    /// A row of a table of Events.
    Aged(Aged),
    Unread(Form, Notice),
    /// Not a recording. It may say when a node group was defined.
    Other(Vec<Sourced<Time>>),
}

/// Whether an object is part of a recording. An Event is not counted here, since any dump may hold some.
pub fn is_one(doc: &Doc<'_>, fields: &Fields<'_>) -> bool {
    let is_recorded = |item: &Item| !matches!(item, Item::Other(_));
    !fields.has("kind")
        && !event::is_one(fields)
        && items(doc, None, false).is_ok_and(|found| found.iter().any(is_recorded))
}

pub(super) fn items(doc: &Doc<'_>, list_kind: Option<Sym>, is_top: bool) -> Result<Vec<Item>> {
    let each = |list: &Doc<'_>, kind| -> Result<Vec<Item>> {
        let found: Result<Vec<_>> = list.items()?.iter().map(|item| items(item, kind, false)).collect();
        Ok(found?.into_iter().flatten().collect())
    };
    if doc.is_null() {
        return Ok(Vec::new());
    }
    if doc.is_list() && is_top {
        return each(doc, None);
    }
    let fields = doc.fields()?;
    let records = |form, read: Result<Vec<Record>>| {
        read.map_or_else(|fault| Item::Unread(form, fault), |found| Item::Records(form, found))
    };
    if let Some(list) = fields.get("items").filter(|list| list.is_list() && is_top) {
        return each(&list, fields.text("kind"));
    }
    if let Some(list) = fields.get("Activities") {
        return Ok(list.items()?.iter().map(|entry| records(Form::Activities, activity::read(entry))).collect());
    }
    let watched = fields.text("type").zip(fields.get("object")).filter(|(_, object)| object.is_object());
    let (doc, fields) = match &watched {
        Some((_, object)) => (object, object.fields()?),
        None => (doc, fields),
    };
    let item = if event::is_one(&fields) {
        records(Form::Events, event::read(doc))
    } else if visibility::is_one(&fields) {
        records(Form::Visibility, visibility::read(doc))
    } else if activity::is_one(&fields) {
        records(Form::Activities, activity::read(doc))
    } else if let Some(body) = status::in_config_map(&fields) {
        records(Form::Status, status::read(&body, &fields.origin.keys("data.status")))
    } else if snapshot::is_one(&fields) {
        snapshot::read(&fields).map_or_else(|fault| Item::Unread(Form::Snapshot, fault), Item::Snapshot)
    } else if let Some((kind, _)) = &watched {
        match (kind.as_str(), Version::read(doc, None)) {
            ("BOOKMARK", _) => Item::Records(Form::Watch, Vec::new()),
            ("ERROR", _) => {
                Item::Unread(Form::Watch, Notice::at(&doc.origin, "the watch broke here, and may have missed changes"))
            }
            (_, Ok(Some(mut version))) => {
                version.is_deleted = *kind == "DELETED";
                Item::Version(Form::Watch, Box::new(version))
            }
            (_, Ok(None)) => Item::Records(Form::Watch, Vec::new()),
            (_, Err(fault)) => Item::Unread(Form::Watch, fault),
        }
    } else if let Some(lines) = log::exported(doc, &fields)? {
        Item::Lines(lines)
    } else {
        Version::read(doc, list_kind)?
            .map_or_else(|| Item::Other(dates(&fields)), |version| Item::Version(Form::Dump, Box::new(version)))
    };
    Ok(vec![item])
}

/// When a plan was made, and when AWS says that a group or launch template version was made or changed.
fn dates(fields: &Fields<'_>) -> Vec<Sourced<Time>> {
    let date = |fields: &Fields<'_>, key: &str| {
        Some(Sourced::new(Instant::parse(&fields.text(key)?)?.second(), &fields.origin.key(key)))
    };
    let mut dates = Vec::new();
    if fields.has("terraform_version") {
        dates.extend(date(fields, "timestamp"));
    }
    for (part, key) in
        [("AutoScalingGroups", "CreatedTime"), ("LaunchTemplateVersions", "CreateTime"), ("nodegroup", "modifiedAt")]
    {
        let entries = fields.get(part).map(|part| part.items().unwrap_or_else(|_| vec![part])).unwrap_or_default();
        dates.extend(entries.iter().filter_map(|entry| date(&entry.fields().ok()?, key)));
    }
    dates
}
