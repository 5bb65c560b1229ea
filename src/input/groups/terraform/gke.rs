//! `google_container_node_pool`, and the pools inside a `google_container_cluster`.

use super::scope::Scope;
use super::value::{Instance, Value};
use super::{asg, kind, managed};
use crate::input::groups::document::DEFAULT_MAX;
use crate::input::groups::{aws, gke, gke_features};
use crate::model::group::{Bootstrap, Exclusion, Format, GkePool, Machine, NodeGroup, Provider, Sourced, Unknown};
use crate::model::resources::{NVIDIA_GPU, Resource};
use crate::provider::gke::GPU_TAINT;
use crate::source::{Notice, Origin, Result, Sym};

/// A regional cluster has this many unless it lists them.
const REGIONAL_ZONES: u32 = 3;

/// A pool's arguments, in a resource of its own or inside its cluster.
struct Pool<'a> {
    resource: &'a Instance,
    value: Value<'a>,
    /// The JSON pointer to `value` in the resource's configuration.
    pointer: String,
    name: Option<Sym>,
}

pub fn read_all<'a>(scope: &Scope<'a>, warnings: &mut Vec<Notice>) -> Result<Vec<NodeGroup>> {
    let own = |resource: &'a Instance| Pool {
        resource,
        value: scope.value(resource),
        pointer: String::new(),
        name: resource.text("name").map(Sym::new),
    };
    let mut apart: Vec<Pool<'a>> = scope.of_kind(&[kind::GKE_POOL]).map(own).collect();
    let mut groups = Vec::new();
    for cluster in scope.of_kind(&[kind::GKE_CLUSTER]) {
        let is_in_it =
            |pool: &mut Pool<'a>| cluster_of(scope, pool.resource).is_some_and(|it| it.address == cluster.address);
        let pools: Vec<_> = inline_pools(scope, cluster).into_iter().chain(apart.extract_if(.., is_in_it)).collect();
        let read = pools.iter().map(|pool| read(scope, pool, Some(scope.value(cluster)), warnings));
        let mut read: Vec<_> = read.collect::<Result<_>>()?;
        // A cluster that is only looked up has pools that are defined elsewhere.
        if !cluster.address.is_data {
            gke::waive_gpu_taint_if_alone(&mut read);
        }
        groups.extend(read);
    }
    for pool in &apart {
        groups.push(read(scope, pool, None, warnings)?);
    }
    Ok(groups)
}

fn cluster_of<'a>(scope: &Scope<'a>, pool: &Instance) -> Option<&'a Instance> {
    match pool.text("cluster") {
        Some(wanted) => scope.of_kind(&[kind::GKE_CLUSTER]).find(|one| one.text("name") == wanted.rsplit('/').next()),
        None => scope.referred(pool, "/cluster", &[kind::GKE_CLUSTER]),
    }
}

/// The `node_pool` blocks of a cluster, or the default pool that it gets without any.
fn inline_pools<'a>(scope: &Scope<'a>, cluster: &'a Instance) -> Vec<Pool<'a>> {
    let value = scope.value(cluster);
    let is_on = |key| cluster.values[key] == true;
    if cluster.address.is_data || is_on("enable_autopilot") {
        return Vec::new();
    }
    let listed = value.get("node_pool").items();
    if listed.is_empty()
        && value.get("initial_node_count").is_set()
        && cluster.is_new()
        && !is_on("remove_default_node_pool")
    {
        return vec![Pool { resource: cluster, value, pointer: String::new(), name: Some("default-pool".into()) }];
    }
    // An applied cluster also lists the pools that are resources of their own, even one that the plan deletes.
    let all = scope.run.after.iter().chain(scope.run.before.iter().flatten());
    let apart: Vec<_> =
        all.filter(|one| one.address.kind == kind::GKE_POOL).filter_map(|one| one.text("name")).collect();
    let is_repeated = |name: Sym| !cluster.is_new() && apart.contains(&name.as_str());
    let pool = |(at, value): (usize, Value<'a>)| Pool {
        resource: cluster,
        name: value.get("name").text(),
        value,
        pointer: format!("/node_pool/{at}"),
    };
    listed.into_iter().enumerate().map(pool).filter(|pool| !pool.name.is_some_and(is_repeated)).collect()
}

fn read<'a>(
    scope: &Scope<'a>,
    pool: &Pool<'a>,
    cluster: Option<Value<'a>>,
    warnings: &mut Vec<Notice>,
) -> Result<NodeGroup> {
    let &Pool { resource, ref value, ref pointer, name } = pool;
    let config = value.block("node_config");
    let is_default =
        |key: &str| scope.is_default(resource, &config.get(key), &format!("{pointer}/node_config/0/{key}"));
    let is_unknown = |key: &str| config.get(key).has_unknown() && !is_default(key);

    let mut group = asg::named(scope, resource, name, Format::TerraformGke);
    if let Some(index) = pointer.strip_prefix("/node_pool/") {
        let address = Sym::from(format!("{}.node_pool[{index}]", resource.address));
        (group.name, group.address, group.origin) = (name.unwrap_or(address), Some(address), value.origin());
    }
    let named = value.get("cluster").raw().and_then(|id| id.rsplit('/').next());
    group.cluster.name = cluster.as_ref().and_then(|cluster| cluster.get("name").raw()).or(named).map(Sym::new);
    let inherits = *value.get("node_locations").json() == serde_json::json!([])
        || scope.is_default(resource, &value.get("node_locations"), &format!("{pointer}/node_locations"));
    let is_default_pool = resource.address.kind == kind::GKE_CLUSTER && pointer.is_empty();
    let own = value.get("node_locations");
    let zones = match &cluster {
        Some(cluster) if inherits || is_default_pool => Some(cluster_zones(cluster)),
        _ if own.has_unknown() => None,
        _ => Some(own.names()),
    };
    aws::set_zones(&mut group, zones);
    let location = value.get("location").text().or_else(|| cluster.as_ref()?.get("location").text());
    set_sizes(&mut group, value, location, warnings)?;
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
    if is_unknown("disk_size_gb") {
        machine.unclear.push(Resource::EphemeralStorage);
    }
    let gpu = config.block("guest_accelerator");
    if !gpu.is_set() && is_unknown("guest_accelerator") {
        machine.unclear.push(*NVIDIA_GPU);
    }
    group.machine = machine;

    let is_on = |key: &str| *config.get(key).json() == true;
    let provisioning = gke::provisioning(is_on("spot"), is_on("preemptible"));
    let mut waived_taints = gke::waived_taints(config.block("taint_config").get("architecture_taint_behavior").raw());
    // An applied pool lists its taints, GKE's own among them.
    let effective = config.get("effective_taints");
    let is_listed = effective.items().iter().any(|taint| taint.get("key").text() == Some(GPU_TAINT.key));
    if effective.is_set() && !effective.has_unknown() && !is_listed {
        waived_taints.push(*GPU_TAINT);
    }
    let accelerator = gpu.get("type").sourced().zip(gpu.get("count").number()?.filter(|count| *count > 0));
    let (is_sandboxed, is_ubuntu) = (config.block("sandbox_config").is_set(), image.starts_with("UBUNTU"));
    let mut pool =
        GkePool { name, provisioning, accelerator, is_sandboxed, is_ubuntu, waived_taints, ..GkePool::default() };
    pool.has_total_limits = value.block("autoscaling").get("total_max_node_count").number()?.is_some_and(|max| max > 0);
    gke_features::apply(&mut pool, &mut group.machine, &|it| setting(value, it.terraform), |it| it.terraform);
    group.provider = Provider::Gke(Box::new(pool));
    Ok(group)
}

fn setting(block: &Value<'_>, dotted: &str) -> Option<Sourced<Sym>> {
    if let Some((first, rest)) = dotted.split_once('.') {
        return setting(&block.block(first), rest);
    }
    let inner = block.block(dotted);
    // A state has a block of zeros for a feature that is off.
    let is_on = |key: &String| inner.get(key).text().is_some_and(|text| text != "0" && text != "false");
    match inner.json().as_object() {
        Some(members) => members.keys().any(is_on).then(|| Sourced::new("true".into(), &inner.origin())),
        None => block.get(dotted).sourced(),
    }
}

/// A zonal cluster lists only its further zones.
fn cluster_zones(cluster: &Value<'_>) -> Vec<Sourced<Sym>> {
    let home = cluster.get("location").sourced().filter(|location| is_zone(&location.value));
    home.into_iter().chain(cluster.get("node_locations").names()).collect()
}

/// `us-east1-b` is a zone and `us-east1` a region.
fn is_zone(location: &str) -> bool {
    location.matches('-').count() == 2
}

/// Limits are for each zone, except the `total_` ones. A pool that does not autoscale stays at its size.
fn set_sizes(group: &mut NodeGroup, pool: &Value<'_>, location: Option<Sym>, warnings: &mut Vec<Notice>) -> Result<()> {
    let assumed = if location.is_some_and(|name| is_zone(&name)) { 1 } else { REGIONAL_ZONES };
    let zones = u32::try_from(group.zones.len()).ok().filter(|count| *count > 0).unwrap_or(assumed);
    let in_all_zones = |value: Value<'_>| value.number().map(|count| count.map(|count| count.saturating_mul(zones)));
    let size = in_all_zones(pool.get("node_count"))?.or(in_all_zones(pool.get("initial_node_count"))?).unwrap_or(0);
    let limits = pool.block("autoscaling");
    let total_max = limits.get("total_max_node_count").number()?.filter(|max| *max > 0);
    (group.min, group.max) = match (total_max, in_all_zones(limits.get("max_node_count"))?) {
        (Some(max), _) => (limits.get("total_min_node_count").number()?.unwrap_or(0), max),
        (None, Some(max)) => (in_all_zones(limits.get("min_node_count"))?.unwrap_or(0), max),
        (None, None) if ["max_node_count", "total_max_node_count"].iter().any(|key| limits.get(key).is_unknown()) => {
            let min = in_all_zones(limits.get("min_node_count"))?.unwrap_or(0);
            group.has_assumed_sizes = true;
            (min, DEFAULT_MAX.max(size).max(min))
        }
        (None, None) => (size, size),
    };
    group.exclusion = (!limits.is_set() && !limits.is_unknown()).then_some(Exclusion::AutoscalingOff);
    // With a known location, that many zones is GKE's default.
    if total_max.is_none() && group.zones.is_empty() && location.is_none() && group.max > 0 {
        let message = format!("a GKE pool whose location and zones are unknown has its sizes multiplied by {assumed}");
        if warnings.iter().all(|earlier| earlier.message != message) {
            warnings.push(Notice::at(&group.origin, message).help("give the variable for its location with --var"));
        }
    }
    aws::check_sizes(group)?;
    group.size = size.clamp(group.min, group.max);
    Ok(())
}
