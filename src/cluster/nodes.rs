//! Nodes and their residents, and the journal that lets a fork be reverted.

use std::sync::Arc;

use super::digest::Digest;
use super::ids::Position;
use super::{ClassId, Cluster, GroupId, NodeId, PodId, Selection};
use crate::model::node::Node;
use crate::model::pod::Placement;
use crate::model::resources::{Resource, Resources};
use crate::source::Sym;

#[derive(Clone, Debug)]
pub struct NodeState {
    pub id: NodeId,
    pub node: Arc<Node>,
    pub digest: Digest,
    pub group: Option<GroupId>,
    pub residents: Vec<Resident>,
    /// The sum of the residents' requests.
    pub requested: Resources,
    /// How many of the residents are terminating.
    pub terminating: u32,
}

impl NodeState {
    fn bare(id: NodeId, node: Arc<Node>, digest: Digest, group: Option<GroupId>) -> Self {
        Self { id, node, digest, group, residents: Vec::new(), requested: Resources::default(), terminating: 0 }
    }

    #[inline]
    pub fn label(&self, key: Sym) -> Option<Sym> {
        match self.digest.topology {
            [(known, value), _] | [_, (known, value)] if known == key => value,
            _ => self.node.labels.get(key),
        }
    }

    #[inline]
    pub fn allocatable(&self, resource: Resource) -> i64 {
        resource.slot().map_or_else(|_| self.node.allocatable.get(resource), |slot| self.digest.allocatable[slot])
    }
}

/// A pod that takes up room on a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resident {
    pub class: ClassId,
    /// None for a pod that exists only in a fork.
    pub pod: Option<PodId>,
    pub terminating: bool,
}

impl Resident {
    pub fn imagined(class: ClassId) -> Self {
        Self { class, pod: None, terminating: false }
    }
}

#[derive(Clone)]
pub(super) enum Undo {
    Occupied(NodeId),
    Vacated(NodeId, u32, Resident),
    Emptied(Box<NodeState>),
    Added,
    Removed(Box<NodeState>),
    Withdrawn(NodeId),
    Changed(NodeId, Arc<Node>),
}

impl Cluster {
    /// Panics if the node has been removed; `get_node` does not.
    #[inline]
    pub fn node(&self, id: NodeId) -> &NodeState {
        self.nodes[id].as_ref().expect("the node is in the cluster")
    }

    #[inline]
    pub fn get_node(&self, id: NodeId) -> Option<&NodeState> {
        self.nodes.get(id)?.as_ref()
    }

    pub fn find_node(&self, name: Sym) -> Option<NodeId> {
        self.node_ids.get(&name).copied().filter(|id| self.get_node(*id).is_some())
    }

    /// Whether a node has, or once had, this name.
    pub fn has_had_node(&self, name: Sym) -> bool {
        self.node_ids.contains_key(&name)
    }

    pub fn node_count(&self) -> usize {
        self.node_count
    }

    /// In the order in which they joined.
    pub fn nodes(&self) -> impl Iterator<Item = &NodeState> {
        self.nodes.values().iter().flatten()
    }

    /// By id, with None for a node that has been removed.
    pub fn node_slots(&self) -> impl Iterator<Item = Option<&NodeState>> {
        self.nodes.values().iter().map(Option::as_ref)
    }

    /// Every node from `first` on, starting after `last` and wrapping around.
    pub fn nodes_after(&self, last: Option<NodeId>, first: NodeId) -> impl Iterator<Item = &NodeState> {
        let all = &self.nodes.values()[first.index()..];
        let start = last.map_or(0, |last| (last.index() + 1).saturating_sub(first.index()));
        let (before, after) = all.split_at(start.min(all.len()));
        after.iter().chain(before).flatten()
    }

    /// The id that the next node will get. All ids before it are lower.
    pub fn next_node_id(&self) -> NodeId {
        self.nodes.next_id()
    }

    /// Runs `question` and then undoes what it did to nodes and residents.
    pub fn fork<T>(&mut self, question: impl FnOnce(&mut Self) -> T) -> T {
        let (mark, answer) = self.record(question);
        self.revert_to(mark);
        answer
    }

    /// Undoes `attempt` if it fails. Only for use inside a fork.
    pub fn attempt<T, E>(&mut self, attempt: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let (mark, outcome) = self.record(attempt);
        outcome.inspect_err(|_| self.revert_to(mark))
    }

    fn record<T>(&mut self, changes: impl FnOnce(&mut Self) -> T) -> (usize, T) {
        let mark = self.journal.len();
        self.open_forks += 1;
        let answer = changes(self);
        self.open_forks -= 1;
        (mark, answer)
    }

    #[inline]
    fn log(&mut self, undo: Undo) {
        if self.open_forks > 0 {
            self.journal.push(undo);
        } else {
            self.revision += 1;
        }
    }

    fn revert_to(&mut self, mark: usize) {
        while self.journal.len() > mark {
            match self.journal.pop() {
                Some(Undo::Occupied(id)) => {
                    if let Some(resident) = self.node_mut(id).residents.pop() {
                        self.count_resident(id, resident, -1);
                    }
                }
                Some(Undo::Vacated(id, at, resident)) => {
                    self.node_mut(id).residents.insert(at as usize, resident);
                    self.count_resident(id, resident, 1);
                }
                Some(Undo::Emptied(state)) => {
                    self.count_residents(&state, 1);
                    let id = state.id;
                    self.nodes[id] = Some(*state);
                }
                Some(Undo::Added) => {
                    self.take_node(NodeId::at(self.nodes.values().len() - 1));
                    self.nodes.pop();
                }
                Some(Undo::Removed(state)) => self.put_node(*state),
                Some(Undo::Withdrawn(id)) => self.count_domains(id, 1),
                Some(Undo::Changed(id, node)) => drop(self.swap_node(id, node)),
                None => {}
            }
        }
    }

    pub fn add_node(&mut self, node: Arc<Node>, group: Option<GroupId>) -> NodeId {
        let id = self.nodes.push(None);
        if self.open_forks == 0 {
            self.node_ids.insert(node.name, id);
        }
        let digest = Digest::of(&node, &self.selected_labels);
        self.put_node(NodeState::bare(id, node, digest, group));
        self.log(Undo::Added);
        id
    }

    /// Adds a node that exists only in a fork, with the pods that it would start with.
    pub fn imagine_node(&mut self, node: Arc<Node>, group: Option<GroupId>, pods: &[ClassId]) -> NodeId {
        let id = self.add_node(node, group);
        pods.iter().for_each(|class| self.occupy(id, Resident::imagined(*class)));
        id
    }

    /// Outside a fork, its pods must be dealt with first.
    pub fn remove_node(&mut self, id: NodeId) {
        let state = self.take_node(id);
        self.log(Undo::Removed(Box::new(state)));
    }

    /// Inside a fork: a node that stays in the cluster, and must not be changed again, no longer counts as a domain.
    pub fn withdraw_node(&mut self, id: NodeId) {
        self.count_domains(id, -1);
        self.log(Undo::Withdrawn(id));
    }

    fn count_domains(&mut self, id: NodeId, change: i32) {
        self.topology.count_node(self.nodes[id].as_ref().expect("the node is in the cluster"), change);
    }

    /// Removes a node and its pods, as if they had never been there.
    pub fn erase_node(&mut self, id: NodeId) {
        self.pods_on(id).collect::<Vec<_>>().into_iter().for_each(|pod| self.remove_pod(pod));
        self.remove_node(id);
    }

    pub fn change_node(&mut self, id: NodeId, change: impl FnOnce(&mut Node)) {
        let mut node = Node::clone(&self.node(id).node);
        change(&mut node);
        let old = self.swap_node(id, Arc::new(node));
        self.log(Undo::Changed(id, old));
    }

    /// A fork's journal holds nodes that would miss a new label's bit, so there none is added.
    pub(super) fn select(&mut self, placement: &Placement) -> Selection {
        if self.open_forks == 0 && self.selected_labels.add(&placement.selector) {
            for state in self.nodes.values_mut().iter_mut().flatten() {
                state.digest.selected_labels = self.selected_labels.among(&state.node.labels);
            }
        }
        self.selected_labels.selection(placement)
    }

    pub fn set_group(&mut self, id: NodeId, group: Option<GroupId>) {
        self.nodes[id].iter_mut().for_each(|state| state.group = group);
    }

    #[inline]
    pub fn occupy(&mut self, id: NodeId, resident: Resident) {
        self.node_mut(id).residents.push(resident);
        self.count_resident(id, resident, 1);
        self.log(Undo::Occupied(id));
    }

    /// Removes the residents that `leaves` picks, and returns them in order.
    pub fn vacate(&mut self, id: NodeId, leaves: impl Fn(&Self, &Resident) -> bool) -> Vec<Resident> {
        let mut left = Vec::new();
        for at in (0..self.node(id).residents.len()).rev() {
            if leaves(self, &self.node(id).residents[at]) {
                let resident = self.node_mut(id).residents.remove(at);
                self.count_resident(id, resident, -1);
                self.log(Undo::Vacated(id, at as u32, resident));
                left.push(resident);
            }
        }
        left.reverse();
        left
    }

    /// Inside a fork: removes every resident, in one step.
    pub fn empty(&mut self, id: NodeId) {
        let state = self.node_mut(id);
        let bare = NodeState::bare(id, state.node.clone(), state.digest.clone(), state.group);
        let full = std::mem::replace(state, bare);
        self.count_residents(&full, -1);
        self.log(Undo::Emptied(Box::new(full)));
    }

    #[inline]
    fn node_mut(&mut self, id: NodeId) -> &mut NodeState {
        self.nodes[id].as_mut().expect("the node is in the cluster")
    }

    /// For a resident that has come to a node, or left it.
    #[inline(always)]
    fn count_resident(&mut self, id: NodeId, resident: Resident, change: i32) {
        let state = self.nodes[id].as_mut().expect("the node is in the cluster");
        let class = &self.classes[resident.class];
        state.terminating = state.terminating.wrapping_add_signed(change * i32::from(resident.terminating));
        state.requested.add(&class.spec.requests, change.into());
        self.topology.count_pod(&class.links, state, resident.terminating, change);
        if class.has_claims {
            self.storage.count_user(&class.spec, change);
        }
    }

    fn put_node(&mut self, state: NodeState) {
        self.count_node(&state, 1);
        let id = state.id;
        self.nodes[id] = Some(state);
    }

    fn take_node(&mut self, id: NodeId) -> NodeState {
        let state = self.nodes[id].take().expect("the node is in the cluster");
        self.count_node(&state, -1);
        state
    }

    fn swap_node(&mut self, id: NodeId, node: Arc<Node>) -> Arc<Node> {
        let mut state = self.take_node(id);
        state.digest = Digest::of(&node, &self.selected_labels);
        self.relabels += u64::from(state.node.labels != node.labels);
        let old = std::mem::replace(&mut state.node, node);
        self.put_node(state);
        old
    }

    fn count_node(&mut self, state: &NodeState, change: i32) {
        self.node_count = self.node_count.wrapping_add_signed(change as isize);
        self.topology.count_node(state, change);
        self.count_residents(state, change);
    }

    fn count_residents(&mut self, state: &NodeState, change: i32) {
        for resident in &state.residents {
            let class = &self.classes[resident.class];
            self.topology.count_pod(&class.links, state, resident.terminating, change);
            if class.has_claims {
                self.storage.count_user(&class.spec, change);
            }
        }
    }
}
