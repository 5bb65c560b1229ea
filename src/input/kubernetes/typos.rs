//! Objects that would be passed over as none of our business, only because their kind or API group is mistyped.

use super::{BUILT_IN, READERS, group_of};
use crate::model::workload::Kind;
use crate::source::{Error, Fields, Result, did_you_mean};

const OURS: [&str; 2] = ["NodeGroup", "Scenario"];

/// For a document that nothing was read from.
pub(super) fn check(fields: &Fields<'_>, kind: Option<&str>) -> Result<()> {
    let version = fields.text("apiVersion");
    let may_be_ours = version.is_none_or(|version| version.starts_with("fromzero"));
    if let Some(kind) = kind.filter(|kind| may_be_ours && did_you_mean(kind, OURS).is_some()) {
        return Err(Error::at(&fields.origin.key("kind"), format!("there is no kind \"{kind}\"")).suggest(kind, OURS));
    }
    if !fields.has("metadata") {
        return Ok(());
    }
    let (group, at) = (version.map_or("", |version| group_of(version.as_str())), |key: &str| fields.origin.key(key));
    let known = || READERS.iter().map(|(name, _)| *name).chain(Kind::BUILT_IN.map(Kind::name));
    let is_built_in = BUILT_IN.contains(&group);
    match kind.filter(|kind| !kind.is_empty()) {
        None if is_built_in && version.is_some() && fields.has("spec") => {
            Err(Error::at(&fields.origin, "this object has no kind"))
        }
        Some(kind) if is_built_in && !kind.ends_with("List") && did_you_mean(kind, known()).is_some() => {
            Err(Error::at(&at("kind"), format!("Kubernetes has no kind \"{kind}\"")).suggest(kind, known()))
        }
        // A custom resource's group always has a dot.
        Some(kind) if !is_built_in && !group.contains('.') && known().any(|name| name == kind) => {
            let message = format!("Kubernetes has no {kind} in the API group \"{group}\"");
            Err(Error::at(&at("apiVersion"), message).suggest(group, BUILT_IN))
        }
        _ => Ok(()),
    }
}
