//! A pool's own settings, and the labels and taints that GKE gives its nodes for them.

use std::sync::LazyLock;

use super::machine_type;
use crate::model::group::{GkePool, NodeGroup, Provider};
use crate::model::labels::keys;
use crate::model::taint::{Effect, Taint};
use crate::source::{Origin, Sym};

keys! {
    ACCELERATOR = "cloud.google.com/gke-accelerator";
    NODEPOOL = "cloud.google.com/gke-nodepool";
}

// The taints that GKE puts on the nodes of some pools.
pub static ARM_TAINT: LazyLock<Taint> = LazyLock::new(|| taint("kubernetes.io/arch", "arm64"));
pub static GPU_TAINT: LazyLock<Taint> = LazyLock::new(|| taint("nvidia.com/gpu", "present"));
pub(super) static TPU_TAINT: LazyLock<Taint> = LazyLock::new(|| taint("google.com/tpu", "present"));
pub(super) static SANDBOX_TAINT: LazyLock<Taint> = LazyLock::new(|| taint("sandbox.gke.io/runtime", "gvisor"));
pub(super) static WINDOWS_TAINT: LazyLock<Taint> = LazyLock::new(|| taint("node.kubernetes.io/os", "windows"));

fn taint(key: &str, value: &str) -> Taint {
    Taint::new(key, value, Effect::NoSchedule)
}

pub(super) fn by_gke() -> Origin {
    Origin::default_from("GKE")
}

pub(super) fn pool_of(group: &NodeGroup) -> &GkePool {
    let Provider::Gke(pool) = &group.provider else { unreachable!("a group is given to its own provider") };
    pool
}

/// Some families of machine come with GPUs, whether or not the pool asks for any.
pub fn has_gpus(group: &NodeGroup) -> bool {
    let family = group.instance_types.first().map(|name| machine_type::family(&name.value));
    family.is_some_and(|family| ["a2", "a3", "a4", "a4x", "g2", "g4"].contains(&family))
        || pool_of(group).accelerator.is_some()
}
