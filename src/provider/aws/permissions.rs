//! The calls that the autoscaler makes to AWS.

use crate::model::group::NodeGroup;
use crate::provider::Permission;
use crate::settings::Settings;
use crate::settings::version::Change;

pub(super) fn needed(group: &NodeGroup, settings: &Settings) -> Vec<Permission> {
    let mut needed = Vec::new();
    let mut add = |action, without| needed.push(Permission { action, without });
    add("autoscaling:DescribeAutoScalingGroups", "it crashes as it starts");
    add("autoscaling:SetDesiredCapacity", "every scale-up fails");
    add("autoscaling:TerminateInstanceInAutoScalingGroup", "every scale-down fails");
    if group.min == 0 {
        add(
            "ec2:DescribeLaunchTemplateVersions",
            "it cannot learn the instance type of an empty group from its launch template",
        );
        if group.managed.is_some() && settings.has(Change::DescribeNodegroup) && settings.describe_nodegroup {
            add("eks:DescribeNodegroup", "the template of an empty managed group lacks its labels and taints");
        }
    }
    if settings.has(Change::RefusalsNoticed) {
        add(
            "autoscaling:DescribeScalingActivities",
            "it learns of a failed launch only when the provision time is over",
        );
    }
    if !settings.static_instance_list {
        add("ec2:DescribeInstanceTypes", "it knows only the instance types that it was built with");
    }
    needed
}
