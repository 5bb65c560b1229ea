//! Nodes that vanish, and who removed them.

use super::Replay;
use super::nodes::NodeLog;
use super::report::{At, Detail, Kind, NodeHistory, Precision, Remover};
use crate::input::recordings::fact::Fact;
use crate::model::time::{Seconds, duration};
use crate::source::Sym;

/// A scale-down is logged at most this long before its node goes.
const LONGEST_DRAIN: Seconds = 900;

impl Replay<'_> {
    pub(super) fn removing(&mut self, name: Sym, is_empty: Option<bool>) {
        let at = self.node_named(name);
        let last_evaluated = self.nodes.all[at].last_evaluated;
        self.node_seen(name);
        let node = &mut self.nodes.all[at];
        node.last_evaluated = last_evaluated;
        node.removing.get_or_insert_with(|| (self.world.now, self.origin.clone()));
        node.was_empty = node.was_empty.or(is_empty);
    }

    /// The autoscaler took its taint off again, as it does when a drain fails.
    pub(super) fn removal_abandoned(&mut self, at: usize) {
        let node = &mut self.nodes.all[at];
        let Some((began, _)) = node.removing.take() else { return };
        node.was_empty = None;
        let (summary, objection) =
            (format!(" stays: the scale-down that began at {} was given up", At(began)), node.objection.take());
        self.note_node(at, Kind::NodeChanged, summary).differences.extend(objection);
    }

    /// The log gives the instance and not the node, which is plain where only one is being removed.
    pub(super) fn terminated(&mut self, instance: Sym) {
        let is_going = |node: &&mut NodeLog| node.removing.is_some() && node.gone.is_none() && node.instance.is_none();
        let mut going = self.nodes.all.iter_mut().filter(is_going);
        if let (Some(node), None) = (going.next(), going.next()) {
            let owner =
                self.world.groups.values().iter().find(|group| group.definition.instance_ids.contains(&instance));
            (node.instance, node.group) = (Some(instance), owner.map(|group| group.name).or(node.group));
        }
    }

    pub(super) fn reported_gone(&mut self, name: Sym, by: Option<Remover>) {
        let at = self.node_named(name);
        if by == Some(Remover::Autoscaler) {
            self.removing(name, None);
        }
        let precision = if by.is_some() { Precision::Exact } else { Precision::NotAfter };
        self.node_gone(at, precision);
        // A watch gives only a bound on the time, which this report may have supplied.
        if let Some((_, known, _)) =
            self.nodes.all[at].gone.as_mut().filter(|(time, ..)| by.is_some() && *time == self.world.now)
        {
            *known = precision;
        }
    }

    pub(super) fn instance_ended(&mut self, group: Sym, instance: Sym, by: Remover, cause: &str) {
        let name = self.group_name(group);
        let known = self.nodes.all.iter().rposition(|node| node.instance == Some(instance));
        let sole = self
            .members(name)
            .next()
            .filter(|at| self.groups[&name].size == Some(1) && self.nodes.all[*at].instance.is_none());
        let is_logged = || self.recordings.records.iter().any(|record| record.fact == Fact::Terminated(instance));
        let at = match known.or(sole) {
            Some(at) => at,
            // The log has this removal under the node's name.
            None if by == Remover::ApiCall && (is_logged() || self.is_being_removed(name)) => return,
            None => self.node_named(instance),
        };
        let node = &mut self.nodes.all[at];
        (node.group, node.instance, node.reported) = (Some(name), Some(instance), Some((by, self.origin.clone())));
        node.activity = Some(cause.to_owned());
        if node.latest().is_none() || !self.recordings.watches_nodes {
            self.node_gone(at, Precision::Exact);
        }
    }

    fn is_being_removed(&self, group: Sym) -> bool {
        let is_recent =
            |node: &NodeLog| node.removing.as_ref().is_some_and(|(at, _)| self.world.now - at <= LONGEST_DRAIN);
        self.nodes
            .all
            .iter()
            .any(|node| node.instance.is_none() && node.group.is_none_or(|name| name == group) && is_recent(node))
    }

    pub(super) fn node_gone(&mut self, at: usize, precision: Precision) {
        if self.nodes.all[at].gone.is_some() {
            return;
        }
        if let Some(id) = self.world.cluster.find_node(self.nodes.all[at].name) {
            self.refresh_templates();
            self.world.cluster.erase_node(id);
        }
        let (now, node) = (self.now(), &mut self.nodes.all[at]);
        node.gone = Some((now.0, precision, self.origin.clone()));
        node.bound_pods.iter_mut().for_each(|bound_pod| bound_pod.to = bound_pod.to.or(Some(now)));
        // Only the autoscaler is known to lower the size as it removes a node.
        if node.removing.is_some()
            && let Some(name) = node.group
        {
            let group = &self.groups[&name];
            if let Some(size) = group.size.filter(|size| *size > self.members(name).count() as u32 + group.upcoming) {
                self.set_size(name, size - 1);
            }
        }
    }

    /// Puts removals on the timeline, now that all the evidence is in.
    pub(super) fn settle_nodes(&mut self) {
        for at in 0..self.nodes.all.len() {
            let node = &mut self.nodes.all[at];
            if let Some((time, origin)) = node.removing.clone() {
                let empty = node.was_empty.map(|is_empty| if is_empty { ", empty" } else { ", with a drain" });
                let unneeded =
                    node.unneeded.map(|length| format!(", unneeded for {}", duration(length))).unwrap_or_default();
                let summary = format!("{}{unneeded}", empty.unwrap_or_default());
                // Below --v=4 the log has the start of a removal and not its end.
                let was_spared =
                    node.last_evaluated.is_some_and(|last_evaluated| last_evaluated > time + LONGEST_DRAIN);
                if !self.recordings.watches_nodes && !was_spared && time + LONGEST_DRAIN < self.end {
                    node.gone.get_or_insert((time, Precision::NotBefore, origin.clone()));
                }
                let objection = node.objection.take();
                let entry = self.note_node(at, Kind::ScaleDown, summary);
                entry.differences.extend(objection);
                (entry.at, entry.precision, entry.origin) = (At(time), Precision::Exact, origin);
            }
            let node = &self.nodes.all[at];
            let Some((time, precision, origin)) = node.gone.clone() else { continue };
            let (by, words) = self.remover(node, time);
            let summary = format!(": {words}");
            let is_open = matches!(by, Remover::NotAutoscaler | Remover::Unknown)
                || (by == Remover::Person && node.reported.is_none());
            let hint = match (&node.activity, self.cloud) {
                (Some(cause), _) => format!("its scaling activity says: {cause}"),
                (None, Some(cloud)) => format!("{} would tell what ended the machine", cloud.list_removals),
                (None, None) => "the cloud's own records would tell what ended the machine".to_owned(),
            };
            let origin = node.reported.as_ref().map_or(origin, |(_, origin)| origin.clone());
            self.nodes.all[at].removed_by = Some((by, words));
            let entry = self.note_node(at, Kind::NodeRemoved, summary);
            (entry.at, entry.precision, entry.origin) = (At(time), precision, origin);
            if is_open {
                entry.details.push(Detail::from(hint));
            }
        }
    }

    fn remover(&self, node: &NodeLog, gone: i64) -> (Remover, String) {
        let covers = |span: &std::ops::RangeInclusive<i64>| {
            let is_early_enough =
                *span.start() <= gone - LONGEST_DRAIN || node.last_evaluated.is_some_and(|time| span.contains(&time));
            is_early_enough && gone <= span.end() + self.world.settings.scan_interval
        };
        // The autoscaler logs every removal, and taints the node first.
        let is_cleared =
            self.recordings.logged.iter().any(covers) || (self.recordings.watches_nodes && node.latest().is_some());
        let by_hand = node
            .cordoned
            .filter(|(_, client)| client.is_some_and(|client| client.starts_with("kubectl") || client == "k9s"));
        let by = match node.reported.as_ref().map(|(by, _)| *by).filter(|by| *by != Remover::Unknown) {
            None | Some(Remover::ApiCall | Remover::ScaleIn) if node.removing.is_some() => Remover::Autoscaler,
            Some(Remover::ApiCall) if is_cleared || by_hand.is_some() => Remover::Person,
            Some(by) => by,
            None if by_hand.is_some() => Remover::Person,
            None if is_cleared => Remover::NotAutoscaler,
            None => Remover::Unknown,
        };
        let drained = if node.bound_pods.iter().any(|bound_pod| bound_pod.evicted) { " and drained" } else { "" };
        let words = match (by, by_hand) {
            (Remover::Person, Some((at, Some(client)))) => {
                return (
                    by,
                    format!(
                        "removed by a person or a script, not by the autoscaler; it was cordoned with {client} at {}{drained}",
                        At(at)
                    ),
                );
            }
            (Remover::Person, _) => "terminated by a person or a script, not by the autoscaler",
            (Remover::Autoscaler, _) => "removed by the autoscaler",
            (Remover::AzRebalance, _) => "terminated by the ASG's AZRebalance process, to even out its zones",
            (Remover::SpotInterruption, _) => "lost to a spot interruption, or to the notice of one",
            (Remover::HealthCheck, _) => "taken out by the ASG after a failed health check",
            (Remover::Refresh, _) => "replaced by an instance refresh, or for its age",
            (Remover::ScaleIn, _) => "terminated by the ASG, whose desired size was lowered",
            (Remover::ApiCall, _) => {
                "terminated through the API; the recordings do not tell whether by the autoscaler or a person"
            }
            (Remover::NotAutoscaler, _) => "removed, not by the autoscaler; the recordings do not tell by whom",
            (Remover::Unknown, _) => "removed; the recordings do not tell by whom",
        };
        (by, words.to_owned())
    }

    pub(super) fn node_histories(&self) -> Vec<NodeHistory> {
        let life = |node: &NodeLog| NodeHistory {
            name: node.name,
            group: node.group,
            joined: node.joined.map(At),
            removed: node.gone_at().map(At),
            removed_by: node.removed_by.as_ref().map(|(by, _)| *by),
            pods: node.bound_pods.clone(),
            spells: node.spells(),
        };
        self.nodes.all.iter().map(life).collect()
    }
}
