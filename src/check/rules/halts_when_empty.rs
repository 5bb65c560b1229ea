//! `halts-when-empty`

use super::{Rule, Scope};
use crate::check::{Finding, Severity};
use crate::input::surroundings::Surrounding;
use crate::judge::Judge;
use crate::judge::nodes::OnNodes;

pub static RULE: Rule = Rule {
    id: "halts-when-empty",
    severity: Severity::Warning,
    summary: "Every group can be empty, and the autoscaler will not scale up an empty cluster",
    help: "With --scale-up-from-zero=false the autoscaler does nothing while no node is Ready and uncordoned. The flag \
        is about the whole cluster, and not about one group. Nodes outside any group keep it going: declare them \
        under [[nodes]] in fromzero.toml.",
    example: "
 kind: NodeGroup
 name: main
 instanceType: m5.large
-min: 0
+min: 1
",
    flags: &["--scale-up-from-zero=false"],
    scope: Scope::Cluster(check),
};

fn check(judge: &Judge) -> Vec<Finding> {
    let Some(first) = judge.own_groups().next() else { return Vec::new() };
    if judge.world.settings.up.from_empty_cluster || !judge.own_groups().all(|group| group.is_cold()) {
        return Vec::new();
    }
    let gives_nodes = |it: &Surrounding| matches!(it, Surrounding::Providers(providers) if !providers.is_empty());
    let mut pods = judge.workloads.iter().flat_map(|workload| &workload.pods);
    if judge.facts.surroundings.iter().any(gives_nodes) || pods.any(|pod| pod.nodes != OnNodes::None) {
        return Vec::new();
    }
    let origin = &first.definition().origin;
    let finding = Finding::new(&RULE, origin, "once the last node is gone, no group scales up again".to_owned())
        .because("every group has a minimum size of 0, and --scale-up-from-zero is off", [origin.clone()])
        .advise("drop --scale-up-from-zero=false, or give one group a minimum size of 1")
        .costing("a node that is kept is billed even when idle");
    vec![finding]
}
