//! Rows of `kubectl get events`, of `kubectl events`, and of the table that ends `kubectl describe`.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::outline::Outline;
use super::{node, pod};
use crate::input::recordings::fact::{Fact, Trouble, UNNAMED_POD, is_rejection};
use crate::input::recordings::fault::Quote;
use crate::input::recordings::log::as_printed;
use crate::input::recordings::{Aged, wording};
use crate::model::time::Seconds;
use crate::model::workload::Id;
use crate::settings::layer::autoscaler_tag;
use crate::source::{Origin, Sym};

fn pattern(text: &str) -> Regex {
    let age = r"(?<age><unknown>|<invalid>|[0-9][0-9ydhms]*)(?:\s\(x[0-9]+\sover\s(?<first>\S+)\))?";
    Regex::new(&text.replace("AGE", age)).expect("the pattern is valid")
}

/// In a chat, the first row follows the time and the writer.
static DESCRIBED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:\[[^\]]*\] [^:]*: +)?(?:Normal|Warning)\s+(?<reason>[A-Za-z]+)\s+AGE\s+(?:(?<from>[a-z][a-z0-9./-]*)(?:,\s(?<host>\S+))?\s+)?(?<text>.*)",
    )
});
static LISTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:(?<namespace>[a-z0-9-]+)\s+)?AGE\s+(?:Normal|Warning)\s+(?<reason>[A-Za-z]+)\s+(?<kind>[A-Za-z.]+)(?:/(?<name>\S+))?\s+(?<text>.*)",
    )
});
/// `-o wide` puts the source before the message, and these columns after it.
static WIDE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\s\sAGE\s+[0-9]+\s+\S+$"));

/// The object that a description is of.
pub(super) struct Subject {
    kind: &'static str,
    id: Id,
    node: Option<Sym>,
}

impl Subject {
    pub fn of(outline: &Outline<'_>) -> Self {
        let has = |headings: &[&str]| headings.iter().any(|heading| outline.get(heading).is_some());
        let kind = if has(&["Roles", "Taints"]) {
            "Node"
        } else if has(&["Node", "Containers", "Node-Selectors", "Controlled By"]) && !has(&["Pod Template"]) {
            "Pod"
        } else {
            ""
        };
        let name = if kind == "Node" { node::name(outline).unwrap_or_default() } else { pod::name(outline) };
        Self {
            kind,
            id: Id { namespace: outline.text("Namespace").unwrap_or_default().into(), name: name.into() },
            node: pod::node(outline).map(Sym::new),
        }
    }
}

fn captures(line: &str) -> Option<Captures<'_>> {
    if !line.contains("Normal") && !line.contains("Warning") {
        return None;
    }
    DESCRIBED.captures(line.trim()).or_else(|| LISTED.captures(line.trim()))
}

pub(super) fn is_row(line: &str) -> bool {
    captures(&as_printed(line)).is_some()
}

pub(super) fn is_heading(line: &str) -> bool {
    let words: Vec<&str> = line.split_whitespace().take(3).collect();
    matches!(
        words[..],
        ["Events:", ..]
            | ["Type", "Reason", "Age"]
            | ["----", "------", _]
            | ["LAST", "SEEN", _]
            | ["NAMESPACE", "LAST", _]
    )
}

pub(super) fn read(line: &str, subject: Option<&Subject>, origin: &Origin) -> Option<Aged> {
    let line = as_printed(line);
    let found = captures(&line)?;
    let part = |name: &str| found.name(name).map_or("", |part| part.as_str());
    let (reason, mut text) = (part("reason"), part("text"));
    if WIDE.is_match(text) {
        text = text.split("  ").max_by_key(|cell| cell.matches(' ').count()).unwrap_or(text).trim();
    }
    let facts = if found.name("kind").is_some() {
        let kind = ["Pod", "Node", "ConfigMap"].into_iter().find(|kind| kind.eq_ignore_ascii_case(part("kind")));
        // An older kubectl prints only the kind.
        let name = found.name("name").map_or(UNNAMED_POD, |name| name.as_str());
        let object = Id { namespace: part("namespace").into(), name: name.into() };
        wording::event(kind.unwrap_or_default(), object, reason, text, None)
    } else {
        let unnamed = Subject { kind: "", id: Id { name: UNNAMED_POD.into(), ..Id::default() }, node: None };
        let Subject { kind, id, node } = subject.unwrap_or(&unnamed);
        let host = Sym::new(part("host")).non_empty().or(if part("from") == "kubelet" { *node } else { None });
        let kinds: &[&str] = if kind.is_empty() { &["Pod", "ConfigMap"] } else { std::slice::from_ref(kind) };
        kinds
            .iter()
            .map(|kind| wording::event(kind, *id, reason, text, host))
            .find(|it| !it.is_empty())
            .unwrap_or_default()
    };
    let mut ages = Vec::from_iter(age(part("first")));
    ages.push(age(part("age")).unwrap_or(0));
    Some(Aged { ages, facts, origin: origin.clone() })
}

/// A pod that its kubelet turned away says so long after the Event has expired.
pub(super) fn of_status(pod: &Outline<'_>, subject: &Subject, origin: &Origin) -> Option<Aged> {
    let reason = pod.text("Reason").filter(|reason| is_rejection(reason))?;
    let facts = wording::event("Pod", subject.id, reason, pod.text("Message").unwrap_or_default(), subject.node);
    Some(Aged { ages: vec![0], facts, origin: origin.key("reason") })
}

/// The autoscaler's own container, if it is down.
pub(super) fn of_dead_autoscaler(pod: &Outline<'_>, origin: &Origin) -> Option<Aged> {
    let containers = pod.under("Containers");
    let is_it = |container: &Outline<'_>| container.text("Image").is_some_and(|it| autoscaler_tag(it.into()).is_some());
    let container = containers.0.iter().map(|entry| entry.outline()).find(is_it)?;
    let ending = match (container.text("State")?, container.under("State").text("Reason")) {
        ("Terminated", _) => container.under("State"),
        (_, Some("CrashLoopBackOff")) => container.under("Last State"),
        _ => return None,
    };
    let (reason, code) = (ending.text("Reason").filter(|it| *it != "Completed")?, ending.text("Exit Code")?);
    let quote = Quote::new(&format!("its container ended as {reason}, with exit code {code}"));
    Some(Aged { ages: vec![0], facts: vec![Fact::Trouble(Trouble::Restarting, quote)], origin: origin.clone() })
}

/// `4m15s` or `2d3h`.
fn age(text: &str) -> Option<Seconds> {
    let mut total = None;
    for part in text.split_inclusive(|c: char| c.is_ascii_alphabetic()) {
        let (number, unit) = part.split_at(part.find(|c: char| !c.is_ascii_digit())?);
        let units = [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400), ("y", 365 * 86_400)];
        let (_, scale) = units.into_iter().find(|(name, _)| *name == unit)?;
        total = Some(total.unwrap_or(0) + Seconds::from(number.parse::<u16>().ok()?) * scale);
    }
    // No Event is that old, and the time would be out of range.
    total.filter(|total| *total < 100 * 365 * 86_400)
}
