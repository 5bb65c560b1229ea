//! `aws` commands.

use super::quote::{json, shell};
use super::{Plan, Steps, Syntax, name_in_cloud};
use crate::model::group::NodeGroup;
use crate::source::Sym;

pub(super) fn steps(group: &NodeGroup, plan: &Plan) -> Steps {
    let is_unnamed = group.known_cloud_name().is_none();
    let asg = name_in_cloud(group);
    let (mut lines, mut words) = (Vec::new(), Vec::new());
    for (command, tags) in [
        ("delete-tags", plan.remove.iter().map(|key| tag(asg, *key, None)).collect::<Vec<_>>()),
        ("create-or-update-tags", plan.set.iter().map(|(key, value)| tag(asg, *key, Some(*value))).collect()),
    ] {
        lines.extend(tags.iter().map(|tag| format!("aws autoscaling {command} --tags \\\n  {}", shell(tag))));
    }
    let on_asg = format!("--auto-scaling-group-name {}", shell(asg));
    let cluster = group.tag("eks:cluster-name").and_then(|tag| tag.value.non_empty());
    let update = group.managed.as_ref().zip(cluster).map(|(managed, cluster)| {
        format!(
            "aws eks update-nodegroup-config --cluster-name {} --nodegroup-name {}",
            shell(&cluster),
            shell(&managed.name)
        )
    });
    lines.extend(plan.max.map(|max| match &update {
        Some(update) => format!("{update} --scaling-config maxSize={max}"),
        None => format!("aws autoscaling update-auto-scaling-group {on_asg} --max-size {max}"),
    }));
    if plan.suspends_rebalance {
        lines.push(format!("aws autoscaling suspend-processes {on_asg} --scaling-processes AZRebalance"));
    }
    match update {
        Some(update) if !plan.labels.is_empty() => {
            let pairs: Vec<String> =
                plan.labels.iter().map(|(key, value)| format!("{}:{}", json(key), json(value))).collect();
            lines.push(format!(
                "{update} --labels {}",
                shell(&format!("{{\"addOrUpdateLabels\":{{{}}}}}", pairs.join(",")))
            ));
        }
        _ => words.extend(plan.user_data_labels(group)),
    }
    if !lines.is_empty() {
        words.push(if is_unnamed { "run, with the ASG's name for ASG-NAME" } else { "run" }.to_owned());
    }
    Steps { words, syntax: Syntax::Shell, lines }
}

/// The CLI's shorthand, or JSON where a comma, a space or a quote would change its meaning.
fn tag(asg: &str, key: Sym, value: Option<Sym>) -> String {
    let mut fields = vec![("ResourceId", asg), ("ResourceType", "auto-scaling-group"), ("Key", key.as_str())];
    fields.extend(value.map(|value| ("Value", value.as_str())));
    let is_plain =
        |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c));
    if fields.iter().all(|(_, text)| is_plain(text)) {
        let pairs = fields.iter().map(|(name, text)| format!("{name}={text}"));
        return pairs.chain(value.map(|_| "PropagateAtLaunch=false".to_owned())).collect::<Vec<_>>().join(",");
    }
    let pairs = fields.iter().map(|(name, text)| format!("\"{name}\":{}", json(text)));
    format!(
        "[{{{}}}]",
        pairs.chain(value.map(|_| "\"PropagateAtLaunch\":false".to_owned())).collect::<Vec<_>>().join(",")
    )
}
