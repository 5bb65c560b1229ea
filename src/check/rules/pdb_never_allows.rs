//! `pdb-never-allows`

use rustc_hash::FxHashMap;

use super::{Rule, Scope};
use crate::check::fix::{Fix, Syntax};
use crate::check::words::listed;
use crate::check::{Finding, Severity, fixes};
use crate::cluster::BudgetId;
use crate::judge::Judge;
use crate::judge::workload::Workload;
use crate::model::budget::{self, Budget, Share};
use crate::model::words::counted;
use crate::model::workload::Kind;

pub static RULE: Rule = Rule {
    id: "pdb-never-allows",
    severity: Severity::Warning,
    summary: "A PodDisruptionBudget can never permit an eviction",
    help: "With every replica Ready the budget still has none to spare, so neither scale-down nor an upgrade can \
        drain those nodes. The maximum of an HPA counts as the number of replicas. The eviction API also refuses \
        any pod that two budgets cover.",
    example: "
 kind: NodeGroup
 name: general
 instanceType: m5.large
 ---
 kind: Deployment
 metadata: {name: single}
 spec:
   template:
     metadata: {labels: {app: single}}
     spec:
       containers: [{name: main, resources: {requests: {cpu: 100m}}}]
 ---
 kind: PodDisruptionBudget
 metadata: {name: single}
 spec:
   selector: {matchLabels: {app: single}}
-  minAvailable: 1
+  maxUnavailable: 1
",
    flags: &[],
    scope: Scope::Cluster(check),
};

fn check(judge: &Judge) -> Vec<Finding> {
    let budgets = |workload: &Workload| &judge.cluster().class(workload.first().class).budgets;
    let mut covered: FxHashMap<BudgetId, u32> = FxHashMap::default();
    for workload in &judge.workloads {
        for id in budgets(workload) {
            let pods = covered.entry(*id).or_default();
            *pods = pods.saturating_add(workload.most_replicas());
        }
    }
    let finding = |workload: &Workload| match budgets(workload)[..] {
        _ if workload.most_replicas() == 0 => None,
        [] => None,
        [id] => too_strict(workload, judge.cluster().budget(id), covered[&id]),
        ref several => {
            let several = several.iter().map(|id| judge.cluster().budget(*id));
            let said = format!(
                "cannot be evicted: the budgets {} all cover it",
                listed(several.clone().map(|budget| budget.id))
            );
            let origins = several.map(|budget| budget.origin.keys("spec.selector"));
            let finding = Finding::on_workload(&RULE, workload, said)
                .because("the eviction API refuses a pod that has more than one budget", origins);
            Some(
                finding
                    .advise("narrow the selectors until one budget is left")
                    .costing("only that budget then protects it"),
            )
        }
    };
    judge.workloads.iter().filter_map(finding).collect()
}

fn too_strict(workload: &Workload, budget: &Budget, pods: u32) -> Option<Finding> {
    let allows = |budget: &Budget| budget.must_stay(pods) < pods;
    // Only a plain minimum works without a replica count, which a Job does not have.
    let is_uncounted = matches!(workload.kind, Kind::Job | Kind::CronJob)
        && !matches!(budget.rule, budget::Rule::MinAvailable(Share::Count(_)));
    if (allows(budget) && !is_uncounted) || budget.recorded_allowed.is_some_and(|allowed| allowed > 0) {
        return None;
    }
    let finding =
        Finding::on_workload(&RULE, workload, format!("can never be evicted under PodDisruptionBudget {}", budget.id));
    if is_uncounted {
        let text = format!("{} needs a replica count, which a Job does not have", budget.rule);
        return Some(
            finding
                .because(text, [budget.rule_origin()])
                .advise("give minAvailable as a number")
                .costing("a drain may then kill the Job's other pods mid-run"),
        );
    }
    let looser = Budget { rule: budget::Rule::MaxUnavailable(Share::Count(1)), ..budget.clone() };
    let summary = format!("add a replica, or make this the rule of PodDisruptionBudget {}", budget.id);
    let fix = Fix { simulated: allows(&looser), ..Fix::new(summary, Syntax::Yaml, looser.rule.to_string()) };
    let fix = fixes::budget(fix, budget);
    let text = format!("{} leaves none of {} to spare", budget.rule, counted(pods, "pod"));
    let cost = match pods {
        1 => "with one replica, a drain then takes the service down until the pod is back",
        _ => "a drain then leaves one replica fewer until the pod is back",
    };
    Some(Finding { fix: Some(fix), ..finding.because(text, [budget.rule_origin()]) }.costing(cost))
}
