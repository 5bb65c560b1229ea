//! Finds the items of a large list by its line breaks, without the pass over every byte that a parser makes.
//!
//! A guess is proved by parsing. What surrounds the items is parsed here, with one item in their place; if each chunk
//! then parses as exactly one value, the chunks are the list's items. If one fails, all of them are void.

use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr_iter, memmem};
use rayon::prelude::*;
use serde::de::IgnoredAny;

use super::json::Outline;
use super::yaml::lines;
use super::{Chunk, split};
use crate::source::origin::{Root, Syntax};
use crate::source::yaml::to_json;
use crate::source::{File, Origin, Result, repeats};

/// A list of fewer bytes takes no time to parse whole.
pub const LARGE: usize = 256 << 10;

/// What kubectl prints before and after the items is far shorter than this.
const WRAPPER: usize = 4096;

/// The bytes that one thread searches at a time. Tests cross the seams.
const PIECE: usize = if cfg!(test) { 61 } else { 1 << 20 };

/// As `split`, but guesses at the items of a list of `large` bytes or more.
///
/// If reading a guessed chunk fails, the caller must forget what it has read and start again with `split`.
pub fn split_by_guess(file: &Arc<File>, large: usize) -> Result<Vec<Chunk>> {
    if file.text.len() < large {
        return split(file);
    }
    if let Some(items) = json_items(file) {
        return Ok(items);
    }
    let mut chunks = Vec::new();
    for chunk in split(file)? {
        let document = chunk.origin.parts().0.filter(|root| root.syntax == Syntax::Yaml && root.range.len() >= large);
        match document.and_then(|root| yaml_items(file, root.range.clone())) {
            Some(mut items) => {
                items[0].missing_separator = chunk.missing_separator;
                chunks.extend(items);
            }
            None => chunks.push(chunk),
        }
    }
    Ok(chunks)
}

/// What `read` makes of each chunk of a file, in parallel. `read` must fail where `Chunk::read` does.
pub fn read_chunks<T: Send>(file: &Arc<File>, read: impl Fn(&Chunk) -> Result<T> + Sync) -> Result<Vec<T>> {
    // Results are gathered before they are checked, so that the first error is the same on every run.
    let each = |chunks: &[Chunk]| chunks.par_iter().map(&read).collect::<Vec<_>>().into_iter().collect();
    let chunks = split_by_guess(file, LARGE)?;
    match each(&chunks) {
        Err(_) if chunks.iter().any(|chunk| chunk.is_guessed) => each(&split(file)?),
        result => result,
    }
}

/// None unless the file looks like one list whose items each start a line, all indented alike.
fn json_items(file: &Arc<File>) -> Option<Vec<Chunk>> {
    let text = file.text.as_str();
    let key = text[..text.floor_char_boundary(WRAPPER)].find("\"items\"")?;
    let open = key + text[key..].find('[')? + 1;
    let first = text.len() - text[open..].trim_start().len();
    let gap = &text[open..first];
    if !gap.contains('\n') || !text[first..].starts_with('{') {
        return None;
    }

    let between = format!("}},{gap}{{");
    let (mut ranges, mut start) = (Vec::new(), first);
    for at in find_all(&text.as_bytes()[first..], &between).into_iter().map(|at| first + at) {
        ranges.push(start..at + 1);
        start = at + between.len() - 1;
    }
    let mut last = serde_json::Deserializer::from_str(&text[start..]).into_iter::<IgnoredAny>();
    last.next()?.ok()?;
    let end = start + last.byte_offset();
    ranges.push(start..end);

    let wrapper = (text.len() - end <= WRAPPER).then(|| format!("{}0{}", &text[..first], &text[end..]))?;
    let Outline { kind, items } = serde_json::from_str(&wrapper).ok()?;
    let is_the_list = matches!(items?[..], [only] if std::ptr::eq(only.get(), &wrapper[first..=first]));
    is_the_list.then(|| ranges.into_iter().map(|range| Chunk::guessed(file, range, Syntax::Json, kind)).collect())
}

/// Where a text that cannot overlap itself starts, in order.
fn find_all(bytes: &[u8], wanted: &str) -> Vec<usize> {
    let finder = memmem::Finder::new(wanted);
    let in_piece = |start: usize| {
        let piece = &bytes[start..bytes.len().min(start + PIECE + wanted.len() - 1)];
        finder.find_iter(piece).map(move |at| start + at)
    };
    (0..bytes.len()).into_par_iter().step_by(PIECE).flat_map_iter(in_piece).collect()
}

/// None unless the document is laid out as kubectl prints a list: `items:`, and then each dash, at the start of a line.
fn yaml_items(file: &Arc<File>, document: Range<usize>) -> Option<Vec<Chunk>> {
    let text = file.text.as_str();
    let mut lines = lines(text, document.clone());
    let (key, key_line) = lines.find(|(_, line)| line.starts_with("items:") && line.trim_ascii_end() == "items:")?;
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for (at, line) in lines {
        match line.as_bytes() {
            [b'-'] | [b'-', b' ' | b'\r' | b'\n', ..] => ranges.push(at..at + line.len()),
            [b' ' | b'\t' | b'#' | b'\r' | b'\n', ..] => ranges.last_mut()?.end = at + line.len(),
            _ => break,
        }
    }
    let (before, after) = (&text[document.start..key + key_line.len()], &text[ranges.last()?.end..document.end]);

    // A carriage return alone is a line break that was not seen above, and a directive changes what an item means.
    let bytes = text[document].as_bytes();
    if memchr_iter(b'\r', bytes).any(|at| bytes.get(at + 1) != Some(&b'\n')) || before.contains("%TAG") {
        return None;
    }
    let parse = |yaml: String| to_json(&Root { range: 0..yaml.len(), file: File::new("", yaml), syntax: Syntax::Yaml });
    // If the text up to `items:` is a map, that line is a key of it and not part of some value.
    let is_key = parse(before.to_owned()).ok()?.starts_with('{');
    let wrapper = parse(format!("{before}- 0\n{after}")).ok()?;
    let Outline { kind, items } = serde_json::from_str(&wrapper).ok()?;
    let is_the_list = is_key && matches!(items?[..], [only] if only.get() == "0");
    if !is_the_list || !repeats::find(&wrapper, &Origin::default()).is_empty() {
        return None;
    }
    let item = |(index, range)| Chunk::guessed(file, range, Syntax::YamlItem(index), kind);
    Some(ranges.into_iter().enumerate().map(item).collect())
}
