//! Edits to `.tf` and tfvars files. Each expected text is as `terraform fmt` leaves it.

use super::{TEAM, first_fix, text};
use crate::support::Folder;

pub(super) const ENABLED: &str = "k8s.io/cluster-autoscaler/enabled";

/// An ASG whose nodes get these labels, with these lines for its tags.
pub(super) fn asg(labels: &str, tags: &str) -> String {
    format!(
        r#"resource "aws_launch_template" "data" {{
  instance_type = "m5.large"
  user_data     = base64encode("/etc/eks/bootstrap.sh c --kubelet-extra-args '--node-labels={labels}'")
}}

resource "aws_autoscaling_group" "data" {{
  name               = "data"
  min_size           = 0
  max_size           = 3
  availability_zones = ["us-east-1a"]

  launch_template {{
    id = aws_launch_template.data.id
  }}
{tags}
  lifecycle {{
    ignore_changes = [desired_capacity]
  }}
}}
"#
    )
}

pub(super) fn block(key: &str, value: &str) -> String {
    format!(
        "\n  tag {{\n    key                 = \"{key}\"\n    value               = \"{value}\"\n    \
         propagate_at_launch = false\n  }}\n"
    )
}

pub(super) fn dynamic(each: &str, key: &str, value: &str) -> String {
    format!(
        "\n  dynamic \"tag\" {{\n    for_each = {each}\n    content {{\n      key                 = {key}\n      \
         value               = {value}\n      propagate_at_launch = false\n    }}\n  }}\n"
    )
}

fn fixed(files: &[(&str, &str)]) -> Vec<String> {
    fixed_by("--fix", files)
}

/// The files after the fixes, which must have left nothing to report.
fn fixed_by(flag: &str, files: &[(&str, &str)]) -> Vec<String> {
    let folder = Folder::with(files);
    let run = folder.run("check", &[flag]);
    assert_eq!(folder.run("check", &["--fail-on", "warning"]).status, 0, "{}{}", run.out, run.err);
    files.iter().map(|(name, _)| text(&folder, name)).collect()
}

#[test]
fn a_tag_block_is_added_corrected_or_removed() {
    let (enabled, team) = (block(ENABLED, "true"), block(TEAM, "data"));
    let right = asg("team=data", &format!("{enabled}{team}"));
    let unbacked = block("k8s.io/cluster-autoscaler/node-template/label/old", "x");
    for tags in [enabled.clone(), format!("{enabled}{}", block(TEAM, "web")), format!("{enabled}{unbacked}{team}")] {
        let wrong = asg("team=data", &tags);
        assert_eq!(fixed(&[("main.tf", &wrong)])[0], right);
        assert_eq!(fixed(&[("main.tf", &wrong.replace('\n', "\r\n"))])[0], right.replace('\n', "\r\n"));
    }
}

#[test]
fn a_map_in_tfvars_gains_the_tag_and_stays_aligned() {
    let main = format!("variable \"tags\" {{}}\n\n{}", asg("team=data", &dynamic("var.tags", "tag.key", "tag.value")));
    let before = format!(
        "tags = {{\n  owner                               = \"us\"   # ours\n  \"{ENABLED}\" = \"true\" # found\n}}\n"
    );
    let after = format!(
        "tags = {{\n  {:52} = \"us\"   # ours\n  {:52} = \"true\" # found\n  \"{TEAM}\" = \"data\"\n}}\n",
        "owner",
        format!("\"{ENABLED}\"")
    );
    assert_eq!(fixed(&[("main.tf", &main), ("terraform.tfvars", &before)]), [main.clone(), after]);
}

#[test]
fn a_list_gains_an_item_like_the_others() {
    let tags = dynamic("local.tags", "tag.value.key", "tag.value.value");
    let main = |items: &str| format!("locals {{\n  tags = [{items}]\n}}\n\n{}", asg("team=data", &tags));
    let enabled = format!("{{ key = \"{ENABLED}\", value = \"true\" }}");
    let both = format!("{enabled}, {{ key = \"{TEAM}\", value = \"data\" }}");
    assert_eq!(fixed(&[("main.tf", &main(&enabled))])[0], main(&both));
}

#[test]
fn a_shared_module_gets_no_tag_that_only_one_caller_backs() {
    let module = |labels: &str| format!("variable \"team\" {{}}\n\n{}", asg(labels, &block(ENABLED, "true")));
    let root = "module \"data\" {\n  source = \"./pool\"\n  team   = \"pci\"\n}\n";
    let folder = Folder::with(&[("main.tf", root), ("pool/main.tf", &module("team=${var.team}"))]);
    folder.run("check", &["--fix=all"]);
    assert_eq!(text(&folder, "pool/main.tf"), module("team=${var.team}"));
    let fix = first_fix(&folder);
    assert!(fix["summary"].as_str().unwrap().ends_with("pool/main.tf:8)") && fix["rechecked"] == false, "{fix}");
    assert!(fixed(&[("main.tf", root), ("pool/main.tf", &module("team=data"))])[1].contains(TEAM));
}

#[test]
fn a_computed_tag_is_not_repeated_with_another_value() {
    let tags = dynamic(
        "{ team = upper(\"web\") }",
        "\"k8s.io/cluster-autoscaler/node-template/label/${tag.key}\"",
        "tag.value",
    );
    let main = asg("team=data", &format!("{}{tags}", block(ENABLED, "true")));
    let folder = Folder::with(&[("main.tf", &main)]);
    folder.run("check", &["--fix=all"]);
    assert_eq!(text(&folder, "main.tf"), main);
    assert!(first_fix(&folder)["summary"].as_str().unwrap().contains("(the present tag comes from "));
}

const DB: &str = r#"{
  db = {
    min_size       = 0
    max_size       = 3
    instance_types = ["m5.large"]
    taints         = [{ key = "db", value = "x", effect = "NO_SCHEDULE" }]
  }
}
"#;

fn eks(version: &str, arguments: &str) -> String {
    format!(
        "module \"eks\" {{\n  source  = \"terraform-aws-modules/eks/aws\"\n  version = \"{version}\"\n\n  \
         cluster_name    = \"c\"\n  cluster_version = \"1.29\"\n\n  {arguments}\n}}\n"
    )
}

#[test]
fn a_tag_resource_goes_beside_the_call_and_uses_its_outputs() {
    let main = format!("variable \"groups\" {{}}\n\n{}", eks("20.8.0", "eks_managed_node_groups = var.groups"));
    let variables = format!("groups = {DB}");
    let files = fixed(&[("main.tf", &main), ("terraform.tfvars", &variables)]);
    assert!(files[0].contains("module.eks.eks_managed_node_groups[\"db\"].node_group_autoscaling_group_names[0]"));
    assert_eq!(files[1], variables);
    let old = eks("17.24.0", &format!("node_groups = {}", DB.replace("_size    ", "_capacity")));
    assert!(fixed(&[("main.tf", &old)])[0].contains("module.eks.node_groups[\"db\"].resources[0].autoscaling_groups"));
}

#[test]
fn a_terragrunt_unit_is_edited_in_its_inputs_and_is_given_no_resource() {
    let unit =
        |source: &str, inputs: &str| format!("terraform {{\n  source = \"{source}\"\n}}\n\ninputs = {{\n{inputs}}}\n");
    let module =
        format!("variable \"tags\" {{}}\n\n{}", asg("team=data", &dynamic("var.tags", "tag.key", "tag.value")));
    let local = unit("../pool", &format!("  tags = {{ \"{ENABLED}\" = \"true\" }}\n"));
    let files = fixed(&[("pool/main.tf", &module), ("live/terragrunt.hcl", &local)]);
    assert_eq!(files, [module, local.replace("\"true\"", &format!("\"true\", \"{TEAM}\" = \"data\""))]);

    let published = |groups: &str| {
        let inputs = format!("cluster_name = \"c\"\ncluster_version = \"1.29\"\n{groups}");
        unit("tfr:///terraform-aws-modules/eks/aws?version=20.8.0", &inputs)
    };
    let own = "self_managed_node_groups = {\n  data = {\n    min_size = 0\n    instance_type = \"m5.large\"\n    \
               bootstrap_extra_args = \"--kubelet-extra-args '--node-labels=team=data'\"\n  }\n}\n";
    assert!(fixed(&[("terragrunt.hcl", &published(own))])[0].contains("    autoscaling_group_tags = {\n"));
    let fix = first_fix(&Folder::with(&[("terragrunt.hcl", &published(&format!("eks_managed_node_groups = {DB}")))]));
    assert_eq!(fix["summary"], "add in a .tf file beside the unit's terragrunt.hcl");
    assert!(fix["text"].as_str().unwrap().contains("= module.eks_managed_node_group[\"db\"].node_group_"), "{fix}");
}

#[test]
fn a_label_joins_the_user_data_and_the_report_quotes_none_of_the_rest() {
    let main = asg("team=data", &(block(ENABLED, "true") + &block(TEAM, "data")));
    let main = main.replace("m5.large", "g4dn.xlarge").replace("/etc/eks", "PIN=hunter2 /etc/eks");
    let fix = first_fix(&Folder::with(&[("main.tf", &main)]));
    assert!(fix["appliedBy"] == "--fix=all" && !fix.to_string().contains("hunter2"), "{fix}");
    let files = fixed_by("--fix=all", &[("main.tf", &main)]);
    assert!(files[0].contains("'--node-labels=k8s.amazonaws.com/accelerator=nvidia-tesla-t4,team=data'"), "{files:?}");
}

#[test]
fn json_is_edited_unless_a_tool_wrote_it() {
    let enabled = format!(r#"{{"key": "{ENABLED}", "value": "true", "propagate_at_launch": false}}"#);
    let main = |tags: &str| {
        format!(
            r#"{{"resource": {{
  "aws_launch_template": {{"data": {{"instance_type": "m5.large",
    "user_data": "${{base64encode(\"/etc/eks/bootstrap.sh c --kubelet-extra-args '--node-labels=team=data'\")}}"}}}},
  "aws_autoscaling_group": {{"data": {{"name": "data", "min_size": 0, "max_size": 3,
    "launch_template": {{"id": "${{aws_launch_template.data.id}}"}}, "tag": [{tags}]}}}}
}}}}"#
        )
    };
    let team = enabled.replace(ENABLED, TEAM).replace("true", "data");
    assert_eq!(fixed(&[("main.tf.json", &main(&enabled))])[0], main(&format!("{enabled}, {team}")));
    assert_eq!(first_fix(&Folder::with(&[("cdk.tf.json", &main(&enabled))]))["rechecked"], false);
}

pub(super) fn aks_pool(arguments: &str) -> String {
    format!(
        "resource \"azurerm_kubernetes_cluster_node_pool\" \"data\" {{\n  name    = \"data\"\n  \
         vm_size = \"Standard_D2s_v3\"\n\n{arguments}}}\n"
    )
}

#[test]
fn the_pools_of_aks_and_gke_are_edited() {
    let tagged = |more: &str| {
        aks_pool(&format!(
            "  node_labels = {{ team = \"data\" }}\n  tags        = {{ min = \"0\", max = \"3\"{more} }}\n"
        ))
    };
    let team = ", \"k8s.io_cluster-autoscaler_node-template_label_team\" = \"data\"";
    assert_eq!(fixed(&[("main.tf", &tagged(""))])[0], tagged(team));

    let aks = aks_pool("  auto_scaling_enabled = true\n  min_count            = 0\n  max_count            = MAX\n");
    let gke = "resource \"google_container_node_pool\" \"data\" {\n  name           = \"data\"\n  \
               node_locations = [\"us-east1-b\", \"us-east1-c\"]\n\n  autoscaling {\n    min_node_count = 0\n    \
               max_node_count = MAX\n  }\n}\n";
    for pool in [&aks, gke] {
        assert_eq!(fixed_by("--fix=all", &[("main.tf", &pool.replace("MAX", "0"))])[0], pool.replace("MAX", "1"));
    }
}

#[test]
fn what_kops_wrote_is_not_edited() {
    let main = asg("team=data", &(block(ENABLED, "true") + &block("kops.k8s.io/instancegroup", "data")));
    let is_rechecked = |name: &str| first_fix(&Folder::with(&[(name, &main)]))["rechecked"].clone();
    assert_eq!([is_rechecked("kubernetes.tf"), is_rechecked("main.tf")], [false, true]);
}

#[test]
fn a_label_is_not_put_on_every_group_that_a_loop_may_make() {
    let group =
        "{ min_size = 0, ami_type = \"AL2_x86_64_GPU\", instance_types = [\"g4dn.xlarge\"], labels = { a = \"b\" } }";
    let is_rechecked = |groups: String| {
        let main = eks("20.8.0", &format!("eks_managed_node_groups = {groups}"));
        first_fix(&Folder::with(&[("main.tf", &main)]))["rechecked"].clone()
    };
    assert_eq!(is_rechecked(format!("{{ gpu = {group} }}")), true);
    assert_eq!(is_rechecked(format!("{{ for name in [\"gpu\"] : name => {group} }}")), false);
}

#[test]
fn a_cluster_name_that_is_unknown_is_never_written_out() {
    let groups = "eks_managed_node_groups = { a = {} }\n  \
                  self_managed_node_groups = { b = { instance_type = \"m5.large\", min_size = 0, max_size = 3 } }";
    let main = eks("20.8.0", groups).replace("\"c\"", "var.cluster") + "variable \"cluster\" {}\n";
    let folder = Folder::with(&[("main.tf", &main)]);
    let fix = first_fix(&folder);
    assert!(fix["summary"].as_str().unwrap().starts_with("give it those tags") && fix["rechecked"] == false, "{fix}");
    let emitted = folder.run("templates", &["--emit-tags", "terraform"]);
    assert!(emitted.out.contains(ENABLED) && !emitted.out.contains("var.cluster"), "{}", emitted.out);
    assert!(emitted.err.contains("part of the tag k8s.io/cluster-autoscaler/${var.cluster} is unknown"));
}

#[test]
fn a_local_copy_of_the_eks_module_is_changed_at_its_call() {
    let outer = "module \"eks_managed_node_group\" {\n  source   = \"./managed\"\n  for_each = { gpu = 1 }\n}\n";
    let inner = "resource \"aws_eks_node_group\" \"this\" {\n  count = 1\n  cluster_name = \"c\"\n  \
                 node_group_name_prefix = \"gpu-\"\n  ami_type = \"AL2_x86_64_GPU\"\n  instance_types = [\"g4dn.xlarge\"]\n  \
                 scaling_config {\n    min_size = 0\n    max_size = 2\n    desired_size = 0\n  }\n}\n";
    let call = "module \"eks\" {\n  source = \"./eks\"\n}\n";
    let fix = first_fix(&Folder::with(&[("main.tf", call), ("eks/main.tf", outer), ("eks/managed/main.tf", inner)]));
    let asg = "module.eks.eks_managed_node_groups[\"gpu\"].node_group_autoscaling_group_names[0]";
    assert!(fix["text"].as_str().unwrap().contains(asg), "{fix}");
}
