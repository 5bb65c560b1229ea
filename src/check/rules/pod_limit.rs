//! `pod-limit`

use super::{Rule, Scope};
use crate::check::{Finding, Severity};
use crate::judge::Judge;
use crate::judge::group::GroupNodes;
use crate::model::labels::INSTANCE_TYPE;
use crate::model::node::{Fact, TEMPLATE_PODS};
use crate::model::resources::{NVIDIA_GPU, Resource};
use crate::model::words::counted;
use crate::scheduler::capacity;

pub static RULE: Rule = Rule {
    id: "pod-limit",
    severity: Severity::Warning,
    summary: "Nodes run out of pod slots before cpu or memory",
    help: "The VPC CNI gives each instance type a small number of pod addresses, while the template allows 110. The \
        workloads that the group takes would need more nodes for their number than for their requests, so the \
        autoscaler's first estimate is too low and the nodes stay mostly idle.",
    example: "
 kind: NodeGroup
 name: small
 instanceType: t3.medium
+maxPods: 110
 ---
 kind: Deployment
 metadata: {name: tiny}
 spec:
   replicas: 40
   template:
     spec:
       containers: [{name: main, resources: {requests: {cpu: 10m}}}]
",
    flags: &[],
    scope: Scope::Group(check),
};

const COST: &str = "only new nodes get the higher limit, so the old ones must be drained";

fn check(judge: &Judge, group: &GroupNodes) -> Option<Finding> {
    let (state, real) = (judge.cluster().node(group.reals[0]), &group.real[0]);
    let resources = [Resource::Pods, Resource::Cpu, Resource::Memory, *NVIDIA_GPU];
    if resources.iter().any(|resource| real.doubts.resources.contains(resource)) {
        return None;
    }
    let (mut totals, mut apart) = ([0_u128; 4], 1);
    for workload in judge.workloads.iter().filter(|workload| workload.first().by_group[group.id].may_host()) {
        let (pod, replicas) = (judge.cluster().spec(workload.first().class), u128::from(workload.replicas));
        totals
            .iter_mut()
            .zip(resources)
            .for_each(|(total, resource)| *total += pod.requests.get(resource).max(0) as u128 * replicas);
        apart = apart.max(if capacity::is_solitary(pod) { replicas } else { 0 });
    }
    let nodes = |at: usize| totals[at].div_ceil(capacity::free(state, resources[at]).max(1) as u128);
    let (by_count, by_size) = (nodes(0), nodes(1).max(nodes(2)).max(nodes(3)).max(apart));
    // The kubelet's own limit is the one that the template has, and no instance type lifts it.
    let limit = real.allocatable.get(Resource::Pods);
    if by_count <= by_size.max(group.min.into()) || limit >= TEMPLATE_PODS {
        return None;
    }
    let text = format!(
        "a node holds {limit} pods, {} of them DaemonSet pods, so {} need {by_count} nodes where their requests need {by_size}",
        state.residents.len(),
        counted(totals[0], "pod"),
    );
    let finding = Finding::on_group(&RULE, group, "reaches its pod limit before its cpu or memory")
        .because(text, [real.origin_of(Fact::Resource(Resource::Pods)), real.origin_of(Fact::Label(*INSTANCE_TYPE))]);
    if group.definition().machine.cni.prefix_delegation {
        let note =
            "prefix delegation is on, but it raises no limit on a group made before it, or on an image of your own";
        return Some(
            finding.note(note.to_owned()).advise("replace the group, or raise max pods in its user data").costing(COST),
        );
    }
    Some(
        finding
            .advise("turn on prefix delegation and raise max pods, or use a type with more network interfaces")
            .costing(COST),
    )
}
