//! The one way to say "we could not tell": about what, why, from where, and what would settle it.
//!
//! A new cause is a variant of [`Cause`] and its arm in `words.rs`.

mod supply;
mod words;

use std::fmt;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

pub use self::supply::Supply;
pub use self::words::Words;
use super::group::Unknown;
use super::workload::{Id, Kind};
use crate::source::{Notice, Origin, Sym, schema_as};

/// Something that could make a pod or a node, or change a verdict, and that was not judged.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gap {
    pub cause: Cause,
    pub subject: Subject,
    pub origin: Option<Origin>,
    /// Only where the config file names clusters, or the input holds several.
    pub cluster: Option<Sym>,
    /// The answer says the same, as an `unknown-value` finding does, so no warning need repeat it.
    pub is_in_answer: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    File(Sym),
    /// A Kubernetes object or a Terraform block that is neither a group nor a workload of ours.
    Object {
        kind: Sym,
        name: Sym,
    },
    Group(Sym),
    Workload(Kind, Id),
    /// Something with no name of its own, such as "the priority expander".
    Other(String),
}

/// Gaps with equal causes are folded into one entry of a report, so a cause holds only what its words need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    NotUnderstood,
    IgnoredFile,
    HiddenFolder {
        has_groups: bool,
    },
    EncryptedFile,
    BrokenFile,
    /// A file that something else fills in before it is used.
    Template,
    TemplateOfGroups,
    Patch,
    /// They speak of pods, and nothing ties them to a chart that is in the input.
    ChartValues,
    /// A workload of the same name, in another folder, takes its place.
    Redefined,
    /// A local chart or overlay.
    NeedsRender,
    RenderFailed,
    RemoteBase,
    IncompleteOverlay,
    Recording,
    NotARecording,
    UnreadEntries,
    /// Objects share one map, where the later one's fields replace the earlier one's.
    RunTogether,
    DescribedPod,
    DescribedNode,
    MorePages,
    /// A controller renders manifests from it, as Flux does from a HelmRelease.
    NotRendered,
    /// An operator makes pods from it.
    OperatorPods,
    /// A workflow runs a template that is in another resource.
    TemplateReference,
    /// A resource of the Kubernetes provider or the like, or an add-on that is told where to run.
    TerraformWorkload,
    /// CloudFormation, Crossplane, Pulumi and the like.
    UnreadGroups,
    /// Admission changes the placement of pods by it.
    Mutation,

    PlanStopped,
    /// A root module has a cluster or blocks for groups, and makes no group.
    TerraformSource,
    ModuleSource,
    /// The same, for a module that could install charts or add-ons.
    ModuleOfWorkloads,
    UnitSource,
    /// A block of a Terragrunt unit, by its type.
    UnitBlock(&'static str),
    UnknownCount,
    /// The source declares a group that the plan or state beside it lacks.
    OnlyInSource,
    /// A module declares it again, outside an override file.
    DeclaredTwice,
    UnloadedVariables,
    /// With what was expected where the file stops parsing.
    InvalidHcl(&'static str),
    UnknownHelmValues,

    NewerAutoscaler {
        newest_minor: u8,
    },
    UnmodelledFlag,

    NoGroups,
    /// With the command that lists groups, where the recordings show their cloud.
    UndefinedGroup(Option<&'static str>),
    NoPriorities,
    OnlyDaemonPods,
    NoNamespaces,
    NoPriorityClass,
    NoNodes {
        pods: usize,
    },

    GroupFact(Unknown, Supply),
    ManagedGroup(Supply),
    AssumedSizes {
        min: u32,
        max: u32,
    },
    /// Something puts one of the autoscaler's tags on a group that nothing defines.
    OnlyTagged,
    InstanceType(Sym, Catalogue),
    /// A setting that shapes a group's nodes, by the name that its tool gives it.
    NodeSetting(Sym),
    /// The same, for one that no node of the group can settle.
    Hindrance(Sym),
    RefusedLabel(Sym),
    LaunchSuspended,
    SizeUnit,
    /// A label, taint or resource of a node. Whoever knows the node's group can name a better step.
    NodeFact(Option<Supply>),

    Scheduler(Sym),
    /// Claims under an autoscaler that does not allocate them by default.
    ResourceClaims,
    DeviceFeature,
    Devices,
    /// What kind of thing it refers to.
    AbsentReferent(&'static str),
    Parameter,
    NoFlavor,
    RuntimeClass(Sym),
    SchedulingGate(Sym),
    Storage,
    ImmediateBinding(Sym),
    OtherPods,
    AssumedDaemons,
    UnseenGroup,
    TiedToNode,

    LeftOutOfScenario,
}

/// Where the size of a type of machine can be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Catalogue {
    InstanceTypes,
    MachineTypes,
    VmSkus,
    Annotations,
}

impl Cause {
    /// Whether the input may have groups that were not read because of it.
    pub fn may_hide_groups(self) -> bool {
        matches!(
            self,
            Self::HiddenFolder { has_groups: true }
                | Self::BrokenFile
                | Self::TemplateOfGroups
                | Self::UnreadGroups
                | Self::PlanStopped
                | Self::TerraformSource
                | Self::ModuleSource
                | Self::UnitSource
                | Self::UnitBlock(_)
                | Self::UnknownCount
                | Self::OnlyInSource
                | Self::DeclaredTwice
                | Self::UnloadedVariables
                | Self::OnlyTagged
        )
    }
}

impl Gap {
    pub fn new(cause: Cause, subject: Subject) -> Self {
        Self { cause, subject, origin: None, cluster: None, is_in_answer: false }
    }

    pub fn at(origin: &Origin, cause: Cause, subject: Subject) -> Self {
        Self { origin: Some(origin.clone()), ..Self::new(cause, subject) }
    }

    /// About the whole of the file that `origin` is in.
    pub fn in_file(origin: &Origin, cause: Cause) -> Self {
        Self::at(origin, cause, Subject::File(origin.file().map_or("the input", |file| &file.name).into()))
    }

    /// The same as a warning, for programs that look for it there.
    pub fn notice(&self) -> Notice {
        let Words { why, step, .. } = self.cause.words();
        Notice { message: format!("{}: {why}", self.subject), origin: self.origin.clone(), help: Some(step) }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(name) => write!(f, "{name}"),
            Self::Object { kind, name } if name.is_empty() => write!(f, "{kind}"),
            Self::Object { kind, name } => write!(f, "{kind} {name}"),
            Self::Group(name) => write!(f, "group \"{name}\""),
            Self::Workload(kind, id) => write!(f, "{kind} {id}"),
            Self::Other(what) => f.write_str(what),
        }
    }
}

/// Something that was not judged.
#[derive(Serialize, JsonSchema)]
#[serde(rename = "Gap")]
struct Reported<'a> {
    /// A stable id. Later versions add more.
    cause: &'static str,
    subject: String,
    message: String,
    /// The one step that would settle it.
    step: String,
    origin: Option<&'a Origin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<Sym>,
}

schema_as!(for Gap: Reported<'_>);

impl Serialize for Gap {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Words { id, why, step } = self.cause.words();
        let (subject, origin) = (self.subject.to_string(), self.origin.as_ref());
        Reported { cause: id, subject, message: why, step, origin, cluster: self.cluster }.serialize(serializer)
    }
}
