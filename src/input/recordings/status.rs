//! The autoscaler's status ConfigMap: text before 1.30, YAML since.

use serde_json::Value;

use super::fact::{Fact, Instant, Record, Trouble, excerpt};
use super::fault::Quote;
use super::wording;
use crate::source::{Error, Fields, File, Origin, Result, Sym, split};

pub const TEXT_HEADING: &str = "Cluster-autoscaler status at ";

/// The status in a ConfigMap, whatever that is called.
pub fn in_config_map(fields: &Fields<'_>) -> Option<String> {
    let body: String = fields.get("data")?.fields().ok()?.get("status")?.parse().ok()?;
    bare(&body).is_some().then_some(body)
}

/// The status on its own, or as `kubectl describe` prints it.
pub fn bare(text: &str) -> Option<&str> {
    let described = || text.split_once("\nstatus:")?.1.trim_start().strip_prefix("----");
    let body = if text.starts_with("Name:") { described()? } else { text };
    let body =
        ["\nBinaryData", "\nEvents:", "\n```"].iter().fold(body, |body, end| body.split(end).next().unwrap_or(body));
    let is_yaml = || body.lines().take(8).any(|line| line.starts_with("autoscalerStatus:"));
    (body.trim_start().starts_with(TEXT_HEADING) || is_yaml()).then_some(body)
}

pub fn read(body: &str, origin: &Origin) -> Result<Vec<Record>> {
    let fault = |what: &str| Error::at(origin, format!("the autoscaler's status {what}"));
    let (time, facts) = match body.trim_start().strip_prefix(TEXT_HEADING) {
        Some(text) => (Instant::from_go(text), from_text(text)),
        None => {
            let parse = || split(&File::new("status", body)).ok()?.first()?.read(|doc| doc.parse::<Value>()).ok();
            let status = parse().ok_or_else(|| fault("is not valid YAML"))?;
            (status["time"].as_str().and_then(Instant::from_go), from_yaml(&status))
        }
    };
    let at = time.ok_or_else(|| fault("has no time"))?;
    Ok(facts.into_iter().map(|fact| Record { at, fact, origin: origin.clone() }).collect())
}

fn unhealthy_cluster() -> Fact {
    Fact::Trouble(Trouble::Unhealthy, Quote::new("Cluster is not ready for autoscaling"))
}

/// The machines of a group that have no node: those that the status calls long unregistered, or else all that are
/// missing from its target size.
fn unregistered(group: Sym, size: u32, registered: u32, overdue: u32) -> Option<Fact> {
    let count = if overdue > 0 { overdue } else { size.saturating_sub(registered) };
    (count > 0).then_some(Fact::Unregistered { group: Some(group), count, is_overdue: overdue > 0 })
}

fn from_yaml(status: &Value) -> Vec<Fact> {
    let mut facts = Vec::from_iter((status["clusterWide"]["health"]["status"] == "Unhealthy").then(unhealthy_cluster));
    if status["autoscalerStatus"] == "Running" && status["clusterWide"].is_object() && status["nodeGroups"].is_null() {
        facts.push(Fact::NoGroups);
    }
    for entry in status["nodeGroups"].as_array().into_iter().flatten() {
        let (group, health) = (wording::group(entry["name"].as_str().unwrap_or_default()), &entry["health"]);
        let number = |key: &str| health[key].as_u64().and_then(|number| number.try_into().ok()).unwrap_or(0);
        if health.is_object() {
            facts.push(Fact::Bounds {
                group,
                min: number("minSize"),
                max: number("maxSize"),
                size: number("cloudProviderTarget"),
            });
        }
        let count = |value: &Value| value.as_u64().and_then(|count| u32::try_from(count).ok());
        if let Some(registered) = count(&health["nodeCounts"]["registered"]["total"]) {
            let overdue = count(&health["nodeCounts"]["longUnregistered"]).unwrap_or(0);
            facts.extend(unregistered(group, number("cloudProviderTarget"), registered, overdue));
        }
        if health["status"] == "Unhealthy" {
            facts.push(Fact::Unhealthy(group));
        }
        if entry["scaleUp"]["status"] == "Backoff" {
            let info = ["errorCode", "errorMessage"].map(|key| entry["scaleUp"]["backoffInfo"][key].as_str());
            facts.push(Fact::Backoff {
                group,
                until: None,
                why: excerpt(&info.into_iter().flatten().collect::<Vec<_>>().join(": ")),
            });
        }
    }
    facts
}

fn from_text(text: &str) -> Vec<Fact> {
    let (mut facts, mut current) = (Vec::new(), None::<Sym>);
    for (key, rest) in text.lines().filter_map(|line| line.trim().split_once(':')) {
        let rest = rest.trim();
        let number = |name: &str| rest.split_once(name)?.1.split([' ', ',', ')']).next()?.parse().ok();
        match (key, current) {
            ("Name", _) => current = Some(wording::group(rest)),
            ("Health", None) if rest.starts_with("Unhealthy") => facts.push(unhealthy_cluster()),
            ("Health", Some(group)) => {
                if let [Some(min), Some(max), Some(size)] = ["minSize=", "maxSize=", "cloudProviderTarget="].map(number)
                {
                    facts.push(Fact::Bounds { group, min, max, size });
                    if let Some(registered) = number(" registered=") {
                        facts.extend(unregistered(group, size, registered, number("longUnregistered=").unwrap_or(0)));
                    }
                }
                facts.extend(rest.starts_with("Unhealthy").then_some(Fact::Unhealthy(group)));
            }
            ("ScaleUp", Some(group)) if rest.starts_with("Backoff") => {
                facts.push(Fact::Backoff { group, until: None, why: String::new() })
            }
            _ => {}
        }
    }
    facts
}
