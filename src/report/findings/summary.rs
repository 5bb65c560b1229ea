//! The one line that says how a run went, and how much of the input it judged.

use schemars::JsonSchema;
use serde::Serialize;

use crate::check::{Coverage, Finding, Severity};
use crate::model::gap::Gap;
use crate::model::words::counted;
use crate::report::ledger;
use crate::source::Sym;

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub errors: usize,
    pub warnings: usize,
    pub notes: usize,
    /// Taken out by the config file.
    pub ignored: usize,
    pub in_baseline: usize,
    #[serde(flatten)]
    pub coverage: Coverage,
}

impl Summary {
    pub fn of(findings: &[Finding], coverage: Coverage) -> Self {
        let count = |severity: Severity| findings.iter().filter(|finding| finding.severity == severity).count();
        let (errors, warnings, notes) = (count(Severity::Error), count(Severity::Warning), count(Severity::Note));
        Self { errors, warnings, notes, coverage, ..Self::default() }
    }

    /// What was found, and what was judged. `settings` names the autoscaler that was emulated.
    pub fn words(&self, hides_notes: bool, gaps: &[Gap], cluster: Option<Sym>, settings: &str) -> (String, String) {
        let some = |count: usize, text: String| (count > 0).then_some(text);
        let list = |parts: &[Option<String>]| parts.iter().flatten().cloned().collect::<Vec<_>>().join(", ");
        let found = match self.errors + self.warnings {
            0 if self.coverage.groups == 0 && self.coverage.workloads == 0 => "no verdict".to_owned(),
            0 => "no problems".to_owned(),
            _ => list(&[
                some(self.errors, counted(self.errors, "error")),
                some(self.warnings, counted(self.warnings, "warning")),
            ]),
        };
        let found = list(&[
            Some(found),
            some(self.notes, counted(self.notes, "note") + if hides_notes { " (--notes)" } else { "" }),
            some(self.ignored, format!("{} ignored", self.ignored)),
            some(self.in_baseline, format!("{} in the baseline", self.in_baseline)),
        ]);
        let Coverage { groups, groups_judged, workloads, workloads_judged, served_elsewhere, .. } = &self.coverage;
        let (outside, mut assumed) = (self.coverage.groups_outside, self.coverage.assumed.clone());
        if self.coverage.assumes_describe_nodegroup {
            assumed.push("the eks:DescribeNodegroup permission");
        }
        let assumed = match assumed.split_last() {
            Some((last, [])) => Some(format!("assuming {last}")),
            Some((last, rest)) => Some(format!("assuming {} and {last}", rest.join(", "))),
            None => None,
        };
        let share = |judged: usize, all: usize, noun: &str| match judged == all {
            true => counted(all, noun),
            false => format!("{judged} of {}", counted(all, noun)),
        };
        let judged = list(&[
            Some(format!(
                "{} and {}{}",
                share(*groups_judged, *groups, "group"),
                share(*workloads_judged, *workloads, "workload"),
                cluster.map(|name| format!(" of cluster {name}")).unwrap_or_default()
            )),
            some(*served_elsewhere, format!("{served_elsewhere} served elsewhere")),
            some(outside, format!("{} outside the cluster", counted(outside, "group"))),
            assumed,
        ]);
        let unjudged = ledger::tally(gaps).map(|tally| format!("; {tally}")).unwrap_or_default();
        (found, format!("judged {judged}{unjudged} ({settings})"))
    }
}
