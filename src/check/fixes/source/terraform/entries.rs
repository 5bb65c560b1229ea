//! New tags as entries of literal maps and lists.

use crate::model::group::{NodeGroup, TEMPLATE_TAG, Tag};
use crate::provider;
use crate::source::Sym;
use crate::source::edit::{Edit, Spot, Value};

/// In each literal map or list that one of the group's autoscaler tags comes from.
pub(super) fn beside_other_tags(group: &NodeGroup, tags: &[(Sym, Sym)]) -> Vec<Vec<Edit>> {
    let syntax = provider::of(group).tags();
    let mut known: Vec<&Tag> = group.tags.iter().filter(|tag| syntax.is_for_autoscaler(&tag.key)).collect();
    // A map of template tags is the group's own more often than one of discovery tags.
    known.sort_by_key(|tag| !tag.key.starts_with(syntax.prefix()));
    let mut ways: Vec<Vec<Edit>> = Vec::new();
    for tag in known {
        let way: Option<Vec<Edit>> = tags.iter().map(|(key, value)| beside(tag, *key, *value)).collect();
        ways.extend(way.filter(|way| !ways.contains(way)));
    }
    ways
}

/// In a map of tags that has no autoscaler tag yet, among the variables or arguments that also give the instance type.
pub(super) fn beside_instance_type(group: &NodeGroup, tags: &[(Sym, Sym)]) -> Vec<Vec<Edit>> {
    let named = group.instance_types.first().and_then(|name| Spot::of(&name.origin));
    let settings = named.and_then(|spot| spot.ancestors().find(|above| above.key().is_some())?.parent());
    // The tags of a launch template do not reach the group.
    let is_resource = |spot: &Spot| spot.ancestors().any(|it| it.key().is_some_and(|key| key.starts_with("resource")));
    let maps = settings.filter(|spot| !is_resource(spot)).into_iter().flat_map(|spot| spot.items());
    let maps = maps.filter(|map| map.is_map() && map.key().is_some_and(|key| key.ends_with("tags")));
    maps.filter_map(|map| tags.iter().map(|(key, value)| map.set(&[key.as_str()], Value::Text(*value))).collect())
        .collect()
}

/// The map entry, the `tag` block or the list item that is this tag and nothing else.
pub(super) fn entry_of(tag: &Tag) -> Option<Spot> {
    let is_key = |written: &str| match written.trim_end_matches('"').rsplit_once('}') {
        Some((_, end)) => !end.is_empty() && tag.key.ends_with(end),
        None => tag.key == written,
    };
    let is_pair = |spot: &Spot| {
        spot.key() != Some("content") && spot.get("key").is_some_and(|key| is_key(key.scalar().unwrap_or(key.text())))
    };
    Spot::of(&tag.origin)?.ancestors().find(|spot| spot.key().is_some_and(is_key) || is_pair(spot))
}

/// Adds a tag in the form of a known one: as an entry of its map, or as an item of its list.
fn beside(known: &Tag, key: Sym, value: Sym) -> Option<Edit> {
    let Some(entry) = entry_of(known) else {
        // The map may hold only the ends of keys, as one of labels does.
        let entry = Spot::of(&known.origin)?;
        let prefix = known.key.strip_suffix(entry.key()?).filter(|prefix| prefix.ends_with('/'))?;
        return entry.parent().filter(Spot::is_map)?.set(&[key.strip_prefix(prefix)?], Value::Text(value));
    };
    if entry.is_block() {
        return None;
    }
    if !entry.is_map() {
        return entry.parent()?.set(&[key.as_str()], Value::Text(value));
    }
    let copy = |field: Spot| {
        let name = Sym::new(field.key()?);
        Some(match name.as_str() {
            "key" => (name, Value::Text(key)),
            "value" => (name, Value::Text(value)),
            _ => (name, Value::bare(field.text())),
        })
    };
    let item = Value::Map(entry.items().map(copy).collect::<Option<_>>()?);
    match entry.key() {
        None => entry.parent()?.set(&[], Value::List(vec![item])),
        Some(_) => entry.parent()?.set(&[key.strip_prefix(TEMPLATE_TAG).unwrap_or(key.as_str())], item),
    }
}
