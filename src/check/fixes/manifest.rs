//! Lines for a pod or a pod template.

use super::super::edit::PodEdit;
use super::quote::yaml;
use super::yaml::map;
use super::{Fix, Syntax};
use crate::model::pod::PodClass;
use crate::model::workload::{Id, Kind};

pub(super) fn pod(kind: Kind, id: Id, pod: &PodClass, edits: &[PodEdit]) -> Fix {
    let mut edited = pod.clone();
    edits.iter().for_each(|edit| edit.apply(&mut edited));
    let (mut words, mut lines) = (Vec::new(), Vec::new());
    let (mut selector, mut tolerations) = (Vec::new(), Vec::new());
    for edit in edits {
        match *edit {
            PodEdit::RespellKey { from, to: key } | PodEdit::RespellValue { from, key, .. } => {
                let to = if let PodEdit::RespellValue { to, .. } = *edit { to } else { key };
                words.push(format!("write \"{to}\" for \"{from}\""));
                selector.extend(edited.placement.selector.get(key).map(|value| (key, value)));
            }
            PodEdit::Tolerate { taint } => {
                words.push(format!("tolerate {taint}"));
                let (key, value, effect) = (yaml(&taint.key), yaml(&taint.value), taint.effect.name());
                tolerations.push(format!("  - {{key: {key}, value: {value}, effect: {effect}}}"));
            }
            PodEdit::Request { resource, amount } => {
                words.push(format!("ask for less {resource}"));
                lines.push(format!(
                    "resources:\n  requests:\n    {}: {}",
                    yaml(resource.name()),
                    resource.show(amount)
                ));
            }
            PodEdit::Annotate { key, value } => {
                words.push("put the annotation".to_owned());
                lines.push(format!("metadata:\n  {}", map("annotations", &[(key, value)]).join("\n  ")));
            }
        }
    }
    selector.dedup();
    lines.extend(map("nodeSelector", &selector));
    if !tolerations.is_empty() {
        lines.push(format!("tolerations:\n{}", tolerations.join("\n")));
    }
    let home = if kind == Kind::Pod { "" } else { "the pod template of " };
    Fix::new(format!("{} in {home}{kind} {id}", words.join(" and ")), Syntax::Yaml, lines.join("\n"))
}
