//! What Azure does with a pool's or a scale set's definition, whichever tool wrote it.

pub mod cli;
mod join;
mod node_config;

pub use self::join::{adopt, complete, take_identity};
pub use self::node_config::add_node_config;
use super::aws::check_sizes;
use super::document::DEFAULT_MAX;
use crate::model::group::{AksPool, AzureGroup, Bootstrap, Exclusion, NodeGroup, Provider, Sourced, Tag, Unknown};
use crate::model::taint::{Effect, Taint};
use crate::provider::azure::{MAX_TAG, MIN_TAG, SPOT, has_sign_of_kubernetes, tagged_limit};
use crate::source::{Notice, Origin, Result, Sym};

/// `West Europe` is `westeurope`.
pub fn location(written: Sourced<Sym>) -> Sourced<Sym> {
    Sourced { value: written.value.to_lowercase().replace(' ', "").into(), ..written }
}

/// The pod limit of a pool that states none. With a pod subnet, Azure's manual gives two.
pub fn default_max_pods(plugin: Option<&str>, mode: Option<&str>, has_pod_subnet: bool) -> Option<Sourced<u32>> {
    let pods = match (plugin?, mode) {
        (_, Some(mode)) if mode.eq_ignore_ascii_case("overlay") => 250,
        ("kubenet", _) => 110,
        ("azure", _) if !has_pod_subnet => 30,
        _ => return None,
    };
    Some(Sourced::new(pods, &Origin::default_from("AKS's default for the network plugin")))
}

/// Completes a group that has the pool's machine, tags and size. `limits` are those of AKS's own autoscaler.
pub fn pool(
    mut group: NodeGroup,
    mut azure: AzureGroup,
    mut pool: AksPool,
    limits: Option<(u32, u32)>,
) -> Result<NodeGroup> {
    if pool.is_spot {
        let (aks, machine) = (Origin::default_from("AKS, for a spot pool"), &mut group.machine);
        if machine.labels.iter().all(|label| label.key != SPOT) {
            machine.labels.push(Tag::new(SPOT, "spot", &aks));
        }
        if machine.taints.iter().all(|taint| taint.value.key != SPOT) {
            machine.taints.push(Sourced::new(Taint::new(SPOT, "spot", Effect::NoSchedule), &aks));
        }
    }
    match pool.name {
        _ if pool.is_virtual_machines => group.tags.clear(),
        Some(name) if group.machine.bootstrap == Some(Bootstrap::Windows) => {
            group.asg_name = Some(format!("aks{name}").into());
        }
        name => group.asg_name_prefix = name.map(|name| format!("aks-{name}-").into()),
    }
    // With AKS's autoscaler off, one that the user runs may find the scale set by the pool's tags.
    let is_meant_to_scale = group.tag(MAX_TAG).is_some() || group.tags.iter().any(|tag| tag.key.contains("autoscaler"));
    match limits {
        Some(limits) => (group.min, group.max) = limits,
        None if is_meant_to_scale => set_tagged_limits(&mut group),
        None => {
            (group.min, group.max) = (group.size, group.size);
            group.exclusion = Some(Exclusion::AutoscalingOff);
        }
    }
    check_sizes(&group)?;
    group.size = group.size.clamp(group.min, group.max);
    pool.is_autoscaled = limits.is_some() || !is_meant_to_scale;
    azure.pool = Some(pool);
    Ok(placed(group, azure))
}

/// Completes a group that has the scale set's machine, tags and size.
pub fn scale_set(mut group: NodeGroup, azure: AzureGroup) -> Result<NodeGroup> {
    // Azure never gives back the script that starts the kubelet.
    group.set_unknown(Unknown::Labels, true);
    group.set_unknown(Unknown::Taints, true);
    set_tagged_limits(&mut group);
    check_sizes(&group)?;
    Ok(placed(group, azure))
}

fn set_tagged_limits(group: &mut NodeGroup) {
    group.min = tagged_limit(group, MIN_TAG).unwrap_or(0);
    group.max = tagged_limit(group, MAX_TAG).unwrap_or(DEFAULT_MAX.max(group.size).max(group.min));
}

/// Says so where the limits of a scale set are our assumption.
fn assumed_limits(group: &NodeGroup, azure: &AzureGroup) -> Option<Notice> {
    let is_tagged = [MIN_TAG, MAX_TAG].iter().all(|key| tagged_limit(group, key).is_some());
    if is_tagged || azure.pool.as_ref().is_some_and(|pool| pool.is_autoscaled) || !has_sign_of_kubernetes(group) {
        return None;
    }
    let NodeGroup { name, min, max, origin, .. } = group;
    let message =
        format!("group \"{name}\" has no numbers in tags min and max; {min} to {max} is assumed where no flag tells");
    Some(Notice::at(origin, message))
}

fn placed(mut group: NodeGroup, azure: AzureGroup) -> NodeGroup {
    group.set_unknown(Unknown::InstanceTypes, group.instance_types.is_empty());
    group.set_unknown(Unknown::Zones, true);
    group.provider = Provider::Azure(Box::new(azure));
    name_zones(&mut group);
    group
}

/// Zone `1` of `westeurope` is `westeurope-1`, so it has no name until the location is known.
fn name_zones(group: &mut NodeGroup) {
    let Provider::Azure(azure) = &group.provider else { return };
    let Some(numbers) = &azure.zone_numbers else { return };
    if !group.is_unknown(Unknown::Zones) {
        return;
    }
    let name = |number: &Sourced<Sym>| {
        Some(Sourced::new(Sym::from(format!("{}-{}", azure.location.as_ref()?.value, number.value)), &number.origin))
    };
    if let Some(mut zones) = numbers.iter().map(name).collect::<Option<Vec<_>>>() {
        // Azure lists them in no fixed order.
        zones.sort_by_key(|zone| zone.value);
        group.zones = zones;
        group.set_unknown(Unknown::Zones, false);
    }
}
