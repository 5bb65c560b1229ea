//! `fromzero diff`

mod sides;

use std::path::PathBuf;

use self::sides::Pair;
use super::config::Purpose;
use super::findings::{Failing, Format};
use super::fix::Checked;
use super::load::{self, Loaded, Loader, READING, Setup, Sources};
use super::output::{Failure, Output};
use super::{Exit, findings};
use crate::check::diff::{self, Side};
use crate::check::policy::Policy;
use crate::check::{self, Finding, Severity, across, recheck};
use crate::input::Input;
use crate::model::gap::Subject;
use crate::report::{Context, html, human};
use crate::source::{Error, Result};

/// Show what a change does to each group's nodes, and which workloads it strands
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  fromzero diff plan.json k8s/\n  fromzero diff cluster.yaml k8s/ --before old.yaml\n  fromzero diff . --before ../main"
)]
pub struct Args {
    #[command(flatten)]
    sources: Sources,
    /// The groups or workloads before the change; may repeat [default: those in the Terraform plan]
    #[arg(long, value_name = "PATH")]
    before: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Show every new finding and every changed label, folding nothing away
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    setup: Setup,
}

pub fn run(args: Args, out: &mut Output<'_>) -> Result<Exit, Failure> {
    let selection = args.setup.config.select(&args.sources.paths, Purpose::Diff)?;
    let target = selection.only_target()?;
    let mut loader = Loader::new(&args.setup, &selection, target);
    // The old tree is often checked out inside the new one.
    loader.left_out = args.before.iter().filter(|path| path.is_dir()).cloned().collect();

    let mut after = out.during(READING, || loader.read_what_is_sound(&target.inputs))?;
    let broken = std::mem::take(&mut after.broken);
    out.errors(&broken);
    if !broken.is_empty() && load::is_empty(&after) {
        return Ok(Exit::CouldNotAnswer);
    }
    let pairs = out.during(READING, || sides::pair(&loader, after, &args.before))?;

    let (mut report, mut outcomes, mut contexts) = (diff::Report::default(), Vec::new(), Vec::new());
    let mut checked = Vec::new();
    for Pair { cluster, before, after } in pairs {
        let (before, ..) = side(&loader, before)?;
        let (after, mut context, input) = side(&loader, after)?;
        let (mut own, state) = out.during("comparing", || diff::report(before, after));
        own.changes.iter_mut().for_each(|change| change.cluster = cluster);
        outcomes.extend(cluster.map(|name| (name, std::mem::take(&mut own.outcomes))));
        let mut named = loader.clone();
        named.target.name = cluster.or(target.name);
        report.add(own, named.target.name);
        checked.push(Checked { loader: named, input, state });
        if !contexts.is_empty() {
            context.passed_over.clear();
        }
        contexts.push(context);
    }
    let context = contexts.into_iter().reduce(super::check::merge);
    let mut context = context.ok_or_else(|| Error::new("there is nothing to compare"))?;
    context.warnings.append(&mut report.warnings);
    across::reconcile(&outcomes, &mut report.findings);
    across::reconcile(&outcomes, &mut report.open);
    across::recount(&outcomes, &mut report.coverage);
    report.still_stranded.retain(|workload| across::is_stranded(&outcomes, workload.kind, workload.id));
    let mut policy = match Policy::new(&selection.config) {
        Ok(policy) => policy,
        Err(fault) if selection.is_optional => {
            context.warnings.push(fault);
            Policy::default()
        }
        Err(fault) => return Err(fault.into()),
    };
    policy.apply(&mut report.findings);
    policy.apply(&mut report.open);
    out.during("re-checking the fixes", || recheck::confirm(&checked, &mut report.findings));

    // The judge tells which workloads are left open.
    context.gaps.retain(|gap| !matches!(gap.subject, Subject::Workload(..)));
    context.gaps.iter_mut().for_each(|gap| gap.cluster = target.name);
    context.add_gaps(check::gaps(&report.open));
    policy.apply_to_gaps(&mut context.gaps);

    let failing = Failing { least: Some(Severity::Error), on_unknown: false };
    let fails = |finding: &Finding| failing.includes(finding);
    let shown: Vec<&Finding> = report.findings.iter().filter(|it| args.all || it.severity > Severity::Note).collect();
    match args.format {
        Format::Json => out.json(&context, &report)?,
        Format::Human => {
            out.human(&context, |page| human::diff::write(page, &report, &shown, &context.gaps, args.all))?
        }
        Format::Html => out.html(&context, &html::check::findings("diff", &shown, &human::diff::summary(&report)))?,
        format => findings::write(out, format, &shown, &human::diff::summary(&report), &context, args.all, failing)?,
    }
    if !broken.is_empty() {
        return Ok(Exit::CouldNotAnswer);
    }
    Ok(if report.findings.iter().any(fails) { Exit::Found } else { Exit::Answered })
}

fn side(loader: &Loader, input: Input) -> Result<(Side, Context, Input)> {
    let Loaded { world, facts, context, input } = loader.build(input, None)?;
    Ok((Side { world, facts }, context, input))
}
