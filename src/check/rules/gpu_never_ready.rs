//! `gpu-never-ready`

use super::{Rule, Scope, shared};
use crate::check::{Finding, Severity, drift};
use crate::cluster::ClassId;
use crate::judge::Judge;
use crate::judge::fit::PodProbe;
use crate::judge::group::GroupNodes;
use crate::model::node::Fact;
use crate::model::resources::NVIDIA_GPU;
use crate::provider::{GpuSoftware, is_agent_label};
use crate::scheduler::{Basis, Cause, Clause, Plugin};
use crate::source::Sym;

pub static RULE: Rule = Rule {
    id: "gpu-never-ready",
    severity: Severity::Warning,
    summary: "A GPU group's nodes never advertise their GPUs",
    help: "The managed group's AMI type has no NVIDIA driver, or the device plugin in the input does not select or \
        tolerate the nodes, or nodes without a GPU carry the accelerator label. The autoscaler buys a node, waits, \
        and gives up on it.",
    example: r#"
 kind: NodeGroup
 name: gpu
 instanceType: g4dn.xlarge
 labels: {k8s.amazonaws.com/accelerator: t4}
 taints: [team=ml:NoSchedule]
 tags: {label/k8s.amazonaws.com/accelerator: t4, taint/team: "ml:NoSchedule"}
 ---
 kind: DaemonSet
 metadata: {name: nvidia-device-plugin}
 spec:
   template:
     spec:
+      tolerations: [{operator: Exists}]
       containers: [{name: main, resources: {requests: {cpu: 100m}}}]
"#,
    flags: &[],
    scope: Scope::Group(check),
};

fn check(judge: &Judge, group: &GroupNodes) -> Option<Finding> {
    let (real, finding) = (&group.real[0], Finding::on_group(&RULE, group, "has nodes that never advertise a GPU"));
    if group.member.as_ref().is_some_and(|node| node.allocatable.get(*NVIDIA_GPU) > 0) {
        return None;
    }
    if real.allocatable.get(*NVIDIA_GPU) == 0 {
        let has_devices = real.allocatable.others().any(|(_, amount)| amount > 0)
            || real.doubts.resources.iter().any(|resource| resource.is_extended());
        let key = real.cloud.provider().gpu_label()?;
        if real.labels.get(key).is_none() || has_devices {
            return None;
        }
        let text = format!("they have no GPU, and their label {key} makes the autoscaler wait for one");
        return Some(
            finding
                .because(text, [real.origin_of(Fact::Label(key))])
                .advise("remove the label")
                .costing("pods that select the label no longer fit these nodes"),
        );
    }
    let daemons = || judge.demands.daemons.iter().map(|class| (*class, judge.cluster().subject_of_class(*class).1));
    match group.provider().gpu_software(group.definition()) {
        GpuSoftware::Complete => return None,
        GpuSoftware::NoDriver { image, advice }
            if !daemons().any(|(_, id)| id.name.contains("nvidia-driver"))
                && !judge.workloads.iter().any(|workload| workload.id.name.contains("gpu-operator")) =>
        {
            let finding = finding.because(format!("its {} has no NVIDIA driver", image.value), [image.origin]);
            return Some(
                finding.advise(advice).costing("another image takes new nodes, so the old ones must be drained"),
            );
        }
        _ => {}
    }
    let is_plugin = |class: ClassId, name: Sym| {
        let mut names = judge.cluster().spec(class).containers.iter().map(|container| container.image).chain([name]);
        names.any(|name| name.contains("nvidia") && name.contains("device-plugin")) && !name.contains("mps")
    };
    let mut refusals = Vec::new();
    for (class, id) in daemons().filter(|(class, id)| is_plugin(*class, id.name)) {
        let mut verdict = PodProbe::new(judge, class).verdict(group, group.reals[0]);
        verdict.failures.retain(|failure| {
            matches!(failure.plugin, Plugin::NodeAffinity | Plugin::TaintToleration)
                && failure.basis() == Basis::Fact
                && !may_be_labelled(failure.clauses.iter())
        });
        if verdict.failures.is_empty() || !drift::knows_labels(group) {
            return None;
        }
        refusals.push((id, verdict));
    }
    let (id, verdict) = refusals.first()?;
    let finding = shared::with_failures(finding, verdict, &shared::real_node_of(group));
    Some(
        finding
            .advise(format!("make DaemonSet {id} select and tolerate these nodes"))
            .costing("its pods restart on every node that it runs on"),
    )
}

/// Feature discovery labels GPU nodes after boot, and the plugin's chart selects on those labels.
fn may_be_labelled<'a>(mut clauses: impl Iterator<Item = &'a Clause>) -> bool {
    clauses.any(|clause| matches!(&clause.cause, Cause::Label(wanted) if is_agent_label(&wanted.key)))
}
