//! `--format json`: one object, whose fields `docs/json.md` lists.

use std::io::{self, Write};

use serde::Serialize;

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
