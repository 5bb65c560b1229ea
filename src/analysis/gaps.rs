//! What a world lacks in a way that changes answers.

use crate::autoscaler::{Group, World};
use crate::cluster::Binding;
use crate::model::gap::{Cause, Gap, Subject, Supply};
use crate::model::group::{NodeGroup, Unknown};
use crate::model::labels::INSTANCE_TYPE;
use crate::model::resources::Resource;
use crate::model::workload::{Id, Kind};
use crate::settings::Expander;
use crate::settings::version::Change;
use crate::settings::version::Version;

/// Those that bear on every verdict.
pub fn of_cluster(world: &World) -> Vec<Gap> {
    let (cluster, settings, mut gaps) = (&world.cluster, &world.settings, Vec::new());
    let other = |what: &str| Subject::Other(what.to_owned());
    if settings.up.expanders.contains(&Expander::Priority) && settings.priorities.is_none() {
        gaps.push(Gap::new(Cause::NoPriorities, other("the priority expander")));
    }
    if settings.version.is_newer_than_known() {
        let cause = Cause::NewerAutoscaler { newest_minor: Version::NEWEST.minor() };
        gaps.push(Gap::new(cause, other(&format!("autoscaler {}", settings.version))));
    }
    gaps.extend(
        settings.unmodelled.iter().map(|flag| Gap::at(&flag.origin, Cause::UnmodelledFlag, other(&flag.value))),
    );
    for (_, workload) in cluster.workloads() {
        if workload.implied && workload.spec.kind == Kind::DaemonSet && !world.groups.values().is_empty() {
            let subject =
                Subject::Object { kind: Kind::DaemonSet.name().into(), name: workload.spec.id.to_string().into() };
            gaps.push(Gap::new(Cause::OnlyDaemonPods, subject));
        }
    }
    for (_, class) in cluster.classes().filter(|(_, class)| class.spec.is_priority_assumed) {
        let name = class.spec.priority_class.unwrap_or_default();
        let subject = Subject::Object { kind: "PriorityClass".into(), name };
        gaps.push(Gap::at(&class.spec.spec_origin("priorityClassName"), Cause::NoPriorityClass, subject));
    }
    for group in world.groups.values().iter().filter(|group| group.discovered && group.is_kubernetes) {
        let NodeGroup { min, max, has_assumed_sizes, ref origin, .. } = *group.definition;
        // A flag may have told them.
        if has_assumed_sizes && (group.min, group.max) == (min, max) {
            gaps.push(Gap::at(origin, Cause::AssumedSizes { min, max }, Subject::Group(group.name)));
        }
    }
    let selects_namespaces = cluster.classes().find(|(_, class)| {
        let terms = class.spec.affinity.iter().chain(&class.spec.anti_affinity);
        let mut clauses = terms.flat_map(|term| &term.pods.namespace_selector).flat_map(|selector| &selector.0);
        clauses.any(|clause| clause.key != "kubernetes.io/metadata.name")
    });
    if !cluster.topology().knows_namespaces()
        && let Some((_, class)) = selects_namespaces
    {
        gaps.push(Gap::at(&class.spec.spec_origin("affinity"), Cause::NoNamespaces, other("a namespaceSelector")));
    }
    let pods =
        cluster.pods().filter(|(_, pod)| pod.is_active() && matches!(pod.binding, Binding::Elsewhere(_))).count();
    if pods > 0 {
        gaps.push(Gap::new(Cause::NoNodes { pods }, other("the cluster's nodes")));
    }
    gaps
}

/// What no verdict on a workload can be sure of. `check` has the judge say which of these matter.
pub fn of_workloads(world: &World) -> Vec<Gap> {
    let (cluster, mut gaps) = (&world.cluster, Vec::new());
    for (_, class) in
        cluster.classes().filter(|(_, class)| !class.spec.gaps.is_empty() || !class.spec.devices.is_empty())
    {
        let subject = match class.workload {
            Some(id) => {
                let top = &cluster.workload(cluster.workload(id).top).spec;
                Subject::Workload(top.kind, top.id)
            }
            None => {
                let name = class.spec.bare_name.unwrap_or_default();
                Subject::Workload(Kind::Pod, Id { namespace: class.spec.namespace, name })
            }
        };
        if let Some(request) = class.spec.devices.iter().find(|request| request.extended.is_none()) {
            if !world.settings.has(Change::DynamicResources) {
                gaps.push(Gap::at(&request.origins[0], Cause::ResourceClaims, subject.clone()));
            } else if cluster.nodes().all(|state| state.node.devices.is_empty()) {
                gaps.push(Gap::at(&request.origins[0], Cause::Devices, subject.clone()));
            }
        }
        gaps.extend(class.spec.gaps.iter().map(|(cause, origin)| Gap::at(origin, *cause, subject.clone())));
    }
    gaps
}

/// For a command that takes each group as the input shows it, whatever the pods ask of it.
pub fn of_groups(world: &World) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for group in world.groups.values().iter().filter(|group| group.is_kubernetes) {
        let definition = &group.definition;
        let gap = |cause| Gap::at(&definition.origin, cause, Subject::Group(group.name));
        let facts = definition.unknown.iter().map(|fact: &Unknown| Cause::GroupFact(*fact, Supply::of(definition)));
        gaps.extend(facts.map(gap));
        if group.cloud_template.is_ok() {
            gaps.extend(unlisted_types(group).map(gap));
        }
        for setting in &definition.machine.unmodelled {
            gaps.push(Gap::at(&setting.origin, Cause::NodeSetting(setting.value), Subject::Group(group.name)));
        }
        for setting in &definition.machine.hindrances {
            gaps.push(Gap::at(&setting.origin, Cause::Hindrance(setting.value), Subject::Group(group.name)));
        }
        gaps.extend(of_size_unit(group));
    }
    gaps
}

/// The instance types that the group names and whose size we do not know.
pub fn unlisted_types(group: &Group) -> impl Iterator<Item = Cause> {
    // A setting may leave the cpu of a listed type in doubt too, but then its capacity is known.
    let unsized_nodes = group
        .real
        .iter()
        .filter(|node| node.doubts.resources.contains(&Resource::Cpu) && node.capacity.get(Resource::Cpu) == 0);
    let catalogue = group.provider().catalogue();
    unsized_nodes.filter_map(move |node| Some(Cause::InstanceType(node.labels.get(*INSTANCE_TYPE)?, catalogue)))
}

/// Why the group may not get the nodes that the autoscaler asks for. `check` has a rule for each instead, and
/// `simulate` plays out the first two.
pub fn of_launches(group: &Group) -> Vec<Gap> {
    let (definition, mut gaps) = (&group.definition, Vec::new());
    let subject = Subject::Group(group.name);
    for label in definition.refused_labels() {
        gaps.push(Gap::at(&label.origin, Cause::RefusedLabel(label.key), subject.clone()));
    }
    if let Some(origin) = &definition.launch_suspended {
        gaps.push(Gap::at(origin, Cause::LaunchSuspended, subject));
    }
    gaps.extend(of_size_unit(group));
    gaps
}

fn of_size_unit(group: &Group) -> Option<Gap> {
    Some(Gap::at(&group.definition.size_unit.as_ref()?.origin, Cause::SizeUnit, Subject::Group(group.name)))
}
