//! What a refusal tells without the pod's manifest or the node groups, and the files that would settle the rest.

use std::collections::BTreeMap;

use super::causes::unexplained;
use super::refusals::GroupRefusal;
use super::report::{Cause, CauseKind};
use super::{Replay, list};
use crate::input::recordings::fact::{Skipped, UNNAMED_POD};
use crate::model::workload::Id;
use crate::source::Sym;

impl Replay<'_> {
    pub(super) fn diagnose_from_log(
        &mut self,
        at: usize,
        logged: &BTreeMap<Sym, GroupRefusal>,
        reasons: Option<Sym>,
        entry: usize,
    ) {
        // What each group said, or where only an Event tells, each of its reasons.
        let mut said: Vec<(Option<Skipped>, &str)> = Vec::new();
        for refusal in logged.values() {
            said.push(match *refusal {
                GroupRefusal::Skipped(why) => (Some(why), ""),
                GroupRefusal::Refused { reason, .. } => (None, reason.as_str()),
            });
        }
        if let (true, Some(reasons)) = (logged.is_empty(), reasons) {
            // The rest of a list of resources, as in "max cluster cpu, memory limit reached", is no reason of its own.
            let parts =
                reasons.as_str().split(", ").filter(|part| !part.is_empty() && !part.ends_with("memory limit reached"));
            said.extend(parts.map(|part| (Skipped::of(part), part)));
        }
        let order = [Skipped::Backoff, Skipped::MaxSize, Skipped::ClusterLimit, Skipped::Unhealthy];
        let skip = order.into_iter().find(|why| said.iter().any(|(other, _)| *other == Some(*why)));
        let pod = &self.pods.all[at];
        let mut found = match skip {
            Some(why) => {
                let groups = logged.iter().filter(|(_, it)| **it == GroupRefusal::Skipped(why)).map(|(name, _)| *name);
                passed_over(pod.workload, why, groups.collect(), said.iter().all(|(other, _)| *other == skip))
            }
            None => {
                let lacks = if pod.class.is_none() { "its manifest" } else { "the node groups" };
                unexplained::by_reasons(pod.workload, lacks, &Vec::from_iter(said.iter().map(|(_, reason)| *reason)))
            }
        };
        found.details.splice(0..0, self.timeline[entry].details.iter().cloned());
        if said.iter().any(|(why, _)| why.is_none()) || said.is_empty() {
            found.fixes.extend(self.missing_files(at));
        }
        self.find(found, Some(entry), true);
    }

    pub(super) fn missing_files(&self, pod: usize) -> Vec<String> {
        let (pod, mut steps) = (&self.pods.all[pod], Vec::new());
        if pod.class.is_none() {
            // The name comes from a log, and goes into a command that the user may paste.
            let quoted = |word: Sym| shlex::try_quote(word.as_str()).map(|word| word.into_owned()).unwrap_or_default();
            steps.push(if pod.id.name == UNNAMED_POD || pod.id.namespace == "?" {
                "add its manifest to the input".to_owned()
            } else {
                let (name, namespace) = (quoted(pod.id.name), quoted(pod.id.namespace));
                format!("add its manifest, or the output of: kubectl get pod {name} -n {namespace} -o yaml")
            });
        }
        if self.world.groups.values().is_empty() {
            steps.push(match self.cloud {
                Some(cloud) => format!("add the node groups, from: {}", cloud.list_groups),
                None => "add the node groups to the input".to_owned(),
            });
        }
        steps
    }
}

/// `is_all` says that no group was tried, so that the pod's needs do not come into it.
fn passed_over(workload: Id, why: Skipped, groups: Vec<Sym>, is_all: bool) -> Cause {
    let (kind, state, fix) = match why {
        Skipped::Backoff => (CauseKind::Backoff, "in backoff after a failed scale-up", None),
        Skipped::MaxSize => (
            CauseKind::MaxSize,
            "at its maximum size",
            Some("raise the maximum size of the group that is meant for it"),
        ),
        Skipped::ClusterLimit => (
            CauseKind::GroupSkipped,
            "held by a limit of the cluster",
            Some(
                "raise --max-nodes-total, --cores-total, --memory-total or --gpu-total, or the service's own resource limits",
            ),
        ),
        Skipped::Unhealthy => (
            CauseKind::GroupSkipped,
            "not ready for a scale-up",
            Some("mend or delete that group's nodes that are not Ready or never joined"),
        ),
    };
    let summary = match (is_all, &groups[..]) {
        (true, []) => format!("got no node because every group was {state}"),
        // A log that was cut short or filtered may lack the others.
        (true, _) => format!("got no node: every group that the log names for it was {state}"),
        (false, []) => format!("got no node: at least one group was {state}, and no other would take it"),
        (false, [group]) => format!("got no node: group {group} was {state}, and no other would take it"),
        (false, _) => format!("got no node: groups {} were each {state}, and no other would take it", list(&groups)),
    };
    let mut cause = Cause::new(kind, Some(workload), summary);
    if !is_all {
        cause.details.push(
            "the autoscaler does not try a pod on a group that it skips, which may refuse it too".to_owned().into(),
        );
    }
    Cause { groups, fixes: Vec::from_iter(fix.map(str::to_owned)), ..cause }
}
