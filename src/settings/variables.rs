//! What Terraform's source is evaluated with.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use crate::source::Sym;

/// Of two that set a variable the later wins, and a value beats a file.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Variables {
    /// From `TF_VAR_name`, which is weaker than any file.
    pub environment: Vec<(Sym, String)>,
    pub files: Vec<PathBuf>,
    /// As `terraform -var` takes them.
    pub values: Vec<(Sym, String)>,
    pub workspace: Option<String>,
}

impl Variables {
    pub fn overridden_by(mut self, stronger: Self) -> Self {
        self.environment.extend(stronger.environment);
        self.files.extend(stronger.files);
        self.values.extend(stronger.values);
        Self { workspace: stronger.workspace.or(self.workspace), ..self }
    }
}

/// Terraform's variable files.
#[derive(Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct VariableFiles {
    pub used: Vec<String>,
    /// Those at hand that were not asked for, and that Terraform does not load by itself.
    pub unloaded: Vec<String>,
}

impl VariableFiles {
    /// Takes in another cluster's. A file that either used is not one that was left unloaded.
    pub fn add(&mut self, other: Self) {
        for (own, files) in [(&mut self.used, other.used), (&mut self.unloaded, other.unloaded)] {
            for file in files {
                if !own.contains(&file) {
                    own.push(file);
                }
            }
        }
        self.unloaded.retain(|file| !self.used.contains(file));
    }

    pub fn is_empty(&self) -> bool {
        self.used.is_empty() && self.unloaded.is_empty()
    }
}
