//! What is taken for granted where the input shows only a part of a cluster.

use std::sync::Arc;

use super::group::{as_believed, is_own};
use super::{Demands, Facts, members};
use crate::autoscaler::World;
use crate::autoscaler::templates::Templates;
use crate::cluster::{ClassId, GroupId, Table};
use crate::input::surroundings::Surrounding;
use crate::model::node::Node;
use crate::source::Sym;

#[derive(Default)]
pub struct Assumptions {
    /// The other suppliers of nodes.
    pub surroundings: Vec<Surrounding>,
    /// As in `Facts`.
    pub unread_groups: Option<Sym>,
    /// Empty where every node that exists can be seen, as in a simulation or a replay.
    pub groups: Table<GroupId, AssumedGroup>,
}

pub struct AssumedGroup {
    pub is_own: bool,
    /// Its minimum keeps a node, and the input holds no nodes.
    pub keeps_node: bool,
    /// One of its nodes in the input.
    pub member: Option<Arc<Node>>,
    /// Its real nodes, with the tags believed where nothing else tells.
    pub reals: Vec<Arc<Node>>,
    /// What its provider runs on every node and the input lacks.
    pub daemons: Vec<ClassId>,
}

impl Assumptions {
    /// For a cluster that was simulated or recorded.
    pub fn observed(facts: &Facts) -> Self {
        Self { surroundings: facts.surroundings.clone(), unread_groups: facts.unread_groups, groups: Table::default() }
    }

    /// Those of a cold start, for the pods of `classes`.
    pub fn of_files(world: &mut World, templates: &Templates, facts: &Facts, classes: &[ClassId]) -> Self {
        let demands = Demands::of(world, classes.iter().copied());
        let (members, has_nodes) = (members(world), world.cluster.node_count() > 0);
        let assumed = |id: GroupId| {
            let group = &world.groups[id];
            let keeps_node = group.min > 0 && !has_nodes;
            let believed = |node| Arc::new(as_believed(group, node, keeps_node, templates.get(id), &demands, facts));
            AssumedGroup {
                is_own: is_own(world, group),
                keeps_node,
                member: members[id].clone(),
                reals: group.settled.iter().map(|node| believed(node)).collect(),
                daemons: demands.assumed_on(group),
            }
        };
        Self { groups: world.groups.ids().map(assumed).collect(), ..Self::observed(facts) }
    }
}
