//! What the simulated removals did to one family of classes, kept from one run of the loop to the next.
//!
//! Affinity and spread turn on counts that only the family's own pods change. While the counts start where they did
//! last time and the same pods make the same moves, each move that was allowed then is allowed now. Such moves are only
//! noted, and reach the cluster if a pod of the family has to be tried after all.

use crate::cluster::{Cluster, Family, NodeId, Resident};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Leaves(Resident, NodeId),
    /// On a node that has neither a taint nor a cordon.
    ArrivesOnOpen(Resident, NodeId),
    Arrives(Resident, NodeId),
}

impl Step {
    pub fn apply(self, cluster: &mut Cluster) {
        match self {
            Self::Leaves(pod, node) => drop(cluster.vacate(node, |_, resident| *resident == pod)),
            Self::ArrivesOnOpen(pod, node) | Self::Arrives(pod, node) => cluster.occupy(node, pod),
        }
    }
}

#[derive(Clone)]
pub(super) struct History {
    family: Family,
    /// This run's, followed by the last run's for as long as the two agree.
    steps: Vec<Step>,
    pub progress: Progress,
    count_revision: u64,
    domain_revision: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    /// How many steps this run has taken, and how many of those the cluster has been told of.
    taken: usize,
    applied: usize,
}

impl History {
    pub fn new(family: Family) -> Self {
        Self { family, steps: Vec::new(), progress: Progress::default(), count_revision: 0, domain_revision: 0 }
    }

    /// Before a run's first step.
    pub fn begin(&mut self, cluster: &Cluster) {
        let now = (self.family.count_revision(cluster), self.family.domain_revision(cluster));
        if now != (self.count_revision, self.domain_revision) {
            self.steps.clear();
        }
        (self.progress, self.domain_revision) = (Progress::default(), now.1);
    }

    /// After a run's fork has been reverted.
    pub fn end(&mut self, cluster: &Cluster) {
        self.count_revision = self.family.count_revision(cluster);
    }

    /// Whether this is what came next last time, from the same state.
    #[inline]
    pub fn repeats(&self, cluster: &Cluster, step: Step) -> bool {
        self.steps.get(self.progress.taken) == Some(&step)
            && self.domain_revision == self.family.domain_revision(cluster)
    }

    #[inline]
    pub fn take(&mut self, step: Step) {
        if self.steps.get(self.progress.taken) != Some(&step) {
            self.steps.truncate(self.progress.taken);
            self.steps.push(step);
        }
        self.progress.taken += 1;
    }

    /// Brings the family's counts up to date.
    pub fn apply(&mut self, cluster: &mut Cluster) {
        let Progress { taken, applied } = self.progress;
        self.steps[applied..taken].iter().for_each(|step| step.apply(cluster));
        self.progress.applied = taken;
    }
}
