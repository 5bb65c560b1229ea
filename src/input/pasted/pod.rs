//! `kubectl describe pod`. It does not print affinity, so the pod carries a gap.

use serde_json::{Value, json};

use super::outline::{Entry, Outline, time, without_nulls};
use crate::input::recordings::fact::UNNAMED_POD;
use crate::model::gap::{Cause, Gap, Subject};
use crate::model::workload::Kind;
use crate::source::Origin;

/// None for another kind, and for a pod from which its selector or its tolerations were cut out.
pub(super) fn read(pod: &Outline<'_>) -> Option<Value> {
    for heading in ["Node-Selectors", "Tolerations"] {
        pod.get(heading)?;
    }
    let containers = |heading| pod.under(heading).0.iter().map(container).collect::<Vec<_>>();
    let mut running = containers("Containers");
    if running.is_empty() {
        running.push(json!({"name": "main"}));
    }
    let phase = match pod.text("Status") {
        Some(phase @ ("Pending" | "Running" | "Succeeded" | "Failed")) => phase,
        _ if node(pod).is_some() => "Running",
        _ => "Pending",
    };
    let owner = pod.text("Controlled By").and_then(|owner| owner.split_once('/'));
    Some(without_nulls(json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": name(pod),
            "namespace": pod.text("Namespace"),
            // It has been through admission, as any object with a version has.
            "resourceVersion": "0",
            "labels": pod.labels("Labels"),
            "annotations": pod.pairs("Annotations"),
            "ownerReferences": owner.map(|(kind, name)| owners(kind, name)),
        },
        "spec": {
            "nodeName": node(pod),
            "priority": pod.text("Priority").and_then(|priority| priority.parse::<i32>().ok()),
            "priorityClassName": pod.text("Priority Class Name"),
            "containers": running,
            "initContainers": containers("Init Containers"),
            "overhead": pod.pairs("Overhead"),
            "volumes": pod.under("Volumes").0.iter().filter_map(volume).collect::<Vec<_>>(),
            "nodeSelector": pod.labels("Node-Selectors"),
            "tolerations": pod.list("Tolerations").into_iter().map(toleration).collect::<Vec<_>>(),
            "topologySpreadConstraints":
                pod.list("Topology Spread Constraints").into_iter().filter_map(spread).collect::<Vec<_>>(),
        },
        "status": {
            "phase": phase,
            "reason": pod.text("Reason"),
            "startTime": pod.text("Start Time").and_then(time),
            "nominatedNodeName": pod.text("NominatedNodeName"),
        },
    })))
}

/// About the pod itself, because `check` keeps a workload's gaps only where a group's verdict turns on them.
pub(super) fn omission(pod: &Outline<'_>, origin: &Origin) -> Gap {
    let name = format!("{}/{}", pod.text("Namespace").unwrap_or("default"), name(pod));
    Gap::at(origin, Cause::DescribedPod, Subject::Object { kind: "Pod".into(), name: name.into() })
}

/// People often paste only the end of a description.
pub(super) fn name<'a>(pod: &Outline<'a>) -> &'a str {
    pod.text("Name").unwrap_or(UNNAMED_POD)
}

/// Printed as `name/address`.
pub(super) fn node<'a>(pod: &Outline<'a>) -> Option<&'a str> {
    pod.text("Node")?.split('/').next().filter(|name| !name.is_empty())
}

pub(super) fn owners(kind: &str, name: &str) -> Value {
    // The description leaves out the API group, of which only this matters: whether it is Kubernetes' own.
    let is_built_in = kind == "Node" || Kind::BUILT_IN.contains(&Kind::named(kind));
    json!([{"apiVersion": if is_built_in { "v1" } else { "custom/v1" }, "kind": kind, "name": name, "controller": true}])
}

fn container(entry: &Entry<'_>) -> Value {
    let container = entry.outline();
    let ports = container.text("Host Port").or(container.text("Host Ports")).unwrap_or_default();
    let port = |text: &str| {
        let (number, protocol) = text.split_whitespace().next()?.split_once('/')?;
        Some(json!({"hostPort": number.parse::<u16>().ok()?, "protocol": protocol}))
    };
    json!({
        "name": entry.key,
        "image": container.text("Image"),
        "command": container.list("Command"),
        "args": container.list("Args"),
        "ports": ports.split(',').filter_map(port).collect::<Vec<_>>(),
        "resources": {"requests": container.pairs("Requests"), "limits": container.pairs("Limits")},
    })
}

/// Only the kinds that bear on scheduling or on eviction.
fn volume(entry: &Entry<'_>) -> Option<Value> {
    let volume = entry.outline();
    let (key, source) = match volume.text("Type")?.split(' ').next()? {
        "PersistentVolumeClaim" => ("persistentVolumeClaim", json!({"claimName": volume.text("ClaimName")?})),
        "EmptyDir" => ("emptyDir", json!({"medium": volume.text("Medium")})),
        "HostPath" => ("hostPath", json!({"path": volume.text("Path")})),
        _ => return None,
    };
    Some(json!({"name": entry.key, key: source}))
}

/// `key=value:Effect op=Exists for 300s`, where any part may be missing. An older kubectl prints no `op`.
fn toleration(line: &str) -> Value {
    let taint = line.split_whitespace().next().filter(|word| *word != "op=Exists").unwrap_or_default();
    let (pair, effect) = taint.split_once(':').map_or((taint, None), |(pair, effect)| (pair, Some(effect)));
    let (key, value) = pair.split_once('=').map_or((pair, None), |(key, value)| (key, Some(value)));
    let seconds = line.split_once(" for ").and_then(|(_, length)| length.trim_end_matches('s').parse::<i64>().ok());
    let operator = if value.is_some() { "Equal" } else { "Exists" };
    json!({"key": key, "operator": operator, "value": value, "effect": effect, "tolerationSeconds": seconds})
}

/// `zone:DoNotSchedule when max skew 1 is exceeded for selector app=web`. Other selectors fall under the pod's gap.
fn spread(line: &str) -> Option<Value> {
    let (head, selector) = line.split_once(" is exceeded for selector ")?;
    let (rule, skew) = head.split_once(" when max skew ")?;
    let (key, when) = rule.split_once(':')?;
    if selector.contains("!=") {
        return None;
    }
    let labels = selector.split(',').map(|pair| pair.split_once('=')).collect::<Option<Vec<_>>>()?;
    Some(json!({
        "topologyKey": key,
        "whenUnsatisfiable": when,
        "maxSkew": skew.parse::<u32>().ok()?,
        "labelSelector": {"matchLabels": labels.into_iter().collect::<Value>()},
    }))
}
