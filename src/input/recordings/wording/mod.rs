//! The autoscaler's log messages and Event texts, old and new → facts.

mod kubelet;
mod trouble;

use std::sync::LazyLock;

use regex::{Captures, Regex, RegexSet};

use super::fact::{
    Eviction, Fact, Hold, Ignored, Instant, Obstacle, Remover, Skipped, Trouble, UNNAMED_POD, excerpt, is_rejection,
};
use super::fault::{Fault, Quote};
use crate::model::time::parse_duration;
use crate::model::workload::Id;
use crate::source::{Sym, credentials};

type Rule = (&'static str, fn(&Captures<'_>) -> Option<Vec<Fact>>);

/// The first that matches is taken.
const RULES: &[Rule] = &[
    (r"^Cluster Autoscaler v?(\d+\.\d+\S*)$", |c| one(Fact::Started(c[1].into()))),
    (r"^Starting main loop", |_| one(Fact::Loop)),
    (r"^Pod (\S+/\S+) is unschedulable", |c| one(Fact::Unschedulable(pod(&c[1])))),
    (r"^Pod (\S+/\S+) can be moved to template-node-for-(\S+?)-\d+-upcoming", |c| {
        one(Fact::Awaits { pod: pod(&c[1]), group: group(&c[2]) })
    }),
    (
        r"^Pod ([^\s.]+)\.(\S+) marked as unschedulable can be scheduled on (?:upcoming )?node template-node-for-(\S+?)-\d{8,}",
        |c| one(Fact::Awaits { pod: Id { namespace: c[1].into(), name: c[2].into() }, group: group(&c[3]) }),
    ),
    (r"^Pod ([^\s.]+)\.(\S+) marked as unschedulable can be scheduled on (?:existing )?node (\S+?)\.? ", |c| {
        one(Fact::Ignored { pod: Id { namespace: c[1].into(), name: c[2].into() }, why: Ignored::Fits(c[3].into()) })
    }),
    (r"^Pod (\S+) will be scheduled after low prior\w+ pods are preempted on (\S+)\. ", |c| {
        ignored(c, Ignored::Nominated(c[2].into()))
    }),
    (r"^Pod (\S+) has priority below ", |c| ignored(c, Ignored::Expendable)),
    (r"^Pod (\S+) is [\d.]+ seconds old, too new", |c| ignored(c, Ignored::TooNew)),
    (r"^failed to find place for (\S+/[^\s:]+)", |c| one(Fact::NoPlace(pod(&c[1])))),
    (r"^Filtered out ([1-9]\d*) daemon set pods, (\d+) unschedulable", |c| {
        one(Fact::DaemonPodsDropped { count: number(c, 1)?, left: number(c, 2)? })
    }),
    (r"^No unschedulable pods$", |_| one(Fact::NothingPending)),
    (
        r#"^Pod (\S+) can't be scheduled on (\S+), predicate checking error: .*predicate "(\w*)" didn't pass \(predicateReasons=\[(.*?)\]"#,
        template_refused,
    ),
    (
        r"^Pod (\S+) can't be scheduled on (\S+), predicate checking error: .*predicateName=(\w*); reasons: (.*?); debugInfo",
        template_refused,
    ),
    (r"^Pod (\S+) can't be scheduled on (\S+), predicate failed: ().*, reason: (.*)", template_refused),
    (r"^Pod (\S+) can't be scheduled on (\S+), predicate (?:checking error|failed): ()(.*)", template_refused),
    (
        r"^Scale-up predicate failed: .* cannot put (\S+) on template-node-for-(\S+?)-\d+, ()reason: (.*)",
        template_refused,
    ),
    (r"^Skipping node group (\S+) - max size reached", |c| skipped(c, Skipped::MaxSize)),
    (r"^Skipping node group (\S+?)(?:; maximal limit exceeded|; .* quota exceeded| - atomic scale-up exceeds)", |c| {
        skipped(c, Skipped::ClusterLimit)
    }),
    (r"^Node group (\S+) is not ready for scaleup - backoff(?: with status: )?(.*)", |c| {
        let (mut facts, why) = (skipped(c, Skipped::Backoff)?, Quote::new(&c[2]));
        if why.fault != Fault::Other {
            facts.insert(0, Fact::StillInBackoff { group: group(&c[1]), why });
        }
        Some(facts)
    }),
    (r"^Node group (\S+) is not ready for scaleup", |c| skipped(c, Skipped::Unhealthy)),
    (r"^No expansion options", |_| one(Fact::NoOptions)),
    // As JSON the plan names no group. The next line does.
    (r#"^Final scale-up plan: \[\{""#, |_| Some(Vec::new())),
    (r"^Final scale-up plan: (.*)", |c| Some(plan(&c[1])).filter(|steps| !steps.is_empty())),
    (r"^Scale-up: setting group (\S+) size to (\d+)(?: instead of (\d+) \(max: (\d+)\))?", |c| {
        one(Fact::ScaleUp { group: group(&c[1]), from: number(c, 3), to: number(c, 2)?, max: number(c, 4) })
    }),
    (r"^Scale up in group (\S+) finished successfully", |c| one(Fact::ScaleUpDone(group(&c[1])))),
    (r"^Scale-up timed out for node group (\S+) after (\S+)", timed_out),
    (r"^Nodes added to group (\S+) failed to register within (\S+)", timed_out),
    (r"^Failed adding \d+ nodes (?:\(.*?\) )?to group (\S+) due to (.*)", |c| {
        let why = c[2].replace("errorMessages=[]string{", "").replace(['"', '}'], "");
        one(Fact::ScaleUpFailed { group: group(&c[1]), why: Quote::new(&why) })
    }),
    (r"^Scale-up failed for group (\S+): (.*)", |c| {
        one(Fact::ScaleUpFailed { group: group(&c[1]), why: Quote::new(&c[2]) })
    }),
    (r"^Disabling scale-up for node group (\S+) until (?:\S+ ([\d:]+)\S* \S+ ([^\s;]+))?(?:.*errorCode=(\S+))?", |c| {
        let why = c.get(4).map(|code| excerpt(code.as_str())).unwrap_or_default();
        let until = c.get(2).map(|time| format!("{} {}", time.as_str(), &c[3]));
        one(Fact::Backoff { group: group(&c[1]), until, why })
    }),
    (r"^Updated ASG cache for (\S+)\. min/max/current is (\d+)/(\d+)/(\d+)", |c| {
        one(Fact::Bounds { group: group(&c[1]), min: number(c, 2)?, max: number(c, 3)?, size: number(c, 4)? })
    }),
    (r#"^Scale-down: removing (empty )?node "?([^\s",]+)"#, |c| {
        one(Fact::Removing { node: c[2].into(), is_empty: Some(c.get(1).is_some()) })
    }),
    (r"^Successfully added ToBeDeleted\w* on node (\S+)", |c| {
        one(Fact::Removing { node: c[1].into(), is_empty: None })
    }),
    (r"^Scale-down: (?:empty )?node (\S+) removed", |c| {
        one(Fact::NodeGone { node: c[1].into(), by: Some(Remover::Autoscaler) })
    }),
    (r"^Terminat(?:ed|ing EC2) instance:? (i-\w+)", |c| one(Fact::Terminated(c[1].into()))),
    (r"^Can't retrieve node (\S+) from snapshot, removing from unremovable", |c| {
        one(Fact::NodeGone { node: c[1].into(), by: None })
    }),
    (r"^(\S+) (?:was unneeded for|is unneeded since .* duration) (\S+)", |c| {
        one(Fact::Unneeded { node: c[1].into(), length: whole_seconds(&c[2])? })
    }),
    (r"^\d+ nodes found to be unremovable in simulation, will re-check them at (.*)", |c| {
        one(Fact::RecheckAt(Instant::from_go(&c[1])?.second()))
    }),
    (r"^Skipping (\S+) - node group min size reached \(", |c| kept(c, Hold::MinSize)),
    (
        r"^Skipping (\S+) (?:from delete considerations? - the node is marked as no|- scale down disabled annotation)",
        |c| kept(c, Hold::Annotation),
    ),
    (r"^Node (\S+) unremovable: \S+ requested \(([\d.]+)%", |c| {
        kept(c, Hold::Utilization(c[2].parse::<f64>().ok()? / 100.0))
    }),
    (r"^Node (\S+) is not suitable for removal - .*utilization too big \(([\d.]+)\)", |c| {
        kept(c, Hold::Utilization(c[2].parse().ok()?))
    }),
    (r"^(?:\w+ evaluation: )?[Nn]ode (\S+) cannot be removed: (.*)", |c| kept(c, obstacle(&c[2])?)),
    (
        r"^(?:\w+ evaluation: )?[Nn]ode (\S+) is not suitable for removal: (?:can reschedule|failed to find place)",
        |c| kept(c, Hold::NoPlace),
    ),
    (r"^(?:\w+ evaluation: )?[Nn]ode (\S+) may be removed", |c| about_node(&c[1], Fact::Removable)),
    (r"^No candidates for scale down", |_| one(Fact::NoCandidates)),
    (r"^Scale-down calculation: ignoring (\d+) nodes", |c| one(Fact::Unremovable(number(c, 1)?))),
    (r"^Node (\S+) (?:- \S+ (?:requested|utilization)|unremovable: |is not suitable for removal)", seen),
    (
        r"^(?:Simulating node (\S+) removal|Skipping (\S+) (?:- node group min size reached|from delete consideration))",
        seen,
    ),
    (r#"^Event\(v1\.ObjectReference\{Kind:"(\w*)", Namespace:"([^"]*)", Name:"([^"]*)".*?reason: '(\w+)' (.*)"#, |c| {
        let object = if c[2].is_empty() { pod(&c[3]) } else { Id { namespace: c[2].into(), name: c[3].into() } };
        Some(event(&c[1], object, &c[4], &c[5], None))
    }),
    // An Event's message by itself, as people quote it.
    (r"^[Pp]od didn't trigger scale-up(?:.*:.*| \(it wouldn't fit.*)", |c| of_unnamed_pod("NotTriggerScaleUp", &c[0])),
    (r"^0/\d+ nodes are available: .*", |c| of_unnamed_pod("FailedScheduling", &c[0])),
];

/// A message that opens like this and matches no rule is a decision in words that we do not know.
const DECISIONS: &[&str] = &[
    "Scale-up: setting",
    "Scale-down: removing",
    "Skipping node group",
    "Final scale-up",
    "Disabling scale-up",
    "Pod is unschedulable",
    "Pod can't be scheduled",
    "No expansion options",
];

fn rules() -> impl Iterator<Item = &'static Rule> {
    RULES.iter().chain(trouble::RULES).chain(kubelet::RULES)
}

static PATTERNS: LazyLock<(RegexSet, Vec<Regex>)> = LazyLock::new(|| {
    // ASCII classes compile to a fraction of the size, and names are ASCII.
    let patterns: Vec<String> =
        rules().map(|(pattern, _)| pattern.replace(r"\d", "[0-9]").replace(r"\w", "[0-9A-Za-z_]")).collect();
    let each = patterns.iter().map(|pattern| Regex::new(pattern).expect("the pattern is valid")).collect();
    (RegexSet::new(&patterns).expect("the patterns are valid"), each)
});

/// Empty for a message that has no bearing on us. None for one that has, and that we cannot read.
pub fn message(text: &str) -> Option<Vec<Fact>> {
    let (set, each) = &*PATTERNS;
    let opens_with = |start: &&str| text.starts_with(start);
    match set.matches(text).iter().next() {
        Some(at) => rules().nth(at)?.1(&each[at].captures(text)?),
        None if text.contains(", predicate ") || DECISIONS.iter().any(opens_with) => None,
        None => Some(Vec::new()),
    }
}

/// An Event about `object`, reported from the node `host`.
pub fn event(kind: &str, object: Id, reason: &str, text: &str, host: Option<Sym>) -> Vec<Fact> {
    let (pod, node) = (object, object.name);
    let last_word = || Sym::new(text.rsplit(' ').next().unwrap_or_default());
    let named_pod = || Id { namespace: object.namespace, name: last_word() };
    let fact = match (kind, reason) {
        ("Pod", "FailedScheduling") if text.starts_with("skip schedule deleting") => return Vec::new(),
        ("Pod", "FailedScheduling") => Fact::SchedulerRefused { pod, message: scheduler_words(text) },
        ("Pod", "Scheduled") => Fact::Scheduled { pod, node: last_word() },
        ("Pod", "NotTriggerScaleUp") => {
            let reasons = text
                .split_once(':')
                .map_or("this version gives no reasons", |(_, reasons)| reasons.trim().trim_end_matches('.'));
            // Upstream lists them in random order.
            let mut reasons: Vec<&str> = reasons.split(", ").collect();
            if reasons.iter().all(|reason| reason.starts_with(|c: char| c.is_ascii_digit())) {
                reasons.sort_unstable();
            }
            Fact::NoScaleUp { pod, reasons: Sym::new(&credentials::mask(&reasons.join(", "))) }
        }
        ("Pod", "TriggeredScaleUp") => {
            let with_pod = |step: Fact| match step {
                Fact::ScaleUp { group, .. } => vec![step, Fact::Triggered { pod, group }],
                _ => Vec::new(),
            };
            return plan(text).into_iter().flat_map(with_pod).collect();
        }
        ("Pod", "FailedScaleUp") => Fact::PodScaleUpFailed { pod, why: excerpt(text) },
        ("Pod", "BackOff") if text.starts_with("Back-off restarting") && is_of_autoscaler(pod, text) => {
            Fact::Trouble(Trouble::Restarting, Quote::new(text))
        }
        ("Pod", "ScaleDown") => Fact::Evicted { pod, how: Eviction::Autoscaler },
        ("Pod", "Preempted") => Fact::Evicted { pod, how: Eviction::Preemption },
        ("Pod", "Evicted") if host.is_some() => Fact::Evicted { pod, how: Eviction::Kubelet },
        ("Pod", "TaintManagerEviction") if text.starts_with("Marking") => Fact::Evicted { pod, how: Eviction::Taint },
        ("Pod", _) if is_rejection(reason) => {
            Fact::Rejected { pod, node: host, reason: reason.into(), message: excerpt(text).into() }
        }
        (_, "SuccessfulCreate") if text.starts_with("Created pod: ") => Fact::PodCreated(named_pod()),
        (_, "SuccessfulDelete") if text.starts_with("Deleted pod: ") => Fact::PodDeleted(named_pod()),
        ("Node", "ScaleDown") => Fact::Removing { node, is_empty: None },
        ("Node", "RemovingNode" | "DeletingNode") => Fact::NodeGone { node, by: None },
        ("Node", "NodeNotSchedulable") => Fact::Cordoned(node),
        ("Node", "SpotInterruption" | "SpotInterrupted") => Fact::Doomed { node, by: Remover::SpotInterruption },
        ("ConfigMap", _) => return message(text).unwrap_or_default(),
        _ => return Vec::new(),
    };
    vec![fact]
}

/// By the name of the pod, or of the container in the text. Its operator and its placeholder pods are named after it.
fn is_of_autoscaler(pod: Id, text: &str) -> bool {
    let names = format!("{} {text}", pod.name);
    names.contains("cluster-autoscaler") && !names.contains("operator") && !names.contains("overprovision")
}

/// The scheduler's refusal without its notes on preemption and claims.
pub fn scheduler_words(text: &str) -> Sym {
    let end = [" preemption: ", " no new claims"].iter().filter_map(|tail| text.find(tail)).min();
    Sym::new(&credentials::mask(text[..end.unwrap_or(text.len())].trim_end_matches(['.', ',', ' '])))
}

/// `[{data 0->1 (max: 10)} {web 2->3 (max: 5)}]`
fn plan(text: &str) -> Vec<Fact> {
    let step = |text: &str| {
        let (head, max) = text.split_once(")}")?.0.split_once(" (max: ")?;
        let (name, sizes) = head.rsplit_once(' ')?;
        let (from, to) = sizes.split_once("->")?;
        Some(Fact::ScaleUp { group: group(name), from: from.parse().ok(), to: to.parse().ok()?, max: max.parse().ok() })
    };
    text.split('{').filter_map(step).collect()
}

fn one(fact: Fact) -> Option<Vec<Fact>> {
    Some(vec![fact])
}

/// Rounded down: a timer of a minute fires at `1m0.05s`.
fn whole_seconds(text: &str) -> Option<i64> {
    Some(parse_duration(text).ok()? - i64::from(text.contains('.')))
}

fn number(captures: &Captures<'_>, at: usize) -> Option<u32> {
    captures.get(at)?.as_str().parse().ok()
}

fn pod(text: &str) -> Id {
    let (namespace, name) = text.split_once('/').unwrap_or(("", text));
    Id { namespace: namespace.into(), name: name.into() }
}

/// On Google Cloud a group's id is a URL.
pub fn group(id: &str) -> Sym {
    id.rsplit_once("/instanceGroups/").map_or(id, |(_, name)| name).into()
}

fn template_refused(c: &Captures<'_>) -> Option<Vec<Fact>> {
    one(Fact::TemplateRefused {
        pod: pod(&c[1]),
        group: group(&c[2]),
        predicate: c[3].into(),
        reason: excerpt(&c[4]).into(),
    })
}

fn skipped(c: &Captures<'_>, why: Skipped) -> Option<Vec<Fact>> {
    one(Fact::Skipped { group: group(&c[1]), why })
}

fn timed_out(c: &Captures<'_>) -> Option<Vec<Fact>> {
    let length = whole_seconds(&c[2]).map_or_else(|| c[2].to_owned(), crate::model::time::duration);
    one(Fact::TimedOut { group: group(&c[1]), after: length })
}

fn ignored(c: &Captures<'_>, why: Ignored) -> Option<Vec<Fact>> {
    one(Fact::Ignored { pod: pod(&c[1]), why })
}

fn of_unnamed_pod(reason: &str, text: &str) -> Option<Vec<Fact>> {
    Some(event("Pod", pod(UNNAMED_POD), reason, text, None))
}

fn seen(c: &Captures<'_>) -> Option<Vec<Fact>> {
    about_node(c.get(1).or(c.get(2))?.as_str(), Fact::NodeSeen)
}

fn kept(c: &Captures<'_>, hold: Hold) -> Option<Vec<Fact>> {
    about_node(&c[1], |node| Fact::Kept { node, hold })
}

/// The autoscaler also weighs the nodes that it only imagines.
fn about_node(name: &str, fact: impl FnOnce(Sym) -> Fact) -> Option<Vec<Fact>> {
    Some((!name.starts_with("template-node-for-")).then(|| fact(name.into())).into_iter().collect())
}

/// A drain rule's message names the pod as `namespace/name`, or else ends with its bare name.
fn obstacle(text: &str) -> Option<Hold> {
    const WORDS: &[(&str, Obstacle)] = &[
        ("disruption budget", Obstacle::Budget),
        ("is not replicated", Obstacle::NotReplicated),
        ("not safe to evict", Obstacle::Annotation),
        ("local storage", Obstacle::LocalStorage),
        ("kube-system pod present", Obstacle::System),
        ("too few replicas", Obstacle::FewReplicas),
        ("is not available", Obstacle::NoController),
        ("daemonset for", Obstacle::NoController),
    ];
    let (_, obstacle) = WORDS.iter().find(|(words, _)| text.contains(words))?;
    let name = text.split(' ').find(|word| word.contains('/')).or_else(|| Some(text.rsplit_once(": ")?.1))?;
    Some(Hold::Pod(*obstacle, pod(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_reads_the_same_in_every_version() {
        let old = "can't be scheduled on g, predicate checking error: Too many pods; predicateName=NodeResourcesFit; \
                   reasons: Too many pods; debugInfo=";
        let new = "Pod a/p can't be scheduled on g, predicate checking error: can't schedule pod a/p: predicate \
                   \"NodeResourcesFit\" didn't pass (predicateReasons=[Too many pods]; debugInfo=nodeName: \"n\")";
        for (text, name) in [(format!("Pod p {old}"), "p"), (format!("Pod a/p {old}"), "a/p"), (new.to_owned(), "a/p")]
        {
            let (predicate, reason) = ("NodeResourcesFit".into(), "Too many pods".into());
            assert_eq!(
                message(&text),
                one(Fact::TemplateRefused { pod: pod(name), group: "g".into(), predicate, reason })
            );
        }
    }

    #[test]
    fn old_and_new_words_give_the_same_facts() {
        for (old, new) in [
            ("Scale-down: removing empty node n", "Scale-down: removing empty node \"n\""),
            ("Terminating EC2 instance: i-0a", "Terminated instance i-0a in autoscaling group: x"),
            (
                "Node n is not suitable for removal - cpu utilization too big (0.750000)",
                "Node n unremovable: cpu requested (75% of allocatable) is above the scale-down utilization threshold",
            ),
            (
                "Fast evaluation: node n is not suitable for removal: failed to find place for a/p",
                "Node n is not suitable for removal: can reschedule only 0 out of 1 pods",
            ),
            (
                "Fast evaluation: node n cannot be removed: a/p is not replicated",
                "Node n cannot be removed: a/p is not replicated",
            ),
            ("Node n - cpu utilization 0.05", "Node n - cpu requested is 5% of allocatable"),
            (
                "Node group g is not ready for scaleup - backoff",
                "Node group g is not ready for scaleup - backoff with status: {}",
            ),
            (
                "Skipping node group g; maximal limit exceeded for [cpu]",
                "Skipping node group g; \"cluster-wide\" quota exceeded, resources: [cpu]",
            ),
            (
                "Pod a.p marked as unschedulable can be scheduled on node template-node-for-g-2-8590688317162110155-upcoming-0. Ignoring in scale up.",
                "Pod a/p can be moved to template-node-for-g-2-8590688317162110155-upcoming-0",
            ),
        ] {
            assert_eq!(message(old).map(|facts| facts.len()), Some(1), "{old}");
            assert_eq!(message(old), message(new));
        }
    }

    #[test]
    fn a_decision_in_unknown_words_is_not_taken_for_chatter() {
        assert_eq!(message("Skipping node group g because of the moon"), None);
        assert_eq!(message("Node n cannot be removed: it is shy"), None);
        assert_eq!(message("Final scale-up plan"), None);
        assert_eq!(message("Calculating unneeded nodes"), Some(Vec::new()));
    }
}
