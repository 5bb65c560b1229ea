//! `fromzero check`

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::clusters::Part;
use super::config::{Purpose, Selection};
use super::findings::{Failing, Format};
use super::fix::{self, Checked};
use super::load::{self, Loaded, Loader, READING, Setup, Sources};
use super::output::{Failure, Output};
use super::{Exit, baseline, findings};
use crate::check::policy::Policy;
use crate::check::recheck::{self, State};
use crate::check::{self, Coverage, Finding, Severity, across};
use crate::input::clusters;
use crate::judge::Judge;
use crate::model::gap::{Cause, Gap, Subject};
use crate::model::words::{counted, fold, some_of};
use crate::report::findings::summary::Summary;
use crate::report::html::check::Sections;
use crate::report::html::{self};
use crate::report::{Context, SettingsUsed};
use crate::settings::config::Level;
use crate::source::{Error, Notice, Origin, Sym};

/// Check that every workload gets a node from a cold start, and that each group's tags match its nodes
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  fromzero check\n  fromzero check . --render\n  fromzero check plan.json k8s/\n  fromzero check . --fix\n  fromzero check --cluster prod --format github"
)]
pub struct Args {
    #[command(flatten)]
    sources: Sources,
    /// With patch, the edits that --fix would make are printed for git apply, and no file is written
    #[arg(long, value_enum, default_value = "human")]
    format: fix::Format,
    /// Apply the re-checked fixes to your files, and report what is left
    #[arg(long, value_enum, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "tags")]
    fix: Option<fix::Which>,
    /// Show notes too
    #[arg(long)]
    notes: bool,
    /// Show every finding, notes included, folding nothing away
    #[arg(long)]
    all: bool,
    /// Exit with 1 on a finding of this severity or above [default: error]
    #[arg(long, value_enum, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
    /// Exit with 1 if anything is listed as not judged
    #[arg(long)]
    fail_on_unknown: bool,
    #[command(flatten)]
    baseline: baseline::Options,
    #[command(flatten)]
    setup: Setup,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    Error,
    Warning,
    Note,
    Never,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Report {
    findings: Vec<Finding>,
    summary: Summary,
    /// Only where the config file names them, or the input holds several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    clusters: Vec<Judged>,
}

#[derive(Serialize, JsonSchema)]
struct Judged {
    name: Sym,
    settings: SettingsUsed,
    #[serde(flatten)]
    coverage: Coverage,
}

pub fn run(args: Args, out: &mut Output<'_>) -> Result<Exit, Failure> {
    let selection = args.setup.config.select(&args.sources.paths, Purpose::Check)?;
    let config = &selection.config;
    let mut policy = Policy::new(config)?;
    let (mut findings, mut coverage, mut clusters) = (Vec::new(), Coverage::default(), Vec::new());
    let mut contexts: Vec<Context> = Vec::new();
    let mut sections = (args.format == fix::Format::Findings(Format::Html)).then(Sections::default);
    let mut broken = Vec::new();
    let mut loaded = out.during(READING, || load_clusters(&args.setup, &selection, &mut broken))?;
    out.errors(&broken);
    if !broken.is_empty() && loaded.iter().all(|(_, loaded)| load::is_empty(&loaded.input)) {
        return Ok(Exit::CouldNotAnswer);
    }
    let writes = args.baseline.is_written() || args.fix.is_some() || args.format == fix::Format::Patch;
    if !broken.is_empty() && writes {
        return Err(Error::new("no fix is made and no baseline is written while a file is broken").into());
    }
    fix::run(args.fix, args.format, config, &mut loaded, out)?;
    let only_name = match &loaded[..] {
        [(loader, only)] if loader.target.name.is_none() => clusters::only_name(&only.input.groups),
        _ => None,
    };
    let (mut checked, mut outcomes) = (Vec::new(), Vec::new());
    for (loader, loaded) in loaded {
        let (name, is_part) = (loader.target.name, loader.is_part);
        let (found, covered, mut context, cluster, own) =
            out.during("checking", || judge(loader, loaded, sections.as_mut()));
        checked.push(cluster);
        findings.extend(found.into_iter().map(|finding| finding.in_cluster(name)));
        coverage.add(&covered);
        if is_part && !contexts.is_empty() {
            context.passed_over.clear();
        }
        if let Some(name) = name {
            clusters.push(Judged { name, settings: context.settings.clone(), coverage: covered });
            if is_part {
                outcomes.push((name, own));
            }
        }
        contexts.push(context);
    }
    across::reconcile(&outcomes, &mut findings);
    across::recount(&outcomes, &mut coverage);
    let mut context = contexts.into_iter().reduce(merge).ok_or_else(|| Error::new("there is nothing to check"))?;
    let settings = settings_used(&clusters, &context.settings);

    let mut ignored = policy.apply(&mut findings);
    out.during("re-checking the fixes", || recheck::confirm(&checked, &mut findings));
    let only_cluster = args.setup.config.cluster.as_ref().and(clusters.first()).map(|cluster| cluster.name.as_str());
    let known = args.baseline.in_force(config, only_cluster, &findings, &mut context.warnings)?;
    let in_baseline = known.map_or(0, |known| known.apply(&mut findings));
    context.add_gaps(check::gaps(&findings));
    ignored += policy.apply_to_gaps(&mut context.gaps);
    let is_whole = !selection.replaces_inputs;
    context.warnings.extend(policy.unused(|cluster| match cluster {
        Some(name) if clusters.iter().any(|judged| judged.name == name) => is_whole,
        _ => is_whole && only_cluster.is_none(),
    }));

    let fail_on = args.fail_on.map(FailOn::level).or(config.fail_on).unwrap_or(Level::Error).severity();
    let on_unknown = args.fail_on_unknown || config.fail_on_unknown;
    let failing = Failing { least: fail_on, on_unknown };
    let fails = |finding: &Finding| failing.includes(finding);
    let summary = Summary { ignored, in_baseline, ..Summary::of(&findings, coverage) };
    let report = Report { findings, summary, clusters };
    let is_shown = |finding: &&Finding| finding.severity > Severity::Note || args.notes || args.all || fails(finding);
    let shown: Vec<&Finding> = report.findings.iter().filter(is_shown).collect();
    let (mut found, judged) =
        report.summary.words(shown.len() < report.findings.len(), &context.gaps, only_name, &settings);
    if !broken.is_empty() {
        found = format!("{}; in the rest, {found}", counted(broken.len(), "broken file"));
    }
    match args.format {
        fix::Format::Patch => out.warn(&context.warnings),
        fix::Format::Findings(Format::Json) => out.json(&context, &report)?,
        fix::Format::Findings(Format::Html) => out.html(
            &context,
            &sections.unwrap_or_default().around(html::check::findings("check", &shown, &found), &judged),
        )?,
        fix::Format::Findings(format) => {
            findings::write(out, format, &shown, &format!("{found}; {judged}"), &context, args.all, failing)?
        }
    }
    if !broken.is_empty() {
        return Ok(Exit::CouldNotAnswer);
    }
    let has_failed = report.findings.iter().any(fails) || (on_unknown && !context.gaps.is_empty());
    Ok(if has_failed { Exit::Found } else { Exit::Answered })
}

impl FailOn {
    fn level(self) -> Level {
        match self {
            Self::Error => Level::Error,
            Self::Warning => Level::Warning,
            Self::Note => Level::Note,
            Self::Never => Level::Never,
        }
    }
}

/// Each cluster of the config file, or else of the input.
fn load_clusters(
    setup: &Setup,
    selection: &Selection,
    broken: &mut Vec<Error>,
) -> Result<Vec<(Loader, Loaded)>, Error> {
    let mut loaded = Vec::new();
    for target in &selection.targets {
        let loader = Loader::new(setup, selection, target);
        let mut input = loader.read_what_is_sound(&target.inputs)?;
        add_new(broken, std::mem::take(&mut input.broken));
        for Part { cluster, input } in loader.parts(input)? {
            let mut own = loader.clone();
            if let Some(cluster) = cluster {
                (own.target.name, own.is_part) = (Some(cluster.label), true);
            }
            let built = own.build(input, None)?;
            loaded.push((own, built));
        }
    }
    Ok(loaded)
}

fn judge(
    loader: Loader,
    loaded: Loaded,
    mut sections: Option<&mut Sections>,
) -> (Vec<Finding>, Coverage, Context, Checked, across::Outcomes) {
    let name = loader.target.name;
    let Loaded { input, world, facts, mut context } = loaded;
    // The judge tells which workloads are left open.
    context.gaps.retain(|gap| !matches!(gap.subject, Subject::Workload(..)));
    if input.groups.groups.is_empty() && !input.providers().any(|found| found.is_auto_provisioned) {
        context.gaps.push(Gap::new(Cause::NoGroups, Subject::Other("scale-up".to_owned())));
    }
    // What was not read is no more one cluster's than another's, unless the config lists it for one.
    #[expect(clippy::mutable_key_type, reason = "an origin takes no part in the hash")]
    let unread: FxHashSet<&Gap> = input.gaps.iter().collect();
    for gap in &mut context.gaps {
        gap.cluster = if loader.is_part && unread.contains(&*gap) { None } else { name };
    }
    if let Some(sections) = &mut sections {
        sections.add_groups(name, world.clone());
    }
    let mut judge = Judge::new(world, facts);
    if let Some(sections) = sections {
        sections.add_workloads(name, &judge);
    }
    let findings = check::findings(&mut judge);
    let state = State::of(&judge, &findings);
    (findings, check::coverage(&judge), context, Checked { loader, input, state }, across::Outcomes::of(&judge))
}

/// Clusters that share a file each have the same to say of it.
fn add_new(known: &mut Vec<Notice>, more: Vec<Notice>) {
    let key = |notice: &Notice| (notice.message.clone(), notice.origin.as_ref().map(Origin::brief));
    let mut said: FxHashSet<_> = known.iter().map(key).collect();
    known.extend(more.into_iter().filter(|notice| said.insert(key(notice))));
}

pub(super) fn merge(mut first: Context, other: Context) -> Context {
    add_new(&mut first.warnings, other.warnings);
    first.add_gaps(other.gaps);
    first.settings.variable_files.add(other.settings.variable_files);
    other.passed_over.into_iter().for_each(|(kind, count)| *first.passed_over.entry(kind).or_default() += count);
    first
}

/// `only` is for a run that names no cluster.
fn settings_used(clusters: &[Judged], only: &SettingsUsed) -> String {
    const MOST: usize = 6;
    let describe = |settings: &SettingsUsed| {
        let SettingsUsed { version, version_source, flags, .. } = settings;
        let flags = match flags.len() {
            0 => String::new(),
            1 if flags[0].len() <= 40 => format!(" {}", flags[0]),
            count => format!(" with {}", counted(count, "flag")),
        };
        let remark = version_source.remark();
        let comma = if remark.is_empty() || flags.is_empty() { "" } else { "," };
        format!("autoscaler {version}{remark}{comma}{flags}")
    };
    if clusters.is_empty() {
        return describe(only);
    }
    let alike = fold(clusters, |cluster| describe(&cluster.settings));
    let (mut parts, has_room_for_names) = (Vec::new(), clusters.len() <= 2 * MOST);
    for (settings, clusters) in alike.iter().take(MOST) {
        let names = match has_room_for_names {
            true => some_of(clusters.iter().map(|cluster| cluster.name), MOST),
            false => counted(clusters.len(), "cluster"),
        };
        parts.push(format!("{names}: {settings}"));
    }
    if alike.len() > MOST {
        parts.push(counted(alike[MOST..].iter().map(|(_, clusters)| clusters.len()).sum::<usize>(), "more cluster"));
    }
    parts.join("; ")
}
