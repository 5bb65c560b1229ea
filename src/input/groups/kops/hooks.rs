//! What kops runs on a machine, or writes to it, besides its own set-up.

use crate::input::groups::user_data::{UserData, kubelet};
use crate::input::groups::{names, object, objects};
use crate::model::resources::Resource;
use crate::source::lenient::Flag;
use crate::source::{Fields, Result};

/// Each list, and the member of its items that holds a script, a unit or a file.
const TEXTS: [(&str, &str); 3] = [("hooks", "manifest"), ("additionalUserData", "content"), ("fileAssets", "content")];

/// Takes the `spec` of a Cluster or an InstanceGroup.
pub fn read(spec: &Fields<'_>, data: &mut UserData) -> Result<()> {
    for (list, key) in TEXTS {
        for item in objects(spec, list)? {
            let roles = names(&item, "roles")?;
            let is_for_nodes = roles.is_empty() || roles.iter().any(|role| role.value.eq_ignore_ascii_case("node"));
            if !is_for_nodes || item.parse::<Flag>("disabled")?.0 {
                continue;
            }
            let text = item.parse::<Option<String>>(key)?.unwrap_or_default();
            kubelet::doubt_mentioned(&text, data);
            kubelet::note_huge_pages(&text, &item.origin, data);
            if text.contains("/var/lib/kubelet") && text.contains("mount") {
                data.machine.leave_unmodelled(list, &item.origin, &[Resource::EphemeralStorage]);
            }
            // It runs privileged, with the machine's root mounted, and its image may do anything.
            let container = object(&item, "execContainer")?;
            if container.has("image") {
                data.machine.leave_unmodelled("a hook that runs a container", &container.origin, &[]);
            }
        }
    }
    Ok(())
}
