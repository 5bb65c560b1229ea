//! All the changes to one file.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::align::{self, Padding};
use super::outline::Language;
use super::splice::{self, Changes, Splice};
use super::spot::{Action, Edit, Spot};
use crate::source::File;

#[derive(Clone)]
pub struct Patch {
    pub file: Arc<File>,
    /// In order, and apart.
    pub splices: Vec<Splice>,
}

/// The edits by the value that they change, in the order of the text. A removal changes the map around it.
pub(super) fn gather<'a>(edits: impl IntoIterator<Item = &'a Edit>) -> Vec<(Spot, Changes)> {
    let mut gathered: BTreeMap<(&str, usize, usize), (Spot, Changes)> = BTreeMap::new();
    for Edit { spot, action } in edits {
        let owner =
            if *action == Action::Remove { spot.parent().unwrap_or_else(|| spot.clone()) } else { spot.clone() };
        let (name, document, _) = spot.identity();
        gathered.entry((name, document, owner.at)).or_insert((owner, Changes::default())).1.add(spot.at, action);
    }
    gathered.into_values().collect()
}

impl Patch {
    /// A patch for each file that the edits change. Of two edits that contradict each other, only one is made.
    pub fn all<'a>(edits: impl IntoIterator<Item = &'a Edit>) -> Option<Vec<Self>> {
        let mut patches = Vec::new();
        for of_file in gather(edits).chunk_by(|a, b| a.0.file.name == b.0.file.name) {
            let mut splices = Vec::new();
            // Where a map ends together with the one around it, the inner one's new entries come first.
            for (spot, changes) in of_file.iter().rev() {
                splices.extend(splice::of(spot, changes)?);
            }
            splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
            splices.dedup_by(|later, earlier| later.range.start < earlier.range.end);
            let mut patch = Self { file: of_file[0].0.file.clone(), splices };
            if of_file[0].0.outline.language == Language::Hcl {
                patch.realign();
            }
            if !patch.splices.is_empty() {
                patches.push(patch);
            }
        }
        Some(patches)
    }

    /// The file as it would be.
    pub fn applied(&self) -> Arc<File> {
        let (mut text, mut from) = (String::with_capacity(self.file.text.len()), 0);
        for splice in &self.splices {
            text.extend([&self.file.text[from..splice.range.start], &splice.text]);
            from = splice.range.end;
        }
        File::new(self.file.name.clone(), text + &self.file.text[from..])
    }

    /// The file's own bytes with the patch made in their encoding, so that a byte-order mark, a stray Latin-1 byte
    /// and bare carriage returns all stay.
    pub fn applied_to(&self, bytes: &[u8]) -> Vec<u8> {
        let (encoding, mark) = encoding_rs::Encoding::for_bom(bytes).unwrap_or((encoding_rs::UTF_8, 0));
        let line_break = if bytes.contains(&b'\r') && !encoding.decode(bytes).0.contains('\n') { "\r" } else { "\n" };
        let encode = |text: &str| -> Vec<u8> {
            match encoding {
                _ if encoding == encoding_rs::UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                _ if encoding == encoding_rs::UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                _ => text.into(),
            }
        };
        // How many of the bytes a stretch of the text was decoded from.
        let length = |text: &str, mut rest: &[u8]| {
            if encoding != encoding_rs::UTF_8 {
                return 2 * text.encode_utf16().count();
            }
            let all = rest.len();
            for c in text.chars() {
                let is_stray = c == char::REPLACEMENT_CHARACTER && !rest.starts_with("\u{fffd}".as_bytes());
                let stray = || rest.utf8_chunks().next().map_or(0, |chunk| chunk.invalid().len());
                rest = rest.get(if is_stray { stray() } else { c.len_utf8() }..).unwrap_or_default();
            }
            all - rest.len()
        };
        let (mut out, mut rest, mut from) = (bytes[..mark].to_vec(), &bytes[mark..], 0);
        for splice in &self.splices {
            let kept = length(&self.file.text[from..splice.range.start], rest).min(rest.len());
            out.extend(&rest[..kept]);
            out.extend(encode(&splice.text.replace('\n', line_break)));
            rest = &rest[kept..];
            rest = rest.get(length(&self.file.text[splice.range.clone()], rest)..).unwrap_or_default();
            from = splice.range.end;
        }
        out.extend(rest);
        out
    }

    /// Keeps an HCL file aligned as `terraform fmt` would. In one that was not aligned, only new text is padded.
    fn realign(&mut self) {
        let was_aligned = align::paddings(&self.file.text).is_empty();
        let mut added = Vec::new();
        for Padding { range, width } in align::paddings(&self.applied().text).into_iter().rev() {
            // How far the splices before it have moved the text, and the splice that it lies in, if any.
            let (mut shift, mut inside) = (0, None);
            for splice in &mut self.splices {
                let start = splice.range.start.saturating_add_signed(shift);
                if range.start < start + splice.text.len() {
                    if range.start >= start && range.end <= start + splice.text.len() {
                        inside = Some((splice, start));
                    }
                    break;
                }
                shift += splice.text.len() as isize - splice.range.len() as isize;
            }
            let text = " ".repeat(width);
            match inside {
                Some((splice, start)) => splice.text.replace_range(range.start - start..range.end - start, &text),
                None if was_aligned => {
                    let start = range.start.saturating_add_signed(-shift);
                    added.push(Splice { range: start..start + range.len(), text, heading: None, is_in_text: false });
                }
                None => {}
            }
        }
        self.splices.extend(added);
        self.splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        self.splices.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    }
}
