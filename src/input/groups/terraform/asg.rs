//! `aws_autoscaling_group`.

use super::scope::Scope;
use super::value::{Instance, Value};
use super::{launch, tags};
use crate::input::groups::aws::{self, Launch};
use crate::input::groups::document::DEFAULT_MAX;
use crate::model::group::{Format, NodeGroup, Sourced, Unknown};
use crate::source::{Result, Sym};

pub fn read<'a>(scope: &Scope<'a>, asg: &'a Instance) -> Result<(NodeGroup, Launch)> {
    let value = scope.value(asg);
    let mut group = named(scope, asg, value.get("name").text(), Format::TerraformAsg);
    if group.address == Some(group.name) {
        group.asg_name_prefix = value.get("name_prefix").text();
    }
    set_sizes(&mut group, &value, "desired_capacity")?;
    aws::suspend(&mut group, &value.get("suspended_processes").names());
    let warm_pool = value.block("warm_pool");
    if warm_pool.is_set() {
        aws::add_warm_pool(&mut group, &warm_pool.origin());
    }
    for listed in [value.get("tag"), value.get("tags")] {
        if listed.is_unknown() {
            group.set_unknown(Unknown::Tags, true);
        }
        listed.items().iter().for_each(|block| tags::add(&mut group, block));
    }
    add_zones(&mut group, scope, asg);

    let (own, mixed) = (value.block("launch_template"), value.block("mixed_instances_policy").block("launch_template"));
    let mut weights = Vec::new();
    for weight in mixed.get("override").items().iter().map(|one| one.get("weighted_capacity")) {
        weights.extend(weight.number()?.map(|units| Sourced::new(units, &weight.origin())));
    }
    aws::set_size_unit(&mut group, value.get("desired_capacity_type").sourced(), &weights);
    let configuration = value.get("launch_configuration");
    let launch = if mixed.is_set() {
        let pointer = "/mixed_instances_policy/0/launch_template/0/launch_template_specification";
        let specification = mixed.block("launch_template_specification");
        let launch = launch::template(scope, asg, &specification, pointer, "launch_template_")?;
        add_overrides(&mut group, &mixed.get("override"), &launch)?;
        launch
    } else if own.is_set() {
        launch::template(scope, asg, &own, "/launch_template", "")?
    } else if configuration.is_unknown() || configuration.raw().is_some() {
        launch::configuration(scope, asg)?
    } else {
        Launch::unknown()
    };
    Ok((group, launch))
}

/// A group with nothing but its identity.
pub fn named<'a>(scope: &Scope<'a>, resource: &'a Instance, name: Option<Sym>, format: Format) -> NodeGroup {
    let address = Sym::from(resource.address.to_string());
    NodeGroup {
        name: name.unwrap_or(address),
        address: Some(address),
        format: scope.eks_module(&resource.address).map_or(format, Format::TerraformEksModule),
        origin: scope.value(resource).origin(),
        block: resource.block(),
        ..NodeGroup::default()
    }
}

pub fn set_sizes(group: &mut NodeGroup, holder: &Value<'_>, desired: &str) -> Result<()> {
    let (min, max) = (holder.get("min_size").number()?, holder.get("max_size").number()?);
    group.min = min.unwrap_or(0);
    group.size = holder.get(desired).number()?.unwrap_or(group.min);
    group.max = max.unwrap_or(DEFAULT_MAX.max(group.size).max(group.min));
    group.has_assumed_sizes = min.is_none() || max.is_none();
    aws::check_sizes(group)?;
    // AWS moves the desired size into new bounds, while a plan that ignores changes to it still shows the old one.
    group.size = group.size.clamp(group.min, group.max);
    Ok(())
}

fn add_zones<'a>(group: &mut NodeGroup, scope: &Scope<'a>, asg: &'a Instance) {
    const SUBNETS: &str = "vpc_zone_identifier";
    // A plan that changes the subnets still shows the old zones.
    let is_stale = scope.before(asg).is_some_and(|old| {
        scope.side == super::Side::After
            && old.values[SUBNETS] != asg.values[SUBNETS]
            && old.values["availability_zones"] == asg.values["availability_zones"]
    });
    let listed = scope.value(asg).get("availability_zones");
    let zones = Some(listed.names()).filter(|zones| !zones.is_empty() && !is_stale && !listed.has_unknown());
    aws::set_zones(group, zones.or_else(|| scope.zones(asg, SUBNETS)));
}

fn add_overrides(group: &mut NodeGroup, overrides: &Value<'_>, launch: &Launch) -> Result<()> {
    let items = overrides.items();
    let types: Vec<_> = items.iter().map(|one| one.get("instance_type")).collect();
    // Those after an unknown one are left out, since only the first makes the template.
    group.instance_types = types.iter().take_while(|one| !one.is_unknown()).filter_map(Value::sourced).collect();
    group.requirements = match &items[..] {
        [] => launch.requirements.clone(),
        [only] => launch::requirements(only)?,
        _ => None,
    };
    let is_unknown = overrides.is_unknown() || types.iter().any(Value::is_unknown) || group.requirements.is_some();
    group.set_unknown(Unknown::InstanceTypes, is_unknown);
    Ok(())
}
