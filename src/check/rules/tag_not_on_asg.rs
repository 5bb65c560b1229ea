//! `tag-not-on-asg`

use super::{Rule, Scope, shared};
use crate::check::edit::GroupEdit;
use crate::check::{Finding, Severity, drift, malformed};
use crate::judge::Judge;
use crate::judge::group::GroupNodes;
use crate::model::group::{Tag, TagPlace, Unknown};
use crate::model::words::counted;
use crate::provider::tags::Meaning;

pub static RULE: Rule = Rule {
    id: "tag-not-on-asg",
    severity: Severity::Warning,
    summary: "An autoscaler tag is somewhere that the autoscaler does not look",
    help: "The autoscaler reads the tags of the ASG. Tags on an EKS managed group, on a launch template or in \
        Terraform's default_tags never reach it. It is a note where eks:DescribeNodegroup gives the template the \
        same fact.",
    example: r#"
 AutoScalingGroups:
   - AutoScalingGroupName: data
     MinSize: 0
     MaxSize: 5
     DesiredCapacity: 0
     AvailabilityZones: [us-east-1a]
     LaunchTemplate: {LaunchTemplateName: data, Version: "1"}
     Tags:
       - {Key: k8s.io/cluster-autoscaler/enabled, Value: "true"}
+      - {Key: k8s.io/cluster-autoscaler/node-template/label/team, Value: data}
 ---
 LaunchTemplateVersions:
   - LaunchTemplateName: data
     VersionNumber: 1
     LaunchTemplateData:
       InstanceType: m5.large
-      TagSpecifications:
-        - ResourceType: instance
-          Tags: [{Key: k8s.io/cluster-autoscaler/node-template/label/team, Value: data}]
"#,
    flags: &[],
    scope: Scope::Group(check),
};

fn check(judge: &Judge, group: &GroupNodes) -> Option<Finding> {
    let definition = group.definition();
    // The ASG's own tags may hold it too.
    if definition.stray_tags.is_empty()
        || (definition.is_unknown(Unknown::Tags) && !group.provider().reads_pool(definition))
    {
        return None;
    }
    let said = format!("has {} that its ASG does not", counted(definition.stray_tags.len(), "autoscaler tag"));
    let mut finding = Finding::on_group(&RULE, group, said);
    for (holder, tag) in &definition.stray_tags {
        let holder = match holder {
            TagPlace::ManagedGroup => "on the managed group",
            TagPlace::LaunchTemplate => "on the launch template",
            TagPlace::DefaultTags => "in the provider's default_tags",
        };
        finding = finding
            .because(format!("\"{}\" is {holder}, whose tags never reach the ASG", tag.key), [tag.origin.clone()])
            .about(tag.key);
    }
    if definition.stray_tags.iter().all(|(_, tag)| is_covered(group, tag)) {
        let note = "the template has the same facts, from eks:DescribeNodegroup or the instance type";
        finding = finding.at_most(Severity::Note).note(note.to_owned());
    }
    let edits = definition.stray_tags.iter().flat_map(|(_, tag)| match group.provider().tags().parse(tag) {
        _ if malformed::is_malformed(group, tag) => drift::corrected(group, tag),
        Meaning::Label(key, value) if drift::rules_out_label(group, key, value) => {
            vec![GroupEdit::RemoveTag { key: tag.key }]
        }
        Meaning::Taint(taint) if drift::rules_out_taint(group, taint) => vec![GroupEdit::RemoveTag { key: tag.key }],
        Meaning::Resource(resource, amount) if group.real_amount(resource).is_some_and(|real| real < amount) => {
            drift::align_resource(group, resource).into_iter().collect()
        }
        _ => vec![GroupEdit::SetTag { key: tag.key, value: tag.value }],
    });
    Some(shared::with_tag_fix(finding, judge, group, edits))
}

fn is_covered(group: &GroupNodes, tag: &Tag) -> bool {
    let Some(template) = &group.from_tags else { return false };
    match group.provider().tags().parse(tag) {
        Meaning::Label(key, value) => template.node.labels.get(key) == Some(value),
        Meaning::Taint(taint) => template.node.taints.contains(&taint),
        Meaning::Resource(resource, amount) => template.node.capacity.find(resource) == Some(amount),
        Meaning::Unrelated => group.discovered,
        _ => false,
    }
}
