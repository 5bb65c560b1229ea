//! `no-scale-up`

use super::{Rule, Scope, shared};
use crate::analysis::advice::Seen;
use crate::autoscaler::Skip;
use crate::autoscaler::templates::Source;
use crate::check::edit::GroupEdit;
use crate::check::words::place;
use crate::check::{Finding, Severity, drift};
use crate::cluster::NodeId;
use crate::judge::fit::{GroupOutcome, PodProbe};
use crate::judge::group::{GroupNodes, Start};
use crate::judge::workload::Workload;
use crate::judge::{Judge, Outcome};
use crate::model::node::Fact;
use crate::model::resources::Resource;
use crate::scheduler::{Cause, Clause, Plugin, Verdict};

pub static RULE: Rule = Rule {
    id: "no-scale-up",
    severity: Severity::Error,
    summary: "A real node would take the workload, but the autoscaler will add none",
    help: "While a group is empty, the autoscaler judges it by a template that it builds from the group's tags or \
        annotations. If the template refuses a pod that the real node would take, and no other group or node serves \
        it, the pod stays Pending. A live or remembered node hides this until the group is at zero and the autoscaler \
        has restarted. For a workload with no replicas and no HPA it is a warning.",
    example: "
 kind: NodeGroup
 name: batch
 instanceType: m5.large
 labels: {lifecycle: spot}
+tags: {label/lifecycle: spot}
 ---
 kind: Deployment
 metadata: {name: etl}
 spec:
   template:
     spec:
       nodeSelector: {lifecycle: spot}
       containers: [{name: main, resources: {requests: {cpu: 100m}}}]
",
    flags: &[],
    scope: Scope::Workload(check),
};

fn check(judge: &Judge, workload: &Workload) -> Option<Finding> {
    let (Outcome::NoScaleUp, pod) = workload.worst(judge) else { return None };
    let (probe, settings) = (PodProbe::new(judge, pod.class), &judge.world.settings);
    let on_template =
        |group: &GroupNodes| probe.best_template(group).map(|node| probe.verdict(group, node)).unwrap_or_default();
    let mut hidden: Vec<(&GroupNodes, Verdict)> = pod
        .groups(judge, |on_group| on_group == GroupOutcome::Hidden)
        .map(|group| (group, on_template(group)))
        .collect();
    hidden.sort_by_key(|(group, verdict)| (group.skip.is_some(), verdict.distance()));
    let (group, verdict) = hidden.first()?;
    if !group.discovered && super::discovery_matches_nothing::applies(judge) {
        return None;
    }

    let when = match group.skip.is_none() && group.is_cold() && !probe.is_expendable() {
        true => format!(" once group \"{}\" is at zero", group.label),
        false => format!(": the autoscaler adds no node to group \"{}\" for it", group.label),
    };
    let mut finding = Finding::on_workload(&RULE, workload, format!("stays Pending{when}")).in_group(group);
    if probe.is_expendable() {
        let text = format!("its priority {} is below the cutoff of {}", probe.pod.priority, settings.expendable_cutoff);
        finding = finding.because(text, [probe.pod.spec_origin("priorityClassName")]);
        finding = finding
            .advise("raise its priority, or lower --expendable-pods-priority-cutoff")
            .costing("nodes are then bought and kept for it");
    } else {
        let source = if matches!(group.start, Start::Live(_)) { Source::Live } else { Source::Tags };
        finding = finding.advise(Seen { group, source, skip: group.skip, settings }.to_scale_up(verdict));
    }
    finding = shared::with_failures(finding, verdict, &shared::template_of(group));
    if let Some(skip) = group.skip {
        let text = format!("group \"{}\" is passed over: {}", group.label, skip.describe(group, settings));
        finding = finding.because(text, [group.definition().origin.clone()]);
    }
    for clause in verdict.clauses() {
        finding = finding.note(backing(judge, group, probe.best_real(group), clause));
    }
    if verdict.failures.iter().any(|failure| failure.plugin == Plugin::DynamicResources) {
        finding = finding.note("no tag can give a template devices; only a copy of a live node has them".to_owned());
        finding = finding.advise(format!(
            "keep a node in group \"{}\" (a minimum size of 1), or have its nodes advertise the devices as an \
             extended resource, with a tag that says so",
            group.label
        ));
    }
    finding = finding.note(shared::other_groups(judge, &probe, group));
    for (group, verdict) in hidden.iter().take(MOST_TRIED) {
        finding = shared::with_tag_fix(finding, judge, group, edits(judge, group, verdict));
    }
    Some(finding)
}

/// How many groups a fix is sought in.
const MOST_TRIED: usize = 3;

/// Where the real node gets what the template lacks.
fn backing(judge: &Judge, group: &GroupNodes, real: NodeId, clause: &Clause) -> Option<String> {
    let node = &judge.cluster().node(real).node;
    match &clause.cause {
        Cause::Label(wanted) if node.labels.get(wanted.key).is_some() && group.real_label(wanted.key).is_none() => {
            Some(
                "only some real nodes have it, so no tag would be true: use one group for each zone or type".to_owned(),
            )
        }
        Cause::Label(wanted) => {
            let value = node.labels.get(wanted.key)?;
            Some(format!(
                "real nodes do have {}={value}: {}",
                wanted.key,
                place(&node.origin_of(Fact::Label(wanted.key)))
            ))
        }
        Cause::Taint(taint) => Some(format!("real nodes do not keep the taint {taint}")),
        Cause::Resource { resource, .. } if let Some(amount) = estimate(judge, group, *resource) => Some(format!(
            "most instance types of this size have {amount} or more; kubectl describe node shows what this one has"
        )),
        Cause::Resource { resource, .. } => {
            let (amount, origin) = (node.allocatable.find(*resource)?, node.origin_of(Fact::Resource(*resource)));
            Some(format!("real nodes have {}: {}", shared::amount_for(clause, amount), place(&origin)))
        }
        Cause::Other => None,
    }
}

/// For a resource of which the input does not show how much the group's nodes have.
fn estimate(judge: &Judge, group: &GroupNodes, resource: Resource) -> Option<i64> {
    let usual = |real: &NodeId| {
        let node = &judge.cluster().node(*real).node;
        if node.doubts.resources.contains(&resource) { group.provider().usual_amount(node, resource) } else { None }
    };
    group.reals.iter().map(usual).min().flatten()
}

fn edits(judge: &Judge, group: &GroupNodes, verdict: &Verdict) -> Vec<GroupEdit> {
    let aligned = verdict.clauses().filter_map(|clause| match &clause.cause {
        Cause::Label(wanted) => drift::align_label(group, wanted.key),
        Cause::Taint(taint) => drift::align_taint(judge, group, taint.key),
        Cause::Resource { resource, .. } => drift::align_resource(group, *resource)
            .or_else(|| Some(GroupEdit::resource_tag(group, *resource, estimate(judge, group, *resource)?))),
        Cause::Other => None,
    });
    let discovery =
        if group.skip == Some(Skip::NotDiscovered) { drift::discovery_tags(judge, group) } else { Vec::new() };
    aligned.chain(discovery).chain((group.max == 0).then_some(GroupEdit::SetMax { max: 1 })).collect()
}
