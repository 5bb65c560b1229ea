//! HCL: `tag` blocks, `aws_autoscaling_group_tag` resources, or arguments of terraform-aws-modules/eks.

use std::sync::LazyLock;

use regex::Regex;

use super::quote::hcl;
use super::{Plan, Steps, Syntax};
use crate::model::group::{EksModule, Format, NodeGroup};
use crate::source::Sym;

/// Where terraform-aws-modules/eks makes a group.
#[derive(Clone, Copy)]
pub(super) struct Module {
    /// None where a Terragrunt unit applies the module itself.
    pub call: Option<Sym>,
    /// The group's key. None where the call is to a submodule.
    pub key: Option<Sym>,
    /// Its arguments and outputs have other names.
    pub is_v17: bool,
}

impl Module {
    pub fn of(group: &NodeGroup) -> Option<Self> {
        static INNER: LazyLock<Regex> = LazyLock::new(|| {
            let new = r#"(?:eks|self)_managed_node_group\["(?<new>[^"]+)"\]\.aws_\w+\.this\[0\]"#;
            let old = r#"node_groups\.aws_eks_node_group\.workers\["(?<old>[^"]+)"\]"#;
            Regex::new(&format!(r"^(?:(?<call>.+)\.)?module\.(?:{new}|{old})$")).expect("the pattern is valid")
        });
        if let Format::TerraformEksModule(EksModule { call, key }) = group.format {
            return Some(Self { call: Some(call), key, is_v17: false });
        }
        let found = INNER.captures(group.address?.as_str())?;
        let part = |name: &str| found.name(name).map(|part| Sym::new(part.as_str()));
        Some(Self { call: part("call"), key: part("new").or(part("old")), is_v17: part("old").is_some() })
    }

    /// The argument that lists the groups.
    pub fn groups(self, is_managed: bool) -> &'static str {
        match is_managed {
            _ if self.is_v17 => "node_groups",
            true => "eks_managed_node_groups",
            false => "self_managed_node_groups",
        }
    }
}

/// The arguments for a group's maximum size and its labels.
pub(super) fn argument_names(module: Option<Module>) -> (&'static str, &'static str) {
    if module.is_some_and(|module| module.is_v17) { ("max_capacity", "k8s_labels") } else { ("max_size", "labels") }
}

pub(super) fn steps(group: &NodeGroup, plan: &Plan) -> Steps {
    let is_managed = group.managed.is_some() || group.tag("eks:nodegroup-name").is_some();
    let module = Module::of(group);
    let (max_size, labels) = argument_names(module);
    let home = match (module, group.address) {
        (Some(module), _) => {
            let call = module.call.map_or("the unit's inputs", Sym::as_str);
            module.key.map_or(call.to_owned(), |key| format!("{call}, in {}[{}]", module.groups(is_managed), hcl(&key)))
        }
        (None, Some(address)) => address.to_string(),
        (None, None) => format!("the definition of \"{}\"", group.name),
    };
    let mut steps = Steps { words: plan.removals().collect(), syntax: Syntax::Hcl, lines: Vec::new() };
    let mut arguments = Vec::new();
    match plan.max {
        Some(max) if group.format == Format::TerraformGke => {
            steps.words.push(format!("raise the maximum node count of {home} to {max}"))
        }
        Some(max) if is_managed && module.is_none() => {
            steps.words.push(format!("set scaling_config.max_size = {max} in {home}"))
        }
        max => arguments.extend(max.map(|max| format!("{max_size} = {max}"))),
    }
    if plan.suspends_rebalance {
        steps.words.push(format!("add \"AZRebalance\" to the suspended_processes of {home}"));
    }
    match is_managed {
        true => arguments.extend(map(labels, &plan.labels)),
        false => steps.words.extend(plan.user_data_labels(group)),
    }
    match module {
        _ if is_managed => {}
        Some(_) => arguments.extend(map("autoscaling_group_tags", &plan.set)),
        None => arguments.extend(plan.set.iter().map(|(key, value)| tag_block(*key, *value, ""))),
    }
    if !arguments.is_empty() {
        let verb = if plan.max.is_some() { "set in" } else { plan.verb(group) };
        let is_one_of_many = module.is_none() && home.ends_with(']');
        let caution = if is_one_of_many { " (for this instance only)" } else { "" };
        steps.words.push(format!("{verb} {home}{caution}"));
        steps.lines = arguments;
    }
    if is_managed && !plan.set.is_empty() {
        let place = match module.map_or(group.address, |module| module.call) {
            Some(address) => format!(" beside {address}"),
            None if module.is_some() => " in a .tf file beside the unit's terragrunt.hcl".to_owned(),
            None => String::new(),
        };
        if !steps.lines.is_empty() {
            steps.lines.push(String::new());
        }
        steps.words.push(format!("add{}{place}", if steps.lines.is_empty() { "" } else { " the resource" }));
        steps.lines.extend(plan.set.iter().map(|(key, value)| tag_resource(group, module, *key, *value)));
    }
    steps
}

/// A plan does not show whether the argument is written, and a second one would be an error.
pub(super) fn map(name: &str, pairs: &[(Sym, Sym)]) -> Option<String> {
    let width = pairs.iter().map(|(key, _)| hcl(key).chars().count()).max()?;
    let lines: String = pairs.iter().map(|(key, value)| format!("{:width$} = {}\n", hcl(key), hcl(value))).collect();
    Some(format!("# in the map {name}; add that only if there is none:\n{}", lines.trim_end()))
}

fn tag_block(key: Sym, value: Sym, indent: &str) -> String {
    let lines = [
        "tag {".to_owned(),
        format!("  key                 = {}", hcl(&key)),
        format!("  value               = {}", hcl(&value)),
        "  propagate_at_launch = false".to_owned(),
        "}".to_owned(),
    ];
    lines.map(|line| format!("{indent}{line}")).join("\n")
}

fn tag_resource(group: &NodeGroup, module: Option<Module>, key: Sym, value: Sym) -> String {
    format!(
        "resource \"aws_autoscaling_group_tag\" \"{}\" {{\n  autoscaling_group_name = {}\n{}\n}}",
        tag_resource_name(group, module.and_then(|module| module.key), key),
        asg_name(group, module),
        tag_block(key, value, "  ")
    )
}

/// An expression for the name of a managed group's ASG.
pub(super) fn asg_name(group: &NodeGroup, module: Option<Module>) -> String {
    const OF_RESOURCE: &str = "resources[0].autoscaling_groups[0].name";
    const OF_MODULE: &str = "node_group_autoscaling_group_names[0]";
    let Some(Module { call, key, is_v17 }) = module else {
        return match group.address {
            Some(address) if group.format == Format::TerraformNodeGroup => {
                format!("{}.{OF_RESOURCE}", local(&address, "aws_eks_node_group."))
            }
            _ => hcl(super::name_in_cloud(group)),
        };
    };
    let index = key.map(|key| format!("[{}]", hcl(&key))).unwrap_or_default();
    match call.map(|call| local(call.as_str(), "module.")) {
        call if is_v17 => format!("{}.node_groups{index}.{OF_RESOURCE}", call.unwrap_or("module.node_groups")),
        Some(call) if key.is_some() => format!("{call}.eks_managed_node_groups{index}.{OF_MODULE}"),
        Some(call) => format!("{call}.{OF_MODULE}"),
        None => format!("module.eks_managed_node_group{index}.{OF_MODULE}"),
    }
}

/// `own` is what the user's source calls the group, if it has no name of its own there.
pub(super) fn tag_resource_name(group: &NodeGroup, own: Option<Sym>, key: Sym) -> String {
    let own = own.or(group.managed.as_ref().and_then(|managed| managed.name.non_empty()));
    let topic = key.rsplit_once("node-template/").map_or(&*key, |(_, rest)| rest);
    let name =
        format!("{}_{topic}", own.unwrap_or(group.name)).replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("_{name}") }
}

/// An address as its own module refers to it.
fn local<'a>(address: &'a str, start: &str) -> &'a str {
    let is_step = |at: &usize| {
        address[..*at].matches('"').count().is_multiple_of(2) && (*at == 0 || address[..*at].ends_with('.'))
    };
    &address[address.rmatch_indices(start).map(|(at, _)| at).find(is_step).unwrap_or(0)..]
}
