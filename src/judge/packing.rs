//! How many pods of one kind a group holds.

use std::sync::Arc;

use super::Judge;
use super::fit::{GroupOutcome, PodProbe};
use super::group::GroupNodes;
use super::nodes::OnNodes;
use super::workload::{Pod, Workload};
use crate::autoscaler::limits::Totals;
use crate::autoscaler::order::Order;
use crate::autoscaler::scale_up::{Batch, estimate};
use crate::autoscaler::templates::Template;
use crate::cluster::{ClassId, Cluster, GroupId};
use crate::model::node::Node;
use crate::model::pod::PodClass;
use crate::provider::Zoning;
use crate::scheduler::capacity::pods_per_node;
use crate::settings::Settings;

/// The pod less what ties it to volumes and to other pods, for a cluster that holds neither.
pub(super) fn untied(pod: &PodClass) -> Arc<PodClass> {
    Arc::new(PodClass { volumes: Vec::new(), affinity: Vec::new(), ..pod.clone() })
}

/// How many of a batch the autoscaler's own packing puts on one copy of a template that takes the pod.
pub fn packed_on_one_node(
    cluster: &Cluster,
    settings: &Settings,
    (class, count): Batch,
    template: &Arc<Node>,
    pods: &[ClassId],
) -> u32 {
    // Packing changes the cluster that it works in, and the caller's is shared among threads.
    let mut empty = Cluster::default();
    let mut copy = |class: ClassId| empty.register(&untied(cluster.spec(class)));
    let (class, template) = (copy(class), Template::of(template, pods.iter().map(|pod| copy(*pod)).collect()));
    let estimate = estimate::pack(
        &mut empty,
        GroupId::default(),
        &template,
        &[(class, count)],
        Some(1),
        settings,
        Order::default(),
    );
    estimate.pods.iter().map(|(_, placed)| placed).sum()
}

/// On the first of the group's instance types that takes such a pod, since that is the one that it launches.
pub fn pods_per_node_of(judge: &Judge, class: ClassId, group: &GroupNodes) -> u64 {
    let pod = judge.cluster().spec(class);
    let mut held = group.reals.iter().map(|node| pods_per_node(pod, judge.cluster().node(*node)));
    held.find(|held| *held > 0).unwrap_or(1).into()
}

pub fn most_pods(judge: &Judge, class: ClassId, group: &GroupNodes) -> u64 {
    most_nodes_for(judge, class, group) * pods_per_node_of(judge, class, group)
}

/// How many of the group's zones such a pod can use, and of how many, where each has a limit of its own.
pub fn zone_share(judge: &Judge, class: ClassId, group: &GroupNodes) -> (u64, u64) {
    if group.zoning(&judge.world.settings) != (Zoning::GroupInEach { shares_limits: false }) {
        return (1, 1);
    }
    let probe = PodProbe::new(judge, class);
    let usable = group.reals.iter().filter(|node| probe.fit(group, **node).is_likely()).count();
    (usable.max(1) as u64, group.reals.len() as u64)
}

pub fn most_nodes_for(judge: &Judge, class: ClassId, group: &GroupNodes) -> u64 {
    let (usable, zones) = zone_share(judge, class, group);
    most_nodes(judge, group).0.min((u64::from(group.max) * usable).div_ceil(zones))
}

/// The groups that take its pods. None where it has other nodes too, whose number we cannot tell.
pub fn hosts(judge: &Judge, workload: &Workload) -> Vec<GroupId> {
    let is_open = |pod: &Pod| {
        pod.elsewhere.is_some()
            || matches!(pod.nodes, OnNodes::Outside | OnNodes::Maybe | OnNodes::Full(_) | OnNodes::Unseen(_))
            || pod.by_group.values().contains(&GroupOutcome::Unknown)
    };
    let takes = |id: &GroupId| workload.pods.iter().any(|pod| pod.by_group[*id].may_host());
    if workload.pods.iter().any(is_open) { Vec::new() } else { judge.groups.ids().filter(takes).collect() }
}

/// The most nodes that the group can have, and the cluster limit that sets it if one does.
pub fn most_nodes(judge: &Judge, group: &GroupNodes) -> (u64, Option<String>) {
    let (settings, node) = (&judge.world.settings, &judge.cluster().node(group.reals[0]).node);
    let max = if group.skip.is_some() { group.size.max(group.min) } else { group.max };
    match Totals::of(&Cluster::default(), settings).room(node, settings) {
        Some((room, limit)) if room < max => (room.into(), Some(limit.to_string())),
        _ => (max.into(), None),
    }
}
