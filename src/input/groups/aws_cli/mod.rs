//! Replies of the AWS CLI.

mod link;

pub use link::Replies;

use super::aws::{self, Launch};
use super::user_data::UserData;
use super::{names, number, object, objects, sourced, tag_map};
use crate::model::group::{Cni, Format, Managed, ManagedTaint, NodeGroup, Sourced, Tag, Unknown};
use crate::model::instance::{Arch, InstanceType, Network};
use crate::model::resources::Resources;
use crate::model::taint::Taint;
use crate::source::lenient::{Flag, List};
use crate::source::{Doc, Error, Fields, Result, Sym};

/// One thing that a reply describes.
pub enum Item {
    Asg(Box<Asg>),
    Nodegroup(Box<Nodegroup>),
    TemplateVersion(Box<TemplateVersion>),
    Configuration(Sym, Box<Launch>),
    Subnet { id: Sym, zone: Sourced<Sym> },
    InstanceType(InstanceType),
}

pub struct Asg {
    /// All that the reply itself tells.
    group: NodeGroup,
    template: Option<TemplateRef>,
    configuration: Option<Sourced<Sym>>,
    is_mixed: bool,
    subnets: Vec<Sym>,
}

pub struct Nodegroup {
    /// The group as it stands where its ASG is not in the input.
    group: NodeGroup,
    cluster: Option<Sym>,
    template: Option<TemplateRef>,
    subnets: Vec<Sym>,
}

pub struct TemplateVersion {
    id: Option<Sym>,
    name: Option<Sym>,
    number: u32,
    is_default: bool,
    launch: Launch,
}

struct TemplateRef {
    id: Option<Sym>,
    name: Option<Sym>,
    version: Option<Sym>,
    origin: crate::source::Origin,
}

type Reader = fn(&Fields<'_>) -> Result<Item>;

/// The key that wraps a reply, two keys that mark a bare item of it, and the item's reader.
const REPLIES: &[(&str, [&str; 2], Reader)] = &[
    ("AutoScalingGroups", ["AutoScalingGroupName", "MaxSize"], asg),
    ("nodegroup", ["nodegroupName", "scalingConfig"], nodegroup),
    ("LaunchTemplateVersions", ["LaunchTemplateData", "VersionNumber"], template_version),
    ("LaunchConfigurations", ["LaunchConfigurationName", "ImageId"], configuration),
    ("Subnets", ["SubnetId", "AvailabilityZone"], subnet),
    ("InstanceTypes", ["InstanceType", "VCpuInfo"], instance_type),
];

pub fn read(doc: &Doc<'_>, fields: &Fields<'_>) -> Result<Option<Vec<Item>>> {
    if let Some((_, _, read)) = REPLIES.iter().find(|(_, marks, _)| marks.iter().all(|key| fields.has(key))) {
        return Ok(Some(vec![read(fields)?]));
    }
    for (wrapper, marks, read) in REPLIES {
        let Some(body) = fields.get(wrapper) else { continue };
        // Settings of all sorts have a list of `Subnets` or `InstanceTypes`.
        let has_other_keys = fields.keys().any(|key| ![*wrapper, "NextToken", "ResponseMetadata"].contains(&key));
        let is_marked = |item: &Doc<'_>| item.fields().is_ok_and(|item| item.has(marks[0]));
        if has_other_keys && *wrapper != "nodegroup" && !body.items().is_ok_and(|items| items.iter().any(is_marked)) {
            continue;
        }
        let items = match *wrapper {
            // A Helm values file may have such a key too.
            "nodegroup" if !body.is_object() || !body.fields()?.has("nodegroupName") => continue,
            "nodegroup" => vec![body],
            _ => body.items()?,
        };
        return items.iter().map(|item| read(&item.fields()?)).collect::<Result<_>>().map(Some);
    }
    if fields.has("LaunchTemplates") {
        return Err(Error::at(&doc.origin, "describe-launch-templates does not say what a template launches")
            .help("use: aws ec2 describe-launch-template-versions --launch-template-id ID"));
    }
    Ok(None)
}

fn required<T>(value: Option<Sourced<T>>, fields: &Fields<'_>, key: &str) -> Result<Sourced<T>> {
    value.ok_or_else(|| {
        Error::at(&fields.origin, format!("{key} is missing"))
            .help("save the whole reply, without a --query that picks fields")
    })
}

fn required_text(fields: &Fields<'_>, key: &str) -> Result<Sourced<Sym>> {
    required(sourced(fields, key), fields, key)
}

fn required_number(fields: &Fields<'_>, key: &str) -> Result<u32> {
    Ok(required(number(fields, key)?, fields, key)?.value)
}

fn tag_list(fields: &Fields<'_>) -> Result<Vec<Tag>> {
    let read = |tag: &Fields<'_>| {
        let key = required_text(tag, "Key")?;
        Ok(Tag::new(key.value, tag.parse::<Sym>("Value")?, &key.origin))
    };
    objects(fields, "Tags")?.iter().map(read).collect()
}

fn texts_in(fields: &Fields<'_>, list: &str, key: &str) -> Result<Vec<Sym>> {
    Ok(objects(fields, list)?.iter().filter_map(|item| item.text(key)).collect())
}

fn in_service(asg: &Fields<'_>) -> Result<Vec<Sym>> {
    let mut instances = objects(asg, "Instances")?;
    instances.retain(|instance| instance.text("LifecycleState").is_none_or(|state| state == "InService"));
    Ok(instances.iter().filter_map(|instance| instance.text("InstanceId")).collect())
}

fn asg(fields: &Fields<'_>) -> Result<Item> {
    let name = required_text(fields, "AutoScalingGroupName")?;
    let min = required_number(fields, "MinSize")?;
    let mixed = object(&object(fields, "MixedInstancesPolicy")?, "LaunchTemplate")?;
    let overrides = objects(&mixed, "Overrides")?;
    let mut group = NodeGroup {
        name: name.value,
        format: Format::AwsCli,
        origin: name.origin,
        min,
        max: required_number(fields, "MaxSize")?,
        size: number(fields, "DesiredCapacity")?.map_or(min, |size| size.value),
        instance_types: overrides.iter().filter_map(|one| sourced(one, "InstanceType")).collect(),
        zones: names(fields, "AvailabilityZones")?,
        tags: tag_list(fields)?,
        instance_ids: texts_in(fields, "Instances", "InstanceId")?,
        in_service: if fields.has("Instances") { Some(in_service(fields)?) } else { None },
        ..NodeGroup::default()
    };
    aws::check_sizes(&group)?;
    let suspended = objects(fields, "SuspendedProcesses")?;
    aws::suspend(&mut group, &Vec::from_iter(suspended.iter().filter_map(|one| sourced(one, "ProcessName"))));
    if let Some(pool) = fields.get("WarmPoolConfiguration") {
        aws::add_warm_pool(&mut group, &pool.origin);
    }
    let mut weights = Vec::new();
    for one in &overrides {
        weights.extend(number(one, "WeightedCapacity")?);
    }
    aws::set_size_unit(&mut group, sourced(fields, "DesiredCapacityType"), &weights);
    if let [only] = &overrides[..] {
        group.requirements = requirements(only)?;
    }
    group.set_unknown(Unknown::InstanceTypes, group.requirements.is_some());
    group.set_unknown(Unknown::Tags, fields.get("Tags").is_none());
    group.set_unknown(Unknown::Zones, fields.get("AvailabilityZones").is_none());

    let keys = ["LaunchTemplateId", "LaunchTemplateName", "Version"];
    let template = template_ref(&object(fields, "LaunchTemplate")?, keys)
        .or(template_ref(&object(&mixed, "LaunchTemplateSpecification")?, keys));
    let subnets = fields.text("VPCZoneIdentifier").unwrap_or_default();
    Ok(Item::Asg(Box::new(Asg {
        group,
        template,
        configuration: sourced(fields, "LaunchConfigurationName"),
        is_mixed: fields.get("MixedInstancesPolicy").is_some(),
        subnets: subnets.split(',').filter_map(|id| Sym::new(id.trim()).non_empty()).collect(),
    })))
}

fn template_ref(fields: &Fields<'_>, keys: [&str; 3]) -> Option<TemplateRef> {
    let [id, name, version] = keys.map(|key| fields.text(key));
    id.or(name).map(|_| TemplateRef { id, name, version, origin: fields.origin.clone() })
}

fn requirements(parent: &Fields<'_>) -> Result<Option<Sourced<Resources>>> {
    let Some(doc) = parent.get("InstanceRequirements") else { return Ok(None) };
    let fields = doc.fields()?;
    let least = |key| Ok::<_, Error>(number(&object(&fields, key)?, "Min")?.map(|least| least.value));
    let lists = |key, word: &str| Ok::<_, Error>(fields.parse::<List<Sym>>(key)?.contains(&word.into()));
    let is_nvidia = lists("AcceleratorManufacturers", "nvidia")? && lists("AcceleratorTypes", "gpu")?;
    let gpus = if is_nvidia { least("AcceleratorCount")? } else { None };
    Ok(Some(Sourced::new(aws::minimums(least("VCpuCount")?, least("MemoryMiB")?, gpus), &doc.origin)))
}

fn nodegroup(fields: &Fields<'_>) -> Result<Item> {
    let name = required_text(fields, "nodegroupName")?;
    let taint = |taint: &Fields<'_>| {
        let (key, effect) = (required_text(taint, "key")?, required_text(taint, "effect")?);
        let effect = aws::managed_effect(&effect.value, &effect.origin)?;
        Ok(ManagedTaint {
            taint: Taint::new(key.value, taint.parse::<Sym>("value")?, effect),
            has_value: taint.get("value").is_some(),
            origin: key.origin,
        })
    };
    let managed = Managed {
        name: name.value,
        origin: name.origin.clone(),
        labels: tag_map(fields, "labels")?,
        taints: objects(fields, "taints")?.iter().map(taint).collect::<Result<_>>()?,
        tags: tag_map(fields, "tags")?,
        disk_gib: number(fields, "diskSize")?.map(|size| size.value),
        ami_type: fields.text("amiType"),
        capacity_type: fields.text("capacityType"),
        version: fields.text("version"),
        unknown: Vec::new(),
    };
    let (scaling, cluster) = (object(fields, "scalingConfig")?, fields.text("clusterName"));
    let min = required_number(&scaling, "minSize")?;
    let group = NodeGroup {
        name: name.value,
        asg_name: texts_in(&object(fields, "resources")?, "autoScalingGroups", "name")?.first().copied(),
        format: Format::AwsCli,
        origin: name.origin,
        min,
        max: required_number(&scaling, "maxSize")?,
        size: number(&scaling, "desiredSize")?.map_or(min, |size| size.value),
        instance_types: names(fields, "instanceTypes")?,
        tags: aws::eks_tags(cluster, Some(name.value)),
        managed: Some(managed),
        // Anyone may have added tags to the ASG.
        unknown: vec![Unknown::Tags],
        ..NodeGroup::default()
    };
    aws::check_sizes(&group)?;
    let template = template_ref(&object(fields, "launchTemplate")?, ["id", "name", "version"]);
    let subnets = fields.parse::<List<Sym>>("subnets")?.0;
    Ok(Item::Nodegroup(Box::new(Nodegroup { group, cluster, template, subnets })))
}

fn launch(fields: &Fields<'_>) -> Result<Launch> {
    let mut launch = Launch {
        instance_type: sourced(fields, "InstanceType"),
        requirements: requirements(fields)?,
        user_data: UserData::read(&fields.parse::<String>("UserData")?, &fields.origin.key("UserData")),
        has_image: fields.text("ImageId").is_some(),
        ..Launch::default()
    };
    for mapping in objects(fields, "BlockDeviceMappings")? {
        launch.volumes.extend(mapping.text("DeviceName").zip(number(&object(&mapping, "Ebs")?, "VolumeSize")?));
    }
    let cpu = object(fields, "CpuOptions")?;
    let options = [number(&cpu, "CoreCount")?, number(&cpu, "ThreadsPerCore")?].map(|count| Some(count?.value));
    if options != [None, None] {
        launch.cpu_options = Some(Sourced::new(options, &cpu.origin));
    }
    for interface in objects(fields, "NetworkInterfaces")? {
        if let Some(kind) = sourced(&interface, "InterfaceType") {
            launch.add_interface(&kind);
        }
    }
    let enclave = object(fields, "EnclaveOptions")?;
    if enclave.parse::<Flag>("Enabled")?.0 {
        launch.enclave = Some(enclave.origin.clone());
    }
    for specification in objects(fields, "TagSpecifications")? {
        launch.tags.extend(tag_list(&specification)?);
    }
    Ok(launch)
}

fn template_version(fields: &Fields<'_>) -> Result<Item> {
    Ok(Item::TemplateVersion(Box::new(TemplateVersion {
        id: fields.text("LaunchTemplateId"),
        name: fields.text("LaunchTemplateName"),
        number: required_number(fields, "VersionNumber")?,
        is_default: fields.parse::<Flag>("DefaultVersion")?.0,
        launch: launch(&object(fields, "LaunchTemplateData")?)?,
    })))
}

fn configuration(fields: &Fields<'_>) -> Result<Item> {
    Ok(Item::Configuration(required_text(fields, "LaunchConfigurationName")?.value, Box::new(launch(fields)?)))
}

fn subnet(fields: &Fields<'_>) -> Result<Item> {
    Ok(Item::Subnet { id: required_text(fields, "SubnetId")?.value, zone: required_text(fields, "AvailabilityZone")? })
}

fn instance_type(fields: &Fields<'_>) -> Result<Item> {
    let info = object(fields, "NetworkInfo")?;
    // The VPC CNI uses only the first network card.
    let cards = objects(&info, "NetworkCards")?;
    let enis = number(cards.first().unwrap_or(&info), "MaximumNetworkInterfaces")?;
    let network = enis
        .zip(number(&info, "Ipv4AddressesPerInterface")?)
        .map(|(enis, addresses)| Network { enis: enis.value, ipv4_per_eni: addresses.value });
    let mut gpus = 0u32;
    for gpu in objects(&object(fields, "GpuInfo")?, "Gpus")? {
        gpus = gpus.saturating_add(number(&gpu, "Count")?.map_or(0, |count| count.value));
    }
    let architectures: List<Sym> = object(fields, "ProcessorInfo")?.parse("SupportedArchitectures")?;
    Ok(Item::InstanceType(InstanceType {
        name: required_text(fields, "InstanceType")?.value,
        vcpus: required_number(&object(fields, "VCpuInfo")?, "DefaultVCpus")?,
        memory_mib: required_number(&object(fields, "MemoryInfo")?, "SizeInMiB")?,
        gpus,
        arch: if architectures.contains(&"arm64".into()) { Arch::Arm64 } else { Arch::Amd64 },
        network,
        max_pods: network.map(|network| network.max_pods(Cni::default())),
    }))
}
