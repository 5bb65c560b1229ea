//! `fromzero check`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::load::{Loaded, Setup};
use super::output::{self, Failure, Output};
use super::{Exit, target};
use crate::analysis::check::baseline::Baseline;
use crate::analysis::check::policy::Policy;
use crate::analysis::check::{self, Coverage, Finding, Scene, Severity};
use crate::report::findings::summary::Summary;
use crate::report::findings::{github, human, junit, markdown, sarif};
use crate::report::html::{self, check::Scenery};
use crate::report::human::{Text, Tone};
use crate::report::{Context, SettingsUsed};
use crate::settings::config::{self, Config, Level, Target};
use crate::source::{Error, File, Notice, Origin, Sym};

/// Check that every workload gets a node from a cold start, and that no tag lies
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  fromzero check plan.json k8s/\n  fromzero check --cluster prod --format github")]
pub struct Args {
    /// Node groups and Kubernetes objects: files, folders, or - for standard input [default: the config's inputs]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Show notes too
    #[arg(long)]
    notes: bool,
    /// Show every finding, notes included, folding nothing away
    #[arg(long)]
    all: bool,
    /// Exit with 1 on a finding of this severity or above [default: error]
    #[arg(long, value_enum, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
    /// Exit with 1 if a group or a workload could not be judged
    #[arg(long)]
    fail_on_unknown: bool,
    /// Let the findings in this file pass
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Record the present findings, and let them pass [default: the --baseline file]
    #[arg(long, value_name = "FILE", num_args = 0..=1)]
    write_baseline: Option<Option<PathBuf>>,
    /// The config file [default: fromzero.toml, in the one folder given or in the working directory]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Only this cluster of the config file
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    #[command(flatten)]
    setup: Setup,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    #[default]
    Human,
    Json,
    Sarif,
    Github,
    Junit,
    Markdown,
    Html,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    Error,
    Warning,
    Note,
    Never,
}

#[derive(Serialize)]
struct Report {
    findings: Vec<Finding>,
    summary: Summary,
    /// Only where the config file names them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    clusters: Vec<Judged>,
}

#[derive(Serialize)]
struct Judged {
    name: Sym,
    settings: SettingsUsed,
    #[serde(flatten)]
    coverage: Coverage,
}

const DEFAULT_BASELINE: &str = "fromzero-baseline.json";

pub fn run(mut args: Args, out: &mut Output<'_>) -> Result<Exit, Failure> {
    let config = read_config(&mut args)?;
    let mut policy = Policy::new(&config)?;
    let targets = targets(&args, &config)?;
    let (mut findings, mut coverage, mut clusters) = (Vec::new(), Coverage::default(), Vec::new());
    let mut contexts: Vec<Context> = Vec::new();
    let mut scenery = (args.format == Format::Html).then(Scenery::default);
    for target in &targets {
        let (found, covered, context) = judge(&args.setup, target, scenery.as_mut())?;
        findings.extend(found.into_iter().map(|finding| finding.in_cluster(target.name)));
        coverage.add(&covered);
        let used = &context.settings;
        let settings = SettingsUsed { flags: used.flags.clone(), time_zero: used.time_zero.clone(), ..*used };
        clusters.extend(target.name.map(|name| Judged { name, settings, coverage: covered }));
        contexts.push(context);
    }
    let settings = settings_used(&targets, &contexts);
    let mut context = contexts.into_iter().reduce(merge).ok_or_else(|| Error::new("there is nothing to check"))?;

    let ignored = policy.apply(&mut findings);
    let is_whole = args.paths.is_empty() || (config.clusters.is_empty() && config.shared.inputs.is_empty());
    context.warnings.extend(policy.unused(|cluster| match cluster {
        Some(_) => is_whole && targets.iter().any(|target| target.name == cluster),
        None => is_whole && args.cluster.is_none(),
    }));
    let in_baseline =
        baseline(&args, &config, &findings, &mut context.warnings)?.map_or(0, |known| known.apply(&mut findings));

    let fail_on = args.fail_on.map(FailOn::level).or(config.fail_on).unwrap_or(Level::Error).severity();
    let on_unknown = args.fail_on_unknown || config.fail_on_unknown;
    let fails = |finding: &Finding| {
        fail_on.is_some_and(|least| finding.severity >= least) || (on_unknown && finding.rule.is_about_unknowns())
    };
    let summary = Summary { ignored, in_baseline, ..Summary::of(&findings, coverage) };
    let report = Report { findings, summary, clusters };
    let is_shown = |finding: &&Finding| finding.severity > Severity::Note || args.notes || args.all || fails(finding);
    let shown: Vec<&Finding> = report.findings.iter().filter(is_shown).collect();
    let line = report.summary.line(shown.len() < report.findings.len(), &settings);
    match args.format {
        Format::Json => out.report(output::Format::Json, &context, &report, |_| {})?,
        Format::Html => {
            let document = scenery.unwrap_or_default().around(html::check::findings("check", &shown, &line));
            out.warn(&context.warnings);
            out.raw(&html::write(&document, &context))?;
        }
        format => write(out, format, &shown, &line, &context.warnings, args.all, fails)?,
    }
    Ok(if report.findings.iter().any(fails) { Exit::Found } else { Exit::Answered })
}

/// Writes findings in any format but JSON and HTML, whose other parts are the command's own.
pub(super) fn write(
    out: &mut Output<'_>,
    format: Format,
    findings: &[&Finding],
    summary: &str,
    warnings: &[Notice],
    all: bool,
    fails: impl Fn(&Finding) -> bool,
) -> std::io::Result<()> {
    out.warn(warnings);
    let each = findings.iter().copied();
    match format {
        Format::Sarif => out.raw(&sarif::write(each, summary, warnings)),
        Format::Github => out.raw(&github::write(each, summary)),
        Format::Junit => out.raw(&junit::write(findings, summary, fails)?),
        Format::Markdown => out.raw(&markdown::write(each, summary)),
        Format::Human | Format::Json | Format::Html => {
            let mut page = out.page();
            human::write(&mut page, each.clone(), all);
            let mark = match each.clone().any(|finding| finding.severity > Severity::Note) {
                _ if each.clone().any(fails) => Text::new(Tone::Bad, "✗ "),
                true => Text::new(Tone::Warn, "! "),
                false => Text::new(Tone::Good, "✓ "),
            };
            page.verbatim(0, mark + summary);
            out.styled(page.as_str())
        }
    }
}

impl FailOn {
    fn level(self) -> Level {
        match self {
            Self::Error => Level::Error,
            Self::Warning => Level::Warning,
            Self::Note => Level::Note,
            Self::Never => Level::Off,
        }
    }
}

fn read_file(path: &Path) -> Result<Arc<File>, Error> {
    let bytes = std::fs::read(path).map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))?;
    File::from_bytes(path.display().to_string(), bytes)
}

/// A folder whose config lists inputs stands for those inputs: read as a whole, it would merge its clusters.
fn read_config(args: &mut Args) -> Result<Config, Error> {
    let beside = match &args.paths[..] {
        [path] if path.extension().is_some_and(|extension| extension == "toml") => Some(path.clone()),
        [folder] => Some(folder.join(config::FILE_NAME)).filter(|path| path.is_file()),
        _ => None,
    };
    let beside = beside.filter(|_| args.config.is_none());
    let here = Some(PathBuf::from(config::FILE_NAME)).filter(|path| path.is_file());
    let Some(path) = args.config.as_ref().or(beside.as_ref()).or(here.as_ref()) else { return Ok(Config::default()) };
    let config = Config::parse(&read_file(path)?)?;
    let lists_inputs = config.clusters.iter().chain([&config.shared]).any(|target| !target.inputs.is_empty());
    if beside.is_some_and(|path| lists_inputs || path == args.paths[0]) {
        args.paths.clear();
    }
    Ok(config)
}

fn targets(args: &Args, config: &Config) -> Result<Vec<Target>, Error> {
    let mut targets = match &args.cluster {
        Some(name) => vec![config::find_cluster(&config.clusters, name)?.clone()],
        None if args.paths.is_empty() && !config.clusters.is_empty() => config.clusters.clone(),
        None => vec![config.shared.clone()],
    };
    for target in &mut targets {
        if !args.paths.is_empty() {
            target.inputs.clone_from(&args.paths);
        } else if target.inputs.is_empty() {
            let what = target
                .name
                .map_or("there is nothing to check".to_owned(), |name| format!("cluster \"{name}\" has no inputs"));
            return Err(Error::new(what)
                .help(format!("name files or folders, or list them as inputs in {}", config::FILE_NAME)));
        }
    }
    Ok(targets)
}

fn judge(
    setup: &Setup,
    target: &Target,
    mut scenery: Option<&mut Scenery>,
) -> Result<(Vec<Finding>, Coverage, Context), Error> {
    let setup = target::setup(setup.clone(), target);
    let Loaded { input, world, mut context } = setup.build(setup.read(&target.inputs)?, target.layers.clone())?;
    if input.groups.groups.is_empty() {
        let help = "add the output of: aws autoscaling describe-auto-scaling-groups, or of: terraform show -json";
        context.warnings.push(Notice::new("the input has no node groups, so no scale-up is checked").help(help));
    }
    let mut facts = target::facts(&input, target);
    let stated = target.layers.iter().find(|layer| layer.version.is_some()).map(|layer| layer.origin.clone());
    let on_command_line = setup.ca_version.map(|_| Origin::default_from("--ca-version"));
    facts.autoscaler_version = on_command_line.or(stated).or(facts.autoscaler_version);
    facts.cluster_version = target.cluster_version.clone().or(facts.cluster_version);
    if let Some(scenery) = &mut scenery {
        scenery.add_groups(target.name, world.clone());
    }
    let mut scene = Scene::new(world, facts);
    if let Some(scenery) = scenery {
        scenery.add_workloads(target.name, &scene);
    }
    Ok((check::findings(&mut scene), check::coverage(&scene), context))
}

fn merge(mut first: Context, other: Context) -> Context {
    for warning in other.warnings {
        let place = |notice: &Notice| notice.origin.as_ref().map(Origin::brief);
        if !first.warnings.iter().any(|known| known.message == warning.message && place(known) == place(&warning)) {
            first.warnings.push(warning);
        }
    }
    other.passed_over.into_iter().for_each(|(kind, count)| *first.passed_over.entry(kind).or_default() += count);
    first
}

fn settings_used(targets: &[Target], contexts: &[Context]) -> String {
    let describe = |(target, context): (&Target, &Context)| {
        let SettingsUsed { version, flags, .. } = &context.settings;
        let flags = match flags.len() {
            0 => String::new(),
            1 if flags[0].len() <= 40 => format!(" {}", flags[0]),
            count => format!(" with {}", crate::report::human::words::counted(count, "flag")),
        };
        format!("{}autoscaler {version}{flags}", target.name.map(|name| format!("{name}: ")).unwrap_or_default())
    };
    targets.iter().zip(contexts).map(describe).collect::<Vec<_>>().join("; ")
}

/// The baseline in force: the one that is read, or the one that this run writes.
fn baseline(
    args: &Args,
    config: &Config,
    findings: &[Finding],
    warnings: &mut Vec<Notice>,
) -> Result<Option<Baseline>, Error> {
    let named = args.baseline.as_ref().or(config.baseline.as_ref());
    let Some(given) = &args.write_baseline else {
        return named.map(|path| Baseline::read(&read_file(path)?)).transpose();
    };
    let path = given.as_ref().or(named).cloned().unwrap_or_else(|| DEFAULT_BASELINE.into());
    let mut baseline = Baseline::of(findings);
    if path.metadata().is_ok_and(|file| file.len() > 0) {
        // An input that follows the option by mistake must not be overwritten.
        let old =
            Baseline::read(&read_file(&path)?).map_err(|error| error.help("it is left as it is; name another file"))?;
        args.cluster.iter().for_each(|cluster| baseline.keep_other_clusters(&old, cluster));
    }
    std::fs::write(&path, baseline.to_text())
        .map_err(|error| Error::new(format!("cannot write {}: {error}", path.display())))?;
    warnings.push(Notice::new(format!("wrote {} findings to {}; they now pass", findings.len(), path.display())));
    Ok(Some(baseline))
}
