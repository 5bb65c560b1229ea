//! The cluster, its node groups and the settings: the state that every command starts from.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::View;
use super::limits::Limit;
use super::machines::Machine;
use super::templates::is_lifted_after_boot;
use crate::cluster::{ClassId, Cluster, GroupId, NodeId, Table};
use crate::model::group::NodeGroup;
use crate::model::labels::Labels;
use crate::model::node::Node;
use crate::model::objects::Objects;
use crate::model::pod::{MIRROR, PodClass, SYSTEM_CLUSTER_CRITICAL};
use crate::model::resources::{Resource, Resources};
use crate::model::time::Time;
use crate::provider::{self, CloudProvider, Discovered, InstanceTypes, NoTemplate, Options, Rules, TemplateSource};
use crate::settings::Settings;
use crate::settings::version::Change;
use crate::source::{Origin, Sym, schema_as};

#[derive(Clone)]
pub struct World {
    pub settings: Settings,
    pub cluster: Cluster,
    pub groups: Table<GroupId, Group>,
    pub now: Time,
    instance_types: Arc<InstanceTypes>,
    /// The input's nodes, which tell what real ones look like.
    seen: Arc<[Node]>,
}

#[derive(Clone)]
pub struct Group {
    pub definition: Arc<NodeGroup>,
    pub name: Sym,
    /// The bounds that the autoscaler goes by; `--nodes` beats the group's own.
    pub min: u32,
    pub max: u32,
    /// The desired size.
    pub size: u32,
    /// The machines that count towards that size and have no Node, as far as is known.
    pub missing: Vec<Machine>,
    /// The instances that the input shows running with no Node.
    pub unregistered: Vec<Sym>,
    /// The position of the zone in which the autoscaler expects each node that is still booting.
    pub upcoming_zones: Vec<usize>,
    pub discovered: bool,
    pub is_kubernetes: bool,
    pub options: Options,
    /// The cloud provider's template, before it is sanitised.
    pub cloud_template: Result<Arc<Node>, NoTemplate>,
    /// The stand-in for kube-proxy that the provider puts on that template.
    pub proxy: Option<ClassId>,
    /// Every node that it could boot: each instance type in each zone. Never empty.
    pub real: Vec<Arc<Node>>,
    /// The same nodes once their agents have started and lifted their startup taints.
    pub settled: Vec<Arc<Node>>,
}

/// Why a group is passed over in a scale-up, whatever the pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skip {
    NotKubernetes,
    NotDiscovered,
    Unhealthy,
    Backoff,
    MaxSize,
    NoTemplate,
    ClusterLimit(Limit),
}

impl Skip {
    pub fn id(self) -> &'static str {
        match self {
            Self::NotKubernetes => "not-kubernetes",
            Self::NotDiscovered => "not-discovered",
            Self::Unhealthy => "unhealthy",
            Self::Backoff => "backoff",
            Self::MaxSize => "max-size",
            Self::NoTemplate => "no-template",
            Self::ClusterLimit(_) => "cluster-limit",
        }
    }

    /// Our words for it.
    pub fn describe(self, group: &Group, settings: &Settings) -> String {
        match self {
            Self::NotKubernetes => "its tags and user data show no sign of Kubernetes".to_owned(),
            Self::NotDiscovered if let Some(why) = group.definition.exclusion => format!("not autoscaled: {why}"),
            Self::NotDiscovered => format!("not discovered: {}", group.why_not_discovered(settings)),
            Self::Unhealthy => "too many of its nodes are missing or not Ready".to_owned(),
            Self::Backoff => "in backoff after a failed scale-up".to_owned(),
            Self::MaxSize => format!("at its maximum size of {}", group.max),
            Self::NoTemplate => format!(
                "no template: {}",
                group.cloud_template.as_ref().err().map(ToString::to_string).unwrap_or_default()
            ),
            Self::ClusterLimit(limit) => format!("one more node would exceed {limit}"),
        }
    }

    /// Upstream's words in a NotTriggerScaleUp event. It says nothing of a group that it does not know.
    pub fn logged(self, settings: &Settings) -> Option<String> {
        Some(match self {
            Self::NotKubernetes | Self::NotDiscovered => return None,
            Self::Unhealthy | Self::NoTemplate => "not ready for scale-up".to_owned(),
            Self::Backoff => "in backoff after failed scale-up".to_owned(),
            Self::MaxSize => "max node group size reached".to_owned(),
            Self::ClusterLimit(Limit::Nodes) => "max total nodes in cluster reached".to_owned(),
            Self::ClusterLimit(limit) if settings.has(Change::QuotaWording) => {
                format!("exceeded quota: \"cluster-wide\", resources: {}", limit.resource())
            }
            Self::ClusterLimit(limit) => format!("max cluster {} limit reached", limit.resource()),
        })
    }
}

schema_as!(for Skip: String);

impl Serialize for Skip {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}

impl Group {
    pub fn why_not_discovered(&self, settings: &Settings) -> String {
        match missing_discovery_tags(&self.definition, settings).join(", ") {
            tags if tags.is_empty() => "no --nodes flag names it".to_owned(),
            tags => format!("it lacks the tag {tags}"),
        }
    }

    /// Whether the autoscaler knows of it.
    pub fn is_managed(&self) -> bool {
        self.discovered && self.is_kubernetes
    }

    pub fn provider(&self) -> &'static dyn CloudProvider {
        provider::of(&self.definition)
    }

    /// Whether its template is made from tags, which can then disagree with its nodes.
    pub fn is_tagged(&self) -> bool {
        self.provider().template_source() == TemplateSource::Tags
    }
}

/// The discovery tags that a group lacks, as `key` or `key=value`.
fn missing_discovery_tags(group: &NodeGroup, settings: &Settings) -> Vec<String> {
    let show = |(key, value): &(Sym, Sym)| if value.is_empty() { key.to_string() } else { format!("{key}={value}") };
    provider::of(group).missing_for_discovery(group, &settings.discovery).iter().map(show).collect()
}

impl World {
    pub fn new(objects: &Objects, groups: &[NodeGroup], types: &InstanceTypes, settings: Settings, now: Time) -> Self {
        let mut world = Self {
            settings,
            cluster: Cluster::new(objects, now),
            groups: Table::default(),
            now,
            instance_types: Arc::new(types.clone()),
            seen: objects.nodes.clone().into(),
        };
        for definition in groups {
            let group = world.build_group(definition.clone(), definition.size);
            world.groups.push(group);
        }
        let owner = |node: &Node| {
            groups.iter().zip(world.groups.ids()).find(|(group, _)| provider::owns(group, node)).map(|(_, id)| id)
        };
        let owners: Vec<_> = world.cluster.nodes().map(|state| (state.id, owner(&state.node))).collect();
        for (node, group) in owners {
            world.cluster.set_group(node, group);
            if let Some(cloud) = group.map(|id| world.groups[id].real[0].cloud)
                && world.cluster.node(node).node.cloud != cloud
            {
                world.cluster.change_node(node, |node| node.cloud = cloud);
            }
        }
        // A definition that lists no instances is not from the same moment as the dump, and the nodes are there.
        for id in world.groups.ids().zip(groups).filter(|(_, group)| group.instance_ids.is_empty()).map(|(id, _)| id) {
            world.groups[id].size = world.groups[id].size.max(world.nodes_of(id).count() as u32);
        }
        world.find_missing_machines();
        world
    }

    /// Replaces a group's definition and keeps its size and machines.
    pub fn redefine(&mut self, id: GroupId, change: impl FnOnce(&mut NodeGroup)) {
        let mut definition = NodeGroup::clone(&self.groups[id].definition);
        change(&mut definition);
        let old = &self.groups[id];
        let (name, size, missing, unregistered) = (old.name, old.size, old.missing.clone(), old.unregistered.clone());
        self.groups[id] = Group { name, missing, unregistered, ..self.build_group(definition, size) };
    }

    fn build_group(&mut self, mut definition: NodeGroup, size: u32) -> Group {
        let settings = &self.settings;
        let (provider, types) = (provider::of(&definition), &self.instance_types);
        let cloud = provider::cloud_of_nodes(&definition, &self.seen);
        let in_cloud = |node: Node| Arc::new(Node { cloud, ..node });
        let Discovered { is_found, is_kubernetes, exclusion, limits } = provider::discover(&definition, settings);
        let (min, max) = limits.into_inner();
        definition.exclusion = exclusion;
        let real: Vec<Arc<Node>> =
            provider::real_nodes(&definition, types, &self.seen).into_iter().map(in_cloud).collect();
        let settle = |node: &Arc<Node>| {
            let taints =
                node.taints.iter().copied().filter(|taint| !is_lifted_after_boot(taint.key, settings)).collect();
            Arc::new(Node { taints, ..Node::clone(node) })
        };
        Group {
            name: definition.name,
            min,
            max,
            size,
            missing: Vec::new(),
            unregistered: Vec::new(),
            upcoming_zones: Vec::new(),
            discovered: is_found,
            is_kubernetes,
            options: provider.options(&definition, settings.version),
            cloud_template: provider::template(&definition, types, Rules::of(settings)).map(in_cloud),
            proxy: provider.template_proxy().map(|requests| self.cluster.register(&Arc::new(proxy(requests)))),
            settled: real.iter().map(settle).collect(),
            real,
            definition: Arc::new(definition),
        }
    }

    /// The same groups and settings around another cluster.
    pub fn with_cluster(&self, mut cluster: Cluster) -> Self {
        let mut groups = self.groups.clone();
        for id in groups.ids() {
            groups[id].missing.clear();
            groups[id].proxy = groups[id].proxy.map(|class| cluster.register(&self.cluster.class(class).spec));
        }
        let (instance_types, seen) = (self.instance_types.clone(), self.seen.clone());
        Self { settings: self.settings.clone(), cluster, groups, now: self.now, instance_types, seen }
    }

    pub fn view(&self) -> View<'_> {
        View { settings: &self.settings, groups: &self.groups, now: self.now }
    }

    pub fn split(&mut self) -> (&mut Cluster, View<'_>) {
        (&mut self.cluster, View { settings: &self.settings, groups: &self.groups, now: self.now })
    }

    /// By name or Terraform address.
    pub fn find_group(&self, name: Sym) -> Option<GroupId> {
        self.groups
            .iter()
            .find(|(_, group)| group.name == name || group.definition.address == Some(name))
            .map(|(id, _)| id)
    }

    pub fn nodes_of(&self, group: GroupId) -> impl Iterator<Item = NodeId> + '_ {
        self.cluster.nodes().filter(move |state| state.group == Some(group)).map(|state| state.id)
    }

    /// Empties every group whose minimum is 0. The pods on those nodes are left for their controllers to make again.
    pub fn make_cold(&mut self) {
        for id in self.groups.ids() {
            if self.groups[id].min == 0 {
                self.groups[id].size = 0;
                self.groups[id].missing.clear();
                for node in self.nodes_of(id).collect::<Vec<_>>() {
                    self.cluster.erase_node(node);
                }
            }
        }
    }
}

fn proxy(requests: Resources) -> PodClass {
    PodClass {
        namespace: "kube-system".into(),
        bare_name: Some("kube-proxy".into()),
        labels: Labels::from_iter([("component", "kube-proxy"), ("tier", "node")]),
        annotations: Labels::from_iter([(MIRROR, "template")]),
        origin: Origin::default_from("the autoscaler's stand-in for kube-proxy"),
        requests: requests.iter().chain([(Resource::Pods, 1)]).collect(),
        container_requests: requests,
        priority: SYSTEM_CLUSTER_CRITICAL,
        ..PodClass::default()
    }
}
