//! A DaemonSet pod needs no other node.

use super::{Context, Fate, Opinion, Subject};

pub(super) fn rule(_: &Context<'_>, subject: &Subject<'_>) -> Opinion {
    if subject.class.spec.is_daemon() { Opinion::Settles(Fate::Stays) } else { Opinion::None }
}
