//! The same property for Terraform, wherever the tags are written as a literal map, list or block.

use fastrand::Rng;
use serde_json::Value;

use super::terraform::{ENABLED, aks_pool, asg, block, dynamic};
use super::{found, text};
use crate::support::{Folder, column};

type Tags = Vec<(String, String)>;

/// Tags for nodes with `team=data`, `disk=ssd` and the taint `db`: each is right, wrong or missing, and one is stale.
fn any_tags(rng: &mut Rng) -> Tags {
    let mut tags = vec![("owner".to_owned(), "us".to_owned()), (ENABLED.to_owned(), "true".to_owned())];
    for (name, values) in [
        ("label/team", ["data", "web"]),
        ("label/disk", ["ssd", "ssd"]),
        ("taint/db", ["x:NoSchedule", "x:NO_SCHEDULE"]),
        ("label/stale", ["x", "y"]),
    ] {
        if let Some(value) = values.get(rng.usize(..4)) {
            tags.push((format!("k8s.io/cluster-autoscaler/node-template/{name}"), (*value).to_owned()));
        }
    }
    rng.shuffle(&mut tags);
    tags
}

/// On one line, or on one each with comments between them.
fn bracketed(rng: &mut Rng, [open, close]: [&str; 2], entries: &[String]) -> String {
    if rng.usize(..3) == 0 {
        return format!("{open} {} {close}", entries.join(", "));
    }
    let comma = if open == "[" || rng.bool() { "," } else { "" };
    let mut text = format!("{open}\n");
    for entry in entries {
        if rng.usize(..3) == 0 {
            text += &format!("    {} note {}\n", ["#", "//"][rng.usize(..2)], rng.u16(..));
        }
        text += &format!("    {entry}{comma}\n");
    }
    format!("{text}  {close}")
}

fn map(rng: &mut Rng, tags: &Tags) -> String {
    let equals = [" = ", " : ", "="][rng.usize(..3)];
    let entries: Vec<String> = tags.iter().map(|(key, value)| format!("\"{key}\"{equals}\"{value}\"")).collect();
    let map = bracketed(rng, ["{", "}"], &entries);
    if rng.usize(..4) == 0 { format!("merge({{ a = \"b\" }}, {map})") } else { map }
}

/// The texts of `main.tf` and `terraform.tfvars`.
fn any_source(rng: &mut Rng) -> [String; 2] {
    const FLAGS: &str = "team=data,disk=ssd --register-with-taints=db=x:NoSchedule";
    let tags = any_tags(rng);
    let from_map = |each: &str| asg(FLAGS, &dynamic(each, "tag.key", "tag.value"));
    let main = match rng.usize(..6) {
        0 => asg(FLAGS, &tags.iter().map(|(key, value)| block(key, value)).collect::<String>()),
        1 => format!("locals {{\n  tags = {}\n}}\n\n{}", map(rng, &tags), from_map("local.tags")),
        2 => {
            let entries: Vec<String> = tags.iter().map(|(key, value)| format!("\"{key}\" = \"{value}\"")).collect();
            let variables = format!("tags = {}\n", bracketed(rng, ["{", "}"], &entries));
            return [format!("variable \"tags\" {{}}\n\n{}", from_map("var.tags")), variables];
        }
        3 => {
            let items: Vec<String> =
                tags.iter().map(|(key, value)| format!("{{ key = \"{key}\", value = \"{value}\" }}")).collect();
            let group = asg(FLAGS, &dynamic("local.tags", "tag.value.key", "tag.value.value"));
            format!("locals {{\n  tags = {}\n}}\n\n{group}", bracketed(rng, ["[", "]"], &items))
        }
        4 => format!(
            "module \"eks\" {{\n  source = \"terraform-aws-modules/eks/aws\"\n  version = \"20.8.0\"\n  \
             cluster_name = \"c\"\n  self_managed_node_groups = {{\n  data = {{\n  min_size = 0\n  \
             instance_type = \"m5.large\"\n  bootstrap_extra_args = \"--kubelet-extra-args '--node-labels={FLAGS}'\"\n  \
             autoscaling_group_tags = {}\n  }}\n  }}\n}}\n",
            map(rng, &tags)
        ),
        _ => {
            let sizes = [("min".to_owned(), "0".to_owned()), ("max".to_owned(), "3".to_owned())];
            let tags = tags.into_iter().map(|(key, value)| (key.replace('/', "_"), value)).chain(sizes).collect();
            let nodes = "  node_labels = { team = \"data\", disk = \"ssd\" }\n  node_taints = [\"db=x:NoSchedule\"]\n";
            aks_pool(&format!("{nodes}  tags = {}\n", map(rng, &tags)))
        }
    };
    [main, String::new()]
}

/// Its comments, and its words outside template tags.
fn rest(text: &str) -> Vec<String> {
    let tag = r#"(?s)(tag )?\{\s*key\s*=\s*"[^"]*node-template[^}]*\}|"[^"\n]*node-template[^"]*"\s*[=:]\s*"[^"]*""#;
    let without = regex::Regex::new(tag).unwrap().replace_all(text, "").replace(['=', ','], " ");
    without.split_whitespace().map(str::to_owned).collect()
}

#[test]
fn fix_clears_the_tags_changes_nothing_else_and_is_then_done() {
    const NAMES: [&str; 2] = ["main.tf", "terraform.tfvars"];
    let (mut rng, mut cleared) = (Rng::with_seed(17), 0);
    for _ in 0..60 {
        let line_end = if rng.bool() { "\r\n" } else { "\n" };
        let old = any_source(&mut rng).map(|text| text.replace('\n', line_end));
        let folder = Folder::with(&[(NAMES[0], &old[0]), (NAMES[1], &old[1])]);
        let real_labels = || -> Value { column(&column(&folder.json("templates", &[])["groups"], "real"), "labels") };
        let (before, labels) = (folder.json("check", &[]), real_labels());
        folder.run("check", &["--fix"]);
        let new = NAMES.map(|name| text(&folder, name));

        assert_eq!(found(&folder.json("check", &[])), [""; 0], "{old:#?} became {new:#?}");
        cleared += found(&before).len();
        assert!(labels[0].is_object() && labels == real_labels(), "{labels}");
        for (old, new) in old.iter().zip(&new) {
            assert_eq!(rest(old), rest(new), "{old}\n{new}");
            assert_eq!(new.matches(line_end).count(), new.matches('\n').count());
            assert!(hcl_edit::parser::parse_body(new).is_ok(), "{new}");
        }
        folder.run("check", &["--fix"]);
        assert_eq!(NAMES.map(|name| text(&folder, name)), new);
    }
    assert!(cleared > 100, "only {cleared} findings were cleared");
}
