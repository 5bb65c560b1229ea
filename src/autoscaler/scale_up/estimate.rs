//! Bin-packing: how many copies of a template the pending pods need.

use rustc_hash::FxHashSet;

use super::Batch;
use crate::autoscaler::order::Order;
use crate::autoscaler::placer::{first_fit, place_on};
use crate::autoscaler::templates::Template;
use crate::cluster::{ClassId, Cluster, GroupId, NodeId, Resident};
use crate::model::labels::HOSTNAME;
use crate::model::pod::PodClass;
use crate::model::resources::{Resource, Resources};
use crate::scheduler::{Probe, Reason};
use crate::settings::Settings;
use crate::settings::version::Change;

#[derive(Clone, Debug, Default)]
pub struct Estimate {
    pub nodes: u32,
    /// The pods that got a place, largest first.
    pub pods: Vec<Batch>,
    /// Whether the limit on nodes left pods without one.
    pub is_cut_short: bool,
}

/// The requests that packing order and waste go by.
pub(super) fn size_of<'a>(pod: &'a PodClass, settings: &Settings) -> &'a Resources {
    if settings.has(Change::EffectiveWaste) { &pod.requests } else { &pod.container_requests }
}

/// Packs the largest pods first, adding at most `limit` nodes. The cluster is left as it was.
pub fn pack(
    cluster: &mut Cluster,
    group: GroupId,
    template: &Template,
    batches: &[Batch],
    limit: Option<u32>,
    settings: &Settings,
    draw: Order,
) -> Estimate {
    let score = |(class, _): &Batch| -> f64 {
        let share = |resource| match template.node.allocatable.get(resource) {
            0 => 0.0,
            allocatable => size_of(cluster.spec(*class), settings).get(resource) as f64 / allocatable as f64,
        };
        share(Resource::Cpu) + share(Resource::Memory)
    };
    let mut batches = batches.to_vec();
    batches.sort_by(|a, b| score(b).total_cmp(&score(a)));
    cluster.fork(|cluster| {
        let mut packer = Packer {
            cluster,
            group,
            template,
            settings,
            rng: draw.rng(template.node.name),
            added: Vec::new(),
            newest: None,
            room: limit.unwrap_or(u32::MAX),
            used: FxHashSet::default(),
            is_cut_short: false,
        };
        let pods = batches
            .into_iter()
            .map(|(class, count)| (class, packer.pack(class, count)))
            .filter(|(_, placed)| *placed > 0)
            .collect();
        Estimate { nodes: packer.used.len() as u32, pods, is_cut_short: packer.is_cut_short }
    })
}

struct Packer<'a> {
    cluster: &'a mut Cluster,
    group: GroupId,
    template: &'a Template,
    settings: &'a Settings,
    rng: fastrand::Rng,
    /// In a random order.
    added: Vec<NodeId>,
    newest: Option<NodeId>,
    /// How many more nodes may be added.
    room: u32,
    /// Only nodes that received a pod count.
    used: FxHashSet<NodeId>,
    is_cut_short: bool,
}

impl Packer<'_> {
    /// Returns how many of the pods got a place.
    fn pack(&mut self, class: ClassId, count: u32) -> u32 {
        let pod = Resident::imagined(class);
        // Once one pod of a batch has failed on the nodes added so far, the rest do not try them.
        let mut tries_earlier_nodes = true;
        for placed in 0..count {
            let earlier = if tries_earlier_nodes { self.place_on_added(pod) } else { None };
            tries_earlier_nodes = earlier.is_some() || !self.settings.has(Change::PackByEquivalence);
            match earlier.or_else(|| self.place_on_newest(pod)).or_else(|| self.place_on_another(pod)) {
                Some(node) => drop(self.used.insert(node)),
                None => return placed,
            }
        }
        count
    }

    fn place_on_added(&mut self, pod: Resident) -> Option<NodeId> {
        let start = self.rng.u32(..self.added.len().max(1) as u32) as usize;
        first_fit(self.cluster, pod, (&self.added, start), self.settings.version, |_| true)
    }

    fn place_on_newest(&mut self, pod: Resident) -> Option<NodeId> {
        let newest = self.newest?;
        if place_on(self.cluster, pod, newest, self.settings.version) {
            return Some(newest);
        }
        // Adding an empty node lowers the emptiest domain to zero, which can only make a hostname spread worse.
        let spreads_by_host =
            self.cluster.spec(pod.class).spread.iter().any(|spread| spread.term.topology_key == *HOSTNAME);
        let is_skewed = || {
            Probe::new(self.cluster, pod.class, self.settings.version).logged_reasons(self.cluster.node(newest))[..]
                == [Reason::SpreadSkew]
        };
        if !(self.settings.has(Change::SpreadTriesOtherNodes) && spreads_by_host && is_skewed()) {
            return None;
        }
        // A pending pod seldom fits a node that was there before, or it would not be packed.
        self.place_on_added(pod).or_else(|| {
            let older: Vec<NodeId> = self.cluster.nodes().map(|state| state.id).collect();
            first_fit(self.cluster, pod, (&older, 0), self.settings.version, |node| node != newest)
        })
    }

    fn place_on_another(&mut self, pod: Resident) -> Option<NodeId> {
        // If an empty node did not help, neither will a second one.
        if self.newest.is_some_and(|newest| !self.used.contains(&newest)) {
            return None;
        }
        self.is_cut_short |= self.room == 0;
        self.room = self.room.checked_sub(1)?;
        let copy = self.template.copy(&format!("e-{}", self.used.len()));
        let node = self.cluster.imagine_node(copy, Some(self.group), &self.template.pods);
        self.newest = Some(node);
        self.added.push(node);
        let last = self.added.len() - 1;
        self.added.swap(self.rng.u32(..=last as u32) as usize, last);
        place_on(self.cluster, pod, node, self.settings.version).then_some(node)
    }
}
