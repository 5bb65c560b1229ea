//! `malformed-tag`

use super::{Rule, Scope};
use crate::check::drift::corrected;
use crate::check::edit::{GroupEdit, Proposal};
use crate::check::malformed::{fault, meant};
use crate::check::{Finding, Severity};
use crate::judge::Judge;
use crate::judge::group::GroupNodes;
use crate::model::group::Tag;
use crate::model::resources::Resource;
use crate::model::words::counted;
use crate::provider::tags::{Meaning, OnTemplate};

pub static RULE: Rule = Rule {
    id: "malformed-tag",
    severity: Severity::Error,
    summary: "The autoscaler drops or garbles a tag",
    help: "The autoscaler validates nothing and logs nothing. A taint's value must end in :NoSchedule, :NoExecute or \
        :PreferNoSchedule; a quantity is 100Gi, not 100GB; keys are case-sensitive and are not trimmed. It is a \
        warning if eksctl wrote the tag, or if the managed group supplies the same fact.",
    example: r#"
 kind: NodeGroup
 name: db
 instanceType: m5.large
 taints: [dedicated=db:NoSchedule]
-tags: {taint/dedicated: "db:NO_SCHEDULE"}
+tags: {taint/dedicated: "db:NoSchedule"}
"#,
    flags: &[],
    scope: Scope::Group(check),
};

fn check(_: &Judge, group: &GroupNodes) -> Option<Finding> {
    let faulty: Vec<(&Tag, String)> =
        group.definition().tags.iter().filter_map(|tag| Some((tag, fault(group, tag)?))).collect();
    let said = format!("has {} that the autoscaler cannot read", counted(faulty.len(), "tag"));
    let mut finding = Finding::on_group(&RULE, group, said);
    let excuses: Vec<Option<&str>> = faulty.iter().map(|(tag, _)| excuse(group, tag)).collect();
    if let Some(excuse) = *excuses.iter().min()? {
        finding = finding.at_most(Severity::Warning).note(excuse.to_owned());
    }
    for (tag, fault) in &faulty {
        finding = finding
            .because(format!("\"{}\" = \"{}\": {fault}", tag.key, tag.value), [tag.origin.clone()])
            .about(tag.key);
    }
    if faulty.iter().any(|(tag, _)| matches!(corrected(group, tag)[..], [GroupEdit::RemoveTag { .. }])) {
        finding = finding
            .note("the fix removes a tag if real nodes would not back it, or if its meaning is unclear".to_owned());
    }
    Some(finding.propose(Proposal::group(group.id, faulty.iter().flat_map(|(tag, _)| corrected(group, tag)))))
}

/// Why the tag is not the user's error, or does no harm.
fn excuse(group: &GroupNodes, tag: &Tag) -> Option<&'static str> {
    let syntax = group.provider().tags();
    let template = group.from_tags.as_ref().map(|template| &template.node);
    let is_supplied = template.is_some_and(|node| match meant(group, tag) {
        Some(Meaning::Label(key, value)) => node.labels.get(key) == Some(value),
        Some(Meaning::Taint(taint)) => node.taints.contains(&taint),
        Some(Meaning::Resource(resource, _)) => {
            resource == Resource::EphemeralStorage && node.capacity.get(resource) > 0
        }
        _ => false,
    });
    let is_about_node = syntax
        .intended(&tag.key)
        .is_some_and(|(section, _)| section.starts_with("label") || section.starts_with("taint"));
    let otherwise = if is_supplied && group.provider().reads_pool(group.definition()) {
        OnTemplate::Yes
    } else if is_about_node && template.is_some_and(|node| node.doubts.taints) {
        OnTemplate::Maybe
    } else {
        OnTemplate::No
    };
    syntax.excuse(group.definition(), tag, otherwise)
}
