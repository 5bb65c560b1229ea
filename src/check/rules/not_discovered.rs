//! `not-discovered`

use super::{Rule, Scope, discovery_matches_nothing, shared};
use crate::autoscaler::Skip;
use crate::check::edit::GroupEdit;
use crate::check::{Finding, Severity, drift, fixes};
use crate::judge::Judge;
use crate::judge::group::GroupNodes;
use crate::model::group::{Exclusion, NodeGroup, Tag};
use crate::settings::Discovery;
use crate::source::Sym;

const TAG_PREFIX: &str = "k8s.io/cluster-autoscaler/";

pub static RULE: Rule = Rule {
    id: "not-discovered",
    severity: Severity::Warning,
    summary: "The autoscaler does not know of a group that looks meant to scale",
    help: "A group needs every tag of --node-group-auto-discovery, or a --nodes flag of its own. A group of fixed \
        size with no template tags, and one that is tagged for another cluster, are left alone. Where the input does not \
        show the autoscaler's flags, a group is reported if it has none of the discovery tags that the others have.",
    example: r#"
 kind: NodeGroup
 name: data
 instanceType: m5.large
 tags:
   k8s.io/cluster-autoscaler/enabled: "true"
+  k8s.io/cluster-autoscaler/prod: owned
"#,
    flags: &["--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/prod"],
    scope: Scope::Group(check),
};

fn check(judge: &Judge, group: &GroupNodes) -> Option<Finding> {
    let definition = group.definition();
    if let Some(why @ Exclusion::MinimumAlone) = definition.exclusion {
        let mut finding =
            Finding::on_group(&RULE, group, "has no maximum size, which stops the autoscaler for every group");
        finding.severity = Severity::Error;
        let advice = "give it a cluster-api-autoscaler-node-group-max-size annotation, or remove its minimum";
        return Some(
            finding
                .because(why.to_string(), [definition.origin.clone()])
                .advise(advice)
                .costing("with a maximum the autoscaler resizes the group, and with neither it leaves it alone"),
        );
    }
    let has_template_tags = definition.tags.iter().any(|tag| tag.key.contains(group.provider().tags().prefix()));
    if definition.exclusion.is_some() || (definition.min == definition.max && !has_template_tags) {
        return None;
    }
    if group.skip != Some(Skip::NotDiscovered) {
        return unlike_the_others(judge, group);
    }
    if discovery_matches_nothing::applies(judge) {
        return None;
    }
    let why = group.why_not_discovered(&judge.world.settings);
    let finding = Finding::on_group(&RULE, group, "is not discovered, so the autoscaler never scales it")
        .because(why, [definition.origin.clone()]);
    let edits = drift::discovery_tags(judge, group);
    Some(match edits.is_empty() {
        true => finding
            .advise(format!(
                "start the autoscaler with --nodes={}:{}:{}",
                definition.min,
                definition.max,
                fixes::name_in_cloud(definition)
            ))
            .costing(shared::COST_OF_DISCOVERY),
        false => shared::with_tag_fix(finding, judge, group, edits),
    })
}

/// The usual ones: `enabled`, and the cluster's name.
fn discovery_tags(group: &NodeGroup) -> Vec<&Tag> {
    group.tags.iter().filter(|tag| tag.key.strip_prefix(TAG_PREFIX).is_some_and(|rest| !rest.contains('/'))).collect()
}

/// With no flags every group counts, but the other groups' tags show how the autoscaler finds them.
fn unlike_the_others(judge: &Judge, group: &GroupNodes) -> Option<Finding> {
    let (definition, flags) = (group.definition(), &judge.world.settings.discovery);
    if !flags.tags.is_empty()
        || !flags.named.is_empty()
        || !flags.selectors.is_empty()
        || !discovery_tags(definition).is_empty()
    {
        return None;
    }
    let is_sibling = |other: &&GroupNodes| !other.definition().cluster.differs_from(definition.cluster);
    let sibling = judge.own_groups().filter(is_sibling).find(|other| !discovery_tags(other.definition()).is_empty())?;
    let tags = discovery_tags(sibling.definition());
    let likely = Discovery { tags: tags.iter().map(|tag| (tag.key, Sym::default())).collect(), ..Discovery::default() };
    if group.provider().discovers(definition, &likely) {
        return None;
    }
    let keys: Vec<&str> = tags.iter().map(|tag| tag.key.as_str()).collect();
    let finding = Finding::on_group(&RULE, group, "has no discovery tags, so the autoscaler may never scale it")
        .because(
            format!("it lacks {}, which group \"{}\" has", keys.join(" and "), sibling.label),
            [definition.origin.clone()],
        )
        .note("the input does not show the autoscaler's flags, so the group is still taken to scale".to_owned());
    if tags.iter().any(|tag| sibling.definition().has_unknown_part(tag)) {
        let advice = "give it those tags, with the expression for the cluster's name in the key that holds one";
        return Some(finding.advise(advice).costing(shared::COST_OF_DISCOVERY));
    }
    let edits = tags.iter().map(|tag| GroupEdit::SetTag { key: tag.key, value: tag.value });
    Some(shared::with_tag_fix(finding, judge, group, edits))
}
