//! Auto Scaling groups, on EKS or under kops. Their templates are made from tags.

mod admission;
mod allocatable;
mod devices;
mod labels;
mod permissions;
mod pod_limit;
mod real;
mod template;

use self::labels::ACCELERATOR;
use super::asg_tags::{self, AsgTags};
use super::tags::{Meaning, Section, TagSyntax, absent_from};
use super::{
    AssumedDaemon, CloudProvider, Commands, GpuSoftware, InstanceTypes, NoTemplate, Options, Permission, Rules, Seen,
    TemplateSource, ZonalDisks, membership,
};
use crate::model::group::{Format, NodeGroup, Sourced, Unknown};
use crate::model::labels::INSTANCE_TYPE;
use crate::model::node::Node;
use crate::model::pod::{Addition, PodClass};
use crate::model::resources::Resource;
use crate::settings::version::{Change, Version, minor_of};
use crate::settings::{Discovery, Settings};
use crate::source::Sym;

/// What the tools that make node groups put in their tag keys.
const KUBERNETES_TAGS: &[&str] = &["kubernetes", "k8s.io/", "eks:", "eksctl"];

const IGNORED_IN_BALANCING: &[&str] = &[
    "alpha.eksctl.io/instance-id",
    "alpha.eksctl.io/nodegroup-name",
    "eks.amazonaws.com/nodegroup",
    "k8s.amazonaws.com/eniConfig",
    "lifecycle",
    "topology.ebs.csi.aws.com/zone",
];

/// By instance family. The autoscaler takes any value.
const GPU_TYPES: &[(&str, &str)] = &[
    ("p2", "nvidia-tesla-k80"),
    ("p3", "nvidia-tesla-v100"),
    ("p4d", "nvidia-tesla-a100"),
    ("g4dn", "nvidia-tesla-t4"),
    ("g5", "nvidia-a10g"),
    ("g6", "nvidia-l4"),
    ("g6e", "nvidia-l40s"),
];

const EKS_DAEMONS: &[AssumedDaemon] = &[
    AssumedDaemon { service: "EKS", name: "aws-node", requests: &[(Resource::Cpu, 50)] },
    AssumedDaemon { service: "EKS", name: "kube-proxy", requests: &[(Resource::Cpu, 100)] },
];

pub(super) struct Aws;

impl CloudProvider for Aws {
    fn template(&self, group: &NodeGroup, types: &InstanceTypes, rules: Rules) -> Result<Node, NoTemplate> {
        template::template(group, types, rules)
    }

    fn real_nodes(&self, group: &NodeGroup, types: &InstanceTypes, seen: Seen<'_>) -> Vec<Node> {
        real::real_nodes(group, types, seen)
    }

    fn fills_in_resources(&self) -> bool {
        true
    }

    fn template_source(&self) -> TemplateSource {
        TemplateSource::Tags
    }

    fn reads_pool(&self, group: &NodeGroup) -> bool {
        group.managed.is_some()
    }

    fn label_needs_permission(&self, group: &NodeGroup, key: Sym) -> bool {
        let Some(managed) = &group.managed else { return false };
        let is_listed = key.starts_with("eks.amazonaws.com/") || managed.labels.iter().any(|label| label.key == key);
        is_listed && group.tag(&AsgTags.key(Section::Label, &key)).is_none()
    }

    fn taints_need_permission(&self, group: &NodeGroup) -> bool {
        let mut taints = group.managed.iter().flat_map(|managed| &managed.taints);
        taints.any(|listed| group.tag(&AsgTags.key(Section::Taint, &listed.taint.key)).is_none())
    }

    fn why_pool_taints_fail(&self, group: &NodeGroup, rules: Rules) -> Option<String> {
        let change = Change::ManagedTaintEffects;
        (group.managed.is_some() && rules.describe_nodegroup && !rules.version.has(change))
            .then(|| format!("before {} a managed group's taints block nothing on the template", change.since()))
    }

    fn options(&self, group: &NodeGroup, version: Version) -> Options {
        let written = group.tags.iter().filter_map(|tag| match asg_tags::parse(tag) {
            Meaning::Option(option) => Some(option),
            _ => None,
        });
        Options::of(written, version)
    }

    fn owns(&self, group: &NodeGroup, node: &Node) -> bool {
        // A hand-written group may stand for one on any cloud.
        let labels = match group.format {
            Format::Document => membership::GROUP_LABELS,
            _ => &[membership::EKS, membership::EKSCTL, membership::KOPS],
        };
        membership::owns(group, node, labels)
    }

    fn is_kubernetes(&self, group: &NodeGroup) -> bool {
        let is_sign = |key: &str| KUBERNETES_TAGS.iter().any(|sign| key.to_lowercase().contains(sign));
        group.format == Format::Document
            || group.managed.is_some()
            || group.machine.bootstrap.is_some()
            || group.is_unknown(Unknown::Tags)
            || group.tags.iter().chain(group.stray_tags.iter().map(|(_, tag)| tag)).any(|tag| is_sign(&tag.key))
    }

    fn clusters(&self, group: &NodeGroup) -> Vec<&'static str> {
        group.tags.iter().filter_map(|tag| tag.key.as_str().strip_prefix("kubernetes.io/cluster/")).collect()
    }

    fn discovers(&self, group: &NodeGroup, discovery: &Discovery) -> bool {
        if discovery.tags.is_empty() {
            return discovery.named.is_empty();
        }
        // A hand-written group that says nothing about discovery is there to be used.
        let is_silent =
            group.format == Format::Document && discovery.tags.iter().all(|(key, _)| group.tag(key).is_none());
        is_silent || group.is_unknown(Unknown::Tags) || absent_from(group, discovery).is_empty()
    }

    fn name_match(&self, group: &NodeGroup, logged: &str) -> Option<usize> {
        let managed = group.managed.as_ref().map(|managed| format!("eks-{}-", managed.name));
        let prefixes = group.asg_name_prefix.map(|prefix| prefix.to_string()).into_iter().chain(managed);
        prefixes.filter(|prefix| logged.starts_with(prefix)).map(|prefix| prefix.len()).max()
    }

    fn group_noun(&self) -> &'static str {
        "ASG"
    }

    /// EKS's, and that of Terraform's `name_prefix`.
    fn name_endings(&self) -> &'static [&'static str] {
        &["0ac8f3d2-51b7-e694-7c3a-92d5b8e1f460", "20260102150405123400000001"]
    }

    fn permissions(&self, group: &NodeGroup, settings: &Settings) -> Vec<Permission> {
        permissions::needed(group, settings)
    }

    fn gpu_label(&self) -> Option<Sym> {
        Some(*ACCELERATOR)
    }

    fn gpu_label_value(&self, node: &Node) -> &'static str {
        let family = node.labels.get(*INSTANCE_TYPE).and_then(|name| name.as_str().split('.').next());
        GPU_TYPES.iter().find(|(known, _)| Some(*known) == family).map_or("nvidia", |(_, name)| name)
    }

    fn gpu_software(&self, group: &NodeGroup) -> GpuSoftware {
        let Some(managed) = &group.managed else { return GpuSoftware::Unknown };
        match managed.ami_type.and_then(Sym::non_empty) {
            Some(ami) if ami.starts_with("BOTTLEROCKET") && ami.contains("NVIDIA") => GpuSoftware::Complete,
            Some(ami) if !["GPU", "NVIDIA", "CUSTOM", "WINDOWS"].iter().any(|sign| ami.contains(sign)) => {
                GpuSoftware::NoDriver {
                    image: Sourced::new(format!("AMI type {ami}"), &managed.origin),
                    advice: "use an AMI type with the driver, such as AL2023_x86_64_NVIDIA",
                }
            }
            _ => GpuSoftware::Unknown,
        }
    }

    fn balancing_ignores(&self, key: &str, version: Version) -> bool {
        IGNORED_IN_BALANCING.contains(&key)
            || (key == "topology.k8s.aws/zone-id" && version.has(Change::BalanceIgnoresZoneId))
    }

    fn zonal_disks(&self) -> Option<ZonalDisks> {
        let provisioners = &["ebs.csi.aws.com", "kubernetes.io/aws-ebs", "ebs.csi.eks.amazonaws.com"];
        Some(ZonalDisks { provisioners, noun: "an EBS volume" })
    }

    fn rebalances_zones(&self, group: &NodeGroup) -> bool {
        // A managed group's own definition, like a hand-written one, has no place for suspended processes.
        let is_shown = match group.format {
            Format::Document | Format::TerraformOutput => false,
            Format::AwsCli => group.asg_name.is_none() && group.asg_name_prefix.is_none(),
            _ => group.managed.is_none(),
        };
        is_shown && group.zones.len() > 1 && group.max > 1 && !group.az_rebalance_suspended
    }

    fn assumed_daemons(&self, group: &NodeGroup) -> &'static [AssumedDaemon] {
        if group.format == Format::Kops { &[] } else { EKS_DAEMONS }
    }

    fn admission_request(&self, pod: &PodClass, has_security_groups: bool) -> Option<Addition> {
        admission::request(pod, has_security_groups)
    }

    fn may_advertise(&self, group: &NodeGroup, resource: Resource) -> bool {
        admission::may_advertise(group, resource)
    }

    fn usual_amount(&self, node: &Node, resource: Resource) -> Option<i64> {
        admission::usual_amount(node, resource)
    }

    fn kubernetes_minor(&self, group: &NodeGroup) -> Option<Sourced<u8>> {
        let managed = group.managed.as_ref()?;
        Some(Sourced::new(minor_of(&managed.version?)?, &managed.origin))
    }

    fn log_words(&self) -> &'static [&'static str] {
        &[
            "aws_",
            "auto_scaling_groups.go",
            "aws:///",
            "arn:aws",
            ".ec2.internal",
            ".compute.internal",
            "eks-",
            "eksctl-",
            "AutoScalingGroupName",
        ]
    }

    fn commands(&self) -> Option<&'static Commands> {
        Some(&Commands {
            list_groups: "aws autoscaling describe-auto-scaling-groups",
            list_failures: "aws autoscaling describe-scaling-activities",
            list_removals: "aws autoscaling describe-scaling-activities",
        })
    }
}
