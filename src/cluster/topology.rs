//! Running counts of pods by topology domain, for affinity and spread.
//!
//! Upstream recounts the whole cluster for each pod it tries. We keep one counter per distinct
//! term and update it as pods come and go.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::ids::{CounterId, DomainsId};
use super::index::{LabelIndex, SelectorIndex};
use super::{ClassId, ClassState, NodeState, Selection, Table};
use crate::model::labels::Labels;
use crate::model::pod::{Placement, PodClass, PodSet, Spread};
use crate::model::taint::Toleration;
use crate::source::{ByAddress, Sym};

/// A count for each value of a topology label. It holds no zeros.
#[derive(Clone, Debug, Default)]
pub struct Tally(FxHashMap<ByAddress, i32>);

impl Tally {
    #[inline]
    pub fn get(&self, domain: Sym) -> i32 {
        self.0.get(&ByAddress(domain)).copied().unwrap_or(0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// In no stable order.
    pub fn domains(&self) -> impl Iterator<Item = Sym> + '_ {
        self.0.keys().map(|domain| domain.0)
    }

    pub fn least(&self) -> Option<i32> {
        self.0.values().copied().min()
    }

    #[inline]
    fn add(&mut self, domain: Sym, change: i32) {
        match self.0.entry(ByAddress(domain)) {
            Entry::Occupied(entry) if *entry.get() + change == 0 => drop(entry.remove()),
            entry => *entry.or_default() += change,
        }
    }
}

/// What a counter counts: pods that are in every set, by the value of `key` on their node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Subject {
    sets: Vec<PodSet>,
    key: Sym,
    /// For a spread constraint: the nodes that take part.
    domains: Option<DomainsId>,
}

#[derive(Clone, Debug)]
pub struct Counter {
    subject: Subject,
    pub matching: Tally,
    /// Pods that have this term as a required anti-affinity.
    pub repelling: Tally,
    /// Rises with each change to either.
    pub(super) revision: u64,
}

impl Counter {
    pub fn key(&self) -> Sym {
        self.subject.key
    }
}

/// Which nodes take part in a spread constraint.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Eligibility {
    key: Sym,
    /// A node that lacks any of the pod's required spread keys is in no domain.
    all_keys: Vec<Sym>,
    placement: Option<(Placement, Selection)>,
    tolerations: Option<Vec<Toleration>>,
}

impl Eligibility {
    #[inline]
    fn domain_of(&self, state: &NodeState) -> Option<Sym> {
        let node = &state.node;
        let takes_part =
            self.placement.as_ref().is_none_or(|(placement, selection)| selection.matches(placement, state))
                && self.all_keys.iter().all(|key| state.label(*key).is_some())
                && self.tolerations.as_ref().is_none_or(|tolerations| node.untolerated(tolerations).next().is_none());
        takes_part.then(|| state.label(self.key)).flatten()
    }
}

/// The counters that concern one class. The last three follow the order of its spec.
#[derive(Clone, Debug, Default)]
pub struct Links {
    pub counted_by: Vec<CounterId>,
    pub affinity: Vec<CounterId>,
    pub anti_affinity: Vec<CounterId>,
    /// None for a constraint that is only a preference.
    pub spread: Vec<Option<CounterId>>,
}

impl Links {
    pub(super) fn counters(&self) -> impl Iterator<Item = CounterId> {
        let own = self.affinity.iter().chain(&self.anti_affinity).chain(self.spread.iter().flatten());
        self.counted_by.iter().chain(own).copied()
    }
}

#[derive(Clone, Default)]
pub struct Topology {
    namespaces: FxHashMap<Sym, Labels>,
    counters: Table<CounterId, Counter>,
    counter_ids: FxHashMap<Subject, CounterId>,
    counters_by_selector: SelectorIndex<CounterId>,
    pub(super) classes_by_label: LabelIndex<ClassId>,
    /// With the number of nodes in each domain.
    domains: Table<DomainsId, (Eligibility, Tally)>,
    domain_ids: FxHashMap<Eligibility, DomainsId>,
    /// Rises whenever a domain gains its first node or loses its last.
    pub(super) domain_revision: u64,
}

impl Topology {
    #[inline]
    pub fn counter(&self, id: CounterId) -> &Counter {
        &self.counters[id]
    }

    pub(super) fn counter_count(&self) -> usize {
        self.counters.values().len()
    }

    /// The domains of a spread counter, with the number of nodes in each.
    pub fn domains_of(&self, counter: &Counter) -> Option<&Tally> {
        counter.subject.domains.map(|id| &self.domains[id].1)
    }

    pub fn is_in(&self, set: &PodSet, pod: &PodClass) -> bool {
        let in_selected_namespace = || {
            set.namespace_selector.as_ref().is_some_and(|selector| match self.namespaces.get(&pod.namespace) {
                Some(labels) => selector.matches(labels),
                None => selector.matches(&with_name_label(pod.namespace, &Labels::default())),
            })
        };
        (set.namespaces.contains(&pod.namespace) || in_selected_namespace())
            && set.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels))
    }

    pub fn knows_namespaces(&self) -> bool {
        !self.namespaces.is_empty()
    }

    pub(super) fn add_namespaces(&mut self, namespaces: &[(Sym, Labels)]) {
        self.namespaces.extend(namespaces.iter().map(|(name, labels)| (*name, with_name_label(*name, labels))));
    }

    fn counts(&self, subject: &Subject, pod: &PodClass) -> bool {
        // A spread constraint with an empty selector counts no pod, though it matches every one.
        let is_void = |set: &PodSet| subject.domains.is_some() && set.selector.as_ref().is_some_and(|s| s.0.is_empty());
        subject.sets.iter().all(|set| self.is_in(set, pod) && !is_void(set))
    }

    /// Links a new class, creating and filling any counter that it is the first to need.
    pub(super) fn link(
        &mut self,
        pod: &PodClass,
        selection: Selection,
        classes: &mut Table<ClassId, ClassState>,
        nodes: &[Option<NodeState>],
    ) -> Links {
        let mut links = Links::default();
        let all_affinity: Vec<PodSet> = pod.affinity.iter().map(|term| term.pods.clone()).collect();
        for term in &pod.affinity {
            let subject = Subject { sets: all_affinity.clone(), key: term.topology_key, domains: None };
            links.affinity.push(self.counter_for(subject, classes, nodes));
        }
        for term in &pod.anti_affinity {
            let subject = Subject { sets: vec![term.pods.clone()], key: term.topology_key, domains: None };
            links.anti_affinity.push(self.counter_for(subject, classes, nodes));
        }
        for spread in &pod.spread {
            links.spread.push(spread.required.then(|| {
                let domains = Some(self.domains_for(pod, selection, spread, nodes));
                self.counter_for(
                    Subject { sets: vec![spread.term.pods.clone()], key: spread.term.topology_key, domains },
                    classes,
                    nodes,
                )
            }));
        }
        links.counted_by = self.counters_by_selector.candidates(&pod.labels);
        links.counted_by.retain(|id| self.counts(&self.counters[*id].subject, pod));
        self.classes_by_label.add(&pod.labels, classes.next_id());
        links
    }

    fn domains_for(
        &mut self,
        pod: &PodClass,
        selection: Selection,
        spread: &Spread,
        nodes: &[Option<NodeState>],
    ) -> DomainsId {
        let eligibility = Eligibility {
            key: spread.term.topology_key,
            all_keys: pod
                .spread
                .iter()
                .filter(|spread| spread.required)
                .map(|spread| spread.term.topology_key)
                .collect(),
            placement: (spread.honor_affinity && !pod.placement.is_empty()).then(|| (pod.placement.clone(), selection)),
            tolerations: spread.honor_taints.then(|| pod.tolerations.clone()),
        };
        *self.domain_ids.entry(eligibility).or_insert_with_key(|eligibility| {
            let mut tally = Tally::default();
            nodes
                .iter()
                .flatten()
                .filter_map(|state| eligibility.domain_of(state))
                .for_each(|domain| tally.add(domain, 1));
            self.domains.push((eligibility.clone(), tally))
        })
    }

    fn counter_for(
        &mut self,
        subject: Subject,
        classes: &mut Table<ClassId, ClassState>,
        nodes: &[Option<NodeState>],
    ) -> CounterId {
        if let Some(id) = self.counter_ids.get(&subject) {
            return *id;
        }
        let id = self.counters.next_id();
        let selector = subject.sets.first().and_then(|set| set.selector.as_ref());
        let mut counted = self.classes_by_label.candidates(selector);
        counted.retain(|class| self.counts(&subject, &classes[*class].spec));
        counted.iter().for_each(|class| classes[*class].links.counted_by.push(id));
        self.counters_by_selector.add(selector, id);
        self.counter_ids.insert(subject.clone(), id);
        self.counters.push(Counter { subject, matching: Tally::default(), repelling: Tally::default(), revision: 0 });
        if counted.is_empty() {
            return id;
        }
        for state in nodes.iter().flatten() {
            for resident in
                state.residents.iter().filter(|resident| classes[resident.class].links.counted_by.last() == Some(&id))
            {
                self.count_match(id, state, resident.terminating, 1);
            }
        }
        id
    }

    pub(super) fn count_node(&mut self, node: &NodeState, change: i32) {
        for (eligibility, tally) in self.domains.values_mut() {
            if let Some(domain) = eligibility.domain_of(node) {
                let before = tally.len();
                tally.add(domain, change);
                self.domain_revision += u64::from(tally.len() != before);
            }
        }
    }

    #[inline]
    pub(super) fn count_pod(&mut self, links: &Links, node: &NodeState, terminating: bool, change: i32) {
        if !links.counted_by.is_empty() || !links.anti_affinity.is_empty() {
            self.count_linked_pod(links, node, terminating, change);
        }
    }

    fn count_linked_pod(&mut self, links: &Links, node: &NodeState, terminating: bool, change: i32) {
        for id in &links.counted_by {
            self.count_match(*id, node, terminating, change);
        }
        for id in &links.anti_affinity {
            let counter = &mut self.counters[*id];
            if let Some(domain) = node.label(counter.subject.key) {
                counter.repelling.add(domain, change);
                counter.revision += 1;
            }
        }
    }

    #[inline]
    fn count_match(&mut self, id: CounterId, node: &NodeState, terminating: bool, change: i32) {
        let counter = &mut self.counters[id];
        let domain = match counter.subject.domains {
            Some(_) if terminating => None,
            Some(domains) => self.domains[domains].0.domain_of(node),
            None => node.label(counter.subject.key),
        };
        if let Some(domain) = domain {
            counter.matching.add(domain, change);
            counter.revision += 1;
        }
    }
}

fn with_name_label(name: Sym, labels: &Labels) -> Labels {
    labels.iter().chain([("kubernetes.io/metadata.name".into(), name)]).collect()
}
