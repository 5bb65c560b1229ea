//! The linter: every group from a cold start, against every workload.

pub mod across;
pub mod baseline;
mod caveats;
mod coverage;
pub mod diff;
mod drift;
mod edit;
mod finding;
pub mod fix;
pub mod fixes;
mod malformed;
pub mod policy;
mod proposals;
pub mod recheck;
pub mod rules;
pub mod tag_sets;
mod words;

pub use self::coverage::{Coverage, coverage, gaps};
pub use self::finding::{Evidence, Finding, Rule, Severity};
pub use self::proposals::findings;
