//! Places pods as the autoscaler's simulations do: on the first node that fits, in a random order of nodes.

mod shortlists;

use self::shortlists::Shortlists;
use super::order::Order;
use crate::cluster::{ClassId, Cluster, NodeId, PodId, Resident, Slots};
use crate::scheduler::Probe;
use crate::settings::Settings;
use crate::settings::version::Version;

/// The position of the first of `nodes` that takes the pod and is not cordoned, going round from position `start`.
#[inline]
fn search(
    cluster: &Cluster,
    probe: &Probe<'_>,
    (nodes, start): (&[NodeId], usize),
    allowed: impl Fn(NodeId) -> bool,
) -> Option<usize> {
    let takes = |id: &NodeId| {
        allowed(*id)
            && cluster
                .get_node(*id)
                .is_some_and(|state| probe.fits(state) && (state.digest.is_open || !state.node.unschedulable))
    };
    let (before, after) = nodes.split_at(start);
    after.iter().position(takes).map(|at| start + at).or_else(|| before.iter().position(takes))
}

/// Puts the pod on the node that `search` finds.
#[inline]
pub(super) fn first_fit(
    cluster: &mut Cluster,
    pod: Resident,
    (nodes, start): (&[NodeId], usize),
    version: Version,
    allowed: impl Fn(NodeId) -> bool,
) -> Option<NodeId> {
    let node = nodes[search(cluster, &Probe::new(cluster, pod.class, version), (nodes, start), allowed)?];
    cluster.occupy(node, pod);
    Some(node)
}

#[inline]
pub(super) fn place_on(cluster: &mut Cluster, pod: Resident, node: NodeId, version: Version) -> bool {
    let fits = Probe::new(cluster, pod.class, version).fits(cluster.node(node));
    if fits {
        cluster.occupy(node, pod);
    }
    fits
}

#[derive(Clone)]
pub struct Placer {
    version: Version,
    pub order: Order,
    /// By rank.
    nodes: Vec<NodeId>,
    /// What `order` draws for each, kept because a name is slow to reach.
    draws: Slots<NodeId, fastrand::Rng>,
    /// Of the listed nodes.
    shortlists: Option<Shortlists>,
    /// The first node that has not been listed.
    unlisted: NodeId,
    /// Where the next search starts.
    start: usize,
    /// Where each pod was put in the last run of the loop. None where each is placed only once.
    hints: Option<Slots<PodId, NodeId>>,
}

impl Placer {
    pub(super) fn new(settings: &Settings, order: Order) -> Self {
        Self {
            version: settings.version,
            order,
            nodes: Vec::new(),
            draws: Slots::default(),
            shortlists: None,
            unlisted: NodeId::default(),
            start: 0,
            hints: Some(Slots::default()),
        }
    }

    /// For a cluster whose nodes stay the same while it is used.
    pub fn without_hints(settings: &Settings) -> Self {
        Self { hints: None, ..Self::new(settings, Order(settings.seed)) }
    }

    /// Takes in the nodes that have joined since the last call.
    pub(super) fn list_nodes(&mut self, cluster: &Cluster) {
        if self.unlisted == cluster.next_node_id() {
            return;
        }
        let mut nodes = std::mem::take(&mut self.nodes);
        nodes.retain(|id| cluster.get_node(*id).is_some());
        for state in cluster.nodes_after(None, self.unlisted) {
            self.draws.set(state.id, self.order.rng(state.node.name));
            nodes.push(state.id);
        }
        nodes.sort_by_cached_key(|id| (self.rank(*id), *id));
        (self.nodes, self.shortlists) = (nodes, None);
        self.unlisted = cluster.next_node_id();
    }

    /// Of a listed node.
    pub(super) fn rank(&self, node: NodeId) -> u64 {
        self.draws.get(node).map_or(0, |rng| rng.clone().u64(..))
    }

    pub(super) fn has_same_hints(&self, other: &Self) -> bool {
        self.hints == other.hints
    }

    /// Begins a node's removal. Its pods go round one list of nodes, each from where the one before it was put.
    pub(super) fn begin_moving(&mut self, cluster: &Cluster, from: NodeId) {
        if self.hints.is_none() && self.nodes.is_empty() {
            self.list_nodes(cluster);
        }
        let mut rng = self.draws.get(from).cloned().unwrap_or_else(|| self.order.rng(cluster.node(from).node.name));
        self.start = rng.u32(..=self.nodes.len() as u32) as usize;
    }

    #[inline]
    pub(super) fn move_pod(
        &mut self,
        cluster: &mut Cluster,
        pod: Resident,
        allowed: impl Fn(NodeId) -> bool,
    ) -> Option<NodeId> {
        let node = self.find_node(cluster, pod, allowed)?;
        cluster.occupy(node, pod);
        Some(node)
    }

    /// Where `move_pod` would put the pod. The caller must put it there.
    #[inline]
    pub(super) fn find_node(
        &mut self,
        cluster: &Cluster,
        pod: Resident,
        allowed: impl Fn(NodeId) -> bool,
    ) -> Option<NodeId> {
        let probe = Probe::new(cluster, pod.class, self.version);
        if let Some(hint) = self.hint(pod)
            && allowed(hint)
            && cluster.get_node(hint).is_some_and(|state| probe.fits(state))
        {
            return Some(hint);
        }
        let at = search(cluster, &probe, (&self.nodes, self.start), allowed)?;
        self.start = at + 1;
        self.remember(pod, self.nodes[at]);
        Some(self.nodes[at])
    }

    #[inline]
    pub(super) fn hint(&self, pod: Resident) -> Option<NodeId> {
        self.hints.as_ref()?.get(pod.pod?).copied()
    }

    /// Seats pending pods in turn, and keeps in `pods` those that fit nowhere. Nodes that are not listed are upcoming.
    /// Returns whether another draw could seat fewer on those.
    ///
    /// Upstream draws a new list of nodes for each pod. A new start in one list does as much for far less.
    pub(super) fn seat(
        &mut self,
        cluster: &mut Cluster,
        pods: &mut Vec<PodId>,
        draw: Order,
        allowed: impl Fn(NodeId) -> bool,
    ) -> bool {
        let (mut shortlists, mut rng) = (None, fastrand::Rng::with_seed(draw.0));
        let has_upcoming = self.unlisted < cluster.next_node_id();
        let mut stuck: Slots<ClassId, ()> = Slots::default();
        let (mut first_on_upcoming, mut is_chancy) = (None, false);
        pods.retain(|id| {
            let pod = Resident { class: cluster.pod(*id).class, pod: Some(*id), terminating: false };
            if self.place_by_hint(cluster, pod, &allowed).is_some() {
                return false;
            }
            if stuck.has(pod.class) {
                return true;
            }
            let shortlists = shortlists.get_or_insert_with(|| {
                let kept = if has_upcoming { None } else { self.shortlists.take() };
                let kept = kept.and_then(|kept| kept.brought_up_to_date(cluster));
                kept.unwrap_or_else(|| Shortlists::new(cluster, self.with_upcoming(cluster, draw)))
            });
            let nodes = shortlists.of(cluster, pod.class, self.version);
            let start = rng.u32(..nodes.len().max(1) as u32) as usize;
            let Some(node) = first_fit(cluster, pod, (nodes, start), self.version, &allowed) else {
                stuck.set(pod.class, ());
                return true;
            };
            if node < self.unlisted {
                self.remember(pod, node);
            } else {
                // Upstream names its upcoming nodes afresh in each loop, so no hint leads back to one.
                is_chancy |= *first_on_upcoming.get_or_insert(pod.class) != pod.class || !cluster.is_local(pod.class);
            }
            false
        });
        if !has_upcoming && shortlists.is_some() {
            self.shortlists = shortlists;
        }
        is_chancy
    }

    fn with_upcoming(&self, cluster: &Cluster, draw: Order) -> Vec<NodeId> {
        let mut ranked: Vec<(u64, NodeId)> = self.nodes.iter().map(|id| (self.rank(*id), *id)).collect();
        ranked.extend(cluster.nodes_after(None, self.unlisted).map(|state| (draw.rank(state.node.name), state.id)));
        ranked.sort();
        ranked.into_iter().map(|(_, id)| id).collect()
    }

    #[inline]
    fn place_by_hint(&self, cluster: &mut Cluster, pod: Resident, allowed: impl Fn(NodeId) -> bool) -> Option<NodeId> {
        let hint = self.hint(pod)?;
        (cluster.get_node(hint).is_some() && allowed(hint) && place_on(cluster, pod, hint, self.version))
            .then_some(hint)
    }

    fn remember(&mut self, pod: Resident, node: NodeId) {
        if let Some((hints, pod)) = self.hints.as_mut().zip(pod.pod) {
            hints.set(pod, node);
        }
    }
}
