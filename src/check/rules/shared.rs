//! What several rules need.

use crate::check::edit::{GroupEdit, Proposal};
use crate::check::words::listed;
use crate::check::{Finding, Severity, drift};
use crate::cluster::NodeId;
use crate::judge::Judge;
use crate::judge::fit::{Fit, GroupOutcome, PodProbe};
use crate::judge::group::GroupNodes;
use crate::judge::workload::{Pod, Workload};
use crate::model::labels::INSTANCE_TYPE;
use crate::model::resources::Resource;
use crate::scheduler::{Cause, Clause, Verdict};
use crate::source::Sym;

/// How many other groups a finding gives a reason for.
const MOST_OTHERS: usize = 3;

pub const COST_OF_DISCOVERY: &str = "the autoscaler then resizes the group, and drains its underused nodes";
pub const COST_OF_VERSION: &str =
    "it restarts and forgets the nodes that it has seen, and its flags and ClusterRole may need changes";

/// Adds each failing clause, with "the node" named as `node`.
pub fn with_failures(mut finding: Finding, verdict: &Verdict, node: &str) -> Finding {
    for failure in &verdict.failures {
        for clause in &failure.clauses {
            finding =
                finding.because(format!("{}: {}", failure.plugin, clause.text_about(node)), clause.origins.clone());
        }
    }
    finding
}

pub fn template_of(group: &GroupNodes) -> String {
    format!("the autoscaler's template for \"{}\"", group.label)
}

pub fn real_node_of(group: &GroupNodes) -> String {
    format!("a real node of \"{}\"", group.label)
}

/// The template's verdict if the real node has nothing against the pod, and else the real node's.
fn obstacles(probe: &PodProbe<'_>, group: &GroupNodes) -> Verdict {
    let real = probe.best_real(group);
    match probe.best_template(group) {
        Some(template) if probe.fit(group, real).is_likely() => probe.verdict(group, template),
        _ => probe.verdict(group, real),
    }
}

/// `16Gi of memory`, in the unit of the clause that it answers, or else beside the request in a unit that suits both.
pub fn amount_for(clause: &Clause, amount: i64) -> String {
    let Cause::Resource { resource, requested, free } = clause.cause else { return amount.to_string() };
    let unit = resource.unit(&[requested, free, amount]);
    match unit == resource.unit(&[requested, free]) {
        true => format!("{} of {resource}", unit.show(amount)),
        false => format!("{} of {resource}, against the {} asked for", unit.show(amount), unit.show(requested)),
    }
}

/// Why the rest of the groups do not help, the nearest first.
pub fn other_groups(judge: &Judge, probe: &PodProbe<'_>, chosen: &GroupNodes) -> Option<String> {
    let others = judge.own_groups().filter(|group| group.id != chosen.id);
    let mut others: Vec<(&GroupNodes, Verdict)> = others.map(|group| (group, obstacles(probe, group))).collect();
    others.sort_by_key(|(_, verdict)| verdict.distance());
    let reason = |(group, verdict): &(&GroupNodes, Verdict)| {
        let why = match (verdict.clauses().next(), group.skip) {
            (Some(clause), _) => short(clause),
            (None, Some(skip)) => skip.describe(group, &judge.world.settings),
            (None, None) => "fits".to_owned(),
        };
        format!("{} ({why})", group.label)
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

/// What would replace our estimate of a node's memory.
pub fn how_to_measure(judge: &Judge, real: NodeId) -> String {
    let name = judge.cluster().node(real).node.labels.get(*INSTANCE_TYPE).unwrap_or_else(|| "TYPE".into());
    format!(
        "a Node of the group in the input would settle it, as would its measured memory under [allocatable.\"{name}\"] \
         in fromzero.toml or under allocatable in a NodeGroup document"
    )
}

/// Says so where a verdict on resources counts pods that the input does not hold.
pub fn assumption(judge: &Judge, group: &GroupNodes, verdict: &Verdict) -> Option<String> {
    let counts =
        |clause: &Clause| matches!(clause.cause, Cause::Resource { resource: Resource::Cpu | Resource::Pods, .. });
    let names = listed(judge.demands.assumed_names(group));
    (!names.is_empty() && verdict.clauses().any(counts))
        .then(|| format!("real nodes are assumed to run {names}, which the input lacks"))
}

/// A group's real nodes that take a pod and that refuse it, told apart by one label.
pub struct Split<'a> {
    pub group: &'a GroupNodes,
    pub probe: PodProbe<'a>,
    pub taking: Vec<Sym>,
    pub refusing: Vec<Sym>,
    pub example: NodeId,
}

/// The first group in which the verdict turns on `key`, while `other` is held still.
pub fn split_by<'a>(judge: &'a Judge, workload: &'a Workload, key: Sym, other: Sym) -> Option<Split<'a>> {
    let label = |node: NodeId, key: Sym| judge.cluster().node(node).node.labels.get(key).unwrap_or_default();
    let of_pod = |pod: &'a Pod| {
        // A group whose template refuses the pod is not bought for it, which matters only if no other is.
        let is_served = pod.by_group.values().contains(&GroupOutcome::Serves);
        let matters =
            move |on_group| on_group == GroupOutcome::Partly || (on_group == GroupOutcome::Hidden && !is_served);
        pod.groups(judge, matters).filter(|group| group.reals.len() > 1).find_map(|group| {
            let probe = PodProbe::new(judge, pod.class);
            let good = probe.best_real(group);
            let peers = group.reals.iter().copied().filter(|node| label(*node, other) == label(good, other));
            let (bad, taking): (Vec<NodeId>, Vec<NodeId>) =
                peers.partition(|node| probe.fit(group, *node) >= Fit::Tight);
            let names = |nodes: &[NodeId]| nodes.iter().map(|node| label(*node, key)).collect();
            Some(Split { group, taking: names(&taking), refusing: names(&bad), example: *bad.first()?, probe })
        })
    };
    workload.pods.iter().find_map(of_pod)
}

/// The tags of a group that keeps a node do not matter while it does.
pub fn unless_warm(finding: Finding, group: &GroupNodes) -> Finding {
    match group.is_cold() {
        true => finding,
        false => finding.at_most(Severity::Note).note("this matters only if the group is ever empty".to_owned()),
    }
}

/// Proposes the edits alone, and then with the rest that the group's tags need: a label's tag by itself could draw
/// pods to a group whose taint has none.
pub fn with_tag_fix(
    finding: Finding,
    judge: &Judge,
    group: &GroupNodes,
    edits: impl IntoIterator<Item = GroupEdit>,
) -> Finding {
    let edits: Vec<GroupEdit> = edits.into_iter().collect();
    let all = Proposal::group(group.id, edits.iter().copied().chain(drift::align_all(judge, group)));
    finding.propose(Proposal::group(group.id, edits)).propose(all)
}
