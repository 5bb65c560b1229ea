//! The rules about the autoscaler itself: where they must stay silent, and how sure they are.

use serde_json::json;

use super::{check, deployment, found, group};
use crate::support::Folder;

fn autoscaler(version: &str) -> String {
    format!(
        "---\nkind: Deployment\nmetadata: {{name: ca}}\nspec:\n  template:\n    spec:\n      serviceAccountName: ca\n      \
         containers: [{{name: main, image: 'cluster-autoscaler:v{version}'}}]\n"
    )
}

fn binding(role: &str) -> String {
    let subject = json!({"kind": "ServiceAccount", "name": "ca", "namespace": "kube-system"});
    let binding = json!({"kind": "ClusterRoleBinding", "metadata": {"name": role}, "roleRef": {"name": role}, "subjects": [subject]});
    format!("---\n{binding}\n")
}

const ROLE: &str = "---\nkind: ClusterRole\nmetadata: {name: own}\nrules:\n\
    - {apiGroups: ['', apps, batch, policy], resources: ['*'], verbs: ['*']}\n\
    - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, csidrivers, csistoragecapacities], verbs: [list, watch]}\n";

#[test]
fn a_role_is_held_against_what_the_version_watches() {
    let warm = group("general", "min: 1");
    let run =
        |version: &str, more: &str| found(&check(&[&warm, &autoscaler(version), &binding("own"), ROLE, more], &[]));
    assert_eq!(run("1.31.5", ""), [] as [&str; 0]);
    assert_eq!(run("1.32.7", ""), ["warning role-cannot-list -"]);
    assert_eq!(run("1.33.6", ""), ["error role-cannot-list -"]);
    // A role that the input lacks may allow anything.
    assert_eq!(run("1.33.6", &binding("cluster-admin")), [] as [&str; 0]);
}

#[test]
fn a_policy_is_read_from_terraform() {
    let short = r#"["autoscaling:SetDesiredCapacity", "autoscaling:Describe*", "ec2:Describe*"]"#;
    let rest = r#"["autoscaling:TerminateInstanceInAutoScalingGroup"]"#;
    let policy = |kind: &str, name: &str, actions: &str| {
        let statement = format!(r#"{{ Effect = "Allow", Action = {actions}, Resource = aws_iam_role.a.arn }}"#);
        format!("resource \"{kind}\" \"{name}\" {{\n  policy = jsonencode({{ Statement = [{statement}] }})\n}}\n")
    };
    let document = |name: &str, actions: &str, more: &str| {
        format!(
            "data \"aws_iam_policy_document\" \"{name}\" {{\n  statement {{\n    actions = {actions}\n  }}\n  {more}\n}}\n\
             resource \"aws_iam_policy\" \"{name}\" {{\n  policy = data.aws_iam_policy_document.{name}.json\n}}\n"
        )
    };
    let state = |actions: &str| {
        let values =
            json!({"name": "ClusterAutoscaler", "policy": format!(r#"{{"Statement": {{"Action": {actions}}}}}"#)});
        let resource = json!({"address": "aws_iam_policy.a", "type": "aws_iam_policy", "values": values});
        json!({"format_version": "1.0", "terraform_version": "1.9.0", "values": {"root_module": {"resources": [resource]}}})
    };
    let own = policy("aws_iam_policy", "cluster_autoscaler", short);
    for (text, is_lacking) in [
        (own.clone(), true),
        (policy("aws_iam_role_policy", "cluster-autoscaler", short), true),
        (document("cluster_autoscaler", short, ""), true),
        (
            document("cluster_autoscaler", short, "")
                + &document("cluster_autoscaler_trust", r#"["sts:AssumeRole"]"#, ""),
            true,
        ),
        (own.clone() + &policy("aws_iam_policy", "admin", r#""*""#), true),
        (state(short).to_string(), true),
        (state(r#"["autoscaling:*", "ec2:*"]"#).to_string(), false),
        (own + &policy("aws_iam_policy", "more", rest), false),
        (policy("aws_iam_policy", "stop_at_night", short), false),
        (policy("aws_iam_policy", "cluster_autoscaler", &format!("concat({short}, var.more)")), false),
        (document("cluster_autoscaler_trust", r#"["sts:AssumeRole"]"#, ""), false),
        (document("cluster_autoscaler", short, "source_policy_documents = [var.more]"), false),
        (
            document("cluster_autoscaler", short, "dynamic \"statement\" {\n for_each = var.more\n content {}\n }"),
            false,
        ),
    ] {
        let folder = Folder::with(&[("groups.yaml", &group("general", "min: 1"))]);
        if text.starts_with('{') {
            folder.write("state.json", &text);
        } else {
            folder.write("main.tf", format!("variable \"more\" {{}}\nresource \"aws_iam_role\" \"a\" {{}}\n{text}"));
        }
        let wanted: &[&str] = if is_lacking { &["warning policy-lacks-action -"] } else { &[] };
        assert_eq!(found(&folder.json("check", &[])), wanted, "{text}");
    }
}

#[test]
fn only_the_autoscalers_own_policy_is_judged() {
    let policy = |actions: &str| format!("---\nStatement: {{Effect: Allow, Action: [{actions}]}}\n");
    let run = |actions| found(&check(&[&group("general", "min: 1"), &policy(actions)], &[]));
    assert_eq!(run("'s3:GetObject'"), [] as [&str; 0]);
    assert_eq!(run("'autoscaling:SetDesiredCapacity'"), ["warning policy-lacks-action -"]);
    assert_eq!(run("'autoscaling:SetDesiredCapacity', 'AutoScaling:*', 'ec2:Describe*'"), [] as [&str; 0]);
}

#[test]
fn a_misspelt_discovery_flag_is_one_finding() {
    let tags = "tags: {k8s.io/cluster-autoscaler/enabled: 'true', k8s.io/cluster-autoscaler/prod: owned}";
    let flag = "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabeld,k8s.io/cluster-autoscaler/prod";
    let report = check(&[&group("a", tags), &group("b", tags), &deployment("web", "cpu: 1", "")], &["--", flag]);
    assert_eq!(found(&report), ["error discovery-matches-nothing -"]);
    assert!(
        report["findings"][0]["fix"]["summary"].as_str().unwrap().contains("write k8s.io/cluster-autoscaler/enabled")
    );
}

#[test]
fn a_threshold_of_zero_removes_empty_nodes_only_where_it_is_inclusive_and_daemons_are_ignored() {
    for (version, ignores, count) in [("1.31", "true", 1), ("1.33", "false", 1), ("1.33", "true", 0)] {
        let ignores = format!("--ignore-daemonsets-utilization={ignores}");
        let options = ["--ca-version", version, "--", "--scale-down-utilization-threshold=0", &ignores];
        assert_eq!(found(&check(&[&group("general", "min: 1")], &options)).len(), count, "{version} {ignores}");
    }
}
