//! What is blamed, and the way out.

use serde_json::Value;

use crate::support::{self, Folder, row, rows};
use crate::yaml::*;

fn folder(parts: &[String]) -> Folder {
    Folder::with(&[("in.yaml", &parts.concat())])
}

/// A terminal's output, without its line breaks.
fn said(parts: &[String], command: &str, options: &[&str]) -> String {
    folder(parts).run(command, options).out.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn finding(parts: &[String], rule: &str, options: &[&str]) -> Option<Value> {
    rows(&folder(parts).json("check", options)["findings"]).iter().find(|finding| finding["rule"] == rule).cloned()
}

fn fixes_on_n1(parts: &[String]) -> Vec<String> {
    let report = folder(parts).json("drain", &[]);
    let blockers = rows(&row(&report["nodes"], "n1")["blockers"]);
    blockers.iter().map(|blocker| blocker["fix"].as_str().unwrap().to_owned()).collect()
}

fn two_nodes() -> String {
    [group("g", "size: 2, max: 2"), node("n1", "g"), node("n2", "g")].concat()
}

#[test]
fn the_nearest_miss_is_the_group_that_the_pod_asks_for() {
    let batch = "labels: {pool: batch}, taints: ['a=1:NoSchedule', 'b=1:NoSchedule'], \
                 tags: {label/pool: batch, taint/a: '1:NoSchedule', taint/b: '1:NoSchedule'}";
    for (cpu, pool) in [("100m", "batch"), ("3", "batch"), ("100m", "btach")] {
        let pod = deployment("etl", 1, cpu, &format!("nodeSelector: {{pool: {pool}}}"));
        let input = [group("a-general", "instanceType: m5.4xlarge"), group("batch", batch), pod];
        let found = finding(&input, "unschedulable", &[]).unwrap();
        assert_eq!(found["group"], "batch", "{found}");
        assert!(found["fix"]["summary"].as_str().unwrap().contains("tolerate a=1:NoSchedule"), "{found}");
        let explained = said(&input, "explain", &[]);
        assert!(explained.find("group batch").unwrap() < explained.find("group a-general").unwrap(), "{explained}");
    }
}

#[test]
fn every_rule_offers_a_way_out_and_says_what_it_costs() {
    for rule in rows(&support::json(&["rules"])["rules"]) {
        let flags = rows(&rule["example"]["flags"]).iter().map(|flag| flag.as_str().unwrap());
        let options: Vec<&str> = ["--"].into_iter().chain(flags).collect();
        let input = [rule["example"]["failing"].as_str().unwrap().to_owned()];
        for found in rows(&folder(&input).json("check", &options)["findings"]) {
            assert!(found["fix"]["summary"].as_str().is_some_and(|summary| !summary.is_empty()), "{found}");
            // A true tag and a fuller input cost nothing, and these rules' ways out hold their costs.
            let is_free = found["fix"]["appliedBy"] == "--fix" || found["rule"] == "unknown-value";
            let says_it = ["blocks-scale-down", "csi-driver-evicted", "unknown-instance-type", "tag-not-on-asg"];
            assert!(
                is_free || says_it.iter().any(|id| found["rule"] == *id) || found["fix"]["cost"].is_string(),
                "{found}"
            );
        }
    }
}

#[test]
fn a_pod_that_is_meant_to_stay_is_not_told_to_be_safe_to_evict() {
    let pod = |mark: &str| {
        format!(
            "{{kind: Pod, metadata: {{name: job, {mark}}}, spec: {{nodeName: n1, containers: [{{name: c}}]}}}}\n---\n"
        )
    };
    let advice = fixes_on_n1(&[two_nodes(), pod("")]).join("\n");
    assert!(advice.contains("safe-to-evict: \"true\", which lets a scale-down kill it"), "{advice}");
    for place in ["annotations", "labels"] {
        let input =
            [two_nodes(), pod(&format!("{place}: {{cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'}}"))];
        let found = finding(&input, "blocks-scale-down", &[]).unwrap();
        assert!(found["message"].as_str().unwrap().contains("NotReplicated: no known controller"), "{found}");
        let advice = fixes_on_n1(&input).join("\n") + found["fix"]["summary"].as_str().unwrap();
        assert!(advice.contains("run it under a Job") && !advice.contains("\"true\""), "{advice}");
    }
}

#[test]
fn a_spread_that_counts_the_drained_node_is_told_to_honour_taints() {
    let spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, \
                  whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]";
    let cluster = |spread: &str| {
        let pods = running("web", 1, "n1", "100m", spread) + &running("web", 2, "n2", "100m", spread);
        [two_nodes(), deployment("web", 2, "100m", spread), pods]
    };
    assert!(fixes_on_n1(&cluster(spread))[0].contains("nodeTaintsPolicy: Honor"));
    assert!(fixes_on_n1(&cluster(&spread.replace("maxSkew: 1", "maxSkew: 1, nodeTaintsPolicy: Honor"))).is_empty());
}

#[test]
fn a_cut_grace_period_names_its_flag() {
    let spec = "terminationGracePeriodSeconds: 3600";
    let input = [two_nodes(), deployment("web", 1, "100m", spec), running("web", 1, "n1", "100m", spec)];
    assert!(said(&input, "drain", &[]).contains("grace cut from 1h to 10m by --max-graceful-termination-sec"));
    assert!(said(&input, "drain", &["--", "--drain-priority-config=0:60"]).contains("1m by --drain-priority-config"));
    assert!(finding(&input, "grace-period-cut", &[]).is_some());
    assert!(finding(&input, "grace-period-cut", &["--", "--max-graceful-termination-sec=3600"]).is_none());
}

#[test]
fn a_csi_driver_must_outlive_the_pods_that_need_it() {
    let volumes = "volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]";
    let storage = "{kind: PersistentVolumeClaim, metadata: {name: data}, spec: {volumeName: pv}, status: {phase: Bound}}\n\
                   ---\n{kind: PersistentVolume, metadata: {name: pv}, spec: {csi: {driver: ebs.csi.aws.com}}}\n---\n";
    let warns = |name: &str, metadata: &str, options: &[&str]| {
        let driver = format!(
            "{{kind: Pod, metadata: {{name: {name}-1, ownerReferences: [{{kind: DaemonSet, name: {name}, controller: true}}], \
             {metadata}}}, spec: {{nodeName: n1, priority: 1000, containers: [{{name: c}}]}}}}\n---\n"
        );
        let db = deployment("db", 1, "100m", volumes) + &running("db", 1, "n1", "100m", volumes);
        let input = [two_nodes(), storage.to_owned(), db, driver];
        let warns = said(&input, "drain", options).contains("db-1 needs this CSI driver");
        assert_eq!(finding(&input, "csi-driver-evicted", options).is_some(), warns, "{name} {metadata} {options:?}");
        warns
    };
    assert!(warns("ebs-csi-node", "", &[]));
    assert!(!warns("efs-csi-node", "", &[]));
    assert!(!warns("ebs-csi-node", "annotations: {cluster-autoscaler.kubernetes.io/enable-ds-eviction: 'false'}", &[]));
    assert!(!warns("ebs-csi-node", "", &["--", "--drain-priority-config=0:60,1000:60"]));
}

#[test]
fn a_scale_up_says_what_multiplied_it() {
    let apart = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
                 [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}";
    let told = |cpu: &str| said(&[group("g", "max: 9"), deployment("web", 5, cpu, apart)], "simulate", &[]);
    assert!(told("100m").contains("1 would hold their requests, but default/web is kept apart by its anti-affinity"));
    assert!(!told("1500m").contains("kept apart"));
}

#[test]
fn a_scale_up_for_another_zone_names_the_spread() {
    let spread = "topologySpreadConstraints: [{maxSkew: 1, minDomains: 2, topologyKey: topology.kubernetes.io/zone, \
                  whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]";
    let told = |cpu: &str| {
        let input = [group("a", "min: 1"), group("b", "zones: [us-east-1b]"), deployment("web", 2, cpu, spread)];
        said(&input, "simulate", &[])
    };
    let why = "a node in us-east-1a has room, but default/web is kept apart by its spread over \
               topology.kubernetes.io/zone with maxSkew 1 and minDomains 2";
    assert!(told("100m").contains(why), "{}", told("100m"));
    assert!(!told("1500m").contains("kept apart"));
}

#[test]
fn a_difference_in_memory_names_the_tolerance_that_it_exceeds() {
    let pool = |zone: &str, memory: &str| {
        group(&format!("web-{zone}"), &format!("zones: [us-east-1{zone}], tags: {{resources/memory: {memory}}}"))
    };
    let (input, balance) = ([pool("a", "7000Mi"), pool("b", "6846Mi")], ["--", "--balance-similar-node-groups"]);
    let found = finding(&input, "not-balanced", &balance).unwrap();
    let detail = "6846Mi against 7000Mi, 2.2% apart where --memory-difference-ratio allows 1.5%";
    assert!(found["details"][0].as_str().unwrap().ends_with(detail), "{found}");
    assert_eq!(found["fix"]["summary"], "start the autoscaler with --memory-difference-ratio=0.03");
    assert_eq!(finding(&input, "not-balanced", &[&balance[..], &["--memory-difference-ratio=0.03"]].concat()), None);
}

#[test]
fn explain_gives_the_way_out_by_the_nearest_miss() {
    let (labelled, tainted) = ("labels: {pool: batch}", "taints: ['db=x:NoSchedule']");
    let tag = "the tag k8s.io/cluster-autoscaler/node-template";
    for (groups, spec, way) in [
        (group("g", labelled), "nodeSelector: {pool: batch}", format!("g, set {tag}/label/pool to \"batch\"")),
        (group("g", "max: 0"), "", "g, raise the group's maximum size, and pay".to_owned()),
        (group("g", tainted), "", "g, tolerate db=x:NoSchedule".to_owned()),
        (group("g", tainted) + &group("h", ""), "", format!("g, set {tag}/taint/db to \"x:NoSchedule\"")),
        (group("g", "") + &priority_class("low", -20), "priorityClassName: low", "raise its priority".to_owned()),
    ] {
        let input = folder(&[groups, deployment("web", 1, "100m", spec)]);
        for options in [&[][..], &["--cold"]] {
            let fix = &input.json("explain", options)["pods"][0]["fix"];
            assert!(fix.as_str().is_some_and(|fix| fix.contains(&way)), "{fix} for {way}");
        }
    }
    let input = [group("g", labelled), deployment("web", 1, "100m", "nodeSelector: {pool: batch}")];
    assert!(said(&input, "simulate", &[]).contains("fix: for group g, set the tag"));
}

#[test]
fn groups_that_differ_only_in_idle_labels_are_meant_to_balance() {
    let pool = |name: &str, zone: &str| {
        let labels =
            format!("labels: {{pool: {name}, rack: {name}}}, tags: {{label/pool: {name}, label/rack: {name}}}");
        group(name, &format!("zones: [{zone}], {labels}"))
    };
    let input =
        |spec: &str| [pool("red", "us-east-1a"), pool("blue", "us-east-1b"), deployment("web", 1, "100m", spec)];
    let found = finding(&input(""), "not-balanced", &["--", "--balance-similar-node-groups"]).unwrap();
    let flags = found["fix"]["summary"].as_str().unwrap().split(' ').filter(|word| word.starts_with("--"));
    let options: Vec<&str> = ["--", "--balance-similar-node-groups"].into_iter().chain(flags).collect();
    assert_eq!((options.len(), finding(&input(""), "not-balanced", &options)), (4, None));
    assert_eq!(finding(&input("nodeSelector: {pool: red}"), "not-balanced", &options[..2]), None);
}

#[test]
fn amounts_that_are_compared_share_a_unit_and_look_different() {
    let (mut rng, sizes) =
        (fastrand::Rng::with_seed(1), regex::Regex::new(r"needs (\d+)(\w*), .*? has (\d+)(\w*)").unwrap());
    for _ in 0..12 {
        let has = rng.i64(8..40) << [20, 28, 30][rng.usize(..3)];
        let needs = has + [1, 3000, 1 << 20, 1 << 30, 1_250_000_000][rng.usize(..5)];
        let input = format!(
            "{{kind: Node, metadata: {{name: n}}, status: {{allocatable: {{cpu: 2, memory: {has}, pods: 9}}}}}}\n---\n\
             {{kind: Pod, metadata: {{name: p}}, spec: {{containers: [{{name: c, resources: {{requests: {{memory: {needs}}}}}}}]}}}}"
        );
        let told = said(&[input], "explain", &[]);
        let found = sizes.captures(&told).unwrap_or_else(|| panic!("{told}"));
        assert_eq!(found[2], found[4], "{told}");
        assert!(found[1].parse::<i64>().unwrap() > found[3].parse().unwrap(), "{told}");
    }
}

#[test]
fn one_cause_is_told_once_across_groups() {
    let groups: Vec<String> =
        (0..9).map(|at| group(&format!("g{at}"), &format!("min: 1, labels: {{team: t{at}}}"))).collect();
    let told = said(&groups, "check", &["--notes"]);
    assert_eq!(told.matches("note[label-tag-missing]").count(), 1, "{told}");
    assert!(told.contains("also: g1, g2") && told.contains("--all shows the fix for each"), "{told}");
}

#[test]
fn the_headline_names_the_largest_change_first() {
    let pool = |name: &str, replicas: u32| {
        group(name, &format!("max: 9, labels: {{pool: {name}}}, tags: {{label/pool: {name}}}"))
            + &deployment(name, replicas, "1500m", &format!("nodeSelector: {{pool: {name}}}"))
    };
    assert!(said(&[pool("a", 1), pool("b", 5)], "simulate", &[]).contains("Sizes: b 0 → 5, a 0 → 1."));
}
