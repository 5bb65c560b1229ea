//! Node groups in the form of a tool that is not read. Each is listed, and softens a pod that fits no group.

use serde_json::Value;

use crate::input::unseen::{gap_on, group_of};
use crate::model::gap::{Cause, Gap};
use crate::source::{Fields, Sym};

/// The ends of API groups, each with its kinds that make a cloud's node groups.
const GROUP_MAKERS: &[(&str, &[&str])] = &[
    ("upbound.io", &["NodeGroup", "NodePool", "KubernetesClusterNodePool"]),
    ("crossplane.io", &["NodeGroup", "NodePool"]),
    ("eks.services.k8s.aws", &["Nodegroup"]),
    ("cnrm.cloud.google.com", &["ContainerNodePool"]),
    ("containerservice.azure.com", &["ManagedClustersAgentPool"]),
    ("machine.openshift.io", &["MachineSet"]),
    ("core.gardener.cloud", &["Shoot"]),
];

pub fn read(fields: &Fields<'_>, kind: Option<Sym>) -> Option<Gap> {
    let part = |key: &str| fields.parse::<Value>(key).unwrap_or_default();
    let Some(kind) = kind else {
        let has_groups = has_aws_groups(&part("Resources")) || has_aks(&part("resources"));
        return has_groups.then(|| Gap::in_file(&fields.origin, Cause::UnreadGroups));
    };
    let group = group_of(fields);
    let makes_groups = GROUP_MAKERS.iter().any(|(end, kinds)| group.ends_with(end) && kinds.contains(&&*kind));
    makes_groups.then(|| gap_on(fields, kind, Cause::UnreadGroups))
}

/// Among the resources of a CloudFormation template.
fn has_aws_groups(resources: &Value) -> bool {
    let is_group = |resource: &Value| match resource["Type"].as_str() {
        Some("AWS::AutoScaling::AutoScalingGroup") => resource.to_string().contains("kubernetes.io/cluster"),
        kind => kind == Some("AWS::EKS::Nodegroup"),
    };
    resources.as_object().is_some_and(|resources| resources.values().any(is_group))
}

/// Among those of a template for Azure's Resource Manager.
fn has_aks(resources: &Value) -> bool {
    let mut types = resources.as_array().into_iter().flatten().filter_map(|resource| resource["type"].as_str());
    types.any(|kind| kind.starts_with("Microsoft.ContainerService/managedClusters"))
}
