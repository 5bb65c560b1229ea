//! `mixed-instance-sizes`

use super::{Rule, Scope, shared};
use crate::check::words::listed;
use crate::check::{Finding, Severity};
use crate::judge::Judge;
use crate::judge::workload::Workload;
use crate::model::labels::{INSTANCE_TYPE, ZONE};

pub static RULE: Rule = Rule {
    id: "mixed-instance-sizes",
    severity: Severity::Warning,
    summary: "The verdict depends on which instance type the group launches",
    help: "The template shows only the first type of a mixed group, and the cloud may launch any. Give a group types of \
        the same cpu, memory and architecture.",
    example: "
 kind: NodeGroup
 name: spot
-instanceTypes: [m5.2xlarge, m5.large]
+instanceTypes: [m5.2xlarge, m5a.2xlarge]
 ---
 kind: Deployment
 metadata: {name: etl}
 spec:
   template:
     spec:
       containers: [{name: main, resources: {requests: {cpu: 4}}}]
",
    flags: &[],
    scope: Scope::Workload(check),
};

fn check(judge: &Judge, workload: &Workload) -> Option<Finding> {
    let split = shared::split_by(judge, workload, *INSTANCE_TYPE, *ZONE)?;
    let (name, refusing) = (split.group.label, listed(&split.refusing));
    let said = format!("fits {}, but group \"{name}\" may launch {refusing}", listed(&split.taking));
    let finding = Finding::on_workload(&RULE, workload, said).in_group(split.group);
    let verdict = split.probe.verdict(split.group, split.example);
    Some(
        shared::with_failures(finding, &verdict, split.refusing.first()?)
            .advise(format!("move {refusing} to a group of its own"))
            .costing("each group then has fewer types to fall back on"),
    )
}
