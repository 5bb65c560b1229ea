//! Which group grows, by how much, and why the others do not.

mod apart;
pub mod balance;
pub mod estimate;
pub mod expander;
mod fitting;
mod pods;

use schemars::JsonSchema;
use serde::Serialize;

use self::estimate::Estimate;
use self::expander::Offer;
pub(super) use self::fitting::Selections;
pub(super) use self::pods::{pods_to_help, too_soon};
use super::limits::{Limit, Totals};
use super::order::Order;
use super::templates::{Template, Templates};
use super::{Skip, View, zones};
use crate::cluster::{ClassId, Cluster, GroupId, PodId, Slots, Table};
use crate::scheduler::Probe;
use crate::settings::version::Change;
use crate::source::Sym;

/// Identical pods, and how many of them.
pub type Batch = (ClassId, u32);

/// One decision.
#[derive(Clone, Debug, Default)]
pub struct ScaleUp {
    /// More than one where similar groups are balanced.
    pub steps: Vec<Step>,
    /// The position of the zone that a group grows for, where only some of its zones would do.
    pub zone: Option<(GroupId, usize)>,
    /// The pods that it is for.
    pub pods: Vec<Batch>,
    /// One of them.
    pub first_pod: Option<PodId>,
    /// Why the winner won.
    pub why: String,
    /// The groups that upstream could as well have picked, at random.
    pub alternatives: Vec<Sym>,
    pub others: Vec<Loser>,
    /// The limit that made it smaller than the pods need.
    pub capped_by: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub group: GroupId,
    pub from: u32,
    pub to: u32,
}

/// Why a group did not win.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Loser {
    pub group: Sym,
    pub stage: Stage,
    pub why: String,
}

/// How far a group got. Later is nearer to winning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    NoPodFits,
    Skipped,
    Outscored,
}

/// A group that could help.
struct Candidate<'a> {
    group: GroupId,
    template: &'a Template,
    similar: Vec<GroupId>,
    estimate: Estimate,
}

pub(super) fn decide(
    cluster: &mut Cluster,
    view: View<'_>,
    (templates, selections): (&Templates, &mut Selections),
    skips: &Table<GroupId, Option<Skip>>,
    totals: &Totals,
    waiting: &[PodId],
    draw: Order,
) -> Option<ScaleUp> {
    let settings = view.settings;
    let batches = pods::batches(cluster, waiting);
    selections.note(&batches);
    let is_open = |id: GroupId| skips[id].is_none() && !batches.is_empty();
    let mut zoned: Table<GroupId, Option<(usize, Template)>> = view.groups.ids().map(|_| None).collect();
    for id in view.groups.ids().filter(|id| is_open(*id)) {
        zoned[id] = templates.get(id).and_then(|template| best_zone(cluster, view, id, template, &batches));
    }
    let template_of = |id: GroupId| zoned[id].as_ref().map(|(_, template)| template).or(templates.get(id));
    let zone_room: Table<GroupId, Option<u32>> =
        zoned.iter().map(|(id, found)| found.as_ref().map(|(zone, _)| zones::room(cluster, view, id, *zone))).collect();
    let open = |id: GroupId| if is_open(id) && zone_room[id] != Some(0) { template_of(id) } else { None };
    let fitting: Table<GroupId, Vec<Batch>> = view
        .groups
        .ids()
        .map(|id| {
            open(id)
                .map(|template| selections.fitting(cluster, (id, template), &batches, settings.version))
                .unwrap_or_default()
        })
        .collect();
    if fitting.values().iter().all(Vec::is_empty) {
        return None;
    }
    let mut candidates = Vec::new();
    for (group, batches) in fitting.iter().filter(|(_, batches)| !batches.is_empty()) {
        let template = template_of(group)?;
        let is_similar = |other: &GroupId| {
            *other != group
                && batches.iter().all(|batch| fitting[*other].contains(batch))
                && template_of(*other)
                    .is_some_and(|other| balance::difference(cluster, template, other, settings).is_none())
        };
        let mut similar: Vec<GroupId> =
            if settings.up.balance { view.groups.ids().filter(is_similar).collect() } else { Vec::new() };
        similar.sort_by_cached_key(|id| draw.rank(view.groups[*id].name));
        let headroom = similar
            .iter()
            .chain([&group])
            .map(|id| view.groups[*id].max - view.groups[*id].size)
            .fold(0, u32::saturating_add);
        let limits = if settings.has(Change::HeadroomLimit) {
            [Some(headroom), totals.room_for_nodes(settings)]
        } else {
            [None, None]
        };
        let limit = limits
            .into_iter()
            .chain([Some(settings.up.max_nodes_per_scale_up).filter(|limit| *limit > 0), zone_room[group]])
            .flatten()
            .min();
        let estimate = estimate::pack(cluster, group, template, batches, limit, settings, draw);
        if estimate.nodes > 0 {
            candidates.push(Candidate { group, template, similar, estimate });
        }
    }
    let offers: Vec<Offer<'_>> = (candidates.iter())
        .map(|one| Offer { group: one.group, template: &one.template.node, estimate: &one.estimate })
        .collect();
    let choice = expander::choose(cluster, view, &offers, draw)?;
    let winner = &candidates[choice.winner];
    let room = totals.room(&winner.template.node, settings).filter(|(room, _)| *room < winner.estimate.nodes);
    let wanted = room.map_or(winner.estimate.nodes, |(room, _)| room);
    let steps = balance::share(view, [winner.group].into_iter().chain(winner.similar.iter().copied()), wanted);
    let is_full = steps.iter().all(|step| step.to == view.groups[step.group].max);
    let is_short = winner.estimate.is_cut_short || steps.iter().map(|step| step.to - step.from).sum::<u32>() < wanted;
    let capped_by = room.map(|(_, limit)| limit.to_string()).or_else(|| {
        let is_total = totals.room_for_nodes(settings) == Some(wanted);
        is_short.then(|| {
            if is_full {
                "its maximum size"
            } else if is_total {
                "--max-nodes-total"
            } else {
                "--max-nodes-per-scaleup"
            }
            .to_owned()
        })
    });

    let is_growing = |id: GroupId| steps.iter().any(|step| step.group == id);
    let mut others: Vec<Loser> = choice
        .losers
        .into_iter()
        .filter(|(id, _)| !is_growing(*id))
        .map(|(id, why)| loser(view, id, Stage::Outscored, why))
        .collect();
    let has_offer: Slots<GroupId, ()> = candidates.iter().map(|candidate| candidate.group).collect();
    let example = winner.estimate.pods.first()?.0;
    for (id, group) in view.groups.iter().filter(|(id, _)| !is_growing(*id) && !has_offer.has(*id)) {
        others.push(match (skips[id], template_of(id)) {
            _ if zone_room[id] == Some(0) => {
                loser(view, id, Stage::Skipped, "at its maximum size in the zones that would do".to_owned())
            }
            (None, Some(template)) => {
                loser(view, id, Stage::NoPodFits, first_obstacle(cluster, view, template, example))
            }
            (skip, _) => loser(view, id, Stage::Skipped, skip.unwrap_or(Skip::NoTemplate).describe(group, settings)),
        });
    }
    others.sort_by_key(|loser| std::cmp::Reverse(loser.stage));
    Some(ScaleUp {
        alternatives: choice.tied.into_iter().filter(|id| !is_growing(*id)).map(|id| view.groups[id].name).collect(),
        steps,
        zone: zoned[winner.group].as_ref().map(|(zone, _)| (winner.group, *zone)),
        pods: winner.estimate.pods.clone(),
        first_pod: waiting.iter().copied().find(|pod| cluster.pod(*pod).class == example),
        why: match apart::why_so_many(cluster, settings.version, winner.template, &winner.estimate) {
            Some(apart) => format!("{}; {apart}", choice.why),
            None => choice.why,
        },
        others,
        capped_by,
    })
}

/// The zone that takes the most of the pods, with its template. None where the zone makes no difference.
fn best_zone(
    cluster: &mut Cluster,
    view: View<'_>,
    id: GroupId,
    template: &Template,
    batches: &[Batch],
) -> Option<(usize, Template)> {
    let mut by_zone = template.in_each_zone(&view.groups[id], view.settings);
    let fitting: Vec<Vec<Batch>> =
        by_zone.iter().map(|one| fitting::fitting(cluster, one, batches, view.settings.version)).collect();
    if fitting.iter().all(|one| *one == fitting[0]) {
        return None;
    }
    let merit = |zone: &usize| {
        let pods: u32 = fitting[*zone].iter().map(|(_, count)| count).sum();
        (pods > 0 && zones::room(cluster, view, id, *zone) > 0, pods)
    };
    let best = (0..by_zone.len()).rev().max_by_key(merit)?;
    Some((best, by_zone.swap_remove(best)))
}

fn loser(view: View<'_>, group: GroupId, stage: Stage, why: String) -> Loser {
    Loser { group: view.groups[group].name, stage, why }
}

fn first_obstacle(cluster: &mut Cluster, view: View<'_>, template: &Template, class: ClassId) -> String {
    cluster.fork(|cluster| {
        let node = cluster.imagine_node(template.node.clone(), None, &template.pods);
        let verdict = Probe::new(cluster, class, view.settings.version).verdict(cluster.node(node));
        verdict.clauses().next().map_or_else(|| "no pod could be packed on it".to_owned(), |clause| clause.text.clone())
    })
}

/// `--enforce-node-group-min-size`, after the `earlier` scale-ups of the same loop.
///
/// Upstream holds each group against the limits on its own, and takes its size for the cluster's count of nodes.
pub(super) fn to_minimum(
    view: View<'_>,
    templates: &Templates,
    skips: &Table<GroupId, Option<Skip>>,
    totals: &Totals,
    earlier: &[ScaleUp],
) -> Vec<ScaleUp> {
    let mut scale_ups = Vec::new();
    for (id, group) in view.groups.iter() {
        let (Some(template), None | Some(Skip::ClusterLimit(_))) = (templates.get(id), skips[id]) else { continue };
        let grown = earlier.iter().flat_map(|scale_up| &scale_up.steps).find(|step| step.group == id);
        let from = grown.map_or(group.size, |step| step.to);
        let mut to = group.min;
        for (room, limit) in totals.rooms(&template.node, view.settings) {
            match limit {
                Limit::Nodes if view.settings.limits.max_nodes == 0 => {}
                Limit::Nodes => to = to.min(view.settings.limits.max_nodes),
                _ => to = to.min(from.saturating_add(room)),
            }
        }
        if to > from {
            let (steps, why) = (vec![Step { group: id, from, to }], "below its minimum size".to_owned());
            scale_ups.push(ScaleUp { steps, why, ..ScaleUp::default() });
        }
    }
    scale_ups
}

/// Why the autoscaler does nothing for a pod, whatever the groups. None for a pod that it does act on.
pub fn why_ignored(pod: &crate::model::pod::PodClass, settings: &crate::settings::Settings) -> Option<String> {
    if let Some(gate) = pod.gates.first() {
        Some(format!("scheduling gate \"{gate}\" holds it back"))
    } else if let Some(node) = pod.node_name {
        Some(format!("it names its node, {node}, and so is never scheduled"))
    } else if pod.is_daemon() {
        Some("a DaemonSet pod can only go on its own node".to_owned())
    } else if pod.priority < settings.expendable_cutoff {
        Some(format!(
            "its priority {} is below the cutoff of {}, so it is expendable",
            pod.priority, settings.expendable_cutoff
        ))
    } else {
        None
    }
}
