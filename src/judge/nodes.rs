//! What the nodes in the input say: whom they serve, and which DaemonSet pods they have no room for.

use super::workload::Workload;
use crate::autoscaler::World;
use crate::cluster::{Binding, ClassId, Cluster, NodeId, NodeState, PodId, Resident, Vacancy};
use crate::model::resources::Resource;
use crate::scheduler::{Plugin, Probe, Verdict};
use crate::settings::version::Version;
use crate::source::Sym;

/// What the nodes that outlast a cold start do for a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnNodes {
    None,
    /// A node of a group in the input takes it.
    InGroup,
    /// A node of no group in the input takes it.
    Outside,
    /// A node takes it as far as the input shows the pod.
    Maybe,
    /// This node, of no group in the input, would take it if it had room.
    Full(Sym),
    /// It runs on this node, which is not in the input.
    Unseen(Sym),
}

pub struct StuckDaemon {
    pub class: ClassId,
    pub node: Sym,
    pub verdict: Verdict,
}

pub fn survey(world: &mut World, workloads: &mut [Workload]) {
    let version = world.settings.version;
    let outside: Vec<NodeId> =
        world.cluster.nodes().filter(|state| state.group.is_none()).map(|state| state.id).collect();
    for workload in workloads {
        let running: Vec<PodId> =
            workload.running.iter().copied().filter(|pod| !world.cluster.pod(*pod).gone).collect();
        let is_alone = workload.pods.len() == 1;
        for pod in workload.pods.iter_mut().filter(|pod| pod.needs_node) {
            pod.nodes = already_placed(&world.cluster, pod.class, &running, is_alone).unwrap_or_else(|| {
                world.cluster.fork(|cluster| search(cluster, pod.class, &running, &outside, version))
            });
        }
    }
}

/// A pod that runs shows that its node takes it, unless a manifest has changed it since.
fn already_placed(cluster: &Cluster, class: ClassId, running: &[PodId], is_alone: bool) -> Option<OnNodes> {
    let is_same = |pod: &&PodId| cluster.pod(**pod).class == class || (is_alone && cluster.spec(class).from_dump);
    let mut hosts = running.iter().filter(is_same).filter_map(|pod| cluster.pod(*pod).node()).peekable();
    hosts.peek()?;
    Some(if hosts.any(|node| cluster.node(node).group.is_none()) { OnNodes::Outside } else { OnNodes::InGroup })
}

fn search(cluster: &mut Cluster, class: ClassId, running: &[PodId], outside: &[NodeId], version: Version) -> OnNodes {
    // A workload's own pods make way for their replacements.
    for &pod in running {
        if let Some(node) = cluster.pod(pod).node() {
            cluster.vacate(node, |_, resident| resident.pod == Some(pod));
        }
    }
    let (cluster, pod) = (&*cluster, cluster.spec(class));
    let probe = Probe::new(cluster, class, version);
    let outside = || outside.iter().map(|node| cluster.node(*node));
    let takes =
        |state: &NodeState| probe.fits(state) || (pod.priority > 0 && can_preempt(cluster, &probe, class, state));
    let unseen = running.iter().find_map(|pod| match cluster.pod(*pod).binding {
        Binding::Elsewhere(name) => Some(OnNodes::Unseen(name)),
        _ => None,
    });
    if !pod.gaps.is_empty() && cluster.nodes().any(takes) {
        OnNodes::Maybe
    } else if outside().any(takes) {
        OnNodes::Outside
    } else if cluster.nodes().any(|state| state.group.is_some() && takes(state)) {
        OnNodes::InGroup
    } else {
        let full =
            outside().find(|state| fits_beside(cluster, &probe, class, state, |other| cluster.spec(other).is_daemon()));
        full.map(|state| OnNodes::Full(state.node.name)).or(unseen).unwrap_or(OnNodes::None)
    }
}

fn can_preempt(cluster: &Cluster, probe: &Probe<'_>, class: ClassId, state: &NodeState) -> bool {
    let pod = cluster.spec(class);
    !pod.never_preempts
        && fits_beside(cluster, probe, class, state, |other| cluster.spec(other).priority >= pod.priority)
}

/// Whether the pod would fit if only the residents that `stays` picks took up resources.
fn fits_beside(
    cluster: &Cluster,
    probe: &Probe<'_>,
    class: ClassId,
    state: &NodeState,
    stays: impl Fn(ClassId) -> bool,
) -> bool {
    let used = |resource: Resource| -> i64 {
        let staying = state.residents.iter().filter(|resident| stays(resident.class));
        staying.map(|resident| cluster.spec(resident.class).requests.get(resource)).fold(0, i64::saturating_add)
    };
    let has_room = |(resource, amount): (Resource, i64)| {
        amount == 0 || used(resource).saturating_add(amount) <= state.node.allocatable.get(resource)
    };
    Plugin::ALL.into_iter().all(|plugin| plugin == Plugin::NodeResourcesFit || probe.passes(plugin, state))
        && cluster.spec(class).requests.iter().all(has_room)
}

/// The DaemonSet pods that are pending, or yet to be made, for a node that will not take them.
pub fn stuck_daemons(world: &mut World) -> Vec<StuckDaemon> {
    let (cluster, version) = (&mut world.cluster, world.settings.version);
    let target = |pod: PodId| Some((cluster.pod(pod).class, cluster.find_node(cluster.pod(pod).target?)?));
    let mut wanted: Vec<(ClassId, NodeId)> = cluster.pending().filter_map(target).collect();
    for (id, daemon) in cluster.daemon_sets() {
        wanted.extend(cluster.vacancies(id, true).into_iter().filter_map(|vacancy| match vacancy {
            Vacancy::OnNode(node) => Some((daemon.template, node)),
            _ => None,
        }));
    }
    wanted.sort_by_key(|(class, _)| std::cmp::Reverse(cluster.spec(*class).priority));
    cluster.fork(|cluster| {
        let mut stuck = Vec::new();
        for (class, node) in wanted {
            let (probe, state) = (Probe::new(cluster, class, version), cluster.node(node));
            if probe.fits(state) {
                cluster.occupy(node, Resident::imagined(class));
            } else if !can_preempt(cluster, &probe, class, state) {
                stuck.push(StuckDaemon { class, node: state.node.name, verdict: probe.verdict(state) });
            }
        }
        stuck
    })
}
