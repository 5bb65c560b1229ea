//! What was judged, and what was not.

use schemars::JsonSchema;
use serde::Serialize;

use super::finding::Finding;
use crate::analysis::unjudged;
use crate::judge::{Judge, Outcome};
use crate::model::gap::Gap;

/// How much was really judged.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    pub groups: usize,
    /// Those that are part of the cluster, and whose tags and instance type are known.
    pub groups_judged: usize,
    /// Those that make no nodes for the cluster, such as an ASG of plain machines.
    pub groups_outside: usize,
    pub workloads: usize,
    pub workloads_judged: usize,
    pub served_elsewhere: usize,
    /// The DaemonSets that the input lacks and that real nodes were given.
    pub assumed: Vec<&'static str>,
    /// Whether a verdict rests on the autoscaler's being allowed eks:DescribeNodegroup.
    pub assumes_describe_nodegroup: bool,
}

impl Coverage {
    pub fn add(&mut self, other: &Self) {
        self.groups += other.groups;
        self.groups_judged += other.groups_judged;
        self.groups_outside += other.groups_outside;
        self.workloads += other.workloads;
        self.workloads_judged += other.workloads_judged;
        self.served_elsewhere += other.served_elsewhere;
        self.assumes_describe_nodegroup |= other.assumes_describe_nodegroup;
        self.assumed.extend(&other.assumed);
        self.assumed.sort_unstable();
        self.assumed.dedup();
    }
}

/// The ledger's entries for the groups and workloads that these findings say were not judged.
pub fn gaps(findings: &[Finding]) -> impl Iterator<Item = Gap> + '_ {
    findings.iter().flat_map(|finding| {
        finding.gaps.iter().map(|gap| Gap { cluster: finding.cluster, is_in_answer: true, ..gap.clone() })
    })
}

pub fn coverage(judge: &Judge) -> Coverage {
    let outcomes: Vec<Outcome> = judge.workloads.iter().map(|workload| workload.outcome(judge)).collect();
    let count = |wanted: &[Outcome]| outcomes.iter().filter(|outcome| wanted.contains(outcome)).count();
    let workloads = outcomes.len() - count(&[Outcome::NotScheduled]);
    Coverage {
        groups: judge.groups.values().len(),
        groups_judged: judge.own_groups().filter(|group| group.is_judged()).count(),
        groups_outside: judge.groups.values().len() - judge.own_groups().count(),
        workloads,
        workloads_judged: workloads - count(&[Outcome::Unknown, Outcome::Elsewhere]),
        served_elsewhere: count(&[Outcome::Elsewhere]),
        assumed: if workloads > 0 { judge.assumed_daemons().collect() } else { Vec::new() },
        assumes_describe_nodegroup: unjudged::rests_on_describe_nodegroup(judge),
    }
}
