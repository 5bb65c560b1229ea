//! Does a workload get its nodes? `Outcome::of` decides that for every command.
//!
//! `Judge` gathers the evidence from a cold start, for every workload at once. `Present` gathers it for one kind of pod
//! with the cluster as it stands.

pub mod assumptions;
pub mod caveat;
mod cold;
pub mod elsewhere;
pub mod fit;
pub mod group;
pub mod matrix;
pub mod nodes;
pub mod outcome;
pub mod packing;
mod pick;
pub mod present;
pub mod replicas;
pub mod verdicts;
pub mod workload;

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use self::group::{GroupNodes, Start};
use self::nodes::StuckDaemon;
pub use self::outcome::Outcome;
use self::workload::Workload;
use crate::autoscaler::{Autoscaler, Group, World};
use crate::cluster::{ClassId, Cluster, GroupId, Table};
use crate::input::Input;
use crate::input::surroundings::Surrounding;
use crate::input::surroundings::access::Access;
use crate::model::group::{Sourced, Tag};
use crate::model::node::Node;
use crate::model::resources::Resource;
use crate::provider::tags::Meaning;
use crate::provider::{self, AssumedDaemon};
use crate::settings::version::minor_of;
use crate::source::{Origin, Sym};

/// What `check` knows beyond the world.
#[derive(Clone, Default)]
pub struct Facts {
    pub surroundings: Vec<Surrounding>,
    pub cluster_version: Option<Sourced<u8>>,
    /// Where the autoscaler's version is stated. None where it is only our default.
    pub autoscaler_version: Option<Origin>,
    /// The autoscaler's arguments as the input writes them.
    pub arguments: Vec<Sourced<String>>,
    /// Prefixes of labels that agents add after boot, besides those that we know.
    pub agent_labels: Vec<Sym>,
    /// A file that was not read and could define a group.
    pub unread_groups: Option<Sym>,
}

impl Facts {
    pub fn of(input: &Input) -> Self {
        let pools = input.groups.groups.iter().filter_map(|group| provider::of(group).kubernetes_minor(group));
        let kubelets = input.kubernetes.objects.nodes.iter().filter_map(|node| {
            Some(Sourced::new(minor_of(&node.kubelet_version?)?, &node.origin.keys("status.nodeInfo.kubeletVersion")))
        });
        // No node is newer than its control plane.
        let newest_node = || pools.chain(kubelets).max_by_key(|minor| minor.value);
        let layers = input.autoscaler_layers();
        Self {
            surroundings: input.surroundings.clone(),
            cluster_version: input.groups.cluster_version.clone().or_else(newest_node),
            autoscaler_version: layers.filter(|layer| layer.version.is_some()).map(|layer| layer.origin.clone()).next(),
            arguments: input.autoscaler_layers().flat_map(|layer| layer.args.iter().cloned()).collect(),
            agent_labels: Vec::new(),
            unread_groups: input.unread_groups(),
        }
    }

    pub fn access(&self) -> impl Iterator<Item = &Access> {
        self.surroundings.iter().filter_map(|it| if let Surrounding::Access(access) = it { Some(access) } else { None })
    }

    /// Where the input gives one of the autoscaler's flags, or else the flag's own name.
    pub fn flag_origin(&self, flag: &'static str) -> Origin {
        let written = self.arguments.iter().find(|argument| argument.value.split('=').next() == Some(flag));
        written.map_or_else(|| Origin::default_from(flag), |argument| argument.origin.clone())
    }
}

/// The cluster here holds only the groups' nodes. What the input's own nodes tell is taken down beforehand.
pub struct Judge {
    pub world: World,
    pub facts: Facts,
    pub groups: Table<GroupId, GroupNodes>,
    pub workloads: Vec<Workload>,
    pub stuck_daemons: Vec<StuckDaemon>,
    pub demands: Demands,
}

/// What the workloads ask of nodes, and what runs on every one.
#[derive(Default)]
pub struct Demands {
    pub labels: FxHashSet<Sym>,
    pub resources: FxHashSet<Resource>,
    /// The highest priority first.
    pub daemons: Vec<ClassId>,
    pub assumed: Vec<(&'static AssumedDaemon, ClassId)>,
}

impl Judge {
    pub fn new(world: World, facts: Facts) -> Self {
        Self::for_some(world, facts, |_| true)
    }

    /// Judges only the workloads that `wanted` picks.
    pub fn for_some(mut world: World, facts: Facts, wanted: impl Fn(&Workload) -> bool) -> Self {
        let mut workloads = workload::gather(&mut world.cluster, &facts);
        workloads.retain(wanted);
        let stuck_daemons = nodes::stuck_daemons(&mut world);
        let members = members(&world);
        world.make_cold();
        nodes::survey(&mut world, &mut workloads);
        let warm = Autoscaler::observing(&mut world).templates;
        // From here on no rule asks where a pod runs, so the pods need not be unbound.
        for node in world.cluster.nodes().map(|state| state.id).collect::<Vec<_>>() {
            world.cluster.remove_node(node);
        }
        let cold = Autoscaler::observing(&mut world).templates;
        let demands =
            Demands::of(&mut world, workloads.iter().flat_map(|workload| &workload.pods).map(|pod| pod.class));
        let groups = world.groups.ids().map(|id| {
            let start = Start::of(&world.groups[id], warm.get(id));
            GroupNodes::build(&mut world, id, start, members[id].clone(), cold.get(id), &demands, &facts)
        });
        let mut judge = Self { groups: groups.collect(), world, facts, workloads: Vec::new(), stuck_daemons, demands };
        workloads.par_iter_mut().for_each(|workload| workload.try_on(&judge));
        judge.workloads = workloads;
        judge
    }

    pub fn cluster(&self) -> &Cluster {
        &self.world.cluster
    }

    /// The groups that are part of this cluster.
    pub fn own_groups(&self) -> impl Iterator<Item = &GroupNodes> {
        self.groups.values().iter().filter(|group| group.is_own)
    }

    /// The DaemonSets that the input lacks and that some group's real nodes are given.
    pub fn assumed_daemons(&self) -> impl Iterator<Item = &'static str> + '_ {
        let is_used = |daemon: &&AssumedDaemon| self.own_groups().any(|group| runs(group, daemon));
        self.demands.assumed.iter().map(|(daemon, _)| *daemon).filter(is_used).map(|daemon| daemon.name)
    }
}

/// One of each group's nodes in the input.
fn members(world: &World) -> Table<GroupId, Option<Arc<Node>>> {
    let mut members: Table<GroupId, Option<Arc<Node>>> = world.groups.ids().map(|_| None).collect();
    for state in world.cluster.nodes() {
        if let Some(group) = state.group {
            members[group].get_or_insert_with(|| state.node.clone());
        }
    }
    members
}

/// A tag for a label that the user says an agent adds is believed, as for the agents that we know.
pub fn trust_agent_labels(world: &mut World, prefixes: &[Sym]) {
    if prefixes.is_empty() {
        return;
    }
    for id in world.groups.ids() {
        world.redefine(id, |group| {
            let syntax = provider::of(group).tags();
            let trusted = group.tags.iter().filter_map(|tag| match syntax.parse(tag) {
                Meaning::Label(key, value) if prefixes.iter().any(|prefix| key.starts_with(&**prefix)) => {
                    Some(Tag::new(key, value, &tag.origin))
                }
                _ => None,
            });
            group.machine.labels.splice(0..0, trusted);
        });
    }
}

impl Demands {
    fn of(world: &mut World, classes: impl Iterator<Item = ClassId>) -> Self {
        let (cluster, mut demands) = (&mut world.cluster, Self::default());
        for pod in classes.map(|class| cluster.spec(class)) {
            demands.labels.extend(workload::selected_keys(pod));
            demands
                .resources
                .extend(pod.requests.iter().filter(|(_, amount)| *amount > 0).map(|(resource, _)| resource));
        }
        demands.daemons = cluster.daemon_sets().map(|(_, daemon)| daemon.template).collect();
        demands.daemons.sort_by_key(|daemon| std::cmp::Reverse(cluster.spec(*daemon).priority));
        for group in world.groups.values() {
            for daemon in group.provider().assumed_daemons(&group.definition) {
                let is_known = demands.assumed.iter().any(|(other, _)| *other == daemon)
                    || cluster.daemon_sets().any(|(_, other)| other.spec.id.name == daemon.name);
                if !is_known {
                    demands.assumed.push((daemon, cluster.register(&Arc::new(daemon.pod()))));
                }
            }
        }
        demands
    }

    /// The DaemonSet pods that the input lacks and that a group's real nodes are given.
    fn assumed_on(&self, group: &Group) -> Vec<ClassId> {
        self.assumed.iter().filter(|(daemon, _)| runs(group, daemon)).map(|(_, class)| *class).collect()
    }

    /// Their names.
    pub fn assumed_names(&self, group: &Group) -> impl Iterator<Item = &'static str> {
        self.assumed.iter().filter(|(daemon, _)| runs(group, daemon)).map(|(daemon, _)| daemon.name)
    }
}

fn runs(group: &Group, daemon: &AssumedDaemon) -> bool {
    group.provider().assumed_daemons(&group.definition).contains(daemon)
}
