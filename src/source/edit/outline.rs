//! Where each value of a document stands, whatever its language.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::{Provenance, hcl, yaml};
use crate::source::File;
use crate::source::origin::{Root, Syntax};

/// A shorter document is parsed again each time, so that the pods of a dump are not all kept.
const WORTH_KEEPING: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Yaml,
    Json,
    Hcl,
}

pub(super) struct Outline {
    pub language: Language,
    /// Where the document starts in its file.
    pub start: usize,
    /// The first is the document, and each comes before those inside it.
    pub nodes: Vec<Node>,
}

pub(super) struct Node {
    pub kind: Kind,
    /// In the file.
    pub span: Range<usize>,
    pub key: Option<Key>,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
}

/// An HCL block's key is its type and labels, with spaces between them.
pub(super) struct Key {
    pub text: String,
    pub span: Range<usize>,
}

#[derive(PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    Scalar(String),
    Alias(usize),
    Map(Layout),
    List(Layout),
    /// An HCL block, or the file.
    Body,
    /// An HCL function, whose children are its arguments.
    Call(String),
    /// An HCL reference, such as `local.tags`.
    Reference,
    /// An HCL `for` expression.
    Loop,
    /// A YAML block scalar, or any other HCL expression.
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    Indented,
    Bracketed,
}

impl Outline {
    pub fn add(&mut self, parent: Option<usize>, key: Option<Key>, kind: Kind, span: Range<usize>) -> usize {
        let at = self.nodes.len();
        self.nodes.push(Node { kind, span, key, parent, children: Vec::new() });
        if let Some(parent) = parent {
            self.nodes[parent].children.push(at);
        }
        at
    }

    /// From its key to the end of its value.
    pub fn entry(&self, at: usize) -> Range<usize> {
        let node = &self.nodes[at];
        node.key.as_ref().map_or(node.span.start, |key| key.span.start)..node.span.end
    }
}

/// What earlier edits have found out about a file.
#[derive(Default)]
pub(in crate::source) struct Outlines {
    /// Those of its long documents, by where each starts.
    documents: Mutex<FxHashMap<usize, Option<Arc<Outline>>>>,
    pub(super) provenance: OnceLock<Provenance>,
}

impl Outlines {
    fn get(&self, start: usize, parse: impl FnOnce() -> Option<Outline>) -> Option<Arc<Outline>> {
        let mut known = self.documents.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(start).or_insert_with(|| parse().map(Arc::new)).clone()
    }
}

pub(super) fn of_document(root: &Root) -> Option<Arc<Outline>> {
    let language = if root.syntax == Syntax::Json { Language::Json } else { Language::Yaml };
    let parse = || yaml::outline(&root.file.text, root.range.clone(), language);
    if root.range.len() < WORTH_KEEPING {
        parse().map(Arc::new)
    } else {
        root.file.outlines.get(root.range.start, parse)
    }
}

/// In either of Terraform's syntaxes.
pub(super) fn of_terraform(file: &File) -> Option<Arc<Outline>> {
    if [".tf.json", ".tofu.json", ".tfvars.json"].iter().any(|end| file.name.ends_with(end)) {
        return file.outlines.get(0, || yaml::outline(&file.text, 0..file.text.len(), Language::Json));
    }
    let extension = Path::new(&file.name).extension()?;
    if !["tf", "tofu", "tfvars", "hcl"].iter().any(|known| extension == *known) {
        return None;
    }
    file.outlines.get(0, || hcl::outline(&file.text))
}
