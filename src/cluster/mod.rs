//! The mutable state: who runs where, with the indexes that make predicates cheap.
//!
//! What-if questions change nodes and their residents inside a fork, which is then reverted.
//! Pods, workloads and storage change only outside forks.

mod budgets;
mod digest;
mod family;
mod ids;
mod index;
mod nodes;
mod pods;
mod selected;
mod storage;
mod topology;
mod workloads;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::family::Family;
pub use self::ids::{BudgetId, ClassId, GroupId, NodeId, PodId, Slots, Table, WorkloadId};
pub use self::nodes::{NodeState, Resident};
pub use self::pods::{Binding, ClassState, PodState};
pub use self::selected::Selection;
pub use self::storage::Storage;
pub use self::topology::{Counter, Topology};
pub use self::workloads::{Vacancy, WorkloadState};
use crate::model::objects::{Objects, Referent};
use crate::model::pod::PodClass;
use crate::model::time::Time;
use crate::model::workload::{Id, Kind};
use crate::source::Sym;

#[derive(Clone, Default)]
pub struct Cluster {
    /// Ids are never reused, so a removed node leaves a hole.
    nodes: Table<NodeId, Option<NodeState>>,
    node_count: usize,
    node_ids: FxHashMap<Sym, NodeId>,
    classes: Table<ClassId, ClassState>,
    class_ids: FxHashMap<Arc<PodClass>, ClassId>,
    /// The classes whose pods affect how nodes score for other pods.
    opinionated: index::SelectorIndex<ClassId>,
    selected_labels: selected::SelectedLabels,
    pods: Table<PodId, PodState>,
    pod_ids: FxHashMap<Id, PodId>,
    pending: std::collections::BTreeSet<PodId>,
    /// The pending pods that have a nominated node.
    nominated: std::collections::BTreeSet<PodId>,
    /// Pods that a DaemonSet made for a node, by its name, and pods that ended on a node. Both may be gone by now.
    targeted: FxHashMap<Sym, Vec<PodId>>,
    finished: FxHashMap<NodeId, Vec<PodId>>,
    lowest_priority: Option<i32>,
    workloads: Table<WorkloadId, WorkloadState>,
    /// Those that have changed, or whose pods have, since `settle_workloads`.
    unsettled: FxHashSet<WorkloadId>,
    /// The DaemonSets among them.
    daemons: Vec<WorkloadId>,
    workload_ids: FxHashMap<(Kind, Id), WorkloadId>,
    budgets: Table<BudgetId, budgets::BudgetState>,
    budget_ids: FxHashMap<Id, BudgetId>,
    budgets_by_selector: index::SelectorIndex<BudgetId>,
    pub storage: Storage,
    topology: Topology,
    dumped: Vec<Referent>,
    journal: Vec<nodes::Undo>,
    open_forks: usize,
    revision: u64,
    relabels: u64,
}

impl Cluster {
    /// The objects as they are: no controller has run. `now` is the creation time of pods that state none.
    pub fn new(objects: &Objects, now: Time) -> Self {
        let mut cluster = Self { dumped: objects.dumped.clone(), ..Self::default() };
        cluster.apply(objects, now);
        cluster
    }

    /// Adds objects, replacing those of the same name.
    pub fn apply(&mut self, objects: &Objects, now: Time) {
        self.topology.add_namespaces(&objects.namespaces);
        self.storage.apply(objects);
        self.apply_workloads(&objects.workloads);
        // Classes come before pods, so that no counter has to be filled by a scan of the cluster.
        let mut by_address: FxHashMap<*const PodClass, ClassId> = FxHashMap::default();
        let class_of = |pod: &crate::model::pod::Pod| {
            *by_address.entry(Arc::as_ptr(&pod.class)).or_insert_with(|| self.register(&pod.class))
        };
        let classes: Vec<ClassId> = objects.pods.iter().map(class_of).collect();
        for node in &objects.nodes {
            match self.find_node(node.name) {
                Some(id) => self.change_node(id, |known| *known = node.clone()),
                None => drop(self.add_node(Arc::new(node.clone()), None)),
            }
        }
        self.pod_ids.reserve(classes.len());
        self.pods.reserve(classes.len());
        for (pod, class) in objects.pods.iter().zip(classes) {
            self.add_input_pod(pod, class, now);
        }
        self.settle_workloads();
        objects.budgets.iter().for_each(|budget| self.apply_budget(budget));
    }

    /// Changes whenever anything changes outside a fork.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Changes whenever a node's labels do.
    pub fn label_revision(&self) -> u64 {
        self.relabels
    }

    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// Whether an object that `pod` refers to and that the input lacks is known not to exist.
    pub fn absence_is_proof(&self, pod: &PodClass, kind: Referent) -> bool {
        pod.from_dump && self.dumped.contains(&kind)
    }
}
