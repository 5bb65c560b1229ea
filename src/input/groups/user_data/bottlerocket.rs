//! Bottlerocket's TOML settings.

use toml::{Table, Value};

use super::UserData;
use super::kubelet::{self, Reservation};
use crate::model::group::Bootstrap;
use crate::model::resources::Resource;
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
    let Some(settings) = all.get("settings").and_then(|settings| settings.get("kubernetes")) else { return };
    data.machine.bootstrap = Some(Bootstrap::Bottlerocket);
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
    if text.contains("ephemeral-storage") && text.contains("bootstrap-commands") {
        data.machine.unclear.push(Resource::EphemeralStorage);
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
