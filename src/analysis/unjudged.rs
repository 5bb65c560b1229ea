//! Why the judge could not judge a group or a workload.

use super::gaps::unlisted_types;
use crate::autoscaler::Skip;
use crate::judge::fit::{GroupOutcome, PodProbe};
use crate::judge::group::GroupNodes;
use crate::judge::nodes::OnNodes;
use crate::judge::workload::{Workload, selected_keys};
use crate::judge::{Judge, Outcome};
use crate::model::gap::{Cause, Gap, Subject, Supply};
use crate::model::group::Unknown;
use crate::model::labels::INSTANCE_TYPE;
use crate::model::words::fold;
use crate::settings::version::Change;
use crate::source::{Origin, Sym};

/// What leaves a workload's outcome open.
pub struct Open<'a> {
    /// The group that comes nearest to taking it, if any may.
    pub group: Option<&'a GroupNodes>,
    pub doubts: Vec<Doubt>,
}

pub struct Doubt {
    pub cause: Cause,
    pub text: String,
    pub origins: Vec<Origin>,
}

impl Open<'_> {
    /// One for each cause.
    pub fn gaps(&self, workload: &Workload) -> Vec<Gap> {
        let gap = |(cause, _)| Gap::at(&workload.origin, cause, Subject::Workload(workload.kind, workload.id));
        fold(&self.doubts, |doubt| doubt.cause).into_iter().map(gap).collect()
    }
}

pub fn of_group(group: &GroupNodes) -> Vec<Gap> {
    let (definition, mut causes) = (group.definition(), Vec::new());
    for &fact in &definition.unknown {
        let matters = match fact {
            Unknown::Tags => true,
            Unknown::InstanceTypes => group.real_label(*INSTANCE_TYPE).is_none() || group.is_cold(),
            Unknown::Labels | Unknown::Taints => group.member.is_none(),
            // It matters only to a pod that asks for a zone, which then says so itself.
            Unknown::Zones => false,
        };
        if matters {
            causes.push(Cause::GroupFact(fact, Supply::of(definition)));
        }
    }
    let doubts_template = group.from_tags.as_ref().is_some_and(|template| template.node.doubts.labels);
    if !group.provider().reads_pool(definition)
        && !definition.is_unknown(Unknown::Tags)
        && group.is_cold()
        && doubts_template
    {
        causes.push(Cause::ManagedGroup(Supply::of(definition)));
    }
    // A type that is plainly mistyped leaves no template, and is a finding instead.
    if group.cloud_template.is_ok() {
        causes.extend(unlisted_types(group).next());
    }
    let subject = Subject::Group(group.label);
    let mut gaps: Vec<Gap> =
        causes.into_iter().map(|cause| Gap::at(&definition.origin, cause, subject.clone())).collect();
    for setting in &definition.machine.hindrances {
        gaps.push(Gap::at(&setting.origin, Cause::Hindrance(setting.value), subject.clone()));
    }
    if group.member.is_none() {
        for setting in &definition.machine.unmodelled {
            gaps.push(Gap::at(&setting.origin, Cause::NodeSetting(setting.value), subject.clone()));
        }
    }
    gaps
}

/// None if it was judged.
pub fn of_workload<'a>(judge: &'a Judge, workload: &'a Workload) -> Option<Open<'a>> {
    let (Outcome::Unknown, pod) = workload.worst(judge) else { return None };
    let probe = PodProbe::new(judge, pod.class);
    let only =
        |group, cause, text, origin| Some(Open { group, doubts: vec![Doubt { cause, text, origins: vec![origin] }] });
    if let Some(&gate) = probe.pod.gates.first() {
        let cause = Cause::SchedulingGate(gate);
        return only(None, cause, cause.words().why, probe.pod.spec_origin("schedulingGates"));
    }
    if let (OnNodes::Maybe, Some((cause, origin))) = (pod.nodes, probe.pod.gaps.first()) {
        return only(None, *cause, cause.words().why, origin.clone());
    }
    let open = pod.groups(judge, |on_group| on_group == GroupOutcome::Unknown);
    let Some(group) = open.min_by_key(|group| probe.fit(group, probe.best_real(group))) else {
        let cause = match pod.nodes {
            OnNodes::Full(_) | OnNodes::Unseen(_) => Cause::UnseenGroup,
            _ if judge.own_groups().next().is_none() => Cause::NoGroups,
            _ => Cause::TiedToNode,
        };
        return only(None, cause, pod.unseen_host(judge).unwrap_or_else(|| cause.words().why), workload.origin.clone());
    };
    let of_node = unlisted_types(group).next().unwrap_or(Cause::NodeFact(Some(Supply::of(group.definition()))));
    if let (Some(Skip::NoTemplate), Err(why)) = (group.skip, &group.cloud_template) {
        return only(Some(group), of_node, format!("group \"{}\": {why}", group.label), workload.origin.clone());
    }
    let mut doubts: Vec<Doubt> = Vec::new();
    for node in probe.best_template(group).into_iter().chain([probe.best_real(group)]) {
        let verdict = probe.verdict(group, node);
        for clause in verdict.clauses().chain(&verdict.doubts) {
            let cause = match clause.basis.gap() {
                None => continue,
                Some(Cause::NodeFact(_)) => of_node,
                Some(cause) => cause,
            };
            if doubts.iter().all(|known| known.text != clause.text) {
                doubts.push(Doubt { cause, text: clause.text.clone(), origins: clause.origins.clone() });
            }
        }
    }
    if doubts.is_empty() {
        return only(Some(group), of_node, of_node.words().why, workload.origin.clone());
    }
    Some(Open { group: Some(group), doubts })
}

/// Whether a verdict rests on what the autoscaler learns of an empty managed group from eks:DescribeNodegroup.
pub fn rests_on_describe_nodegroup(judge: &Judge) -> bool {
    let settings = &judge.world.settings;
    if !settings.describe_nodegroup || !settings.has(Change::DescribeNodegroup) {
        return false;
    }
    let mut pods = judge.workloads.iter().flat_map(|workload| &workload.pods).peekable();
    let has_pods = pods.peek().is_some();
    let has_untagged_taint =
        |group: &GroupNodes| group.is_cold() && group.provider().taints_need_permission(group.definition());
    let tells_label = |group: &GroupNodes, key: Sym| {
        group.is_cold() && group.provider().label_needs_permission(group.definition(), key)
    };
    (has_pods && judge.own_groups().any(has_untagged_taint))
        || pods.any(|pod| {
            let mut hosts = pod.groups(judge, GroupOutcome::may_host);
            hosts.any(|group| selected_keys(judge.cluster().spec(pod.class)).any(|key| tells_label(group, key)))
        })
}
