//! A pool's kubelet and operating-system settings.

use serde_json::Value;

use crate::input::groups::user_data::kubelet::RESERVABLE;
use crate::model::group::Machine;
use crate::source::Origin;

/// Members of the two blocks that change neither what a node offers nor which pods it admits. They are spelt as
/// `letters` gives them, so that the API's names and Terraform's are mostly one.
const WITHOUT_EFFECT: &str = "allowedunsafesysctls containerlogmaxfiles containerlogmaxline containerlogmaxsizemb \
    cpucfsquota cpucfsquotaenabled cpucfsquotaperiod cpumanagerpolicy failswapon imagegchighthreshold \
    imagegclowthreshold podmaxpid podmaxpids seccompdefault swapfilesizemb sysctlconfig sysctls transparenthugepage \
    transparenthugepagedefrag transparenthugepageenabled";

fn letters(key: &str) -> String {
    key.replace('_', "").to_lowercase()
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(is_on) => *is_on,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => items.iter().any(is_set),
        Value::Object(members) => members.values().any(is_set),
    }
}

/// Takes `kubeletConfig` or `linuxOSConfig`. A member that we do not know may reserve anything.
pub fn add_node_config(machine: &mut Machine, block: &Value, origin: &Origin) {
    for (key, value) in block.as_object().into_iter().flatten().filter(|(_, value)| is_set(value)) {
        let name = letters(key);
        if name == "topologymanagerpolicy" {
            machine.set_topology_policy(value.as_str().unwrap_or_default(), origin);
        } else if WITHOUT_EFFECT.split(' ').all(|known| known != name) {
            machine.leave_unmodelled(key, origin, &RESERVABLE);
        }
    }
}
