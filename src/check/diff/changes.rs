//! What differs between two definitions of each group.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::autoscaler::{Group, World};
use crate::model::group::{Sourced, Unknown};
use crate::model::labels::HOSTNAME;
use crate::model::node::{Fact, Node};
use crate::model::resources::Resource;
use crate::source::{Origin, Sym};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// Only where the input holds several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Sym>,
    pub group: Sym,
    pub address: Option<Sym>,
    pub action: Action,
    pub settings: Vec<Difference>,
    /// Of the template that the cloud provider builds, which is the one that a cold start uses.
    pub template: Vec<Difference>,
    pub real: Vec<Difference>,
    /// A running autoscaler may go on using a copy of one of the old nodes.
    pub hidden_by_cache: bool,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Added,
    Removed,
    Changed,
}

#[derive(Serialize, JsonSchema)]
pub struct Difference {
    #[serde(flatten)]
    pub item: Item,
    pub before: Value,
    pub after: Value,
    /// Where the new value is written, if there is one.
    pub origin: Option<Origin>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "kind", content = "key", rename_all = "camelCase")]
pub enum Item {
    Min,
    Max,
    InstanceTypes,
    Zones,
    Discovered,
    /// Why there is no template.
    Fault,
    Label(Sym),
    Taint(Sym),
    Resource(Resource),
}

#[derive(Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Value {
    Absent,
    Unknown { unknown: bool },
    Flag(bool),
    Amount(i64),
    Text(String),
    Names(Vec<Sym>),
}

const UNKNOWN: Value = Value::Unknown { unknown: true };

/// A group on either side of the change, or on both.
pub type Pair<'a> = (Option<&'a Group>, Option<&'a Group>);

/// By Terraform address, which outlasts a new name, and else by name, which outlasts a `moved` block.
pub fn pair<'a>(before: &'a World, after: &'a World) -> Vec<Pair<'a>> {
    let mut left: Vec<&Group> = before.groups.values().iter().collect();
    let mut pairs: Vec<Pair<'a>> = after.groups.values().iter().map(|new| (None, Some(new))).collect();
    let keys: [fn(&Group) -> Option<Sym>; 3] =
        [|it| it.definition.address, |it| Some(it.definition.cloud_name()), |it| Some(it.name)];
    for key in keys {
        for (old, new) in pairs.iter_mut().filter(|(old, _)| old.is_none()) {
            let found = new.and_then(key).and_then(|wanted| left.iter().position(|it| key(it) == Some(wanted)));
            *old = found.map(|at| left.remove(at));
        }
    }
    pairs.extend(left.into_iter().map(|old| (Some(old), None)));
    pairs
}

impl Change {
    /// None where nothing that we model differs.
    pub fn of(pair: Pair<'_>) -> Option<Self> {
        let bare = |group: &Group, action| Self {
            cluster: None,
            group: group.name,
            address: group.definition.address,
            action,
            settings: Vec::new(),
            template: Vec::new(),
            real: Vec::new(),
            hidden_by_cache: false,
            origin: group.definition.origin.clone(),
        };
        let (old, new) = match pair {
            (Some(old), Some(new)) => (old, new),
            (old, new) => return old.map(|it| bare(it, Action::Removed)).or(new.map(|it| bare(it, Action::Added))),
        };
        let template = match (&old.cloud_template, &new.cloud_template) {
            (Ok(old), Ok(new)) => between_nodes(old, new),
            (old, new) => {
                let [before, after] =
                    [old, new].map(|it| it.as_ref().err().map_or(Value::Absent, |why| Value::Text(why.to_string())));
                differing([(Item::Fault, before, after, None)])
            }
        };
        let (settings, real) = (between_settings(old, new), between_nodes(&old.real[0], &new.real[0]));
        let is_reshaped = !template.is_empty() || !real.is_empty();
        // The cache is kept by the ASG's name, so a replaced ASG starts afresh.
        let is_remembered = old.is_managed() && old.definition.cloud_name() == new.definition.cloud_name();
        let hidden_by_cache = is_reshaped && is_remembered && new.is_managed();
        (is_reshaped || !settings.is_empty()).then(|| Self {
            settings,
            template,
            real,
            hidden_by_cache,
            ..bare(new, Action::Changed)
        })
    }
}

fn differing(items: impl IntoIterator<Item = (Item, Value, Value, Option<Origin>)>) -> Vec<Difference> {
    let changed = items.into_iter().filter(|(_, before, after, _)| before != after);
    changed.map(|(item, before, after, origin)| Difference { item, before, after, origin }).collect()
}

fn between_settings(old: &Group, new: &Group) -> Vec<Difference> {
    let values = |group: &Group| {
        let names = |names: &[Sourced<Sym>], fact| match group.definition.is_unknown(fact) {
            true => UNKNOWN,
            false => Value::Names(names.iter().map(|name| name.value).collect()),
        };
        [
            (Item::Min, Value::Amount(group.min.into())),
            (Item::Max, Value::Amount(group.max.into())),
            (Item::InstanceTypes, names(&group.definition.instance_types, Unknown::InstanceTypes)),
            (Item::Zones, names(&group.definition.zones, Unknown::Zones)),
            (Item::Discovered, Value::Flag(group.is_managed())),
        ]
    };
    let origin = Some(new.definition.origin.clone());
    differing(values(old).into_iter().zip(values(new)).map(|((item, old), (_, new))| (item, old, new, origin.clone())))
}

fn between_nodes(old: &Node, new: &Node) -> Vec<Difference> {
    let both = || [old, new].into_iter();
    let labels: BTreeSet<Sym> = both().flat_map(|node| node.labels.iter()).map(|(key, _)| key).collect();
    let taints: BTreeSet<Sym> = both().flat_map(|node| &node.taints).map(|taint| taint.key).collect();
    let resources: BTreeSet<Resource> = both().flat_map(|node| node.allocatable.iter()).map(|(kind, _)| kind).collect();
    let items = (labels.into_iter().filter(|key| *key != *HOSTNAME).map(Item::Label))
        .chain(taints.into_iter().map(Item::Taint))
        .chain(resources.into_iter().map(Item::Resource));
    differing(items.map(|item| {
        let ((before, _), (after, fact)) = (look_up(old, item), look_up(new, item));
        (item, before, after, fact.map(|fact| new.origin_of(fact)))
    }))
}

fn look_up(node: &Node, item: Item) -> (Value, Option<Fact>) {
    let lacking = |is_open: bool| (if is_open { UNKNOWN } else { Value::Absent }, None);
    match item {
        Item::Label(key) => match node.labels.get(key) {
            Some(value) => (Value::Text(value.to_string()), Some(Fact::Label(key))),
            None => lacking(node.may_have_label(key)),
        },
        Item::Taint(key) => {
            let taints: BTreeSet<_> = node.taints.iter().filter(|taint| taint.key == key).collect();
            let shown: Vec<String> = taints.iter().map(|it| format!("{}:{}", it.value, it.effect.name())).collect();
            match taints.first() {
                Some(first) => (Value::Text(shown.join(", ")), Some(Fact::Taint(**first))),
                None => lacking(node.doubts.taints),
            }
        }
        Item::Resource(kind) if node.doubts.resources.contains(&kind) => lacking(true),
        Item::Resource(kind) => match node.allocatable.find(kind) {
            Some(amount) => (Value::Amount(amount), Some(Fact::Resource(kind))),
            None => lacking(false),
        },
        _ => lacking(false),
    }
}
