//! `max-size-zero`

use super::{Rule, Scope};
use crate::analysis::check::edit::{GroupEdit, Proposal};
use crate::analysis::check::site::Site;
use crate::analysis::check::{Finding, Scene, Severity};
use crate::autoscaler::Skip;

pub static RULE: Rule = Rule {
    id: "max-size-zero",
    severity: Severity::Warning,
    summary: "A group that the autoscaler manages has a maximum size of 0",
    help: "The autoscaler never raises a maximum. A group that was scaled down by setting all three sizes to 0 stays \
        empty.",
    example: "
 kind: NodeGroup
 name: data
 instanceType: m5.large
-max: 0
+max: 5
",
    flags: &[],
    scope: Scope::Group(check),
};

fn check(_: &Scene, site: &Site) -> Option<Finding> {
    (site.skip == Some(Skip::MaxSize)).then(|| {
        Finding::on_group(&RULE, site, "has a maximum size of 0, so it never gets a node")
            .propose(Proposal::group(site.id, [GroupEdit::SetMax { max: 1 }]))
    })
}
