//! `policy-lacks-action`

use super::{Rule, Scope};
use crate::check::{Finding, Severity};
use crate::input::surroundings::access::Access;
use crate::input::surroundings::access::iam::Policy;
use crate::judge::Judge;
use crate::provider::Permission;

pub static RULE: Rule = Rule {
    id: "policy-lacks-action",
    severity: Severity::Warning,
    summary: "The autoscaler's IAM policy lacks an action that it calls",
    help: "It is read from a policy document, a reply of aws iam, or Terraform's source, plan or state. A policy is taken \
        for the autoscaler's if it is named after it, or by the actions that it names. One that is known only in part \
        raises nothing. Conditions, resources and denials are not judged, and a policy that is not in the input may \
        allow the action.",
    example: r#"
 kind: NodeGroup
 name: general
 instanceType: m5.large
 ---
 Statement:
 - Effect: Allow
   Resource: "*"
   Action:
   - autoscaling:Describe*
   - autoscaling:SetDesiredCapacity
+  - autoscaling:TerminateInstanceInAutoScalingGroup
   - ec2:Describe*
"#,
    flags: &[],
    scope: Scope::Cluster(|judge| Vec::from_iter(check(judge))),
};

fn check(judge: &Judge) -> Option<Finding> {
    let policies: Vec<&Policy> =
        judge.facts.access().filter_map(|it| if let Access::Policy(it) = it { Some(it) } else { None }).collect();
    let origin = &policies.first()?.origin;
    let mut lacking: Vec<Permission> = Vec::new();
    for group in judge.own_groups() {
        for needed in group.provider().permissions(group.definition(), &judge.world.settings) {
            if !lacking.contains(&needed) && !policies.iter().any(|policy| policy.allows(needed.action)) {
                lacking.push(needed);
            }
        }
    }
    if lacking.is_empty() {
        return None;
    }
    let actions = lacking.iter().map(|needed| needed.action).collect::<Vec<_>>().join(", ");
    let mut finding = Finding::new(&RULE, origin, format!("the autoscaler's policy does not allow {actions}"));
    for Permission { action, without } in lacking {
        finding = finding.because(format!("without {action}, {without}"), [origin.clone()]).about(action);
    }
    let finding = finding.advise(format!("allow {actions}, unless another policy of its role does"));
    Some(
        finding.costing("whatever holds the role gains those calls, so limit any that writes to this cluster's groups"),
    )
}
