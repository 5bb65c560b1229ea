//! A CSI driver's node pod, which must outlive the pods whose volumes it unmounts.

use crate::cluster::{Cluster, PodId};
use crate::model::pod::PodClass;
use crate::model::storage::{Claim, VolumeSource};
use crate::source::Sym;

pub const WAY_OUT: &str = "annotate the driver's pods cluster-autoscaler.kubernetes.io/enable-ds-eviction: \"false\"; \
    they then end with the machine, with no grace period";

/// Parts of a driver's name that do not tell it from another.
const COMMON_WORDS: &[&str] = &["csi", "com", "io", "k8s", "kubernetes", "aws", "azure", "gke", "storage", "driver"];

/// The first of `pods` that has a volume which `daemon` serves.
pub fn needed_by(cluster: &Cluster, daemon: PodId, mut pods: impl Iterator<Item = PodId>) -> Option<PodId> {
    let name = cluster.pod(daemon).id.name;
    if !is_driver(cluster.spec_of(daemon), name) {
        return None;
    }
    pods.find(|pod| serves(cluster, name, cluster.spec_of(*pod)))
}

/// `name` is the pod's or its DaemonSet's.
pub fn is_driver(pod: &PodClass, name: Sym) -> bool {
    pod.is_daemon() && (name.contains("csi") || pod.containers.iter().any(|one| one.name.contains("driver-registrar")))
}

/// Nothing in the API ties a driver to its pods, so this goes by names: `ebs-csi-node` serves `ebs.csi.aws.com`.
pub fn serves(cluster: &Cluster, name: Sym, pod: &PodClass) -> bool {
    drivers(cluster, pod).into_iter().any(|driver| match driver {
        Some(driver) => driver.split(['.', '/', '-']).any(|word| !COMMON_WORDS.contains(&word) && name.contains(word)),
        // The driver for secrets serves no claims.
        None => !name.contains("secrets"),
    })
}

/// The driver of each volume that has one. None where the input does not show which.
fn drivers(cluster: &Cluster, pod: &PodClass) -> Vec<Option<Sym>> {
    let storage = &cluster.storage;
    let of_claim = |claim: &Claim| match claim.volume.and_then(|name| storage.volume(name)) {
        Some(volume) => volume.driver.map(Some),
        None => Some(storage.class_of(claim).and_then(|class| class.provisioner)),
    };
    let drivers = pod.volumes.iter().filter_map(|volume| match &volume.source {
        VolumeSource::Claim(name) => storage.claim(pod.namespace, *name).map_or(Some(None), of_claim),
        VolumeSource::NewClaim(claim) => of_claim(claim),
        VolumeSource::Disk(disk) => disk.kind.driver().map(|driver| Some(driver.into())),
        _ => None,
    });
    drivers.collect()
}
