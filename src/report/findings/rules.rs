//! The registry, for a terminal, as JSON and as the rules page.

use schemars::JsonSchema;
use serde::Serialize;

use super::markdown::{fenced, text};
use crate::check::{Rule, Severity};
use crate::report::human::{Page, Text, Tone};
use crate::report::json::SCHEMA_VERSION;

pub fn list(page: &mut Page, rules: &[&Rule]) {
    let width = rules.iter().map(|rule| rule.id.len()).max().unwrap_or(0) + 2;
    for rule in rules {
        page.row(Text::strong(rule.id).padded(width) + Text::dim(rule.severity).padded(9), rule.summary);
    }
    page.gap();
    page.line(0, Text::dim("fromzero rules ID explains one"));
}

pub fn one(page: &mut Page, rule: &Rule) {
    page.line(0, Text::strong(format!("{}[{}]: ", rule.severity, rule.id)) + rule.summary);
    page.gap();
    page.line(0, rule.help);
    page.gap();
    page.line(
        0,
        Text::strong(format!("Example{}:", with_flags(rule, "")))
            + Text::dim(" it fires with the - lines, and not with the + lines"),
    );
    for line in rule.example_diff().lines() {
        let tone = match line.chars().next() {
            Some('-') => Tone::Bad,
            Some('+') => Tone::Good,
            _ => Tone::Plain,
        };
        page.verbatim(2, Text::new(tone, line));
    }
}

fn with_flags(rule: &Rule, quote: &str) -> String {
    if rule.flags.is_empty() { String::new() } else { format!(", with {quote}{}{quote}", rule.flags.join(" ")) }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    #[schemars(extend("const" = SCHEMA_VERSION))]
    schema_version: u32,
    rules: Vec<Listed>,
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    id: &'static str,
    severity: Severity,
    summary: &'static str,
    help: &'static str,
    example: Example,
}

#[derive(Serialize, JsonSchema)]
struct Example {
    failing: String,
    fixed: String,
    flags: &'static [&'static str],
}

pub fn json(rules: &[&Rule]) -> serde_json::Result<String> {
    let listed = |rule: &&Rule| {
        let example = Example { failing: rule.failing_example(), fixed: rule.fixed_example(), flags: rule.flags };
        Listed { id: rule.id, severity: rule.severity, summary: rule.summary, help: rule.help, example }
    };
    let listing = Listing { schema_version: SCHEMA_VERSION, rules: rules.iter().map(listed).collect() };
    Ok(serde_json::to_string(&listing)? + "\n")
}

pub(super) fn body(rule: &Rule) -> String {
    format!("{}\n\nExample{}:\n\n{}", text(rule.help), with_flags(rule, "`"), fenced("diff", rule.example_diff()))
}

pub fn markdown(rules: &[&Rule]) -> String {
    let mut out = "# Rules\n\n\
        What `fromzero check` looks for. [CI](ci.md) shows how to change a severity or ignore a finding.\n\
        Each example fires with its `-` lines, and does not with its `+` lines.\n\n\
        This page is the output of `fromzero rules --format markdown`.\n\n\
        | Rule | Severity | Fires when |\n|---|---|---|\n"
        .to_owned();
    out.extend(
        rules.iter().map(|rule| format!("| [`{0}`](#{0}) | {1} | {2} |\n", rule.id, rule.severity, text(rule.summary))),
    );
    out.extend(rules.iter().map(|rule| format!("\n## {}\n\n{}", rule.id, body(rule))));
    out
}
