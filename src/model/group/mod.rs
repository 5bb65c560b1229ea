//! A node group as its definition states it, whatever the format.

mod azure;
mod cluster;
mod machine;
mod provider;

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::azure::*;
pub use self::cluster::ClusterId;
pub use self::machine::*;
pub use self::provider::*;
use super::resources::Resources;
use crate::source::{Origin, Sym};

/// Tags under this prefix describe the template node.
pub const TEMPLATE_TAG: &str = "k8s.io/cluster-autoscaler/node-template/";

/// In our own documents, a tag key such as `label/team` stands for the autoscaler's long one.
pub fn expand_tag_key(key: Sym) -> Sym {
    let is_short =
        ["label/", "taint/", "resources/", "autoscaling-options/"].iter().any(|short| key.starts_with(short));
    if is_short { format!("{TEMPLATE_TAG}{key}").into() } else { key }
}

/// A value and where it is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sourced<T> {
    pub value: T,
    pub origin: Origin,
}

impl<T> Sourced<T> {
    pub fn new(value: T, origin: &Origin) -> Self {
        Self { value, origin: origin.clone() }
    }

    /// The items of the list that is written at `origin`.
    pub fn each(list: &[T], origin: &Origin) -> Vec<Self>
    where
        T: Copy,
    {
        list.iter().enumerate().map(|(at, &value)| Self { value, origin: origin.index(at) }).collect()
    }
}

/// A tag or a label. The origin is the line that holds the key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag {
    pub key: Sym,
    pub value: Sym,
    pub origin: Origin,
}

impl Tag {
    pub fn new(key: impl Into<Sym>, value: impl Into<Sym>, origin: &Origin) -> Self {
        Self { key: key.into(), value: value.into(), origin: origin.clone() }
    }

    /// The entries of the map that is written at `origin`.
    pub fn each(pairs: &[(Sym, Sym)], origin: &Origin) -> Vec<Self> {
        pairs.iter().map(|&(key, value)| Self { key, value, origin: origin.key(key) }).collect()
    }
}

/// What the group was written in, and so what a fix to it must be written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// Our own `kind: NodeGroup`.
    #[default]
    Document,
    AwsCli,
    /// The user's own `aws_autoscaling_group`, which takes `tag` blocks.
    TerraformAsg,
    /// An `aws_eks_node_group`, whose ASG takes `aws_autoscaling_group_tag` resources.
    TerraformNodeGroup,
    /// Made by terraform-aws-modules/eks. A self-managed group takes the argument `autoscaling_group_tags`.
    TerraformEksModule(EksModule),
    /// `terraform output -json`, which does not tell what made the group.
    TerraformOutput,
    /// A `google_container_node_pool`.
    TerraformGke,
    /// An item of `nodeGroups` or `managedNodeGroups`. Its `tags` reach a managed group's ASG only with
    /// `propagateASGTags`.
    Eksctl,
    /// An `InstanceGroup`, whose `spec.cloudLabels` become tags.
    Kops,
    /// A MachineDeployment, MachineSet, MachinePool or topology entry, which has annotations instead of tags.
    ClusterApi,
    /// A node pool as `gcloud` prints it.
    Gcloud,
    /// A pool or a scale set as `az` prints it.
    AzCli,
    /// A pool or a scale set of azurerm's.
    TerraformAzure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TerraformInput {
    Source,
    Plan,
    State,
}

/// Why the autoscaler leaves a group alone, unless a `--nodes` flag names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exclusion {
    KopsAutoscaleOff,
    NoSizeAnnotations,
    AutoscalingOff,
    Paused,
    NotSelected,
    /// A Cluster API resource has a minimum size and no maximum.
    MinimumAlone,
    /// Another has, which makes the provider list no group at all.
    StoppedBy(Sym),
}

impl fmt::Display for Exclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::KopsAutoscaleOff => "it has autoscale: false",
            Self::NoSizeAnnotations => "it has no cluster-api-autoscaler-node-group-max-size annotation above 0",
            Self::AutoscalingOff => "autoscaling is off for the pool",
            Self::Paused => "it has the annotation cluster.x-k8s.io/paused",
            Self::NotSelected => "no --node-group-auto-discovery flag selects it",
            Self::MinimumAlone => "it has a min-size annotation and no max-size annotation",
            Self::StoppedBy(other) => {
                return write!(f, "\"{other}\" has a minimum size and no maximum, so the autoscaler lists no group");
            }
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EksModule {
    /// The address of the user's call, such as `module.eks`.
    pub call: Sym,
    /// The key in `eks_managed_node_groups` or `self_managed_node_groups`. None where the call is to a submodule.
    pub key: Option<Sym>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SizeUnit {
    /// The most that one machine counts for.
    Weight(u32),
    Cpu,
    MemoryMib,
}

/// A fact about a group that the input does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Unknown {
    /// The real node's labels.
    Labels,
    /// The real node's taints.
    Taints,
    Tags,
    Zones,
    InstanceTypes,
}

#[derive(Clone, Debug, Default)]
pub struct NodeGroup {
    /// The name that the autoscaler sees: the ASG's.
    pub name: Sym,
    /// The ASG's name, where the input only has the managed group that owns it and `name` is that group's.
    pub asg_name: Option<Sym>,
    /// How the ASG's name will start, where the rest is chosen when it is created.
    pub asg_name_prefix: Option<Sym>,
    /// The Terraform address.
    pub address: Option<Sym>,
    pub cluster: ClusterId,
    /// That cluster's minor version.
    pub cluster_version: Option<Sourced<u8>>,
    pub format: Format,
    /// Only for a group that Terraform's resources define.
    pub terraform_input: Option<TerraformInput>,
    pub provider: Provider,
    pub exclusion: Option<Exclusion>,
    pub origin: Origin,
    /// In Terraform source, the resource or module call that makes it. `origin` may be an entry of a variable.
    pub block: Option<Origin>,
    pub min: u32,
    pub max: u32,
    /// The input does not show one of those two.
    pub has_assumed_sizes: bool,
    /// The desired size.
    pub size: u32,
    /// In the order that the ASG lists them.
    pub instance_types: Vec<Sourced<Sym>>,
    /// Sizes that replace the first type's on the template, where the group gives requirements instead of types.
    pub requirements: Option<Sourced<Resources>>,
    pub zones: Vec<Sourced<Sym>>,
    /// The tags on the ASG itself.
    pub tags: Vec<Tag>,
    /// Tags for taints, which only some versions of the group's tool write.
    pub unsure_taint_tags: Vec<Tag>,
    /// Autoscaler tags that were put where they never reach the ASG.
    pub stray_tags: Vec<(TagPlace, Tag)>,
    pub managed: Option<Managed>,
    pub machine: Machine,
    /// The instances that the ASG lists.
    pub instance_ids: Vec<Sym>,
    /// Those of them that are neither launching nor leaving. None where the input has no list, not even an empty one.
    pub in_service: Option<Vec<Sym>>,
    pub az_rebalance_suspended: bool,
    /// Where the process that starts machines is suspended.
    pub launch_suspended: Option<Origin>,
    /// What the sizes count, where that is not machines.
    pub size_unit: Option<Sourced<SizeUnit>>,
    /// What is listed here may be incomplete above, or empty.
    pub unknown: Vec<Unknown>,
}

impl NodeGroup {
    pub fn cloud(&self) -> Cloud {
        match self.provider {
            Provider::Aws => Cloud::Aws,
            Provider::Gke(_) => Cloud::Gke,
            Provider::Azure(_) => Cloud::Azure,
            Provider::ClusterApi(_) => Cloud::ClusterApi,
            Provider::Other => Cloud::Other,
        }
    }

    /// The labels that the definition itself gives its nodes.
    pub fn stated_labels(&self) -> impl Iterator<Item = &Tag> {
        self.machine.labels.iter().chain(self.managed.iter().flat_map(|managed| &managed.labels))
    }

    /// The labels with which its kubelet would not start.
    pub fn refused_labels(&self) -> Vec<&Tag> {
        // Before 1.16 it only warned.
        if self.cluster_version.as_ref().is_some_and(|minor| minor.value < 16) {
            return Vec::new();
        }
        let mut refused: Vec<&Tag> = self.machine.refused_labels.iter().collect();
        for label in self.managed.iter().flat_map(|managed| &managed.labels) {
            if kubelet_refuses(&label.key) && refused.iter().all(|other| other.key != label.key) {
                refused.push(label);
            }
        }
        refused
    }

    /// Gives its nodes a label, unless their kubelet would refuse it.
    pub fn state_label(&mut self, label: Tag) {
        // A controller labels the nodes of kops, and our own document does not say what does.
        if kubelet_refuses(&label.key) && !matches!(self.format, Format::Kops | Format::Document) {
            return;
        }
        self.managed.as_mut().map_or(&mut self.machine.labels, |managed| &mut managed.labels).push(label);
    }

    /// The tags on the managed pool, which are not those of its ASG.
    pub fn pool_tags(&self) -> impl Iterator<Item = &Tag> {
        self.managed.iter().flat_map(|managed| &managed.tags)
    }

    pub fn is_unknown(&self, fact: Unknown) -> bool {
        self.unknown.contains(&fact)
    }

    pub fn set_unknown(&mut self, fact: Unknown, is_unknown: bool) {
        self.unknown.retain(|other| *other != fact);
        self.unknown.extend(is_unknown.then_some(fact));
        self.unknown.sort_unstable();
    }

    /// The name that `--nodes` and priority patterns are matched against.
    pub fn cloud_name(&self) -> Sym {
        self.asg_name.or(self.asg_name_prefix).unwrap_or(self.name)
    }

    /// None where the cloud or Terraform chooses the name, and the input is from before that.
    pub fn known_cloud_name(&self) -> Option<Sym> {
        let is_chosen_later = self.asg_name_prefix.is_some() || self.address == Some(self.name);
        if is_chosen_later { self.asg_name } else { Some(self.cloud_name()) }
    }

    /// Whether one of its tags holds a cluster's name that Terraform's source leaves unknown, shown as `${var.name}`.
    pub fn has_unknown_part(&self, tag: &Tag) -> bool {
        self.address.is_some()
            && !tag.key.starts_with(TEMPLATE_TAG)
            && [tag.key, tag.value].iter().any(|it| it.contains("${"))
    }

    /// Puts a tag on the ASG, in place of any with its key.
    pub fn set_tag(&mut self, tag: Tag) {
        self.tags.retain(|other| other.key != tag.key);
        self.stray_tags.retain(|(_, other)| other.key != tag.key);
        self.tags.push(tag);
    }

    pub fn tag(&self, key: &str) -> Option<&Tag> {
        self.tags.iter().rev().find(|tag| tag.key == key)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagPlace {
    ManagedGroup,
    LaunchTemplate,
    /// The AWS provider's `default_tags` in Terraform.
    DefaultTags,
}
