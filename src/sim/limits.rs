//! Refuses a run that would fill the memory.

use std::sync::Arc;

use super::Sim;
use crate::autoscaler::limits::Totals;
use crate::autoscaler::machines::MAX_NODES;
use crate::cluster::{ClassId, Cluster, GroupId};
use crate::model::node::Node;
use crate::scheduler::Probe;
use crate::scheduler::capacity::pods_per_node;
use crate::source::{Error, Result};

impl Sim<'_> {
    pub(super) fn check_sizes(&self) -> Result<()> {
        let groups = || self.world.groups.values().iter().filter(|group| group.is_kubernetes);
        let total: u64 = groups().map(|group| u64::from(group.size)).sum();
        match groups().max_by_key(|group| group.size) {
            Some(largest) if total > MAX_NODES.into() => Err(Error::at(
                &largest.definition.origin,
                format!(
                    "{total} nodes, {} of them in group \"{}\", is above our limit of {MAX_NODES}",
                    largest.size, largest.name
                ),
            )),
            _ => Ok(()),
        }
    }

    /// Foresees what `check_sizes` would find only after many loops, where nothing can cut the run short.
    pub(super) fn check_replicas(&mut self) -> Result<()> {
        if self.options.until.is_some() || self.options.drain.is_some() || !self.options.events.is_empty() {
            return Ok(());
        }
        let large = self.world.cluster.workloads().filter(|(_, workload)| workload.replicas > MAX_NODES);
        for workload in large.map(|(_, workload)| workload.clone()).collect::<Vec<_>>() {
            let offers = self.world.groups.ids().filter_map(|id| self.offer(id, workload.template));
            let (nodes, per_node) = offers.fold((0, 1), |most, one| (one.0.max(most.0), one.1.max(most.1)));
            let needed = workload.replicas.div_ceil(per_node);
            if needed.min(nodes) > MAX_NODES {
                let (replicas, id) = (workload.replicas, workload.spec.id);
                let message = format!(
                    "{replicas} replicas of {id} need {needed} nodes or more, which is above our limit of {MAX_NODES}"
                );
                return Err(Error::at(&workload.spec.origin.keys("spec.replicas"), message));
            }
        }
        Ok(())
    }

    /// How many nodes the autoscaler could add to a group for such pods, and the most that one of them holds.
    fn offer(&mut self, id: GroupId, class: ClassId) -> Option<(u32, u32)> {
        let (cluster, view) = self.world.split();
        let (group, settings) = (&view.groups[id], view.settings);
        let per_node = |cluster: &mut Cluster, node: &Arc<Node>| {
            cluster.fork(|cluster| {
                let id = cluster.imagine_node(node.clone(), None, &[]);
                let state = cluster.node(id);
                let fits = Probe::new(cluster, class, settings.version).fits(state);
                fits.then(|| pods_per_node(cluster.spec(class), state))
            })
        };
        let most = group.settled.iter().filter_map(|node| per_node(cluster, node)).max()?;
        let grows = group.is_managed()
            && group.cloud_template.as_ref().is_ok_and(|template| per_node(cluster, template).is_some());
        let room = Totals::of(cluster, settings).room(&group.settled[0], settings).map_or(u32::MAX, |(room, _)| room);
        Some((if grows { group.max.min(room) } else { 0 }, most))
    }
}
