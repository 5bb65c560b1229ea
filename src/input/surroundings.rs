//! Objects that only `check` reads.

use crate::source::{Fields, Result, Sym};

#[derive(Clone)]
pub enum Surrounding {}

/// None for any other document. `namespace` is for objects that name none.
pub fn read(_fields: &Fields<'_>, _kind: Option<Sym>, _namespace: Sym) -> Result<Option<Surrounding>> {
    Ok(None)
}
