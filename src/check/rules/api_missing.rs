//! `api-missing`

use super::watches::watches_devices;
use super::{Rule, Scope, shared};
use crate::check::{Finding, Severity};
use crate::judge::Judge;
use crate::judge::group::GroupNodes;
use crate::settings::version::Change;

pub static RULE: Rule = Rule {
    id: "api-missing",
    severity: Severity::Error,
    summary: "The autoscaler's version needs an API that the cluster does not serve",
    help: "1.35 watches resource.k8s.io/v1, which a cluster has from 1.34, and never starts without it. 1.24 and older \
        read disruption budgets through policy/v1beta1, which a cluster loses in 1.25. The rule is silent unless both \
        versions are stated.",
    example: r#"
 kind: NodeGroup
 name: general
 instanceType: m5.large
 ---
 kind: Node
 metadata: {name: n1}
 status: {allocatable: {cpu: 2, pods: 29}, nodeInfo: {kubeletVersion: v1.32.4}}
 ---
 kind: Deployment
 metadata: {name: cluster-autoscaler}
 spec:
   template:
     spec:
-      containers: [{name: main, image: "cluster-autoscaler:v1.35.0"}]
+      containers: [{name: main, image: "cluster-autoscaler:v1.32.7"}]
"#,
    flags: &[],
    scope: Scope::Cluster(|judge| Vec::from_iter(check(judge))),
};

fn check(judge: &Judge) -> Option<Finding> {
    let (stated, cluster) = (judge.facts.autoscaler_version.as_ref()?, judge.facts.cluster_version.as_ref()?);
    // A service keeps its own autoscaler in step with the cluster, so --ca-version only asks how another would judge.
    let is_run_by_service =
        |group: &GroupNodes| group.provider().default_flags(std::slice::from_ref(group.definition())).is_some();
    if stated.file().is_none() && judge.own_groups().any(is_run_by_service) {
        return None;
    }
    let (settings, minor) = (&judge.world.settings, cluster.value);
    let version = settings.version;
    let never_starts = "it never reaches its first loop";
    let (api, served, effect) = if watches_devices(settings) && minor < 34 {
        ("resource.k8s.io/v1", "from 1.34", never_starts)
    } else if version.has(Change::WaitsForWatches) && minor < 24 {
        ("storage.k8s.io/v1 CSIStorageCapacity", "from 1.24", never_starts)
    } else if !version.has(Change::StableBudgetApi) && minor >= 25 {
        ("policy/v1beta1", "up to 1.24", "it sees no PodDisruptionBudget")
    } else {
        return None;
    };
    let message = format!("autoscaler {version} needs {api}, which a 1.{minor} cluster lacks, so {effect}");
    let finding = Finding::new(&RULE, stated, message)
        .because(format!("Kubernetes serves {api} {served}"), [stated.clone(), cluster.origin.clone()]);
    Some(finding.advise(format!("run the latest 1.{minor} release of the autoscaler")).costing(shared::COST_OF_VERSION))
}
