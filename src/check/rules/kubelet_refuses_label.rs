//! `kubelet-refuses-label`

use super::{Rule, Scope};
use crate::check::words::listed;
use crate::check::{Finding, Severity};
use crate::judge::Judge;
use crate::judge::group::GroupNodes;
use crate::model::group::kubelet_refuses;

pub static RULE: Rule = Rule {
    id: "kubelet-refuses-label",
    severity: Severity::Error,
    summary: "The kubelet exits on one of the group's labels, so no node joins",
    help: "Under kubernetes.io and k8s.io, --node-labels takes only the well-known labels and those under \
        node.kubernetes.io or kubelet.kubernetes.io. With any other, such as node-role.kubernetes.io/worker, machines \
        boot and never become nodes. It is a warning where a node of the group has the label already.",
    example: r#"
 apiVersion: eksctl.io/v1alpha5
 kind: ClusterConfig
 metadata: {name: demo}
 managedNodeGroups:
   - name: batch
-    labels: {node-role.kubernetes.io/batch: "true"}
+    labels: {node.kubernetes.io/role: batch}
"#,
    flags: &[],
    scope: Scope::Group(check),
};

fn check(_: &Judge, group: &GroupNodes) -> Option<Finding> {
    let refused = group.definition().refused_labels();
    if refused.is_empty() {
        return None;
    }
    let keys = listed(refused.iter().map(|label| label.key));
    let mut finding =
        Finding::on_group(&RULE, group, format!("gets no new node: the kubelet refuses the label {keys}"));
    for label in &refused {
        let text = if kubelet_refuses(&label.key) {
            format!("{} is under a domain of Kubernetes, and is not one that a node may give itself", label.key)
        } else {
            format!("the key or the value of {} is not valid in a label", label.key)
        };
        finding = finding.because(text, [label.origin.clone()]).about(label.key);
    }
    if let Some(node) = &group.member
        && refused.iter().all(|label| node.labels.get(label.key).is_some())
    {
        let note = format!("node {} has it, so it may be set in a way that the input does not show", node.name);
        finding = finding.at_most(Severity::Warning).note(note);
    }
    if refused.iter().all(|label| !kubelet_refuses(&label.key)) {
        return Some(
            finding.advise("use at most 63 letters, digits, -, _ and ., with a letter or a digit at each end"),
        );
    }
    Some(
        finding
            .advise("use a key under node.kubernetes.io/ or a domain of your own, here and in the pods that select it")
            .costing("those pods restart, and then fit only nodes that have the new key"),
    )
}
