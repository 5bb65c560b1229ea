//! `fromzero explain`

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::Exit;
use super::config::Purpose;
use super::load::{Loaded, READING, Setup, Sources};
use super::output::{Failure, Format, Output};
use crate::analysis::explain::{self, ColdAnswers, Explainer, MAX_LISTED_NODES, PodReport};
use crate::analysis::gaps::of_launches;
use crate::analysis::leftovers::{self, Leftover};
use crate::analysis::{subjects, unjudged};
use crate::autoscaler::{Autoscaler, World};
use crate::cluster::ClassId;
use crate::judge::assumptions::Assumptions;
use crate::judge::{Facts, Judge};
use crate::model::gap::{Gap, Subject};
use crate::model::workload::{Id, Kind};
use crate::report::json::Streamed;
use crate::report::{Context, human};
use crate::source::Error;

/// For each pod without a node: every predicate that fails, on each group and node
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  fromzero explain groups.yaml k8s/ --cold\n  fromzero explain dump/ --pod data/etl --ca-version 1.30"
)]
pub struct Args {
    #[command(flatten)]
    sources: Sources,
    /// Only this pod or workload, in full, whether or not it is running
    #[arg(long, value_name = "NS/NAME")]
    pod: Option<String>,
    /// Judge every workload as check does: each group whose minimum is 0 is empty, and no node of it is remembered
    #[arg(long)]
    cold: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Show every failure of every pod, folding nothing away
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    setup: Setup,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Report<'a> {
    pods: Streamed<'a, PodReport>,
    failed: &'a [Leftover],
}

pub fn run(args: Args, out: &mut Output<'_>) -> Result<Exit, Failure> {
    let purpose = if args.cold { Purpose::Check } else { Purpose::Inspect };
    let Loaded { mut world, facts, mut context, .. } =
        out.during(READING, || args.setup.loader(&args.sources.paths, purpose)?.load())?;
    let nodes = world.cluster.nodes().count();
    if nodes == 0 && world.groups.values().is_empty() && leftovers::find(&world.cluster).is_empty() {
        let help =
            "add your node groups, or try one in a few lines: {kind: NodeGroup, name: general, instanceType: m5.large}";
        return Err(Error::new("the input has pods, but no node groups or nodes to try them on").help(help).into());
    }
    if args.cold {
        let judge = cold_judge(world, facts, args.pod.as_deref())?;
        context.gaps.retain(|gap| !matches!(gap.subject, Subject::Workload(..)));
        add_gaps(&mut context, &judge);
        let needy = judge.workloads.iter().filter(|workload| workload.first().needs_node);
        return write(&args, needy.map(|workload| explain::from_cold_start(&judge, workload)), &[], &context, out);
    }
    let failed = if args.pod.is_none() { leftovers::find(&world.cluster) } else { Vec::new() };
    let unfilled = world.clone();
    world.cluster.fill_all(world.now);
    let subjects = match &args.pod {
        Some(wanted) => subjects::find(&mut world.cluster, wanted)?,
        None => subjects::pending(&world.cluster),
    };
    let owners: FxHashSet<(Kind, Id)> = subjects.iter().map(|subject| subject.owner(&world.cluster)).collect();
    let cold = {
        let judge = Judge::for_some(unfilled, facts.clone(), |workload| owners.contains(&(workload.kind, workload.id)));
        add_gaps(&mut context, &judge);
        ColdAnswers::of(&judge)
    };
    let autoscaler = Autoscaler::observing(&mut world);
    let mut classes: Vec<ClassId> = subjects.iter().map(|subject| subject.class).collect();
    classes.extend(subjects.iter().flat_map(|subject| explain::other_flavors(&world.cluster, subject.class)));
    let assumptions = Assumptions::of_files(&mut world, &autoscaler.templates, &facts, &classes);
    let (cluster, view) = world.split();
    let explainer = Explainer::new(cluster, view, &autoscaler, &assumptions);
    let lists_nodes = args.pod.is_some() || nodes <= MAX_LISTED_NODES;
    let pods = subjects.iter().map(|subject| {
        let mut report = explainer.explain_worst_flavor(cluster, subject, lists_nodes);
        cold.compare(subject.owner(cluster), &mut report, nodes > 0);
        report
    });
    write(&args, pods, &failed, &context, out)
}

/// The judge tells which groups and workloads are left open, as it does for `check`.
fn add_gaps(context: &mut Context, judge: &Judge) {
    let of_groups = judge.own_groups().flat_map(unjudged::of_group);
    let of_workload = |workload| Some(unjudged::of_workload(judge, workload)?.gaps(workload));
    let gaps = of_groups.chain(judge.workloads.iter().filter_map(of_workload).flatten());
    context.add_gaps(gaps.map(|gap| Gap { is_in_answer: true, ..gap }));
    context.add_gaps(judge.own_groups().flat_map(|group| of_launches(group)));
}

/// Of every workload, or of the one that `--pod` names.
fn cold_judge(mut world: World, facts: Facts, wanted: Option<&str>) -> Result<Judge, Error> {
    let Some(wanted) = wanted else { return Ok(Judge::new(world, facts)) };
    let subjects = subjects::find(&mut world.cluster, wanted)?;
    let owners: FxHashSet<(Kind, Id)> = subjects.iter().map(|subject| subject.owner(&world.cluster)).collect();
    let judge = Judge::for_some(world, facts, |workload| owners.contains(&(workload.kind, workload.id)));
    if !judge.workloads.iter().any(|workload| workload.first().needs_node) {
        let message = format!("{wanted} needs no new node: it has its own, has finished, or belongs to a DaemonSet");
        return Err(Error::new(message).help("leave out --cold"));
    }
    Ok(judge)
}

fn write(
    args: &Args,
    mut pods: impl Iterator<Item = PodReport> + Send,
    failed: &[Leftover],
    context: &Context,
    out: &mut Output<'_>,
) -> Result<Exit, Failure> {
    let all = args.all || args.pod.is_some();
    let shown = if args.format == Format::Human { human::explain::keep_shown(pods.by_ref(), all) } else { Vec::new() };
    out.report(args.format, context, &Report { pods: Streamed::new(pods), failed }, |page| {
        human::explain::write(page, &shown, args.cold, all);
        human::leftovers::write(page, failed);
    })?;
    Ok(Exit::Answered)
}
