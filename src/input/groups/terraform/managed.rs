//! `aws_eks_node_group`.

use super::scope::Scope;
use super::value::{Instance, Value};
use super::{asg, cluster, launch};
use crate::input::groups::aws::{self, Launch};
use crate::model::group::{Format, Managed, ManagedTaint, NodeGroup, Sourced, Unknown};
use crate::model::taint::Taint;
use crate::source::{Origin, Result, Sym};

const DEFAULT_TYPE: &str = "t3.medium";

pub fn read<'a>(scope: &Scope<'a>, resource: &'a Instance) -> Result<(NodeGroup, Launch)> {
    let value = scope.value(resource);
    let name = value.get("node_group_name").text();
    let mut group = asg::named(scope, resource, name, Format::TerraformNodeGroup);
    group.asg_name = value.block("resources").block("autoscaling_groups").get("name").text();
    group.asg_name_prefix = match (name, value.get("node_group_name_prefix").text()) {
        (Some(name), _) => Some(format!("eks-{name}-").into()),
        (None, prefix) => prefix.map(|prefix| format!("eks-{prefix}").into()),
    };
    asg::set_sizes(&mut group, &value.block("scaling_config"), "desired_size")?;
    aws::set_zones(&mut group, scope.zones(resource, "subnet_ids"));

    let cluster = cluster::of(scope, resource);
    let cluster_name = resource.text("cluster_name").or_else(|| cluster?.text("name")).map(Sym::new);
    group.tags = aws::eks_tags(cluster_name, name);
    match value.get("cluster_name").partial() {
        Some(partial) if cluster_name.is_none() && scope.run.is_source() => {
            group.tags = aws::eks_tags(Some(partial.shown.as_str().into()), name);
            group.tags.retain(|tag| tag.key != "eks:cluster-name");
        }
        _ => group.set_unknown(Unknown::Tags, cluster_name.is_none()),
    }

    let template = value.block("launch_template");
    let has_template = template.is_set() || template.is_unknown();
    let launch = if has_template {
        launch::template(scope, resource, &template, "/launch_template", "")?
    } else {
        Launch::default()
    };
    let is_default = |key: &str| scope.is_default(resource, &value.get(key), &format!("/{key}"));

    let types = value.get("instance_types");
    group.instance_types = types.items().iter().map_while(Value::sourced).collect();
    // EKS refuses a type in both places, so one in the template settles it.
    if launch.instance_type.is_none() {
        if !is_default("instance_types") {
            group.set_unknown(Unknown::InstanceTypes, types.has_unknown());
        } else if !launch.type_unknown {
            group.instance_types.push(Sourced::new(DEFAULT_TYPE.into(), &Origin::default_from("EKS's default type")));
        }
    }

    let text_or = |key: &str, default: Option<&str>| {
        let default = if is_default(key) { default } else { None };
        Some(value.get(key).text().or(default.map(Sym::new)).unwrap_or_default())
    };
    let default_disk = (!has_template && is_default("disk_size")).then_some(20);
    let mut managed = Managed {
        name: name.unwrap_or_default(),
        origin: group.origin.clone(),
        labels: value.get("labels").tags(),
        tags: value.get("tags").tags(),
        disk_gib: value.get("disk_size").number()?.filter(|gib| *gib > 0).or(default_disk),
        ami_type: text_or("ami_type", launch.has_image.then_some("CUSTOM")),
        capacity_type: text_or("capacity_type", Some("ON_DEMAND")),
        version: text_or("version", cluster.and_then(|cluster| cluster.text("version"))),
        ..Managed::default()
    };
    // The provider's `default_tags` reach the node group, though not its ASG.
    for tag in value.get("tags_all").tags() {
        if !managed.tags.iter().any(|own| own.key == tag.key) {
            managed.tags.push(tag);
        }
    }
    for taint in value.get("taint").items().iter().filter(|taint| !taint.has_unknown()) {
        managed.taints.push(managed_taint(taint)?);
    }
    for (fact, key) in [(Unknown::Labels, "labels"), (Unknown::Taints, "taint")] {
        managed.unknown.extend(value.get(key).has_unknown().then_some(fact));
    }
    let volumes_unknown = launch.volumes_unknown || (!has_template && managed.disk_gib.is_none());
    group.managed = Some(managed);
    Ok((group, Launch { volumes_unknown, ..launch }))
}

pub fn managed_taint(block: &Value<'_>) -> Result<ManagedTaint> {
    let [key, value, effect] = ["key", "value", "effect"].map(|key| block.get(key));
    let effect = aws::managed_effect(effect.raw().unwrap_or_default(), &effect.origin())?;
    let taint = Taint::new(key.text().unwrap_or_default(), value.text().unwrap_or_default(), effect);
    Ok(ManagedTaint { taint, has_value: value.is_set(), origin: key.origin() })
}
