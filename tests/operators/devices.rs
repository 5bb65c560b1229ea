//! Dynamic resource allocation.

use serde_json::json;

use super::*;
use crate::support::row;

const NODE: &str = "---\napiVersion: v1\nkind: Node\nmetadata: {name: n, labels: {eks.amazonaws.com/nodegroup: gpu, \
    node.kubernetes.io/instance-type: g4dn.12xlarge}}\nstatus: {allocatable: {cpu: 48, memory: 180Gi, pods: 99}, \
    conditions: [{type: Ready, status: 'True'}]}\n";
const SLICE: &str = "{driver: gpu.example.com, nodeName: n, pool: {name: n}, devices: [\
    {name: a, attributes: {model: {string: Big}, cuda: {version: 12.4.0}}, capacity: {memory: {value: 80Gi}}}, \
    {name: b, attributes: {model: {string: Small}, cuda: {version: 9.0.0}}, capacity: {memory: {value: 16Gi}}}]}";

fn request(expression: &str) -> String {
    format!(
        "{{name: r, exactly: {{deviceClassName: gpu.example.com, selectors: [{{cel: {{expression: \"{expression}\"}}}}]}}}}"
    )
}

/// A group of `size` nodes, and pods whose claim has these requests.
fn claiming(size: u32, replicas: u32, requests: &str) -> Folder {
    let object = |kind: &str, spec: &str| resource("resource.k8s.io/v1", kind, spec);
    let class = object("DeviceClass", "{selectors: [{cel: {expression: \"device.driver == 'gpu.example.com'\"}}]}");
    let pod = format!("{{resourceClaims: [{{name: gpu, resourceClaimTemplateName: app}}], {MAIN}}}");
    let mut objects = class.replace("name: app", "name: gpu.example.com")
        + &object("ResourceClaimTemplate", &format!("{{spec: {{devices: {{requests: [{requests}]}}}}}}"))
        + &resource("apps/v1", "Deployment", &format!("{{replicas: {replicas}, template: {{spec: {pod}}}}}"));
    if size > 0 {
        objects += &(object("ResourceSlice", SLICE) + NODE);
    }
    let group = format!("kind: NodeGroup\nname: gpu\ninstanceType: g4dn.12xlarge\nzones: [us-east-1a]\nmin: {size}\n");
    Folder::with(&[("groups.yaml", &format!("{GENERAL}{group}")), ("app.yaml", &objects)])
}

fn size_after_simulating(folder: &Folder) -> Value {
    row(&folder.json("simulate", &[])["groups"], "gpu")["size"].clone()
}

#[test]
fn an_empty_group_never_grows_for_a_claim() {
    let folder = claiming(0, 1, &request("true"));
    assert_eq!(brief(&folder), ["error no-scale-up default/app"]);
    assert!(problems(&folder)[0]["fix"]["summary"].as_str().unwrap().contains("a minimum size of 1"));
    folder.write("groups.yaml", "kind: NodeGroup\nname: gpu\ninstanceType: g4dn.12xlarge\nzones: [us-east-1a]\n");
    assert_eq!(size_after_simulating(&folder), 0);
    assert_eq!(folder.json("check", &["--ca-version", "1.34"])["gaps"][0]["cause"], "resource-claims");
}

#[test]
fn a_copied_node_brings_its_devices() {
    assert_eq!(size_after_simulating(&claiming(1, 5, &request("true"))), 3);
    assert_eq!(
        size_after_simulating(&claiming(1, 5, &request("device.attributes['gpu.example.com'].model == 'Big'"))),
        5
    );
    assert_eq!(brief(&claiming(1, 21, &request("true"))), ["warning exceeds-max-size default/app"]);
}

#[test]
fn selectors_and_counts_decide() {
    let big = request("device.capacity['gpu.example.com'].memory.compareTo(quantity('40Gi')) >= 0");
    for (requests, fits) in [
        (big.clone(), json!(true)),
        (format!("{big}, {big}"), json!(false)),
        // The first request must give up the device that it would take first.
        (format!("{}, {big}", request("true")), json!(true)),
        (request("device.attributes['gpu.example.com'].model.lowerAscii().matches('^sm')"), json!(true)),
        (request("device.attributes['gpu.example.com'].cuda.isGreaterThan(semver('12.10.0'))"), json!(false)),
        (request("has(device.attributes['other.example.com'].model)"), json!(false)),
        ("{name: r, deviceClassName: gpu.example.com, count: 3}".to_owned(), json!(false)),
        ("{name: r, exactly: {deviceClassName: gpu.example.com, allocationMode: All}}".to_owned(), json!(true)),
        (request("noSuchFunction(device)"), json!(null)),
        (request("device.driver =="), json!(null)),
        ("{name: r, firstAvailable: [{name: s, deviceClassName: gpu.example.com}]}".to_owned(), json!(null)),
    ] {
        let report = claiming(1, 1, &requests).json("explain", &[]);
        assert_eq!(row(&report["pods"][0]["nodes"], "n")["fits"], fits, "{requests}");
        assert_eq!(report["gaps"].to_string().contains("device-feature"), fits.is_null(), "{requests}");
    }
}

#[test]
fn pods_that_share_a_claim_share_its_node() {
    let folder = claiming(1, 5, &request("true"));
    let template = std::fs::read_to_string(format!("{}/app.yaml", folder.path())).unwrap();
    let shared = template
        .replace("resourceClaimTemplateName", "resourceClaimName")
        .replace("kind: ResourceClaimTemplate", "kind: ResourceClaim")
        .replace("{spec: {devices:", "{devices:")
        .replace("}}]}}]}}}", "}}]}}]}}");
    folder.write("app.yaml", &shared);
    assert_eq!(size_after_simulating(&folder), 1);
    assert!(brief(&folder).is_empty());

    // Two of these fill the node, and no other node can have the claim.
    folder.write("app.yaml", shared.replace("cpu: 1}", "cpu: 20}"));
    let report = folder.json("simulate", &[]);
    assert_eq!(row(&report["groups"], "gpu")["size"], 1);
    assert!(report.to_string().contains("ResourceClaim default/app is allocated on node n"), "{report}");
}

#[test]
fn a_class_lends_its_devices_to_an_extended_resource() {
    let requesting = |name: &str, size: u32| {
        let folder = claiming(size, 5, &request("true"));
        let text = std::fs::read_to_string(format!("{}/app.yaml", folder.path())).unwrap();
        let text = text
            .replace("resourceClaims: [{name: gpu, resourceClaimTemplateName: app}], ", "")
            .replace("{cpu: 1}", &format!("{{{name}: 1}}"))
            .replace("spec: {selectors:", "spec: {extendedResourceName: example.com/card, selectors:");
        folder.write("app.yaml", text);
        folder
    };
    for name in ["example.com/card", "deviceclass.resource.kubernetes.io/gpu.example.com"] {
        let folder = requesting(name, 1);
        assert!(brief(&folder).is_empty(), "{name}: {:?}", brief(&folder));
        assert_eq!(size_after_simulating(&folder), 3, "{name}");
        assert_eq!(row(&folder.json("simulate", &["--ca-version", "1.35"])["groups"], "gpu")["size"], 1, "{name}");
    }
    let empty = requesting("example.com/card", 0);
    empty.write("groups.yaml", "kind: NodeGroup\nname: gpu\ninstanceType: g4dn.12xlarge\nzones: [us-east-1a]\n");
    assert_eq!(brief(&empty), ["error no-scale-up default/app"]);
}
