//! What would make pods or nodes in a form that is not read must withhold the green mark.

use serde_json::{Value, json};

use crate::support::{Folder, column};

const GROUP: &str = "kind: NodeGroup\nname: general\ninstanceType: m5.large\nzones: [us-east-1a]\n";
const WEB: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {template: {spec: {containers: [{name: a}]}}}\n";

fn causes(files: &[(&str, &str)]) -> Value {
    column(&Folder::with(&[&[("groups.yaml", GROUP)], files].concat()).json("check", &[])["gaps"], "cause")
}

#[test]
fn a_workload_in_terraform_is_listed_until_its_manifest_is_given() {
    let heredoc = format!("resource \"kubectl_manifest\" \"a\" {{\n  yaml_body = <<Y\n{WEB}Y\n}}\n");
    for source in [
        "resource \"kubernetes_deployment_v1\" \"a\" {\n  metadata {\n    name = \"web\"\n  }\n}\n",
        r#"resource "kubernetes_manifest" "a" { manifest = { apiVersion = "batch/v1", kind = "Job", metadata = { name = "web" } } }"#,
        "resource \"aws_eks_addon\" \"a\" {\n  addon_name = \"web\"\n  configuration_values = jsonencode({ nodeSelector = { a = \"b\" } })\n}\n",
        &heredoc,
    ] {
        assert_eq!(causes(&[("main.tf", source)]), json!(["terraform-workload"]), "{source}");
        assert_eq!(causes(&[("main.tf", source), ("web.yaml", WEB)]), json!([]), "{source}");
    }
    let unknown =
        "resource \"kubectl_manifest\" \"a\" {\n  for_each = data.a.b.documents\n  yaml_body = each.value\n}\n";
    assert_eq!(causes(&[("main.tf", unknown)]), json!(["terraform-workload"]));
    let plain = r#"resource "kubernetes_manifest" "a" { manifest = { apiVersion = "v1", kind = "ConfigMap" } }"#;
    assert_eq!(causes(&[("main.tf", plain)]), json!([]));

    let resource =
        json!({"address": "kubernetes_job.a", "type": "kubernetes_job", "values": {"metadata": [{"name": "a"}]}});
    let state = json!({"format_version": "1.0", "terraform_version": "1.9.0", "values": {"root_module": {"resources": [resource]}}});
    assert_eq!(causes(&[("state.json", &state.to_string())]), json!(["terraform-workload"]));
}

#[test]
fn another_language_is_listed_only_where_it_speaks_of_pods_or_groups() {
    let program = "new eks.ManagedNodeGroup(\"a\", {})";
    for (files, expected) in [
        (&[("web.yaml.j2", WEB)][..], json!(["template"])),
        (&[("Jenkinsfile", WEB)], json!(["template"])),
        (&[("runner.yaml", "kind: ConfigMap\ndata: {config.toml: '[runners.kubernetes]'}")], json!(["operator-pods"])),
        (&[("web.jsonnet", "{ spec: { containers: [] } }")], json!(["template"])),
        (&[("cluster.yaml.tpl", "kind: ClusterConfig\n")], json!(["template"])),
        (&[("user-data.tftpl", "kind: NodeConfig\n# /var/log/containers of ${NodeGroupName}\n")], json!([])),
        (
            &[("aks.bicep", "resource a 'Microsoft.ContainerService/managedClusters@2024-01-01' = {}")],
            json!(["unread-groups"]),
        ),
        (&[("infra/index.ts", program)], json!([])),
        (&[("infra/src/index.ts", program), ("infra/Pulumi.yaml", "name: infra\n")], json!(["unread-groups"])),
        (
            &[("shop/templates/web.tpl", WEB), ("shop/Chart.yaml", "apiVersion: v2\nname: shop\n")],
            json!(["needs-render"]),
        ),
    ] {
        assert_eq!(causes(files), expected, "{files:?}");
    }
}

#[test]
fn groups_that_another_tool_makes_soften_a_pod_that_fits_none() {
    let pod = WEB.replace("containers:", "nodeSelector: {pool: b}, containers:");
    for definition in [
        "Resources:\n  A:\n    Type: AWS::EKS::Nodegroup\n    Properties: {ClusterName: !Ref C}\n",
        "apiVersion: eks.aws.upbound.io/v1beta1\nkind: NodeGroup\nmetadata: {name: b}\nspec: {forProvider: {}}\n",
        "resources: [{type: Microsoft.ContainerService/managedClusters/agentPools}]\n",
    ] {
        let report = Folder::with(&[("a.yaml", GROUP), ("b.yaml", definition), ("web.yaml", &pod)]).json("check", &[]);
        assert_eq!(column(&report["gaps"], "cause"), json!(["unread-groups"]), "{definition}");
        assert_eq!(column(&report["findings"], "severity"), json!(["warning"]), "{definition}");
    }
    let resource = |kind: &str| causes(&[("main.tf", &format!("resource \"{kind}\" \"a\" {{}}\n"))]);
    assert_eq!(resource("digitalocean_kubernetes_node_pool"), json!(["unread-groups"]));
    assert_eq!(resource("google_compute_node_group"), json!([]));
}

#[test]
fn admission_is_listed_where_it_changes_the_placement_of_pods() {
    let kyverno = |verb: &str| {
        format!(
            "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nspec: {{rules: [{{{verb}: {{a: {{nodeSelector: {{a: b}}}}}}}}]}}"
        )
    };
    let namespace = |selector: &str| {
        format!(
            "apiVersion: v1\nkind: Namespace\nmetadata: {{name: a, annotations: {{openshift.io/node-selector: '{selector}'}}}}"
        )
    };
    let assign = "apiVersion: mutations.gatekeeper.sh/v1\nkind: Assign\nspec: {location: spec.tolerations}".to_owned();
    for object in [kyverno("mutate"), namespace("a=b"), assign] {
        assert_eq!(causes(&[("a.yaml", &object)]), json!(["mutation"]), "{object}");
    }
    for object in [kyverno("validate"), namespace("")] {
        assert_eq!(causes(&[("a.yaml", &object)]), json!([]), "{object}");
    }
}

#[test]
fn a_rollout_needs_the_deployment_that_it_refers_to() {
    let rollout =
        "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: a}\nspec: {workloadRef: {name: web}}";
    assert_eq!(causes(&[("a.yaml", rollout)]), json!(["absent-referent"]));
    assert_eq!(causes(&[("a.yaml", rollout), ("web.yaml", WEB)]), json!([]));
}

#[test]
fn a_module_of_add_ons_a_stack_and_a_vertical_minimum_are_listed() {
    let module = |source: &str| causes(&[("main.tf", &format!("module \"a\" {{\n  source = \"{source}\"\n}}\n"))]);
    assert_eq!(module("aws-ia/eks-blueprints-addons/aws"), json!(["module-source"]));
    assert_eq!(module("example/addon-irsa/aws"), json!([]));
    let stack = |unit: &str| causes(&[("terragrunt.stack.hcl", &format!("unit \"a\" {{\n  path = \"{unit}\"\n}}\n"))]);
    assert_eq!([stack("eks"), stack("bucket")], [json!(["unit-source"]), json!([])]);
    let vertical = |mode: &str| {
        let policy = "resourcePolicy: {containerPolicies: [{minAllowed: {cpu: 8}}]}";
        let head = "apiVersion: autoscaling.k8s.io/v1\nkind: VerticalPodAutoscaler";
        causes(&[("a.yaml", &format!("{head}\nspec: {{updatePolicy: {{updateMode: {mode}}}, {policy}}}"))])
    };
    assert_eq!(["Auto", "'Off'", "Off"].map(vertical), [json!(["mutation"]), json!([]), json!([])]);
}

#[test]
fn what_terraform_declares_twice_is_listed_unless_it_overrides() {
    let group =
        "resource \"aws_eks_node_group\" \"a\" {\n  node_group_name = \"a\"\n  instance_types = [\"m5.large\"]\n}\n";
    let main = format!("{group}variable \"a\" {{}}\nlocals {{\n  a = 1\n}}\n");
    let alone = causes(&[("a.tf", &main)]);
    for again in [group, "variable \"a\" {}\n", "locals {\n  a = 2\n}\n"] {
        let listed = causes(&[("a.tf", &main), ("b.tf", again)]);
        assert_eq!(listed.as_array().unwrap().iter().filter(|it| *it == "declared-twice").count(), 1, "{again}");
        assert_eq!(causes(&[("a.tf", &main), ("b_override.tf", again)]), alone, "{again}");
    }
}
