//! Event objects, of the core API and of `events.k8s.io`.

use serde::Deserialize;

use super::fact::{Fact, Instant, Record};
use super::wording;
use crate::model::workload::Id;
use crate::source::lenient::or_default;
use crate::source::{Doc, Error, Fields, Result, Sym};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    #[serde(alias = "regarding")]
    involved_object: Reference,
    reason: Sym,
    #[serde(alias = "note", deserialize_with = "or_default")]
    message: String,
    #[serde(alias = "deprecatedSource", deserialize_with = "or_default")]
    source: Source,
    #[serde(alias = "deprecatedFirstTimestamp")]
    first_timestamp: Option<String>,
    #[serde(alias = "deprecatedLastTimestamp")]
    last_timestamp: Option<String>,
    event_time: Option<String>,
    series: Option<Series>,
    metadata: Meta,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reference {
    kind: Sym,
    namespace: Sym,
    name: Sym,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Source {
    host: Sym,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Series {
    last_observed_time: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Meta {
    creation_timestamp: Option<String>,
}

pub fn is_one(fields: &Fields<'_>) -> bool {
    fields.has("involvedObject") || fields.has("regarding")
}

/// An Event that repeated is recorded at its first time and at its last.
pub fn read(doc: &Doc<'_>) -> Result<Vec<Record>> {
    let event: Event = doc.parse()?;
    let Reference { kind, namespace, name } = event.involved_object;
    let object = Id { namespace, name };
    let facts = wording::event(&kind, object, &event.reason, &event.message, event.source.host.non_empty());
    let time = |text: &Option<String>| Instant::parse(text.as_deref()?);
    let times = [&event.first_timestamp, &event.event_time, &event.last_timestamp, &event.metadata.creation_timestamp];
    let first = times.into_iter().find_map(time).ok_or_else(|| Error::at(&doc.origin, "this Event has no time"))?;
    let record = |at, fact: &Fact| Record { at, fact: fact.clone(), origin: doc.origin.clone() };
    let mut records: Vec<Record> = facts.iter().map(|fact| record(first, fact)).collect();
    if let Some(last) = time(&event.last_timestamp).filter(|last| last.second() > first.second()) {
        records.extend(facts.iter().map(|fact| record(last, fact)));
    }
    // A series keeps its first message, whatever the later ones said.
    if let (Some(series), [Fact::SchedulerRefused { .. }]) = (&event.series, &facts[..]) {
        records.extend(time(&series.last_observed_time).map(|last| record(last, &Fact::StillPending(object))));
    }
    Ok(records)
}
