//! The settings of a GKE pool that shape its nodes, besides its machine, labels and taints.

use crate::model::group::{GkePool, Machine, Sourced, Tag};
use crate::model::resources::{GIB, MIB, NVIDIA_GPU, Resource};
use crate::model::taint::{Effect, Taint};
use crate::source::Sym;

/// The dotted path from the pool to a setting.
#[derive(Clone, Copy)]
pub struct Setting {
    pub gcloud: &'static str,
    pub terraform: &'static str,
}

/// A setting's value. That of a block is `true`. None where it is left out.
pub type Lookup<'a> = &'a dyn Fn(Setting) -> Option<Sourced<Sym>>;

const fn at(gcloud: &'static str, terraform: &'static str) -> Setting {
    Setting { gcloud, terraform }
}

const IMAGE: Setting = at("config.imageType", "node_config.image_type");
const IMAGE_STREAMING: Setting = at("config.gcfsConfig.enabled", "node_config.gcfs_config.enabled");
const QUEUED: Setting = at("queuedProvisioning.enabled", "queued_provisioning.enabled");
const THREADS: Setting =
    at("config.advancedMachineFeatures.threadsPerCore", "node_config.advanced_machine_features.threads_per_core");

const TOPOLOGY_POLICY: Setting =
    at("config.kubeletConfig.topologyManager.policy", "node_config.kubelet_config.topology_manager.policy");

const LOCAL_SSD: [Setting; 2] = [
    at("config.ephemeralStorageLocalSsdConfig", "node_config.ephemeral_storage_local_ssd_config"),
    at("config.ephemeralStorageConfig", "node_config.ephemeral_storage_config"),
];

/// Labels under `cloud.google.com/` that are `true` where a feature is on.
const SWITCHES: &[(&str, Setting)] = &[
    ("gke-confidential-nodes", at("config.confidentialNodes.enabled", "node_config.confidential_nodes.enabled")),
    ("gke-ephemeral-storage-local-ssd", LOCAL_SSD[0]),
    ("gke-ephemeral-storage-local-ssd", LOCAL_SSD[1]),
    ("gke-flex-start", at("config.flexStart", "node_config.flex_start")),
    ("gke-gvnic", at("config.gvnic.enabled", "node_config.gvnic.enabled")),
    ("gke-image-streaming", IMAGE_STREAMING),
    ("gke-local-nvme-ssd", at("config.localNvmeSsdBlockConfig", "node_config.local_nvme_ssd_block_config")),
    ("gke-local-ssd", at("config.localSsdCount", "node_config.local_ssd_count")),
    ("gke-nccl-fastsocket", at("config.fastSocket.enabled", "node_config.fast_socket.enabled")),
    ("gke-queued", QUEUED),
];

/// Those that repeat a setting's value.
const COPIES: &[(&str, Setting)] = &[
    ("gke-boot-disk", at("config.diskType", "node_config.disk_type")),
    ("gke-tpu-topology", at("placementPolicy.tpuTopology", "placement_policy.tpu_topology")),
    ("placement-policy-name", at("placementPolicy.policyName", "placement_policy.policy_name")),
];

/// Those whose value GKE chooses, where the pool has the setting.
const CHOSEN: &[(&str, Setting)] = &[
    ("gke-placement-group", at("placementPolicy", "placement_policy")),
    (
        "gke-confidential-nodes-instance-type",
        at("config.confidentialNodes.enabled", "node_config.confidential_nodes.enabled"),
    ),
    ("gke-max-run-duration-seconds", at("config.maxRunDuration", "node_config.max_run_duration")),
    ("requested-min-cpu-platform", at("config.minCpuPlatform", "node_config.min_cpu_platform")),
    (
        "reservation-affinity reservation-name reservation-project reservation-zone",
        at("config.reservationAffinity.key", "node_config.reservation_affinity.key"),
    ),
];

const HUGEPAGES: [(&str, i64, Setting); 2] = [
    (
        "hugepages-2Mi",
        2 * MIB,
        at(
            "config.linuxNodeConfig.hugepages.hugepageSize2m",
            "node_config.linux_node_config.hugepages_config.hugepage_size_2m",
        ),
    ),
    (
        "hugepages-1Gi",
        GIB,
        at(
            "config.linuxNodeConfig.hugepages.hugepageSize1g",
            "node_config.linux_node_config.hugepages_config.hugepage_size_1g",
        ),
    ),
];

const RESERVED: [(Resource, i64, Setting); 2] = [
    (
        Resource::Cpu,
        1,
        at(
            "config.kubeletConfig.reservedResourcesConfig.cpuReservedMillicore",
            "node_config.kubelet_config.reserved_resources_config.cpu_reserved_millicore",
        ),
    ),
    (
        Resource::Memory,
        MIB,
        at(
            "config.kubeletConfig.reservedResourcesConfig.memoryReservedMib",
            "node_config.kubelet_config.reserved_resources_config.memory_reserved_mib",
        ),
    ),
];

/// These change how many GPUs a node advertises.
const GPU_SHARING: [Setting; 2] = [
    at("config.accelerators.gpuSharingConfig", "node_config.guest_accelerator.gpu_sharing_config"),
    at("config.accelerators.gpuPartitionSize", "node_config.guest_accelerator.gpu_partition_size"),
];

/// Each further network is a resource of the node, under its own name.
const NETWORKS: [Setting; 2] = [
    at("networkConfig.additionalNodeNetworkConfigs", "network_config.additional_node_network_configs"),
    at("networkConfig.additionalPodNetworkConfigs", "network_config.additional_pod_network_configs"),
];

fn label_key(name: &str) -> Sym {
    format!("cloud.google.com/{name}").into()
}

/// `name_of` gives a setting's path in the tool that wrote the pool.
pub fn apply(pool: &mut GkePool, machine: &mut Machine, lookup: Lookup<'_>, name_of: fn(Setting) -> &'static str) {
    let on = |setting| lookup(setting).filter(|found| found.value != "false" && found.value != "0");
    let count = |setting| on(setting).and_then(|it| Some(Sourced::new(it.value.parse::<u32>().ok()?, &it.origin)));
    add_labels(pool, machine, &on);
    pool.streams_images = on(IMAGE_STREAMING).is_some();
    pool.has_one_thread_per_core = count(THREADS).is_some_and(|threads| threads.value == 1);
    for (name, size, setting) in HUGEPAGES {
        if let Some(pages) = count(setting) {
            pool.hugepages.push((Resource::named(name), Sourced::new(i64::from(pages.value) * size, &pages.origin)));
        }
    }
    for (resource, unit, setting) in RESERVED {
        if let Some(amount) = count(setting) {
            machine.kube_reserved.set(resource, i64::from(amount.value) * unit);
        }
    }
    if LOCAL_SSD.into_iter().any(|setting| on(setting).is_some()) {
        machine.unclear.push(Resource::EphemeralStorage);
    }
    if GPU_SHARING.into_iter().any(|setting| on(setting).is_some()) {
        machine.unclear.push(*NVIDIA_GPU);
    }
    if let Some(policy) = on(TOPOLOGY_POLICY) {
        machine.set_topology_policy(&policy.value, &policy.origin);
    }
    if let Some(queued) = on(QUEUED) {
        let taint = Taint::new(label_key("gke-queued"), "true", Effect::NoSchedule);
        if machine.taints.iter().all(|own| own.value != taint) {
            machine.taints.push(Sourced::new(taint, &queued.origin));
        }
    }
    for setting in NETWORKS.into_iter().chain([QUEUED]) {
        if let Some(found) = on(setting) {
            machine.unmodelled.push(Sourced::new(name_of(setting).into(), &found.origin));
        }
    }
}

fn add_labels(pool: &mut GkePool, machine: &mut Machine, on: Lookup<'_>) {
    let mut add = |name: &str, value: &str, setting: &Sourced<Sym>| {
        pool.labels.push(Tag::new(label_key(name), value, &setting.origin));
    };
    for &(name, setting) in SWITCHES {
        if let Some(found) = on(setting) {
            add(name, "true", &found);
        }
    }
    for &(name, setting) in COPIES {
        if let Some(found) = on(setting) {
            add(name, &found.value, &found);
        }
    }
    if let Some(image) = on(IMAGE) {
        let lower = image.value.to_lowercase();
        if let Some(distribution) = lower.strip_suffix("_containerd") {
            add("gke-os-distribution", distribution, &image);
            add("gke-container-runtime", "containerd", &image);
        }
    }
    for &(names, setting) in CHOSEN {
        if on(setting).is_some() {
            machine.computed_labels.extend(names.split(' ').map(label_key));
        }
    }
}
