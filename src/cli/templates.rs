//! `fromzero templates`

use schemars::JsonSchema;
use serde::Serialize;

use super::Exit;
use super::load::{Loaded, READING, Setup, Sources};
use super::output::{Failure, Format, Output};
use crate::analysis::{gaps, templates};
use crate::check::fixes::Dialect;
use crate::check::tag_sets::{self, TagSet};
use crate::judge::Judge;
use crate::model::gap::{Cause, Gap};
use crate::report::{Context, human};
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
    /// Print the full, correct set of autoscaler tags for each group instead
    #[arg(long, value_enum, value_name = "AS")]
    emit_tags: Option<EmitAs>,
    #[command(flatten)]
    setup: Setup,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum EmitAs {
    Terraform,
    Eksctl,
    AwsCli,
    AzCli,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct TagSets {
    groups: Vec<TagSet>,
}

pub fn run(args: Args, out: &mut Output<'_>) -> Result<Exit, Failure> {
    let Loaded { mut world, mut context, input, facts } =
        out.during(READING, || args.setup.load(&args.sources.paths))?;
    if input.groups.groups.is_empty() {
        out.warn(&context.warnings_with_gaps());
        return Err(Error::new("the input has no node groups").help(Cause::NoGroups.words().step).into());
    }
    if let Some(emit_as) = args.emit_tags {
        return emit_tags(Judge::new(world, facts), emit_as, args.format, context, out);
    }
    let of_launches = world.groups.values().iter().filter(|group| group.is_kubernetes).flat_map(gaps::of_launches);
    context
        .add_gaps(gaps::of_groups(&world).into_iter().chain(of_launches).map(|gap| Gap { is_in_answer: true, ..gap }));
    let report = templates::report(&mut world);
    out.report(args.format, &context, &report, |page| human::templates::write(page, &report, args.all))?;
    Ok(Exit::Answered)
}

fn emit_tags(
    judge: Judge,
    emit_as: EmitAs,
    format: Format,
    mut context: Context,
    out: &mut Output<'_>,
) -> Result<Exit, Failure> {
    let dialect = match emit_as {
        EmitAs::Terraform => Dialect::Terraform,
        EmitAs::Eksctl => Dialect::Eksctl,
        EmitAs::AzCli => Dialect::AzCli,
        EmitAs::AwsCli => Dialect::AwsCli,
    };
    let sets = TagSets { groups: tag_sets::of(&judge, dialect, &mut context.warnings) };
    if format == Format::Json {
        out.json(&context, &sets)?;
        return Ok(Exit::Answered);
    }
    // There is no footer, so that the whole output is valid in its language.
    let mut page = out.page();
    for set in &sets.groups {
        page.gap();
        let summary = if set.text.is_empty() && set.summary.is_empty() { "needs no tags" } else { &set.summary };
        page.verbatim(0, human::Text::dim(format!("# {}: {summary}", set.name)));
        set.text.lines().for_each(|line| page.verbatim(0, line));
    }
    out.warn(&context.warnings_with_gaps());
    out.styled(page.as_str())?;
    Ok(Exit::Answered)
}
