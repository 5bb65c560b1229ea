//! Which of the pending pods each template takes.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Batch;
use crate::autoscaler::templates::Template;
use crate::cluster::{ClassId, Cluster, GroupId, Slots};
use crate::model::node::Node;
use crate::scheduler::{Plugin, Probe};
use crate::settings::version::Version;

pub(super) fn fitting(cluster: &mut Cluster, template: &Template, batches: &[Batch], version: Version) -> Vec<Batch> {
    if batches.is_empty() {
        return Vec::new();
    }
    cluster.fork(|cluster| {
        let node = cluster.imagine_node(template.node.clone(), None, &template.pods);
        let fits = |(class, _): &Batch| Probe::new(cluster, *class, version).fits(cluster.node(node));
        batches.iter().copied().filter(fits).collect()
    })
}

/// Whether a class selects a template turns on their labels alone, so it is kept from loop to loop.
#[derive(Clone, Default)]
pub struct Selections {
    /// Every class that has been pending, in the order in which it first was.
    seen: Vec<ClassId>,
    /// The position of each of those among the latest batches.
    positions: Slots<ClassId, Option<usize>>,
    by_group: FxHashMap<GroupId, Selectors>,
}

/// The classes that select one template, among the first few that have been seen.
#[derive(Clone)]
struct Selectors {
    template: Arc<Node>,
    classes: Vec<ClassId>,
    asked: usize,
}

impl Selections {
    /// Before `fitting` is asked about these batches.
    pub(super) fn note(&mut self, batches: &[Batch]) {
        self.seen.iter().for_each(|class| self.positions.set(*class, None));
        for (at, (class, _)) in batches.iter().enumerate() {
            if !self.positions.has(*class) {
                self.seen.push(*class);
            }
            self.positions.set(*class, Some(at));
        }
    }

    pub(super) fn fitting(
        &mut self,
        cluster: &mut Cluster,
        (group, template): (GroupId, &Template),
        batches: &[Batch],
        version: Version,
    ) -> Vec<Batch> {
        let unasked = || Selectors { template: template.node.clone(), classes: Vec::new(), asked: 0 };
        let selectors = self.by_group.entry(group).or_insert_with(unasked);
        if !Arc::ptr_eq(&selectors.template, &template.node) {
            *selectors = unasked();
        }
        if selectors.asked < self.seen.len() {
            cluster.fork(|cluster| {
                let node = cluster.imagine_node(template.node.clone(), None, &[]);
                let selects = |class: &&ClassId| {
                    Probe::new(cluster, **class, version).passes(Plugin::NodeAffinity, cluster.node(node))
                };
                selectors.classes.extend(self.seen[selectors.asked..].iter().filter(selects));
            });
            selectors.asked = self.seen.len();
        }
        let mut positions: Vec<usize> =
            selectors.classes.iter().filter_map(|class| *self.positions.get(*class)?).collect();
        positions.sort_unstable();
        let selecting: Vec<Batch> = positions.into_iter().map(|at| batches[at]).collect();
        let found = fitting(cluster, template, &selecting, version);
        debug_assert_eq!(found, fitting(cluster, template, batches, version));
        found
    }
}
