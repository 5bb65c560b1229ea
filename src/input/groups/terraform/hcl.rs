//! Files of Terraform's language, and the block in them that a plan's or a state's resource comes from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::address::Address;
use crate::hcl::{self, Block, Body, SyntaxError};
use crate::source::folder::tidy;
use crate::source::{Error, File, Origin, Place, Sym};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Configuration,
    Variables,
    Terragrunt,
}

impl Role {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let is_json = name.ends_with(".json");
        match name.trim_end_matches(".json").rsplit_once('.')?.1 {
            "tf" | "tofu" => Some(Self::Configuration),
            "tfvars" => Some(Self::Variables),
            "hcl" if !is_json => Some(Self::Terragrunt),
            _ => None,
        }
    }
}

/// For text that cannot be evaluated.
pub fn speaks_of_groups(text: &str) -> bool {
    const SIGNS: [&str; 6] =
        ["node_group", "node_pool", "worker_groups", "aws_autoscaling_group", "machine_scale_set", "-modules/eks/"];
    SIGNS.iter().any(|sign| text.contains(sign))
}

#[derive(Clone)]
pub struct Source {
    pub file: Arc<File>,
    /// Empty if the file does not parse.
    pub(super) body: Arc<Body>,
    pub(super) fault: Option<SyntaxError>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Header {
    Resource { is_data: bool, kind: Sym, name: Sym },
    Module(Sym),
}

impl Source {
    pub fn read(file: &Arc<File>) -> Option<Self> {
        Role::of(Path::new(&file.name)).map(|_| Self::parse(file))
    }

    pub(super) fn parse(file: &Arc<File>) -> Self {
        let parsed = hcl::parse_file(file);
        Self { file: file.clone(), fault: parsed.as_ref().err().copied(), body: Arc::new(parsed.unwrap_or_default()) }
    }

    pub(super) fn error(&self) -> Option<Error> {
        let SyntaxError { offset, expected } = self.fault?;
        let message = format!("{} is not valid HCL: expected {expected}", self.file.name);
        Some(Error::at(&Origin::text(&self.file, offset..offset), message))
    }

    fn blocks(&self) -> impl Iterator<Item = (Header, &Block)> {
        self.body.blocks.iter().filter_map(|block| match (block.kind.as_str(), &block.labels[..]) {
            ("module", &[name]) => Some((Header::Module(name), &**block)),
            (mode @ ("resource" | "data"), &[kind, name]) => {
                Some((Header::Resource { is_data: mode == "data", kind, name }, &**block))
            }
            _ => None,
        })
    }
}

/// The blocks of all `.tf` files, by folder, since a folder is a module.
#[derive(Default)]
pub struct Modules<'a> {
    folders: FxHashMap<PathBuf, FxHashMap<Header, &'a Block>>,
    /// The folders that no other calls.
    roots: Vec<PathBuf>,
}

impl<'a> Modules<'a> {
    pub fn new(files: Vec<&'a Source>) -> Self {
        let (mut modules, mut called) = (Self::default(), Vec::new());
        for source in files {
            let folder = folder_of(&source.file);
            called.extend(source.blocks().filter_map(|(_, block)| local_source(&folder, block)));
            modules.folders.entry(folder).or_default().extend(source.blocks());
        }
        modules.roots = modules.folders.keys().filter(|folder| !called.contains(folder)).cloned().collect();
        modules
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
            let Some((here, block)) = folder.as_ref().and_then(|it| Some((it, find(it, header)?))) else {
                break;
            };
            place.clone_from(&block.header);
            folder = local_source(here, block);
        }
        place
    }
}

fn folder_of(file: &File) -> PathBuf {
    tidy(Path::new(&file.name).parent().unwrap_or(Path::new("")))
}

fn local_source(folder: &Path, block: &Block) -> Option<PathBuf> {
    let source = block.body.literal("source")?;
    source.starts_with('.').then(|| tidy(&folder.join(source)))
}
