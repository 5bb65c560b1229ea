//! What the autoscaler's AWS provider makes of one ASG tag. Fixes for a provider without tags use this spelling too.

use crate::model::group::{NodeGroup, TEMPLATE_TAG, Tag};
use crate::provider::tags::{
    Dropped, Meaning, OnTemplate, Section, TagLimit, TagSyntax, named, option, resource, taint,
};
use crate::source::Sym;

const LABEL: &str = "k8s.io/cluster-autoscaler/node-template/label/";
const TAINT: &str = "k8s.io/cluster-autoscaler/node-template/taint/";
const RESOURCES: &str = "k8s.io/cluster-autoscaler/node-template/resources/";
const OPTIONS: &str = "k8s.io/cluster-autoscaler/node-template/autoscaling-options/";

/// AWS allows this many tags on an ASG, not counting its own under `aws:`.
const MOST_TAGS: usize = 50;

pub struct AsgTags;

impl TagSyntax for AsgTags {
    fn parse(&self, tag: &Tag) -> Meaning {
        parse(tag)
    }

    fn prefix(&self) -> &'static str {
        TEMPLATE_TAG
    }

    fn key(&self, section: Section, name: &str) -> Sym {
        let prefix = match section {
            Section::Label => LABEL,
            Section::Taint => TAINT,
            Section::Resources => RESOURCES,
            Section::Options => OPTIONS,
        };
        format!("{prefix}{name}").into()
    }

    fn intended(&self, key: &str) -> Option<(String, String)> {
        let lower = key.to_ascii_lowercase().replace('_', "-");
        let marker = lower.find("autoscaler/node-template").or_else(|| lower.find("autoscaler/nodetemplate"))?;
        let mut pieces = key[marker..].splitn(4, '/').skip(2).map(str::trim);
        Some((pieces.next().unwrap_or_default().to_lowercase(), pieces.next().unwrap_or_default().to_owned()))
    }

    fn is_for_autoscaler(&self, key: &str) -> bool {
        key.contains("k8s.io/cluster-autoscaler/")
    }

    fn holder(&self) -> &'static str {
        "ASG"
    }

    fn limit_reached(&self, tags: &[Tag]) -> Option<TagLimit> {
        let count = tags.iter().filter(|tag| !tag.key.starts_with("aws:")).count();
        (count >= MOST_TAGS).then_some(TagLimit { count, most: MOST_TAGS, cloud: "AWS" })
    }

    fn excuse(&self, group: &NodeGroup, tag: &Tag, otherwise: OnTemplate) -> Option<&'static str> {
        let is_from_eksctl = parse(tag) == Meaning::Dropped(Dropped::NoEffect)
            && !tag.value.contains(':')
            && group.tags.iter().any(|other| other.key.contains("eksctl"));
        match otherwise {
            OnTemplate::Yes => {
                Some("eks:DescribeNodegroup supplies the same fact, as long as the autoscaler may call it")
            }
            OnTemplate::Maybe if group.tag("eks:nodegroup-name").is_some() => {
                Some("the managed group may supply the same fact, but the input does not show it")
            }
            _ if is_from_eksctl => Some("eksctl's propagateASGTags writes taint tags without their effect"),
            _ => None,
        }
    }
}

/// The autoscaler looks for most prefixes anywhere in the key.
pub(super) fn parse(tag: &Tag) -> Meaning {
    let after = |marker: &str| tag.key.as_str().split(marker).nth(1);
    let meaning = if let Some(key) = after(LABEL) {
        named(key).map(|key| Meaning::Label(key, tag.value))
    } else if let Some(key) = after(TAINT) {
        taint(key, &tag.value).map(Meaning::Taint)
    } else if let Some(name) = after(RESOURCES) {
        resource(name, &tag.value)
    } else if let Some(name) = tag.key.strip_prefix(OPTIONS) {
        option(name, &tag.value).map(Meaning::Option)
    } else if let Some(key) = after("eks:").filter(|key| !key.is_empty()) {
        Ok(Meaning::ImpliedLabel(key.into(), tag.value))
    } else if tag.key.contains(TEMPLATE_TAG) {
        Err(Dropped::UnknownSection)
    } else {
        Ok(Meaning::Unrelated)
    };
    meaning.unwrap_or_else(Meaning::Dropped)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::taint::{Effect, Taint};
    use crate::provider::tags::GroupOption;
    use crate::source::Origin;

    fn meaning(key: &str, value: &str) -> Meaning {
        parse(&Tag::new(key.replace('~', TEMPLATE_TAG), value, &Origin::default()))
    }

    #[test]
    fn a_taint_needs_an_effect_and_is_cut_at_the_first_colon() {
        let taint = |value, effect| Meaning::Taint(Taint::new("k", value, Effect::named(effect)));
        assert_eq!(meaning("~taint/k", ":NoSchedule"), taint("", "NoSchedule"));
        assert_eq!(meaning("~taint/k", "a:b:NoExecute"), taint("a", "b:NoExecute"));
        for value in ["true", "NoSchedule", "x:NO_SCHEDULE"] {
            assert_eq!(meaning("~taint/k", value), Meaning::Dropped(Dropped::NoEffect));
        }
    }

    #[test]
    fn only_options_must_start_the_key() {
        assert_eq!(meaning("x/~label/a", "b"), Meaning::Label("a".into(), "b".into()));
        assert_eq!(meaning("aws:eks:cluster-name", "b"), Meaning::ImpliedLabel("cluster-name".into(), "b".into()));
        let option = "~autoscaling-options/scaledownunneededtime";
        assert_eq!(meaning(option, "2m"), Meaning::Option(GroupOption::UnneededTime(120)));
        assert_eq!(meaning(&format!("x/{option}"), "2m"), Meaning::Dropped(Dropped::UnknownSection));
    }

    #[test]
    fn a_dropped_tag_says_why() {
        for (key, value, why) in [
            ("~label/", "x", Dropped::EmptyName),
            ("~labels/a", "x", Dropped::UnknownSection),
            ("~resources/ephemeral-storage", "20GB", Dropped::BadQuantity),
            ("~resources/ephemeral-storage", "20Gi ", Dropped::BadQuantity),
            ("~autoscaling-options/scaledownunneededtime", "10", Dropped::BadDuration),
            ("~autoscaling-options/scaleDownUnneededTime", "10m", Dropped::UnknownOption),
        ] {
            assert_eq!(meaning(key, value), Meaning::Dropped(why), "{key}");
        }
    }
}
