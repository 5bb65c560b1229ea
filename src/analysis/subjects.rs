//! Pods as reports name them: identical pods of one controller are one subject.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::cluster::{ClassId, Cluster, NodeId, PodId};
use crate::model::pod::PodClass;
use crate::model::role::SEPARATOR;
use crate::model::storage::VolumeSource;
use crate::model::workload::{Id, Kind};
use crate::source::{Error, Origin, Result};

#[derive(Clone, Debug)]
pub struct Subject {
    pub id: Id,
    pub kind: Kind,
    pub class: ClassId,
    /// Empty for a workload that has no pods at the moment.
    pub pods: Vec<PodId>,
    pub origin: Origin,
}

impl Subject {
    /// Its topmost controller, or the pod itself if it has none.
    pub fn owner(&self, cluster: &Cluster) -> (Kind, Id) {
        self.pods.first().map_or_else(|| cluster.subject_of_class(self.class), |pod| cluster.subject_of(*pod))
    }

    /// The nodes that a DaemonSet's pods were made for. None for pods that can go anywhere.
    pub fn targets(&self, cluster: &Cluster) -> Option<FxHashSet<NodeId>> {
        let targets: Vec<_> = self.pods.iter().filter_map(|pod| cluster.pod(*pod).target).collect();
        (!targets.is_empty()).then(|| targets.into_iter().filter_map(|name| cluster.find_node(name)).collect())
    }
}

/// The pods that have no node.
pub fn pending(cluster: &Cluster) -> Vec<Subject> {
    gather(cluster, cluster.pending())
}

pub fn gather(cluster: &Cluster, pods: impl Iterator<Item = PodId>) -> Vec<Subject> {
    let mut subjects: Vec<Subject> = Vec::new();
    let mut by_class: FxHashMap<ClassId, usize> = FxHashMap::default();
    #[expect(clippy::mutable_key_type, reason = "an origin takes no part in the hash")]
    let mut by_shape: FxHashMap<((Kind, Id), PodClass), usize> = FxHashMap::default();
    let mut named: FxHashSet<(Kind, Id)> = FxHashSet::default();
    for id in pods {
        let pod = cluster.pod(id);
        let at = *by_class.entry(pod.class).or_insert_with(|| {
            let top = cluster.subject_of(id);
            match by_shape.entry((top, shape(cluster, pod.class))) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    // A controller's pods that differ from its first go under their own name.
                    let (kind, name) = if named.insert(top) { top } else { (Kind::Pod, pod.id) };
                    let workload = if kind == Kind::Pod { None } else { cluster.class(pod.class).workload };
                    let origin = workload
                        .map_or(&pod.origin, |id| &cluster.workload(cluster.workload(id).top).spec.origin)
                        .clone();
                    subjects.push(Subject { id: name, kind, class: pod.class, pods: Vec::new(), origin });
                    *new.insert(subjects.len() - 1)
                }
            }
        });
        subjects[at].pods.push(id);
    }
    subjects
}

/// A class without what tells a controller's pods apart and yet gives them the same verdict.
fn shape(cluster: &Cluster, class: ClassId) -> PodClass {
    let mut shape =
        PodClass { owner: None, from_dump: false, annotations: Default::default(), ..cluster.spec(class).clone() };
    for key in [
        "statefulset.kubernetes.io/pod-name",
        "apps.kubernetes.io/pod-index",
        "batch.kubernetes.io/job-completion-index",
        "controller-revision-hash",
        "pod-template-hash",
    ] {
        shape.labels.remove(key.into());
    }
    for volume in &mut shape.volumes {
        if let VolumeSource::Claim(name) = &mut volume.source
            && cluster.storage.claim(shape.namespace, *name).is_some_and(|claim| claim.volume.is_none())
        {
            *name = volume.name;
        }
    }
    shape
}

/// What `--pod` names: a controller or a pod, pending or not. A bare name matches in any namespace.
pub fn find(cluster: &mut Cluster, wanted: &str) -> Result<Vec<Subject>> {
    let is_named = |id: Id| if wanted.contains('/') { id == Id::parse(wanted) } else { id.name == wanted };
    // A resource's name stands for all its roles.
    let resource = |id: Id| Some(Id { name: id.name.split_once(SEPARATOR)?.0.into(), ..id });
    let is_wanted = |id: Id| is_named(id) || resource(id).is_some_and(is_named);
    let pending = gather(cluster, cluster.pending().filter(|pod| is_wanted(cluster.subject_of(*pod).1)));
    if !pending.is_empty() {
        return Ok(pending);
    }
    let alone = |(id, pod): (PodId, &crate::cluster::PodState)| Subject {
        id: pod.id,
        kind: Kind::Pod,
        class: pod.class,
        pods: vec![id],
        origin: pod.origin.clone(),
    };
    let mut found: Vec<Subject> = cluster.pods().filter(|(_, pod)| is_wanted(pod.id)).map(alone).collect();
    let workloads: Vec<_> = cluster
        .workloads()
        .filter(|(_, workload)| is_wanted(workload.spec.id))
        .map(|(id, w)| (id, w.spec.clone()))
        .collect();
    for (id, spec) in workloads {
        found.push(Subject {
            id: spec.id,
            kind: spec.kind,
            class: cluster.first_class(id),
            pods: Vec::new(),
            origin: spec.origin.clone(),
        });
    }
    if found.is_empty() {
        let ids =
            cluster.workloads().map(|(_, workload)| workload.spec.id).chain(cluster.pods().map(|(_, pod)| pod.id));
        let names = ids.map(|id| if wanted.contains('/') { id.to_string() } else { id.name.to_string() });
        return Err(Error::new(format!("the input has no pod or workload {wanted}")).suggest(wanted, names));
    }
    Ok(found)
}
