//! Whether the autoscaler can remove each node, taken on its own, and how it would go about it.

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::forecast::{Forecast, forecast};
use super::remedy;
use crate::autoscaler::limits::Totals;
use crate::autoscaler::scale_down::{Deletion, Precedents, Reason, Spent, Triage, Utilization, ineligible, relocate};
use crate::autoscaler::{Placer, View, seat_pending};
use crate::cluster::{ClassId, Cluster, NodeId, NodeState, PodId};
use crate::model::pod::SAFE_TO_EVICT;
use crate::model::resources::Resource;
use crate::model::workload::Id;
use crate::scheduler::{Plugin, Probe};
use crate::source::{Origin, Sym};

#[derive(Serialize, JsonSchema)]
pub struct Report {
    pub nodes: Vec<NodeReport>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeReport {
    pub name: Sym,
    pub group: Option<Sym>,
    pub removable: bool,
    /// The first blocker, which is the one that upstream logs.
    pub reason: Option<Reason>,
    pub utilization: Utilization,
    pub blockers: Vec<Blocker>,
    /// Empty unless the node is removable.
    #[serde(flatten)]
    pub forecast: Forecast,
}

#[derive(Serialize, JsonSchema)]
pub struct Blocker {
    pub reason: Reason,
    pub pod: Option<Id>,
    pub detail: String,
    pub origins: Vec<Origin>,
    pub fix: Option<String>,
}

pub fn report(cluster: &mut Cluster, view: View<'_>, nodes: &[NodeId]) -> Report {
    cluster.fork(|cluster| {
        let placer = &mut Placer::without_hints(view.settings);
        seat_pending(cluster, view, placer);
        let (totals, precedents) = (Totals::of(cluster, view.settings), &mut Precedents::default());
        Report { nodes: nodes.iter().map(|node| assess(cluster, view, &totals, precedents, placer, *node)).collect() }
    })
}

fn assess(
    cluster: &mut Cluster,
    view: View<'_>,
    totals: &Totals,
    precedents: &mut Precedents,
    placer: &mut Placer,
    node: NodeId,
) -> NodeReport {
    let state = cluster.node(node);
    let (name, group, utilization) =
        (state.node.name, state.group.map(|id| view.groups[id].name), Utilization::of(cluster, state, view));
    let minimum = totals.minimum_at_stake(&state.node, view.settings);
    let mut blockers: Vec<Blocker> =
        ineligible(cluster, state, view).map(|reason| about_node(reason, state, view, utilization)).collect();
    let Triage { mut to_move, blocks, finishing } =
        Triage::of(cluster, &state.residents, view, &Spent::default(), precedents);
    let id_of = |cluster: &Cluster, pod: Option<PodId>| pod.map(|pod| cluster.pod(pod).id);
    blockers.extend(blocks.into_iter().map(|(resident, block)| Blocker {
        reason: block.reason,
        pod: id_of(cluster, resident.pod),
        detail: block.detail,
        origins: vec![block.origin],
        fix: Some(block.fix),
    }));

    to_move.sort_by_cached_key(|resident| resident.pod.map(|pod| placer.order.rank_of_pod(cluster, pod)));
    let mut destinations: FxHashMap<PodId, NodeId> = FxHashMap::default();
    cluster.fork(|cluster| {
        relocate(
            cluster,
            view,
            placer,
            (node, &to_move),
            |_| true,
            |cluster, resident, to| {
                match to {
                    Some(to) => destinations.extend(resident.pod.map(|pod| (pod, to))),
                    None => blockers.push(Blocker {
                        pod: id_of(cluster, resident.pod),
                        ..no_place(cluster, view, resident.class, node)
                    }),
                }
                true
            },
        )
    });
    blockers.extend(minimum.map(|limit| {
        plain(Reason::MinimalResourceLimitExceeded, format!("the cluster would fall below the minimum of {limit}"))
    }));
    blockers.extend(finishing.iter().map(|pod| Blocker {
        pod: id_of(cluster, Some(*pod)),
        origins: vec![cluster.spec_of(*pod).annotation_origin(SAFE_TO_EVICT)],
        ..plain(Reason::BlockedByOnCompletionPod, "the node waits for it to finish".to_owned())
    }));

    let deletion = Deletion { node, is_drain: !to_move.is_empty() };
    let forecast = if blockers.is_empty() {
        forecast(cluster, view.settings, deletion, &destinations)
    } else {
        Forecast::default()
    };
    NodeReport {
        name,
        group,
        removable: blockers.is_empty(),
        reason: blockers.first().map(|blocker| blocker.reason),
        utilization,
        blockers,
        forecast,
    }
}

fn plain(reason: Reason, detail: String) -> Blocker {
    Blocker { reason, pod: None, detail, origins: Vec::new(), fix: way_out(reason).map(str::to_owned) }
}

/// None for the reasons of the drain rules, which word their own.
fn way_out(reason: Reason) -> Option<&'static str> {
    Some(match reason {
        Reason::ScaleDownDisabled => "drop that flag, which opens every group to scale-down",
        Reason::NotAutoscaled => {
            "add its group to the input if the autoscaler does manage it; else have the group discovered, which lets the \
             autoscaler resize it, or drain the node yourself"
        }
        Reason::NodeGroupMinSizeReached => "lower the group's minimum, and wait for a new node when demand returns",
        Reason::CurrentlyBeingDeleted => "wait: it is on its way out",
        Reason::ScaleDownDisabledAnnotation => "remove the annotation, if whatever it protects may be evicted",
        Reason::ScaleDownUnreadyDisabled => {
            "repair the node, or drop that flag and lose unready nodes before anyone looks"
        }
        Reason::NotUnderutilized => "lower its pods' requests, or raise the threshold and have pods moved more often",
        Reason::NoPlaceToMovePods => "keep the node, or pay for another that takes the pod",
        Reason::MinimalResourceLimitExceeded => "lower that minimum, and wait for a new node when demand returns",
        Reason::BlockedByOnCompletionPod => "wait for it; deleting the pod frees the node now, and loses its work",
        Reason::ControllerNotFound
        | Reason::MinReplicasReached
        | Reason::NotReplicated
        | Reason::UnmovableKubeSystemPod
        | Reason::NotSafeToEvictAnnotation
        | Reason::LocalStorageRequested
        | Reason::NotEnoughPdb => return None,
    })
}

fn about_node(reason: Reason, state: &NodeState, view: View<'_>, utilization: Utilization) -> Blocker {
    let group = state.group.map(|id| &view.groups[id]);
    let (detail, origin) = match (reason, group) {
        (Reason::ScaleDownDisabled, _) => ("the autoscaler runs with --scale-down-enabled=false".to_owned(), None),
        (Reason::NotAutoscaled, Some(group)) => (
            format!("the autoscaler does not manage its group \"{}\"", group.name),
            Some(group.definition.origin.clone()),
        ),
        (Reason::NotAutoscaled, None) => ("no node group in the input lists it".to_owned(), None),
        (Reason::NodeGroupMinSizeReached, Some(group)) => (
            format!("group \"{}\" is at its minimum of {}", group.name, group.min),
            Some(group.definition.origin.clone()),
        ),
        (Reason::CurrentlyBeingDeleted, _) => (
            "the autoscaler has already tainted it for deletion".to_owned(),
            Some(state.node.origin.keys("spec.taints")),
        ),
        (Reason::ScaleDownDisabledAnnotation, _) => {
            let origin = state
                .node
                .origin
                .keys("metadata.annotations")
                .key("cluster-autoscaler.kubernetes.io/scale-down-disabled");
            ("it is annotated scale-down-disabled: \"true\"".to_owned(), Some(origin))
        }
        (Reason::ScaleDownUnreadyDisabled, _) => {
            ("it is not Ready, and --scale-down-unready-enabled is off".to_owned(), None)
        }
        _ => {
            let Utilization { resource, share, threshold } = utilization;
            let options = group.map(|group| group.options).unwrap_or_default();
            let (own, flag) = match resource {
                Resource::Cpu | Resource::Memory => {
                    (options.utilization_threshold, "--scale-down-utilization-threshold")
                }
                _ => (options.gpu_utilization_threshold, "--scale-down-gpu-utilization-threshold"),
            };
            let source = if own.is_some() { "the group's own option" } else { flag };
            (
                format!(
                    "{:.1}% of its {resource} is requested; the threshold is {:.0}% ({source})",
                    share * 100.0,
                    threshold * 100.0
                ),
                None,
            )
        }
    };
    Blocker { origins: origin.into_iter().collect(), ..plain(reason, detail) }
}

/// Names the nearest miss among the other nodes, and counts the rest by reason.
fn no_place(cluster: &Cluster, view: View<'_>, class: ClassId, leaving: NodeId) -> Blocker {
    let probe = Probe::new(cluster, class, view.settings.version);
    let others = || cluster.nodes().filter(|state| state.id != leaving);
    // The nearest node is one of the pod's own pool, and among those one that has room.
    let weight = |plugin: Plugin| match plugin {
        Plugin::NodeAffinity => 16,
        Plugin::TaintToleration | Plugin::NodeUnschedulable | Plugin::VolumeBinding | Plugin::VolumeZone => 4,
        Plugin::NodeResourcesFit => 2,
        _ => 1,
    };
    let misses = |state: &&NodeState| {
        Plugin::ALL.into_iter().filter(|plugin| !probe.passes(*plugin, state)).map(weight).sum::<usize>()
            + usize::from(state.node.unschedulable)
    };
    let Some(nearest) = others().min_by_key(misses) else {
        return plain(Reason::NoPlaceToMovePods, "there is no other node".to_owned());
    };
    let verdict = probe.verdict(nearest);
    let clauses: Vec<&str> = verdict.clauses().map(|clause| &*clause.text).collect();
    let why = if clauses.is_empty() { "the node is cordoned".to_owned() } else { clauses.join("; ") };
    let detail = match others().count() {
        1 => format!("it does not fit {}, the only other node: {why}", nearest.node.name),
        total => format!("it fits none of the {total} other nodes; the nearest is {}: {why}", nearest.node.name),
    };
    let blocker = plain(Reason::NoPlaceToMovePods, detail);
    Blocker {
        origins: verdict.clauses().flat_map(|clause| clause.origins.first().cloned()).collect(),
        fix: remedy::of_move(cluster, &probe, class, leaving, &verdict).or(blocker.fix),
        ..blocker
    }
}
