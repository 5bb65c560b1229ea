//! Every bundled Scenario meets its `expect` and reads as its snapshot does.

use crate::support::{Folder, run, snapshot};

#[test]
fn bundled_scenarios_run_as_expected() {
    let list =
        |folder: &std::path::Path| std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let files = list("scenarios".as_ref()).flat_map(|folder| list(&folder));
    let scenarios: Vec<_> = files
        .filter(|path| std::fs::read_to_string(path).is_ok_and(|text| text.contains("\nkind: Scenario\n")))
        .collect();
    assert!(scenarios.len() >= 14);
    for path in scenarios {
        let done = run(&["simulate", path.to_str().unwrap()]);
        assert!(
            done.status == 0 && done.out.contains("As the scenario expects."),
            "{}:\n{}{}",
            path.display(),
            done.out,
            done.err
        );
        assert!(path.with_file_name("README.md").exists());
        snapshot(&path.with_extension("").to_str().unwrap().replace('/', "-"), &done.out);
    }
}

#[test]
fn an_example_is_written_once_and_runs() {
    assert!(
        run(&["example"])
            .out
            .contains("missing-label-tag           A selector that works until its group reaches zero")
    );
    let folder = Folder::with(&[]);
    let write = || run(&["example", "drained-at-max", "--into", folder.path()]);
    let suggested = write().out.lines().last().unwrap().to_owned();
    assert_eq!(run(&suggested.split_whitespace().skip(1).collect::<Vec<_>>()).status, 0);
    let edited = folder.write("drained-at-max/cluster.yaml", "mine");
    assert_eq!((write().status, std::fs::read_to_string(edited).unwrap()), (2, "mine".to_owned()));
}

#[test]
fn completions_and_man_pages_know_the_options() {
    assert!(run(&["completions", "bash"]).out.contains("--boot-time"));
    assert!(run(&["man", "simulate"]).out.contains(r"\-\-boot\-time"));
}
