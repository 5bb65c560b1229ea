//! The emulator's verdict at a recorded moment, held against what was recorded.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::lines::{as_logged, clauses, detail, folded, group_lines};
use super::refusals::GroupRefusal;
use super::report::{Detail, Difference};
use super::{Replay, list};
use crate::analysis::explain::{Answer, Explainer, GroupVerdict, MAX_LISTED_NODES, Outcome, PodReport};
use crate::analysis::subjects::Subject;
use crate::autoscaler::limits::Limit;
use crate::autoscaler::templates::Source;
use crate::autoscaler::{Autoscaler, Skip};
use crate::cluster::ClassId;
use crate::input::recordings::fact::Skipped;
use crate::judge::fit::GroupOutcome;
use crate::judge::present;
use crate::model::gap;
use crate::model::node::Node;
use crate::model::workload::Kind;
use crate::scheduler::{Plugin, Verdict};
use crate::source::Sym;

const NEWER_DEFINITION: &str = "the group's definition or the manifest has changed since, and may already hold the fix";

impl Replay<'_> {
    /// Lets the emulator's autoscaler look at the nodes. Without a watch, a group that has any gets a stand-in.
    pub(super) fn refresh_templates(&mut self) {
        self.sync_pods();
        let overdue = self.world.now - self.world.settings.up.provision_time - self.world.settings.scan_interval;
        for group in self.groups.values_mut().filter(|group| group.upcoming > 0) {
            // Nodes that had not come by now would have been logged as a failure.
            if group.scale_ups.last().is_some_and(|scale_up| scale_up.at < overdue) {
                (group.upcoming, group.live_since) = (0, group.live_since.or(Some(overdue)));
            }
        }
        let mut stand_ins = Vec::new();
        for group in self.groups.values() {
            let Some((id, since)) = group.id.zip(group.live_since) else { continue };
            if !self.recordings.watches_nodes && self.world.nodes_of(id).next().is_none() {
                let real = &self.world.groups[id].settled[0];
                let node = Arc::new(Node { ready: true, ready_since: Some(since), ..Node::clone(real) });
                let node =
                    present::boot(&mut self.world.cluster, &node, &[], self.world.settings.version, |_, _| true).0;
                self.world.cluster.set_group(node, Some(id));
                stand_ins.push(node);
            }
        }
        self.autoscaler.observe(&mut self.world);
        stand_ins.into_iter().for_each(|node| self.world.cluster.remove_node(node));
    }

    fn subject(&mut self, at: usize) -> Option<Subject> {
        self.refresh_templates();
        let (pod, cluster) = (&self.pods.all[at], &mut self.world.cluster);
        let spec = pod.class.as_ref()?;
        let known = cluster.find_pod(pod.id);
        let class: ClassId = match known.map(|known| cluster.pod(known).class) {
            // A manifest has what a description leaves out.
            Some(own) if spec.origin.is_described() || !cluster.spec(own).origin.is_described() => own,
            _ => cluster.register(spec),
        };
        let kind = match spec.owner.map_or(Kind::Pod, |owner| owner.kind) {
            Kind::ReplicaSet => Kind::Deployment,
            kind => kind,
        };
        Some(Subject { id: pod.workload, kind, class, pods: Vec::from_iter(known), origin: spec.origin.clone() })
    }

    fn explain(&mut self, subject: &Subject, from_tags: bool) -> PodReport {
        let (cluster, view) = self.world.split();
        let autoscaler = if from_tags { &self.from_tags } else { &self.autoscaler };
        let lists_nodes = cluster.nodes().count() <= MAX_LISTED_NODES;
        let mut report =
            Explainer::new(cluster, view, autoscaler, &self.assumptions).explain(cluster, subject, lists_nodes);
        // A recorded node settles what the definition leaves open.
        for verdict in report.groups.iter_mut().filter(|verdict| verdict.real.fits.is_none()) {
            if let Some(sample) = self.groups.get(&verdict.name).and_then(|group| group.sample.as_ref()) {
                verdict.real = present::on_real_node(cluster, sample, &[], subject.class, view.settings.version);
                verdict.real_variants.clear();
            }
        }
        // What was recorded says whether the autoscaler ran and looked at the pod.
        report.groups.iter_mut().for_each(GroupVerdict::judge_again);
        (report.count, report.is_hypothetical, report.running) = (report.count.max(1), false, None);
        report
    }

    fn keep(&mut self, report: PodReport, entry: usize) -> usize {
        self.timeline[entry].explanation.get_or_insert(self.explanations.len());
        self.explanations.push(report);
        self.explanations.len() - 1
    }

    /// Whether the autoscaler can remember a node of this group from before the recordings.
    fn may_remember_unseen(&self) -> bool {
        self.starts.is_empty()
    }

    pub(super) fn judge_refusal(
        &mut self,
        at: usize,
        logged: &BTreeMap<Sym, GroupRefusal>,
        reasons: Option<Sym>,
        entry: usize,
    ) {
        let subject = if self.world.groups.values().is_empty() { None } else { self.subject(at) };
        // The Event's counts add nothing to the log's own line for each group.
        let counts = if logged.is_empty() { reasons } else { None };
        let Some(subject) = subject else {
            let mut details = as_logged(logged, |_| true);
            details.extend(counts.map(|reasons| Detail::from(reasons.to_string())));
            self.timeline[entry].details = details;
            return self.diagnose_from_log(at, logged, reasons, entry);
        };
        let (mut report, mut tags) = (self.explain(&subject, false), self.explain(&subject, true));
        let counted = from_counts(&report, logged, reasons);
        let (mut differences, mut contested) = (Vec::new(), Vec::new());
        let by_tags: BTreeMap<Sym, Verdict> =
            tags.groups.iter().map(|group| (group.name, group.template.clone())).collect();
        for (verdict, from_tags) in report.groups.iter_mut().zip(tags.groups.drain(..)) {
            let name = verdict.name;
            let difference = match logged.get(&name).copied().or(if would_scale(verdict) { counted } else { None }) {
                Some(GroupRefusal::Skipped(why)) => self.take_skip(verdict, why),
                Some(GroupRefusal::Refused { predicate, reason }) => {
                    (verdict.skipped, verdict.skipped_detail) = (None, None);
                    self.take_refusal(verdict, from_tags.template, predicate, reason)
                }
                None if self.knows_no_groups && verdict.skipped.is_none() => {
                    verdict.skipped = Some(Skip::NotDiscovered);
                    verdict.skipped_detail = Some("the autoscaler does not know of it".to_owned());
                    None
                }
                None if !would_scale(verdict) => None,
                None if !logged.is_empty() && !self.groups.get(&name).is_some_and(|group| group.is_mentioned) => {
                    Some(Difference {
                        expected: format!("a scale-up of {name}"),
                        likely_cause: "the log never names that group: it was not discovered, or did not exist yet"
                            .to_owned(),
                    })
                }
                None => self.take_refusal(verdict, from_tags.template, Sym::default(), Sym::default()),
            };
            verdict.judge_again();
            if would_scale(verdict) {
                contested.push(name);
            }
            differences.extend(difference);
        }
        let by_group: Vec<GroupOutcome> = report.groups.iter().map(|verdict| verdict.judged).collect();
        report.answer = Answer::of_refusal(&by_group, !contested.is_empty());
        let mut details = group_lines(&report, logged);
        details.extend(as_logged(logged, |group| self.groups[&group].id.is_none()));
        details.extend(counts.map(|reasons| Detail::from(format!("logged as: {reasons}"))));
        (self.timeline[entry].details, self.timeline[entry].differences) = (details, differences);
        let explanation = self.keep(report, entry);
        self.diagnose_refusal(explanation, entry, &by_tags, true);
    }

    /// The log's word on why a group was passed over stands.
    fn take_skip(&self, verdict: &mut GroupVerdict, why: Skipped) -> Option<Difference> {
        let skip = match (why, verdict.skipped) {
            (Skipped::ClusterLimit, Some(Skip::ClusterLimit(_))) | (Skipped::MaxSize, Some(Skip::MaxSize)) => {
                return None;
            }
            (Skipped::ClusterLimit, _) => Skip::ClusterLimit(Limit::Nodes),
            (Skipped::MaxSize, _) => Skip::MaxSize,
            (Skipped::Backoff, _) => Skip::Backoff,
            (Skipped::Unhealthy, _) => Skip::Unhealthy,
        };
        (verdict.skipped, verdict.skipped_detail) = (Some(skip), Some(GroupRefusal::Skipped(why).words()));
        if why != Skipped::MaxSize {
            return None;
        }
        let group = self.groups.get(&verdict.name)?;
        let (size, (_, max)) = group.size.zip(group.limits)?;
        Some(Difference {
            expected: format!("room in {}, at {size} of {max} nodes", verdict.name),
            likely_cause: "its size or maximum was not then what its definition says, which may already hold the fix"
                .to_owned(),
        })
    }

    /// Where our template takes a pod that upstream's refused, puts in its place a template that would have refused.
    fn take_refusal(
        &self,
        verdict: &mut GroupVerdict,
        from_tags: Verdict,
        predicate: Sym,
        reason: Sym,
    ) -> Option<Difference> {
        let name = verdict.name;
        let agrees = |verdict: &Verdict| {
            verdict.failures.iter().any(|failure| predicate.is_empty() || predicate == &*failure.plugin.to_string())
        };
        if agrees(&verdict.template) || verdict.template.fits.is_none() || verdict.source.is_none() {
            return None;
        }
        let expected = match verdict.template.failures.first() {
            Some(failure) => format!("{name} to refuse the pod for {}, not for {predicate}", failure.plugin),
            None => format!("the template of {name} to take the pod"),
        };
        let is_from_tags = verdict.source == Some(Source::Tags);
        // Below --v=4, and in Events, nothing says that the nodes of a scale-up have come.
        let has_bought =
            self.groups.get(&name).is_some_and(|group| group.scale_ups.iter().any(|scale_up| !scale_up.has_failed));
        if is_from_tags && has_bought && !self.recordings.watches_nodes && agrees(&verdict.real) {
            (verdict.template, verdict.source) = (verdict.real.clone(), Some(Source::Live));
            return None;
        }
        // DaemonSets take up no GPUs, and no other extended resource to speak of.
        let may_lack_daemons = predicate == &*Plugin::NodeResourcesFit.to_string()
            && !reason.contains('/')
            && self.world.cluster.daemon_sets().next().is_none();
        // A log that has the autoscaler's start would have a restart too.
        let is_remembered = verdict.source == Some(Source::Cached) && (!self.starts.is_empty() || !agrees(&from_tags));
        if is_remembered && !may_lack_daemons && verdict.template.failures.is_empty() {
            verdict.template = Verdict::impossible();
            return None;
        }
        let likely_cause = if !is_from_tags && agrees(&from_tags) {
            (verdict.template, verdict.source) = (from_tags, Some(Source::Tags));
            "the autoscaler had no node of the group to copy, and went by its tags".to_owned()
        } else if is_from_tags && agrees(&verdict.real) && self.may_remember_unseen() {
            (verdict.template, verdict.source) = (verdict.real.clone(), Some(Source::Cached));
            "a cached template: the autoscaler remembered a node from before the recordings".to_owned()
        } else if may_lack_daemons {
            format!("DaemonSets that the input lacks take up the room; or {NEWER_DEFINITION}")
        } else if self.may_remember_unseen() || !is_from_tags {
            format!("a stale cached template, copied from an older node of the group; or {NEWER_DEFINITION}")
        } else {
            NEWER_DEFINITION.to_owned()
        };
        Some(Difference { expected, likely_cause })
    }

    pub(super) fn judge_scale_up(&mut self, at: usize, name: Sym, from: Option<u32>, entry: usize) {
        let Some((id, subject)) = self.groups[&name].id.zip(self.subject(at)) else { return };
        let size = self.world.groups[id].size;
        self.world.groups[id].size = from.unwrap_or(0);
        let report = self.explain(&subject, false);
        self.world.groups[id].size = size;
        let Some(verdict) = report.groups.iter().find(|verdict| verdict.name == name) else { return };
        let is_wasted =
            verdict.outcome() == Outcome::ScaleUpWasted && verdict.real_verdicts().all(|real| real.fits == Some(false));
        // Without a watch, the moment at which a new node becomes the template is known only to within a loop.
        let is_in_doubt = self.groups[&name]
            .live_since
            .is_some_and(|since| self.world.now - since <= 60 + 2 * self.world.settings.scan_interval);
        if verdict.template.fits == Some(false)
            && verdict.source.is_some()
            && (self.recordings.watches_nodes || !is_in_doubt)
        {
            let likely_cause = match verdict.source {
                Some(Source::Tags) if verdict.real.fits != Some(false) && self.may_remember_unseen() => {
                    "a cached template: the autoscaler remembered a node from before the recordings, and will not after a restart"
                }
                Some(Source::Tags) => NEWER_DEFINITION,
                _ => {
                    "the autoscaler went by the group's tags, or by a stale cached template, and not by the node that we copied"
                }
            };
            let expected = format!("no scale-up of {name} for {}: {}", subject.id, clauses(&verdict.template));
            self.timeline[entry].differences = vec![Difference { expected, likely_cause: likely_cause.to_owned() }];
        }
        let real = verdict.real.clone();
        if is_wasted {
            let text = format!("its template takes the pod, and its real node will not: {}", clauses(&real));
            self.timeline[entry].details.push(detail(text, &real));
        }
        let explanation = self.keep(report, entry);
        if is_wasted {
            self.diagnose_waste(subject.id, name, &real, explanation);
        }
    }

    /// Runs the emulator's own loop, where watches give it the whole cluster.
    pub(super) fn compare_scale_up(&mut self, name: Sym, to: u32) -> Option<Difference> {
        if !(self.recordings.watches_nodes && self.sees_every_pod())
            || self.groups.values().any(|group| group.id.is_none())
        {
            return None;
        }
        self.refresh_templates();
        let mut autoscaler = Autoscaler::new(&self.world.settings, self.world.now, 0);
        autoscaler.templates = self.autoscaler.templates.clone();
        let ours = autoscaler.run(&mut self.world, &[]).scale_ups.into_iter().next()?;
        let step_name = |step: &crate::autoscaler::scale_up::Step| self.world.groups[step.group].name;
        if ours.alternatives.contains(&name) || ours.steps.iter().any(|step| step_name(step) == name && step.to == to) {
            return None;
        }
        let steps: Vec<String> =
            ours.steps.iter().map(|step| format!("{} {} → {}", step_name(step), step.from, step.to)).collect();
        let likely_cause = match ours.steps.iter().any(|step| step_name(step) == name) {
            true => "pods that were too new for that loop, DaemonSets that the input lacks, or a stale cached template",
            false => "another --expander or other priorities than ours, or a group in backoff",
        };
        Some(Difference { expected: format!("a scale-up of {}", list(&steps)), likely_cause: likely_cause.to_owned() })
    }

    pub(super) fn judge_scheduler(&mut self, at: usize, entry: usize) {
        let Some(subject) = self.subject(at) else { return self.diagnose_scheduler(at, entry) };
        let report = self.explain(&subject, false);
        let nodes = if self.recordings.watches_nodes { report.nodes.as_deref().unwrap_or_default() } else { &[] };
        let (fitting, refusing): (Vec<_>, Vec<_>) = nodes.iter().partition(|node| node.verdict.failures.is_empty());
        self.timeline[entry].details =
            folded(refusing.iter().map(|node| (node.name, detail(clauses(&node.verdict), &node.verdict))));
        let fitting: Vec<Sym> =
            fitting.iter().filter(|node| node.verdict.fits == Some(true)).map(|node| node.name).collect();
        if !fitting.is_empty() && self.sees_every_pod() && report.ignored.is_none() {
            self.timeline[entry].differences.push(Difference {
                expected: format!("the pod to fit {}", list(&fitting)),
                likely_cause: "the node changed within that second, or holds pods or volumes that the recordings lack"
                    .to_owned(),
            });
        }
        let bought: Vec<(Sym, Verdict)> =
            refusing.iter().filter_map(|node| self.wasted_scale_up(&subject, node.name, &node.verdict)).collect();
        let explanation = self.keep(report, entry);
        bought.iter().for_each(|(group, verdict)| self.diagnose_waste(subject.id, *group, verdict, explanation));
        self.diagnose_refusal(explanation, entry, &BTreeMap::new(), false);
    }
}

fn would_scale(verdict: &GroupVerdict) -> bool {
    // What a description leaves out of a pod does not keep the log from saying that the group was passed over.
    let is_only_described = verdict.template.failures.is_empty()
        && verdict.template.fits.is_none()
        && verdict.template.doubts.iter().all(|doubt| doubt.basis.gap() == Some(gap::Cause::DescribedPod));
    verdict.skipped.is_none() && (verdict.template.fits == Some(true) || is_only_described)
}

/// An Event only counts reasons. One that no group of ours accounts for is of the one group that we would scale.
fn from_counts(report: &PodReport, logged: &BTreeMap<Sym, GroupRefusal>, reasons: Option<Sym>) -> Option<GroupRefusal> {
    let open =
        report.groups.iter().filter(|verdict| would_scale(verdict) && !logged.contains_key(&verdict.name)).count();
    let kinds = [
        (Skipped::MaxSize, Skip::MaxSize),
        (Skipped::Backoff, Skip::Backoff),
        (Skipped::Unhealthy, Skip::Unhealthy),
        (Skipped::ClusterLimit, Skip::ClusterLimit(Limit::Nodes)),
    ];
    let is_unaccounted = |(why, skip): &(Skipped, Skip)| {
        // A reason with no count is one for the whole cluster.
        let count = reasons.and_then(|reasons| {
            reasons
                .as_str()
                .split(", ")
                .find(|part| Skipped::of(part) == Some(*why))?
                .split(' ')
                .next()?
                .parse()
                .ok()
                .or(Some(usize::MAX))
        });
        let is_known = |verdict: &&GroupVerdict| {
            verdict.skipped == Some(*skip) || logged.get(&verdict.name) == Some(&GroupRefusal::Skipped(*why))
        };
        count.is_some_and(|count: usize| count >= report.groups.iter().filter(is_known).count() + open)
    };
    kinds.into_iter().find(is_unaccounted).map(|(why, _)| GroupRefusal::Skipped(why))
}
