//! Files in languages that are not read, and that would make workloads or node groups.

use std::path::Path;

use rustc_hash::FxHashMap;

use crate::model::gap::{Cause, Gap, Subject};
use crate::source::{Files, glance};

/// User data has a `kind` too, and may speak of its group in other ways.
const GROUP_KINDS: &[&str] =
    &["kind: ClusterConfig", "kind: InstanceGroup", "kind: MachineDeployment", "kind: MachinePool", "kind: NodeGroup"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    /// A manifest with directives in it, or inside a pipeline.
    Template,
    Configuration,
    Bicep,
    TerragruntStack,
    /// A general one, which counts only in a project of Pulumi or a CDK.
    Program,
}

impl Language {
    fn of(path: &Path) -> Option<Self> {
        if path.ends_with("terragrunt.stack.hcl") {
            return Some(Self::TerragruntStack);
        }
        if path.file_name()?.to_str()?.starts_with("Jenkinsfile") {
            return Some(Self::Template);
        }
        match path.extension()?.to_str()? {
            "in" | "envsubst" | "groovy" => Some(Self::Template),
            "j2" | "jinja" | "jinja2" | "tpl" | "tftpl" | "tmpl" | "gotmpl" | "template" | "erb" => {
                Some(Self::Template)
            }
            "jsonnet" | "libsonnet" | "cue" | "dhall" | "pkl" => Some(Self::Configuration),
            "bicep" => Some(Self::Bicep),
            "ts" | "js" | "py" | "go" | "java" | "cs" => Some(Self::Program),
            _ => None,
        }
    }

    fn cause(self, text: &str) -> Option<Cause> {
        let has = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
        match self {
            Self::Template if !has(&["kind:", "\"kind\""]) => None,
            Self::Template if has(GROUP_KINDS) => Some(Cause::TemplateOfGroups),
            Self::Template => has(&["containers:", "\"containers\"", "nodeSelector"]).then_some(Cause::Template),
            Self::TerragruntStack => has(&["eks", "gke", "aks", "k8s", "node"]).then_some(Cause::UnitSource),
            Self::Bicep => has(&["Microsoft.ContainerService/managedClusters"]).then_some(Cause::UnreadGroups),
            Self::Program if has(&["NodeGroup", "Nodegroup", "nodegroup", "NodePool", "AgentPool"]) => {
                Some(Cause::UnreadGroups)
            }
            Self::Configuration | Self::Program => {
                has(&["containers", "Containers", "odeSelector", "node_selector"]).then_some(Cause::Template)
            }
        }
    }
}

pub fn gaps(files: &Files) -> Vec<Gap> {
    let (mut gaps, mut counts) = (Vec::new(), FxHashMap::<(&Path, bool), bool>::default());
    for path in files.in_other_formats() {
        let Some((language, folder)) = Language::of(path).zip(path.parent()) else { continue };
        let is_under = |names: &[&str]| folder.ancestors().any(|it| names.iter().any(|name| it.join(name).is_file()));
        let is_program = language == Language::Program;
        // A chart is listed or rendered as a whole.
        let does_count = *counts.entry((folder, is_program)).or_insert_with(|| match is_program {
            true => is_under(&["Pulumi.yaml", "cdk.json", "cdk8s.yaml", "cdktf.json"]),
            false => !is_under(&["Chart.yaml"]),
        });
        if does_count
            && !files.has_read(path)
            && let Some(cause) = language.cause(&glance(path))
        {
            gaps.push(Gap::new(cause, Subject::File(path.display().to_string().into())));
        }
    }
    gaps
}
