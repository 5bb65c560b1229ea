//! One pod against one group.

use super::Judge;
use super::group::{GroupNodes, Start};
use super::workload::{Pod, selected_keys};
use crate::autoscaler::{Group, Skip};
use crate::cluster::{ClassId, Cluster, NodeId, NodeState};
use crate::model::gap;
use crate::model::node::Node;
use crate::model::pod::PodClass;
use crate::model::resources::Resource;
use crate::model::storage::VolumeSource;
use crate::provider::{NoTemplate, Zoning};
use crate::scheduler::{Basis, Cause, Clause, Plugin, Probe, Verdict};

/// Whether a node takes a pod, and how sure that is. Better comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Yes,
    /// It fits by our estimate, but not over the whole range.
    Close,
    /// Nothing that we know of stands in its way.
    Unsure,
    /// It needs something that the node is not known to have.
    Doubtful,
    /// It does not fit by our estimate, but does somewhere in the range.
    Tight,
    No,
}

impl Fit {
    pub fn is_likely(self) -> bool {
        self <= Self::Unsure
    }

    pub(super) fn of(verdict: &Verdict) -> Self {
        if verdict.fits == Some(false) { Self::No } else { Self::of_clauses(verdict) }
    }

    fn of_clauses(verdict: &Verdict) -> Self {
        match verdict.failures.iter().map(|failure| failure.basis()).min_by_key(Basis::doubt) {
            Some(Basis::Fact) => Self::No,
            Some(Basis::Estimate) => Self::Tight,
            Some(Basis::Unknown(_)) => Self::Doubtful,
            None if verdict.doubts.iter().any(|doubt| doubt.basis.gap().is_some()) => Self::Unsure,
            None if verdict.doubts.is_empty() => Self::Yes,
            None => Self::Close,
        }
    }
}

/// What one group does for a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupOutcome {
    Serves,
    /// Some of its zones or types take the pod and some do not.
    Partly,
    /// The pod fits its real node by our estimate only.
    Close,
    /// The template fits and no real node does.
    Wasted,
    /// As `Wasted`, by our estimate.
    LikelyWasted,
    /// A real node would take the pod, but the autoscaler adds none.
    Hidden,
    /// The node that it keeps is too small by our estimate.
    Tight,
    Unknown,
    Refuses,
}

impl GroupOutcome {
    /// `buys` is the fit by which the autoscaler decides. None where it copies a node that we cannot see.
    pub(super) fn of(buys: Option<Fit>, reals: impl Iterator<Item = Fit>) -> Self {
        let (best, worst) = reals.fold((Fit::No, Fit::Yes), |(best, worst), fit| (best.min(fit), worst.max(fit)));
        let once_bought = match (best, worst) {
            (Fit::No, _) => Self::Wasted,
            (Fit::Tight, _) => Self::LikelyWasted,
            (Fit::Unsure | Fit::Doubtful, _) => Self::Unknown,
            (_, Fit::Tight | Fit::No) => Self::Partly,
            (Fit::Close, _) => Self::Close,
            (Fit::Yes, _) => Self::Serves,
        };
        match buys {
            None if best == Fit::No => Self::Refuses,
            None if best == Fit::Tight => Self::Tight,
            None | Some(Fit::Yes | Fit::Close) => once_bought,
            Some(Fit::Unsure | Fit::Doubtful) if best != Fit::No => Self::Unknown,
            Some(Fit::Tight | Fit::No) if best.is_likely() => Self::Hidden,
            Some(_) => Self::Refuses,
        }
    }

    /// Where the autoscaler chooses the zone, only the best real node counts.
    pub(super) fn in_zones(zoning: Zoning, buys: Option<Fit>, reals: impl Iterator<Item = Fit>) -> Self {
        match zoning {
            Zoning::GroupInEach { .. } => Self::of(buys, reals.min().into_iter()),
            Zoning::First | Zoning::Random => Self::of(buys, reals),
        }
    }

    /// Whether the group is sure to be among those that the expanders choose from.
    pub(super) fn is_bought(self) -> bool {
        self.may_host() || self == Self::Wasted
    }

    pub fn may_host(self) -> bool {
        matches!(self, Self::Serves | Self::Partly | Self::Close)
    }
}

/// One kind of pod, ready to be tried on groups.
pub struct PodProbe<'a> {
    judge: &'a Judge,
    class: ClassId,
    probe: Probe<'a>,
    pub pod: &'a PodClass,
    /// Nothing on the pod's side can leave a verdict open.
    is_plain: bool,
}

impl<'a> PodProbe<'a> {
    pub fn new(judge: &'a Judge, class: ClassId) -> Self {
        let pod = judge.cluster().spec(class);
        let is_claim = |source: &VolumeSource| matches!(source, VolumeSource::Claim(_) | VolumeSource::NewClaim(_));
        let is_plain = pod.gaps.is_empty()
            && pod.devices.is_empty()
            && pod.affinity.is_empty()
            && !pod.volumes.iter().any(|volume| is_claim(&volume.source));
        Self { judge, class, probe: Probe::new(judge.cluster(), class, judge.world.settings.version), pod, is_plain }
    }

    pub fn is_expendable(&self) -> bool {
        self.pod.priority < self.judge.world.settings.expendable_cutoff
    }

    pub fn fit(&self, group: &GroupNodes, node: NodeId) -> Fit {
        let state = self.judge.cluster().node(node);
        if self.is_plain && !self.has_doubts(group, state) {
            if self.probe.fits(state) {
                return Fit::Yes;
            }
            let plugins = [Plugin::NodeAffinity, Plugin::TaintToleration];
            if plugins.into_iter().any(|plugin| !self.probe.passes(plugin, state)) {
                return Fit::No;
            }
        }
        Fit::of(&self.verdict(group, node))
    }

    fn has_doubts(&self, group: &GroupNodes, state: &NodeState) -> bool {
        let (node, requests) = (&state.node, &self.pod.requests);
        let memory = state.requested.get(Resource::Memory).saturating_add(requests.get(Resource::Memory));
        let is_only_on_member =
            |key| group.member.as_ref().is_some_and(|member| member.labels.get(key) != node.labels.get(key));
        node.doubts.taints
            || node.doubts.memory.as_ref().is_some_and(|range| range.contains(&memory))
            || node.doubts.resources.iter().any(|resource| requests.get(*resource) > 0)
            || selected_keys(self.pod).any(|key| node.may_have_label(key) || is_only_on_member(key))
    }

    /// The scheduler's verdict, less the certainty that a cold start cannot have.
    pub fn verdict(&self, group: &GroupNodes, node: NodeId) -> Verdict {
        let (cluster, is_template) =
            (self.judge.cluster(), Some(node) == group.template || group.zone_templates.contains(&node));
        let state = cluster.node(node);
        let mut verdict = self.probe.verdict(state);
        for failure in &mut verdict.failures {
            if matches!(failure.plugin, Plugin::InterPodAffinity | Plugin::PodTopologySpread) {
                let about_pods = failure.clauses.extract_if(.., |clause| clause.cause == Cause::Other);
                verdict.doubts.extend(about_pods.map(|clause| {
                    let text = format!("{}, which depends on where other pods land", clause.text);
                    Clause { text, ..clause }.left_open_by(gap::Cause::OtherPods)
                }));
            }
        }
        verdict.failures.retain(|failure| !failure.clauses.is_empty());
        let member = if is_template { None } else { group.member.as_deref() };
        let daemons =
            if matches!(group.start, Start::Assumed) { self.judge.demands.assumed_on(group) } else { Vec::new() };
        Leeway { cluster, class: self.class, member, daemons: &daemons }.apply(&mut verdict, &state.node);
        verdict
    }

    /// The template, in the zone that comes nearest to taking the pod.
    pub fn best_template(&self, group: &GroupNodes) -> Option<NodeId> {
        group.zone_templates.iter().copied().min_by_key(|node| self.fit(group, *node)).or(group.template)
    }

    /// The real node that comes nearest to taking the pod.
    pub fn best_real(&self, group: &GroupNodes) -> NodeId {
        group.reals.iter().copied().min_by_key(|node| self.fit(group, *node)).unwrap_or_default()
    }

    pub fn on_group(&self, group: &GroupNodes) -> GroupOutcome {
        if !group.is_own {
            return GroupOutcome::Refuses;
        }
        let buys = match (&group.start, self.best_template(group)) {
            (Start::Assumed, _) => None,
            _ if self.is_expendable() => Some(Fit::No),
            (_, template) => {
                Some(of_purchase(group, group.skip, || template.map_or(Fit::No, |node| self.fit(group, node))))
            }
        };
        let zoning = group.zoning(&self.judge.world.settings);
        GroupOutcome::in_zones(zoning, buys, group.reals.iter().map(|node| self.fit(group, *node)))
    }
}

/// Whether the autoscaler buys a node of the group for a pod that it acts on.
pub(super) fn of_purchase(group: &Group, skip: Option<Skip>, on_template: impl FnOnce() -> Fit) -> Fit {
    match skip {
        None => on_template(),
        // The type may be newer than our table.
        Some(Skip::NoTemplate) if matches!(group.cloud_template, Err(NoTemplate::UnknownInstanceType(..))) => {
            Fit::Unsure
        }
        Some(_) => Fit::No,
    }
}

/// What makes a node's refusal less than sure.
pub(super) struct Leeway<'a> {
    pub cluster: &'a Cluster,
    pub class: ClassId,
    /// A node of the group in the input, where the node in question is one that we worked out.
    pub member: Option<&'a Node>,
    /// Pods that we only assume, where no template would refuse the pod without them.
    pub daemons: &'a [ClassId],
}

impl Leeway<'_> {
    pub fn apply(&self, verdict: &mut Verdict, node: &Node) {
        for clause in verdict.failures.iter_mut().flat_map(|failure| &mut failure.clauses) {
            let basis = self.least_basis(node, &clause.cause);
            if basis.doubt() > clause.basis.doubt() {
                clause.basis = basis;
            }
        }
        verdict.fits = match Fit::of_clauses(verdict) {
            Fit::Yes => Some(true),
            Fit::No => Some(false),
            _ => None,
        };
    }

    fn least_basis(&self, node: &Node, cause: &Cause) -> Basis {
        let taken = |resource: Resource| -> i64 {
            self.daemons.iter().map(|daemon| self.cluster.spec(*daemon).requests.get(resource)).sum()
        };
        match cause {
            // An absent RuntimeClass may add the toleration.
            Cause::Taint(_)
                if let Some((gap, _)) =
                    self.cluster.spec(self.class).gaps.iter().find(|(gap, _)| *gap != gap::Cause::DescribedPod) =>
            {
                Basis::Unknown(*gap)
            }
            // Either an agent adds the label, or the definition has changed since that node booted.
            Cause::Label(clause)
                if node.labels.get(clause.key).is_none()
                    && self.member.is_some_and(|member| clause.matches(&member.labels)) =>
            {
                Basis::Estimate
            }
            Cause::Resource { resource, requested, free }
                if !self.daemons.is_empty() && *requested <= free + taken(*resource) =>
            {
                Basis::Unknown(gap::Cause::AssumedDaemons)
            }
            _ => Basis::Fact,
        }
    }
}

impl Pod {
    pub fn try_on(&mut self, judge: &Judge) {
        let probe = PodProbe::new(judge, self.class);
        let on_group = |group| if self.needs_node { probe.on_group(group) } else { GroupOutcome::Refuses };
        self.by_group = judge.groups.values().iter().map(on_group).collect();
    }

    /// The groups whose outcome `wanted` picks.
    pub fn groups<'a>(
        &'a self,
        judge: &'a Judge,
        wanted: impl Fn(GroupOutcome) -> bool + 'a,
    ) -> impl Iterator<Item = &'a GroupNodes> + 'a {
        self.by_group.iter().filter(move |(_, on_group)| wanted(**on_group)).map(|(id, _)| &judge.groups[id])
    }
}
