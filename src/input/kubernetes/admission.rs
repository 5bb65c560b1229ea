//! What the API server adds to a pod before it stores it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::extensions::Extensions;
use super::pod_spec::Spec;
use super::policy::{PriorityClass, RuntimeClass};
use super::template::Template;
use crate::model::gap::Cause;
use crate::model::group::Cloud;
use crate::model::pod::*;
use crate::model::resources::{Resource, Resources};
use crate::model::taint::{self, Effect, Toleration};
use crate::source::lenient::Int;
use crate::source::{Origin, Sym};

/// The objects that admission consults.
#[derive(Clone, Default)]
pub(super) struct Admission {
    pub priority_classes: BTreeMap<Sym, PriorityClass>,
    pub runtime_classes: BTreeMap<Sym, RuntimeClass>,
    /// From each namespace's LimitRanges.
    pub default_requests: BTreeMap<Sym, Resources>,
    /// Those that the input's groups and nodes are in.
    pub clouds: BTreeSet<Cloud>,
    /// Each of a replay's many collectors shares them.
    pub extensions: Arc<Extensions>,
}

impl Admission {
    pub fn only_cloud(&self) -> Option<Cloud> {
        if self.clouds.len() == 1 { self.clouds.first().copied() } else { None }
    }

    /// `pod_name` is that of one such pod in the input.
    pub fn admit(&self, template: &Template, origin: &Origin, pod_name: Option<Sym>) -> PodClass {
        let (spec, mut class) = (&template.spec, template.unadmitted(origin));
        class.ports = template.host_ports(origin, spec.host_network.0);
        let namespace_defaults = if template.was_admitted { None } else { self.default_requests.get(&class.namespace) };
        for (container, (_, limits)) in class.containers.iter_mut().zip(template.containers()) {
            container.requests.fill_from(limits);
            container.requests.fill_from(namespace_defaults.unwrap_or(&Resources::default()));
        }
        class.qos =
            qos(class.containers.iter().zip(template.containers()).map(|(c, (_, limits))| (&c.requests, limits)));
        // A pod-level limit stands in for the request only where no container asks for that resource.
        for (resource, limit) in spec.resources.iter().flat_map(|resources| resources.limits.iter()) {
            let is_requested = class.containers.iter().any(|container| container.requests.find(resource).is_some());
            if !is_requested && class.pod_requests.find(resource).is_none() {
                class.pod_requests.set(resource, limit);
            }
        }
        if !template.was_admitted {
            self.apply_runtime_class(&mut class, spec);
            tolerate_brief_outages(&mut class);
            for &cloud in &self.clouds {
                let added = cloud.provider().admission_tolerations(&class);
                let only_in = if self.clouds.len() > 1 { Some(cloud) } else { None };
                class.tolerations.extend(added.into_iter().map(|one| Toleration { only_in, ..one }));
            }
        }
        let is_stored = template.was_admitted || (class.from_dump && pod_name.is_some());
        if !is_stored && !spec.host_network.0 {
            self.add_request(&mut class, spec);
        }
        if spec.priority.is_none() {
            self.apply_priority(&mut class);
        }
        class.total_requests();
        if !class.from_dump {
            let extended = class.requests.iter().filter(|(resource, _)| resource.is_extended());
            class
                .tolerations
                .extend(extended.map(|(resource, _)| Toleration::exists(resource.name(), Effect::NoSchedule)));
        }
        if let Some(name) = spec.scheduler_name.non_empty().filter(|name| *name != "default-scheduler") {
            class.gaps.push((Cause::Scheduler(name), class.spec_origin("schedulerName")));
        }
        self.extensions.devices.resolve(&mut class, &spec.resource_claims, pod_name);
        if origin.is_described() {
            class.gaps.push((Cause::DescribedPod, origin.clone()));
            // A description comes alone, so what it refers to is unknown and not missing.
            class.from_dump = false;
        }
        class
    }

    /// Beside a second cloud it is left out: the request would keep the pod off that cloud's nodes too.
    fn add_request(&self, class: &mut PodClass, spec: &Spec) {
        let Some(cloud) = self.only_cloud() else { return };
        let policy = self.extensions.security_groups.selecting(class, spec.service_account_name);
        let Some(addition) = cloud.provider().admission_request(class, policy.is_some()) else { return };
        let Some(resource) = addition.resource() else { return };
        if class.containers.iter().all(|container| container.requests.get(resource) == 0) {
            // It is the selector that asks for it, if the pod would get it with no policy too.
            let policy = if cloud.provider().admission_request(class, false).is_some() { None } else { policy };
            class.additions.push((addition, policy.unwrap_or_else(|| class.spec_origin("nodeSelector"))));
            class.containers[0].requests.set(resource, 1);
        }
    }

    fn apply_runtime_class(&self, class: &mut PodClass, spec: &Spec) {
        let Some(name) = spec.runtime_class_name.non_empty() else { return };
        match self.runtime_classes.get(&name) {
            Some(runtime) => {
                class.overhead = runtime.overhead.clone();
                runtime
                    .scheduling
                    .node_selector
                    .iter()
                    .for_each(|(key, value)| class.placement.selector.set(key, value));
                class.tolerations.extend(runtime.scheduling.tolerations.iter());
            }
            // Beside a second cloud it stays unknown: its selector would keep the pod off that cloud's nodes too.
            None if let Some(taint) = self.only_cloud().and_then(|cloud| cloud.provider().runtime_class(&name)) => {
                class.placement.selector.set(taint.key, taint.value);
                class.tolerations.push(Toleration::of(taint));
            }
            None if class.from_dump => {}
            None => class.gaps.push((Cause::RuntimeClass(name), class.spec_origin("runtimeClassName"))),
        }
    }

    fn apply_priority(&self, class: &mut PodClass) {
        let system = |value| Some(PriorityClass { value, ..PriorityClass::default() });
        let found = match class.priority_class.map(Sym::as_str) {
            None => {
                self.priority_classes.values().filter(|class| class.is_default).min_by_key(|class| class.value).copied()
            }
            Some("system-node-critical") => system(SYSTEM_NODE_CRITICAL),
            Some("system-cluster-critical") => system(SYSTEM_CLUSTER_CRITICAL),
            Some(name) => self.priority_classes.get(&name.into()).copied(),
        };
        class.is_priority_assumed = class.priority_class.is_some() && found.is_none();
        if let Some(found) = found {
            class.priority = found.value;
            class.never_preempts |= found.never_preempts;
        }
    }
}

/// From each container's requests and limits.
fn qos<'a>(containers: impl Iterator<Item = (&'a Resources, &'a Resources)>) -> Qos {
    let amounts = containers.flat_map(|(requests, limits)| {
        [Resource::Cpu, Resource::Memory].map(|resource| (requests.get(resource), limits.get(resource)))
    });
    let classes = amounts.map(|amounts| match amounts {
        (0, 0) => Qos::BestEffort,
        (request, limit) if request == limit => Qos::Guaranteed,
        _ => Qos::Burstable,
    });
    classes.reduce(|a, b| if a == b { a } else { Qos::Burstable }).unwrap_or_default()
}

fn tolerate_brief_outages(class: &mut PodClass) {
    for key in [taint::NOT_READY, taint::UNREACHABLE] {
        let covers =
            |t: &Toleration| (t.key == key || t.key.is_empty()) && t.effect.is_none_or(|e| e == Effect::NoExecute);
        if !class.tolerations.iter().any(covers) {
            class
                .tolerations
                .push(Toleration { toleration_seconds: Some(Int(300)), ..Toleration::exists(key, Effect::NoExecute) });
        }
    }
}
