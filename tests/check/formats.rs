//! One set of findings in every output format.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::{FIXTURES, deployment, group};
use crate::support::{self, Folder, rows};

const FORMATS: [&str; 6] = ["human", "json", "sarif", "github", "junit", "markdown"];

#[test]
fn a_missing_tag_in_each_format() {
    for format in ["human", "github", "junit", "markdown"] {
        let run = support::run(&["check", &format!("{FIXTURES}/label-tag-missing"), "--format", format]);
        assert_eq!(run.status, 1);
        support::snapshot(&format!("check-{format}"), &run.out);
    }
}

#[test]
fn workloads_with_one_cause_are_folded() {
    let jobs: String = ["a", "b", "c"].map(|name| deployment(name, "cpu: 1", "nodeSelector: {team: data}")).concat();
    let folder = Folder::with(&[("in.yaml", &(group("data", "labels: {team: data}") + &jobs))]);
    let (folded, all) = (folder.run("check", &[]).out, folder.run("check", &["--all"]).out);
    assert_eq!([&folded, &all].map(|text| text.matches("error[no-scale-up]").count()), [1, 3]);
    assert!(folded.contains("also: default/b, default/c"), "{folded}");
}

/// The schema is not ours, so it is read from the crate that ships it.
fn sarif_schema() -> Value {
    let args = ["metadata", "--format-version", "1", "--offline", "--filter-platform", "host-tuple"];
    let listed = Command::new(env!("CARGO")).args(args).output().unwrap();
    assert!(listed.status.success(), "{}", String::from_utf8_lossy(&listed.stderr));
    let metadata: Value = serde_json::from_slice(&listed.stdout).unwrap();
    let manifest = Path::new(support::row(&metadata["packages"], "serde-sarif")["manifest_path"].as_str().unwrap());
    let text = std::fs::read_to_string(manifest.with_file_name("src/schema.json")).unwrap();
    // Its pattern for a language code has a stray bracket, which a strict validator refuses.
    serde_json::from_str(&text.replace("{2}]?$", "{2}$")).unwrap()
}

#[test]
fn sarif_is_valid_by_its_schema() {
    let validator = jsonschema::options().should_validate_formats(true).build(&sarif_schema()).unwrap();
    let odd = Folder::with(&[("a b#é.yaml", &group("data", "labels: {team: data}"))]);
    for (input, results) in [("clean", 0), ("malformed-tags", 6), ("volume-in-second-zone", 2), (odd.path(), 1)] {
        let input = Path::new(FIXTURES).join(input);
        let mut log: Value =
            serde_json::from_str(&support::run(&["check", input.to_str().unwrap(), "--format", "sarif"]).out).unwrap();
        assert_eq!(validator.iter_errors(&log).map(|error| error.to_string()).collect::<Vec<_>>(), [""; 0]);
        let run = &log["runs"][0];
        assert_eq!(rows(&run["results"]).len(), results);
        for result in rows(&run["results"]) {
            let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
            assert_eq!((&rule["id"], rows(&result["locations"]).len()), (&result["ruleId"], 1));
        }
        log["runs"][0]["results"] = serde_json::json!([{"level": "fatal"}]);
        assert!(!validator.is_valid(&log));
    }
}

#[test]
fn the_users_text_stays_text() {
    let folder =
        Folder::with(&[("in.yaml", &group(r#""<b>@all [x](y) ```\n::error::\e[2J""#, "labels: {team: data}"))]);
    let out = |format| folder.run("check", &["--format", format, "--color", "never"]).out;
    for format in FORMATS {
        assert!(!out(format).contains('\u{1b}') && !out(format).contains("\n::error::"), "{format}");
    }
    assert!(["<b>", "@all", "[x](y)"].iter().all(|active| !out("markdown").contains(active)));
    let xml = out("junit");
    let mut reader = quick_xml::Reader::from_str(&xml);
    while reader.read_event().unwrap() != quick_xml::events::Event::Eof {}
    assert!(xml.contains("&lt;b&gt;"));
}

#[test]
fn nothing_beside_a_value_is_quoted() {
    let pod = "---\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers: [{name: c, env: [{name: P, value: hunter2}]}]\n  \
               nodeSelector:\n    team: data # hunter2\n  hostname: hunter2\n---\n\
               {kind: Pod, metadata: {name: b}, spec: {nodeSelector: {x: z}, hostname: hunter2, containers: [{name: c}]}}\n";
    let folder = Folder::with(&[("in.yaml", &(group("data", "labels: {team: data}") + pod))]);
    assert!(folder.run("check", &[]).out.contains("│     team: data\n"));
    for format in FORMATS {
        let run = folder.run("check", &["--format", format, "--all"]);
        assert!(run.status == 1 && !(run.out + &run.err).contains("hunter2"), "{format}");
    }
}
