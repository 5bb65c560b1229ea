//! What every provider needs to build a node.

use crate::model::group::NodeGroup;
use crate::model::labels;
use crate::model::node::{Fact, Node};
use crate::model::taint::{self, Taint};
use crate::source::{Origin, Sym};

/// The domains under which device plugins, feature discovery and drivers label a node after it has joined.
const AGENT_DOMAINS: &[&str] = &[
    "nvidia.com",
    "amd.com",
    "habana.ai",
    "intel.com",
    "feature.node.kubernetes.io",
    "csi.aws.com",
    "topology.k8s.aws",
    "vpc.amazonaws.com",
    "neuron.amazonaws.com",
    "bottlerocket.aws",
];

/// Taints that tell of a node's state, and that the next node will not have.
const PASSING_TAINTS: &[&str] = &[
    taint::TO_BE_DELETED,
    taint::DELETION_CANDIDATE,
    "NodeWithImpairedVolumes",
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "aws-node-termination-handler/",
    "cloud.google.com/impending-node-termination",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
];

/// Whether an agent may add this label after boot, so that user data cannot rule it out.
pub fn is_agent_label(key: &str) -> bool {
    let Some((domain, _)) = key.split_once('/') else { return false };
    AGENT_DOMAINS.iter().any(|agent| domain.strip_suffix(agent).is_some_and(|sub| sub.is_empty() || sub.ends_with('.')))
}

pub(super) fn blank_template(group: &NodeGroup) -> Node {
    blank(group, format!("template-node-for-{}", group.name).into())
}

pub(super) fn blank_real(group: &NodeGroup) -> Node {
    blank(group, format!("{}-new", group.name).into())
}

fn blank(group: &NodeGroup, name: Sym) -> Node {
    Node { name, cloud: group.cloud(), ready: true, origin: group.origin.clone(), ..Node::default() }
}

pub(super) fn each_or_unknown<T>(known: &[T]) -> impl Iterator<Item = Option<&T>> {
    known.iter().map(Some).chain(known.is_empty().then_some(None))
}

/// The taints of a node that the next one of its group will have too.
pub(super) fn lasting_taints(member: &Node) -> impl Iterator<Item = (Taint, Origin)> {
    let lasts = |taint: &&Taint| !PASSING_TAINTS.iter().any(|passing| taint.key.starts_with(passing));
    member.taints.iter().filter(lasts).map(|one| (*one, member.origin_of(Fact::Taint(*one))))
}

/// Makes a deprecated label say what its stable twin says, or be as unknown.
pub(super) fn copy_label(node: &mut Node, from: Sym, to: Sym) {
    match node.labels.get(from) {
        Some(value) => node.set_label(to, value, &node.origin_of(Fact::Label(from))),
        None => {
            node.labels.remove(to);
            node.doubts.label_values.push(to);
        }
    }
}

/// The older names that a node still carries beside the stable ones.
pub(super) fn add_beta_labels(node: &mut Node) {
    for (stable, twin) in [
        (&labels::ZONE, &labels::BETA_ZONE),
        (&labels::REGION, &labels::BETA_REGION),
        (&labels::INSTANCE_TYPE, &labels::BETA_INSTANCE_TYPE),
        (&labels::ARCH, &labels::BETA_ARCH),
        (&labels::OS, &labels::BETA_OS),
    ] {
        copy_label(node, **stable, **twin);
    }
}

pub(super) fn set_or_doubt(node: &mut Node, key: Sym, value: Option<(Sym, &Origin)>) {
    match value {
        Some((value, origin)) => node.set_label(key, value, origin),
        None if node.labels.get(key).is_none() => node.doubts.label_values.push(key),
        None => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_owns_its_domain_and_subdomains() {
        assert!(["nvidia.com/gpu.present", "topology.ebs.csi.aws.com/zone"].into_iter().all(is_agent_label));
        assert!(!["notnvidia.com/gpu", "nvidia.com", "k8s.amazonaws.com/accelerator"].into_iter().any(is_agent_label));
    }
}
