//! The drain rules, by upstream's names and in its order. A pod's first decisive rule settles it.

mod daemon_set;
mod local_storage;
pub(super) mod long_terminating;
mod mirror;
mod not_safe_to_evict;
mod on_completion;
mod pdb;
mod replica_count;
mod replicated;
mod safe_to_evict;
mod system;

use super::{Reason, Spent};
use crate::cluster::{ClassState, Cluster};
use crate::model::pod::{PodClass, SAFE_TO_EVICT};
use crate::model::time::Time;
use crate::settings::Settings;
use crate::settings::version::Change;
use crate::source::Origin;

pub struct Context<'a> {
    pub cluster: &'a Cluster,
    pub settings: &'a Settings,
    pub now: Time,
    pub spent: &'a Spent,
}

/// A pod on a node. Finished pods never get here: the autoscaler does not see them.
pub struct Subject<'a> {
    pub class: &'a ClassState,
    pub created: Option<Time>,
    pub deleted: Option<Time>,
}

impl Subject<'_> {
    /// Whether the rules say the same of each pod of its class that is not terminating, while its budgets last.
    /// In kube-system a pod's age counts.
    pub(super) fn speaks_for_its_class(&self) -> bool {
        self.deleted.is_none() && self.class.spec.namespace != system::NAMESPACE
    }
}

#[derive(Clone, Debug)]
pub struct Block {
    pub reason: Reason,
    pub detail: String,
    pub origin: Origin,
    /// The narrowest way out, and what it costs.
    pub fix: String,
}

/// What becomes of a pod if its node goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Moves,
    /// It ends with the node.
    Stays,
    /// The node waits for it to end.
    Finishes,
}

enum Opinion {
    None,
    Settles(Fate),
    Blocks(Block),
    /// A block after which no other rule applies.
    Vetoes(Block),
}

type Rule = fn(&Context<'_>, &Subject<'_>) -> Opinion;

const RULES: [Rule; 11] = [
    mirror::rule,
    long_terminating::rule,
    replica_count::rule,
    daemon_set::rule,
    safe_to_evict::rule,
    on_completion::rule,
    replicated::rule,
    system::rule,
    not_safe_to_evict::rule,
    local_storage::rule,
    pdb::rule,
];

/// Upstream stops at the first block. We go on, to find those that would follow once it is lifted.
pub fn judge(context: &Context<'_>, subject: &Subject<'_>) -> (Fate, Vec<Block>) {
    let mut blocks = Vec::new();
    let fate = RULES.iter().find_map(|rule| match rule(context, subject) {
        Opinion::None => None,
        Opinion::Settles(fate) => Some(fate),
        Opinion::Blocks(block) => {
            blocks.push(block);
            None
        }
        Opinion::Vetoes(block) => {
            blocks.push(block);
            Some(Fate::Moves)
        }
    });
    if !context.settings.has(Change::DrainRuleOrder) {
        blocks.sort_by_key(|block| {
            [Reason::NotSafeToEvictAnnotation, Reason::NotEnoughPdb].iter().position(|late| *late == block.reason)
        });
    }
    (fate.unwrap_or(Fate::Moves), blocks)
}

/// Whether the pod's author has asked for it to stay, if only by a label or in a spelling that does nothing. No way out
/// may then be to mark it safe to evict.
pub fn is_meant_to_stay(pod: &PodClass) -> bool {
    let mark = pod.annotations.text(SAFE_TO_EVICT).or_else(|| pod.labels.text(SAFE_TO_EVICT));
    mark.is_some_and(|mark| !mark.eq_ignore_ascii_case("true"))
}

fn blocks(reason: Reason, detail: impl Into<String>, origin: Origin, fix: impl Into<String>) -> Opinion {
    Opinion::Blocks(Block { reason, detail: detail.into(), origin, fix: fix.into() })
}
