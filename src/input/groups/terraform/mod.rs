//! Terraform and OpenTofu: plans, states, outputs and source.
//!
//! Plans and states hold passwords in clear. Only values that shape a node leave this module.

mod address;
mod asg;
mod azure;
mod cluster;
mod config;
mod gke;
mod hcl;
mod helm;
mod iam;
mod launch;
mod managed;
mod mocked;
mod outputs;
mod run;
mod scope;
mod source;
mod tags;
#[cfg(test)]
mod tests;
mod value;
mod workloads;
mod written;

pub use hcl::{Source, speaks_of_groups};
pub use outputs::read_outputs;
pub use run::{Run, read_run};
pub use source::{Evaluated, evaluate};

use self::scope::Scope;
use self::value::Instance;
use super::aws;
use super::aws_cli::Replies;
use super::chart::Release;
use crate::input::release::TerraformRelease;
use crate::input::surroundings::access::Access;
use crate::input::surroundings::{Providers, Surrounding};
use crate::input::unseen::Unseen;
use crate::model::gap::{Cause, Gap, Subject};
use crate::model::group::{ClusterId, NodeGroup, Sourced, Tag};
use crate::source::{Doc, Notice, Result, Sym};

/// The resource types that we read.
mod kind {
    pub const ASG: &str = "aws_autoscaling_group";
    pub const NODE_GROUP: &str = "aws_eks_node_group";
    pub const TAG: &str = "aws_autoscaling_group_tag";
    pub const TEMPLATE: &str = "aws_launch_template";
    pub const CONFIGURATION: &str = "aws_launch_configuration";
    pub const SUBNET: &str = "aws_subnet";
    pub const CLUSTER: &str = "aws_eks_cluster";
    pub const ADDON: &str = "aws_eks_addon";
    pub const FARGATE_PROFILE: &str = "aws_eks_fargate_profile";
    pub const HELM: &str = "helm_release";
    pub const POLICY_DOCUMENT: &str = "aws_iam_policy_document";
    pub const POLICIES: &[&str] = &["aws_iam_policy", "aws_iam_role_policy", POLICY_DOCUMENT];
    pub const GKE_POOL: &str = "google_container_node_pool";
    pub const GKE_CLUSTER: &str = "google_container_cluster";
    pub const CLOUDINIT: &[&str] = &["cloudinit_config", "template_cloudinit_config"];
    pub const GROUPS: &[&str] = &[ASG, NODE_GROUP];
    pub const AKS_POOL: &str = "azurerm_kubernetes_cluster_node_pool";
    pub const AKS_CLUSTER: &str = "azurerm_kubernetes_cluster";
    pub const SCALE_SETS: &[&str] = &[
        "azurerm_linux_virtual_machine_scale_set",
        "azurerm_windows_virtual_machine_scale_set",
        "azurerm_orchestrated_virtual_machine_scale_set",
    ];

    pub fn makes_nodes(name: &str) -> bool {
        [GROUPS, SCALE_SETS, &[GKE_POOL, GKE_CLUSTER, AKS_POOL, AKS_CLUSTER]].iter().any(|kinds| kinds.contains(&name))
    }

    pub fn is_read(name: &str) -> bool {
        [
            GROUPS,
            SCALE_SETS,
            CLOUDINIT,
            POLICIES,
            &[FARGATE_PROFILE],
            &[TAG, TEMPLATE, CONFIGURATION, SUBNET, CLUSTER, ADDON, HELM, GKE_POOL, GKE_CLUSTER, AKS_POOL, AKS_CLUSTER],
        ]
        .iter()
        .any(|kinds| kinds.contains(&name))
            || is_only_listed(name)
    }

    /// The pools of other clouds and providers.
    pub fn makes_unread_groups(name: &str) -> bool {
        const SIGNS: &[&str] =
            &["node_pool", "nodepool", "node_group", "nodegroup", "k8s_pool", "vpc_worker_pool", "spotinst_ocean"];
        SIGNS.iter().any(|sign| name.contains(sign)) && !makes_nodes(name) && !name.starts_with("google_compute_")
    }

    /// All that is made of it is an entry under "Not judged".
    pub fn is_only_listed(name: &str) -> bool {
        super::workloads::may_make_pods(name) || makes_unread_groups(name)
    }
}

/// Before or after a plan is applied. A state is the same on both sides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

/// All the Terraform in the input. A network is often in one state and its cluster in another.
pub struct Terraform<'a> {
    runs: Vec<&'a Run>,
    sources: hcl::Modules<'a>,
    replies: &'a Replies<'a>,
}

pub struct Found {
    pub groups: Vec<NodeGroup>,
    /// Tags for ASGs that the run does not define, by ASG name.
    pub loose_tags: Vec<(Sym, Tag)>,
}

impl<'a> Terraform<'a> {
    pub fn new(runs: Vec<&'a Run>, sources: Vec<&'a Source>, replies: &'a Replies<'a>) -> Self {
        Self { runs, sources: hcl::Modules::new(sources), replies }
    }

    pub fn has_plan(&self) -> bool {
        self.runs.iter().any(|run| run.is_plan())
    }

    /// Whether this group exists only once a plan is applied.
    pub fn adds(&self, group: &NodeGroup) -> bool {
        let Some(address) = group.address.and_then(|text| address::Address::parse(&text)) else { return false };
        let is_on = |side| self.runs.iter().flat_map(|run| run.instances(side)).any(|one| one.address == address);
        is_on(Side::After) && !is_on(Side::Before)
    }

    pub fn groups(&self, run: &Run, side: Side, warnings: &mut Vec<Notice>) -> Result<Found> {
        let scope = Scope::new(self, run, side);
        let resources: Vec<_> = scope.of_kind(kind::GROUPS).filter(|one| !one.address.is_data).collect();
        let mut read = Vec::new();
        for resource in &resources {
            let reader = if resource.address.kind == kind::ASG { asg::read } else { managed::read };
            read.push(reader(&scope, resource)?);
        }
        let mut groups: Vec<_> = read.iter_mut().map(|(group, _)| group).collect();
        let loose_tags = tags::attach(&scope, &resources, &mut groups, warnings);
        let finish = |(mut group, launch): (NodeGroup, aws::Launch)| {
            aws::equip(&mut group, &launch, warnings);
            group.machine.cni = cluster::cni(&scope, &group);
            group
        };
        let mut groups: Vec<_> = read.into_iter().map(finish).collect();
        groups.extend(gke::read_all(&scope, warnings)?);
        groups.extend(azure::read_all(&scope)?);
        let version = scope.cluster_version();
        for group in &mut groups {
            group.cluster.root = run.root;
            group.terraform_input = Some(run.input());
            group.cluster_version.clone_from(&version);
        }
        Ok(Found { groups, loose_tags })
    }

    /// What the plans and states hold or lack that could be a group or a flag.
    pub fn gaps(&self) -> Vec<Gap> {
        let partial = self.runs.iter().filter(|run| run.is_partial);
        let mut gaps: Vec<Gap> = partial.map(|run| Gap::in_file(&run.origin, Cause::PlanStopped)).collect();
        for scope in self.scopes(Side::After) {
            let is_unread = |one: &&Instance| !one.address.is_data && kind::makes_unread_groups(&one.address.kind);
            for one in scope.run.instances(Side::After).iter().filter(is_unread) {
                let subject = Subject::Other(one.address.to_string());
                gaps.push(Gap::at(&scope.value(one).origin(), Cause::UnreadGroups, subject));
            }
        }
        gaps
    }

    fn scopes(&self, side: Side) -> impl Iterator<Item = Scope<'_>> {
        self.runs.iter().map(move |run| Scope::new(self, run, side))
    }

    fn zone_of(&self, subnet: Sym, side: Side) -> Option<Sourced<Sym>> {
        let in_run = |scope: Scope<'_>| {
            let found = scope.of_kind(&[kind::SUBNET]).find(|one| one.text("id") == Some(&subnet))?;
            scope.value(found).get("availability_zone").sourced()
        };
        self.scopes(side).find_map(in_run).or_else(|| self.replies.zone_of(subnet))
    }

    pub fn cluster_version(&self) -> Option<Sourced<u8>> {
        self.scopes(Side::After).find_map(|scope| scope.cluster_version())
    }

    /// Each with its root module.
    pub fn surroundings(&self) -> Result<Vec<(ClusterId, Surrounding)>> {
        let as_access = |(cluster, policy)| (cluster, Surrounding::Access(Access::Policy(policy)));
        let mut found: Vec<_> = self.policies().into_iter().map(as_access).collect();
        // A plan or a state is read for these as a document.
        for scope in self.scopes(Side::After).filter(|scope| scope.run.is_source()) {
            let mut providers = Providers::default();
            for one in scope.of_kind(&[kind::CLUSTER, kind::FARGATE_PROFILE, kind::GKE_CLUSTER, kind::AKS_CLUSTER]) {
                // Without its unknown labels, a selector would take pods that it does not.
                if !scope.value(one).get("selector").has_unknown() || one.address.kind != kind::FARGATE_PROFILE {
                    providers.add_resource(&Doc::new(&one.values.to_string(), one.origin.clone()).fields()?)?;
                }
            }
            if !providers.is_empty() {
                found.push((ClusterId { root: scope.run.root, name: None }, Surrounding::Providers(providers)));
            }
        }
        Ok(found)
    }

    pub fn other_releases(&self) -> Vec<TerraformRelease> {
        let mut found = Vec::new();
        for scope in self.scopes(Side::After) {
            for one in scope.of_kind(&[kind::HELM]).filter(|one| !helm::is_autoscaler(one)) {
                found.push(helm::read_other(one, &scope.value(one)));
            }
        }
        found
    }

    pub fn workloads(&self) -> Vec<Unseen> {
        let mut found = Vec::new();
        for scope in self.scopes(Side::After) {
            found.extend(scope.run.instances(Side::After).iter().filter_map(|one| workloads::read(&scope, one)));
        }
        found
    }

    pub fn autoscalers(&self, side: Side) -> Vec<Release> {
        let mut found = Vec::new();
        for scope in self.scopes(side) {
            for one in scope.of_kind(&[kind::HELM]).filter(|one| helm::is_autoscaler(one)) {
                let mut release = helm::read(one, &scope.value(one));
                release.cluster.root = scope.run.root;
                found.push(release);
            }
        }
        found
    }
}
