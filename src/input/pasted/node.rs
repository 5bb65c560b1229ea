//! `kubectl describe node`.

use serde_json::{Value, json};

use super::outline::{Outline, time, without_nulls};
use super::pod::owners;
use crate::model::pod::MIRROR;
use crate::model::taint::Taint;

/// None for another kind, and for a node from which its labels, taints or resources were cut out.
pub(super) fn read(node: &Outline<'_>) -> Option<Value> {
    for heading in ["Labels", "Taints", "Allocatable"] {
        node.get(heading)?;
    }
    let taint = |line: &str| {
        let taint = Taint::parse(line).ok()?;
        Some(json!({"key": taint.key, "value": taint.value, "effect": taint.effect.name()}))
    };
    Some(without_nulls(json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name(node)?,
            "creationTimestamp": node.text("CreationTimestamp").and_then(time),
            "labels": node.labels("Labels"),
            "annotations": node.pairs("Annotations"),
        },
        "spec": {
            "providerID": node.text("ProviderID"),
            "unschedulable": node.text("Unschedulable") == Some("true"),
            "taints": node.list("Taints").into_iter().map(taint).collect::<Option<Vec<_>>>()?,
        },
        "status": {
            "capacity": node.pairs("Capacity"),
            "allocatable": node.pairs("Allocatable"),
            "conditions": node.list("Conditions").into_iter().filter_map(readiness).collect::<Vec<_>>(),
            "nodeInfo": {"kubeletVersion": node.under("System Info").text("Kubelet Version")},
        },
    })))
}

pub(super) fn name<'a>(node: &Outline<'a>) -> Option<&'a str> {
    let hostname = || node.list("Labels").into_iter().find_map(|label| label.strip_prefix("kubernetes.io/hostname="));
    node.text("Name").or_else(hostname)
}

/// The row has the type, the status, and then two times of six words each.
fn readiness(row: &str) -> Option<Value> {
    let words: Vec<&str> = row.split_whitespace().collect();
    let ["Ready", status, ..] = words[..] else { return None };
    let at = |first: usize| time(&words.get(first..first + 6)?.join(" "));
    Some(json!({"type": "Ready", "status": status, "lastHeartbeatTime": at(2), "lastTransitionTime": at(8)}))
}

/// The pods in its table. They take up its room, so a node without them would seem to fit anything.
pub(super) fn pods(node: &Outline<'_>) -> Vec<Value> {
    let name = name(node).unwrap_or_default();
    let mut pods: Vec<Value> = node.list("Non-terminated Pods").into_iter().filter_map(|row| pod(row, name)).collect();
    // The table has no column for GPUs and the like, so their total goes to one pod.
    let is_daemon = |pod: &Value| pod["metadata"]["ownerReferences"][0]["kind"] == "DaemonSet";
    if let Some(user) =
        pods.iter_mut().min_by_key(|pod| (is_daemon(pod), pod["metadata"]["namespace"] == "kube-system"))
    {
        for row in node.list("Allocated resources") {
            if let [resource, amount, ..] = row.split_whitespace().collect::<Vec<_>>()[..]
                && resource.contains('/')
                && amount.parse::<u32>().is_ok_and(|amount| amount > 0)
            {
                user["spec"]["containers"][0]["resources"]["requests"][resource] = amount.into();
            }
        }
    }
    pods
}

/// `NAMESPACE NAME 100m (1%) 500m (8%) 50Mi (0%) 250Mi (0%) AGE`
fn pod(row: &str, node: &str) -> Option<Value> {
    let words: Vec<&str> = row.split_whitespace().collect();
    let [namespace, name, cpu, share, _, _, memory, ..] = words[..] else { return None };
    if !share.ends_with("%)") {
        return None;
    }
    let mut metadata = json!({"name": name, "namespace": namespace});
    let (parent, suffix) = name.rsplit_once('-').unwrap_or((name, ""));
    let is_generated = |part: &str| part.bytes().all(|byte| b"bcdfghjklmnpqrstvwxz0123456789".contains(&byte));
    let hash = parent.rsplit_once('-').map(|(_, hash)| hash).filter(|hash| hash.len() > 5 && is_generated(hash));
    if name.ends_with(node) {
        metadata["annotations"] = json!({MIRROR: "true"});
    } else if suffix.len() < 5 && suffix.parse::<u32>().is_ok() {
        metadata["ownerReferences"] = owners("StatefulSet", parent);
    } else if let Some(hash) = hash {
        metadata["ownerReferences"] = owners("ReplicaSet", parent);
        metadata["labels"] = json!({"pod-template-hash": hash});
    } else if suffix.len() == 5 && is_generated(suffix) {
        metadata["ownerReferences"] = owners("DaemonSet", parent);
    }
    let container = json!({"name": "all", "resources": {"requests": {"cpu": cpu, "memory": memory}}});
    // It runs here, so it tolerates whatever the node has.
    let spec = json!({"nodeName": node, "containers": [container], "tolerations": [{"operator": "Exists"}]});
    Some(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": {"phase": "Running"}}))
}
