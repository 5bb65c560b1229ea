//! `unknown-value`

use rayon::prelude::*;

use super::{Rule, Scope};
use crate::analysis::unjudged;
use crate::check::{Finding, Severity, drift, fixes, tag_sets};
use crate::judge::Judge;
use crate::judge::group::GroupNodes;
use crate::judge::workload::Workload;
use crate::model::gap::Cause;
use crate::model::group::Unknown;
use crate::model::words::fold;
use crate::source::Sym;

pub static RULE: Rule = Rule {
    id: "unknown-value",
    severity: Severity::Note,
    summary: "A verdict needs a fact that the input does not hold",
    help: "What the input cannot show is unknown, never absent, and is never an error. The finding says what is \
        lacking and how to supply it. For a group whose tags are unknown it lists the tags that the group needs. \
        --fail-on-unknown makes these fail the run.",
    example: "
 kind: NodeGroup
 name: general
 instanceType: m5.large
+zones: [us-east-1a]
 ---
 kind: Deployment
 metadata: {name: db}
 spec:
   template:
     spec:
       nodeSelector: {topology.kubernetes.io/zone: us-east-1a}
       containers: [{name: main, resources: {requests: {cpu: 100m}}}]
",
    flags: &[],
    scope: Scope::Cluster(check),
};

fn check(judge: &Judge) -> Vec<Finding> {
    let mut findings: Vec<Finding> = judge.own_groups().filter_map(|group| of_group(judge, group)).collect();
    findings.par_extend(judge.workloads.par_iter().filter_map(|workload| of_workload(judge, workload)));
    findings
}

fn of_group(judge: &Judge, group: &GroupNodes) -> Option<Finding> {
    let (definition, gaps) = (group.definition(), unjudged::of_group(group));
    let step = gaps.first()?.cause.words().step;
    let facts: Vec<&str> = gaps.iter().map(|gap| topic(gap.cause)).collect();
    let (mut reasons, mut unseen) = (Vec::new(), Vec::new());
    for gap in &gaps {
        match gap.cause {
            Cause::NodeSetting(name) | Cause::Hindrance(name) => reasons.push(format!("{name} is not modelled")),
            other => unseen.push(topic(other)),
        }
    }
    if !unseen.is_empty() {
        reasons.insert(0, format!("the input does not show its {}", unseen.join(", ")));
    }
    let said = format!("is not fully judged: {}", reasons.join("; "));
    let lacks_managed = gaps.iter().any(|gap| matches!(gap.cause, Cause::ManagedGroup(_)));
    let topics = facts.into_iter().map(Sym::new).collect();
    let mut finding = Finding { topics, gaps, ..Finding::on_group(&RULE, group, said) };
    if !definition.is_unknown(Unknown::Tags) || !group.is_tagged() {
        if !lacks_managed && !drift::knows_labels(group) {
            finding = finding.note("its tags are trusted".to_owned());
        }
        return Some(finding.advise(step));
    }
    let mut fix = fixes::group(definition, &tag_sets::wanted(judge, group), judge.world.settings.version);
    fix.summary = format!("it needs these tags; if it lacks them, {}", fix.summary);
    if fix.text.is_empty() {
        return Some(finding.advise(step));
    }
    finding.fix = Some(fix);
    Some(finding.note(format!("to have it judged, {step}")))
}

/// Baselines store these words.
fn topic(cause: Cause) -> &'static str {
    match cause {
        Cause::GroupFact(Unknown::Tags, _) => "tags",
        Cause::GroupFact(Unknown::InstanceTypes, _) => "instance type",
        Cause::GroupFact(Unknown::Labels, _) => "nodes' labels",
        Cause::GroupFact(Unknown::Taints, _) => "nodes' taints",
        Cause::ManagedGroup(_) => "managed node group",
        Cause::InstanceType(..) => "instance type's size",
        Cause::NodeSetting(name) | Cause::Hindrance(name) => name.as_str(),
        other => other.words().id,
    }
}

fn of_workload(judge: &Judge, workload: &Workload) -> Option<Finding> {
    let open = unjudged::of_workload(judge, workload)?;
    let mut finding = Finding { gaps: open.gaps(workload), ..Finding::on_workload(&RULE, workload, "is not judged") };
    if let Some(group) = open.group {
        finding = finding.in_group(group);
        if open.doubts.iter().any(|doubt| matches!(doubt.cause, Cause::NodeFact(_) | Cause::InstanceType(..))) {
            finding = finding.note(format!("the node in question is one of group \"{}\"", group.label));
        }
    }
    let steps: Vec<String> =
        fold(&finding.gaps, |gap| gap.cause.words().step).into_iter().map(|(step, _)| step).collect();
    for doubt in open.doubts {
        finding = finding.because(doubt.text, doubt.origins);
    }
    Some(finding.advise(steps.join("; ")))
}
