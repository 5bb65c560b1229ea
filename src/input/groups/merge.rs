//! One group out of several descriptions of it. The first to know a fact is believed, and a conflict is reported.

use std::collections::BTreeSet;

use super::document::Document;
use super::{azure, eksctl};
use crate::model::gap::{Cause, Gap, Subject};
use crate::model::group::{Format, ManagedTaint, NodeGroup, Sourced, Tag, Unknown};
use crate::model::resources::Resource;
use crate::source::{Error, Notice, Result, Sym};

/// Groups, each with the position in the input of the part that first defined it.
#[derive(Clone, Default)]
pub struct Merged(Vec<(usize, NodeGroup)>);

impl Merged {
    pub fn add_all(
        &mut self,
        position: usize,
        groups: impl IntoIterator<Item = NodeGroup>,
        warnings: &mut Vec<Notice>,
    ) {
        groups.into_iter().for_each(|group| self.add(position, group, warnings));
    }

    fn add(&mut self, position: usize, group: NodeGroup, warnings: &mut Vec<Notice>) {
        // Two resources of one plan are two groups, whatever their names.
        let is_twin = |(at, known): &&mut (usize, NodeGroup)| {
            is_same(known, &group) && (*at != position || known.address.is_none())
        };
        match self.0.iter_mut().find(is_twin) {
            Some((_, known)) => absorb(known, &group, [Some(group.min), Some(group.max)], warnings),
            None => self.0.push((position, group)),
        }
    }

    pub fn add_document(&mut self, position: usize, document: &Document, warnings: &mut Vec<Notice>) -> Result<()> {
        if self.supply(document, warnings) {
            return Ok(());
        }
        let mut group = document.group.clone();
        if group.instance_types.is_empty() {
            let others = self.0.iter().flat_map(|(_, other)| [Some(other.name), other.address]).flatten();
            let message = format!("NodeGroup \"{}\" has no instanceType, and names no other group", group.name);
            return Err(Error::at(&group.origin, message).suggest(&group.name, others.map(Sym::as_str)));
        }
        group.unknown.retain(|fact| *fact == Unknown::Zones);
        azure::adopt(&mut group);
        self.0.push((position, group));
        Ok(())
    }

    /// Adds a description that leaves out what it does not know, rather than what is not there.
    pub fn add_summary(&mut self, position: usize, summary: &Document, warnings: &mut Vec<Notice>) {
        if self.supply(summary, warnings) {
            return;
        }
        let has_assumed_sizes = summary.sizes[..2].contains(&None);
        self.0.push((position, NodeGroup { has_assumed_sizes, ..summary.group.clone() }));
    }

    /// Adds a tag that one source puts on an ASG which another defines.
    pub fn add_tag(&mut self, asg: Sym, tag: Tag, gaps: &mut Vec<Gap>) {
        match self.0.iter_mut().find(|(_, group)| group.cloud_name() == asg) {
            Some((_, group)) => group.set_tag(tag),
            None => gaps.push(Gap::at(&tag.origin, Cause::OnlyTagged, Subject::Group(asg))),
        }
    }

    /// Gives a document's facts to the group that it names, if there is one.
    fn supply(&mut self, document: &Document, warnings: &mut Vec<Notice>) -> bool {
        let Some((_, known)) = self.0.iter_mut().find(|(_, known)| names(document, known)) else { return false };
        let [min, max, size] = document.sizes;
        absorb(known, &document.group, [min, max], warnings);
        known.size = size.unwrap_or(known.size);
        true
    }

    pub fn in_order(mut self) -> Vec<NodeGroup> {
        self.0.sort_by_key(|(position, _)| *position);
        self.0.into_iter().map(|(_, group)| group).collect()
    }
}

/// Whether a document is about this group.
pub fn names(document: &Document, group: &NodeGroup) -> bool {
    let named = &document.group;
    match named.address.zip(group.address) {
        Some((wanted, found)) => wanted == found,
        None => {
            is_same(group, named)
                || [managed_name(group), eksctl_name(group), group.address].contains(&Some(named.name))
        }
    }
}

fn managed_name(group: &NodeGroup) -> Option<Sym> {
    group.tag("eks:nodegroup-name").map(|tag| tag.value)
}

fn eksctl_name(group: &NodeGroup) -> Option<Sym> {
    group.tag(eksctl::GROUP_NAME).map(|tag| tag.value)
}

fn is_same(a: &NodeGroup, b: &NodeGroup) -> bool {
    let cluster = |group: &NodeGroup| Some(group.tag("eks:cluster-name").or(group.tag(eksctl::CLUSTER_NAME))?.value);
    let differ = |a: Option<Sym>, b: Option<Sym>| a.zip(b).is_some_and(|(a, b)| a != b);
    // Many clusters have a group called `nodes`.
    if a.cluster.differs_from(b.cluster)
        || differ(cluster(a), cluster(b))
        || (a.managed.is_none() && differ(a.asg_name, b.asg_name))
    {
        return false;
    }
    a.name == b.name
        || a.asg_name.unwrap_or(a.name) == b.asg_name.unwrap_or(b.name)
        || (managed_name(a).is_some() && managed_name(a) == managed_name(b))
        // eksctl gives a replaced ASG the same tag as the old one.
        || (a.format != b.format && eksctl_name(a).is_some() && eksctl_name(a) == eksctl_name(b))
}

fn absorb(known: &mut NodeGroup, other: &NodeGroup, [min, max]: [Option<u32>; 2], warnings: &mut Vec<Notice>) {
    let mut conflicts = Vec::new();
    if known.has_assumed_sizes && !other.has_assumed_sizes {
        known.min = min.unwrap_or(known.min);
        known.max = max.unwrap_or(known.max).max(known.min);
        known.size = known.size.clamp(known.min, known.max);
        known.has_assumed_sizes = max.is_none();
    } else if !other.has_assumed_sizes {
        for (what, first, second) in [("minimum size", known.min, min), ("maximum size", known.max, max)] {
            if let Some(second) = second.filter(|second| *second != first) {
                conflicts.push(format!("{what} ({first} or {second})"));
            }
        }
    }
    for fact in [Unknown::InstanceTypes, Unknown::Zones, Unknown::Tags, Unknown::Labels, Unknown::Taints] {
        if other.is_unknown(fact) {
            continue;
        }
        if known.is_unknown(fact) {
            take(known, other, fact);
            continue;
        }
        let ((what, first), (_, second)) = (describe(known, fact), describe(other, fact));
        if let Some(odd) = first.symmetric_difference(&second).next() {
            conflicts.push(format!("{what} (only one has {odd})"));
        }
    }
    let machine = &mut known.machine;
    machine.measured.extend_from_slice(&other.machine.measured);
    for (what, resource, first, second) in [
        ("pod limit", Resource::Pods, &mut machine.max_pods, &other.machine.max_pods),
        ("disk size", Resource::EphemeralStorage, &mut machine.disk_gib, &other.machine.disk_gib),
    ] {
        match (&*first, second) {
            (Some(a), Some(b)) if a != b => conflicts.push(format!("{what} ({} or {})", a.value, b.value)),
            (_, Some(_)) if !other.machine.unclear.contains(&resource) => {
                first.clone_from(second);
                machine.unclear.retain(|unclear| *unclear != resource);
            }
            _ => {}
        }
    }
    if !conflicts.is_empty() {
        let message = format!("two descriptions of group \"{}\" differ in {}", known.name, conflicts.join(", "));
        warnings.push(Notice::at(&other.origin, message).help(format!("the one at {} is used", known.origin.brief())));
    }
    take_identity(known, other);
}

/// What one source has and another has no place for.
fn take_identity(known: &mut NodeGroup, other: &NodeGroup) {
    if known.address == Some(known.name) && other.address != Some(other.name) {
        known.name = other.name;
        if known.managed.is_none() {
            known.asg_name_prefix = None;
        }
    }
    known.address = known.address.or(other.address);
    azure::take_identity(known, other);
    known.cluster = known.cluster.or(other.cluster);
    known.cluster_version = known.cluster_version.take().or_else(|| other.cluster_version.clone());
    known.exclusion = known.exclusion.or(other.exclusion);
    known.machine.cni.add(other.machine.cni);
    if known.managed.is_some() && known.launch_suspended.is_none() {
        known.launch_suspended.clone_from(&other.launch_suspended);
    }
    // A fix belongs in the file that makes the ASG.
    if known.format == Format::AwsCli && matches!(other.format, Format::Eksctl | Format::Kops) {
        (known.format, known.origin) = (other.format, other.origin.clone());
    }
    if known.instance_ids.is_empty() && !other.instance_ids.is_empty() {
        known.instance_ids.clone_from(&other.instance_ids);
        known.in_service.clone_from(&other.in_service);
        known.size = other.size;
    }
    if known.managed.is_none() {
        known.managed.clone_from(&other.managed);
    } else if known.asg_name.is_none() && other.format == Format::AwsCli {
        known.asg_name = other.asg_name.or(Some(other.name)).filter(|name| Some(*name) != managed_name(other));
    }
}

fn take(known: &mut NodeGroup, other: &NodeGroup, fact: Unknown) {
    match fact {
        Unknown::InstanceTypes => known.instance_types.clone_from(&other.instance_types),
        Unknown::Zones => known.zones.clone_from(&other.zones),
        Unknown::Tags => other.tags.iter().for_each(|tag| known.set_tag(tag.clone())),
        Unknown::Labels if known.machine.bootstrap.is_none() && other.machine.bootstrap.is_some() => {
            // The other source has the user data, which tells more than labels.
            let unread = std::mem::replace(&mut known.machine, other.machine.clone());
            known.machine.disk_gib = unread.disk_gib.or(known.machine.disk_gib.take());
            known.machine.measured = unread.measured;
        }
        Unknown::Labels => known.machine.labels.extend(other.machine.labels.iter().cloned()),
        Unknown::Taints => known.machine.taints.extend(other.machine.taints.iter().cloned()),
    }
    if let Some(managed) = known.managed.as_mut().filter(|managed| managed.unknown.contains(&fact)) {
        managed.unknown.retain(|unknown| *unknown != fact);
        match (fact, &other.managed) {
            (Unknown::Labels, Some(told)) => managed.labels.clone_from(&told.labels),
            (Unknown::Labels, None) => managed.labels.extend(other.machine.labels.iter().cloned()),
            (_, Some(told)) => managed.taints.clone_from(&told.taints),
            (_, None) => managed.taints.extend(other.machine.taints.iter().map(|taint| ManagedTaint {
                taint: taint.value,
                has_value: !taint.value.value.is_empty(),
                origin: taint.origin.clone(),
            })),
        }
    }
    known.set_unknown(fact, false);
}

/// A fact's name, and its content in a form that can be compared and shown.
fn describe(group: &NodeGroup, fact: Unknown) -> (&'static str, BTreeSet<String>) {
    let names = |names: &[Sourced<Sym>]| names.iter().map(|name| name.value.to_string()).collect();
    let pair = |tag: &Tag| format!("{}={}", tag.key, tag.value);
    let managed = group.managed.iter();
    match fact {
        Unknown::InstanceTypes => ("instance types", names(&group.instance_types)),
        Unknown::Zones => ("zones", names(&group.zones)),
        Unknown::Tags => {
            ("tags", group.tags.iter().filter(|tag| tag.key.contains("k8s.io/cluster-autoscaler/")).map(pair).collect())
        }
        Unknown::Labels => {
            let labels = group.machine.labels.iter().chain(managed.flat_map(|managed| &managed.labels));
            ("labels", labels.filter(|label| !label.key.starts_with("eks.amazonaws.com/")).map(pair).collect())
        }
        Unknown::Taints => {
            let from_managed = managed.flat_map(|managed| &managed.taints).map(|listed| listed.taint);
            let taints = group.machine.taints.iter().map(|taint| taint.value).chain(from_managed);
            ("taints", taints.map(|taint| taint.to_string()).collect())
        }
    }
}
