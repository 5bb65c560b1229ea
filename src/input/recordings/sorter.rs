//! Finds the recordings among the files, and puts them in order of time.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::item::{Item, items};
use super::watch::{self, Version};
use super::{Aged, Coverage, Form, Recordings, log, silence_on_scale_down, status};
use crate::input::kubernetes::Kubernetes;
use crate::input::pasted::{Paste, Section};
use crate::model::gap::{Cause, Gap};
use crate::model::time::Time;
use crate::source::{File, Notice, Origin, Result, Stream, read_chunks, split, split_stream};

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

pub fn text_form(file: &File) -> Option<TextForm> {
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
    pub(in crate::input) fn take_text(&mut self, file: &Arc<File>, form: TextForm) -> Result<()> {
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
    pub(in crate::input) fn take_paste(&mut self, paste: &Paste) {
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
    pub(in crate::input) fn take_structured(&mut self, file: &Arc<File>) -> bool {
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
        found.warnings.extend(silence_on_scale_down(&found.records));
        Ok(found)
    }
}
