//! Each group's template: from a live node, from memory of one, or from its tags.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Group, View, Wake, is_ready};
use crate::cluster::{ClassId, Cluster, GroupId, NodeId, NodeState, Table};
use crate::model::node::{Fact, Node};
use crate::model::taint::{DELETION_CANDIDATE, NOT_READY, TO_BE_DELETED, UNREACHABLE, UNSCHEDULABLE};
use crate::model::time::{Seconds, Time};
use crate::scheduler::Probe;
use crate::settings::Settings;
use crate::settings::version::Change;
use crate::source::{Origin, Sym};

/// How long a node must have been Ready to stand for its group.
const STABLE_AFTER: Seconds = 60;

/// Taints that say what state a node is in, and that a new node would not have.
const TRANSIENT_TAINTS: &[&str] = &[
    TO_BE_DELETED,
    DELETION_CANDIDATE,
    NOT_READY,
    UNREACHABLE,
    UNSCHEDULABLE,
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/network-unavailable",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.cloudprovider.kubernetes.io/shutdown",
    "cloud.google.com/impending-node-termination",
    "NodeWithImpairedVolumes",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Tags,
    Live,
    Cached,
}

#[derive(Clone)]
pub struct Template {
    /// Sanitised.
    pub node: Arc<Node>,
    /// What it starts with: DaemonSet and static pods.
    pub pods: Vec<ClassId>,
    pub source: Source,
    /// The node that it was made from.
    pub model: Arc<Node>,
    last_live: Time,
}

impl Template {
    /// For a node that needs no sanitising.
    pub fn of(node: &Arc<Node>, pods: Vec<ClassId>) -> Self {
        Self { node: node.clone(), pods, source: Source::Tags, model: node.clone(), last_live: 0 }
    }

    /// Its node under a name of its own.
    pub fn copy(&self, suffix: &str) -> Arc<Node> {
        Arc::new(self.node.renamed(format!("{}-{suffix}", self.node.name).into()))
    }
}

#[derive(Clone, Default)]
pub struct Templates(Table<GroupId, Option<Template>>);

impl Templates {
    /// None where upstream cannot build one.
    pub fn get(&self, group: GroupId) -> Option<&Template> {
        self.0.get(group)?.as_ref()
    }

    /// Returns the groups whose template now has another source.
    pub(super) fn refresh(&mut self, cluster: &mut Cluster, view: View<'_>, wake: &mut Wake) -> Vec<(GroupId, Source)> {
        let settings = view.settings;
        let mut good: Table<GroupId, Option<NodeId>> = view.groups.ids().map(|_| None).collect();
        let mut any = good.clone();
        for state in cluster.nodes() {
            let Some(group) = state.group.filter(|group| good[*group].is_none()) else { continue };
            any[group].get_or_insert(state.id);
            let (node, wait) = (&state.node, if settings.has(Change::StableTemplates) { STABLE_AFTER } else { 0 });
            let is_doomed = settings.has(Change::DoomedNodesNotTemplates) && node.has_taint(TO_BE_DELETED);
            match node.ready_since.map(|since| since + wait).filter(|stable| *stable > view.now) {
                _ if node.unschedulable || is_doomed || !is_ready(node, settings) => {}
                Some(stable) => wake.set(stable),
                None => good[group] = Some(state.id),
            }
        }
        let mut changes = Vec::new();
        let fresh = view.groups.iter().map(|(id, group)| {
            let old = self.get(id);
            let remembered = old.filter(|old| {
                old.source != Source::Tags
                    && (old.source == Source::Live || view.now - old.last_live <= settings.template_cache_time)
            });
            let new = match (good[id], remembered, &group.cloud_template) {
                (Some(node), ..) => Some(from_node(cluster, cluster.node(node), group, old, view)),
                (None, Some(old), _) => {
                    let last_live = if old.source == Source::Live { view.now } else { old.last_live };
                    wake.idle(last_live + settings.template_cache_time + 1);
                    Some(Template { source: Source::Cached, last_live, ..old.clone() })
                }
                (None, None, Ok(model)) => Some(from_cloud(cluster, model, group, old, view)),
                (None, None, Err(_)) if !settings.has(Change::BadTemplateSkipped) => None,
                (None, None, Err(_)) => {
                    let usable = |node: &NodeId| {
                        settings.has(Change::AllNodesCount) || is_ready(&cluster.node(*node).node, settings)
                    };
                    any[id].filter(usable).map(|node| from_node(cluster, cluster.node(node), group, old, view))
                }
            };
            changes.extend(
                new.as_ref().zip(old).filter(|(new, old)| new.source != old.source).map(|(new, _)| (id, new.source)),
            );
            new
        });
        self.0 = fresh.collect();
        changes
    }
}

pub(super) fn is_startup_taint(key: Sym, settings: &Settings) -> bool {
    key.starts_with("ignore-taint.cluster-autoscaler.kubernetes.io/")
        || (settings.has(Change::StartupTaints) && key.starts_with("startup-taint.cluster-autoscaler.kubernetes.io/"))
        || settings.startup_taints.contains(&key)
        || settings.startup_taint_prefixes.iter().any(|prefix| key.starts_with(&**prefix))
}

/// Whether an agent on a real node removes this taint once it runs, whether or not the autoscaler knows that.
pub fn is_lifted_after_boot(key: Sym, settings: &Settings) -> bool {
    key.ends_with("/agent-not-ready")
        || key.starts_with("startup-taint.cluster-autoscaler.kubernetes.io/")
        || ["cni.istio.io/not-ready", "node.cloudprovider.kubernetes.io/uninitialized"].contains(&&*key)
        || is_startup_taint(key, settings)
}

/// Whether the autoscaler leaves a taint off its templates.
pub fn is_stripped(key: Sym, settings: &Settings) -> bool {
    TRANSIENT_TAINTS.contains(&&*key)
        || is_startup_taint(key, settings)
        || (settings.has(Change::StartupTaints) && key.starts_with("status-taint.cluster-autoscaler.kubernetes.io/"))
        || settings.status_taints.contains(&key)
        || (!settings.has(Change::CriticalAddonsKept) && key == "CriticalAddonsOnly")
}

/// Whether a copy of one of the group's nodes is given the resources that it lacks and the cloud's template has.
fn gains_resources(group: &Group, settings: &Settings) -> bool {
    group.provider().fills_in_resources()
        && settings.up.balancing_labels.is_empty()
        && settings.has(Change::CopiesGainResources)
        && !settings.has(Change::GainedResourcesUnseen)
}

fn sanitised(model: &Arc<Node>, group: &Group, old: Option<&Template>, settings: &Settings) -> Arc<Node> {
    if let Some(old) = old.filter(|old| Arc::ptr_eq(&old.model, model)) {
        return old.node.clone();
    }
    let mut node = model.renamed(format!("template-node-for-{}", group.name).into());
    for taint in std::mem::take(&mut node.taints).into_iter().filter(|taint| !is_stripped(taint.key, settings)) {
        node.add_taint(taint, &model.origin_of(Fact::Taint(taint)));
    }
    node.unschedulable &= !settings.scale_from_unschedulable;
    node.volume_limits.clear();
    if gains_resources(group, settings)
        && let Ok(tagged) = &group.cloud_template
    {
        for (resource, amount) in tagged.allocatable.iter() {
            if node.allocatable.find(resource).is_none() && amount > 0 {
                node.set_resource(resource, amount, amount, &tagged.origin_of(Fact::Resource(resource)));
            }
        }
    }
    if settings.has(Change::TemplateNodeLabel) {
        node.set_label(
            "cluster-autoscaler.kubernetes.io/template-node",
            "true",
            &Origin::default_from("the autoscaler"),
        );
    }
    Arc::new(node)
}

/// The DaemonSet pods that upstream would put on the node, with no check that they fit.
fn daemons<'a>(cluster: &'a Cluster, node: &'a Node) -> impl Iterator<Item = ClassId> + 'a {
    cluster.daemon_sets().filter_map(|(_, daemon)| daemon.unadmitted).filter(|class| cluster.spec(*class).targets(node))
}

fn from_cloud(
    cluster: &mut Cluster,
    model: &Arc<Node>,
    group: &Group,
    old: Option<&Template>,
    view: View<'_>,
) -> Template {
    let node = sanitised(model, group, old, view.settings);
    let mut pods: Vec<ClassId> = daemons(cluster, &node).collect();
    if !view.settings.has(Change::DaemonSetsByController) {
        cluster.fork(|cluster| {
            let id = cluster.imagine_node(node.clone(), None, group.proxy.as_slice());
            pods.retain(|class| Probe::new(cluster, *class, view.settings.version).fits(cluster.node(id)));
        });
    }
    pods.extend(group.proxy);
    Template { node, pods, source: Source::Tags, model: model.clone(), last_live: view.now }
}

fn from_node(cluster: &Cluster, state: &NodeState, group: &Group, old: Option<&Template>, view: View<'_>) -> Template {
    let settings = view.settings;
    let node = sanitised(&state.node, group, old, settings);
    let running = state.residents.iter().filter(|resident| !resident.terminating).map(|resident| resident.class);
    let is_visible = |class: &ClassId| cluster.spec(*class).priority >= settings.expendable_cutoff;
    let mut pods: Vec<ClassId> = running
        .filter(|class| cluster.spec(*class).is_daemon() || cluster.spec(*class).is_mirror())
        .filter(is_visible)
        .collect();
    let is_forced = |class: &ClassId| {
        let pod = cluster.spec(*class);
        let is_critical = pod.priority_class.is_some_and(|name| name == "system-node-critical") && !pod.never_preempts;
        settings.force_daemonsets || (is_critical && settings.has(Change::CriticalDaemonsForced))
    };
    let is_absent =
        |class: &ClassId| !pods.iter().any(|pod| cluster.class(*pod).workload == cluster.class(*class).workload);
    let forced: Vec<ClassId> = daemons(cluster, &node).filter(is_forced).filter(is_absent).collect();
    pods.extend(forced);
    Template { node, pods, source: Source::Live, model: state.node.clone(), last_live: view.now }
}
