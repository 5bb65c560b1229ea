//! How the autoscaler is set up: its version, its flags, and the documents that supply them.

pub mod layer;
pub mod version;
