//! The nodes of a GKE pool. The GCE provider reads the settings that a node boots with, so the two barely differ.

use super::pool::{
    ACCELERATOR, ARM_TAINT, GPU_TAINT, NODEPOOL, SANDBOX_TAINT, TPU_TAINT, WINDOWS_TAINT, by_gke, has_gpus, pool_of,
};
use super::{allocatable, machine_type};
use crate::model::group::{Bootstrap, GkePool, NodeGroup, Provisioning, Sourced, Unknown};
use crate::model::labels;
use crate::model::node::{Fact, Node};
use crate::provider::InstanceTypes;
use crate::provider::nodes::{add_beta_labels, blank_real, blank_template, copy_label, set_or_doubt};
use crate::settings::version::{Change, Version};
use crate::source::Sym;

const TPU: &str = "cloud.google.com/gke-tpu-accelerator";

/// Labels that GKE adds with values that depend on its version or on the cluster.
const OPEN_LABELS: &[&str] = &[
    "addon.gke.io/node-local-dns-ds-ready",
    "cloud.google.com/gke-boot-disk",
    "cloud.google.com/gke-container-runtime",
    "cloud.google.com/gke-cpu-scaling-level",
    "cloud.google.com/gke-logging-variant",
    "cloud.google.com/gke-max-pods-per-node",
    "cloud.google.com/gke-memory-gb-scaling-level",
    "cloud.google.com/gke-netd-ready",
    "cloud.google.com/gke-os-distribution",
    "cloud.google.com/gke-stack-type",
    "cloud.google.com/private-node",
    "disk-type.gke.io/hyperdisk-balanced",
    "disk-type.gke.io/hyperdisk-extreme",
    "disk-type.gke.io/hyperdisk-ml",
    "disk-type.gke.io/hyperdisk-throughput",
    "disk-type.gke.io/pd-balanced",
    "disk-type.gke.io/pd-extreme",
    "disk-type.gke.io/pd-ssd",
    "disk-type.gke.io/pd-standard",
    "iam.gke.io/gke-metadata-server-enabled",
    "iam.gke.io/workload-identity-image-pull-enabled",
    "node.kubernetes.io/masq-agent-ds-ready",
];

/// The same, for a pool with GPUs.
const OPEN_GPU_LABELS: &[&str] = &[
    "cloud.google.com/gke-accelerator",
    "cloud.google.com/gke-accelerator-count",
    "cloud.google.com/gke-gpu",
    "cloud.google.com/gke-gpu-driver-version",
    "cloud.google.com/gke-gpu-partition-size",
    "cloud.google.com/gke-gpu-sharing-strategy",
    "cloud.google.com/gke-max-shared-clients-per-gpu",
];

pub(super) fn template(group: &NodeGroup, types: &InstanceTypes, version: Version) -> Node {
    let mut node = boot(blank_template(group), group, types, group.zones.first());
    if version.has(Change::NoBetaArchLabels) {
        for key in [*labels::BETA_ARCH, *labels::BETA_OS] {
            node.labels.remove(key);
            node.doubts.label_values.retain(|open| *open != key);
        }
    }
    node
}

pub(super) fn real(
    group: &NodeGroup,
    types: &InstanceTypes,
    zone: Option<&Sourced<Sym>>,
    member: Option<&Node>,
) -> Node {
    let mut node = boot(blank_real(group), group, types, zone);
    if let Some(member) = member {
        settle(&mut node, member);
    }
    node
}

fn boot(mut node: Node, group: &NodeGroup, types: &InstanceTypes, zone: Option<&Sourced<Sym>>) -> Node {
    let pool = pool_of(group);
    node.doubts.labels = group.is_unknown(Unknown::Labels);
    node.doubts.taints = group.is_unknown(Unknown::Taints);
    node.doubts.label_values.extend(OPEN_LABELS.iter().map(|key| Sym::new(key)));
    if has_gpus(group) {
        node.doubts.label_values.extend(OPEN_GPU_LABELS.iter().map(|key| Sym::new(key)));
    }
    node.doubts.label_values.extend(&group.machine.computed_labels);
    add_feature_labels(&mut node, group, pool);
    group.machine.labels.iter().for_each(|label| node.set_label(label.key, label.value, &label.origin));
    group.machine.taints.iter().for_each(|taint| node.add_taint(taint.value, &taint.origin));
    add_labels(&mut node, group, pool, zone);
    allocatable::add(&mut node, group, pool, types);
    add_gke_taints(&mut node, group, pool);
    node
}

fn family_of(group: &NodeGroup) -> Option<&'static str> {
    group.instance_types.first().map(|name| machine_type::family(name.value.as_str()))
}

fn add_labels(node: &mut Node, group: &NodeGroup, pool: &GkePool, zone: Option<&Sourced<Sym>>) {
    let gke = by_gke();
    let (machine, family) = (group.instance_types.first(), family_of(group));
    let os = if group.machine.bootstrap == Some(Bootstrap::Windows) { "windows" } else { "linux" };
    let provisioning = match pool.provisioning {
        Provisioning::Standard => "standard",
        Provisioning::Spot => "spot",
        Provisioning::Preemptible => "preemptible",
    };
    node.set_label(*labels::HOSTNAME, node.name, &gke);
    node.set_label(*labels::OS, os, &gke);
    node.set_label("cloud.google.com/gke-provisioning", provisioning, &gke);
    if pool.provisioning != Provisioning::Standard {
        node.set_label(format!("cloud.google.com/gke-{provisioning}"), "true", &gke);
    }
    if pool.is_sandboxed {
        node.set_label(SANDBOX_TAINT.key, SANDBOX_TAINT.value, &gke);
    }
    let region = zone.and_then(|zone| zone.value.as_str().rsplit_once('-')).map(|(region, _)| region);
    for (key, value, source) in [
        (*NODEPOOL, pool.name, None),
        ("cloud.google.com/machine-family".into(), family.map(Sym::new), machine),
        (*labels::INSTANCE_TYPE, machine.map(|name| name.value), machine),
        (*labels::ARCH, family.map(|family| machine_type::arch(family).label().into()), machine),
        (*labels::ZONE, zone.map(|zone| zone.value), zone),
        (*labels::REGION, region.map(Sym::new), zone),
    ] {
        set_or_doubt(node, key, value.map(|value| (value, source.map_or(&gke, |source| &source.origin))));
    }
    copy_label(node, *labels::ZONE, "topology.gke.io/zone".into());
    add_beta_labels(node);
}

fn add_feature_labels(node: &mut Node, group: &NodeGroup, pool: &GkePool) {
    if let Some(pods) = &group.machine.max_pods {
        node.set_label("cloud.google.com/gke-max-pods-per-node", pods.value.to_string(), &pods.origin);
    }
    if let Some((model, _)) = &pool.accelerator {
        node.set_label(*ACCELERATOR, model.value, &model.origin);
    }
    if let Some(name) = group.instance_types.first()
        && let Some(tpu) = machine_type::tpu(&name.value)
    {
        node.set_label(TPU, tpu.model, &name.origin);
        let open = ["cloud.google.com/gke-tpu-topology", "cloud.google.com/gke-accelerator-count"];
        node.doubts.label_values.extend(open.map(Sym::new));
    }
    if group.machine.bootstrap == Some(Bootstrap::Windows) {
        node.doubts.label_values.push("node.kubernetes.io/windows-build".into());
    }
    pool.labels.iter().for_each(|label| node.set_label(label.key, label.value, &label.origin));
}

fn add_gke_taints(node: &mut Node, group: &NodeGroup, pool: &GkePool) {
    for (applies, taint) in [
        (has_gpus(group), *GPU_TAINT),
        (node.labels.text(TPU).is_some(), *TPU_TAINT),
        (node.labels.get(*labels::ARCH) == Some(ARM_TAINT.value), *ARM_TAINT),
        (node.labels.get(*labels::OS) == Some(WINDOWS_TAINT.value), *WINDOWS_TAINT),
        (pool.is_sandboxed, *SANDBOX_TAINT),
    ] {
        if applies && !node.has_taint(&taint.key) && !pool.waived_taints.contains(&taint) {
            node.add_taint(taint, &by_gke());
        }
    }
}

/// A node of the pool shows what its definition leaves open.
fn settle(node: &mut Node, member: &Node) {
    for (resource, amount) in member.allocatable.iter() {
        let is_device = resource.is_extended() && node.allocatable.find(resource).is_none();
        if is_device || node.doubts.resources.contains(&resource) {
            let capacity = member.capacity.find(resource).unwrap_or(amount);
            node.set_resource(resource, capacity, amount, &member.origin_of(Fact::Resource(resource)));
        }
    }
}
