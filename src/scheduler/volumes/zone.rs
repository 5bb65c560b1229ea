//! VolumeZone: the zone and region labels on older volumes.

use super::State;
use crate::cluster::NodeState;
use crate::model::labels::{BETA_REGION, BETA_ZONE, REGION, ZONE};
use crate::model::selector::{Operator, Requirement};
use crate::scheduler::{Clause, Probe, Reason, Why, node_affinity};
use crate::source::Sym;

#[inline]
pub(in crate::scheduler) fn filter(probe: &Probe<'_>, state: &NodeState, why: &mut Why) {
    let node = &*state.node;
    for need in &probe.volumes {
        // Each key on a volume, and the key that stands in for it on a node.
        let keys = [(*BETA_ZONE, *ZONE), (*BETA_REGION, *REGION), (*ZONE, *ZONE), (*REGION, *REGION)];
        match need.state {
            State::VolumeMissing(name) => why.reject(Reason::VolumeNotFound(name), || {
                Clause::new(
                    format!("volume {name} of claim \"{}\" does not exist", need.claim_name()),
                    [need.volume.origin.clone()],
                )
            }),
            State::Bound(volume) if keys.iter().any(|(key, _)| node.labels.get(*key).is_some()) => {
                for (key, stable) in keys {
                    let Some(values) = volume.labels.get(key) else { continue };
                    let on_node = if node.labels.get(key).is_some() { key } else { stable };
                    if !node.labels.get(on_node).is_some_and(|found| values.split("__").any(|value| found == value)) {
                        why.reject(Reason::VolumeZone, || {
                            let clause = Requirement::new(on_node, Operator::In, values.split("__").map(Sym::new));
                            let what = format!("the volume of claim \"{}\" is in", need.claim_name());
                            node_affinity::unmet(&what, &clause, volume.origin.keys("metadata.labels").key(key), node)
                        });
                    }
                }
            }
            _ => {}
        }
    }
}
