//! What evaluated source tells of a value and a plan does not: its place, and the known part of an unknown text.

use std::collections::BTreeMap;

use super::address::Address;
use super::config::Sources;
use crate::source::Place;

/// It has the shape of the value.
#[derive(Clone, Default)]
pub struct Written {
    pub place: Option<Place>,
    /// For a whole resource: the block that makes it.
    pub block: Option<Place>,
    pub partial: Option<Partial>,
    pub items: Vec<Written>,
    pub members: BTreeMap<String, Written>,
    /// A map that may have any other member.
    pub is_open: bool,
}

/// A text that has holes. It may hold secrets.
#[derive(Clone)]
pub struct Partial {
    /// What stands around the holes.
    pub pieces: Vec<String>,
    /// With each hole written as `${var.name}`.
    pub shown: String,
    /// Those whose id, name or other attribute the whole text is.
    pub resources: Vec<Address>,
}

impl Partial {
    /// As YAML with a variable in place of each hole. None if a hole stands where any setting could.
    pub fn as_settings(&self) -> Option<String> {
        const VARIABLE: &str = "$unknown";
        let text = self.pieces.join(VARIABLE);
        let starts_line = text.lines().any(|line| line.trim_start_matches([' ', '"']).starts_with(VARIABLE));
        if starts_line { None } else { Some(text) }
    }
}

impl Written {
    /// Where the unknown values at a JSON pointer come from. None if it says nothing of them.
    pub fn sources(&self, pointer: &str) -> Option<Sources> {
        let mut at = self;
        for step in pointer.split('/').skip(1) {
            if at.partial.is_some() || (at.is_open && !at.members.contains_key(step)) {
                return Some(Sources { is_open: true, ..Sources::default() });
            }
            at = at.members.get(step).or_else(|| at.items.get(step.parse::<usize>().ok()?))?;
        }
        let mut sources = Sources::default();
        at.add_sources(&mut sources);
        Some(sources)
    }

    fn add_sources(&self, sources: &mut Sources) {
        sources.is_open |= self.is_open;
        if let Some(partial) = &self.partial {
            sources.is_open |= partial.resources.is_empty();
            sources.resources.extend(partial.resources.iter().cloned());
        }
        self.items.iter().chain(self.members.values()).for_each(|inner| inner.add_sources(sources));
    }
}
