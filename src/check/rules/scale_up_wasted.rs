//! `scale-up-wasted`

use super::{Rule, Scope, shared};
use crate::analysis::remedy;
use crate::check::edit::{GroupEdit, PodEdit, Proposal, rounded_down};
use crate::check::words::{listed, place};
use crate::check::{Finding, Severity, drift};
use crate::cluster::NodeId;
use crate::judge::fit::{GroupOutcome, PodProbe};
use crate::judge::group::{GroupNodes, Start};
use crate::judge::workload::Workload;
use crate::judge::{Judge, Outcome};
use crate::model::node::Fact;
use crate::model::pod::PodClass;
use crate::model::resources::Resource;
use crate::scheduler::{Basis, Cause, Clause};

pub static RULE: Rule = Rule {
    id: "scale-up-wasted",
    severity: Severity::Error,
    summary: "The autoscaler may buy a node that does not take the workload",
    help: "The group's template fits the pod and its real node does not, so nodes are bought, sit idle and are \
        removed while the pod stays Pending. The template has the instance's whole cpu and memory, 110 pods, and \
        only the taints that tags name. It is a warning where the verdict rests on our estimate of memory, or \
        where the expander prefers a group that works.",
    example: r#"
 kind: NodeGroup
 name: db
 instanceType: m5.large
 taints: [dedicated=db:NoSchedule]
+tags: {taint/dedicated: "db:NoSchedule"}
 ---
 kind: NodeGroup
 name: general
 instanceType: m5.large
 ---
 kind: Deployment
 metadata: {name: web}
 spec:
   template:
     spec:
       containers: [{name: main, resources: {requests: {cpu: 100m}}}]
"#,
    flags: &[],
    scope: Scope::Workload(check),
};

fn check(judge: &Judge, workload: &Workload) -> Option<Finding> {
    let (outcome @ (Outcome::Wasted | Outcome::MaybeWasted), pod) = workload.worst(judge) else { return None };
    let nearest = || {
        let by_group = [GroupOutcome::Wasted, GroupOutcome::LikelyWasted, GroupOutcome::Close];
        by_group.into_iter().find_map(|wanted| pod.groups(judge, move |on_group| on_group == wanted).next())
    };
    let group = pod.wasted_pick(judge, workload).or_else(nearest)?;
    let (probe, name) = (PodProbe::new(judge, pod.class), group.label);
    let real = probe.best_real(group);
    let verdict = probe.verdict(group, real);

    let does = if pod.by_group[group.id] == GroupOutcome::Wasted { "does" } else { "may" };
    let said = match group.start {
        Start::Assumed => format!("only just fits a node of group \"{name}\", by our estimate"),
        _ => format!("can make the autoscaler buy a node in group \"{name}\" that {does} not take it"),
    };
    let mut finding = Finding::on_workload(&RULE, workload, said).in_group(group);
    finding = shared::with_failures(finding, &verdict, &shared::real_node_of(group));
    for doubt in verdict.doubts.iter().filter(|doubt| doubt.basis == Basis::Estimate) {
        finding = finding.because(&*doubt.text, doubt.origins.clone());
    }
    for clause in verdict.clauses() {
        finding = finding.note(promise(judge, group, clause));
    }
    finding = finding.note(shared::assumption(judge, group, &verdict));
    let working =
        listed(pod.groups(judge, GroupOutcome::may_host).filter(|other| other.id != group.id).map(|group| group.label));
    if outcome == Outcome::MaybeWasted {
        finding = finding.at_most(Severity::Warning).note(match pod.by_group[group.id] {
            GroupOutcome::Wasted if working.is_empty() => "the group cannot grow at its present maximum".to_owned(),
            GroupOutcome::Wasted => {
                format!("the expander prefers {working}, unless that is full or other pods are pending too")
            }
            _ => format!("this rests on an estimate; {}", shared::how_to_measure(judge, real)),
        });
    } else if !working.is_empty() {
        finding = finding.note(format!("it would work in {working}, but the expander may pick \"{name}\""));
    }
    let clauses: Vec<&Clause> =
        verdict.clauses().chain(&verdict.doubts).filter(|clause| clause.basis.gap().is_none()).collect();
    let tags = clauses.iter().filter_map(|clause| match &clause.cause {
        Cause::Label(wanted) => drift::align_label(group, wanted.key),
        Cause::Taint(taint) => drift::align_taint(judge, group, taint.key),
        Cause::Resource { resource, .. } => honest_amount(judge, group, real, *resource),
        Cause::Other => None,
    });
    let labels = clauses.iter().filter_map(|clause| match &clause.cause {
        Cause::Label(wanted) if group.real_label(wanted.key).is_none() => {
            let value = judge.cluster().node(group.template?).node.labels.get(wanted.key)?;
            Some(GroupEdit::LabelNodes { key: wanted.key, value })
        }
        _ => None,
    });
    // A pod that works elsewhere is not what needs changing.
    let on_pod = if working.is_empty() {
        clauses.iter().filter_map(|clause| pod_edit(judge, probe.pod, real, clause)).collect()
    } else {
        Vec::new()
    };
    let others = pod.groups(judge, |on_group| on_group == GroupOutcome::Wasted).filter(|other| other.id != group.id);
    let others = listed(others.map(|other| other.label));
    let on_its_own =
        remedy::of(&verdict).unwrap_or_else(|| "ask for a little less, or pay for larger nodes".to_owned());
    finding = match working.is_empty() {
        true => finding.advise(on_its_own),
        false => finding.advise(format!("make the pod select {working}, which leaves it fewer groups to fall back on")),
    };
    if !others.is_empty() {
        finding = finding.note(format!("the same can happen in {others}"));
        finding = finding.advise("make the tags of all these groups say what their real nodes have");
    }
    finding = finding.propose(Proposal::group(group.id, tags)).propose(Proposal::group(group.id, labels));
    Some(finding.propose(Proposal::Pod(on_pod)))
}

/// What the template says instead.
fn promise(judge: &Judge, group: &GroupNodes, clause: &Clause) -> Option<String> {
    let node = &judge.cluster().node(group.template?).node;
    let (what, fact) = match &clause.cause {
        Cause::Label(wanted) => (format!("{}={}", wanted.key, node.labels.get(wanted.key)?), Fact::Label(wanted.key)),
        Cause::Resource { resource, .. } => {
            (shared::amount_for(clause, node.allocatable.find(*resource)?), Fact::Resource(*resource))
        }
        Cause::Taint(taint) => return Some(format!("the template lacks the taint {taint}")),
        Cause::Other => return None,
    };
    Some(format!("the template promises {what}: {}", place(&node.origin_of(fact))))
}

/// A tag that leaves the template as much room as the real node, whose pods differ.
fn honest_amount(judge: &Judge, group: &GroupNodes, real: NodeId, resource: Resource) -> Option<GroupEdit> {
    let used = |node: NodeId| judge.cluster().node(node).requested.get(resource);
    let amount = group.real_amount(resource)? - (used(real) - used(group.template?)).max(0);
    (amount > 0).then(|| GroupEdit::resource_tag(group, resource, amount))
}

fn pod_edit(judge: &Judge, pod: &PodClass, real: NodeId, clause: &Clause) -> Option<PodEdit> {
    let state = judge.cluster().node(real);
    match clause.cause {
        Cause::Taint(taint) => Some(PodEdit::Tolerate { taint }),
        Cause::Resource { resource, requested, free } => {
            let mut asking = pod.containers.iter().filter(|container| container.requests.get(resource) > 0);
            let is_sole = asking.next()?.requests.get(resource) == requested && asking.next().is_none();
            let sure = match &state.node.doubts.memory {
                Some(range) if resource == Resource::Memory => range.start() - state.requested.get(resource),
                _ => free,
            };
            let amount = rounded_down(resource, sure);
            // To cut a request by more than a quarter is no small change.
            (is_sole && amount >= requested - requested / 4).then_some(PodEdit::Request { resource, amount })
        }
        _ => None,
    }
}
