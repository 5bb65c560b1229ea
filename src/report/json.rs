//! `--format json`: one object, whose fields `docs/json.md` lists.

use std::cell::RefCell;
use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::Context;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a, T> {
    schema_version: u32,
    #[serde(flatten)]
    report: &'a T,
    #[serde(flatten)]
    context: &'a Context,
}

/// Compact, since a report on a large cluster is tens of megabytes; `jq .` lays it out.
pub fn write(out: &mut dyn Write, report: &impl Serialize, context: &Context) -> io::Result<()> {
    let mut out = io::BufWriter::with_capacity(1 << 16, out);
    serde_json::to_writer(&mut out, &Envelope { schema_version: 1, report, context })?;
    writeln!(out)?;
    out.flush()
}

/// A list whose items are made as they are written, so that only one is in memory at a time.
pub struct Streamed<'a, T>(RefCell<Box<dyn Iterator<Item = T> + 'a>>);

impl<'a, T> Streamed<'a, T> {
    pub fn new(items: impl Iterator<Item = T> + 'a) -> Self {
        Self(RefCell::new(Box::new(items)))
    }
}

impl<T: Serialize> Serialize for Streamed<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&mut *self.0.borrow_mut())
    }
}
