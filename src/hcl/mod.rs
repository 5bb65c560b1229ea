//! Terraform's language. It knows no cloud, and reads files only through a [`Host`].
//!
//! Evaluation is lazy, and each named value is worked out once. What the source cannot show is unknown, and no
//! more than that: a text can have holes, and a collection can be known in part.

mod evaluator;
mod expression;
mod functions;
pub mod hole;
mod instances;
mod limits;
mod module;
mod operators;
mod parser;
mod syntax;
#[cfg(test)]
mod tests;
mod types;
mod value;

pub use evaluator::{Evaluator, Frame, Host, Resource};
pub use functions::{decode_base64, encode_base64, from_json, merge, to_json};
pub use instances::Found;
pub use limits::on_large_stack;
pub use module::Module;
pub use parser::{SyntaxError, parse_expression, parse_file};
pub use syntax::{Attribute, Block, Body};
pub use value::{Extent, Fault, Kind, Outcome, Value};
