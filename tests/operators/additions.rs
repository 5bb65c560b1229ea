//! What Kueue and EKS add to pods, and allocatable that was measured.

use serde_json::json;

use super::*;

fn deployment(labels: &str, pod: &str) -> String {
    resource("apps/v1", "Deployment", &format!("{{template: {{metadata: {{labels: {{{labels}}}}}, spec: {{{pod}}}}}}}"))
}

fn kueue(flavors: &[&str]) -> String {
    let object = |kind: &str, name: &str, spec: &str| {
        resource("kueue.x-k8s.io/v1beta2", kind, spec).replace("name: app", &format!("name: {name}"))
    };
    let quotas: Vec<String> =
        flavors.iter().map(|name| format!("{{name: {name}, resources: [{{name: cpu, nominalQuota: 9}}]}}")).collect();
    let job = format!("{{suspend: true, template: {{spec: {{{MAIN}}}}}}}");
    [
        object("ResourceFlavor", "plain", "{}"),
        object("ResourceFlavor", "barred", "{nodeLabels: {pool: none}, nodeTaints: [{key: k, effect: NoSchedule}]}"),
        object("ResourceFlavor", "batch", "{nodeLabels: {pool: batch}, tolerations: [{key: own, operator: Exists}]}"),
        object(
            "ClusterQueue",
            "all",
            &format!("{{resourceGroups: [{{coveredResources: [cpu], flavors: [{}]}}]}}", quotas.join(", ")),
        ),
        object("LocalQueue", "team", "{clusterQueue: all}"),
        resource("batch/v1", "Job", &job).replace("name: app", "name: app, labels: {kueue.x-k8s.io/queue-name: team}"),
    ]
    .concat()
}

#[test]
fn each_flavor_that_kueue_may_choose_is_judged() {
    let taint = "taints: [own=yes:NoSchedule]\n";
    for flavors in [&["batch"][..], &["plain", "batch"], &["barred", "batch"]] {
        let text = kueue(flavors);
        let folder = cluster(taint, &text);
        let found = problems(&folder).into_iter().find(|finding| finding["rule"] == "no-scale-up").unwrap();
        assert!(found["severity"] == "error" && blamed(&found, &text).contains("nodeLabels: {pool: batch}"), "{found}");
        assert!(found["notes"].to_string().contains("Kueue adds the labels and tolerations of ResourceFlavor batch"));
        for options in [&["--cold"][..], &["--pod", "app"]] {
            let pod = &folder.json("explain", options)["pods"][0];
            assert!(pod["outcome"] == "no-scale-up" && pod["additions"].to_string().contains("batch"), "{pod}");
        }
        let simulated = folder.json("simulate", &[]);
        assert_eq!(simulated["warnings"].to_string().contains("ResourceFlavor batch"), flavors[0] == "plain");
        let tagged = cluster(&format!("{taint}tags: {{label/pool: batch, taint/own: 'yes:NoSchedule'}}\n"), &text);
        assert_eq!((problems(&tagged), gaps(&tagged)), (vec![], json!([])), "{flavors:?}");
    }
    assert_eq!(gaps(&cluster(TAG, &kueue(&["absent"]))), json!(["absent-referent"]));
    assert_eq!(gaps(&cluster(TAG, &kueue(&["barred"]))), json!(["no-flavor"]));
}

#[test]
fn a_windows_pod_needs_an_address() {
    let groups = |tags: &str| {
        format!(
            "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {{name: c, region: us-east-1}}\nnodeGroups:\n- {{name: win, \
             amiFamily: WindowsServer2022CoreContainer, instanceType: m5.xlarge, minSize: 0, maxSize: 3, tags: {{\
             k8s.io/cluster-autoscaler/node-template/label/kubernetes.io/os: windows, {tags}}}}}\n"
        )
    };
    let folder = cluster("", &deployment("", &format!("nodeSelector: {{kubernetes.io/os: windows}}, {MAIN}")));
    folder.write("groups.yaml", groups(""));
    assert_eq!(brief(&folder), ["warning no-scale-up default/app"]);
    assert!(problems(&folder)[0].to_string().contains("which EKS adds to every Windows pod"));
    folder.write(
        "groups.yaml",
        groups("k8s.io/cluster-autoscaler/node-template/resources/vpc.amazonaws.com/PrivateIPv4Address: '14'"),
    );
    assert!(brief(&folder).is_empty());
}

#[test]
fn a_document_can_say_that_its_nodes_run_windows() {
    let tags = "tags: {label/kubernetes.io/os: windows, resources/vpc.amazonaws.com/PrivateIPv4Address: 14}\n";
    let folder = cluster("", &deployment("", &format!("nodeSelector: {{kubernetes.io/os: windows}}, {MAIN}")));
    folder.write("groups.yaml", BATCH.replace("pool: batch", "kubernetes.io/os: windows") + tags);
    assert_eq!(problems(&folder), [] as [Value; 0]);
}

#[test]
fn a_pod_with_security_groups_needs_an_interface() {
    let account = "---\napiVersion: v1\nkind: ServiceAccount\nmetadata: {name: api, labels: {role: db}}\n";
    for (selector, pod, is_selected) in [
        ("podSelector: {matchLabels: {app: api}}", "", true),
        ("podSelector: {matchLabels: {app: web}}", "", false),
        ("podSelector: {}", "hostNetwork: true,", false),
        ("serviceAccountSelector: {matchLabels: {role: db}}", "serviceAccountName: api,", true),
        ("serviceAccountSelector: {matchLabels: {role: db}}", "", false),
    ] {
        let policy = resource("vpcresources.k8s.aws/v1beta1", "SecurityGroupPolicy", &format!("{{{selector}}}"));
        let text = deployment("app: api", &format!("{pod} {SELECTOR}, {MAIN}")) + &policy + account;
        let found = problems(&cluster(TAG, &text));
        assert_eq!(found.len(), usize::from(is_selected), "{selector} {pod}");
        for finding in found {
            assert!(finding["rule"] == "no-scale-up" && blamed(&finding, &text).contains(selector), "{finding}");
            let fix = &finding["fix"];
            assert!(fix["simulated"] == true && fix["text"].as_str().unwrap().contains("pod-eni"), "{fix}");
            assert!(finding["notes"].to_string().contains("have 38 or more"), "{finding}");
        }
        assert!(
            brief(&cluster("tags: {label/pool: batch, resources/vpc.amazonaws.com/pod-eni: 9}\n", &text)).is_empty()
        );
    }
}

#[test]
fn measured_allocatable_settles_an_estimate() {
    let pod =
        deployment("", &format!("{SELECTOR}, containers: [{{name: a, resources: {{requests: {{memory: 30400Mi}}}}}}]"));
    let unsure = problems(&cluster(TAG, &pod));
    assert!(
        unsure[0]["severity"] == "warning"
            && unsure[0]["notes"].to_string().contains("[allocatable.\\\"m5.2xlarge\\\"]")
    );
    for (memory, wanted) in [("30500Mi", vec![]), ("30300Mi", vec!["error scale-up-wasted default/app"])] {
        let configured = cluster(TAG, &pod);
        configured.write("fromzero.toml", format!("[allocatable.\"m5.2xlarge\"]\nmemory = \"{memory}\"\n"));
        assert_eq!(brief(&configured), wanted);
        for stated in [format!("{{memory: {memory}}}"), format!("{{m5.2xlarge: {{memory: {memory}}}}}")] {
            assert_eq!(brief(&cluster(&format!("{TAG}allocatable: {stated}\n"), &pod)), wanted);
        }
    }
}
