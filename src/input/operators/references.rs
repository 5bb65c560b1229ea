//! Resources whose spec is completed from another's.

use super::draft::PLACEMENT;
use super::tree::Tree;
use super::{Index, Resource};
use crate::model::gap::Cause;
use crate::source::Origin;

/// A pool takes from its Kafka the pod template and resources that it lacks, and for brokers the rack. Without that
/// Kafka, a pool with no pod template has a gap.
pub(super) fn kafka_node_pool(pool: &Resource, spec: &Tree, index: &Index<'_>) -> (Tree, Option<(Cause, Origin)>) {
    let mut spec = spec.clone();
    let Some(kafka) = index.spec_of(pool, "Kafka", pool.tree.text_at("metadata.labels.strimzi.io/cluster")) else {
        let gap = (Cause::AbsentReferent("Kafka"), pool.tree.origin.keys("metadata.labels"));
        return if spec.get("template.pod").is_some() { (spec, None) } else { (spec, Some(gap)) };
    };
    let has_brokers = spec.items_at("roles").iter().any(|role| role.is(".", "broker"));
    for (path, is_taken) in [("template.pod", true), ("resources", true), ("rack", has_brokers)] {
        if let Some(shared) = kafka.get(&format!("kafka.{path}"))
            && is_taken
            && spec.get(path).is_none()
        {
            *spec.entries(path) = shared.clone();
        }
    }
    (spec, None)
}

/// The JobSet spec of a TrainJob's runtime, with the job's own changes.
pub(super) fn train_job(job: &Resource, spec: &Tree, index: &Index<'_>) -> Result<Tree, (Cause, Origin)> {
    let kind = if spec.is("runtimeRef.kind", "TrainingRuntime") { "TrainingRuntime" } else { "ClusterTrainingRuntime" };
    let absent = || (Cause::AbsentReferent(kind), spec.origin.key("runtimeRef"));
    let runtime = index.spec_of(job, kind, spec.text_at("runtimeRef.name")).ok_or_else(absent)?;
    let mut job_set = runtime.get("template.spec").ok_or_else(absent)?.clone();
    let is_mpi = runtime.get("mlPolicy.mpi").is_some();
    let is_launcher_a_node = runtime.is("mlPolicy.mpi.runLauncherAsNode", "true");
    for replicated in job_set.entry("replicatedJobs").items_mut() {
        let name = replicated.text_at("name").unwrap_or_default();
        let step = replicated.text_at("template.metadata.labels.trainer.kubeflow.org/trainjob-ancestor-step");
        // Under MPI the launcher is the trainer, and the job called "node" has the workers.
        let is_worker = is_mpi && name == "node";
        let is_trainer = step.map_or(name == "node" && !is_mpi, |step| step == "trainer");
        if is_trainer {
            replicated.remove("replicas");
        }
        let job_spec = replicated.entries("template.spec");
        let nodes = match spec.get("trainer.numNodes") {
            Some(nodes) if is_worker && is_launcher_a_node => Some(one_fewer(nodes)),
            Some(nodes) if is_worker || (is_trainer && !is_mpi) => Some(nodes.clone()),
            _ if is_trainer => runtime.get("mlPolicy.numNodes").cloned(),
            _ => None,
        };
        if let Some(nodes) = nodes {
            job_spec.set("parallelism", nodes);
        }
        let pod = job_spec.entries("template.spec");
        if let Some(resources) = spec.get("trainer.resourcesPerNode")
            && (is_trainer || (is_worker && is_launcher_a_node))
        {
            for container in pod.entry("containers").items_mut().iter_mut().filter(|it| it.is("name", "node")) {
                container.entry("resources").patch(resources);
            }
        }
        for changes in overrides(spec, &name) {
            for (key, value) in changes.members().iter().filter(|(key, _)| PLACEMENT.contains(&key.as_str())) {
                pod.entry(key).patch(value);
            }
        }
    }
    Ok(job_set)
}

/// Never less than one.
fn one_fewer(count: &Tree) -> Tree {
    match count.text().and_then(|text| text.parse::<u32>().ok()) {
        Some(number) => Tree::new((number.max(2) - 1).into(), &count.origin),
        None => count.clone(),
    }
}

/// What a TrainJob changes in the pod spec of one of its runtime's jobs. The field has had three forms.
fn overrides<'a>(spec: &'a Tree, job: &str) -> Vec<&'a Tree> {
    let targets = |entry: &&Tree| entry.items_at("targetJobs").iter().any(|target| target.is("name", job));
    let mut found: Vec<&Tree> = spec.items_at("podSpecOverrides").iter().filter(targets).collect();
    found.extend(spec.items_at("podTemplateOverrides").iter().filter(targets).filter_map(|entry| entry.get("spec")));
    for (_, patch) in spec.each("runtimePatches.*.trainingRuntimeSpec.template.spec.replicatedJobs.*") {
        if patch.is("name", job) {
            found.extend(patch.get("template.spec.template.spec"));
        }
    }
    found
}
