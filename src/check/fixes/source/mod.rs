//! Changes → edits to the file that the group, pod or budget is written in.

mod groups;
mod manifest;
mod terraform;

use self::groups::Alias;
use super::{Fix, Plan, Syntax, source_line};
use crate::autoscaler::Group;
use crate::check::edit::{GroupEdit, PodEdit};
use crate::model::budget::Budget;
use crate::model::group::{Format, NodeGroup};
use crate::model::pod::PodClass;
use crate::model::workload::{Id, Kind};
use crate::source::edit::{Edit, Provenance, snippet};

pub(super) fn group(fix: Fix, group: &NodeGroup, edits: &[GroupEdit]) -> Fix {
    let plan = Plan::of(edits);
    let mut fix = match group.format {
        Format::Document => in_yaml(fix, |alias| groups::document(group, &plan, alias)),
        Format::Eksctl => in_yaml(fix, |alias| groups::eksctl(group, &plan, alias)),
        Format::Kops => in_yaml(fix, |alias| groups::kops(group, &plan, alias)),
        Format::ClusterApi => with_edits(fix, groups::cluster_api(group, &plan, edits)),
        Format::TerraformAsg | Format::TerraformNodeGroup | Format::TerraformEksModule(_) => {
            in_terraform(fix, group, &plan)
        }
        Format::TerraformAzure | Format::TerraformGke => in_terraform(fix, group, &plan),
        _ => fix,
    };
    // A flag is in none of these files, and half a fix is none.
    if !plan.startup_taints.is_empty() || (group.format == Format::ClusterApi && !plan.labels.is_empty()) {
        fix.ways.clear();
    }
    fix
}

pub(in crate::check) fn pod(kind: Kind, id: Id, pod: &PodClass, edits: &[PodEdit]) -> Fix {
    let (fix, edits) = (super::manifest::pod(kind, id, pod, edits), manifest::pod(pod, edits));
    if manifest::is_whole(pod) {
        return with_edits(fix, edits);
    }
    // Where an absent field goes is a guess until the re-check has proved it.
    Fix { ways: edits.into_iter().filter(|way| is_written(way)).collect(), ..with_edits(fix, None) }
}

/// Lets one pod go at a time.
pub(in crate::check) fn budget(fix: Fix, budget: &Budget) -> Fix {
    with_edits(fix, manifest::budget(budget))
}

/// What must go with these edits because of how the group's tool works. To tag a managed group's ASG, eksctl needs
/// `propagateASGTags`, which also writes a tag for each taint and leaves out its effect.
pub(in crate::check) fn companions(group: &Group, edits: &[GroupEdit]) -> Vec<GroupEdit> {
    let (definition, plan) = (&group.definition, Plan::of(edits));
    if definition.format != Format::Eksctl || plan.set.is_empty() {
        return Vec::new();
    }
    let taints = definition.managed.iter().flat_map(|managed| &managed.taints);
    let is_new = |edit: &GroupEdit| match edit {
        GroupEdit::SetTag { key, .. } => {
            definition.tag(key).is_none()
                && definition.pool_tags().all(|own| own.key != *key)
                && plan.set.iter().all(|(set, _)| set != key)
        }
        _ => false,
    };
    taints.map(|listed| GroupEdit::taint_tag(group, listed.taint)).filter(is_new).collect()
}

fn in_terraform(mut fix: Fix, group: &NodeGroup, plan: &Plan) -> Fix {
    match terraform::plainest(group, plan) {
        Some(edits) => describe(&mut fix, &edits, Syntax::Hcl),
        // A tag that is there and has no entry of its own is computed.
        None => {
            let keys = plan.remove.iter().chain(plan.set.iter().map(|(key, _)| key));
            if let Some(line) = keys.filter_map(|key| group.tag(key)).find_map(|tag| source_line(&tag.origin)) {
                fix.summary += &format!(" (the present tag comes from {line})");
            }
        }
    }
    Fix { ways: terraform::ways(group, plan).into_iter().filter(|way| is_written(way)).collect(), ..fix }
}

fn in_yaml(fix: Fix, edits: impl Fn(Alias) -> Option<Vec<Edit>>) -> Fix {
    let mut fix = with_edits(fix, edits(Alias::Follow));
    if let Some(way) = edits(Alias::Extend)
        && is_written(&way)
        && !fix.ways.contains(&way)
    {
        fix.ways.push(way);
    }
    fix
}

fn with_edits(mut fix: Fix, edits: Option<Vec<Edit>>) -> Fix {
    match edits {
        Some(edits) => {
            describe(&mut fix, &edits, Syntax::Yaml);
            if is_written(&edits) {
                fix.ways.push(edits);
            }
        }
        None if fix.text.is_empty() => {}
        None => fix.text.insert_str(0, "# where one of these keys is there already, add to it:\n"),
    }
    fix
}

/// Puts lines that fit the document in place of those that would fit an empty one, and says where they go.
fn describe(fix: &mut Fix, edits: &[Edit], syntax: Syntax) {
    let (text, Some(Edit { spot, .. })) = (snippet(edits), edits.first()) else { return };
    if text.is_empty() {
        return;
    }
    (fix.text, fix.syntax) = (text, syntax);
    fix.summary += &match spot.provenance() {
        Provenance::Dumped => ", in the manifest that it is applied from".to_owned(),
        Provenance::Rendered => format!(", in the source of {}", spot.file.name),
        _ if spot.is_block() && spot.parent().is_none() => format!(" (in {})", spot.file.name),
        _ => format!(" ({}:{})", spot.file.name, spot.line()),
    };
}

fn is_written(edits: &[Edit]) -> bool {
    edits.iter().all(|edit| edit.spot.provenance() == Provenance::Written)
}
