//! A whole repository as the input: several clusters, charts, overlays, templates and broken files.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

use crate::support::{self, Folder, column, rows};

const GROUP: &str =
    "{kind: NodeGroup, name: general, instanceType: m5.large, zones: [us-east-1a], labels: {pool: batch}}";

fn cluster(name: &str, pool: &str) -> String {
    format!(
        "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {{name: {name}, version: '1.33'}}\n\
         availabilityZones: [us-east-1a]\nmanagedNodeGroups:\n  - {{name: work, minSize: 1, labels: {{pool: {pool}}}}}\n"
    )
}

fn deployment(name: &str, pool: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {name}\nspec:\n  template:\n    spec:\n      \
         nodeSelector:\n        pool: {pool}\n      containers: [{{name: main, resources: {{requests: {{cpu: 100m}}}}}}]\n"
    )
}

/// The rule, cluster and workload of each finding of this severity.
fn found(report: &Value, severity: &str) -> Value {
    let own = rows(&report["findings"]).iter().filter(|finding| finding["severity"] == severity);
    own.map(|finding| json!([finding["rule"], finding["cluster"], finding["workload"]])).collect()
}

/// The real program, for what depends on the working directory, the PATH or standard input.
fn run_in(folder: &Folder, args: &[&str], piped: &str, path: Option<&str>) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fromzero"));
    command.args(args).current_dir(folder.path()).envs(path.map(|path| ("PATH", path)));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(piped.as_bytes()).unwrap();
    let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
    (status.code(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

fn two_clusters() -> Folder {
    Folder::with(&[
        ("envs/prod/eks.yaml", &cluster("amber", "web")),
        ("envs/staging/eks.yaml", &cluster("birch", "batch")),
    ])
}

#[test]
fn an_untied_workload_is_an_error_only_if_no_cluster_serves_it() {
    let folder = two_clusters();
    folder.write("k8s/etl.yaml", deployment("etl", "batch"));
    let report = folder.json("check", &[]);
    assert_eq!(column(&report["clusters"], "name"), json!(["amber", "birch"]));
    assert_eq!(json!([found(&report, "error"), report["summary"]["workloads"]]), json!([[], 1]));

    folder.write("k8s/etl.yaml", deployment("etl", "gpu"));
    assert_eq!(found(&folder.json("check", &[]), "error"), json!([["unschedulable", "amber", "default/etl"]]));
}

#[test]
fn a_path_ties_a_workload_to_its_cluster() {
    for path in ["envs/prod/k8s/etl.yaml", "k8s/amber/etl.yaml", "k8s/amber.yaml", "k8s/prod/etl.yaml"] {
        let folder = two_clusters();
        folder.write(path, deployment("etl", "batch"));
        // The same name in the other cluster is another workload, not a second definition.
        folder.write("k8s/staging/etl.yaml", deployment("etl", "batch"));
        let report = folder.json("check", &[]);
        assert_eq!(found(&report, "error"), json!([["unschedulable", "amber", "default/etl"]]), "{path}");
        assert_eq!(json!([report["warnings"], report["summary"]["workloads"]]), json!([[], 2]), "{path}");
    }
}

#[test]
fn environments_that_share_a_name_are_named_by_their_folders() {
    let folder = Folder::with(&[("dev/eks.yaml", &cluster("main", "a")), ("prod/eks.yaml", &cluster("main", "b"))]);
    let (status, said) = run_in(&folder, &["check"], "", None);
    assert!(
        status == Some(0) && said.contains("judged 2 groups") && said.contains("(dev, prod: autoscaler 1.33"),
        "{said}"
    );
}

#[test]
fn other_commands_say_that_they_merge_clusters_and_can_pick_one() {
    let folder = two_clusters();
    let merged = folder.json("templates", &[]);
    assert_eq!(
        merged["warnings"][0]["message"],
        "the input holds 2 clusters, and here they are read as one: amber, birch"
    );
    let picked = folder.json("templates", &["--cluster", "birch"]);
    assert_eq!((rows(&picked["groups"]).len(), &picked["groups"][0]["real"]["labels"]["pool"]), (1, &json!("batch")));
    let wrong = folder.run("templates", &["--cluster", "brich"]);
    assert!(wrong.status == 2 && wrong.err.contains("did you mean birch?"), "{}", wrong.err);
}

#[test]
fn a_baseline_that_names_no_cluster_still_holds() {
    let (folder, kept) = (two_clusters(), Folder::with(&[]));
    folder.write("k8s/etl.yaml", deployment("etl", "gpu"));
    let known =
        json!([{"subject": "Deployment default/etl", "rule": "unschedulable", "severity": "error", "about": ["pool"]}]);
    let baseline = kept.write("baseline.json", json!({"fromzeroBaseline": 1, "known": known}).to_string());
    assert_eq!(folder.run("check", &["--baseline", &baseline]).status, 0);
}

#[test]
fn each_cluster_gets_the_autoscaler_that_names_it() {
    let folder = two_clusters();
    folder.write("addons/autoscaler.yaml", "{autoDiscovery: {clusterName: birch}, image: {tag: v1.30.1}}");
    let report = folder.json("check", &[]);
    assert_eq!(column(&column(&report["clusters"], "settings"), "version"), json!(["1.33", "1.30"]));
    assert_eq!(found(&report, "warning"), json!([["version-skew", "birch", null]]));
}

#[test]
fn two_source_trees_are_compared_cluster_by_cluster() {
    let (old, new) = (two_clusters(), two_clusters());
    for tree in [&old, &new] {
        tree.write("k8s/staging/etl.yaml", deployment("etl", "batch"));
    }
    new.write("envs/staging/eks.yaml", cluster("birch", "jobs"));
    let report = new.json("diff", &["--before", old.path()]);
    assert_eq!(found(&report, "error"), json!([["unschedulable", "birch", "default/etl"]]));
    assert_eq!(column(&report["changes"], "cluster"), json!(["birch"]));
}

#[test]
fn an_old_tree_inside_the_new_one_is_not_part_of_it() {
    let folder = Folder::with(&[("eks.yaml", &cluster("a", "web")), ("old/eks.yaml", &cluster("a", "batch"))]);
    folder.write("etl.yaml", deployment("etl", "batch"));
    let (status, said) = run_in(&folder, &["diff", "--before", "old"], "", None);
    assert!(status == Some(1) && said.contains("The change strands 1 workload: 1 group changed"), "{said}");
}

fn with_chart_and_overlay() -> Folder {
    let patch = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: api}\nspec: {template: {spec: {nodeSelector: {pool: batch}}}}\n";
    Folder::with(&[
        ("groups.yaml", GROUP),
        ("charts/shop/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n"),
        ("charts/shop/values.yaml", "pool: batch\n"),
        ("charts/shop/templates/web.yaml", &deployment("{{ .Release.Name }}-web", "{{ .Values.pool }}")),
        ("base/kustomization.yaml", "resources: [api.yaml]\n"),
        ("base/api.yaml", &deployment("api", "set-by-the-overlay")),
        (
            "overlays/prod/kustomization.yaml",
            "namespace: shop\nresources: [../../base]\npatches: [{path: pool.yaml}]\n",
        ),
        ("overlays/prod/pool.yaml", patch),
        ("overlays/far/kustomization.yaml", "resources: ['https://example.invalid/base?ref=v1']\n"),
    ])
}

#[test]
fn charts_and_overlays_are_gaps_until_they_are_rendered() {
    let (status, said) = run_in(&with_chart_and_overlay(), &["check"], "", Some(""));
    assert_eq!(status, Some(0));
    support::snapshot("check-unrendered", &said);
}

#[test]
fn rendering_without_the_program_says_what_to_install() {
    let folder = with_chart_and_overlay();
    let (status, said) = run_in(&folder, &["check", "charts", "groups.yaml", "--render"], "", Some(""));
    assert!(status == Some(2) && said.contains("--render needs helm") && said.contains("install it"), "{said}");
}

#[test]
#[ignore = "needs helm and kustomize, which .ci/run installs"]
fn the_real_programs_render_a_chart_and_an_overlay() {
    let folder = with_chart_and_overlay();
    let errors = || {
        let report = folder.json("check", &["--render"]);
        assert_eq!(column(&report["gaps"], "cause"), json!(["remote-base"]));
        let own = rows(&report["findings"]).iter().filter(|finding| finding["severity"] == "error");
        let file = |finding: &Value| finding["origins"][0]["file"].as_str().unwrap().replace(folder.path(), "");
        own.map(|finding| json!([finding["rule"], finding["workload"], file(finding)])).collect::<Value>()
    };
    let of_overlay = json!(["no-scale-up", "shop/api", "/overlays/prod/kustomization.yaml"]);
    assert_eq!(errors(), json!([["no-scale-up", "default/shop-web", "/charts/shop/templates/web.yaml"], of_overlay]));

    folder.write("env/shop.yaml", "pool: gpu\n");
    let chart = "[[charts]]\npath = 'charts/shop'\nvalues = ['env/shop.yaml']\nnamespace = 'sales'\nrelease = 'eu'\n";
    folder.write("fromzero.toml", chart);
    assert_eq!(errors(), json!([of_overlay, ["unschedulable", "sales/eu-web", "/charts/shop/templates/web.yaml"]]));

    folder.write("charts/shop/templates/more.yaml", "{{ required \"give a host\" .Values.host }}");
    let done = folder.run("check", &["--render"]);
    assert!(done.status == 1 && done.err.contains("helm could not render chart") && done.err.contains("give a host"));
}

#[test]
fn piped_output_is_annotated_at_its_template_or_nowhere() {
    let (folder, args) = (with_chart_and_overlay(), ["check", "groups.yaml", "-", "--format", "github"]);
    let manifest = deployment("web", "gpu");
    let (_, said) = run_in(&folder, &args, &format!("---\n# Source: shop/templates/web.yaml\n{manifest}"), None);
    assert!(said.contains("::error file=charts/shop/templates/web.yaml,line=1,"), "{said}");
    for format in ["github", "sarif", "junit"] {
        let (status, said) = run_in(&folder, &[&args[..4], &[format]].concat(), &manifest, None);
        assert!(status == Some(1) && !said.contains("standard input") && !said.contains("standard%20input"), "{said}");
    }
}

#[test]
fn templates_and_patches_are_listed_and_the_rest_is_judged() {
    let folder = Folder::with(&[
        ("groups.yaml", GROUP),
        ("etl.yaml", &deployment("etl", "batch")),
        (
            "envsubst.yaml",
            &deployment("a", "batch").replace("spec:\n  template", "spec:\n  replicas: ${COUNT}\n  template"),
        ),
        ("flux.yaml", &deployment("c", "${POOL}")),
        ("jinja.yaml", &format!("{{% for name in names %}}\n{}{{% endfor %}}\n", deployment("b", "batch"))),
        ("scale-patch.yaml", "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: etl}\nspec: {replicas: 3}\n"),
    ]);
    let report = folder.json("check", &[]);
    assert_eq!(column(&report["gaps"], "cause"), json!(["template", "template", "patch", "template"]));
    assert_eq!(found(&report, "error"), json!([["no-scale-up", null, "default/etl"]]));
}

#[test]
fn every_broken_file_is_listed_beside_the_report() {
    let with_script =
        deployment("b", "batch").replace("100m", "lots").replace("name: b", "name: b # ${NOT_AT_THE_FAULT}");
    let folder = Folder::with(&[
        ("groups.yaml", GROUP),
        ("etl.yaml", &deployment("etl", "batch")),
        ("old/a.yaml", "apiVersion: v1\nkind: Pod\nmetadata: [\n"),
        ("old/b.yaml", &with_script),
    ]);
    let done = folder.run("check", &[]);
    assert!(
        done.status == 2 && done.err.contains("at old/a.yaml:") && done.err.contains("at old/b.yaml:"),
        "{}",
        done.err
    );
    assert!(
        done.out.contains("error[no-scale-up]") && done.out.contains("✗ 2 broken files; in the rest, 1 error"),
        "{}",
        done.out
    );

    folder.write("fromzero.toml", "exclude = ['old/']\n");
    let done = folder.run("check", &[]);
    assert_eq!((done.status, done.err.as_str(), done.out.contains("Not judged")), (1, "", false));
}

#[test]
fn an_unread_group_template_leaves_room_for_doubt() {
    let template = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\n{% include 'groups' %}\n";
    let folder =
        Folder::with(&[("groups.yaml", GROUP), ("more.yaml", template), ("etl.yaml", &deployment("etl", "gpu"))]);
    assert_eq!(found(&folder.json("check", &[]), "error"), json!([]));
}

#[test]
fn the_config_takes_input_gaps_off_the_list_for_check_and_diff() {
    let folder = with_chart_and_overlay();
    let ignore = |subject: &str| format!("[[ignore]]\nnot-judged = '{subject}'\nreason = 'checked elsewhere'\n");
    folder.write("fromzero.toml", ignore("chart charts/*") + &ignore("remote-base"));
    let before = format!("{}/groups.yaml", folder.path());
    for report in [folder.json("check", &[]), folder.json("diff", &["--before", &before])] {
        assert_eq!(column(&report["gaps"], "cause"), json!(["needs-render"]));
        assert!(report["gaps"][0]["subject"].as_str().unwrap().ends_with("overlays/prod"));
    }
}

#[test]
fn a_group_without_the_discovery_tags_of_its_siblings_is_reported() {
    let groups = |tags: &str| {
        let config = format!(
            "{}nodeGroups:\n  - {{name: own, minSize: 0, maxSize: 3, tags: {{{tags}}}}}\n",
            cluster("a", "web")
        );
        let report = Folder::with(&[("eks.yaml", &config)]).json("check", &[]);
        let own = rows(&report["findings"]).iter().filter(|finding| finding["rule"] == "not-discovered");
        own.map(|finding| finding["group"].clone()).collect::<Value>()
    };
    assert_eq!(groups(""), json!(["own"]));
    assert_eq!(groups("k8s.io/cluster-autoscaler/enabled: 'true'"), json!([]));
}

#[test]
fn what_may_hold_a_group_and_was_not_read_leaves_room_for_doubt() {
    let module = "module \"pools\" { source = \"acme/node-pools/aws\" }";
    for (name, text, cause) in
        [("lab/.setup/cluster.yaml", &*cluster("lab", "gpu"), "hidden-folder"), ("main.tf", module, "module-source")]
    {
        let report = Folder::with(&[("groups.yaml", GROUP), ("web.yaml", &deployment("web", "gpu")), (name, text)])
            .json("check", &[]);
        assert_eq!((found(&report, "error"), &report["gaps"][0]["cause"]), (json!([]), &json!(cause)));
    }
}

#[test]
fn a_repository_with_only_a_remote_module_gets_a_report() {
    let folder = Folder::with(&[("main.tf", "module \"pools\" { source = \"acme/node-pools/aws\" }")]);
    let done = folder.run("check", &["--fail-on-unknown"]);
    assert!(
        done.status == 1 && done.out.contains(" no verdict; ") && done.out.contains("module.pools"),
        "{}",
        done.out
    );
}

#[test]
fn files_that_only_look_like_ours_are_not_broken() {
    let report = Folder::with(&[
        ("shop.yaml", &cluster("shop", "batch")),
        ("helm-values/collector.yaml", "kind: Deployment\nreplicaCount: 1\n"),
        ("settings.yaml", "Name: a\nSubnets: [subnet-1]\n"),
        ("secret.yaml", "\0GITCRYPT\0abc"),
        (".github/workflows/ci.yaml", &deployment("ci", "batch")),
    ])
    .json("check", &[]);
    assert_eq!(column(&report["gaps"], "cause"), json!(["encrypted-file", "chart-values"]));
}

#[test]
fn a_workload_that_another_folder_redefines_is_listed() {
    let folder = Folder::with(&[("shop.yaml", &cluster("shop", "batch")), ("a/web.yaml", &deployment("web", "gpu"))]);
    folder.write("b/web.yaml", deployment("web", "batch"));
    let said = folder.run("check", &[]).out;
    assert!(said.contains("Deployment default/web (a/web.yaml:2)") && said.contains("of cluster shop"), "{said}");
}
