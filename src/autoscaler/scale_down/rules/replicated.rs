//! Something must bring the pod back.

use super::{Context, Opinion, Reason, Subject, blocks, is_meant_to_stay};
use crate::model::pod::SAFE_TO_EVICT;
use crate::model::workload::Kind;
use crate::settings::version::Change;

pub(super) fn rule(context: &Context<'_>, subject: &Subject<'_>) -> Opinion {
    let pod = &subject.class.spec;
    let detail = match pod.owner.map(|owner| owner.kind) {
        Some(Kind::ReplicaSet | Kind::ReplicationController | Kind::StatefulSet | Kind::Job) => return Opinion::None,
        Some(_) if !context.settings.down.skip_custom_controller_pods => return Opinion::None,
        Some(kind) => format!("its controller is a {kind}, which the autoscaler does not know"),
        None => "it has no controller to bring it back".to_owned(),
    };
    let fix = match (pod.owner, is_meant_to_stay(pod)) {
        (None, true) => "run it under a Job or a Deployment, which starts it afresh after an eviction".to_owned(),
        (None, false) => {
            format!("annotate the pod {SAFE_TO_EVICT}: \"true\", which lets a scale-down kill it for good")
        }
        (Some(_), true) if context.settings.has(Change::CustomControllerFlag) => {
            "start the autoscaler with --skip-nodes-with-custom-controller-pods=false, which lets it evict the pods of \
             every such controller"
                .to_owned()
        }
        (Some(_), true) => "delete the pod once its work is done".to_owned(),
        (Some(_), false) => {
            format!("annotate the pod {SAFE_TO_EVICT}: \"true\", which lets a scale-down kill it mid-run")
        }
    };
    blocks(Reason::NotReplicated, detail, pod.origin.keys("metadata.ownerReferences"), fix)
}
