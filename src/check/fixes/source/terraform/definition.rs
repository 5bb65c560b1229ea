//! Where a group is defined, and who else may use those lines.

use std::path::{Component, Path, PathBuf};

use crate::check::fixes::terraform::Module;
use crate::model::group::{NodeGroup, Tag};
use crate::provider;
use crate::provider::tags::Meaning;
use crate::source::Sym;
use crate::source::edit::{Edit, Spot};

pub(super) struct Definition<'a> {
    pub group: &'a NodeGroup,
    pub module: Option<Module>,
    /// The resource, the module call, or a Terragrunt unit's inputs.
    pub block: Spot,
    /// Its type and labels, with spaces between them.
    pub header: String,
}

impl<'a> Definition<'a> {
    pub fn of(group: &'a NodeGroup) -> Option<Self> {
        let spot = Spot::of(group.block.as_ref().unwrap_or(&group.origin))?;
        let mut named: Vec<Spot> = spot.ancestors().filter(|above| above.key().is_some()).collect();
        named.reverse();
        // JSON has a map for each label.
        named.truncate(match named.first()?.key() {
            Some("resource") if spot.is_json() => 3,
            Some("module") if spot.is_json() => 2,
            _ => 1,
        });
        let header = named.iter().filter_map(Spot::key).collect::<Vec<_>>().join(" ");
        let module = if header.starts_with("resource ") { None } else { Module::of(group) };
        Some(Self { group, module, block: only_block(named.pop()?), header })
    }

    /// The block or map that holds the group's own arguments.
    pub fn arguments(&self) -> Option<Spot> {
        let own = Spot::of(&self.group.origin);
        let Some((module, key)) = self.module.and_then(|module| Some((module, module.key?))) else {
            let is_pool = |spot: &Spot| matches!(spot.key(), Some("default_node_pool" | "node_pool"));
            let kind = if self.module.is_some() { "module " } else { "resource " };
            if !self.header.starts_with(kind) {
                return None;
            }
            return Some(own.filter(is_pool).map_or_else(|| self.block.clone(), only_block));
        };
        // A map that comes from a local or a variable is found by way of what it holds.
        let by_value = || {
            let types = self.group.instance_types.iter().map(|name| &name.origin);
            let tags = self.group.stated_labels().chain(&self.group.tags).map(|tag| &tag.origin);
            let spots = own.into_iter().chain(types.chain(tags).filter_map(Spot::of));
            spots.flat_map(|spot| spot.ancestors()).find(|above| above.key() == Some(key.as_str()) && above.is_map())
        };
        let groups = self.block.get(module.groups(self.group.managed.is_some()));
        groups.and_then(|groups| groups.get(&key)).or_else(by_value)
    }

    /// Whether an expression gives the group one of these tags already. A second block or resource would fight it.
    pub fn has_any(&self, tags: &[(Sym, Sym)]) -> bool {
        tags.iter().any(|(key, _)| self.group.tag(key).is_some())
    }

    /// The address of the module call that the block is, if it is one.
    pub fn call(&self) -> Option<&'static str> {
        if let Some(module) = self.module {
            return module.call.map(Sym::as_str);
        }
        self.header.strip_prefix("module ")?;
        self.group.address?.as_str().rsplit_once(".aws_").map(|(call, _)| call)
    }

    /// Whether the edits reach a module that may have callers which are not in the input, or a root that may be applied
    /// with other variable files.
    pub fn is_shared(&self, edits: &[Edit]) -> bool {
        let is_called = match self.call() {
            Some(call) => call.contains(".module."),
            None => self.module.is_none() && self.group.address.is_some_and(|address| address.starts_with("module.")),
        };
        let is_unit = self.group.cluster.root.is_some_and(|root| plain(Path::new(root.as_str())) != self.folder());
        let types = self.group.instance_types.iter().map(|name| &name.origin);
        let origins = self.group.stated_labels().chain(&self.group.tags).map(|tag| &tag.origin).chain(types);
        let mut files = origins.chain([&self.group.origin]).filter_map(|origin| origin.file());
        (is_called || is_unit || files.any(|file| is_chosen_variables(&file.name)))
            && edits.iter().any(|edit| self.is_in_module(&edit.spot.file.name))
    }

    /// A tag goes into a shared place only if what the tag says is written there too.
    pub fn holds_for_every_caller(&self, way: &[Edit], tags: &[(Sym, Sym)]) -> bool {
        let disk = self.group.machine.disk_gib.as_ref().and_then(|size| size.origin.file());
        let has = |word: Sym| self.block.file.text.contains(word.as_str());
        let is_written = |&(key, value): &(Sym, Sym)| match provider::of(self.group).tags().parse(&Tag::new(
            key,
            value,
            &self.group.origin,
        )) {
            Meaning::Resource(..) => disk.is_none_or(|file| self.is_in_module(&file.name)),
            Meaning::Label(key, value) => has(key) && has(value),
            Meaning::Taint(taint) => has(taint.key) && has(taint.value),
            _ => key.ends_with("/enabled"),
        };
        !self.is_shared(way) || tags.iter().all(is_written)
    }

    fn folder(&self) -> PathBuf {
        folder_of(&self.block.file.name)
    }

    fn is_in_module(&self, name: &str) -> bool {
        folder_of(name) == self.folder() && !name.trim_end_matches(".json").ends_with(".tfvars")
    }
}

/// JSON may wrap a block in a list.
pub(super) fn only_block(spot: Spot) -> Spot {
    if spot.is_json() && !spot.is_map() { spot.items().next().unwrap_or(spot) } else { spot }
}

fn folder_of(name: &str) -> PathBuf {
    plain(Path::new(name).parent().unwrap_or(Path::new("")))
}

fn plain(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

/// A variable file that Terraform loads only when it is named, as one environment's is.
fn is_chosen_variables(name: &str) -> bool {
    let name = name.trim_end_matches(".json");
    name.ends_with(".tfvars") && !name.ends_with("terraform.tfvars") && !name.ends_with(".auto.tfvars")
}
