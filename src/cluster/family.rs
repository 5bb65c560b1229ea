//! Classes that share topology counters, and so bear on one another's affinity or spread.

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::ids::{CounterId, Position};
use super::{ClassId, Cluster};

/// No class outside it reads or changes its counters.
#[derive(Clone, Default)]
pub struct Family {
    pub classes: Vec<ClassId>,
    counters: Vec<CounterId>,
    spreads: bool,
}

impl Family {
    /// Changes whenever one of its counts does, in a fork too.
    pub fn count_revision(&self, cluster: &Cluster) -> u64 {
        self.counters.iter().map(|id| cluster.topology.counter(*id).revision).sum()
    }

    /// Changes whenever a node's labels do, or a domain that it spreads over comes or goes.
    #[inline]
    pub fn domain_revision(&self, cluster: &Cluster) -> u64 {
        cluster.relabels + if self.spreads { cluster.topology.domain_revision } else { 0 }
    }
}

impl Cluster {
    /// They hold until a class is added.
    pub fn families(&self) -> Vec<Family> {
        let mut linked = UnionFind::new(self.topology.counter_count());
        for class in self.classes.values() {
            for (one, next) in class.links.counters().zip(class.links.counters().skip(1)) {
                linked.union(one.index(), next.index());
            }
        }
        let mut families: FxHashMap<usize, Family> = FxHashMap::default();
        for (id, class) in self.classes.iter() {
            let Some(first) = class.links.counters().next() else { continue };
            let family = families.entry(linked.find(first.index())).or_default();
            family.classes.push(id);
            family.spreads |= class.links.spread.iter().any(Option::is_some);
        }
        for at in 0..self.topology.counter_count() {
            families.entry(linked.find(at)).or_default().counters.push(CounterId::at(at));
        }
        families.into_values().collect()
    }
}
