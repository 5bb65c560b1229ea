//! `fromzero simulate`

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use rayon::slice::ParallelSliceMut;
use rustc_hash::FxHashMap;

use super::Exit;
use super::config::Purpose;
use super::load::{Loaded, READING, Setup, Sources};
use super::output::{self, Failure, Output};
use crate::analysis::{gaps, simulate};
use crate::autoscaler::World;
use crate::input::{self, Input};
use crate::judge::assumptions::Assumptions;
use crate::model::time::{Seconds, duration, parse_length};
use crate::report::json::Streamed;
use crate::report::{Context, html, human};
use crate::settings::scenario::{Moment, Scenario};
use crate::settings::{descheduler, kubelet};
use crate::sim::{self, Descheduler, Options};
use crate::source::{Error, Notice, Result, Sym};

/// Play scale-up, scheduling and scale-down forward on a virtual clock, until steady
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  fromzero simulate scenario.yaml\n  fromzero simulate groups.yaml k8s/ --cold -- --expander=priority\n  fromzero simulate scenario.yaml --why default/etl\n  fromzero simulate scenario.yaml --format html > report.html"
)]
pub struct Args {
    #[command(flatten)]
    sources: Sources,
    /// Stop after this time, inclusive: an offset such as 30m, or a wall-clock time
    #[arg(long, value_name = "TIME", value_parser = Moment::parse)]
    until: Option<Moment>,
    /// From a scale-up until the node is Ready [default: 90s]
    #[arg(long, value_name = "DURATION", value_parser = parse_length)]
    boot_time: Option<Seconds>,
    /// Start every group whose minimum is 0 with no nodes, and none that the autoscaler remembers
    #[arg(long)]
    cold: bool,
    /// Run this many seeds, and list the distinct outcomes
    #[arg(long, value_name = "N", conflicts_with = "why", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    seeds: Option<u32>,
    /// Show the chain of causes behind an event (by its number), a pod, a workload or a node
    #[arg(long, value_name = "ID")]
    why: Option<String>,
    /// The kubelets' version [default: each node's own, else the autoscaler's]
    #[arg(long, value_name = "1.NN")]
    kubelet_version: Option<kubelet::Version>,
    /// The version of the descheduler whose policy is in the input [default: that of its image, else the newest that reads the policy]
    #[arg(long, value_name = "0.NN")]
    descheduler_version: Option<descheduler::Version>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Show every event with its number, and every failure of each pending pod
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    setup: Setup,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    #[default]
    Human,
    Json,
    /// One self-contained page
    Html,
    /// The timeline as a table
    Markdown,
}

impl Format {
    /// None for a format that only commands with a timeline have.
    pub fn common(self) -> Option<output::Format> {
        match self {
            Self::Human => Some(output::Format::Human),
            Self::Json => Some(output::Format::Json),
            Self::Html | Self::Markdown => None,
        }
    }
}

pub fn run(args: Args, out: &mut Output<'_>) -> Result<Exit, Failure> {
    let Loaded { mut world, mut context, mut input, facts } =
        out.during(READING, || args.setup.loader(&args.sources.paths, Purpose::Inspect)?.load_with(sort_by_name))?;
    if world.groups.values().is_empty() && world.cluster.node_count() == 0 {
        return Err(Error::new("the input has pods, but no node groups or nodes to run them on").into());
    }
    context.warnings.extend(name_apart(&mut world));
    let scenario = input.scenario.take().unwrap_or_default();
    let options = options(&args, &scenario, &input, &world, &mut context.warnings)?;
    drop(input);
    if args.cold || scenario.cold {
        world.make_cold();
    }
    // A simulation cannot leave anything open, so it says what it takes for granted.
    context.add_gaps(gaps::of_groups(&world));
    let as_expected = if let Some(seeds) = args.seeds {
        let format = args.format.common().ok_or_else(|| {
            Error::new("--seeds has no single timeline to show").help("pick one of its outcomes with --seed N")
        })?;
        let done = Arc::new(AtomicU32::new(0));
        let shown = done.clone();
        let report = out.with_status(
            move |_| format!("ran {} of {seeds} seeds", shown.load(Ordering::Relaxed)),
            || simulate::outcomes(&world, &options, scenario.expect.as_ref(), seeds, &done),
        )?;
        out.report(format, &context, &report, |page| human::simulate::outcomes(page, &report))?;
        report.outcomes.iter().all(|outcome| outcome.end.as_expected != Some(false))
    } else {
        let (mut run, assumptions) = (play(world, &options, out)?, Assumptions::observed(&facts));
        context.warnings.extend(simulate::of_other_flavors(&mut run, &assumptions));
        tell(&mut run, &assumptions, &args, &scenario, &context, out)?
    };
    Ok(if as_expected { Exit::Answered } else { Exit::Found })
}

/// Events go by a group's name, which groups of clusters that are read as one may share.
fn name_apart(world: &mut World) -> Vec<Notice> {
    let (mut counts, mut warnings) = (FxHashMap::<Sym, u32>::default(), Vec::new());
    for group in world.groups.values_mut() {
        let count = counts.entry(group.name).or_default();
        *count += 1;
        if *count > 1 {
            let message = format!("another group is called \"{0}\" too, so this one is \"{0}.{count}\"", group.name);
            warnings.push(Notice::at(&group.definition.origin, message).help("pick one cluster with --cluster"));
            group.name = format!("{}.{count}", group.name).into();
        }
    }
    warnings
}

/// The scheduler and the controllers take objects in the order they were added, which must not be that of the files.
fn sort_by_name(input: &mut Input) {
    let objects = &mut input.kubernetes.objects;
    objects.pods.par_sort_by_key(|pod| (pod.class.namespace, pod.name));
    objects.workloads.sort_by_key(|workload| (workload.id, workload.kind.name()));
    objects.volumes.sort_by_key(|volume| volume.name);
}

/// Writes the report, and returns whether the run went as the scenario expects.
fn tell(
    run: &mut sim::Run,
    assumptions: &Assumptions,
    args: &Args,
    scenario: &Scenario,
    context: &Context,
    out: &mut Output<'_>,
) -> Result<bool, Failure> {
    let (expect, why) = (scenario.expect.as_ref(), args.why.as_deref());
    if args.format == Format::Json {
        let report = simulate::report(run, assumptions, expect, why, Streamed::new)?;
        out.json(context, &report)?;
        return Ok(report.is_as_expected());
    }
    let sections = (args.format == Format::Html).then(|| html::simulate::Sections::of(run, assumptions));
    let keeps_all = args.all || why.is_some() || args.format == Format::Html;
    let report = simulate::report(run, assumptions, expect, why, |pods| human::explain::keep_shown(pods, keeps_all))?;
    match sections {
        Some(sections) => out.html(context, &sections.document(&report, args.all))?,
        None if args.format == Format::Markdown => {
            out.markdown(context, &html::simulate::outline(&report, args.all))?
        }
        None => out.human(context, |page| human::simulate::write(page, &report, args.all))?,
    }
    Ok(report.is_as_expected())
}

fn play(world: World, options: &Options, out: &mut Output<'_>) -> Result<sim::Run> {
    let (start, latest) = (world.now, Arc::new(Mutex::new((0, 0, 0))));
    let shown = latest.clone();
    let status = move |_| {
        let (length, nodes, pending) = shown.lock().map(|latest| *latest).unwrap_or_default();
        format!("simulated {}: {nodes} nodes, {pending} Pending", duration(length))
    };
    let mut watch = |world: &World| {
        if let Ok(mut latest) = latest.try_lock() {
            *latest = (world.now - start, world.cluster.node_count(), world.cluster.pending_count());
        }
    };
    out.with_status(status, || sim::run_watched(world, options, &mut watch))
}

fn options(
    args: &Args,
    scenario: &Scenario,
    input: &Input,
    world: &World,
    warnings: &mut Vec<Notice>,
) -> Result<Options> {
    let written = Options::of(scenario, world.now, args.setup.seed);
    let until = args.until.map(|until| until.time(world.now)).or(written.until);
    if until.is_some_and(|until| until < world.now) {
        return Err(Error::new("the end is before time zero").help("set an earlier time zero with --now"));
    }
    let is_late = |event: &&crate::settings::scenario::Event| {
        args.until.is_none() && until.is_some_and(|until| event.at.time(world.now) > until)
    };
    warnings.extend(
        scenario
            .events
            .iter()
            .filter(is_late)
            .map(|event| Notice::at(&event.origin, "this event is after \"until\", and never happens")),
    );
    let version = args
        .descheduler_version
        .or(scenario.descheduler.version)
        .unwrap_or_else(|| input::descheduler::version(&input.descheduler, warnings));
    let every = scenario.descheduler.every.map_or(Descheduler::EVERY, |every| every.0);
    let policy = input::descheduler::policy(&input.descheduler, version, warnings)?;
    Ok(Options {
        boot_time: args.boot_time.unwrap_or(written.boot_time),
        until,
        kubelet: args.kubelet_version.or(written.kubelet),
        descheduler: policy.map(|policy| Descheduler { policy, version, every }),
        ..written
    })
}
