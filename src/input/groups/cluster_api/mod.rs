//! Cluster API's MachineDeployment, MachineSet and MachinePool, and the topology entries that make them.

mod templates;

use self::templates::{Infrastructure, Reference};
use super::document::DEFAULT_MAX;
use super::user_data::UserData;
use super::{aws, object, objects, sourced, tag_map, written};
use crate::model::group::{Exclusion, Format, Identity, NodeGroup, Provider, Scalable, Sourced, Unknown};
use crate::model::labels::Labels;
use crate::model::resources::Resource;
use crate::source::{Fields, Notice, Result, Sym};

const API_GROUP: &str = "cluster.x-k8s.io";
const MIN_SIZE: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size";
const MAX_SIZE: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size";

/// The labels that tie a resource to the topology entry that it was made from.
const TOPOLOGY_NAMES: [&str; 2] = ["topology.cluster.x-k8s.io/deployment-name", "topology.cluster.x-k8s.io/pool-name"];

pub enum Object {
    Groups(Vec<Entry>),
    Bootstrap(Reference, Box<UserData>),
    Infrastructure(Reference, Infrastructure),
}

/// A group, less what the objects that it refers to add.
pub struct Entry {
    group: NodeGroup,
    resource: Scalable,
    /// The labels that Cluster API copies to the node.
    synced: UserData,
    bootstrap: Option<Reference>,
    infrastructure: Option<Reference>,
    /// The cluster and the topology entry that this is, or was made from.
    topology: Option<(Sym, Sym)>,
    is_topology_entry: bool,
    problems: Vec<Notice>,
}

pub fn read(fields: &Fields<'_>) -> Result<Option<Object>> {
    let version = fields.text("apiVersion").unwrap_or_default();
    let Some(subgroup) = version.split('/').next().and_then(|group| group.strip_suffix(API_GROUP)) else {
        return Ok(None);
    };
    let (kind, metadata) = (fields.text("kind").unwrap_or_default(), object(fields, "metadata")?);
    let namespace = metadata.text("namespace").unwrap_or_else(|| "default".into());
    let this = Reference { kind, namespace, name: metadata.text("name").unwrap_or_default() };
    Ok(match (subgroup, kind.as_str()) {
        ("" | "exp.", "MachineDeployment" | "MachineSet" | "MachinePool") => {
            let is_owned = objects(&metadata, "ownerReferences")?
                .iter()
                .any(|owner| owner.text("kind").is_some_and(|kind| kind == "MachineDeployment"));
            // The autoscaler scales the owner instead.
            Some(Object::Groups(if is_owned { Vec::new() } else { vec![resource(fields, &metadata, this)?] }))
        }
        ("", "Cluster") => Some(Object::Groups(topology(fields, this)?)),
        ("bootstrap.", _) => templates::bootstrap(fields, kind)?.map(|data| Object::Bootstrap(this, Box::new(data))),
        ("infrastructure.", _) if kind.contains("Machine") => {
            Some(Object::Infrastructure(this, templates::infrastructure(fields, &metadata)?))
        }
        _ => None,
    })
}

fn resource(fields: &Fields<'_>, metadata: &Fields<'_>, this: Reference) -> Result<Entry> {
    let spec = object(fields, "spec")?;
    let template = object(&spec, "template")?;
    let machine = object(&template, "spec")?;
    let name = sourced(metadata, "name").unwrap_or_else(|| Sourced::new("unnamed".into(), &metadata.origin));
    let mut entry = Entry::new(name, metadata, &spec, &object(&template, "metadata")?, &machine)?;
    if this.name.is_empty() {
        entry.problems.push(Notice::at(&metadata.origin, format!("this {} has no metadata.name", this.kind)));
    }
    entry.group.asg_name = Some(format!("{}/{}/{}", this.kind, this.namespace, entry.group.name).into());
    entry.group.cluster.name = written::text(&spec, "clusterName").map(|name| name.value);
    entry.resource.owner = this.name;
    entry.resource.random_suffixes = usize::from(this.kind == "MachineDeployment");
    entry.bootstrap = Reference::read(&object(&object(&machine, "bootstrap")?, "configRef")?, this.namespace);
    entry.infrastructure = Reference::read(&object(&machine, "infrastructureRef")?, this.namespace);
    let labels = object(metadata, "labels")?;
    entry.topology = spec.text("clusterName").zip(TOPOLOGY_NAMES.iter().find_map(|key| labels.text(key)));
    let all = tag_map(metadata, "labels")?;
    let is_plain = all.iter().all(|label| !written::is_variable(&label.key) && !written::is_variable(&label.value));
    let cluster = written::text(&spec, "clusterName").or(written::text(&labels, "cluster.x-k8s.io/cluster-name"));
    entry.resource.identity = Identity {
        name: entry.group.name,
        namespace: written::text(metadata, "namespace").map(|name| name.value),
        cluster: cluster.map(|name| name.value),
        labels: is_plain.then(|| all.iter().map(|label| (label.key, label.value)).collect::<Labels>()),
    };
    Ok(entry)
}

/// The ClusterClass may patch any template, so how these machines boot stays unknown.
fn topology(cluster: &Fields<'_>, this: Reference) -> Result<Vec<Entry>> {
    let workers = object(&object(&object(cluster, "spec")?, "topology")?, "workers")?;
    let (own, mut entries) = (object(cluster, "metadata")?, Vec::new());
    for (list, kind, suffixes) in [("machineDeployments", "MachineDeployment", 2), ("machinePools", "MachinePool", 1)] {
        for item in objects(&workers, list)? {
            let name = sourced(&item, "name").unwrap_or_else(|| Sourced::new("unnamed".into(), &item.origin));
            let metadata = object(&item, "metadata")?;
            let mut entry = Entry::new(name, &metadata, &item, &metadata, &item)?;
            if !written::is_variable(&this.name) {
                entry.group.cluster.name = this.name.non_empty();
            }
            let stem = Sym::from(format!("{}-{}", this.name, entry.group.name));
            entry.group.asg_name = Some(format!("{kind}/{}/{stem}-", this.namespace).into());
            (entry.resource.owner, entry.resource.random_suffixes) = (stem, suffixes);
            (entry.topology, entry.is_topology_entry) = (Some((this.name, entry.group.name)), true);
            let [namespace, cluster] = ["namespace", "name"].map(|key| written::text(&own, key).map(|text| text.value));
            entry.resource.identity = Identity { name: entry.group.name, namespace, cluster, labels: None };
            entries.push(entry);
        }
    }
    Ok(entries)
}

/// Of a machine's labels, only those under these domains reach its node.
fn is_synced(key: &str) -> bool {
    let domain = key.split('/').next().unwrap_or_default();
    let is_under = |parent| domain.strip_suffix(parent).is_some_and(|sub: &str| sub.is_empty() || sub.ends_with('.'));
    domain == "node-role.kubernetes.io"
        || is_under("node-restriction.kubernetes.io")
        || is_under("node.cluster.x-k8s.io")
}

impl Entry {
    fn new(
        name: Sourced<Sym>,
        metadata: &Fields<'_>,
        spec: &Fields<'_>,
        machine_metadata: &Fields<'_>,
        machine: &Fields<'_>,
    ) -> Result<Self> {
        let (annotations, mut problems) = (object(metadata, "annotations")?, Vec::new());
        let min = written::count(&annotations, MIN_SIZE, 0, &mut problems)?;
        let max = written::count(&annotations, MAX_SIZE, DEFAULT_MAX.max(min.unwrap_or(0)), &mut problems)?;
        let max = max.filter(|max| *max > 0);
        let unset = max.and(min).unwrap_or(1);
        let size = written::count(spec, "replicas", unset, &mut problems)?.unwrap_or(unset);
        let mut group = NodeGroup {
            name: name.value,
            origin: name.origin,
            format: Format::ClusterApi,
            exclusion: max.is_none().then_some(Exclusion::NoSizeAnnotations),
            min: max.map_or(size, |_| min.unwrap_or(0)),
            max: max.unwrap_or(size),
            has_assumed_sizes: written::has_variable(&annotations, &[MIN_SIZE, MAX_SIZE]),
            size,
            ..NodeGroup::default()
        };
        aws::check_sizes(&group)?;
        let domains = if machine.has("failureDomain") { (machine, "failureDomain") } else { (spec, "failureDomains") };
        aws::set_zones(&mut group, written::list(domains.0, domains.1)?);

        let mut synced = UserData::default();
        synced.machine.labels = written::labels(machine_metadata, "labels", &mut synced)?;
        synced.machine.labels.retain(|label| is_synced(&label.key));
        synced.machine.computed_labels.retain(|key| is_synced(key));
        let is_paused = annotations.has("cluster.x-k8s.io/paused");
        let mut annotations = tag_map(metadata, "annotations")?;
        annotations.retain(|one| one.key.contains("cluster-autoscaler") || one.key.contains("autoscaling-options-"));
        let resource = Scalable {
            annotations,
            taints: templates::taints(machine)?,
            is_paused,
            lacks_maximum: max.is_none() && min.is_some_and(|min| min > 0),
            ..Scalable::default()
        };
        let (bootstrap, infrastructure, topology) = (None, None, None);
        Ok(Self { group, resource, synced, bootstrap, infrastructure, topology, is_topology_entry: false, problems })
    }

    fn complete(&self, all: &[&Object], warnings: &mut Vec<Notice>) -> NodeGroup {
        let (mut group, mut resource) = (self.group.clone(), self.resource.clone());
        let (mut data, mut infrastructure) = (None, None);
        for object in all {
            match object {
                Object::Bootstrap(this, found) if self.bootstrap == Some(*this) => data = Some(&**found),
                Object::Infrastructure(this, found) if self.infrastructure == Some(*this) => {
                    infrastructure = Some(found)
                }
                _ => {}
            }
        }
        warnings.extend(self.problems.iter().chain(data.iter().flat_map(|data| &data.problems)).cloned());
        // A cloud's own managed pool has labels and taints in fields of its own.
        let is_managed = self.infrastructure.is_some_and(|it| it.kind.contains("Managed"));
        for fact in [Unknown::Labels, Unknown::Taints] {
            let is_open = data.is_none_or(|data| data.unknown.contains(&fact)) || self.synced.unknown.contains(&fact);
            group.set_unknown(fact, is_managed || is_open);
        }
        match data {
            Some(data) => group.machine = data.machine.clone(),
            None => group.machine.unclear.push(Resource::Pods),
        }
        group.machine.labels.extend_from_slice(&self.synced.machine.labels);
        group.machine.computed_labels.extend(&self.synced.machine.computed_labels);
        group.machine.taints.extend_from_slice(&resource.taints);
        if let Some(infrastructure) = infrastructure {
            group.instance_types.extend(infrastructure.instance_type.clone());
            resource.status.clone_from(&infrastructure.status);
            if let Some(setting) = &infrastructure.cpu_options {
                group.machine.unmodelled.push(setting.clone());
                group.machine.unclear.push(Resource::Cpu);
            }
        }
        let others = all.iter().flat_map(|object| object.entries()).map(|entry| &entry.resource);
        resource.others_without_maximum = others.filter(|it| it.lacks_maximum).map(|it| it.identity.clone()).collect();
        group.set_unknown(Unknown::InstanceTypes, group.instance_types.is_empty());
        group.set_unknown(Unknown::Tags, written::hides_tags(&resource.annotations));
        resource.annotations.retain(|annotation| !written::is_variable(&annotation.value));
        group.provider = Provider::ClusterApi(Box::new(resource));
        group
    }
}

impl Object {
    fn entries(&self) -> &[Entry] {
        if let Self::Groups(entries) = self { entries } else { &[] }
    }

    /// A topology entry gives way to the resource that was made from it.
    pub fn groups(&self, all: &[&Self], warnings: &mut Vec<Notice>) -> Vec<NodeGroup> {
        let is_made = |entry: &Entry| {
            let mut others = all.iter().flat_map(|object| object.entries());
            entry.is_topology_entry && others.any(|other| !other.is_topology_entry && other.topology == entry.topology)
        };
        self.entries().iter().filter(|entry| !is_made(entry)).map(|entry| entry.complete(all, warnings)).collect()
    }
}
