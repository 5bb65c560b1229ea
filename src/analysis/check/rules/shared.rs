//! What several rules need.

use crate::analysis::check::case::{Case, Pod};
use crate::analysis::check::edit::{GroupEdit, Proposal};
use crate::analysis::check::fit::{Fit, Standing, Trial};
use crate::analysis::check::site::Site;
use crate::analysis::check::words::listed;
use crate::analysis::check::{Finding, Scene, Severity, drift};
use crate::cluster::{NodeId, NodeState};
use crate::model::labels::HOSTNAME;
use crate::model::pod::{PodClass, PodTerm};
use crate::model::resources::Resource;
use crate::scheduler::{Cause, Clause, Verdict};
use crate::source::Sym;

/// How many other groups a finding gives a reason for.
const MOST_OTHERS: usize = 3;

pub fn free(state: &NodeState, resource: Resource) -> i64 {
    state.node.allocatable.get(resource).saturating_sub(state.requested.get(resource)).max(0)
}

/// Whether two such pods cannot share a node.
pub fn is_solitary(pod: &PodClass) -> bool {
    let repels_itself = |term: &PodTerm| {
        term.topology_key == *HOSTNAME
            && term.pods.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels))
    };
    !pod.ports.is_empty() || pod.anti_affinity.iter().any(repels_itself)
}

/// The most such pods that a node can hold.
pub fn pods_per_node(pod: &PodClass, state: &NodeState) -> u32 {
    let known =
        pod.requests.iter().filter(|(resource, amount)| *amount > 0 && !state.node.doubts.resources.contains(resource));
    let most = known.map(|(resource, amount)| free(state, resource) / amount).min().unwrap_or(i64::MAX);
    most.min(if is_solitary(pod) { 1 } else { u32::MAX.into() }) as u32
}

/// Adds each failing clause, with "the node" named as `node`.
pub fn with_failures(mut finding: Finding, verdict: &Verdict, node: &str) -> Finding {
    for failure in &verdict.failures {
        for clause in &failure.clauses {
            let text = match clause.text.contains("the node") {
                true => clause.text.replacen("the node", node, 1),
                false => format!("{} on {node}", clause.text),
            };
            finding = finding.because(format!("{}: {text}", failure.plugin), clause.origins.clone());
        }
    }
    finding
}

pub fn template_of(site: &Site) -> String {
    format!("the autoscaler's template for \"{}\"", site.label)
}

pub fn real_node_of(site: &Site) -> String {
    format!("a real node of \"{}\"", site.label)
}

/// The template's verdict if the real node has nothing against the pod, and else the real node's.
fn obstacles(trial: &Trial<'_>, site: &Site) -> Verdict {
    let real = trial.best_real(site);
    trial.verdict(site, site.template.filter(|_| trial.fit(site, real).is_likely()).unwrap_or(real))
}

/// How far a verdict is from a fit. A label or a taint is more likely a mistake than a machine of the wrong size.
pub fn distance(verdict: &Verdict) -> usize {
    let weight = |clause: &Clause| match clause.cause {
        Cause::Resource { free: 0, .. } => 4,
        Cause::Resource { .. } => 3,
        _ => 2,
    };
    verdict.clauses().map(weight).sum()
}

/// Why the rest of the groups do not help, the nearest first.
pub fn other_groups(scene: &Scene, trial: &Trial<'_>, chosen: &Site) -> Option<String> {
    let others = scene.own_sites().filter(|site| site.id != chosen.id);
    let mut others: Vec<(&Site, Verdict)> = others.map(|site| (site, obstacles(trial, site))).collect();
    others.sort_by_key(|(_, verdict)| distance(verdict));
    let reason = |(site, verdict): &(&Site, Verdict)| {
        let why = match (verdict.clauses().next(), site.skip) {
            (Some(clause), _) => short(clause),
            (None, Some(skip)) => skip.id().to_owned(),
            (None, None) => "fits".to_owned(),
        };
        format!("{} ({why})", site.label)
    };
    let shown: Vec<String> = others.iter().take(MOST_OTHERS).map(reason).collect();
    let rest = others.len() - shown.len();
    let more = if rest > 0 { format!(" and {rest} more") } else { String::new() };
    (!shown.is_empty()).then(|| format!("other groups: {}{more}", shown.join(", ")))
}

fn short(clause: &Clause) -> String {
    match &clause.cause {
        Cause::Label(wanted) => format!("not {wanted}"),
        Cause::Taint(taint) => format!("taint {taint}"),
        Cause::Resource { resource, .. } => format!("too little {resource}"),
        Cause::Other => clause.text.clone(),
    }
}

/// A workload that has no pods strands none yet.
pub fn unless_idle(finding: Finding, case: &Case) -> Finding {
    match case.is_idle {
        true => finding.at_most(Severity::Warning).note("it has no replicas now; this applies once it has".to_owned()),
        false => finding,
    }
}

/// Says so where a verdict on resources counts pods that the input does not hold.
pub fn assumption(scene: &Scene, site: &Site, verdict: &Verdict) -> Option<String> {
    let counts =
        |clause: &Clause| matches!(clause.cause, Cause::Resource { resource: Resource::Cpu | Resource::Pods, .. });
    let names = listed(scene.assumed_daemons());
    (site.is_on_eks() && !names.is_empty() && verdict.clauses().any(counts))
        .then(|| format!("real nodes are assumed to run {names}, which the input lacks"))
}

/// A group's real nodes that take a pod and that refuse it, told apart by one label.
pub struct Split<'a> {
    pub site: &'a Site,
    pub trial: Trial<'a>,
    pub taking: Vec<Sym>,
    pub refusing: Vec<Sym>,
    pub example: NodeId,
}

/// The first group in which the verdict turns on `key`, while `other` is held still.
pub fn split_by<'a>(scene: &'a Scene, case: &'a Case, key: Sym, other: Sym) -> Option<Split<'a>> {
    let label = |node: NodeId, key: Sym| scene.cluster().node(node).node.labels.get(key).unwrap_or_default();
    let of_pod = |pod: &'a Pod| {
        // A group whose template refuses the pod is not bought for it, which matters only if no other is.
        let is_served = pod.standings.values().contains(&Standing::Serves);
        let matters = move |standing| standing == Standing::Partly || (standing == Standing::Hidden && !is_served);
        pod.sites(scene, matters).filter(|site| site.reals.len() > 1).find_map(|site| {
            let trial = Trial::new(scene, pod.class);
            let good = trial.best_real(site);
            let peers = site.reals.iter().copied().filter(|node| label(*node, other) == label(good, other));
            let (bad, taking): (Vec<NodeId>, Vec<NodeId>) =
                peers.partition(|node| trial.fit(site, *node) >= Fit::Tight);
            let names = |nodes: &[NodeId]| nodes.iter().map(|node| label(*node, key)).collect();
            Some(Split { site, taking: names(&taking), refusing: names(&bad), example: *bad.first()?, trial })
        })
    };
    case.pods.iter().find_map(of_pod)
}

/// The tags of a group that keeps a node do not matter while it does.
pub fn unless_warm(finding: Finding, site: &Site) -> Finding {
    match site.is_cold() {
        true => finding,
        false => finding.at_most(Severity::Note).note("this matters only if the group is ever empty".to_owned()),
    }
}

/// Proposes the edits alone, and then with the rest that the group's tags need: a label's tag by itself could draw
/// pods to a group whose taint has none.
pub fn with_tag_fix(
    finding: Finding,
    scene: &Scene,
    site: &Site,
    edits: impl IntoIterator<Item = GroupEdit>,
) -> Finding {
    let edits: Vec<GroupEdit> = edits.into_iter().collect();
    let all = Proposal::group(site.id, edits.iter().copied().chain(drift::align_all(scene, site)));
    finding.propose(Proposal::group(site.id, edits)).propose(all)
}
