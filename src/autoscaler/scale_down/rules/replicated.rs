//! Something must bring the pod back.

use super::{Context, Opinion, Reason, Subject, blocks};
use crate::model::pod::SAFE_TO_EVICT;
use crate::model::workload::Kind;

pub(super) fn rule(context: &Context<'_>, subject: &Subject<'_>) -> Opinion {
    let pod = &subject.class.spec;
    let detail = match pod.owner.map(|owner| owner.kind) {
        Some(Kind::ReplicaSet | Kind::ReplicationController | Kind::StatefulSet | Kind::Job) => return Opinion::None,
        Some(_) if !context.settings.down.skip_custom_controller_pods => return Opinion::None,
        Some(kind) => format!("its controller is a {kind}, which the autoscaler does not know"),
        None => "it has no controller to bring it back".to_owned(),
    };
    blocks(
        Reason::NotReplicated,
        detail,
        pod.origin.keys("metadata.ownerReferences"),
        format!("annotate the pod {SAFE_TO_EVICT}: \"true\""),
    )
}
