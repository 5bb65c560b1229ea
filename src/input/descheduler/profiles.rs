//! `descheduler/v1alpha2`: profiles that configure plugins and enable them.

use super::section::Section;
use super::{Found, evictor, rules};
use crate::settings::descheduler::{Evictor, Plugin, Strategy};
use crate::source::{Doc, Error, Notice, Result, Sym};

const EVICTOR: &str = "DefaultEvictor";

pub(super) fn read(top: &mut Section<'_>, found: &[Found], warnings: &mut Vec<Notice>) -> Result<Vec<Strategy>> {
    let mut strategies = Vec::new();
    for doc in top.items("profiles")? {
        strategies.extend(profile(top.of(&doc)?, found, warnings)?);
    }
    Ok(strategies)
}

fn profile(mut profile: Section<'_>, found: &[Found], warnings: &mut Vec<Notice>) -> Result<Vec<Strategy>> {
    profile.skip(&["name"]);
    let (mut evictor, mut configured) = (None, Vec::<Strategy>::new());
    for doc in profile.items("pluginConfig")? {
        let mut entry = profile.of(&doc)?;
        let name = entry.get("name").ok_or_else(|| Error::at(&doc.origin, "this pluginConfig entry has no name"))?;
        let mut args = entry.section("args")?;
        args.skip(&["apiVersion", "kind"]);
        let is_repeat = match named(&name)? {
            None => {
                let (read, is_repeat) = (evictor::read(args, found, warnings)?, evictor.is_some());
                evictor.get_or_insert(read);
                is_repeat
            }
            Some(plugin) => {
                let (scope, rule) =
                    (rules::scope(plugin, &mut args, warnings)?, rules::read(plugin, &mut args, warnings)?);
                let is_repeat = configured.iter().any(|earlier| earlier.plugin == plugin);
                let origin = args.origin().clone();
                configured.push(Strategy { plugin, rule, scope, evictor: Evictor::default(), origin });
                args.close(warnings)?;
                is_repeat
            }
        };
        warnings
            .extend(is_repeat.then(|| Notice::at(&name.origin, "only a plugin's first pluginConfig entry is used")));
        entry.warn_of_rest(warnings);
    }
    let evictor =
        evictor.unwrap_or_else(|| Evictor { protections: evictor::in_force(Vec::new()), ..Evictor::default() });

    let mut points = profile.section("plugins")?;
    points.skip(&["presort", "sort"]);
    let (mut enabled, mut faults) = (Vec::new(), Vec::new());
    for point in ["deschedule", "balance", "filter", "preEvictionFilter", "preevictionfilter"] {
        let mut lists = points.section(point)?;
        for name in lists.items("enabled")? {
            let Some(plugin) = named(&name)? else {
                let is_misplaced = matches!(point, "deschedule" | "balance");
                faults.extend(is_misplaced.then(|| (name.origin, format!("{EVICTOR} belongs under filter"))));
                continue;
            };
            let home = if plugin.balances() { "balance" } else { "deschedule" };
            match configured.iter().find(|strategy| strategy.plugin == plugin) {
                _ if point != home => faults.push((name.origin, format!("{plugin} belongs under {home}"))),
                None => faults.push((name.origin, format!("{plugin} has no entry in pluginConfig"))),
                Some(strategy) => enabled.push(Strategy { evictor: evictor.clone(), ..strategy.clone() }),
            }
        }
        if let Some(name) = lists.items("disabled")?.first() {
            warnings.push(Notice::at(&name.origin, "the descheduler ignores the disabled list"));
        }
        lists.warn_of_rest(warnings);
    }
    points.warn_of_rest(warnings);
    profile.warn_of_rest(warnings);
    if !faults.is_empty() {
        let skipped = |(origin, fault)| Notice::at(&origin, format!("{fault}, so the descheduler skips this profile"));
        warnings.extend(faults.into_iter().map(skipped));
        return Ok(Vec::new());
    }
    for idle in configured.iter().filter(|strategy| !enabled.iter().any(|it| it.plugin == strategy.plugin)) {
        warnings.push(Notice::at(&idle.origin, format!("{} is configured but not enabled", idle.plugin)));
    }
    Ok(enabled)
}

/// None for the evictor.
fn named(name: &Doc<'_>) -> Result<Option<Plugin>> {
    let text: Sym = name.parse()?;
    (text != EVICTOR).then(|| rules::plugin(text, &name.origin).map_err(|it| it.suggest(&text, [EVICTOR]))).transpose()
}
