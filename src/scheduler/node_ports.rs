//! NodePorts: two pods cannot hold the same host port.

use super::{Clause, Probe, Reason, Why, resident_name};
use crate::cluster::NodeState;

#[inline]
pub(super) fn filter(probe: &Probe<'_>, state: &NodeState, why: &mut Why) {
    for port in &probe.pod.ports {
        let holder = state.residents.iter().find_map(|resident| {
            Some((resident, probe.cluster.spec(resident.class).ports.iter().find(|held| held.conflicts(port))?))
        });
        if let Some((resident, held)) = holder {
            why.reject(Reason::PortInUse, || {
                let text = format!("host port {} is taken by {}", port.port, resident_name(probe.cluster, resident));
                Clause::new(text, [port.origin.clone(), held.origin.clone()])
            });
        }
    }
}
