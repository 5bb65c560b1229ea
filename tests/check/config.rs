//! `fromzero.toml`, baselines and the exit status.

use super::{deployment, found, group};
use crate::support::Folder;

fn broken() -> String {
    group("data", "labels: {team: data}") + &deployment("etl", "cpu: 1", "nodeSelector: {team: data}")
}

fn with_config(config: &str) -> Folder {
    Folder::with(&[("in.yaml", &broken()), ("fromzero.toml", config)])
}

#[test]
fn the_exit_status_follows_fail_on() {
    let warned = Folder::with(&[("in.yaml", &group("data", "labels: {team: data}"))]);
    let statuses = ["error", "warning", "note", "never"].map(|level| warned.run("check", &["--fail-on", level]).status);
    assert_eq!(statuses, [0, 1, 1, 0]);
    let unknown = Folder::with(&[("in.yaml", &deployment("web", "cpu: 1", ""))]);
    let strict = unknown.run("check", &["--fail-on-unknown"]);
    assert_eq!((unknown.run("check", &[]).status, strict.status), (0, 1));
    assert!(strict.out.contains("note[unknown-value]"), "what fails the run is shown: {}", strict.out);
}

#[test]
fn clusters_do_not_merge() {
    let config = "inputs = ['k8s']\n[clusters.prod]\ninputs = ['prod.yaml']\nca-version = '1.30'\n\
                  [clusters.staging]\ninputs = ['staging.yaml']\n";
    let folder = Folder::with(&[
        ("fromzero.toml", config),
        ("k8s/etl.yaml", &deployment("etl", "cpu: 1", "nodeSelector: {team: data}")),
        ("prod.yaml", &group("general", "")),
        ("staging.yaml", &group("data", "labels: {team: data}, tags: {label/team: data}")),
    ]);
    let report = folder.json("check", &[]);
    assert_eq!(found(&report), ["error unschedulable default/etl"]);
    assert_eq!(report["findings"][0]["cluster"], "prod");
    assert_eq!(report["clusters"][0]["settings"]["version"], "1.30");
    assert_eq!(folder.run("check", &["--cluster", "staging"]).status, 0);
    assert!(folder.run("check", &["--cluster", "prud"]).err.contains("did you mean prod?"));
}

#[test]
fn severities_and_ignores_apply_and_an_idle_ignore_is_reported() {
    let folder = with_config(
        "[severity]\nlabel-tag-missing = 'note'\n\
         [[ignore]]\nrule = 'no-scale-up'\nworkload = 'default/*'\nreason = 'known'\n\
         [[ignore]]\ngroup = 'gone'\nreason = 'old'\n",
    );
    let run = folder.run("check", &[]);
    assert!(run.out.starts_with("✓ no problems, 1 note (--notes), 1 ignored;"), "{}", run.out);
    assert!(run.err.contains("this ignore matches no finding\n  at fromzero.toml:7"), "{}", run.err);
}

#[test]
fn declared_facts_settle_what_the_input_lacks() {
    let input = group("g", "tags: {label/agent.example/ssd: 'yes'}")
        + &deployment("a", "cpu: 1", "nodeSelector: {agent.example/ssd: 'yes'}")
        + &deployment("b", "cpu: 1", "nodeSelector: {site: basement}");
    let config = "agent-labels = ['agent.example/']\nca-version = '1.33'\ncluster-version = '1.34'\n\
                  [[nodes]]\nlabels = {site = 'basement'}\n";
    assert_eq!(Folder::with(&[("in.yaml", &input)]).json("check", &[])["summary"]["errors"], 2);
    let declared = Folder::with(&[("in.yaml", &input), ("fromzero.toml", config)]);
    assert_eq!(found(&declared.json("check", &[])), ["warning version-skew -"]);
}

#[test]
fn a_fault_in_the_config_names_its_line() {
    for (config, cause) in [
        ("\nfail_on = 'note'", "unknown field `fail_on`"),
        ("[severity]\nno-scaleup = 'off'", "did you mean no-scale-up?"),
        ("\n[[ignore]]\nrule = 'pod-limit'", "missing field `reason`"),
        ("\nca-version = '2'", "is not an autoscaler version"),
        ("\nflags = ['--expandr=random']", "did you mean --expander?"),
    ] {
        let run = with_config(config).run("check", &[]);
        assert!(run.status == 2 && run.err.contains(cause) && run.err.contains("fromzero.toml:2:"), "{}", run.err);
    }
}

#[test]
fn a_baseline_passes_old_faults_and_no_new_one() {
    let (folder, store) = (Folder::with(&[("in.yaml", &broken())]), Folder::with(&[]));
    let baseline = format!("{}/baseline.json", store.path());
    assert_eq!(folder.run("check", &["--write-baseline", &baseline]).status, 0);
    folder.write("in.yaml", format!("# Every line moves.\n{}", broken()));
    assert!(folder.run("check", &["--baseline", &baseline]).out.starts_with("✓ no problems, 2 in the baseline;"));
    folder.write("in.yaml", broken().replace("labels: {team: data}", "labels: {team: data, tier: b}"));
    assert_eq!(found(&folder.json("check", &["--baseline", &baseline])), ["warning label-tag-missing data"]);
}

#[test]
fn writing_a_baseline_spares_any_other_file() {
    let folder = Folder::with(&[]);
    let input = folder.write("in.yaml", broken());
    assert_eq!(folder.run("check", &["--write-baseline", &input]).status, 2);
    assert_eq!(std::fs::read_to_string(input).unwrap(), broken());
}
