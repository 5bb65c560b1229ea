//! Simulates the removal of each candidate in turn.

use super::bookings::Bookings;
use super::{Precedents, Reason, Spent, Triage, relocate};
use crate::autoscaler::{Placer, View};
use crate::cluster::{Cluster, NodeId, Slots};
use crate::settings::version::Change;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Removability {
    Unneeded(Removable),
    Blocked {
        /// Time alone will lift the block.
        expires: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Removable {
    pub is_drain: bool,
    /// More of its pods are under one budget than that budget allows at once.
    pub is_risky: bool,
    pub waits_for_pod: bool,
}

impl Removable {
    /// Empty nodes go first, and risky ones last.
    pub fn turn(self) -> (bool, bool) {
        (self.is_drain, self.is_risky)
    }
}

pub(super) struct RemovalSimulator<'a> {
    pub view: View<'a>,
    pub candidates: &'a [NodeId],
    /// The nodes that are being removed already.
    pub leaving: &'a Slots<NodeId, ()>,
    pub first_upcoming: NodeId,
    /// No more are tried once this many are unneeded.
    pub enough: usize,
}

impl RemovalSimulator<'_> {
    /// One for each of the first candidates. The cluster is left as it was.
    pub fn run(&self, cluster: &mut Cluster, placer: &mut Placer, bookings: &mut Bookings) -> Vec<Removability> {
        let plain_placer = cfg!(debug_assertions).then(|| placer.clone());
        bookings.begin(cluster, self.view.settings.version);
        let results = cluster.fork(|cluster| self.in_turn(cluster, placer, Some(bookings)));
        if let Some(mut plain) = plain_placer {
            assert_eq!(results, cluster.fork(|cluster| self.in_turn(cluster, &mut plain, None)));
            assert!(placer.has_same_hints(&plain), "the bookings moved a pod elsewhere");
        }
        bookings.end(cluster);
        results
    }

    /// What succeeds stays in the fork for the nodes after it. Without bookings, each move is made in the cluster.
    fn in_turn(
        &self,
        cluster: &mut Cluster,
        placer: &mut Placer,
        mut bookings: Option<&mut Bookings>,
    ) -> Vec<Removability> {
        let (view, is_cumulative) = (self.view, self.view.settings.has(Change::ParallelPlanner));
        let (mut leaving, mut spent, mut precedents) = (self.leaving.clone(), Spent::default(), Precedents::default());
        let (mut results, mut unneeded) = (Vec::new(), 0);
        for &node in self.candidates {
            if unneeded >= self.enough {
                break;
            }
            let residents = match &bookings {
                Some(bookings) => bookings.residents(cluster, node),
                None => cluster.node(node).residents.clone(),
            };
            let Triage { to_move, blocks, finishing } = Triage::of(cluster, &residents, view, &spent, &mut precedents);
            if !blocks.is_empty() {
                let expires = view.settings.has(Change::SystemPodsAge)
                    && blocks.iter().any(|(_, block)| block.reason == Reason::UnmovableKubeSystemPod);
                results.push(Removability::Blocked { expires });
                continue;
            }
            let allowed = |other: NodeId| other < self.first_upcoming && !leaving.has(other);
            let mut simulate = |cluster: &mut Cluster| match &mut bookings {
                Some(bookings) => bookings.relocate(cluster, view, placer, (node, &residents, &to_move), allowed),
                None => relocate(cluster, view, placer, (node, &to_move), allowed, |_, _, to| to.is_some()),
            };
            let can_go = if is_cumulative {
                cluster.attempt(|cluster| simulate(cluster).then_some(()).ok_or(())).is_ok()
            } else {
                cluster.fork(simulate)
            };
            if !(can_go && is_cumulative)
                && let Some(bookings) = &mut bookings
            {
                bookings.revert();
            }
            if !can_go {
                results.push(Removability::Blocked { expires: false });
                continue;
            }
            let mut is_risky = false;
            if is_cumulative {
                leaving.set(node, ());
                let budgeted = if cluster.budgets().next().is_some() { &to_move[..] } else { &[] };
                for budget in budgeted.iter().flat_map(|pod| &cluster.class(pod.class).budgets) {
                    let promised = spent.entry(*budget).or_default();
                    *promised += 1;
                    is_risky |= *promised > precedents.disruptions_allowed(cluster, *budget);
                }
            }
            unneeded += 1;
            let (is_drain, waits_for_pod) = (!to_move.is_empty(), !finishing.is_empty());
            results.push(Removability::Unneeded(Removable { is_drain, is_risky, waits_for_pod }));
        }
        results
    }
}
