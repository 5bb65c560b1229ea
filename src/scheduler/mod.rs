//! The scheduler's filter plugins, in upstream's order, and its scoring.
//!
//! Each plugin is one function. It serves the fast yes or no and the explanation alike: it builds
//! its words inside closures that run only when someone is listening.

pub mod capacity;
mod counts;
mod dynamic_resources;
mod inter_pod_affinity;
mod neighbours;
mod node_affinity;
mod node_name;
mod node_ports;
mod node_resources;
mod node_unschedulable;
mod plugin;
mod pod_topology_spread;
pub mod preemption;
mod reason;
pub mod score;
mod taint_toleration;
#[cfg(test)]
mod tests;
mod verdict;
mod volumes;

pub use self::counts::NodeCounts;
pub use self::dynamic_resources::free_devices;
pub use self::neighbours::Neighbours;
pub use self::plugin::Plugin;
use self::plugin::Plugins;
pub use self::reason::Reason;
use self::reason::Reasons;
pub use self::verdict::{Basis, Cause, Clause, Verdict};
use self::verdict::{Depth, Why};
use crate::cluster::{ClassId, ClassState, Cluster, NodeState, Resident, Selection};
use crate::model::pod::PodClass;
use crate::model::resources::Core;
use crate::settings::version::Version;

/// One kind of pod, ready to be tried on nodes. It holds what upstream's PreFilter step works out.
pub struct Probe<'a> {
    cluster: &'a Cluster,
    class: &'a ClassState,
    pod: &'a PodClass,
    version: Version,
    volumes: Vec<volumes::Need<'a>>,
    /// For each spread constraint, the fewest matching pods in any domain.
    fewest: Vec<i32>,
    requests: Core,
    selection: Selection,
    /// The plugins that have anything to check for this pod, besides guards, core resources and its `selection`.
    concerns: Plugins,
}

impl<'a> Probe<'a> {
    #[inline]
    pub fn new(cluster: &'a Cluster, class: ClassId, version: Version) -> Self {
        let class = cluster.class(class);
        let (pod, links) = (&*class.spec, &class.links);
        let volumes = if pod.volumes.is_empty() { Vec::new() } else { volumes::needs(cluster, pod) };
        let fewest = if pod.spread.is_empty() { Vec::new() } else { pod_topology_spread::fewest(cluster, class) };
        let has_neighbours =
            !(links.counted_by.is_empty() && links.affinity.is_empty() && links.anti_affinity.is_empty());
        let concerns = Plugins::of(Plugin::NodeName).only_if(pod.node_name.is_some())
            | Plugins::of(Plugin::NodeAffinity).only_if(!class.selection.is_whole)
            | Plugins::of(Plugin::NodePorts).only_if(!pod.ports.is_empty())
            | Plugins::of(Plugin::NodeResourcesFit).only_if(pod.requests.has_others())
            | Plugins::OF_VOLUMES.only_if(!volumes.is_empty())
            | Plugins::of(Plugin::PodTopologySpread).only_if(!fewest.is_empty())
            | Plugins::of(Plugin::InterPodAffinity).only_if(has_neighbours)
            | Plugins::of(Plugin::DynamicResources).only_if(!pod.devices.is_empty());
        Self {
            cluster,
            class,
            pod,
            version,
            volumes,
            fewest,
            requests: pod.requests.core(),
            selection: class.selection,
            concerns,
        }
    }

    /// Whether any node without a taint or a cordon takes the pod, if it is not short of a core resource.
    pub fn asks_only_for_room(&self) -> bool {
        self.concerns.is_empty() && self.pod.placement.is_empty()
    }

    /// The plugins that could refuse this node. Any other is sure to pass it, and need not run.
    #[inline(always)]
    fn suspects(&self, node: &NodeState) -> Plugins {
        self.concerns
            | Plugins::of(Plugin::NodeAffinity).only_if(self.selection.rules_out(node))
            | Plugins::OF_GUARDS.only_if(!node.digest.is_open)
            | Plugins::of(Plugin::NodeResourcesFit).only_if(node_resources::is_short(&self.requests, node))
    }

    #[inline(always)]
    fn run(&self, plugin: Plugin, node: &NodeState, why: &mut Why) {
        match plugin {
            Plugin::NodeUnschedulable => node_unschedulable::filter(self, node, why),
            Plugin::NodeName => node_name::filter(self, node, why),
            Plugin::TaintToleration => taint_toleration::filter(self, node, why),
            Plugin::NodeAffinity => node_affinity::filter(self, node, why),
            Plugin::NodePorts => node_ports::filter(self, node, why),
            Plugin::NodeResourcesFit => node_resources::filter(self, node, why),
            Plugin::VolumeRestrictions => volumes::restrictions::filter(self, node, why),
            Plugin::NodeVolumeLimits => volumes::limits::filter(self, node, why),
            Plugin::VolumeBinding => volumes::binding::filter(self, node, why),
            Plugin::VolumeZone => volumes::zone::filter(self, node, why),
            Plugin::PodTopologySpread => pod_topology_spread::filter(self, node, why),
            Plugin::InterPodAffinity => inter_pod_affinity::filter(self, node, why),
            Plugin::DynamicResources => dynamic_resources::filter(self, node, why),
        }
    }

    /// Our best answer, where estimates are taken as they are and what is unknown does not block.
    #[inline(always)]
    pub fn fits(&self, node: &NodeState) -> bool {
        if self.selection.rules_out(node) || node_resources::is_short(&self.requests, node) {
            return false;
        }
        let suspects = self.suspects(node);
        suspects.is_empty() || self.passes_all(suspects, node)
    }

    fn passes_all(&self, mut plugins: Plugins, node: &NodeState) -> bool {
        let why = &mut Why::new(Depth::YesOrNo);
        plugins.all(|plugin| {
            self.run(plugin, node, why);
            !why.rejected()
        })
    }

    /// Whether one plugin accepts the node.
    pub fn passes(&self, plugin: Plugin, node: &NodeState) -> bool {
        self.passes_all(self.suspects(node) & Plugins::of(plugin), node)
    }

    /// What upstream would log for this node; empty if the pod fits.
    #[inline]
    pub fn logged_reasons(&self, node: &NodeState) -> Reasons {
        let may_fail_early = !self.volumes.is_empty() || self.pod.placement.affinity.is_some();
        // Most nodes are of other pools, and no plugin that comes before NodeAffinity minds them.
        if !may_fail_early && node.digest.is_open && self.pod.node_name.is_none() && self.selection.rules_out(node) {
            return Reasons::from_elem(Reason::NodeAffinity, 1);
        }
        let (mut first, mut why) = (Reasons::new(), Why::new(Depth::Reasons));
        for plugin in self.suspects(node) {
            self.run(plugin, node, &mut why);
            match why.rejected().then(|| why.take_reasons(plugin)) {
                Some(reasons) if !may_fail_early || reasons[0].is_pre_filter() => return reasons,
                Some(reasons) if first.is_empty() => first = reasons,
                _ => {}
            }
        }
        first
    }

    /// Every plugin that refuses the node, and everything that we cannot tell.
    pub fn verdict(&self, node: &NodeState) -> Verdict {
        let mut verdict = Verdict::default();
        for plugin in Plugin::ALL {
            let mut why = Why::new(Depth::Clauses);
            self.run(plugin, node, &mut why);
            if why.has_anything() {
                verdict.add(plugin, why, self.version);
            }
        }
        let gaps = self.pod.gaps.iter();
        verdict
            .finish(gaps.map(|(cause, origin)| Clause::new(cause.words().why, [origin.clone()]).left_open_by(*cause)))
    }
}

/// How a resident is named in a clause.
fn resident_name(cluster: &Cluster, resident: &Resident) -> String {
    match (resident.pod, cluster.subject_of_class(resident.class)) {
        (Some(pod), _) => cluster.pod(pod).id.to_string(),
        (None, (kind, id)) => format!("{kind} {id}"),
    }
}
