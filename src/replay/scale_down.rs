//! The nodes that the autoscaler removed or kept, held against the emulator's verdict on each.
//!
//! Only watches tell what ran on a node, and they show neither budgets nor controllers. Each side's reason counts only
//! as far as the recordings could have shown it to be wrong.

use super::Replay;
use super::report::{At, Difference, Kind};
use crate::analysis::drain::{self, Blocker, NodeReport};
use crate::autoscaler::scale_down::{Precedents, Reason, Spent, Triage, ineligible, relocate};
use crate::autoscaler::{Placer, hide_expendable};
use crate::cluster::{NodeId, PodId, Resident};
use crate::input::recordings::fact::{Hold, Obstacle};
use crate::model::time::{Seconds, Time};
use crate::model::workload::Id;
use crate::scheduler::Probe;
use crate::source::Sym;

/// The log repeats some reasons in every loop. One that was found right is checked again after this long.
const RECHECK: Seconds = 300;

/// A share of a node that is too small to stand for a pod that the watch lacks.
const ROUNDING: f64 = 0.005;

/// A run of log lines that give one reason why a node stays.
#[derive(Clone, Copy)]
pub(super) struct Unremovable {
    reason: Reason,
    entry: Option<usize>,
    judged: Option<Time>,
}

fn reason_of(hold: Hold) -> Reason {
    match hold {
        Hold::MinSize => Reason::NodeGroupMinSizeReached,
        Hold::Annotation => Reason::ScaleDownDisabledAnnotation,
        Hold::Utilization(_) => Reason::NotUnderutilized,
        Hold::NoPlace => Reason::NoPlaceToMovePods,
        Hold::Pod(Obstacle::Budget, _) => Reason::NotEnoughPdb,
        Hold::Pod(Obstacle::NotReplicated, _) => Reason::NotReplicated,
        Hold::Pod(Obstacle::Annotation, _) => Reason::NotSafeToEvictAnnotation,
        Hold::Pod(Obstacle::LocalStorage, _) => Reason::LocalStorageRequested,
        Hold::Pod(Obstacle::System, _) => Reason::UnmovableKubeSystemPod,
        Hold::Pod(Obstacle::FewReplicas, _) => Reason::MinReplicasReached,
        Hold::Pod(Obstacle::NoController, _) => Reason::ControllerNotFound,
    }
}

/// Upstream stops at the first step that a node fails. Within the drain rules, its order of pods is arbitrary.
fn step_of(reason: Reason) -> u8 {
    match reason {
        Reason::ScaleDownDisabled | Reason::NotAutoscaled => 0,
        Reason::NodeGroupMinSizeReached => 1,
        Reason::CurrentlyBeingDeleted | Reason::ScaleDownDisabledAnnotation | Reason::ScaleDownUnreadyDisabled => 2,
        Reason::NotUnderutilized => 3,
        Reason::NoPlaceToMovePods => 5,
        Reason::MinimalResourceLimitExceeded | Reason::BlockedByOnCompletionPod => 6,
        _ => 4,
    }
}

/// What can make this reason hold for one of the autoscaler and the emulator, and not for the other.
fn likely_cause(reason: Reason) -> &'static str {
    match reason {
        Reason::ScaleDownDisabled => "another --scale-down-enabled than ours",
        Reason::NotAutoscaled => "other discovery flags than ours, or the group's tags have changed since",
        Reason::NodeGroupMinSizeReached => "the group's size or minimum was not then what its definition says",
        Reason::ScaleDownUnreadyDisabled => "another --scale-down-unready-enabled than ours",
        Reason::NotUnderutilized => {
            "another --scale-down-utilization-threshold or --ignore-daemonsets-utilization than ours, \
             or the group's own tag for either"
        }
        Reason::NoPlaceToMovePods => "nodes, pods or volumes that the recordings lack, or a volume of another time",
        Reason::MinimalResourceLimitExceeded => "another --cores-total, --memory-total or --gpu-total than ours",
        Reason::NotEnoughPdb => "the PodDisruptionBudget or the number of replicas was not then what the input says",
        Reason::LocalStorageRequested => "another --skip-nodes-with-local-storage than ours",
        Reason::NotReplicated => "another --skip-nodes-with-custom-controller-pods than ours, or another version",
        Reason::UnmovableKubeSystemPod => {
            "another --skip-nodes-with-system-pods or --blocking-system-pod-distruption-timeout than ours, \
             or the PodDisruptionBudgets have changed since"
        }
        _ => "another version of the autoscaler than ours, or a change that the watch missed",
    }
}

fn words(blocker: &Blocker) -> String {
    let pod = blocker.pod.map(|pod| format!("{pod}: ")).unwrap_or_default();
    format!("{} ({pod}{})", blocker.reason, blocker.detail)
}

impl Replay<'_> {
    /// For the moment at which a watch shows the autoscaler's taint, before any pod has been evicted.
    pub(super) fn judge_removal(&mut self, name: Sym) -> Option<Difference> {
        let node = self.rebuilt(name, false)?;
        let (_, blockers) = self.assess(node, false)?;
        let first = blockers.first()?;
        let likely_cause = likely_cause(first.reason).to_owned();
        Some(Difference { expected: format!("{name} to stay for {}", words(first)), likely_cause })
    }

    pub(super) fn kept(&mut self, name: Sym, hold: Hold) {
        let (at, reason, now) = (self.node_seen(name), reason_of(hold), self.world.now);
        let known = self.nodes.all[at].kept.filter(|kept| kept.reason == reason);
        let mut kept = known.unwrap_or(Unremovable { reason, entry: None, judged: None });
        let is_open = kept.entry.is_none_or(|entry| self.timeline[entry].differences.is_empty());
        let mut difference = None;
        if is_open
            && kept.judged.is_none_or(|judged| now - judged >= RECHECK)
            && let Some(node) = self.rebuilt(name, true)
        {
            (kept.judged, difference) = (Some(now), self.judge_hold(node, hold));
        }
        match kept.entry {
            Some(entry) if difference.is_none() => self.timeline[entry].until = Some(At(now)),
            // A busy node, or one at its group's minimum, is no news.
            None if difference.is_none() && !matches!(hold, Hold::Pod(..) | Hold::NoPlace) => {}
            _ => {
                let why = match hold {
                    Hold::Pod(_, pod) if pod.namespace.is_empty() => format!("{reason} ({})", pod.name),
                    Hold::Pod(_, pod) => format!("{reason} ({pod})"),
                    _ => reason.to_string(),
                };
                kept.entry = Some(self.timeline.len());
                self.note_node(at, Kind::NodeKept, format!(" stays for {why}")).differences.extend(difference);
            }
        }
        self.nodes.all[at].kept = Some(kept);
    }

    fn judge_hold(&mut self, node: NodeId, hold: Hold) -> Option<Difference> {
        let (logged, cluster) = (reason_of(hold), &self.world.cluster);
        let name = cluster.node(node).node.name;
        // Most lines are about busy nodes, and need no simulation.
        if ineligible(cluster, cluster.node(node), self.world.view()).next() == Some(logged) {
            return None;
        }
        let (report, blockers) = self.assess(node, true)?;
        let earlier = blockers.first().filter(|first| step_of(first.reason) < step_of(logged));
        let is_shared = blockers.iter().chain(&report.blockers).any(|blocker| blocker.reason == logged);
        if earlier.is_none() && (is_shared || !self.can_refute(hold, node, &report)) {
            return None;
        }
        let expected = match blockers.first() {
            Some(first) => format!("{name} to stay for {}, not for {logged}", words(first)),
            None if report.removable => format!("{name} to be removable"),
            None => format!("{name} not to stay for {logged}"),
        };
        let disputed = earlier.map_or(logged, |first| first.reason);
        Some(Difference { expected, likely_cause: likely_cause(disputed).to_owned() })
    }

    /// The emulator's verdict, and those of its blockers that the recordings bear out. The rest stay in the verdict.
    fn assess(&mut self, node: NodeId, is_logged: bool) -> Option<(NodeReport, Vec<Blocker>)> {
        let (cluster, view) = self.world.split();
        let mut report = drain::report(cluster, view, &[node]).nodes.pop()?;
        let is_sure = |blocker: &Blocker| match blocker.reason {
            Reason::CurrentlyBeingDeleted | Reason::ControllerNotFound | Reason::MinReplicasReached => false,
            // A node of no known group may be one more of this one.
            Reason::NodeGroupMinSizeReached => self.world.cluster.nodes().all(|state| state.group.is_some()),
            Reason::UnmovableKubeSystemPod => {
                self.world.cluster.budgets().any(|(_, budget)| budget.id.namespace == "kube-system")
            }
            // A budget counts pods on every node.
            Reason::NotEnoughPdb => self.is_settled(None, is_logged),
            Reason::NoPlaceToMovePods => {
                self.is_settled(None, is_logged) && blocker.pod.is_some_and(|pod| self.fits_nowhere(pod, node))
            }
            _ => true,
        };
        let (sure, unsure) = std::mem::take(&mut report.blockers).into_iter().partition(is_sure);
        report.blockers = unsure;
        Some((report, sure))
    }

    /// Whatever order the node's other pods are placed in.
    fn fits_nowhere(&mut self, pod: Id, node: NodeId) -> bool {
        let (cluster, view) = self.world.split();
        let Some(pod) = cluster.node(node).residents.iter().copied().find(|one| one.pod == cluster.find_pod(pod))
        else {
            return false;
        };
        // The pods that it must be near may be among those that move with it.
        cluster.spec(pod.class).affinity.is_empty()
            && !cluster.fork(|cluster| {
                hide_expendable(cluster, view.settings);
                // A watch of bare objects never shows that a terminating pod has gone.
                let hosts: Vec<NodeId> =
                    cluster.nodes().filter(|state| state.terminating > 0).map(|state| state.id).collect();
                hosts.into_iter().for_each(|host| drop(cluster.vacate(host, |_, resident| resident.terminating)));
                relocate(
                    cluster,
                    view,
                    &mut Placer::without_hints(view.settings),
                    (node, &[pod]),
                    |_| true,
                    |_, _, to| to.is_some(),
                )
            })
    }

    /// Whether the recordings would show what the log gives as the reason, were it so.
    fn can_refute(&mut self, hold: Hold, node: NodeId, ours: &NodeReport) -> bool {
        let cluster = &self.world.cluster;
        let find = |wanted: Id| {
            let is_wanted = |id: Id| id == wanted || (wanted.namespace.is_empty() && id.name == wanted.name);
            cluster.pods_on(node).find(|pod: &PodId| is_wanted(cluster.pod(*pod).id))
        };
        match hold {
            Hold::Annotation => true,
            // A group shrinks before the watch shows its node go.
            Hold::MinSize => self.nodes.all.iter().all(|other| other.removing.is_none() || other.gone.is_some()),
            // A node that is emptier than the log says has pods that the watch lacks.
            Hold::Utilization(share) => ours.utilization.share + ROUNDING >= share,
            Hold::Pod(Obstacle::NoController | Obstacle::FewReplicas, _) => false,
            Hold::Pod(Obstacle::Budget, pod) => {
                find(pod).is_some_and(|pod| !cluster.class(cluster.pod(pod).class).budgets.is_empty())
                    && self.is_only_candidate(node)
            }
            Hold::Pod(_, pod) => find(pod).is_some(),
            Hold::NoPlace => self.sees_every_pod() && self.is_only_candidate(node) && self.has_sure_place(node),
        }
    }

    /// Upstream sets room and budgets aside for the other nodes that it means to remove, and room for pending pods.
    fn is_only_candidate(&self, node: NodeId) -> bool {
        let (cluster, recent) = (&self.world.cluster, self.world.now - self.world.settings.scan_interval);
        let name = cluster.node(node).node.name;
        let mut others = self.nodes.all.iter().filter(|other| other.name != name && other.gone.is_none());
        self.is_settled(None, true)
            && cluster.pending_count() == 0
            && others.all(|other| other.removing.is_none() && other.found_removable.is_none_or(|time| time < recent))
    }

    /// One node that is known to take all of the pods together, so that no order of placing them can fail.
    fn has_sure_place(&mut self, node: NodeId) -> bool {
        let (cluster, view) = self.world.split();
        let pods =
            Triage::of(cluster, &cluster.node(node).residents, view, &Spent::default(), &mut Precedents::default())
                .to_move;
        let mut hosts: Vec<NodeId> =
            cluster.nodes().filter(|state| state.id != node && state.node.ready).map(|state| state.id).collect();
        for Resident { class, .. } in &pods {
            let probe = Probe::new(cluster, *class, view.settings.version);
            hosts.retain(|host| probe.verdict(cluster.node(*host)).fits == Some(true));
        }
        let takes_all = |host: NodeId| {
            let mut placer = Placer::without_hints(view.settings);
            cluster.fork(|cluster| {
                relocate(cluster, view, &mut placer, (node, &pods), |other| other == host, |_, _, to| to.is_some())
            })
        };
        !pods.is_empty() && hosts.into_iter().any(takes_all)
    }
}
