//! The evidence on one kind of pod with the cluster as it stands.

use std::sync::Arc;

use super::assumptions::Assumptions;
use super::caveat::{self, Caveat, Circumstances};
use super::elsewhere;
use super::fit::{self, Fit, GroupOutcome, Leeway};
use super::outcome::{Evidence, Outcome, Room};
use super::pick::{self, Candidate};
use super::verdicts::{GroupVerdict, on_reals};
use crate::autoscaler::scale_up::why_ignored;
use crate::autoscaler::templates::Templates;
use crate::autoscaler::{Autoscaler, Halt, Skip, View, hide_expendable};
use crate::cluster::{ClassId, Cluster, GroupId, NodeId, Resident, Table};
use crate::model::node::Node;
use crate::scheduler::{Probe, Verdict};
use crate::settings::version::Version;

/// The autoscaler's view of the groups at one moment, against which any number of pods can be judged.
pub struct Present<'a> {
    pub view: View<'a>,
    pub halt: Option<Halt>,
    templates: &'a Templates,
    skips: Table<GroupId, Option<Skip>>,
    assumptions: &'a Assumptions,
}

impl<'a> Present<'a> {
    pub fn new(cluster: &Cluster, view: View<'a>, autoscaler: &'a Autoscaler, assumptions: &'a Assumptions) -> Self {
        let (halt, skips) = (autoscaler.halt(cluster, view), autoscaler.skipped(cluster, view));
        Self { view, halt, templates: &autoscaler.templates, skips, assumptions }
    }

    pub fn on_groups(&self, cluster: &mut Cluster, class: ClassId) -> Vec<GroupVerdict> {
        let is_ignored = self.halt.is_some() || why_ignored(cluster.spec(class), self.view.settings).is_some();
        self.view.groups.ids().map(|id| self.on_group(cluster, class, id, is_ignored)).collect()
    }

    /// `groups` is what `on_groups` gave.
    pub fn outcome(
        &self,
        cluster: &Cluster,
        class: ClassId,
        replicas: u32,
        groups: &[GroupVerdict],
        room: Room,
    ) -> Outcome {
        let pod = cluster.spec(class);
        // No new node is the one that a DaemonSet's pod was made for.
        let groups = if pod.is_daemon() { &[] } else { groups };
        let by_group: Vec<GroupOutcome> = groups.iter().map(|group| group.judged).collect();
        let mut candidates = Vec::new();
        if by_group.contains(&GroupOutcome::Wasted) {
            for (group, outcome) in self.view.groups.ids().zip(&by_group).filter(|(_, outcome)| outcome.is_bought()) {
                candidates.extend(self.templates.get(group).map(|template| Candidate {
                    group,
                    template: template.node.clone(),
                    pods: template.pods.clone(),
                    is_wasted: *outcome == GroupOutcome::Wasted,
                }));
            }
        }
        Outcome::of(&Evidence {
            by_group: &by_group,
            picks_wasted: pick::wasted(cluster, self.view, class, replicas, &candidates).is_some(),
            room,
            elsewhere: if pod.is_daemon() { None } else { elsewhere::of(pod, &self.assumptions.surroundings) },
            may_change: false,
            shortfall: None,
        })
    }

    /// `outcome` is what `outcome` gave for the same pods.
    pub fn caveats(
        &self,
        cluster: &Cluster,
        class: ClassId,
        replicas: u32,
        groups: &[GroupVerdict],
        outcome: Outcome,
    ) -> Vec<Caveat> {
        let owner = cluster.class(class).workload.map(|id| cluster.workload(id));
        let circumstances = Circumstances {
            outcome,
            pod: cluster.spec(class),
            is_idle: replicas == 0 && !cluster.spec(class).is_daemon() && owner.is_some_and(|it| it.replicas == 0),
            certainty: caveat::certainty(cluster, cluster.subject_of_class(class)),
            unread_groups: self.assumptions.unread_groups,
            settings: self.view.settings,
        };
        circumstances.caveats(groups.iter())
    }

    fn on_group(&self, cluster: &mut Cluster, class: ClassId, id: GroupId, is_ignored: bool) -> GroupVerdict {
        let (group, settings, skipped) = (&self.view.groups[id], self.view.settings, self.skips[id]);
        let (template, assumed) = (self.templates.get(id), self.assumptions.groups.get(id));
        let by_zone = template.map(|template| template.in_each_zone(group, settings)).unwrap_or_default();
        let verdicts = by_zone.iter().chain(template).map(|template| {
            cluster.fork(|cluster| {
                hide_expendable(cluster, settings);
                let others: Vec<ClassId> =
                    template.pods.iter().copied().filter(|other| !is_same_daemon(cluster, *other, class)).collect();
                let node = cluster.imagine_node(template.node.clone(), Some(id), &others);
                Probe::new(cluster, class, settings.version).verdict(cluster.node(node))
            })
        });
        let on_template = verdicts.min_by_key(Fit::of).unwrap_or_else(Verdict::impossible);
        let on_real = |node: &'a Arc<Node>| {
            let daemons = assumed.map_or(&[][..], |assumed| &assumed.daemons);
            let mut verdict = on_real_node(cluster, node, daemons, class, settings.version);
            if let Some(assumed) = assumed {
                let daemons = if assumed.keeps_node { daemons } else { &[] };
                Leeway { cluster, class, member: assumed.member.as_deref(), daemons }.apply(&mut verdict, node);
            }
            (node, verdict)
        };
        let (real, real_variants) = on_reals(assumed.map_or(&group.settled, |it| &it.reals).iter().map(on_real));
        let keeps_node = assumed.is_some_and(|assumed| assumed.keeps_node);
        let mut verdict = GroupVerdict {
            name: group.name,
            skipped,
            skipped_detail: skipped.map(|skip| skip.describe(group, settings)),
            keeps_node,
            source: template.map(|template| template.source),
            template: on_template,
            real,
            real_variants,
            judged: GroupOutcome::Refuses,
        };
        if assumed.map_or(group.is_kubernetes, |assumed| assumed.is_own) {
            let buys = match keeps_node {
                true => None,
                false if is_ignored => Some(Fit::No),
                false => Some(fit::of_purchase(group, skipped, || Fit::of(&verdict.template))),
            };
            verdict.judged = GroupOutcome::in_zones(group.zoning(settings), buys, verdict.real_verdicts().map(Fit::of));
        }
        verdict
    }
}

/// A DaemonSet's pod is not in its own way.
fn is_same_daemon(cluster: &Cluster, resident: ClassId, class: ClassId) -> bool {
    cluster.class(class).workload.is_some() && cluster.class(resident).workload == cluster.class(class).workload
}

/// The verdict on a node that has just booted and has its DaemonSet pods, the `assumed` ones among them.
pub fn on_real_node(
    cluster: &mut Cluster,
    node: &Arc<Node>,
    assumed: &[ClassId],
    class: ClassId,
    version: Version,
) -> Verdict {
    cluster.fork(|cluster| {
        let id = boot(cluster, node, assumed, version, |cluster, daemon| !is_same_daemon(cluster, daemon, class)).0;
        Probe::new(cluster, class, version).verdict(cluster.node(id))
    })
}

/// Adds a real node with each DaemonSet pod that `wanted` picks and that targets it. Returns those that do not fit.
pub fn boot(
    cluster: &mut Cluster,
    node: &Arc<Node>,
    assumed: &[ClassId],
    version: Version,
    wanted: impl Fn(&Cluster, ClassId) -> bool,
) -> (NodeId, Vec<(ClassId, Verdict)>) {
    let (id, mut unseated) = (cluster.imagine_node(node.clone(), None, assumed), Vec::new());
    let mut daemons: Vec<ClassId> = cluster.daemon_sets().map(|(_, daemon)| daemon.template).collect();
    daemons.retain(|daemon| cluster.spec(*daemon).targets(node) && wanted(cluster, *daemon));
    daemons.sort_by_key(|daemon| std::cmp::Reverse(cluster.spec(*daemon).priority));
    for daemon in daemons {
        let probe = Probe::new(cluster, daemon, version);
        if probe.fits(cluster.node(id)) {
            cluster.occupy(id, Resident::imagined(daemon));
        } else {
            unseated.push((daemon, probe.verdict(cluster.node(id))));
        }
    }
    (id, unseated)
}
