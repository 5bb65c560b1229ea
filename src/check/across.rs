//! One verdict on a workload that was tried on several clusters, because nothing tells which it is for.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Coverage, Finding, Severity};
use crate::judge::{Judge, Outcome};
use crate::model::workload::{Id, Kind};
use crate::source::{Origin, Sym};

/// Two environments may each have their own file for a workload of one name.
type Key = (Kind, Id, Option<Sym>);

/// What became of each workload on one cluster.
#[derive(Default)]
pub struct Outcomes(Vec<(Key, Outcome)>);

fn key((kind, id): (Kind, Id), origin: &Origin) -> Key {
    (kind, id, origin.file().map(|file| Sym::new(&file.name)))
}

impl Outcomes {
    pub fn of(judge: &Judge) -> Self {
        Self(judge.workloads.iter().map(|it| (key((it.kind, it.id), &it.origin), it.outcome(judge))).collect())
    }
}

fn is_unschedulable(finding: &Finding) -> bool {
    finding.rule.id == "unschedulable"
}

/// Whether none of the clusters gives this workload a node.
pub fn is_stranded(clusters: &[(Sym, Outcomes)], kind: Kind, id: Id) -> bool {
    let each = clusters.iter().flat_map(|(_, outcomes)| &outcomes.0);
    each.filter(|(key, _)| (key.0, key.1) == (kind, id)).all(|(_, outcome)| outcome.is_stranded())
}

/// The lower, the likelier that the workload is meant for that cluster.
fn rank(outcome: Outcome) -> u8 {
    match outcome {
        Outcome::Served | Outcome::NotScheduled => 0,
        Outcome::MaybeWasted | Outcome::LikelyPartlyPending => 1,
        Outcome::Elsewhere => 2,
        Outcome::Unknown => 3,
        Outcome::LikelyUnschedulable => 4,
        Outcome::NoScaleUp | Outcome::Wasted | Outcome::PartlyPending => 5,
        Outcome::Unschedulable => 6,
    }
}

/// Each workload's outcome on the clusters that it was tried on, the likeliest first.
fn tried(clusters: &[(Sym, Outcomes)]) -> FxHashMap<Key, Vec<(Sym, Outcome)>> {
    let mut tried: FxHashMap<Key, Vec<(Sym, Outcome)>> = FxHashMap::default();
    for (cluster, outcomes) in clusters {
        for &(key, outcome) in &outcomes.0 {
            tried.entry(key).or_default().push((*cluster, outcome));
        }
    }
    tried.values_mut().for_each(|each| each.sort_by_key(|(_, outcome)| rank(*outcome)));
    tried
}

/// Counts each workload once.
pub fn recount(clusters: &[(Sym, Outcomes)], coverage: &mut Coverage) {
    if clusters.len() < 2 {
        return;
    }
    let tried = tried(clusters);
    let count = |wanted: Outcome| tried.values().filter(|each| each[0].1 == wanted).count();
    coverage.workloads = tried.len() - count(Outcome::NotScheduled);
    coverage.served_elsewhere = count(Outcome::Elsewhere);
    coverage.workloads_judged = coverage.workloads - coverage.served_elsewhere - count(Outcome::Unknown);
}

/// Leaves an error only where no cluster serves the workload.
pub fn reconcile(clusters: &[(Sym, Outcomes)], findings: &mut Vec<Finding>) {
    if clusters.len() < 2 {
        return;
    }
    let tried = tried(clusters);
    let mut times: FxHashMap<_, usize> = FxHashMap::default();
    for finding in findings.iter() {
        *times.entry((finding.rule.id, finding.origin.brief())).or_default() += 1;
    }
    let (mut said, mut noted) = (FxHashSet::default(), FxHashSet::default());
    findings.retain_mut(|finding| {
        let workload = finding.workload.map(|workload| key(workload, &finding.origin));
        match workload.and_then(|key| Some((key, tried.get(&key)?))) {
            Some((key, each)) if each.len() > 1 => {
                let is_kept = weigh(finding, each);
                // That it does not fit the other clusters is worth one note, not one for each.
                if !is_kept || (is_unschedulable(finding) && finding.severity == Severity::Note && !noted.insert(key)) {
                    return false;
                }
            }
            // A DaemonSet has no outcome. It is an error only if it is one everywhere.
            None if workload.is_some() && times[&(finding.rule.id, finding.origin.brief())] < clusters.len() => {
                finding.severity = finding.severity.min(Severity::Warning);
            }
            _ => {}
        }
        said.insert((finding.rule.id, finding.message.clone(), finding.origin.brief(), finding.origins()[0].brief()))
            || (finding.workload.is_none() && finding.group.is_some())
    });
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
}

/// `each` has the likeliest cluster first. Returns whether the finding is kept.
fn weigh(finding: &mut Finding, each: &[(Sym, Outcome)]) -> bool {
    let (best_cluster, best) = each[0];
    let Some(&(cluster, here)) = each.iter().find(|(cluster, _)| finding.cluster == Some(*cluster)) else {
        return true;
    };
    if cluster == best_cluster {
        if best.is_stranded() && finding.severity == Severity::Error {
            finding.notes.push(format!("nothing ties it to one cluster, and none of the {} serves it", each.len()));
        }
        return true;
    }
    if finding.rule.is_about_unknowns() || (best.is_stranded() && here == Outcome::Unschedulable) {
        return false;
    }
    if !best.is_stranded() && (here.is_stranded() || here == Outcome::LikelyUnschedulable) {
        // Where real nodes would take it, it may well be meant for this cluster too.
        let most = if is_unschedulable(finding) { Severity::Note } else { Severity::Warning };
        finding.severity = finding.severity.min(most);
        // To suit this cluster could take it off the one that it is for.
        finding.fix.take_if(|fix| !fix.is_to_group() || most == Severity::Note);
        let verb = if rank(best) < rank(Outcome::Unknown) { "serves" } else { "may serve" };
        finding.notes.push(format!("nothing ties it to one cluster, and {best_cluster} {verb} it"));
    }
    true
}
