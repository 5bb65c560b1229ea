//! An attribute of a resource, which in a plan may be known only after apply.

use serde_json::Value as Json;

use super::address::Address;
use super::written::{Partial, Written};
use crate::model::group::{Sourced, Tag};
use crate::source::{Error, Origin, Place, Result, Sym};

/// One instance of a resource or data source.
#[derive(Clone)]
pub struct Instance {
    pub address: Address,
    pub values: Json,
    /// A plan's `after_unknown`: true wherever `values` lacks something that will be set.
    pub unknown: Json,
    /// Where `values` is in the file.
    pub origin: Origin,
    /// For what was evaluated from source.
    pub written: Option<Written>,
}

#[derive(Clone)]
pub struct Value<'a> {
    json: &'a Json,
    unknown: &'a Json,
    /// The key path in the file, which means little to a reader.
    in_file: Origin,
    address: Sym,
    /// The key path in the resource.
    path: String,
    /// Where the source has it, or else the nearest thing that holds it.
    block: Option<Place>,
    written: Option<&'a Written>,
}

impl Instance {
    pub fn value(&self, block: Option<Place>) -> Value<'_> {
        let (address, in_file) = (self.address.to_string().into(), self.origin.clone());
        let (json, unknown) = (&self.values, &self.unknown);
        Value { json, unknown, in_file, address, path: String::new(), block, written: None }.with(self.written.as_ref())
    }

    /// A top-level attribute that is known text.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.values[key].as_str().filter(|text| !text.is_empty())
    }

    /// The resource or the module call in the user's source that makes it.
    pub fn block(&self) -> Option<Origin> {
        let Place { file, span } = self.written.as_ref()?.block.clone()?;
        Some(Origin::text(&file, span))
    }

    /// Whether the plan creates or replaces it.
    pub fn is_new(&self) -> bool {
        self.unknown["id"] == true
    }
}

impl<'a> Value<'a> {
    pub fn get(&self, key: &str) -> Self {
        let path = match self.path.as_str() {
            "" => key.to_owned(),
            path if key.contains(['.', '/']) => format!("{path}[\"{key}\"]"),
            path => format!("{path}.{key}"),
        };
        let written = self.written.and_then(|it| it.members.get(key));
        let is_unseen = written.is_none() && self.written.is_some_and(|it| it.is_open);
        let unknown = if self.is_unknown() || is_unseen { &Json::Bool(true) } else { &self.unknown[key] };
        Self { json: &self.json[key], unknown, in_file: self.in_file.key(key), path, ..self.clone() }.with(written)
    }

    fn with(self, written: Option<&'a Written>) -> Self {
        Self { block: written.and_then(|it| it.place.clone()).or(self.block), written, ..self }
    }

    fn at(&self, index: usize) -> Self {
        let unknown = if self.is_unknown() { self.unknown } else { &self.unknown[index] };
        let (in_file, path) = (self.in_file.index(index), format!("{}[{index}]", self.path));
        let written = self.written.and_then(|it| it.items.get(index));
        Self { json: &self.json[index], unknown, in_file, path, ..self.clone() }.with(written)
    }

    /// A nested block, which is written as a list of one.
    pub fn block(&self, key: &str) -> Self {
        self.get(key).at(0)
    }

    pub fn items(&self) -> Vec<Self> {
        (0..self.json.as_array().map_or(0, Vec::len)).map(|index| self.at(index)).collect()
    }

    pub fn is_unknown(&self) -> bool {
        *self.unknown == true
    }

    /// Whether it, or anything in it, is unknown.
    pub fn has_unknown(&self) -> bool {
        has_unknown(self.unknown)
    }

    /// What the source shows of an unknown text.
    pub fn partial(&self) -> Option<&'a Partial> {
        self.written?.partial.as_ref()
    }

    pub fn is_set(&self) -> bool {
        !self.json.is_null()
    }

    pub fn json(&self) -> &'a Json {
        self.json
    }

    /// Text that may be long or secret, and so is not interned.
    pub fn raw(&self) -> Option<&'a str> {
        self.json.as_str().filter(|text| !text.is_empty())
    }

    /// A known scalar that is not empty.
    pub fn text(&self) -> Option<Sym> {
        match self.json {
            Json::Number(_) | Json::Bool(_) => Some(self.json.to_string().into()),
            _ => self.raw().map(Sym::new),
        }
    }

    pub fn sourced(&self) -> Option<Sourced<Sym>> {
        self.text().map(|text| Sourced::new(text, &self.origin()))
    }

    pub fn number(&self) -> Result<Option<u32>> {
        if !self.is_set() || *self.json == "" {
            return Ok(None);
        }
        let number = self.text().and_then(|text| text.strip_suffix(".0").unwrap_or(&text).parse().ok());
        number.map(Some).ok_or_else(|| Error::at(&self.origin(), "expected a whole number that is not negative"))
    }

    /// The known items of a list of text.
    pub fn names(&self) -> Vec<Sourced<Sym>> {
        self.items().iter().filter_map(Self::sourced).collect()
    }

    /// The known entries of a map of tags or labels.
    pub fn tags(&self) -> Vec<Tag> {
        let entries = self.json.as_object().into_iter().flatten().map(|(key, _)| (key, self.get(key)));
        let known = entries.filter(|(_, value)| value.is_set());
        known.map(|(key, value)| Tag::new(key.as_str(), value.text().unwrap_or_default(), &value.origin())).collect()
    }

    /// For a text that the source has on many lines: the first with one of these words, which are tried in turn.
    pub fn origin_of_line(&self, words: &[&str]) -> Origin {
        let Some(Place { file, span }) = self.written.and_then(|it| it.place.clone()) else { return self.origin() };
        let text = &file.text[span.clone()];
        let found = words.iter().find_map(|word| Some((span.start + text.find(word)?, word.len())));
        let span = found.map_or(span, |(start, length)| start..start + length);
        Self { block: Some(Place { file, span }), ..self.clone() }.origin()
    }

    /// Named by the resource's address, and placed in its `.tf` file if that is in the input.
    pub fn origin(&self) -> Origin {
        let Some(place) = self.block.clone().or_else(|| self.in_file.place()) else { return self.in_file.clone() };
        let origin = Origin::text(&place.file, place.span).within(self.address);
        if self.path.is_empty() { origin } else { origin.within(self.path.as_str()) }
    }
}

pub fn has_unknown(unknown: &Json) -> bool {
    match unknown {
        Json::Array(items) => items.iter().any(has_unknown),
        Json::Object(members) => members.values().any(has_unknown),
        other => *other == true,
    }
}
