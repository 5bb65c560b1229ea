//! Tags that the autoscaler drops or garbles, and what their authors meant.

use crate::judge::group::GroupNodes;
use crate::model::group::Tag;
use crate::model::quantity::Quantity;
use crate::model::resources::Resource;
use crate::model::taint::{Effect, Taint};
use crate::provider::tags::{Dropped, Meaning, Section};
use crate::source::did_you_mean;

pub const OPTION_NAMES: [&str; 5] = [
    "scaledownutilizationthreshold",
    "scaledowngpuutilizationthreshold",
    "scaledownunneededtime",
    "scaledownunreadytime",
    "ignoredaemonsetsutilization",
];
const CORE_RESOURCES: [&str; 4] = ["cpu", "memory", "ephemeral-storage", "pods"];

pub fn is_malformed(group: &GroupNodes, tag: &Tag) -> bool {
    fault(group, tag).is_some()
}

pub fn fault(group: &GroupNodes, tag: &Tag) -> Option<String> {
    let syntax = group.provider().tags();
    let has_space = |text: &str| text.contains(char::is_whitespace);
    let stray_space = "it holds a stray space, which the autoscaler keeps";
    let fault = match syntax.parse(tag) {
        Meaning::Dropped(Dropped::UnknownSection)
            if syntax.intended(&tag.key).is_some_and(|(_, name)| name.is_empty()) =>
        {
            return Some(Dropped::EmptyName.to_string());
        }
        Meaning::Dropped(why) => return Some(why.to_string()),
        Meaning::Label(key, value) if has_space(&key) || has_space(&value) => stray_space,
        Meaning::Taint(taint) if has_space(&taint.key) || has_space(&tag.value) => stray_space,
        Meaning::Resource(resource, _) if has_space(resource.name()) => stray_space,
        Meaning::Label(key, _) if key.contains('=') => "the label's value belongs in the tag's value",
        Meaning::Taint(taint) if taint.key.is_empty() => return Some(Dropped::EmptyName.to_string()),
        Meaning::Taint(taint) if taint.value.contains('=') => "the taint's key belongs only in the tag's key",
        Meaning::Taint(Taint { effect: Effect::Bogus(effect), .. }) => {
            return Some(format!("the autoscaler takes \"{effect}\" for the effect, which blocks nothing"));
        }
        Meaning::Resource(Resource::Other(name), _) if name != "gpu" => {
            return did_you_mean(&name, CORE_RESOURCES).map(|core| format!("the resource is spelt {core}"));
        }
        Meaning::Unrelated if syntax.intended(&tag.key).is_some() => {
            return Some(format!("its key must start {}", syntax.prefix()));
        }
        _ => return None,
    };
    Some(fault.to_owned())
}

/// What the tag's author most likely meant.
pub fn meant(group: &GroupNodes, tag: &Tag) -> Option<Meaning> {
    let syntax = group.provider().tags();
    let ((section, name), value) = (syntax.intended(&tag.key)?, tag.value.trim());
    let (name, real) = (name.as_str(), &group.real[0]);
    let (section, name, value) = if section.starts_with("label") {
        // With no name in the key, the value may hold it, or may be that of one real label.
        let by_value = || real.labels.iter().find(|(_, own)| *own == value).map(|(key, _)| (key.as_str(), value));
        let pair = name.split_once('=').or((!name.is_empty()).then_some((name, value)));
        let (name, value) = pair.or_else(|| value.split_once('=')).or_else(by_value)?;
        (Section::Label, name.to_owned(), value.to_owned())
    } else if section.starts_with("taint") {
        let own = real
            .taints
            .iter()
            .find(|taint| taint.key == name)
            .map(|own| format!("{}:{}", own.value, own.effect.name()));
        (Section::Taint, name.to_owned(), own.or_else(|| respelt_taint(value))?)
    } else if section.starts_with("resource") {
        let name = did_you_mean(name, CORE_RESOURCES).unwrap_or(name);
        (Section::Resources, name.to_owned(), respelt_quantity(value)?)
    } else {
        let name = did_you_mean(name, OPTION_NAMES).unwrap_or(name);
        (Section::Options, name.to_owned(), value.to_owned())
    };
    let tag = Tag::new(syntax.key(section, &name), value, &tag.origin);
    (!is_malformed(group, &tag)).then(|| syntax.parse(&tag))
}

fn respelt_taint(text: &str) -> Option<String> {
    let (value, effect) = text.rsplit_once(':').unwrap_or(("", text));
    let is_it = |name: &&str| name.eq_ignore_ascii_case(&effect.trim().replace('_', ""));
    let effect = ["NoSchedule", "NoExecute", "PreferNoSchedule"].into_iter().find(is_it)?;
    Some(format!("{}:{effect}", value.rsplit('=').next()?.trim()))
}

fn respelt_quantity(text: &str) -> Option<String> {
    let text = text.replace(' ', "");
    let in_bytes = text
        .strip_suffix(['B', 'b'])
        .map(|rest| rest.to_uppercase().replace('I', "i").replace("K", "k").replace("ki", "Ki"));
    [Some(text.clone()), in_bytes].into_iter().flatten().find(|text| text.parse::<Quantity>().is_ok())
}
