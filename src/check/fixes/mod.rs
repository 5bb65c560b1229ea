//! Edits → text that can be pasted, in the format that the group or pod came in.

mod aws_cli;
mod azure;
mod manifest;
mod source;
mod terraform;
mod yaml;

pub(super) use self::source::{budget, companions, pod};
use super::edit::GroupEdit;
use super::fix::{Fix, Syntax};
use crate::model::group::{Bootstrap, Format, NodeGroup, Provider};
use crate::settings::version::{Change, Version};
use crate::source::{Origin, Sym, quote};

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

/// Edits sorted by kind.
#[derive(Default)]
struct Plan {
    set: Vec<(Sym, Sym)>,
    remove: Vec<Sym>,
    labels: Vec<(Sym, Sym)>,
    max: Option<u32>,
    suspends_rebalance: bool,
    startup_taints: Vec<Sym>,
}

impl Plan {
    fn of(edits: &[GroupEdit]) -> Self {
        let mut plan = Self::default();
        for edit in edits {
            match *edit {
                GroupEdit::SetTag { key, value } => plan.set.push((key, value)),
                GroupEdit::RemoveTag { key } => plan.remove.push(key),
                GroupEdit::LabelNodes { key, value } => plan.labels.push((key, value)),
                GroupEdit::SetMax { max } => plan.max = Some(max),
                GroupEdit::SuspendAzRebalance => plan.suspends_rebalance = true,
                GroupEdit::StartupTaintFlag { key } => plan.startup_taints.push(key),
            }
        }
        plan
    }

    /// For a format in which a tag is removed by deleting its lines.
    fn removals<'a>(&'a self, group: &'a NodeGroup) -> impl Iterator<Item = String> + 'a {
        let removal = move |key: &Sym| {
            let place = group.tag(key).and_then(|tag| source_line(&tag.origin));
            format!("remove the tag \"{key}\"{}", place.map(|place| format!(" (from {place})")).unwrap_or_default())
        };
        self.remove.iter().map(removal)
    }

    /// `add to`, or `set in` where a tag is there already with another value.
    fn verb(&self, group: &NodeGroup) -> &'static str {
        if self.set.iter().any(|(key, _)| group.tag(key).is_some()) { "set in" } else { "add to" }
    }

    /// User data is too free in form to give lines for.
    fn user_data_labels(&self, group: &NodeGroup) -> Option<String> {
        let pairs: Vec<String> = self.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let place = match group.machine.bootstrap {
            Some(Bootstrap::Bottlerocket) => "settings.kubernetes.node-labels",
            _ => "the kubelet's --node-labels",
        };
        if pairs.is_empty() {
            return None;
        }
        let others = group.machine.labels.iter().find_map(|label| source_line(&label.origin));
        let line = others.map(|line| format!(" ({line})")).unwrap_or_default();
        Some(format!("add {} to {place} in the group's user data{line}", pairs.join(",")))
    }
}

/// None in a reply, a plan or a state, which nobody edits.
fn source_line(origin: &Origin) -> Option<String> {
    let is_printed = origin.file()?.text.trim_start().starts_with(['{', '[']);
    if is_printed { None } else { Some(origin.brief()) }
}

/// What to do, and the text to do it with.
struct Steps {
    words: Vec<String>,
    syntax: Syntax,
    lines: Vec<String>,
}
