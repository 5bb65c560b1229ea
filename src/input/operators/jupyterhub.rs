//! The user servers that JupyterHub's chart starts: one for each profile, and for each choice that changes its pod.

use serde_json::json;

use super::draft::{Draft, PLACEMENT, TERMS};
use super::tree::Tree;
use crate::model::role::Certainty;
use crate::source::Origin;

/// KubeSpawner's settings, and where under `singleuser` the chart takes each from.
const SETTINGS: [(&str, &str); 10] = [
    ("node_selector", "nodeSelector"),
    ("node_affinity_required", "extraNodeAffinity.required"),
    ("cpu_guarantee", "cpu.guarantee"),
    ("cpu_limit", "cpu.limit"),
    ("mem_guarantee", "memory.guarantee"),
    ("mem_limit", "memory.limit"),
    ("extra_resource_guarantees", "extraResource.guarantees"),
    ("extra_resource_limits", "extraResource.limits"),
    ("extra_containers", "extraContainers"),
    ("extra_pod_config", "extraPodConfig"),
];

/// The chart's values, which may be a subchart's. None unless they say something of users' pods.
pub(super) fn find(values: &Tree) -> Option<&Tree> {
    let Some(user) = values.member("singleuser") else {
        return values.members().iter().find_map(|(_, inner)| find(inner));
    };
    let paths = SETTINGS.iter().map(|(_, path)| *path).chain(["profileList"]);
    let says_something = paths.filter_map(|path| user.get(path)).any(|value| !value.is_empty());
    (says_something && !values.is("enabled", "false")).then_some(values)
}

pub(super) fn profiles(values: &Tree) -> Vec<Draft> {
    let Some(user) = values.member("singleuser") else { return Vec::new() };
    let base = spawner(values, user);
    if user.items_at("profileList").is_empty() {
        return vec![pod("singleuser".to_owned(), &user.origin, &base)];
    }
    let mut drafts: Vec<Draft> = Vec::new();
    for profile in user.items_at("profileList") {
        let title =
            profile.text_at("slug").or_else(|| profile.text_at("display_name")).unwrap_or_default().to_lowercase();
        let words: Vec<&str> = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let mut name = words.join("-");
        if name.is_empty() || drafts.iter().any(|other| other.name == name) {
            name = format!("{name}{}", drafts.len());
        }
        let options: Vec<&Tree> = profile.each("profile_options.*.choices").into_iter().map(|(_, it)| it).collect();
        // Each choice is tried with every other option at its default.
        let with = |picked: Option<(usize, &Tree)>| {
            let mut settings = base.clone();
            apply(&mut settings, profile);
            for (at, choices) in options.iter().enumerate() {
                let default = choices.children().find(|it| it.is("default", "true")).or(choices.children().next());
                let own = picked.filter(|(option, _)| *option == at).map(|(_, choice)| choice);
                own.or(default).into_iter().for_each(|choice| apply(&mut settings, choice));
            }
            settings
        };
        let mut own = vec![pod(name.clone(), &profile.origin, &with(None))];
        for (at, choices) in options.iter().enumerate() {
            for (key, choice) in choices.members() {
                let draft = pod(format!("{name}.{key}"), &choice.origin, &with(Some((at, choice))));
                if own.iter().all(|other| other.name != draft.name && other.pod.json() != draft.pod.json()) {
                    own.push(draft);
                }
            }
        }
        drafts.append(&mut own);
    }
    drafts
}

fn spawner(values: &Tree, user: &Tree) -> Tree {
    let chart = Origin::default_from("the chart's default");
    let toleration = |key: &str| json!({"key": key, "operator": "Equal", "value": "user", "effect": "NoSchedule"});
    let tolerations = ["hub.jupyter.org/dedicated", "hub.jupyter.org_dedicated"].map(toleration);
    let mut settings = Tree::new(json!({"mem_guarantee": "1G", "tolerations": tolerations}), &chart);
    for (setting, path) in SETTINGS {
        if let Some(value) = user.get(path) {
            settings.set(setting, value.clone());
        }
    }
    if let Some(own) = values.get("scheduling.userPods.tolerations") {
        settings.set("tolerations", own.clone());
    }
    if let Some(more) = user.member("extraTolerations") {
        settings.add("tolerations", more);
    }
    if let Some(purpose) = values.get("scheduling.userPods.nodeAffinity.matchNodePurpose")
        && purpose.is(".", "require")
    {
        let clause = json!({"key": "hub.jupyter.org/node-purpose", "operator": "In", "values": ["user"]});
        settings
            .entry("node_affinity_required")
            .push(Tree::new(json!({"matchExpressions": [clause]}), &purpose.origin));
    }
    settings
}

fn apply(settings: &mut Tree, holder: &Tree) {
    if let Some(changes) = holder.member("kubespawner_override") {
        settings.patch(changes);
    }
}

fn pod(name: String, origin: &Origin, settings: &Tree) -> Draft {
    let mut draft = Draft::unsure(name, origin, Certainty::Profile);
    if let Some(selector) = settings.member("node_selector") {
        let mut selector = selector.clone();
        selector.retain(|_, value| !value.is_null());
        draft.spec().set("nodeSelector", selector);
    }
    // KubeSpawner takes a map's values wherever it takes a list.
    for (setting, field) in
        [("tolerations", "tolerations"), ("node_affinity_required", TERMS), ("extra_containers", "containers")]
    {
        if let Some(list) = settings.member(setting).filter(|list| !list.is_empty()) {
            let items = list.children().filter(|item| !item.is_null()).cloned().collect();
            *draft.spec().entries(field) = Tree::list(items, &list.origin);
        }
    }
    for (key, value) in settings.member("extra_pod_config").map(Tree::members).unwrap_or_default() {
        if PLACEMENT.contains(&key.as_str()) {
            draft.spec().set(key, value.clone());
        }
    }
    let resources = draft.container("notebook").entry("resources");
    for (side, suffix) in [("requests", "guarantee"), ("limits", "limit")] {
        let amounts = resources.entry(side);
        // Zero leaves the request out, so that the limit stands in for it.
        let amount = |name: &str| settings.member(&format!("{name}_{suffix}")).filter(|amount| !amount.is(".", "0"));
        if let Some(cpu) = amount("cpu") {
            amounts.set("cpu", cpu.clone());
        }
        if let Some(memory) = amount("mem") {
            // JupyterHub's 1G is 1Gi.
            let text = memory.text().unwrap_or_default();
            let text = if text.ends_with(['K', 'M', 'G', 'T']) { text + "i" } else { text };
            amounts.set("memory", Tree::new(json!(text), &memory.origin));
        }
        if let Some(more) = settings.member(&format!("extra_resource_{suffix}s")).filter(|more| more.is_map()) {
            amounts.patch(more);
        }
    }
    draft
}
