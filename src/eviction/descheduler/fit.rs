//! The descheduler's own idea of fit, which is looser than the scheduler's: no ports, volumes or spread.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::view::View;
use crate::cluster::{ClassId, NodeId, NodeState, PodId};
use crate::model::pod::{PodClass, PodTerm};
use crate::model::resources::Resource;
use crate::model::taint::Taint;
use crate::settings::descheduler::Change;
use crate::source::Sym;

/// What a fit check covers besides labels, in versions whose checks differ from one another.
#[derive(Clone, Copy)]
pub(super) struct Early {
    pub cordon: bool,
    pub taints: bool,
}

/// The nearest miss first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Misfit {
    Room(Resource),
    AntiAffinity,
    Cordoned,
    Taint(Taint),
    Labels,
}

impl Misfit {
    pub fn describe(self, view: &View<'_>, class: ClassId) -> String {
        match self {
            Self::Room(Resource::Pods) => "no room for another pod".to_owned(),
            Self::Room(resource) => {
                format!("less than {} {resource} free", resource.show(view.requests[class].get(resource)))
            }
            Self::AntiAffinity => "runs a pod that its anti-affinity rules out".to_owned(),
            Self::Cordoned => "cordoned".to_owned(),
            Self::Taint(taint) => format!("taint {taint}"),
            Self::Labels => "labels do not match".to_owned(),
        }
    }
}

/// The descheduler does not read `namespaceSelector`: a term that lists no namespace means the pod's own.
pub(super) fn repels(owner: &PodClass, term: &PodTerm, other: &PodClass) -> bool {
    let namespaces = &term.pods.namespaces;
    (if namespaces.is_empty() { other.namespace == owner.namespace } else { namespaces.contains(&other.namespace) })
        && term.pods.selector.as_ref().is_some_and(|selector| selector.matches(&other.labels))
}

/// `resident` is the pod itself, where the node is its own.
pub(super) fn misfit(
    view: &View<'_>,
    class: ClassId,
    state: &NodeState,
    resident: Option<PodId>,
    early: Early,
) -> Option<Misfit> {
    let (pod, node, is_full) = (view.cluster.spec(class), &state.node, view.has(Change::FullFit));
    if !pod.placement.matches(node.name, &node.labels) {
        return Some(Misfit::Labels);
    }
    if node.unschedulable && (is_full || early.cordon) {
        return Some(Misfit::Cordoned);
    }
    if (is_full || early.taints)
        && let Some(taint) = node.untolerated(&pod.tolerations).next()
    {
        return Some(Misfit::Taint(*taint));
    }
    let clashes = |term: &PodTerm| {
        let mut others = state.residents.iter().filter(|other| resident.is_none() || other.pod != resident);
        node.labels.get(term.topology_key).is_some()
            && others.any(|other| repels(pod, term, view.cluster.spec(other.class)))
    };
    if view.has(Change::AntiAffinityFit) && pod.anti_affinity.iter().any(clashes) {
        return Some(Misfit::AntiAffinity);
    }
    if !is_full || (resident.is_some() && view.has(Change::OwnNodeHasRoom)) {
        return None;
    }
    let used = view.used(state.id);
    view.requests[class]
        .iter()
        .filter(|(resource, _)| *resource != Resource::Pods || view.has(Change::PodCountFit))
        .find(|(resource, amount)| *amount > node.allocatable.get(*resource).saturating_sub(used.get(*resource)))
        .map(|(resource, _)| Misfit::Room(resource))
}

/// Looks for a destination among some nodes, once for each class of pod.
pub(super) struct Search<'a> {
    view: &'a View<'a>,
    nodes: Vec<&'a NodeState>,
    ids: FxHashSet<NodeId>,
    early: Early,
    surveys: RefCell<FxHashMap<ClassId, Survey>>,
}

/// Two of everything, since one may be the pod's own node.
#[derive(Default)]
struct Survey {
    fitting: Vec<Sym>,
    misfits: std::collections::BTreeMap<Misfit, (usize, Vec<Sym>)>,
}

impl<'a> Search<'a> {
    pub fn new(view: &'a View<'a>, nodes: Vec<&'a NodeState>, early: Early) -> Self {
        Self { view, ids: nodes.iter().map(|state| state.id).collect(), nodes, early, surveys: RefCell::default() }
    }

    /// A node other than its own that the pod fits, or what is wrong with each.
    pub fn elsewhere(&self, id: PodId) -> Result<Sym, String> {
        let (view, pod) = (self.view, self.view.cluster.pod(id));
        let own = pod.node().filter(|node| self.ids.contains(node)).map(|node| view.cluster.node(node));
        let is_other = |name: &&Sym| own.is_none_or(|own| own.node.name != **name);
        let mut surveys = self.surveys.borrow_mut();
        let survey = surveys.entry(pod.class).or_insert_with(|| self.survey(pod.class));
        if let Some(name) = survey.fitting.iter().find(is_other) {
            return Ok(*name);
        }
        let own_misfit = own.and_then(|own| misfit(view, pod.class, own, None, self.early));
        let parts = survey.misfits.iter().filter_map(|(misfit, (count, names))| {
            let name = names.iter().find(is_other)?;
            let more = count - 1 - usize::from(own_misfit == Some(*misfit));
            let more = if more == 0 { String::new() } else { format!(" and {more} more") };
            Some(format!("{name}{more} ({})", misfit.describe(view, pod.class)))
        });
        let mut parts: Vec<String> = parts.collect();
        if parts.len() > MOST_MISFITS {
            parts.splice(MOST_MISFITS.., ["and others".to_owned()]);
        }
        Err(if parts.is_empty() { "there is no other to try".to_owned() } else { parts.join(", ") })
    }

    fn survey(&self, class: ClassId) -> Survey {
        let mut survey = Survey::default();
        for state in &self.nodes {
            match misfit(self.view, class, state, None, self.early) {
                None => survey.fitting.push(state.node.name),
                Some(misfit) => {
                    let (count, names) = survey.misfits.entry(misfit).or_default();
                    *count += 1;
                    if names.len() < 2 {
                        names.push(state.node.name);
                    }
                }
            }
            if survey.fitting.len() == 2 {
                break;
            }
        }
        survey
    }
}

/// A cluster can have a taint for every node.
const MOST_MISFITS: usize = 5;
