//! Values in files that people write by hand, where a variable may still stand for one.

use super::user_data::UserData;
use super::{names, number, sourced, tag_map};
use crate::model::group::{Sourced, Tag, Unknown};
use crate::source::{Error, Fields, Notice, Result, Sym};

/// `$NAME`, `${NAME}`, `<NAME>` or `{{ name }}`, none of which a real name or label can hold.
pub fn is_variable(text: &str) -> bool {
    text.contains(['$', '<']) || text.contains("{{")
}

/// A scalar member, unless it is a variable.
pub fn text(fields: &Fields<'_>, key: &str) -> Option<Sourced<Sym>> {
    sourced(fields, key).filter(|text| !is_variable(&text.value))
}

/// A list of names, or a single one. None if a variable is among them.
pub fn list(fields: &Fields<'_>, key: &str) -> Result<Option<Vec<Sourced<Sym>>>> {
    let all = sourced(fields, key).map_or_else(|| names(fields, key), |one| Ok(vec![one]))?;
    Ok(all.iter().all(|name| !is_variable(&name.value)).then_some(all))
}

/// A whole number. For a variable it is `assumed`, and the user is told.
pub fn count(fields: &Fields<'_>, key: &str, assumed: u32, problems: &mut Vec<Notice>) -> Result<Option<u32>> {
    match sourced(fields, key).filter(|text| is_variable(&text.value)) {
        Some(variable) => {
            let message = format!("{} is not expanded, so {assumed} is assumed", variable.value);
            problems.push(Notice::at(&variable.origin, message).help("expand the variables first, as envsubst does"));
            Ok(Some(assumed))
        }
        None => Ok(number(fields, key)?.map(|number| number.value)),
    }
}

/// Whether a variable stands for one of these members.
pub fn has_variable(fields: &Fields<'_>, keys: &[&str]) -> bool {
    keys.iter().any(|key| fields.text(key).is_some_and(|text| is_variable(&text)))
}

/// A map of labels, less those with a variable in them, which are noted as unknown in `data`.
pub fn labels(fields: &Fields<'_>, key: &str, data: &mut UserData) -> Result<Vec<Tag>> {
    let mut known = Vec::new();
    for label in tag_map(fields, key)? {
        match (is_variable(&label.key), is_variable(&label.value)) {
            (true, _) => data.doubt(Unknown::Labels),
            (_, true) => data.machine.computed_labels.push(label.key),
            _ => known.push(label),
        }
    }
    Ok(known)
}

/// Whether a variable hides a tag that the autoscaler would read.
pub fn hides_tags(tags: &[Tag]) -> bool {
    let is_read = |tag: &&Tag| tag.key.contains("cluster-autoscaler") || tag.key.starts_with('$');
    tags.iter().filter(is_read).any(|tag| is_variable(&tag.key) || is_variable(&tag.value))
}

/// Refuses a key that differs from one we read only in case, which would otherwise pass for a default.
pub fn check_case(fields: &Fields<'_>, known: &[&str]) -> Result<()> {
    for key in fields.keys() {
        if let Some(right) = known.iter().find(|right| **right != key && right.eq_ignore_ascii_case(key)) {
            let error = Error::at(&fields.origin.key(key), format!("there is no field \"{key}\""));
            return Err(error.help(format!("did you mean {right}?")));
        }
    }
    Ok(())
}
