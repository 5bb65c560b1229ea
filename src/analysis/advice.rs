//! How to make the autoscaler add a node that takes a pod, and what that costs.

use super::remedy;
use crate::autoscaler::templates::Source;
use crate::autoscaler::{Group, Halt, Skip};
use crate::judge::fit::GroupOutcome;
use crate::judge::verdicts::GroupVerdict;
use crate::model::pod::PodClass;
use crate::model::words::fold;
use crate::provider::tags::Section;
use crate::scheduler::{Cause, Clause, Verdict};
use crate::settings::Settings;
use crate::settings::version::Change;

const KEEP_A_NODE: &str = "keep a node for the autoscaler to copy, with a minimum size of 1, which is billed";

/// A group, and how the autoscaler sees it.
pub struct Seen<'a> {
    pub group: &'a Group,
    pub source: Source,
    pub skip: Option<Skip>,
    pub settings: &'a Settings,
}

impl Seen<'_> {
    /// For a pod that a real node would take and that the template refuses with `verdict`.
    pub fn to_scale_up(&self, verdict: &Verdict) -> String {
        let steps = self.skip.map(for_skip).into_iter().chain(verdict.clauses().map(|clause| self.step(clause)));
        let steps: Vec<String> = fold(steps, String::clone).into_iter().map(|(step, _)| step).collect();
        if steps.is_empty() { KEEP_A_NODE.to_owned() } else { steps.join("; and ") }
    }

    /// Makes the template agree with real nodes about what the clause asks for.
    fn step(&self, clause: &Clause) -> String {
        let (group, real) = (self.group, &self.group.real[0]);
        let tag = |section, name: &str| group.provider().tags().key(section, name);
        let set = |tag, value: Option<String>| match value {
            Some(value) => format!("set the tag {tag} to \"{value}\", as real nodes have it"),
            None => format!("remove the tag {tag}, which real nodes do not back"),
        };
        match &clause.cause {
            Cause::Label(wanted)
                if group.real.iter().any(|it| it.labels.get(wanted.key) != real.labels.get(wanted.key)) =>
            {
                format!("split the group into one for each {}, which replaces its nodes", wanted.key)
            }
            _ if self.source == Source::Cached => {
                "restart the autoscaler, so that it forgets its copy of an old node, of this group and every other"
                    .into()
            }
            Cause::Taint(taint) if self.source == Source::Live => {
                let flag = if self.settings.has(Change::StartupTaints) { "--status-taint" } else { "--ignore-taint" };
                format!(
                    "start the autoscaler with {flag}={}, so that it leaves the taint off its copy of a live node; if new \
                     nodes do get the taint, they are then bought in vain",
                    taint.key
                )
            }
            _ if self.source == Source::Live => {
                "replace the node that the autoscaler copies, which evicts its pods".into()
            }
            _ if !group.is_tagged() => KEEP_A_NODE.to_owned(),
            Cause::Label(wanted) => set(
                tag(Section::Label, wanted.key.as_str()),
                real.labels.get(wanted.key).map(|value| value.to_string()),
            ),
            Cause::Taint(taint) => {
                let own = real.taints.iter().find(|own| own.key == taint.key);
                set(
                    tag(Section::Taint, taint.key.as_str()),
                    own.map(|own| format!("{}:{}", own.value, own.effect.name())),
                )
            }
            Cause::Resource { resource, .. } => format!(
                "add the tag {}, with the amount that a real node advertises; with more, nodes are bought in vain",
                tag(Section::Resources, resource.name())
            ),
            Cause::Other => KEEP_A_NODE.to_owned(),
        }
    }
}

fn for_skip(skip: Skip) -> String {
    match skip {
        Skip::NotDiscovered => "have the autoscaler discover the group, which lets it resize the group".to_owned(),
        Skip::MaxSize => "raise the group's maximum size, and pay for the nodes".to_owned(),
        Skip::ClusterLimit(limit) => format!("raise {limit}, and pay for the nodes"),
        Skip::Backoff => {
            "mend what made its last scale-up fail and wait out the backoff, or pay for another group".into()
        }
        Skip::Unhealthy => {
            "repair or terminate the group's unready and missing nodes, which ends their pods".to_owned()
        }
        Skip::NotKubernetes | Skip::NoTemplate => KEEP_A_NODE.to_owned(),
    }
}

/// For a pod that the autoscaler does nothing for, whatever the groups. None for any other.
pub fn for_ignored(pod: &PodClass, halt: Option<Halt>, settings: &Settings) -> Option<&'static str> {
    Some(match halt {
        _ if !pod.gates.is_empty() => {
            "have its controller lift the gate; removing it by hand skips what that waits for"
        }
        _ if pod.is_daemon() => {
            "ask for less, or give it a higher priority, for which the scheduler kills another pod on its node"
        }
        _ if pod.node_name.is_some() => "remove spec.nodeName, and let the scheduler choose",
        _ if pod.priority < settings.expendable_cutoff => {
            "raise its priority, or lower --expendable-pods-priority-cutoff; nodes are then bought and kept for it"
        }
        Some(Halt::NoTemplate(_)) => "correct that group's instance type, or keep a node in it, which is billed",
        Some(Halt::Unhealthy { .. }) => {
            "repair or remove the unready nodes, or raise --max-total-unready-percentage and scale a sick cluster"
        }
        Some(Halt::EmptyCluster) => "drop --scale-up-from-zero=false, or keep a node, which is billed",
        None => return None,
    })
}

/// For a pod that this group comes nearest to serving.
pub fn for_group(group: &Group, verdict: &GroupVerdict, has_other_group: bool, settings: &Settings) -> Option<String> {
    let seen = Seen { group, source: verdict.source.unwrap_or(Source::Tags), skip: verdict.skipped, settings };
    let nearest = verdict.real_verdicts().min_by_key(|real| real.distance())?;
    let way = match verdict.judged {
        GroupOutcome::Hidden => seen.to_scale_up(&verdict.template),
        GroupOutcome::Partly => "split the group by zone or type, which replaces its nodes".to_owned(),
        // A pod that works in another group is not what needs changing.
        GroupOutcome::Wasted if has_other_group && seen.source == Source::Tags => seen.to_scale_up(nearest),
        _ => remedy::of(nearest)?,
    };
    Some(format!("for group {}, {way}", verdict.name))
}
