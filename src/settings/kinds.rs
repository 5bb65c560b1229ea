//! How a custom resource becomes pods. The built-in table and `[[kinds]]` in `fromzero.toml` are both in this form.
//!
//! A path is keys joined by dots. It starts at the role, at the resource's spec after `^`, and at the resource's top
//! after `/`. A condition is `path`, which must be set and not false, or `path=value|other`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

/// Custom resources that an operator makes pods from.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct KnownKind {
    /// The API group, such as "ray.io".
    pub group: String,
    pub kind: OneOrMore<String>,
    /// By kind, where its spec is if not at "spec".
    #[serde(default)]
    pub spec: BTreeMap<String, String>,
    /// The kind of the controller that owns the pods, if not the resource itself.
    pub owner: Option<String>,
    /// Its pods come and go with work, as a Job's do.
    #[serde(default)]
    pub batch: bool,
    /// Once one of these conditions holds, it makes no more pods.
    #[serde(default)]
    pub finished: OneOrMore<String>,
    /// Built-in rules for what paths cannot say.
    pub rules: Option<OperatorRules>,
    /// With neither roles nor rules, it makes no pods of its own.
    #[serde(default)]
    pub roles: Vec<RoleRule>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OperatorRules {
    ArgoWorkflows,
    CloudnativePg,
    Elasticsearch,
    KafkaNodePool,
    Spark,
    Tekton,
    TrainJob,
}

/// One kind of pod that the resource makes.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct RoleRule {
    /// Where the role is, from the spec. `*` stands for each item of a list or map.
    pub at: String,
    /// `{path}` stands for a value, and `{*}` for the item's key in lower case.
    pub name: String,
    /// Every one must hold.
    pub when: OneOrMore<String>,
    /// None may hold.
    pub unless: OneOrMore<String>,
    /// A pod template. The first that is there is used.
    pub template: OneOrMore<String>,
    /// The pod's labels and annotations.
    pub metadata: OneOrMore<String>,
    /// Maps that hold nodeSelector, affinity, tolerations and the like under those names. "." is the role.
    pub placement: OneOrMore<String>,
    /// By field of the pod's spec, where more of it is.
    pub copy: BTreeMap<String, OneOrMore<String>>,
    /// Where the name of a label is that its nodes must have.
    pub node_label: OneOrMore<String>,
    pub containers: Vec<ContainerRule>,
    pub claims: Vec<ClaimRule>,
    /// The first that is there is used; 1 if none is.
    pub replicas: OneOrMore<Count>,
    pub least: OneOrMore<Count>,
    pub most: OneOrMore<Count>,
    /// The pods in each replica.
    pub times: OneOrMore<Count>,
    /// What caps that number, as a Job's completions do.
    pub times_most: OneOrMore<Count>,
    /// How many of those belong to another role.
    pub times_less: u32,
    pub owner: Option<String>,
    /// What the operator labels these pods with, by which they are known in a dump. Values are written as `name` is.
    pub labels: BTreeMap<String, String>,
}

/// A container that the operator adds, or completes if the pod has one of that name.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ContainerRule {
    pub name: String,
    /// Where its requests and limits are.
    pub resources: Option<String>,
    /// Its requests where none are written.
    #[serde(default)]
    pub default: BTreeMap<String, String>,
    /// Each of these is requested unless that very request is written, whatever the limit.
    #[serde(default)]
    pub fill: BTreeMap<String, String>,
    #[serde(default)]
    pub when: OneOrMore<String>,
    #[serde(default)]
    pub unless: OneOrMore<String>,
}

/// A claim that each pod gets.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimRule {
    /// A claim template, or with `size` any map. `*` stands for each item. The other paths start here.
    pub at: String,
    pub size: Option<String>,
    #[serde(default)]
    pub class: OneOrMore<String>,
    #[serde(default)]
    pub when: OneOrMore<String>,
    #[serde(default)]
    pub unless: OneOrMore<String>,
}

/// A number, or the path to one.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number or a path")]
pub enum Count {
    Number(u32),
    Path(String),
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a value or a list of values")]
pub enum OneOrMore<T> {
    One(T),
    More(Vec<T>),
}

impl<T> Default for OneOrMore<T> {
    fn default() -> Self {
        Self::More(Vec::new())
    }
}

impl<T> std::ops::Deref for OneOrMore<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::More(more) => more,
        }
    }
}
