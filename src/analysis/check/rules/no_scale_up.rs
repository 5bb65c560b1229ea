//! `no-scale-up`

use super::{Rule, Scope, shared};
use crate::analysis::check::case::Case;
use crate::analysis::check::edit::GroupEdit;
use crate::analysis::check::fit::{Standing, Trial};
use crate::analysis::check::site::Site;
use crate::analysis::check::words::place;
use crate::analysis::check::{Finding, Outcome, Scene, Severity, drift};
use crate::autoscaler::Skip;
use crate::cluster::NodeId;
use crate::model::node::Fact;
use crate::scheduler::{Cause, Clause, Verdict};

pub static RULE: Rule = Rule {
    id: "no-scale-up",
    severity: Severity::Error,
    summary: "A real node would take the workload, but the autoscaler will add none",
    help: "While a group is empty, the autoscaler judges it by a template that it builds from the ASG's tags. If the \
        template refuses a pod that the real node would take, and no other group or node serves it, the pod stays \
        Pending. A live or remembered node hides this until the group is at zero and the autoscaler has restarted. \
        For a workload with no replicas and no HPA it is a warning.",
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

fn check(scene: &Scene, case: &Case) -> Option<Finding> {
    let (Outcome::NoScaleUp, pod) = case.worst(scene) else { return None };
    let (trial, settings) = (Trial::new(scene, pod.class), &scene.world.settings);
    let on_template = |site: &Site| site.template.map(|node| trial.verdict(site, node)).unwrap_or_default();
    let mut hidden: Vec<(&Site, Verdict)> =
        pod.sites(scene, |standing| standing == Standing::Hidden).map(|site| (site, on_template(site))).collect();
    hidden.sort_by_key(|(site, verdict)| (site.skip.is_some(), shared::distance(verdict)));
    let (site, verdict) = hidden.first()?;

    let when = match site.skip.is_none() && site.is_cold() && !trial.is_expendable() {
        true => format!(" once group \"{}\" is at zero", site.label),
        false => format!(": the autoscaler adds no node to group \"{}\" for it", site.label),
    };
    let mut finding = Finding::on_workload(&RULE, case, format!("stays Pending{when}")).in_group(site);
    if trial.is_expendable() {
        let text = format!("its priority {} is below the cutoff of {}", trial.pod.priority, settings.expendable_cutoff);
        finding = finding.because(text, [trial.pod.spec_origin("priorityClassName")]);
        finding = finding.advise("raise its priority, or lower --expendable-pods-priority-cutoff");
    }
    finding = shared::with_failures(finding, verdict, &shared::template_of(site));
    if let Some(skip) = site.skip {
        let text = format!("group \"{}\" is passed over: {}", site.label, skip.describe(&site.group, settings));
        finding = finding.because(text, [site.definition().origin.clone()]);
    }
    for clause in verdict.clauses() {
        finding = finding.note(backing(scene, site, trial.best_real(site), clause));
    }
    finding = finding.note(shared::other_groups(scene, &trial, site));
    for (site, verdict) in hidden.iter().take(MOST_TRIED) {
        finding = shared::with_tag_fix(finding, scene, site, edits(scene, site, verdict));
    }
    Some(shared::unless_idle(finding, case))
}

/// How many groups a fix is sought in.
const MOST_TRIED: usize = 3;

/// Where the real node gets what the template lacks.
fn backing(scene: &Scene, site: &Site, real: NodeId, clause: &Clause) -> Option<String> {
    let node = &scene.cluster().node(real).node;
    match &clause.cause {
        Cause::Label(wanted) if node.labels.get(wanted.key).is_some() && site.real_label(wanted.key).is_none() => Some(
            "only some real nodes have it, so no tag would be true: use one group for each zone or type".to_owned(),
        ),
        Cause::Label(wanted) => {
            let value = node.labels.get(wanted.key)?;
            Some(format!(
                "real nodes do have {}={value}: {}",
                wanted.key,
                place(&node.origin_of(Fact::Label(wanted.key)))
            ))
        }
        Cause::Taint(taint) => Some(format!("real nodes do not keep the taint {taint}")),
        Cause::Resource { resource, .. } => {
            let (amount, origin) = (node.allocatable.find(*resource)?, node.origin_of(Fact::Resource(*resource)));
            Some(format!("real nodes have {} of {resource}: {}", resource.show(amount), place(&origin)))
        }
        Cause::Other => None,
    }
}

fn edits(scene: &Scene, site: &Site, verdict: &Verdict) -> Vec<GroupEdit> {
    let aligned = verdict.clauses().filter_map(|clause| match &clause.cause {
        Cause::Label(wanted) => drift::align_label(site, wanted.key),
        Cause::Taint(taint) => drift::align_taint(scene, site, taint.key),
        Cause::Resource { resource, .. } => drift::align_resource(site, *resource),
        Cause::Other => None,
    });
    let discovery =
        if site.skip == Some(Skip::NotDiscovered) { drift::discovery_tags(scene, site) } else { Vec::new() };
    aligned.chain(discovery).chain((site.group.max == 0).then_some(GroupEdit::SetMax { max: 1 })).collect()
}
