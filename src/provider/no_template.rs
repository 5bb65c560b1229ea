//! Why a group has no template.

use std::fmt;

use crate::model::group::{CAPACITY_ANNOTATION, Sourced};
use crate::settings::version::Change;
use crate::source::Sym;

/// Why the autoscaler cannot build a template.
#[derive(Clone, Debug)]
pub enum NoTemplate {
    /// With the provider's advice on such a name.
    UnknownInstanceType(Sourced<Sym>, fn(&str) -> String),
    NoInstanceType,
    NoZone,
    RequirementsTooNew,
    /// Neither annotations nor the infrastructure provider give a Cluster API group's cpu and memory.
    NoCapacity,
    BadAnnotation(Sym),
    ClusterApiTooOld,
}

impl fmt::Display for NoTemplate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownInstanceType(Sourced { value: name, .. }, advice) => {
                write!(f, "unknown instance type \"{name}\"{}", advice(name))
            }
            Self::NoInstanceType => f.write_str("neither the group nor its launch template names an instance type"),
            Self::NoZone => f.write_str("the group has no availability zone"),
            Self::NoCapacity => write!(f, "it needs the annotations {CAPACITY_ANNOTATION}cpu and /memory"),
            Self::BadAnnotation(key) => write!(f, "the value of the annotation {key} is not a valid amount"),
            Self::ClusterApiTooOld => {
                write!(
                    f,
                    "Cluster API groups scale from zero only from autoscaler {}",
                    Change::ClusterApiFromZero.since()
                )
            }
            Self::RequirementsTooNew => {
                write!(f, "instance requirements need autoscaler {}", Change::InstanceRequirements.since())
            }
        }
    }
}
