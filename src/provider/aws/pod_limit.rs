//! How many pods a real EKS node takes.

use cel::{Context, Program, Value};

use super::devices::family;
use crate::model::group::{Cni, NodeGroup, Sourced};
use crate::model::instance::InstanceType;
use crate::model::labels::INSTANCE_TYPE;
use crate::model::node::{Fact, KUBELET_MAX_PODS, Node};
use crate::model::resources::Resource;
use crate::provider::InstanceTypes;
use crate::source::Origin;

/// They run on Xen, and only Nitro can be given prefixes.
const WITHOUT_PREFIXES: &[&str] =
    &["c1", "c3", "c4", "d2", "h1", "i2", "i3", "m1", "m2", "m3", "m4", "r3", "r4", "t1", "t2", "x1", "x1e"];

/// Several times any real expression, and too short to nest deeply.
const LONGEST_EXPRESSION: usize = 200;
const MOST_BRACKETS: usize = 12;

pub(super) fn add(
    node: &mut Node,
    group: &NodeGroup,
    instance: Option<&InstanceType>,
    types: &InstanceTypes,
    member: Option<&Node>,
) {
    let machine = &group.machine;
    let by_default = |limit, why: &'static str| Sourced::new(limit, &Origin::default_from(why));
    let limit = if machine.max_pods.is_some() {
        machine.max_pods.clone()
    } else if group.managed.is_some() && !machine.custom_image {
        // EKS gives all nodes of a group one limit, which the smallest type can hold.
        let listed = group.instance_types.iter().filter_map(|name| types.get(name.value));
        let least = listed.chain(instance).filter_map(|one| managed(one, machine.cni)).min();
        let worked_out = least.map(|limit| by_default(limit, "the limit that EKS sets for the instance type"));
        member.and_then(|member| shown_by(member, group)).or(worked_out)
    } else if let Some(expression) = &machine.max_pods_expression {
        let limit = instance.and_then(|instance| evaluate(&expression.value, instance));
        if limit.is_none() {
            node.doubts.resources.push(Resource::Pods);
        }
        limit.map(|limit| Sourced::new(limit, &expression.origin))
    } else {
        instance.and_then(|it| it.max_pods).map(|limit| by_default(limit, "the instance type's network interfaces"))
    };
    let mut limit = limit.unwrap_or_else(|| by_default(KUBELET_MAX_PODS, "the kubelet's default"));
    if let Some((per_core, instance)) = machine.pods_per_core.as_ref().zip(instance) {
        let most = per_core.value.saturating_mul(machine.cpus.as_ref().map_or(instance.vcpus, |cpus| cpus.value));
        if most < limit.value {
            limit = Sourced::new(most, &per_core.origin);
        }
    }
    let is_unknown = node.doubts.resources.contains(&Resource::Pods);
    node.set_resource(Resource::Pods, limit.value.into(), limit.value.into(), &limit.origin);
    if is_unknown {
        node.doubts.resources.push(Resource::Pods);
    }
}

/// EKS works the limit out when it makes the group, so the CNI's settings of today may not have applied.
fn shown_by(member: &Node, group: &NodeGroup) -> Option<Sourced<u32>> {
    let own_type = member.labels.get(*INSTANCE_TYPE)?;
    let limit = u32::try_from(member.allocatable.get(Resource::Pods)).ok()?;
    if limit == 0 || group.instance_types.iter().all(|name| name.value != own_type) {
        return None;
    }
    Some(Sourced::new(limit, &member.origin_of(Fact::Resource(Resource::Pods))))
}

fn managed(instance: &InstanceType, mut cni: Cni) -> Option<u32> {
    if WITHOUT_PREFIXES.contains(&family(&instance.name)) && !instance.name.ends_with(".metal") {
        cni.prefix_delegation = false;
    }
    let limit = instance.network.map(|network| network.max_pods(cni)).or(instance.max_pods)?;
    Some(limit.min(if instance.vcpus > 30 { 250 } else { 110 }))
}

/// What nodeadm makes of a `maxPodsExpression`. None where we cannot tell.
pub(super) fn evaluate(expression: &str, instance: &InstanceType) -> Option<u32> {
    // Without lists there are no loops.
    let has_loops = expression.contains(['[', '{']);
    if expression.len() > LONGEST_EXPRESSION || expression.matches('(').count() > MOST_BRACKETS || has_loops {
        return None;
    }
    let network = instance.network?;
    let standard = network.max_pods(Cni::default());
    let mut context = Context::default();
    for (name, value) in [("default_enis", network.enis), ("ips_per_eni", network.ipv4_per_eni), ("max_pods", standard)]
    {
        context.add_variable_from_value(name, i64::from(value));
    }
    match Program::compile(expression).ok()?.execute(&context).ok()? {
        Value::Int(limit) if (1..=i64::from(i32::MAX)).contains(&limit) => u32::try_from(limit).ok(),
        Value::Int(_) => Some(standard),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_managed_limit_follows_the_cni_up_to_a_cap() {
        let types = InstanceTypes::default();
        let limit = |name: &str, prefix_delegation, custom_networking| {
            managed(types.get(name.into()).unwrap(), Cni { prefix_delegation, custom_networking, pod_eni: false })
                .unwrap()
        };
        assert_eq!([limit("m5.large", false, false), limit("m5.large", false, true)], [29, 20]);
        assert_eq!([limit("m5.large", true, false), limit("m5.8xlarge", true, false)], [110, 250]);
    }
}
