//! `size-not-in-nodes`

use super::{Rule, Scope};
use crate::check::{Finding, Severity};
use crate::judge::Judge;
use crate::judge::group::GroupNodes;
use crate::model::group::SizeUnit;
use crate::model::words::counted;

pub static RULE: Rule = Rule {
    id: "size-not-in-nodes",
    severity: Severity::Warning,
    summary: "The group's sizes count weights, cpus or memory, and the autoscaler takes them for nodes",
    help: "The autoscaler adds one to the desired size for each node that it wants. Where a machine counts for more \
        than one, fewer machines start than it waits for, and the maximum is reached early. Every other verdict takes \
        the sizes for nodes, as the autoscaler does.",
    example: r#"
 AutoScalingGroups:
   - AutoScalingGroupName: data
     MinSize: 0
     MaxSize: 16
     AvailabilityZones: [us-east-1a]
     MixedInstancesPolicy:
       LaunchTemplate:
         Overrides:
-          - {InstanceType: m5.2xlarge, WeightedCapacity: "8"}
+          - {InstanceType: m5.2xlarge}
     Tags:
       - {Key: k8s.io/cluster-autoscaler/enabled, Value: "true"}
"#,
    flags: &[],
    scope: Scope::Group(check),
};

fn check(_: &Judge, group: &GroupNodes) -> Option<Finding> {
    let unit = group.definition().size_unit.as_ref()?;
    if !group.can_grow() {
        return None;
    }
    let (max, by_resource) = (group.max, "set the desired capacity type to units, and give the sizes in nodes");
    let (text, advice) = match unit.value {
        SizeUnit::Weight(weight) => {
            let nodes = counted(max.div_ceil(weight), "node");
            let text = format!("a machine counts for up to {weight}, so the maximum of {max} may be only {nodes}");
            (text, "remove the weights, and give the sizes in nodes")
        }
        SizeUnit::Cpu => (format!("the maximum of {max} is a number of cpus"), by_resource),
        SizeUnit::MemoryMib => (format!("the maximum of {max} is MiB of memory"), by_resource),
    };
    let finding = Finding::on_group(&RULE, group, "gets fewer nodes than the autoscaler asks for");
    Some(
        finding
            .because(text, [unit.origin.clone()])
            .advise(advice)
            .costing("convert all three sizes in the same change, or the group launches a machine for each old unit"),
    )
}
