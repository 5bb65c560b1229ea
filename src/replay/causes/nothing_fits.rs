//! No group's real node would take the pod.

use crate::analysis::explain::GroupVerdict;
use crate::model::workload::Id;
use crate::replay::report::{Cause, CauseKind};

pub(in crate::replay) fn cause(workload: Id, groups: &[GroupVerdict]) -> Cause {
    let summary = "got no node because no group's node fits it".to_owned();
    let mut cause = Cause::new(CauseKind::NothingFits, Some(workload), summary);
    if let Some(nearest) = groups.iter().min_by_key(|group| group.real.distance()) {
        cause.fixes.push(format!(
            "change what it asks for, or add a group that offers it; the nearest miss is group {}",
            nearest.name
        ));
    }
    cause
}
