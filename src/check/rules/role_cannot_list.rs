//! `role-cannot-list`

use super::watches::{WATCHES, Watch};
use super::{Rule, Scope};
use crate::check::{Finding, Severity};
use crate::input::surroundings::access::Access;
use crate::judge::Judge;
use crate::model::words::fold;
use crate::settings::version::Change;

pub static RULE: Rule = Rule {
    id: "role-cannot-list",
    severity: Severity::Error,
    summary: "The autoscaler's ClusterRole cannot list something that its version watches",
    help: "From 1.33 the autoscaler waits for every watch before its first loop, so one missing resource stops all \
        scaling while its pod looks healthy. Before that it runs as if there were none of them, and this is a warning. \
        The rule is silent unless the input has its Deployment, a binding, and every role that is bound to it.",
    example: r#"
 kind: NodeGroup
 name: general
 instanceType: m5.large
 min: 1
 ---
 kind: Deployment
 metadata: {name: cluster-autoscaler, namespace: kube-system}
 spec:
   template:
     spec:
       serviceAccountName: scaler
       containers: [{name: main, image: "cluster-autoscaler:v1.33.0"}]
 ---
 kind: ClusterRoleBinding
 metadata: {name: scaler}
 roleRef: {kind: ClusterRole, name: scaler}
 subjects: [{kind: ServiceAccount, name: scaler, namespace: kube-system}]
 ---
 kind: ClusterRole
 metadata: {name: scaler}
 rules:
 - {apiGroups: ["", apps, batch, policy], resources: ["*"], verbs: [list, watch]}
 - apiGroups: [storage.k8s.io]
-  resources: [storageclasses, csinodes, csidrivers, csistoragecapacities]
+  resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
   verbs: [list, watch]
"#,
    flags: &[],
    scope: Scope::Cluster(|judge| Vec::from_iter(check(judge))),
};

fn check(judge: &Judge) -> Option<Finding> {
    let account = judge.facts.access().find_map(|it| if let Access::Account(it) = it { Some(it) } else { None })?;
    let (mut roles, mut is_bound) = (Vec::new(), false);
    for access in judge.facts.access() {
        let Access::Binding(binding) = access else { continue };
        if !binding.names(account) && !binding.may_include(account) {
            continue;
        }
        is_bound |= binding.names(account);
        let role = judge.facts.access().find_map(|it| match it {
            Access::Role(role) if role.name == binding.role && !role.is_aggregated => Some(role),
            _ => None,
        });
        roles.push(role?);
    }
    let settings = &judge.world.settings;
    let is_version_known = judge.facts.autoscaler_version.is_some() || judge.facts.cluster_version.is_some();
    let is_allowed = |watch: &Watch| {
        ["list", "watch"].iter().all(|verb| roles.iter().any(|role| role.allows(verb, watch.group, watch.resource)))
    };
    let lacking: Vec<&Watch> = WATCHES.iter().filter(|watch| (watch.is_used)(settings) && !is_allowed(watch)).collect();
    if !is_bound || lacking.is_empty() {
        return None;
    }
    let names = lacking.iter().map(|watch| watch.resource).collect::<Vec<_>>().join(", ");
    let (role, version) = (roles[0], settings.version);
    let stops = is_version_known && version.has(Change::WaitsForWatches);
    let effect = if stops { "so it never reaches its first loop" } else { "so it acts as if there were none" };
    let mut finding = Finding::new(&RULE, &role.origin, format!("the autoscaler cannot list {names}, {effect}"))
        .because(
            format!("ClusterRole {} lacks list or watch on what {version} watches", role.name),
            [role.origin.clone()],
        );
    for watch in &lacking {
        finding = finding.about(watch.resource);
    }
    let rules = fold(lacking, |watch| watch.group).into_iter().map(|(group, watches)| {
        let resources = watches.iter().map(|watch| watch.resource).collect::<Vec<_>>().join(", ");
        format!("{{apiGroups: [\"{group}\"], resources: [{resources}], verbs: [get, list, watch]}}")
    });
    let finding =
        finding.advise(format!("add to the rules of {}: {}", role.name, rules.collect::<Vec<_>>().join(" and ")));
    let finding = finding.costing("the autoscaler may then read those objects in every namespace");
    Some(if stops { finding } else { finding.at_most(Severity::Warning) })
}
