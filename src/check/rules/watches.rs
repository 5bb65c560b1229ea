//! What each version of the autoscaler lists and watches, its embedded scheduler included.

use crate::settings::Settings;
use crate::settings::version::Change;

pub struct Watch {
    pub group: &'static str,
    pub resource: &'static str,
    pub is_used: fn(&Settings) -> bool,
}

const fn always(group: &'static str, resource: &'static str) -> Watch {
    Watch { group, resource, is_used: |_| true }
}

pub const WATCHES: &[Watch] = &[
    always("", "nodes"),
    always("", "pods"),
    always("", "namespaces"),
    always("", "services"),
    always("", "replicationcontrollers"),
    always("", "persistentvolumes"),
    always("", "persistentvolumeclaims"),
    always("apps", "daemonsets"),
    always("apps", "replicasets"),
    always("apps", "statefulsets"),
    always("batch", "jobs"),
    always("policy", "poddisruptionbudgets"),
    always("storage.k8s.io", "storageclasses"),
    always("storage.k8s.io", "csinodes"),
    always("storage.k8s.io", "csidrivers"),
    always("storage.k8s.io", "csistoragecapacities"),
    Watch { group: "storage.k8s.io", resource: "volumeattachments", is_used: |it| it.has(Change::WatchesAttachments) },
    Watch { group: "resource.k8s.io", resource: "resourceclaims", is_used: watches_devices },
    Watch { group: "resource.k8s.io", resource: "resourceslices", is_used: watches_devices },
    Watch { group: "resource.k8s.io", resource: "deviceclasses", is_used: watches_devices },
];

/// From 1.35 this cannot be turned off. 1.34.0 leaves the scheduler's own switch on.
pub fn watches_devices(settings: &Settings) -> bool {
    let version = settings.version;
    version.has(Change::DynamicResources) || (version.minor() == 34 && version.patch() == Some(0))
}
