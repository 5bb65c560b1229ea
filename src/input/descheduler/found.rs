//! Recognises the documents that bear on the descheduler.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::model::group::Sourced;
use crate::source::lenient::{Int, List, Pairs};
use crate::source::{Doc, Fields, File, Origin, Result, Sym, split};

const KIND: &str = "DeschedulerPolicy";

/// The flags that change what a pass does.
const DECISIVE_FLAGS: [&str; 5] =
    ["--dry-run", "--node-selector", "--max-pods-to-evict-per-node", "--evict-local-storage-pods", "--feature-gates"];

#[derive(Clone)]
pub enum Found {
    Policy(Written),
    /// A ConfigMap's entries that hold a policy.
    Embedded(Vec<Sourced<String>>),
    /// The descheduler's Deployment, CronJob or Job.
    Workload {
        image_tag: Sourced<Sym>,
        flags: Vec<Sourced<Sym>>,
    },
    /// A priority threshold may name one.
    PriorityClass(Sym, i32),
}

/// A policy that has not been looked into.
#[derive(Clone)]
pub struct Written {
    pub(super) json: String,
    pub(super) origin: Origin,
}

impl Written {
    fn new(fields: &Fields<'_>, origin: Origin) -> Result<Self> {
        let mut members = std::collections::BTreeMap::<&str, &RawValue>::new();
        for (key, value) in fields.keys().filter_map(|key| Some((key, fields.get(key)?))) {
            members.insert(key, value.parse()?);
        }
        Ok(Self { json: serde_json::to_string(&members).unwrap_or_default(), origin })
    }

    pub(super) fn doc(&self) -> Doc<'_> {
        Doc::new(&self.json, self.origin.clone())
    }
}

/// None for any other document. Faults in Kubernetes objects are left for their own reader to report.
pub fn read(fields: &Fields<'_>, kind: Option<Sym>) -> Result<Option<Found>> {
    let name = || fields.get("metadata")?.fields().ok()?.text("name");
    Ok(match kind.map(Sym::as_str) {
        Some(KIND) => Some(Found::Policy(Written::new(fields, fields.origin.clone())?)),
        Some("ConfigMap") => embedded(fields),
        Some("PriorityClass") => {
            name().zip(fields.parse::<Int<i32>>("value").ok()).map(|(name, value)| Found::PriorityClass(name, value.0))
        }
        Some("Deployment" | "CronJob" | "Job") if name().is_some_and(|name| name.contains("descheduler")) => {
            workload(fields)
        }
        _ => None,
    })
}

fn embedded(fields: &Fields<'_>) -> Option<Found> {
    let data = fields.get("data")?;
    let entries: Pairs<&RawValue> = data.parse().ok()?;
    let policies = entries.iter().filter(|(_, text)| text.get().contains(KIND) && text.get().contains("descheduler/"));
    let texts: Vec<_> = policies
        .filter_map(|(key, text)| Some(Sourced::new(serde_json::from_str(text.get()).ok()?, &data.origin.key(*key))))
        .collect();
    (!texts.is_empty()).then_some(Found::Embedded(texts))
}

fn workload(fields: &Fields<'_>) -> Option<Found> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Container {
        image: Sym,
        command: List<Sym>,
        args: List<Sym>,
    }
    let mut spec = fields.get("spec")?.fields().ok()?;
    while let Some(template) = spec.get("jobTemplate").or_else(|| spec.get("template")) {
        spec = template.fields().ok()?.get("spec")?.fields().ok()?;
    }
    spec.get("containers")?.items().ok()?.into_iter().find_map(|doc| {
        let container: Container = doc.parse().ok()?;
        let image = container.image.as_str().split('@').next()?.rsplit('/').next()?;
        let (name, tag) = image.split_once(':').unwrap_or((image, ""));
        let mut flags = Vec::new();
        for (list, words) in [("command", &container.command), ("args", &container.args)] {
            for (at, word) in words.iter().enumerate() {
                let (flag, value) = word.split_once('=').unwrap_or((word, ""));
                if DECISIVE_FLAGS.contains(&flag) && value != "false" {
                    flags.push(Sourced::new(flag.into(), &doc.origin.key(list).index(at)));
                }
            }
        }
        (name == "descheduler")
            .then(|| Found::Workload { image_tag: Sourced::new(tag.into(), &doc.origin.key("image")), flags })
    })
}

/// Every policy, in the order of the input.
pub(super) fn policies(found: &[Found]) -> Result<Vec<Written>> {
    let mut policies = Vec::new();
    for found in found {
        match found {
            Found::Policy(written) => policies.push(written.clone()),
            Found::Embedded(texts) => {
                for text in texts {
                    policies.extend(unpack(text)?);
                }
            }
            _ => {}
        }
    }
    Ok(policies)
}

fn unpack(text: &Sourced<String>) -> Result<Vec<Written>> {
    let in_place = in_place(text);
    let file = in_place.clone().unwrap_or_else(|| File::new(text.origin.brief(), text.value.clone()));
    let read = |doc: &Doc<'_>| {
        let Some(fields) = doc.is_object().then(|| doc.fields()).transpose()? else { return Ok(None) };
        let origin = if in_place.is_some() { &doc.origin } else { &text.origin };
        fields.text("kind").filter(|kind| *kind == KIND).map(|_| Written::new(&fields, origin.clone())).transpose()
    };
    let policies = split(&file).and_then(|chunks| chunks.iter().filter_map(|c| c.read(read).transpose()).collect());
    policies.map_err(|error| match in_place {
        Some(_) => error,
        None => crate::source::Error { origin: Some(text.origin.clone()), ..error },
    })
}

/// A block of YAML as a file of its own with the same lines and columns, so that origins point into the ConfigMap.
/// None where the text is quoted instead.
fn in_place(text: &Sourced<String>) -> Option<std::sync::Arc<File>> {
    let place = text.origin.place()?;
    let count = text.value.trim_end().lines().count();
    (place.line() - 1..=place.line()).find_map(|skipped| {
        let lines: Vec<&str> = place.file.text.lines().skip(skipped).take(count).collect();
        let is_same = lines.len() == count && lines.iter().zip(text.value.lines()).all(|(a, b)| a.trim() == b.trim());
        // A document marker counts only at the margin.
        let lines = lines.iter().map(|line| if line.trim() == "---" { "---" } else { line });
        is_same.then(|| {
            File::new(place.file.name.clone(), "\n".repeat(skipped) + &lines.collect::<Vec<_>>().join("\n") + "\n")
        })
    })
}
