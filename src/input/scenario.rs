//! Finds Scenario documents, which must be read before the files that they name.

use std::sync::Arc;

use crate::settings::scenario::Scenario;
use crate::source::{Fields, File, Result, split};

/// A larger file is a dump, and is not searched twice.
const LARGEST: usize = 16 << 20;

/// Other projects have a `Scenario` kind too, under their own API version.
pub(super) fn is_one(fields: &Fields<'_>) -> bool {
    fields.text("kind").is_some_and(|kind| kind == "Scenario")
        && fields.text("apiVersion").is_none_or(|version| version.starts_with("fromzero"))
}

pub fn find(file: &Arc<File>) -> Result<Vec<Scenario>> {
    if file.text.len() > LARGEST || file.name.ends_with(".tf") || !file.text.contains("Scenario") {
        return Ok(Vec::new());
    }
    let read = |chunk: &crate::source::Chunk| {
        chunk.read(|doc| (doc.is_object() && is_one(&doc.fields()?)).then(|| Scenario::read(doc)).transpose())
    };
    split(file)?.iter().filter_map(|chunk| read(chunk).transpose()).collect()
}
