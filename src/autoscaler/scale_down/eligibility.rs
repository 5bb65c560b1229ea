//! What keeps a node whatever its pods are: its group, its annotation, its utilisation.

use schemars::JsonSchema;
use serde::Serialize;

use super::Reason;
use super::rules::long_terminating::is_long_terminating;
use crate::autoscaler::health::gpu_resource;
use crate::autoscaler::{View, is_ready};
use crate::cluster::{Cluster, NodeState};
use crate::model::resources::Resource;
use crate::model::taint::TO_BE_DELETED;
use crate::model::time::Seconds;
use crate::scheduler::free_devices;
use crate::settings::version::Change;

/// After this long a deletion taint is taken to be left over from an attempt that died.
const DELETION_TIME: Seconds = 5 * 60 + 10 * 60 + 3 * 60;

/// The busiest resource of a node, as a share of allocatable.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Utilization {
    pub resource: Resource,
    pub share: f64,
    pub threshold: f64,
}

impl Utilization {
    pub fn of(cluster: &Cluster, state: &NodeState, view: View<'_>) -> Self {
        let (settings, down) = (view.settings, &view.settings.down);
        let options = state.group.map(|group| view.groups[group].options).unwrap_or_default();
        let ignores_daemons = options.ignore_daemonsets_utilization.unwrap_or(down.ignore_daemonsets_utilization);
        let is_plain_sum = !ignores_daemons
            && !down.ignore_mirror_pods_utilization
            && settings.has(Change::EffectiveUtilization)
            && state.terminating == 0;
        let share = |resource: Resource| {
            let (mut used, mut room) = (0.0, state.allocatable(resource) as f64);
            for resident in state.residents.iter().take_while(|_| !is_plain_sum) {
                let pod = cluster.spec(resident.class);
                let amount =
                    if settings.has(Change::EffectiveUtilization) { &pod.requests } else { &pod.container_requests }
                        .get(resource) as f64;
                if (ignores_daemons && pod.is_daemon()) || (down.ignore_mirror_pods_utilization && pod.is_mirror()) {
                    room -= amount;
                } else if !resident
                    .pod
                    .is_some_and(|id| is_long_terminating(pod, cluster.pod(id).status.deleted, view.now))
                {
                    used += amount;
                }
            }
            let used = if is_plain_sum { state.requested.get(resource) as f64 } else { used };
            if room > 0.0 { used / room } else { 0.0 }
        };
        if let Some(gpu) = state.digest.has_devices.then(|| gpu_resource(&state.node, settings)).flatten() {
            let threshold = options.gpu_utilization_threshold.unwrap_or(down.gpu_utilization_threshold);
            return Self { resource: gpu, share: share(gpu), threshold };
        }
        if state.digest.has_devices && !state.node.devices.is_empty() && settings.has(Change::DynamicResources) {
            // Upstream takes the fullest of the node's pools. Nearly every node has one.
            let share = 1.0 - free_devices(cluster, state).len() as f64 / state.node.devices.len() as f64;
            let threshold = options.utilization_threshold.unwrap_or(down.utilization_threshold);
            return Self { resource: Resource::named("devices"), share, threshold };
        }
        let (cpu, memory) = (share(Resource::Cpu), share(Resource::Memory));
        let (resource, share) = if cpu > memory { (Resource::Cpu, cpu) } else { (Resource::Memory, memory) };
        Self { resource, share, threshold: options.utilization_threshold.unwrap_or(down.utilization_threshold) }
    }

    pub(super) fn is_low(self, view: View<'_>) -> bool {
        self.share < self.threshold || (self.share == self.threshold && view.settings.has(Change::ThresholdInclusive))
    }
}

/// Each reason why the node is not even a candidate, in upstream's order.
pub fn ineligible<'a>(cluster: &'a Cluster, state: &'a NodeState, view: View<'a>) -> impl Iterator<Item = Reason> + 'a {
    use Reason::*;
    let (node, down) = (&state.node, &view.settings.down);
    let group = state.group.map(|id| &view.groups[id]).filter(|group| group.is_managed());
    let applies = move |reason: &Reason| match reason {
        ScaleDownDisabled => !down.enabled,
        NotAutoscaled => group.is_none(),
        NodeGroupMinSizeReached => group.is_some_and(|group| group.size <= group.min),
        CurrentlyBeingDeleted => {
            !state.digest.is_open
                && node.taints.iter().any(|taint| {
                    taint.key == TO_BE_DELETED
                        && taint.value.parse().is_ok_and(|since: i64| view.now.saturating_sub(since) < DELETION_TIME)
                })
        }
        ScaleDownDisabledAnnotation => {
            state.digest.has_annotations
                && node.annotations.text("cluster-autoscaler.kubernetes.io/scale-down-disabled") == Some("true")
        }
        ScaleDownUnreadyDisabled => !down.unready_enabled && !is_ready(node, view.settings),
        _ => !Utilization::of(cluster, state, view).is_low(view),
    };
    let order = [
        ScaleDownDisabled,
        NotAutoscaled,
        NodeGroupMinSizeReached,
        CurrentlyBeingDeleted,
        ScaleDownDisabledAnnotation,
        ScaleDownUnreadyDisabled,
        NotUnderutilized,
    ];
    order.into_iter().filter(applies)
}
