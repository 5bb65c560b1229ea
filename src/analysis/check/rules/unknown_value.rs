//! `unknown-value`

use rayon::prelude::*;

use super::{Rule, Scope};
use crate::analysis::check::case::Case;
use crate::analysis::check::fit::{Standing, Trial};
use crate::analysis::check::site::Site;
use crate::analysis::check::{Finding, Outcome, Scene, Severity, drift, paste, tag_sets};
use crate::autoscaler::Skip;
use crate::model::group::{Format, Unknown};
use crate::model::labels::INSTANCE_TYPE;
use crate::scheduler::Basis;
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

fn check(scene: &Scene) -> Vec<Finding> {
    let mut findings: Vec<Finding> = scene.own_sites().filter_map(|site| of_group(scene, site)).collect();
    findings.par_extend(scene.cases.par_iter().filter_map(|case| of_workload(scene, case)));
    findings
}

fn of_group(scene: &Scene, site: &Site) -> Option<Finding> {
    let group = site.definition();
    let lacks_managed = group.managed.is_none()
        && !group.is_unknown(Unknown::Tags)
        && site.is_cold()
        && site.from_tags.as_ref().is_some_and(|template| template.node.doubts.labels);
    let facts = group.unknown.iter().filter_map(|fact| match fact {
        Unknown::Tags => Some("tags"),
        Unknown::InstanceTypes if site.real_label(*INSTANCE_TYPE).is_none() || site.is_cold() => Some("instance type"),
        Unknown::Labels if site.member.is_none() => Some("nodes' labels"),
        Unknown::Taints if site.member.is_none() => Some("nodes' taints"),
        _ => None,
    });
    let facts: Vec<&str> = facts.chain(lacks_managed.then_some("managed node group")).collect();
    if facts.is_empty() {
        return None;
    }
    let mut finding = Finding::on_group(
        &RULE,
        site,
        format!("is not fully judged: the input does not show its {}", facts.join(", ")),
    );
    finding.topics = facts.into_iter().map(Sym::new).collect();
    if !group.is_unknown(Unknown::Tags) || !site.is_asg() {
        return Some(
            finding
                .note(
                    (!lacks_managed).then(|| "its tags are trusted".to_owned()).filter(|_| !drift::knows_labels(site)),
                )
                .advise(supply(site)),
        );
    }
    let mut fix = paste::group(group, &tag_sets::wanted(scene, site), scene.world.settings.version);
    fix.summary = format!("it needs these tags; if it lacks them, {}", fix.summary);
    finding.fix = Some(fix).filter(|fix| !fix.text.is_empty());
    Some(finding.note(format!("to have it judged, {}", supply(site))))
}

/// How to give us what a group lacks.
fn supply(site: &Site) -> String {
    let group = site.definition();
    let document = format!("add a NodeGroup document named \"{}\" that states it", group.name);
    match group.format {
        Format::Document => format!("state it in NodeGroup \"{}\"", group.name),
        Format::AwsCli if group.managed.is_none() && group.tag("eks:nodegroup-name").is_some() => {
            "add the output of: aws eks describe-nodegroup".to_owned()
        }
        Format::AwsCli => format!(
            "add the output of aws ec2 describe-launch-template-versions or kubectl get nodes -o json, or {document}"
        ),
        _ if group.address.is_some() => format!("check the state after apply, or {document}"),
        _ => document,
    }
}

fn of_workload(scene: &Scene, case: &Case) -> Option<Finding> {
    let (Outcome::Unknown, pod) = case.worst(scene) else { return None };
    let (trial, mut finding) = (Trial::new(scene, pod.class), Finding::on_workload(&RULE, case, "is not judged"));
    if let Some(gate) = trial.pod.gates.first() {
        let text = format!("scheduling gate \"{gate}\" holds it back, and whatever lifts the gate may change the pod");
        return Some(finding.because(text, [trial.pod.spec_origin("schedulingGates")]));
    }
    let open = pod.sites(scene, |standing| standing == Standing::Unknown);
    let Some(site) = open.min_by_key(|site| trial.fit(site, trial.best_real(site))) else {
        let advice = "add its node group to the input, or declare its nodes under [[nodes]] in fromzero.toml";
        return Some(finding.because(pod.unseen_host(scene)?, [case.origin.clone()]).advise(advice));
    };
    finding = finding.in_group(site);
    if let (Some(Skip::NoTemplate), Err(why)) = (site.skip, &site.group.cloud_template) {
        return Some(finding.because(format!("group \"{}\": {why}", site.label), [case.origin.clone()]));
    }
    let mut is_about_group = false;
    for node in site.template.into_iter().chain([trial.best_real(site)]) {
        let verdict = trial.verdict(site, node);
        for clause in verdict.clauses().chain(&verdict.doubts).filter(|clause| clause.basis == Basis::Unknown) {
            let text = clause.text.clone();
            is_about_group |= text.contains("the input does not show");
            if finding.evidence.iter().all(|known| known.text != text) {
                finding = finding.because(text, clause.origins.clone());
            }
        }
    }
    Some(match is_about_group {
        true => finding.note(format!("the node in question is one of group \"{}\"", site.label)).advise(supply(site)),
        false => finding.advise(
            "add what it refers to, such as the output of: kubectl get pvc,pv,storageclass,runtimeclass -A -o json",
        ),
    })
}
