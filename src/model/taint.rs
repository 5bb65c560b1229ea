//! Taints and tolerations.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::group::Cloud;
use super::time::Seconds;
use crate::source::lenient::{self, Int};
use crate::source::{Sym, schema_as};

pub const TO_BE_DELETED: &str = "ToBeDeletedByClusterAutoscaler";
pub const DELETION_CANDIDATE: &str = "DeletionCandidateOfClusterAutoscaler";
pub const UNSCHEDULABLE: &str = "node.kubernetes.io/unschedulable";
pub const NOT_READY: &str = "node.kubernetes.io/not-ready";
pub const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Effect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
    /// What a garbled tag puts on a template. It blocks nothing.
    Bogus(Sym),
}

impl Effect {
    const REAL: [Self; 3] = [Self::NoSchedule, Self::PreferNoSchedule, Self::NoExecute];

    pub fn named(name: &str) -> Self {
        Self::REAL.into_iter().find(|effect| effect.name() == name).unwrap_or_else(|| Self::Bogus(name.into()))
    }

    /// Only the three effects that the API server accepts.
    pub fn parse(name: &str) -> Result<Self, String> {
        match Self::named(name) {
            Self::Bogus(_) => Err(format!("\"{name}\" is not NoSchedule, PreferNoSchedule or NoExecute")),
            effect => Ok(effect),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::NoSchedule => "NoSchedule",
            Self::PreferNoSchedule => "PreferNoSchedule",
            Self::NoExecute => "NoExecute",
            Self::Bogus(name) => name.as_str(),
        }
    }

    pub fn blocks_scheduling(self) -> bool {
        matches!(self, Self::NoSchedule | Self::NoExecute)
    }
}

schema_as!(for Effect: String);

impl Serialize for Effect {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Effect {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        lenient::scalar(deserializer, Self::parse)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Taint {
    pub key: Sym,
    #[serde(default)]
    pub value: Sym,
    pub effect: Effect,
}

impl Taint {
    pub fn new(key: impl Into<Sym>, value: impl Into<Sym>, effect: Effect) -> Self {
        Self { key: key.into(), value: value.into(), effect }
    }

    /// Parses `key=value:Effect` or `key:Effect`, as kubectl and the kubelet take them.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (pair, effect) = text.rsplit_once(':').ok_or_else(|| format!("\"{text}\" is not key=value:Effect"))?;
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        Ok(Self::new(key, value, Effect::parse(effect)?))
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{}", self.key, self.value, self.effect.name())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub enum TolerationOperator {
    #[default]
    #[serde(alias = "")]
    Equal,
    Exists,
    Gt,
    Lt,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Toleration {
    /// Empty for every key.
    pub key: Sym,
    #[serde(deserialize_with = "lenient::or_default")]
    pub operator: TolerationOperator,
    pub value: Sym,
    /// None for every effect.
    #[serde(deserialize_with = "optional_effect")]
    pub effect: Option<Effect>,
    pub toleration_seconds: Option<Int<Seconds>>,
    /// Set where the input has several clouds and one's control plane adds it: the pod lacks it on another's nodes.
    #[serde(skip)]
    pub only_in: Option<Cloud>,
}

fn optional_effect<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Effect>, D::Error> {
    lenient::scalar(deserializer, |name| (!name.is_empty()).then(|| Effect::parse(name)).transpose())
}

impl Toleration {
    /// For this taint and no other.
    pub fn of(taint: Taint) -> Self {
        Self { key: taint.key, value: taint.value, effect: Some(taint.effect), ..Self::default() }
    }

    pub fn exists(key: &str, effect: Effect) -> Self {
        Self { key: key.into(), operator: TolerationOperator::Exists, effect: Some(effect), ..Self::default() }
    }

    #[inline]
    pub fn counts_in(&self, cloud: Cloud) -> bool {
        self.only_in.is_none_or(|own| own == cloud)
    }

    #[inline]
    pub fn tolerates(&self, taint: &Taint) -> bool {
        let numbers = || taint.value.parse::<i64>().ok().zip(self.value.parse::<i64>().ok());
        self.effect.is_none_or(|effect| effect == taint.effect)
            && (self.key == taint.key || self.key.is_empty())
            && match self.operator {
                TolerationOperator::Equal => self.value == taint.value,
                TolerationOperator::Exists => true,
                TolerationOperator::Gt => numbers().is_some_and(|(found, bound)| found > bound),
                TolerationOperator::Lt => numbers().is_some_and(|(found, bound)| found < bound),
            }
    }
}

impl fmt::Display for Toleration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.operator {
            TolerationOperator::Equal => write!(f, "{}={}", self.key, self.value)?,
            TolerationOperator::Exists => write!(f, "{}", self.key)?,
            TolerationOperator::Gt => write!(f, "{}>{}", self.key, self.value)?,
            TolerationOperator::Lt => write!(f, "{}<{}", self.key, self.value)?,
        }
        self.effect.map_or(Ok(()), |effect| write!(f, ":{}", effect.name()))
    }
}

/// As `Node::untolerated`, for nodes whose cloud is unknown.
pub fn untolerated<'a>(taints: &'a [Taint], tolerations: &'a [Toleration]) -> impl Iterator<Item = &'a Taint> {
    let is_tolerated = |taint: &Taint| tolerations.iter().any(|it| it.only_in.is_none() && it.tolerates(taint));
    taints.iter().filter(move |taint| taint.effect.blocks_scheduling() && !is_tolerated(taint))
}
