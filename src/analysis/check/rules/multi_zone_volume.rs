//! `multi-zone-volume`

use super::{Rule, Scope, shared};
use crate::analysis::check::case::Case;
use crate::analysis::check::fit::Standing;
use crate::analysis::check::words::listed;
use crate::analysis::check::{Finding, Scene, Severity};
use crate::model::labels::{INSTANCE_TYPE, ZONE};
use crate::model::storage::VolumeSource;
use crate::source::Sym;

pub static RULE: Rule = Rule {
    id: "multi-zone-volume",
    severity: Severity::Warning,
    summary: "The verdict depends on which zone the ASG launches in",
    help: "The autoscaler can only raise a group's size; the ASG picks the zone, and the template shows only the \
        first. A pod that is tied to a zone, by a volume or a selector, needs a group for that zone alone. A new \
        claim on a zonal disk counts, since it ties the pod from its first start.",
    example: "
 kind: NodeGroup
 name: general
 instanceType: m5.large
-zones: [us-east-1a, us-east-1b]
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
    scope: Scope::Workload(check),
};

const ADVICE: &str = "use one group for each zone, with --balance-similar-node-groups";
const ZONAL_PROVISIONERS: [&str; 3] = ["ebs.csi.aws.com", "kubernetes.io/aws-ebs", "ebs.csi.eks.amazonaws.com"];

fn check(scene: &Scene, case: &Case) -> Option<Finding> {
    let Some(split) = shared::split_by(scene, case, *ZONE, *INSTANCE_TYPE) else { return will_be_tied(scene, case) };
    let said = format!(
        "needs a node in {}, and group \"{}\" may launch one in {}",
        listed(&split.taking),
        split.site.label,
        listed(&split.refusing)
    );
    let finding = Finding::on_workload(&RULE, case, said).in_group(split.site);
    Some(shared::with_failures(finding, &split.trial.verdict(split.site, split.example), "such a node").advise(ADVICE))
}

fn will_be_tied(scene: &Scene, case: &Case) -> Option<Finding> {
    let (pod, storage) = (case.pods.last()?, &scene.cluster().storage);
    let spec = scene.cluster().spec(pod.class);
    let claim = spec.volumes.iter().find_map(|volume| {
        let VolumeSource::Claim(name) = volume.source else { return None };
        let claim = storage.claim(spec.namespace, name).filter(|claim| claim.volume.is_none())?;
        ZONAL_PROVISIONERS.contains(&&*storage.class_of(claim)?.provisioner?).then_some(claim)
    })?;
    let hosts = || pod.sites(scene, Standing::may_host);
    let has_own_group = |zone: Sym| hosts().any(|site| site.real_label(*ZONE) == Some(zone));
    // A group whose minimum covers its zones keeps a node in each.
    let site = hosts().filter(|site| site.is_asg()).find(|site| {
        let zones = &site.definition().zones;
        zones.len() > site.group.min.max(1) as usize && !zones.iter().all(|zone| has_own_group(zone.value))
    })?;
    let said = format!("will be tied to one zone by its volume, and group \"{}\" spans several", site.label);
    let text = format!("claim \"{}\" gets an EBS volume in the zone of the pod's first node", claim.id.name);
    Some(Finding::on_workload(&RULE, case, said).in_group(site).because(text, [claim.origin.clone()]).advise(ADVICE))
}
