//! The declarations of one module, gathered from its files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::syntax::{Attribute, Block, Body};
use crate::source::Sym;

#[derive(Default)]
pub struct Module {
    /// Absolute.
    pub folder: PathBuf,
    /// It stands in for a published module and covers only part of it. A variable that it does not declare is null, a
    /// null takes the default, an output that it lacks is unknown, and a call in it can pass a map as `arguments`.
    pub is_description: bool,
    /// Relative paths start at its own folder, as in Terragrunt's files, and not at the root module's.
    pub has_own_paths: bool,
    /// Variables that are set whatever the call says.
    pub constants: Vec<(Sym, f64)>,
    pub variables: BTreeMap<Sym, Arc<Block>>,
    pub locals: BTreeMap<Sym, Attribute>,
    pub outputs: BTreeMap<Sym, Arc<Block>>,
    /// Resources, data sources and module calls, in the order that they are written.
    pub blocks: Vec<Arc<Block>>,
    pub providers: Vec<Arc<Block>>,
    positions: BTreeMap<(Sym, Vec<Sym>), usize>,
}

impl Module {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, ..Self::default() }
    }

    /// A block that is declared again overrides the first, so override files are to be added last.
    pub fn add(&mut self, file: &Body) {
        for block in &file.blocks {
            match (block.kind.as_str(), &block.labels[..]) {
                ("locals", []) => self.locals.extend(block.body.attributes.iter().map(|it| (it.name, it.clone()))),
                ("provider", [_]) => self.providers.push(block.clone()),
                ("variable", [name]) => declare(&mut self.variables, *name, block),
                ("output", [name]) => declare(&mut self.outputs, *name, block),
                ("module", [_]) | ("resource" | "data", [_, _]) => {
                    let at = *self.positions.entry((block.kind, block.labels.clone())).or_insert(self.blocks.len());
                    match self.blocks.get_mut(at) {
                        Some(first) => apply_override(first, block),
                        None => self.blocks.push(block.clone()),
                    }
                }
                _ => {}
            }
        }
    }

    pub(super) fn position(&self, kind: &str, labels: &[Sym]) -> Option<usize> {
        self.positions.get(&(kind.into(), labels.to_vec())).copied()
    }

    /// Whether text on the command line is this variable's value as it stands, and not an expression.
    pub fn takes_plain_text(&self, variable: Sym) -> bool {
        let declared = self.variables.get(&variable).and_then(|block| block.body.attribute("type"));
        declared.is_none_or(|it| super::types::Type::of(it).is_primitive())
    }
}

fn declare(known: &mut BTreeMap<Sym, Arc<Block>>, name: Sym, block: &Arc<Block>) {
    known.entry(name).and_modify(|first| apply_override(first, block)).or_insert_with(|| block.clone());
}

/// An argument replaces the one of its name, and a nested block all those of its type.
fn apply_override(first: &mut Arc<Block>, later: &Block) {
    let (body, later) = (&mut Arc::make_mut(first).body, &later.body);
    body.attributes.retain(|old| later.attribute(&old.name).is_none());
    body.attributes.extend(later.attributes.iter().cloned());
    body.blocks.retain(|old| !later.blocks.iter().any(|new| new.makes() == old.makes()));
    body.blocks.extend(later.blocks.iter().cloned());
}
