//! What a tag can tell the autoscaler, however its provider spells it.

use std::fmt;

use crate::model::group::{NodeGroup, Tag};
use crate::model::quantity::Quantity;
use crate::model::resources::Resource;
use crate::model::taint::{Effect, Taint};
use crate::model::time::{Seconds, parse_duration};
use crate::settings::{Discovery, switch};
use crate::source::Sym;

/// How one provider spells the tags that describe a template.
pub trait TagSyntax: Sync {
    /// Reads a tag as the autoscaler does.
    fn parse(&self, tag: &Tag) -> Meaning;

    /// How every key about the template starts.
    fn prefix(&self) -> &'static str;

    /// The key of the tag that describes one label, taint, resource or option.
    fn key(&self, section: Section, name: &str) -> Sym;

    /// The section, in lower case, and the name in a key that is meant for the template, however it is spelt.
    fn intended(&self, key: &str) -> Option<(String, String)>;

    /// Whether a key is addressed to the autoscaler at all.
    fn is_for_autoscaler(&self, key: &str) -> bool;

    /// What bears the tags, such as `ASG`.
    fn holder(&self) -> &'static str;

    /// Set where the cloud would take no more tags than these.
    fn limit_reached(&self, tags: &[Tag]) -> Option<TagLimit>;

    /// Why a malformed tag is not the user's error, or does no harm.
    fn excuse(&self, _group: &NodeGroup, _tag: &Tag, _otherwise: OnTemplate) -> Option<&'static str> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Label,
    Taint,
    Resources,
    Options,
}

pub struct TagLimit {
    pub count: usize,
    pub most: usize,
    pub cloud: &'static str,
}

/// Whether the template has, by another way, the fact that a malformed tag was meant to give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnTemplate {
    Yes,
    Maybe,
    No,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Label(Sym, Sym),
    /// A label that the provider makes of a tag that was not meant as one. No real node has it.
    ImpliedLabel(Sym, Sym),
    /// Its effect may be `Effect::Bogus`.
    Taint(Taint),
    Resource(Resource, i64),
    Option(GroupOption),
    /// Addressed to the autoscaler, which passes over it.
    Dropped(Dropped),
    /// Not about the template.
    Unrelated,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GroupOption {
    UtilizationThreshold(f64),
    GpuUtilizationThreshold(f64),
    UnneededTime(Seconds),
    UnreadyTime(Seconds),
    IgnoreDaemonSetsUtilization(bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dropped {
    EmptyName,
    NoEffect,
    BadQuantity,
    BadNumber,
    BadDuration,
    BadBoolean,
    UnknownOption,
    UnknownSection,
}

impl fmt::Display for Dropped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::EmptyName => "its key ends before the name",
            Self::NoEffect => "its value does not end in :NoSchedule, :NoExecute or :PreferNoSchedule",
            Self::BadQuantity => "its value is not a quantity such as 20Gi",
            Self::BadNumber => "its value is not a number such as 0.5",
            Self::BadDuration => "its value is not a duration such as 10m",
            Self::BadBoolean => "its value is not true or false",
            Self::UnknownOption => "the autoscaler has no such option",
            Self::UnknownSection => "its key does not go on with label, taint, resources or autoscaling-options",
        })
    }
}

/// The tags of `--node-group-auto-discovery` that a group lacks. An empty value stands for any.
pub(super) fn absent_from(group: &NodeGroup, discovery: &Discovery) -> Vec<(Sym, Sym)> {
    let lacks = |(key, value): &(Sym, Sym)| {
        let tag = group.tag(key).or_else(|| group.tags.iter().find(|tag| could_be(&tag.key, key)));
        !tag.is_some_and(|tag| value.is_empty() || tag.value == *value)
    };
    discovery.tags.iter().copied().filter(lacks).collect()
}

/// Whether a key with a part that Terraform's source leaves unknown, written as `${var.cluster}`, may be this one.
fn could_be(written: &str, key: &str) -> bool {
    let ends = written.split_once("${").zip(written.rsplit_once('}'));
    // The tag that names the cluster is not the one that enables a group.
    ends.is_some_and(|((start, _), (_, end))| {
        key.starts_with(start) && key.ends_with(end) && !key.ends_with("/enabled")
    })
}

pub(super) fn named(name: &str) -> Result<Sym, Dropped> {
    Sym::new(name).non_empty().ok_or(Dropped::EmptyName)
}

/// An effect must appear somewhere, but the cut is at the first colon, so what follows it may be no effect at all.
pub(super) fn taint(key: &str, text: &str) -> Result<Taint, Dropped> {
    let has_effect = [":NoSchedule", ":NoExecute", ":PreferNoSchedule"].iter().any(|effect| text.contains(effect));
    match text.split_once(':') {
        Some((value, effect)) if has_effect => Ok(Taint::new(key, value, Effect::named(effect))),
        _ => Err(Dropped::NoEffect),
    }
}

pub(super) fn resource(name: &str, text: &str) -> Result<Meaning, Dropped> {
    let resource = Resource::named(&named(name)?);
    // Manifests are trimmed before their quantities are parsed; tags are not.
    if text.trim() != text {
        return Err(Dropped::BadQuantity);
    }
    let quantity = text.parse::<Quantity>().map_err(|_| Dropped::BadQuantity)?;
    Ok(Meaning::Resource(resource, resource.amount(quantity)))
}

pub(super) fn option(name: &str, text: &str) -> Result<GroupOption, Dropped> {
    let number = || text.parse().map_err(|_| Dropped::BadNumber);
    let duration = || parse_duration(text).map_err(|_| Dropped::BadDuration);
    match name {
        "scaledownutilizationthreshold" => number().map(GroupOption::UtilizationThreshold),
        "scaledowngpuutilizationthreshold" => number().map(GroupOption::GpuUtilizationThreshold),
        "scaledownunneededtime" => duration().map(GroupOption::UnneededTime),
        "scaledownunreadytime" => duration().map(GroupOption::UnreadyTime),
        "ignoredaemonsetsutilization" => {
            switch(text).map(GroupOption::IgnoreDaemonSetsUtilization).map_err(|_| Dropped::BadBoolean)
        }
        "" => Err(Dropped::EmptyName),
        _ => Err(Dropped::UnknownOption),
    }
}
