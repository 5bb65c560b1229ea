//! Changes as data: they can be applied in memory, and written out in any format.

use schemars::JsonSchema;
use serde::Serialize;

use crate::autoscaler::Group;
use crate::cluster::GroupId;
use crate::model::group::{NodeGroup, Tag};
use crate::model::pod::PodClass;
use crate::model::resources::{GIB, MIB, Resource};
use crate::model::taint::{Taint, Toleration};
use crate::provider;
use crate::provider::tags::Section;
use crate::settings::Settings;
use crate::source::{Origin, Sym};

/// What suspending AZRebalance costs.
pub const DRIFT_OF_ZONES: &str = "the group's zones may drift out of balance";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Proposal {
    Group(GroupId, Vec<GroupEdit>),
    /// To the finding's workload.
    Pod(Vec<PodEdit>),
}

impl Proposal {
    pub fn group(id: GroupId, edits: impl IntoIterator<Item = GroupEdit>) -> Self {
        let mut distinct = Vec::new();
        for edit in edits {
            if !distinct.contains(&edit) {
                distinct.push(edit);
            }
        }
        Self::Group(id, distinct)
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Group(_, edits) => edits.is_empty(),
            Self::Pod(edits) => edits.is_empty(),
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Change {
    Group(GroupEdit),
    Pod(PodEdit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(tag = "op", rename_all = "kebab-case")]
pub enum GroupEdit {
    SetTag {
        key: Sym,
        value: Sym,
    },
    RemoveTag {
        key: Sym,
    },
    /// Gives the real nodes a label.
    LabelNodes {
        key: Sym,
        value: Sym,
    },
    SetMax {
        max: u32,
    },
    SuspendAzRebalance,
    /// Tells the autoscaler that an agent lifts this taint.
    StartupTaintFlag {
        key: Sym,
    },
}

impl GroupEdit {
    pub fn label_tag(group: &Group, key: Sym, value: Sym) -> Self {
        Self::SetTag { key: group.provider().tags().key(Section::Label, &key), value }
    }

    pub fn taint_tag(group: &Group, taint: Taint) -> Self {
        let value = format!("{}:{}", taint.value, taint.effect.name()).into();
        Self::SetTag { key: group.provider().tags().key(Section::Taint, &taint.key), value }
    }

    pub fn resource_tag(group: &Group, resource: Resource, amount: i64) -> Self {
        let value = resource.show(rounded_down(resource, amount)).into();
        Self::SetTag { key: group.provider().tags().key(Section::Resources, resource.name()), value }
    }

    pub fn apply(self, group: &mut NodeGroup) {
        let origin = Origin::default_from("the fix");
        match self {
            Self::SetTag { key, value } => provider::of(group).set_tag(group, Tag::new(key, value, &origin)),
            Self::RemoveTag { key } => {
                group.tags.retain(|tag| tag.key != key);
                group.stray_tags.retain(|(_, tag)| tag.key != key);
            }
            Self::LabelNodes { key, value } => group.state_label(Tag::new(key, value, &origin)),
            Self::SetMax { max } => group.max = max,
            Self::SuspendAzRebalance => group.az_rebalance_suspended = true,
            Self::StartupTaintFlag { .. } => {}
        }
    }

    pub fn apply_to_settings(self, settings: &mut Settings) {
        if let Self::StartupTaintFlag { key } = self {
            settings.startup_taints.push(key);
        }
    }
}

/// The nearest amount below that prints exactly.
pub fn rounded_down(resource: Resource, amount: i64) -> i64 {
    match resource {
        Resource::EphemeralStorage if amount >= GIB => amount / GIB * GIB,
        Resource::Memory | Resource::EphemeralStorage => amount / MIB * MIB,
        _ => amount,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "op", rename_all = "kebab-case")]
pub enum PodEdit {
    /// Corrects a label's key in the node selector and node affinity.
    RespellKey {
        from: Sym,
        to: Sym,
    },
    RespellValue {
        key: Sym,
        from: Sym,
        to: Sym,
    },
    Tolerate {
        taint: Taint,
    },
    /// For a pod in which one container asks for the resource.
    Request {
        resource: Resource,
        amount: i64,
    },
    /// On the pod template, in place of the same key anywhere else.
    Annotate {
        key: Sym,
        value: Sym,
    },
}

impl PodEdit {
    pub fn apply(self, pod: &mut PodClass) {
        let placement = &mut pod.placement;
        let terms = placement.affinity.iter_mut().flat_map(|affinity| &mut affinity.terms.0);
        let clauses = terms.flat_map(|term| &mut term.match_expressions.0);
        match self {
            Self::RespellKey { from, to } => {
                clauses.filter(|clause| clause.key == from).for_each(|clause| clause.key = to);
                if let Some(value) = placement.selector.get(from) {
                    placement.selector.remove(from);
                    placement.selector.set(to, value);
                }
            }
            Self::RespellValue { key, from, to } => {
                let values = clauses.filter(|clause| clause.key == key).flat_map(|clause| &mut clause.values.0);
                values.filter(|value| **value == from).for_each(|value| *value = to);
                if placement.selector.get(key) == Some(from) {
                    placement.selector.set(key, to);
                }
            }
            Self::Tolerate { taint } => pod.tolerations.push(Toleration::of(taint)),
            Self::Request { resource, amount } => {
                pod.requests.set(resource, amount);
                let asking = pod.containers.iter_mut().filter(|container| container.requests.get(resource) > 0);
                asking.for_each(|container| container.requests.set(resource, amount));
            }
            Self::Annotate { key, value } => {
                pod.labels.remove(key);
                pod.annotations.set(key, value);
            }
        }
    }
}
