//! The cluster as the descheduler sees it.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::cluster::{ClassId, Cluster, NodeId, NodeState, PodId, Table};
use crate::model::pod::{Owner, PodClass, Role};
use crate::model::resources::{Resource, Resources};
use crate::model::time::{Seconds, Time};
use crate::settings::descheduler::{Change, Policy, Restarts, Version};
use crate::source::Sym;

pub(super) struct View<'a> {
    pub cluster: &'a Cluster,
    pub policy: &'a Policy,
    pub version: Version,
    pub now: Time,
    /// Those that are Ready and match the policy's selector.
    pub nodes: Vec<&'a NodeState>,
    pub requests: Table<ClassId, Resources>,
    /// Finished pods included.
    pods: FxHashMap<NodeId, Vec<PodId>>,
    used: FxHashMap<NodeId, Resources>,
    replicas: FxHashMap<(Sym, Owner), usize>,
    random: Option<RefCell<fastrand::Rng>>,
}

impl<'a> View<'a> {
    pub fn new(cluster: &'a Cluster, policy: &'a Policy, version: Version, now: Time, seed: u64) -> Self {
        let is_selected = |state: &&NodeState| {
            state.node.ready && policy.node_selector.as_ref().is_none_or(|it| it.value.matches(&state.node.labels))
        };
        let mut view = Self {
            cluster,
            policy,
            version,
            now,
            nodes: cluster.nodes().filter(is_selected).collect(),
            requests: cluster.classes().map(|(_, class)| requests(&class.spec)).collect(),
            pods: FxHashMap::default(),
            used: FxHashMap::default(),
            replicas: FxHashMap::default(),
            random: (seed != 0).then(|| RefCell::new(fastrand::Rng::with_seed(seed))),
        };
        let mut bound: Vec<_> = cluster.pods().filter_map(|(id, pod)| Some((pod.node()?, id))).collect();
        view.shuffle(&mut bound);
        bound.into_iter().for_each(|(node, pod)| view.pods.entry(node).or_default().push(pod));
        let mut nodes = std::mem::take(&mut view.nodes);
        view.shuffle(&mut nodes);
        view.nodes = nodes;
        for state in cluster.nodes() {
            let used = view.used.entry(state.id).or_default();
            state.residents.iter().for_each(|resident| used.add(&view.requests[resident.class], 1));
        }
        for (_, class) in cluster.classes() {
            for owner in class.spec.owners() {
                *view.replicas.entry((class.spec.namespace, owner)).or_default() += class.pods.len();
            }
        }
        view
    }

    pub fn has(&self, change: Change) -> bool {
        self.version.has(change)
    }

    pub fn shuffle<T>(&self, items: &mut [T]) {
        self.random.iter().for_each(|random| random.borrow_mut().shuffle(items));
    }

    pub fn pods_on(&self, node: NodeId, with_finished: bool) -> impl Iterator<Item = PodId> {
        let pods = self.pods.get(&node).into_iter().flatten().copied();
        pods.filter(move |pod| with_finished || !self.cluster.pod(*pod).status.phase.is_terminal())
    }

    /// Every pod on the descheduler's nodes, node by node.
    pub fn pods(&self, with_finished: bool) -> impl Iterator<Item = (PodId, &'a NodeState)> {
        self.nodes.iter().flat_map(move |state| self.pods_on(state.id, with_finished).map(move |pod| (pod, *state)))
    }

    pub fn used(&self, node: NodeId) -> &Resources {
        &self.used[&node]
    }

    /// How many pods name this owner, whatever their state.
    pub fn replicas(&self, namespace: Sym, owner: Owner) -> usize {
        self.replicas.get(&(namespace, owner)).copied().unwrap_or_default()
    }

    pub fn restarts(&self, id: PodId, rule: &Restarts) -> u32 {
        let status = &self.cluster.pod(id).status;
        status.restarts.saturating_add(if rule.init_containers { status.init_restarts } else { 0 })
    }

    /// A pod that states no creation time is at least as old as its start.
    pub fn age(&self, id: PodId) -> Seconds {
        let pod = self.cluster.pod(id);
        (self.now - pod.status.started.map_or(pod.created(), |started| started.min(pod.created()))).max(0)
    }
}

/// The descheduler takes a sidecar for an ordinary init container, and does not read pod-level resources.
fn requests(pod: &PodClass) -> Resources {
    let mut total = pod.container_requests.clone();
    pod.containers.iter().filter(|it| it.role != Role::Regular).for_each(|init| total.raise_to(&init.requests));
    total.add(&pod.overhead, 1);
    total.set(Resource::Pods, 1);
    total
}
