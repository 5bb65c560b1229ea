//! Settings as one source states them.

use super::version::Version;
use crate::model::group::Sourced;
use crate::source::Origin;

/// The autoscaler's version and flags according to the command line, a Scenario or the input.
#[derive(Clone, Debug, Default)]
pub struct Layer {
    pub version: Option<Version>,
    /// Words as they would follow the program's name.
    pub args: Vec<Sourced<String>>,
    pub origin: Origin,
}
