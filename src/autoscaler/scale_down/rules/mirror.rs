//! A static pod belongs to its node.

use super::{Context, Fate, Opinion, Subject};

pub(super) fn rule(_: &Context<'_>, subject: &Subject<'_>) -> Opinion {
    if subject.class.spec.is_mirror() { Opinion::Settles(Fate::Stays) } else { Opinion::None }
}
