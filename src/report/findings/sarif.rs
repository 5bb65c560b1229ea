//! SARIF 2.1.0, for code scanning.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::check::rules::RULES;
use crate::check::{Finding, Rule};
use crate::report::inert;
use crate::report::{Context, ledger};
use crate::source::edit::Patch;
use crate::source::{Notice, Origin, Place};

pub fn write<'a>(findings: impl IntoIterator<Item = &'a Finding>, summary: &str, context: &Context) -> String {
    let notification = |notice: &Notice| json!({"level": "warning", "message": message(&notice.message)});
    let mut notifications: Vec<Value> = context.warnings.iter().map(notification).collect();
    for entry in ledger::entries(&context.gaps) {
        notifications.push(json!({
            "level": "warning",
            "descriptor": {"id": format!("not-judged/{}", entry.id)},
            "message": message(&format!("{} {}", ledger::HEADING, entry.text())),
            "locations": Vec::from_iter(entry.origin.and_then(location)),
        }));
    }
    let mut rules = RULES.to_vec();
    let results: Vec<Value> = findings.into_iter().map(|finding| result(finding, &mut rules)).collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "fromzero",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.into_iter().map(rule).collect::<Vec<_>>(),
            }},
            "invocations": [{
                "executionSuccessful": true,
                "toolExecutionNotifications": notifications,
            }],
            "columnKind": "unicodeCodePoints",
            "results": results,
            "properties": {"summary": summary},
        }],
    });
    inert::json(&format!("{log:#}\n")).into_owned()
}

/// Square brackets would start a link.
fn message(text: &str) -> Value {
    json!({"text": inert::lines(text).replace("](", "]\u{200b}(")})
}

fn rule(rule: &Rule) -> Value {
    json!({
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.help},
        "help": {"text": rule.help, "markdown": super::rules::body(rule)},
        "defaultConfiguration": {"level": rule.severity},
    })
}

/// `rules` gains the finding's rule if that is not in the registry.
fn result(finding: &Finding, rules: &mut Vec<&'static Rule>) -> Value {
    let index = rules.iter().position(|rule| rule.id == finding.rule.id).unwrap_or_else(|| {
        rules.push(finding.rule);
        rules.len() - 1
    });
    let mut locations: Vec<Value> = finding.origins().into_iter().filter_map(location).collect();
    let mut related = locations.split_off(locations.len().min(1));
    related.iter_mut().enumerate().for_each(|(at, location)| location["id"] = at.into());
    let mut result = json!({
        "ruleId": finding.rule.id,
        "ruleIndex": index,
        "level": finding.severity,
        "message": message(&finding.full_text()),
        "locations": locations,
        "relatedLocations": related,
        "partialFingerprints": {"fromzeroSubject/v1": format!("{} {}", finding.rule.id, finding.subject())},
    });
    if let Some(fix) = finding.fix.as_ref().filter(|fix| fix.rechecked) {
        let changes: Vec<Value> = fix.patches.iter().map(artifact_change).collect();
        result["fixes"] = json!([{"description": message(&fix.summary), "artifactChanges": changes}]);
    }
    result
}

fn artifact_change(patch: &Patch) -> Value {
    let at = |offset: usize| Place { file: patch.file.clone(), span: offset..offset };
    let replacements = patch.splices.iter().map(|splice| {
        let (start, end) = (at(splice.range.start), at(splice.range.end));
        json!({
            "deletedRegion": {
                "startLine": start.line(),
                "startColumn": start.column(),
                "endLine": end.line(),
                "endColumn": end.column(),
            },
            "insertedContent": {"text": splice.text},
        })
    });
    json!({
        "artifactLocation": {"uri": super::in_repository(&at(0)).map(|(path, ..)| uri(&path))},
        "replacements": replacements.collect::<Vec<_>>(),
    })
}

fn location(origin: &Origin) -> Option<Value> {
    let (path, line, column) = super::in_repository(&origin.place()?)?;
    Some(json!({
        "physicalLocation": {
            "artifactLocation": {"uri": uri(&path)},
            "region": {"startLine": line, "startColumn": column},
        },
        "logicalLocations": [{"fullyQualifiedName": origin.path()}],
    }))
}

fn uri(path: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(path, RESERVED))
}
