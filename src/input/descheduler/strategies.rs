//! `descheduler/v1alpha1`: a map of strategies, with the evictor's switches at the top.

use super::section::Section;
use super::{Found, evictor, rules};
use crate::settings::descheduler::{Evictor, Plugin, Strategy};
use crate::source::{Notice, Result};

pub(super) fn read(top: &mut Section<'_>, found: &[Found], warnings: &mut Vec<Notice>) -> Result<Vec<Strategy>> {
    let protections = evictor::in_force(evictor::switches(top)?);
    let mut listed = top.section("strategies")?;
    let mut strategies = Vec::new();
    for name in listed.keys() {
        let plugin = rules::plugin(name, &listed.origin().key(name))?;
        let mut entry = listed.section(name.as_str())?;
        entry.skip(&["weight"]);
        let (is_enabled, mut params) = (entry.flag("enabled")?, entry.section("params")?);
        entry.warn_of_rest(warnings);
        if !is_enabled {
            continue;
        }
        let keys = ["thresholdPriority", "thresholdPriorityClassName"];
        let evictor = Evictor {
            protections: protections.clone(),
            priority_threshold: evictor::priority_threshold(&mut params, keys, found)?,
            node_fit: if plugin == Plugin::PodLifeTime { None } else { evictor::node_fit(&mut params)? },
            ..Evictor::default()
        };
        let scope = rules::scope(plugin, &mut params, warnings)?;
        let mut nested = nest(plugin).map(|key| params.section(key)).transpose()?;
        let args = nested.as_mut().unwrap_or(&mut params);
        let (rule, origin) = (rules::read(plugin, args, warnings)?, args.origin().clone());
        strategies.push(Strategy { plugin, rule, scope, evictor, origin });
        nested.into_iter().chain([params]).for_each(|section| section.warn_of_rest(warnings));
    }
    Ok(strategies)
}

/// The key in `params` under which a strategy's own arguments are.
fn nest(plugin: Plugin) -> Option<&'static str> {
    match plugin {
        Plugin::RemovePodsHavingTooManyRestarts => Some("podsHavingTooManyRestarts"),
        Plugin::PodLifeTime => Some("podLifeTime"),
        Plugin::RemoveFailedPods => Some("failedPods"),
        Plugin::RemoveDuplicates => Some("removeDuplicates"),
        Plugin::LowNodeUtilization | Plugin::HighNodeUtilization => Some("nodeResourceUtilizationThresholds"),
        _ => None,
    }
}
