//! What became of the entries of each recording.

use schemars::JsonSchema;
use serde::Serialize;

use crate::source::Origin;

/// How much of one file was understood.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    pub file: String,
    pub form: Form,
    /// Lines, objects or entries that told us something.
    pub used: usize,
    /// Those that were well formed and had no bearing.
    pub routine: usize,
    pub unread: usize,
    pub first_unread: Option<Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    Log,
    Watch,
    Dump,
    Events,
    Status,
    Snapshot,
    Activities,
    Visibility,
}

impl Coverage {
    /// `facts` is how many the item gave, or None if it could not be read.
    pub(super) fn count(&mut self, facts: Option<usize>, origin: &Origin) {
        match facts {
            Some(0) => self.routine += 1,
            Some(_) => self.used += 1,
            None => {
                self.unread += 1;
                self.first_unread.get_or_insert_with(|| origin.clone());
            }
        }
    }
}
