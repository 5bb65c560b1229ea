//! NodeName: a pod that names its node.

use super::{Clause, Probe, Reason, Why};
use crate::cluster::NodeState;

#[inline]
pub(super) fn filter(probe: &Probe<'_>, state: &NodeState, why: &mut Why) {
    if let Some(name) = probe.pod.node_name.filter(|name| *name != state.node.name) {
        why.reject(Reason::OtherNodeName, || {
            Clause::new(format!("nodeName is {name}"), [probe.pod.spec_origin("nodeName")])
        });
    }
}
