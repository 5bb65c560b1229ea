//! The requests that EKS's VPC resource controller adds to pods, and the nodes that can meet them.

use std::sync::LazyLock;

use super::devices::family;
use crate::model::group::NodeGroup;
use crate::model::instance::InstanceType;
use crate::model::labels::{BETA_OS, OS};
use crate::model::node::Node;
use crate::model::pod::{Addition, PodClass};
use crate::model::resources::Resource;
use crate::source::Origin;

static WINDOWS_ADDRESS: LazyLock<Resource> = LazyLock::new(|| Resource::named("vpc.amazonaws.com/PrivateIPv4Address"));
static BRANCH_INTERFACE: LazyLock<Resource> = LazyLock::new(|| Resource::named("vpc.amazonaws.com/pod-eni"));

/// It goes by the node selector alone, and not by affinity.
pub(super) fn request(pod: &PodClass, has_security_groups: bool) -> Option<Addition> {
    if [*OS, *BETA_OS].iter().any(|key| pod.placement.selector.get(*key).is_some_and(|os| os == "windows")) {
        Some(Addition::Request { resource: *WINDOWS_ADDRESS, by: "EKS", to: "every Windows pod" })
    } else if has_security_groups {
        Some(Addition::Request {
            resource: *BRANCH_INTERFACE,
            by: "EKS",
            to: "pods that a SecurityGroupPolicy selects",
        })
    } else {
        None
    }
}

/// Burstable types, and those from before Nitro, have no trunk interface.
pub(super) fn may_advertise(group: &NodeGroup, resource: Resource) -> bool {
    const WITHOUT_TRUNK: [&str; 13] = ["c3", "c4", "d2", "f1", "h1", "i2", "m3", "m4", "p3", "r3", "r4", "x1", "x1e"];
    let has_trunk =
        |name: &str| !WITHOUT_TRUNK.contains(&family(name)) && (!name.starts_with('t') || name.starts_with("trn"));
    let types = &group.instance_types;
    resource == *BRANCH_INTERFACE && (types.is_empty() || types.iter().any(|name| has_trunk(&name.value)))
}

/// The branch interfaces that most types of this size have, or fewer. Our table does not have each type's.
pub(super) fn usual_amount(node: &Node, resource: Resource) -> Option<i64> {
    if resource != *BRANCH_INTERFACE {
        return None;
    }
    Some(match node.capacity.find(Resource::Cpu)? / 1000 {
        ..=1 => 4,
        2..=3 => 9,
        4..=7 => 18,
        8..=15 => 38,
        _ => 54,
    })
}

/// A Windows node gives pods the secondary addresses of its one interface.
pub(super) fn add_windows_addresses(node: &mut Node, instance: Option<&InstanceType>) {
    if node.labels.get(*OS).is_none_or(|os| os != "windows") || node.allocatable.find(*WINDOWS_ADDRESS).is_some() {
        return;
    }
    match instance.and_then(|instance| instance.network) {
        Some(network) => {
            let amount = i64::from(network.ipv4_per_eni) - 1;
            let origin = Origin::default_from("the instance type's network interface");
            node.set_resource(*WINDOWS_ADDRESS, amount, amount, &origin);
        }
        None => node.doubts.resources.push(*WINDOWS_ADDRESS),
    }
}
