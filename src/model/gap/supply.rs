//! Where a fact that the input lacks can be had.

use crate::model::group::Unknown;

/// For a fact about a group, which depends on how the group was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Supply {
    OwnDocument,
    DescribeNodegroup,
    AwsCli,
    Eksctl,
    Kops,
    ClusterApi,
    Gcloud,
    AksShow,
    Variables,
    StateAfterApply,
    State,
    Nodes,
}

impl Supply {
    pub fn step(self, fact: Unknown) -> String {
        let own = match (self, fact) {
            (Self::OwnDocument, _) => return "state it in the group's NodeGroup document".to_owned(),
            (Self::DescribeNodegroup, _) => return "add the output of: aws eks describe-nodegroup".to_owned(),
            (Self::AksShow, _) => return "add the output of: az aks show --output json".to_owned(),
            (Self::Gcloud, Unknown::InstanceTypes | Unknown::Zones) => {
                return "add the output of: gcloud container node-pools list --format json".to_owned();
            }
            (Self::AwsCli, Unknown::Tags | Unknown::Zones) | (Self::Eksctl, Unknown::Tags | Unknown::InstanceTypes) => {
                "add the output of aws autoscaling describe-auto-scaling-groups"
            }
            (Self::AwsCli, Unknown::InstanceTypes) => "add the output of aws ec2 describe-launch-template-versions",
            (Self::AwsCli, _) => {
                "add the output of aws ec2 describe-launch-template-versions or kubectl get nodes -o json"
            }
            (Self::Eksctl, Unknown::Zones) => {
                "give it availabilityZones, or add the output of aws autoscaling describe-auto-scaling-groups"
            }
            (Self::Kops, _) => "add the output of kops get all -o yaml, which has its Cluster too",
            (Self::ClusterApi, Unknown::InstanceTypes) => "add the template that its infrastructureRef names",
            (Self::ClusterApi, Unknown::Labels | Unknown::Taints) => {
                "add the template that its bootstrap.configRef names, or the output of kubectl get nodes -o json"
            }
            (Self::ClusterApi, Unknown::Zones) => "give it a failureDomain",
            (Self::ClusterApi, Unknown::Tags) => return "give it with its variables filled in".to_owned(),
            (Self::Variables, _) => "give its variables with --var-file, or add the plan, the state",
            (Self::StateAfterApply, _) => "add the state after apply",
            (Self::State, _) => "add the output of terraform show -json",
            (Self::Nodes, Unknown::Tags | Unknown::Zones) => {
                return "add a NodeGroup document of the group's name that states it".to_owned();
            }
            (Self::Eksctl | Self::Gcloud | Self::Nodes, _) => "add the output of kubectl get nodes -o json",
        };
        format!("{own}, or a NodeGroup document of the group's name that states it")
    }
}
