//! Bottlerocket's TOML settings.

use toml::{Table, Value};

use super::UserData;
use super::kubelet::{self, Reservation};
use crate::model::group::Bootstrap;
use crate::model::resources::{NVIDIA_GPU, Resource};
use crate::source::Origin;

pub fn is_settings(text: &str) -> bool {
    let opens_settings = |line: &str| line.trim_start().trim_start_matches(['[', '"']).starts_with("settings");
    !text.starts_with("#!") && !text.starts_with("#cloud-") && text.lines().any(opens_settings)
}

pub fn read(text: &str, origin: &Origin, data: &mut UserData) {
    let Ok(all) = text.parse::<Table>() else {
        return data.give_up(origin, "is not valid TOML");
    };
    // Bottlerocket also runs ECS.
    if all.get("settings").is_some_and(|settings| settings.get("kubernetes").is_some()) {
        data.machine.bootstrap = Some(Bootstrap::Bottlerocket);
    }
    if let Some(settings) = all.get("settings") {
        apply(settings, origin, data);
    }
}

/// Takes what is under `settings`.
pub fn apply(settings: &Value, origin: &Origin, data: &mut UserData) {
    if let Some(kubernetes) = settings.get("kubernetes") {
        apply_kubernetes(kubernetes, origin, data);
    }
    let nvidia = settings.get("kubelet-device-plugins").and_then(|plugins| plugins.get("nvidia"));
    for key in ["device-sharing-strategy", "device-partitioning-strategy"] {
        if nvidia.and_then(|nvidia| nvidia.get(key)?.as_str()).is_some_and(|strategy| strategy != "none") {
            let changed = [*NVIDIA_GPU, Resource::named("nvidia.com/gpu.shared")];
            data.machine.leave_unmodelled(key, &origin.within(key), &changed);
        }
    }
    if settings.get("bootstrap-commands").is_some_and(|commands| commands.to_string().contains("ephemeral-storage")) {
        data.machine.unclear.push(Resource::EphemeralStorage);
    }
    for key in ["kernel", "boot"] {
        // As TOML, a kernel parameter reads `hugepages = [...]`.
        let text = settings.get(key).map(|table| table.to_string().replace(" =", "="));
        kubelet::note_huge_pages(&text.unwrap_or_default(), origin, data);
    }
}

fn apply_kubernetes(settings: &Value, origin: &Origin, data: &mut UserData) {
    let entries = |key: &str| settings.get(key).and_then(Value::as_table).into_iter().flatten();
    let place = |key: &str| origin.within(format!("settings.kubernetes.{key}"));

    for (key, value) in entries("node-labels") {
        match scalar(value) {
            Some(value) => kubelet::add_label(key, &value, &place("node-labels"), data),
            None => data.give_up(origin, "has a label key with a dot and no quotes"),
        }
    }
    for (key, value) in entries("node-taints") {
        for one in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            kubelet::add_taint(&format!("{key}={}", scalar(one).unwrap_or_default()), &place("node-taints"), data);
        }
    }
    if let Some(limit) = settings.get("max-pods") {
        kubelet::set_max_pods(&scalar(limit).unwrap_or_default(), &place("max-pods"), data);
    }
    for (key, reservation) in [("kube-reserved", Reservation::Kube), ("system-reserved", Reservation::System)] {
        for (name, amount) in entries(key) {
            kubelet::reserve(reservation, name, &scalar(amount).unwrap_or_default(), data);
        }
    }
    for (signal, amount) in entries("eviction-hard") {
        kubelet::set_threshold(signal, &scalar(amount).unwrap_or_default(), data);
    }
    if let Some(policy) = settings.get("topology-manager-policy").and_then(scalar) {
        data.machine.set_topology_policy(&policy, &place("topology-manager-policy"));
    }
    if let Some(cpus) = settings.get("reserved-cpus").and_then(scalar) {
        kubelet::reserve_cpus(&cpus, data);
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Integer(number) => Some(number.to_string()),
        Value::Boolean(flag) => Some(flag.to_string()),
        _ => None,
    }
}
