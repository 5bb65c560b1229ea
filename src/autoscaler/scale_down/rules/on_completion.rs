//! `safe-to-evict: on-completion`: the pod is not moved, and its node waits for it.

use super::{Context, Fate, Opinion, Subject};
use crate::model::pod::SAFE_TO_EVICT;
use crate::settings::version::Change;

pub(super) fn rule(context: &Context<'_>, subject: &Subject<'_>) -> Opinion {
    let asks = subject.class.spec.annotations.text(SAFE_TO_EVICT) == Some("on-completion");
    if asks && context.settings.has(Change::OnCompletion) { Opinion::Settles(Fate::Finishes) } else { Opinion::None }
}
