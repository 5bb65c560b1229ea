//! Node groups, from every format that defines them.
//!
//! Each document is read on its own into a `Part`. A group's facts are often spread over several, so they
//! are linked only once all are in.

mod aws;
mod aws_cli;
mod azure;
mod chart;
mod cluster_api;
mod cni;
mod document;
mod eksctl;
mod gcloud;
mod gke;
mod gke_features;
mod kops;
mod machine_types;
mod merge;
mod terraform;
#[cfg(test)]
pub mod tests;
pub mod unread;
mod user_data;
mod written;

use std::sync::Arc;

pub use self::chart::Release;
pub use self::document::Written as WrittenGroup;
pub use self::terraform::speaks_of_groups as source_speaks_of_groups;
use self::terraform::{Side, Terraform};
#[cfg(fuzzing)]
pub use self::user_data::UserData;
use crate::input::release::TerraformRelease;
use crate::input::surroundings::Surrounding;
use crate::model::gap::Gap;
use crate::model::group::{ClusterId, NodeGroup, Sourced, Tag};
use crate::model::instance::InstanceType;
use crate::provider::InstanceTypes;
use crate::settings::variables::{VariableFiles, Variables};
use crate::source::lenient::Pairs;
use crate::source::{Doc, Fields, File, Notice, Result, Sym};

/// What one document says about node groups.
pub enum Part {
    Autoscaler(Box<Release>),
    AwsCli(Vec<aws_cli::Item>),
    ClusterApi(Box<cluster_api::Object>),
    Cni(cni::Settings),
    Document(Box<document::Document>),
    Eksctl(eksctl::Config),
    /// Groups that a reply of `gcloud` or `az` gives whole.
    Listed(Vec<NodeGroup>),
    MachineType(InstanceType),
    Kops(kops::Object),
    Terraform(Box<terraform::Run>),
    TerraformOutputs(Vec<document::Document>),
    TerraformSource(terraform::Source),
    TerraformVariables(Variables),
}

#[derive(Clone, Default)]
pub struct Groups {
    /// In input order.
    pub groups: Vec<NodeGroup>,
    pub instance_types: InstanceTypes,
    /// The releases of the autoscaler's chart, the most believed first.
    pub autoscalers: Vec<Release>,
    /// The cluster's minor version.
    pub cluster_version: Option<Sourced<u8>>,
    /// A plan's groups before the change.
    pub before: Option<Vec<NodeGroup>>,
    pub autoscalers_before: Vec<Release>,
    /// Terraform's releases of every other chart.
    pub releases: Vec<TerraformRelease>,
    /// The autoscaler's IAM policies in Terraform, and what its source shows to give pods their nodes.
    pub surroundings: Vec<(ClusterId, Surrounding)>,
    pub gaps: Vec<Gap>,
    /// The faults of the HCL files that do not parse and that bear on groups.
    pub broken: Vec<Notice>,
    /// What Terraform itself puts in the cluster.
    pub workloads: Vec<super::unseen::Unseen>,
    /// Whether a module in Terraform's source sets up Karpenter.
    pub has_karpenter: bool,
    /// What Terraform's source was evaluated with.
    pub variables: Variables,
    pub variable_files: VariableFiles,
    /// The HCL files that were read because that source refers to them.
    pub further_files: Vec<Arc<File>>,
}

/// None if this object is not about node groups.
pub fn read(doc: &Doc<'_>, fields: &Fields<'_>) -> Result<Option<Part>> {
    if document::is_one(fields) {
        return Ok(Some(Part::Document(Box::new(document::read(doc, fields)?))));
    }
    if let Some(config) = eksctl::read(fields)? {
        return Ok(Some(Part::Eksctl(config)));
    }
    if let Some(object) = kops::read(fields)? {
        return Ok(Some(Part::Kops(object)));
    }
    if let Some(object) = cluster_api::read(fields)? {
        return Ok(Some(Part::ClusterApi(Box::new(object))));
    }
    if let Some(pools) = gcloud::read(fields)? {
        return Ok(Some(Part::Listed(pools)));
    }
    if let Some(groups) = azure::cli::read(fields)? {
        return Ok(Some(Part::Listed(groups)));
    }
    if let Some(described) = machine_types::read(fields)? {
        return Ok(Some(Part::MachineType(described)));
    }
    if let Some(settings) = cni::read(fields)? {
        return Ok(Some(Part::Cni(settings)));
    }
    if let Some(items) = aws_cli::read(doc, fields)? {
        return Ok(Some(Part::AwsCli(items)));
    }
    if let Some(run) = terraform::read_run(doc, fields)? {
        return Ok(Some(Part::Terraform(Box::new(run))));
    }
    if let Some(release) = chart::read(doc, fields) {
        return Ok(Some(Part::Autoscaler(Box::new(release))));
    }
    Ok(terraform::read_outputs(doc, fields)?.map(Part::TerraformOutputs))
}

/// None unless this is a file of ours that is neither JSON nor YAML.
pub fn read_text(file: &Arc<File>) -> Result<Option<Part>> {
    Ok(terraform::Source::read(file).map(Part::TerraformSource))
}

/// Adds a run for each root module of Terraform's source, and returns what else was found on the way.
fn evaluate_source(parts: &mut Vec<Part>, warnings: &mut Vec<Notice>) -> Result<Groups> {
    let (mut runs, mut sources, mut variables) = (Vec::new(), Vec::new(), Variables::default());
    for part in parts.iter_mut() {
        match part {
            Part::Terraform(run) => runs.push(&mut **run),
            Part::TerraformSource(source) => sources.push(&*source),
            Part::TerraformVariables(given) => variables.clone_from(given),
            _ => {}
        }
    }
    let terraform::Evaluated { runs, gaps, broken, has_karpenter, variable_files, further_files } =
        terraform::evaluate(&sources, runs, &variables, warnings)?;
    parts.extend(runs.into_iter().map(|run| Part::Terraform(Box::new(run))));
    Ok(Groups { gaps, broken, has_karpenter, variables, variable_files, further_files, ..Groups::default() })
}

pub fn assemble(mut parts: Vec<Part>, warnings: &mut Vec<Notice>) -> Result<Groups> {
    let mut evaluated = evaluate_source(&mut parts, warnings)?;
    let (mut items, mut runs, mut sources) = (Vec::new(), Vec::new(), Vec::new());
    for part in &parts {
        match part {
            Part::AwsCli(listed) => items.extend(listed),
            Part::Terraform(run) => runs.push(&**run),
            Part::TerraformSource(source) => sources.push(source),
            _ => {}
        }
    }
    let replies = aws_cli::Replies::new(items);
    let terraform = Terraform::new(runs, sources, &replies);
    let mut instance_types = InstanceTypes::default();
    replies.add_instance_types(&mut instance_types);
    for part in &parts {
        if let Part::MachineType(described) = part {
            instance_types.insert(*described);
        }
    }
    let link = |side, added: &[NodeGroup], warnings: &mut Vec<Notice>| {
        link(&parts, &replies, &terraform, &instance_types, side, added, warnings)
    };
    let (groups, mut gaps) = link(Side::After, &[], warnings)?;
    gaps.extend(terraform.gaps());
    gaps.append(&mut evaluated.gaps);
    let before = terraform.has_plan().then(|| {
        let added: Vec<_> = groups.iter().filter(|group| terraform.adds(group)).cloned().collect();
        link(Side::Before, &added, &mut Vec::new()).map(|(groups, _)| groups)
    });
    let written_version = parts.iter().find_map(|part| match part {
        Part::Eksctl(config) => config.version.clone(),
        Part::Kops(object) => object.version(),
        _ => None,
    });
    let of_kops = kops::autoscalers(&kops_objects(&parts));
    let autoscalers = |side| {
        let mut releases = terraform.autoscalers(side);
        releases.extend_from_slice(&of_kops);
        for part in &parts {
            if let Part::Autoscaler(release) = part {
                releases.push(Release::clone(release));
            }
        }
        releases
    };
    Ok(Groups {
        groups,
        instance_types,
        gaps,
        autoscalers: autoscalers(Side::After),
        autoscalers_before: autoscalers(Side::Before),
        releases: terraform.other_releases(),
        workloads: terraform.workloads(),
        surroundings: terraform.surroundings()?,
        cluster_version: terraform.cluster_version().or_else(|| replies.cluster_version()).or(written_version),
        before: before.transpose()?,
        ..evaluated
    })
}

/// The groups on one side of a plan. Where sources overlap, the order here says which is believed: what is about to
/// be applied, then what AWS reports, then summaries and what people wrote by hand.
fn link(
    parts: &[Part],
    replies: &aws_cli::Replies<'_>,
    terraform: &Terraform<'_>,
    types: &InstanceTypes,
    side: Side,
    added: &[NodeGroup],
    warnings: &mut Vec<Notice>,
) -> Result<(Vec<NodeGroup>, Vec<Gap>)> {
    let (mut merged, mut loose_tags) = (merge::Merged::default(), Vec::new());
    let mut in_turn: Vec<_> = parts.iter().enumerate().collect();
    in_turn.sort_by_key(|(_, part)| match part {
        Part::Terraform(run) if !run.is_source() => u8::from(!run.is_plan()),
        Part::AwsCli(_) | Part::Listed(_) | Part::MachineType(_) => 2,
        Part::Terraform(_) | Part::Eksctl(_) | Part::Kops(_) | Part::ClusterApi(_) => 3,
        Part::TerraformOutputs(_) | Part::TerraformSource(_) | Part::Autoscaler(_) => 4,
        Part::Document(_) | Part::Cni(_) | Part::TerraformVariables(_) => 5,
    });
    let (of_kops, mut of_cluster_api) = (kops_objects(parts), Vec::new());
    for part in parts {
        if let Part::ClusterApi(object) = part {
            of_cluster_api.push(&**object);
        }
    }
    for (position, part) in in_turn {
        match part {
            Part::Terraform(run) => {
                let found = terraform.groups(run, side, warnings)?;
                merged.add_all(position, found.groups, warnings);
                loose_tags.extend(found.loose_tags);
            }
            Part::AwsCli(items) => {
                for item in items {
                    merged.add_all(position, replies.group(item, warnings), warnings);
                }
            }
            Part::Eksctl(config) => merged.add_all(position, config.groups(replies, warnings), warnings),
            Part::Listed(pools) => merged.add_all(position, pools.iter().cloned(), warnings),
            Part::Kops(object) => merged.add_all(position, object.group(&of_kops, types, warnings), warnings),
            Part::ClusterApi(object) => merged.add_all(position, object.groups(&of_cluster_api, warnings), warnings),
            Part::TerraformOutputs(outputs) => {
                outputs.iter().for_each(|one| merged.add_summary(position, one, warnings))
            }
            // The group that it completes may be one that the plan adds.
            Part::Document(document) if added.iter().any(|group| merge::names(document, group)) => {}
            Part::Document(document) => merged.add_document(position, document, warnings)?,
            Part::TerraformSource(_)
            | Part::TerraformVariables(_)
            | Part::Autoscaler(_)
            | Part::Cni(_)
            | Part::MachineType(_) => {}
        }
    }
    let mut gaps = Vec::new();
    loose_tags.into_iter().for_each(|(asg, tag)| merged.add_tag(asg, tag, &mut gaps));
    let mut groups = merged.in_order();
    azure::complete(&mut groups, warnings);
    for part in parts {
        if let Part::Cni(settings) = part {
            groups.iter_mut().for_each(|group| settings.apply(group));
        }
    }
    groups.iter_mut().for_each(cni::note_trunk);
    Ok((groups, gaps))
}

fn kops_objects(parts: &[Part]) -> Vec<&kops::Object> {
    parts.iter().filter_map(|part| if let Part::Kops(object) = part { Some(object) } else { None }).collect()
}

/// A member that is a non-empty scalar, with its place.
fn sourced(fields: &Fields<'_>, key: &str) -> Option<Sourced<Sym>> {
    fields.text(key).map(|value| Sourced::new(value, &fields.origin.key(key)))
}

/// The members of a member; none where it is absent.
fn object<'a>(fields: &Fields<'a>, key: &str) -> Result<Fields<'a>> {
    fields.get(key).unwrap_or_else(|| Doc::new("null", fields.origin.key(key))).fields()
}

/// The items of a member; none where it is absent.
fn items<'a>(fields: &Fields<'a>, key: &str) -> Result<Vec<Doc<'a>>> {
    fields.get(key).map_or(Ok(Vec::new()), |list| list.items())
}

/// A member that is a list of objects.
fn objects<'a>(fields: &Fields<'a>, key: &str) -> Result<Vec<Fields<'a>>> {
    items(fields, key)?.iter().map(Doc::fields).collect()
}

/// A member that is a list of names.
fn names(fields: &Fields<'_>, key: &str) -> Result<Vec<Sourced<Sym>>> {
    items(fields, key)?.iter().map(|item| Ok(Sourced::new(item.parse()?, &item.origin))).collect()
}

/// A member that is a map of tags or labels.
fn tag_map(fields: &Fields<'_>, key: &str) -> Result<Vec<Tag>> {
    Ok(Tag::each(&fields.parse::<Pairs>(key)?, &fields.origin.key(key)))
}

/// A member that is a whole number.
fn number(fields: &Fields<'_>, key: &str) -> Result<Option<Sourced<u32>>> {
    let number: Option<crate::source::lenient::Int<u32>> = fields.parse(key)?;
    Ok(number.map(|number| Sourced::new(number.0, &fields.origin.key(key))))
}
