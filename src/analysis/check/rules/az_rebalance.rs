//! `az-rebalance`

use super::{Rule, Scope};
use crate::analysis::check::case::Case;
use crate::analysis::check::edit::{GroupEdit, Proposal};
use crate::analysis::check::fit::Standing;
use crate::analysis::check::site::Site;
use crate::analysis::check::words::listed;
use crate::analysis::check::{Finding, Scene, Severity};
use crate::model::group::Format;
use crate::model::pod::SAFE_TO_EVICT;

pub static RULE: Rule = Rule {
    id: "az-rebalance",
    severity: Severity::Warning,
    summary: "AZRebalance can terminate the node of a protected pod",
    help: "An ASG that spans zones evens them out by terminating instances. That process knows nothing of \
        safe-to-evict or of budgets. Suspend it, or use one group for each zone. Only inputs that show the ASG's \
        suspended processes are judged.",
    example: r#"
 AutoScalingGroups:
   - AutoScalingGroupName: data
     MinSize: 0
     MaxSize: 5
     DesiredCapacity: 0
     AvailabilityZones: [us-east-1a, us-east-1b]
     LaunchTemplate: {LaunchTemplateName: data, Version: "1"}
     Tags:
       - {Key: k8s.io/cluster-autoscaler/enabled, Value: "true"}
+    SuspendedProcesses: [{ProcessName: AZRebalance}]
 ---
 LaunchTemplateVersions:
   - LaunchTemplateName: data
     VersionNumber: 1
     LaunchTemplateData:
       InstanceType: m5.large
 ---
 kind: Deployment
 metadata: {name: runner}
 spec:
   template:
     metadata:
       annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
     spec:
       containers: [{name: main, resources: {requests: {cpu: 100m}}}]
"#,
    flags: &[],
    scope: Scope::Workload(check),
};

fn check(scene: &Scene, case: &Case) -> Option<Finding> {
    let pod = scene.cluster().spec(case.first().class);
    let mark = pod.annotations.text(SAFE_TO_EVICT).filter(|value| matches!(*value, "false" | "on-completion"))?;
    let can_run = |standing: Standing| standing.may_host() || standing == Standing::Hidden;
    let sites: Vec<&Site> = case.first().sites(scene, can_run).filter(|site| rebalances(site)).collect();
    let site = sites.first()?;
    let said = format!("is protected from the autoscaler, but not from AZRebalance in group \"{}\"", site.label);
    let text = format!(
        "the ASG spans {} zones, and terminates nodes to even them out despite \"{mark}\"",
        site.definition().zones.len()
    );
    let advice = format!("suspend AZRebalance in {}", listed(sites.iter().map(|site| site.label)));
    let finding = Finding::on_workload(&RULE, case, said)
        .in_group(site)
        .because(text, [pod.annotation_origin(SAFE_TO_EVICT)])
        .advise(advice);
    let can_suspend = site.definition().managed.is_none() || site.definition().format == Format::AwsCli;
    Some(finding.propose(Proposal::group(site.id, can_suspend.then_some(GroupEdit::SuspendAzRebalance))))
}

fn rebalances(site: &Site) -> bool {
    let group = site.definition();
    // A managed group's own definition, like a hand-written one, has no place for suspended processes.
    let is_shown = match group.format {
        Format::Document | Format::TerraformOutput => false,
        Format::AwsCli => group.asg_name.is_none() && group.asg_name_prefix.is_none(),
        _ => group.managed.is_none(),
    };
    is_shown && site.is_asg() && group.zones.len() > 1 && group.max > 1 && !group.az_rebalance_suspended
}
