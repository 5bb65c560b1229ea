//! One pass of the descheduler: a file per plugin, and the evictor that they share.
//!
//! Upstream filters pods before it looks for faults in them. We look for the fault first, so that we can say
//! what kept each pod that has one. Evicted pods count as terminating for the rest of the pass: they hold their room.

mod anti_affinity;
mod duplicates;
mod evictor;
mod failed;
mod fit;
mod life_time;
mod node_affinity;
mod node_taints;
mod outcome;
pub mod report;
mod restarts;
mod spread;
mod turn;
mod utilization;
mod view;

pub use self::outcome::{Check, Hold, Pass};
use self::outcome::{Note, Offence};
use self::turn::{Ledger, Turn};
use self::view::View;
use crate::cluster::Cluster;
use crate::model::time::Time;
use crate::settings::descheduler::{Policy, Rule, Version};

/// Changes nothing. Where upstream takes nodes and pods in any order, seed 0 takes them in the cluster's.
pub fn pass(cluster: &Cluster, policy: &Policy, version: Version, now: Time, seed: u64) -> Pass {
    let view = View::new(cluster, policy, version, now, seed);
    let mut ledger = Ledger::default();
    let mut note = |text: String, origin| ledger.pass.notes.push(Note { plugin: None, text, origin });
    if policy.strategies.is_empty() {
        note("the policy runs no plugin".to_owned(), policy.origin.clone());
    }
    if view.nodes.len() < 2 {
        let selector = policy.node_selector.as_ref();
        let matching = selector.map(|selector| format!(" that match {}", selector.value)).unwrap_or_default();
        note(
            format!("the descheduler needs two Ready nodes{matching}, and has {}", view.nodes.len()),
            selector.map(|selector| selector.origin.clone()).unwrap_or_default(),
        );
        return ledger.pass;
    }
    let mut strategies: Vec<_> = policy.strategies.iter().collect();
    if policy.is_unordered && seed != 0 {
        strategies.chunk_by_mut(|a, b| a.phase(version) == b.phase(version)).for_each(|same| view.shuffle(same));
    }
    for strategy in strategies {
        let turn = &mut Turn::new(&view, strategy, &mut ledger);
        match &strategy.rule {
            Rule::NodeAffinity(types) => node_affinity::run(turn, types),
            Rule::NodeTaints(rule) => node_taints::run(turn, rule),
            Rule::AntiAffinity => anti_affinity::run(turn),
            Rule::Restarts(rule) => restarts::run(turn, rule),
            Rule::LifeTime(rule) => life_time::run(turn, rule),
            Rule::Failed(rule) => failed::run(turn, rule),
            Rule::Duplicates { excluded_owners } => duplicates::run(turn, excluded_owners),
            Rule::LowUtilization(rule) => utilization::spread_load(turn, rule),
            Rule::HighUtilization(rule) => utilization::pack_load(turn, rule),
            Rule::Spread(rule) => spread::run(turn, rule),
            Rule::Metrics => turn.note("metricsUtilization", "not judged: it goes by live metrics, and may evict more"),
        }
    }
    ledger.finish()
}
