//! `--format html` and `--format markdown`. What needs a browser is in tests/browser/run.

use crate::support::{Folder, run, snapshot};

const MISSING_TAG: &str = "scenarios/missing-label-tag/scenario.yaml";
const MARKUP: &str = "tests/browser/markup";

fn page(args: &[&str]) -> String {
    let done = run(&[args, &["--format", "html"]].concat());
    assert!(done.status < 2 && done.out.starts_with("<!DOCTYPE html>"), "{}", done.err);
    done.out
}

/// From the first `start` to the next `end`.
fn part<'a>(page: &'a str, start: &str, end: &str) -> &'a str {
    let rest = &page[page.find(start).unwrap_or_else(|| panic!("no {start}"))..];
    &rest[..rest.find(end).unwrap()]
}

#[test]
fn the_same_input_gives_the_same_page() {
    for args in [["simulate", MISSING_TAG], ["check", MARKUP], ["replay", "scenarios/replay-missing-tag"]] {
        assert!(page(&args) == page(&args), "{args:?}");
    }
}

#[test]
fn names_stay_text_and_secrets_stay_out() {
    for command in ["simulate", "check"] {
        let page = page(&[command, MARKUP]);
        assert!(page.contains("&lt;img src=pixel.png"));
        assert_eq!(page.matches("<script").count(), 1);
        for unwanted in ["<img", "<u>", "\" onmouseover", "hunter2"] {
            assert!(!page.contains(unwanted), "{command}: {unwanted}");
        }
    }
    assert!(!page(&["check", "tests/fixtures/terraform/adds-group/plan.json"]).contains("hunter2"));
}

#[test]
fn the_template_is_the_one_that_the_autoscaler_has_at_the_end() {
    let (remembered, forgotten) =
        (page(&["simulate", MISSING_TAG, "--until", "19m"]), page(&["simulate", MISSING_TAG]));
    let (remembered, forgotten) =
        (part(&remembered, "class=\"pair\"", "</details>"), part(&forgotten, "class=\"pair\"", "</details>"));
    assert!(remembered.contains("template (remembered)") && !remembered.contains("difference"), "{remembered}");
    assert!(forgotten.contains("template (from tags)") && forgotten.contains("2 differences"), "{forgotten}");
}

#[test]
fn lanes_have_the_pods_of_a_dump_which_no_event_announces() {
    let node = |name: &str| {
        format!(
            "{{apiVersion: v1, kind: Node, metadata: {{name: {name}}}, status: {{allocatable: {{cpu: 2, memory: 4Gi, \
             pods: 9}}, conditions: [{{type: Ready, status: 'True'}}]}}}}\n---\n\
             {{apiVersion: v1, kind: Pod, metadata: {{name: on-{name}}}, spec: {{nodeName: {name}, containers: \
             [{{name: c}}]}}, status: {{phase: Running}}}}\n---\n"
        )
    };
    let scenario = "{apiVersion: fromzero/v1, kind: Scenario, events: [{at: 1m, terminate: {node: a}}]}";
    let folder = Folder::with(&[("all.yaml", &(node("a") + &node("b") + scenario))]);
    let page = page(&["simulate", folder.path()]);
    let (gone, kept) = (part(&page, "title=\"a\"", "</details>"), part(&page, "title=\"b\"", "</details>"));
    assert!(gone.contains("default/on-a") && gone.contains("1 pod deleted at 1:00"), "{gone}");
    assert!(kept.contains("default/on-b") && !kept.contains("deleted"), "{kept}");
}

#[test]
fn the_exit_status_does_not_depend_on_the_format() {
    for format in ["html", "markdown"] {
        assert_eq!(run(&["simulate", MISSING_TAG, "--until", "1m", "--format", format]).status, 1);
        assert_eq!(run(&["check", MARKUP, "--format", format]).status, 1);
    }
}

#[test]
fn several_seeds_have_no_one_timeline() {
    let done = run(&["simulate", MISSING_TAG, "--seeds", "2", "--format", "html"]);
    assert_eq!((done.status, &*done.out), (2, ""));
    assert!(done.err.contains("--seed N"), "{}", done.err);
}

#[test]
fn markdown_is_a_table_to_paste() {
    for (name, command, input) in [
        ("markdown-simulate", "simulate", MISSING_TAG),
        ("markdown-markup", "simulate", MARKUP),
        ("markdown-replay", "replay", "scenarios/replay-missing-tag"),
    ] {
        snapshot(name, &run(&[command, input, "--format", "markdown"]).out);
    }
}
