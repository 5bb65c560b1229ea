//! A document or list item that has not been parsed yet.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde::de::IgnoredAny;

use crate::source::origin::Syntax;
use crate::source::yaml::to_json;
use crate::source::{Doc, Error, File, Notice, Origin, Result, Sym, repeats};

pub struct Chunk {
    pub(super) origin: Origin,
    /// The `kind` of the list that this is an item of, such as `NodeList`.
    pub list_kind: Option<Sym>,
    /// It was cut at line breaks, and is known to be an item only once every guessed chunk has been read.
    pub is_guessed: bool,
    /// The line above which a `---` is missing.
    pub(super) missing_separator: Option<Origin>,
}

/// What was odd about the text of some chunks.
#[derive(Default)]
pub struct Oddities {
    pub warnings: Vec<Notice>,
    /// Where an object's fields replace those of another in the same map.
    pub lost_objects: Vec<Origin>,
}

impl Chunk {
    pub(super) fn new(file: &Arc<File>, range: Range<usize>, syntax: Syntax, list_kind: Option<Sym>) -> Self {
        Self { origin: Origin::root(file, range, syntax), list_kind, is_guessed: false, missing_separator: None }
    }

    pub(super) fn guessed(file: &Arc<File>, range: Range<usize>, syntax: Syntax, list_kind: Option<Sym>) -> Self {
        Self { is_guessed: true, ..Self::new(file, range, syntax, list_kind) }
    }

    pub fn file(&self) -> Option<&Arc<File>> {
        self.origin.file()
    }

    /// How many lists deep this lies in the chunk that `split` gives.
    pub fn depth(&self) -> usize {
        self.origin.parts().0.map_or(0, |root| usize::from(matches!(root.syntax, Syntax::YamlItem(_))))
    }

    /// Parses the chunk and lends it to `read`. Of a repeated field, `read` sees only the last value.
    pub fn read<T>(&self, read: impl FnOnce(&Doc<'_>) -> Result<T>) -> Result<T> {
        self.read_and_warn(&mut Oddities::default(), read)
    }

    /// As `read`, and says what was odd about the text.
    pub fn read_and_warn<T>(&self, odd: &mut Oddities, read: impl FnOnce(&Doc<'_>) -> Result<T>) -> Result<T> {
        let mut json = self.json()?;
        if let Some(line) = &self.missing_separator {
            let message =
                "a second object starts here with no --- line; both were read, but kubectl would see only one";
            odd.warnings.push(Notice::at(line, message).help("add a --- line above this one"));
        }
        let repeated = repeats::find(&json, &self.origin);
        if !repeated.is_empty() {
            json = Cow::Owned(repeats::remove(&json, &repeated));
            for repeat in repeated {
                odd.warnings.extend(repeat.warning);
                odd.lost_objects.extend(repeat.lost_object);
            }
        }
        read(&Doc::new(&json, self.origin.clone()))
    }

    /// JSON that nothing has checked, for a reader that parses all of it and gives up at any fault. None for YAML.
    pub fn unchecked(&self) -> Option<Doc<'_>> {
        let root = self.origin.parts().0.filter(|root| root.syntax == Syntax::Json)?;
        Some(Doc::new(&root.file.text[root.range.clone()], self.origin.clone()))
    }

    /// Exactly one valid value.
    fn json(&self) -> Result<Cow<'_, str>> {
        let Some(root) = self.origin.parts().0 else { return Ok(Cow::Borrowed("null")) };
        if root.syntax != Syntax::Json {
            return to_json(root).map(Cow::Owned);
        }
        let text = &root.file.text[root.range.clone()];
        if self.is_guessed && serde_json::from_str::<IgnoredAny>(text).is_err() {
            return Err(Error::at(&self.origin, "this is not one JSON value"));
        }
        Ok(Cow::Borrowed(text))
    }
}
