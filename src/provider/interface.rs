//! The questions that the rest of the program may ask of a cloud.

use std::ops::RangeInclusive;

use super::asg_tags::AsgTags;
use super::tags::{self, TagSyntax};
use super::{InstanceTypes, NoTemplate, Options, membership};
use crate::model::gap::Catalogue;
use crate::model::group::{Exclusion, NodeGroup, Sourced, Tag};
use crate::model::labels::Labels;
use crate::model::node::Node;
use crate::model::pod::{Addition, PodClass, SYSTEM_NODE_CRITICAL};
use crate::model::resources::{Resource, Resources};
use crate::model::taint::{Taint, Toleration};
use crate::model::workload::Kind;
use crate::settings::version::Version;
use crate::settings::{Discovery, Settings};
use crate::source::{Origin, Sym};

/// One of the autoscaler's cloud providers, together with the platform that its nodes run on.
///
/// A default answer is that of a provider with no rule of its own on the matter.
pub trait CloudProvider: Sync {
    // The two nodes.

    /// The provider's template, before the autoscaler sanitises it and adds pods.
    fn template(&self, group: &NodeGroup, types: &InstanceTypes, rules: Rules) -> Result<Node, NoTemplate>;

    /// Every node that the group could boot, the first type's zones first. There is always one.
    fn real_nodes(&self, group: &NodeGroup, types: &InstanceTypes, seen: Seen<'_>) -> Vec<Node>;

    /// The requests of the static kube-proxy pod that the provider puts on a template.
    fn template_proxy(&self) -> Option<Resources> {
        Some([(Resource::Cpu, 100)].into_iter().collect())
    }

    /// Whether a copy of a live node is also given the resources of that template.
    fn fills_in_resources(&self) -> bool {
        false
    }

    /// Where the size of a machine that our table lacks can be had.
    fn catalogue(&self) -> Catalogue {
        Catalogue::InstanceTypes
    }

    // What the template is made from.

    fn template_source(&self) -> TemplateSource;

    /// Whether the template has what a managed pool says of its nodes, with no need of a tag.
    fn reads_pool(&self, _group: &NodeGroup) -> bool {
        self.template_source() == TemplateSource::PoolSettings
    }

    /// Whether the template has this label only if the autoscaler may describe the group's pool.
    fn label_needs_permission(&self, _group: &NodeGroup, _key: Sym) -> bool {
        false
    }

    /// The same, for any of its taints.
    fn taints_need_permission(&self, _group: &NodeGroup) -> bool {
        false
    }

    /// Why a pool's own taints do not keep pods off the template, where one would expect them to.
    fn why_pool_taints_fail(&self, _group: &NodeGroup, _rules: Rules) -> Option<String> {
        None
    }

    /// How tags are spelt. A provider without tags takes its fixes in AWS's spelling, through `set_tag`.
    fn tags(&self) -> &'static dyn TagSyntax {
        &AsgTags
    }

    /// Makes the template say what the tag says, if the group has a place for that.
    fn set_tag(&self, group: &mut NodeGroup, tag: Tag) {
        if self.template_source() == TemplateSource::Tags {
            group.set_tag(tag);
        }
    }

    /// The autoscaler flags that the group overrides.
    fn options(&self, _group: &NodeGroup, _version: Version) -> Options {
        Options::default()
    }

    // Membership and discovery.

    /// Whether a Node object shows by itself that it is this provider's.
    fn recognises(&self, _node: &Node) -> bool {
        false
    }

    /// Whether this Node object is one of the group's.
    fn owns(&self, group: &NodeGroup, node: &Node) -> bool {
        membership::owns(group, node, membership::GROUP_LABELS)
    }

    /// False for a group of machines with no sign of Kubernetes.
    fn is_kubernetes(&self, _group: &NodeGroup) -> bool {
        true
    }

    /// The clusters that the group says it joins, where the cloud lists the groups of all clusters together.
    fn clusters(&self, _group: &NodeGroup) -> Vec<&'static str> {
        Vec::new()
    }

    /// Whether the autoscaler finds a group that no `--nodes` flag names.
    fn discovers(&self, _group: &NodeGroup, _discovery: &Discovery) -> bool {
        true
    }

    /// Why it leaves the group alone, unless a `--nodes` flag names it.
    fn exclusion(&self, group: &NodeGroup, _settings: &Settings) -> Option<Exclusion> {
        group.exclusion
    }

    /// The tags that the group needs to be found, and lacks. An empty value stands for any.
    fn missing_for_discovery(&self, group: &NodeGroup, discovery: &Discovery) -> Vec<(Sym, Sym)> {
        tags::absent_from(group, discovery)
    }

    /// The sizes that the autoscaler keeps the group within, unless a `--nodes` flag names it.
    fn limits(&self, group: &NodeGroup, _discovery: &Discovery) -> RangeInclusive<u32> {
        group.min..=group.max
    }

    /// What the cloud calls the thing that the autoscaler resizes.
    fn group_noun(&self) -> &'static str {
        "node group"
    }

    /// Examples of what follows the known start of a name that is chosen at creation.
    fn name_endings(&self) -> &'static [&'static str] {
        &[""]
    }

    /// How many characters of a name in the autoscaler's log point to this group, where the cloud makes up the rest.
    fn name_match(&self, _group: &NodeGroup, _logged: &str) -> Option<usize> {
        None
    }

    // GPUs.

    /// The label that marks a GPU node, and whose value `--gpu-total` goes by.
    fn gpu_label(&self) -> Option<Sym>;

    /// A fitting value for that label.
    fn gpu_label_value(&self, _node: &Node) -> &'static str {
        "nvidia"
    }

    fn gpu_software(&self, _group: &NodeGroup) -> GpuSoftware {
        GpuSoftware::Unknown
    }

    // Balancing and zones.

    /// Whether similar groups may differ in this label, besides those that every provider ignores.
    fn balancing_ignores(&self, _key: &str, _version: Version) -> bool {
        false
    }

    fn zoning(&self, _group: &NodeGroup, _version: Version) -> Zoning {
        Zoning::First
    }

    /// The disks that tie a pod to a zone, where it is the cloud that picks the zone of a group's next node.
    fn zonal_disks(&self) -> Option<ZonalDisks> {
        None
    }

    /// Whether the input shows that the cloud ends the group's nodes to even out its zones.
    fn rebalances_zones(&self, _group: &NodeGroup) -> bool {
        false
    }

    // The platform.

    /// The DaemonSets that run on every node of the group, whether or not the input holds them.
    fn assumed_daemons(&self, _group: &NodeGroup) -> &'static [AssumedDaemon] {
        &[]
    }

    /// The tolerations that the control plane gives a new pod. They count only on this provider's nodes.
    fn admission_tolerations(&self, _pod: &PodClass) -> Vec<Toleration> {
        Vec::new()
    }

    /// The request that the control plane adds to a new pod that is not on its node's network.
    fn admission_request(&self, _pod: &PodClass, _has_security_groups: bool) -> Option<Addition> {
        None
    }

    /// Whether the group's nodes have some amount of a resource once the cluster's pods use it.
    fn may_advertise(&self, _group: &NodeGroup, _resource: Resource) -> bool {
        false
    }

    /// An estimate of that amount. It is good for a tag, since any amount lets the group grow, and not for a verdict.
    fn usual_amount(&self, _node: &Node, _resource: Resource) -> Option<i64> {
        None
    }

    /// A RuntimeClass that the platform installs, as the taint that it tolerates. It selects the same label.
    fn runtime_class(&self, _name: &str) -> Option<Taint> {
        None
    }

    /// Set where the service runs the autoscaler itself, with defaults of its own.
    fn default_flags(&self, _groups: &[NodeGroup]) -> Option<ServiceFlags> {
        None
    }

    /// The calls that the autoscaler makes to the cloud for this group, where policies name them.
    fn permissions(&self, _group: &NodeGroup, _settings: &Settings) -> Vec<Permission> {
        Vec::new()
    }

    /// The Kubernetes minor that the group's nodes run.
    fn kubernetes_minor(&self, _group: &NodeGroup) -> Option<Sourced<u8>> {
        None
    }

    // Recordings.

    /// Words by which a log or a watch stream shows that it is from this cloud.
    fn log_words(&self) -> &'static [&'static str] {
        &[]
    }

    fn commands(&self) -> Option<&'static Commands> {
        None
    }
}

/// The input's Node objects.
#[derive(Clone, Copy, Default)]
pub struct Seen<'a> {
    pub nodes: &'a [Node],
    /// The one that best shows what the group boots.
    pub member: Option<&'a Node>,
}

/// The commands that print what a recording lacks.
pub struct Commands {
    pub list_groups: &'static str,
    /// Prints why launches failed.
    pub list_failures: &'static str,
    /// Prints what ended a machine.
    pub list_removals: &'static str,
}

/// What the template depends on besides the group.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    pub version: Version,
    /// The autoscaler's role may call `eks:DescribeNodegroup`.
    pub describe_nodegroup: bool,
    /// It goes by the instance types that it was built with, and does not ask the cloud.
    pub static_instance_list: bool,
}

impl Rules {
    pub fn of(settings: &Settings) -> Self {
        Self {
            version: settings.version,
            describe_nodegroup: settings.describe_nodegroup,
            static_instance_list: settings.static_instance_list,
        }
    }
}

/// What tells the autoscaler the labels and taints of a group that has no node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemplateSource {
    Tags,
    Annotations,
    /// The settings that the nodes boot with, so the template cannot drift from them.
    PoolSettings,
    Unknown,
}

/// Which zone the template of a group in several is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zoning {
    /// The first, while the cloud launches in any.
    First,
    /// Another in each loop, so in time the one that a pod needs. The cloud still launches in any.
    Random,
    /// The autoscaler has a group in each zone, and so chooses where to launch.
    GroupInEach { shares_limits: bool },
}

/// What a GPU node has without a DaemonSet of the user's.
pub enum GpuSoftware {
    /// The driver and the device plugin.
    Complete,
    NoDriver {
        /// Such as `AMI type AL2_x86_64`.
        image: Sourced<String>,
        advice: &'static str,
    },
    Unknown,
}

#[derive(Clone, Copy)]
pub struct ZonalDisks {
    pub provisioners: &'static [&'static str],
    /// With its article.
    pub noun: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Permission {
    pub action: &'static str,
    /// What happens without it.
    pub without: &'static str,
}

pub struct ServiceFlags {
    pub args: Vec<Sourced<String>>,
    pub origin: Origin,
}

impl ServiceFlags {
    pub fn of(service: &str, defaults: &[&str]) -> Self {
        let origin = Origin::default_from(format!("the autoscaler that {service} runs"));
        let mut flags = Self { args: Vec::new(), origin };
        defaults.iter().for_each(|flag| flags.add(flag));
        flags
    }

    /// A default of the service's own.
    pub fn add(&mut self, flag: &str) {
        self.args.push(Sourced::new(flag.to_owned(), &self.origin));
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct AssumedDaemon {
    pub service: &'static str,
    pub name: &'static str,
    /// In millicores and bytes.
    pub requests: &'static [(Resource, i64)],
}

impl AssumedDaemon {
    pub fn pod(&self) -> PodClass {
        PodClass {
            namespace: "kube-system".into(),
            bare_name: Some(self.name.into()),
            labels: Labels::from_iter([("k8s-app", self.name)]),
            origin: Origin::default_from(format!("{}'s own {} {}", self.service, Kind::DaemonSet, self.name)),
            requests: self.requests.iter().copied().chain([(Resource::Pods, 1)]).collect(),
            priority: SYSTEM_NODE_CRITICAL,
            ..PodClass::default()
        }
    }
}
