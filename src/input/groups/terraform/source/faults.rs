//! What becomes of a file of Terraform's that does not parse.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::super::hcl::{Source, speaks_of_groups};
use crate::model::gap::Cause;
use crate::source::is_encrypted;

/// What Go, Jinja, ERB, envsubst or a person is to fill in. `${` is Terraform's own, except outside a string.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"\{\{.*\}\}|\{%|<%|^[^"]*(?:\$[{(A-Za-z_]|<[A-Za-z][A-Za-z0-9_ .-]*>|__[A-Z]|@[A-Z_]+@|#\{)"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// `is_used` says that a root module which makes groups loads it. None if the file is sound.
pub fn cause(path: &Path, source: &Source, is_used: bool) -> Option<Cause> {
    let (fault, text) = (source.fault?, &source.file.text);
    let line = text.lines().nth(source.file.line_of(fault.offset) - 1).unwrap_or_default();
    let is_ours = is_used || speaks_of_groups(text);
    Some(match (PLACEHOLDER.is_match(line), is_ours) {
        _ if is_encrypted(path) => Cause::EncryptedFile,
        (true, true) => Cause::TemplateOfGroups,
        (true, false) => Cause::Template,
        (false, true) => Cause::BrokenFile,
        (false, false) => Cause::InvalidHcl(fault.expected),
    })
}
