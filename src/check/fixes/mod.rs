//! Edits → text that can be pasted, in the format that the group or pod came in.

mod aws_cli;
mod azure;
mod manifest;
mod plan;
mod source;
mod terraform;
mod yaml;

pub(super) use self::plan::name_in_cloud;
use self::plan::{Plan, Steps, source_line};
pub(super) use self::source::{budget, companions, pod};
use super::edit::GroupEdit;
use super::fix::{Fix, Syntax};
use crate::model::group::{Format, NodeGroup, Provider};
use crate::settings::version::{Change, Version};
use crate::source::quote;

/// A way to write a group's tags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    AwsCli,
    Terraform,
    Eksctl,
    Kops,
    ClusterApi,
    Gcloud,
    AzCli,
    /// Our own `kind: NodeGroup`.
    Document,
}

pub(super) fn group(group: &NodeGroup, edits: &[GroupEdit], version: Version) -> Fix {
    let dialect = match group.format {
        Format::Document => Dialect::Document,
        Format::TerraformAsg
        | Format::TerraformNodeGroup
        | Format::TerraformEksModule(_)
        | Format::TerraformOutput
        | Format::TerraformGke
        | Format::TerraformAzure => Dialect::Terraform,
        Format::AwsCli => Dialect::AwsCli,
        Format::Eksctl => Dialect::Eksctl,
        Format::Kops => Dialect::Kops,
        Format::ClusterApi => Dialect::ClusterApi,
        Format::AzCli => Dialect::AzCli,
        Format::Gcloud => Dialect::Gcloud,
    };
    source::group(in_dialect(group, edits, dialect, version), group, edits)
}

pub(super) fn in_dialect(group: &NodeGroup, edits: &[GroupEdit], dialect: Dialect, version: Version) -> Fix {
    let plan = Plan::of(edits);
    let mut steps = match dialect {
        Dialect::Terraform if let Provider::Azure(own) = &group.provider => azure::arguments(group, own, &plan),
        // Each cloud has one command line, whichever was asked for.
        Dialect::AwsCli | Dialect::AzCli | Dialect::Eksctl if let Provider::Azure(own) = &group.provider => {
            azure::commands(group, own, &plan)
        }
        Dialect::AwsCli | Dialect::AzCli => aws_cli::steps(group, &plan),
        Dialect::Terraform => terraform::steps(group, &plan),
        Dialect::Eksctl => yaml::eksctl(group, &plan),
        Dialect::Kops => yaml::kops(group, &plan),
        Dialect::ClusterApi => yaml::cluster_api(group, &plan, edits),
        Dialect::Gcloud => {
            let words = plan.max.map(|max| format!("raise the maximum node count of pool \"{}\" to {max}", group.name));
            Steps { words: words.into_iter().collect(), syntax: Syntax::Text, lines: Vec::new() }
        }
        Dialect::Document => yaml::document(group, &plan),
    };
    let flag = if version.has(Change::StartupTaints) { "--startup-taint" } else { "--ignore-taint" };
    steps.words.extend(plan.startup_taints.iter().map(|key| format!("start the autoscaler with {flag}={key}")));
    Fix::new(steps.words.join("; "), steps.syntax, steps.lines.join("\n"))
}
