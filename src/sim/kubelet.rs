//! Each node's kubelet: it admits and starts pods, shuts down, and comes back.

use super::trace::{Cause, What};
use super::{Sim, Task};
use crate::cluster::{NodeId, PodId, Resident};
use crate::eviction::kubelet::{Rejection, admit, labels_at_start};
use crate::eviction::{POD_STOP_TIME, pod_start_time};
use crate::model::labels::ZONE;
use crate::model::pod::SYSTEM_CLUSTER_CRITICAL;
use crate::model::taint::{Effect, NOT_READY, Taint, UNREACHABLE};
use crate::model::time::Seconds;
use crate::settings::kubelet::{Version, Words};
use crate::settings::scenario::Outage;
use crate::settings::version::minor_of;

/// How long the control plane takes to act on a kubelet that says it is shutting down, and on one that falls silent.
const NOTICE_SHUTDOWN: Seconds = 5;
const NOTICE_SILENCE: Seconds = 40;

/// The default periods of a graceful shutdown: in all, and of that for critical pods.
const SHUTDOWN_PERIOD: Seconds = 30;
const CRITICAL_PERIOD: Seconds = 10;

/// A kubelet that is not simply running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    ShuttingDown,
    Off,
    /// It has started, and does not know the node's labels yet.
    Unlabelled,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    StopPods {
        critical: bool,
    },
    MarkNotReady,
    PowerOff,
    /// The cloud deletes a machine that is not coming back.
    Vanish,
    Start {
        labels_after: Seconds,
    },
    LearnLabels,
}

impl Sim<'_> {
    pub(super) fn is_off(&self, node: NodeId) -> bool {
        self.kubelets.get(&node) == Some(&State::Off)
    }

    fn kubelet_version(&self, node: NodeId) -> Version {
        let own = || minor_of(&self.world.cluster.node(node).node.kubelet_version?);
        self.options.kubelet.unwrap_or_else(|| Version::of_minor(own().unwrap_or(self.world.settings.version.minor())))
    }

    /// Binds a pod. `was_filtered` says that the scheduler has checked it against the node as the API shows it.
    pub(super) fn hand_to_kubelet(&mut self, pod: PodId, node: NodeId, was_filtered: bool, cause: Cause) {
        let rejection = match self.kubelets.get(&node) {
            Some(State::ShuttingDown) => Some(words(self.kubelet_version(node).refused_during_shutdown())),
            Some(State::Off) => None,
            None if was_filtered => None,
            _ => self.rejection(pod, node),
        };
        let now = self.world.now;
        self.world.cluster.bind(pod, node);
        self.world.cluster.change_pod(pod, |pod| pod.status.started = Some(now));
        match rejection {
            Some(rejection) => self.fail_pod(pod, rejection, cause),
            None => self.later(pod_start_time(self.world.cluster.spec_of(pod)), Task::StartPod(pod)),
        }
    }

    fn rejection(&self, pod: PodId, node: NodeId) -> Option<Rejection> {
        let (cluster, state) = (&self.world.cluster, self.world.cluster.node(node));
        let partial =
            (self.kubelets.get(&node) == Some(&State::Unlabelled)).then(|| labels_at_start(&state.node.labels));
        admit(
            cluster,
            cluster.spec_of(pod),
            state,
            partial.as_ref().unwrap_or(&state.node.labels),
            self.kubelet_version(node),
        )
    }

    pub(super) fn start_pod(&mut self, id: PodId) {
        let pod = self.world.cluster.pod(id);
        if pod.is_active() && !pod.node().is_some_and(|node| self.is_off(node)) {
            self.world.cluster.start(id);
            self.pod_became_ready(id);
        }
    }

    pub(super) fn switch_off(&mut self, node: NodeId, outage: &Outage, is_graceful: bool, cause: Cause) {
        let mut plan = vec![(0, Step::PowerOff), (NOTICE_SILENCE, Step::MarkNotReady)];
        let mut off_after = 0;
        if is_graceful {
            off_after = outage.grace_period.map_or(SHUTDOWN_PERIOD, |period| period.0).max(2 * POD_STOP_TIME);
            let ordinary = (off_after - outage.critical_grace_period.map_or(CRITICAL_PERIOD, |period| period.0))
                .clamp(POD_STOP_TIME, off_after - POD_STOP_TIME);
            let critical_at =
                POD_STOP_TIME + if self.kubelet_version(node).proceeds_early() { POD_STOP_TIME } else { ordinary };
            plan = vec![
                (POD_STOP_TIME, Step::StopPods { critical: false }),
                (critical_at, Step::StopPods { critical: true }),
                (NOTICE_SHUTDOWN, Step::MarkNotReady),
                (off_after, Step::PowerOff),
            ];
            self.kubelets.insert(node, State::ShuttingDown);
        }
        plan.push(match outage.returns_after {
            Some(after) => {
                (off_after + after.0, Step::Start { labels_after: outage.labels_after.map_or(0, |after| after.0) })
            }
            None => (off_after + NOTICE_SILENCE, Step::Vanish),
        });
        plan.into_iter().for_each(|(delay, step)| self.later(delay, Task::Kubelet(node, step, cause)));
    }

    pub(super) fn kubelet_step(&mut self, node: NodeId, step: Step, cause: Cause) {
        if self.world.cluster.get_node(node).is_none() {
            return;
        }
        match step {
            Step::StopPods { critical } => {
                let cluster = &self.world.cluster;
                let is_due = |pod: &PodId| {
                    cluster.pod(*pod).is_active()
                        && (cluster.spec_of(*pod).priority >= SYSTEM_CLUSTER_CRITICAL) == critical
                };
                for pod in cluster.pods_on(node).filter(is_due).collect::<Vec<_>>() {
                    self.fail_pod(pod, words(self.kubelet_version(node).stopped_by_shutdown()), cause);
                }
            }
            Step::MarkNotReady => self.mark_not_ready(node, cause),
            Step::PowerOff => drop(self.kubelets.insert(node, State::Off)),
            Step::Vanish => self.terminate(node, false, "the machine did not come back", cause),
            Step::Start { labels_after } => self.start_kubelet(node, labels_after, cause),
            Step::LearnLabels if self.kubelets.get(&node) == Some(&State::Unlabelled) => {
                self.kubelets.remove(&node);
                self.mark_ready(node, cause);
            }
            Step::LearnLabels => {}
        }
    }

    fn mark_not_ready(&mut self, node: NodeId, cause: Cause) {
        let (key, why) = match self.kubelets.get(&node) {
            Some(State::ShuttingDown) => (NOT_READY, "it is shutting down"),
            Some(State::Off) => (UNREACHABLE, "its kubelet has stopped reporting"),
            _ => return,
        };
        let now = self.world.now;
        self.world.cluster.change_node(node, |node| {
            (node.ready, node.ready_since) = (false, Some(now));
            node.taints.extend([Effect::NoSchedule, Effect::NoExecute].map(|effect| Taint::new(key, "", effect)));
        });
        let noticed = self.record(cause, What::NodeNotReady { node: self.node_name(node), why: why.to_owned() });
        for pod in self.world.cluster.pods_on(node).collect::<Vec<_>>() {
            self.world.cluster.change_pod(pod, |pod| pod.status.ready = false);
        }
        self.node_changed(node, noticed);
        self.enforce_taints(node, noticed);
    }

    fn mark_ready(&mut self, node: NodeId, mut cause: Cause) {
        let (state, now) = (self.world.cluster.node(node), self.world.now);
        if !state.node.ready {
            let what = What::NodeReady {
                node: state.node.name,
                group: state.group.map(|id| self.world.groups[id].name),
                zone: state.node.labels.get(*ZONE),
            };
            cause = self.record(cause, what);
            self.world.cluster.change_node(node, |node| {
                (node.ready, node.ready_since) = (true, Some(now));
                node.taints.retain(|taint| taint.key != NOT_READY && taint.key != UNREACHABLE);
            });
        }
        self.node_changed(node, cause);
    }

    /// A kubelet that starts admits again, oldest first, every pod that is bound to its node.
    pub(super) fn start_kubelet(&mut self, node: NodeId, labels_after: Seconds, cause: Cause) {
        self.kubelets.insert(node, State::Unlabelled);
        if labels_after == 0 {
            self.kubelet_step(node, Step::LearnLabels, cause);
        } else {
            self.later(labels_after, Task::Kubelet(node, Step::LearnLabels, cause));
        }
        let mut pods: Vec<PodId> = self.world.cluster.pods_on(node).collect();
        pods.sort_by_key(|pod| (self.world.cluster.pod(*pod).created(), *pod));
        let (active, terminating): (Vec<_>, Vec<_>) =
            pods.into_iter().partition(|pod| self.world.cluster.pod(*pod).is_active());
        terminating.into_iter().for_each(|pod| self.remove_pod(pod, cause));

        let (version, labels) = (self.kubelet_version(node), self.world.cluster.node(node).node.labels.clone());
        let labels = if labels_after > 0 { labels_at_start(&labels) } else { labels };
        let verdicts: Vec<(PodId, Option<Rejection>)> = self.world.cluster.fork(|cluster| {
            cluster.vacate(node, |_, _| true);
            let verdict = |pod: PodId| {
                let rejection = admit(cluster, cluster.spec_of(pod), cluster.node(node), &labels, version);
                if rejection.is_none() {
                    cluster.occupy(node, Resident::imagined(cluster.pod(pod).class));
                }
                (pod, rejection)
            };
            active.into_iter().map(verdict).collect()
        });
        for (pod, rejection) in verdicts {
            match rejection {
                Some(rejection) => self.fail_pod(pod, rejection, cause),
                None => self.later(pod_start_time(self.world.cluster.spec_of(pod)), Task::StartPod(pod)),
            }
        }
    }
}

fn words((reason, message): Words) -> Rejection {
    Rejection { reason: reason.into(), message: message.to_owned() }
}
