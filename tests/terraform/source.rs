//! Terraform's source, evaluated with no plan.

use serde_json::{Value, json};

use crate::support::{self, Folder, column, row, rows};

/// An ASG named `name` with these further arguments, in a launch template of its own.
fn asg(name: &str, arguments: &str) -> String {
    format!(
        r##"
resource "aws_launch_template" "{name}" {{
  instance_type = "m5.large"
  user_data     = base64encode("#!/bin/bash\n/etc/eks/bootstrap.sh c --kubelet-extra-args --node-labels=pool={name}")
}}

resource "aws_autoscaling_group" "{name}" {{
  name               = "{name}"
  min_size           = 0
  availability_zones = ["eu-west-1a"]
  launch_template {{ id = aws_launch_template.{name}.id }}
  {arguments}
}}
"##
    )
}

fn eks(version: &str, arguments: &str) -> String {
    format!(
        "module \"eks\" {{\n  source = \"terraform-aws-modules/eks/aws\"\n  version = \"{version}\"\n{arguments}\n}}\n"
    )
}

fn groups(files: &[(&str, &str)], options: &[&str]) -> Value {
    Folder::with(files).json("templates", options)["groups"].take()
}

fn gaps(files: &[(&str, &str)], options: &[&str]) -> Vec<String> {
    let report = Folder::with(files).json("templates", options);
    rows(&report["gaps"]).iter().map(|gap| gap["cause"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn variables_are_set_in_terraforms_order() {
    let main = asg("a", "max_size = var.max + (terraform.workspace == \"big\" ? 100 : 0)")
        + "variable \"max\" { default = 1 }";
    let folder = Folder::with(&[("main.tf", &main)]);
    let max = |options: &[&str]| folder.json("templates", options)["groups"][0]["max"].clone();
    assert_eq!(max(&[]), 1);
    folder.write("terraform.tfvars", "max = 2");
    assert_eq!(max(&[]), 2);
    folder.write("a.auto.tfvars.json", r#"{"max": 3}"#);
    let prod = folder.write("envs/prod.tfvars", "max = 4");
    assert_eq!(max(&[]), 3);
    assert_eq!(max(&["--var-file", &prod]), 4);
    assert_eq!(max(&["--var", "max=5", "--var-file", &prod, "--workspace", "big"]), 105);

    let said = folder.run("templates", &[]).out;
    assert!(said.contains("variable files used:") && said.contains("a.auto.tfvars.json"), "{said}");
    let report = folder.json("templates", &[]);
    assert_eq!(report["settings"]["variableFiles"]["unloaded"], json!([prod]));
    assert_eq!(column(&report["gaps"], "cause"), json!(["unloaded-variables"]));
    assert!(folder.run("templates", &["--var", "mux=5"]).err.contains("did you mean max?"));

    let config = "inputs = [\".\"]\n[clusters.p]\nvar-files = [\"envs/prod.tfvars\"]\n[clusters.q]\nvars = { max = 6 }\nworkspace = \"big\"";
    folder.write("fromzero.toml", config);
    assert_eq!([max(&["--cluster", "p"]), max(&["--cluster", "q"])], [4, 106]);
}

#[test]
fn override_json_and_tofu_files_are_part_of_the_module() {
    let in_json = json!({"resource": {"aws_autoscaling_group": {"j": {
        "name": "j", "min_size": 0, "max_size": "${local.max}", "launch_template": {"id": "${aws_launch_template.a.id}"},
        "dynamic": {"tag": {"for_each": {"pool": "j"}, "content": {
            "key": "k8s.io/cluster-autoscaler/node-template/label/${tag.key}", "value": "${tag.value}"}}},
    }}}});
    let files = [
        ("main.tf", &*asg("a", "max_size = 1")),
        ("a_override.tf", "resource \"aws_autoscaling_group\" \"a\" { max_size = 2 }"),
        ("sizes.tf", "locals { max = 3 }"),
        ("sizes.tofu", "locals { max = 4 }"),
        ("more.tf.json", &in_json.to_string()),
    ];
    let groups = groups(&files, &[]);
    assert_eq!((&row(&groups, "a")["max"], &row(&groups, "j")["max"]), (&json!(2), &json!(4)));
    assert_eq!(row(&groups, "j")["template"]["labels"]["pool"], "j");
    assert_eq!(row(&groups, "j")["instanceTypes"], json!(["m5.large"]));
}

#[test]
fn a_finding_points_at_the_line_where_the_value_is_written() {
    let tags = "max_size = 1\n  dynamic \"tag\" {\n    for_each = var.tags\n    content {\n      key = tag.key\n      value = tag.value\n    }\n  }";
    let values = "tags = {\n  Team = \"x\"\n  \"k8s.io/cluster-autoscaler/node-template/taint/gpu\" = \"true\"\n}";
    let folder = Folder::with(&[("main.tf", &(asg("a", tags) + "variable \"tags\" {}")), ("terraform.tfvars", values)]);
    assert!(folder.run("check", &["--format", "github"]).out.contains("file=terraform.tfvars,line=3"));
}

#[test]
fn each_version_of_the_eks_module_has_its_own_defaults() {
    let sizes = |version: &str, arguments: &str| {
        let groups = groups(&[("main.tf", &eks(version, arguments))], &[]);
        rows(&groups).iter().map(|it| json!([it["min"], it["max"], it["instanceTypes"][0]])).collect::<Value>()
    };
    let both = "eks_managed_node_groups = { a = {} }\nself_managed_node_groups = { b = {} }";
    for version in ["18.31.2", "~> 19.0", ">= 20.1, < 21.0"] {
        assert_eq!(sizes(version, both), json!([[1, 3, "t3.medium"], [0, 3, "m6i.large"]]), "{version}");
    }
    assert_eq!(sizes("~> 21.0", both), json!([[1, 3, "t3.medium"], [1, 3, "m6i.large"]]));
    let old =
        "cluster_name = \"c\"\nworker_groups = [{ asg_max_size = 7 }]\nnode_groups = { a = { min_capacity = 0 } }";
    assert_eq!(sizes("17.24.0", old), json!([[1, 7, "m4.large"], [0, 3, "m4.large"]]));
}

#[test]
fn tags_reach_the_group_whose_asg_name_they_take() {
    let module = eks("20.37.2", "cluster_name = var.unset\neks_managed_node_groups = { a = {}, b = {} }");
    let tag = r#"
variable "unset" {}
resource "aws_autoscaling_group_tag" "a" {
  autoscaling_group_name = module.eks.eks_managed_node_groups_autoscaling_group_names[1]
  tag {
    key   = "k8s.io/cluster-autoscaler/node-template/label/only"
    value = "b"
  }
}"#;
    let discovery =
        "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/prod";
    let groups = groups(&[("main.tf", &(module + tag))], &["--", discovery]);
    let only: Vec<_> = rows(&groups).iter().map(|group| &group["template"]["labels"]["only"]).collect();
    assert_eq!(only, [&Value::Null, &json!("b")]);
    assert_eq!(column(&groups, "unknown"), json!([["zones"], ["zones"]]));
}

#[test]
fn a_downloaded_module_is_read_in_place_of_our_description() {
    let manifest =
        json!({"Modules": [{"Key": "eks", "Version": "20.1.0", "Dir": ".terraform/modules/eks"}]}).to_string();
    let names = |version: &str| {
        let files = [
            ("main.tf", &*eks(version, "eks_managed_node_groups = { described = { use_name_prefix = false } }")),
            (".terraform/modules/modules.json", &manifest),
            (".terraform/modules/eks/main.tf", &asg("downloaded", "max_size = 1")),
        ];
        let groups = groups(&files, &[]);
        assert!(groups[0]["origin"]["file"].as_str().unwrap().ends_with("/main.tf"));
        assert!(!groups.to_string().contains(".terraform"));
        column(&groups, "name")
    };
    assert_eq!([names("~> 20.0"), names("~> 21.0")], [json!(["downloaded"]), json!(["described"])]);
}

#[test]
fn whatever_could_hide_a_group_is_a_gap() {
    let known = asg("a", "max_size = 1");
    for (other, cause) in [
        ("module \"m\" { source = \"git::https://example.com/node-pools.git\" }".to_owned(), Some("module-source")),
        ("module \"m\" {\n  source = \"acme/platform/aws\"\n  node_groups = {}\n}".to_owned(), Some("module-source")),
        (
            "module \"m\" { source = \"terraform-aws-modules/iam/aws//modules/iam-role-for-service-accounts-eks\" }"
                .to_owned(),
            None,
        ),
        ("module \"m\" { source = \"github.com/platform-team/terraform-eks\" }".to_owned(), Some("module-source")),
        ("module \"m\" { source = \"./vendor/aks//aks/postgres\" }".to_owned(), None),
        (asg("b", "max_size = {{ most }}"), Some("template")),
        (asg("b", "max_size = ${MOST}"), Some("template")),
        (asg("b", "for_each = data.a.b.c"), Some("unknown-count")),
        (eks("21.0.0", "eks_managed_node_groups = var.unset"), Some("unknown-count")),
        (asg("b", "count = 0"), Some("terraform-source")),
        ("resource \"aws_s3_bucket\" \"b\" {}".to_owned(), None),
        ("resource \"a\" {{".to_owned(), Some("invalid-hcl")),
    ] {
        assert_eq!(gaps(&[("one/main.tf", &known), ("two/main.tf", &other)], &[]), Vec::from_iter(cause), "{other}");
    }
}

#[test]
fn a_unit_applies_its_module_with_its_inputs_and_those_that_it_includes() {
    let unit = r#"
include "root" {
  path   = find_in_parent_folders("root.hcl")
  expose = true
}
terraform { source = "../../modules//pool" }
dependency "vpc" { config_path = "../vpc" }
inputs = { max = include.root.locals.env.locals.max + 1, zone = dependency.vpc.outputs.zone }
"#;
    let module = asg("a", "max_size = var.max * var.times").replace("\"eu-west-1a\"", "var.zone");
    let files = [
        (
            "root.hcl",
            "locals { env = read_terragrunt_config(find_in_parent_folders(\"env.hcl\")) }\ninputs = { max = 1, times = 10 }",
        ),
        ("prod/env.hcl", "locals { max = 4 }"),
        ("prod/nodes/terragrunt.hcl", unit),
        (
            "modules/pool/main.tf",
            &(module + "variable \"max\" {}\nvariable \"times\" {}\nvariable \"zone\" { default = \"a\" }"),
        ),
        (".git/HEAD", ""),
    ];
    let groups = groups(&files, &[]);
    assert_eq!((column(&groups, "max"), column(&groups, "unknown")), (json!([50]), json!([["zones"]])));
}

#[test]
fn a_plan_wins_and_the_source_fills_in_what_it_leaves_unknown() {
    let tags = r#"max_size = 1
  dynamic "tag" {
    for_each = { "k8s.io/cluster-autoscaler/node-template/label/pool" = var.pool, "kubernetes.io/cluster/${a.b.id}" = "owned" }
    content {
      key   = tag.key
      value = tag.value
    }
  }"#;
    let plan = json!({"variables": {"pool": {"value": "planned"}}, "resource_changes": [{
        "address": "aws_autoscaling_group.a", "type": "aws_autoscaling_group",
        "change": {"after": {"name": "a", "min_size": 0, "max_size": 9, "availability_zones": ["eu-west-1b"]},
                   "after_unknown": {"id": true, "tag": true}},
    }]});
    let main = asg("a", tags) + "variable \"pool\" { default = \"default\" }";
    let groups = groups(&[("main.tf", &main), ("plan.json", &plan.to_string())], &[]);
    assert_eq!(column(&groups, "max"), json!([9]));
    assert!(!rows(&groups[0]["unknown"]).contains(&json!("tags")));
    assert_eq!(groups[0]["template"]["labels"]["pool"], "planned");
}

#[test]
fn the_autoscalers_flags_come_through_values_that_are_partly_unknown() {
    let release = r#"
resource "helm_release" "autoscaler" {
  chart  = "cluster-autoscaler"
  values = [yamlencode({ image = { tag = "v1.31.2" }, extraArgs = { expander = "most-pods" }, rbac = { role = aws_iam_role.a.arn } })]
}"#;
    let report = Folder::with(&[("main.tf", &(asg("a", "max_size = 1") + release))]).json("templates", &[]);
    assert_eq!(
        (&report["settings"]["version"], &report["settings"]["flags"]),
        (&json!("1.31"), &json!(["--expander=most-pods"]))
    );
    assert_eq!(report["gaps"], json!([]));
}

#[test]
fn secrets_and_files_outside_the_repository_never_reach_the_output() {
    const SECRET: &str = "correct-horse-battery";
    let label = |value: &str| {
        format!("tag {{\n key = \"k8s.io/cluster-autoscaler/node-template/label/x\"\n value = {value}\n}}")
    };
    let variables = "variable \"hidden\" { sensitive = true }\nvariable \"plain\" {}\n";
    let script = format!("#!/bin/bash\nP={SECRET} /etc/eks/bootstrap.sh c --kubelet-extra-args --node-labels=a=b");
    for (arguments, values) in [
        (label("var.hidden"), format!("hidden = \"{SECRET}\"")),
        (label("file(\"../outside\")"), String::new()),
        (label("var.plain.a"), format!("plain = {{ a = \"b\", password = \"{SECRET}\" }}")),
        ("desired_capacity = var.plain".to_owned(), format!("plain = \"{SECRET}\"")),
        (String::new(), format!("plain = \"{SECRET}")),
    ] {
        let main = asg("a", &format!("max_size = 1\n{arguments}"))
            .replace("base64encode(", "true ? file(\"boot.sh\") : (")
            + variables;
        let files = [
            ("outside", SECRET),
            ("repo/.git/HEAD", ""),
            ("repo/main.tf", &main),
            ("repo/terraform.tfvars", &values),
            ("repo/boot.sh", &script),
        ];
        let folder = Folder::with(&files);
        let repository = format!("{}/repo", folder.path());
        for (command, format) in
            [("templates", "json"), ("check", "human"), ("check", "sarif"), ("check", "markdown"), ("check", "html")]
        {
            let done = support::run(&[command, &repository, "--format", format]);
            assert!(!(done.out + &done.err).contains(SECRET), "{command} as {format}, with {arguments}");
        }
    }
}

#[test]
fn modules_that_call_each_other_are_refused() {
    let folder = Folder::with(&[
        ("a/main.tf", "module \"b\" { source = \"../b\" }"),
        ("b/main.tf", "module \"a\" { source = \"../a\" }"),
    ]);
    let done = folder.run("check", &[]);
    assert!(done.status == 2 && done.err.contains("modules nest more than 32 deep"), "{}", done.err);
}

#[test]
fn a_broken_file_that_bears_on_groups_fails_the_run_and_the_rest_is_reported() {
    let good = asg("a", "max_size = 1");
    let folder = Folder::with(&[
        ("one/main.tf", &good),
        ("one/locals.tf", "locals {\n"),
        ("one/old/unused.tfvars", "a = \"\n"),
        ("two/main.tf", "resource \"aws_eks_node_group\" \"b\" {\n"),
        ("dns/main.tf", "locals {\n"),
    ]);
    let done = folder.run("check", &["--format", "json"]);
    let report: Value = serde_json::from_str(&done.out).unwrap();
    assert_eq!((done.status, &report["summary"]["groups"]), (2, &json!(1)));
    assert!(done.err.contains("one/locals.tf:2") && done.err.contains("two/main.tf:2"), "{}", done.err);
    let causes = json!(["unloaded-variables", "invalid-hcl", "broken-file", "broken-file"]);
    assert_eq!(column(&report["gaps"], "cause"), causes);
}

#[test]
fn a_unit_generates_files_and_passes_further_arguments() {
    let root = r#"
inputs = yamldecode(file("shared.yaml"))
generate "limits" {
  path     = "limits.tf"
  contents = "locals { extra = 10000 }"
}
terraform {
  extra_arguments "variables" {
    commands           = get_terraform_commands_that_need_vars()
    arguments          = ["-var", "b=20"]
    optional_var_files = ["${get_terragrunt_dir()}/../env.tfvars", "absent.tfvars"]
    env_vars           = { TF_VAR_d = "4000" }
  }
}"#;
    let unit = "include { path = find_in_parent_folders(\"root.hcl\") }\nterraform { source = \"../../pool\" }";
    let module = asg("a", "max_size = var.a + var.b + var.c + var.d + local.extra + file(\"size.txt\")")
        + &["a", "b", "c", "d"].map(|name| format!("variable \"{name}\" {{}}\n")).concat();
    let folder = Folder::with(&[
        ("root.hcl", root),
        ("shared.yaml", "a: 1"),
        ("prod/env.tfvars", "c = 300"),
        ("prod/nodes/terragrunt.hcl", unit),
        ("pool/main.tf", &module),
        ("pool/size.txt", "500000"),
        (".git/HEAD", ""),
    ]);
    let report = folder.json("templates", &[]);
    assert_eq!((column(&report["groups"], "max"), &report["gaps"]), (json!([514_321]), &json!([])));
    folder.write("root.hcl", root.replace("absent.tfvars", "${get_env(\"STAGE\")}.tfvars"));
    assert_eq!(folder.json("templates", &[])["gaps"][0]["cause"], "unit-block");
}

#[test]
fn variable_files_elsewhere_in_the_repository_are_listed() {
    let main = asg("a", "max_size = var.a + var.b") + "variable \"a\" { default = 1 }\nvariable \"b\" { default = 1 }";
    let (own, other) = (("envs/prod/cluster.tfvars", "a = 2\nb = 3"), ("envs/dns.tfvars", "a = 2\nzone = 3"));
    let files = [("cluster/main.tf", &*main), own, other, ("envs/shared.tf", "variable \"a\" {}"), (".git/HEAD", "")];
    assert_eq!(gaps(&files, &[]), ["unloaded-variables"]);
}

#[test]
fn the_environment_sets_variables_and_a_file_beats_it() {
    let main = asg("a", "max_size = var.a + var.b") + "variable \"a\" { default = 1 }\nvariable \"b\" {}";
    let folder = Folder::with(&[("main.tf", &main), ("terraform.tfvars", "b = 5")]);
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_fromzero"));
    command.args(["templates", folder.path(), "--format", "json"]).envs([("TF_VAR_a", "20"), ("TF_VAR_b", "300")]);
    let report: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
    assert_eq!(report["groups"][0]["max"], 25);
    assert_eq!(report["settings"]["variableFiles"]["used"][0], "TF_VAR_a");
}

#[test]
fn a_group_that_is_newer_than_the_state_is_listed() {
    let attributes = json!({"name": "a", "min_size": 0, "max_size": 9, "availability_zones": ["eu-west-1b"]});
    let state = json!({"version": 4, "lineage": "x", "resources": [
        {"mode": "managed", "type": "aws_autoscaling_group", "name": "a", "instances": [{"attributes": attributes}]},
    ]});
    let main = asg("a", "max_size = 1") + &asg("b", "max_size = 1");
    let report = Folder::with(&[("main.tf", &main), ("terraform.tfstate", &state.to_string())]).json("check", &[]);
    let gap = &report["gaps"][0];
    assert_eq!(json!([gap["cause"], gap["subject"]]), json!(["only-in-source", "aws_autoscaling_group.b"]));
}

#[test]
fn an_unset_cluster_name_leaves_the_other_tags_known() {
    for (name, value, is_known) in [
        ("${var.x}-eks", "\"owned\"", true),
        ("eks-${var.x}", "var.y", true),
        ("${var.x}", "var.x", true),
        ("${var.x}", "\"batch\"", false),
        ("node-template/label/${var.x}", "\"true\"", false),
    ] {
        let tag = format!("max_size = 1\ntag {{\nkey = \"k8s.io/cluster-autoscaler/{name}\"\nvalue = {value}\n}}");
        let groups = groups(&[("main.tf", &asg("a", &tag))], &[]);
        assert_eq!(!rows(&groups[0]["unknown"]).contains(&json!("tags")), is_known, "{name} {value}");
    }
}

#[test]
fn fargate_auto_mode_and_karpenter_may_serve_what_no_group_does() {
    let pod = "kind: Pod\nmetadata: {name: a, namespace: jobs}\nspec: {containers: [{name: a}]}";
    let group = r#"name = "c"
        eks_managed_node_groups = { a = { taints = { a = { key = "system", effect = "NO_SCHEDULE" } } } }"#;
    for (arguments, more, expected) in [
        ("", "", [1, 0]),
        ("fargate_profiles = { a = { selectors = [{ namespace = \"jobs\" }] } }", "", [0, 1]),
        ("compute_config = { enabled = true, node_pools = [\"general-purpose\"] }", "", [0, 1]),
        ("", "module \"k\" { source = \"terraform-aws-modules/eks/aws//modules/karpenter\" }", [0, 0]),
    ] {
        let main = eks("21.0.0", &format!("{group}\n{arguments}")) + more;
        let summary = Folder::with(&[("main.tf", &main), ("pod.yaml", pod)]).json("check", &[])["summary"].take();
        assert_eq!(json!([summary["errors"], summary["servedElsewhere"]]), json!(expected), "{main}");
    }
}

#[test]
fn a_simulation_tells_apart_the_groups_of_one_name_in_two_roots() {
    let root = "resource \"aws_eks_node_group\" \"a\" {\n  cluster_name = \"c\"\n  node_group_name = \"web\"\n  \
                scaling_config {\n    min_size = 0\n    max_size = 3\n    desired_size = 2\n  }\n}\n";
    let folder = Folder::with(&[("dev/main.tf", root), ("prod/main.tf", root)]);
    assert_eq!(column(&folder.json("simulate", &[])["groups"], "name"), json!(["web", "web.2"]));
    assert!(folder.run("simulate", &[]).out.contains("web.2 2 → 0"));
}
