//! Adds to a workload's findings what its pod is given on the way, and the judge's caveats.

use super::words::place;
use super::{Finding, Severity};
use crate::judge::Judge;
use crate::model::workload::{Id, Kind};

pub(super) fn add(judge: &Judge, findings: Vec<Finding>) -> Vec<Finding> {
    let by_name: rustc_hash::FxHashMap<(Kind, Id), _> =
        judge.workloads.iter().map(|workload| ((workload.kind, workload.id), workload)).collect();
    let cluster = judge.cluster();
    let complete = |mut finding: Finding| {
        let Some(workload) = finding.workload.and_then(|name| by_name.get(&name)) else { return finding };
        if finding.severity == Severity::Note {
            return finding;
        }
        for (addition, origin) in &cluster.spec(workload.worst(judge).1.class).additions {
            let at = if origin.file().is_some() { format!(": {}", place(origin)) } else { String::new() };
            finding = finding.note(format!("{addition}{at}"));
        }
        for caveat in workload.caveats(judge) {
            finding = finding.at_most(Severity::Warning).note(caveat.to_string());
        }
        finding
    };
    findings.into_iter().map(complete).collect()
}
