//! MachineDeployments, MachineSets and MachinePools. Their templates are made from annotations.

mod annotations;
mod discovery;
mod template;

use self::annotations::{
    annotate, annotated_capacity, annotated_labels, annotated_taints, annotated_volume_limits, has_dra_gpus,
};
use super::plain::{self, Hints};
use super::tags::{self, GroupOption};
use super::{CloudProvider, Commands, InstanceTypes, NoTemplate, Options, Rules, Seen, TemplateSource, membership};
use crate::model::device::UnseenDevices;
use crate::model::gap::Catalogue;
use crate::model::group::{Exclusion, NodeGroup, Provider, Scalable, Tag};
use crate::model::labels::keys;
use crate::model::node::Node;
use crate::settings::Settings;
use crate::settings::version::{Change, Version};
use crate::source::Sym;

keys! {
    ACCELERATOR = "cluster-api/accelerator";
}

const OPTION_ANNOTATION: &str = "cluster.x-k8s.io/autoscaling-options-";

const ONCE_IGNORED_IN_BALANCING: &[&str] = &[
    "topology.ebs.csi.aws.com/zone",
    "topology.diskplugin.csi.alibabacloud.com/zone",
    "ibm-cloud.kubernetes.io/worker-id",
    "vpc-block-csi-driver-labels",
];

pub(super) struct ClusterApi;

fn resource_of(group: &NodeGroup) -> &Scalable {
    let Provider::ClusterApi(resource) = &group.provider else { unreachable!("a group is given to its own provider") };
    resource
}

impl CloudProvider for ClusterApi {
    fn template(&self, group: &NodeGroup, types: &InstanceTypes, rules: Rules) -> Result<Node, NoTemplate> {
        template::template(group, resource_of(group), types, rules.version)
    }

    fn real_nodes(&self, group: &NodeGroup, types: &InstanceTypes, seen: Seen<'_>) -> Vec<Node> {
        let resource = resource_of(group);
        let hints = Hints {
            labels: annotated_labels(resource).collect(),
            taints: annotated_taints(resource).collect(),
            capacity: annotated_capacity(resource).unwrap_or_default(),
            status: resource.status.as_ref(),
        };
        let mut nodes = plain::real_nodes(group, &hints, types, seen.member);
        for node in &mut nodes {
            node.volume_limits = annotated_volume_limits(resource);
            if has_dra_gpus(resource) {
                node.doubts.devices = UnseenDevices::Any;
            }
        }
        nodes
    }

    fn catalogue(&self) -> Catalogue {
        Catalogue::Annotations
    }

    fn template_source(&self) -> TemplateSource {
        TemplateSource::Annotations
    }

    fn set_tag(&self, group: &mut NodeGroup, tag: Tag) {
        if let Provider::ClusterApi(resource) = &mut group.provider {
            annotate(resource, &tag, self.tags().parse(&tag));
        }
    }

    fn options(&self, group: &NodeGroup, version: Version) -> Options {
        if !version.has(Change::ClusterApiOptions) {
            return Options::default();
        }
        let read = |one: &Tag| tags::option(one.key.strip_prefix(OPTION_ANNOTATION)?, &one.value.to_lowercase()).ok();
        let written = resource_of(group).annotations.iter().filter_map(read);
        Options::of(written.filter(|option| !matches!(option, GroupOption::IgnoreDaemonSetsUtilization(_))), version)
    }

    fn owns(&self, group: &NodeGroup, node: &Node) -> bool {
        let resource = resource_of(group);
        match node.annotations.text("cluster.x-k8s.io/owner-name") {
            Some(owner) if group.instance_ids.is_empty() => {
                owner.rsplitn(resource.random_suffixes + 1, '-').last() == Some(&resource.owner)
            }
            _ => membership::owns(group, node, membership::GROUP_LABELS),
        }
    }

    fn exclusion(&self, group: &NodeGroup, settings: &Settings) -> Option<Exclusion> {
        discovery::exclusion(resource_of(group), settings).or(group.exclusion)
    }

    fn gpu_label(&self) -> Option<Sym> {
        Some(*ACCELERATOR)
    }

    fn balancing_ignores(&self, key: &str, version: Version) -> bool {
        !version.has(Change::ClusterApiPlainBalancing) && ONCE_IGNORED_IN_BALANCING.contains(&key)
    }

    fn log_words(&self) -> &'static [&'static str] {
        &["clusterapi_", "MachineDeployment/", "MachineSet/", "MachinePool/"]
    }

    fn commands(&self) -> Option<&'static Commands> {
        Some(&Commands {
            list_groups: "kubectl get machinedeployments -A -o yaml, with their infrastructure templates",
            list_failures: "kubectl describe machines -A",
            list_removals: "kubectl get events -A --field-selector involvedObject.kind=Machine",
        })
    }
}
