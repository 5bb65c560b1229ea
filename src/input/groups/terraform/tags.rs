//! `tag` blocks, and which group each `aws_autoscaling_group_tag` is for.

use super::address::Key;
use super::scope::{Scope, only, telling_keys};
use super::value::{Instance, Value};
use super::{Side, kind};
use crate::input::groups::aws::AUTOSCALER_TAG;
use crate::model::group::{NodeGroup, TEMPLATE_TAG, Tag, Unknown};
use crate::source::{Notice, Sym};

const ASG_NAME: &str = "autoscaling_group_name";

/// Puts a `tag` block on the group.
pub fn add(group: &mut NodeGroup, block: &Value<'_>) {
    match tag(block) {
        Some(tag) => group.set_tag(tag),
        // What it could say is that the nodes are in the group's zone, which is unknown already.
        None if group.is_unknown(Unknown::Zones) && block.get("value").partial().is_some() && is_zone_label(block) => {}
        None if matters(block) => group.set_unknown(Unknown::Tags, true),
        None => {}
    }
}

fn tag(block: &Value<'_>) -> Option<Tag> {
    let (key, value) = (block.get("key"), block.get("value"));
    if value.is_unknown() && !names_cluster(block) {
        return None;
    }
    let name = match key.partial() {
        Some(partial) if !matters(block) => partial.shown.as_str().into(),
        _ => key.text()?,
    };
    Some(Tag::new(name, value.text().unwrap_or_default(), &key.origin()))
}

fn is_zone_label(block: &Value<'_>) -> bool {
    let label = block.get("key").raw().and_then(|key| key.strip_prefix(TEMPLATE_TAG)?.strip_prefix("label/"));
    label.is_some_and(|label| label.starts_with("topology.") && label.ends_with("/zone"))
}

/// Whether it is the discovery tag that holds the cluster's name, of which the source shows only a part.
fn names_cluster(block: &Value<'_>) -> bool {
    let (key, value) = (block.get("key"), block.get("value"));
    let Some(partial) = key.partial() else { return false };
    let Some(start) = partial.pieces.first().filter(|start| start.starts_with(AUTOSCALER_TAG)) else { return false };
    if start.starts_with(TEMPLATE_TAG) || partial.pieces.concat()[AUTOSCALER_TAG.len()..].contains('/') {
        return false;
    }
    // The unknown part could also start a template tag, but not with such a value.
    !TEMPLATE_TAG.starts_with(start)
        || value.text().is_some_and(|value| ["owned", "shared", "true", "enabled"].contains(&&*value))
        || value.partial().is_some_and(|value| partial.shown[AUTOSCALER_TAG.len()..] == value.shown)
}

/// Whether the autoscaler might read this tag.
fn matters(block: &Value<'_>) -> bool {
    let key = block.get("key");
    if let Some([start, ..]) = key.partial().map(|it| &it.pieces[..]) {
        return !names_cluster(block) && (TEMPLATE_TAG.starts_with(start) || start.contains(AUTOSCALER_TAG));
    }
    key.is_unknown() || key.raw().is_some_and(|key| key.contains(AUTOSCALER_TAG))
}

/// Applies the tag resources to `groups`, and returns those for ASGs that are defined elsewhere.
pub fn attach<'a>(
    scope: &Scope<'a>,
    resources: &[&'a Instance],
    groups: &mut [&mut NodeGroup],
    warnings: &mut Vec<Notice>,
) -> Vec<(Sym, Tag)> {
    remove_deleted(scope, groups);
    let (mut loose, mut reported) = (Vec::new(), Vec::new());
    for resource in scope.of_kind(&[kind::TAG]) {
        let block = scope.value(resource).block("tag");
        if let Some(name) = resource.text(ASG_NAME) {
            match groups.iter_mut().find(|group| group.asg_name.unwrap_or(group.name) == name) {
                Some(group) => add(group, &block),
                None if matters(&block) => loose.extend(tag(&block).map(|tag| (name.into(), tag))),
                None => {}
            }
            continue;
        }
        // The name is unknown, so the group is one that the plan creates.
        let sources = scope.sources(resource, &format!("/{ASG_NAME}"));
        let mut candidates = scope.among(&sources, kind::GROUPS);
        let is_referred = !candidates.is_empty();
        if !is_referred {
            candidates = resources.to_vec();
        }
        let paired = if is_referred { scope.pair(resource, &sources, &candidates) } else { None };
        let by_key = paired.or_else(|| named_in_key(resource, &candidates));
        candidates.retain(|one| one.is_new());
        let guess = by_key.or_else(|| only(&candidates, |_| true));
        // Source shows every reference, so a name that is not one may be any ASG's.
        let target = if scope.run.is_source() { paired } else { guess };
        let is_one_of = |set: &[&Instance], one: &Instance| set.iter().any(|other| other.address == one.address);
        for (one, group) in resources.iter().zip(groups.iter_mut()) {
            if is_one_of(target.as_slice(), one) {
                add(group, &block);
            } else if target.is_none() && matters(&block) && is_one_of(&candidates, one) {
                group.set_unknown(Unknown::Tags, true);
            }
        }
        let declaration = (&resource.address.module, resource.address.name);
        if target.is_none() && matters(&block) && !scope.run.is_source() && !reported.contains(&declaration) {
            reported.push(declaration);
            warnings.push(
                Notice::at(&block.origin(), format!("the plan does not tell which group {} is for", resource.address))
                    .help("start each for_each key with the group's own key, as in \"spot|label/team\""),
            );
        }
    }
    loose
}

/// A `for_each` over groups and tags has keys made of both, such as `spot|label/team`.
fn named_in_key<'a>(tag: &Instance, candidates: &[&'a Instance]) -> Option<&'a Instance> {
    let Some(Key::Name(own)) = tag.address.key else { return None };
    let is_word = |name: &str| {
        own.match_indices(name).any(|(at, _)| {
            !own[..at].ends_with(char::is_alphanumeric) && !own[at + name.len()..].starts_with(char::is_alphanumeric)
        })
    };
    let has_key = |one: &Instance, fits: &dyn Fn(&str) -> bool| {
        telling_keys(one, candidates).any(|key| matches!(key, Key::Name(name) if fits(&name)))
    };
    // No group's name holds these, so what stands before the first is a whole name.
    let first = own.split(['|', ':', ',', ' ']).next().unwrap_or_default();
    only(candidates, |one| has_key(one, &|name| name == first)).or_else(|| {
        let named = only(candidates, |one| has_key(one, &is_word));
        named.filter(|one| has_key(one, &|name| own.starts_with(name)))
    })
}

/// An ASG's planned tags still show those whose tag resource the plan deletes.
fn remove_deleted(scope: &Scope<'_>, groups: &mut [&mut NodeGroup]) {
    if scope.side != Side::After {
        return;
    }
    for old in scope.run.before.iter().flatten().filter(|old| old.address.kind == kind::TAG) {
        let named =
            groups.iter_mut().filter(|group| group.managed.is_none() && old.text(ASG_NAME) == Some(&group.name));
        // Those that stay are put back from their resources.
        named.for_each(|group| group.tags.retain(|tag| old.values["tag"][0]["key"] != tag.key.as_str()));
    }
}
