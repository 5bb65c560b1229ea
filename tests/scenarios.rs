//! Every bundled Scenario meets its `expect` and reads as its snapshot does.

use crate::support::{run, snapshot};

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
