//! Objects that ask a controller to install a chart: a Flux HelmRelease, an Argo CD Application, a k3s HelmChart.

use serde_json::{Value as Json, json};

use crate::model::group::Sourced;
use crate::source::{self, Doc, Fields, File, Origin, Sym};

/// Whether a file's path shows that it holds a chart's values.
pub fn looks_like_values(path: &str) -> bool {
    path.rsplit(['/', '\\']).take(3).any(|part| part.contains("values") || part.contains("helm"))
}

/// One chart, and the values that the object itself gives it.
pub struct ChartRelease {
    /// The last part of the chart's name or path.
    pub chart: Sym,
    /// Maps of values, the weakest first.
    pub values: Vec<Sourced<Json>>,
    /// More values come from a file, ConfigMap or Secret, or from text that does not parse.
    pub has_other_values: bool,
    /// Where the chart is named.
    pub origin: Origin,
}

/// A `helm_release` in Terraform, with those of its values that are known.
#[derive(Clone)]
pub struct TerraformRelease {
    pub address: Sym,
    pub name: Sym,
    pub namespace: Sym,
    pub chart: Sym,
    /// Maps of values, the weakest first.
    pub values: Vec<Sourced<Json>>,
    pub origin: Origin,
}

/// Empty for any other object. An Application may have several sources.
pub fn read(fields: &Fields<'_>) -> Vec<ChartRelease> {
    let version = fields.text("apiVersion").unwrap_or_default();
    let (group, kind) = (version.split('/').next().unwrap_or_default(), fields.text("kind").unwrap_or_default());
    let spec = || fields.get("spec")?.fields().ok();
    match (group, kind.as_str()) {
        ("helm.toolkit.fluxcd.io" | "helm.fluxcd.io", "HelmRelease") => spec().iter().filter_map(of_flux).collect(),
        ("helm.cattle.io", "HelmChart") => spec().iter().filter_map(of_k3s).collect(),
        ("argoproj.io", "Application") => {
            let listed = fields.descend("spec.sources").and_then(|list| list.items().ok());
            let sources = listed.unwrap_or_else(|| fields.descend("spec.source").into_iter().collect());
            sources.iter().filter_map(|source| of_argo(&source.fields().ok()?)).collect()
        }
        _ => Vec::new(),
    }
}

fn of_flux(spec: &Fields<'_>) -> Option<ChartRelease> {
    let mut release = ChartRelease::named_at(spec, &["chart.spec.chart", "chartRef.name", "chart.name", "chart.path"])?;
    release.has_other_values = is_filled(spec, "valuesFrom") || is_filled(spec, "chart.spec.valuesFiles");
    release.add(spec.get("values"));
    Some(release)
}

fn of_k3s(spec: &Fields<'_>) -> Option<ChartRelease> {
    let mut release = ChartRelease::named_at(spec, &["chart"])?;
    release.has_other_values = is_filled(spec, "valuesSecrets") || is_filled(spec, "set");
    release.add(spec.get("valuesContent"));
    Some(release)
}

fn of_argo(source: &Fields<'_>) -> Option<ChartRelease> {
    // A path is a chart only where Helm is asked for.
    let names: &[&str] = if source.has("helm") { &["chart", "path"] } else { &["chart"] };
    let mut release = ChartRelease::named_at(source, names)?;
    release.has_other_values = is_filled(source, "helm.valueFiles") || !source.has("chart");
    // Argo CD does not merge these two.
    release.add(source.descend("helm.valuesObject").or_else(|| source.descend("helm.values")));
    for parameter in source.descend("helm.parameters").and_then(|list| list.items().ok()).unwrap_or_default() {
        let Json::Object(written) = parameter.try_parse().unwrap_or_default() else { continue };
        if let (Some(Json::String(name)), Some(value)) = (written.get("name"), written.get("value")) {
            let origin = parameter.origin.key("value");
            release.values.push(Sourced::new(nested(name, value.clone()), &origin));
        }
    }
    Some(release)
}

impl ChartRelease {
    fn named_at(fields: &Fields<'_>, paths: &[&str]) -> Option<Self> {
        let doc = paths.iter().find_map(|path| fields.descend(path))?;
        let written: String = doc.try_parse()?;
        let chart = written.trim_end_matches('/').rsplit('/').next()?.into();
        Some(Self { chart, values: Vec::new(), has_other_values: false, origin: doc.origin })
    }

    /// Takes a map, or YAML in a string.
    fn add(&mut self, values: Option<Doc<'_>>) {
        let Some(doc) = values else { return };
        let parsed = match doc.try_parse() {
            Some(Json::String(text)) => parse_embedded(&text),
            other => other,
        };
        match parsed {
            Some(Json::Null) => {}
            Some(map @ Json::Object(_)) => self.values.push(Sourced::new(map, &doc.origin)),
            _ => self.has_other_values = true,
        }
    }
}

fn is_filled(fields: &Fields<'_>, path: &str) -> bool {
    fields.descend(path).is_some_and(|doc| !doc.items().is_ok_and(|items| items.is_empty()))
}

/// What `--set` makes of a dotted name, in which `\.` is a dot. An index stays part of its key.
pub fn nested(name: &str, value: Json) -> Json {
    let name = name.replace("\\.", "\0");
    // Nothing that we read lies this deep, and a deeper value would be dropped by recursion.
    let keys: Vec<&str> = name.splitn(32, '.').collect();
    keys.iter().rev().fold(value, |inner, key| json!({key.replace('\0', "."): inner}))
}

/// JSON or YAML inside a string. The parser's message is dropped, because it might quote a secret.
pub fn parse_embedded(text: &str) -> Option<Json> {
    match source::split(&File::new("a string", text)).ok()?.first() {
        Some(chunk) => chunk.read(|doc| doc.parse()).ok(),
        None => Some(Json::Null),
    }
}
