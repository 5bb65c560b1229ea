//! `fromzero drain`

use super::Exit;
use super::load::{Loaded, Setup, Sources};
use super::output::{Failure, Format, Output};
use crate::analysis::drain;
use crate::cluster::{Cluster, NodeId};
use crate::report::human;
use crate::source::{Error, Result};

/// Say whether each node can go: every blocker, or the order of evictions and where each pod lands
#[derive(clap::Args)]
#[command(after_help = "Example:\n  fromzero drain asgs.json cluster.json --node ip-10-0-1-23.ec2.internal")]
pub struct Args {
    #[command(flatten)]
    sources: Sources,
    /// Only this node; repeat it for several
    #[arg(long, value_name = "NAME")]
    node: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Show every node in full
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    setup: Setup,
}

pub fn run(args: Args, out: &mut Output<'_>) -> Result<Exit, Failure> {
    let Loaded { mut world, context, .. } = args.setup.load(&args.sources.paths)?;
    let nodes = chosen(&world.cluster, &args.node)?;
    let (cluster, view) = world.split();
    let report = drain::report(cluster, view, &nodes);
    out.report(args.format, &context, &report, |page| {
        human::drain::write(page, &report, args.all || !args.node.is_empty())
    })?;
    Ok(Exit::Answered)
}

fn chosen(cluster: &Cluster, names: &[String]) -> Result<Vec<NodeId>> {
    if cluster.nodes().next().is_none() {
        return Err(Error::new("the input has no nodes to drain")
            .help("add the output of: kubectl get nodes,pods,pdb -A -o json"));
    }
    if names.is_empty() {
        return Ok(cluster.nodes().map(|state| state.id).collect());
    }
    let missing = |name: &str| {
        Error::new(format!("the input has no node {name}"))
            .suggest(name, cluster.nodes().map(|state| state.node.name.as_str()))
    };
    names.iter().map(|name| cluster.find_node(name.as_str().into()).ok_or_else(|| missing(name))).collect()
}
