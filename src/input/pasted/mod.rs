//! Text as people paste it: `kubectl describe`, tables of Events, `kubectl cluster-info dump`, and whole issues or chat
//! messages that hold these, log lines and manifests.

mod cut;
mod events;
mod node;
mod outline;
mod pod;

use std::ops::Range;
use std::sync::Arc;

use super::recordings::{Aged, status};
use super::table::recognise;
use super::{Document, Reader};
use crate::model::gap::{Cause, Gap};
use crate::source::{Chunk, Doc, File, Notice, Oddities, Origin, Result};

/// A file shows that it is pasted text within this many bytes.
const OPENING: usize = 1 << 20;

/// What `kubectl cluster-info dump` prints above each container's log.
const BANNER: &str = "==== START logs for ";

/// No line of valid JSON or YAML opens with one of these.
const SIGNS: &[&str] = &["Node-Selectors:", "System Info:", "Allocatable:", "LAST SEEN ", "NAMESPACE ", "$ kubectl "];

pub(super) struct Paste {
    pub file: Arc<File>,
    pub sections: Vec<Section>,
}

pub(super) enum Section {
    /// JSON or YAML.
    Document(Chunk),
    Described(Described),
    /// What a description leaves out, whether or not a verdict turns on it.
    Omission(Gap),
    /// A pod in the table of a described node.
    Listed(Described),
    Event(Aged),
    Status(String, Origin),
    Log(Range<usize>),
    /// Prose, which may quote log lines.
    Remark(Range<usize>),
    Unread(Origin),
}

/// An object as the API would have given it, as far as its description tells.
pub(super) struct Described {
    json: String,
    /// False for a pod whose name was cut off.
    pub is_named: bool,
    origin: Origin,
}

impl Described {
    pub fn doc(&self) -> Doc<'_> {
        Doc::new(&self.json, self.origin.clone())
    }
}

pub(super) fn read(file: &Arc<File>) -> Option<Paste> {
    is_one(file).then(|| Paste { file: file.clone(), sections: cut::sections(file) })
}

pub(super) fn is_one(file: &File) -> bool {
    let name = file.name.trim_end_matches(".gz");
    if [".tf", ".tfvars", ".tfstate", ".hcl", ".toml"].iter().any(|ending| name.ends_with(ending)) {
        return false;
    }
    let mut banners = memchr::memmem::find_iter(file.text.as_bytes(), BANNER);
    if banners.any(|at| at == 0 || file.text.as_bytes()[at - 1] == b'\n') {
        return true;
    }
    let lines = || file.text[..file.text.floor_char_boundary(OPENING)].lines();
    // The JSON reader takes a fence around one document by itself.
    let is_sign = |line: &str| {
        SIGNS.iter().any(|sign| line.starts_with(sign)) || (line.starts_with("```") && !name.ends_with(".json"))
    };
    let is_structured = [".json", ".yaml", ".yml"].iter().any(|ending| name.ends_with(ending))
        || opens_as_json(&file.text)
        || lines().any(|line| line.starts_with("apiVersion:") || line.starts_with("kind:"));
    if is_structured {
        // A string in YAML may hold anything, but only indented.
        let is_log_line = |line: &str| {
            line.starts_with('I') && line.get(1..5).is_some_and(|day| day.parse::<u16>().is_ok()) && line.contains("] ")
        };
        return lines()
            .any(|line| is_sign(line) || is_log_line(line) || line.starts_with("  Type  ") && line.contains("Age"));
    }
    let quotes_status = || file.text.contains(status::TEXT_HEADING) && status::bare(file.text.trim_start()).is_none();
    lines()
        .map(|line| cut::unquoted(line).trim_start())
        .any(|line| is_sign(line) || line.ends_with("```") || events::is_row(line))
        || quotes_status()
}

/// A chat message opens with a bracket too, around its time.
fn opens_as_json(text: &str) -> bool {
    let text = text.trim_start();
    text.strip_prefix('[').unwrap_or(text).trim_start().starts_with(['{', '[', ']'])
}

impl Reader {
    /// A snippet that cannot be read is a gap and no error, since people cut out what they take to be beside the point.
    pub(super) fn read_paste(&mut self, paste: &Paste) {
        if let Some(sorter) = &mut self.sorter {
            sorter.take_paste(paste);
        }
        let (mut has_objects, mut recording) = (false, None);
        let (namespace, kinds, mut oddities) = (self.namespace, self.rest.kinds.clone(), Oddities::default());
        let read = |doc: &Doc<'_>| recognise(doc, None, namespace, &kinds, 0);
        for section in &paste.sections {
            match section {
                Section::Document(chunk) => {
                    has_objects |= self.add_snippet(chunk.read_and_warn(&mut oddities, read), chunk.start())
                }
                Section::Described(object) => has_objects |= self.add_snippet(read(&object.doc()), &object.origin),
                // In a replay the node enters at its own time, and these pods have none.
                Section::Listed(_) if self.sorter.is_some() => {}
                Section::Listed(pod) => {
                    self.add_snippet(read(&pod.doc()), &pod.origin);
                    self.add(Document::gap(Gap::in_file(&pod.origin, Cause::DescribedNode)));
                }
                Section::Event(Aged { origin, .. }) | Section::Status(_, origin) => recording = Some(origin.clone()),
                Section::Log(range) => recording = Some(Origin::text(&paste.file, range.start..range.start)),
                // A replay lists the gaps of every workload.
                Section::Omission(_) if self.sorter.is_some() => {}
                Section::Omission(gap) => self.add(Document::gap(gap.clone())),
                Section::Remark(_) => {}
                Section::Unread(origin) => self.add(Document::gap(Gap::in_file(origin, Cause::UnreadEntries))),
            }
        }
        self.add_oddities(oddities);
        match recording {
            Some(origin) if !has_objects => self.add(Document::Recording(origin)),
            _ if has_objects || self.sorter.is_some() => {}
            // Its gap says more than that the format is unknown.
            _ if paste.sections.iter().any(|section| matches!(section, Section::Unread(_))) => {}
            _ => self.add(Document::Unrecognised(Origin::text(&paste.file, 0..0))),
        }
    }

    /// Returns whether it held something that we read.
    fn add_snippet(&mut self, documents: Result<Vec<Document>>, origin: &Origin) -> bool {
        let documents = documents.unwrap_or_else(|fault| {
            let warning = Notice { message: format!("passed over a pasted part: {}", fault.message), ..fault };
            vec![Document::Warning(Box::new(warning)), Document::Unrecognised(origin.clone())]
        });
        let is_read = documents.iter().any(|it| it.is_read() || matches!(it, Document::Chart(_) | Document::Unseen(_)));
        for document in documents {
            match document {
                Document::Unrecognised(origin) => self.add(Document::gap(Gap::in_file(&origin, Cause::UnreadEntries))),
                document => self.add(document),
            }
        }
        is_read
    }
}
