//! `discovery-matches-nothing`

use super::{Rule, Scope, shared};
use crate::check::{Finding, Severity};
use crate::judge::Judge;
use crate::judge::group::GroupNodes;
use crate::model::group::Tag;
use crate::source::{Sym, did_you_mean};

pub static RULE: Rule = Rule {
    id: "discovery-matches-nothing",
    severity: Severity::Error,
    summary: "The autoscaler's discovery flag matches none of the groups",
    help: "Nothing then scales, and the fault is more likely in the one flag than in every group: a misspelt tag, or \
        another cluster's name. This takes the place of not-discovered and no-scale-up for those groups.",
    example: r#"
 kind: NodeGroup
 name: general
 instanceType: m5.large
 min: 1
 tags: {k8s.io/cluster-autoscaler/enabled: "true", k8s.io/cluster-autoscaler/prod: owned}
 ---
 kind: Deployment
 metadata: {name: cluster-autoscaler}
 spec:
   template:
     spec:
       containers:
       - name: main
         image: cluster-autoscaler:v1.33.0
         args:
-        - --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/prdo
+        - --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/prod
"#,
    flags: &[],
    scope: Scope::Cluster(|judge| Vec::from_iter(check(judge))),
};

fn candidates(judge: &Judge) -> impl Iterator<Item = &GroupNodes> {
    judge.groups.values().iter().filter(|group| group.is_kubernetes && group.definition().exclusion.is_none())
}

/// A key of the flag that no group has, with the tag that was probably meant.
fn meant(judge: &Judge) -> Option<(Sym, &Tag)> {
    let wanted = &judge.world.settings.discovery.tags;
    let tags = || candidates(judge).flat_map(|group| &group.definition().tags);
    let others = || tags().filter(|tag| wanted.iter().all(|(key, _)| *key != tag.key));
    wanted.iter().filter(|(key, _)| tags().all(|tag| tag.key != *key)).find_map(|(key, _)| {
        let folder = |key: Sym| key.as_str().rsplit_once('/').map(|(folder, _)| folder);
        let near = did_you_mean(key, others().map(|tag| tag.key.as_str()));
        // The tag for a cluster's name has that name as its last part.
        let is_rival = |tag: &&Tag| folder(*key).is_some() && folder(tag.key) == folder(*key) && tag.value == "owned";
        let is_for_cluster = !key.ends_with("/enabled");
        let found = others()
            .find(|tag| Some(tag.key.as_str()) == near)
            .or_else(|| others().find(|tag| is_for_cluster && is_rival(tag)));
        Some((*key, found?))
    })
}

/// One group that simply lacks the tags is for `not-discovered`.
pub(super) fn applies(judge: &Judge) -> bool {
    !judge.world.settings.discovery.tags.is_empty()
        && candidates(judge).all(|group| !group.discovered)
        && (candidates(judge).count() > 1 || meant(judge).is_some())
}

fn check(judge: &Judge) -> Option<Finding> {
    if !applies(judge) {
        return None;
    }
    let (first, flag) = (candidates(judge).next()?, judge.facts.flag_origin("--node-group-auto-discovery"));
    let why =
        format!("group \"{}\" is not discovered: {}", first.label, first.why_not_discovered(&judge.world.settings));
    let finding =
        Finding::new(&RULE, &flag, "--node-group-auto-discovery matches no group, so nothing scales".to_owned())
            .because(why, [flag.clone(), first.definition().origin.clone()]);
    let finding = match meant(judge) {
        Some((key, tag)) => finding
            .because(format!("no group has {key}, and this one has {}", tag.key), [tag.origin.clone()])
            .advise(format!("in the flag, write {} for {key}", tag.key)),
        None => finding.advise("make the flag name tags that the groups have, or tag the groups that are to scale"),
    };
    Some(finding.costing(shared::COST_OF_DISCOVERY))
}
