//! `fromzero rules`

use super::Exit;
use super::output::{Failure, Output};

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {}

pub fn run(_: Args, _: &mut Output<'_>) -> Result<Exit, Failure> {
    Err(crate::source::Error::new("rules is not built yet").into())
}
