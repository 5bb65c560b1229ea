//! Pods and their classes.

use std::sync::Arc;

use super::topology::Links;
use super::{BudgetId, ClassId, Cluster, NodeId, PodId, Resident, Selection, WorkloadId};
use crate::model::labels::HOSTNAME;
use crate::model::pod::{Phase, Pod, PodClass, PodSet, Status};
use crate::model::time::Time;
use crate::model::workload::{Id, Kind};
use crate::source::{Origin, Sym};

#[derive(Clone, Debug)]
pub struct ClassState {
    pub spec: Arc<PodClass>,
    /// The controller that replaces these pods.
    pub workload: Option<WorkloadId>,
    pub budgets: Vec<BudgetId>,
    pub links: Links,
    pub selection: Selection,
    /// Its pods that are not gone, oldest first.
    pub pods: Vec<PodId>,
    /// How many of those are Ready and not terminating.
    pub healthy: u32,
    /// It has a volume that is not the node's own.
    pub(super) has_claims: bool,
}

#[derive(Clone, Debug)]
pub struct PodState {
    pub id: Id,
    pub class: ClassId,
    pub binding: Binding,
    /// The only node that a DaemonSet's pod can go to.
    pub target: Option<Sym>,
    pub status: Status,
    pub gone: bool,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Unbound,
    Node(NodeId),
    /// A node that is not in the input.
    Elsewhere(Sym),
}

impl PodState {
    pub fn node(&self) -> Option<NodeId> {
        if let Binding::Node(id) = self.binding { Some(id) } else { None }
    }

    /// Neither finished nor on its way out.
    pub fn is_active(&self) -> bool {
        !self.gone && !self.status.phase.is_terminal() && self.status.deleted.is_none()
    }

    pub fn is_pending(&self) -> bool {
        self.is_active() && self.binding == Binding::Unbound
    }

    pub fn is_healthy(&self) -> bool {
        self.is_active() && self.status.ready
    }

    pub fn created(&self) -> Time {
        self.status.created.unwrap_or_default()
    }

    /// The node that it takes up room on, and whether it is terminating there.
    fn seat(&self) -> Option<(NodeId, bool)> {
        if self.gone || self.status.phase.is_terminal() {
            return None;
        }
        self.node().map(|node| (node, self.status.deleted.is_some()))
    }
}

impl Cluster {
    #[inline]
    pub fn class(&self, id: ClassId) -> &ClassState {
        &self.classes[id]
    }

    #[inline]
    pub fn spec(&self, id: ClassId) -> &PodClass {
        &self.classes[id].spec
    }

    pub fn classes(&self) -> impl Iterator<Item = (ClassId, &ClassState)> {
        self.classes.iter()
    }

    /// The classes that may have an affinity or a preference about such a pod.
    pub fn classes_with_views_on(&self, pod: &PodClass) -> Vec<ClassId> {
        self.opinionated.candidates(&pod.labels)
    }

    pub fn classes_in(&self, set: &PodSet) -> Vec<ClassId> {
        let mut classes = self.topology.classes_by_label.candidates(set.selector.as_ref());
        classes.retain(|id| self.topology.is_in(set, self.spec(*id)));
        classes
    }

    #[inline]
    pub fn pod(&self, id: PodId) -> &PodState {
        &self.pods[id]
    }

    pub fn spec_of(&self, id: PodId) -> &PodClass {
        self.spec(self.pods[id].class)
    }

    pub fn find_pod(&self, id: Id) -> Option<PodId> {
        self.pod_ids.get(&id).copied().filter(|pod| !self.pods[*pod].gone)
    }

    /// Those that are not gone.
    pub fn pods(&self) -> impl Iterator<Item = (PodId, &PodState)> {
        self.pods.iter().filter(|(_, pod)| !pod.gone)
    }

    /// Pods that want a node, oldest first.
    pub fn pending(&self) -> impl Iterator<Item = PodId> + '_ {
        self.pending.iter().copied()
    }

    pub fn pending_count(&self) -> usize {
        self.pending.len()
    }

    /// The DaemonSet pods that are waiting for room on a node.
    pub fn pending_for(&self, node: NodeId) -> impl Iterator<Item = PodId> + '_ {
        self.targeted
            .get(&self.node(node).node.name)
            .into_iter()
            .flatten()
            .copied()
            .filter(|pod| self.pods[*pod].is_pending())
    }

    /// The Succeeded and Failed pods that are still bound to a node.
    pub fn finished_on(&self, node: NodeId) -> impl Iterator<Item = PodId> + '_ {
        self.finished.get(&node).into_iter().flatten().copied().filter(|pod| !self.pods[*pod].gone)
    }

    /// No pod has a lower one.
    pub fn lowest_priority(&self) -> i32 {
        self.lowest_priority.unwrap_or(0)
    }

    /// Whether a node's verdict on this class depends on nothing but that node and its pods.
    pub fn is_local(&self, id: ClassId) -> bool {
        let ClassState { spec, links, has_claims, .. } = &self.classes[id];
        let mut terms = links.counted_by.iter().chain(&links.anti_affinity);
        links.affinity.is_empty()
            && links.spread.iter().all(Option::is_none)
            && !has_claims
            && spec.devices.iter().all(|request| request.shared.is_none())
            && terms.all(|counter| self.topology.counter(*counter).key() == *HOSTNAME)
    }

    /// Whether its pods hold ports, claims, devices or extended resources, which other pods then cannot have.
    pub fn takes_more_than_room(&self, id: ClassId) -> bool {
        let ClassState { spec, has_claims, .. } = &self.classes[id];
        *has_claims || !spec.ports.is_empty() || !spec.devices.is_empty() || spec.requests.has_others()
    }

    /// Inside a fork: puts each nominated pod that `counts` accepts on the node that is being cleared for it.
    pub fn seat_nominated(&mut self, counts: impl Fn(PodId, &PodClass) -> bool) {
        let seat = |pod: PodId| {
            let node = self.find_node(self.pods[pod].status.nominated?)?;
            if counts(pod, self.spec_of(pod)) { Some((node, self.pods[pod].class)) } else { None }
        };
        for (node, class) in self.nominated.iter().copied().filter_map(seat).collect::<Vec<_>>() {
            self.occupy(node, Resident::imagined(class));
        }
    }

    /// The pods that take up room on a node.
    pub fn pods_on(&self, node: NodeId) -> impl Iterator<Item = PodId> + '_ {
        self.node(node).residents.iter().filter_map(|resident| resident.pod)
    }

    /// The id of a class, adding it if it is new. Not for use inside a fork.
    pub fn register(&mut self, spec: &Arc<PodClass>) -> ClassId {
        if let Some(id) = self.class_ids.get(spec) {
            return *id;
        }
        let workload = self.adopt(spec);
        self.register_for(spec, workload)
    }

    pub(super) fn register_for(&mut self, spec: &Arc<PodClass>, workload: Option<WorkloadId>) -> ClassId {
        if let Some(id) = self.class_ids.get(spec).filter(|id| self.classes[**id].workload == workload) {
            return *id;
        }
        let selection = self.select(&spec.placement);
        let links = self.topology.link(spec, selection, &mut self.classes, self.nodes.values());
        let budgets = self.link_budgets(spec, self.classes.next_id());
        let id = self.classes.push(ClassState {
            spec: spec.clone(),
            workload,
            budgets,
            links,
            selection,
            pods: Vec::new(),
            healthy: 0,
            has_claims: spec.volumes.iter().any(|volume| !volume.source.is_on_node()),
        });
        self.class_ids.insert(spec.clone(), id);
        for term in spec.affinity.iter().chain(spec.preferred_pods.iter().map(|(_, term)| term)) {
            self.opinionated.add(term.pods.selector.as_ref(), id);
        }
        workload.inspect(|workload| self.workloads[*workload].classes.push(id));
        id
    }

    pub(super) fn add_input_pod(&mut self, pod: &Pod, class: ClassId, now: Time) {
        let id = Id { namespace: pod.class.namespace, name: pod.name };
        let binding = pod
            .node
            .map_or(Binding::Unbound, |name| self.find_node(name).map_or(Binding::Elsewhere(name), Binding::Node));
        let status = Status { created: pod.status.created.or(Some(now)), ..pod.status };
        self.add_pod(PodState {
            id,
            class,
            binding,
            target: pod.target,
            status,
            gone: false,
            origin: pod.origin.clone(),
        });
    }

    /// A pod of the same name is removed first.
    pub(super) fn add_pod(&mut self, pod: PodState) -> PodId {
        let id = self.pods.next_id();
        if let Some(earlier) = self.pod_ids.insert(pod.id, id) {
            self.remove_pod(earlier);
        }
        pod.target.into_iter().for_each(|node| self.targeted.entry(node).or_default().push(id));
        self.lowest_priority = self.lowest_priority.into_iter().chain([self.classes[pod.class].spec.priority]).min();
        self.classes[pod.class].pods.push(id);
        self.pods.push(PodState { gone: true, ..pod });
        self.change_pod(id, |pod| pod.gone = false);
        id
    }

    /// The one way to change a pod, so that nodes and counts stay true to it.
    pub fn change_pod(&mut self, id: PodId, change: impl FnOnce(&mut PodState)) {
        let pod = &mut self.pods[id];
        let (was_seated, was_healthy, was_pending) = (pod.seat(), pod.is_healthy(), pod.is_pending());
        let was_finished = !pod.gone && pod.status.phase.is_terminal();
        change(pod);
        if !was_finished
            && !pod.gone
            && pod.status.phase.is_terminal()
            && let Some(node) = pod.node()
        {
            self.finished.entry(node).or_default().push(id);
        }
        let (seat, class) = (pod.seat(), pod.class);
        self.unsettled.extend(self.classes[class].workload);
        self.classes[class].healthy =
            self.classes[class].healthy + u32::from(pod.is_healthy()) - u32::from(was_healthy);
        if pod.is_pending() && pod.status.nominated.is_some() {
            self.nominated.insert(id);
        } else {
            self.nominated.remove(&id);
        }
        match (was_pending, pod.is_pending()) {
            (false, true) => drop(self.pending.insert(id)),
            (true, false) => drop(self.pending.remove(&id)),
            _ => {}
        }
        if seat != was_seated {
            if let Some((node, _)) = was_seated {
                self.vacate(node, |_, resident| resident.pod == Some(id));
            }
            if let Some((node, terminating)) = seat {
                self.occupy(node, Resident { class, pod: Some(id), terminating });
            }
        }
        self.revision += 1;
    }

    /// Puts a pod on a node, and gives its waiting claims volumes there.
    pub fn bind(&mut self, id: PodId, node: NodeId) {
        let (spec, host) = (self.classes[self.pods[id].class].spec.clone(), self.node(node).node.clone());
        self.storage.provision(&spec, &host);
        self.change_pod(id, |pod| {
            pod.binding = Binding::Node(node);
            pod.status.nominated = None;
        });
    }

    /// Makes a bound pod Running and Ready.
    pub fn start(&mut self, id: PodId) {
        self.change_pod(id, |pod| (pod.status.phase, pod.status.ready) = (Phase::Running, true));
    }

    pub fn remove_pod(&mut self, id: PodId) {
        self.change_pod(id, |pod| pod.gone = true);
        let pods = &mut self.classes[self.pods[id].class].pods;
        if let Ok(at) = pods.binary_search(&id) {
            pods.remove(at);
        }
    }

    /// What a pod is reported under: its topmost controller in the input, or itself.
    pub fn subject_of(&self, id: PodId) -> (Kind, Id) {
        let pod = &self.pods[id];
        if self.classes[pod.class].workload.is_some() { self.subject_of_class(pod.class) } else { (Kind::Pod, pod.id) }
    }

    pub fn subject_of_class(&self, id: ClassId) -> (Kind, Id) {
        let ClassState { spec, workload, pods, .. } = &self.classes[id];
        match workload.map(|workload| &self.workloads[self.workloads[workload].top].spec) {
            Some(top) => (top.kind, top.id),
            None => {
                let name = spec.bare_name.or_else(|| pods.first().map(|pod| self.pods[*pod].id.name));
                (Kind::Pod, Id { namespace: spec.namespace, name: name.unwrap_or_default() })
            }
        }
    }
}
