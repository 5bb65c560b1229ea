//! Modules that are published elsewhere and not downloaded: our descriptions of some, and which others matter.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use crate::hcl::{self, Module};
use crate::source::{File, Sym};

const EKS_LAUNCH: &str = include_str!("described/eks_launch.tf");
const LABEL: &str = include_str!("described/cloudposse_label.tf");

/// Stands for "the newest" in a version.
const NEWEST: u32 = 999;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Description {
    Eks,
    EksManaged,
    EksSelfManaged,
    EksV17,
    EksV17Managed,
    Vpc,
    CloudposseLabel,
    CloudposseNodeGroup,
}

/// A major and a minor version.
pub type Release = (u32, u32);

impl Description {
    /// For a call's `source` and `version`. Where the version is left open, the arguments tell which was meant.
    pub fn of(source: &str, version: Option<&str>, has_argument: &dyn Fn(&str) -> bool) -> Option<(Self, Release)> {
        static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
            let repository = r"terraform-(?:aws|null)-(?<repository>[a-z-]+)(?:\.git)?";
            let registry = r"(?<name>[a-z-]+)/(?:aws|null)";
            let pattern = format!(
                r"(?:^|[/:])(?<owner>terraform-aws-modules|cloudposse)/(?:{repository}|{registry})/*(?:modules/(?<inner>[a-z-]+)/?)?(?:\?.*?(?:ref|version)=(?:tags/)?(?<tag>[^&]*).*)?$"
            );
            Regex::new(&pattern).expect("the pattern is valid")
        });
        let found = ADDRESS.captures(source)?;
        let part = |name: &str| found.name(name).map(|it| it.as_str());
        // A branch or a commit does not tell its version.
        let tag = part("tag").filter(|tag| tag.contains('.') || (tag.len() < 4 && tag.starts_with('v')));
        let constraint = version.or(tag).unwrap_or_default();
        let newest = |majors: &[u32]| majors.iter().find_map(|major| newest_admitted(constraint, *major));
        let has_any = |names: &[&str]| names.iter().any(|name| has_argument(name));
        let majors = |older: &[&str]| if has_any(older) { [20, 19, 18, 21] } else { [21, 20, 19, 18] };
        match (&found["owner"], part("repository").or(part("name"))?, part("inner")) {
            ("terraform-aws-modules", "eks", None) => {
                let is_old = has_any(&["subnets", "node_groups", "worker_groups", "worker_groups_launch_template"]);
                match (newest(&majors(&["cluster_name", "cluster_version"])), newest(&[17])) {
                    (Some(release), old) if !is_old || old.is_none() => Some((Self::Eks, release)),
                    (_, old) => Some((Self::EksV17, old?)),
                }
            }
            ("terraform-aws-modules", "eks", Some(inner)) => {
                Some((Self::inner(inner)?, newest(&majors(&["cluster_version"]))?))
            }
            ("terraform-aws-modules", "vpc", None) => Some((Self::Vpc, (0, 0))),
            ("cloudposse", "label", None) => Some((Self::CloudposseLabel, (0, 0))),
            ("cloudposse", "eks-node-group", None) => Some((Self::CloudposseNodeGroup, newest(&[3])?)),
            _ => None,
        }
    }

    /// For a `source` inside a description.
    pub fn inner(source: &str) -> Option<Self> {
        match source {
            "eks-managed-node-group" => Some(Self::EksManaged),
            "self-managed-node-group" => Some(Self::EksSelfManaged),
            "node_groups" => Some(Self::EksV17Managed),
            _ => None,
        }
    }

    /// Without a release, the call passes `major` and `minor`.
    pub fn module(self, release: Option<Release>) -> Module {
        let texts: &[&str] = match self {
            Self::Eks => &[include_str!("described/eks.tf")],
            Self::EksManaged => &[EKS_LAUNCH, include_str!("described/eks_managed.tf")],
            Self::EksSelfManaged => &[EKS_LAUNCH, include_str!("described/eks_self_managed.tf")],
            Self::EksV17 => &[include_str!("described/eks_v17.tf")],
            Self::EksV17Managed => &[include_str!("described/eks_v17_managed.tf")],
            Self::Vpc => &[include_str!("described/vpc.tf")],
            Self::CloudposseLabel => &[LABEL],
            Self::CloudposseNodeGroup => &[LABEL, include_str!("described/cloudposse_node_group.tf")],
        };
        let mut module = Module::new(PathBuf::new());
        module.is_description = true;
        if let Some((major, minor)) = release {
            module.constants = vec![("major".into(), major.into()), ("minor".into(), minor.into())];
        }
        for text in texts {
            module.add(&hcl::parse_file(&File::new("", *text)).expect("our descriptions are valid"));
        }
        module
    }
}

/// The newest release of a major version that a constraint such as `>= 20.1, < 21` admits.
fn newest_admitted(constraint: &str, major: u32) -> Option<Release> {
    let conditions: Vec<_> = constraint.split(',').filter_map(condition).collect();
    let named = conditions.iter().filter_map(|(_, numbers)| numbers.get(1).copied());
    let mut minors: Vec<u32> = named.flat_map(|minor| [minor, minor.saturating_sub(1)]).chain([0, NEWEST]).collect();
    minors.sort_unstable();
    let admits = |minor: &u32| {
        conditions.iter().all(|(operator, numbers)| {
            let (own, bound) = ((major, *minor), (numbers[0], numbers.get(1).copied().unwrap_or(0)));
            match *operator {
                ">=" | ">" => own >= bound,
                "<" if numbers.get(2).is_none_or(|patch| *patch == 0) => own < bound,
                "<" | "<=" => own <= bound,
                "!=" => true,
                "~>" if numbers.len() < 3 => major == bound.0 && own >= bound,
                _ => own == bound,
            }
        })
    };
    minors.into_iter().rfind(admits).map(|minor| (major, minor))
}

fn condition(text: &str) -> Option<(&str, Vec<u32>)> {
    let (operator, version) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
    let numbers: Vec<u32> = version.trim().split(['.', '-']).map_while(|number| number.parse().ok()).collect();
    if numbers.is_empty() { None } else { Some((operator.trim_end_matches('v').trim(), numbers)) }
}

/// Whether a downloaded version is one that the call still asks for.
pub fn admits(constraint: &str, version: &str) -> bool {
    condition(version).is_none_or(|(_, numbers)| newest_admitted(constraint, numbers[0]).is_some())
}

/// Whether a module that we cannot see might make node groups, by its address and the names of its arguments.
pub fn could_hold_groups(source: &str, arguments: &[Sym]) -> bool {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            "iam|irsa|role|identity|addon|aws-auth|karpenter|fargate|helm|rds|aurora|redis|cache|ecs|msk|kafka|emr|search|documentdb|^auth$|ec2-instance|bastion|vpc|controller|driver|team|csi|add-on|ingress|dns|monitor|logging|-sa$|service.?account|[_-]data$|secret|postgres|application|permission|member",
            r"(^|[^a-z])(eks|gke|aks|asg|k8s|kops|workers?|nodes?)([^a-z]|$)|kubernetes|autoscal(e|ing)([^a-z]|$)|node.?(group|pool)",
            "node_?(group|pool)|worker|^(min|max)_(size|nodes)$|^(cluster|kubernetes|k8s|eks)_version$",
        ]
        .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let [other_purpose, address, argument] = &*PATTERNS;
    let source = source.split('?').next().unwrap_or_default().to_lowercase();
    let lists_groups = |name: &Sym| name.ends_with("node_groups") || name.ends_with("node_pools");
    arguments.iter().any(lists_groups)
        || (!other_purpose.is_match(own_name(&source))
            && (address.is_match(&source) || arguments.iter().any(|it| argument.is_match(it))))
}

/// The same, for one that might put workloads in the cluster.
pub fn could_install_workloads(source: &str, arguments: &[Sym]) -> bool {
    let source = source.split('?').next().unwrap_or_default().to_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| own_name(&source).contains(word));
    let is_about_pods = |name: &Sym| ["chart", "helm_config", "node_selector", "tolerations"].contains(&name.as_str());
    arguments.iter().any(is_about_pods) || (says(&["addon", "add-on", "helm"]) && !says(&["iam", "irsa", "role"]))
}

/// The part of an address that says what the module is for: not its host, its owner or its provider.
fn own_name(source: &str) -> &str {
    let is_general =
        |part: &&str| ["", ".", "aws", "google", "azurerm", "modules", "module", "terraform"].contains(part);
    source.rsplit('/').find(|part| !is_general(part)).unwrap_or_default().trim_end_matches(".git")
}
