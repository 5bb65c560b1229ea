//! `unregistered-instances`

use super::{Rule, Scope};
use crate::check::{Finding, Severity};
use crate::judge::Judge;
use crate::judge::group::GroupNodes;
use crate::model::time::duration;
use crate::model::words::{counted, some_of};

pub static RULE: Rule = Rule {
    id: "unregistered-instances",
    severity: Severity::Warning,
    summary: "A group has instances in service that have not joined the cluster",
    help: "Such an instance counts towards its group's size and runs no pod. The autoscaler terminates it after \
        --max-node-provision-time unless the group is at its minimum, and passes over a group with too many. The rule \
        needs the ASG's instances and the cluster's Nodes from the same moment, and is silent if a pod in the input \
        runs on a node that the input lacks.",
    example: r#"
 AutoScalingGroups:
   - AutoScalingGroupName: data
     MinSize: 0
     MaxSize: 5
     DesiredCapacity: 2
     AvailabilityZones: [us-east-1a]
     MixedInstancesPolicy: {LaunchTemplate: {Overrides: [{InstanceType: m5.large}]}}
     Tags:
       - {Key: k8s.io/cluster-autoscaler/enabled, Value: "true"}
     Instances:
       - {InstanceId: i-0a, LifecycleState: InService}
       - {InstanceId: i-0b, LifecycleState: InService}
 ---
 kind: Node
 metadata: {name: a}
 spec: {providerID: "aws:///us-east-1a/i-0a"}
 status: {allocatable: {cpu: 1930m, memory: 7Gi, pods: 29}}
+---
+kind: Node
+metadata: {name: b}
+spec: {providerID: "aws:///us-east-1a/i-0b"}
+status: {allocatable: {cpu: 1930m, memory: 7Gi, pods: 29}}
"#,
    flags: &[],
    scope: Scope::Group(check),
};

fn check(judge: &Judge, group: &GroupNodes) -> Option<Finding> {
    if group.unregistered.is_empty() || !group.is_managed() || !is_of_the_dumped_cluster(judge, group) {
        return None;
    }
    let said = format!("has {} with no Node", counted(group.unregistered.len(), "instance"));
    let text = format!("in service, and the providerID of no Node in the input: {}", some_of(&group.unregistered, 4));
    let note = format!(
        "the autoscaler terminates such instances after {}, as far as the group's minimum of {} allows",
        duration(judge.world.settings.up.provision_time),
        group.min
    );
    let advice = "if all Nodes were dumped and the instances are not new, read the kubelet's log on one: \
        its role, user data or network keeps it from joining";
    Some(
        Finding::on_group(&RULE, group, said)
            .because(text, [group.definition.origin.clone()])
            .note(note)
            .advise(advice)
            .costing("the instances are billed meanwhile, and a change to their launch template takes new ones"),
    )
}

/// An account's groups are listed together, and those of another cluster have no Node in this dump.
fn is_of_the_dumped_cluster(judge: &Judge, group: &GroupNodes) -> bool {
    let clusters = |group: &GroupNodes| group.provider().clusters(group.definition());
    let dumped: Vec<&str> = judge.own_groups().filter(|other| other.member.is_some()).flat_map(clusters).collect();
    let its = clusters(group);
    its.is_empty() || dumped.is_empty() || its.iter().any(|name| dumped.contains(name))
}
