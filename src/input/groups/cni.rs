//! The VPC CNI's settings that shape a node, wherever they are written.

use super::{object, objects};
use crate::input::release::parse_embedded;
use crate::model::group::{Cni, NodeGroup};
use crate::model::resources::Resource;
use crate::provider;
use crate::source::{Fields, Result, Sym};

const PREFIX_DELEGATION: &str = "ENABLE_PREFIX_DELEGATION";
const CUSTOM_NETWORKING: &str = "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG";
const POD_ENI: &str = "ENABLE_POD_ENI";

/// Settings from an object that defines no group.
pub struct Settings {
    /// None where the object does not name its cluster.
    cluster: Option<Sym>,
    cni: Cni,
}

impl Settings {
    pub fn apply(&self, group: &mut NodeGroup) {
        let own = group.tag("eks:cluster-name").map(|tag| tag.value).or(group.cluster.name);
        if self.cluster.zip(own).is_none_or(|(named, own)| named == own) {
            group.machine.cni.add(self.cni);
        }
    }
}

/// How many branch interfaces a type has is not in our table, unless a tag says.
pub fn note_trunk(group: &mut NodeGroup) {
    let branches = Resource::named("vpc.amazonaws.com/pod-eni");
    let is_tagged = group.tags.iter().chain(group.pool_tags()).any(|tag| tag.key.ends_with(branches.name()));
    if group.machine.cni.pod_eni && !is_tagged && provider::of(group).may_advertise(group, branches) {
        group.machine.leave_unmodelled(POD_ENI, &group.origin, &[branches]);
    }
}

/// The `aws-node` DaemonSet, or a reply of `aws eks describe-addon` or `describe-cluster`.
pub fn read(fields: &Fields<'_>) -> Result<Option<Settings>> {
    let text = |path: &str| fields.descend(path)?.try_parse::<Sym>();
    if fields.text("kind").is_some_and(|kind| kind == "DaemonSet") {
        return if text("metadata.name").is_some_and(|name| name == "aws-node") {
            daemon_set(fields)
        } else {
            Ok(None)
        };
    }
    if text("addon.addonName").is_some_and(|name| name == "vpc-cni") {
        let cni = of_addon(&object(fields, "addon")?.parse::<String>("configurationValues")?);
        return Ok(Some(Settings { cluster: text("addon.clusterName"), cni }));
    }
    let family = text("cluster.kubernetesNetworkConfig.ipFamily");
    Ok(family.map(|family| Settings { cluster: text("cluster.name"), cni: of_ip_family(&family) }))
}

fn daemon_set(fields: &Fields<'_>) -> Result<Option<Settings>> {
    let Some(spec) = fields.descend("spec.template.spec") else { return Ok(None) };
    let mut settings = Settings { cluster: None, cni: Cni::default() };
    for container in objects(&spec.fields()?, "containers")? {
        for variable in objects(&container, "env")? {
            let value = variable.text("value");
            let is_on = value.is_some_and(|value| value == "true");
            match variable.text("name").unwrap_or_default().as_str() {
                PREFIX_DELEGATION => settings.cni.prefix_delegation = is_on,
                CUSTOM_NETWORKING => settings.cni.custom_networking = is_on,
                POD_ENI => settings.cni.pod_eni = is_on,
                "CLUSTER_NAME" => settings.cluster = value,
                _ => {}
            }
        }
    }
    Ok(Some(settings))
}

/// Takes the add-on's configuration values, as JSON or YAML.
pub fn of_addon(text: &str) -> Cni {
    let values = parse_embedded(text).unwrap_or_default();
    let is_on = |name: &str| values["env"][name] == "true" || values["env"][name] == true;
    Cni {
        prefix_delegation: is_on(PREFIX_DELEGATION),
        custom_networking: is_on(CUSTOM_NETWORKING),
        pod_eni: is_on(POD_ENI),
    }
}

/// An IPv6 cluster always delegates prefixes.
pub fn of_ip_family(family: &str) -> Cni {
    Cni { prefix_delegation: family.eq_ignore_ascii_case("ipv6"), ..Cni::default() }
}
