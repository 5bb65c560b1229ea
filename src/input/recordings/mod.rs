//! Recordings of an incident: logs, watch streams, Events, the autoscaler's status and scaling activities.

mod activity;
mod clues;
mod event;
mod extent;
pub mod fact;
pub mod fault;
pub(super) mod log;
mod settings;
pub mod snapshot;
pub(super) mod status;
mod structured;
mod visibility;
pub mod watch;
pub(super) mod wording;
mod written;

use std::ops::RangeInclusive;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use self::fact::{Fact, Instant, Record, UNNAMED_POD};
use self::snapshot::Snapshot;
use self::watch::{Change, Version};
use super::kubernetes::Kubernetes;
use super::pasted::{Paste, Section};
use crate::model::gap::{Cause, Gap};
use crate::model::group::Sourced;
use crate::model::time::{Seconds, Time, wall_clock};
use crate::model::workload::Id;
use crate::source::{Doc, Fields, File, Notice, Origin, Result, Stream, Sym, read_chunks, split, split_stream};

#[derive(Default)]
pub struct Recordings {
    /// In order of time, as `changes` is.
    pub records: Vec<Record>,
    pub changes: Vec<Change>,
    pub snapshots: Vec<Snapshot>,
    /// Every flag that the log lists, defaults included.
    pub flags: Vec<Sourced<String>>,
    /// The stretches that a log of the autoscaler's loop covers.
    pub logged: Vec<RangeInclusive<Time>>,
    /// Whether there is a watch, so that an object without a later version has not changed.
    pub watches_nodes: bool,
    pub watches_pods: bool,
    /// When node groups were defined or changed, where their documents say.
    pub definitions: Vec<Sourced<Time>>,
    pub inputs: Vec<Coverage>,
    pub warnings: Vec<Notice>,
    pub gaps: Vec<Gap>,
}

/// How much of one file was understood.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    pub file: String,
    pub form: Form,
    /// Lines, objects or entries that told us something.
    pub used: usize,
    /// Those that were well formed and had no bearing.
    pub routine: usize,
    pub unread: usize,
    pub first_unread: Option<Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    Log,
    Watch,
    Dump,
    Events,
    Status,
    Snapshot,
    Activities,
    Visibility,
}

impl Coverage {
    /// `facts` is how many the item gave, or None if it could not be read.
    fn count(&mut self, facts: Option<usize>, origin: &Origin) {
        match facts {
            Some(0) => self.routine += 1,
            Some(_) => self.used += 1,
            None => {
                self.unread += 1;
                self.first_unread.get_or_insert_with(|| origin.clone());
            }
        }
    }
}

/// One part of a structured file.
enum Item {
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

/// What happened so many seconds before a table was printed: first and last, for an Event that repeated.
#[derive(Clone)]
pub struct Aged {
    pub ages: Vec<Seconds>,
    pub facts: Vec<Fact>,
    pub origin: Origin,
}

/// Takes the recordings out of any number of files.
#[derive(Default)]
pub struct Sorter {
    found: Recordings,
    /// With their positions in `found.inputs`. They wait for the other files, which may tell their year.
    logs: Vec<(usize, log::Lines)>,
    streams: Vec<Vec<Version>>,
    aged: Vec<Aged>,
}

/// A recording that is neither JSON nor YAML.
#[derive(Clone, Copy)]
pub enum TextForm {
    Log,
    Status,
}

/// The status is a ConfigMap's value, so a larger file is not searched for one.
const LARGEST_STATUS: usize = 2 << 20;

pub(super) fn text_form(file: &File) -> Option<TextForm> {
    let text = file.text.trim_start();
    if text.len() <= LARGEST_STATUS && status::bare(text).is_some() {
        return Some(TextForm::Status);
    }
    // An object may quote a log line, as a container's last message does.
    let is_object = opening(text).lines().any(|line| line.starts_with("apiVersion: ") || line.starts_with("kind: "));
    let is_structured =
        is_object || is_json(text) || text.starts_with("[{") || is_named(file, &[".yaml", ".yml", ".tfstate"]);
    (!is_structured && log::is_log(text)).then_some(TextForm::Log)
}

/// Whether an object is part of a recording. An Event is not counted here, since any dump may hold some.
pub(super) fn is_one(doc: &Doc<'_>, fields: &Fields<'_>) -> bool {
    let is_recorded = |item: &Item| !matches!(item, Item::Other(_));
    !fields.has("kind")
        && !event::is_one(fields)
        && items(doc, None, false).is_ok_and(|found| found.iter().any(is_recorded))
}

fn opening(text: &str) -> &str {
    &text[..text.floor_char_boundary(4096)]
}

fn is_json(text: &str) -> bool {
    let is_laid_out = opening(text).lines().take(5).any(|line| matches!(line.trim_end(), "{" | "["));
    is_laid_out || opening(text).contains("\"apiVersion\":")
}

fn is_named(file: &File, endings: &[&str]) -> bool {
    let name = file.name.to_lowercase();
    endings.iter().any(|end| name.trim_end_matches(".gz").ends_with(end))
}

impl Sorter {
    pub(super) fn take_text(&mut self, file: &Arc<File>, form: TextForm) -> Result<()> {
        let item = match form {
            TextForm::Log => Item::Lines(log::lines(file, 0..file.text.len())),
            TextForm::Status => {
                let body = status::bare(file.text.trim_start()).unwrap_or_default();
                Item::Records(Form::Status, status::read(body, &Origin::text(file, 0..0))?)
            }
        };
        self.add(file, vec![item], &[]);
        Ok(())
    }

    /// The other readers see its objects too.
    pub(super) fn take_paste(&mut self, paste: &Paste) {
        let (file, mut found) = (&paste.file, Vec::new());
        for section in &paste.sections {
            match section {
                Section::Log(range) => found.push(Item::Lines(log::lines(file, range.clone()))),
                Section::Remark(range) => {
                    let lines = log::lines(file, range.clone());
                    found.push(Item::Lines(lines.into_iter().filter(|(line, _)| line.is_some()).collect()));
                }
                Section::Event(row) => found.push(Item::Aged(row.clone())),
                Section::Status(body, origin) => found.push(match status::read(body, origin) {
                    Ok(records) => Item::Records(Form::Status, records),
                    Err(fault) => Item::Unread(Form::Status, fault),
                }),
                // What does not parse is for the ordinary reader to report.
                Section::Document(chunk) => found.extend(chunk.read(|doc| items(doc, None, true)).unwrap_or_default()),
                // Without its name it is only a spec, for the pod that its Events are about.
                Section::Described(object) if !object.is_named => {}
                Section::Described(object) => found.extend(items(&object.doc(), None, true).unwrap_or_default()),
                Section::Listed(_) | Section::Omission(_) | Section::Unread(_) => {}
            }
        }
        self.add(file, found, &[]);
    }

    /// A watch shows itself only across a whole file. Returns whether the file has something for the other readers too.
    pub(super) fn take_structured(&mut self, file: &Arc<File>) -> bool {
        if is_named(file, &[".tfstate"]) {
            return true;
        }
        let (name, text) = (file.name.to_lowercase(), file.text.trim_start());
        let mut gaps = Vec::new();
        let read = |chunk: &crate::source::Chunk| chunk.read(|doc| items(doc, chunk.list_kind, chunk.depth() == 0));
        let each = read_chunks(file, read).unwrap_or_else(|_| {
            let whole = split(file).map(|chunks| Stream { chunks, gaps: Vec::new() });
            let stream = whole.unwrap_or_else(|_| split_stream(file));
            gaps = stream.gaps;
            // What does not parse is for the ordinary reader to report.
            stream
                .chunks
                .par_iter()
                .map(|chunk| read(chunk).unwrap_or_else(|_| vec![Item::Other(Vec::new())]))
                .collect()
        });
        let items = each.into_iter().flatten().collect();
        let known = self.found.inputs.len();
        let has_more = self.add(file, items, &gaps);
        let is_recording = self.found.inputs.len() > known;
        let is_text = is_named(file, &[".log", ".txt", ".csv"]) || name.contains(".log.") || name.ends_with(".gz");
        let is_document = is_json(text)
            || text.starts_with(['{', '['])
            || text.contains("kind:")
            || is_named(file, &[".yaml", ".yml"]);
        if !is_recording && is_text && !is_document {
            self.found.gaps.push(Gap::in_file(&Origin::text(file, 0..0), Cause::NotARecording));
            return false;
        }
        has_more || !is_recording
    }

    fn add(&mut self, file: &File, items: Vec<Item>, gaps: &[Origin]) -> bool {
        let mut keys = FxHashSet::default();
        // Without --output-watch-events a watch is bare objects, and shows itself by repeating one.
        let repeats = items.iter().any(|item| matches!(item, Item::Version(_, version) if !keys.insert(version.key())));
        let (first, mut has_more) = (self.found.inputs.len(), false);
        let (mut versions, mut lines) = (Vec::new(), Vec::new());
        let Recordings { inputs, records, snapshots, warnings, definitions, watches_nodes, watches_pods, .. } =
            &mut self.found;
        let mut coverage = |form: Form| {
            (first..inputs.len()).find(|at| inputs[*at].form == form).unwrap_or_else(|| {
                inputs.push(Coverage {
                    file: file.name.clone(),
                    form,
                    used: 0,
                    routine: 0,
                    unread: 0,
                    first_unread: None,
                });
                inputs.len() - 1
            })
        };
        let mut counts: Vec<(usize, Option<usize>, Origin)> = Vec::new();
        for item in items {
            match item {
                Item::Records(form, found) => {
                    counts.push((coverage(form), Some(found.len()), Origin::default()));
                    records.extend(found);
                }
                Item::Version(form, version) => {
                    let is_watch = form == Form::Watch || repeats || !gaps.is_empty();
                    counts.push((
                        coverage(if is_watch { Form::Watch } else { Form::Dump }),
                        Some(1),
                        Origin::default(),
                    ));
                    *watches_nodes |= is_watch && version.is_node;
                    *watches_pods |= is_watch && !version.is_node;
                    has_more |= !is_watch;
                    versions.push(*version);
                }
                Item::Snapshot(snapshot) => {
                    counts.extend(
                        snapshot.templates.iter().map(|_| (coverage(Form::Snapshot), Some(1), Origin::default())),
                    );
                    coverage(Form::Snapshot);
                    snapshots.push(snapshot);
                }
                Item::Lines(more) => lines.extend(more),
                Item::Aged(row) => {
                    counts.push((coverage(Form::Events), Some(row.facts.len()), Origin::default()));
                    self.aged.push(row);
                }
                Item::Unread(form, fault) => {
                    counts.push((coverage(form), None, fault.origin.clone().unwrap_or_default()));
                    warnings.push(Notice { message: format!("passed over an entry: {}", fault.message), ..fault });
                }
                Item::Other(dates) => {
                    has_more = true;
                    definitions.extend(dates);
                }
            }
        }
        if !lines.is_empty() {
            self.logs.push((coverage(Form::Log), lines));
            has_more = false;
        }
        counts.iter().for_each(|(at, facts, origin)| inputs[*at].count(*facts, origin));
        if let Some(input) = inputs.get_mut(first) {
            gaps.iter().for_each(|gap| input.count(None, gap));
            let message = "part of this stream is cut off or is not JSON; every whole object was read";
            warnings.extend(gaps.first().map(|gap| Notice::at(gap, message)));
        }
        self.streams.push(versions);
        has_more && gaps.is_empty()
    }

    /// `base` is what the ordinary reader found, and `near` a time that the user gave.
    pub fn finish(self, base: &Kubernetes, near: Option<Time>) -> Result<Recordings> {
        let (Self { mut found, logs, streams, aged }, given) = (self, near);
        let recorded = found
            .records
            .iter()
            .map(|record| record.at.second())
            .chain(found.snapshots.iter().map(|snapshot| snapshot.at));
        let near = near.or_else(|| recorded.chain(streams.iter().flatten().filter_map(Version::newest)).max());
        let mut inputs = std::mem::take(&mut found.inputs);
        logs.into_iter().for_each(|(at, lines)| found.add_log(lines, &mut inputs[at], near));
        for input in &inputs {
            if let Some(first) = &input.first_unread {
                found.gaps.push(Gap::in_file(first, Cause::UnreadEntries));
            }
        }
        found.inputs = inputs;
        found.add_aged(aged, given, near);
        found.records.sort_by_key(|record| record.at);
        found.changes = watch::changes(streams, &found.records, base)?;
        found.imply_pending_pod();
        Ok(found)
    }
}

impl Recordings {
    /// Groups are skipped only for a pod, whose own line a filter or a low verbosity may have left out.
    fn imply_pending_pod(&mut self) {
        let names_pod = |record: &Record| {
            matches!(
                record.fact,
                Fact::Unschedulable(_)
                    | Fact::TemplateRefused { .. }
                    | Fact::NoScaleUp { .. }
                    | Fact::SchedulerRefused { .. }
            )
        };
        if self.records.iter().any(names_pod) || self.changes.iter().any(|change| change.object.pod().is_some()) {
            return;
        }
        let fact = Fact::Unschedulable(Id { name: UNNAMED_POD.into(), ..Id::default() });
        for record in std::mem::take(&mut self.records) {
            if matches!(record.fact, Fact::Skipped { .. }) {
                self.records.push(Record { fact: fact.clone(), ..record.clone() });
            }
            self.records.push(record);
        }
    }

    /// Ages count back from the time that the user `given`, or else from the `newest` in the other recordings.
    fn add_aged(&mut self, rows: Vec<Aged>, given: Option<Time>, newest: Option<Time>) {
        let newest = self.records.iter().map(|record| record.at.second()).max().max(newest);
        let now = given.or(newest).unwrap_or(log::NO_YEAR);
        if let (None, Some(row)) = (given, rows.iter().find(|row| !row.facts.is_empty())) {
            let message = format!("these Events have only ages, which are counted back from {}", wall_clock(now));
            self.warnings.push(Notice::at(&row.origin, message).help("say when they were printed with --now"));
        }
        for Aged { ages, facts, origin } in rows {
            for age in ages {
                let at = Instant::at(now - age).last_of_second();
                self.records.extend(facts.iter().map(|fact| Record { at, fact: fact.clone(), origin: origin.clone() }));
            }
        }
    }
}

fn items(doc: &Doc<'_>, list_kind: Option<Sym>, is_top: bool) -> Result<Vec<Item>> {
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
