//! The capacity annotations of a Cluster API resource.

use crate::model::group::{CAPACITY_ANNOTATION, Scalable, Sourced, Tag};
use crate::model::labels::{is_name, is_qualified_name};
use crate::model::quantity::Quantity;
use crate::model::resources::Resource;
use crate::model::taint::{Effect, Taint};
use crate::provider::NoTemplate;
use crate::provider::tags::Meaning;
use crate::source::Sym;

pub(super) fn annotated_capacity(resource: &Scalable) -> Result<Vec<(Resource, Sourced<i64>)>, NoTemplate> {
    let gpu = resource.capacity("gpu-type").map(|name| Resource::named(&name.value));
    let mut amounts = Vec::new();
    for (name, kind, is_count) in [
        ("cpu", Some(Resource::Cpu), false),
        ("memory", Some(Resource::Memory), false),
        ("ephemeral-disk", Some(Resource::EphemeralStorage), false),
        ("gpu-count", gpu, true),
        ("maxPods", Some(Resource::Pods), true),
    ] {
        let Some(Tag { key, value, origin }) = resource.capacity(name) else { continue };
        if is_count && value.parse::<i64>().is_err() {
            return Err(NoTemplate::BadAnnotation(*key));
        }
        let quantity = value.parse::<Quantity>().map_err(|_| NoTemplate::BadAnnotation(*key))?;
        let amount = kind.map(|kind| (kind, Sourced::new(kind.amount(quantity), origin)));
        amounts.extend(amount.filter(|(_, amount)| amount.value != 0));
    }
    Ok(amounts)
}

/// Spaces are not trimmed, so one after a comma spoils the next key.
pub(super) fn annotated_labels(resource: &Scalable) -> impl Iterator<Item = Tag> {
    resource.capacity("labels").into_iter().flat_map(|list| {
        list.value
            .split(',')
            .filter_map(|pair| pair.split_once('='))
            .map(|(key, value)| Tag::new(key, value, &list.origin))
    })
}

/// An item that is not `key`, `key:Effect` or `key=value:Effect` is dropped. The effect is not checked.
pub(super) fn annotated_taints(resource: &Scalable) -> impl Iterator<Item = Sourced<Taint>> {
    let read = |item: &str| {
        let (pair, effect) = item.split_once(':').unwrap_or((item, ""));
        let (key, value) = if item.contains(':') { pair.split_once('=').unwrap_or((pair, "")) } else { (pair, "") };
        let is_valid = is_qualified_name(key) && (value.is_empty() || is_name(value)) && !effect.contains(':');
        is_valid.then(|| Taint::new(key, value, Effect::named(effect)))
    };
    let lists = resource.capacity("taints").into_iter();
    lists.flat_map(move |list| list.value.split(',').filter_map(read).map(|taint| Sourced::new(taint, &list.origin)))
}

/// Whether a DRA driver is said to publish the node's GPUs. What attributes they have is not said.
pub(super) fn has_dra_gpus(resource: &Scalable) -> bool {
    resource.capacity("dra-driver").is_some() && resource.capacity("gpu-count").is_some_and(|count| count.value != "0")
}

/// Each `driver=limit`. Only a flag that we do not model makes them count on the template.
pub(super) fn annotated_volume_limits(resource: &Scalable) -> Vec<(Sym, u32)> {
    let items = resource.capacity("csi-driver").into_iter().flat_map(|list| list.value.split(','));
    let read = |item: &str| {
        let (driver, limit) = item.split_once('=')?;
        Some((Sym::new(driver.trim()), limit.trim().parse().ok()?))
    };
    items.filter_map(read).filter(|(_, limit)| *limit > 0).collect()
}

/// Says with an annotation what a tag would say.
pub(super) fn annotate(resource: &mut Scalable, tag: &Tag, meaning: Meaning) {
    let with_item = |name: &'static str, key: Sym, item: String| {
        let items = resource.capacity(name).into_iter().flat_map(|list| list.value.split(',')).map(str::trim);
        let others = items.filter(|other| other.split(['=', ':']).next() != Some(&key)).map(str::to_owned);
        (name, others.chain([item]).collect::<Vec<_>>().join(","))
    };
    let (name, value) = match meaning {
        Meaning::Label(key, value) => with_item("labels", key, format!("{key}={value}")),
        Meaning::Taint(taint) => with_item("taints", taint.key, taint.to_string()),
        Meaning::Resource(Resource::EphemeralStorage, _) => ("ephemeral-disk", tag.value.to_string()),
        Meaning::Resource(Resource::Pods, _) => ("maxPods", tag.value.to_string()),
        Meaning::Resource(resource @ (Resource::Cpu | Resource::Memory), _) => (resource.name(), tag.value.to_string()),
        _ => return,
    };
    let key = Sym::from(format!("{CAPACITY_ANNOTATION}{name}"));
    resource.annotations.retain(|other| other.key != key);
    resource.annotations.push(Tag::new(key, value, &tag.origin));
}
