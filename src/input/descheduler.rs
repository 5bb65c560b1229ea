//! Descheduler policies.

use crate::source::{Fields, Result, Sym};

#[derive(Clone)]
pub enum Found {}

/// None for any other document.
pub fn read(_fields: &Fields<'_>, _kind: Option<Sym>) -> Result<Option<Found>> {
    Ok(None)
}
