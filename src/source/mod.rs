//! Files, the documents in them, and the way back from a value to its line.
//!
//! Every structured document reaches the readers as JSON text, whether it was saved as JSON or as
//! YAML, so each format has one typed reader. Lines are worked out only for what is reported.

pub mod credentials;
mod document;
pub mod edit;
mod error;
mod exclude;
mod file;
mod files;
pub mod folder;
pub mod lenient;
mod locate;
mod origin;
pub mod quote;
mod rendered;
mod repeats;
mod schema;
mod split;
mod sym;
mod yaml;

pub use document::{Doc, Fields};
pub use error::{Error, Notice, Result, did_you_mean};
pub use exclude::Exclude;
pub use file::{File, Saved};
pub use files::{Files, glance, is_encrypted, read_file};
pub use origin::{Origin, Place};
pub use rendered::{split_by_source, top_level_text};
pub(crate) use schema::schema_as;
pub use split::{Chunk, LARGE, Oddities, Stream, read_chunks, split, split_by_guess, split_stream};
pub use sym::{ByAddress, Sym};
