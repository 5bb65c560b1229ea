//! `daemonset-does-not-fit`

use std::collections::BTreeMap;

use super::{Rule, Scope, shared};
use crate::analysis::check::site::Site;
use crate::analysis::check::words::listed;
use crate::analysis::check::{Finding, Scene, Severity};
use crate::cluster::ClassId;
use crate::scheduler::{Plugin, Verdict};

pub static RULE: Rule = Rule {
    id: "daemonset-does-not-fit",
    severity: Severity::Error,
    summary: "A DaemonSet pod has no room on a node that it targets",
    help: "A DaemonSet's pod can go only on its own node, so no scale-up helps it. The rule looks at the nodes in the \
        input, where a pod that can preempt others counts as fitting, and at each group's new node beside the \
        other DaemonSets. It is a warning if it rests on an estimate or holds for only some instance types.",
    example: "
 kind: NodeGroup
 name: small
 instanceType: t3.small
 ---
 kind: DaemonSet
 metadata: {name: agent}
 spec:
   template:
     spec:
-      containers: [{name: main, resources: {requests: {memory: 3Gi}}}]
+      containers: [{name: main, resources: {requests: {memory: 300Mi}}}]
",
    flags: &[],
    scope: Scope::Cluster(check),
};

/// A node, or a group's new node, that refuses a DaemonSet's pod.
struct Refusal<'a> {
    node: String,
    site: Option<&'a Site>,
    verdict: &'a Verdict,
    is_certain: bool,
}

fn check(scene: &Scene) -> Vec<Finding> {
    let (cluster, mut refusals) = (scene.cluster(), BTreeMap::<_, (ClassId, Vec<Refusal<'_>>)>::new());
    let mut add = |class: ClassId, refusal| {
        refusals.entry(cluster.subject_of_class(class)).or_insert((class, Vec::new())).1.push(refusal);
    };
    for site in scene.own_sites().filter(|site| site.group.max > 0) {
        for (class, _, verdict) in site.unseated.iter().filter(|(.., verdict)| lacks_room(verdict)) {
            let refusing =
                site.unseated.iter().filter(|(other, _, verdict)| other == class && verdict.fits == Some(false));
            let is_certain = refusing.count() == site.reals.len();
            add(*class, Refusal { node: shared::real_node_of(site), site: Some(site), verdict, is_certain });
        }
    }
    for stuck in scene.stuck_daemons.iter().filter(|stuck| lacks_room(&stuck.verdict)) {
        let node = format!("node {}", stuck.node);
        add(stuck.class, Refusal { node, site: None, verdict: &stuck.verdict, is_certain: true });
    }
    let finding = |((kind, id), (class, mut refusals)): (_, (ClassId, Vec<Refusal<'_>>))| {
        refusals.dedup_by(|a, b| a.node == b.node);
        refusals.sort_by_key(|refusal| !refusal.is_certain);
        let (first, pod) = (&refusals[0], cluster.spec(class));
        let origin =
            cluster.find_workload(kind, id).map_or(&pod.origin, |workload| &cluster.workload(workload).spec.origin);
        let message = format!("{kind} {id} does not fit on {}", listed(refusals.iter().map(|refusal| &refusal.node)));
        let mut finding = Finding::new(&RULE, &origin.keys("metadata.name"), message);
        (finding.workload, finding.group) = (Some((kind, id)), first.site.map(|site| site.group.name));
        let advice = match first.site {
            Some(_) => "lower its requests, use a larger instance type, or keep it off these nodes",
            None => "give it a priority class above the node's other pods, such as system-node-critical",
        };
        shared::with_failures(finding, first.verdict, &first.node)
            .at_most(if first.is_certain { Severity::Error } else { Severity::Warning })
            .note(first.site.and_then(|site| shared::assumption(scene, site, first.verdict)))
            .advise(advice)
    };
    refusals.into_iter().map(finding).collect()
}

fn lacks_room(verdict: &Verdict) -> bool {
    verdict.failures.iter().any(|failure| matches!(failure.plugin, Plugin::NodeResourcesFit | Plugin::NodePorts))
}
