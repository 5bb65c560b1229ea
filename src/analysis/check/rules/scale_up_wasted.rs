//! `scale-up-wasted`

use super::{Rule, Scope, shared};
use crate::analysis::check::case::Case;
use crate::analysis::check::edit::{GroupEdit, PodEdit, Proposal, rounded_down};
use crate::analysis::check::fit::{Standing, Trial};
use crate::analysis::check::site::{Life, Site};
use crate::analysis::check::words::{listed, place};
use crate::analysis::check::{Finding, Outcome, Scene, Severity, drift};
use crate::cluster::NodeId;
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

fn check(scene: &Scene, case: &Case) -> Option<Finding> {
    let (outcome @ (Outcome::Wasted | Outcome::MaybeWasted), pod) = case.worst(scene) else { return None };
    let nearest = || {
        let standings = [Standing::Wasted, Standing::LikelyWasted, Standing::Close];
        standings.into_iter().find_map(|wanted| pod.sites(scene, move |standing| standing == wanted).next())
    };
    let site = pod.wasted_pick(scene, case).or_else(nearest)?;
    let (trial, name) = (Trial::new(scene, pod.class), site.label);
    let real = trial.best_real(site);
    let verdict = trial.verdict(site, real);

    let does = if pod.standings[site.id] == Standing::Wasted { "does" } else { "may" };
    let said = match site.life {
        Life::Assumed => format!("only just fits a node of group \"{name}\", by our estimate"),
        _ => format!("can make the autoscaler buy a node in group \"{name}\" that {does} not take it"),
    };
    let mut finding = Finding::on_workload(&RULE, case, said).in_group(site);
    finding = shared::with_failures(finding, &verdict, &shared::real_node_of(site));
    for doubt in verdict.doubts.iter().filter(|doubt| doubt.basis == Basis::Estimate) {
        finding = finding.because(&*doubt.text, doubt.origins.clone());
    }
    for clause in verdict.clauses() {
        finding = finding.note(promise(scene, site, clause));
    }
    finding = finding.note(shared::assumption(scene, site, &verdict));
    let working =
        listed(pod.sites(scene, Standing::may_host).filter(|other| other.id != site.id).map(|site| site.label));
    if outcome == Outcome::MaybeWasted {
        finding = finding.at_most(Severity::Warning).note(match pod.standings[site.id] {
            Standing::Wasted if working.is_empty() => "the group cannot grow at its present maximum".to_owned(),
            Standing::Wasted => {
                format!("the expander prefers {working}, unless that is full or other pods are pending too")
            }
            _ => "this rests on an estimate; a Node of the group in the input would settle it".to_owned(),
        });
    } else if !working.is_empty() {
        finding = finding.note(format!("it would work in {working}, but the expander may pick \"{name}\""));
    }
    let clauses: Vec<&Clause> =
        verdict.clauses().chain(&verdict.doubts).filter(|clause| clause.basis != Basis::Unknown).collect();
    let tags = clauses.iter().filter_map(|clause| match &clause.cause {
        Cause::Label(wanted) => drift::align_label(site, wanted.key),
        Cause::Taint(taint) => drift::align_taint(scene, site, taint.key),
        Cause::Resource { resource, .. } => honest_amount(scene, site, real, *resource),
        Cause::Other => None,
    });
    let labels = clauses.iter().filter_map(|clause| match &clause.cause {
        Cause::Label(wanted) if site.real_label(wanted.key).is_none() => {
            let value = scene.cluster().node(site.template?).node.labels.get(wanted.key)?;
            Some(GroupEdit::LabelNodes { key: wanted.key, value })
        }
        _ => None,
    });
    // A pod that works elsewhere is not what needs changing.
    let on_pod = clauses
        .iter()
        .filter(|_| working.is_empty())
        .filter_map(|clause| pod_edit(scene, trial.pod, real, clause))
        .collect();
    let others = pod.sites(scene, |standing| standing == Standing::Wasted).filter(|other| other.id != site.id);
    let others = listed(others.map(|other| other.label));
    if !others.is_empty() {
        finding = finding.note(format!("the same can happen in {others}"));
        finding = finding.advise("make the tags of all these groups say what their real nodes have");
    }
    finding = finding.propose(Proposal::group(site.id, tags)).propose(Proposal::group(site.id, labels));
    Some(shared::unless_idle(finding.propose(Proposal::Pod(on_pod)), case))
}

/// What the template says instead.
fn promise(scene: &Scene, site: &Site, clause: &Clause) -> Option<String> {
    let node = &scene.cluster().node(site.template?).node;
    let (what, fact) = match &clause.cause {
        Cause::Label(wanted) => (format!("{}={}", wanted.key, node.labels.get(wanted.key)?), Fact::Label(wanted.key)),
        Cause::Resource { resource, .. } => {
            (format!("{} of {resource}", resource.show(node.allocatable.find(*resource)?)), Fact::Resource(*resource))
        }
        Cause::Taint(taint) => return Some(format!("the template lacks the taint {taint}")),
        Cause::Other => return None,
    };
    Some(format!("the template promises {what}: {}", place(&node.origin_of(fact))))
}

/// A tag that leaves the template as much room as the real node, whose pods differ.
fn honest_amount(scene: &Scene, site: &Site, real: NodeId, resource: Resource) -> Option<GroupEdit> {
    let used = |node: NodeId| scene.cluster().node(node).requested.get(resource);
    let amount = site.real_amount(resource)? - (used(real) - used(site.template?)).max(0);
    (amount > 0).then(|| GroupEdit::resource_tag(resource, amount))
}

fn pod_edit(scene: &Scene, pod: &PodClass, real: NodeId, clause: &Clause) -> Option<PodEdit> {
    let state = scene.cluster().node(real);
    match clause.cause {
        Cause::Taint(taint) => Some(PodEdit::Tolerate { taint }),
        Cause::Resource { resource, requested, free } => {
            let mut asking = pod.containers.iter().filter(|container| container.requests.get(resource) > 0);
            let is_sole = asking.next()?.requests.get(resource) == requested && asking.next().is_none();
            let range = state.node.doubts.memory.as_ref().filter(|_| resource == Resource::Memory);
            let sure = range.map_or(free, |range| range.start() - state.requested.get(resource));
            let amount = rounded_down(resource, sure);
            // To cut a request by more than a quarter is no small change.
            (is_sole && amount >= requested - requested / 4).then_some(PodEdit::Request { resource, amount })
        }
        _ => None,
    }
}
