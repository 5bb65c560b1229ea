//! The Scenario document: what changes over time, and what should come of it.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::kubelet;
use super::layer::Layer;
use super::version::Version;
use crate::model::group::Sourced;
use crate::model::objects::Objects;
use crate::model::taint::Taint;
use crate::model::time::{Duration, Seconds, Time, Timestamp, parse_length, parse_time};
use crate::source::lenient::{self, Flag, Int, List, Pairs, or_default};
use crate::source::{Doc, Error, Origin, Result, Sym};

pub const API_VERSION: &str = "fromzero/v1";

#[derive(Clone, Debug, Default)]
pub struct Scenario {
    pub origin: Origin,
    /// Relative to the Scenario's file.
    pub inputs: Vec<Sourced<Sym>>,
    pub autoscaler: Layer,
    pub kubelet_version: Option<kubelet::Version>,
    pub descheduler: Descheduler,
    /// Time zero.
    pub start: Option<Time>,
    pub boot_time: Option<Seconds>,
    pub until: Option<Moment>,
    pub cold: bool,
    pub events: Vec<Event>,
    pub expect: Option<Sourced<Expect>>,
}

/// An offset from time zero, or a wall-clock time.
#[derive(Clone, Copy, Debug)]
pub enum Moment {
    After(Seconds),
    At(Time),
}

impl Moment {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.contains(':') { parse_time(text).map(Self::At) } else { parse_length(text).map(Self::After) }
    }

    pub fn time(self, zero: Time) -> Time {
        match self {
            Self::After(offset) => zero + offset,
            Self::At(time) => time,
        }
    }
}

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        lenient::scalar(deserializer, Self::parse)
    }
}

#[derive(Clone, Debug)]
pub struct Event {
    pub at: Moment,
    pub action: Action,
    /// The action's key.
    pub origin: Origin,
}

/// Declares structs that refuse unknown fields: in our own format a typo must not pass in silence.
macro_rules! strict {
    ($($(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        pub struct $name { $($(#[$attribute])* pub $field: $type,)* }
    )*};
}

strict! {
    Descheduler {
        version: Option<super::descheduler::Version>,
        /// The time between passes.
        every: Option<Duration>,
    }
    Expect {
        pending_pods: Option<Int<usize>>,
        #[serde(default)]
        sizes: Pairs<Int<u32>>,
        /// By reason, such as `NodeAffinity`.
        #[serde(default)]
        failed_pods: Pairs<Int<usize>>,
        /// How many events of each kind, such as `scale-up`.
        #[serde(default)]
        events: Pairs<Int<usize>>,
        ending: Option<Ending>,
    }
    OnNode { node: Sym, }
    OnWorkload { workload: Sym, }
    Scale { workload: Sym, replicas: Int<u32>, }
    /// As `kubectl drain --ignore-daemonsets`.
    Drain {
        node: Option<Sym>,
        /// One after another.
        #[serde(default)]
        nodes: List<Sym>,
        #[serde(default)]
        force: Flag,
        #[serde(default)]
        delete_emptydir_data: Flag,
        #[serde(default)]
        disable_eviction: Flag,
        timeout: Option<Duration>,
    }
    Terminate {
        node: Sym,
        /// Lower the desired size too, so that no replacement is launched.
        #[serde(default)]
        decrement: Flag,
    }
    Resize { group: Sym, min: Option<Int<u32>>, max: Option<Int<u32>>, size: Option<Int<u32>>, }
    Nothing {}
    Delete { kind: Sym, name: Sym, }
    /// A null value removes the label.
    Relabel { node: Sym, labels: Pairs<Option<Sym>>, }
    Retaint {
        node: Sym,
        #[serde(default)]
        add: List<WrittenTaint>,
        /// By key.
        #[serde(default)]
        remove: List<Sym>,
    }
    /// A null value removes the tag.
    Retag { group: Sym, tags: Pairs<Option<Sym>>, }
    StockOut {
        group: Sym,
        /// Without it, for good.
        #[serde(rename = "for")]
        lasts: Option<Duration>,
    }
    /// A machine is switched off: preempted, or shut down.
    Outage {
        node: Sym,
        /// Whether the kubelet stops the pods first. A shutdown is graceful by default, a preemption is not.
        graceful: Option<Flag>,
        grace_period: Option<Duration>,
        critical_grace_period: Option<Duration>,
        /// The machine comes back under the same name.
        returns_after: Option<Duration>,
        /// How long its kubelet then runs without the node's labels.
        labels_after: Option<Duration>,
    }
    RestartKubelet { node: Sym, labels_after: Option<Duration>, max_pods: Option<Int<u32>>, }
    AzRebalance {
        group: Sym,
        /// The node that it takes; by default the oldest in the fullest zone.
        node: Option<Sym>,
    }
}

#[derive(Clone, Copy, Debug)]
pub struct WrittenTaint(pub Taint);

impl<'de> Deserialize<'de> for WrittenTaint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        lenient::scalar(deserializer, Taint::parse).map(Self)
    }
}

/// Why a simulation stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// Nothing more would happen.
    Steady,
    /// The time asked for was reached.
    Until,
    /// A state came round again.
    Cycle,
    /// It neither settled nor repeated within our limits.
    GaveUp,
}

/// Objects from a file, or written in place.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Apply {
    pub file: Option<Sym>,
    #[serde(rename = "objects")]
    pub inline: Option<Box<RawValue>>,
    /// What they hold, once the files have been read.
    #[serde(skip)]
    pub objects: Box<Objects>,
}

macro_rules! actions {
    ($($key:literal $variant:ident $type:ty,)*) => {
        #[derive(Clone, Debug)]
        pub enum Action {
            $($variant($type),)*
        }

        const ACTIONS: &[&str] = &[$($key,)*];

        impl Action {
            fn read(key: &str, doc: &Doc<'_>) -> Option<Result<Self>> {
                match key {
                    $($key => Some(doc.parse().map(Self::$variant)),)*
                    _ => None,
                }
            }
        }
    };
}

actions! {
    "scale" Scale Scale,
    "finish" Finish OnWorkload,
    "apply" Apply Apply,
    "delete" Delete Delete,
    "cordon" Cordon OnNode,
    "uncordon" Uncordon OnNode,
    "drain" Drain Drain,
    "terminate" Terminate Terminate,
    "relabel" Relabel Relabel,
    "taint" Taint Retaint,
    "resize" Resize Resize,
    "retag" Retag Retag,
    "stockOut" StockOut StockOut,
    "azRebalance" AzRebalance AzRebalance,
    "preempt" Preempt Outage,
    "shutdown" Shutdown Outage,
    "restartKubelet" RestartKubelet RestartKubelet,
    "restartAutoscaler" RestartAutoscaler Nothing,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Written {
    #[serde(rename = "apiVersion")]
    _api_version: Sym,
    #[serde(rename = "kind")]
    _kind: Sym,
    #[serde(rename = "metadata")]
    _metadata: Option<serde::de::IgnoredAny>,
    inputs: List<Sym>,
    #[serde(deserialize_with = "or_default")]
    autoscaler: WrittenAutoscaler,
    #[serde(deserialize_with = "or_default")]
    kubelet: WrittenKubelet,
    #[serde(deserialize_with = "or_default")]
    descheduler: Descheduler,
    start: Option<Timestamp>,
    boot_time: Option<Duration>,
    until: Option<Moment>,
    cold: Flag,
    #[serde(rename = "events")]
    _events: Option<serde::de::IgnoredAny>,
    expect: Option<Expect>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenAutoscaler {
    version: Option<Version>,
    flags: List<Sym>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenKubelet {
    version: Option<kubelet::Version>,
}

impl Scenario {
    pub fn read(doc: &Doc<'_>) -> Result<Self> {
        let (origin, fields) = (&doc.origin, doc.fields()?);
        if let Some(other) = fields.text("apiVersion").filter(|version| *version != API_VERSION) {
            return Err(Error::at(
                &origin.key("apiVersion"),
                format!("this fromzero reads {API_VERSION}, not {other}"),
            ));
        }
        let written: Written = doc.parse()?;
        let sourced = |list: &[Sym], path: &str| -> Vec<Sourced<Sym>> {
            list.iter().enumerate().map(|(at, item)| Sourced::new(*item, &origin.keys(path).index(at))).collect()
        };
        let args = sourced(&written.autoscaler.flags, "autoscaler.flags")
            .into_iter()
            .map(|flag| Sourced::new(flag.value.to_string(), &flag.origin));
        let events = fields.get("events").map_or(Ok(Vec::new()), |events| events.items())?;
        Ok(Self {
            origin: origin.clone(),
            inputs: sourced(&written.inputs, "inputs"),
            autoscaler: Layer {
                version: written.autoscaler.version,
                args: args.collect(),
                origin: origin.key("autoscaler"),
            },
            kubelet_version: written.kubelet.version,
            descheduler: written.descheduler,
            start: written.start.map(|start| start.0),
            boot_time: written.boot_time.map(|time| time.0),
            until: written.until,
            cold: written.cold.0,
            events: events.iter().map(Event::read).collect::<Result<_>>()?,
            expect: written.expect.map(|expect| Sourced::new(expect, &origin.key("expect"))),
        })
    }
}

impl Event {
    fn read(doc: &Doc<'_>) -> Result<Self> {
        let entries: Pairs<&RawValue> = doc.parse()?;
        let at = doc
            .fields()?
            .get("at")
            .ok_or_else(|| Error::at(&doc.origin, "an event needs \"at\", such as at: 5m"))?
            .parse()?;
        let [(key, value)] = entries.iter().filter(|(key, _)| *key != "at").collect::<Vec<_>>()[..] else {
            return Err(Error::at(&doc.origin, "an event has \"at\" and exactly one action")
                .help(format!("the actions are {}", ACTIONS.join(", "))));
        };
        let body = Doc::new(if value.get() == "null" { "{}" } else { value.get() }, doc.origin.key(*key));
        let unknown = || {
            Error::at(&body.origin, format!("there is no action \"{key}\""))
                .help(format!("the actions are {}", ACTIONS.join(", ")))
                .suggest(key, ACTIONS)
        };
        let action = Action::read(key, &body).ok_or_else(unknown)??;
        Ok(Self { at, action, origin: body.origin })
    }
}
