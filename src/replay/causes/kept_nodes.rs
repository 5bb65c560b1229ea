//! Why nodes did not go. Most clusters always have some that cannot, so this is the answer only where nothing else is.

use std::collections::BTreeMap;

use super::inquiry::{Inquiry, at_record, is_unsettled};
use crate::input::recordings::fact::{Fact, Hold, Obstacle, Record};
use crate::model::time::{Seconds, duration};
use crate::model::words::{counted, fold};
use crate::replay::report::{Cause, CauseKind};
use crate::source::Sym;

/// The last thing that the log says of a node.
#[derive(Clone, Copy)]
enum Stay {
    Held(Hold),
    Unneeded(Seconds),
    Ungrouped,
}

impl Stay {
    /// Blockers come first, since they are what can be mended.
    fn order(self) -> u8 {
        match self {
            Self::Held(Hold::Pod(..)) => 0,
            Self::Held(Hold::NoPlace | Hold::Annotation) => 1,
            Self::Held(Hold::MinSize | Hold::Utilization(_)) | Self::Unneeded(_) => 2,
            Self::Ungrouped => 3,
        }
    }

    /// The reason, and the fix.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Held(Hold::Pod(obstacle, _)) => of_obstacle(obstacle),
            Self::Held(Hold::NoPlace) => (
                "its pods fit on no other node",
                "run fromzero drain on the output of kubectl get nodes,pods,pdb -A -o json, which names the clause",
            ),
            Self::Held(Hold::Annotation) => (
                "it is annotated against scale-down",
                "remove the annotation cluster-autoscaler.kubernetes.io/scale-down-disabled",
            ),
            Self::Held(Hold::MinSize) => ("its group or the cluster is at its minimum size", "lower that minimum"),
            Self::Held(Hold::Utilization(_)) => (
                "its pods request more than the utilisation threshold",
                "lower their requests, raise --scale-down-utilization-threshold, or set --ignore-daemonsets-utilization",
            ),
            Self::Unneeded(_) => (
                "it is unneeded, and its waiting time or the pause after a scale-up is not over",
                "wait, or lower --scale-down-unneeded-time and --scale-down-delay-after-add",
            ),
            Self::Ungrouped => (
                "it is in no group that the autoscaler knows",
                "if it should scale, make the discovery flag match its group, and check the node's providerID",
            ),
        }
    }

    fn detail(self, node: Sym) -> String {
        match self {
            Self::Held(Hold::Pod(_, pod)) if pod.namespace.is_empty() => format!("{node}: pod {}", pod.name),
            Self::Held(Hold::Pod(_, pod)) => format!("{node}: pod {pod}"),
            Self::Held(Hold::Utilization(share)) => format!("{node}: {:.0}% requested", share * 100.0),
            Self::Unneeded(length) => format!("{node}: unneeded for {}", duration(length)),
            _ => node.to_string(),
        }
    }
}

fn of_obstacle(obstacle: Obstacle) -> (&'static str, &'static str) {
    match obstacle {
        Obstacle::Budget => {
            ("a pod's disruption budget allows no eviction", "loosen the PodDisruptionBudget, or add replicas")
        }
        Obstacle::NotReplicated => (
            "it runs a pod that has no controller",
            "give the pod a controller, or annotate it cluster-autoscaler.kubernetes.io/safe-to-evict: \"true\"",
        ),
        Obstacle::Annotation => (
            "a pod is annotated as not safe to evict",
            "remove cluster-autoscaler.kubernetes.io/safe-to-evict: \"false\" from the pod, if it may be evicted",
        ),
        Obstacle::LocalStorage => (
            "a pod has local storage",
            "annotate the pod cluster-autoscaler.kubernetes.io/safe-to-evict: \"true\", or set \
             --skip-nodes-with-local-storage=false",
        ),
        Obstacle::System => (
            "it runs a kube-system pod that has no disruption budget",
            "give the pod a PodDisruptionBudget, or set --skip-nodes-with-system-pods=false",
        ),
        Obstacle::FewReplicas => {
            ("a pod's controller has too few replicas", "add replicas, or lower --min-replica-count")
        }
        Obstacle::NoController => ("a pod's controller is gone", "delete the pod"),
    }
}

pub(super) fn find(inquiry: &Inquiry<'_>, earlier: &[Cause]) -> Vec<Cause> {
    if earlier.iter().any(|cause| cause.kind != CauseKind::CannotList) || inquiry.waits.iter().any(is_unsettled) {
        return Vec::new();
    }
    let (mut stays, mut unnamed) = (BTreeMap::<Sym, (Stay, &Record)>::new(), None);
    for record in inquiry.recent() {
        match record.fact {
            Fact::Kept { node, hold } => _ = stays.insert(node, (Stay::Held(hold), record)),
            Fact::Unneeded { node, length } => _ = stays.insert(node, (Stay::Unneeded(length), record)),
            Fact::Ungrouped(node) => _ = stays.insert(node, (Stay::Ungrouped, record)),
            Fact::Removable(node) | Fact::Removing { node, .. } | Fact::NodeGone { node, .. } => {
                _ = stays.remove(&node)
            }
            Fact::Unremovable(count) => unnamed = Some((count, record)),
            _ => {}
        }
    }
    let mut stays = Vec::from_iter(stays);
    stays.sort_by_key(|(_, (stay, _))| stay.order());
    let has_reasons = stays.iter().any(|(_, (stay, _))| stay.order() <= 1);
    let mut causes = Vec::new();
    if let Some((count, record)) = unnamed
        && !has_reasons
    {
        let summary = format!("the autoscaler keeps {} for a reason that it logged earlier", counted(count, "node"));
        let mut cause = Cause::new(CauseKind::NodeKept, None, summary);
        cause.details.push(at_record(record, "it looks at such a node again only every five minutes".to_owned()));
        cause.fixes.push("give more than five minutes of its log, at --v=4".to_owned());
        causes.push(cause);
    }
    for (_, alike) in fold(stays, |(_, (stay, _))| stay.words()) {
        let (reason, fix) = alike[0].1.0.words();
        let summary = match &alike[..] {
            [(node, _)] => format!("the autoscaler keeps node {node}: {reason}"),
            _ => format!("the autoscaler keeps {} nodes, each because {reason}", alike.len()),
        };
        let details = alike.iter().map(|(node, (stay, record))| at_record(record, stay.detail(*node))).collect();
        causes.push(Cause { details, fixes: vec![fix.to_owned()], ..Cause::new(CauseKind::NodeKept, None, summary) });
    }
    causes
}
