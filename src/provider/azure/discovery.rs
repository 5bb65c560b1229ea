//! Which scale sets an autoscaler that the user runs will take, and within what limits.

use std::ops::RangeInclusive;

use super::group::{AKS_POOL_TAG, MAX_TAG, MIN_TAG, OLD_POOL_TAG, scaled_pool};
use crate::model::group::{Format, NodeGroup, Unknown};
use crate::provider::tags::absent_from;
use crate::settings::Discovery;
use crate::source::Sym;

/// The size that a `min` or `max` tag gives.
pub fn tagged_limit(group: &NodeGroup, key: &str) -> Option<u32> {
    group.tag(key)?.value.parse().ok()
}

/// Whether the set's tags show it to be meant for Kubernetes.
pub fn has_sign_of_kubernetes(group: &NodeGroup) -> bool {
    let is_sign = |key: &str| ["cluster-autoscaler", "kubernetes", "k8s"].iter().any(|sign| key.contains(sign));
    group.tags.iter().any(|tag| is_sign(&tag.key.to_lowercase()))
        || [AKS_POOL_TAG, OLD_POOL_TAG].iter().any(|key| group.tag(key).is_some())
        || [MIN_TAG, MAX_TAG].iter().all(|key| group.tag(key).is_some())
}

/// The tags that the set lacks: those of the flag, and a limit that the flag does not give either.
pub(super) fn missing_tags(group: &NodeGroup, discovery: &Discovery) -> Vec<(Sym, Sym)> {
    if discovery.tags.is_empty() || scaled_pool(group).is_some() {
        return Vec::new();
    }
    let mut missing = absent_from(group, discovery);
    for (key, flag, own) in [(MIN_TAG, discovery.min, group.min), (MAX_TAG, discovery.max, group.max)] {
        // A tag that is no number is not made up for by the flag.
        let limit = if group.tag(key).is_some() { tagged_limit(group, key) } else { flag };
        if limit.is_none() {
            missing.push((key.into(), own.to_string().into()));
        }
    }
    missing
}

pub(super) fn discovers(group: &NodeGroup, discovery: &Discovery) -> bool {
    if scaled_pool(group).is_some() {
        return true;
    }
    if discovery.tags.is_empty() {
        return discovery.named.is_empty();
    }
    // A hand-written group has its limits in fields, and is there to be used unless it speaks of discovery.
    if group.format == Format::Document {
        return discovery.tags.iter().all(|(key, _)| group.tag(key).is_none())
            || absent_from(group, discovery).is_empty();
    }
    group.is_unknown(Unknown::Tags) || missing_tags(group, discovery).is_empty()
}

/// A tag beats the flag.
pub(super) fn limits(group: &NodeGroup, discovery: &Discovery) -> Option<RangeInclusive<u32>> {
    if discovery.tags.is_empty() || scaled_pool(group).is_some() || !missing_tags(group, discovery).is_empty() {
        return None;
    }
    let min = if group.tag(MIN_TAG).is_some() { group.min } else { discovery.min? };
    let max = if group.tag(MAX_TAG).is_some() { group.max } else { discovery.max? };
    (min <= max).then_some(min..=max)
}
