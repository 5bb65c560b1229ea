//! The nodes that each class selects by their labels, so that a search passes over no others.

use rustc_hash::FxHashMap;

use crate::cluster::{ClassId, Cluster, NodeId, Slots};
use crate::model::pod::Placement;
use crate::scheduler::{Plugin, Probe};
use crate::settings::version::Version;
use crate::source::Sym;

#[derive(Clone)]
pub(super) struct Shortlists {
    all: Vec<NodeId>,
    lists: Vec<Vec<NodeId>>,
    /// Positions in `lists`.
    by_placement: FxHashMap<Placement, usize>,
    by_class: Slots<ClassId, usize>,
    /// The nodes with each value, for the keys that have been asked about.
    by_label: FxHashMap<Sym, FxHashMap<Sym, Vec<NodeId>>>,
    label_revision: u64,
}

impl Shortlists {
    pub fn new(cluster: &Cluster, mut all: Vec<NodeId>) -> Self {
        all.retain(|id| cluster.get_node(*id).is_some());
        let (by_placement, by_class, by_label) = Default::default();
        Self { all, lists: Vec::new(), by_placement, by_class, by_label, label_revision: cluster.label_revision() }
    }

    /// For a cluster that has gained no node. None if labels have changed.
    pub fn brought_up_to_date(mut self, cluster: &Cluster) -> Option<Self> {
        if self.label_revision != cluster.label_revision() {
            return None;
        }
        if self.all.len() != cluster.node_count() {
            let present: Slots<NodeId, ()> = cluster.nodes().map(|state| state.id).collect();
            self.lists.iter_mut().chain([&mut self.all]).for_each(|list| list.retain(|id| present.has(*id)));
            self.by_label.clear();
        }
        Some(self)
    }

    pub fn of(&mut self, cluster: &Cluster, class: ClassId, version: Version) -> &[NodeId] {
        if let Some(at) = self.by_class.get(class) {
            return &self.lists[*at];
        }
        let placement = &cluster.spec(class).placement;
        let at = self.by_placement.get(placement).copied().unwrap_or_else(|| {
            let mut list = match placement.selector.iter().next() {
                Some((key, value)) => self.labelled(cluster, key, value),
                None => self.all.clone(),
            };
            if placement.affinity.is_some() || placement.selector.iter().nth(1).is_some() {
                let probe = Probe::new(cluster, class, version);
                list.retain(|id| probe.passes(Plugin::NodeAffinity, cluster.node(*id)));
            }
            self.lists.push(list);
            self.by_placement.insert(placement.clone(), self.lists.len() - 1);
            self.lists.len() - 1
        });
        self.by_class.set(class, at);
        &self.lists[at]
    }

    fn labelled(&mut self, cluster: &Cluster, key: Sym, value: Sym) -> Vec<NodeId> {
        let by_value = self.by_label.entry(key).or_insert_with(|| {
            // Nodes are quickest to reach in the order in which they joined.
            let mut values: Slots<NodeId, Sym> = Slots::default();
            for (id, value) in cluster.nodes().filter_map(|state| Some((state.id, state.label(key)?))) {
                values.set(id, value);
            }
            let mut by_value: FxHashMap<Sym, Vec<NodeId>> = FxHashMap::default();
            for (id, value) in self.all.iter().filter_map(|id| Some((*id, *values.get(*id)?))) {
                by_value.entry(value).or_default().push(id);
            }
            by_value
        });
        by_value.get(&value).cloned().unwrap_or_default()
    }
}
