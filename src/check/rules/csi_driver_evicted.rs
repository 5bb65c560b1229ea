//! `csi-driver-evicted`

use super::{Rule, Scope};
use crate::check::words::listed;
use crate::check::{Finding, Severity};
use crate::cluster::WorkloadState;
use crate::eviction::actuation::{band, is_evicted};
use crate::eviction::csi;
use crate::judge::Judge;
use crate::judge::fit::GroupOutcome;
use crate::judge::group::GroupNodes;
use crate::judge::workload::Workload;
use crate::model::pod::SAFE_TO_EVICT;

pub static RULE: Rule = Rule {
    id: "csi-driver-evicted",
    severity: Severity::Note,
    summary: "A scale-down evicts a CSI driver together with the pods that need it",
    help: "The autoscaler evicts DaemonSet pods along with the others. A pod whose driver has stopped first cannot \
        unmount its volume, and may hang in Terminating. Some drivers wait for that in a preStop hook. A driver is \
        matched to its volumes by name.",
    example: r#"
 kind: NodeGroup
 name: general
 instanceType: m5.large
 ---
 kind: DaemonSet
 metadata: {name: ebs-csi-node}
 spec:
   template:
+    metadata:
+      annotations: {cluster-autoscaler.kubernetes.io/enable-ds-eviction: "false"}
     spec:
       containers: [{name: main}]
 ---
 kind: Deployment
 metadata: {name: db}
 spec:
   template:
     spec:
       volumes: [{name: data, awsElasticBlockStore: {volumeID: vol-1}}]
       containers: [{name: main, resources: {requests: {cpu: 100m}}}]
"#,
    flags: &[],
    scope: Scope::Cluster(|judge| judge.cluster().workloads().filter_map(|(_, one)| check(judge, one)).collect()),
};

fn check(judge: &Judge, daemon: &WorkloadState) -> Option<Finding> {
    let (cluster, settings) = (judge.cluster(), &judge.world.settings);
    let (kind, id, driver) = (daemon.spec.kind, daemon.spec.id, cluster.spec(daemon.template));
    if !settings.down.enabled || !csi::is_driver(driver, id.name) || !is_evicted(settings, driver, true) {
        return None;
    }
    let shrinks = |group: &GroupNodes| group.can_grow() && driver.targets(&group.real[0]);
    let is_left_without = |workload: &&Workload| {
        let pod = cluster.spec(workload.first().class);
        csi::serves(cluster, id.name, pod)
            && is_evicted(settings, pod, true)
            && !matches!(pod.annotations.text(SAFE_TO_EVICT), Some("false" | "on-completion"))
            && band(settings, driver.priority) <= band(settings, pod.priority)
            && workload.first().groups(judge, GroupOutcome::may_host).any(shrinks)
    };
    let users = listed(judge.workloads.iter().filter(is_left_without).map(|workload| workload.id));
    if users.is_empty() {
        return None;
    }
    let origin = daemon.spec.origin.keys("metadata.name");
    let finding =
        Finding::new(&RULE, &origin, format!("{kind} {id} is evicted with the pods whose volumes it unmounts"))
            .because(format!("without it, {users} may hang in Terminating"), [origin.clone()])
            .advise(csi::WAY_OUT);
    Some(Finding { workload: Some((kind, id)), ..finding })
}
