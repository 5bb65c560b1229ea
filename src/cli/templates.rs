//! `fromzero templates`

use super::Exit;
use super::load::{Loaded, Setup, Sources};
use super::output::{Failure, Format, Output};
use crate::analysis::templates;
use crate::report::human;
use crate::source::Error;

/// Show each group's template and real node side by side, with origins
#[derive(clap::Args)]
#[command(after_help = "Example:\n  fromzero templates asgs.json launch-templates.json")]
pub struct Args {
    #[command(flatten)]
    sources: Sources,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// List the labels that the platform sets, too
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    setup: Setup,
}

pub fn run(args: Args, out: &mut Output<'_>) -> Result<Exit, Failure> {
    let Loaded { mut world, context, input } = args.setup.load(&args.sources.paths)?;
    if input.groups.groups.is_empty() {
        out.warn(&context.warnings);
        let help = "add the output of: aws autoscaling describe-auto-scaling-groups, or of: terraform show -json";
        return Err(Error::new("the input has no node groups").help(help).into());
    }
    let report = templates::report(&mut world);
    out.report(args.format, &context, &report, |page| human::templates::write(page, &report, args.all))?;
    Ok(Exit::Answered)
}
