//! `az-rebalance`

use super::{Rule, Scope};
use crate::check::edit::{DRIFT_OF_ZONES, GroupEdit, Proposal};
use crate::check::words::listed;
use crate::check::{Finding, Severity};
use crate::judge::Judge;
use crate::judge::fit::GroupOutcome;
use crate::judge::group::GroupNodes;
use crate::judge::workload::Workload;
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

fn check(judge: &Judge, workload: &Workload) -> Option<Finding> {
    let pod = judge.cluster().spec(workload.first().class);
    let mark = pod.annotations.text(SAFE_TO_EVICT).filter(|value| matches!(*value, "false" | "on-completion"))?;
    let can_run = |on_group: GroupOutcome| on_group.may_host() || on_group == GroupOutcome::Hidden;
    let groups: Vec<&GroupNodes> = workload
        .first()
        .groups(judge, can_run)
        .filter(|group| group.provider().rebalances_zones(group.definition()))
        .collect();
    let group = groups.first()?;
    let said = format!("is protected from the autoscaler, but not from AZRebalance in group \"{}\"", group.label);
    let text = format!(
        "the ASG spans {} zones, and terminates nodes to even them out despite \"{mark}\"",
        group.definition().zones.len()
    );
    let advice = format!("suspend AZRebalance in {}", listed(groups.iter().map(|group| group.label)));
    let finding = Finding::on_workload(&RULE, workload, said)
        .in_group(group)
        .because(text, [pod.annotation_origin(SAFE_TO_EVICT)])
        .advise(advice)
        .costing(DRIFT_OF_ZONES);
    Some(finding.propose(Proposal::group(group.id, [GroupEdit::SuspendAzRebalance])))
}
