//! `google_container_node_pool`.

use super::scope::Scope;
use super::value::{Instance, Value};
use super::{asg, kind, managed};
use crate::input::groups::aws;
use crate::model::group::{
    Bootstrap, Exclusion, Format, GkePool, Machine, NodeGroup, Provider, Provisioning, Sourced, Unknown,
};
use crate::model::resources::{NVIDIA_GPU, Resource};
use crate::source::{Notice, Origin, Result, Sym};

/// A regional cluster has this many unless it lists them.
const REGIONAL_ZONES: u32 = 3;

pub fn read_all(scope: &Scope<'_>, warnings: &mut Vec<Notice>) -> Result<Vec<NodeGroup>> {
    let pools: Vec<_> = scope.of_kind(&[kind::GKE_POOL]).collect();
    for cluster in scope.of_kind(&[kind::GKE_CLUSTER]).filter(|one| !one.address.is_data) {
        // A state repeats here the pools that are resources of their own.
        for inline in scope.value(cluster).get("node_pool").items() {
            if !pools.iter().any(|pool| pool.text("name") == inline.get("name").raw()) {
                let message = "this pool is passed over: only google_container_node_pool resources are read";
                warnings.push(Notice::at(&inline.origin(), message));
            }
        }
    }
    pools.into_iter().map(|pool| read(scope, pool, warnings)).collect()
}

fn read<'a>(scope: &Scope<'a>, resource: &'a Instance, warnings: &mut Vec<Notice>) -> Result<NodeGroup> {
    let value = scope.value(resource);
    let (name, config) = (value.get("name").text(), value.block("node_config"));
    let is_default = |key: &str| scope.is_default(resource, &config.get(key), &format!("/node_config/0/{key}"));
    let is_unknown = |key: &str| config.get(key).has_unknown() && !is_default(key);
    let cluster = match resource.text("cluster") {
        Some(wanted) => scope.of_kind(&[kind::GKE_CLUSTER]).find(|one| one.text("name") == wanted.rsplit('/').next()),
        None => scope.referred(resource, "/cluster", &[kind::GKE_CLUSTER]),
    };
    let cluster = cluster.map(|cluster| scope.value(cluster));

    let mut group = asg::named(scope, resource, name, Format::TerraformGke);
    let inherits = scope.is_default(resource, &value.get("node_locations"), "/node_locations");
    aws::set_zones(&mut group, zones(&value, cluster.as_ref().filter(|_| inherits)));
    set_sizes(&mut group, &value, warnings)?;
    let default_type = || Sourced::new(Sym::new("e2-medium"), &Origin::default_from("GKE's default type"));
    group.instance_types.extend(config.get("machine_type").sourced().or(is_default("machine_type").then(default_type)));
    group.set_unknown(Unknown::InstanceTypes, group.instance_types.is_empty());
    group.set_unknown(Unknown::Labels, is_unknown("labels"));
    group.set_unknown(Unknown::Taints, is_unknown("taint"));

    let count = |value: Value<'_>| Ok(value.number()?.filter(|it| *it > 0).map(|it| Sourced::new(it, &value.origin())));
    let cluster_pods: Result<_> = cluster.map_or(Ok(None), |cluster| count(cluster.get("default_max_pods_per_node")));
    let image = config.get("image_type").raw().unwrap_or_default().to_uppercase();
    let mut machine = Machine {
        bootstrap: image.starts_with("WINDOWS").then_some(Bootstrap::Windows),
        labels: config.get("labels").tags(),
        max_pods: count(value.get("max_pods_per_node"))?.or(cluster_pods?),
        disk_gib: count(config.get("disk_size_gb"))?.or(count(config.block("boot_disk").get("size_gb"))?),
        ..Machine::default()
    };
    for block in config.get("taint").items().iter().filter(|taint| !taint.has_unknown()) {
        let listed = managed::managed_taint(block)?;
        machine.taints.push(Sourced::new(listed.taint, &listed.origin));
    }
    let has_ssd =
        ["ephemeral_storage_local_ssd_config", "ephemeral_storage_config"].iter().any(|key| config.block(key).is_set());
    machine.unclear.extend((has_ssd || is_unknown("disk_size_gb")).then_some(Resource::EphemeralStorage));
    let gpu = config.block("guest_accelerator");
    let is_shared = gpu.block("gpu_sharing_config").is_set() || gpu.get("gpu_partition_size").raw().is_some();
    machine.unclear.extend((is_shared || (!gpu.is_set() && is_unknown("guest_accelerator"))).then_some(*NVIDIA_GPU));
    group.machine = machine;

    let is_on = |key: &str| *config.get(key).json() == true;
    let provisioning = match (is_on("spot"), is_on("preemptible")) {
        (true, _) => Provisioning::Spot,
        (_, true) => Provisioning::Preemptible,
        _ => Provisioning::Standard,
    };
    let accelerator = gpu.get("type").sourced().zip(gpu.get("count").number()?.filter(|count| *count > 0));
    let (is_sandboxed, is_ubuntu) = (config.block("sandbox_config").is_set(), image.starts_with("UBUNTU"));
    group.gke = Some(GkePool { name, provisioning, accelerator, is_sandboxed, is_ubuntu });
    group.provider = Provider::Gke;
    Ok(group)
}

/// The pool's own zones, else those of the cluster that it inherits from.
fn zones(pool: &Value<'_>, cluster: Option<&Value<'_>>) -> Option<Vec<Sourced<Sym>>> {
    let own = pool.get("node_locations");
    if own.is_set() && !own.has_unknown() && !own.items().is_empty() {
        return Some(own.names());
    }
    // A zonal cluster lists only its further zones.
    let cluster = cluster?;
    let home = cluster.get("location").sourced().filter(|location| is_zone(&location.value));
    Some(home.into_iter().chain(cluster.get("node_locations").names()).collect())
}

/// `us-east1-b` is a zone and `us-east1` a region.
fn is_zone(location: &str) -> bool {
    location.matches('-').count() == 2
}

/// Limits are for each zone, except the `total_` ones. A pool that does not autoscale stays at its size.
fn set_sizes(group: &mut NodeGroup, pool: &Value<'_>, warnings: &mut Vec<Notice>) -> Result<()> {
    let assumed = if pool.get("location").raw().is_some_and(is_zone) { 1 } else { REGIONAL_ZONES };
    let zones = u32::try_from(group.zones.len()).ok().filter(|count| *count > 0).unwrap_or(assumed);
    let in_all_zones = |value: Value<'_>| value.number().map(|count| count.map(|count| count.saturating_mul(zones)));
    let size = in_all_zones(pool.get("node_count"))?.or(in_all_zones(pool.get("initial_node_count"))?).unwrap_or(0);
    let limits = pool.block("autoscaling");
    let total_max = limits.get("total_max_node_count").number()?.filter(|max| *max > 0);
    (group.min, group.max) = match (total_max, in_all_zones(limits.get("max_node_count"))?) {
        (Some(max), _) => (limits.get("total_min_node_count").number()?.unwrap_or(0), max),
        (None, Some(max)) => (in_all_zones(limits.get("min_node_count"))?.unwrap_or(0), max),
        (None, None) => (size, size),
    };
    group.exclusion = (!limits.is_set() && !limits.is_unknown()).then_some(Exclusion::GkeAutoscalingOff);
    if total_max.is_none() && group.zones.is_empty() {
        let message = format!("the zones of pool \"{}\" are unknown; its sizes assume {assumed}", group.name);
        warnings.push(Notice::at(&group.origin, message).help("set node_locations on the pool"));
    }
    aws::check_sizes(group)?;
    group.size = size.clamp(group.min, group.max);
    Ok(())
}
