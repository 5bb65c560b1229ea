//! `label-tag-missing`

use super::{Rule, Scope, shared};
use crate::analysis::check::edit::GroupEdit;
use crate::analysis::check::site::Site;
use crate::analysis::check::words::listed;
use crate::analysis::check::{Finding, Scene, Severity, drift};
use crate::model::node::Fact;

pub static RULE: Rule = Rule {
    id: "label-tag-missing",
    severity: Severity::Warning,
    summary: "Real nodes have a label that the template lacks",
    help: "A pod that selects the label cannot scale the group up from zero. Labels that tools add for their own use \
        count only if a workload selects them. For a group that is never empty it is a note, since the autoscaler \
        copies a live node.",
    example: "
 kind: NodeGroup
 name: data
 instanceType: m5.large
 labels: {team: data}
+tags: {label/team: data}
",
    flags: &[],
    scope: Scope::Group(check),
};

fn check(scene: &Scene, site: &Site) -> Option<Finding> {
    let labels = drift::missing_labels(scene, site);
    let said = format!(
        "has no tag for its nodes' label {}",
        listed(labels.iter().map(|(key, value)| format!("{key}={value}")))
    );
    let mut finding = shared::unless_warm(Finding::on_group(&RULE, site, said), site);
    for (key, value) in &labels {
        let origin = site.group.real[0].origin_of(Fact::Label(*key));
        finding =
            finding.because(format!("real nodes have {key}={value}, and the template does not"), [origin]).about(*key);
    }
    let edits = labels.iter().map(|(key, value)| GroupEdit::label_tag(*key, *value));
    (!labels.is_empty()).then(|| shared::with_tag_fix(finding, scene, site, edits))
}
