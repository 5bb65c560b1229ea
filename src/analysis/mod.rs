//! The answers that the commands give, as data. `report` lays them out.

pub mod advice;
pub mod drain;
pub mod explain;
pub mod forecast;
pub mod gaps;
pub mod kubectl;
pub mod leftovers;
pub mod remedy;
pub mod simulate;
pub mod subjects;
pub mod templates;
pub mod unjudged;
pub mod waits;
