//! The way out of a scheduler's refusal, and what it costs.

use crate::cluster::{ClassId, Cluster, NodeId, NodeState};
use crate::model::resources::Resource;
use crate::model::words::fold;
use crate::scheduler::{Cause, Clause, Plugin, Probe, Verdict};

/// A step for each thing that stands in the way. All of them are needed. None where nothing does.
pub fn of(verdict: &Verdict) -> Option<String> {
    let steps = verdict.failures.iter().flat_map(|failure| failure.clauses.iter().map(|one| step(failure.plugin, one)));
    let steps: Vec<String> = fold(steps, String::clone).into_iter().map(|(step, _)| step).collect();
    if steps.is_empty() { None } else { Some(steps.join("; and ")) }
}

fn step(plugin: Plugin, clause: &Clause) -> String {
    match (plugin, &clause.cause) {
        (_, Cause::Taint(taint)) => format!("tolerate {taint}, which lets the pod onto nodes that were set aside"),
        (_, Cause::Resource { resource: Resource::Pods, .. }) => {
            "raise the nodes' limit on pods, which takes new nodes".to_owned()
        }
        (_, Cause::Resource { resource, free: 0, .. }) => format!("pay for nodes that have {resource} to spare"),
        (_, Cause::Resource { resource, .. }) => {
            format!("ask for less {resource}, if the pod can run on less, or pay for larger nodes")
        }
        (Plugin::NodeAffinity, _) => {
            "add nodes that have the labels that the pod selects, or loosen its selector and let it run elsewhere"
                .into()
        }
        (Plugin::PodTopologySpread, Cause::Label(wanted)) => {
            format!(
                "give the nodes the label {}, which takes new nodes, or spread over a label that they have",
                wanted.key
            )
        }
        (Plugin::PodTopologySpread, _) => LOOSEN_SPREAD.to_owned(),
        (Plugin::InterPodAffinity, _) => {
            "make the pod affinity or anti-affinity preferred, which the scheduler may then break".to_owned()
        }
        (Plugin::NodePorts, _) => "drop the hostPort, and reach the pod through a Service instead".to_owned(),
        (Plugin::VolumeBinding | Plugin::VolumeZone, _) => {
            "see that its claims bind and that there are nodes where its volumes are; to move a volume, its data must \
             be copied"
                .to_owned()
        }
        (Plugin::VolumeRestrictions, _) => "give each pod a volume of its own, and so data of its own".to_owned(),
        (Plugin::NodeVolumeLimits, _) => "pay for more nodes, or for a type that attaches more volumes".to_owned(),
        (Plugin::NodeUnschedulable, _) => "uncordon the node, which opens it to every pod".to_owned(),
        (Plugin::NodeName, _) => "remove spec.nodeName, and let the scheduler choose".to_owned(),
        (Plugin::DynamicResources, _) => "pay for nodes that have the devices, or claim fewer".to_owned(),
        _ => "pay for nodes that have what the pod asks for, or ask for less".to_owned(),
    }
}

const LOOSEN_SPREAD: &str =
    "raise maxSkew or set whenUnsatisfiable: ScheduleAnyway, which lets replicas bunch together";

/// For replicas that keep one another Pending.
pub const FOR_REPLICAS: &str = "pay for a group in each zone or domain that they need, or make the rule that keeps them \
    apart a preference, which lets one failure take several replicas";

/// For a pod that cannot leave its node. `verdict` is that of the nearest other node.
pub fn of_move(
    cluster: &Cluster,
    probe: &Probe<'_>,
    class: ClassId,
    leaving: NodeId,
    verdict: &Verdict,
) -> Option<String> {
    let is_only_spread = matches!(&verdict.failures[..], [only] if only.plugin == Plugin::PodTopologySpread);
    if is_only_spread && counts_closed_nodes(cluster, probe, class, leaving) {
        return Some(
            "set nodeTaintsPolicy: Honor on the spread, so that a node being drained no longer counts as an empty \
             domain; the replicas then share fewer nodes"
                .to_owned(),
        );
    }
    of(verdict)
}

/// Whether the only empty domains of one of the pod's spreads are those that taints close to it.
fn counts_closed_nodes(cluster: &Cluster, probe: &Probe<'_>, class: ClassId, leaving: NodeId) -> bool {
    let class = cluster.class(class);
    class.spec.spread.iter().zip(&class.links.spread).any(|(spread, counter)| {
        let Some(counter) = counter.map(|id| cluster.topology().counter(id)) else { return false };
        let is_empty = |state: &&NodeState| {
            state.node.labels.get(spread.term.topology_key).is_some_and(|domain| counter.matching.get(domain) == 0)
                && (!spread.honor_affinity || probe.passes(Plugin::NodeAffinity, state))
        };
        let mut empty = cluster.nodes().filter(is_empty).peekable();
        !spread.honor_taints
            && empty.peek().is_some()
            && empty.all(|state| state.id == leaving || !probe.passes(Plugin::TaintToleration, state))
    })
}
