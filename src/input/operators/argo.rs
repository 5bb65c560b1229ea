//! Argo Workflows: a pod for each template that runs a container.

use super::draft::Draft;
use super::tree::Tree;
use super::{Found, Index, Resource};
use crate::model::gap::Cause;
use crate::model::role::Certainty;

const POD_TEMPLATES: [&str; 5] = ["container", "script", "containerSet", "resource", "data"];
/// The fields that name a template to run.
const CALLS: [&str; 3] = ["template", "entrypoint", "onExit"];
/// What a template takes from the steps or DAG that runs it.
const INHERITED: [&str; 3] = ["nodeSelector", "affinity", "tolerations"];

pub(super) fn read(resource: &Resource, spec: &Tree, index: &Index<'_>, found: &mut Found) {
    let Some(reference) = spec.member("workflowTemplateRef") else { return read_spec(resource, spec, found) };
    let kind = if reference.is("clusterScope", "true") { "ClusterWorkflowTemplate" } else { "WorkflowTemplate" };
    let name = reference.text_at("name");
    let Some(template) = index.spec_of(resource, kind, name.clone()) else {
        return found.gaps.push((Cause::TemplateReference, reference.origin.clone()));
    };
    let mut merged = template.clone();
    merged.patch(spec);
    read_spec(resource, &merged, found);
    found.runs = name.map(|name| (kind.into(), name.into()));
}

fn read_spec(resource: &Resource, spec: &Tree, found: &mut Found) {
    // Whoever submits one may start at any of its templates, and may change any of its fields.
    let is_library = resource.kind.ends_with("WorkflowTemplate");
    let templates = spec.items_at("templates");
    let is_any_called = spec.any(&|part| part.member("template").is_some_and(Tree::has_parameter));
    for template in templates {
        let name = template.text_at("name").unwrap_or_default();
        let calls = |part: &Tree| CALLS.iter().any(|key| part.is(key, &name));
        if !is_library && !is_any_called && spec.member("entrypoint").is_some() && !spec.any(&calls) {
            continue;
        }
        for (_, step) in template.each("steps.*.*").into_iter().chain(template.each("dag.tasks.*")) {
            if let Some(reference) = step.member("templateRef") {
                found.gaps.push((Cause::TemplateReference, reference.origin.clone()));
            }
            if let Some(inline) = step.member("inline") {
                let name = format!("{name}.{}", step.text_at("name").unwrap_or_default());
                found.drafts.extend(pod(name, inline, Some(template), spec));
            }
        }
        let places = |caller: &&Tree| INHERITED.iter().any(|key| caller.member(key).is_some());
        let (placing, plain): (Vec<&Tree>, Vec<&Tree>) = templates.iter().filter(|it| it.any(&calls)).partition(places);
        let runs_alone = placing.is_empty() || !plain.is_empty() || calls(spec);
        if runs_alone {
            found.drafts.extend(pod(name.clone(), template, None, spec));
        }
        for caller in &placing {
            let is_only = !runs_alone && placing.len() == 1;
            let name =
                if is_only { name.clone() } else { format!("{}.{name}", caller.text_at("name").unwrap_or_default()) };
            found.drafts.extend(pod(name, template, Some(caller), spec));
        }
    }
    found.gaps.truncate(1);
    if is_library {
        for draft in &mut found.drafts {
            draft.certainty = Certainty::Template;
            draft.make_no_pods();
        }
    }
}

/// None for a template that has no pod, such as a DAG.
fn pod(name: String, written: &Tree, caller: Option<&Tree>, spec: &Tree) -> Option<Draft> {
    let kind = POD_TEMPLATES.into_iter().find(|kind| written.member(kind).is_some())?;
    let mut template = spec.member("templateDefaults").unwrap_or(written).clone();
    template.patch(written);
    let mut draft = Draft::new(name, &written.origin);
    let mut inherited = caller.cloned().unwrap_or_else(|| Tree::map(&written.origin));
    inherited.retain(|key, _| INHERITED.contains(&key));
    let mut of_workflow = spec.clone();
    if let Some(class) = spec.member("podPriorityClassName") {
        of_workflow.set("priorityClassName", class.clone());
    }
    draft.place_by_first(&[&template, &inherited, &of_workflow]);
    draft.add_metadata(spec.member("podMetadata"));
    draft.add_metadata(template.member("metadata"));

    let mut containers = template.items_at("containerSet.containers").to_vec();
    if matches!(kind, "container" | "script") {
        let mut main = template.member(kind)?.clone();
        main.set("name", Tree::new("main".into(), &written.origin));
        containers.push(main);
    }
    containers.extend_from_slice(template.items_at("sidecars"));
    let mounts = [template.items_at("containerSet.volumeMounts")].into_iter();
    let mounts = mounts.chain(containers.iter().map(|container| container.items_at("volumeMounts")));
    let mounted: Vec<String> = mounts.flatten().filter_map(|mount| mount.text_at("name")).collect();
    draft.spec().set("containers", Tree::list(containers, &written.origin));
    draft.container(if matches!(kind, "resource" | "data") { "main" } else { "wait" });
    if let Some(init) = template.member("initContainers") {
        draft.spec().set("initContainers", init.clone());
    }
    add_volumes(&mut draft, &mounted, &template, spec);

    for patch in [spec, &template].into_iter().filter_map(|place| place.member("podSpecPatch")) {
        match patch.embedded() {
            Some(patches) if !patch.has_parameter() => {
                patches.iter().filter(|patch| patch.is_map()).for_each(|patch| draft.spec().patch(patch));
            }
            _ => draft.gaps.push((Cause::Parameter, patch.origin.clone())),
        }
    }
    Some(draft)
}

/// A pod gets only the volumes that it mounts.
fn add_volumes(draft: &mut Draft, mounted: &[String], template: &Tree, spec: &Tree) {
    let mut volumes = [template.items_at("volumes"), spec.items_at("volumes")].concat();
    // Each run makes its own claims and deletes them afterwards.
    for claim in spec.items_at("volumeClaimTemplates") {
        let mut volume = Tree::map(&claim.origin);
        volume.set("name", claim.get("metadata.name").unwrap_or(claim).clone());
        volume.entry("ephemeral").set("volumeClaimTemplate", claim.clone());
        volumes.push(volume);
    }
    volumes.retain(|volume| volume.text_at("name").is_some_and(|name| mounted.contains(&name)));
    draft.spec().set("volumes", Tree::list(volumes, &template.origin));
}
