//! The options that every command shares, and the way from them to a world.

use std::path::PathBuf;

use super::config::{self, Purpose, Selection};
use super::gather;
use crate::analysis::gaps;
use crate::autoscaler::World;
use crate::input::surroundings::{Pool, Providers, Surrounding};
use crate::input::{Input, Reader};
use crate::judge::{self, Facts};
use crate::model::gap::{Cause, Gap};
use crate::model::group::Sourced;
use crate::model::selector::Requirement;
use crate::model::time::{Time, parse_time, wall_clock};
use crate::model::words::some_of;
use crate::report::{Context, SettingsUsed, VersionSource};
use crate::settings::Settings;
use crate::settings::config::Target;
use crate::settings::layer::Layer;
use crate::settings::scenario::Moment;
use crate::settings::variables::Variables;
use crate::settings::version::Version;
use crate::source::{Error, Notice, Origin, Result, Sym};

pub const READING: &str = "reading the input";

/// How to read the input and set up the autoscaler.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Settings")]
pub struct Setup {
    #[command(flatten)]
    pub config: config::Options,
    /// The autoscaler's version, from 1.23 on; without a patch, the minor's latest [default: that of its Deployment in the input, else the cluster's, else 1.36]
    #[arg(long, value_name = "1.NN[.P]")]
    pub ca_version: Option<Version>,
    /// Decides wherever upstream picks at random
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Time zero, such as 2026-01-02T15:04:05Z [default: the newest time in the input]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub now: Option<Time>,
    /// The namespace of manifests that name none
    #[arg(long, short, value_name = "NAME")]
    pub namespace: Option<String>,
    /// Judge managed groups as if the autoscaler lacked the eks:DescribeNodegroup permission
    #[arg(long)]
    pub no_describe_nodegroup: bool,
    /// Run helm and kustomize on local charts and overlays, and read what they print
    #[arg(long)]
    pub render: bool,
    /// A file of values for Terraform's variables, beyond those that Terraform loads by itself
    #[arg(long, value_name = "FILE")]
    pub var_file: Vec<PathBuf>,
    /// A value for one of Terraform's variables
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_variable)]
    pub var: Vec<(Sym, String)>,
    /// Terraform's workspace [default: default]
    #[arg(long, value_name = "NAME")]
    pub workspace: Option<String>,
    /// The autoscaler's own flags, as in: -- --expander=priority --balance-similar-node-groups
    #[arg(last = true, value_name = "AUTOSCALER FLAGS")]
    pub flags: Vec<String>,
}

fn parse_variable(text: &str) -> Result<(Sym, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().into(), value.to_owned()))
}

/// The arguments of a command that reads files.
#[derive(clap::Args)]
pub struct Sources {
    /// Node groups and Kubernetes objects: files, folders, or - for standard input [default: the config's inputs; for check and diff, else the working directory]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

pub struct Loaded {
    pub input: Input,
    pub world: World,
    pub facts: Facts,
    pub context: Context,
}

/// Reads one cluster, under the command line and that cluster's part of the config file.
#[derive(Clone)]
pub struct Loader {
    pub setup: Setup,
    pub target: Target,
    /// Folders that are not entered.
    pub left_out: Vec<PathBuf>,
    /// Its cluster is one of several that were found in one input.
    pub is_part: bool,
    config_file: Option<PathBuf>,
    config_is_optional: bool,
    config_is_in_working_directory: bool,
    warnings: Vec<Notice>,
}

impl Setup {
    pub fn load(&self, paths: &[PathBuf]) -> Result<Loaded> {
        self.loader(paths, Purpose::Inspect)?.load()
    }

    /// For a command that answers for one cluster.
    pub fn loader(&self, paths: &[PathBuf], purpose: Purpose) -> Result<Loader> {
        let selection = self.config.select(paths, purpose)?;
        Ok(Loader::new(self, &selection, selection.only_target()?))
    }
}

impl Loader {
    pub fn new(setup: &Setup, selection: &Selection, target: &Target) -> Self {
        Self {
            setup: setup.clone(),
            target: target.clone(),
            left_out: Vec::new(),
            is_part: false,
            config_file: selection.file.clone(),
            config_is_optional: selection.is_optional,
            config_is_in_working_directory: selection.is_in_working_directory,
            warnings: selection.warnings.clone(),
        }
    }

    pub fn without_config(setup: &Setup, inputs: Vec<PathBuf>) -> Self {
        Self::new(setup, &Selection::default(), &Target { inputs, ..Target::default() })
    }

    pub fn load(&self) -> Result<Loaded> {
        self.load_with(|_| {})
    }

    /// `prepare` may change the input before the world is built from it.
    pub fn load_with(&self, prepare: fn(&mut Input)) -> Result<Loaded> {
        let input = self.read(&self.target.inputs)?;
        // A Scenario with expectations is a test, whose result must not depend on where it is run from.
        let is_test = input.scenario.as_ref().is_some_and(|scenario| scenario.expect.is_some());
        if is_test && self.config_is_optional && self.config_is_in_working_directory {
            return Self::without_config(&self.setup, self.target.inputs.clone()).load_with(prepare);
        }
        let mut input = self.one_part(input)?;
        prepare(&mut input);
        self.build(input, None)
    }

    /// For manifests that name none.
    pub fn namespace(&self) -> Sym {
        self.setup.namespace.as_deref().or(self.target.namespace.as_deref()).unwrap_or_default().into()
    }

    pub fn describe_nodegroup(&self) -> bool {
        !self.setup.no_describe_nodegroup && self.target.describe_nodegroup != Some(false)
    }

    pub fn reader(&self) -> Reader {
        let Setup { var_file, var, workspace, .. } = &self.setup;
        let mut environment = Vec::new();
        for (name, value) in std::env::vars_os() {
            let name = name.to_str().and_then(|name| name.strip_prefix("TF_VAR_")).map(Sym::new);
            environment.extend(name.zip(value.into_string().ok()));
        }
        let given =
            Variables { environment, files: var_file.clone(), values: var.clone(), workspace: workspace.clone() };
        let variables = self.target.variables.clone().overridden_by(given);
        Reader::new(self.namespace()).with_kinds(&self.target.kinds).with_variables(variables)
    }

    /// Reads and recognises every document under `paths`, and under the inputs of a Scenario among them.
    pub fn read(&self, paths: &[PathBuf]) -> Result<Input> {
        let mut input = gather::read(paths, self)?;
        if !input.broken.is_empty() {
            return Err(input.broken.remove(0));
        }
        Self::unless_empty(input, paths)
    }

    /// The same for a command that reports on the rest of a checkout, and says what it could not read.
    pub fn read_what_is_sound(&self, paths: &[PathBuf]) -> Result<Input> {
        let input = gather::read(paths, self)?;
        let is_for_later = |gap: &Gap| {
            matches!(gap.cause, Cause::NeedsRender | Cause::RemoteBase | Cause::NotRendered)
                || gap.cause.may_hide_groups()
        };
        if !input.broken.is_empty() || (paths.iter().any(|path| path.is_dir()) && input.gaps.iter().any(is_for_later)) {
            return Ok(input);
        }
        Self::unless_empty(input, paths)
    }

    fn unless_empty(input: Input, paths: &[PathBuf]) -> Result<Input> {
        if is_empty(&input) {
            let found = passed_over(&input);
            let paths = some_of(paths.iter().map(|path| path.display()), 3);
            let help = input.gaps.first().map(|gap| format!("{}; {}", gap.notice().message, gap.cause.words().step));
            return Err(Error { help, ..Error::new(format!("found no node groups, nodes or pods in {paths}{found}")) });
        }
        Ok(input)
    }

    /// `logged` is what the autoscaler's own log says of its version and flags.
    pub fn build(&self, mut input: Input, logged: Option<Layer>) -> Result<Loaded> {
        for group in &mut input.groups.groups {
            // What a group's own document states comes later, and wins.
            group.machine.measured.splice(0..0, self.target.measured.iter().cloned());
        }
        // A group's template is a copy of its first Ready node, which must not depend on the order of the files.
        input.kubernetes.objects.nodes.sort_by_key(|node| node.name);
        let (of_release, release_gap) = input.release_notices();
        let mut warnings = [&self.warnings[..], &input.warnings, &of_release].concat();
        let (mut layers, lenient) = self.layers(&input, logged);
        let facts = self.facts(&input, &layers);
        let version_source = match (&facts.autoscaler_version, &facts.cluster_version) {
            (Some(_), _) => VersionSource::Stated,
            (None, None) => VersionSource::Default,
            (None, Some(minor)) => {
                // Upstream asks for the autoscaler of the cluster's own minor version.
                let version = Version::nearest(minor.value);
                layers[0].version = Some(version);
                if version.minor() == minor.value { VersionSource::Cluster } else { VersionSource::NearestToCluster }
            }
        };
        let mut settings = Settings::resolve(&layers, lenient, &mut warnings)?;
        settings.describe_nodegroup = self.describe_nodegroup();
        settings.seed = self.setup.seed;
        settings.priorities = input.priorities().cloned();
        let (objects, groups) = (&input.kubernetes.objects, &input.groups);
        let mut world = World::new(objects, &groups.groups, &groups.instance_types, settings, self.time_zero(&input));
        judge::trust_agent_labels(&mut world, &facts.agent_labels);
        let used = SettingsUsed {
            version: world.settings.version,
            patch: world.settings.version.patch(),
            version_source,
            flags: world.settings.given.clone(),
            seed: self.setup.seed,
            time_zero: wall_clock(world.now),
            config: self.config_file.as_ref().map(|file| file.display().to_string()),
            variable_files: input.groups.variable_files.clone(),
        };
        let mut context =
            Context { settings: used, warnings, gaps: Vec::new(), passed_over: input.passed_over.clone() };
        context.add_gaps([input.gaps.clone(), gaps::of_cluster(&world), gaps::of_workloads(&world)].concat());
        context.add_gaps(release_gap);
        for (gap, later) in &input.kubernetes.redefined {
            // To name a file after a folder is the way to try a change.
            if !self.target.inputs.iter().any(|path| path.as_os_str() == later.as_str()) {
                context.add_gaps([gap.clone()]);
            }
        }
        Ok(Loaded { input, world, facts, context })
    }

    /// The version that `build` takes if no log names one.
    pub fn version(&self, input: &Input) -> Version {
        let (layers, _) = self.layers(input, None);
        let of_cluster = || self.facts(input, &layers).cluster_version.map(|minor| Version::nearest(minor.value));
        layers.iter().find_map(|layer| layer.version).or_else(of_cluster).unwrap_or_default()
    }

    /// Every source of settings, the strongest first, and in how many of the last a fault is only a warning.
    fn layers(&self, input: &Input, logged: Option<Layer>) -> (Vec<Layer>, usize) {
        let origin = Origin::default_from("the command line");
        let args = self.setup.flags.iter().map(|flag| Sourced::new(flag.clone(), &origin)).collect();
        let origin = Origin::default_from("--ca-version");
        let mut layers = vec![Layer { version: self.setup.ca_version, args, origin }];
        layers.extend(input.scenario.iter().map(|scenario| scenario.autoscaler.clone()));
        layers.extend(logged);
        let strict = layers.len() + if self.config_is_optional { 0 } else { self.target.layers.len() };
        layers.extend(self.target.layers.iter().chain(input.autoscaler_layers()).cloned());
        let lenient = layers.len() - strict;
        (layers, lenient)
    }

    fn facts(&self, input: &Input, layers: &[Layer]) -> Facts {
        let mut facts = Facts::of(input);
        facts.autoscaler_version = layers.iter().find(|layer| layer.version.is_some()).map(|it| it.origin.clone());
        facts.cluster_version = self.target.cluster_version.clone().or(facts.cluster_version);
        facts.agent_labels.clone_from(&self.target.agent_labels);
        let pools = self.target.nodes.iter().map(|(labels, taints)| Pool {
            labels: labels.iter().map(|(key, value)| Requirement::equals(key, value)).collect(),
            taints: taints.clone(),
        });
        facts.surroundings.push(Surrounding::Providers(Providers { pools: pools.collect(), ..Providers::default() }));
        facts
    }

    fn time_zero(&self, input: &Input) -> Time {
        let start = input.scenario.as_ref().and_then(|scenario| scenario.start);
        let moments = input.scenario.iter().flat_map(|scenario| &scenario.events).map(|event| event.at);
        let first_event =
            moments.filter_map(|moment| if let Moment::At(time) = moment { Some(time) } else { None }).min();
        self.setup.now.or(start).or(input.kubernetes.objects.newest).or(first_event).unwrap_or(0)
    }
}

pub fn is_empty(input: &Input) -> bool {
    let objects = &input.kubernetes.objects;
    input.groups.groups.is_empty()
        && input.groups.before.is_none()
        && objects.nodes.is_empty()
        && objects.pods.is_empty()
        && objects.workloads.is_empty()
}

/// What to add to a message that says that something is not in the input.
pub fn passed_over(input: &Input) -> String {
    let kinds = some_of(input.passed_over.iter().map(|(kind, count)| format!("{count} {kind}")), 8);
    if kinds.is_empty() { kinds } else { format!(" (passed over: {kinds})") }
}
