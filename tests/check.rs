//! `check`, `rules` and `templates --emit-tags`.

mod advice;
mod autoscaler;
mod config;
mod edits;
mod fixes;
mod formats;
mod properties;
mod verdicts;

use serde_json::Value;

use crate::support::{self, Folder, rows};

const FIXTURES: &str = "tests/fixtures/check";

/// A Deployment whose pod has these fields besides one container with these requests.
fn deployment(name: &str, requests: &str, fields: &str) -> String {
    format!(
        "---\nkind: Deployment\nmetadata: {{name: {name}}}\nspec:\n  template:\n    metadata: {{labels: {{app: {name}}}}}\n    \
         spec: {{containers: [{{name: main, resources: {{requests: {{{requests}}}}}}}], {fields}}}\n"
    )
}

/// An m5.large group, unless the fields name a type.
fn group(name: &str, fields: &str) -> String {
    let size = if fields.contains("instanceType") { "" } else { "instanceType: m5.large, " };
    format!("---\n{{kind: NodeGroup, name: {name}, {size}{fields}}}\n")
}

fn check(documents: &[&str], options: &[&str]) -> Value {
    Folder::with(&[("in.yaml", &documents.concat())]).json("check", options)
}

/// Each finding as `severity rule subject`.
fn found(report: &Value) -> Vec<String> {
    let line = |finding: &Value| {
        let subject = finding["workload"].as_str().or(finding["group"].as_str()).unwrap_or("-");
        format!("{} {} {subject}", finding["severity"].as_str().unwrap(), finding["rule"].as_str().unwrap())
    };
    rows(&report["findings"]).iter().map(line).collect()
}

#[test]
fn every_rule_fires_on_its_failing_example_and_not_on_its_fixed_one() {
    for rule in rows(&support::json(&["rules"])["rules"]) {
        let flags = rows(&rule["example"]["flags"]).iter().map(|flag| flag.as_str().unwrap());
        let options: Vec<&str> = ["--"].into_iter().chain(flags).collect();
        let run = |which: &str| check(&[rule["example"][which].as_str().unwrap()], &options);
        let (failing, fixed) = (run("failing"), run("fixed"));
        let own = rows(&failing["findings"]).iter().find(|finding| finding["rule"] == rule["id"]);
        let own = own.unwrap_or_else(|| panic!("{} did not fire: {:?}", rule["id"], found(&failing)));
        assert_eq!(own["severity"], rule["severity"], "{}", rule["id"]);
        assert!(own["origins"][0]["line"].is_u64(), "{own}");
        let is_left = |finding: &Value| finding["rule"] == rule["id"] || finding["severity"] != "note";
        assert!(!rows(&fixed["findings"]).iter().any(is_left), "{}: {:?}", rule["id"], found(&fixed));
    }
}

#[test]
fn the_rules_page_is_the_registry() {
    let page = std::fs::read_to_string("docs/rules.md").unwrap().replace("\r\n", "\n");
    let made = support::run(&["rules", "--format", "markdown"]).out;
    assert!(page == made, "run: cargo run -- rules --format markdown > docs/rules.md");
}

#[test]
fn a_misspelt_rule_gets_a_suggestion() {
    let run = support::run(&["rules", "no-scaleup"]);
    assert_eq!((run.status, run.err.contains("did you mean no-scale-up?")), (2, true));
}

#[test]
fn a_correct_set_up_prints_one_line() {
    let run = support::run(&["check", &format!("{FIXTURES}/clean")]);
    assert_eq!(run.out, "✓ no problems; judged 2 groups and 2 workloads of cluster demo (autoscaler 1.36)\n");
    assert_eq!((run.status, &*run.err), (0, ""));
}

#[test]
fn the_emitted_tags_repair_drop_and_complete() {
    let tags = "{label/old: x, taint/db: 'yes:NO_SCHEDULE', autoscaling-options/scaledownunneededtime: 2m, Name: n}";
    let input = group("db", &format!("labels: {{team: data}}, taints: ['db=yes:NoSchedule'], tags: {tags}"));
    let folder = Folder::with(&[("in.yaml", &input)]);
    let all = ["terraform", "eksctl", "aws-cli"].map(|dialect| folder.run("templates", &["--emit-tags", dialect]).out);
    support::snapshot("check-emit-tags", &all.join("\n"));
}

#[test]
fn emitting_more_tags_than_aws_allows_is_warned_of() {
    let labels: Vec<String> = (0..50).map(|at| format!("k{at}: v")).collect();
    let folder = Folder::with(&[("in.yaml", &group("big", &format!("labels: {{{}}}", labels.join(", "))))]);
    assert!(folder.run("templates", &["--emit-tags", "eksctl"]).err.contains("51 tags, and AWS allows 50"));
}
