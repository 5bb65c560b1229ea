//! What differs from cloud to cloud, behind one interface. Above all, the two nodes of a group: the autoscaler's
//! template, and the machine that really boots.
//!
//! Each provider has a folder. The files beside them hold what several share.

mod asg_tags;
mod aws;
pub mod azure;
mod clouds;
mod cluster_api;
mod discovery;
pub mod gke;
mod instance_types;
mod interface;
mod kubelet;
mod membership;
mod no_template;
mod nodes;
mod observed;
mod options;
mod plain;
mod supply;
pub mod tags;
#[cfg(test)]
mod tests;

pub use self::clouds::{cloud_of_nodes, commands_for_log, default_flags, of, owns, recognise};
pub use self::discovery::{Discovered, discover};
pub use self::instance_types::InstanceTypes;
pub use self::interface::*;
pub use self::no_template::NoTemplate;
pub use self::nodes::is_agent_label;
pub use self::observed::{expect_requests, real_nodes, template};
pub use self::options::Options;
