//! `safe-to-evict: "true"` overrides every rule after it.

use super::{Context, Fate, Opinion, Subject, pdb};
use crate::model::pod::SAFE_TO_EVICT;
use crate::settings::version::Change;

pub(super) fn rule(context: &Context<'_>, subject: &Subject<'_>) -> Opinion {
    if subject.class.spec.annotations.text(SAFE_TO_EVICT) != Some("true") {
        return Opinion::None;
    }
    if !context.settings.has(Change::DrainRuleOrder)
        && let Opinion::Blocks(block) = pdb::rule(context, subject)
    {
        return Opinion::Vetoes(block);
    }
    Opinion::Settles(Fate::Moves)
}
