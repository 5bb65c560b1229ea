//! A value in a user's file, and the edits that can be made there.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::outline::{self, Kind, Language, Node, Outline};
use super::value::Value;
use crate::source::origin::{Step, Syntax};
use crate::source::{File, Origin, Sym};

/// YAML merges that lead to merges are followed this far.
const MOST_MERGES: usize = 8;

#[derive(Clone)]
pub struct Spot {
    pub file: Arc<File>,
    pub(super) outline: Arc<Outline>,
    pub(super) at: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Edit {
    pub spot: Spot,
    pub(super) action: Action,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Action {
    /// The value is there already.
    Keep,
    Replace(Value),
    Rename(Sym),
    Remove,
    Insert(Sym, Value),
    Push(Value),
    /// Puts text after a word in a string.
    Follow(Sym, Sym),
}

impl Spot {
    /// None unless the value itself is written in a file. In HCL it is the smallest entry around the origin.
    pub fn of(origin: &Origin) -> Option<Self> {
        let (spot, missing) = Self::nearest(origin)?;
        if missing.is_empty() { Some(spot) } else { None }
    }

    /// Sets the value that an origin leads to, whether or not it is written yet.
    pub fn set_at(origin: &Origin, value: Value) -> Option<Edit> {
        let (spot, missing) = Self::nearest(origin)?;
        spot.set(&missing, value)
    }

    /// The last value on the way to an origin that is written, and the keys from there on.
    fn nearest(origin: &Origin) -> Option<(Self, Vec<&'static str>)> {
        if origin.is_described() {
            return None;
        }
        let (root, steps) = origin.parts();
        let (root, file) = (root?, root?.file.clone());
        if root.syntax == Syntax::Text {
            let outline = outline::of_terraform(&file)?;
            let holds =
                |at: &usize| outline.entry(*at).start <= root.range.start && root.range.end <= outline.entry(*at).end;
            let at = (0..outline.nodes.len()).rev().find(holds)?;
            return Some((Self { file, outline, at }, Vec::new()));
        }
        let mut spot = Self { file, outline: outline::of_document(root)?, at: 0 };
        if matches!(root.syntax, Syntax::YamlItem(_)) {
            spot = spot.items().next()?;
        }
        let mut missing = Vec::new();
        for step in steps {
            match step {
                Step::Key(key) => match spot.get(&key) {
                    Some(entry) if missing.is_empty() => spot = entry,
                    _ => missing.push(key.as_str()),
                },
                Step::Index(index) if missing.is_empty() => spot = spot.items().nth(index)?,
                Step::Index(_) | Step::Within(_) => return None,
            }
        }
        Some((spot, missing))
    }

    pub(super) fn node(&self) -> &Node {
        &self.outline.nodes[self.at]
    }

    fn moved(&self, at: usize) -> Self {
        Self { at, ..self.clone() }
    }

    /// What an alias stands for.
    fn target(&self) -> Self {
        if let Kind::Alias(at) = self.node().kind { self.moved(at) } else { self.clone() }
    }

    pub fn parent(&self) -> Option<Self> {
        self.node().parent.map(|at| self.moved(at))
    }

    /// This, and all that it stands in.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// The entries of a map or block, the items of a list, or a function's arguments.
    pub fn items(&self) -> impl Iterator<Item = Self> + use<> {
        let target = self.target();
        (0..target.node().children.len()).map(move |index| target.moved(target.node().children[index]))
    }

    pub fn key(&self) -> Option<&str> {
        self.node().key.as_ref().map(|key| &*key.text)
    }

    pub fn scalar(&self) -> Option<&str> {
        if let Kind::Scalar(text) = &self.outline.nodes[self.target().at].kind { Some(text) } else { None }
    }

    /// The value as it is written.
    pub fn text(&self) -> &str {
        &self.file.text[self.node().span.clone()]
    }

    pub fn is_map(&self) -> bool {
        matches!(self.target().node().kind, Kind::Map(_))
    }

    pub fn is_block(&self) -> bool {
        self.node().kind == Kind::Body
    }

    pub fn is_in_loop(&self) -> bool {
        self.ancestors().any(|above| above.node().kind == Kind::Loop)
    }

    pub fn is_json(&self) -> bool {
        self.outline.language == Language::Json
    }

    pub fn line(&self) -> usize {
        self.file.line_of(self.outline.entry(self.at).start)
    }

    /// The entry that counts: the last with this key, or else one that `<<` or HCL's `merge` brings.
    pub fn get(&self, key: &str) -> Option<Self> {
        self.find(key, MOST_MERGES)
    }

    pub fn descend(&self, dotted: &str) -> Option<Self> {
        dotted.split('.').try_fold(self.clone(), |spot, key| spot.get(key))
    }

    fn find(&self, key: &str, merges: usize) -> Option<Self> {
        let deeper = merges.checked_sub(1)?;
        if self.is_merge() {
            return self.items().filter_map(|argument| argument.find(key, deeper)).last();
        }
        let own = |key: &str| self.items().filter(|entry| entry.key() == Some(key)).last();
        own(key).or_else(|| {
            let merged = own("<<")?;
            if merged.is_map() {
                merged.find(key, deeper)
            } else {
                merged.items().find_map(|map| map.find(key, deeper))
            }
        })
    }

    fn is_merge(&self) -> bool {
        matches!(&self.node().kind, Kind::Call(name) if name == "merge")
    }

    fn edit(&self, action: Action) -> Edit {
        Edit { spot: self.clone(), action }
    }

    pub fn replace(&self, value: Value) -> Edit {
        match value {
            Value::Text(text) | Value::Bare(text) if self.scalar() == Some(&*text) => self.edit(Action::Keep),
            _ => self.edit(Action::Replace(value)),
        }
    }

    pub fn rename(&self, key: Sym) -> Edit {
        self.edit(Action::Rename(key))
    }

    pub fn remove(&self) -> Edit {
        self.edit(Action::Remove)
    }

    /// Writes `text`, unescaped, into a string or a template. None unless the word is there just once.
    pub fn insert_after(&self, word: &str, text: &str) -> Option<Edit> {
        let is_text = matches!(self.node().kind, Kind::Scalar(_) | Kind::Other);
        if !is_text || self.text().matches(word).count() != 1 {
            return None;
        }
        Some(self.edit(Action::Follow(word.into(), text.into())))
    }

    /// Turns an alias into a map that merges it and has one more entry, which the anchor's other users do not get.
    pub fn extend_alias(&self, key: Sym, value: Value) -> Option<Edit> {
        // A strict parser, such as eksctl's, refuses a key that a merge has set.
        if !matches!(self.node().kind, Kind::Alias(_)) || !self.is_map() || self.get(&key).is_some() {
            return None;
        }
        Some(self.replace(Value::Map(vec![("<<".into(), Value::bare(self.text())), (key, value)])))
    }

    /// Adds an HCL block, whatever blocks there are already.
    pub fn add_block(&self, header: &str, entries: Vec<(Sym, Value)>) -> Edit {
        self.edit(Action::Insert(header.into(), Value::Block(entries)))
    }

    /// Sets the value at a path of keys, and makes the maps that are missing on the way. A list is added to one that
    /// is there. None where something else is in the way.
    pub fn set(&self, path: &[&str], value: Value) -> Option<Edit> {
        let Some((key, rest)) = path.split_first() else { return self.put(value) };
        if let Some(entry) = self.get(key) {
            return entry.set(rest, value);
        }
        let (target, key) = (self.target(), Sym::new(key));
        let value = rest.iter().rev().fold(value, |value, key| Value::Map(vec![(Sym::new(key), value)]));
        let is_hcl = self.outline.language == Language::Hcl;
        match target.node().kind {
            Kind::Map(_) | Kind::Body => Some(target.edit(Action::Insert(key, value))),
            Kind::Null => Some(self.edit(Action::Replace(Value::Map(vec![(key, value)])))),
            Kind::Reference if is_hcl && !self.text().contains('\n') => {
                Some(self.edit(Action::Replace(Value::Merged(self.text().into(), vec![(key, value)]))))
            }
            _ if self.is_merge() => Some(self.items().filter(Self::is_map).last()?.edit(Action::Insert(key, value))),
            _ => None,
        }
    }

    fn put(&self, value: Value) -> Option<Edit> {
        match (value, &self.outline.nodes[self.target().at].kind) {
            (Value::List(mut items), Kind::List(_)) if items.len() == 1 => {
                Some(self.target().edit(Action::Push(items.pop()?)))
            }
            (value, Kind::Null) | (value @ (Value::Text(_) | Value::Bare(_)), Kind::Scalar(_)) => {
                Some(self.replace(value))
            }
            _ => None,
        }
    }

    /// The same in every reading of one file.
    pub(super) fn identity(&self) -> (&str, usize, usize) {
        (&self.file.name, self.outline.start, self.at)
    }
}

impl PartialEq for Spot {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Spot {}

impl Hash for Spot {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
