//! eksctl's `ClusterConfig`, with the tags and defaults that eksctl would give each group.

mod boot;
mod zones;

use std::path::Path;

use self::boot::Boot;
use self::zones::{Network, Placement};
use super::aws::{self, AUTOSCALER_TAG, Launch};
use super::aws_cli::Replies;
use super::document::DEFAULT_MAX;
use super::{cni, names, object, objects, sourced, tag_map, written};
use crate::model::group::{
    ClusterId, Cni, Format, Managed, ManagedTaint, NodeGroup, Sourced, TEMPLATE_TAG, Tag, Unknown,
};
use crate::settings::version::minor_of;
use crate::source::lenient::Flag;
use crate::source::{Error, Fields, Notice, Origin, Result, Sym};

/// Each is both a tag and a label.
pub const CLUSTER_NAME: &str = "alpha.eksctl.io/cluster-name";
pub const GROUP_NAME: &str = "alpha.eksctl.io/nodegroup-name";

const LISTS: [&str; 2] = ["nodeGroups", "managedNodeGroups"];
const DEFAULT_TYPE: &str = "m5.large";
const DEFAULT_SIZE: u32 = 2;

const FIELDS: &[&str] = &[
    "minSize",
    "maxSize",
    "desiredCapacity",
    "instanceType",
    "instanceTypes",
    "availabilityZones",
    "labels",
    "taints",
    "tags",
    "volumeSize",
    "maxPodsPerNode",
    "propagateASGTags",
    "asgSuspendProcesses",
    "efaEnabled",
];

pub struct Config {
    entries: Vec<Entry>,
    pub version: Option<Sourced<u8>>,
    problems: Vec<Notice>,
}

/// A group, less what AWS replies in the input may add.
struct Entry {
    group: NodeGroup,
    launch: Launch,
    /// The id and version of a launch template of the user's own.
    template: Option<(Sourced<Sym>, Option<Sym>)>,
    placement: Placement,
    cni: Cni,
}

struct Cluster {
    name: Option<Sym>,
    version: Option<Sym>,
    tags: Vec<Tag>,
    network: Network,
    cni: Cni,
}

pub fn read(fields: &Fields<'_>) -> Result<Option<Config>> {
    let is_whole = fields.text("apiVersion").is_some_and(|version| version.starts_with("eksctl.io/"));
    // People paste the lists alone, too. A Helm values file with such a key has others beside it.
    let is_excerpt = || {
        let is_list = |key| LISTS.contains(&key) && fields.get(key).is_some_and(|list| list.is_list());
        fields.keys().next().is_some() && fields.keys().all(is_list)
    };
    if !is_whole && !is_excerpt() {
        return Ok(None);
    }
    written::check_case(fields, &LISTS)?;
    let metadata = object(fields, "metadata")?;
    let version = written::text(&metadata, "version");
    let version = version.and_then(|text| Some(Sourced::new(minor_of(&text.value)?, &text.origin)));
    let cluster = Cluster {
        name: written::text(&metadata, "name").map(|name| name.value),
        version: version.as_ref().map(|minor| format!("1.{}", minor.value).into()),
        tags: tag_map(&metadata, "tags")?,
        network: Network::read(fields)?,
        cni: read_cni(fields)?,
    };
    let (mut entries, mut problems) = (Vec::new(), Vec::new());
    for (list, is_managed) in LISTS.into_iter().zip([false, true]) {
        for item in objects(fields, list)? {
            entries.push(entry(&item, is_managed, &cluster, &mut problems)?);
        }
    }
    Ok(Some(Config { entries, version, problems }))
}

/// eksctl installs the add-on before it makes the groups.
fn read_cni(fields: &Fields<'_>) -> Result<Cni> {
    let family = object(fields, "kubernetesNetworkConfig")?.text("ipFamily").unwrap_or_default();
    let mut settings = cni::of_ip_family(&family);
    for addon in objects(fields, "addons")? {
        if addon.text("name").is_some_and(|name| name == "vpc-cni") {
            let values = addon.get("configurationValues").and_then(|values| values.try_parse::<String>());
            settings.add(cni::of_addon(&values.unwrap_or_default()));
        }
    }
    Ok(settings)
}

impl Config {
    pub fn groups(&self, replies: &Replies<'_>, warnings: &mut Vec<Notice>) -> Vec<NodeGroup> {
        warnings.extend_from_slice(&self.problems);
        let group =
            |entry: &Entry| NodeGroup { cluster_version: self.version.clone(), ..entry.group(replies, warnings) };
        self.entries.iter().map(group).collect()
    }
}

impl Entry {
    fn group(&self, replies: &Replies<'_>, warnings: &mut Vec<Notice>) -> NodeGroup {
        let mut group = self.group.clone();
        aws::set_zones(&mut group, self.placement.zones(replies));
        let mut launch = &self.launch;
        if let Some((id, version)) = &self.template {
            match replies.launch(Some(id.value), None, *version) {
                Some(found) => launch = found,
                None => warnings.push(
                    Notice::at(
                        &id.origin,
                        format!("the launch template of group \"{}\" is not in the input", group.name),
                    )
                    .help(format!(
                        "add the output of: aws ec2 describe-launch-template-versions --launch-template-id {}",
                        id.value
                    )),
                ),
            }
        }
        let is_open = launch.instance_type.is_some() || launch.type_unknown || group.is_unknown(Unknown::InstanceTypes);
        if group.instance_types.is_empty() && !is_open {
            let default = Sourced::new(DEFAULT_TYPE.into(), &Origin::default_from("eksctl's default type"));
            group.instance_types.push(default);
        }
        aws::equip(&mut group, launch, warnings);
        group.machine.cni = self.cni;
        group
    }
}

fn entry(item: &Fields<'_>, is_managed: bool, cluster: &Cluster, problems: &mut Vec<Notice>) -> Result<Entry> {
    written::check_case(item, FIELDS)?;
    let name = sourced(item, "name").ok_or_else(|| Error::at(&item.origin, "this node group has no name"))?;
    let mut group = NodeGroup { name: name.value, origin: name.origin, format: Format::Eksctl, ..NodeGroup::default() };
    let folder = item.origin.file().and_then(|file| Path::new(file.path()?).parent()?.to_str());
    group.cluster = ClusterId { name: cluster.name, root: folder.map(Sym::new) };
    set_sizes(&mut group, item, is_managed, problems)?;
    set_types(&mut group, item)?;
    aws::suspend(&mut group, &names(item, "asgSuspendProcesses")?);

    let own = Origin::default_from("eksctl");
    let names = [(CLUSTER_NAME, cluster.name), (GROUP_NAME, Some(group.name))];
    let names: Vec<Tag> = names.iter().filter_map(|&(key, name)| Some(Tag::new(key, name?, &own))).collect();
    let mut boot = Boot::read(item, problems)?;
    boot.labels.extend(names.iter().cloned());
    boot.data.machine.computed_labels.extend(cluster.name.is_none().then(|| Sym::new(CLUSTER_NAME)));

    let tags = tag_map(item, "tags")?;
    let propagates = item.parse::<Flag>("propagateASGTags")?.0;
    if is_managed {
        group.asg_name_prefix = Some(format!("eks-{}-", group.name).into());
        group.tags = aws::eks_tags(cluster.name, Some(group.name));
        let all_tags = cluster.tags.iter().chain(&tags).cloned().collect();
        group.managed = Some(managed(&group, item, cluster, &boot, all_tags)?);
    } else {
        group.asg_name_prefix =
            cluster.name.map(|it| format!("eksctl-{it}-nodegroup-{}-NodeGroup-", group.name).into());
        group.tags = unmanaged_tags(item, cluster)?;
        // CloudFormation hands the stack's tags down to the ASG.
        cluster.tags.iter().chain(&names).for_each(|tag| group.set_tag(tag.clone()));
    }
    if propagates {
        propagated(&boot).for_each(|tag| group.set_tag(tag));
    }
    if propagates || !is_managed {
        tags.into_iter().for_each(|tag| group.set_tag(tag));
    }
    // Without the cluster's name we cannot write the discovery tag that holds it.
    let lacks_name = cluster.name.is_none() && group.tag(&format!("{AUTOSCALER_TAG}enabled")).is_some();
    let is_hidden = written::hides_tags(&group.tags) || (propagates && boot.has_variables());
    group.tags.retain(|tag| !written::hides_tags(std::slice::from_ref(tag)));
    group.set_unknown(Unknown::Tags, lacks_name || is_hidden);

    let template = object(item, "launchTemplate")?;
    let template = sourced(&template, "id").map(|id| (id, template.text("version")));
    let launch = if template.is_some() { Launch::unknown() } else { boot.launch(is_managed) };
    Ok(Entry { group, launch, template, placement: cluster.network.place(item)?, cni: cluster.cni })
}

fn set_sizes(group: &mut NodeGroup, item: &Fields<'_>, is_managed: bool, problems: &mut Vec<Notice>) -> Result<()> {
    let min = written::count(item, "minSize", 0, problems)?;
    let desired = written::count(item, "desiredCapacity", min.unwrap_or(DEFAULT_SIZE), problems)?;
    group.min = min.or(desired).unwrap_or(DEFAULT_SIZE);
    group.size = desired.unwrap_or(group.min);
    let max = written::count(item, "maxSize", DEFAULT_MAX.max(group.size), problems)?;
    group.has_assumed_sizes = written::has_variable(item, &["minSize", "maxSize"]);
    // EKS takes no maximum below 1.
    group.max = max.unwrap_or(group.size.max(is_managed.into()));
    aws::check_sizes(group)?;
    if !(group.min..=group.max).contains(&group.size) {
        let message = format!("desiredCapacity is {}, outside {} to {}", group.size, group.min, group.max);
        return Err(Error::at(&item.origin.key("desiredCapacity"), message));
    }
    Ok(())
}

fn set_types(group: &mut NodeGroup, item: &Fields<'_>) -> Result<()> {
    let distribution = object(item, "instancesDistribution")?;
    for (fields, key) in [(&distribution, "instanceTypes"), (item, "instanceTypes"), (item, "instanceType")] {
        match written::list(fields, key)? {
            Some(types) if types.iter().all(|name| name.value == "mixed") => continue,
            Some(types) => group.instance_types = types,
            None => group.set_unknown(Unknown::InstanceTypes, true),
        }
        return Ok(());
    }
    // eksctl asks EC2 which types match.
    group.set_unknown(Unknown::InstanceTypes, object(item, "instanceSelector")?.keys().next().is_some());
    Ok(())
}

fn unmanaged_tags(item: &Fields<'_>, cluster: &Cluster) -> Result<Vec<Tag>> {
    let own = Origin::default_from("a tag that eksctl adds");
    let mut tags =
        Vec::from_iter(cluster.name.map(|it| Tag::new(format!("kubernetes.io/cluster/{it}"), "owned", &own)));
    let policies = object(&object(item, "iam")?, "withAddonPolicies")?;
    if policies.parse::<Flag>("autoScaler")?.0 {
        let origin = policies.origin.key("autoScaler");
        tags.push(Tag::new(format!("{AUTOSCALER_TAG}enabled"), "true", &origin));
        tags.extend(cluster.name.map(|name| Tag::new(format!("{AUTOSCALER_TAG}{name}"), "owned", &origin)));
    }
    Ok(tags)
}

/// What `propagateASGTags` writes. It leaves out a taint's effect, so the autoscaler drops that tag.
fn propagated(boot: &Boot) -> impl Iterator<Item = Tag> {
    let labels = boot.labels.iter().map(|it| Tag::new(format!("{TEMPLATE_TAG}label/{}", it.key), it.value, &it.origin));
    let taints = boot.taints.iter().map(|Sourced { value: taint, origin }| {
        Tag::new(format!("{TEMPLATE_TAG}taint/{}", taint.key), taint.value, origin)
    });
    labels.chain(taints)
}

fn managed(group: &NodeGroup, item: &Fields<'_>, cluster: &Cluster, boot: &Boot, tags: Vec<Tag>) -> Result<Managed> {
    let listed = |it: &Sourced<_>| ManagedTaint { taint: it.value, has_value: true, origin: it.origin.clone() };
    let capacity_type = match object(item, "instanceMarketOptions")?.text("marketType") {
        Some(market) if market == "capacity-block" => "CAPACITY_BLOCK",
        _ if item.parse::<Flag>("spot")?.0 => "SPOT",
        _ => "ON_DEMAND",
    };
    let has_open_value = boot.data.machine.computed_labels.iter().any(|key| *key != CLUSTER_NAME);
    let is_open = |fact: &Unknown| boot.hidden.contains(fact) || (*fact == Unknown::Labels && has_open_value);
    Ok(Managed {
        name: group.name,
        origin: group.origin.clone(),
        labels: boot.labels.clone(),
        taints: boot.taints.iter().map(listed).collect(),
        tags,
        // The size is in the launch template that eksctl makes.
        disk_gib: None,
        ami_type: Some(if boot.has_image { "CUSTOM".into() } else { Sym::default() }),
        capacity_type: Some(capacity_type.into()),
        version: Some(cluster.version.unwrap_or_default()),
        unknown: [Unknown::Labels, Unknown::Taints].into_iter().filter(is_open).collect(),
    })
}
