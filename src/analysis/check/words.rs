//! Wording that the rules share.

use std::fmt::Display;

use crate::source::Origin;

const MOST_LISTED: usize = 4;

/// `1 node`, `3 nodes`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or_default();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a, b, c, d and 2 more`.
pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(MOST_LISTED).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// A place, with its key path: in a plan every value is on line 1.
pub fn place(origin: &Origin) -> String {
    match (origin.file(), origin.path()) {
        (Some(_), path) if path != "." => format!("{} ({path})", origin.brief()),
        _ => origin.brief(),
    }
}
