//! Finds the workload and the spec of a pod that a recording only names.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Replay;
use crate::cluster::WorkloadId;
use crate::input::recordings::fact::{Fact, UNNAMED_POD};
use crate::model::pod::PodClass;
use crate::model::workload::{self, Id};
use crate::source::Sym;

#[derive(Default)]
pub(super) struct OwnerIndex {
    /// The namespace of each pod name, for logs that give only the name.
    pub namespaces: FxHashMap<Sym, Sym>,
    /// The first recorded version of each pod, and of any pod of each workload.
    specs: FxHashMap<Id, Arc<PodClass>>,
    workload_specs: FxHashMap<Id, Arc<PodClass>>,
    defined: FxHashMap<Sym, Vec<WorkloadId>>,
}

/// The controller that a pod is known by. A ReplicaSet or Job that was made for another goes under that one's name.
fn workload_of(id: Id, class: &PodClass) -> Id {
    let owner = match class.owner {
        Some(owner) if !class.is_mirror() => owner,
        _ => return id,
    };
    let is_made = |suffix: &str| match owner.kind {
        workload::Kind::Job => suffix.len() >= 8 && suffix.bytes().all(|byte| byte.is_ascii_digit()),
        _ => class.labels.text("pod-template-hash") == Some(suffix),
    };
    let name =
        owner.name.rsplit_once('-').filter(|(_, suffix)| is_made(suffix)).map_or(owner.name, |(name, _)| name.into());
    Id { name, ..id }
}

/// The names that the controller of a pod with this name can have, the likeliest first.
fn controller_names(pod: &str) -> Vec<&str> {
    // Kubernetes makes suffixes without vowels, so that they spell no words.
    let is_generated = |part: &str| part.bytes().all(|byte| b"bcdfghjklmnpqrstvwxz0123456789".contains(&byte));
    let Some((parent, _)) = pod.rsplit_once('-').filter(|(_, suffix)| is_generated(suffix)) else { return Vec::new() };
    match parent.rsplit_once('-').filter(|(_, hash)| is_generated(hash)) {
        Some((grandparent, hash)) if hash.len() > 5 => vec![grandparent, parent],
        Some((grandparent, _)) => vec![parent, grandparent],
        None => vec![parent],
    }
}

impl Replay<'_> {
    pub(super) fn index_owners(&mut self) {
        let (has_manifest, pods) = (self.only_workload().is_some(), &mut self.pods.owners);
        for (id, workload) in self.world.cluster.workloads() {
            pods.defined.entry(workload.spec.id.name).or_default().push(id);
        }
        let written = self.world.cluster.pods().map(|(_, pod)| (pod.id, &self.world.cluster.class(pod.class).spec));
        let recorded =
            self.recordings.changes.iter().filter_map(|change| Some((change.object.id(), &change.object.pod()?.class)));
        for record in &self.recordings.records {
            if let Fact::NoScaleUp { pod, .. } | Fact::SchedulerRefused { pod, .. } | Fact::Unschedulable(pod) =
                record.fact
                && !pod.namespace.is_empty()
            {
                pods.namespaces.insert(pod.name, pod.namespace);
            }
        }
        for (id, class) in recorded.chain(written) {
            if id.name == UNNAMED_POD && class.owner.is_none() && has_manifest {
                continue;
            }
            pods.namespaces.insert(id.name, id.namespace);
            pods.specs.entry(id).or_insert_with(|| class.clone());
            pods.workload_specs.entry(workload_of(id, class)).or_insert_with(|| class.clone());
        }
    }

    pub(super) fn identify(&mut self, id: Id) -> (Id, Option<Arc<PodClass>>) {
        let mut names = controller_names(id.name.as_str());
        if let Some(class) = self.pods.owners.specs.get(&id) {
            let workload = workload_of(id, class);
            // A manifest has what a description leaves out.
            if !class.origin.is_described() || !self.pods.owners.defined.contains_key(&workload.name) {
                return (workload, Some(class.clone()));
            }
            names.insert(0, workload.name.as_str());
        }
        if id.name == UNNAMED_POD {
            names.extend(self.only_workload().map(|only| only.name.as_str()));
        }
        for name in names.iter().map(|name| Sym::new(name)) {
            let candidates = self.pods.owners.defined.get(&name).map_or(&[][..], Vec::as_slice);
            let namespace = |workload: &WorkloadId| self.world.cluster.workload(*workload).spec.id.namespace;
            let here = candidates.iter().find(|workload| namespace(workload) == id.namespace);
            // A manifest often leaves its namespace to the tool that applies it.
            let anywhere = match candidates {
                [only] if namespace(only) == "default" => Some(only),
                _ => None,
            };
            let workload = Id { name, ..id };
            if let Some(found) = here.or(anywhere).copied() {
                // Each pod of a StatefulSet has its own claims.
                let pod = Id { namespace: namespace(&found), ..id };
                let class = self.world.cluster.stateful_class(found, pod);
                return (workload, Some(self.world.cluster.class(class).spec.clone()));
            }
            if let Some(class) = self.pods.owners.workload_specs.get(&workload) {
                return (workload, Some(class.clone()));
            }
        }
        (
            Id { name: names.first().map_or(id.name, |name| Sym::new(name)), ..id },
            self.pods.owners.specs.get(&id).cloned(),
        )
    }

    /// Events that name no pod are taken to be about the workload that was given with them, if there is just one.
    fn only_workload(&self) -> Option<Id> {
        let mut given = self.world.cluster.workloads().filter(|(_, it)| !it.implied && !it.spec.template.is_daemon());
        let (_, only) = given.next()?;
        given.next().is_none().then_some(only.spec.id)
    }

    /// Older logs give a pod's name alone.
    pub(super) fn with_namespace(&self, mut id: Id) -> Id {
        if id.namespace.is_empty() {
            let defined = || {
                if id.name == UNNAMED_POD {
                    return Some(self.only_workload()?.namespace);
                }
                let found = controller_names(id.name.as_str())
                    .into_iter()
                    .find_map(|name| self.pods.owners.defined.get(&Sym::new(name)))?;
                Some(self.world.cluster.workload(found[0]).spec.id.namespace)
            };
            id.namespace =
                self.pods.owners.namespaces.get(&id.name).copied().or_else(defined).unwrap_or_else(|| "?".into());
        }
        id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_name_leads_to_its_controller() {
        assert_eq!(controller_names("etl-5d66d47db9-r7xk4"), ["etl", "etl-5d66d47db9"]);
        assert_eq!(controller_names("db-2-0"), ["db-2", "db"]);
        assert_eq!(controller_names("aws-node-mlfxm"), ["aws-node"]);
        assert!(controller_names("one-off").is_empty());
    }
}
