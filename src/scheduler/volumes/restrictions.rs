//! VolumeRestrictions: disks and claims that only one pod can use.

use super::State;
use crate::cluster::NodeState;
use crate::model::storage::{AccessMode, Disk, DiskKind, VolumeSource};
use crate::scheduler::{Clause, Probe, Reason, Why, resident_name};
use crate::settings::version::Change;

#[inline]
pub(in crate::scheduler) fn filter(probe: &Probe<'_>, state: &NodeState, why: &mut Why) {
    for need in &probe.volumes {
        let clause = |text: String| Clause::new(text, [need.volume.origin.clone()]);
        match need.state {
            State::ClaimMissing(name) if probe.version.has(Change::ClaimsCheckedEarly) => {
                why.reject(Reason::ClaimNotFound(name), || clause(format!("claim \"{name}\" does not exist")));
            }
            State::Disk(disk) => {
                let holds = |source: &VolumeSource| matches!(source, VolumeSource::Disk(held) if conflict(disk, *held));
                let holder = state
                    .residents
                    .iter()
                    .find(|r| probe.cluster.spec(r.class).volumes.iter().any(|v| holds(&v.source)));
                if let Some(holder) = holder {
                    why.reject(Reason::DiskInUse, || {
                        clause(format!("disk {} is in use by {}", disk.id, resident_name(probe.cluster, holder)))
                    });
                }
            }
            _ => {}
        }
        let exclusive = need.claim.filter(|claim| claim.access_modes.contains(&AccessMode::ReadWriteOncePod));
        if let Some(claim) = exclusive.filter(|claim| probe.cluster.storage.users(claim.id) > 0) {
            why.reject(Reason::ClaimInUse, || {
                clause(format!("claim \"{}\" is ReadWriteOncePod and another pod uses it", claim.id.name))
            });
        }
    }
}

/// Disks can be shared read-only, except on EBS.
fn conflict(a: Disk, b: Disk) -> bool {
    (a.kind, a.id) == (b.kind, b.id) && (a.kind == DiskKind::Ebs || !(a.read_only && b.read_only))
}
