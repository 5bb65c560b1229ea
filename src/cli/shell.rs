//! `fromzero completions` and `fromzero man`

use clap::CommandFactory;

use super::output::{Failure, Output};
use super::{Cli, Exit};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  fromzero completions bash > ~/.local/share/bash-completion/completions/fromzero")]
pub struct Completions {
    shell: clap_complete::Shell,
}

/// Print a man page
#[derive(clap::Args)]
#[command(after_help = "Example:\n  fromzero man check | man -l -")]
pub struct Man {
    /// The command whose page to print [default: the overview]
    command: Option<String>,
}

pub fn completions(args: Completions, out: &mut Output<'_>) -> Result<Exit, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "fromzero", &mut script);
    out.raw(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Answered)
}

pub fn man(args: Man, out: &mut Output<'_>) -> Result<Exit, Failure> {
    let mut root = Cli::command();
    root.build();
    let command = match &args.command {
        None => &root,
        Some(name) => root.find_subcommand(name).ok_or_else(|| {
            crate::source::Error::new(format!("there is no command {name}"))
                .suggest(name, root.get_subcommands().map(clap::Command::get_name))
        })?,
    };
    let mut roff = Vec::new();
    clap_mangen::Man::new(command.clone()).render(&mut roff)?;
    out.raw(&String::from_utf8_lossy(&roff))?;
    Ok(Exit::Answered)
}
