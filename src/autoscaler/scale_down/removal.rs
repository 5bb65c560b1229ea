//! The simulation of one node's removal: which pods must move, and where they would go.

use rustc_hash::FxHashMap;

use super::rules::{self, Block, Context, Fate, Subject};
use crate::autoscaler::{Placer, View};
use crate::cluster::{BudgetId, ClassId, Cluster, NodeId, PodId, Resident, Slots};
use crate::model::taint::{Effect, TO_BE_DELETED, Taint};
use crate::settings::Settings;
use crate::settings::version::Change;

/// Evictions already promised out of each budget.
pub type Spent = FxHashMap<BudgetId, u32>;

/// What holds for one moment.
#[derive(Default)]
pub struct Precedents {
    /// The fate of each class whose pods all share one, and are not blocked while its budgets last.
    fates: Slots<ClassId, (Fate, bool)>,
    disruptions_allowed: Slots<BudgetId, u32>,
}

impl Precedents {
    #[inline]
    fn fate(&mut self, cluster: &Cluster, class: ClassId, spent: &Spent) -> Option<Fate> {
        let (fate, has_budgets) = *self.fates.get(class)?;
        let lasts = |id: &BudgetId| self.disruptions_allowed(cluster, *id) > spent.get(id).copied().unwrap_or(0);
        (!has_budgets || cluster.class(class).budgets.iter().all(lasts)).then_some(fate)
    }

    pub(super) fn disruptions_allowed(&mut self, cluster: &Cluster, budget: BudgetId) -> u32 {
        self.disruptions_allowed.get(budget).copied().unwrap_or_else(|| {
            let allowed = cluster.disruptions_allowed(budget);
            self.disruptions_allowed.set(budget, allowed);
            allowed
        })
    }
}

/// What the drain rules say about a node's pods.
#[derive(Default)]
pub struct Triage {
    /// The pods that need another node, blocked or not.
    pub to_move: Vec<Resident>,
    /// Every rule that blocks, pod by pod.
    pub blocks: Vec<(Resident, Block)>,
    /// The pods that the node waits for.
    pub finishing: Vec<PodId>,
}

impl Triage {
    pub fn of(
        cluster: &Cluster,
        residents: &[Resident],
        view: View<'_>,
        spent: &Spent,
        precedents: &mut Precedents,
    ) -> Self {
        let context = Context { cluster, settings: view.settings, now: view.now, spent };
        let mut triage = Self { to_move: Vec::with_capacity(residents.len()), ..Self::default() };
        for resident in residents {
            let subject = || {
                let status = resident.pod.map(|pod| cluster.pod(pod).status).unwrap_or_default();
                Subject { class: cluster.class(resident.class), created: status.created, deleted: status.deleted }
            };
            let precedent = if resident.terminating { None } else { precedents.fate(cluster, resident.class, spent) };
            debug_assert!(precedent.is_none_or(|known| {
                matches!(rules::judge(&context, &subject()), (fate, blocks) if fate == known && blocks.is_empty())
            }));
            let fate = precedent.unwrap_or_else(|| {
                let subject = subject();
                let (fate, blocks) = rules::judge(&context, &subject);
                if blocks.is_empty() && subject.speaks_for_its_class() {
                    precedents.fates.set(resident.class, (fate, !subject.class.budgets.is_empty()));
                }
                triage.blocks.extend(blocks.into_iter().map(|block| (*resident, block)));
                fate
            });
            match fate {
                Fate::Moves => triage.to_move.push(*resident),
                Fate::Finishes => triage.finishing.extend(resident.pod),
                Fate::Stays => {}
            }
        }
        triage
    }
}

/// Inside a fork: takes `pods` off the node and puts each on another that `allowed` accepts.
///
/// `placed` hears where each went, and stops the search by returning false.
pub fn relocate(
    cluster: &mut Cluster,
    view: View<'_>,
    placer: &mut Placer,
    (node, pods): (NodeId, &[Resident]),
    allowed: impl Fn(NodeId) -> bool,
    mut placed: impl FnMut(&Cluster, Resident, Option<NodeId>) -> bool,
) -> bool {
    placer.begin_moving(cluster, node);
    let departure = Departure::of(view.settings);
    if departure.is_emptied {
        cluster.empty(node);
    } else {
        cluster.vacate(node, |_, resident| pods.contains(resident));
    }
    if !departure.stays_as_domain {
        cluster.remove_node(node);
    }
    departure.taint(cluster, node, pods.iter());
    for pod in pods.iter().map(|pod| Resident { terminating: false, ..*pod }) {
        let to = placer.move_pod(cluster, pod, |other| other != node && allowed(other));
        if !placed(cluster, pod, to) {
            return false;
        }
    }
    if departure.stays_as_domain && departure.is_emptied {
        cluster.remove_node(node);
    }
    true
}

/// What becomes of a node while its pods look for another.
pub(super) struct Departure {
    pub stays_as_domain: bool,
    /// The pods that end with it go too, and the node goes after them.
    pub is_emptied: bool,
}

impl Departure {
    pub fn of(settings: &Settings) -> Self {
        let is_emptied = settings.has(Change::RemovedNodesLeave);
        Self { stays_as_domain: settings.has(Change::DrainedNodeStaysDomain) || !is_emptied, is_emptied }
    }

    /// The node can matter to the moved pods only as a domain, and its taint only to those that spread and heed taints.
    pub fn taint<'a>(&self, cluster: &mut Cluster, node: NodeId, mut pods: impl Iterator<Item = &'a Resident>) {
        let heeds_taints = |pod: &Resident| {
            let class = cluster.class(pod.class);
            class.links.spread.iter().zip(&class.spec.spread).any(|(counter, it)| counter.is_some() && it.honor_taints)
        };
        if self.stays_as_domain && self.is_emptied && pods.any(heeds_taints) {
            cluster.change_node(node, |node| node.taints.push(Taint::new(TO_BE_DELETED, "", Effect::NoSchedule)));
        }
    }
}
