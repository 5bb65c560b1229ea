//! A plugin's scope, and the DefaultEvictor: which pods may be evicted at all.

use super::fit::{Early, Search};
use super::outcome::either;
use super::view::View;
use super::{Check, Hold};
use crate::cluster::{NodeState, PodId};
use crate::model::group::Sourced;
use crate::model::pod::{Phase, PodClass, SYSTEM_CLUSTER_CRITICAL};
use crate::model::selector::Selector;
use crate::model::storage::VolumeSource;
use crate::model::time::duration;
use crate::model::workload::Kind;
use crate::settings::descheduler::{Change, Protection, Strategy};
use crate::source::Origin;

const EVICT: &str = "descheduler.alpha.kubernetes.io/evict";
const PREFER_NO_EVICTION: &str = "descheduler.alpha.kubernetes.io/prefer-no-eviction";
const SOURCE: &str = "kubernetes.io/config.source";

pub(super) fn prefers_no_eviction(pod: &PodClass) -> bool {
    pod.annotations.text(PREFER_NO_EVICTION).is_some()
}

fn unselected(whose: &str, selector: &Option<Sourced<Selector>>, pod: &PodClass) -> Option<Hold> {
    let selector = selector.as_ref().filter(|selector| !selector.value.matches(&pod.labels))?;
    let why = format!("it does not match the {whose}'s labelSelector {}", selector.value);
    Some(Hold::new(Check::LabelSelector, why, [selector.origin.clone()]))
}

pub(super) struct Evictor<'a> {
    view: &'a View<'a>,
    strategy: &'a Strategy,
    /// The nodes that `nodeFit` tries.
    destinations: Search<'a>,
}

impl<'a> Evictor<'a> {
    pub fn new(view: &'a View<'a>, strategy: &'a Strategy) -> Self {
        let selector = strategy.evictor.node_selector.as_ref();
        let is_tried =
            |state: &&NodeState| state.node.ready && selector.is_none_or(|it| it.matches(&state.node.labels));
        let nodes = match view.has(Change::NodeFitAnywhere) {
            true => view.cluster.nodes().filter(is_tried).collect(),
            false => view.nodes.clone(),
        };
        let destinations = Search::new(view, nodes, Early { cordon: true, taints: true });
        Self { view, strategy, destinations }
    }

    /// What puts a pod outside the plugin's namespaces or labels.
    pub fn scope(&self, id: PodId) -> Option<Hold> {
        let (scope, pod) = (&self.strategy.scope, self.view.cluster.spec_of(id));
        if let Some(include) = scope.include.as_ref().filter(|include| !include.value.contains(&pod.namespace)) {
            let why = format!("its namespace is not {}", either(&include.value));
            return Some(Hold::new(Check::Namespaces, why, [include.origin.clone()]));
        }
        if let Some(exclude) = scope.exclude.as_ref().filter(|exclude| exclude.value.contains(&pod.namespace)) {
            let why = format!("namespace {} is excluded", pod.namespace);
            return Some(Hold::new(Check::Namespaces, why, [exclude.origin.clone()]));
        }
        unselected("plugin", &scope.labels, pod)
    }

    /// The evictor's filter: everything in it that refuses the pod.
    pub fn protections(&self, id: PodId, is_evicted: bool) -> Vec<Hold> {
        let (view, evictor) = (self.view, &self.strategy.evictor);
        let (pod, spec) = (view.cluster.pod(id), view.cluster.spec_of(id));
        let mut holds = Vec::new();
        if spec.annotations.text(EVICT).is_some() {
            return holds;
        }
        if let Some(origin) = evictor.obeys_no_eviction.clone()
            && prefers_no_eviction(spec)
        {
            let why = "it has the prefer-no-eviction annotation, and noEvictionPolicy is Mandatory";
            holds.push(Hold::new(Check::NoEvictionPolicy, why, [spec.annotation_origin(PREFER_NO_EVICTION), origin]));
        }
        if spec.is_mirror() || spec.annotations.text(SOURCE).is_some_and(|source| source != "api") {
            holds.push(Hold::new(Check::StaticPod, "it is a static pod", [pod.origin.keys("metadata.annotations")]));
        }
        if view.has(Change::TerminatingKept) && (pod.status.deleted.is_some() || is_evicted) {
            let origin = pod.origin.keys("metadata.deletionTimestamp");
            holds.push(Hold::new(Check::Terminating, "it is terminating already", [origin]));
        }
        if spec.owners().next().is_none() && pod.status.phase != Phase::Failed {
            let hold = Hold::new(Check::BarePod, "it has no owner", [pod.origin.key("metadata")]);
            holds.push(match prefers_no_eviction(spec) {
                true => hold,
                false => hold.fix(format!("annotate the pod with {EVICT}; nothing will replace it")),
            });
        }
        holds.extend(evictor.protections.iter().filter_map(|protection| self.protected(id, protection)));
        // Lifting the protection of critical pods lifts the threshold too.
        if let Some(threshold) = evictor.priority_threshold.as_ref()
            && evictor.protects(Protection::SystemCritical).is_some()
            && (threshold.value..SYSTEM_CLUSTER_CRITICAL).contains(&spec.priority)
        {
            let why = format!("its priority, {}, is not below the threshold, {}", spec.priority, threshold.value);
            holds.push(Hold::new(Check::PriorityThreshold, why, [threshold.origin.clone()]));
        }
        holds.extend(unselected("evictor", &evictor.labels, spec));
        holds.extend(self.too_few(spec).into_iter().chain(self.too_young(id)));
        if !view.has(Change::PreEvictionFilter) {
            holds.extend(self.fits_nowhere_else(id));
        }
        holds
    }

    /// The evictor's last word before an eviction.
    pub fn node_fit(&self, id: PodId) -> Option<Hold> {
        self.view.has(Change::PreEvictionFilter).then(|| self.fits_nowhere_else(id)).flatten()
    }

    fn fits_nowhere_else(&self, id: PodId) -> Option<Hold> {
        let switch = self.strategy.evictor.node_fit.as_ref().filter(|switch| switch.value)?;
        let why = format!("nodeFit is on, and no other node fits: {}", self.destinations.elsewhere(id).err()?);
        Some(Hold::new(Check::NodeFit, why, [switch.origin.clone()]))
    }

    fn protected(&self, id: PodId, protection: &Sourced<Protection>) -> Option<Hold> {
        let cluster = self.view.cluster;
        let (pod, spec) = (cluster.pod(id), cluster.spec_of(id));
        let volume = |is_meant: fn(&VolumeSource) -> bool| spec.volumes.iter().find(|volume| is_meant(&volume.source));
        let (check, why, origin): (Check, String, Origin) = match protection.value {
            Protection::SystemCritical if spec.priority >= SYSTEM_CLUSTER_CRITICAL => {
                let field = if spec.priority_class.is_some() { "priorityClassName" } else { "priority" };
                (Check::SystemCriticalPods, "its priority is system-critical".into(), spec.spec_origin(field))
            }
            Protection::FailedBare if spec.owners().next().is_none() && pod.status.phase == Phase::Failed => {
                (Check::BarePod, "it has no owner".into(), pod.origin.key("metadata"))
            }
            Protection::DaemonSet if spec.owners().any(|owner| owner.kind == Kind::DaemonSet) => {
                (Check::DaemonSetPods, "a DaemonSet owns it".into(), spec.origin.keys("metadata.ownerReferences"))
            }
            Protection::LocalStorage => {
                let local = volume(VolumeSource::is_on_node)?;
                let kind = if local.source == VolumeSource::HostPath { "a hostPath" } else { "an emptyDir" };
                (Check::PodsWithLocalStorage, format!("volume \"{}\" is {kind}", local.name), local.origin.clone())
            }
            Protection::Claims => {
                let claim = volume(|source| matches!(source, VolumeSource::Claim(_)))?;
                (Check::PodsWithPvc, format!("volume \"{}\" is a claim", claim.name), claim.origin.clone())
            }
            Protection::NoBudget if cluster.class(pod.class).budgets.is_empty() => {
                (Check::PodsWithoutPdb, "no PDB in the input covers it".into(), spec.origin.keys("metadata.labels"))
            }
            Protection::ResourceClaims if spec.has_resource_claims => {
                (Check::PodsWithResourceClaims, "it has resource claims".into(), spec.spec_origin("resourceClaims"))
            }
            _ => return None,
        };
        let hold = Hold::new(check, why, [origin, protection.origin.clone()]);
        let cost = match check {
            Check::PodsWithLocalStorage => "lets every such pod lose its data",
            _ => "exposes every such pod",
        };
        Some(match self.lift(protection.value) {
            Some(lift) => hold.fix(format!("{lift}, which {cost}")),
            None => hold,
        })
    }

    /// How to turn a protection off, in the style that the policy has.
    fn lift(&self, protection: Protection) -> Option<String> {
        let is_default = Protection::DEFAULT.contains(&protection);
        if self.strategy.evictor.lists_protections {
            return Some(match is_default {
                true => format!("add {} to podProtections.defaultDisabled", protection.name()),
                false => format!("remove {} from podProtections.extraEnabled", protection.name()),
            });
        }
        let (switch, change) = protection.switch()?;
        change.is_none_or(|change| self.view.has(change)).then(|| format!("set {switch}: {is_default}"))
    }

    fn too_few(&self, spec: &PodClass) -> Option<Hold> {
        let least = self.strategy.evictor.min_replicas.as_ref()?;
        if spec.owners().count() != 1 {
            return None;
        }
        let owner = spec.owners().next()?;
        let count = self.view.replicas(spec.namespace, owner);
        (count < least.value as usize).then(|| {
            let why = format!("minReplicas is {}, and {} {} has {count}", least.value, owner.kind, owner.name);
            Hold::new(Check::MinReplicas, why, [least.origin.clone()])
        })
    }

    fn too_young(&self, id: PodId) -> Option<Hold> {
        let (least, status) = (self.strategy.evictor.min_age.as_ref()?, &self.view.cluster.pod(id).status);
        let started = if status.phase == Phase::Pending { status.started } else { status.started.or(status.created) };
        let why = match started {
            Some(started) if self.view.now - started >= least.value => return None,
            Some(started) => format!("it started {} ago", duration((self.view.now - started).max(0))),
            None => "it has not started".to_owned(),
        };
        let why = format!("{why}, and minPodAge is {}", duration(least.value));
        Some(Hold::new(Check::MinPodAge, why, [least.origin.clone()]))
    }
}
