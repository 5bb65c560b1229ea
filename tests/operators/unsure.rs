//! Pod specs in kinds that we do not know, and the values of charts. Neither gives more than a warning.

use serde_json::json;

use super::*;
use crate::support::json;

#[test]
fn a_pod_spec_at_any_depth_is_a_workload() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut spec = format!("{{{SELECTOR}, {MAIN}}}");
        for _ in 0..random.usize(..5) {
            spec = if random.bool() { format!("{{inner: {spec}}}") } else { format!("{{each: [{spec}]}}") };
        }
        let text = resource("example.com/v1", "Farm", &spec);
        let found = brief(&cluster("", &text));
        assert!(found.len() == 1 && found[0].starts_with("warning no-scale-up default/app"), "{spec}: {found:?}");
        let tagged = cluster(TAG, &text);
        assert_eq!((problems(&tagged), gaps(&tagged)), (vec![], json!([])), "{spec}");
    }
}

#[test]
fn a_pod_manifest_in_a_config_map_is_a_workload() {
    let text = format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: app}}\ndata:\n  worker.yaml: |\n    kind: Pod\n    spec: {{{SELECTOR}, {MAIN}}}\n"
    );
    assert_eq!(brief(&cluster("", &text)), ["warning no-scale-up default/app:worker.yaml"]);
    assert!(brief(&cluster(TAG, &text)).is_empty());
    let hook = text.replace("    kind: Pod\n", "").replace("name: main", "name: $job");
    assert_eq!(brief(&cluster("", &hook)), ["warning no-scale-up default/app:worker.yaml"]);
    assert!(brief(&cluster("", &text.replace("kind: Pod", "kind: Other"))).is_empty());
}

#[test]
fn schemas_patterns_and_daemon_sets_are_not_workloads() {
    let pod = format!("{{spec: {{{SELECTOR}, {MAIN}}}}}");
    for (version, kind, spec) in [
        ("apiextensions.k8s.io/v1", "CustomResourceDefinition", format!("{{default: {pod}}}")),
        ("kyverno.io/v1", "ClusterPolicy", format!("{{rules: [{{mutate: {pod}}}]}}")),
        ("example.com/v1", "Policy", "{rule: {containers: [{name: '*', image: 'example.com/*'}]}}".to_owned()),
        ("example.com/v1", "Bundle", format!("{{objects: [{{kind: DaemonSet, spec: {{template: {pod}}}}}]}}")),
    ] {
        assert_eq!(
            cluster("", &resource(version, kind, &spec)).json("check", &[])["summary"]["workloads"],
            0,
            "{kind}"
        );
    }
}

#[test]
fn a_charts_values_say_where_pods_go() {
    let values = format!(
        "{{worker: {{{SELECTOR}}}, off: {{enabled: false, nodeSelector: {{a: b}}}}, daemonSet: {{nodeSelector: {{a: b}}}}}}"
    );
    let flux = |more: &str| {
        resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", &format!("{{chart: {{spec: {{chart: shop}}}}, {more}}}"))
    };
    let argo = |helm: &str| {
        resource("argoproj.io/v1alpha1", "Application", &format!("{{source: {{path: charts/shop, helm: {helm}}}}}"))
    };
    let map =
        format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: v}}\ndata: {{values.yaml: '{values}'}}\n");
    for text in [
        flux(&format!("values: {values}")),
        flux("valuesFrom: [{kind: ConfigMap, name: v}]") + &map,
        argo(&format!("{{values: '{values}'}}")),
        argo("{valueFiles: [../../env/prod.yaml]}"),
    ] {
        // The chart may tolerate the taint.
        for (more, wanted) in [("", vec!["warning no-scale-up default/app:worker"]), (TAG, vec![])] {
            let folder = cluster(&format!("taints: [own=yes:NoSchedule]\n{more}"), &text);
            if text.contains("prod.yaml") {
                folder.write("env/prod.yaml", format!("# values\n{values}"));
            }
            let found: Vec<String> = brief(&folder);
            assert_eq!(found, wanted, "{text}");
            assert_eq!(gaps(&folder), json!(["not-rendered"]), "{text}");
        }
    }
    let rendered =
        format!("{{template: {{metadata: {{labels: {{app.kubernetes.io/instance: app}}}}, spec: {{{MAIN}}}}}}}");
    let folder = cluster("", &(flux(&format!("values: {values}")) + &resource("apps/v1", "Deployment", &rendered)));
    assert_eq!(folder.json("check", &[])["summary"]["workloads"], 1);
}

#[test]
fn a_values_file_counts_if_it_is_named() {
    let folder = cluster("", &format!("worker:\n  {SELECTOR}\n"));
    assert!(brief(&folder).is_empty());
    let report = json(&["check", &format!("{}/groups.yaml", folder.path()), &format!("{}/app.yaml", folder.path())]);
    let finding = rows(&report["findings"]).iter().find(|finding| finding["rule"] == "no-scale-up").unwrap();
    assert_eq!((&finding["severity"], &finding["origins"][0]["line"]), (&json!("warning"), &json!(2)));
}

#[test]
fn each_profile_and_choice_of_a_hub_is_a_workload() {
    let values = "jupyterhub:\n  singleuser:\n    nodeSelector: {pool: batch}\n    profileList:\n    - display_name: Big Data\n      \
        profile_options:\n        image: {choices: {a: {kubespawner_override: {image: a}}, b: {kubespawner_override: {image: b}}}}\n        \
        size: {choices: {small: {default: true}, huge: {kubespawner_override: {mem_guarantee: 64G}}}}\n";
    let taint = "taints: [hub.jupyter.org/dedicated=user:NoSchedule]\n";
    let folder = cluster(&format!("{taint}{TAG}"), values);
    assert_eq!(pending(&folder), json!({"default/app.yaml:big-data": 1, "default/app.yaml:big-data.huge": 1}));
    assert_eq!(brief(&folder), ["warning unschedulable default/app.yaml:big-data.huge"]);
    assert!(problems(&folder).iter().any(|finding| finding.to_string().contains("needs 65536Mi")));
}

#[test]
fn a_profile_changes_the_hubs_pod_as_kubespawner_does() {
    for (changes, is_refused) in [
        ("node_selector: {}", true),
        ("node_selector: {pool: batch}", false),
        ("node_selector: {pool: null}, tolerations: {own: {operator: Exists}}", false),
        ("extra_pod_config: {nodeSelector: {pool: batch}}", false),
        ("node_selector: null, cpu_guarantee: 1, cpu_limit: 99", false),
        ("node_selector: null, cpu_guarantee: 0, cpu_limit: 99", true),
        ("node_selector: null, extra_containers: [{name: side, resources: {requests: {cpu: 99}}}]", true),
    ] {
        let values = format!(
            "singleuser:\n  nodeSelector: {{pool: none}}\n  profileList: [{{slug: p, kubespawner_override: {{{changes}}}}}]\n"
        );
        let folder = cluster(TAG, &values);
        assert_eq!(pending(&folder), json!({"default/app.yaml:p": 1}), "{changes}");
        assert_eq!(brief(&folder).len(), usize::from(is_refused), "{changes}");
    }
}

#[test]
fn a_helm_release_in_terraform_says_where_pods_go() {
    let values = json!({"name": "shop", "chart": "shop", "values": ["worker: {nodeSelector: {pool: other}}"],
        "set": [{"name": "worker.nodeSelector.pool", "value": "batch"}]});
    let release = json!({"address": "helm_release.shop", "mode": "managed", "type": "helm_release", "name": "shop", "values": values});
    let state = json!({"format_version": "1.0", "terraform_version": "1.9.0", "values": {"root_module": {"resources": [release]}}});
    let source = |setting: &str| {
        format!(
            "locals {{\n  pool = \"batch\"\n}}\nresource \"helm_release\" \"shop\" {{\n  name = \"shop\"\n  chart = \"shop\"\n  {setting}\n}}\n"
        )
    };
    for (name, text) in [
        ("state.json", state.to_string()),
        (
            "main.tf",
            source("values = [yamlencode({ worker = { nodeSelector = { pool = local.pool } }, image = var.unset })]"),
        ),
        ("main.tf", source("set {\n    name = \"worker.nodeSelector.pool\"\n    value = local.pool\n  }")),
        ("main.tf", source("set = [{ name = \"worker.nodeSelector.pool\", value = local.pool }]")),
    ] {
        let (untagged, tagged) = (cluster("", "{kind: List, items: []}"), cluster(TAG, "{kind: List, items: []}"));
        untagged.write(name, &text);
        tagged.write(name, &text);
        assert_eq!(brief(&untagged), ["warning no-scale-up default/shop:worker"], "{text}");
        assert_eq!((problems(&tagged), gaps(&tagged)), (vec![], json!(["not-rendered"])), "{text}");
    }
}
