//! `explain`: for each pod, what stands between it and a node.

use super::words::places;
use super::{Page, Text, Tone};
use crate::analysis::explain::{Answer, GroupVerdict, Outcome, PodReport, Replicas};
use crate::autoscaler::templates::Source;
use crate::model::words::{counted, fold, some_of};
use crate::scheduler::{Basis, Clause, Plugin, Verdict};

/// How much is shown unless one pod, or everything, is asked for.
const MOST_PODS: usize = 20;
const MOST_GROUPS: usize = 4;

/// A line under a group or node: the plugin, the clause and its places.
type Line = (Head, String, String);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Head {
    Refuses(Plugin),
    MayRefuse(Plugin),
    Close,
    Unknown,
}

pub fn write(page: &mut Page, pods: &[PodReport], is_cold: bool, all: bool) {
    let count = |wanted: fn(&PodReport) -> bool| pods.iter().filter(|pod| wanted(pod)).count();
    let stuck = count(|pod| pod.answer.outcome < Outcome::Unknown);
    let open = count(|pod| pod.answer.outcome == Outcome::Unknown);
    let when_cold = count(|pod| pod.cold.as_ref().is_some_and(|cold| cold.outcome < Outcome::Unknown));
    let (total, when) = (counted(pods.len(), "workload"), if is_cold { " from a cold start" } else { "" });
    let mut headline = match (pods, stuck) {
        ([], _) if is_cold => "The input has no workload that needs a node.".to_owned(),
        ([], _) => "No pod is waiting for a node.".to_owned(),
        ([PodReport { running: Some(running), id, .. }], _) => format!("{id} is running on {}.", running.node),
        (_, 0) if open == pods.len() => format!("The input cannot tell for {total}."),
        (_, 0) => format!("{} of {total} can get a node{when}.", pods.len() - open),
        _ => format!("{stuck} of {total} can be left Pending{when}."),
    };
    if open > 0 && open < pods.len() {
        headline += &format!(" For {open}, the input cannot tell.");
    }
    if when_cold > 0 {
        let more = if stuck > 0 { " more" } else { "" };
        headline += &format!(" From a cold start, {when_cold}{more} can be left Pending (--cold).");
    }
    page.line(0, Text::strong(headline));
    list(page, pods, all);
}

/// Drops the verdicts of the pods that will only be counted. On a large cluster they are most of the memory.
pub fn keep_shown(pods: impl Iterator<Item = PodReport>, all: bool) -> Vec<PodReport> {
    let mut seen = std::collections::BTreeMap::<Outcome, usize>::new();
    let thin = |pod: PodReport| {
        let count = seen.entry(pod.answer.outcome).or_default();
        *count += 1;
        if all || *count <= MOST_PODS { pod } else { PodReport { groups: Vec::new(), nodes: None, ..pod } }
    };
    pods.map(thin).collect()
}

/// Worst first. A pod that gets a node takes one line, unless everything is asked for.
pub fn list(page: &mut Page, pods: &[PodReport], all: bool) {
    let mut sorted: Vec<&PodReport> = pods.iter().collect();
    sorted.sort_by_key(|pod| (pod.answer.outcome, pod.cold.is_none()));
    let (troubled, fine): (Vec<_>, Vec<_>) =
        sorted.into_iter().partition(|pod| all || pod.answer.outcome <= Outcome::Unknown);
    for (shown, rest, has_details) in [(&troubled, "in trouble", true), (&fine, "can get a node", false)] {
        page.gap();
        let width = page.width;
        let block = |pod: &&&PodReport| {
            let mut block = Page::new(width);
            has_details.then(|| details(&mut block, pod, all));
            (verdict(pod), block.as_str().to_owned())
        };
        for (((tone, mark, verdict), _), alike) in
            fold(shown.iter().take(if all { usize::MAX } else { MOST_PODS }), block)
        {
            if let [pod] = alike[..] {
                heading(page, pod);
            } else {
                page.row(
                    Text::new(tone, format!("{mark} ")),
                    Text::strong(counted(alike.len(), "workload")) + ": each " + Text::new(tone, verdict),
                );
                alike.iter().for_each(|pod| page.line(4, name(pod)));
            }
            if has_details {
                details(page, alike[0], all);
                page.gap();
            }
        }
        if !all && shown.len() > MOST_PODS {
            page.line(
                0,
                Text::dim(format!(
                    "… and {} more {rest}; explain --pod NS/NAME shows one, --all every one",
                    shown.len() - MOST_PODS
                )),
            );
        }
    }
}

pub fn heading(page: &mut Page, pod: &PodReport) {
    let (tone, mark, verdict) = verdict(pod);
    page.row(Text::new(tone, format!("{mark} ")), name(pod) + " " + Text::new(tone, verdict));
}

fn name(pod: &PodReport) -> Text {
    let count = if pod.count > 1 { format!(" ({} pods)", pod.count) } else { String::new() };
    Text::plain(format!("{} ", pod.kind)) + Text::strong(pod.id) + count
}

fn verdict(pod: &PodReport) -> (Tone, &'static str, String) {
    let groups = |outcome: Outcome| {
        some_of(pod.groups.iter().filter(|group| group.outcome() == outcome).map(|group| group.name), 3)
    };
    let stays = match pod.is_hypothetical {
        _ if !pod.answer.caveats.is_empty() => "may stay Pending",
        true => "would stay Pending",
        false => "stays Pending",
    };
    let said = match (pod.answer.outcome, &pod.answer.replicas) {
        (_, Some(Replicas { wanted, placed, .. })) => format!("gets a node for only {placed} of {wanted} replicas"),
        (Outcome::FitsExistingNode, _) => "fits an existing node".to_owned(),
        (Outcome::ServedElsewhere, _) => "gets its node from something other than the autoscaler".to_owned(),
        (Outcome::ScalesUp, _)
            if pod.groups.iter().any(|group| group.keeps_node && group.outcome() == Outcome::ScalesUp) =>
        {
            format!("can get a node from {}", groups(Outcome::ScalesUp))
        }
        (Outcome::ScalesUp, _) => format!("can scale up {}", groups(Outcome::ScalesUp)),
        (Outcome::Unknown, _) => "depends on something that the input does not settle".to_owned(),
        (Outcome::ScaleUpWasted, _) if pod.answer.certain || !pod.answer.caveats.is_empty() => {
            format!("may scale up {}, whose real node does not take it", groups(Outcome::ScaleUpWasted))
        }
        (Outcome::ScaleUpWasted, _) => {
            format!(
                "can get a node, but a scale-up of {} may bring one that refuses it",
                groups(Outcome::ScaleUpWasted)
            )
        }
        (Outcome::NoScaleUp, _) if pod.ignored.is_some() => format!("{stays}: the autoscaler adds no node for it"),
        (Outcome::NoScaleUp, _) => format!("{stays}: it fits {}, but no node is added", groups(Outcome::NoScaleUp)),
        (Outcome::Unschedulable, _) => format!("{stays}: nothing fits it"),
    };
    let said = match &pod.running {
        Some(running) => format!("runs on {}; a pod that replaces it {said}", running.node),
        None => said,
    };
    match (pod.answer.outcome, pod.cold.as_ref().map(cold_words)) {
        (outcome, Some(cold)) if outcome >= Outcome::Unknown => (Tone::Warn, "!", format!("{said}; {cold}")),
        (_, Some(cold)) => (Tone::Bad, "✗", format!("{said}; {cold}")),
        (Outcome::Unknown, _) => (Tone::Warn, "?", said),
        (outcome, _) if outcome > Outcome::Unknown => (Tone::Good, "✓", said),
        _ if pod.answer.certain => (Tone::Bad, "✗", said),
        _ => (Tone::Warn, "!", said),
    }
}

fn cold_words(cold: &Answer) -> String {
    let said = match (cold.outcome, &cold.replicas) {
        (_, Some(Replicas { wanted, placed, .. })) => format!("only {placed} of {wanted} replicas would get a node"),
        (Outcome::NoScaleUp, _) => "the autoscaler would add no node for it".to_owned(),
        (Outcome::ScaleUpWasted, _) => "a scale-up could be wasted".to_owned(),
        (Outcome::Unschedulable, _) => "nothing would fit it".to_owned(),
        _ => "it would get a node".to_owned(),
    };
    format!("from a cold start {said}")
}

fn details(page: &mut Page, pod: &PodReport, all: bool) {
    if let Some(running) = pod.running.as_ref().filter(|running| running.fails_on_restart) {
        let text =
            format!("{} has lost a label that the pod selects, so the kubelet's next restart fails it", running.node);
        page.row(Text::dim("  now: "), Text::new(Tone::Warn, text));
    }
    for addition in &pod.additions {
        page.row(Text::dim("  added: "), &**addition);
    }
    for caveat in &pod.answer.caveats {
        page.row(Text::dim("  not certain: "), &**caveat);
    }
    if let Some(replicas) = &pod.answer.replicas {
        let place = Text::dim(places(Some(&replicas.origin)));
        page.row(Text::dim("  together: "), Text::plain(&replicas.detail) + "  " + place);
    }
    if let Some(ignored) = &pod.ignored {
        page.row(Text::dim("  no scale-up: "), &**ignored);
    }
    let most = if all { usize::MAX } else { MOST_GROUPS };
    let is_daemon = pod.kind == crate::model::workload::Kind::DaemonSet && pod.count > 0;
    let mut groups: Vec<&GroupVerdict> = if is_daemon { Vec::new() } else { pod.groups.iter().collect() };
    groups.sort_by_key(|group| group.distance());
    let groups = fold(groups, |group| (group.skipped_detail.clone(), sides(group)));
    for ((skipped, sides), members) in groups.iter().take(most) {
        let names = some_of(members.iter().map(|group| group.name), if all { 50 } else { 4 });
        let skipped = skipped.as_ref().map(|why| Text::new(Tone::Warn, format!(": {why}"))).unwrap_or_default();
        page.row(Text::dim(if members.len() > 1 { "  groups " } else { "  group " }), Text::strong(names) + skipped);
        sides.iter().for_each(|(side, lines)| side_lines(page, side, lines));
    }
    if groups.len() > most {
        let rest: usize = groups[most..].iter().map(|(_, members)| members.len()).sum();
        page.line(2, Text::dim(format!("… and {}, further off (--pod {} lists them)", counted(rest, "group"), pod.id)));
    }
    let mut nodes: Vec<_> = pod.nodes.iter().flatten().collect();
    nodes.sort_by_key(|node| node.verdict.distance());
    let nodes = fold(nodes, |node| lines(&node.verdict));
    for (lines, members) in nodes.iter().take(most) {
        page.row(
            Text::dim(if members.len() > 1 { "  nodes " } else { "  node " }),
            Text::strong(some_of(members.iter().map(|node| node.name), 4)),
        );
        side_lines(page, "", lines);
    }
    if nodes.len() > most {
        let rest: usize = nodes[most..].iter().map(|(_, members)| members.len()).sum();
        page.line(2, Text::dim(format!("… and {}, further off", counted(rest, "node"))));
    }
    if let Some(counts) = &pod.node_counts {
        page.row(Text::dim("  nodes "), counts.to_string());
    }
    if let Some(logged) = &pod.logged {
        page.row(Text::dim("  logged as "), Text::dim(logged));
    }
    if let Some(fix) = &pod.fix {
        page.row(Text::new(Tone::Good, "  fix: "), &**fix);
    }
}

/// The template's lines and the real node's, as one where they are the same.
fn sides(group: &GroupVerdict) -> Vec<(String, Vec<Line>)> {
    let (template, real) = (lines(&group.template), lines(&group.real));
    let mut sides = match group.source {
        _ if group.keeps_node => vec![("kept node".to_owned(), real)],
        None => vec![("real node".to_owned(), real)],
        Some(_) if template == real && group.real_variants.is_empty() => vec![("both".to_owned(), real)],
        Some(source) => {
            let name = match source {
                Source::Tags => "template",
                Source::Live => "live copy",
                Source::Cached => "cached",
            };
            let (both, only_template): (Vec<Line>, Vec<Line>) =
                template.into_iter().partition(|line| real.contains(line));
            let only_real: Vec<Line> = real.into_iter().filter(|line| !both.contains(line)).collect();
            // A side with no lines of its own fits, unless both have failed together.
            let is_shared = !both.is_empty();
            let sides = [("both", both), (name, only_template), ("real node", only_real)]
                .into_iter()
                .skip(usize::from(!is_shared));
            sides
                .filter(|(_, lines)| !is_shared || !lines.is_empty())
                .map(|(side, lines)| (side.to_owned(), lines))
                .collect()
        }
    };
    for (lines, variants) in fold(&group.real_variants, |variant| lines(&variant.verdict)) {
        let names = variants.iter().map(|variant| variant.name());
        sides.push((format!("but as {}", some_of(names, 3)), lines));
    }
    sides
}

fn lines(verdict: &Verdict) -> Vec<Line> {
    let line = |head: Head, clause: &Clause| (head, clause.text.clone(), places(clause.origins.first()));
    let failures = verdict.failures.iter().flat_map(|failure| {
        let head = if failure.basis() == Basis::Fact {
            Head::Refuses(failure.plugin)
        } else {
            Head::MayRefuse(failure.plugin)
        };
        failure.clauses.iter().map(move |clause| line(head, clause))
    });
    let doubt =
        |clause: &Clause| line(if clause.basis == Basis::Estimate { Head::Close } else { Head::Unknown }, clause);
    failures.chain(verdict.doubts.iter().map(doubt)).collect()
}

fn side_lines(page: &mut Page, side: &str, lines: &[Line]) {
    const SIDE: usize = 11;
    let is_long = side.len() >= SIDE;
    if is_long {
        page.line(4, side);
    }
    let head = |side: &str, is_set: bool| Text::plain(format!("    {side}")).padded(if is_set { 4 + SIDE } else { 4 });
    if lines.is_empty() {
        page.row(head(if is_long { "" } else { side }, !side.is_empty()), Text::new(Tone::Good, "fits"));
    }
    for (at, (plugin, text, place)) in lines.iter().enumerate() {
        let (tone, plugin) = match plugin {
            Head::Refuses(plugin) => (Tone::Bad, plugin.to_string()),
            Head::MayRefuse(plugin) => (Tone::Warn, format!("{plugin}?")),
            Head::Close => (Tone::Warn, "close".to_owned()),
            Head::Unknown => (Tone::Warn, "unknown".to_owned()),
        };
        let head = head(if at == 0 && !is_long { side } else { "" }, !side.is_empty());
        page.row(head, Text::new(tone, format!("{plugin}: ")) + &**text + "  " + Text::dim(place));
    }
}
