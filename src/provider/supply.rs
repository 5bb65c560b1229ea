//! Where a fact that the input lacks can be had, which depends on the format that the group came in.

use super::azure::AKS_POOL_TAG;
use crate::model::gap::Supply;
use crate::model::group::{Format, NodeGroup, Provider, TerraformInput};

impl Supply {
    pub fn of(group: &NodeGroup) -> Self {
        let is_aks_own = group.tag(AKS_POOL_TAG).is_some()
            || matches!(&group.provider, Provider::Azure(azure) if azure.pool.is_some());
        match group.format {
            Format::Document => Self::OwnDocument,
            Format::AwsCli if group.managed.is_none() && group.tag("eks:nodegroup-name").is_some() => {
                Self::DescribeNodegroup
            }
            Format::AwsCli => Self::AwsCli,
            Format::AzCli if is_aks_own => Self::AksShow,
            Format::AzCli => Self::Nodes,
            Format::Eksctl => Self::Eksctl,
            Format::Kops => Self::Kops,
            Format::ClusterApi => Self::ClusterApi,
            Format::Gcloud => Self::Gcloud,
            Format::TerraformOutput => Self::State,
            // No state shows how a scale set's machines start their kubelet.
            Format::TerraformAzure if !is_aks_own => Self::Nodes,
            Format::TerraformAsg
            | Format::TerraformNodeGroup
            | Format::TerraformEksModule(_)
            | Format::TerraformGke
            | Format::TerraformAzure => match group.terraform_input {
                Some(TerraformInput::Source) => Self::Variables,
                Some(TerraformInput::Plan) => Self::StateAfterApply,
                _ if matches!(group.provider, Provider::Aws) => Self::AwsCli,
                _ => Self::Nodes,
            },
        }
    }
}
