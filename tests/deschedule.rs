//! `fromzero deschedule`

use serde_json::{Value, json};

use crate::support::{self, Folder, Run, rows, snapshot};

const NOW: &str = "2026-01-02T00:00:00Z";
const INCIDENT: &str = "scenarios/descheduler-own-fit-check";
const TAINTS: &str = "RemovePodsViolatingNodeTaints";
const AFFINITY: &str = "RemovePodsViolatingNodeAffinity";
const SPREAD: &str = "RemovePodsViolatingTopologySpreadConstraint";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

fn merged(mut base: Value, more: Value) -> Value {
    let (Some(members), Some(added)) = (base.as_object_mut(), more.as_object()) else { return more };
    for (key, value) in added {
        let old = members.remove(key).unwrap_or_default();
        members.insert(key.clone(), merged(old, value.clone()));
    }
    base
}

/// It has 1 cpu, and its zone is the first letter of its name.
fn node(name: &str, more: Value) -> Value {
    let status = json!({
        "allocatable": {"cpu": 1, "memory": "1Gi", "pods": 20},
        "conditions": [{"type": "Ready", "status": "True"}],
    });
    merged(json!({"kind": "Node", "metadata": {"name": name, "labels": {"zone": &name[..1]}}, "status": status}), more)
}

fn plain(name: &str) -> Value {
    node(name, json!({}))
}

fn tainted(name: &str) -> Value {
    node(name, json!({"spec": {"taints": [{"key": "x", "value": "y", "effect": "NoSchedule"}]}}))
}

/// A day old. `web-1` belongs to ReplicaSet `web`, and has the label `app=web`.
fn pod(name: &str, node: &str, more: Value) -> Value {
    let app = name.split('-').next().unwrap();
    let metadata = json!({
        "name": name, "labels": {"app": app}, "creationTimestamp": "2026-01-01T00:00:00Z",
        "ownerReferences": [{"kind": "ReplicaSet", "name": app, "controller": true}],
    });
    let spec = json!({"nodeName": node, "containers": [{"name": "main", "image": "app"}]});
    merged(json!({"kind": "Pod", "metadata": metadata, "spec": spec, "status": {"phase": "Running"}}), more)
}

fn replicas(app: &str, nodes: &[&str], more: &Value) -> Vec<Value> {
    nodes.iter().enumerate().map(|(at, node)| pod(&format!("{app}-{at}"), node, more.clone())).collect()
}

fn cpu(amount: &str) -> Value {
    json!({"spec": {"containers": [{"name": "main", "image": "app", "resources": {"requests": {"cpu": amount}}}]}})
}

fn profile(plugin: &str, args: Value, evictor: Value) -> Value {
    let balances = plugin.ends_with("Utilization") || [SPREAD, "RemoveDuplicates"].contains(&plugin);
    json!({
        "pluginConfig": [{"name": "DefaultEvictor", "args": evictor}, {"name": plugin, "args": args}],
        "plugins": {(if balances { "balance" } else { "deschedule" }): {"enabled": [plugin]}},
    })
}

fn profiles(profiles: &[Value]) -> Value {
    json!({"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": profiles})
}

fn policy(plugin: &str, args: Value) -> Value {
    profiles(&[profile(plugin, args, json!({}))])
}

fn evictor(args: Value) -> Value {
    profiles(&[profile(TAINTS, json!({}), args)])
}

fn strategy(plugin: &str, params: Value) -> Value {
    let strategies = json!({plugin: {"enabled": true, "params": params}});
    json!({"apiVersion": "descheduler/v1alpha1", "kind": "DeschedulerPolicy", "strategies": strategies})
}

fn run(objects: &[Value], policy: &str, options: &[&str]) -> Run {
    let lines: Vec<String> = objects.iter().map(Value::to_string).collect();
    let folder = Folder::with(&[("cluster.json", &lines.join("\n")), ("policy.yaml", policy)]);
    folder.run("deschedule", &[&["--now", NOW], options].concat())
}

fn report(objects: &[Value], policy: &Value, options: &[&str]) -> Value {
    let done = run(objects, &policy.to_string(), &[&["--format", "json"], options].concat());
    assert_eq!(done.status, 0, "{}", done.err);
    serde_json::from_str(&done.out).unwrap()
}

/// The evicted pods in order, then the kept ones by name, each with its check.
fn outcome_in(version: &str, objects: &[Value], policy: &Value) -> String {
    let report = report(objects, policy, &["--descheduler-version", version]);
    let name = |row: &Value| row["pod"].as_str().unwrap().trim_start_matches("default/").to_owned();
    let mut kept: Vec<String> =
        rows(&report["kept"]).iter().map(|row| format!("{}:{}", name(row), row["check"].as_str().unwrap())).collect();
    kept.sort();
    rows(&report["evictions"]).iter().map(name).chain(kept).collect::<Vec<_>>().join(" ")
}

fn outcome(objects: &[Value], policy: &Value) -> String {
    outcome_in("0.34", objects, policy)
}

fn evicted(objects: &[Value], policy: &Value) -> String {
    outcome(objects, policy).split(' ').filter(|word| !word.contains(':')).collect::<Vec<_>>().join(" ")
}

#[test]
fn recordings_of_the_real_descheduler_match() {
    let cases: Vec<_> = std::fs::read_dir("tests/fixtures/deschedule").unwrap().map(|it| it.unwrap().path()).collect();
    assert!(cases.len() >= 7);
    for case in cases {
        let expected: Value = serde_json::from_slice(&std::fs::read(case.join("expected.json")).unwrap()).unwrap();
        let report = support::json(&["deschedule", case.join("input").to_str().unwrap()]);
        let mut pods: Vec<&str> = rows(&report["evictions"]).iter().map(|row| row["pod"].as_str().unwrap()).collect();
        pods.sort();
        assert_eq!(json!(pods), expected["evicted"], "{case:?}");
    }
}

#[test]
fn the_affinity_plugin_has_a_fit_check_of_its_own() {
    let inputs = [format!("{INCIDENT}/cluster.yaml"), format!("{INCIDENT}/descheduler.yaml")];
    let args = |version| ["deschedule", &inputs[0], &inputs[1], "--descheduler-version", version];
    snapshot("deschedule-own-fit-check", &support::run(&args("0.22")).out);
    for version in ["0.22", "0.24", "0.30"] {
        let kept = &support::json(&args(version))["kept"][0];
        assert_eq!(kept["pod"], "default/pinned-a");
        assert!(kept["why"].as_str().unwrap().contains("has a fit check of its own, whatever nodeFit says"));
    }
}

#[test]
fn the_report_names_each_protection() {
    snapshot(
        "deschedule-protections",
        &support::run(&["deschedule", "tests/fixtures/deschedule/default-protections/input"]).out,
    );
}

fn needs_zone(zone: &str) -> Value {
    let terms = json!([{"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]}]);
    json!({"spec": {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}})
}

#[test]
fn node_affinity_tests_more_of_the_fit_in_later_versions() {
    let old = strategy(AFFINITY, json!({"nodeAffinityType": [REQUIRED]}));
    let selected = pod("selected", "a1", json!({"spec": {"nodeSelector": {"zone": "b"}}}));
    let objects = [plain("a1"), tainted("b1"), pod("web", "a1", needs_zone("b")), selected];
    assert_eq!(outcome_in("0.22", &objects, &old), "web selected:PluginRule");
    assert_eq!(outcome_in("0.24", &objects, &old), "selected:PluginRule web:OwnFitCheck");

    let cordoned =
        [node("a1", json!({"spec": {"unschedulable": true}})), plain("a2"), pod("web", "a1", needs_zone("a"))];
    assert_eq!(["0.23", "0.27", "0.28"].map(|version| outcome_in(version, &cordoned, &old)), ["", "web", ""]);
}

#[test]
fn preferred_affinity_does_not_ask_whether_the_better_node_fits() {
    let preference = json!({"matchExpressions": [{"key": "zone", "operator": "In", "values": ["b"]}]});
    let prefers =
        json!({"spec": {"affinity": {"nodeAffinity": {PREFERRED: [{"weight": 5, "preference": preference}]}}}});
    let objects = [vec![plain("a1"), tainted("b1")], replicas("web", &["a1", "b1"], &prefers)].concat();
    let report = report(&objects, &policy(AFFINITY, json!({"nodeAffinityType": [PREFERRED]})), &[]);
    assert_eq!(support::column(&report["evictions"], "pod"), json!(["default/web-0"]));
    assert_eq!(report["evictions"][0]["replacement"], "same-node-only");
}

#[test]
fn an_eviction_that_will_repeat_says_why_the_better_node_refuses() {
    let preference = json!({"matchExpressions": [{"key": "zone", "operator": "In", "values": ["b"]}]});
    let prefers = json!({"affinity": {"nodeAffinity": {PREFERRED: [{"weight": 5, "preference": preference}]}}});
    let told = |taken: &str| {
        let web = pod("web", "a1", merged(cpu("500m"), json!({"spec": prefers})));
        let objects = [plain("a1"), plain("a2"), plain("b1"), web, pod("hog", "b1", cpu(taken))];
        let out = run(&objects, &policy(AFFINITY, json!({"nodeAffinityType": [PREFERRED]})).to_string(), &[]).out;
        out.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let full = told("900m");
    assert!(full.contains("a replacement cannot go to b1: cpu: needs 500m, 100m is free"), "{full}");
    assert!(full.contains("is evicted again fix: pay for room on a preferred node"), "{full}");
    let roomy = told("100m");
    assert!(roomy.contains("evict default/web") && !roomy.contains("again"), "{roomy}");
}

#[test]
fn taints_are_picked_by_effect_key_and_value() {
    let soft = node("b1", json!({"spec": {"taints": [{"key": "soft", "effect": "PreferNoSchedule"}]}}));
    let done = pod("done", "a1", json!({"status": {"phase": "Succeeded"}}));
    let objects = [tainted("a1"), soft, pod("hard", "a1", json!({})), pod("soft", "b1", json!({})), done];
    let with = |args| outcome(&objects, &policy(TAINTS, args));
    assert_eq!(with(json!({})), "hard");
    assert_eq!(with(json!({"includePreferNoSchedule": true, "excludedTaints": ["x=y"]})), "soft hard:PluginRule");
    assert_eq!(with(json!({"includedTaints": ["x"]})), "hard");
    assert_eq!(with(json!({"includedTaints": ["x=z"]})), "hard:PluginRule");
    assert_eq!(with(json!({"namespaces": {"exclude": ["default"]}})), "hard:Namespaces");
    assert_eq!(with(json!({"labelSelector": {"matchLabels": {"app": "soft"}}})), "hard:LabelSelector");
    assert_eq!(outcome_in("0.33", &objects, &policy(TAINTS, json!({}))), "hard done");
}

#[test]
fn anti_affinity_evicts_the_lower_priority_of_two() {
    let shuns = |priority: i32| {
        let term = json!({"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": "zone"});
        json!({"spec": {"priority": priority, "affinity": {"podAntiAffinity": {REQUIRED: [term]}}}})
    };
    let plugin = policy("RemovePodsViolatingInterPodAntiAffinity", json!({}));
    let together = [plain("a1"), plain("b1"), pod("db-0", "a1", shuns(9)), pod("db-1", "a1", shuns(1))];
    assert_eq!(outcome(&together, &plugin), "db-1 db-0:Enough");
    let in_one_zone = [plain("a1"), plain("a2"), pod("db-0", "a1", shuns(0)), pod("db-1", "a2", json!({}))];
    assert_eq!(["0.27", "0.28"].map(|version| outcome_in(version, &in_one_zone, &plugin)), ["", "db-0"]);
}

#[test]
fn restarts_are_summed_and_the_worst_go_first() {
    let looping = json!({"restartCount": 5, "state": {"waiting": {"reason": "CrashLoopBackOff"}}});
    let objects = [
        plain("a1"),
        plain("b1"),
        pod("looping", "a1", json!({"status": {"containerStatuses": [looping]}})),
        pod("two", "a1", json!({"status": {"containerStatuses": [{"restartCount": 4}, {"restartCount": 4}]}})),
        pod("init", "a1", json!({"status": {"initContainerStatuses": [{"restartCount": 9}]}})),
    ];
    let with = |args| {
        outcome(&objects, &policy("RemovePodsHavingTooManyRestarts", merged(json!({"podRestartThreshold": 5}), args)))
    };
    assert_eq!(with(json!({})), "two looping");
    assert_eq!(with(json!({"includingInitContainers": true})), "init two looping");
    assert_eq!(with(json!({"states": ["CrashLoopBackOff"]})), "looping two:PluginRule");
}

#[test]
fn life_time_takes_the_oldest_first_and_heeds_states() {
    let created = |time: &str| json!({"metadata": {"creationTimestamp": time}});
    let pulling = json!([{"state": {"waiting": {"reason": "ImagePullBackOff"}}}]);
    let objects = [
        plain("a1"),
        plain("b1"),
        pod("at_the_limit", "a1", created("2026-01-01T23:00:00Z")),
        pod("stuck", "a1", json!({"status": {"phase": "Pending", "initContainerStatuses": pulling}})),
        pod("oldest", "b1", created("2025-01-01T00:00:00Z")),
    ];
    let with = |args| outcome(&objects, &policy("PodLifeTime", merged(json!({"maxPodLifeTimeSeconds": 3600}), args)));
    assert_eq!(with(json!({})), "oldest stuck");
    assert_eq!(with(json!({"states": ["Pending"]})), "stuck");
    assert_eq!(with(json!({"states": ["ImagePullBackOff"]})), "");
    assert_eq!(with(json!({"states": ["ImagePullBackOff"], "includingInitContainers": true})), "stuck");
    let old =
        strategy("PodLifeTime", json!({"podLifeTime": {"maxPodLifeTimeSeconds": 1, "podStatusPhases": ["Pending"]}}));
    assert_eq!(outcome_in("0.22", &objects, &old), "stuck");
}

#[test]
fn failed_pods_are_picked_by_age_owner_reason_and_exit_code() {
    let killed = json!([{"state": {"terminated": {"reason": "OOMKilled", "exitCode": 137}}}]);
    let failed = |more| merged(json!({"status": {"phase": "Failed"}}), more);
    let objects = [
        plain("a1"),
        plain("b1"),
        pod("oom", "a1", failed(json!({"status": {"containerStatuses": killed}}))),
        pod("new", "a1", failed(json!({"metadata": {"creationTimestamp": "2026-01-01T23:30:00Z"}}))),
        pod("bare", "a1", failed(json!({"metadata": {"ownerReferences": []}}))),
    ];
    let with = |args| evicted(&objects, &policy("RemoveFailedPods", merged(json!({"minPodLifetimeSeconds": 0}), args)));
    assert_eq!(outcome(&objects, &policy("RemoveFailedPods", json!({}))), "oom bare:BarePod new:PluginRule");
    assert_eq!(outcome_in("0.26", &objects, &strategy("RemoveFailedPods", json!({}))), "oom new bare:BarePod");
    assert_eq!(with(json!({"exitCodes": [137]})), "oom");
    assert_eq!(with(json!({"reasons": ["OOMKilled"]})), "oom");
    assert_eq!(with(json!({"excludeOwnerKinds": ["ReplicaSet"]})), "");
    let bare_too = profiles(&[profile("RemoveFailedPods", json!({}), json!({"evictFailedBarePods": true}))]);
    assert_eq!(evicted(&objects, &bare_too), "oom bare");
}

#[test]
fn duplicates_are_thinned_to_an_even_share_of_the_nodes_that_suit() {
    let pods = replicas("web", &["a1"; 4], &json!({}));
    let on = |nodes: &[Value], args| evicted(&[nodes, &pods].concat(), &policy("RemoveDuplicates", args));
    let [a, b, c] = ["a1", "b1", "c1"].map(plain);
    assert_eq!(on(&[a.clone(), b.clone(), c.clone(), plain("d1")], json!({})), "web-1 web-2 web-3");
    assert_eq!(on(&[a.clone(), b.clone(), c, tainted("d1")], json!({})), "web-2 web-3");
    assert_eq!(on(&[a.clone(), tainted("b1")], json!({})), "");
    assert_eq!(on(&[a, b], json!({"excludeOwnerKinds": ["ReplicaSet"]})), "");
}

#[test]
fn low_utilization_stops_at_the_target_or_when_the_room_runs_out() {
    let guaranteed = json!({"name": "main", "resources": {"limits": {"cpu": "300m", "memory": "1Mi"}}});
    let objects = [
        plain("a1"),
        plain("b1"),
        pod("important", "a1", merged(cpu("300m"), json!({"spec": {"priority": 5}}))),
        pod("guaranteed", "a1", json!({"spec": {"containers": [guaranteed]}})),
        pod("burstable", "a1", cpu("300m")),
    ];
    let low = |low: u32, high: u32, more| {
        policy(
            "LowNodeUtilization",
            merged(json!({"thresholds": {"cpu": low}, "targetThresholds": {"cpu": high}}), more),
        )
    };
    assert_eq!(outcome(&objects, &low(20, 60, json!({}))), "burstable guaranteed:Enough important:Enough");
    assert_eq!(evicted(&objects, &low(20, 50, json!({}))), "burstable guaranteed");
    assert_eq!(outcome(&objects, &low(20, 25, json!({}))), "burstable guaranteed:OwnFitCheck important:OwnFitCheck");
    assert_eq!(evicted(&objects, &low(20, 50, json!({"evictionLimits": {"node": 1}}))), "burstable");
    // The mean is 45%.
    assert_eq!(evicted(&objects, &low(30, 20, json!({"useDeviationThresholds": true}))), "burstable");
    let idle = report(&objects, &low(20, 50, json!({"numberOfNodes": 1})), &[]);
    assert_eq!(idle["notes"][0]["text"], "the count of underused nodes, 1, is not above numberOfNodes, 1");
    let unwelcome = [&[objects[0].clone(), tainted("b1")], &objects[4..], &[pod("big", "a1", cpu("600m"))]].concat();
    assert_eq!(outcome(&unwelcome, &low(20, 50, json!({}))), "big:OwnFitCheck burstable:OwnFitCheck");
    let live = report(&objects, &low(20, 50, json!({"metricsUtilization": {"source": "KubernetesMetrics"}})), &[]);
    assert_eq!((&live["complete"], &live["evictions"]), (&json!(false), &json!([])));
}

#[test]
fn high_utilization_empties_underused_nodes() {
    let pods = [pod("busy", "a1", cpu("600m")), pod("small", "b1", cpu("100m")), pod("idle", "b1", json!({}))];
    let objects = [&[plain("a1"), plain("b1")], &pods[..]].concat();
    let with =
        |args| outcome(&objects, &policy("HighNodeUtilization", merged(json!({"thresholds": {"cpu": 10}}), args)));
    assert_eq!(with(json!({})), "idle small");
    assert_eq!(with(json!({"evictionModes": ["OnlyThresholdingResources"]})), "small idle:PluginRule");
    assert_eq!(with(json!({"evictableNamespaces": {"exclude": ["default"]}})), "idle:Namespaces small:Namespaces");
    assert_eq!(with(json!({"thresholds": {"cpu": 60}})), "");
}

fn spreads(when: &str) -> Value {
    let selector = json!({"matchLabels": {"app": "web"}});
    let constraint = json!({"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": when, "labelSelector": selector});
    json!({"spec": {"topologySpreadConstraints": [constraint]}})
}

#[test]
fn spread_moves_pods_towards_domains_that_fit_them() {
    let cluster = |other: Value, when| [vec![plain("a1"), other], replicas("web", &["a1"; 4], &spreads(when))].concat();
    assert_eq!(evicted(&cluster(plain("b1"), "DoNotSchedule"), &policy(SPREAD, json!({}))), "web-3 web-2");
    let soft = cluster(plain("b1"), "ScheduleAnyway");
    assert_eq!(outcome(&soft, &policy(SPREAD, json!({}))), "");
    assert_eq!(evicted(&soft, &policy(SPREAD, json!({"constraints": ["ScheduleAnyway"]}))), "web-3 web-2");
    let blocked = cluster(tainted("b1"), "DoNotSchedule");
    assert_eq!(
        outcome(&blocked, &policy(SPREAD, json!({}))),
        "web-0:Enough web-1:Enough web-2:OwnFitCheck web-3:OwnFitCheck"
    );
    assert_eq!(evicted(&blocked, &policy(SPREAD, json!({"topologyBalanceNodeFit": false}))), "web-3 web-2");
}

#[test]
fn protected_pods_stop_counting_for_spread_in_0_28() {
    let local = merged(spreads("DoNotSchedule"), json!({"spec": {"volumes": [{"name": "tmp", "emptyDir": {}}]}}));
    let objects = [plain("a1"), plain("b1"), pod("web-0", "a1", spreads("DoNotSchedule")), pod("web-1", "a1", local)];
    assert_eq!(outcome_in("0.27", &objects, &policy(SPREAD, json!({}))), "web-0 web-1:PodsWithLocalStorage");
    assert_eq!(outcome_in("0.28", &objects, &policy(SPREAD, json!({}))), "web-1:PodsWithLocalStorage");
}

#[test]
fn each_argument_of_the_evictor_keeps_or_frees_its_pods() {
    let annotated = |key: &str| json!({"metadata": {"annotations": {key: "x"}}});
    let volume = |source| json!({"spec": {"volumes": [merged(json!({"name": "v"}), source)]}});
    let (claim, host) = (volume(json!({"persistentVolumeClaim": {"claimName": "c"}})), volume(json!({"hostPath": {}})));
    let owner = |kind: &str| json!({"metadata": {"ownerReferences": [{"kind": kind, "name": "o"}]}});
    let extra = |name: &str| json!({"podProtections": {"extraEnabled": [name]}});
    let priority = json!({"spec": {"priority": 100}});
    let reluctant = annotated("descheduler.alpha.kubernetes.io/prefer-no-eviction");
    let forced = merged(annotated("descheduler.alpha.kubernetes.io/evict"), host.clone());
    let cases = [
        (owner("Widget"), json!({}), "p"),
        (owner("DaemonSet"), json!({}), "p:DaemonSetPods"),
        (owner("DaemonSet"), json!({"evictDaemonSetPods": true}), "p"),
        (annotated("kubernetes.io/config.source"), json!({}), "p:StaticPod"),
        (json!({"metadata": {"deletionTimestamp": NOW}}), json!({}), "p:Terminating"),
        (host.clone(), json!({"evictLocalStoragePods": true}), "p"),
        (host, json!({"podProtections": {"defaultDisabled": ["PodsWithLocalStorage"]}}), "p"),
        (claim.clone(), json!({}), "p"),
        (claim.clone(), json!({"ignorePvcPods": true}), "p:PodsWithPVC"),
        (claim, extra("PodsWithPVC"), "p:PodsWithPVC"),
        (json!({}), json!({"ignorePodsWithoutPDB": true}), "p:PodsWithoutPDB"),
        (
            json!({"spec": {"resourceClaims": [{"name": "gpu"}]}}),
            extra("PodsWithResourceClaims"),
            "p:PodsWithResourceClaims",
        ),
        (priority.clone(), json!({"priorityThreshold": {"value": 101}}), "p"),
        (priority.clone(), json!({"priorityThreshold": {"name": "high"}}), "p:PriorityThreshold"),
        (priority, json!({"priorityThreshold": {"value": 1}, "evictSystemCriticalPods": true}), "p"),
        (json!({}), json!({"labelSelector": {"matchLabels": {"app": "q"}}}), "p:LabelSelector"),
        (json!({}), json!({"minReplicas": 2}), "p:MinReplicas"),
        (json!({"status": {"startTime": "2026-01-01T23:59:00Z"}}), json!({"minPodAge": "5m"}), "p:MinPodAge"),
        (json!({"status": {"startTime": "2026-01-01T23:55:00Z"}}), json!({"minPodAge": "5m"}), "p"),
        (reluctant.clone(), json!({}), "p"),
        (reluctant, json!({"noEvictionPolicy": "Mandatory"}), "p:NoEvictionPolicy"),
        (cpu("1"), json!({"nodeFit": true}), "p"),
        (cpu("1001m"), json!({"nodeFit": true}), "p:NodeFit"),
        (forced.clone(), json!({}), "p"),
        (forced, json!({"nodeFit": true, "nodeSelector": "zone in (a,c)"}), "p:NodeFit"),
    ];
    let class = json!({"kind": "PriorityClass", "metadata": {"name": "high"}, "value": 100});
    for (more, args, expected) in cases {
        let objects = [tainted("a1"), plain("b1"), class.clone(), pod("p", "a1", more.clone())];
        assert_eq!(outcome(&objects, &evictor(args.clone())), expected, "{more} under {args}");
    }
}

fn four_on_tainted_nodes() -> Vec<Value> {
    [vec![tainted("a1"), tainted("a2"), plain("b1")], replicas("web", &["a1", "a1", "a2", "a2"], &json!({}))].concat()
}

#[test]
fn limits_and_budgets_are_used_up_in_the_course_of_a_pass() {
    let (mut objects, base) = (four_on_tainted_nodes(), evictor(json!({})));
    let with = |top| evicted(&objects, &merged(base.clone(), top));
    assert_eq!(with(json!({"maxNoOfPodsToEvictPerNode": 1})), "web-0 web-2");
    assert_eq!(with(json!({"maxNoOfPodsToEvictPerNamespace": 3})), "web-0 web-1 web-2");
    assert_eq!(with(json!({"maxNoOfPodsToEvictTotal": 1})), "web-0");
    assert_eq!(with(json!({"nodeSelector": "zone=b"})), "");
    let zero = merged(strategy(TAINTS, json!({})), json!({"maxNoOfPodsToEvictPerNode": 0}));
    assert_eq!(outcome_in("0.22", &objects, &zero), "web-0 web-1 web-2 web-3");
    assert!(outcome_in("0.23", &objects, &zero).starts_with("web-0:EvictionLimit"));

    let spec = json!({"minAvailable": 2, "selector": {"matchLabels": {"app": "web"}}});
    objects.push(json!({"kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": spec}));
    assert_eq!(outcome(&objects, &base), "web-0 web-1 web-2:PodDisruptionBudget web-3:PodDisruptionBudget");
    snapshot("deschedule-budget", &run(&objects, &base.to_string(), &[]).out);
    let by_seed = |seed: u64| report(&objects, &base, &["--seed", &seed.to_string()])["evictions"].clone();
    assert!((1..8).all(|seed| rows(&by_seed(seed)).len() == 2) && (1..8).any(|seed| by_seed(seed) != by_seed(0)));
    assert_eq!(by_seed(3), by_seed(3));
}

#[test]
fn balance_plugins_run_last_from_0_28_and_no_pod_is_evicted_twice() {
    let both = profiles(&[profile("RemoveDuplicates", json!({}), json!({})), profile(TAINTS, json!({}), json!({}))]);
    let objects = [four_on_tainted_nodes(), vec![plain("b2"), plain("b3"), plain("b4")]].concat();
    assert_eq!(outcome_in("0.27", &objects, &both), "web-1 web-3 web-0 web-2");
    assert_eq!(outcome_in("0.28", &objects, &both), "web-0 web-1 web-2 web-3");
}

#[test]
fn the_version_comes_from_the_image_and_the_policy_from_a_config_map() {
    let text = strategy(TAINTS, json!({})).to_string();
    let map = json!({"kind": "ConfigMap", "metadata": {"name": "any"}, "data": {"policy.yaml": text}});
    let guessed = report(&four_on_tainted_nodes(), &map, &[]);
    assert_eq!((&guessed["descheduler"]["version"], rows(&guessed["evictions"]).len()), (&json!("0.30"), 4));
    assert_eq!(guessed["warnings"][0]["message"], "assuming descheduler 0.30, the last that reads v1alpha1");

    let container = json!({"name": "main", "image": "example/descheduler:v0.24.1", "args": ["--dry-run"]});
    let spec = json!({"jobTemplate": {"spec": {"template": {"spec": {"containers": [container]}}}}});
    let job = json!({"kind": "CronJob", "metadata": {"name": "descheduler"}, "spec": spec});
    let known = report(&[four_on_tainted_nodes(), vec![job]].concat(), &map, &[]);
    assert_eq!(known["descheduler"]["version"], "0.24");
    assert_eq!(known["warnings"][0]["message"], "the descheduler's flag --dry-run is not modelled");
}

#[test]
fn a_faulty_policy_is_refused_or_warned_of_with_its_place() {
    let head = "apiVersion: descheduler/v1alpha2\nkind: DeschedulerPolicy\n";
    let config = |entry: &str| format!("{head}profiles:\n- pluginConfig:\n  - {entry}\n");
    let in_map = |text: String| {
        format!(
            "kind: ConfigMap\nmetadata: {{name: d}}\ndata:\n  policy.yaml: |\n    {}\n",
            text.replace('\n', "\n    ")
        )
    };
    let old =
        "apiVersion: descheduler/v1alpha1\nkind: DeschedulerPolicy\nstrategies:\n  PodLifeTime:\n    enabled: true\n";
    let cases = [
        (config("name: RemoveDuplicate"), "0.34", 2),
        (config("name: DefaultEvicter"), "0.34", 2),
        (in_map(config("{name: DefaultEvictor, args: {nodefit: true}}")), "0.34", 2),
        (in_map(config("{name: DefaultEvictor")), "0.34", 2),
        (config("{name: DefaultEvictor, args: {minPodAge: 5m}}"), "0.30", 2),
        (config("{name: DefaultEvictor, args: {priorityThreshold: {name: gold}}}"), "0.34", 2),
        (
            config(
                "{name: DefaultEvictor, args: {ignorePvcPods: true, podProtections: {extraEnabled: [PodsWithPVC]}}}",
            ),
            "0.34",
            2,
        ),
        (config("{name: PodLifeTime, args: {maxPodLifeTimeSeconds: 1, states: [Runing]}}"), "0.34", 2),
        (config("{name: HighNodeUtilization, args: {thresholds: {cpu: 120}}}"), "0.34", 2),
        (config("{name: LowNodeUtilization, args: {thresholds: {cpu: 20}, targetThresholds: {pods: 50}}}"), "0.34", 2),
        (format!("{head}nodeSelector: a b\n"), "0.34", 2),
        (format!("{head}---\n{head}nodeSelector: a\n"), "0.34", 2),
        (head.to_owned(), "0.22", 2),
        (old.to_owned(), "0.34", 2),
        (old.to_owned(), "0.22", 2),
        (String::new(), "0.34", 2),
        (format!("{old}    params: {{nodeFit: true, podLifeTime: {{maxPodLifeTimeSeconds: 9}}}}\n"), "0.22", 0),
        (format!("{head}maxNoOfPodsToEvictPerNodes: 1\n"), "0.34", 0),
        (config("name: RemoveDuplicates"), "0.34", 0),
        (
            config("name: RemoveDuplicates\n  plugins: {deschedule: {enabled: [RemoveDuplicates, PodLifeTime]}}"),
            "0.34",
            0,
        ),
    ];
    let said = cases.map(|(policy, version, status)| {
        let done = run(&four_on_tainted_nodes(), &policy, &["--descheduler-version", version]);
        assert_eq!(done.status, status, "{policy}\n{}", done.err);
        done.err.trim_end().to_owned()
    });
    snapshot("deschedule-faults", &said.join("\n\n"));
}
