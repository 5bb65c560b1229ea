//! Which provider a group, a node or a log belongs to.

use super::aws::Aws;
use super::azure::Azure;
use super::cluster_api::ClusterApi;
use super::gke::Gke;
use super::interface::{CloudProvider, Commands, ServiceFlags};
use super::plain::Plain;
use crate::model::group::{Cloud, Format, NodeGroup};
use crate::model::node::Node;
use crate::settings::layer::Layer;
use crate::source::Sym;

impl Cloud {
    /// Cluster API comes first, since its nodes run on the other clouds.
    const ALL: [Self; 5] = [Self::ClusterApi, Self::Gke, Self::Azure, Self::Aws, Self::Other];

    pub fn provider(self) -> &'static dyn CloudProvider {
        match self {
            Self::Aws => &Aws,
            Self::Gke => &Gke,
            Self::Azure => &Azure,
            Self::ClusterApi => &ClusterApi,
            Self::Other => &Plain,
        }
    }
}

impl Node {
    /// The value of its provider's GPU label.
    pub fn gpu_type(&self) -> Option<Sym> {
        self.labels.get(self.cloud.provider().gpu_label()?)
    }
}

pub fn of(group: &NodeGroup) -> &'static dyn CloudProvider {
    group.cloud().provider()
}

/// Whether this Node object is one of the group's.
pub fn owns(group: &NodeGroup, node: &Node) -> bool {
    of(group).owns(group, node)
}

/// The cloud that a Node object itself shows it to be in.
pub fn recognise(node: &Node) -> Option<Cloud> {
    Cloud::ALL.into_iter().find(|cloud| cloud.provider().recognises(node))
}

/// The commands of the cloud that a log speaks of, which may be one that no group in the input is in.
pub fn commands_for_log(text: &str) -> Option<&'static Commands> {
    let mut providers = Cloud::ALL.into_iter().map(Cloud::provider);
    providers.find(|provider| provider.log_words().iter().any(|word| text.contains(word)))?.commands()
}

/// The cloud of a group's nodes. A hand-written group names none, so there a node in the input may know better.
pub fn cloud_of_nodes(group: &NodeGroup, seen: &[Node]) -> Cloud {
    if group.format == Format::Document {
        for node in seen {
            if let Some(cloud) = recognise(node)
                && owns(group, node)
            {
                return cloud;
            }
        }
    }
    group.cloud()
}

/// The cloud that all these groups are in, if there is one.
fn only_cloud(groups: &[NodeGroup]) -> Option<Cloud> {
    let first = groups.first()?.cloud();
    groups.iter().all(|group| group.cloud() == first).then_some(first)
}

/// The flags of the autoscaler that a managed service runs for these groups.
pub fn default_flags(groups: &[NodeGroup]) -> Option<Layer> {
    let ServiceFlags { args, origin } = only_cloud(groups)?.provider().default_flags(groups)?;
    Some(Layer { version: None, args, origin })
}
