//! `.tf`, tfvars and Terragrunt files. Which expression feeds a group's tags is a guess, so each likely place is
//! offered, and the re-check keeps the first that holds.

mod blocks;
mod definition;
mod entries;
mod settings;

use self::definition::Definition;
use self::entries::entry_of;
use crate::check::fixes::Plan;
use crate::check::fixes::terraform::Module;
use crate::model::group::NodeGroup;
use crate::source::Sym;
use crate::source::edit::Edit;

/// Each way that fails costs a reading of the source.
const MOST_WAYS: usize = 6;

pub(super) fn ways(group: &NodeGroup, plan: &Plan) -> Vec<Vec<Edit>> {
    let Some(definition) = Definition::of(group) else { return Vec::new() };
    let Some(others) = settings::all_but_new_tags(&definition, plan) else { return Vec::new() };
    let new = new_tags(group, plan);
    if new.is_empty() {
        return vec![others];
    }
    let (own, beside) = (blocks::in_own_place(&definition, &new), entries::beside_other_tags(group, &new));
    let mut literal: Vec<Vec<Edit>> = match definition.module {
        Some(_) if group.managed.is_none() => own.into_iter().chain(beside).collect(),
        _ => beside.into_iter().chain(own).collect(),
    };
    literal.extend(entries::beside_instance_type(group, &new));
    literal.retain(|way| definition.holds_for_every_caller(way, &new));
    literal.truncate(MOST_WAYS - 2);
    if !definition.has_any(&new) {
        literal.extend(blocks::by_label_map(&definition, &new));
        let own = blocks::for_this_instance(&definition, &new);
        literal.extend(own.filter(|way| definition.holds_for_every_caller(way, &new)));
    }
    let mut ways: Vec<Vec<Edit>> = Vec::new();
    for mut way in literal {
        way.extend_from_slice(&others);
        if !ways.contains(&way) && ways.len() < MOST_WAYS {
            ways.push(way);
        }
    }
    ways
}

/// What to do by hand, as HCL, if no way holds.
pub(super) fn plainest(group: &NodeGroup, plan: &Plan) -> Option<Vec<Edit>> {
    let definition = Definition::of(group)?;
    // In a local copy of the EKS module the block is the module's own, and the call is the place to change.
    if definition.module.is_none() && Module::of(group).is_some() {
        return None;
    }
    let tags = blocks::in_own_place(&definition, &new_tags(group, plan))?;
    let edits = [tags, settings::all_but_new_tags(&definition, plan)?].concat();
    if edits.iter().any(|edit| edit.spot.is_json()) { None } else { Some(edits) }
}

/// Those that have no entry whose value could be changed.
fn new_tags(group: &NodeGroup, plan: &Plan) -> Vec<(Sym, Sym)> {
    plan.set.iter().copied().filter(|(key, _)| group.tag(key).and_then(entry_of).is_none()).collect()
}
