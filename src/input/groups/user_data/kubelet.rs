//! The kubelet settings that shape a node, however they are passed.

use super::UserData;
use super::shell::UNKNOWN;
use crate::input::groups::objects;
use crate::model::group::{Sourced, Tag, Threshold, Unknown, kubelet_refuses};
use crate::model::labels::{is_name, is_qualified_name};
use crate::model::quantity::Quantity;
use crate::model::resources::Resource;
use crate::model::taint::Taint;
use crate::source::lenient::Pairs;
use crate::source::{Fields, Notice, Origin, Result};

pub const RESERVABLE: [Resource; 3] = [Resource::Cpu, Resource::Memory, Resource::EphemeralStorage];

const ROOT_DIR: &str = "/var/lib/kubelet";

#[derive(Clone, Copy)]
pub enum Reservation {
    Kube,
    System,
}

/// Repeated `--node-labels` add up. Of the other flags, the last one counts.
pub fn apply_flags(words: &[String], origin: &Origin, data: &mut UserData) {
    let mut words = words.iter().map(|word| word.replace(['"', '\''], "")).peekable();
    while let Some(word) = words.next() {
        let (flag, value) = match word.split_once('=') {
            Some((flag, value)) => (flag, value.to_owned()),
            None if word.starts_with("--") => {
                (&*word, words.next_if(|next| !next.starts_with("--")).unwrap_or_default())
            }
            None => (&*word, String::new()),
        };
        let items = || value.split(',').map(str::trim).filter(|item| !item.is_empty());
        let pairs = |separator| items().map(move |item| item.split_once(separator).unwrap_or((item, "")));
        let origin = || origin.within(flag);
        match flag {
            "--node-labels" => pairs('=').for_each(|(key, value)| add_label(key, value, &origin(), data)),
            "--register-with-taints" => {
                data.machine.taints.clear();
                items().for_each(|taint| add_taint(taint, &origin(), data));
            }
            "--max-pods" => set_max_pods(&value, &origin(), data),
            "--kube-reserved" => {
                // The flag replaces the image's whole map, so what it leaves out is not reserved.
                data.machine.kube_reserved = RESERVABLE.into_iter().map(|resource| (resource, 0)).collect();
                pairs('=').for_each(|(name, amount)| reserve(Reservation::Kube, name, amount, data));
            }
            "--system-reserved" => {
                pairs('=').for_each(|(name, amount)| reserve(Reservation::System, name, amount, data))
            }
            "--eviction-hard" => {
                data.machine.memory_threshold = Some(Threshold::Bytes(0));
                data.machine.disk_threshold = Some(Threshold::Bytes(0));
                pairs('<').for_each(|(signal, amount)| set_threshold(signal, amount, data));
            }
            "--reserved-cpus" => reserve_cpus(&value, data),
            "--topology-manager-policy" => data.machine.set_topology_policy(&value, &origin()),
            "--pods-per-core" => set_pods_per_core(&value, &origin(), data),
            "--root-dir" | "--local-storage-capacity-isolation" if !["true", ROOT_DIR].contains(&&*value) => {
                data.machine.leave_unmodelled(flag, &origin(), &[Resource::EphemeralStorage]);
            }
            "--experimental-allocatable-ignore-eviction" if value != "false" => ignore_eviction(flag, &origin(), data),
            _ if flag.contains(UNKNOWN) => {
                data.doubt(Unknown::Labels);
                data.doubt(Unknown::Taints);
            }
            _ => {}
        }
    }
}

/// Takes the fields of a KubeletConfiguration.
pub fn apply_config(config: &Fields<'_>, origin: &Origin, data: &mut UserData) -> Result<()> {
    if let Some(limit) = config.text("maxPods") {
        set_max_pods(&limit, &origin.within("maxPods"), data);
    }
    if let Some(limit) = config.text("podsPerCore") {
        set_pods_per_core(&limit, &origin.within("podsPerCore"), data);
    }
    if let Some(cpus) = config.text("reservedSystemCPUs") {
        reserve_cpus(&cpus, data);
    }
    if let Some(policy) = config.text("topologyManagerPolicy") {
        data.machine.set_topology_policy(&policy, &origin.within("topologyManagerPolicy"));
    }
    // Only kops has the last two as fields.
    for (key, usual) in [("localStorageCapacityIsolation", "true"), ("rootDir", ROOT_DIR)] {
        if config.text(key).is_some_and(|value| value != usual) {
            data.machine.leave_unmodelled(key, &origin.within(key), &[Resource::EphemeralStorage]);
        }
    }
    let key = "experimentalAllocatableIgnoreEviction";
    if config.text(key).is_some_and(|value| value == "true") {
        ignore_eviction(key, &origin.within(key), data);
    }
    if config.has("registerWithTaints") {
        data.machine.taints.clear();
    }
    for taint in objects(config, "registerWithTaints")? {
        let [key, value, effect] = ["key", "value", "effect"].map(|field| taint.text(field).unwrap_or_default());
        add_taint(&format!("{key}={value}:{effect}"), &origin.within("registerWithTaints"), data);
    }
    for (key, reservation) in [("kubeReserved", Reservation::Kube), ("systemReserved", Reservation::System)] {
        config.parse::<Pairs>(key)?.iter().for_each(|(name, amount)| reserve(reservation, name, amount, data));
    }
    match config.text("evictionHard") {
        // kops takes the flag's syntax.
        Some(signals) => apply_flags(&[format!("--eviction-hard={signals}")], origin, data),
        None => config
            .parse::<Pairs>("evictionHard")?
            .iter()
            .for_each(|(signal, amount)| set_threshold(signal, amount, data)),
    }
    Ok(())
}

pub fn add_label(key: &str, value: &str, origin: &Origin, data: &mut UserData) {
    if key.contains(UNKNOWN) {
        return data.doubt(Unknown::Labels);
    }
    data.machine.labels.retain(|label| label.key != key);
    let is_refused = kubelet_refuses(key) || is_malformed(key, value);
    if is_refused && data.machine.refused_labels.iter().all(|label| label.key != key) {
        data.machine.refused_labels.push(Tag::new(key, "", origin));
    }
    if value.contains(UNKNOWN) {
        data.machine.computed_labels.push(key.into());
    } else {
        data.machine.labels.push(Tag::new(key, value, origin));
    }
}

/// Text with any other character may be a placeholder that something fills in before the kubelet sees it.
fn is_malformed(key: &str, value: &str) -> bool {
    let is_literal = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@+".contains(c));
    let is_marked = |text: &str| text.contains("__") || text.contains("@@") || text.starts_with('@');
    [key, value].iter().all(|text| is_literal(text) && !is_marked(text))
        && !(is_qualified_name(key) && (value.is_empty() || is_name(value)))
}

/// Takes `key=value:Effect`.
pub fn add_taint(text: &str, origin: &Origin, data: &mut UserData) {
    match Taint::parse(text) {
        _ if text.contains(UNKNOWN) => data.doubt(Unknown::Taints),
        Ok(taint) => data.machine.taints.push(Sourced::new(taint, origin)),
        Err(_) => {
            data.doubt(Unknown::Taints);
            data.problems.push(
                Notice::at(origin, "a taint in the user data has no valid effect, so the kubelet will not start")
                    .help("write key=value:NoSchedule, :PreferNoSchedule or :NoExecute"),
            );
        }
    }
}

pub fn set_max_pods(text: &str, origin: &Origin, data: &mut UserData) {
    data.machine.max_pods = text.parse().ok().map(|limit| Sourced::new(limit, origin));
    if data.machine.max_pods.is_none() {
        data.machine.unclear.push(Resource::Pods);
    }
}

fn set_pods_per_core(text: &str, origin: &Origin, data: &mut UserData) {
    match text.parse() {
        Ok(0) => data.machine.pods_per_core = None,
        Ok(limit) => data.machine.pods_per_core = Some(Sourced::new(limit, origin)),
        Err(_) => data.machine.unclear.push(Resource::Pods),
    }
}

fn ignore_eviction(name: &str, origin: &Origin, data: &mut UserData) {
    data.machine.leave_unmodelled(name, origin, &[Resource::Memory, Resource::EphemeralStorage]);
}

/// Takes a list of cpus such as `0-1,4`.
pub fn reserve_cpus(list: &str, data: &mut UserData) {
    if list.is_empty() {
        return;
    }
    data.machine.reserved_cpus = count_cpus(list);
    if data.machine.reserved_cpus.is_none() {
        data.machine.unclear.push(Resource::Cpu);
    }
}

fn count_cpus(list: &str) -> Option<u32> {
    let mut ranges: Vec<(u16, u16)> = Vec::new();
    for item in list.split(',') {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        ranges.push((first.trim().parse().ok()?, last.trim().parse().ok()?));
    }
    ranges.sort_unstable();
    // Ranges may overlap.
    let (mut count, mut next) = (0, 0);
    for (first, last) in ranges {
        if first > last {
            return None;
        }
        let end = u32::from(last) + 1;
        count += end.saturating_sub(next.max(first.into()));
        next = next.max(end);
    }
    Some(count)
}

/// Huge pages are taken out of the memory that pods may ask for.
pub fn note_huge_pages(text: &str, origin: &Origin, data: &mut UserData) {
    if text.contains("nr_hugepages") || text.contains("hugepages=") {
        let changed = [Resource::Memory, Resource::named("hugepages-2Mi"), Resource::named("hugepages-1Gi")];
        data.machine.leave_unmodelled("the number of huge pages", origin, &changed);
    }
}

pub fn reserve(reservation: Reservation, name: &str, amount: &str, data: &mut UserData) {
    let machine = &mut data.machine;
    let Some(resource) = RESERVABLE.into_iter().find(|resource| resource.name() == name) else {
        if name.contains(UNKNOWN) {
            machine.unclear.extend(RESERVABLE);
        }
        return;
    };
    match (amount.parse::<Quantity>(), reservation) {
        (Ok(amount), Reservation::Kube) => machine.kube_reserved.set(resource, resource.amount(amount)),
        (Ok(amount), Reservation::System) => machine.system_reserved.set(resource, resource.amount(amount)),
        (Err(_), _) => machine.unclear.push(resource),
    }
}

pub fn set_threshold(signal: &str, amount: &str, data: &mut UserData) {
    let machine = &mut data.machine;
    let (resource, threshold) = match signal {
        "memory.available" => (Resource::Memory, &mut machine.memory_threshold),
        "nodefs.available" => (Resource::EphemeralStorage, &mut machine.disk_threshold),
        _ => return,
    };
    *threshold = match amount.strip_suffix('%') {
        Some(percent) => percent.parse().ok().filter(|percent| (0.0..=100.0).contains(percent)).map(Threshold::Percent),
        None => amount.parse::<Quantity>().ok().map(|amount| Threshold::Bytes(amount.units())),
    };
    if threshold.is_none() {
        machine.unclear.push(resource);
    }
}

/// Doubts each setting that `text` names, for text whose effect we cannot follow.
pub fn doubt_mentioned(text: &str, data: &mut UserData) {
    let names = |words: &[&str]| words.iter().any(|word| text.contains(word));
    if names(&["node-labels", "kubectl label"]) {
        data.doubt(Unknown::Labels);
    }
    if names(&["register-with-taints", "registerWithTaints", "kubectl taint"]) {
        data.doubt(Unknown::Taints);
    }
    if names(&["--max-pods", "maxPods", "pods-per-core", "podsPerCore", "USE_MAX_PODS", "eni-max-pods"]) {
        data.machine.unclear.push(Resource::Pods);
    }
    if names(&["kube-reserved", "kubeReserved", "system-reserved", "systemReserved"]) {
        data.machine.unclear.extend(RESERVABLE);
    }
    if names(&["reserved-cpus", "reservedSystemCPUs"]) {
        data.machine.unclear.push(Resource::Cpu);
    }
    if names(&["eviction-hard", "evictionHard"]) {
        data.machine.unclear.extend([Resource::Memory, Resource::EphemeralStorage]);
    }
    if names(&["setup-local-disks"]) || (names(&["mount"]) && names(&["/var/lib/kubelet"])) {
        data.machine.unclear.push(Resource::EphemeralStorage);
    }
}
