//! What the evaluator asks for while it works on one root module: files and modules.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use super::published::{self, Description, Release};
use super::tree::{MOST_FILES, Tree};
use super::{computed, terragrunt};
use crate::hcl::{Block, Evaluator, Fault, Frame, Host, Module, Outcome, Resource, Value};
use crate::source::folder::{self, tidy};
use crate::source::{File, Sym};

type Described = FxHashMap<(Description, Option<Release>), Rc<Module>>;

pub struct Checkout<'a> {
    pub tree: &'a Tree,
    pub root: &'a Path,
    /// The records of `.terraform/modules/modules.json`.
    downloaded: Vec<Json>,
    descriptions: RefCell<Described>,
    /// The `source` of each call, by the names of the calls down to it.
    pub sources: RefCell<FxHashMap<Vec<Sym>, Sym>>,
    /// The root module, once it is open.
    pub frame: RefCell<Option<Rc<Frame>>>,
    pub terragrunt: terragrunt::State,
    /// Those of the local modules that were called.
    pub folders: RefCell<Vec<PathBuf>>,
    /// Whether a module that was called sets up Karpenter.
    pub has_karpenter: Cell<bool>,
}

impl<'a> Checkout<'a> {
    pub fn new(tree: &'a Tree, root: &'a Path) -> Self {
        let manifest = tree.text(&root.join(".terraform/modules/modules.json")).ok().flatten();
        let manifest: Json = manifest.and_then(|file| serde_json::from_str(&file.text).ok()).unwrap_or_default();
        Self {
            tree,
            root,
            downloaded: manifest["Modules"].as_array().cloned().unwrap_or_default(),
            descriptions: RefCell::default(),
            sources: RefCell::default(),
            frame: RefCell::default(),
            terragrunt: terragrunt::State::new(root),
            folders: RefCell::default(),
            has_karpenter: Cell::new(false),
        }
    }

    /// The path, if expressions of this module may read it.
    pub fn allowed(&self, path: &Path, caller: &Module) -> Outcome<PathBuf> {
        let path = tidy(path);
        let is_own = caller.folder.parent().is_some() && folder::is_inside(&path, &caller.folder);
        if is_own || folder::is_inside(&path, self.tree.fence(self.root)) { Ok(path) } else { Err(Fault::Unknown) }
    }

    /// What `terraform init` fetched for a call, unless the call has since moved to another major version.
    fn downloaded(&self, calls: &[Sym], version: Option<&str>) -> Option<Rc<Module>> {
        let key = calls.iter().map(|call| call.as_str()).collect::<Vec<_>>().join(".");
        let record = self.downloaded.iter().find(|record| record["Key"] == *key)?;
        if version.zip(record["Version"].as_str()).is_some_and(|(wanted, found)| !published::admits(wanted, found)) {
            return None;
        }
        self.tree.module(&tidy(&self.root.join(record["Dir"].as_str()?)))
    }

    fn described(&self, description: Description, release: Option<Release>) -> Rc<Module> {
        let mut known = self.descriptions.borrow_mut();
        known.entry((description, release)).or_insert_with(|| Rc::new(description.module(release))).clone()
    }
}

pub fn is_local(source: &str) -> bool {
    ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start)) || source == "." || source == ".."
}

impl Host for Checkout<'_> {
    fn file(&self, path: &Path, caller: &Module) -> Outcome<Option<Arc<File>>> {
        let found = self.tree.text(&self.allowed(path, caller)?)?;
        // Terragrunt runs Terraform in a copy of the module, with the unit's files over it.
        let copied = self.terragrunt.module_folder.borrow();
        match (found, copied.as_ref().zip(path.strip_prefix(self.root).ok())) {
            (None, Some((folder, inside))) if !caller.has_own_paths => {
                self.tree.text(&self.allowed(&folder.join(inside), caller)?)
            }
            (found, _) => Ok(found),
        }
    }

    fn files_under(&self, folder: &Path, caller: &Module) -> Outcome<Vec<PathBuf>> {
        let folder = self.allowed(folder, caller)?;
        let files: Vec<_> =
            folder::files_in(&folder, 16).take(MOST_FILES).map(|it| folder::relative(&it, &folder)).collect();
        if files.len() == MOST_FILES { Err(Fault::Unknown) } else { Ok(files) }
    }

    fn module(&self, evaluator: &Evaluator<'_>, caller: &Frame, call: &Block) -> Option<Rc<Module>> {
        // OpenTofu lets these be expressions.
        let text = |name: &str| evaluator.evaluate(caller, call.body.attribute(name)?).text().ok();
        let (source, version) = (text("source")?, text("version"));
        if caller.module.is_description
            && let Some(inner) = Description::inner(&source)
        {
            return Some(self.described(inner, None));
        }
        if source.contains("karpenter") || text("enable_karpenter").as_deref() == Some("true") {
            self.has_karpenter.set(true);
        }
        let calls = [&caller.calls[..], &call.labels].concat();
        self.sources.borrow_mut().insert(calls.clone(), Sym::new(&source));
        if is_local(&source) {
            let folder = tidy(&caller.module.folder.join(&*source));
            self.folders.borrow_mut().push(folder.clone());
            return self.tree.module(&folder);
        }
        self.downloaded(&calls, version.as_deref()).or_else(|| {
            let has_argument = |name: &str| call.body.attribute(name).is_some();
            let (description, release) = Description::of(&source, version.as_deref(), &has_argument)?;
            Some(self.described(description, Some(release)))
        })
    }

    fn computed(&self, evaluator: &Evaluator<'_>, resource: &Resource, name: &str) -> Option<Value> {
        computed::attribute(evaluator, &*self.frame.borrow().clone()?, resource, name)
    }

    fn function(&self, evaluator: &Evaluator<'_>, frame: &Frame, name: &str, arguments: &[Value]) -> Outcome {
        terragrunt::function(self, evaluator, frame, name, arguments)
    }
}
