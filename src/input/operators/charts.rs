//! The values of a chart that is not in the input. They say where its pods must go, if little else.

use std::path::Path;

use serde_json::json;
use serde_json::value::RawValue;

use super::draft::Draft;
use super::jupyterhub;
use super::tree::Tree;
use crate::input::kubernetes::Object;
use crate::input::release::{self, TerraformRelease};
use crate::input::unseen::rendered_releases;
use crate::model::gap::{Cause, Gap, Subject};
use crate::model::objects::Objects;
use crate::model::role::Certainty;
use crate::model::workload::Kind;
use crate::source::{Doc, Fields, Origin, Sym};

const REQUIRED: &str = "nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution";

/// A chart or a section with one of these in its name makes a DaemonSet, which may well select nodes that do not exist.
const DAEMONS: [&str; 10] = [
    "daemonset",
    "dcgmexporter",
    "deviceplugin",
    "fluentbit",
    "kubeletplugin",
    "nodeexporter",
    "nodeplugin",
    "nodeterminationhandler",
    "promtail",
    "windows",
];

/// A release of a chart, or values that one may refer to.
#[derive(Clone)]
pub enum Chart {
    Release(Release),
    File(Sym, Tree),
    ConfigMap(Sym, Tree),
}

#[derive(Clone)]
pub struct Release {
    kind: Sym,
    metadata: Tree,
    chart: Sym,
    /// The weakest first.
    values: Vec<Tree>,
    files: Vec<String>,
    /// Each one's name and key.
    config_maps: Vec<(String, String)>,
}

pub fn recognise(doc: &Doc<'_>, fields: &Fields<'_>, kind: Option<Sym>) -> Vec<Chart> {
    let places_pods = || {
        let text = doc.try_parse::<&RawValue>().map_or("", RawValue::get);
        ["nodeSelector", "nodeAffinity", "singleuser"].iter().any(|sign| text.contains(sign))
    };
    let Some(kind) = kind else {
        let file = doc.origin.file().map(|file| Sym::new(&file.name));
        let values = if places_pods() { Tree::of(doc).ok() } else { None };
        return file.zip(values).map(|(file, values)| Chart::File(file, values)).into_iter().collect();
    };
    let releases = release::read(fields);
    let is_config_map = kind == "ConfigMap" && places_pods();
    if releases.is_empty() && !is_config_map {
        return Vec::new();
    }
    let Ok(tree) = Tree::of(doc) else { return Vec::new() };
    let Some((metadata, name)) = tree.member("metadata").zip(tree.text_at("metadata.name")) else { return Vec::new() };
    if is_config_map {
        return tree.member("data").map(|data| Chart::ConfigMap(name.into(), data.clone())).into_iter().collect();
    }
    let mut config_maps = Vec::new();
    for from in tree.items_at("spec.valuesFrom") {
        if from.is("kind", "ConfigMap") && from.member("targetPath").is_none() {
            let key = from.text_at("valuesKey").unwrap_or_else(|| "values.yaml".to_owned());
            config_maps.extend(from.text_at("name").map(|name| (name, key)));
        }
    }
    let sources = if tree.get("spec.sources").is_some() { "spec.sources.*" } else { "spec.source" };
    let is_several = releases.len() > 1;
    let release = |found: release::ChartRelease| {
        let is_own = |source: &&Tree| {
            let named = source.text_at("chart").or_else(|| source.text_at("path")).unwrap_or_default();
            named.trim_end_matches('/').ends_with(&*found.chart)
        };
        let mut files: Vec<String> =
            tree.items_at("spec.chart.spec.valuesFiles").iter().filter_map(Tree::text).collect();
        for source in tree.each(sources).into_iter().map(|(_, source)| source).filter(is_own) {
            let folder = source.text_at("path").unwrap_or_default();
            files.extend(
                source
                    .items_at("helm.valueFiles")
                    .iter()
                    .filter_map(|file| Some(in_repository(&folder, &file.text()?))),
            );
        }
        let mut metadata = metadata.clone();
        if is_several {
            metadata.set("name", Tree::new(json!(format!("{name}.{}", found.chart)), &found.origin));
        }
        let values = found.values.into_iter().map(|layer| Tree::new(layer.value, &layer.origin)).collect();
        Chart::Release(Release { kind, metadata, chart: found.chart, values, files, config_maps: config_maps.clone() })
    };
    releases.into_iter().map(release).collect()
}

/// Argo CD's path to a values file starts at the chart, or at the top after `$source/` or `/`.
fn in_repository(chart: &str, file: &str) -> String {
    let joined = match file.split_once('/') {
        Some((first, rest)) if first.is_empty() || first.starts_with('$') => rest.to_owned(),
        _ => format!("{chart}/{file}"),
    };
    let mut parts = Vec::new();
    for part in joined.split('/').filter(|part| !part.is_empty() && *part != ".") {
        match part {
            ".." => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts.join("/")
}

/// `is_named` tells the files that the user named. A release whose gap is closed has its manifests in the input.
pub fn workloads(charts: &[Chart], is_named: impl Fn(&str) -> bool, gaps: &mut Vec<Gap>) -> Vec<Object> {
    let (mut objects, mut referred_to) = (Vec::new(), Vec::new());
    for chart in charts {
        let Chart::Release(release) = chart else { continue };
        let values = release.merged(charts, &mut referred_to);
        if release.is_unrendered(gaps) {
            objects.extend(of_values(release.kind, &release.metadata, &release.chart, &values));
        }
    }
    let is_about = |gap: &Gap, file: Sym| {
        matches!(gap.cause, Cause::NotUnderstood | Cause::ChartValues) && gap.subject == Subject::File(file)
    };
    gaps.retain(|gap| !referred_to.iter().any(|file| is_about(gap, *file)));
    let mut names = Vec::new();
    for chart in charts {
        let Chart::File(file, values) = chart else { continue };
        if referred_to.contains(file) || !(is_named(file) || jupyterhub::find(values).is_some()) {
            continue;
        }
        let name = short_name(file, &names);
        let found = of_values("Values".into(), &Tree::new(json!({"name": name}), &values.origin), "", values);
        names.push(name);
        if !found.is_empty() {
            gaps.retain(|gap| !is_about(gap, *file));
            gaps.push(Gap::in_file(&values.origin, Cause::NotRendered));
        }
        objects.extend(found);
    }
    objects
}

/// A release whose values place pods is also a gap, as the rest of those pods is unknown.
pub fn of_terraform(releases: &[TerraformRelease], seen: &Objects, gaps: &mut Vec<Gap>) -> Vec<Object> {
    if releases.is_empty() {
        return Vec::new();
    }
    let (mut rendered, mut objects) = (rendered_releases(seen), Vec::new());
    let kind = Sym::new("helm_release");
    for release in releases {
        // A plan and its state hold the same release, and the first is believed.
        if !rendered.insert(release.name.as_str()) {
            continue;
        }
        let mut values = Tree::map(&release.origin);
        release.values.iter().for_each(|layer| values.patch(&Tree::new(layer.value.clone(), &layer.origin)));
        let metadata = Tree::new(json!({"name": release.name, "namespace": release.namespace}), &release.origin);
        let found = of_values(kind, &metadata, &release.chart, &values);
        if !found.is_empty() {
            gaps.push(Gap::at(&release.origin, Cause::NotRendered, Subject::Other(release.address.to_string())));
        }
        objects.extend(found);
    }
    objects
}

/// As little of the end of a path as no other file has.
fn short_name(file: &str, taken: &[String]) -> String {
    let parts: Vec<&str> = file.split(['/', '\\']).collect();
    let mut names = (0..parts.len()).rev().map(|from| parts[from..].join("."));
    names.find(|name| !taken.contains(name)).unwrap_or_else(|| format!("{}.{}", parts.join("."), taken.len()))
}

impl Release {
    fn is_unrendered(&self, gaps: &[Gap]) -> bool {
        let is_own = |origin: &Origin| origin.is_beside(&self.metadata.origin);
        gaps.iter().any(|gap| gap.cause == Cause::NotRendered && gap.origin.as_ref().is_some_and(is_own))
    }

    fn merged(&self, charts: &[Chart], referred_to: &mut Vec<Sym>) -> Tree {
        let mut values = Tree::map(&self.metadata.origin);
        for wanted in &self.files {
            let found: Vec<(Sym, &Tree)> = (charts.iter())
                .filter_map(|chart| if let Chart::File(file, own) = chart { Some((*file, own)) } else { None })
                .filter(|(file, _)| Path::new(&**file).ends_with(wanted))
                .collect();
            // A bare `values.yaml` is more likely the chart's own than any in the input.
            if let ([(file, own)], true) = (&found[..], wanted.contains('/')) {
                values.patch(own);
                referred_to.push(*file);
            }
        }
        for (name, key) in &self.config_maps {
            let text = charts.iter().find_map(|chart| match chart {
                Chart::ConfigMap(own, data) if **own == **name => data.member(key),
                _ => None,
            });
            for own in text.and_then(Tree::embedded).unwrap_or_default().iter().filter(|own| own.is_map()) {
                values.patch(own);
            }
        }
        self.values.iter().for_each(|own| values.patch(own));
        values
    }
}

/// Values have no schema that we know, so what does not read as a pod is passed over. The chart is a gap already.
fn of_values(kind: Sym, metadata: &Tree, chart: &str, values: &Tree) -> Vec<Object> {
    let mut drafts = jupyterhub::find(values).map(jupyterhub::profiles).unwrap_or_default();
    if !is_daemon(chart) {
        search(values, &mut Vec::new(), &mut drafts);
    }
    drafts.into_iter().filter_map(|draft| draft.into_object(kind, metadata).ok()).collect()
}

fn is_daemon(name: &str) -> bool {
    let name = name.to_lowercase().replace(['-', '_'], "");
    DAEMONS.iter().any(|sign| name.contains(sign))
}

fn search(section: &Tree, path: &mut Vec<String>, drafts: &mut Vec<Draft>) {
    let is_off = section.is("enabled", "false") || section.is("create", "false");
    let says_daemon =
        |key: &&str| section.text_at(key).is_some_and(|text| text.eq_ignore_ascii_case(Kind::DaemonSet.name()));
    if is_off || ["kind", "mode", "type", "controller.type"].iter().any(says_daemon) {
        return;
    }
    drafts.extend(placed(section, path));
    let items = section.items().iter().enumerate();
    let items = items.map(|(at, item)| (item.text_at("name").unwrap_or_else(|| at.to_string()), item));
    for (key, child) in items.chain(section.members().iter().map(|(key, value)| (key.to_string(), value))) {
        if !matches!(&*key, "nodeSelector" | "affinity" | "singleuser") && !is_daemon(&key) {
            path.push(key);
            search(child, path, drafts);
            path.pop();
        }
    }
}

/// A pod that asks for nothing but these labels. The chart may add any toleration, so it has them all.
fn placed(section: &Tree, path: &[String]) -> Option<Draft> {
    let is_usable = |value: &&Tree| value.is_map() && !value.is_empty() && !value.has_parameter();
    let selector = section.member("nodeSelector").filter(is_usable);
    let required = section.member("affinity").unwrap_or(section).get(REQUIRED).filter(is_usable);
    let mut draft = Draft::unsure(path.join("."), &selector.or(required)?.origin, Certainty::ChartValues);
    draft.spec().origin = section.origin.clone();
    if let Some(selector) = selector {
        let mut selector = selector.clone();
        selector.retain(|_, value| !value.is_null());
        draft.spec().set("nodeSelector", selector);
    }
    if let Some(required) = required {
        *draft.spec().entry("affinity").entries(REQUIRED) = required.clone();
    }
    draft.spec().set("tolerations", Tree::new(json!([{"operator": "Exists"}]), &Origin::default_from("the chart")));
    draft.container("main");
    draft.make_no_pods();
    Some(draft)
}
