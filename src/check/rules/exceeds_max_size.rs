//! `exceeds-max-size`

use std::collections::BTreeMap;

use super::{Rule, Scope};
use crate::check::words::listed;
use crate::check::{Finding, Severity};
use crate::cluster::GroupId;
use crate::judge::Judge;
use crate::judge::group::GroupNodes;
use crate::judge::packing::{self, hosts, most_nodes};
use crate::judge::workload::Workload;
use crate::model::resources::{NVIDIA_GPU, Resource};
use crate::model::words::counted;
use crate::model::workload::Kind;
use crate::scheduler::capacity;

pub static RULE: Rule = Rule {
    id: "exceeds-max-size",
    severity: Severity::Warning,
    summary: "The replicas do not fit within maximum sizes or cluster limits",
    help: "Even with every group that takes it at its maximum, and no other workload there, some replicas stay \
        Pending. The maximum of an HPA or a KEDA ScaledObject counts. Where each workload fits alone but those \
        that can go nowhere else do not fit together, the finding is on the group.",
    example: "
 kind: NodeGroup
 name: general
 instanceType: m5.large
-max: 2
+max: 10
 ---
 kind: Deployment
 metadata: {name: web}
 spec:
   replicas: 8
   template:
     spec:
       containers: [{name: main, resources: {requests: {cpu: 1}}}]
",
    flags: &[],
    scope: Scope::Cluster(check),
};

const COST: &str = "the bill can then grow by as many nodes";

fn check(judge: &Judge) -> Vec<Finding> {
    let (mut findings, mut by_hosts) = (Vec::new(), BTreeMap::<Vec<GroupId>, Vec<&Workload>>::new());
    for workload in &judge.workloads {
        let hosts = hosts(judge, workload);
        match alone(judge, workload, &hosts) {
            Some(finding) => findings.push(finding),
            None if hosts.is_empty() || workload.is_batch => {}
            None => by_hosts.entry(hosts).or_default().push(workload),
        }
    }
    for (hosts, workloads) in by_hosts.iter().filter(|(_, workloads)| workloads.len() > 1) {
        let is_new =
            |finding: &Finding| !findings.iter().any(|other| other.workload.is_none() && other.group == finding.group);
        findings.extend(together(judge, hosts, workloads).filter(is_new));
    }
    findings
}

fn alone(judge: &Judge, workload: &Workload, hosts: &[GroupId]) -> Option<Finding> {
    let wanted = u64::from(workload.most_replicas());
    let per_node = |group: &GroupNodes| packing::pods_per_node_of(judge, workload.first().class, group);
    // Pods that differ, as a StatefulSet's do by their volumes, may each need another zone.
    let nodes = |group: &GroupNodes| match &workload.pods[..] {
        [pod] => packing::most_nodes_for(judge, pod.class, group),
        _ => most_nodes(judge, group).0,
    };
    let (groups, mut room) = (hosts.iter().map(|id| &judge.groups[*id]), 0_u64);
    for group in groups.clone() {
        room = room.saturating_add(nodes(group) * per_node(group));
        if room >= wanted && judge.world.settings.limits.max_nodes == 0 {
            return None;
        }
    }
    let roomiest = groups.clone().max_by_key(|group| per_node(group))?;
    let total = Some(u64::from(judge.world.settings.limits.max_nodes) * per_node(roomiest))
        .filter(|total| (1..room).contains(total));
    let room = total.unwrap_or(room);
    if room >= wanted {
        return None;
    }
    let limit = total
        .map(|_| "--max-nodes-total".to_owned())
        .or_else(|| groups.clone().find_map(|group| most_nodes(judge, group).1));
    let ceiling = workload.ceiling.as_ref().filter(|ceiling| ceiling.value > workload.replicas);
    let said =
        format!("{} {wanted} replicas, and at most {room} fit", if ceiling.is_some() { "may scale to" } else { "has" });
    let sizes = listed(groups.map(|group| {
        format!("\"{}\" holds {} × {}", group.label, counted(nodes(group), "node"), counted(per_node(group), "pod"))
    }));
    let origin = ceiling.map(|ceiling| ceiling.origin.clone()).or_else(|| {
        let state = judge.cluster().workload(judge.cluster().find_workload(workload.kind, workload.id)?);
        Some(state.spec.origin.key("spec").key(if workload.kind == Kind::Job { "parallelism" } else { "replicas" }))
    });
    let (usable, zones) = packing::zone_share(judge, workload.first().class, roomiest);
    let needed = ((nodes(roomiest) + (wanted - room).div_ceil(per_node(roomiest))) * zones).div_ceil(usable);
    let advice = match limit {
        Some(limit) => format!("raise {limit}"),
        None if !roomiest.is_managed() => {
            format!("\"{}\" is not autoscaled: give it {needed} nodes, or let it scale to that many", roomiest.label)
        }
        None => {
            format!("raise the maximum size of \"{}\" to {needed}, and more if it has other workloads", roomiest.label)
        }
    };
    Some(
        Finding::on_workload(&RULE, workload, said)
            .in_group(roomiest)
            .because(sizes, origin)
            .advise(advice)
            .costing(COST),
    )
}

fn together(judge: &Judge, hosts: &[GroupId], workloads: &[&Workload]) -> Option<Finding> {
    let groups = || hosts.iter().map(|id| &judge.groups[*id]);
    let shortfall = |resource: Resource| {
        let requested = |workload: &&Workload| {
            i128::from(judge.cluster().spec(workload.first().class).requests.get(resource))
                * i128::from(workload.replicas)
        };
        let offered = |group: &GroupNodes| {
            let states = group.reals.iter().map(|node| judge.cluster().node(*node));
            let free = states.map(|state| {
                if state.node.doubts.resources.contains(&resource) { i64::MAX } else { capacity::free(state, resource) }
            });
            i128::from(free.max().unwrap_or(0)) * i128::from(most_nodes(judge, group).0)
        };
        let (needed, room): (i128, i128) = (workloads.iter().map(requested).sum(), groups().map(offered).sum());
        let amounts = [needed, room].map(|amount| i64::try_from(amount).unwrap_or(i64::MAX));
        let [asked, free] = amounts.map(|amount| resource.unit(&amounts).show(amount));
        (needed > room).then(|| format!("together they ask for {asked} of {resource}, and at most {free} is free"))
    };
    let text = [Resource::Cpu, Resource::Memory, *NVIDIA_GPU, Resource::Pods].into_iter().find_map(shortfall)?;
    let group = groups().next()?;
    let said = format!("is too small at its maximum for {}", listed(workloads.iter().map(|workload| workload.id)));
    let others = (hosts.len() > 1)
        .then(|| format!("that counts every group that takes them: {}", listed(groups().map(|group| group.label))));
    Some(
        Finding::on_group(&RULE, group, said)
            .because(text, [group.definition().origin.clone()])
            .note(others)
            .advise("raise the maximum size")
            .costing(COST),
    )
}
