//! HCL: `tag` blocks, `aws_autoscaling_group_tag` resources, or arguments of terraform-aws-modules/eks.

use super::quote::hcl;
use super::{Plan, Steps, Syntax};
use crate::model::group::{EksModule, Format, NodeGroup};
use crate::source::Sym;

pub(super) fn steps(group: &NodeGroup, plan: &Plan) -> Steps {
    let is_managed = group.managed.is_some() || group.tag("eks:nodegroup-name").is_some();
    let module = if let Format::TerraformEksModule(module) = group.format { Some(module) } else { None };
    let home = match (module, group.address) {
        (Some(EksModule { call, key: Some(key) }), _) => {
            format!("{call}, in {}_managed_node_groups[{}]", if is_managed { "eks" } else { "self" }, hcl(&key))
        }
        (Some(EksModule { call, key: None }), _) => call.to_string(),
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
        max => arguments.extend(max.map(|max| format!("max_size = {max}"))),
    }
    if plan.suspends_rebalance {
        steps.words.push(format!("add \"AZRebalance\" to the suspended_processes of {home}"));
    }
    match is_managed {
        true => arguments.extend(map("labels", &plan.labels)),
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
        let beside = module.map(|module| module.call).or(group.address);
        steps.words.push(beside.map_or_else(|| "add".to_owned(), |address| format!("add beside {address}")));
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

fn tag_resource(group: &NodeGroup, module: Option<EksModule>, key: Sym, value: Sym) -> String {
    format!(
        "resource \"aws_autoscaling_group_tag\" \"{}\" {{\n  autoscaling_group_name = {}\n{}\n}}",
        tag_resource_name(group, module, key),
        asg_name(group, module),
        tag_block(key, value, "  ")
    )
}

/// An expression for the name of a managed group's ASG.
pub(super) fn asg_name(group: &NodeGroup, module: Option<EksModule>) -> String {
    const NAMES: &str = "node_group_autoscaling_group_names[0]";
    match (module, group.address) {
        (Some(EksModule { call, key: Some(key) }), _) => {
            format!("{}.eks_managed_node_groups[{}].{NAMES}", local(&call, "module."), hcl(&key))
        }
        (Some(EksModule { call, key: None }), _) => format!("{}.{NAMES}", local(&call, "module.")),
        (None, Some(address)) if group.format == Format::TerraformNodeGroup => {
            format!("{}.resources[0].autoscaling_groups[0].name", local(&address, "aws_eks_node_group."))
        }
        (None, _) => hcl(&group.cloud_name()),
    }
}

pub(super) fn tag_resource_name(group: &NodeGroup, module: Option<EksModule>, key: Sym) -> String {
    let own =
        module.and_then(|module| module.key).or(group.managed.as_ref().and_then(|managed| managed.name.non_empty()));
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
