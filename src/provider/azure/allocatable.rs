//! What AKS leaves of a machine to pods.

use super::group::{azure_of, disk_gib};
use super::sizes::Size;
use crate::model::group::{Bootstrap, NodeGroup, Sourced};
use crate::model::labels;
use crate::model::node::Node;
use crate::model::resources::{GIB, MIB, Resource};
use crate::source::Sym;

/// The share of nominal memory that the kernel reports, in thousandths: the least, the usual and the most.
const LINUX_SHARES: [i64; 3] = [945, 977, 985];
const WINDOWS_SHARES: [i64; 3] = [998, 1000, 1000];

/// The lowest and the highest pod limit that AKS gives a pool by default.
const DEFAULT_PODS: [i64; 2] = [30, 250];

/// `node` has its pod limit and its devices. With `has_member`, it has the amounts of a node of the group too.
pub(super) fn add(
    node: &mut Node,
    group: &NodeGroup,
    sized: Option<(&Sourced<Sym>, Size)>,
    has_member: bool,
    seen: &[Node],
) {
    let is_clear = |resource| !group.machine.unclear.contains(&resource);
    let is_windows = group.machine.bootstrap == Some(Bootstrap::Windows);
    match &group.machine.max_pods {
        Some(pods) => node.set_resource(Resource::Pods, pods.value.into(), pods.value.into(), &pods.origin),
        None if !has_member => node.doubts.resources.push(Resource::Pods),
        None => {}
    }
    if let Some(disk) = disk_gib(group)
        && is_clear(Resource::EphemeralStorage)
    {
        let bytes = i64::from(disk.value) * GIB;
        let capacity = if is_windows { (bytes - GIB / 2).max(0) } else { bytes / 10_000 * 9677 };
        let left = if is_windows { capacity } else { capacity / 10 * 9 };
        node.set_resource(Resource::EphemeralStorage, capacity, left, &disk.origin);
    }
    let Some((name, size)) = sized else { return };
    let cores = i64::from(size.vcpus);
    node.set_resource(Resource::Cpu, cores * 1000, cores * 1000 - reserved_cpu(cores), &name.origin);
    if is_clear(Resource::Memory) {
        add_memory(node, group, name, size, seen);
    }
}

/// 60m for the first core, 40m for the second, 20m each for the next two, and then 10m each.
fn reserved_cpu(cores: i64) -> i64 {
    60 + 40 * (cores - 1).clamp(0, 1) + 20 * (cores - 2).clamp(0, 2) + 10 * (cores - 4).max(0)
}

fn add_memory(node: &mut Node, group: &NodeGroup, name: &Sourced<Sym>, size: Size, seen: &[Node]) {
    let nominal = i64::from(size.memory_mib);
    let is_windows = group.machine.bootstrap == Some(Bootstrap::Windows);
    let pods = match node.doubts.resources.contains(&Resource::Pods) {
        true => DEFAULT_PODS,
        false => [node.allocatable.get(Resource::Pods); 2],
    };
    let minor = azure_of(group).pool.as_ref().and_then(|pool| pool.kubernetes_minor.as_ref());
    let by_pods = pods.map(|pods| (20 * pods + 50).min(nominal / 4) + 100);
    let [least_kept, most_kept] = match (minor.is_some_and(|minor| minor.value < 29), is_windows) {
        (true, false) => [banded(nominal) + 750; 2],
        (true, true) => [banded(nominal) + 2048; 2],
        (false, false) => by_pods,
        // No published node shows which rule Windows follows now.
        (false, true) => [by_pods[0].min(banded(nominal)) + 2048, by_pods[1].max(banded(nominal)) + 2048],
    };
    let is_alike = |other: &&Node| {
        other.labels.text(&labels::INSTANCE_TYPE).is_some_and(|own| own.eq_ignore_ascii_case(&name.value))
            && other.labels.get(*labels::OS) == node.labels.get(*labels::OS)
    };
    let shares = if is_windows { WINDOWS_SHARES } else { LINUX_SHARES };
    let [least, usual, most] = match seen.iter().filter(is_alike).find_map(|it| it.capacity.find(Resource::Memory)) {
        Some(reported) => [reported; 3],
        None => shares.map(|share| nominal * MIB * share / 1000),
    };
    let left = |capacity: i64, kept: i64| (capacity - kept * MIB).max(0);
    node.set_resource(Resource::Memory, usual, left(usual, most_kept), &name.origin);
    let range = left(least, most_kept)..=left(most, least_kept);
    node.doubts.memory = (range.start() < range.end()).then_some(range);
}

/// The reservation before Kubernetes 1.29, in MiB.
fn banded(nominal: i64) -> i64 {
    // From and to in GiB, and the share of that band in percent.
    let bands = [(0, 4, 25), (4, 8, 20), (8, 16, 10), (16, 128, 6), (128, 1 << 32, 2)];
    bands.iter().map(|&(from, to, share)| (nominal.clamp(from << 10, to << 10) - (from << 10)) * share / 100).sum()
}
