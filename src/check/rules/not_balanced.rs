//! `not-balanced`

use std::sync::LazyLock;

use regex::Regex;

use super::{Rule, Scope};
use crate::autoscaler::scale_up::balance::{self, Difference};
use crate::autoscaler::templates::Template;
use crate::check::{Finding, Severity, drift};
use crate::judge::Judge;
use crate::judge::group::{GroupNodes, Start};
use crate::model::labels::{INSTANCE_TYPE, ZONE};
use crate::model::node::Fact;
use crate::model::resources::Resource;
use crate::settings::Settings;
use crate::settings::version::Change;

pub static RULE: Rule = Rule {
    id: "not-balanced",
    severity: Severity::Warning,
    summary: "Groups that look meant to balance are not similar",
    help: "With --balance-similar-node-groups the autoscaler shares nodes only among groups whose templates have the \
        same resources and labels. Groups look meant to balance if their names differ only in the zone, or if they \
        have the same type and taints in different zones, and differ in no label that a workload selects.",
    example: "
 kind: NodeGroup
 name: web-a
 instanceType: m5.large
 zones: [us-east-1a]
 ---
 kind: NodeGroup
 name: web-b
 zones: [us-east-1b]
-instanceType: m5a.large
+instanceType: m5.large
",
    flags: &["--balance-similar-node-groups"],
    scope: Scope::Cluster(check),
};

/// A zone, or a generated ending, in a group's name.
static VARYING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{20,}|[a-z]{2}-[a-z]+-\d[a-z]|[-_.](az)?\d?[a-f]\b|[-_.]az\d\b";
    Regex::new(pattern).expect("the pattern is valid")
});

fn check(judge: &Judge) -> Vec<Finding> {
    let known = judge.own_groups().filter(|group| judge.world.settings.up.balance && group.skip.is_none());
    let groups: Vec<(&GroupNodes, Template)> =
        known.filter_map(|group| Some((group, template(judge, group)?))).collect();
    let finding = |(at, (group, own)): (usize, &(&GroupNodes, Template))| {
        let (cluster, settings) = (judge.cluster(), &judge.world.settings);
        let kin = groups[..at].iter().filter_map(|(twin, other)| Some((kinship(judge, group, twin)?, twin, other)));
        let (kinship, twin, other) = kin.min_by_key(|(kinship, ..)| *kinship)?;
        let difference = balance::difference(cluster, own, other, settings)?;
        if kinship == Kinship::Interchangeable && !matches!(difference, Difference::Label(_)) {
            return None;
        }
        let (what, fact) = match difference {
            Difference::Label(key) => (format!("label {key}"), Fact::Label(key)),
            Difference::Capacity(resource) => (format!("{resource} capacity"), Fact::Resource(resource)),
            Difference::Allocatable(resource) => (format!("allocatable {resource}"), Fact::Resource(resource)),
            Difference::Free(resource) => (format!("{resource} left by DaemonSets"), Fact::Resource(resource)),
        };
        let amount = |template: &Template| match difference {
            Difference::Label(_) => None,
            Difference::Capacity(resource) => template.node.capacity.find(resource),
            Difference::Allocatable(resource) => template.node.allocatable.find(resource),
            Difference::Free(resource) => {
                let used: i64 = template.pods.iter().map(|class| cluster.spec(*class).requests.get(resource)).sum();
                Some(template.node.allocatable.get(resource) - used)
            }
        };
        let amounts: Vec<i64> = [own, other].into_iter().filter_map(amount).collect();
        let show = |template: &Template| match difference {
            Difference::Label(key) => template.node.labels.get(key).map(|value| value.to_string()),
            Difference::Capacity(resource) | Difference::Allocatable(resource) | Difference::Free(resource) => {
                amount(template).map(|amount| resource.unit(&amounts).show(amount))
            }
        };
        let origins = [own, other]
            .into_iter()
            .filter(|template| show(template).is_some())
            .map(|template| template.node.origin_of(fact));
        let [here, there] = [own, other].map(|template| show(template).unwrap_or_else(|| "none".to_owned()));
        let excess = Excess::of(difference, &amounts, settings);
        let by = excess.as_ref().map(|excess| format!(", {excess}")).unwrap_or_default();
        let finding = Finding::on_group(&RULE, group, format!("is not balanced with \"{}\"", twin.label))
            .because(format!("their templates differ in {what}: {here} against {there}{by}"), origins);
        Some(match difference {
            _ if group.is_cold() != twin.is_cold() => finding
                .note("one template is copied from a live node, and the other is built from tags".to_owned())
                .advise("give both the same minimum size, or compare them by --balancing-label alone")
                .costing("a node that is kept is billed; by labels alone, groups of any size share scale-ups"),
            Difference::Label(key) if !settings.up.balancing_labels.is_empty() => finding
                .advise(format!("give both the label {key} with one value, since --balancing-label names it"))
                .costing("only new nodes get the label"),
            Difference::Label(_) => finding
                .advise(format!("start the autoscaler with {}", flags_to_ignore(judge, own, other).join(" ")))
                .costing("any groups that differ only in that way then share scale-ups"),
            _ => match excess {
                Some(excess) if excess.share < MOST_TOLERABLE => finding
                    .advise(excess.way_out(settings))
                    .costing("any groups that are that close in size then share scale-ups"),
                _ => finding
                    .advise("give both the same instance type and resource tags")
                    .costing("another type takes new nodes, so the old ones must be drained"),
            },
        })
    };
    groups.iter().enumerate().filter_map(finding).collect()
}

/// Past this share, two groups have different machines, and a wider tolerance would hide that.
const MOST_TOLERABLE: f64 = 0.1;

/// A difference in an amount for which a flag sets a tolerance.
struct Excess {
    share: f64,
    tolerance: f64,
    flag: &'static str,
}

impl Excess {
    fn of(difference: Difference, amounts: &[i64], settings: &Settings) -> Option<Self> {
        let (flag, tolerance) = match difference {
            Difference::Capacity(Resource::Memory) => ("--memory-difference-ratio", settings.up.memory_ratio),
            Difference::Allocatable(_) => ("--max-allocatable-difference-ratio", settings.up.allocatable_ratio),
            Difference::Free(_) => ("--max-free-difference-ratio", settings.up.free_ratio),
            Difference::Capacity(_) | Difference::Label(_) => return None,
        };
        let &[a, b] = amounts else { return None };
        Some(Self { share: a.abs_diff(b) as f64 / a.max(b).max(1) as f64, tolerance, flag })
    }

    fn way_out(&self, settings: &Settings) -> String {
        let flag = format!("{}={}", self.flag, ((self.share * 100.0).floor() + 1.0) / 100.0);
        match settings.has(Change::BalancingRatioFlags) {
            true => format!("start the autoscaler with {flag}"),
            false => {
                format!("upgrade the autoscaler, since this version's tolerance is fixed, and start it with {flag}")
            }
        }
    }
}

impl std::fmt::Display for Excess {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.1}% apart where {} allows {:.1}%", self.share * 100.0, self.flag, self.tolerance * 100.0)
    }
}

/// A flag for each label that differs, since the autoscaler would stop at the next.
fn flags_to_ignore(judge: &Judge, a: &Template, b: &Template) -> Vec<String> {
    let (mut settings, mut flags) = (judge.world.settings.clone(), Vec::new());
    while let Some(Difference::Label(key)) = balance::difference(judge.cluster(), a, b, &settings) {
        settings.up.balancing_ignored_labels.push(key);
        flags.push(format!("--balancing-ignore-label={key}"));
    }
    flags
}

/// The template that the autoscaler would compare, unless the input leaves part of it open.
fn template(judge: &Judge, group: &GroupNodes) -> Option<Template> {
    let mut template = group.from_tags.clone()?;
    match &group.start {
        Start::Empty => {}
        Start::Live(live) => template = live.clone(),
        Start::Assumed => {
            let state = judge.cluster().node(group.reals[0]);
            (template.node, template.pods) =
                (state.node.clone(), state.residents.iter().map(|resident| resident.class).collect());
        }
    }
    (!template.node.doubts.labels && template.node.doubts.resources.is_empty()).then_some(template)
}

/// Why two groups in different zones look meant to balance. The surer comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kinship {
    /// They have one name but for the zone, or the same type, taints and labels.
    Twins,
    /// They have the same type and taints, and no workload tells their labels apart.
    Interchangeable,
}

fn kinship(judge: &Judge, a: &GroupNodes, b: &GroupNodes) -> Option<Kinship> {
    if a.real_label(*ZONE)? == b.real_label(*ZONE)? {
        return None;
    }
    let stem = |group: &GroupNodes| VARYING.replace_all(group.label.as_str(), "");
    if stem(a) == stem(b) {
        return Some(Kinship::Twins);
    }
    let machine = |group: &GroupNodes| (group.real_label(*INSTANCE_TYPE), drift::lasting_taints(judge, group));
    if machine(a) != machine(b) {
        return None;
    }
    let [mut ours, mut theirs] = [a, b].map(|group| drift::notable_labels(judge, group));
    for labels in [&mut ours, &mut theirs] {
        labels.retain(|(key, _)| !key.starts_with("topology."));
    }
    if ours == theirs {
        return Some(Kinship::Twins);
    }
    for labels in [&mut ours, &mut theirs] {
        labels.retain(|(key, _)| judge.demands.labels.contains(key));
    }
    (ours == theirs).then_some(Kinship::Interchangeable)
}
