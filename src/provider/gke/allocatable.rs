//! What GKE leaves of a machine to pods.

use super::machine_type::{self, Size};
use super::pool::{by_gke, has_gpus};
use crate::model::group::{Bootstrap, GkePool, NodeGroup, Sourced};
use crate::model::node::{KUBELET_MAX_PODS, Node};
use crate::model::resources::{GIB, MIB, NVIDIA_GPU, Resource};
use crate::provider::InstanceTypes;
use crate::provider::kubelet::default_reserved_cpu;
use crate::source::Origin;

/// The millicores that a node keeps besides, if it may run more pods than the default.
const DENSE_POOL_CPU: i64 = 400;

pub(super) fn add(node: &mut Node, group: &NodeGroup, pool: &GkePool, types: &InstanceTypes) {
    let or_default =
        |set: &Option<Sourced<u32>>, default| set.clone().unwrap_or_else(|| Sourced::new(default, &by_gke()));
    let pods = or_default(&group.machine.max_pods, KUBELET_MAX_PODS);
    node.set_resource(Resource::Pods, pods.value.into(), pods.value.into(), &pods.origin);
    add_disk(node, pool, &or_default(&group.machine.disk_gib, 100));
    for (resource, bytes) in &pool.hugepages {
        node.set_resource(*resource, bytes.value, bytes.value, &bytes.origin);
    }

    let name = group.instance_types.first();
    let described = name.and_then(|name| types.get(name.value));
    let size = described.map(|it| Size { vcpus: it.vcpus, memory_mib: it.memory_mib, is_shared_core: false });
    match (name, name.and_then(|name| machine_type::size(&name.value)).or(size)) {
        (Some(name), Some(size)) => {
            let is_halved = pool.has_one_thread_per_core && machine_type::has_two_threads(&name.value);
            let vcpus = if is_halved { (size.vcpus / 2).max(1) } else { size.vcpus };
            add_cpu(node, group, Size { vcpus, ..size }, pods.value, &name.origin);
            add_memory(node, group, pool, size.memory_mib.into(), &name.origin);
        }
        _ => node.doubts.resources.extend([Resource::Cpu, Resource::Memory]),
    }
    // Windows keeps more, by an amount that GKE does not publish.
    if group.machine.bootstrap == Some(Bootstrap::Windows) {
        node.doubts.resources.extend([Resource::Cpu, Resource::Memory]);
        node.doubts.memory = None;
    }
    if let Some((model, count)) = &pool.accelerator {
        node.set_resource(*NVIDIA_GPU, (*count).into(), (*count).into(), &model.origin);
    } else if has_gpus(group) {
        node.doubts.resources.push(*NVIDIA_GPU);
    }
    if let Some(name) = name
        && let Some(tpu) = machine_type::tpu(&name.value)
    {
        node.set_resource(Resource::named("google.com/tpu"), tpu.chips.into(), tpu.chips.into(), &name.origin);
    }
    node.doubts.resources.extend(&group.machine.unclear);
}

fn add_disk(node: &mut Node, pool: &GkePool, disk: &Sourced<u32>) {
    let gib = i64::from(disk.value);
    let capacity = (gib * GIB - kept_of_disk(gib * GIB, pool)).max(0);
    let reserved = (gib / 2).min(6 + gib * 35 / 100).min(100) * GIB;
    node.set_resource(Resource::EphemeralStorage, capacity, (capacity - capacity / 10 - reserved).max(0), &disk.origin);
}

/// What the image's other partitions and the file system take, with the provider's margin.
fn kept_of_disk(bytes: i64, pool: &GkePool) -> i64 {
    let (share, gib) = if pool.is_ubuntu { (0.03083, 0.171) } else { (0.015635, 4.148) };
    (bytes as f64 * share + gib * GIB as f64) as i64 + (bytes / 1000).min(100 * MIB)
}

/// What the provider expects the kernel to keep: page tables, fixed buffers and a margin.
fn kept_of_memory(bytes: i64, pool: &GkePool) -> i64 {
    let extras = [(true, 16), (bytes > 3 * GIB, 64), (bytes <= 8 * GIB, 8), (pool.is_ubuntu, 4)];
    let fixed: i64 = extras.iter().filter(|(applies, _)| *applies).map(|(_, mib)| mib * MIB).sum();
    bytes / 64 + fixed + (bytes / 4000 * 7).min(248 * MIB)
}

fn add_cpu(node: &mut Node, group: &NodeGroup, size: Size, max_pods: u32, origin: &Origin) {
    let cpu = i64::from(size.vcpus) * 1000;
    let mut reserved = if size.is_shared_core { 1060 } else { default_reserved_cpu(cpu) };
    if max_pods > KUBELET_MAX_PODS {
        reserved += DENSE_POOL_CPU;
    }
    let reserved = group.machine.kube_reserved.find(Resource::Cpu).unwrap_or(reserved);
    node.set_resource(Resource::Cpu, cpu, (cpu - reserved).max(0), origin);
}

fn add_memory(node: &mut Node, group: &NodeGroup, pool: &GkePool, nominal: i64, origin: &Origin) {
    let reserved = group.machine.kube_reserved.find(Resource::Memory).unwrap_or(reserved_mib(nominal, pool) * MIB);
    let kept = reserved + 100 * MIB + pool.hugepages.iter().map(|(_, bytes)| bytes.value).sum::<i64>();
    let capacity = (nominal * MIB - kept_of_memory(nominal * MIB, pool)).max(0);
    let left = |capacity: i64| (capacity - kept).max(0);
    node.set_resource(Resource::Memory, capacity, left(capacity), origin);
    let margin = (nominal / 100 + 64) * MIB;
    node.doubts.memory = Some(left(capacity - margin)..=left(capacity + margin));
}

fn reserved_mib(nominal: i64, pool: &GkePool) -> i64 {
    if nominal <= 1000 {
        return 255;
    }
    // From and to in MiB, and the share of that band in percent.
    let bands = [(0, 4000, 25), (4000, 8000, 20), (8000, 16_000, 10), (16_000, 128_000, 6), (128_000, i64::MAX, 2)];
    let hundredths: i64 = bands.iter().map(|&(from, to, share)| (nominal.clamp(from, to) - from) * share).sum();
    // The cache of layers takes 4% of that again.
    let for_streaming = if pool.streams_images { hundredths * 4 / 10_000 } else { 0 };
    hundredths / 100 + for_streaming
}
