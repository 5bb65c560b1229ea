//! For a pod, on each group and node: every predicate that fails. The outcome is the judge's.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::subjects::Subject;
use super::{advice, remedy};
use crate::autoscaler::scale_up::why_ignored;
use crate::autoscaler::{Autoscaler, Group, Halt, View};
use crate::cluster::{Binding, ClassId, Cluster, NodeState};
use crate::judge::assumptions::Assumptions;
use crate::judge::caveat::Caveat;
use crate::judge::fit::GroupOutcome;
use crate::judge::outcome::{Evidence, Room};
use crate::judge::present::Present;
pub use crate::judge::verdicts::GroupVerdict;
use crate::judge::workload::Workload;
use crate::judge::{self, Judge};
use crate::model::pod::PodClass;
use crate::model::workload::{Id, Kind};
use crate::scheduler::{NodeCounts, Plugin, Probe, Reason, Verdict};
use crate::settings::Settings;
use crate::settings::version::Version;
use crate::source::{Origin, Sym};

/// Past this many nodes a pod's report counts them by reason, unless that pod was asked for.
pub const MAX_LISTED_NODES: usize = 100;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodReport {
    pub id: Id,
    pub kind: Kind,
    pub count: usize,
    pub origin: Origin,
    #[serde(flatten)]
    pub answer: Answer,
    /// The answer from a cold start, where that is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cold: Option<Answer>,
    /// For a pod that has a node. The answer is then about the pod that would replace it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<Running>,
    /// What it is given on its way to the scheduler, such as the Kueue flavor that the answer is about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub additions: Vec<String>,
    /// No such pod is waiting now.
    #[serde(skip)]
    pub is_hypothetical: bool,
    /// Why the autoscaler does nothing for it, whatever the groups.
    pub ignored: Option<String>,
    /// The event that the autoscaler would put on it, if it adds no node.
    pub logged: Option<String>,
    /// For a bad outcome: the way out by the nearest miss, and what it costs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    pub groups: Vec<GroupVerdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<Vec<NodeVerdict>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_counts: Option<NodeCounts>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub outcome: Outcome,
    #[serde(skip)]
    judged: judge::Outcome,
    /// False where the outcome takes luck, rests on an estimate or has a caveat, and `check` would only warn.
    pub certain: bool,
    /// Why a bad outcome may not come about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    /// Where the first replicas get a node and the rest do not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<Replicas>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Replicas {
    pub wanted: u32,
    pub placed: u32,
    pub detail: String,
    pub origin: Origin,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Running {
    pub node: Sym,
    /// Its node has lost a label that it selects, so the kubelet's next restart fails it.
    pub fails_on_restart: bool,
}

/// What becomes of such a pod. Worse comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// A real node would take it, but the autoscaler adds none.
    NoScaleUp,
    /// The autoscaler may buy a node that does not take it.
    ScaleUpWasted,
    Unschedulable,
    Unknown,
    ScalesUp,
    FitsExistingNode,
    /// By Karpenter, Fargate or other nodes that no group in the input makes.
    ServedElsewhere,
}

#[derive(Serialize, JsonSchema)]
pub struct NodeVerdict {
    pub name: Sym,
    #[serde(flatten)]
    pub verdict: Verdict,
}

impl From<GroupOutcome> for Outcome {
    fn from(on_group: GroupOutcome) -> Self {
        match on_group {
            GroupOutcome::Serves => Self::ScalesUp,
            GroupOutcome::Partly | GroupOutcome::Wasted => Self::ScaleUpWasted,
            GroupOutcome::Hidden => Self::NoScaleUp,
            GroupOutcome::Refuses => Self::Unschedulable,
            GroupOutcome::Close | GroupOutcome::LikelyWasted | GroupOutcome::Tight | GroupOutcome::Unknown => {
                Self::Unknown
            }
        }
    }
}

impl GroupVerdict {
    /// What becomes of the pod if this is the only group.
    pub fn outcome(&self) -> Outcome {
        self.judged.into()
    }

    /// The nearest miss is the least: a group that could serve the pod, or else the one that the pod asks for.
    pub fn distance(&self) -> (bool, usize, usize) {
        (self.judged == GroupOutcome::Refuses, self.real.distance(), self.template.distance())
    }
}

impl Answer {
    /// Puts the judge's outcome in the terms of `explain`.
    fn of(judged: judge::Outcome, room: Room, by_group: &[GroupOutcome], caveats: &[Caveat]) -> Self {
        use judge::Outcome as Judged;
        let outcome = match judged {
            Judged::NoScaleUp | Judged::LikelyPartlyPending => Outcome::NoScaleUp,
            Judged::Unschedulable | Judged::PartlyPending => Outcome::Unschedulable,
            Judged::Wasted => Outcome::ScaleUpWasted,
            Judged::MaybeWasted if by_group.contains(&GroupOutcome::Wasted) => Outcome::ScaleUpWasted,
            Judged::MaybeWasted | Judged::LikelyUnschedulable | Judged::Unknown => Outcome::Unknown,
            Judged::Served if room != Room::Now && by_group.contains(&GroupOutcome::Partly) => Outcome::ScaleUpWasted,
            Judged::Served if room == Room::None || room == Room::Unseen => Outcome::ScalesUp,
            Judged::Served | Judged::NotScheduled => Outcome::FitsExistingNode,
            Judged::Elsewhere => Outcome::ServedElsewhere,
        };
        if outcome > Outcome::Unknown {
            return Self { outcome, judged, certain: true, caveats: Vec::new(), replicas: None };
        }
        let certain = judged.is_stranded() && caveats.is_empty();
        Self { outcome, judged, certain, caveats: caveats.iter().map(Caveat::to_string).collect(), replicas: None }
    }

    /// For a pod that a recording shows the autoscaler refusing. It is `contested` if a group of ours would still grow.
    pub fn of_refusal(by_group: &[GroupOutcome], is_contested: bool) -> Self {
        let room = if is_contested { Room::Maybe } else { Room::None };
        let evidence =
            Evidence { by_group, picks_wasted: false, room, elsewhere: None, may_change: false, shortfall: None };
        Self::of(judge::Outcome::of(&evidence), room, by_group, &[])
    }

    fn from_cold_start(judge: &Judge, workload: &Workload) -> Self {
        let (judged, pod) = workload.worst(judge);
        let mut answer = Self::of(judged, pod.room(judge), pod.by_group.values(), &workload.caveats(judge));
        answer.doubt_launches(judge.world.groups.values(), pod.by_group.values());
        if let Some(shortfall) = &workload.shortfall
            && matches!(judged, judge::Outcome::PartlyPending | judge::Outcome::LikelyPartlyPending)
        {
            answer.replicas = Some(Replicas {
                wanted: shortfall.wanted,
                placed: shortfall.placed,
                detail: shortfall.constraint.to_string(),
                origin: shortfall.constraint.origin.clone(),
            });
        }
        answer
    }

    /// A scale-up is no good news where none of the groups may get its node.
    fn doubt_launches(&mut self, groups: &[Group], by_group: &[GroupOutcome]) {
        if self.outcome != Outcome::ScalesUp {
            return;
        }
        let mut reasons = Vec::new();
        for (group, _) in groups.iter().zip(by_group).filter(|(_, on_group)| on_group.may_host()) {
            let why = match group.definition.refused_labels().first() {
                _ if group.definition.launch_suspended.is_some() => "its Launch process is suspended".to_owned(),
                Some(label) => format!("its kubelet exits on the label {}", label.key),
                None => return,
            };
            reasons.push(format!("group {} would get no node while {why}", group.name));
        }
        (self.outcome, self.certain, self.caveats) = (Outcome::Unknown, false, reasons);
    }

    /// Whether it is good, bad or open, which is all that two answers must share to agree.
    fn side(&self) -> std::cmp::Ordering {
        self.outcome.cmp(&Outcome::Unknown)
    }
}

impl PodReport {
    fn with_fix(self, pod: &PodClass, halt: Option<Halt>, view: View<'_>) -> Self {
        if self.answer.outcome >= Outcome::Unknown {
            return self;
        }
        let by_group = || {
            let is_served = self.groups.iter().any(|group| group.judged == GroupOutcome::Serves);
            let groups = view.groups.values().iter().zip(&self.groups);
            let at_fault = groups.filter(|(_, verdict)| verdict.outcome() == self.answer.outcome);
            let (group, verdict) =
                at_fault.min_by_key(|(_, verdict)| (verdict.distance(), verdict.skipped.is_some()))?;
            advice::for_group(group, verdict, is_served, view.settings)
        };
        let by_node = || remedy::of(self.nodes.iter().flatten().map(|it| &it.verdict).min_by_key(|it| it.distance())?);
        let fix = match advice::for_ignored(pod, halt, view.settings) {
            Some(fix) => Some(fix.to_owned()),
            None if self.answer.replicas.is_some() => Some(remedy::FOR_REPLICAS.to_owned()),
            None => by_group().or_else(by_node),
        };
        Self { fix, ..self }
    }
}

/// A workload as `check` judges it.
pub fn from_cold_start(judge: &Judge, workload: &Workload) -> PodReport {
    let (answer, pod) = (Answer::from_cold_start(judge, workload), workload.worst(judge).1);
    let groups: Vec<GroupVerdict> =
        judge.groups.values().iter().map(|group| GroupVerdict::from_cold_start(judge, pod, group)).collect();
    let ignored = why_ignored(judge.cluster().spec(pod.class), &judge.world.settings);
    let report = PodReport {
        id: workload.id,
        kind: workload.kind,
        count: workload.replicas as usize,
        origin: workload.origin.clone(),
        logged: if ignored.is_none() { logged(&answer, &groups, &judge.world.settings) } else { None },
        answer,
        cold: None,
        running: None,
        additions: additions(judge.cluster().spec(pod.class)),
        is_hypothetical: true,
        ignored,
        fix: None,
        groups,
        nodes: Some(Vec::new()),
        node_counts: None,
    };
    report.with_fix(judge.cluster().spec(pod.class), None, judge.world.view())
}

/// Each workload's answer from a cold start.
pub struct ColdAnswers(FxHashMap<(Kind, Id), Answer>);

impl ColdAnswers {
    pub fn of(judge: &Judge) -> Self {
        let needy = judge.workloads.iter().filter(|workload| workload.first().needs_node);
        Self(needy.map(|workload| ((workload.kind, workload.id), Answer::from_cold_start(judge, workload))).collect())
    }

    /// Says so where a cold start would differ. With no nodes in the input, its replicas start cold as it stands.
    pub fn compare(&self, workload: (Kind, Id), report: &mut PodReport, has_nodes: bool) {
        let Some(cold) = self.0.get(&workload) else { return };
        if cold.replicas.is_some() && !has_nodes && report.ignored.is_none() {
            (report.answer, report.fix) = (cold.clone(), Some(remedy::FOR_REPLICAS.to_owned()));
        } else if cold.side() != report.answer.side() && cold.outcome != Outcome::Unknown {
            report.cold = Some(cold.clone());
        }
    }
}

/// Explains any number of pods against the cluster as it stands.
pub struct Explainer<'a>(Present<'a>);

impl<'a> Explainer<'a> {
    pub fn new(cluster: &Cluster, view: View<'a>, autoscaler: &'a Autoscaler, assumptions: &'a Assumptions) -> Self {
        Self(Present::new(cluster, view, autoscaler, assumptions))
    }

    pub fn version(&self) -> Version {
        self.0.view.settings.version
    }

    /// The same as `explain`, with the way out. A recording has its own, by the cause that it shows.
    pub fn advise(&self, cluster: &mut Cluster, subject: &Subject, lists_nodes: bool) -> PodReport {
        self.explain(cluster, subject, lists_nodes).with_fix(cluster.spec(subject.class), self.0.halt, self.0.view)
    }

    /// The worst of what its pods may be made into, since Kueue turns to the next flavor when quota runs out.
    pub fn explain_worst_flavor(&self, cluster: &mut Cluster, subject: &Subject, lists_nodes: bool) -> PodReport {
        let mut worst = self.advise(cluster, subject, lists_nodes);
        for class in other_flavors(cluster, subject.class) {
            let report = self.advise(cluster, &Subject { class, ..subject.clone() }, lists_nodes);
            if report.answer.judged < worst.answer.judged {
                worst = report;
            }
        }
        worst
    }

    /// With `lists_nodes`, each node gets its verdict; without, they are counted by reason.
    pub fn explain(&self, cluster: &mut Cluster, subject: &Subject, lists_nodes: bool) -> PodReport {
        let (present, settings, class) = (&self.0, self.0.view.settings, subject.class);
        cluster.fork(|cluster| {
            // A running pod is explained as if it had to be placed again.
            let mut running = None;
            if let [pod] = subject.pods[..] {
                if let Some(node) = cluster.pod(pod).node() {
                    cluster.vacate(node, |_, resident| resident.pod == Some(pod));
                    let state = cluster.node(node);
                    let is_selected = Probe::new(cluster, class, settings.version).passes(Plugin::NodeAffinity, state);
                    running = Some(Running { node: state.node.name, fails_on_restart: !is_selected });
                } else if let Binding::Elsewhere(node) = cluster.pod(pod).binding {
                    running = Some(Running { node, fails_on_restart: false });
                }
            }
            let groups = present.on_groups(cluster, class);
            let (targets, probe) = (subject.targets(cluster), Probe::new(cluster, class, settings.version));
            let considered =
                || cluster.nodes().filter(|state| targets.as_ref().is_none_or(|targets| targets.contains(&state.id)));
            let on_node = |state: &NodeState| NodeVerdict { name: state.node.name, verdict: probe.verdict(state) };
            let nodes = lists_nodes.then(|| considered().map(on_node).collect());
            let node_counts = (!lists_nodes).then(|| NodeCounts::of(&probe, considered(), settings.version));
            let fitting = match targets {
                _ if !cluster.spec(class).gates.is_empty() => None,
                _ if node_counts.as_ref().is_some_and(|counts| counts.fits == 0) => None,
                Some(_) if !considered().all(|state| probe.fits(state)) => None,
                _ => considered().find(|state| probe.fits(state)),
            };
            let room = match fitting.map(|state| probe.verdict(state).fits) {
                Some(Some(true)) => Room::Now,
                Some(None) => Room::Maybe,
                _ => Room::None,
            };
            let replicas = subject.pods.len() as u32;
            let judged = present.outcome(cluster, class, replicas, &groups, room);
            let caveats = present.caveats(cluster, class, replicas, &groups, judged);
            let by_group: Vec<GroupOutcome> = groups.iter().map(|group| group.judged).collect();
            let mut answer = Answer::of(judged, room, &by_group, &caveats);
            answer.doubt_launches(present.view.groups.values(), &by_group);
            let halted = present.halt.map(|halt| halt.describe(present.view));
            let ignored = why_ignored(cluster.spec(class), settings).or(halted);
            PodReport {
                id: subject.id,
                kind: subject.kind,
                count: subject.pods.len(),
                origin: subject.origin.clone(),
                logged: if ignored.is_none() && running.is_none() { logged(&answer, &groups, settings) } else { None },
                answer,
                cold: None,
                is_hypothetical: !subject.pods.iter().any(|pod| cluster.pod(*pod).is_pending()),
                running,
                additions: additions(cluster.spec(class)),
                ignored,
                fix: None,
                groups,
                nodes,
                node_counts,
            }
        })
    }
}

/// What Kueue may make of a pod that it has yet to admit, besides `class`.
pub fn other_flavors(cluster: &Cluster, class: ClassId) -> Vec<ClassId> {
    match cluster.class(class).workload {
        Some(id) if !cluster.spec(class).from_dump || cluster.workload(id).template == class => {
            cluster.workload(id).variants.clone()
        }
        _ => Vec::new(),
    }
}

fn additions(pod: &PodClass) -> Vec<String> {
    pod.additions.iter().map(|(addition, _)| addition.to_string()).collect()
}

/// The NotTriggerScaleUp event, where the first pod is refused by every group.
fn logged(answer: &Answer, groups: &[GroupVerdict], settings: &Settings) -> Option<String> {
    if !matches!(answer.outcome, Outcome::NoScaleUp | Outcome::Unschedulable) || answer.replicas.is_some() {
        return None;
    }
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for group in groups {
        let reasons = match group.skipped {
            Some(skip) => skip.logged(settings).into_iter().collect(),
            None => group.template.failures.first().map(|failure| failure.reasons.clone()).unwrap_or_default(),
        };
        reasons.into_iter().for_each(|reason| *counts.entry(reason).or_default() += 1);
    }
    // Those are the scheduler's words. The autoscaler gives no reason for a node that is ruled out by its name.
    counts.remove(&Reason::NotAmongNamedNodes.words(settings.version));
    let reasons: Vec<String> = counts.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
    (!reasons.is_empty()).then(|| format!("pod didn't trigger scale-up: {}", reasons.join(", ")))
}
