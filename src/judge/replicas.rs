//! A workload's replicas together: spread and anti-affinity can strand the later ones though the first gets a node.

use std::collections::BTreeSet;

use super::Judge;
use super::fit::GroupOutcome;
use super::group::GroupNodes;
use super::packing;
use super::workload::{Pod, Workload};
use crate::autoscaler::World;
use crate::cluster::{ClassId, Cluster};
use crate::model::labels::HOSTNAME;
use crate::model::objects::Objects;
use crate::model::pod::{PodClass, PodTerm};
use crate::model::workload;
use crate::provider::Zoning;
use crate::sim::{self, Options};
use crate::source::{Origin, Sym};

/// A larger workload is simulated with this many replicas.
const MOST_SIMULATED: u32 = 2_000;

/// Where the expander may pick among groups at random, the worst of these runs counts.
const SEEDS: u64 = 4;

/// Replicas that stay Pending with the workload alone in the cluster.
#[derive(Clone, Debug)]
pub struct Shortfall {
    pub wanted: u32,
    pub placed: u32,
    pub constraint: Constraint,
    /// The values of the constraint's key on the templates of the groups that take the pod.
    pub shown: BTreeSet<Sym>,
    /// Its values on every node that those groups could boot.
    pub real: BTreeSet<Sym>,
    /// Its values on nodes that other groups keep, which count in a spread and take no replica.
    pub barren: BTreeSet<Sym>,
    /// No nodes that those groups could boot would hold the replicas that it has.
    pub is_certain: bool,
}

/// A required term by which a workload's pods keep apart from one another.
#[derive(Clone, Debug)]
pub struct Constraint {
    pub key: Sym,
    pub kind: Apart,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Apart {
    AntiAffinity,
    Spread { max_skew: u32, min_domains: u32 },
}

impl Constraint {
    fn all(pod: &PodClass) -> Vec<Self> {
        let is_own = |term: &PodTerm| term.pods.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels));
        let terms = pod.anti_affinity.iter().enumerate().filter(|(_, term)| is_own(term)).map(|(at, term)| Self {
            key: term.topology_key,
            kind: Apart::AntiAffinity,
            origin: pod
                .spec_origin("affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution")
                .index(at)
                .key("topologyKey"),
        });
        let spreads = pod.spread.iter().enumerate().filter(|(_, spread)| spread.required && is_own(&spread.term));
        let spreads = spreads.map(|(at, spread)| Self {
            key: spread.term.topology_key,
            kind: Apart::Spread { max_skew: spread.max_skew, min_domains: spread.min_domains },
            origin: pod.spec_origin("topologySpreadConstraints").index(at).key(if spread.min_domains > 1 {
                "minDomains"
            } else {
                "maxSkew"
            }),
        });
        terms.chain(spreads).collect()
    }

    /// The most replicas that it allows in this many domains. None for any number.
    pub fn allows(&self, domains: usize) -> Option<u32> {
        let domains = u32::try_from(domains).unwrap_or(u32::MAX);
        match self.kind {
            _ if self.key == *HOSTNAME => None,
            Apart::AntiAffinity => Some(domains),
            Apart::Spread { max_skew, min_domains } if domains < min_domains => Some(domains.saturating_mul(max_skew)),
            Apart::Spread { .. } => None,
        }
    }
}

pub fn shortfall(judge: &Judge, workload: &Workload) -> Option<Shortfall> {
    if let [pod] = &workload.pods[..] {
        return of_one_kind(judge, workload, pod);
    }
    // Kueue gives every replica the same flavor. Pods whose volumes exist are judged one by one, each in its zone.
    let flavors = 1 + judge.cluster().workload(judge.cluster().class(workload.first().class).workload?).variants.len();
    if workload.pods.len() != flavors {
        return None;
    }
    workload
        .pods
        .iter()
        .find_map(|pod| of_one_kind(judge, &Workload { pods: vec![pod.clone()], ..workload.clone() }, pod))
}

fn of_one_kind(judge: &Judge, workload: &Workload, pod: &Pod) -> Option<Shortfall> {
    let (constraints, wanted) = (Constraint::all(judge.cluster().spec(pod.class)), workload.most_replicas());
    if constraints.is_empty() || wanted < 2 {
        return None;
    }
    let hosts: Vec<&GroupNodes> = packing::hosts(judge, workload).into_iter().map(|id| &judge.groups[id]).collect();
    // What the maximum sizes cannot hold is another finding's concern.
    let room: u64 = hosts.iter().map(|group| packing::most_pods(judge, pod.class, group)).sum();
    let wanted = wanted.min(MOST_SIMULATED).min(u32::try_from(room).unwrap_or(u32::MAX));
    if wanted < 2 {
        return None;
    }
    let mut suspects: Vec<Shortfall> =
        constraints.into_iter().map(|constraint| domains(judge, &hosts, constraint, wanted)).collect();
    let is_partly = pod.by_group.values().contains(&GroupOutcome::Partly);
    let by_zone = suspects.iter().filter(|suspect| suspect.constraint.key != *HOSTNAME).count();
    if !is_partly && by_zone <= 1 && suspects.iter().all(|suspect| is_sure_to_hold(suspect, &hosts)) {
        debug_assert!(wanted > 20 || simulate(judge, pod.class, &hosts, wanted) == Some(wanted));
        return None;
    }
    let placed = simulate(judge, pod.class, &hosts, wanted)?;
    if placed == wanted {
        return None;
    }
    let tightness = |suspect: &Shortfall| {
        (suspect.constraint.allows(suspect.shown.len()).unwrap_or(u32::MAX), suspect.constraint.key == *HOSTNAME)
    };
    suspects.sort_by_key(tightness);
    let culprit = suspects.swap_remove(0);
    let is_certain = culprit.constraint.allows(culprit.real.len()).is_some_and(|most| most < workload.replicas);
    Some(Shortfall { placed, is_certain, ..culprit })
}

fn domains(judge: &Judge, hosts: &[&GroupNodes], constraint: Constraint, wanted: u32) -> Shortfall {
    let key = constraint.key;
    let values =
        |group: &GroupNodes| -> Vec<Sym> { group.real.iter().filter_map(|node| node.labels.get(key)).collect() };
    let on_templates = |group: &GroupNodes| -> Vec<Sym> {
        let mut nodes = group.zone_templates.clone();
        match group.template {
            Some(template) => nodes.push(template),
            None if matches!(group.zoning(&judge.world.settings), Zoning::GroupInEach { .. }) => {
                nodes.extend(&group.reals)
            }
            None => nodes.push(group.reals[0]),
        }
        nodes.into_iter().filter_map(|node| judge.cluster().node(node).node.labels.get(key)).collect()
    };
    let real: BTreeSet<Sym> = hosts.iter().flat_map(|group| values(group)).collect();
    let kept = judge.own_groups().filter(|group| !group.is_cold()).flat_map(values);
    Shortfall {
        wanted,
        placed: wanted,
        shown: hosts.iter().flat_map(|group| on_templates(group)).collect(),
        barren: kept.filter(|value| !real.contains(value)).collect(),
        real,
        constraint,
        is_certain: false,
    }
}

/// Spares a simulation where each domain that a node can be in has a group of its own that could take every replica.
fn is_sure_to_hold(suspect: &Shortfall, hosts: &[&GroupNodes]) -> bool {
    let Shortfall { constraint, wanted, real, barren, .. } = suspect;
    let ample = || hosts.iter().filter(|group| group.can_grow() && group.max.saturating_sub(group.size) >= *wanted);
    if constraint.key == *HOSTNAME {
        return ample().next().is_some();
    }
    let has_own_group = |value: &Sym| ample().any(|group| group.real_label(constraint.key) == Some(*value));
    barren.is_empty()
        && !real.is_empty()
        && real.iter().all(has_own_group)
        && constraint.allows(real.len()).is_none_or(|most| most >= *wanted)
}

/// How many replicas get a node. None if the simulation is refused for its size.
fn simulate(judge: &Judge, class: ClassId, hosts: &[&GroupNodes], replicas: u32) -> Option<u32> {
    let world = alone(judge, class, hosts, replicas)?;
    let mut placed = replicas;
    for seed in 0..if hosts.len() > 1 { SEEDS } else { 1 } {
        let cluster = sim::run(world.clone(), &Options::new(seed)).ok()?.world.cluster;
        let running = cluster.pods().filter(|(id, pod)| pod.node().is_some() && !cluster.spec_of(*id).is_daemon());
        placed = placed.min(running.count() as u32);
    }
    Some(placed)
}

/// The cold cluster with this workload and the DaemonSets alone. Only the groups that take its pods may grow.
fn alone(judge: &Judge, class: ClassId, hosts: &[&GroupNodes], replicas: u32) -> Option<World> {
    let cluster = judge.cluster();
    let own = workload::Workload {
        replicas,
        owner: None,
        // The groups have been tried against its volumes and against the pods that it wants beside it.
        template: packing::untied(cluster.spec(class)),
        claim_templates: Vec::new(),
        ..workload::Workload::clone(&cluster.workload(cluster.class(class).workload?).spec)
    };
    let daemons = cluster.daemon_sets().map(|(_, daemon)| workload::Workload::clone(&daemon.spec));
    let objects = Objects { workloads: daemons.chain([own]).collect(), ..Objects::default() };
    let mut world = judge.world.with_cluster(Cluster::new(&objects, judge.world.now));
    world.settings.down.enabled = false;
    for id in world.groups.ids() {
        let group = &mut world.groups[id];
        // More nodes than replicas in each zone would stay empty.
        let surplus = group.size.saturating_sub(replicas.saturating_mul(group.real.len() as u32));
        (group.size, group.min) = (group.size - surplus, group.min.saturating_sub(surplus));
        group.max = if hosts.iter().any(|host| host.id == id) { group.max.saturating_sub(surplus) } else { group.size };
    }
    Some(world)
}

impl std::fmt::Display for Constraint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let key = self.key;
        match self.kind {
            Apart::AntiAffinity => write!(f, "anti-affinity allows one replica for each {key}"),
            Apart::Spread { max_skew, min_domains: 0 | 1 } => {
                write!(f, "the spread lets no {key} get more than {max_skew} ahead of the emptiest")
            }
            Apart::Spread { max_skew, min_domains } => {
                write!(f, "the spread allows {max_skew} for each {key} until nodes exist in {min_domains}")
            }
        }
    }
}
