//! `version-skew`

use super::{Rule, Scope, shared};
use crate::check::{Finding, Severity};
use crate::judge::Judge;
use crate::settings::version::Version;

pub static RULE: Rule = Rule {
    id: "version-skew",
    severity: Severity::Warning,
    summary: "The autoscaler's minor version differs from the cluster's",
    help: "The autoscaler embeds the scheduler of its own minor version, so with another its verdicts can differ from \
        the cluster's. The cluster's version comes from Terraform, the AWS CLI or fromzero.toml, or else from its \
        newest node. The rule is silent unless both versions are stated.",
    example: r#"
 kind: NodeGroup
 name: general
 instanceType: m5.large
 ---
 kind: Node
 metadata: {name: n1}
 status: {allocatable: {cpu: 2, pods: 29}, nodeInfo: {kubeletVersion: v1.33.4}}
 ---
 kind: Deployment
 metadata: {name: cluster-autoscaler}
 spec:
   template:
     spec:
-      containers: [{name: main, image: "cluster-autoscaler:v1.30.7"}]
+      containers: [{name: main, image: "cluster-autoscaler:v1.33.0"}]
"#,
    flags: &[],
    scope: Scope::Cluster(check),
};

fn check(judge: &Judge) -> Vec<Finding> {
    let (Some(stated), Some(cluster)) = (&judge.facts.autoscaler_version, &judge.facts.cluster_version) else {
        return Vec::new();
    };
    let (version, minor) = (judge.world.settings.version, cluster.value);
    // An autoscaler that is older than those we model is taken for the oldest of them.
    if version.minor() == minor.max(Version::OLDEST.minor()) {
        return Vec::new();
    }
    let finding = Finding::new(&RULE, stated, format!("the autoscaler is {version}, and the cluster is 1.{minor}"))
        .because(
            format!("the autoscaler simulates the scheduler of {version}"),
            [stated.clone(), cluster.origin.clone()],
        );
    vec![finding.advise(format!("run the latest 1.{minor} release of the autoscaler")).costing(shared::COST_OF_VERSION)]
}
