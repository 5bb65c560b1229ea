//! kops's `InstanceGroup`, completed by its `Cluster`.

mod autoscaler;
mod hooks;
mod tags;

use self::autoscaler::Addon;
pub use self::autoscaler::autoscalers;
use super::document::DEFAULT_MAX;
use super::user_data::{UserData, kubelet};
use super::{aws, names, object, objects, sourced, tag_map, written};
use crate::model::group::{
    Bootstrap, ClusterId, Exclusion, Format, Machine, NodeGroup, Provider, Sourced, Tag, Unknown,
};
use crate::model::node::KUBELET_MAX_PODS;
use crate::model::quantity::Quantity;
use crate::model::resources::{NVIDIA_GPU, Resource, Resources};
use crate::model::taint::{Effect, Taint};
use crate::provider::InstanceTypes;
use crate::settings::version::minor_of;
use crate::source::lenient::Flag;
use crate::source::{Error, Fields, Notice, Origin, Result, Sym};

const GROUP_NAME: &str = "kops.k8s.io/instancegroup";
const DEFAULT_SIZE: u32 = 2;
const DEFAULT_DISK_GIB: u32 = 128;

pub enum Object {
    Cluster(Box<Cluster>),
    Nodes(Box<InstanceGroup>),
    /// A group for the control plane or a bastion, or one that Karpenter runs.
    Other,
}

pub struct Cluster {
    name: Option<Sym>,
    version: Option<Sourced<u8>>,
    /// None where it is not stated.
    cloud: Option<Sym>,
    autoscaler: Option<Addon>,
    /// Each subnet's name and zone.
    zones: Vec<(Sym, Sourced<Sym>)>,
    /// Pods take their addresses from the machine's network interfaces.
    uses_enis: bool,
    shared: Shared,
}

pub struct InstanceGroup {
    group: NodeGroup,
    cluster: Option<Sym>,
    subnets: Vec<Sourced<Sym>>,
    taints: Vec<Sourced<Taint>>,
    /// Those of `taints` that are written with no `=`.
    bare_taints: Vec<Taint>,
    /// What decides whether kops takes it for a GPU group, even where other types are launched.
    machine_type: Option<Sym>,
    /// Its level for the priority expander, which it has only if it sets `autoscale`.
    priority: Option<Sym>,
    shared: Shared,
    problems: Vec<Notice>,
}

/// What both the cluster and a group can set. The group's value wins.
#[derive(Clone, Default)]
struct Shared {
    tags: Vec<Tag>,
    kubelet: UserData,
    /// Where NVIDIA support is turned on.
    nvidia: Option<Origin>,
}

pub fn read(fields: &Fields<'_>) -> Result<Option<Object>> {
    let is_kops = |version: Sym| version.starts_with("kops.k8s.io/") || version.starts_with("kops/");
    if !fields.text("apiVersion").is_some_and(is_kops) {
        return Ok(None);
    }
    let (metadata, spec) = (object(fields, "metadata")?, object(fields, "spec")?);
    let is = |key, value| spec.text(key).is_some_and(|text| text.eq_ignore_ascii_case(value));
    Ok(match fields.text("kind").unwrap_or_default().as_str() {
        "Cluster" => Some(Object::Cluster(Box::new(cluster(&metadata, &spec)?))),
        "InstanceGroup" if (spec.has("role") && !is("role", "Node")) || is("manager", "Karpenter") => {
            Some(Object::Other)
        }
        "InstanceGroup" => Some(Object::Nodes(Box::new(instance_group(&metadata, &spec)?))),
        _ => None,
    })
}

fn cluster(metadata: &Fields<'_>, spec: &Fields<'_>) -> Result<Cluster> {
    let networking = object(spec, "networking")?;
    let subnets = objects(spec, "subnets")?.into_iter().chain(objects(&networking, "subnets")?);
    let cloud = match spec.text("cloudProvider") {
        Some(name) => Some(name),
        None => object(spec, "cloudProvider")?.keys().next().map(Sym::new),
    };
    let version = sourced(spec, "kubernetesVersion");
    Ok(Cluster {
        name: metadata.text("name"),
        version: version.and_then(|text| Some(Sourced::new(minor_of(&text.value)?, &text.origin))),
        cloud,
        autoscaler: Addon::read(spec)?,
        zones: subnets.filter_map(|subnet| subnet.text("name").zip(written::text(&subnet, "zone"))).collect(),
        uses_enis: networking.keys().any(|key| key.eq_ignore_ascii_case("amazonvpc"))
            || object(&networking, "cilium")?.text("ipam").is_some_and(|ipam| ipam == "eni"),
        shared: shared(spec)?,
    })
}

fn shared(spec: &Fields<'_>) -> Result<Shared> {
    let (config, mut data) = (object(spec, "kubelet")?, UserData::default());
    kubelet::apply_config(&config, &config.origin, &mut data)?;
    data.machine.labels = written::labels(&config, "nodeLabels", &mut data)?;
    data.machine.taints = taints(&config, &mut data)?;
    for parameter in names(spec, "sysctlParameters")? {
        kubelet::note_huge_pages(&parameter.value, &parameter.origin, &mut data);
    }
    hooks::read(spec, &mut data)?;
    let nvidia = object(&object(spec, "containerd")?, "nvidiaGPU")?;
    let nvidia = nvidia.parse::<Flag>("enabled")?.0.then(|| nvidia.origin.key("enabled"));
    Ok(Shared { tags: tag_map(spec, "cloudLabels")?, kubelet: data, nvidia })
}

fn taints(fields: &Fields<'_>, data: &mut UserData) -> Result<Vec<Sourced<Taint>>> {
    let mut taints = Vec::new();
    for text in names(fields, "taints")? {
        match Taint::parse(&text.value) {
            _ if written::is_variable(&text.value) => data.doubt(Unknown::Taints),
            Ok(taint) => taints.push(Sourced::new(taint, &text.origin)),
            Err(cause) => {
                data.doubt(Unknown::Taints);
                data.problems.push(Notice::at(&text.origin, format!("{cause}, so the kubelet will refuse this taint")));
            }
        }
    }
    Ok(taints)
}

fn instance_group(metadata: &Fields<'_>, spec: &Fields<'_>) -> Result<InstanceGroup> {
    written::check_case(spec, &["minSize", "maxSize", "machineType", "nodeLabels", "cloudLabels", "taints"])?;
    let name = sourced(metadata, "name");
    let name = name.ok_or_else(|| Error::at(&metadata.origin, "this InstanceGroup has no metadata.name"))?;
    let (mut shared, mut problems) = (shared(spec)?, Vec::new());
    let labels = written::labels(spec, "nodeLabels", &mut shared.kubelet)?;
    shared.kubelet.machine.labels.extend(labels);
    let gvisor = object(&object(spec, "containerd")?, "gvisor")?;
    if gvisor.parse::<Flag>("enabled")?.0 {
        shared.kubelet.machine.labels.push(Tag::new("kops.k8s.io/gvisor", "1", &gvisor.origin.key("enabled")));
    }
    for mount in objects(spec, "volumeMounts")? {
        let path = mount.text("path").unwrap_or_default();
        if ["/var", "/var/lib", "/var/lib/kubelet"].contains(&path.trim_end_matches('/')) {
            shared.kubelet.machine.leave_unmodelled("volumeMounts", &mount.origin, &[Resource::EphemeralStorage]);
        }
    }

    let min = written::count(spec, "minSize", 0, &mut problems)?.unwrap_or(DEFAULT_SIZE);
    let max = written::count(spec, "maxSize", DEFAULT_MAX.max(min), &mut problems)?.unwrap_or(DEFAULT_SIZE);
    let policy = object(spec, "mixedInstancesPolicy")?;
    let (mixed, own) = (written::list(&policy, "instances")?, written::text(spec, "machineType"));
    let machine_type = own.as_ref().and_then(|own| own.value.split(',').next()).map(|name| Sym::new(name.trim()));
    let requirements = if mixed.as_ref().is_some_and(Vec::is_empty) { requirements(&policy)? } else { None };
    let instance_types = match (mixed, own) {
        (Some(mixed), Some(own)) if mixed.is_empty() && requirements.is_none() => {
            own.value.split(',').map(|name| Sourced::new(name.trim().into(), &own.origin)).collect()
        }
        (mixed, _) => mixed.unwrap_or_default(),
    };
    let mut disk_gib = Sourced::new(DEFAULT_DISK_GIB, &Origin::default_from("kops's default volume"));
    for (fields, key) in [(spec, "rootVolumeSize"), (&object(spec, "rootVolume")?, "size")] {
        if let Some(size) = written::count(fields, key, DEFAULT_DISK_GIB, &mut problems)? {
            disk_gib = Sourced::new(size, &fields.origin.key(key));
        }
    }
    let is_off = spec.get("autoscale").is_some() && !spec.parse::<Flag>("autoscale")?.0;
    let mut group = NodeGroup {
        name: name.value,
        origin: name.origin,
        format: Format::Kops,
        exclusion: is_off.then_some(Exclusion::KopsAutoscaleOff),
        min,
        max,
        has_assumed_sizes: written::has_variable(spec, &["minSize", "maxSize"]),
        size: min,
        instance_types,
        requirements,
        zones: written::list(spec, "zones")?.unwrap_or_default(),
        machine: Machine { disk_gib: Some(disk_gib), bootstrap: Some(Bootstrap::Other), ..Machine::default() },
        ..NodeGroup::default()
    };
    group.set_unknown(Unknown::InstanceTypes, group.instance_types.is_empty());
    aws::check_sizes(&group)?;
    aws::suspend(&mut group, &names(spec, "suspendProcesses")?);
    let taints = taints(spec, &mut shared.kubelet)?;
    let bare = names(spec, "taints")?.into_iter().filter(|text| !text.value.contains('='));
    let bare_taints = bare.filter_map(|text| Taint::parse(&text.value).ok()).collect();
    let priority = spec.get("autoscale").map(|_| spec.text("autoscalePriority").unwrap_or_else(|| "0".into()));
    let cluster = object(metadata, "labels")?.text("kops.k8s.io/cluster");
    let subnets = names(spec, "subnets")?;
    Ok(InstanceGroup { group, cluster, subnets, taints, bare_taints, machine_type, priority, shared, problems })
}

/// They become the ASG's only override. kops hands EC2 a number of megabytes where it takes MiB.
fn requirements(policy: &Fields<'_>) -> Result<Option<Sourced<Resources>>> {
    let Some(doc) = policy.get("instanceRequirements") else { return Ok(None) };
    let fields = doc.fields()?;
    let least = |key: &str, unit: u64| -> Result<Option<u32>> {
        let range = object(&fields, key)?;
        let Some(text) = sourced(&range, "min") else { return Ok(Some(0)) };
        if written::is_variable(&text.value) {
            return Ok(None);
        }
        let amount = text.value.parse::<Quantity>().ok().and_then(|amount| u64::try_from(amount.units()).ok());
        let count = amount.and_then(|amount| u32::try_from(amount.div_ceil(unit)).ok());
        count.map(Some).ok_or_else(|| Error::at(&text.origin, "expected a quantity, such as 8 or 32G"))
    };
    Ok(Some(Sourced::new(aws::minimums(least("cpu", 1)?, least("memory", 1_000_000)?, None), &doc.origin)))
}

impl Object {
    pub fn version(&self) -> Option<Sourced<u8>> {
        self.as_cluster()?.version.clone()
    }

    fn as_cluster(&self) -> Option<&Cluster> {
        if let Self::Cluster(cluster) = self { Some(cluster) } else { None }
    }

    /// The node group that this object defines, if it defines one.
    pub fn group(&self, all: &[&Self], types: &InstanceTypes, warnings: &mut Vec<Notice>) -> Option<NodeGroup> {
        let Self::Nodes(nodes) = self else { return None };
        let mut clusters = all.iter().filter_map(|object| object.as_cluster());
        let cluster = clusters.find(|cluster| nodes.cluster.is_none() || cluster.name == nodes.cluster);
        warnings.extend(nodes.problems.iter().chain(&nodes.shared.kubelet.problems).cloned());
        let group = nodes.complete(cluster, types);
        // A group that keeps a node is not judged by its tags.
        if group.min == 0 {
            for Tag { key, value, origin } in &group.unsure_taint_tags {
                let message = format!("kops tags this taint of group \"{}\" only from its version 1.36", group.name);
                warnings.push(Notice::at(origin, message).help(format!("add to cloudLabels: {key}: \"{value}\"")));
            }
        }
        Some(group)
    }
}

impl InstanceGroup {
    fn complete(&self, cluster: Option<&Cluster>, types: &InstanceTypes) -> NodeGroup {
        let mut group = self.group.clone();
        group.cluster = ClusterId::named(self.cluster.or(cluster.and_then(|cluster| cluster.name)));
        group.cluster_version = cluster.and_then(|cluster| cluster.version.clone());
        let layers: Vec<&Shared> = cluster.map(|it| &it.shared).into_iter().chain([&self.shared]).collect();
        // kops reserves nothing for the kubelet unless told to.
        group.machine.kube_reserved = kubelet::RESERVABLE.into_iter().map(|resource| (resource, 0)).collect();
        layers.iter().for_each(|layer| overlay(&mut group, &layer.kubelet));
        let kops = Origin::default_from("kops");
        group.machine.labels.push(Tag::new("node-role.kubernetes.io/node", "", &kops));

        let (mut taints, mut bare_taints) = (self.taints.clone(), self.bare_taints.clone());
        let first_type = self.machine_type.or(group.instance_types.first().map(|name| name.value));
        let has_gpus = first_type.and_then(|name| types.get(name)).is_some_and(|instance| instance.gpus > 0);
        match layers.iter().find_map(|layer| layer.nvidia.as_ref()) {
            Some(origin) if has_gpus => {
                group.machine.labels.push(Tag::new("kops.k8s.io/gpu", "1", origin));
                if !taints.iter().any(|taint| taint.value.key.starts_with(NVIDIA_GPU.name())) {
                    let taint = Taint::new(NVIDIA_GPU.name(), "", Effect::NoSchedule);
                    taints.push(Sourced::new(taint, origin));
                    bare_taints.push(taint);
                }
            }
            None if has_gpus && cluster.is_none() => {
                [Unknown::Labels, Unknown::Taints, Unknown::Tags]
                    .into_iter()
                    .for_each(|it| group.set_unknown(it, true));
            }
            _ => {}
        }

        // Only EC2 has a dot in the names of its types.
        let looks_like_aws = first_type.is_none_or(|name| name.contains('.'));
        if cluster.map_or(looks_like_aws, |cluster| cluster.cloud.is_none_or(|cloud| cloud == "aws")) {
            tags::add(&mut group, &layers, &taints, &bare_taints);
            let zone_of = |subnet: &Sourced<Sym>| cluster?.zones.iter().find(|(name, _)| *name == subnet.value);
            aws::set_zones(&mut group, self.subnets.iter().map(|it| Some(zone_of(it)?.1.clone())).collect());
        } else {
            group.provider = Provider::Other;
            group.set_unknown(Unknown::Zones, group.zones.is_empty());
            // kops-controller adds it on these clouds. Elsewhere it comes from `nodeLabels` alone.
            if cluster.and_then(|cluster| cluster.cloud).is_none_or(|cloud| cloud == "gce" || cloud == "azure") {
                group.machine.labels.insert(0, Tag::new(GROUP_NAME, group.name, &kops));
            }
        }
        group.machine.taints.extend(taints);
        // kops-controller adds it once the node has joined, so no tag is written for it.
        group.machine.computed_labels.push("node-role.kubernetes.io/spot-worker".into());
        set_pod_limit(&mut group, cluster, types);
        group
    }
}

fn overlay(group: &mut NodeGroup, data: &UserData) {
    data.unknown.iter().for_each(|fact| group.set_unknown(*fact, true));
    let (machine, layer) = (&mut group.machine, &data.machine);
    machine.labels.extend_from_slice(&layer.labels);
    machine.computed_labels.extend(&layer.computed_labels);
    machine.taints.extend_from_slice(&layer.taints);
    machine.unclear.extend(&layer.unclear);
    for setting in &layer.unmodelled {
        machine.leave_unmodelled(&setting.value, &setting.origin, &[]);
    }
    for setting in &layer.hindrances {
        machine.add_hindrance(&setting.value, &setting.origin);
    }
    machine.max_pods = layer.max_pods.clone().or(machine.max_pods.take());
    machine.memory_threshold = layer.memory_threshold.or(machine.memory_threshold);
    machine.disk_threshold = layer.disk_threshold.or(machine.disk_threshold);
    layer.kube_reserved.iter().for_each(|(resource, amount)| machine.kube_reserved.set(resource, amount));
    layer.system_reserved.iter().for_each(|(resource, amount)| machine.system_reserved.set(resource, amount));
}

fn set_pod_limit(group: &mut NodeGroup, cluster: Option<&Cluster>, types: &InstanceTypes) {
    if group.machine.max_pods.is_some() {
        return;
    }
    let mut limit = Sourced::new(KUBELET_MAX_PODS, &Origin::default_from("the kubelet's default"));
    let by_type: Vec<Option<u32>> = group.instance_types.iter().map(|name| types.get(name.value)?.max_pods).collect();
    match (cluster.map(|cluster| cluster.uses_enis), by_type.first()) {
        (Some(false), _) => {}
        (Some(true), Some(&Some(first))) if by_type.iter().all(|other| *other == Some(first)) => {
            let origin = Origin::default_from("the instance type's network interfaces");
            limit = Sourced::new(first.min(KUBELET_MAX_PODS), &origin);
        }
        _ => group.machine.unclear.push(Resource::Pods),
    }
    group.machine.max_pods = Some(limit);
}
