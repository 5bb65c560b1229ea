//! `.tf` files. They are never evaluated: they only give findings a line that people edit.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use hcl_edit::Span;
use rustc_hash::FxHashMap;

use super::address::Address;
use super::kind;
use crate::source::{File, Notice, Origin, Place, Sym};

/// The blocks of one `.tf` file.
pub struct Source {
    file: Arc<File>,
    blocks: Vec<(Header, Block)>,
    /// Where it stops parsing, if it does.
    fault: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Header {
    Resource { is_data: bool, kind: Sym, name: Sym },
    Module(Sym),
}

struct Block {
    /// Its type and labels. The rest of the block may hold secrets.
    span: Range<usize>,
    source: Sym,
}

impl Source {
    pub fn read(file: &Arc<File>) -> Option<Self> {
        Path::new(&file.name).extension().filter(|extension| *extension == "tf" || *extension == "tofu")?;
        let body = match hcl_edit::parser::parse_body(&file.text) {
            Ok(body) => body,
            Err(error) => {
                return Some(Self { file: file.clone(), blocks: Vec::new(), fault: Some(error.location().offset()) });
            }
        };
        let blocks = body.blocks().filter_map(|block| {
            let header = match (block.ident.as_str(), &block.labels[..]) {
                ("module", [name]) => Header::Module(name.as_str().into()),
                (mode @ ("resource" | "data"), [kind, name]) => {
                    Header::Resource { is_data: mode == "data", kind: kind.as_str().into(), name: name.as_str().into() }
                }
                _ => return None,
            };
            let source = block.body.get_attribute("source").and_then(|source| source.value.as_str());
            let span = block.ident.span()?.start..block.labels.last()?.span()?.end;
            Some((header, Block { span, source: source.unwrap_or_default().into() }))
        });
        Some(Self { file: file.clone(), blocks: blocks.collect(), fault: None })
    }

    /// The first block that makes node groups.
    pub fn group_block(&self) -> Option<Origin> {
        let makes_groups = |(header, block): &&(Header, Block)| match header {
            Header::Resource { is_data, kind, .. } => {
                !is_data && (kind::GROUPS.contains(&kind.as_str()) || *kind == kind::GKE_POOL)
            }
            Header::Module(_) => block.source.contains("eks"),
        };
        self.blocks.iter().find(makes_groups).map(|(_, block)| Origin::text(&self.file, block.span.clone()))
    }

    /// It names the line in words, because an origin would have it quoted.
    pub fn fault(&self) -> Option<Notice> {
        let (name, line) = (&self.file.name, self.file.line_of(self.fault?));
        Some(Notice::new(format!("{name}:{line} is not valid HCL, so findings cannot point into that file")))
    }
}

/// The blocks of all `.tf` files, by folder, since a folder is a module.
#[derive(Default)]
pub struct Modules<'a> {
    pub files: Vec<&'a Source>,
    folders: FxHashMap<PathBuf, FxHashMap<Header, (&'a Arc<File>, &'a Block)>>,
    /// The folders that no other calls.
    roots: Vec<PathBuf>,
}

impl<'a> Modules<'a> {
    pub fn new(files: Vec<&'a Source>) -> Self {
        let (mut modules, mut called) = (Self::default(), Vec::new());
        for source in &files {
            let folder = folder_of(&source.file);
            called.extend(source.blocks.iter().filter_map(|(_, block)| local_source(&folder, block)));
            let blocks = source.blocks.iter().map(|(header, block)| (*header, (&source.file, block)));
            modules.folders.entry(folder).or_default().extend(blocks);
        }
        modules.roots = modules.folders.keys().filter(|folder| !called.contains(folder)).cloned().collect();
        Self { files, ..modules }
    }

    /// The resource's block, or the last module call on the way to it that is in the input or is `stop` calls deep.
    pub fn locate(&self, address: &Address, stop: Option<usize>, plan: Option<&Arc<File>>) -> Option<Place> {
        let &Address { is_data, kind, name, .. } = address;
        let calls = address.module.iter().map(|call| Header::Module(call.name));
        let headers: Vec<Header> = calls.chain([Header::Resource { is_data, kind, name }]).collect();
        let find = |folder: &PathBuf, header: &Header| self.folders.get(folder)?.get(header);

        // Environments often have the same blocks in sibling folders; the one beside the plan is its own.
        let roots: Vec<_> = self.roots.iter().filter(|root| find(root, &headers[0]).is_some()).collect();
        let mut folder = match roots[..] {
            [only] => Some(only.clone()),
            _ => plan.map(|plan| folder_of(plan)).filter(|folder| roots.contains(&folder)),
        };
        let mut place = None;
        for header in headers.iter().take(stop.unwrap_or(usize::MAX)) {
            let Some((here, (file, block))) = folder.as_ref().and_then(|it| Some((it, find(it, header)?))) else {
                break;
            };
            place = Some(Place { file: Arc::clone(file), span: block.span.clone() });
            folder = local_source(here, block);
        }
        place
    }
}

fn folder_of(file: &File) -> PathBuf {
    tidy(Path::new(&file.name).parent().unwrap_or(Path::new("")))
}

fn local_source(folder: &Path, block: &Block) -> Option<PathBuf> {
    block.source.starts_with('.').then(|| tidy(&folder.join(block.source.as_str())))
}

/// Resolves `.` and `..` without asking the file system.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => drop(tidy.pop()),
            other => tidy.push(other),
        }
    }
    tidy
}
