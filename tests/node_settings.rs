//! The settings of the kubelet, EC2, EKS, eksctl and kops that shape a node.

use serde_json::{Value, json};

use crate::support::{Folder, column, rows};

const LABEL_TAG: &str = "k8s.io/cluster-autoscaler/node-template/label/";

fn report(command: &str, documents: &[&str], options: &[&str]) -> Value {
    Folder::with(&[("in.yaml", &documents.join("\n---\n"))]).json(command, options)
}

fn group(documents: &[&str]) -> Value {
    report("templates", documents, &[])["groups"][0].clone()
}

fn real(documents: &[&str], resource: &str) -> Value {
    group(documents)["real"]["allocatable"][resource].clone()
}

/// The findings of one rule.
fn findings(rule: &str, documents: &[&str]) -> Vec<Value> {
    rows(&report("check", documents, &[])["findings"]).iter().filter(|one| one["rule"] == rule).cloned().collect()
}

fn app(fields: &str) -> String {
    let spec = format!("{{containers: [{{name: main, resources: {{requests: {{cpu: 100m}}}}}}], {fields}}}");
    format!("{{kind: Deployment, metadata: {{name: app}}, spec: {{template: {{spec: {spec}}}}}}}")
}

fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// An ASG of m5.2xlarge and its launch template, each with these fields too.
fn asg(fields: Value, launch: Value) -> String {
    let group = json!({
        "AutoScalingGroupName": "g", "MinSize": 0, "MaxSize": 16, "AvailabilityZones": ["us-east-1a"],
        "LaunchTemplate": {"LaunchTemplateName": "g", "Version": "1"},
        "Tags": [{"Key": "k8s.io/cluster-autoscaler/enabled", "Value": "true"}],
    });
    let data = with(json!({"InstanceType": "m5.2xlarge", "UserData": node_config("{}")}), launch);
    let template = json!({"LaunchTemplateName": "g", "VersionNumber": 1, "LaunchTemplateData": data});
    format!("{}\n---\n{template}", with(group, fields))
}

fn node_config(kubelet: &str) -> String {
    format!("apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  kubelet: {kubelet}\n")
}

fn booting(user_data: &str) -> String {
    asg(json!({}), json!({"UserData": user_data}))
}

fn eksctl(list: &str, fields: &str) -> String {
    format!(
        "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {{name: demo, version: '1.35'}}\n\
         availabilityZones: [us-east-1a, us-east-1b]\n{list}:\n  \
         - {{name: g, minSize: 0, maxSize: 5, iam: {{withAddonPolicies: {{autoScaler: true}}}}, {fields}}}\n"
    )
}

fn kops(version: &str, cluster: &str, group: &str) -> String {
    format!(
        "{{apiVersion: kops.k8s.io/v1alpha2, kind: Cluster, metadata: {{name: demo.example.com}}, spec: {{\
         cloudProvider: aws, kubernetesVersion: {version}, subnets: [{{name: a, zone: us-east-1a}}], {cluster}}}}}\n---\n\
         {{apiVersion: kops.k8s.io/v1alpha2, kind: InstanceGroup, metadata: {{name: g}}, spec: {{\
         role: Node, minSize: 0, maxSize: 5, machineType: m5.large, subnets: [a], {group}}}}}"
    )
}

fn state(resources: &[(&str, Value)]) -> String {
    let resource = |(kind, values): &(&str, Value)| json!({"address": format!("{kind}.g"), "mode": "managed", "type": kind, "name": "g", "values": values});
    let resources: Vec<Value> = resources.iter().map(resource).collect();
    json!({"format_version": "1.0", "terraform_version": "1.9.0", "values": {"root_module": {"resources": resources}}})
        .to_string()
}

#[test]
fn a_label_that_the_kubelet_refuses_is_an_error_however_it_is_passed() {
    let ways = |key: &str| {
        [
            booting(&node_config(&format!("{{flags: ['--node-labels={key}=x']}}"))),
            booting(&format!(
                "#!/bin/bash\n/etc/eks/bootstrap.sh c --kubelet-extra-args \"--node-labels={key}=$(id)\""
            )),
            booting(&format!("[settings.kubernetes.node-labels]\n\"{key}\" = \"x\"")),
            eksctl("nodeGroups", &format!("labels: {{{key}: x}}")),
            eksctl("managedNodeGroups", &format!("labels: {{{key}: x}}")),
        ]
    };
    let keys = [
        ("node-role.kubernetes.io/a", true),
        ("kubernetes.io/role", true),
        ("kops.k8s.io/a", true),
        ("a.node.kubernetes.io/b", false),
        ("kubernetes.io/os", false),
        ("notkubernetes.io/a", false),
    ];
    for (key, is_refused) in keys {
        for input in ways(key) {
            let found = column(&json!(findings("kubelet-refuses-label", &[&input])), "severity");
            assert_eq!(found, if is_refused { json!(["error"]) } else { json!([]) }, "{input}");
        }
    }
    let by_controller = kops("1.36.0", "", "nodeLabels: {node-role.kubernetes.io/a: x}");
    assert!(findings("kubelet-refuses-label", &[&by_controller]).is_empty());
}

#[test]
fn no_fix_adds_a_label_that_the_kubelet_refuses() {
    for (key, is_offered) in [("node-role.kubernetes.io/a", false), ("example.com/a", true)] {
        let input = eksctl("nodeGroups", &format!("tags: {{{LABEL_TAG}{key}: x}}"));
        let all = report("check", &[&input, &app(&format!("nodeSelector: {{{key}: x}}"))], &[]);
        assert_eq!(column(&all["findings"], "fix").to_string().contains("label-nodes"), is_offered, "{all}");
    }
}

#[test]
fn cpus_that_are_turned_off_or_reserved_are_not_for_pods() {
    let halved = group(&[&asg(json!({}), json!({"CpuOptions": {"CoreCount": 4, "ThreadsPerCore": 1}}))]);
    assert_eq!([&halved["template"]["allocatable"]["cpu"], &halved["real"]["allocatable"]["cpu"]], [8000, 3920]);
    for user_data in [
        node_config("{config: {reservedSystemCPUs: '0-1,4'}}"),
        node_config("{flags: ['--reserved-cpus=0-2,1', '--system-reserved=cpu=1']}"),
        "[settings.kubernetes]\nreserved-cpus = \"5-7\"".to_owned(),
    ] {
        assert_eq!(real(&[&booting(&user_data)], "cpu"), 5000, "{user_data}");
    }
}

#[test]
fn terraform_gives_cpu_options_adapters_weights_and_suspended_processes() {
    let template = json!({
        "id": "lt-1", "name": "g", "instance_type": "c5n.18xlarge", "user_data": node_config("{}"),
        "cpu_options": [{"core_count": 2, "threads_per_core": 2}], "network_interfaces": [{"interface_type": "efa"}],
    });
    let policy = json!({
        "launch_template_specification": [{"launch_template_id": "lt-1", "version": "$Latest"}],
        "override": [{"instance_type": "c5n.18xlarge", "weighted_capacity": "4"}],
    });
    let group = json!({
        "name": "g", "min_size": 0, "max_size": 8, "availability_zones": ["us-east-1a"], "suspended_processes": ["Launch"],
        "tag": [{"key": "k8s.io/cluster-autoscaler/enabled", "value": "true"}],
        "mixed_instances_policy": [{"launch_template": [policy]}],
    });
    let input = state(&[("aws_launch_template", template), ("aws_autoscaling_group", group)]);
    assert_eq!([real(&[&input], "cpu"), real(&[&input], "vpc.amazonaws.com/efa")], [3920, 1]);
    assert!(findings("size-not-in-nodes", &[&input])[0].to_string().contains("only 2 nodes"));
    assert_eq!(findings("launch-suspended", &[&input]).len(), 1);
}

#[test]
fn a_suspended_launch_is_an_error_once_a_workload_has_no_other_group() {
    let inputs = [
        asg(json!({"SuspendedProcesses": [{"ProcessName": "Launch"}]}), json!({})),
        eksctl("nodeGroups", "asgSuspendProcesses: [Launch]"),
        kops("1.36.0", "", "suspendProcesses: [Launch]"),
    ];
    for input in inputs {
        assert_eq!(findings("launch-suspended", &[&input])[0]["severity"], "warning");
        assert_eq!(findings("launch-suspended", &[&input, &app("")])[0]["severity"], "error");
    }
}

#[test]
fn a_pod_limit_expression_sets_the_limit_and_the_reserved_memory() {
    let node = |kubelet: &str| {
        let input = booting(&node_config(kubelet));
        ["pods", "memory"].map(|resource| real(&[&input], resource).as_i64().unwrap())
    };
    let [pods, memory] = node("{}");
    let less = |more_pods: i64| memory - ((11 * more_pods) << 20);
    assert_eq!(pods, 58);
    assert_eq!(node("{maxPodsExpression: '110'}"), [110, less(52)]);
    assert_eq!(node("{maxPodsExpression: '(default_enis - 1) * (ips_per_eni - 1) + 2'}"), [44, less(-14)]);
    assert_eq!(node("{maxPodsExpression: 'max_pods < 30 ? max_pods : 30', config: {maxPods: 20}}"), [20, less(-28)]);
    assert_eq!(node("{maxPodsExpression: '0'}"), [58, memory]);
    assert_eq!(node("{config: {podsPerCore: 2}}"), [16, memory]);
    for unread in ["max_pods +", &"(".repeat(150), &format!("{}1", "-".repeat(190)), &format!("{}1", "1+".repeat(99))] {
        report("check", &[&booting(&node_config(&format!("{{maxPodsExpression: '{unread}'}}"))), &app("")], &[]);
    }
}

#[test]
fn prefix_delegation_is_read_wherever_it_is_written_and_a_live_node_beats_it() {
    let managed = eksctl("managedNodeGroups", "instanceType: m5.large");
    let values = r#"'{"env": {"ENABLE_PREFIX_DELEGATION": "true"}}'"#;
    let addon = |cluster: &str| {
        format!("---\naddon: {{addonName: vpc-cni, clusterName: {cluster}, configurationValues: {values}}}")
    };
    let daemon = "---\n{kind: DaemonSet, metadata: {name: aws-node}, spec: {template: {spec: {containers: \
        [{name: aws-node, env: [{name: ENABLE_PREFIX_DELEGATION, value: 'true'}]}]}}}}";
    for more in [
        &format!("addons: [{{name: vpc-cni, configurationValues: {values}}}]"),
        "kubernetesNetworkConfig: {ipFamily: IPv6}",
        &addon("demo"),
        "---\ncluster: {name: demo, kubernetesNetworkConfig: {ipFamily: ipv6}}",
        daemon,
    ] {
        assert_eq!(real(&[&format!("{managed}{more}")], "pods"), 110, "{more}");
    }
    assert_eq!(real(&[&format!("{managed}{}", addon("other"))], "pods"), 29);
    assert_eq!(real(&[&format!("{}{daemon}", managed.replace("m5.", "m4."))], "pods"), 20);
    let node = "{kind: Node, metadata: {name: n1, labels: {eks.amazonaws.com/nodegroup: g, \
        node.kubernetes.io/instance-type: m5.large}}, status: {allocatable: {pods: 29}}}";
    assert_eq!(real(&[&format!("{managed}{daemon}"), node], "pods"), 29);

    let pool =
        json!({"cluster_name": "demo", "node_group_name": "g", "scaling_config": [{"min_size": 0, "max_size": 3}]});
    let cluster = json!({"name": "demo", "kubernetes_network_config": [{"ip_family": "ipv6"}]});
    assert_eq!(real(&[&state(&[("aws_eks_cluster", cluster), ("aws_eks_node_group", pool)])], "pods"), 110);
}

#[test]
fn real_nodes_have_the_devices_that_the_template_lacks() {
    for (fields, resource, count) in [
        ("instanceType: g6f.xlarge", "nvidia.com/gpu", 1),
        ("instanceType: inf2.24xlarge", "aws.amazon.com/neuron", 6),
        ("instanceType: inf2.24xlarge", "aws.amazon.com/neuroncore", 12),
        ("instanceType: p5.48xlarge, efaEnabled: true", "vpc.amazonaws.com/efa", 32),
        ("instanceTypes: [p5.48xlarge, p4d.24xlarge], efaEnabled: true", "vpc.amazonaws.com/efa", 4),
    ] {
        let group = group(&[&eksctl("managedNodeGroups", fields)]);
        assert_eq!(group["real"]["allocatable"][resource], count, "{fields}");
        assert_eq!(group["template"]["allocatable"][resource].as_i64().unwrap_or(0), 0, "{fields}");
    }
    let interfaces = json!([{"InterfaceType": "efa"}, {"InterfaceType": "efa-only"}, {"InterfaceType": "interface"}]);
    assert_eq!(real(&[&asg(json!({}), json!({"NetworkInterfaces": interfaces}))], "vpc.amazonaws.com/efa"), 2);
}

#[test]
fn the_image_adds_labels_of_its_own() {
    let label = |input: &str, key: &str| group(&[input])["real"]["labels"][key].clone();
    let gpus = eksctl("nodeGroups", "instanceType: g5.xlarge");
    assert_eq!(label(&gpus, "nvidia.com/gpu.present"), "true");
    assert_eq!(label(&gpus.replace("1.35", "1.34"), "nvidia.com/gpu.present"), Value::Null);
    let windows = eksctl("managedNodeGroups", "amiFamily: WindowsServer2019FullContainer");
    assert_eq!(label(&windows, "node.kubernetes.io/windows-build"), "10.0.17763");
    let block = eksctl("managedNodeGroups", "instanceMarketOptions: {marketType: capacity-block}");
    assert_eq!(label(&block, "eks.amazonaws.com/capacityType"), "CAPACITY_BLOCK");
}

#[test]
fn a_type_that_the_autoscalers_own_list_lacks_has_a_size_unless_it_goes_by_that_list() {
    let input = eksctl("nodeGroups", "instanceType: m9g.large");
    assert_eq!(group(&[&input])["template"]["allocatable"]["cpu"], 2000);
    let by_list = report("templates", &[&input], &["--", "--aws-use-static-instance-list"]);
    assert_eq!(by_list["groups"][0]["template"], Value::Null);
}

#[test]
fn eksctl_passes_on_the_bottlerocket_settings_that_the_group_does_not_replace() {
    let settings = "amiFamily: Bottlerocket, bottlerocket: {settings: {kubernetes: {max-pods: 50, \
        node-labels: {a: b}, node-taints: {own: 'x:NoSchedule'}, kube-reserved: {cpu: 500m}}}}";
    let facts = |more: &str| {
        let real = &group(&[&eksctl("nodeGroups", &format!("{settings}, {more}"))])["real"];
        json!([
            real["allocatable"]["pods"],
            real["allocatable"]["cpu"],
            column(&real["taints"], "key"),
            real["labels"]["a"]
        ])
    };
    assert_eq!(facts(""), json!([50, 1500, ["own"], null]));
    assert_eq!(facts("maxPodsPerNode: 9, taints: {top: NoSchedule}"), json!([9, 1500, ["top"], null]));
}

const POD_ENI: &str = "addons: [{name: vpc-cni, configurationValues: 'env: {ENABLE_POD_ENI: \"true\"}'}]";

#[test]
fn a_kops_hook_leaves_open_only_what_it_names_on_the_nodes_that_it_runs_on() {
    let unknown = |hook: &str| group(&[&kops("1.36.0", &format!("hooks: [{hook}]"), "")])["unknown"].clone();
    assert!(rows(&unknown("{manifest: 'ExecStart=kubectl label node a=b'}")).contains(&json!("labels")));
    for harmless in ["{manifest: 'ExecStart=true'}", "{roles: [Master], manifest: 'kubectl label'}"] {
        assert_eq!(unknown(harmless), json!([]), "{harmless}");
    }
}

#[test]
fn the_kubelet_refuses_a_label_that_is_not_valid_but_a_placeholder_is_not_one() {
    let count = |label: &str| {
        findings("kubelet-refuses-label", &[&booting(&node_config(&format!("{{flags: ['--node-labels={label}']}}")))])
            .len()
    };
    assert_eq!(["owner=me@example.com", "team=a/b", "a/b/c=d"].map(count), [1; 3]);
    assert_eq!(["owner=me", "spot=", "team=${TEAM}", "team=__TEAM__", "team={{team}}"].map(count), [0; 5]);
}

#[test]
fn a_group_that_launches_nothing_or_whose_kubelet_exits_gets_no_node_in_a_simulation() {
    for fields in ["labels: {kubernetes.io/role: a}", "asgSuspendProcesses: [Launch]"] {
        let run = report("simulate", &[&eksctl("nodeGroups", fields), &app("")], &["--until", "16m"]);
        let waiting = report("simulate", &[&eksctl("nodeGroups", fields), &app("")], &["--until", "1m"]);
        assert!(waiting["pending"][0]["caveats"].to_string().contains("would get no node"), "{fields}");
        let kinds = column(&run["events"], "kind");
        let happened =
            ["launch-failed", "scale-up-failed", "node-ready"].map(|kind| rows(&kinds).contains(&json!(kind)));
        assert_eq!(
            (happened, &run["pendingPods"], &run["gaps"]),
            ([true, true, false], &json!(1), &json!([])),
            "{fields}"
        );
    }
}

#[test]
fn a_setting_that_is_not_modelled_is_named() {
    let sharing =
        "[settings.kubernetes]\n[settings.kubelet-device-plugins.nvidia]\ndevice-sharing-strategy = \"time-slicing\"";
    let warm = json!({"name": "g", "min_size": 0, "max_size": 3, "warm_pool": [{"min_size": 1}],
        "tag": [{"key": "k8s.io/cluster-autoscaler/enabled", "value": "true"}]});
    for (input, name) in [
        (booting(sharing), "device-sharing-strategy"),
        (booting("[settings.kubernetes]\n[settings.boot.kernel-parameters]\nhugepages = [\"9\"]"), "huge pages"),
        (booting(&node_config("{flags: ['--root-dir=/mnt']}")), "--root-dir"),
        (asg(json!({}), json!({"CpuOptions": {"ThreadsPerCore": 1}})), "cpu option"),
        (eksctl("nodeGroups", "enclaveEnabled: true"), "enclave"),
        (kops("1.36.0", "sysctlParameters: [vm.nr_hugepages=512]", ""), "huge pages"),
        (kops("1.36.0", "", "additionalUserData: [{content: 'sysctl vm.nr_hugepages=9'}]"), "huge pages"),
        (kops("1.36.0", "hooks: [{execContainer: {image: setup}}]", ""), "hook"),
        (booting(&node_config("{config: {topologyManagerPolicy: single-numa-node}}")), "topology manager"),
        (asg(json!({"WarmPoolConfiguration": {"MinSize": 1}}), json!({})), "warm pool"),
        (state(&[("aws_autoscaling_group", warm)]), "warm pool"),
        (eksctl("managedNodeGroups", "") + POD_ENI, "ENABLE_POD_ENI"),
    ] {
        let found = findings("unknown-value", &[&input]);
        let message = found.first().unwrap_or_else(|| panic!("{input}"))["message"].as_str().unwrap();
        assert!(
            message.contains(name) && message.ends_with("is not modelled") && !message.contains("size"),
            "{message}"
        );
    }
}

#[test]
fn a_kops_node_has_the_labels_of_its_tags_and_not_its_groups_name() {
    let fields = format!("cloudLabels: {{{LABEL_TAG}team: a}}, containerd: {{gvisor: {{enabled: true}}}}");
    let group = group(&[&kops("1.36.0", "", &fields)]);
    for node in ["template", "real"] {
        let labels = ["team", "kops.k8s.io/gvisor", "kops.k8s.io/instancegroup"].map(|key| &group[node]["labels"][key]);
        assert_eq!(json!(labels), json!(["a", "1", null]));
    }
}

#[test]
fn kops_requirements_replace_the_machine_type() {
    let fields = "mixedInstancesPolicy: {instanceRequirements: {cpu: {min: 8}, memory: {min: 32G}}}";
    let template = &group(&[&kops("1.36.0", "", fields)])["template"]["allocatable"];
    assert_eq!([&template["cpu"], &template["memory"]], [8000, 32_000_i64 << 20]);
}

#[test]
fn only_a_new_kops_tags_a_taint_with_no_equals_sign() {
    let facts = |version: &str| {
        let all = report("templates", &[&kops(version, "", "taints: ['a:NoSchedule', 'b=:NoSchedule']")], &[]);
        json!([column(&all["groups"][0]["template"]["taints"], "key"), rows(&all["warnings"]).len()])
    };
    assert_eq!(facts("1.30.1"), json!([["b"], 0]));
    assert_eq!(facts("1.33.1"), json!([["b"], 1]));
    assert_eq!(facts("1.36.1"), json!([["a", "b"], 0]));
}

#[test]
fn kops_installs_an_autoscaler_with_flags_and_priorities() {
    let addon = |fields: &str| format!("clusterAutoscaler: {{expander: priority, {fields}}}");
    let patterns = |addon: &str| findings("priority-pattern", &[&kops("1.36.0", addon, "autoscale: true")]).len();
    assert_eq!(patterns(&addon("enabled: true")), 0);
    assert!(patterns(&addon("enabled: true, customPriorityExpanderConfig: {'10': [nothing]}")) > 0);
    assert_eq!(patterns(&addon("enabled: false, customPriorityExpanderConfig: {'10': [nothing]}")), 0);
    let by_list = kops("1.36.0", "clusterAutoscaler: {enabled: true, awsUseStaticInstanceList: true}", "");
    assert_eq!(group(&[&by_list.replace("m5.", "m9g.")])["template"], Value::Null);
}

#[test]
fn a_fix_that_turns_on_propagation_also_tags_the_taints() {
    let input = eksctl("managedNodeGroups", "taints: {pool: 'a:NoSchedule'}");
    let pod = app("tolerations: [{operator: Exists}]").replace("cpu: 100m", "ephemeral-storage: 1Gi");
    let found = findings("no-scale-up", &[&input, &pod]);
    assert!(found[0]["fix"]["text"].as_str().unwrap().contains("taint/pool: \"a:NoSchedule\""), "{}", found[0]);
}

#[test]
fn explain_and_simulate_say_when_a_group_will_not_get_its_nodes() {
    for (input, words) in [
        (eksctl("nodeGroups", "labels: {kubernetes.io/role: a}"), "exits on the label kubernetes.io/role"),
        (eksctl("nodeGroups", "asgSuspendProcesses: [Launch]"), "Launch process is suspended"),
        (asg(json!({"DesiredCapacityType": "vcpu"}), json!({})), "sizes are taken for nodes"),
    ] {
        for command in ["explain", "simulate"] {
            assert!(report(command, &[&input, &app("")], &[]).to_string().contains(words), "{command}: {words}");
        }
    }
}
