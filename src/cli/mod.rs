//! The command line: arguments as typed, then a file per command.

mod baseline;
mod check;
mod checkout;
mod clusters;
mod config;
mod deschedule;
mod diff;
mod drain;
mod example;
mod explain;
mod findings;
mod fix;
mod gather;
mod load;
mod output;
mod progress;
mod replay;
mod rules;
mod schema;
mod shell;
mod simulate;
mod templates;
mod write;

use std::ffi::OsString;
use std::io::{IsTerminal, Write};

use clap::{Parser, Subcommand};

use self::output::{Failure, Output};

#[derive(Parser)]
#[command(name = "fromzero", version, about, max_term_width = 100, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: clap::ColorChoice,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Explain(explain::Args),
    Templates(templates::Args),
    Simulate(simulate::Args),
    Drain(drain::Args),
    Deschedule(deschedule::Args),
    Diff(diff::Args),
    Replay(replay::Args),
    Rules(rules::Args),
    Example(example::Args),
    Schema(schema::Args),
    Completions(shell::Completions),
    Man(shell::Man),
}

/// How a command ended. The number is the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Answered = 0,
    /// A finding, a regression or a failed expectation.
    Found = 1,
    /// Usage, or unreadable or empty input.
    CouldNotAnswer = 2,
}

/// What is known of the terminal that the output goes to.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Terminal {
    /// Columns to wrap at.
    pub width: usize,
    /// Whether `--color auto` means colour.
    pub color: bool,
    /// Whether long work may show its progress on standard error.
    pub progress: bool,
    /// Standard output is known to go elsewhere.
    is_redirected: bool,
}

impl Default for Terminal {
    /// No terminal: 100 columns, no colour.
    fn default() -> Self {
        Self { width: 100, color: false, progress: false, is_redirected: false }
    }
}

impl Terminal {
    /// The one that standard output is connected to, heeding `COLUMNS` and `NO_COLOR`.
    pub fn detect() -> Self {
        let stdout = std::io::stdout();
        let measured = || terminal_size::terminal_size_of(&stdout).map(|(width, _)| width.0.into());
        let width = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok()).or_else(measured);
        let color = anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never;
        let progress = std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let width = width.unwrap_or(Self::default().width).clamp(60, 140);
        Self { width, color, progress, is_redirected: !stdout.is_terminal() }
    }
}

/// Runs one command line, whose first word is the program's name.
pub fn run(
    args: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    terminal: Terminal,
    stdout: &mut dyn Write,
    stderr: &mut dyn Write,
) -> Exit {
    let mut out = Output { terminal, stdout, stderr, progress: terminal.progress.then(progress::Line::start) };
    let ended = match Cli::try_parse_from(args) {
        Err(usage) => out.usage(&usage),
        Ok(cli) => {
            out.terminal.color =
                cli.color == clap::ColorChoice::Always || (cli.color == clap::ColorChoice::Auto && terminal.color);
            dispatch(cli.command, &mut out)
        }
    };
    ended.unwrap_or_else(|failure| out.fail(failure))
}

fn dispatch(command: Command, out: &mut Output<'_>) -> Result<Exit, Failure> {
    match command {
        Command::Check(args) => check::run(args, out),
        Command::Explain(args) => explain::run(args, out),
        Command::Templates(args) => templates::run(args, out),
        Command::Simulate(args) => simulate::run(args, out),
        Command::Drain(args) => drain::run(args, out),
        Command::Deschedule(args) => deschedule::run(args, out),
        Command::Diff(args) => diff::run(args, out),
        Command::Replay(args) => replay::run(args, out),
        Command::Rules(args) => rules::run(args, out),
        Command::Example(args) => example::run(args, out),
        Command::Schema(args) => schema::run(args, out),
        Command::Completions(args) => shell::completions(args, out),
        Command::Man(args) => shell::man(args, out),
    }
}
