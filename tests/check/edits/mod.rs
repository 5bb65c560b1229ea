//! `check --fix`, `--format patch` and SARIF's fixes.

mod property;
mod terraform;
mod terraform_property;

use serde_json::Value;

use super::{deployment, found};
use crate::support::{self, Folder, rows};

const GROUP: &str = "kind: NodeGroup\nname: data\ninstanceType: m5.large\nlabels: {team: data}\n";
const TEAM: &str = "k8s.io/cluster-autoscaler/node-template/label/team";

fn bytes(folder: &Folder, name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/{name}", folder.path())).unwrap()
}

fn text(folder: &Folder, name: &str) -> String {
    String::from_utf8(bytes(folder, name)).unwrap()
}

fn fixed(input: &str, flag: &str) -> String {
    let folder = Folder::with(&[("in.yaml", input)]);
    let run = folder.run("check", &[flag]);
    assert!(run.status < 2, "{}", run.err);
    text(&folder, "in.yaml")
}

fn first_fix(folder: &Folder) -> Value {
    folder.json("check", &[])["findings"][0]["fix"].clone()
}

fn eksctl(groups: &str) -> String {
    format!("apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {{name: c}}\n{groups}")
}

#[test]
fn a_tag_joins_the_map_that_is_there_in_its_own_style() {
    for (before, after) in [
        ("tags:\n    Name: n # ours\n# end\n", "tags:\n    Name: n # ours\n    TEAM: data\n# end\n"),
        ("tags: {Name: n} # ours\n", "tags: {Name: n, TEAM: data} # ours\n"),
        ("tags: {\n  Name: n # ours\n}\n", "tags: {\n  Name: n, # ours\n  TEAM: data\n}\n"),
        ("tags: {}\nmax: 3\n", "tags:\n  TEAM: data\nmax: 3\n"),
        ("tags:\nmax: 3\n", "tags:\n  TEAM: data\nmax: 3\n"),
        ("tags:\n  Name: |\n    two\n    lines\nmax: 3", "tags:\n  Name: |\n    two\n    lines\n  TEAM: data\nmax: 3"),
        ("max: 3", "max: 3\ntags:\n  TEAM: data"),
        ("tags: {label/team: 'web'}\n", "tags: {label/team: data}\n"),
        ("tags: {k8s.io/cluster-autoscaler/node-template/labels/team: data, a: b}\n", "tags: {a: b, TEAM: data}\n"),
    ] {
        assert_eq!(fixed(&format!("{GROUP}{before}"), "--fix"), format!("{GROUP}{}", after.replace("TEAM", TEAM)));
    }
}

#[test]
fn the_report_shows_a_diff_and_what_was_fixed() {
    let groups = eksctl(
        "managedNodeGroups:\n  - name: batch\n    minSize: 0\n    maxSize: 6\n    labels: {pool: batch}\n    \
         taints: [{key: pool, value: batch, effect: NoSchedule}]\n    tags:\n      owner: etl\n",
    );
    let etl = deployment("etl", "ephemeral-storage: 1Gi", "tolerations: [{operator: Exists}]");
    let folder =
        Folder::with(&[("cluster.yaml", &groups), ("etl.yaml", &etl), ("web.yaml", &deployment("web", "", ""))]);
    let runs = [&[][..], &["--fix"], &["--fix=all"]].map(|options| folder.run("check", options));
    assert_eq!(runs.each_ref().map(|run| run.status), [1, 1, 0]);
    support::snapshot("check-fix", &runs.map(|run| run.out).join("\n"));
}

#[test]
fn only_fix_all_changes_what_runs_where() {
    let group = format!("{GROUP}taints: ['db=x:NoSchedule']\ntags: {{label/team: data, taint/db: 'x:NoSchedule'}}\n");
    let budget = "---\nkind: PodDisruptionBudget\nmetadata: {name: b}\nspec:\n  minAvailable: 1\n  selector: {}\n";
    let input = format!("{group}{}{budget}", deployment("etl", "", "nodeSelector: {tema: data}"));
    assert_eq!(fixed(&input, "--fix"), input);
    let tolerant = "{team: data}, tolerations: [{key: db, value: x, effect: NoSchedule}]";
    let looser = input.replace("  minAvailable: 1\n  selector: {}\n", "  selector: {}\n  maxUnavailable: 1\n");
    assert_eq!(fixed(&input, "--fix=all"), looser.replace("{tema: data}", tolerant));
}

#[test]
fn a_discovery_tag_needs_fix_all() {
    let folder = Folder::with(&[("in.yaml", &eksctl("nodeGroups:\n- {name: a, minSize: 0, maxSize: 3}\n"))]);
    let report = folder.json("check", &["--", "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled"]);
    assert_eq!(report["findings"][0]["fix"]["appliedBy"], "--fix=all", "{report}");
}

#[test]
fn an_anchor_is_edited_only_where_the_tag_is_true_of_all_that_use_it() {
    let groups = |other: &str| {
        eksctl(&format!(
            "nodeGroups:\n- name: a\n  minSize: 0\n  maxSize: 3\n  labels: {other}\n  tags: &tags\n    k8s.io/cluster-autoscaler/enabled: 'true'\n\
             - name: b\n  minSize: 0\n  maxSize: 3\n  labels: {{team: data}}\n  tags: *tags\n"
        ))
    };
    let alike = groups("{team: data}");
    assert_eq!(fixed(&alike, "--fix"), alike.replace("'true'\n", &format!("'true'\n    {TEAM}: data\n")));
    let apart = groups("{}");
    assert_eq!(fixed(&apart, "--fix"), apart.replace(" *tags\n", &format!("\n    <<: *tags\n    {TEAM}: data\n")));
}

#[test]
fn kops_and_cluster_api_are_fixed_in_their_own_fields() {
    for (groups, requests, selector, added) in [
        (include_str!("../../fixtures/formats/kops.yaml"), "ephemeral-storage: 1Gi", "", "resources/ephemeral-storage"),
        (include_str!("../../fixtures/formats/cluster-api.yaml"), "", "disk: ssd", "pool=workers,disk=ssd"),
    ] {
        let pod =
            deployment("etl", requests, &format!("tolerations: [{{operator: Exists}}], nodeSelector: {{{selector}}}"));
        let folder = Folder::with(&[("groups.yaml", groups), ("etl.yaml", &pod)]);
        assert_eq!([&[][..], &["--fix"], &[]].map(|options| folder.run("check", options).status), [1, 0, 0]);
        assert!(text(&folder, "groups.yaml").contains(added));
    }
}

#[test]
fn the_encoding_and_the_line_ends_stay() {
    let (before, after) = (format!("# caf\u{e9}\n{GROUP}"), format!("# caf\u{e9}\n{GROUP}tags:\n  {TEAM}: data\n"));
    let forms: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.chars().map(|c| c as u8).collect(),
        |text| format!("\u{feff}{text}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for form in forms {
        let folder = Folder::with(&[]);
        folder.write("in.yaml", form(&before));
        folder.run("check", &["--fix"]);
        assert_eq!(bytes(&folder, "in.yaml"), form(&after));
    }
}

#[test]
fn what_a_tool_wrote_is_never_edited_and_gets_lines_that_repeat_no_key() {
    let group = format!("{GROUP}taints: ['db=x:NoSchedule']\ntags: {{label/team: data, taint/db: 'x:NoSchedule'}}\n");
    let pod = deployment("etl", "", "tolerations: [{key: other, operator: Exists}]");
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    std::io::Write::write_all(&mut packed, pod.as_bytes()).unwrap();
    for (name, content) in [
        ("dump.yaml", pod.replace("{name: etl}", "{name: etl, resourceVersion: '7'}").into_bytes()),
        ("helm.yaml", pod.replace("---\n", "---\n# Source: etl/templates/etl.yaml\n").into()),
        ("made.yaml", format!("# Code generated by a tool. DO NOT EDIT.\n{pod}").into()),
        (".terraform/modules/etl/etl.yaml", pod.clone().into()),
        ("etl.yaml.gz", packed.finish().unwrap()),
    ] {
        let folder = Folder::with(&[("group.yaml", &group)]);
        let path = folder.write(name, &content);
        let fix = &folder.json("check", &[&path, "--fix=all"])["findings"][0]["fix"];
        assert_eq!(bytes(&folder, name), content, "{name}");
        assert_eq!((&fix["rechecked"], &fix["simulated"]), (&false.into(), &true.into()), "{name}");
        assert_eq!(fix["text"], "# add to the existing tolerations:\n- key: db\n  value: x\n  effect: NoSchedule");
    }
}

#[test]
fn a_fix_that_brings_a_warning_is_not_applied() {
    // The annotation is read once it is spelt right, and AZRebalance does not heed it.
    let groups =
        eksctl("availabilityZones: [us-east-1a, us-east-1b]\nnodeGroups:\n- {name: a, minSize: 1, maxSize: 3}\n");
    let mark = "annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'No'}, labels:";
    let pod = deployment("etl", "cpu: 100m", "").replace("labels:", mark);
    let folder = Folder::with(&[("cluster.yaml", &groups), ("etl.yaml", &pod)]);
    let report = folder.json("check", &["--fix=all"]);
    assert_eq!(found(&report)[0], "warning safe-to-evict-ineffective default/etl");
    assert_eq!(report["findings"][0]["notes"][0], "this fix brings a new warning: az-rebalance");
    assert_eq!(text(&folder, "etl.yaml"), pod);
}

#[test]
fn an_ignored_finding_is_not_fixed() {
    let folder = Folder::with(&[("in.yaml", GROUP)]);
    let config = folder.write("fromzero.toml", "[[ignore]]\nrule = \"label-tag-missing\"\nreason = \"known\"\n");
    let run = folder.run("check", &["--fix", "--config", &config]);
    assert!(run.out.starts_with("no file was changed"), "{}{}", run.out, run.err);
    assert_eq!(text(&folder, "in.yaml"), GROUP);
}

#[test]
fn a_patch_writes_nothing() {
    let folder = Folder::with(&[("my groups.yaml", GROUP)]);
    for options in [&["--format", "patch"][..], &["--format", "patch", "--fix=all"]] {
        let run = folder.run("check", options);
        let lines: Vec<&str> = run.out.lines().collect();
        assert!(lines[0].starts_with("--- \"a") && lines[1].ends_with("my groups.yaml\""), "{}", run.out);
        assert_eq!(lines[2..], ["@@ -4 +4,3 @@", " labels: {team: data}", "+tags:", &format!("+  {TEAM}: data")]);
        assert_eq!(text(&folder, "my groups.yaml"), GROUP);
    }
}

#[test]
fn sarif_carries_the_edit() {
    let folder = Folder::with(&[("in.yaml", &format!("{GROUP}tags: {{n\u{e9}: n}}\n"))]);
    let log: Value = serde_json::from_str(&folder.run("check", &["--format", "sarif"]).out).unwrap();
    let replacements = &log["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0]["replacements"];
    let region = serde_json::json!({"startLine": 5, "startColumn": 13, "endLine": 5, "endColumn": 13});
    assert_eq!(rows(replacements).len(), 1);
    assert_eq!(replacements[0]["deletedRegion"], region);
    assert_eq!(replacements[0]["insertedContent"]["text"], format!(", {TEAM}: data"));
}

#[test]
fn a_diff_leaves_out_the_rest_of_a_line() {
    let input = "{kind: NodeGroup, name: g, instanceType: m5.large, labels: {team: data}, tags: {owner: hunter2}}";
    let fix = first_fix(&Folder::with(&[("in.yaml", input)]));
    assert_eq!(fix["diffs"][0]["text"], format!("+ …, {TEAM}: data}}}}"));
}

#[test]
fn diff_re_checks_its_fixes_too() {
    let (old, new) = (
        Folder::with(&[("in.yaml", &format!("{GROUP}tags: {{label/team: data}}\n"))]),
        Folder::with(&[("in.yaml", GROUP)]),
    );
    assert_eq!(new.json("diff", &["--before", old.path()])["findings"][0]["fix"]["rechecked"], true);
}

#[test]
fn a_toleration_goes_where_the_operator_reads_it() {
    let group = format!("{GROUP}taints: ['db=x:NoSchedule']\ntags: {{label/team: data, taint/db: 'x:NoSchedule'}}\n");
    for (api, kind, spec, list) in [
        ("postgresql.cnpg.io/v1", "Cluster", "{instances: 1}", "/affinity/tolerations"),
        ("kafka.strimzi.io/v1beta2", "Kafka", "{kafka: {replicas: 1}}", "/kafka/template/pod/tolerations"),
        ("monitoring.coreos.com/v1", "Prometheus", "{replicas: 1}", "/tolerations"),
        ("sparkoperator.k8s.io/v1beta2", "SparkApplication", "{driver: {cores: 1}}", "/driver/tolerations"),
    ] {
        let resource = format!("apiVersion: {api}\nkind: {kind}\nmetadata: {{name: app}}\nspec: {spec}\n");
        let folder = Folder::with(&[("group.yaml", &group), ("app.yaml", &resource)]);
        folder.run("check", &["--fix=all"]);
        let edited: Value = serde_saphyr::from_str(&text(&folder, "app.yaml")).unwrap();
        assert_eq!(edited["spec"].pointer(&format!("{list}/0/key")), Some(&"db".into()), "{edited}");
    }
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_its_file_keeps_its_owner_and_mode() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
    let (folder, elsewhere) = (Folder::with(&[]), Folder::with(&[]));
    let (real, link) = (elsewhere.write("group", GROUP), format!("{}/in.yaml", folder.path()));
    symlink(&real, &link).unwrap();
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    // Only root can, and for anyone else the owner is their own.
    let _ = chown(&real, Some(1234), Some(1234));
    let owner = || std::fs::metadata(&real).map(|it| (it.uid(), it.gid(), it.mode())).unwrap();
    let before = owner();
    folder.run("check", &["--fix"]);
    assert!(text(&elsewhere, "group").contains(TEAM) && std::path::Path::new(&link).is_symlink());
    assert_eq!(owner(), before);
}

#[test]
fn no_flag_marks_a_pod_safe_to_evict_on_the_strength_of_a_note() {
    let input = format!(
        "{GROUP}tags: {{label/team: data}}\n---\nkind: Pod\nmetadata:\n  name: job\nspec: {{containers: [{{name: a}}]}}\n"
    );
    let folder = Folder::with(&[("in.yaml", &input)]);
    let fix = first_fix(&folder);
    assert!(fix["rechecked"] == true && fix["appliedBy"].is_null(), "{fix}");
    assert_eq!(fixed(&input, "--fix=all"), input);
    let config = folder.write("fromzero.toml", "[severity]\nblocks-scale-down = \"warning\"\n");
    folder.run("check", &["--fix=all", "--config", &config]);
    assert!(text(&folder, "in.yaml").contains("safe-to-evict: \"true\""));
}
