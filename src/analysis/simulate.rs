//! A simulation's trace, its end state, and how that compares with what was expected.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::explain::{self, Explainer, MAX_LISTED_NODES, PodReport};
use super::leftovers::{self, Leftover};
use super::subjects::Subject;
use super::waits::{Hang, hang};
use super::{drain, subjects};
use crate::autoscaler::World;
use crate::autoscaler::scale_down::ineligible;
use crate::cluster::ClassId;
use crate::judge::assumptions::Assumptions;
use crate::model::group::Sourced;
use crate::model::time::Seconds;
use crate::settings::scenario::{Ending, Expect};
use crate::sim::trace::{Cause, Event, EventId, Kind, Sample, What};
use crate::sim::{self, Cycle, DrainState, Options, Run};
use crate::source::{Error, Notice, Origin, Result, Sym};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report<Pods = Vec<PodReport>> {
    pub ending: Ending,
    /// Seconds from time zero to the end.
    pub duration: Seconds,
    pub events: Vec<Event>,
    pub groups: Vec<GroupEnd>,
    pub pending_pods: usize,
    pub pending: Pods,
    pub pending_over_time: Vec<Sample>,
    pub failed: Vec<Leftover>,
    /// The underused nodes that the autoscaler cannot remove at the end.
    pub held: Vec<drain::NodeReport>,
    pub cycle: Option<Cycle>,
    /// The `kubectl drain` commands that never finish.
    pub hangs: Vec<Hang>,
    /// None without an `expect`.
    pub unmet: Option<Vec<Unmet>>,
    /// The answer to `--why`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<Why>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GroupEnd {
    pub name: Sym,
    /// The desired size at the end.
    pub size: u32,
    pub size_over_time: Vec<Sample>,
}

/// An expectation that did not hold.
#[derive(Serialize, JsonSchema)]
pub struct Unmet {
    pub what: String,
    pub expected: String,
    pub found: String,
    pub origin: Origin,
}

#[derive(Serialize, JsonSchema)]
pub struct Why {
    pub subject: String,
    /// Earliest first.
    pub chain: Vec<EventId>,
    /// The position in `pending` of the pod that was asked about.
    pub pending: Option<usize>,
}

impl<Pods> Report<Pods> {
    pub fn is_as_expected(&self) -> bool {
        self.unmet.iter().all(Vec::is_empty)
    }
}

/// The pending pods can be most of a report, so each is explained only when it is asked for.
pub type Explanations<'a> = Box<dyn Iterator<Item = PodReport> + Send + 'a>;

/// `keep` collects the pending pods, or keeps them to be written one by one.
pub fn report<'a, Pods>(
    run: &'a mut Run,
    assumptions: &'a Assumptions,
    expect: Option<&Sourced<Expect>>,
    why: Option<&str>,
    keep: impl FnOnce(Explanations<'a>) -> Pods,
) -> Result<Report<Pods>> {
    let waiting = subjects::pending(&run.world.cluster);
    let why = why.map(|subject| explain_cause(run, &waiting, subject)).transpose()?;
    let unmet = expect.map(|expect| check(run, expect)).transpose()?;
    let groups = run.world.groups.values().iter().zip(&run.trace.sizes);
    let groups = groups
        .map(|(group, sizes)| GroupEnd { name: group.name, size: group.size, size_over_time: sizes.clone() })
        .collect();
    let (cluster, view) = run.world.split();
    let explainer = Explainer::new(cluster, view, &run.autoscaler, assumptions);
    let lists_nodes = cluster.node_count() <= MAX_LISTED_NODES;
    let hanging =
        run.drains.iter().filter(|drain| matches!(drain.state, DrainState::Waiting) && run.ending == Ending::Steady);
    let underused: Vec<_> = cluster
        .nodes()
        .filter(|state| ineligible(cluster, state, view).next().is_none())
        .map(|state| state.id)
        .collect();
    let mut held = if run.ending == Ending::Until && view.now == run.trace.zero {
        Vec::new()
    } else {
        drain::report(cluster, view, &underused).nodes
    };
    held.retain(|node| !node.removable);
    Ok(Report {
        held,
        ending: run.ending,
        duration: view.now - run.trace.zero,
        groups,
        pending_pods: cluster.pending_count(),
        failed: leftovers::find(cluster),
        hangs: hanging.map(|drain| hang(cluster, &explainer, drain)).collect(),
        pending: keep(Box::new(
            waiting.into_iter().map(move |subject| explainer.advise(cluster, &subject, lists_nodes)),
        )),
        events: std::mem::take(&mut run.trace.events),
        pending_over_time: std::mem::take(&mut run.trace.pending),
        cycle: run.cycle,
        unmet,
        why,
    })
}

/// A simulation knows no quota, so it gives pods Kueue's first flavor. The others are judged on the cluster that it ends with.
pub fn of_other_flavors(run: &mut Run, assumptions: &Assumptions) -> Vec<Notice> {
    let (cluster, view) = run.world.split();
    let mut subjects = Vec::new();
    for (_, workload) in cluster.workloads() {
        let (id, kind, origin) = (workload.spec.id, workload.spec.kind, &workload.spec.origin);
        let subject = |class: &ClassId| Subject { id, kind, class: *class, pods: Vec::new(), origin: origin.clone() };
        subjects.extend(workload.variants.iter().map(subject));
    }
    if subjects.is_empty() {
        return Vec::new();
    }
    let explainer = Explainer::new(cluster, view, &run.autoscaler, assumptions);
    let mut notices = Vec::new();
    for subject in subjects {
        let PodReport { kind, id, answer, additions, .. } = explainer.explain(cluster, &subject, false);
        if answer.outcome < explain::Outcome::Unknown {
            let message = format!(
                "{kind} {id} was simulated with its first flavor, and can be left Pending once {}",
                additions.join(" and ")
            );
            notices.push(Notice::at(&subject.origin, message).help(format!("explain --pod {id} says why")));
        }
    }
    notices
}

/// `subject` is an event's id, or the name of a pod, a workload or a node.
fn explain_cause(run: &Run, waiting: &[Subject], subject: &str) -> Result<Why> {
    let cluster = &run.world.cluster;
    let is_named = |id: crate::model::workload::Id| id.to_string() == subject || id.name == subject;
    let pending = waiting
        .iter()
        .position(|waiting| is_named(waiting.id) || waiting.pods.iter().any(|pod| is_named(cluster.pod(*pod).id)));
    let mentions = |event: &&Event| match &event.what {
        What::PodScheduled { pod, workload, .. }
        | What::PodPending { pod, workload, .. }
        | What::PodDeleted { pod, workload, .. }
        | What::PodFailed { pod, workload, .. } => is_named(*pod) || is_named(*workload),
        What::Evict { eviction, .. } => is_named(eviction.pod) || is_named(eviction.workload),
        What::NodeReady { node, .. } | What::NodeRemoved { node, .. } | What::ScaleDown { node, .. } => {
            *node == subject
        }
        _ => false,
    };
    let last: Cause = match (subject.trim_start_matches('#').parse(), pending) {
        (Ok(number), _) => Some(
            run.trace
                .get(EventId(number))
                .ok_or_else(|| Error::new(format!("--why: the events go from 1 to {}", run.trace.events.len())))?
                .id,
        ),
        (_, Some(at)) => {
            let refusal =
                run.trace.events.iter().rfind(
                    |event| matches!(event.what, What::PodPending { workload, .. } if workload == waiting[at].id),
                );
            refusal.map(|event| event.id).max(run.cause_of(waiting[at].pods[0]))
        }
        _ => {
            let unknown = || {
                Error::new(format!("--why: no event concerns {subject}"))
                    .suggest(subject, waiting.iter().map(|waiting| waiting.id.to_string()))
            };
            Some(run.trace.events.iter().rfind(mentions).ok_or_else(unknown)?.id)
        }
    };
    let mut chain: Vec<EventId> = run.trace.chain(last).iter().map(|event| event.id).collect();
    // A pod stays pending also because of what has become of the groups that could have served it.
    let bears_on_groups = |event: &&Event| {
        matches!(event.kind, Kind::Template | Kind::ScaleUpFailed | Kind::MachinesRemoved | Kind::Halted)
    };
    if pending.is_some() {
        let latest = run.trace.events.iter().rfind(bears_on_groups);
        chain.extend(run.trace.chain(latest.map(|event| event.id)).iter().map(|event| event.id));
    }
    chain.sort_unstable();
    chain.dedup();
    Ok(Why { subject: subject.to_owned(), chain, pending })
}

fn check(run: &Run, Sourced { value: expect, origin }: &Sourced<Expect>) -> Result<Vec<Unmet>> {
    let (world, mut unmet) = (&run.world, Vec::new());
    let mut compare = |what: String, origin: Origin, expected: String, found: String| {
        if expected != found {
            unmet.push(Unmet { what, expected, found, origin });
        }
    };
    if let Some(pods) = expect.pending_pods {
        compare(
            "pending pods".into(),
            origin.key("pendingPods"),
            pods.0.to_string(),
            world.cluster.pending_count().to_string(),
        );
    }
    if let Some(ending) = expect.ending {
        compare("ending".into(), origin.key("ending"), format!("{ending:?}"), format!("{:?}", run.ending));
    }
    for (name, size) in expect.sizes.iter() {
        let (origin, names) =
            (origin.key("sizes").key(*name), world.groups.values().iter().map(|group| group.name.as_str()));
        let group = world
            .find_group(*name)
            .ok_or_else(|| Error::at(&origin, format!("there is no group {name}")).suggest(name, names))?;
        compare(format!("size of {name}"), origin, size.0.to_string(), world.groups[group].size.to_string());
    }
    for (reason, count) in expect.failed_pods.iter() {
        let found = world.cluster.pods().filter(|(_, pod)| pod.status.reason == Some(*reason)).count();
        compare(
            format!("pods failed with {reason}"),
            origin.key("failedPods").key(*reason),
            count.0.to_string(),
            found.to_string(),
        );
    }
    for (name, count) in expect.events.iter() {
        let (origin, names) = (origin.key("events").key(*name), Kind::ALL.iter().map(|kind| kind.name()));
        let kind = Kind::ALL
            .iter()
            .find(|kind| *name == kind.name())
            .ok_or_else(|| Error::at(&origin, format!("there is no kind of event {name}")).suggest(name, names))?;
        compare(
            format!("{name} events"),
            origin,
            count.0.to_string(),
            run.trace.events.iter().filter(|event| event.kind == *kind).count().to_string(),
        );
    }
    Ok(unmet)
}

#[derive(Serialize, JsonSchema)]
pub struct Outcomes {
    /// The most frequent first.
    pub outcomes: Vec<Outcome>,
    /// By group, the least and the most that its largest size was. Nodes bought in excess may be gone by the end.
    pub peaks: BTreeMap<Sym, [usize; 2]>,
}

/// An end state, and the seeds that lead to it.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub seeds: Vec<u64>,
    #[serde(flatten)]
    pub end: End,
}

#[derive(PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct End {
    pub ending: Ending,
    pub sizes: BTreeMap<Sym, u32>,
    pub pending_pods: usize,
    /// None without an `expect`.
    pub as_expected: Option<bool>,
}

/// Runs `count` seeds from the one in `options` on, and counts them in `done`.
pub fn outcomes(
    world: &World,
    options: &Options,
    expect: Option<&Sourced<Expect>>,
    count: u32,
    done: &AtomicU32,
) -> Result<Outcomes> {
    let end_of = |offset: u32| {
        let seed = options.seed.wrapping_add(offset.into());
        let run = sim::run(world.clone(), &Options { seed, ..options.clone() })?;
        done.fetch_add(1, Ordering::Relaxed);
        let as_expected = expect.map(|expect| check(&run, expect)).transpose()?.map(|unmet| unmet.is_empty());
        let sizes = run.world.groups.values().iter().map(|group| (group.name, group.size)).collect();
        let peak = |samples: &Vec<Sample>| samples.iter().map(|sample| sample.value).max().unwrap_or(0);
        let peaks: Vec<usize> = run.trace.sizes.iter().map(peak).collect();
        Ok((
            seed,
            peaks,
            End { ending: run.ending, sizes, pending_pods: run.world.cluster.pending_count(), as_expected },
        ))
    };
    let mut outcomes: Vec<Outcome> = Vec::new();
    let mut peaks: BTreeMap<Sym, [usize; 2]> = BTreeMap::new();
    for ended in (0..count).into_par_iter().map(end_of).collect::<Vec<Result<_>>>() {
        let (seed, own_peaks, end) = ended?;
        for (group, peak) in world.groups.values().iter().zip(own_peaks) {
            let [least, most] = peaks.entry(group.name).or_insert([peak; 2]);
            (*least, *most) = (peak.min(*least), peak.max(*most));
        }
        match outcomes.iter_mut().find(|outcome| outcome.end == end) {
            Some(outcome) => outcome.seeds.push(seed),
            None => outcomes.push(Outcome { seeds: vec![seed], end }),
        }
    }
    outcomes.sort_by_key(|outcome| std::cmp::Reverse(outcome.seeds.len()));
    Ok(Outcomes { outcomes, peaks })
}
