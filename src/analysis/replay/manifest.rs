//! Model objects → documents. The model holds no environment values or secrets, so none can be written.

use serde_json::{Map, Value, json};

use crate::autoscaler::Group;
use crate::model::group::{TEMPLATE_TAG, Unknown};
use crate::model::labels::Labels;
use crate::model::node::Node;
use crate::model::pod::{PodClass, PodTerm, Spread};
use crate::model::resources::{MIB, Resource, Resources};
use crate::model::selector::{NodeTerm, Requirement, Selector};
use crate::model::storage::VolumeSource;
use crate::model::workload::Id;
use crate::source::Sym;

/// Indented JSON, which is YAML too, without its empty members.
pub fn list(items: Vec<Value>) -> String {
    let mut list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    list["items"].as_array_mut().into_iter().flatten().for_each(prune);
    format!("{list:#}\n")
}

fn prune(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(members) => members.retain(|key, member| {
            prune(member);
            // An empty selector matches everything, and a missing one nothing.
            let is_significant = ["labelSelector", "namespaceSelector", "emptyDir"].contains(&&**key);
            let is_empty =
                member.as_array().is_some_and(Vec::is_empty) || member.as_object().is_some_and(Map::is_empty);
            !member.is_null() && (is_significant || !is_empty)
        }),
        _ => {}
    }
}

fn amounts(resources: &Resources) -> Map<String, Value> {
    let exact = |resource: Resource, amount: i64| match resource {
        Resource::Cpu => format!("{amount}m"),
        Resource::Memory | Resource::EphemeralStorage if amount % MIB == 0 => format!("{}Mi", amount / MIB),
        _ => amount.to_string(),
    };
    resources
        .iter()
        .filter(|(_, amount)| *amount > 0)
        .map(|(resource, amount)| (resource.name().to_owned(), exact(resource, amount).into()))
        .collect()
}

fn container(requests: &Resources, ports: Vec<Value>) -> Value {
    let mut requests = amounts(requests);
    requests.remove("pods");
    json!({"name": "main", "image": "recorded", "resources": {"requests": requests}, "ports": ports})
}

fn expressions(all: &[Requirement]) -> Vec<Value> {
    all.iter()
        .map(|one| json!({"key": one.key, "operator": format!("{:?}", one.operator), "values": one.values.0}))
        .collect()
}

fn node_term(term: &NodeTerm) -> Value {
    json!({"matchExpressions": expressions(&term.match_expressions), "matchFields": expressions(&term.match_fields)})
}

fn selector(selector: &Option<Selector>) -> Option<Value> {
    selector.as_ref().map(|selector| json!({"matchExpressions": expressions(&selector.0)}))
}

fn pod_term(term: &PodTerm) -> Value {
    let pods = &term.pods;
    json!({
        "topologyKey": term.topology_key,
        "labelSelector": selector(&pods.selector),
        "namespaces": pods.namespaces,
        "namespaceSelector": selector(&pods.namespace_selector),
    })
}

fn spread(spread: &Spread) -> Value {
    let policy = |is_honored| if is_honored { "Honor" } else { "Ignore" };
    json!({
        "topologyKey": spread.term.topology_key,
        "labelSelector": selector(&spread.term.pods.selector),
        "maxSkew": spread.max_skew,
        "minDomains": Some(spread.min_domains).filter(|domains| *domains > 1),
        "whenUnsatisfiable": if spread.required { "DoNotSchedule" } else { "ScheduleAnyway" },
        "nodeAffinityPolicy": policy(spread.honor_affinity),
        "nodeTaintsPolicy": policy(spread.honor_taints),
    })
}

/// A DaemonSet without `replicas`. Every other controller becomes a Deployment, which can be scaled.
pub fn workload(id: Id, class: &PodClass, replicas: Option<u32>) -> Value {
    const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
    const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
    let port = |port: &crate::model::pod::HostPort| json!({"containerPort": port.port, "hostPort": port.port, "hostIP": port.ip, "protocol": format!("{:?}", port.protocol).to_uppercase()});
    let toleration = |one: &crate::model::taint::Toleration| {
        json!({
            "key": one.key.non_empty(),
            "operator": format!("{:?}", one.operator),
            "value": one.value.non_empty(),
            "effect": one.effect.map(|effect| effect.name()),
            "tolerationSeconds": one.toleration_seconds.map(|seconds| seconds.0),
        })
    };
    let volumes = class.volumes.iter().filter_map(|volume| match volume.source {
        VolumeSource::EmptyDir { in_memory } => {
            Some(json!({"name": volume.name, "emptyDir": {"medium": in_memory.then_some("Memory")}}))
        }
        VolumeSource::HostPath => Some(json!({"name": volume.name, "hostPath": {"path": "/"}})),
        _ => None,
    });
    let pod_affinity = |required: &[PodTerm], sign: i32| {
        let preferred = class.preferred_pods.iter().filter(|(weight, _)| weight.signum() == sign);
        let preferred: Vec<Value> = preferred
            .map(|(weight, term)| json!({"weight": weight.abs(), "podAffinityTerm": pod_term(term)}))
            .collect();
        json!({REQUIRED: Vec::from_iter(required.iter().map(pod_term)), PREFERRED: preferred})
    };
    let terms = class.placement.affinity.iter().flat_map(|affinity| affinity.terms.iter()).map(node_term);
    let preferences =
        class.preferred_nodes.iter().map(|(weight, term)| json!({"weight": weight, "preference": node_term(term)}));
    let spec = json!({
        "containers": [container(&class.requests, class.ports.iter().map(port).collect())],
        "nodeSelector": class.placement.selector,
        "affinity": {
            "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": Vec::from_iter(terms)}, PREFERRED: Vec::from_iter(preferences)},
            "podAffinity": pod_affinity(&class.affinity, 1),
            "podAntiAffinity": pod_affinity(&class.anti_affinity, -1),
        },
        "tolerations": Vec::from_iter(class.tolerations.iter().map(toleration)),
        "topologySpreadConstraints": Vec::from_iter(class.spread.iter().map(spread)),
        "volumes": Vec::from_iter(volumes),
        "priority": Some(class.priority).filter(|priority| *priority != 0),
        "priorityClassName": class.priority_class.filter(|name| name.starts_with("system-")),
        "preemptionPolicy": class.never_preempts.then_some("Never"),
        "terminationGracePeriodSeconds": class.grace_period,
    });
    let mut annotations = autoscaler_only(&class.annotations);
    if class.owner.is_none() && annotations.text(crate::model::pod::SAFE_TO_EVICT).is_none() {
        // As a pod with no controller does, it keeps its node.
        annotations.set(crate::model::pod::SAFE_TO_EVICT.into(), "false".into());
    }
    json!({
        "apiVersion": "apps/v1",
        "kind": if replicas.is_some() { "Deployment" } else { "DaemonSet" },
        "metadata": {"namespace": id.namespace, "name": id.name},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": class.labels},
            "template": {"metadata": {"labels": class.labels, "annotations": annotations}, "spec": spec},
        },
    })
}

fn autoscaler_only(annotations: &Labels) -> Labels {
    annotations.iter().filter(|(key, _)| key.starts_with("cluster-autoscaler.kubernetes.io/")).collect()
}

/// A pod that stands for those on a node that were not recorded.
pub fn filler(node: Sym, requests: &Resources) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": "unrecorded", "name": format!("pods-on-{node}")},
        "spec": {"nodeName": node, "containers": [container(requests, Vec::new())], "tolerations": [{"operator": "Exists"}]},
    })
}

pub fn node(node: &Node, group: Option<Sym>) -> Value {
    let mut labels = node.labels.clone();
    group.into_iter().for_each(|group| labels.set("fromzero/group".into(), group));
    let taints = node
        .taints
        .iter()
        .map(|taint| json!({"key": taint.key, "value": taint.value.non_empty(), "effect": taint.effect.name()}));
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": node.name, "labels": labels, "annotations": autoscaler_only(&node.annotations)},
        "spec": {"taints": Vec::from_iter(taints)},
        "status": {"capacity": amounts(&node.capacity), "allocatable": amounts(&node.allocatable)},
    })
}

/// Labels that every node gets from its instance type and zone.
fn is_well_known(key: &str) -> bool {
    const PREFIXES: &[&str] = &[
        "kubernetes.io/",
        "beta.kubernetes.io/",
        "failure-domain.beta.",
        "topology.",
        "node.kubernetes.io/instance-type",
    ];
    PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// A `kind: NodeGroup` document. `real` is one of its nodes.
pub fn group(group: &Group, real: &Node, (min, max): (u32, u32), size: u32) -> String {
    let definition = &group.definition;
    let own = |node: &Node| node.labels.iter().filter(|(key, _)| !is_well_known(key)).collect::<Labels>();
    let mut tags: Labels = definition
        .tags
        .iter()
        .filter_map(|tag| Some((tag.key.as_str().strip_prefix(TEMPLATE_TAG)?, tag.value)))
        .collect();
    // What the autoscaler learns of a managed group from its provider has to become tags.
    if let Some(template) =
        group.cloud_template.as_ref().ok().filter(|_| definition.managed.is_some() || definition.gke.is_some())
    {
        own(template).iter().for_each(|(key, value)| tags.set(format!("label/{key}").into(), value));
        for taint in template.taints.iter().filter(|taint| taint.effect.blocks_scheduling()) {
            tags.set(format!("taint/{}", taint.key).into(), format!("{}:{}", taint.value, taint.effect.name()).into());
        }
        for tag in definition.managed.iter().flat_map(|managed| &managed.tags) {
            let key = tag.key.as_str().strip_prefix(TEMPLATE_TAG).filter(|key| key.starts_with("resources/"));
            key.into_iter().for_each(|key| tags.set(key.into(), tag.value));
        }
    }
    let map = |labels: &Labels| match labels.is_empty() {
        true => " {}".to_owned(),
        false => labels.iter().map(|(key, value)| format!("\n  {}: {}", json!(key), json!(value))).collect(),
    };
    let values = |all: &[crate::model::group::Sourced<Sym>]| json!(Vec::from_iter(all.iter().map(|one| one.value)));
    let mut lines = vec![
        "kind: NodeGroup".to_owned(),
        format!("name: {}", json!(group.name)),
        format!("instanceTypes: {}", values(&definition.instance_types)),
        format!("zones: {}", values(&definition.zones)),
        format!("min: {}\nmax: {}\nsize: {size}", min.min(size), max.max(size)),
        "# What the autoscaler sees, such as label/team: data".to_owned(),
        format!("tags:{}", map(&tags)),
        format!(
            "# What real nodes have{}",
            if real.doubts.labels && definition.is_unknown(Unknown::Labels) {
                "; the input did not tell all of it"
            } else {
                ""
            }
        ),
        format!("labels:{}", map(&own(real))),
        format!("taints: {}", json!(Vec::from_iter(real.taints.iter().map(ToString::to_string)))),
    ];
    lines.extend(
        Some(real.allocatable.get(Resource::Pods)).filter(|pods| *pods > 0).map(|pods| format!("maxPods: {pods}")),
    );
    lines.extend(definition.machine.disk_gib.as_ref().map(|disk| format!("diskGiB: {}", disk.value)));
    lines.join("\n") + "\n"
}
