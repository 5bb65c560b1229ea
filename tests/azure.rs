//! AKS pools and scale sets, from `az` and from Terraform.

use serde_json::{Value, json};

use crate::support::{Folder, column, row, rows};

const TAG: &str = "k8s.io_cluster-autoscaler_node-template_";

fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn pool(name: &str, more: Value) -> Value {
    let base = json!({
        "name": name, "vmSize": "Standard_D4s_v5", "availabilityZones": ["1"],
        "enableAutoScaling": true, "count": 0, "minCount": 0, "maxCount": 5,
    });
    with(base, more)
}

fn cluster(pools: &[Value]) -> Value {
    json!({
        "name": "shop", "location": "westeurope", "currentKubernetesVersion": "1.35.6",
        "networkProfile": {"networkPlugin": "kubenet"}, "agentPoolProfiles": pools,
    })
}

fn scale_set(name: &str, tags: Value) -> Value {
    let disk = json!({"diskSizeGB": 64, "managedDisk": {"storageAccountType": "Premium_LRS"}});
    json!({
        "name": name, "location": "westeurope", "zones": ["1"], "tags": tags,
        "sku": {"name": "Standard_D4s_v5", "capacity": 0},
        "virtualMachineProfile": {"storageProfile": {"osDisk": disk}},
    })
}

fn app(selector: Value) -> Value {
    let container = json!({"name": "c", "resources": {"requests": {"cpu": "1"}}});
    let pod = json!({"nodeSelector": selector, "containers": [container]});
    json!({"kind": "Deployment", "metadata": {"name": "app"}, "spec": {"template": {"spec": pod}}})
}

fn folder(documents: &[Value]) -> Folder {
    Folder::with(&[("in.json", &json!(documents).to_string())])
}

fn groups(documents: &[Value], options: &[&str]) -> Value {
    folder(documents).json("templates", options)["groups"].clone()
}

fn rules(documents: &[Value], options: &[&str]) -> Value {
    column(&folder(documents).json("check", options)["findings"], "rule")
}

#[test]
fn a_real_node_keeps_what_aks_reserves() {
    let old = json!({"orchestratorVersion": "1.28.9", "vmSize": "Standard_E8-4s_v5"});
    let groups = groups(&[cluster(&[pool("new", json!({"maxPods": 30})), pool("old", old)])], &[]);
    let left = |name: &str, resource: &str| row(&groups, name)["real"]["allocatable"][resource].as_i64().unwrap();
    let kept_mib = |name: &str, gib: i64| ((gib << 30) * 977 / 1000 - left(name, "memory")) >> 20;
    assert_eq!([left("new", "cpu"), left("new", "pods"), kept_mib("new", 16)], [3860, 30, 20 * 30 + 50 + 100]);
    // Half its cores are switched off, which the autoscaler's table does not know.
    assert_eq!([left("old", "cpu"), left("old", "pods"), kept_mib("old", 64)], [3860, 110, 5611 + 750]);
    assert_eq!(row(&groups, "old")["template"]["allocatable"]["cpu"], 8000);
}

#[test]
fn a_spot_pool_has_its_label_and_taint_on_both_nodes() {
    let groups = groups(&[cluster(&[pool("spot", json!({"scaleSetPriority": "Spot"}))])], &[]);
    for node in ["template", "real"] {
        assert_eq!(groups[0][node]["labels"]["kubernetes.azure.com/scalesetpriority"], "spot");
        assert_eq!(column(&groups[0][node]["taints"], "key"), json!(["kubernetes.azure.com/scalesetpriority"]));
    }
}

#[test]
fn a_pool_and_its_scale_set_are_one_group() {
    let set = scale_set("aks-work-12345678-vmss", json!({"aks-managed-poolName": "work"}));
    let (listed, whole) = (pool("work", json!({})), cluster(&[pool("work", json!({}))]));
    for documents in [vec![set.clone(), listed.clone()], vec![listed, whole, set]] {
        let groups = groups(&documents, &[]);
        assert_eq!(column(&groups, "name"), json!(["work"]));
        let labels = &groups[0]["template"]["labels"];
        assert_eq!([&labels["topology.kubernetes.io/zone"], &labels["storagetier"]], ["westeurope-1", "Premium_LRS"]);
    }
}

#[test]
fn the_architecture_reaches_the_template_in_patch_releases() {
    let input = [cluster(&[pool("arm", json!({"vmSize": "Standard_D4ps_v5"}))])];
    let arch =
        |version| groups(&input, &["--ca-version", version])[0]["template"]["labels"]["kubernetes.io/arch"].clone();
    assert_eq!(["1.32", "1.34.3", "1.34.4", "1.36.0"].map(arch), ["amd64", "amd64", "arm64", "arm64"]);
}

#[test]
fn a_label_that_only_aks_may_predict_is_not_judged() {
    let input = |key: &str| [cluster(&[pool("work", json!({}))]), app(json!({key: "user"}))];
    assert_eq!(rules(&input("kubernetes.azure.com/mode"), &[]), json!(["unknown-value"]));
    assert_eq!(rules(&input("mode"), &[]), json!(["unschedulable"]));
}

#[test]
fn the_profile_becomes_flags_over_the_defaults_of_aks() {
    let profile =
        json!({"autoScalerProfile": {"scanInterval": "30s", "expander": "random", "maxEmptyBulkDelete": "5"}});
    let report = folder(&[with(cluster(&[pool("work", json!({}))]), profile)]).json("templates", &[]);
    let flags = rows(&report["settings"]["flags"]);
    for flag in ["--scan-interval=30s", "--expander=random", "--skip-nodes-with-local-storage=false"] {
        assert!(flags.contains(&json!(flag)), "{flags:?}");
    }
    assert_eq!(report["warnings"], json!([]));
}

#[test]
fn a_key_of_any_spelling_survives_its_escapes() {
    for key in ["team", "a_b", "example.com/a_b", "x.io/a__b_c"] {
        let tags = json!({"min": "0", "max": "3", "cluster-autoscaler-enabled": "true"});
        let own = json!({"enableAutoScaling": false, "nodeLabels": {key: "v"}, "tags": tags});
        let emitted = folder(&[cluster(&[pool("own", own)])]).json("templates", &["--emit-tags", "az-cli"]);
        let groups = groups(&[scale_set("set", emitted["groups"][0]["tags"].clone())], &[]);
        assert_eq!(groups[0]["template"]["labels"][key], "v", "{emitted}");
    }
}

#[test]
fn an_autoscaler_of_the_users_own_goes_by_tags_and_the_fix_keeps_the_others() {
    let own = json!({"enableAutoScaling": false, "nodeLabels": {"team": "a"}, "tags": {"min": "0", "max": "3"}});
    let report = folder(&[cluster(&[pool("own", own)]), app(json!({"team": "a"}))]).json("check", &[]);
    let finding = rows(&report["findings"]).iter().find(|finding| finding["rule"] == "no-scale-up").unwrap();
    let fix = finding["fix"]["text"].as_str().unwrap();
    for part in ["az aks nodepool update", "--cluster-name shop --name own", "max=3", &format!("{TAG}label_team=a")] {
        assert!(fix.contains(part), "{fix}");
    }
}

#[test]
fn tags_beat_the_sizes_of_the_discovery_flag() {
    let sets = [("a", json!({"k": "v"})), ("b", json!({"k": "v", "max": "2"})), ("c", json!({"k8s": "v"}))];
    let groups = groups(
        &sets.map(|(name, tags)| scale_set(name, tags)),
        &["--", "--node-group-auto-discovery=label:k=v,min=1,max=7"],
    );
    assert_eq!(column(&groups, "skipped"), json!([null, null, "not-discovered"]));
    assert_eq!([&groups[0]["min"], &groups[0]["max"], &groups[1]["max"]], [1, 7, 2]);
}

#[test]
fn a_size_outside_the_table_is_settled_by_its_sku() {
    let aks = cluster(&[pool("new", json!({"vmSize": "Standard_D4s_v99"}))]);
    assert!(folder(std::slice::from_ref(&aks)).run("check", &[]).out.contains("az vm list-skus"));
    let capabilities = json!([{"name": "vCPUs", "value": "4"}, {"name": "MemoryGB", "value": "16"}]);
    let sku = json!({"name": "Standard_D4s_v99", "resourceType": "virtualMachines", "capabilities": capabilities});
    assert_eq!(rules(&[aks, sku, app(json!({}))], &[]), json!([]));
}

#[test]
fn a_state_gives_pools_their_cluster_and_fixes_in_hcl() {
    let resource = |kind: &str, values: Value| json!({"address": format!("{kind}.a"), "mode": "managed", "type": kind, "name": "a", "values": values});
    let aks = json!({
        "id": "/x/shop", "name": "shop", "location": "West Europe",
        "auto_scaler_profile": [{"scale_down_unneeded": "2m"}],
        "default_node_pool": [{"name": "system", "vm_size": "Standard_D2s_v5", "only_critical_addons_enabled": true}],
    });
    let work = json!({
        "kubernetes_cluster_id": "/X/shop", "name": "work", "vm_size": "Standard_D4s_v5", "zones": ["2"],
        "enable_auto_scaling": true, "min_count": 0, "max_count": 0,
    });
    let resources =
        [resource("azurerm_kubernetes_cluster", aks), resource("azurerm_kubernetes_cluster_node_pool", work)];
    let state = json!({"format_version": "1.0", "terraform_version": "1.9.0", "values": {"root_module": {"resources": resources}}});
    let input = folder(&[state, app(json!({"topology.kubernetes.io/zone": "westeurope-2"}))]);
    let report = input.json("check", &[]);
    assert!(rows(&report["settings"]["flags"]).contains(&json!("--scale-down-unneeded-time=2m")));
    assert!(report["findings"].to_string().contains("max_count = 1"), "{report}");
}

#[test]
fn a_hand_written_group_is_on_azure_if_its_machine_is() {
    let group = json!({"kind": "NodeGroup", "name": "g", "instanceType": "Standard_D4s_v5", "labels": {"a_b": "c"}});
    let report = folder(&[group.clone(), app(json!({"a_b": "c"}))]).json("check", &[]);
    assert!(report["findings"].to_string().contains(&format!("{TAG}label_a~2b")), "{report}");
    assert_eq!(rules(&[with(group, json!({"tags": {"label/a_b": "c"}})), app(json!({"a_b": "c"}))], &[]), json!([]));
}

#[test]
fn any_zone_of_a_pool_may_be_the_templates_but_none_can_be_asked_for() {
    let zoned = cluster(&[pool("work", json!({"availabilityZones": ["1", "2", "3"]}))]);
    let input = [zoned, app(json!({"topology.kubernetes.io/zone": "westeurope-3"}))];
    assert_eq!(rules(&input, &[]), json!(["multi-zone-volume"]));
}

#[test]
fn the_autoscaler_that_aks_runs_never_lacks_an_api() {
    let old = cluster(&[pool("work", json!({"orchestratorVersion": "1.32.7"}))]);
    assert_eq!(rules(&[old], &["--ca-version", "1.36"]), json!(["version-skew"]));
}

#[test]
fn a_kubelet_or_system_setting_is_a_gap_unless_it_is_known_to_change_no_verdict() {
    let gaps = |more: Value| column(&folder(&[cluster(&[pool("p", more)])]).json("check", &[])["gaps"], "message");
    let tuned = json!({
        "kubeletConfig": {"cpuManagerPolicy": "static", "podMaxPids": 99, "topologyManagerPolicy": null},
        "linuxOsConfig": {"swapFileSizeMb": 1500, "sysctls": {"vmMaxMapCount": 262144}},
    });
    assert_eq!(gaps(tuned), json!([]));
    for (more, name) in [
        (json!({"kubeletConfig": {"kubeReserved": {"memoryMb": 500}}}), "kubeReserved"),
        (json!({"kubeletConfig": {"topologyManagerPolicy": "restricted"}}), "topology manager"),
        (json!({"nodeInitializationTaints": ["a=b:NoSchedule"]}), "initialization taint"),
    ] {
        assert!(gaps(more).to_string().contains(name), "{name}");
    }
}

/// The causes that `replay` finds in a log whose pod selects `team=data`.
fn causes(groups: Value, lines: &[&str]) -> Value {
    let line = |(minute, message): (usize, &&str)| format!("E0102 10:{minute:02}:00.000000 1 a.go:1] {message}\n");
    let start = ["Starting main loop", "Pod default/app-5d66d47db9-r7xk4 is unschedulable"];
    let folder = folder(&[groups, app(json!({"team": "data"}))]);
    folder.write("ca.log", start.iter().chain(lines).enumerate().map(line).collect::<String>());
    folder.json("replay", &["--now", "2026-01-02T12:00:00Z"])["causes"].clone()
}

#[test]
fn replay_spells_a_missing_tag_as_azure_does() {
    let group =
        json!({"kind": "NodeGroup", "name": "data", "instanceType": "Standard_D4s_v5", "labels": {"team": "data"}});
    let refused = "Pod default/app-5d66d47db9-r7xk4 can't be scheduled on data, predicate checking error: x; \
                   predicateName=NodeAffinity; reasons: x; debugInfo=";
    let found = causes(group, &[refused, "No expansion options"]);
    assert_eq!(column(&found, "kind"), json!(["missing-tag"]));
    assert!(found.to_string().contains(&format!("{TAG}label_team")), "{found}");
}

#[test]
fn replay_ties_a_scale_sets_failed_launch_to_its_pool() {
    let error = "Code=\"OperationNotAllowed\" Message=\"it results in exceeding approved Cores quota\"";
    for failure in [
        format!(
            "virtualMachineScaleSetsClient.CreateOrUpdate for scale set \"aks-data-12345678-vmss\" failed: {error}"
        ),
        format!(
            "Failed to update the capacity for vmss aks-data-12345678-vmss with error {error}, invalidate the cache"
        ),
    ] {
        let pools = cluster(&[pool("data", json!({"nodeLabels": {"team": "data"}}))]);
        let found = causes(pools, &["Final scale-up plan: [{aks-data-12345678-vmss 0->1 (max: 5)}]", &failure]);
        assert_eq!(found[0]["groups"], json!(["data"]), "{found}");
        assert!(found[0]["fixes"].to_string().contains("quota"), "{found}");
    }
}
