//! The rules of docs/architecture.md that the compiler does not keep.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

/// Each source file's top-level module, path and text, less its tests.
fn sources() -> Vec<(String, String, String)> {
    let paths = ignore::Walk::new("src").map(|entry| entry.unwrap().into_path());
    let in_modules = paths.filter(|path| path.components().count() > 2 && !path.ends_with("tests.rs"));
    let read = |path: std::path::PathBuf| {
        let text =
            std::fs::read_to_string(&path).unwrap().split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        (path.iter().nth(1).unwrap().to_str().unwrap().to_owned(), path.display().to_string(), text)
    };
    in_modules.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).map(read).collect()
}

#[test]
fn a_module_imports_only_from_those_above_it() {
    let lib = std::fs::read_to_string("src/lib.rs").unwrap();
    let rank = |module: &str| lib.find(&format!("mod {module};")).unwrap_or_else(|| panic!("no module {module}"));
    let (import, sources) = (Regex::new(r"\bcrate::(\w+)").unwrap(), sources());
    assert!(sources.len() > 100);
    for (module, path, text) in &sources {
        for used in import.captures_iter(text) {
            assert!(rank(&used[1]) <= rank(module), "{path} imports from {}", &used[1]);
        }
    }
}

#[test]
fn only_source_and_cli_touch_files_and_nothing_opens_a_connection() {
    for (module, path, text) in sources() {
        assert!(!text.contains("std::fs") || ["source", "cli"].contains(&&*module), "{path}");
        assert!(!text.contains("std::net"), "{path}");
        assert!(!text.contains("std::process") || path == "src/cli/checkout/render.rs", "{path}");
    }
}

/// Providers, their readers and their fix writers. The model holds their data.
const KNOWS_CLOUDS: [&str; 4] = ["src/provider/", "src/input/groups/", "src/check/fixes/", "src/model/group/"];

#[test]
fn nothing_else_asks_which_cloud_a_group_is_in() {
    let asks = [
        r"\b(Cloud|Provider)::[A-Z{*]",
        r"\bFormat::(AwsCli|AzCli|Terraform|Eksctl|Kops|ClusterApi|Gcloud)",
        r"\bprovider::(aws|gke|azure|cluster_api)\b",
        r"\bis_(on_)?(asg|aws|eks|gke|aks|azure)\b",
        r"\.managed\b",
        r"\b(AWS|EKS|GKE|AKS|AZURE)_[A-Z]",
    ];
    let asks = Regex::new(&asks.join("|")).unwrap();
    for (_, path, text) in sources() {
        if !KNOWS_CLOUDS.iter().any(|folder| path.starts_with(folder)) {
            assert_eq!(asks.find(&text).map(|found| found.as_str()), None, "{path} should ask the CloudProvider");
        }
    }
}

#[test]
fn no_provider_imports_another() {
    let import = Regex::new(r"\b(aws|gke|azure|cluster_api)::").unwrap();
    for (_, path, text) in sources() {
        let Some((own, _)) = path.strip_prefix("src/provider/").and_then(|rest| rest.split_once('/')) else { continue };
        for used in import.captures_iter(&text) {
            assert_eq!(&used[1], own, "{path}");
        }
    }
}

/// The modules of a folder that each uses. A name counts as the module's that defines it, and `mod` stands for the
/// folder's own file.
fn imports_within(folder: &str) -> BTreeMap<String, BTreeSet<String>> {
    let definition = Regex::new(r"(?m)^(?:pub\S* )?(?:struct|enum|trait|fn|const|static|type) (\w+)").unwrap();
    let absolute = folder.replacen("src", "crate", 1).replace('/', "::");
    let mut files = Vec::new();
    for (_, path, text) in sources() {
        let Some(rest) = path.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/')) else { continue };
        let module = rest.split(['/', '.']).next().unwrap().to_owned();
        let is_child = rest == format!("{module}.rs") || rest == format!("{module}/mod.rs");
        files.push((module, is_child, text));
    }
    let mut homes: BTreeMap<&str, &str> = BTreeMap::new();
    for (module, _, text) in files.iter().filter(|(_, is_child, _)| *is_child) {
        homes.extend(definition.captures_iter(text).map(|found| (found.get(1).unwrap().as_str(), &**module)));
    }
    homes.extend(files.iter().map(|(module, ..)| (&**module, &**module)));
    let path = Regex::new(&format!(r"\b(super|{absolute})::(\w+|\{{[^;]*\}})")).unwrap();
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (module, is_child, text) in files.iter().filter(|(module, ..)| module != "mod") {
        let used = imports.entry(module.clone()).or_default();
        for found in path.captures_iter(text).filter(|found| *is_child || &found[1] != "super") {
            let names = found[2].split(|c: char| !c.is_alphanumeric() && c != '_');
            used.extend(names.filter_map(|name| homes.get(name)).map(|home| home.to_string()));
        }
        used.remove(module);
    }
    imports
}

#[test]
fn no_modules_of_these_folders_import_each_other() {
    let providers = ["", "/aws", "/azure", "/cluster_api", "/gke"].map(|own| format!("src/provider{own}"));
    let others =
        ["analysis", "check", "check/fixes", "check/fixes/source/terraform", "check/rules", "eviction/descheduler"];
    for folder in providers.into_iter().chain(others.map(|own| format!("src/{own}"))) {
        let mut left = imports_within(&folder);
        assert!(left.values().any(|used| !used.is_empty()), "{folder}");
        while let Some(leaf) = left.iter().find(|(_, used)| used.is_empty()).map(|(name, _)| name.clone()) {
            left.remove(&leaf);
            for used in left.values_mut() {
                used.remove(&leaf);
            }
        }
        assert!(left.is_empty(), "{folder} has a circle among {left:?}");
    }
}
