//! The text of an input file.

use std::borrow::Cow;
use std::io::Read;
use std::sync::{Arc, OnceLock};

use super::edit::Outlines;
use super::locate::Index;
use super::{Error, Result, Sym};

/// The most that a gzipped file may unpack to.
const MOST_UNPACKED: u64 = 16 << 30;

/// Bytes between two entries of the line table. A table of every line would be a quarter of a large dump.
const LINE_BLOCK: usize = 1024;

/// The text of one input.
pub struct File {
    /// As the user would write it: it opens from the working directory.
    pub name: String,
    pub text: String,
    pub saved: Saved,
    /// For its manifests that name none, where it has its own.
    pub namespace: Option<Sym>,
    lines_before_block: OnceLock<Vec<usize>>,
    characters_before_block: OnceLock<Vec<usize>>,
    pub(super) is_gzipped: bool,
    pub(super) index: Index,
    pub(super) outlines: Outlines,
}

/// Whether there is a file to open.
#[derive(Clone, PartialEq, Eq)]
pub enum Saved {
    AsItIs,
    /// It was rendered from the file at this path, whose lines are not its own.
    AsTemplate(String),
    /// It came from standard input.
    Nowhere,
}

impl File {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self::plain(name.into(), text.into()))
    }

    pub(super) fn printed(name: String, text: &str, saved: Saved, namespace: Option<Sym>) -> Arc<Self> {
        Arc::new(Self { saved, namespace, ..Self::plain(name, text.to_owned()) })
    }

    fn plain(name: String, text: String) -> Self {
        Self {
            name,
            text,
            saved: Saved::AsItIs,
            namespace: None,
            lines_before_block: OnceLock::new(),
            characters_before_block: OnceLock::new(),
            is_gzipped: false,
            index: Index::default(),
            outlines: Outlines::default(),
        }
    }

    /// Decodes UTF-8, or UTF-16 with a byte-order mark, which is what `>` writes in Windows PowerShell.
    /// Either may be gzipped.
    pub fn from_bytes(name: String, bytes: Vec<u8>) -> Result<Arc<Self>> {
        let is_gzipped = bytes.starts_with(&[0x1f, 0x8b]);
        let bytes = if is_gzipped { gunzip(&name, &bytes, MOST_UNPACKED)? } else { bytes };
        let text = decode(bytes);
        if text.bytes().take(4096).any(|byte| byte == 0) {
            let error = Error::new(format!("{name} is a binary file, not JSON or YAML"));
            let is_zip = text.starts_with("PK\x03\x04");
            return Err(if is_zip {
                error.help(format!("if it is a Terraform plan: terraform show -json {name} > plan.json"))
            } else {
                error
            });
        }
        // Old Mac tools end lines with a carriage return alone.
        let text = if text.contains('\n') { text } else { text.replace('\r', "\n") };
        Ok(Arc::new(Self { is_gzipped, ..Self::plain(name, text) }))
    }

    /// The line that a byte offset is on, counted from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        self.count_before(offset, &self.lines_before_block, |bytes| memchr::memchr_iter(b'\n', bytes).count()) + 1
    }

    /// The column of a byte offset, counted in characters from 1.
    pub fn column_of(&self, offset: usize) -> usize {
        let (bytes, offset) = (self.text.as_bytes(), self.text.floor_char_boundary(offset));
        let characters = |bytes: &[u8]| bytes.iter().filter(|byte| **byte & 0xc0 != 0x80).count();
        let start = self.line_start(offset);
        if offset - start <= LINE_BLOCK {
            return characters(&bytes[start..offset]) + 1;
        }
        let before = |offset| self.count_before(offset, &self.characters_before_block, characters);
        before(offset) - before(start) + 1
    }

    /// A Terraform plan is one line, which must not be read again for each finding. Nor is it by `line_end`.
    pub(super) fn line_start(&self, offset: usize) -> usize {
        let (bytes, near) = (self.text.as_bytes(), offset.saturating_sub(LINE_BLOCK));
        if let Some(at) = memchr::memrchr(b'\n', &bytes[near..offset]) {
            return near + at + 1;
        }
        let block_end = (self.blocks_with_fewer_breaks(self.line_of(offset) - 1) * LINE_BLOCK).min(offset);
        memchr::memrchr(b'\n', &bytes[..block_end]).map_or(0, |at| at + 1)
    }

    /// Before the line break.
    pub(super) fn line_end(&self, offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        let near = &bytes[offset..bytes.len().min(offset + LINE_BLOCK)];
        if let Some(length) = memchr::memchr2(b'\r', b'\n', near) {
            return offset + length;
        }
        let block_start = (self.blocks_with_fewer_breaks(self.line_of(offset)) - 1) * LINE_BLOCK;
        let from = block_start.clamp(offset, bytes.len());
        memchr::memchr(b'\n', &bytes[from..])
            .map_or(bytes.len(), |at| from + at - usize::from(bytes[from + at - 1] == b'\r'))
    }

    /// How many blocks start after fewer line breaks than this. `line_of` has counted them.
    fn blocks_with_fewer_breaks(&self, breaks: usize) -> usize {
        self.lines_before_block.get().map_or(0, |counts| counts.partition_point(|before| *before < breaks))
    }

    /// `table` keeps the count up to the start of each block.
    fn count_before(&self, offset: usize, table: &OnceLock<Vec<usize>>, count: impl Fn(&[u8]) -> usize) -> usize {
        let bytes = self.text.as_bytes();
        let table = table.get_or_init(|| {
            let totals = bytes.chunks(LINE_BLOCK).scan(0, |total, block| {
                *total += count(block);
                Some(*total)
            });
            std::iter::once(0).chain(totals).collect()
        });
        let offset = offset.min(bytes.len());
        let block = offset / LINE_BLOCK;
        table[block] + count(&bytes[block * LINE_BLOCK..offset])
    }
}

/// A stray Latin-1 byte in a comment is no reason to refuse a file, so it becomes U+FFFD.
fn decode(bytes: Vec<u8>) -> String {
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    if matches!(text, Cow::Borrowed(same) if same.len() == bytes.len()) {
        // A copy would double the memory that a large dump takes.
        return String::from_utf8(bytes).expect("the decoder changed nothing");
    }
    text.into_owned()
}

fn gunzip(name: &str, packed: &[u8], most: u64) -> Result<Vec<u8>> {
    let unpacked = || flate2::read::MultiGzDecoder::new(packed).take(most + 1);
    let damaged = |error| Error::new(format!("cannot unpack {name}: {error}"));
    // Measured first, so that a file past the limit is refused without filling the memory.
    let size = std::io::copy(&mut unpacked(), &mut std::io::sink()).map_err(damaged)?;
    if size > most {
        return Err(Error::new(format!("{name} unpacks to more than our limit of {} GiB", most >> 30)));
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize).map_err(|error| damaged(std::io::Error::other(error)))?;
    unpacked().read_to_end(&mut bytes).map_err(damaged)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_counted_across_blocks() {
        let file = File::new("f", "abc\n".repeat(1000));
        assert_eq!([0, 3, 4, 1024, 3999, 4000].map(|offset| file.line_of(offset)), [1, 1, 2, 257, 1000, 1001]);
    }

    #[test]
    fn columns_are_counted_in_characters_on_lines_of_any_length() {
        let lines = ["é".repeat(1500), String::new(), "ab".to_owned(), "x€".repeat(900), "y".repeat(1024)];
        let file = File::new("f", lines.join("\n"));
        for (offset, _) in file.text.char_indices().chain([(file.text.len(), ' ')]) {
            let plain = file.text[..offset].chars().rev().take_while(|c| *c != '\n').count() + 1;
            assert_eq!(file.column_of(offset), plain, "at {offset}");
        }
    }

    #[test]
    fn gzip_is_unpacked_up_to_a_limit() {
        let mut packed = Vec::new();
        flate2::read::GzEncoder::new(&b"a: 1\n"[..], Default::default()).read_to_end(&mut packed).unwrap();
        assert_eq!(File::from_bytes("f".into(), packed.repeat(2)).unwrap().text, "a: 1\na: 1\n");
        assert!(gunzip("f", &packed, 4).unwrap_err().message.starts_with("f unpacks to more than our limit"));
        assert!(gunzip("f", &packed[..14], 99).unwrap_err().message.starts_with("cannot unpack f"));
    }

    #[test]
    fn utf16_is_decoded() {
        let bytes = [0xff, 0xfe].into_iter().chain("a: é".encode_utf16().flat_map(u16::to_le_bytes)).collect();
        assert_eq!(File::from_bytes("f".into(), bytes).unwrap().text, "a: é");
    }

    #[test]
    fn a_line_is_found_whatever_its_length() {
        let mut rng = fastrand::Rng::with_seed(18);
        for _ in 0..20 {
            let mut line = || "x".repeat(rng.choice([0, 7, LINE_BLOCK - 1, LINE_BLOCK, 3 * LINE_BLOCK + 5]).unwrap());
            let text = [line(), "\n".into(), line(), "\r\n".into(), line(), "\n".into(), line()].concat();
            let file = File::new("a", text.clone());
            for at in (0..200).map(|_| rng.usize(..=text.len())).chain([0, text.len()]) {
                assert_eq!(file.line_start(at), text[..at].rfind('\n').map_or(0, |at| at + 1));
                assert_eq!(file.line_end(at), text[at..].find(['\r', '\n']).map_or(text.len(), |length| at + length));
            }
        }
    }
}
