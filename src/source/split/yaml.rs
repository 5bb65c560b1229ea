//! Finds YAML documents by their lines.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Chunk;
use crate::source::origin::Syntax;
use crate::source::{File, Origin};

/// What makes an object of a `kind`: `metadata`, a list's `items` or a NodeGroup's `name`.
const BODIES: [&str; 3] = ["metadata", "items", "name"];

/// Each line of a part of `text`, with where it starts.
pub(super) fn lines(text: &str, part: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    let mut start = part.start;
    std::iter::from_fn(move || {
        let rest = &text[start..part.end];
        let line = &rest[..memchr::memchr(b'\n', rest.as_bytes()).map_or(rest.len(), |at| at + 1)];
        start += line.len();
        (!line.is_empty()).then_some((start - line.len(), line))
    })
}

/// YAML forbids `---` at the start of a line inside any value, so documents can be found without parsing.
pub(super) fn split_yaml(file: &Arc<File>) -> Vec<Chunk> {
    let (text, mut chunks) = (file.text.as_str(), Vec::new());
    let (mut start, mut has_content, mut keys) = (0, false, Vec::new());
    for (at, whole_line) in lines(text, 0..text.len()) {
        // `cat` leaves each file's byte-order mark where that file starts.
        let line = whole_line.strip_prefix('\u{feff}').unwrap_or(whole_line);
        let after_dashes = line.strip_prefix("---");
        let is_separator =
            after_dashes.is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '\r', '\n']));
        // `---# note` is a separator to kubectl but not to YAML, so the parser must not see its dashes.
        let line = after_dashes.filter(|rest| rest.starts_with('#')).unwrap_or(line);
        let skipped = whole_line.len() - line.len();
        if skipped > 0 || (is_separator && has_content) {
            if has_content {
                add_objects(file, start..at, &keys, &mut chunks);
            }
            (start, has_content) = (at + skipped, false);
            keys.clear();
        }
        if !has_content {
            has_content = !(line.trim().is_empty() || line.trim_start().starts_with(['#', '%']));
        }
        if let Some(key) = key_of(line) {
            keys.push((at + skipped, key));
        }
    }
    add_objects(file, start..text.len(), &keys, &mut chunks);
    chunks
}

/// The top-level key that a line starts with.
fn key_of(line: &str) -> Option<&str> {
    if line.starts_with([' ', '\t', '-', '#']) {
        return None;
    }
    Some(line.split_once(':')?.0.trim_end().trim_matches(['"', '\'']))
}

/// One document holds several objects after `cat a.yaml b.yaml`, or two runs of `kubectl get -o yaml >> dump.yaml`.
fn add_objects(file: &Arc<File>, document: Range<usize>, keys: &[(usize, &str)], chunks: &mut Vec<Chunk>) {
    let (mut start, mut missing_separator) = (document.start, None);
    if keys.iter().filter(|(_, key)| *key == "kind").count() > 1 {
        for index in later_objects(&keys.iter().map(|(_, key)| *key).collect::<Vec<_>>()) {
            let at = keys[index].0;
            chunks.push(Chunk { missing_separator, ..Chunk::new(file, start..at, Syntax::Yaml, None) });
            (start, missing_separator) = (at, Some(Origin::text(file, at..at)));
        }
    }
    chunks.push(Chunk { missing_separator, ..Chunk::new(file, start..document.end, Syntax::Yaml, None) });
}

/// The positions of the keys that open an object after a whole one. A chart may repeat any field alone.
fn later_objects(keys: &[&str]) -> Vec<usize> {
    // For each position, whether the keys from there on make whole objects, each ending where a key repeats.
    let mut are_objects = vec![true; keys.len() + 1];
    let (mut next, mut end, mut kind, mut body) = (FxHashMap::default(), keys.len(), keys.len(), keys.len());
    let mut last_start = None;
    for (index, &key) in keys.iter().enumerate().rev() {
        end = end.min(next.insert(key, index).unwrap_or(end));
        if key == "kind" {
            kind = index;
        } else if BODIES.contains(&key) {
            body = index;
        }
        are_objects[index] = kind.max(body) < end && are_objects[end];
        if kind.max(body) < keys.len() {
            last_start = last_start.or(Some(index));
        }
    }
    let (mut starts, mut seen) = (Vec::new(), FxHashSet::default());
    for (index, &key) in keys.iter().enumerate() {
        let opens_object = match key {
            "kind" => true,
            "apiVersion" if seen.contains(key) => true,
            "apiVersion" => keys.get(index + 1) == Some(&"kind") && (are_objects[index] || !are_objects[index + 1]),
            _ => seen.contains(key) && are_objects[index],
        };
        let follows_one = seen.contains("kind") && BODIES.iter().any(|body| seen.contains(body));
        if opens_object && follows_one && Some(index) <= last_start {
            starts.push(index);
            seen.clear();
        }
        seen.insert(key);
    }
    starts
}
