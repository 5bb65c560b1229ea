//! GKE node pools as `gcloud container` prints them, alone or inside their cluster.

use super::{aws, gke, gke_features, names, number, object, objects, sourced, tag_map};
use crate::model::group::{Bootstrap, Exclusion, Format, GkePool, Machine, NodeGroup, Provider, Sourced, Unknown};
use crate::model::taint::Taint;
use crate::source::lenient::Flag;
use crate::source::{Error, Fields, Result, Sym};

pub fn read(fields: &Fields<'_>) -> Result<Option<Vec<NodeGroup>>> {
    if is_pool(fields) {
        return Ok(Some(vec![pool(fields, &[])?]));
    }
    // Helm values and other clouds' replies have a `nodePools` too.
    let Ok(pools) = objects(fields, "nodePools") else { return Ok(None) };
    if pools.is_empty() || !pools.iter().all(is_pool) {
        return Ok(None);
    }
    let zones = names(fields, "locations")?;
    let mut pools: Vec<_> = pools.iter().map(|one| pool(one, &zones)).collect::<Result<_>>()?;
    pools.iter_mut().for_each(|pool| pool.cluster.name = fields.text("name").or(pool.cluster.name));
    gke::waive_gpu_taint_if_alone(&mut pools);
    Ok(Some(pools))
}

fn is_pool(fields: &Fields<'_>) -> bool {
    ["selfLink", "instanceGroupUrls", "initialNodeCount", "autoscaling", "locations"].iter().any(|key| fields.has(key))
        && object(fields, "config").is_ok_and(|config| config.has("machineType"))
}

fn pool(fields: &Fields<'_>, cluster_zones: &[Sourced<Sym>]) -> Result<NodeGroup> {
    let name = sourced(fields, "name").ok_or_else(|| Error::at(&fields.origin, "this node pool has no name"))?;
    let config = object(fields, "config")?;
    let image = config.text("imageType").unwrap_or_default().to_uppercase();
    let gpu = objects(&config, "accelerators")?.into_iter().next();
    let accelerator = match &gpu {
        Some(gpu) => sourced(gpu, "acceleratorType").zip(number(gpu, "acceleratorCount")?.map(|count| count.value)),
        None => None,
    };
    let is_on = |key| config.parse::<Flag>(key).map(|flag| flag.0);
    let provisioning = gke::provisioning(is_on("spot")?, is_on("preemptible")?);
    let mut group = NodeGroup {
        name: name.value,
        // The autoscaler knows a pool's instance groups by their addresses.
        asg_name: names(fields, "instanceGroupUrls")?
            .first()
            .map(|url| url.value.replace("/instanceGroupManagers/", "/instanceGroups/").into()),
        origin: name.origin,
        format: Format::Gcloud,
        instance_types: sourced(&config, "machineType").into_iter().collect(),
        machine: Machine {
            bootstrap: image.starts_with("WINDOWS").then_some(Bootstrap::Windows),
            labels: tag_map(&config, "labels")?,
            taints: objects(&config, "taints")?.iter().map(taint).collect::<Result<_>>()?,
            max_pods: number(&object(fields, "maxPodsConstraint")?, "maxPodsPerNode")?,
            disk_gib: number(&config, "diskSizeGb")?,
            ..Machine::default()
        },
        ..NodeGroup::default()
    };
    let link = fields.text("selfLink").unwrap_or_default();
    group.cluster.name = link.split('/').skip_while(|part| *part != "clusters").nth(1).map(Sym::new);
    let mut pool = GkePool {
        name: Some(name.value),
        provisioning,
        accelerator,
        has_total_limits: object(fields, "autoscaling")?.has("totalMaxNodeCount"),
        is_sandboxed: config.has("sandboxConfig"),
        is_ubuntu: image.starts_with("UBUNTU"),
        waived_taints: gke::waived_taints(object(&config, "taintConfig")?.text("architectureTaintBehavior").as_deref()),
        ..GkePool::default()
    };
    gke_features::apply(&mut pool, &mut group.machine, &|it| setting(fields, it.gcloud), |it| it.gcloud);
    group.provider = Provider::Gke(Box::new(pool));
    group.set_unknown(Unknown::InstanceTypes, group.instance_types.is_empty());
    let own = names(fields, "locations")?;
    aws::set_zones(&mut group, Some(if own.is_empty() { cluster_zones.to_vec() } else { own }));
    set_sizes(&mut group, fields)?;
    Ok(group)
}

/// A list stands for its first item. The reply has an empty block for a feature that is off.
fn setting(fields: &Fields<'_>, dotted: &str) -> Option<Sourced<Sym>> {
    let (key, rest) = dotted.split_once('.').unwrap_or((dotted, ""));
    let member = fields.get(key)?;
    let member = if member.is_list() { member.items().ok()?.into_iter().next()? } else { member };
    if !member.is_object() {
        return sourced(fields, dotted);
    }
    let block = member.fields().ok()?;
    if !rest.is_empty() {
        return setting(&block, rest);
    }
    let is_filled = block.keys().next().is_some();
    is_filled.then(|| Sourced::new("true".into(), &block.origin))
}

fn taint(fields: &Fields<'_>) -> Result<Sourced<Taint>> {
    let [key, value, effect] = ["key", "value", "effect"].map(|key| fields.text(key).unwrap_or_default());
    let effect = aws::managed_effect(&effect, &fields.origin.key("effect"))?;
    Ok(Sourced::new(Taint::new(key, value, effect), &fields.origin.key("key")))
}

/// The reply leaves out every zero. Counts are for each zone, except the `total` ones.
fn set_sizes(group: &mut NodeGroup, pool: &Fields<'_>) -> Result<()> {
    let zones = group.zones.len().max(names(pool, "instanceGroupUrls")?.len()).max(1);
    let zones = u32::try_from(zones).unwrap_or(u32::MAX);
    let count = |fields: &Fields<'_>, key, times: u32| -> Result<u32> {
        Ok(number(fields, key)?.map_or(0, |count| count.value.saturating_mul(times)))
    };
    let (size, limits) = (count(pool, "initialNodeCount", zones)?, object(pool, "autoscaling")?);
    let is_on = limits.parse::<Flag>("enabled")?.0;
    (group.min, group.max) = match count(&limits, "totalMaxNodeCount", 1)? {
        _ if !is_on => (size, size),
        0 => (count(&limits, "minNodeCount", zones)?, count(&limits, "maxNodeCount", zones)?),
        max => (count(&limits, "totalMinNodeCount", 1)?, max),
    };
    group.exclusion = (!is_on).then_some(Exclusion::AutoscalingOff);
    aws::check_sizes(group)?;
    group.size = size.clamp(group.min, group.max);
    Ok(())
}
