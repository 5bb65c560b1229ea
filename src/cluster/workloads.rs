//! Controllers: which pods each has, and which it lacks.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::pods::Binding;
use super::{ClassId, Cluster, NodeId, PodId, PodState, WorkloadId};
use crate::model::node::Node;
use crate::model::objects::Referent;
use crate::model::pod::{Owner, PodClass, Status};
use crate::model::storage::{Claim, Volume, VolumeSource};
use crate::model::time::Time;
use crate::model::workload::{Id, Kind, Workload};
use crate::source::Sym;

#[derive(Clone, Debug)]
pub struct WorkloadState {
    pub spec: Arc<Workload>,
    pub replicas: u32,
    /// The class of the next pod it makes.
    pub template: ClassId,
    /// A DaemonSet's pod as the autoscaler puts it on a template node.
    pub unadmitted: Option<ClassId>,
    /// What its next pod may be instead.
    pub variants: Vec<ClassId>,
    /// Every class that its pods have had.
    pub classes: Vec<ClassId>,
    /// The controller that makes its pods: itself, or a ReplicaSet's Deployment.
    pub maker: WorkloadId,
    /// Its topmost controller in the input.
    pub top: WorkloadId,
    /// Known only from its pods' owner references.
    pub implied: bool,
    pub deleted: bool,
    serial: u32,
}

/// A pod that a controller would create.
#[derive(Clone, Copy, Debug)]
pub enum Vacancy {
    Replica,
    Ordinal(u32),
    OnNode(NodeId),
}

impl PodClass {
    /// Whether the DaemonSet controller wants this pod on the node, room or no room.
    pub fn targets(&self, node: &Node) -> bool {
        self.node_name.is_none_or(|name| name == node.name)
            && self.placement.matches(node.name, &node.labels)
            && node.untolerated(&self.tolerations).next().is_none()
    }
}

impl Cluster {
    pub fn workload(&self, id: WorkloadId) -> &WorkloadState {
        &self.workloads[id]
    }

    /// The controllers that make pods: not the ReplicaSets of a Deployment.
    pub fn workloads(&self) -> impl Iterator<Item = (WorkloadId, &WorkloadState)> {
        self.workloads.iter().filter(|(id, workload)| workload.maker == *id && !workload.deleted)
    }

    /// Those whose template is in the input.
    pub fn daemon_sets(&self) -> impl Iterator<Item = (WorkloadId, &WorkloadState)> {
        let all = self.daemons.iter().map(|id| (*id, &self.workloads[*id]));
        all.filter(|(_, workload)| !workload.deleted && !workload.implied)
    }

    /// Its pods that are not gone, finished and terminating ones included.
    pub fn pods_of(&self, id: WorkloadId) -> impl Iterator<Item = PodId> + '_ {
        self.workloads[id].classes.iter().flat_map(|class| self.classes[*class].pods.iter().copied())
    }

    /// A DaemonSet's pod that is on a node, or waiting for it.
    pub fn daemon_pod(&self, id: WorkloadId, node: NodeId) -> Option<PodId> {
        self.pods_on(node)
            .chain(self.pending_for(node))
            .find(|pod| self.classes[self.pods[*pod].class].workload == Some(id))
    }

    pub fn set_replicas(&mut self, id: WorkloadId, replicas: u32) {
        self.workloads[id].replicas = replicas;
        self.unsettled.insert(id);
        self.revision += 1;
    }

    /// Its pods stay until they are deleted too.
    pub fn delete_workload(&mut self, id: WorkloadId) {
        self.set_replicas(id, 0);
        self.workloads[id].deleted = true;
    }

    pub(super) fn apply_workloads(&mut self, workloads: &[Workload]) {
        let ids: Vec<WorkloadId> = workloads.iter().map(|spec| self.insert_workload(spec.clone(), false)).collect();
        for &id in &ids {
            let spec = self.workloads[id].spec.clone();
            let Some(owner) = spec.owner.and_then(|owner| self.find_owner(owner, spec.id.namespace)) else { continue };
            self.workloads[id].top = owner;
            match spec.kind {
                Kind::ReplicaSet => self.workloads[id].maker = owner,
                // The Jobs of a CronJob, like whatever an operator has made, stand for their owner's pods.
                _ => self.set_replicas(owner, 0),
            }
        }
        for id in ids {
            let (spec, maker) = (self.workloads[id].spec.clone(), self.workloads[id].maker);
            self.workloads[id].template = self.register_for(&spec.template, Some(maker));
            self.workloads[id].unadmitted = spec.unadmitted.as_ref().map(|class| self.register_for(class, Some(maker)));
            self.workloads[id].variants =
                spec.variants.iter().map(|class| self.register_for(class, Some(maker))).collect();
        }
    }

    fn insert_workload(&mut self, spec: Workload, implied: bool) -> WorkloadId {
        let id = *self.workload_ids.entry((spec.kind, spec.id)).or_insert(self.workloads.next_id());
        let (classes, serial) = self.workloads.get(id).map(|old| (old.classes.clone(), old.serial)).unwrap_or_default();
        let state = WorkloadState {
            replicas: spec.replicas,
            spec: Arc::new(spec),
            template: self.classes.next_id(),
            unadmitted: None,
            variants: Vec::new(),
            classes,
            maker: id,
            top: id,
            implied,
            deleted: false,
            serial,
        };
        if id == self.workloads.next_id() {
            if state.spec.kind == Kind::DaemonSet {
                self.daemons.push(id);
            }
            self.workloads.push(state);
        } else {
            self.workloads[id] = state;
        }
        self.unsettled.insert(id);
        self.revision += 1;
        id
    }

    pub fn find_workload(&self, kind: Kind, id: Id) -> Option<WorkloadId> {
        self.workload_ids.get(&(kind, id)).copied()
    }

    fn find_owner(&self, owner: Owner, namespace: Sym) -> Option<WorkloadId> {
        let find = |kind: Kind, name: &str| self.find_workload(kind, Id { namespace, name: name.into() });
        // `kubectl get deploy,pods` leaves out the ReplicaSets, which are named after their Deployment.
        let parent = |kind: Kind| find(kind, owner.name.rsplit_once('-')?.0);
        find(owner.kind, &owner.name).or_else(|| match owner.kind {
            Kind::ReplicaSet => parent(Kind::Deployment).or_else(|| parent(Kind::named("Rollout"))),
            _ => None,
        })
    }

    /// The controller of a pod in the input. One that is absent but not provably missing is taken to exist.
    pub(super) fn adopt(&mut self, pod: &Arc<PodClass>) -> Option<WorkloadId> {
        if pod.is_mirror() {
            return None;
        }
        let owner = pod.owner?;
        if let Some(id) = self.find_owner(owner, pod.namespace) {
            return Some(self.workloads[id].maker);
        }
        if owner.built_in && self.absence_is_proof(pod, Referent::Workload(owner.kind)) {
            return None;
        }
        if let Some(id) = pod.role.and_then(|role| self.find_owner(role, pod.namespace)) {
            return Some(id);
        }
        let implied = Workload {
            is_suspended: false,
            kind: owner.kind,
            id: Id { namespace: pod.namespace, name: owner.name },
            origin: pod.origin.clone(),
            owner: None,
            replicas: 0,
            template: pod.clone(),
            unadmitted: None,
            claim_templates: Vec::new(),
            ordered: false,
            annotations: Default::default(),
            variants: Vec::new(),
            role: None,
        };
        Some(self.insert_workload(implied, true))
    }

    /// Learns from the pods what their controllers do not say.
    pub(super) fn settle_workloads(&mut self) {
        for id in std::mem::take(&mut self.unsettled) {
            let active = || self.pods_of(id).filter(|pod| self.pods[*pod].is_active());
            let (count, newest) = (active().count(), active().max_by_key(|pod| self.pods[*pod].created()));
            let workload = &mut self.workloads[id];
            if workload.implied && workload.serial == 0 && !workload.deleted {
                workload.replicas = count as u32;
            }
            // A dumped pod shows what webhooks add to the template, such as a sidecar.
            let is_uniform = !matches!(workload.spec.kind, Kind::StatefulSet | Kind::DaemonSet);
            if (workload.spec.template.from_dump || workload.spec.is_live_role())
                && is_uniform
                && let Some(pod) = newest
            {
                workload.template = self.pods[pod].class;
            }
        }
    }

    /// The pods that a controller lacks. With `all_at_once`, a StatefulSet does not wait for its earlier pods.
    pub fn vacancies(&self, id: WorkloadId, all_at_once: bool) -> Vec<Vacancy> {
        let workload = &self.workloads[id];
        let pods = || self.pods_of(id).map(|pod| &self.pods[pod]);
        match workload.spec.kind {
            _ if workload.deleted || workload.maker != id => Vec::new(),
            Kind::DaemonSet if workload.implied => Vec::new(),
            Kind::DaemonSet => {
                let name =
                    |pod: &PodState| pod.node().and_then(|node| self.get_node(node)).map(|state| state.node.name);
                let unfinished = pods().filter(|pod| !pod.status.phase.is_terminal());
                let served: FxHashSet<Sym> = unfinished.filter_map(|pod| name(pod).or(pod.target)).collect();
                let template = self.spec(workload.template);
                let lacking =
                    self.nodes().filter(|state| !served.contains(&state.node.name) && template.targets(&state.node));
                lacking.map(|state| Vacancy::OnNode(state.id)).collect()
            }
            _ if workload.spec.is_stateful() && !workload.implied => {
                let mut vacancies = Vec::new();
                // Pods that are not named by ordinal still count.
                let room = (workload.replicas as usize)
                    .saturating_sub(pods().filter(|pod| !pod.status.phase.is_terminal()).count());
                for ordinal in 0..workload.replicas {
                    let pod = self.find_pod(numbered(workload.spec.id, ordinal)).map(|pod| &self.pods[pod]);
                    if pod.is_none_or(|pod| pod.status.phase.is_terminal()) && vacancies.len() < room {
                        vacancies.push(Vacancy::Ordinal(ordinal));
                    }
                    if workload.spec.ordered && !all_at_once && !pod.is_some_and(PodState::is_healthy) {
                        break;
                    }
                }
                vacancies
            }
            _ => vec![
                Vacancy::Replica;
                (workload.replicas as usize).saturating_sub(pods().filter(|pod| pod.is_active()).count())
            ],
        }
    }

    /// Creates a pending pod.
    pub fn fill(&mut self, id: WorkloadId, vacancy: Vacancy, now: Time) -> PodId {
        let (name, class) = match vacancy {
            Vacancy::Ordinal(ordinal) => {
                let name = numbered(self.workloads[id].spec.id, ordinal);
                (name, self.stateful_class(id, name))
            }
            _ => (self.free_name(id), self.class_for_replica(id)),
        };
        self.add_pod(PodState {
            id: name,
            class,
            binding: Binding::Unbound,
            target: if let Vacancy::OnNode(node) = vacancy { Some(self.node(node).node.name) } else { None },
            status: Status { created: Some(now), ..Status::default() },
            gone: false,
            origin: self.workloads[id].spec.origin.clone(),
        })
    }

    /// Lets every controller create the pods it lacks.
    pub fn fill_all(&mut self, now: Time) {
        for id in self.workloads.ids() {
            for vacancy in self.vacancies(id, true) {
                self.fill(id, vacancy, now);
            }
        }
    }

    fn free_name(&mut self, id: WorkloadId) -> Id {
        let workload = &mut self.workloads[id];
        loop {
            workload.serial += 1;
            let name = numbered(workload.spec.id, workload.serial);
            if !self.pod_ids.contains_key(&name) {
                return name;
            }
        }
    }

    /// The pods of a StatefulSet that is not in the input differ in their claims, so the one that left comes back.
    fn class_for_replica(&self, id: WorkloadId) -> ClassId {
        let workload = &self.workloads[id];
        let is_unused = |class: &ClassId| !self.classes[*class].pods.iter().any(|pod| self.pods[*pod].is_active());
        let mut unused = workload.classes.iter().copied().filter(is_unused);
        let left = match workload.spec.kind {
            Kind::StatefulSet => unused.next(),
            _ if workload.spec.is_live_role() => unused.find(|class| self.spec(*class).from_dump),
            _ => None,
        };
        left.unwrap_or(workload.template)
    }

    /// The class of a StatefulSet's pod, with a claim for each template. A claim that exists is used again.
    pub fn stateful_class(&mut self, id: WorkloadId, pod: Id) -> ClassId {
        let spec = self.workloads[id].spec.clone();
        if spec.claim_templates.is_empty() {
            return self.workloads[id].template;
        }
        let mut class = PodClass::clone(&spec.template);
        for template in &spec.claim_templates {
            let claim = Id { name: format!("{}-{}", template.id.name, pod.name).into(), ..pod };
            self.storage.add_claim_if_absent(Claim { id: claim, ..template.clone() });
            class.volumes.retain(|volume| volume.name != template.id.name);
            class.volumes.push(Volume {
                name: template.id.name,
                source: VolumeSource::Claim(claim.name),
                origin: template.origin.clone(),
            });
        }
        self.register_for(&Arc::new(class), Some(id))
    }

    /// The class of a workload's first pod, whether or not it has any.
    pub fn first_class(&mut self, id: WorkloadId) -> ClassId {
        self.stateful_class(id, numbered(self.workloads[id].spec.id, 0))
    }
}

fn numbered(owner: Id, number: u32) -> Id {
    Id { name: format!("{}-{number}", owner.name).into(), ..owner }
}
