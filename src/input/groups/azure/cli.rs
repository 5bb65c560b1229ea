//! `az aks show`, `az aks nodepool list` and `az vmss list`, and the replies of the API behind them.
//!
//! The API nests most members under `properties`. `az` flattens them, and changes the case of some.

use crate::input::groups::document::{DEFAULT_MAX, taint};
use crate::input::groups::{items, names, number, object, objects, sourced, tag_map};
use crate::model::group::{AksPool, AzureGroup, Bootstrap, ClusterId, Format, Machine, NodeGroup, OsDisk, Sourced};
use crate::model::resources::{NVIDIA_GPU, Resource};
use crate::provider::azure::PROFILE;
use crate::settings::version::minor_of;
use crate::source::lenient::Flag;
use crate::source::{Error, Fields, Result, Sym};

/// What a cluster tells each of its pools.
#[derive(Default)]
struct Cluster {
    id: ClusterId,
    azure: AzureGroup,
    pool: AksPool,
    plugin: Option<Sym>,
    plugin_mode: Option<Sym>,
}

pub fn read(fields: &Fields<'_>) -> Result<Option<Vec<NodeGroup>>> {
    if fields.has("apiVersion") {
        return Ok(None);
    }
    // The API's own reply to a list.
    if fields.keys().all(|key| key == "value" || key == "nextLink") {
        let Ok(listed) = objects(fields, "value") else { return Ok(None) };
        let found: Vec<_> = listed.iter().map(resource).collect::<Result<_>>()?;
        return Ok(found.into_iter().flatten().reduce(|all, more| [all, more].concat()));
    }
    resource(fields)
}

fn resource(fields: &Fields<'_>) -> Result<Option<Vec<NodeGroup>>> {
    let nested = fields.get("properties").and_then(|properties| properties.fields().ok());
    let properties = nested.as_ref().unwrap_or(fields);
    if properties.has("agentPoolProfiles") {
        let (cluster, mut groups) = (cluster(fields, properties)?, Vec::new());
        for one in objects(properties, "agentPoolProfiles")? {
            groups.extend(pool(&one, &one, &cluster)?);
        }
        return Ok(Some(groups));
    }
    let is_pool =
        ["enableAutoScaling", "orchestratorVersion", "provisioningState"].iter().any(|key| properties.has(key));
    if is_pool && fields.has("name") && (properties.has("vmSize") || properties.has("virtualMachinesProfile")) {
        let cluster = Cluster { id: ClusterId::named(step_of_id(fields, "managedClusters")), ..Cluster::default() };
        return pool(fields, properties, &cluster).map(Some);
    }
    if properties.has("virtualMachineProfile") && fields.has("sku") {
        return Ok(Some(vec![scale_set(fields, properties)?]));
    }
    Ok(None)
}

fn lower(text: Sym) -> Sym {
    text.to_lowercase().into()
}

/// What follows `kind` in the resource's id.
fn step_of_id(fields: &Fields<'_>, kind: &str) -> Option<Sym> {
    fields.text("id")?.as_str().split('/').skip_while(|step| !step.eq_ignore_ascii_case(kind)).nth(1).map(Sym::new)
}

/// The key as this object spells it, such as `osDiskSizeGb` or `osDiskSizeGB`.
fn spelt<'a>(fields: &'a Fields<'_>, key: &'a str) -> &'a str {
    let letters = |text: &str| text.replace('-', "").to_lowercase();
    fields.keys().find(|own| letters(own) == letters(key)).unwrap_or(key)
}

fn is(fields: &Fields<'_>, key: &str, value: &str) -> bool {
    fields.text(key).is_some_and(|own| own.eq_ignore_ascii_case(value))
}

fn minor(fields: &Fields<'_>, keys: [&str; 2]) -> Option<Sourced<u8>> {
    let mut versions = keys.into_iter().filter_map(|key| sourced(fields, key));
    versions.find_map(|version| Some(Sourced::new(minor_of(&version.value)?, &version.origin)))
}

/// Azure writes 0 for "the default".
fn above_zero(fields: &Fields<'_>, key: &str) -> Result<Option<Sourced<u32>>> {
    Ok(number(fields, spelt(fields, key))?.filter(|number| number.value > 0))
}

fn count(fields: &Fields<'_>, key: &str) -> Result<Option<u32>> {
    Ok(number(fields, key)?.map(|number| number.value))
}

fn cluster(fields: &Fields<'_>, properties: &Fields<'_>) -> Result<Cluster> {
    let (profile, network) = (object(properties, "autoScalerProfile")?, object(properties, "networkProfile")?);
    let stated = PROFILE.iter().filter_map(|(flag, _)| Some((*flag, sourced(&profile, spelt(&profile, flag))?)));
    Ok(Cluster {
        id: ClusterId::named(fields.text("name")),
        azure: AzureGroup {
            location: sourced(fields, "location").map(super::location),
            resource_group: properties.text("nodeResourceGroup").map(lower),
            ..AzureGroup::default()
        },
        pool: AksPool {
            kubernetes_minor: minor(properties, ["currentKubernetesVersion", "kubernetesVersion"]),
            profile: stated.collect(),
            ..AksPool::default()
        },
        plugin: network.text("networkPlugin"),
        plugin_mode: network.text("networkPluginMode"),
    })
}

fn named(fields: &Fields<'_>, what: &str) -> Result<NodeGroup> {
    let name = sourced(fields, "name").ok_or_else(|| Error::at(&fields.origin, format!("this {what} has no name")))?;
    Ok(NodeGroup { name: name.value, origin: name.origin, format: Format::AzCli, ..NodeGroup::default() })
}

fn pool(fields: &Fields<'_>, properties: &Fields<'_>, cluster: &Cluster) -> Result<Vec<NodeGroup>> {
    let group = NodeGroup {
        size: count(properties, "count")?.unwrap_or(0),
        instance_types: sourced(properties, "vmSize").into_iter().collect(),
        tags: tag_map(properties, "tags")?,
        machine: machine(properties, cluster)?,
        cluster: cluster.id,
        ..named(fields, "node pool")?
    };
    let azure = AzureGroup {
        zone_numbers: Some(names(properties, "availabilityZones")?),
        os_disk: properties.text("osDiskType").map(|kind| OsDisk { is_ephemeral: kind == "Ephemeral", tier: None }),
        ..cluster.azure.clone()
    };
    let scale = object(&object(properties, "virtualMachinesProfile")?, "scale")?;
    let own_minor = minor(properties, ["currentOrchestratorVersion", "orchestratorVersion"]);
    let pool = AksPool {
        name: Some(group.name),
        is_system: is(properties, "mode", "System"),
        is_spot: is(properties, "scaleSetPriority", "Spot"),
        is_virtual_machines: scale.get("autoscale").is_some() || scale.get("manual").is_some(),
        os_sku: properties.text(spelt(properties, "osSku")),
        kubernetes_minor: own_minor.or_else(|| cluster.pool.kubernetes_minor.clone()),
        ..cluster.pool.clone()
    };
    if !pool.is_virtual_machines {
        let is_on = properties.parse::<Flag>("enableAutoScaling")?.0;
        let limits = if is_on { Some(limits(properties)?) } else { None };
        return Ok(vec![super::pool(group, azure, pool, limits)?]);
    }
    let mut groups = Vec::new();
    for key in ["autoscale", "manual"] {
        // An early version of the API has one object here.
        let is_single = scale.get(key).is_some_and(|entries| entries.is_object());
        let entries = if is_single { vec![object(&scale, key)?] } else { objects(&scale, key)? };
        for entry in entries {
            let size = sourced(&entry, "size").or(names(&entry, "sizes")?.into_iter().next());
            let size = size.ok_or_else(|| Error::at(&entry.origin, "this scale profile has no size"))?;
            let of_size = NodeGroup {
                name: format!("{}/{}", group.name, size.value).into(),
                size: count(&entry, "count")?.unwrap_or(0),
                instance_types: vec![size],
                ..group.clone()
            };
            let limits = if key == "autoscale" { Some(limits(&entry)?) } else { None };
            groups.push(super::pool(of_size, azure.clone(), pool.clone(), limits)?);
        }
    }
    Ok(groups)
}

fn limits(fields: &Fields<'_>) -> Result<(u32, u32)> {
    let min = count(fields, "minCount")?.unwrap_or(0);
    Ok((min, count(fields, "maxCount")?.unwrap_or(DEFAULT_MAX.max(min))))
}

fn machine(pool: &Fields<'_>, cluster: &Cluster) -> Result<Machine> {
    let has_pod_subnet = pool.text(spelt(pool, "podSubnetId")).is_some();
    let default_pods =
        super::default_max_pods(cluster.plugin.as_deref(), cluster.plugin_mode.as_deref(), has_pod_subnet);
    let mut machine = Machine {
        bootstrap: is(pool, "osType", "Windows").then_some(Bootstrap::Windows),
        labels: tag_map(pool, "nodeLabels")?,
        taints: items(pool, "nodeTaints")?.iter().map(taint).collect::<Result<_>>()?,
        max_pods: above_zero(pool, "maxPods")?.or(default_pods),
        disk_gib: above_zero(pool, "osDiskSizeGb")?,
        ..Machine::default()
    };
    if is(pool, "kubeletDiskType", "Temporary") {
        machine.unclear.push(Resource::EphemeralStorage);
    }
    if pool.text("gpuInstanceProfile").is_some() {
        machine.unclear.push(*NVIDIA_GPU);
    }
    for key in ["kubeletConfig", "linuxOSConfig"] {
        if let Some(block) = pool.get(spelt(pool, key)) {
            super::add_node_config(&mut machine, &block.parse()?, &block.origin);
        }
    }
    if let Some(taint) = items(pool, "nodeInitializationTaints")?.first() {
        machine.add_hindrance("an initialization taint", &taint.origin);
    }
    if is(pool, "mode", "Gateway") {
        machine.add_hindrance("the mode Gateway", &pool.origin.key("mode"));
    }
    if is(&object(pool, "powerState")?, "code", "Stopped") {
        machine.add_hindrance("the power state Stopped", &pool.origin.key("powerState"));
    }
    Ok(machine)
}

fn scale_set(fields: &Fields<'_>, properties: &Fields<'_>) -> Result<NodeGroup> {
    let (sku, profile) = (object(fields, "sku")?, object(properties, "virtualMachineProfile")?);
    let (os, disk) = (object(&profile, "osProfile")?, object(&object(&profile, "storageProfile")?, "osDisk")?);
    let group = NodeGroup {
        size: count(&sku, "capacity")?.unwrap_or(0),
        instance_types: sourced(&sku, "name").into_iter().collect(),
        tags: tag_map(fields, "tags")?,
        machine: Machine {
            bootstrap: os.get("windowsConfiguration").map(|_| Bootstrap::Windows),
            disk_gib: above_zero(&disk, "diskSizeGb")?,
            ..Machine::default()
        },
        ..named(fields, "scale set")?
    };
    let os_disk = OsDisk {
        is_ephemeral: is(&object(&disk, "diffDiskSettings")?, "option", "Local"),
        tier: object(&disk, "managedDisk")?.text("storageAccountType"),
    };
    let azure = AzureGroup {
        location: sourced(fields, "location").map(super::location),
        zone_numbers: Some(names(fields, "zones")?),
        resource_group: step_of_id(fields, "resourceGroups").map(lower),
        computer_name_prefix: Some(lower(os.text("computerNamePrefix").unwrap_or(group.name))),
        os_disk: disk.keys().next().map(|_| os_disk),
        pool: None,
    };
    super::scale_set(group, azure)
}
