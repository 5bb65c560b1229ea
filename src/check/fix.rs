//! The way out of a finding.

use schemars::JsonSchema;
use serde::Serialize;

use super::edit::Change;
use crate::source::edit::{Edit, Patch};

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Fix {
    /// What to do, and where.
    pub summary: String,
    /// What to paste or run; empty where the summary says it all.
    pub text: String,
    pub syntax: Syntax,
    /// What is given up or put at risk by it, where the summary does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<String>,
    /// The edited text was read and judged again, which cleared the finding and added no error or warning.
    pub rechecked: bool,
    /// The change held when it was made to the group or pod in memory.
    pub simulated: bool,
    /// The flag that applies it. Null unless it is re-checked, and for a note whose fix changes what runs where.
    pub applied_by: Option<Reach>,
    /// The edit to each file. Empty unless it is re-checked.
    pub diffs: Vec<Diff>,
    /// The same change as data.
    pub edits: Vec<Change>,
    /// Ways to make the change in the user's source, the best first. The first that holds is the one re-checked.
    #[serde(skip)]
    pub(super) ways: Vec<Vec<Edit>>,
    #[serde(skip)]
    pub patches: Vec<Patch>,
}

/// Which fixes are applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub enum Reach {
    /// Those that bring tags into line with real nodes.
    #[serde(rename = "--fix")]
    Tags,
    /// Also those that change what runs where.
    #[serde(rename = "--fix=all")]
    All,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Diff {
    pub file: String,
    /// The first line that changes.
    pub line: usize,
    /// For reading. It leaves out what else stands on a line, so use `--format patch` to apply it.
    pub text: String,
}

/// What a fix's text is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Syntax {
    Text,
    Shell,
    Hcl,
    Yaml,
}

impl Syntax {
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Shell => "shell",
            Self::Hcl => "hcl",
            Self::Yaml => "yaml",
        }
    }
}

impl Fix {
    pub fn new(summary: impl Into<String>, syntax: Syntax, text: impl Into<String>) -> Self {
        Self {
            summary: summary.into(),
            text: text.into(),
            syntax,
            cost: None,
            rechecked: false,
            simulated: false,
            applied_by: None,
            diffs: Vec::new(),
            edits: Vec::new(),
            ways: Vec::new(),
            patches: Vec::new(),
        }
    }

    pub fn is_to_group(&self) -> bool {
        matches!(self.edits.first(), Some(Change::Group(_)))
    }

    pub fn heading(&self) -> &'static str {
        match self.applied_by {
            Some(Reach::Tags) => "fix, re-checked (apply with --fix)",
            Some(Reach::All) => "fix, re-checked (apply with --fix=all)",
            None if self.rechecked => "fix, re-checked",
            None if self.simulated => "fix, simulated",
            None => "fix",
        }
    }

    /// The language and the lines to show under the summary.
    pub fn shown(&self) -> (&'static str, String) {
        if self.diffs.is_empty() {
            return (self.syntax.name(), self.text.clone());
        }
        let diffs = self.diffs.iter().map(|diff| format!("@@ {}:{} @@\n{}", diff.file, diff.line, diff.text));
        ("diff", diffs.collect::<Vec<_>>().join("\n"))
    }

    pub(super) fn confirm(&mut self, patches: &[Patch], reach: Option<Reach>) {
        let diff = |patch: &Patch| Diff { file: patch.file.name.clone(), line: patch.line(), text: patch.diff() };
        self.diffs = patches.iter().map(diff).collect();
        (self.rechecked, self.applied_by, self.patches) = (true, reach, patches.to_vec());
    }
}
