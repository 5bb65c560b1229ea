//! One plugin's turn: how it evicts or keeps a pod, within the policy's limits and the budgets.

use rustc_hash::{FxHashMap, FxHashSet};

use super::evictor::{Evictor, prefers_no_eviction};
use super::outcome::{Evicted, Kept};
use super::view::View;
use super::{Check, Hold, Note, Offence, Pass};
use crate::cluster::{BudgetId, NodeId, PodId};
use crate::eviction::refusal;
use crate::model::pod::Qos;
use crate::settings::descheduler::{Change, Rule, Strategy};
use crate::source::{Origin, Sym};

/// Something of which evictions use up a share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Quota {
    Total,
    Node(NodeId),
    Namespace(Sym),
    Budget(BudgetId),
}

/// What outlasts a turn.
#[derive(Default)]
pub(super) struct Ledger {
    pub pass: Pass,
    evicted: FxHashSet<PodId>,
    spent: FxHashMap<Quota, u32>,
}

impl Ledger {
    pub fn finish(mut self) -> Pass {
        let mut said = FxHashSet::default();
        self.pass.kept.retain(|kept| !self.evicted.contains(&kept.pod) && said.insert((kept.pod, kept.plugin)));
        self.pass
    }

    fn spent(&self, quota: Quota) -> u32 {
        self.spent.get(&quota).copied().unwrap_or_default()
    }
}

/// A plugin takes pods of a lower rank first, and equals in any order.
pub(super) type Rank = (i64, Qos, bool);

pub(super) struct Turn<'a> {
    pub view: &'a View<'a>,
    pub strategy: &'a Strategy,
    pub evictor: Evictor<'a>,
    ledger: &'a mut Ledger,
    /// The last pod to take a share of each quota in this turn.
    latest: FxHashMap<Quota, PodId>,
}

impl<'a> Turn<'a> {
    pub fn new(view: &'a View<'a>, strategy: &'a Strategy, ledger: &'a mut Ledger) -> Self {
        Self { view, strategy, evictor: Evictor::new(view, strategy), ledger, latest: FxHashMap::default() }
    }

    /// Where one of the plugin's arguments is written.
    pub fn argument(&self, key: &str) -> Origin {
        self.strategy.origin.key(key)
    }

    pub fn note(&mut self, argument: &str, text: impl Into<String>) {
        let note = Note { plugin: Some(self.strategy.plugin), text: text.into(), origin: self.argument(argument) };
        self.ledger.pass.notes.push(note);
    }

    pub fn is_evicted(&self, pod: PodId) -> bool {
        self.ledger.evicted.contains(&pod)
    }

    pub fn protections(&self, pod: PodId) -> Vec<Hold> {
        self.evictor.protections(pod, self.is_evicted(pod))
    }

    pub fn rank(&self, id: PodId) -> Rank {
        let (view, spec) = (self.view, self.view.cluster.spec_of(id));
        let by = |number: i64| (number, Qos::default(), false);
        match &self.strategy.rule {
            Rule::LifeTime(_) if view.has(Change::LifeTimeStates) => by(-view.age(id)),
            Rule::Restarts(rule) if view.has(Change::MostRestartsFirst) => by(-i64::from(view.restarts(id, rule))),
            Rule::AntiAffinity | Rule::LowUtilization(_) | Rule::HighUtilization(_) => {
                (spec.priority.into(), spec.qos, view.has(Change::PodProtections) && prefers_no_eviction(spec))
            }
            _ => by(0),
        }
    }

    /// The pods of a node in the order in which the plugin takes them.
    pub fn ranked(&self, node: NodeId, with_finished: bool) -> Vec<PodId> {
        let mut pods: Vec<PodId> = self.view.pods_on(node, with_finished).collect();
        pods.sort_by_cached_key(|pod| self.rank(*pod));
        pods
    }

    /// Whether upstream could take these two pods in either order.
    pub fn is_tie(&self, a: PodId, b: PodId) -> bool {
        let is_apart = self.view.cluster.pod(a).node() != self.view.cluster.pod(b).node();
        match self.strategy.rule {
            Rule::LowUtilization(_) | Rule::HighUtilization(_) if is_apart => false,
            Rule::Restarts(_) | Rule::AntiAffinity if is_apart => true,
            _ => self.rank(a) == self.rank(b),
        }
    }

    /// Whether `pod` could have had the last share of a quota.
    pub fn lost_by_chance(&self, pod: PodId, quota: Quota) -> bool {
        self.latest.get(&quota).is_some_and(|winner| self.is_tie(*winner, pod))
    }

    /// Puts a pod through the plugin's scope and the evictor, and then evicts or keeps it.
    pub fn judge(&mut self, pod: PodId, offence: Offence, own: impl IntoIterator<Item = Hold>) -> bool {
        let holds = self
            .evictor
            .scope(pod)
            .into_iter()
            .chain(self.protections(pod))
            .chain(own)
            .chain(self.evictor.node_fit(pod));
        self.settle(pod, offence, holds.collect())
    }

    /// Evicts a pod that has no holds, if the limits and the API allow. True if it did.
    pub fn settle(&mut self, id: PodId, offence: Offence, mut holds: Vec<Hold>) -> bool {
        if self.is_evicted(id) {
            return false;
        }
        if holds.is_empty() {
            holds.extend(self.limit(id).or_else(|| self.budget(id)));
        }
        let plugin = self.strategy.plugin;
        if !holds.is_empty() {
            let why = holds.iter().map(|hold| &*hold.why).collect::<Vec<_>>().join("; ");
            self.ledger.pass.kept.push(Kept { pod: id, plugin, why, offence, holds });
            return false;
        }
        let pod = self.view.cluster.pod(id);
        let budgets = if pod.is_healthy() { &self.view.cluster.class(pod.class).budgets[..] } else { &[] };
        let quotas = [Quota::Total, Quota::Namespace(pod.id.namespace)].into_iter().chain(pod.node().map(Quota::Node));
        for quota in quotas.chain(budgets.iter().copied().map(Quota::Budget)) {
            *self.ledger.spent.entry(quota).or_default() += 1;
            self.latest.insert(quota, id);
        }
        self.ledger.evicted.insert(id);
        self.ledger.pass.evictions.push(Evicted { pod: id, plugin, why: offence.why, origins: offence.origins });
        true
    }

    fn limit(&self, id: PodId) -> Option<Hold> {
        let (policy, pod) = (self.view.policy, self.view.cluster.pod(id));
        let limits = [
            ("maxNoOfPodsToEvictTotal", &policy.most_in_total, Quota::Total),
            ("maxNoOfPodsToEvictPerNode", &policy.most_per_node, Quota::Node(pod.node()?)),
            ("maxNoOfPodsToEvictPerNamespace", &policy.most_per_namespace, Quota::Namespace(pod.id.namespace)),
        ];
        limits.into_iter().find_map(|(name, most, quota)| {
            let most = most.as_ref().filter(|most| self.ledger.spent(quota) >= most.value)?;
            let why = format!("this pass has used up {name}: {}", most.value);
            Some(Hold::new(Check::EvictionLimit, why, [most.origin.clone()]).by_chance(self.lost_by_chance(id, quota)))
        })
    }

    fn budget(&self, id: PodId) -> Option<Hold> {
        let cluster = self.view.cluster;
        let refusal = refusal(cluster, id, |budget| self.ledger.spent(Quota::Budget(budget)))?;
        let quota = Quota::Budget(refusal.budget());
        let after = match self.ledger.spent(quota) {
            0 => String::new(),
            spent => format!(" beyond the {spent} made in this pass"),
        };
        let origin = cluster.budget(refusal.budget()).origin.key("spec");
        let mut hold = Hold::new(Check::PodDisruptionBudget, refusal.describe(cluster) + &after, [origin]);
        if after.is_empty() {
            hold = hold.fix(refusal.way_out());
        }
        Some(hold.by_chance(self.lost_by_chance(id, quota)))
    }
}
