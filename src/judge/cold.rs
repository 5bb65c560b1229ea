//! The evidence on one workload from a cold start.

use super::Judge;
use super::caveat::{self, Caveat, Circumstances};
use super::fit::GroupOutcome;
use super::group::GroupNodes;
use super::nodes::OnNodes;
use super::outcome::{Evidence, Outcome, Room};
use super::pick::{self, Candidate};
use super::replicas;
use super::verdicts::GroupVerdict;
use super::workload::{Pod, Workload};
use crate::model::labels::HOSTNAME;
use crate::model::pod::PodClass;
use crate::model::selector::Requirement;
use crate::model::storage::VolumeSource;

impl Workload {
    /// Tries each of its pods on every group, and then its replicas together.
    pub fn try_on(&mut self, judge: &Judge) {
        self.pods.iter_mut().for_each(|pod| pod.try_on(judge));
        self.shortfall = replicas::shortfall(judge, self);
    }

    pub fn outcome(&self, judge: &Judge) -> Outcome {
        self.worst(judge).0
    }

    pub fn worst(&self, judge: &Judge) -> (Outcome, &Pod) {
        let judged = self.pods.iter().map(|pod| (pod.outcome(judge, self), pod));
        judged.min_by_key(|(outcome, _)| *outcome).unwrap_or((Outcome::NotScheduled, self.first()))
    }

    pub fn caveats(&self, judge: &Judge) -> Vec<Caveat> {
        let (outcome, pod) = self.worst(judge);
        let circumstances = Circumstances {
            outcome,
            pod: judge.cluster().spec(pod.class),
            is_idle: self.is_idle,
            certainty: caveat::certainty(judge.cluster(), (self.kind, self.id)),
            unread_groups: judge.facts.unread_groups,
            settings: &judge.world.settings,
        };
        circumstances.caveats(judge.own_groups().map(|group| GroupVerdict::from_cold_start(judge, pod, group)))
    }
}

impl Pod {
    fn outcome(&self, judge: &Judge, workload: &Workload) -> Outcome {
        if !self.needs_node {
            return Outcome::NotScheduled;
        }
        Outcome::of(&Evidence {
            by_group: self.by_group.values(),
            picks_wasted: self.wasted_pick(judge, workload).is_some(),
            room: self.room(judge),
            elsewhere: self.elsewhere,
            may_change: !judge.cluster().spec(self.class).gates.is_empty(),
            shortfall: workload.shortfall.as_ref(),
        })
    }

    pub fn room(&self, judge: &Judge) -> Room {
        match self.nodes {
            OnNodes::InGroup | OnNodes::Outside => Room::Kept,
            OnNodes::Maybe => Room::Maybe,
            _ if self.unseen_host(judge).is_some() => Room::Unseen,
            _ => Room::None,
        }
    }

    /// Why a pod that fits no group may yet have a node that the input does not show.
    pub fn unseen_host(&self, judge: &Judge) -> Option<String> {
        match self.nodes {
            OnNodes::Full(node) => {
                Some(format!("node {node} would take it if it had room, and its group is not in the input"))
            }
            OnNodes::Unseen(node) => Some(format!("it runs on node {node}, which is not in the input")),
            _ if judge.own_groups().next().is_none() => Some("the input has no node groups".to_owned()),
            _ if names_its_node(judge, judge.cluster().spec(self.class)) => {
                Some("it is tied to a node by name, and no new node has that name".to_owned())
            }
            _ => None,
        }
    }

    /// A group that the autoscaler may pick for the pod, and whose real node refuses it.
    pub fn wasted_pick<'a>(&'a self, judge: &'a Judge, workload: &Workload) -> Option<&'a GroupNodes> {
        if !self.by_group.values().contains(&GroupOutcome::Wasted) {
            return None;
        }
        let candidate = |group: &GroupNodes| {
            let state = judge.cluster().node(group.template.unwrap_or(group.reals[0]));
            Candidate {
                group: group.id,
                template: state.node.clone(),
                pods: state.residents.iter().map(|resident| resident.class).collect(),
                is_wasted: self.by_group[group.id] == GroupOutcome::Wasted,
            }
        };
        let buying = self.groups(judge, GroupOutcome::is_bought).filter(|group| group.can_grow());
        let candidates: Vec<Candidate> = buying.map(candidate).collect();
        let id = pick::wasted(judge.cluster(), judge.world.view(), self.class, workload.most_replicas(), &candidates)?;
        Some(&judge.groups[id])
    }
}

fn names_its_node(judge: &Judge, pod: &PodClass) -> bool {
    let storage = &judge.cluster().storage;
    let volumes = pod.volumes.iter().filter_map(|volume| match volume.source {
        VolumeSource::Claim(name) => storage.volume(storage.claim(pod.namespace, name)?.volume?)?.affinity.as_ref(),
        _ => None,
    });
    let mut terms = volumes.chain(&pod.placement.affinity).flat_map(|selector| selector.terms.iter());
    let is_by_name = |clause: &Requirement| clause.key == *HOSTNAME && !clause.values.is_empty();
    pod.placement.selector.get(*HOSTNAME).is_some()
        || terms.any(|term| !term.match_fields.is_empty() || term.match_expressions.iter().any(is_by_name))
}
