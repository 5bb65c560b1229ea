//! Messages about the autoscaler's own state: what stops it, and which groups it knows.

use regex::Captures;

use super::{Rule, group, number, one};
use crate::input::recordings::fact::{Fact, Trouble};
use crate::input::recordings::fault::Quote;

pub(super) const RULES: &[Rule] = &[
    (r"^Initializing resource informers, blocking until", |_| one(Fact::AwaitsCaches)),
    (r"^[Ee]rror (?:retrieving|initially creating) (?:resource|lease|leader election) .*is forbidden.*", |c| {
        trouble(c, Trouble::NoLease)
    }),
    (r"^lock is held by (\S+) and has not yet expired", |c| one(Fact::Standby(c[1].into()))),
    (r"^[Ss]uccessfully acquired lease", |_| one(Fact::Leads)),
    // Client libraries from 1.33 on open the message like this, and older ones with the file that made the watch.
    (r"^Failed to watch: failed to list \*?(v\d\w*)\.(\w+): (.*)", |c| cannot_list(c, true)),
    (r"[Ff]ailed to list \*(v\d\w*)\.(\w+): (.*(?:is forbidden|could not find the requested resource).*)", |c| {
        cannot_list(c, false)
    }),
    (
        r"^(?:Failed to create (?:\w+ (?:Manager|cloud provider|SDK Provider)|autoscaler): |panic: |unknown flag: --).*",
        |c| trouble(c, Trouble::Crashed),
    ),
    (r"^(?:Cluster is not ready for autoscaling|Cluster is unhealthy$).*", |c| trouble(c, Trouble::Unhealthy)),
    (r"^Cluster has no (?:ready )?nodes\.$", |c| trouble(c, Trouble::NoReadyNodes)),
    (r"^Max total nodes in cluster reached.*", |c| trouble(c, Trouble::MaxNodes)),
    (r"^Failed to scale up: .*No node info for: (\S+)", |c| trouble(c, Trouble::StoppedByGroup(group(&c[1])))),
    (r"^Unable to build proper template node for (\S+): .*", |c| trouble(c, Trouble::NoTemplate(group(&c[1])))),
    (r"^Failed to scale up: .*", |c| trouble(c, Trouble::ScaleUpFailed)),
    (
        r"^Failed to (?:regenerate \w+ cache|get node infos for groups|recompute template node infos|refresh cloud provider config|update (?:cluster state|node registry)|fix node group sizes|remove unregistered nodes|list (?:all |ready )?nodes): .*",
        |c| trouble(c, Trouble::LoopFailed),
    ),
    (
        r"^Failed to (?:get \w+ from EKS DescribeNodegroup API for nodegroup|query the managed nodegroup) (\S+) .*",
        |c| trouble(c, Trouble::PoolUnread(c[1].into())),
    ),
    (r"^(?:Scale-down: couldn't delete|Failed to scale down: ).*", |c| trouble(c, Trouble::Other)),
    (r#"^ignoring vmss "([^"]+)" because .*"#, |c| trouble(c, Trouble::GroupIgnored(c[1].into()))),
    (r"^Regenerating instance to ASG map for ASG tags: map\[(.+)\]", |c| {
        let tags = c[1].split(' ').map(|tag| match tag.rsplit_once(':') {
            Some((key, "")) => key.to_owned(),
            Some((key, value)) => format!("{key}={value}"),
            None => tag.to_owned(),
        });
        one(Fact::DiscoveryTags(tags.collect::<Vec<_>>().join(",").into()))
    }),
    (r"^Regenerating instance to ASG map for ASGs: \[\]", |_| one(Fact::NoGroups)),
    (
        r"^(?:Regenerating instance to ASG map for ASGs: |Registering (?:ASG|Node Group) |discovered node group: |No pod can fit to |Found multiple availability zones for ASG |Failed to find readiness information|Readiness for node group |scalable node group found: )",
        |_| one(Fact::HasGroups),
    ),
    (r"^(?:Node (\S+) should not be processed by cluster autoscaler|Skipping (\S+) - no node group config)", |c| {
        super::about_node(c.get(1).or(c.get(2))?.as_str(), Fact::Ungrouped)
    }),
    (r#"^skipping NodeGroupForNode "([^"]+)" as "#, |c| super::about_node(&c[1], Fact::Ungrouped)),
    (r"^(\d+) unregistered nodes present", |c| {
        one(Fact::Unregistered { group: None, count: number(c, 1)?, is_overdue: false })
    }),
    (r"^Node group (\S+) min size reached, skipping removal of (\d+) unregistered", |c| {
        one(Fact::Unregistered { group: Some(group(&c[1])), count: number(c, 2)?, is_overdue: true })
    }),
    (r"^Removing (\d+) unregistered nodes for node group (\S+)", |c| {
        one(Fact::Unregistered { group: Some(group(&c[2])), count: number(c, 1)?, is_overdue: true })
    }),
    (
        r"^(?:(?:Removing|Removed|Marking) unregistered node |Found longUnregistered Nodes|Failed to remove node \S+ node group min size reached, skipping unregistered)",
        |_| one(Fact::Unregistered { group: None, count: 1, is_overdue: true }),
    ),
    (r"^ASG (\S+) scaling failed with (.*)", launch_failed),
    (r#"^Failed to increase capacity for scale set "([^"]+)" to \d+: (.*)"#, launch_failed),
    (r#"^virtualMachineScaleSetsClient\.[\w -]+ for scale set "([^"]+)" failed: (.*)"#, launch_failed),
    (r"^Failed to update the capacity for vmss (\S+) with error (.*), invalidate the cache", launch_failed),
];

fn launch_failed(c: &Captures<'_>) -> Option<Vec<Fact>> {
    one(Fact::ScaleUpFailed { group: group(&c[1]), why: Quote::new(&c[2]) })
}

fn trouble(c: &Captures<'_>, kind: Trouble) -> Option<Vec<Fact>> {
    one(Fact::Trouble(kind, Quote::new(&c[0])))
}

fn cannot_list(c: &Captures<'_>, is_awaited: bool) -> Option<Vec<Fact>> {
    let is_forbidden = c[3].contains("is forbidden");
    if !is_forbidden && !c[3].contains("could not find the requested resource") {
        return trouble(c, Trouble::Other);
    }
    let resource = match c[3].split_once(" is forbidden") {
        Some((resource, _)) if !resource.contains(' ') => resource.into(),
        _ => format!("{} {}", &c[1], &c[2]).into(),
    };
    trouble(c, Trouble::CannotList { resource, is_forbidden, is_awaited })
}
