//! Values that must be text, where a manifest leaves `true` or `3` unquoted. The API server refuses those.

use crate::model::pod::PodClass;
use crate::source::{Error, Origin, Result, Sym};

const BOOLEANS: &[&str] = &["true", "false", "yes", "no", "on", "off"];

pub(super) fn check(pod: &PodClass) -> Result<()> {
    if pod.from_dump {
        return Ok(());
    }
    let maps = [
        ("metadata.labels", &pod.labels),
        ("metadata.annotations", &pod.annotations),
        ("spec.nodeSelector", &pod.placement.selector),
    ];
    for (path, map) in maps {
        map.iter().try_for_each(|(key, value)| quoted(value, || pod.origin.keys(path).key(key)))?;
    }
    for (at, toleration) in pod.tolerations.iter().enumerate() {
        quoted(toleration.value, || pod.spec_origin("tolerations").index(at).key("value"))?;
    }
    for (term_at, term) in pod.placement.affinity.iter().flat_map(|affinity| affinity.terms.iter().enumerate()) {
        let term_origin = || {
            pod.spec_origin("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms")
                .index(term_at)
        };
        for (clause_at, clause) in term.match_expressions.iter().enumerate() {
            for (at, value) in clause.values.iter().enumerate() {
                quoted(*value, || term_origin().key("matchExpressions").index(clause_at).key("values").index(at))?;
            }
        }
    }
    Ok(())
}

/// Parsed values have lost their quotes, so the few that could be mistaken are looked up in the file.
fn quoted(value: Sym, origin: impl FnOnce() -> Origin) -> Result<()> {
    let is_boolean = BOOLEANS.iter().any(|word| value.eq_ignore_ascii_case(word));
    let is_number = value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') && value.parse::<f64>().is_ok();
    if !is_boolean && !is_number {
        return Ok(());
    }
    let origin = origin();
    let written = origin.place().map(|place| place.file.text[place.span].to_owned()).unwrap_or_default();
    let before = written.strip_suffix(&*value).map(str::trim_end);
    if before.is_some_and(|before| before.is_empty() || before.ends_with(':')) {
        let message = format!(
            "this value must be text, and unquoted {value} is {}",
            if is_boolean { "a boolean" } else { "a number" }
        );
        return Err(Error::at(&origin, message).help(format!("Kubernetes refuses it; write \"{value}\"")));
    }
    Ok(())
}
