//! A pod that should have been gone long ago is not waited for.

use super::{Context, Fate, Opinion, Subject};
use crate::model::pod::PodClass;
use crate::model::time::Time;

pub(super) fn rule(context: &Context<'_>, subject: &Subject<'_>) -> Opinion {
    if is_long_terminating(&subject.class.spec, subject.deleted, context.now) {
        Opinion::Settles(Fate::Stays)
    } else {
        Opinion::None
    }
}

pub fn is_long_terminating(pod: &PodClass, deleted: Option<Time>, now: Time) -> bool {
    deleted.is_some_and(|deleted| deleted + pod.grace_period + 30 < now)
}
