//! `unschedulable`

use super::{Rule, Scope, shared};
use crate::analysis::remedy;
use crate::check::edit::{PodEdit, Proposal};
use crate::check::{Finding, Severity, drift};
use crate::judge::fit::{Fit, PodProbe};
use crate::judge::group::GroupNodes;
use crate::judge::workload::Workload;
use crate::judge::{Judge, Outcome};
use crate::model::resources::Resource;
use crate::provider::is_agent_label;
use crate::provider::tags::Section;
use crate::scheduler::{Cause, Clause};

pub static RULE: Rule = Rule {
    id: "unschedulable",
    severity: Severity::Error,
    summary: "The workload fits no node of any group",
    help: "No group's real node takes the pod, and nor does any node that outlasts a cold start. The finding shows \
        the nearest miss, and a label that the pod may have misspelt. If its nodes come from something that the \
        input does not hold, declare them under [[nodes]] in fromzero.toml.",
    example: "
 kind: NodeGroup
 name: data
 instanceType: m5.large
 labels: {team: data}
 tags: {label/team: data}
 ---
 kind: Deployment
 metadata: {name: etl}
 spec:
   template:
     spec:
-      nodeSelector: {tema: data}
+      nodeSelector: {team: data}
       containers: [{name: main, resources: {requests: {cpu: 100m}}}]
",
    flags: &[],
    scope: Scope::Workload(check),
};

fn check<'a>(judge: &'a Judge, workload: &Workload) -> Option<Finding> {
    let (outcome @ (Outcome::Unschedulable | Outcome::LikelyUnschedulable), pod) = workload.worst(judge) else {
        return None;
    };
    let probe = PodProbe::new(judge, pod.class);
    let miss = |group: &'a GroupNodes| {
        let real = probe.best_real(group);
        match (probe.fit(group, real), group.template) {
            // The real node is in doubt, so it is the template that settles the matter.
            (Fit::Doubtful, Some(template)) if probe.fit(group, template) == Fit::No => {
                (group, Fit::Doubtful, probe.verdict(group, template), shared::template_of(group))
            }
            (fit, _) => (group, fit, probe.verdict(group, real), shared::real_node_of(group)),
        }
    };
    let (group, _, verdict, node) = judge
        .own_groups()
        .map(miss)
        .min_by_key(|(_, fit, verdict, _)| (*fit != Fit::Tight, verdict.distance(), *fit))?;
    let typos: Vec<PodEdit> = verdict.clauses().filter_map(respelling).collect();
    let said = format!("fits no node; the nearest miss is group \"{}\"", group.label);
    let mut finding =
        shared::with_failures(Finding::on_workload(&RULE, workload, said).in_group(group), &verdict, &node);
    for edit in &typos {
        if let PodEdit::RespellKey { from, to } | PodEdit::RespellValue { from, to, .. } = edit {
            finding = finding.note(format!("\"{from}\" may be a typo for \"{to}\""));
        }
    }
    for clause in verdict.clauses() {
        finding = finding.note(hint(group, clause)).note(is_nowhere(judge, clause));
    }
    finding = finding.note(shared::assumption(judge, group, &verdict)).note(shared::other_groups(judge, &probe, group));
    if outcome == Outcome::LikelyUnschedulable {
        let step = shared::how_to_measure(judge, probe.best_real(group));
        finding = finding.at_most(Severity::Warning);
        finding = finding.note(format!("this rests on an estimate of the node's memory; {step}"));
    }
    let advice = remedy::of(&verdict).unwrap_or_else(|| "pay for a group whose nodes take the pod".to_owned());
    finding = finding.advise(advice);
    let tolerations = verdict.clauses().filter_map(|clause| match clause.cause {
        Cause::Taint(taint) => Some(PodEdit::Tolerate { taint }),
        _ => None,
    });
    let edits = typos.iter().copied().chain(tolerations).collect();
    Some(finding.propose(Proposal::Pod(edits)))
}

fn respelling(clause: &Clause) -> Option<PodEdit> {
    let (Cause::Label(wanted), Some((from, to))) = (&clause.cause, clause.typo) else { return None };
    Some(if from == wanted.key {
        PodEdit::RespellKey { from, to }
    } else {
        PodEdit::RespellValue { key: wanted.key, from, to }
    })
}

/// What real nodes may have without our seeing it.
fn hint(group: &GroupNodes, clause: &Clause) -> Option<String> {
    let syntax = group.provider().tags();
    let needs = |section, name: &str| format!("the {} needs the tag {}", syntax.holder(), syntax.key(section, name));
    match &clause.cause {
        _ if !group.is_tagged() => None,
        Cause::Label(wanted) if !drift::knows_labels(group) || is_agent_label(&wanted.key) => {
            Some(format!("if real nodes do get that label, {}", needs(Section::Label, &wanted.key)))
        }
        Cause::Resource { resource: resource @ Resource::Other(_), .. } if !resource.name().ends_with("/gpu") => {
            Some(format!("if real nodes do advertise it, {}", needs(Section::Resources, resource.name())))
        }
        _ => None,
    }
}

fn is_nowhere(judge: &Judge, clause: &Clause) -> Option<String> {
    let Cause::Label(wanted) = &clause.cause else { return None };
    let mut nodes = judge.own_groups().flat_map(|group| &group.real);
    let is_absent = !wanted.accepts(None) && nodes.all(|node| node.labels.get(wanted.key).is_none());
    is_absent.then(|| format!("no group is known to have the label \"{}\"", wanted.key))
}
