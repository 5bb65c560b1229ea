//! Finds what a module declares twice. Only an override file may do that.

use std::collections::BTreeSet;
use std::path::Path;

use super::tree::{Tree, is_override};
use crate::model::gap::{Cause, Gap, Subject};
use crate::source::Origin;

pub fn gaps(tree: &Tree, folder: &Path) -> Vec<Gap> {
    let (mut seen, mut gaps) = (BTreeSet::new(), Vec::new());
    for source in tree.configuration(folder).iter().filter(|it| !is_override(it)).filter_map(|it| tree.source(it)) {
        for block in &source.body.blocks {
            let labels = block.labels.iter().map(|it| it.as_str()).collect::<Vec<_>>().join(".");
            let addresses = match block.kind.as_str() {
                "locals" => block.body.attributes.iter().map(|it| format!("local.{}", it.name)).collect(),
                "resource" => vec![labels],
                "variable" => vec![format!("var.{labels}")],
                kind @ ("module" | "data" | "output") => vec![format!("{kind}.{labels}")],
                _ => continue,
            };
            for address in addresses.into_iter().filter(|address| !seen.insert(address.clone())) {
                let origin = Origin::text(&source.file, block.header.as_ref().map_or(0..0, |it| it.span.clone()));
                gaps.push(Gap::at(&origin, Cause::DeclaredTwice, Subject::Other(address)));
            }
        }
    }
    gaps
}
