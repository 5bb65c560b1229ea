//! Workloads against groups from a cold start, with the verdicts that the rules went by.

use super::case::{Case, Pod};
pub use super::fit::Standing;
use super::fit::Trial;
use super::site::Site;
use super::{Outcome, Scene};
use crate::model::workload::{Id, Kind};
use crate::scheduler::Verdict;
use crate::source::Sym;

pub struct Matrix {
    pub groups: Vec<Sym>,
    /// Worst first.
    pub rows: Vec<Row>,
    pub left_out: usize,
}

pub struct Row {
    pub kind: Kind,
    pub id: Id,
    pub outcome: Outcome,
    /// In the order of the groups.
    pub cells: Vec<Cell>,
}

pub struct Cell {
    pub standing: Standing,
    pub skipped: Option<String>,
    /// None where the autoscaler has no template, or copies a node that the input lacks.
    pub template: Option<Verdict>,
    /// On the real node that comes nearest to taking the pod.
    pub real: Verdict,
}

/// `most_rows` is given the number of groups.
pub fn matrix(scene: &Scene, most_rows: impl FnOnce(usize) -> usize) -> Matrix {
    let groups: Vec<Sym> = scene.own_sites().map(|site| site.group.name).collect();
    let mut cases: Vec<(&Case, (Outcome, &Pod))> = scene.cases.iter().map(|case| (case, case.worst(scene))).collect();
    cases.retain(|(_, (outcome, _))| *outcome != Outcome::NotScheduled);
    cases.sort_by_key(|(_, (outcome, _))| *outcome);
    let row = |&(case, (outcome, pod)): &(&Case, (Outcome, &Pod))| {
        let trial = Trial::new(scene, pod.class);
        let cell = |site: &Site| Cell {
            standing: pod.standings[site.id],
            skipped: site.skip.map(|skip| skip.describe(&site.group, &scene.world.settings)),
            template: site.template.map(|node| trial.verdict(site, node)),
            real: trial.verdict(site, trial.best_real(site)),
        };
        Row { kind: case.kind, id: case.id, outcome, cells: scene.own_sites().map(cell).collect() }
    };
    let rows: Vec<Row> = cases.iter().take(most_rows(groups.len())).map(row).collect();
    Matrix { groups, left_out: cases.len() - rows.len(), rows }
}
