//! What the autoscaler's Azure provider makes of one tag on a scale set. A key cannot hold a slash.

use super::group::{AKS_POOL_TAG, MAX_TAG, MIN_TAG};
use crate::model::group::{NodeGroup, Tag};
use crate::provider::tags::{
    Dropped, GroupOption, Meaning, OnTemplate, Section, TagLimit, TagSyntax, named, option, resource, taint,
};
use crate::source::{Sym, credentials};

const PREFIX: &str = "k8s.io_cluster-autoscaler_node-template_";
const LABEL: &str = "k8s.io_cluster-autoscaler_node-template_label_";
const TAINT: &str = "k8s.io_cluster-autoscaler_node-template_taint_";
const RESOURCES: &str = "k8s.io_cluster-autoscaler_node-template_resources_";
const OPTIONS: &str = "k8s.io_cluster-autoscaler_node-template_autoscaling-options_";

/// Azure allows this many tags on a resource.
const MOST_TAGS: usize = 50;

pub struct ScaleSetTags;

impl TagSyntax for ScaleSetTags {
    fn parse(&self, tag: &Tag) -> Meaning {
        let after = |marker: &str| tag.key.as_str().split(marker).nth(1);
        let meaning = if let Some(key) = after(LABEL) {
            named(&unescape(key)).map(|key| Meaning::Label(key, tag.value))
        } else if let Some(key) = after(TAINT) {
            taint(&unescape(key), &tag.value).map(Meaning::Taint)
        } else if let Some(name) = after(RESOURCES) {
            // So no tag can name a resource that has an underscore.
            resource(&unescape(name).replace('_', "/"), &tag.value)
        } else if let Some(name) = tag.key.strip_prefix(OPTIONS) {
            match option(name, &tag.value.to_lowercase()) {
                Ok(GroupOption::IgnoreDaemonSetsUtilization(_)) => Err(Dropped::UnknownOption),
                read => read.map(Meaning::Option),
            }
        } else if tag.key.contains(PREFIX) {
            Err(Dropped::UnknownSection)
        } else if self.intended(&tag.key).is_some() {
            Ok(Meaning::Unrelated)
        } else {
            Ok(Meaning::ImpliedLabel(tag.key, label_value(tag)))
        };
        meaning.unwrap_or_else(Meaning::Dropped)
    }

    fn prefix(&self) -> &'static str {
        PREFIX
    }

    fn key(&self, section: Section, name: &str) -> Sym {
        let prefix = match section {
            Section::Label => LABEL,
            Section::Taint => TAINT,
            Section::Resources => RESOURCES,
            Section::Options => OPTIONS,
        };
        format!("{prefix}{}", name.replace('_', "~2").replace('/', "_")).into()
    }

    fn intended(&self, key: &str) -> Option<(String, String)> {
        let lower = key.to_ascii_lowercase().replace(['_', '/'], "-");
        let marker = ["autoscaler-node-template-", "autoscaler-nodetemplate-"]
            .into_iter()
            .find_map(|marker| Some(lower.find(marker)? + marker.len()))?;
        let rest = &key[marker..];
        let (section, name) = rest.split_once(['_', '/']).unwrap_or((rest, ""));
        // A key in AWS's spelling has no escapes.
        let name = if key[..marker].ends_with('/') { name.to_owned() } else { unescape(name) };
        Some((section.trim().to_lowercase(), name.trim().to_owned()))
    }

    fn is_for_autoscaler(&self, key: &str) -> bool {
        key.contains("cluster-autoscaler") || key == MIN_TAG || key == MAX_TAG
    }

    fn holder(&self) -> &'static str {
        "scale set"
    }

    fn limit_reached(&self, tags: &[Tag]) -> Option<TagLimit> {
        (tags.len() >= MOST_TAGS).then_some(TagLimit { count: tags.len(), most: MOST_TAGS, cloud: "Azure" })
    }

    fn excuse(&self, group: &NodeGroup, _: &Tag, otherwise: OnTemplate) -> Option<&'static str> {
        match otherwise {
            OnTemplate::Yes => Some("AKS gives its autoscaler the same fact from the pool"),
            OnTemplate::Maybe if group.tag(AKS_POOL_TAG).is_some() => {
                Some("the AKS pool may supply the same fact, but the input does not show it")
            }
            _ => None,
        }
    }
}

fn unescape(name: &str) -> String {
    name.replace('_', "/").replace("~2", "_")
}

/// Every tag becomes a label of the template, and so is shown, whatever it was written for.
pub(super) fn label_value(tag: &Tag) -> Sym {
    Sym::new(&credentials::mask(&tag.value))
}
