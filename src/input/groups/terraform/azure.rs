//! `azurerm_kubernetes_cluster`, its node pools, and scale sets.

use super::scope::{Scope, only};
use super::value::{Instance, Value};
use super::{asg, kind};
use crate::input::groups::azure;
use crate::input::groups::document::DEFAULT_MAX;
use crate::model::group::{AksPool, AzureGroup, Bootstrap, Format, Machine, NodeGroup, OsDisk, Sourced, Unknown};
use crate::model::resources::{NVIDIA_GPU, Resource};
use crate::model::taint::{Effect, Taint};
use crate::provider::azure::PROFILE;
use crate::settings::version::minor_of;
use crate::source::{Error, Result, Sym};

/// The keys of `auto_scaler_profile` that are not their flag's name with underscores.
const RENAMED: &[(&str, &str)] = &[
    ("daemonset-eviction-for-empty-nodes", "daemonset_eviction_for_empty_nodes_enabled"),
    ("daemonset-eviction-for-occupied-nodes", "daemonset_eviction_for_occupied_nodes_enabled"),
    ("ignore-daemonsets-utilization", "ignore_daemonsets_utilization_enabled"),
    ("max-empty-bulk-delete", "empty_bulk_delete_max"),
    ("max-node-provision-time", "max_node_provisioning_time"),
    ("max-total-unready-percentage", "max_unready_percentage"),
    ("ok-total-unready-count", "max_unready_nodes"),
    ("scale-down-unneeded-time", "scale_down_unneeded"),
    ("scale-down-unready-time", "scale_down_unready"),
];

/// A block of arguments, some of which the provider fills in.
struct Block<'a, 'scope> {
    scope: &'scope Scope<'a>,
    resource: &'a Instance,
    value: Value<'a>,
    /// The JSON pointer to `value` in the resource's configuration.
    pointer: &'static str,
}

impl Block<'_, '_> {
    /// Whether it is set to something that we cannot see. An argument that is left out is planned as unknown too.
    fn is_hidden(&self, key: &str) -> bool {
        let value = self.value.get(key);
        value.has_unknown() && !self.scope.is_default(self.resource, &value, &format!("{}/{key}", self.pointer))
    }

    fn is(&self, key: &str, wanted: &str) -> bool {
        self.value.get(key).text().is_some_and(|own| own.eq_ignore_ascii_case(wanted))
    }

    fn above_zero(&self, key: &str) -> Result<Option<Sourced<u32>>> {
        let value = self.value.get(key);
        Ok(value.number()?.filter(|number| *number > 0).map(|number| Sourced::new(number, &value.origin())))
    }

    fn zone_numbers(&self) -> Option<Vec<Sourced<Sym>>> {
        let keys = ["zones", "availability_zones"];
        let is_known = keys.iter().all(|key| !self.is_hidden(key));
        is_known.then(|| keys.iter().flat_map(|key| self.value.get(key).names()).collect())
    }
}

pub fn read_all<'a>(scope: &Scope<'a>) -> Result<Vec<NodeGroup>> {
    let whole = |resource: &'a Instance| Block { scope, resource, value: scope.value(resource), pointer: "" };
    let managed = |kinds: &'static [&'static str]| scope.of_kind(kinds).filter(|one| !one.address.is_data);
    let mut groups = Vec::new();
    for cluster in managed(&[kind::AKS_CLUSTER]) {
        let value = scope.value(cluster).block("default_node_pool");
        let block = Block { value, pointer: "/default_node_pool/0", ..whole(cluster) };
        groups.push(pool(&block, Some(scope.value(cluster)))?);
    }
    for resource in managed(&[kind::AKS_POOL]) {
        groups.push(pool(&whole(resource), cluster_of(scope, resource).map(|one| scope.value(one)))?);
    }
    for resource in managed(kind::SCALE_SETS) {
        groups.push(scale_set(&whole(resource))?);
    }
    Ok(groups)
}

fn cluster_of<'a>(scope: &Scope<'a>, pool: &Instance) -> Option<&'a Instance> {
    let clusters: Vec<_> = scope.of_kind(&[kind::AKS_CLUSTER]).collect();
    match pool.text("kubernetes_cluster_id") {
        Some(id) => clusters.into_iter().find(|one| one.text("id").is_some_and(|own| own.eq_ignore_ascii_case(id))),
        None => {
            scope.referred(pool, "/kubernetes_cluster_id", &[kind::AKS_CLUSTER]).or_else(|| only(&clusters, |_| true))
        }
    }
}

fn lower(text: &str) -> Sym {
    text.to_lowercase().into()
}

fn minor(version: &Value<'_>) -> Option<Sourced<u8>> {
    Some(Sourced::new(minor_of(version.raw()?)?, &version.origin()))
}

fn pool<'a>(block: &Block<'a, '_>, cluster: Option<Value<'a>>) -> Result<NodeGroup> {
    let (value, is_default_pool) = (&block.value, !block.pointer.is_empty());
    let name = value.get("name").text();
    let mut group = asg::named(block.scope, block.resource, name, Format::TerraformAzure);
    if is_default_pool {
        let address = Sym::from(format!("{}.default_node_pool", block.resource.address));
        (group.name, group.address, group.origin) = (name.unwrap_or(address), Some(address), value.origin());
    }
    group.instance_types.extend(value.get("vm_size").sourced());
    group.tags = value.get("tags").tags();
    group.machine = machine(block, cluster.as_ref())?;
    group.set_unknown(Unknown::Labels, block.is_hidden("node_labels"));
    let hides_taints = ["node_taints", "priority", "only_critical_addons_enabled"].iter().any(|it| block.is_hidden(it));
    group.set_unknown(Unknown::Taints, hides_taints);
    let limits = limits(block, &mut group)?;
    group.size = value.get("node_count").number()?.or(limits.map(|(min, _)| min)).unwrap_or(1);

    let of_cluster = |key: &str| cluster.as_ref().map(|cluster| cluster.get(key));
    let azure = AzureGroup {
        location: of_cluster("location").and_then(|location| location.sourced()).map(azure::location),
        zone_numbers: block.zone_numbers(),
        resource_group: of_cluster("node_resource_group").and_then(|name| name.raw()).map(lower),
        os_disk: Some(OsDisk { is_ephemeral: block.is("os_disk_type", "Ephemeral"), tier: None }),
        ..AzureGroup::default()
    };
    let by_id = value.get("kubernetes_cluster_id").raw().and_then(|id| id.rsplit('/').next());
    group.cluster.name = of_cluster("name").and_then(|name| name.raw()).or(by_id).map(Sym::new);
    let versions = [
        Some(value.get("orchestrator_version")),
        of_cluster("kubernetes_version"),
        of_cluster("current_kubernetes_version"),
    ];
    let pool = AksPool {
        name,
        is_system: is_default_pool || block.is("mode", "System"),
        is_spot: block.is("priority", "Spot"),
        os_sku: value.get("os_sku").text(),
        kubernetes_minor: versions.iter().flatten().find_map(minor),
        profile: cluster.as_ref().map(profile).unwrap_or_default(),
        ..AksPool::default()
    };
    azure::pool(group, azure, pool, limits)
}

/// None where autoscaling is off.
fn limits(block: &Block<'_, '_>, group: &mut NodeGroup) -> Result<Option<(u32, u32)>> {
    // The second is the name in azurerm 3.
    if !["auto_scaling_enabled", "enable_auto_scaling"].iter().any(|key| block.is(key, "true") || block.is_hidden(key))
    {
        return Ok(None);
    }
    let min = block.value.get("min_count").number()?.unwrap_or(0);
    let stated = block.value.get("max_count").number()?;
    let max = stated.unwrap_or(DEFAULT_MAX.max(min));
    group.has_assumed_sizes = stated.is_none() || block.is_hidden("min_count");
    Ok(Some((min, max)))
}

fn profile(cluster: &Value<'_>) -> Vec<(&'static str, Sourced<Sym>)> {
    let block = cluster.block("auto_scaler_profile");
    let stated = |flag: &'static str| {
        let renamed = RENAMED.iter().find(|(name, _)| *name == flag);
        let key = renamed.map_or_else(|| flag.replace('-', "_"), |(_, key)| (*key).to_owned());
        Some((flag, block.get(&key).sourced()?))
    };
    PROFILE.iter().filter_map(|(flag, _)| stated(flag)).collect()
}

fn machine(block: &Block<'_, '_>, cluster: Option<&Value<'_>>) -> Result<Machine> {
    let value = &block.value;
    let mut machine = Machine {
        bootstrap: block.is("os_type", "Windows").then_some(Bootstrap::Windows),
        labels: value.get("node_labels").tags(),
        max_pods: block.above_zero("max_pods")?,
        disk_gib: block.above_zero("os_disk_size_gb")?,
        ..Machine::default()
    };
    if let Some(network) = cluster.map(|cluster| cluster.block("network_profile"))
        && machine.max_pods.is_none()
        && !block.is_hidden("max_pods")
    {
        let has_pod_subnet = value.get("pod_subnet_id").raw().is_some() || block.is_hidden("pod_subnet_id");
        let [plugin, mode] = ["network_plugin", "network_plugin_mode"].map(|key| network.get(key).raw());
        machine.max_pods = azure::default_max_pods(plugin, mode, has_pod_subnet);
    }
    for Sourced { value, origin } in value.get("node_taints").names() {
        let taint = Taint::parse(&value).map_err(|cause| Error::at(&origin, cause))?;
        machine.taints.push(Sourced::new(taint, &origin));
    }
    let critical = Taint::new("CriticalAddonsOnly", "true", Effect::NoSchedule);
    if block.is("only_critical_addons_enabled", "true") && machine.taints.iter().all(|own| own.value != critical) {
        machine.taints.push(Sourced::new(critical, &value.get("only_critical_addons_enabled").origin()));
    }
    if block.is("kubelet_disk_type", "Temporary") || block.is_hidden("os_disk_size_gb") {
        machine.unclear.push(Resource::EphemeralStorage);
    }
    if value.get("gpu_instance").raw().is_some() {
        machine.unclear.push(*NVIDIA_GPU);
    }
    for key in ["kubelet_config", "linux_os_config"] {
        let settings = value.block(key);
        azure::add_node_config(&mut machine, settings.json(), &settings.origin());
    }
    Ok(machine)
}

fn scale_set(block: &Block<'_, '_>) -> Result<NodeGroup> {
    let (value, name) = (&block.value, block.value.get("name").text());
    let disk = Block { value: value.block("os_disk"), pointer: "/os_disk/0", ..*block };
    // An orchestrated set has other names for these.
    let os = value.block("os_profile");
    let is_windows = block.resource.address.kind.contains("windows") || os.block("windows_configuration").is_set();
    let mut group = asg::named(block.scope, block.resource, name, Format::TerraformAzure);
    group.instance_types.extend(value.get("sku").sourced().or_else(|| value.get("sku_name").sourced()));
    group.size = value.get("instances").number()?.unwrap_or(0);
    group.tags = value.get("tags").tags();
    group.set_unknown(Unknown::Tags, block.is_hidden("tags"));
    group.machine.bootstrap = is_windows.then_some(Bootstrap::Windows);
    group.machine.disk_gib = disk.above_zero("disk_size_gb")?;
    if group.machine.disk_gib.is_none() {
        // Azure fills in the size of the image.
        group.machine.unclear.push(Resource::EphemeralStorage);
    }
    let os_disk = OsDisk {
        is_ephemeral: disk.value.block("diff_disk_settings").is_set(),
        tier: disk.value.get("storage_account_type").text(),
    };
    let azure = AzureGroup {
        location: value.get("location").sourced().map(azure::location),
        zone_numbers: block.zone_numbers(),
        resource_group: value.get("resource_group_name").raw().map(lower),
        computer_name_prefix: value.get("computer_name_prefix").text().or(name).map(|prefix| lower(&prefix)),
        os_disk: Some(os_disk),
        pool: None,
    };
    azure::scale_set(group, azure)
}
