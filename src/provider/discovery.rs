//! Whether the autoscaler takes a group, and within what sizes.

use std::ops::RangeInclusive;

use super::clouds::of;
use crate::model::group::{Exclusion, NodeGroup};
use crate::settings::Settings;

pub struct Discovered {
    pub is_found: bool,
    /// False for a group of machines with no sign of Kubernetes.
    pub is_kubernetes: bool,
    pub exclusion: Option<Exclusion>,
    pub limits: RangeInclusive<u32>,
}

/// A `--nodes` flag that names the group beats whatever its provider would say.
pub fn discover(group: &NodeGroup, settings: &Settings) -> Discovered {
    let (provider, flags) = (of(group), &settings.discovery);
    let exclusion = provider.exclusion(group, settings);
    let named = flags.named.iter().rfind(|(name, _)| *name == group.cloud_name() || *name == group.name);
    if let Some((_, limits)) = named {
        return Discovered { is_found: true, is_kubernetes: true, exclusion, limits: limits.clone() };
    }
    let is_found = exclusion.is_none() && provider.discovers(group, flags);
    // The tags that the flag asks for are a sign of Kubernetes, whatever their names.
    let is_selected = is_found && !flags.tags.is_empty();
    Discovered {
        is_found,
        is_kubernetes: is_selected || provider.is_kubernetes(group),
        exclusion,
        limits: provider.limits(group, flags),
    }
}
