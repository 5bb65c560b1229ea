//! `priority-pattern`

use super::{Rule, Scope};
use crate::check::words::listed;
use crate::check::{Finding, Severity};
use crate::judge::Judge;
use crate::model::group::NodeGroup;
use crate::provider;

pub static RULE: Rule = Rule {
    id: "priority-pattern",
    severity: Severity::Warning,
    summary: "The priority expander's ConfigMap does not do what it says",
    help: "Patterns are regular expressions that are matched against the name in the cloud, which on EKS is \
        eks-NAME-UUID and on AKS aks-POOL-12345678-vmss. A pattern that matches no group does \
        nothing, and a ConfigMap without a valid \
        \"priorities\" key is ignored as a whole.",
    example: r#"
 kind: NodeGroup
 name: eks-spot-1a2b
 instanceType: m5.large
 ---
 kind: ConfigMap
 metadata: {name: cluster-autoscaler-priority-expander}
 data:
-  priorities: "10: [^spot$]"
+  priorities: "10: [spot]"
"#,
    flags: &["--expander=priority"],
    scope: Scope::Cluster(check),
};

fn check(judge: &Judge) -> Vec<Finding> {
    let Some(priorities) = &judge.world.settings.priorities else { return Vec::new() };
    let (origin, finding) = (&priorities.origin, |message: String| Finding::new(&RULE, &priorities.origin, message));
    if priorities.patterns.is_empty() {
        let text = "it needs a key \"priorities\" that maps whole numbers to lists of regular expressions";
        return vec![
            finding("the priority expander ignores its ConfigMap".to_owned())
                .because(text, [origin.clone()])
                .advise("write it as in: priorities: \"10: [.*spot.*]\"")
                .costing("the priorities then decide which groups grow"),
        ];
    }
    let Some(names) = judge.own_groups().map(|group| names(group.definition())).collect::<Option<Vec<_>>>() else {
        return Vec::new();
    };
    let is_idle = |(_, pattern): &&(i64, regex::Regex)| !names.iter().flatten().any(|name| pattern.is_match(name));
    let idle: Vec<_> = priorities.patterns.iter().filter(is_idle).collect();
    if idle.is_empty() || names.is_empty() {
        return Vec::new();
    }
    let patterns = listed(idle.iter().map(|(_, pattern)| format!("\"{pattern}\"")));
    let noun = judge.own_groups().next().map_or("", |group| group.provider().group_noun());
    let mut finding = finding(format!("the priority pattern {patterns} matches no {noun} name"));
    for (priority, pattern) in idle {
        finding = finding
            .because(format!("no group gets priority {priority} from \"{pattern}\""), [origin.clone()])
            .about(pattern.as_str());
    }
    let finding = finding
        .advise("make the pattern match part of one of those names, or remove it")
        .costing("the groups that it then matches win scale-ups from those of a lower priority");
    vec![finding.note(format!("the {noun}s are named like {}", listed(names.iter().map(|names| &names[0]))))]
}

/// What the group may be called. None if the input cannot tell.
fn names(group: &NodeGroup) -> Option<Vec<String>> {
    match (group.asg_name, group.asg_name_prefix) {
        (None, Some(prefix)) => {
            Some(provider::of(group).name_endings().iter().map(|ending| format!("{prefix}{ending}")).collect())
        }
        (None, None) if group.address == Some(group.name) => None,
        _ => Some(vec![group.cloud_name().to_string()]),
    }
}
