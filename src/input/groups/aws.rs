//! What AWS does with a group's definition, whichever tool wrote it.

use super::user_data::UserData;
use crate::model::group::{Bootstrap, Efa, Managed, NodeGroup, SizeUnit, Sourced, Tag, TagPlace, Unknown};
use crate::model::resources::{MIB, NVIDIA_GPU, Resource, Resources};
use crate::model::taint::Effect;
use crate::source::{Error, Notice, Origin, Result, Sym};

pub const AUTOSCALER_TAG: &str = "k8s.io/cluster-autoscaler/";

/// A version of a launch template, or a launch configuration.
#[derive(Clone, Default)]
pub struct Launch {
    pub instance_type: Option<Sourced<Sym>>,
    /// The type is set, but not to anything that we can see.
    pub type_unknown: bool,
    pub requirements: Option<Sourced<Resources>>,
    pub user_data: UserData,
    /// Sizes by device name.
    pub volumes: Vec<(Sym, Sourced<u32>)>,
    pub volumes_unknown: bool,
    pub has_image: bool,
    /// The cores and the threads of each, where the template sets either.
    pub cpu_options: Option<Sourced<[Option<u32>; 2]>>,
    pub efa: Option<Sourced<Efa>>,
    /// Where Nitro Enclaves are turned on.
    pub enclave: Option<Origin>,
    pub tags: Vec<Tag>,
    /// Those that Terraform's `default_tags` put on the template, and so meant for the ASG too.
    pub default_tags: Vec<Tag>,
}

impl Launch {
    /// One that the input refers to and does not hold.
    pub fn unknown() -> Self {
        Self { type_unknown: true, volumes_unknown: true, ..Self::default() }
    }

    /// Takes the type of one of its network interfaces.
    pub fn add_interface(&mut self, kind: &Sourced<Sym>) {
        if kind.value == "efa" || kind.value == "efa-only" {
            match &mut self.efa {
                Some(Sourced { value: Efa::Count(count), .. }) => *count += 1,
                _ => self.efa = Some(Sourced::new(Efa::Count(1), &kind.origin)),
            }
        }
    }
}

/// Takes the ASG's suspended processes.
pub fn suspend(group: &mut NodeGroup, processes: &[Sourced<Sym>]) {
    let find = |name: &str| processes.iter().find(|process| process.value == name);
    group.az_rebalance_suspended = find("AZRebalance").is_some();
    group.launch_suspended = find("Launch").map(|process| process.origin.clone());
}

/// Machines in a warm pool run their user data, and so may join the cluster and then be stopped with pods on them.
pub fn add_warm_pool(group: &mut NodeGroup, origin: &Origin) {
    group.machine.add_hindrance("a warm pool", origin);
}

/// Takes the ASG's desired capacity type and the weights of its instance types.
pub fn set_size_unit(group: &mut NodeGroup, capacity_type: Option<Sourced<Sym>>, weights: &[Sourced<u32>]) {
    let heaviest = weights.iter().filter(|weight| weight.value > 1).max_by_key(|weight| weight.value);
    group.size_unit = match capacity_type {
        Some(name) if name.value == "vcpu" => Some(Sourced::new(SizeUnit::Cpu, &name.origin)),
        Some(name) if name.value == "memory-mib" => Some(Sourced::new(SizeUnit::MemoryMib, &name.origin)),
        _ => heaviest.map(|weight| Sourced::new(SizeUnit::Weight(weight.value), &weight.origin)),
    };
}

/// The build of the Windows Server release that an AMI type or family names.
pub fn windows_build(image: &str) -> Option<Sym> {
    let builds = [("2019", "10.0.17763"), ("2022", "10.0.20348"), ("2025", "10.0.26100")];
    let is_windows = image.to_lowercase().starts_with("windows");
    builds.iter().find(|(year, _)| is_windows && image.contains(year)).map(|(_, build)| Sym::new(build))
}

/// The least that instance requirements ask for.
pub fn minimums(vcpus: Option<u32>, memory_mib: Option<u32>, nvidia_gpus: Option<u32>) -> Resources {
    [(Resource::Cpu, vcpus, 1000), (Resource::Memory, memory_mib, MIB), (*NVIDIA_GPU, nvidia_gpus, 1)]
        .into_iter()
        .filter_map(|(resource, amount, unit)| Some((resource, i64::from(amount?) * unit)))
        .collect()
}

/// Reads `NO_SCHEDULE` and its kin.
pub fn managed_effect(name: &str, origin: &Origin) -> Result<Effect> {
    [Effect::NoSchedule, Effect::PreferNoSchedule, Effect::NoExecute]
        .into_iter()
        .find(|effect| Managed::api_name(*effect) == name)
        .ok_or_else(|| Error::at(origin, format!("\"{name}\" is not NO_SCHEDULE, PREFER_NO_SCHEDULE or NO_EXECUTE")))
}

/// The tags that EKS puts on a managed group's ASG, less those that need a name we lack.
pub fn eks_tags(cluster: Option<Sym>, group: Option<Sym>) -> Vec<Tag> {
    let origin = Origin::default_from("a tag that EKS adds");
    let mut tags = vec![Tag::new(format!("{AUTOSCALER_TAG}enabled"), "true", &origin)];
    tags.extend(group.map(|name| Tag::new("eks:nodegroup-name", name, &origin)));
    if let Some(cluster) = cluster {
        tags.push(Tag::new("eks:cluster-name", cluster, &origin));
        tags.push(Tag::new(format!("{AUTOSCALER_TAG}{cluster}"), "owned", &origin));
        tags.push(Tag::new(format!("kubernetes.io/cluster/{cluster}"), "owned", &origin));
    }
    tags
}

/// Completes a group that has its tags, its managed group and any overriding types with what it launches.
pub fn equip(group: &mut NodeGroup, launch: &Launch, warnings: &mut Vec<Notice>) {
    if group.instance_types.is_empty() && !group.is_unknown(Unknown::InstanceTypes) {
        group.instance_types.extend(launch.instance_type.clone());
        let is_open = launch.type_unknown || launch.requirements.is_some();
        group.set_unknown(Unknown::InstanceTypes, group.instance_types.is_empty() && is_open);
    }
    add_machine(group, launch);
    add_hardware(group, launch);
    add_disk(group, launch);
    add_stray_tags(group, launch);
    for problem in &launch.user_data.problems {
        let message = format!("group \"{}\": {}", group.name, problem.message);
        warnings.push(Notice { message, ..problem.clone() });
    }
}

fn add_machine(group: &mut NodeGroup, launch: &Launch) {
    let data = &launch.user_data;
    let of_asg = std::mem::replace(&mut group.machine, data.machine.clone());
    group.machine.hindrances.extend(of_asg.hindrances);
    let ami_type = group.managed.as_ref().and_then(|managed| managed.ami_type);
    group.machine.custom_image = ami_type.and_then(Sym::non_empty).map_or(launch.has_image, |ami| ami == "CUSTOM");
    group.machine.windows_build = ami_type.and_then(|ami| windows_build(&ami)).or(data.machine.windows_build);
    let is_read = !matches!(data.machine.bootstrap, None | Some(Bootstrap::Other));
    // EKS starts the kubelet itself unless the image is the user's own.
    let is_told = is_read || (group.managed.is_some() && !group.machine.custom_image);
    if !is_read {
        group.machine.bootstrap = ami_type.and_then(|ami| bootstrap_of(&ami)).or(data.machine.bootstrap);
    }
    for fact in [Unknown::Labels, Unknown::Taints] {
        let in_managed = group.managed.as_ref().is_some_and(|managed| managed.unknown.contains(&fact));
        group.set_unknown(fact, !is_told || in_managed || data.unknown.contains(&fact));
    }
}

fn add_hardware(group: &mut NodeGroup, launch: &Launch) {
    let machine = &mut group.machine;
    machine.efa.clone_from(&launch.efa);
    match &launch.cpu_options {
        Some(Sourced { value: [Some(cores), Some(threads)], origin }) => {
            machine.cpus = Some(Sourced::new(cores.saturating_mul(*threads), origin));
        }
        // Our table does not say how a type's cpus divide into cores.
        Some(options) => machine.leave_unmodelled("a cpu option without the other", &options.origin, &[Resource::Cpu]),
        None => {}
    }
    if let Some(origin) = &launch.enclave {
        let changed = ["aws.ec2.nitro/nitro_enclaves", "hugepages-2Mi", "hugepages-1Gi"].map(Resource::named);
        machine.leave_unmodelled("a Nitro enclave", origin, &changed);
    }
}

fn bootstrap_of(ami_type: &str) -> Option<Bootstrap> {
    match ami_type.split('_').next()? {
        "AL2" => Some(Bootstrap::Script),
        "AL2023" => Some(Bootstrap::Nodeadm),
        "BOTTLEROCKET" => Some(Bootstrap::Bottlerocket),
        "WINDOWS" => Some(Bootstrap::Windows),
        _ => None,
    }
}

fn add_disk(group: &mut NodeGroup, launch: &Launch) {
    let volume = |devices: &[&str]| {
        launch.volumes.iter().find(|(device, _)| devices.contains(&device.as_str())).map(|(_, size)| size.clone())
    };
    let (root, data) = (volume(&["/dev/xvda", "/dev/sda1", "xvda"]), volume(&["/dev/xvdb", "xvdb"]));
    let may_be_bottlerocket = group.machine.bootstrap.is_none() && data.is_some();
    let managed = group.managed.as_ref().and_then(|managed| Some(Sourced::new(managed.disk_gib?, &managed.origin)));
    let size = if group.machine.bootstrap == Some(Bootstrap::Bottlerocket) { data } else { root };
    group.machine.disk_gib = size.or(managed);
    if may_be_bottlerocket || (launch.volumes_unknown && group.machine.disk_gib.is_none()) {
        group.machine.unclear.push(Resource::EphemeralStorage);
    }
}

fn add_stray_tags(group: &mut NodeGroup, launch: &Launch) {
    // A managed group's resource tags reach the autoscaler through DescribeNodegroup.
    let on_managed = group.managed.iter().flat_map(|managed| &managed.tags);
    let on_managed = on_managed.filter(|tag| !tag.key.contains("/node-template/resources/"));
    let placed = on_managed
        .map(|tag| (TagPlace::ManagedGroup, tag))
        .chain(launch.tags.iter().map(|tag| (TagPlace::LaunchTemplate, tag)))
        .chain(launch.default_tags.iter().map(|tag| (TagPlace::DefaultTags, tag)));
    let mut stray: Vec<(TagPlace, Tag)> = Vec::new();
    for (place, tag) in placed.filter(|(_, tag)| tag.key.starts_with(AUTOSCALER_TAG)) {
        let is_read = group.managed.iter().flat_map(|managed| &managed.tags).any(|other| other.key == tag.key)
            && place != TagPlace::ManagedGroup;
        if group.tag(&tag.key).is_none() && !is_read && !stray.iter().any(|(_, other)| other.key == tag.key) {
            stray.push((place, tag.clone()));
        }
    }
    group.stray_tags = stray;
}

/// Refuses sizes that AWS would refuse.
pub fn check_sizes(group: &NodeGroup) -> Result<()> {
    if group.min > group.max {
        let NodeGroup { name, min, max, .. } = group;
        return Err(Error::at(
            &group.origin,
            format!("group \"{name}\" has a minimum of {min}, above its maximum of {max}"),
        ));
    }
    Ok(())
}

/// Takes the zone of each subnet. One that is missing could be the first, so it leaves them all unknown.
pub fn set_zones(group: &mut NodeGroup, zones: Option<Vec<Sourced<Sym>>>) {
    group.zones.clear();
    for zone in zones.into_iter().flatten() {
        if !group.zones.contains(&zone) {
            group.zones.push(zone);
        }
    }
    group.set_unknown(Unknown::Zones, group.zones.is_empty());
}
