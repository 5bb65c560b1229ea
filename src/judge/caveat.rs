//! Why an outcome that strands a pod is less than certain.

use std::borrow::Borrow;
use std::fmt;

use super::Outcome;
use super::verdicts::GroupVerdict;
use crate::cluster::Cluster;
use crate::model::pod::PodClass;
use crate::model::role::Certainty;
use crate::model::workload::{Id, Kind};
use crate::scheduler::{Cause, Clause, Verdict};
use crate::settings::Settings;
use crate::source::Sym;

/// With any of these, `check` only warns and `explain` is not certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caveat {
    /// A request that its manifest does not make is all that keeps it from a node.
    AddedRequest,
    Idle,
    /// Something else may change the pod before it runs.
    Role(Certainty),
    /// This file was not read.
    UnreadGroups(Sym),
}

/// What a workload's caveats rest on, besides the verdicts.
pub struct Circumstances<'a> {
    pub outcome: Outcome,
    pub pod: &'a PodClass,
    pub is_idle: bool,
    pub certainty: Certainty,
    pub unread_groups: Option<Sym>,
    pub settings: &'a Settings,
}

impl Circumstances<'_> {
    /// `groups` is read only for a pod that has an added request.
    pub fn caveats(&self, mut groups: impl Iterator<Item = impl Borrow<GroupVerdict>>) -> Vec<Caveat> {
        let mut caveats = Vec::new();
        if self.outcome.is_stranded()
            && self.pod.additions.iter().any(|(addition, _)| addition.resource().is_some())
            && self.pod.priority >= self.settings.expendable_cutoff
            && groups.any(|group| lacks_only_additions(self.pod, group.borrow()))
        {
            caveats.push(Caveat::AddedRequest);
        }
        if self.is_idle && self.outcome < Outcome::Unknown {
            caveats.push(Caveat::Idle);
        }
        if self.certainty != Certainty::Known {
            caveats.push(Caveat::Role(self.certainty));
        }
        if self.outcome == Outcome::Unschedulable {
            caveats.extend(self.unread_groups.map(Caveat::UnreadGroups));
        }
        caveats
    }
}

pub fn certainty(cluster: &Cluster, (kind, id): (Kind, Id)) -> Certainty {
    let role = cluster.find_workload(kind, id).and_then(|id| cluster.workload(id).spec.role.as_ref());
    role.map_or(Certainty::Known, |role| role.certainty)
}

fn lacks_only_additions(pod: &PodClass, group: &GroupVerdict) -> bool {
    let is_added = |clause: &Clause| {
        let Cause::Resource { resource, .. } = clause.cause else { return false };
        pod.additions.iter().any(|(addition, _)| addition.resource() == Some(resource))
    };
    let would_fit = |verdict: &Verdict| verdict.clauses().all(is_added);
    let is_bought = group.keeps_node || (group.skipped.is_none() && would_fit(&group.template));
    is_bought && !group.judged.may_host() && group.real_verdicts().any(would_fit)
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AddedRequest => {
                f.write_str("the input does not show that the webhook which adds the request is turned on")
            }
            Self::Idle => f.write_str("it has no replicas now; this applies once it has"),
            Self::Role(certainty) => f.write_str(certainty.caveat().unwrap_or_default()),
            Self::UnreadGroups(file) => write!(f, "{file} was not read, and may define a group for it"),
        }
    }
}
