//! `fromzero.toml`: what the commands read, how they judge, and what `check` lets pass.

mod render;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

pub use self::render::{Chart, Overlay};
use super::kinds::KnownKind;
use super::layer::Layer;
use super::variables::Variables;
use super::version::{Version, minor_of};
use crate::model::group::{Measured, Sourced};
use crate::model::labels::Labels;
use crate::model::resources::Resources;
use crate::model::taint::Taint;
use crate::source::{Error, File, Origin, Result, Sym};

pub const FILE_NAME: &str = "fromzero.toml";

#[derive(Default)]
pub struct Config {
    /// What holds for every cluster.
    pub shared: Target,
    /// In name order, each with the shared settings folded in.
    pub clusters: Vec<Target>,
    pub fail_on: Option<Level>,
    pub fail_on_unknown: bool,
    pub baseline: Option<PathBuf>,
    pub severities: Vec<(Sourced<Sym>, Level)>,
    pub ignores: Vec<Ignore>,
}

/// One cluster's inputs and settings, and the facts that its inputs lack.
#[derive(Clone, Default)]
pub struct Target {
    pub name: Option<Sym>,
    pub inputs: Vec<PathBuf>,
    /// The config file's, to which the next three are relative.
    pub folder: PathBuf,
    pub exclude: Vec<Sourced<Sym>>,
    pub charts: Vec<Chart>,
    pub overlays: Vec<Overlay>,
    /// The strongest first.
    pub layers: Vec<Layer>,
    pub namespace: Option<String>,
    pub describe_nodegroup: Option<bool>,
    pub cluster_version: Option<Sourced<u8>>,
    pub agent_labels: Vec<Sym>,
    pub variables: Variables,
    /// Nodes that no group in the input makes.
    pub nodes: Vec<(Labels, Vec<Taint>)>,
    /// The strongest first.
    pub kinds: Vec<Arc<KnownKind>>,
    pub measured: Vec<Measured>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Off,
    /// The same as off.
    Never,
    Note,
    Warning,
    Error,
}

pub struct Ignore {
    pub rule: Option<Sourced<Sym>>,
    pub cluster: Option<Sym>,
    pub group: Option<Sourced<Sym>>,
    pub workload: Option<Sourced<Sym>>,
    pub not_judged: Option<Sourced<Sym>>,
    pub origin: Origin,
}

/// The top level, or a cluster's table.
// They have one shape, since `flatten` would lose the spans.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Written {
    /// Files and folders, relative to this file.
    inputs: Vec<String>,
    /// What a search of a folder leaves out, as in a .gitignore beside this file.
    #[schemars(with = "Vec<String>")]
    exclude: Vec<Spanned<String>>,
    /// For --render.
    charts: Vec<Chart>,
    /// For --render.
    overlays: Vec<Overlay>,
    /// The autoscaler's version, such as "1.33".
    #[schemars(with = "Option<String>")]
    ca_version: Option<Spanned<String>>,
    /// The autoscaler's own flags.
    #[schemars(with = "Vec<String>")]
    flags: Vec<Spanned<String>>,
    /// For manifests that name none.
    namespace: Option<String>,
    /// Whether the autoscaler has the eks:DescribeNodegroup permission.
    describe_nodegroup: Option<bool>,
    #[schemars(with = "Option<String>")]
    cluster_version: Option<Spanned<String>>,
    /// Terraform's variable files, relative to this file.
    var_files: Vec<String>,
    /// Terraform's variables, each as -var takes it.
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    vars: BTreeMap<String, Sym>,
    /// Terraform's workspace.
    workspace: Option<String>,
    /// Prefixes of labels that an agent adds after boot.
    agent_labels: Vec<Sym>,
    /// Nodes that no group in the input makes.
    nodes: Vec<WrittenNodes>,
    /// Custom resources that make pods, besides or in place of those that fromzero knows.
    kinds: Vec<KnownKind>,
    /// By instance type, a real node's allocatable as measured.
    #[schemars(with = "BTreeMap<String, BTreeMap<String, Sym>>")]
    allocatable: BTreeMap<Spanned<String>, Resources>,
    fail_on: Option<Level>,
    fail_on_unknown: Option<bool>,
    baseline: Option<String>,
    /// By rule id.
    #[schemars(with = "BTreeMap<String, Level>")]
    severity: BTreeMap<Spanned<String>, Level>,
    #[schemars(with = "Vec<WrittenIgnore>")]
    ignore: Vec<Spanned<WrittenIgnore>>,
    /// Each is checked on its own.
    #[schemars(with = "BTreeMap<String, Written>")]
    clusters: BTreeMap<Spanned<String>, Written>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Nodes")]
struct WrittenNodes {
    labels: Labels,
    /// As key=value:Effect.
    #[schemars(with = "Vec<String>")]
    taints: Vec<Spanned<String>>,
}

/// Lets findings pass; * is a wildcard.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[schemars(rename = "Ignore")]
struct WrittenIgnore {
    #[schemars(with = "Option<String>")]
    rule: Option<Spanned<String>>,
    #[schemars(with = "Option<String>")]
    cluster: Option<Spanned<String>>,
    #[schemars(with = "Option<String>")]
    group: Option<Spanned<String>>,
    #[schemars(with = "Option<String>")]
    workload: Option<Spanned<String>>,
    /// In place of a rule, group or workload: a subject of the "Not judged" list, or the id of its cause.
    #[schemars(with = "Option<String>")]
    not_judged: Option<Spanned<String>>,
    reason: String,
}

struct Reader<'a> {
    file: &'a Arc<File>,
    folder: &'a Path,
}

impl Config {
    pub fn lists_inputs(&self) -> bool {
        self.clusters.iter().chain([&self.shared]).any(|target| !target.inputs.is_empty())
    }

    /// Paths in it are relative to its own folder.
    pub fn parse(file: &Arc<File>) -> Result<Self> {
        let reader = Reader { file, folder: Path::new(&file.name).parent().unwrap_or(Path::new("")) };
        let written: Written = toml::from_str(&file.text)
            .map_err(|error| Error::at(&reader.origin(error.span().unwrap_or_default()), error.message()))?;
        let shared = reader.target(&written, &Target::default())?;
        let mut clusters = Vec::new();
        for (name, own) in &written.clusters {
            let is_top_level = own.fail_on.is_some() || own.fail_on_unknown.is_some() || own.baseline.is_some();
            if is_top_level || !own.severity.is_empty() || !own.ignore.is_empty() || !own.clusters.is_empty() {
                let message =
                    "fail-on, fail-on-unknown, baseline, severity, ignore and clusters belong at the top level";
                return Err(Error::at(&reader.origin(name.span()), message));
            }
            clusters.push(Target { name: Some(name.get_ref().as_str().into()), ..reader.target(own, &shared)? });
        }
        Ok(Self {
            ignores: written.ignore.iter().map(|ignore| reader.ignore(ignore, &clusters)).collect::<Result<_>>()?,
            severities: written.severity.iter().map(|(rule, level)| (reader.sourced(rule), *level)).collect(),
            fail_on: written.fail_on,
            fail_on_unknown: written.fail_on_unknown.unwrap_or_default(),
            baseline: written.baseline.map(|path| reader.folder.join(path)),
            shared,
            clusters,
        })
    }
}

/// Such a file has no bearing on a command that is given paths.
pub fn has_only_inputs(file: &File) -> bool {
    file.text.parse::<toml::Table>().is_ok_and(|table| table.keys().eq(["inputs"]))
}

/// The cluster of this name.
pub fn find_cluster<'a>(clusters: &'a [Target], name: &str) -> Result<&'a Target> {
    let names = clusters.iter().filter_map(|target| target.name.map(Sym::as_str));
    let missing = || Error::new(format!("{FILE_NAME} has no cluster \"{name}\"")).suggest(name, names);
    clusters.iter().find(|target| target.name.is_some_and(|own| own == name)).ok_or_else(missing)
}

impl Reader<'_> {
    fn origin(&self, span: Range<usize>) -> Origin {
        Origin::text(self.file, span)
    }

    fn sourced(&self, text: &Spanned<String>) -> Sourced<Sym> {
        Sourced::new(text.get_ref().as_str().into(), &self.origin(text.span()))
    }

    fn parsed<T>(&self, text: &Spanned<String>, parse: impl Fn(&str) -> Result<T, String>) -> Result<Sourced<T>> {
        let origin = self.origin(text.span());
        parse(text.get_ref()).map(|value| Sourced::new(value, &origin)).map_err(|cause| Error::at(&origin, cause))
    }

    fn target(&self, written: &Written, shared: &Target) -> Result<Target> {
        let version = written.ca_version.as_ref().map(|text| self.parsed(text, str::parse::<Version>)).transpose()?;
        let layer = Layer {
            version: version.as_ref().map(|version| version.value),
            args: written
                .flags
                .iter()
                .map(|flag| Sourced::new(flag.get_ref().clone(), &self.origin(flag.span())))
                .collect(),
            origin: version.map(|version| version.origin).unwrap_or_default(),
        };
        let minor = |text: &str| minor_of(text).ok_or_else(|| format!("\"{text}\" is not a version such as 1.33"));
        let cluster_version = written.cluster_version.as_ref().map(|text| self.parsed(text, minor)).transpose()?;
        let mut target = shared.clone();
        target.inputs.extend(written.inputs.iter().map(|path| self.folder.join(path)));
        target.folder = self.folder.to_owned();
        target.exclude.extend(written.exclude.iter().map(|pattern| self.sourced(pattern)));
        target.charts.extend_from_slice(&written.charts);
        target.overlays.extend_from_slice(&written.overlays);
        target.layers.insert(0, layer);
        target.namespace = written.namespace.clone().or(target.namespace);
        target.describe_nodegroup = written.describe_nodegroup.or(target.describe_nodegroup);
        target.cluster_version = cluster_version.or(target.cluster_version);
        target.variables = target.variables.overridden_by(Variables {
            environment: Vec::new(),
            files: written.var_files.iter().map(|path| self.folder.join(path)).collect(),
            values: written.vars.iter().map(|(name, value)| (name.as_str().into(), value.to_string())).collect(),
            workspace: written.workspace.clone(),
        });
        target.agent_labels.extend(&written.agent_labels);
        target.kinds.splice(0..0, written.kinds.iter().cloned().map(Arc::new));
        for (name, amounts) in &written.allocatable {
            let name = self.sourced(name);
            target.measured.extend(Measured::each(Some(name.value), amounts, &name.origin));
        }
        for nodes in &written.nodes {
            let taints = nodes.taints.iter().map(|text| Ok(self.parsed(text, Taint::parse)?.value));
            target.nodes.push((nodes.labels.clone(), taints.collect::<Result<_>>()?));
        }
        Ok(target)
    }

    fn ignore(&self, written: &Spanned<WrittenIgnore>, clusters: &[Target]) -> Result<Ignore> {
        let (origin, written) = (self.origin(written.span()), written.get_ref());
        let [rule, cluster, group, workload] = [&written.rule, &written.cluster, &written.group, &written.workload]
            .map(|text| text.as_ref().map(|text| self.sourced(text)));
        if written.reason.trim().is_empty() {
            return Err(Error::at(&origin, "an ignore needs a reason"));
        }
        let not_judged = written.not_judged.as_ref().map(|text| self.sourced(text));
        match (rule.is_some() || group.is_some() || workload.is_some(), &not_judged) {
            (false, None) => {
                return Err(
                    Error::at(&origin, "an ignore needs a rule, a group or a workload").help("or give it not-judged")
                );
            }
            (true, Some(_)) => {
                return Err(Error::at(&origin, "an ignore with not-judged takes no rule, group or workload"));
            }
            _ => {}
        }
        // With none listed here, it names a cluster of the input.
        if let Some(name) = &cluster
            && !clusters.is_empty()
        {
            find_cluster(clusters, &name.value)
                .map_err(|error| Error { origin: Some(name.origin.clone()), ..error })?;
        }
        Ok(Ignore { rule, cluster: cluster.map(|name| name.value), group, workload, not_judged, origin })
    }
}
