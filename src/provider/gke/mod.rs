//! GKE node pools. Their templates are made from the settings that the nodes boot with.

mod allocatable;
mod machine_type;
mod node;
mod pool;

use self::pool::{ACCELERATOR, NODEPOOL, SANDBOX_TAINT, WINDOWS_TAINT, pool_of};
pub use self::pool::{ARM_TAINT, GPU_TAINT, has_gpus};
use super::nodes::each_or_unknown;
use super::{
    CloudProvider, Commands, GpuSoftware, InstanceTypes, NoTemplate, Rules, Seen, ServiceFlags, TemplateSource, Zoning,
    membership,
};
use crate::model::gap::Catalogue;
use crate::model::group::NodeGroup;
use crate::model::labels;
use crate::model::node::Node;
use crate::model::pod::PodClass;
use crate::model::selector::Operator;
use crate::model::taint::{Taint, Toleration};
use crate::settings::version::Version;
use crate::source::Sym;

pub(super) struct Gke;

impl CloudProvider for Gke {
    fn template(&self, group: &NodeGroup, types: &InstanceTypes, rules: Rules) -> Result<Node, NoTemplate> {
        Ok(node::template(group, types, rules.version))
    }

    fn real_nodes(&self, group: &NodeGroup, types: &InstanceTypes, seen: Seen<'_>) -> Vec<Node> {
        each_or_unknown(&group.zones).map(|zone| node::real(group, types, zone, seen.member)).collect()
    }

    fn catalogue(&self) -> Catalogue {
        Catalogue::MachineTypes
    }

    fn template_source(&self) -> TemplateSource {
        TemplateSource::PoolSettings
    }

    fn recognises(&self, node: &Node) -> bool {
        node.labels.get(*NODEPOOL).is_some()
    }

    fn owns(&self, group: &NodeGroup, node: &Node) -> bool {
        membership::owns(group, node, &[membership::GKE])
    }

    fn name_match(&self, group: &NodeGroup, logged: &str) -> Option<usize> {
        let name = pool_of(group).name?;
        logged.contains(&format!("-{name}-")).then(|| name.len())
    }

    fn group_noun(&self) -> &'static str {
        "instance group"
    }

    fn gpu_label(&self) -> Option<Sym> {
        Some(*ACCELERATOR)
    }

    fn gpu_software(&self, _: &NodeGroup) -> GpuSoftware {
        GpuSoftware::Complete
    }

    fn zoning(&self, group: &NodeGroup, _: Version) -> Zoning {
        Zoning::GroupInEach { shares_limits: pool_of(group).has_total_limits }
    }

    fn balancing_ignores(&self, key: &str, _: Version) -> bool {
        key == "topology.gke.io/zone"
    }

    /// A pod that asks for Arm or Windows nodes is given the toleration for them.
    fn admission_tolerations(&self, pod: &PodClass) -> Vec<Toleration> {
        let mut tolerations = Vec::new();
        for (key, taint) in [(*labels::ARCH, *ARM_TAINT), (*labels::OS, *WINDOWS_TAINT)] {
            let terms = pod.placement.affinity.iter().flat_map(|affinity| affinity.terms.iter());
            let mut clauses = terms.flat_map(|term| term.match_expressions.iter());
            let is_chosen = pod.placement.selector.get(key) == Some(taint.value)
                || clauses.any(|it| it.key == key && it.operator == Operator::In && it.values.contains(&taint.value));
            if is_chosen {
                tolerations.push(Toleration::of(taint));
            }
        }
        tolerations
    }

    fn runtime_class(&self, name: &str) -> Option<Taint> {
        (name == "gvisor").then_some(*SANDBOX_TAINT)
    }

    fn default_flags(&self, _: &[NodeGroup]) -> Option<ServiceFlags> {
        Some(ServiceFlags::of("GKE", &["--skip-nodes-with-local-storage=false"]))
    }

    fn log_words(&self) -> &'static [&'static str] {
        &["googleapis.com", "gke-", "gce_", "GCE "]
    }

    fn commands(&self) -> Option<&'static Commands> {
        Some(&Commands {
            list_groups: "gcloud container node-pools list --cluster CLUSTER --format json",
            list_failures: "gcloud compute instance-groups managed list-errors GROUP",
            list_removals: "gcloud compute operations list",
        })
    }
}
