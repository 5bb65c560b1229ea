//! The files of a checkout, each read and parsed once. Those of the input stand in for the disk's.
//!
//! Paths here are absolute, so that each file has one. A file's name is as the user would write it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::super::hcl::{Role, Source};
use crate::hcl::{Fault, Module, Outcome};
use crate::source::folder::{self, tidy};
use crate::source::{File, read_file};

/// Far more than any script or settings file.
const LARGEST_FILE: u64 = 8 << 20;

/// The most files that one search looks through.
pub const MOST_FILES: usize = 20_000;

pub struct Tree {
    here: PathBuf,
    /// The folder that holds all of the input's source.
    top: PathBuf,
    names_are_absolute: bool,
    pub given: BTreeSet<PathBuf>,
    /// None for a file that is not text.
    sources: RefCell<BTreeMap<PathBuf, Option<Source>>>,
    texts: RefCell<BTreeMap<PathBuf, Option<Arc<File>>>>,
    modules: RefCell<BTreeMap<PathBuf, Option<Rc<Module>>>>,
    /// By repository.
    variable_files: RefCell<BTreeMap<PathBuf, Vec<PathBuf>>>,
}

impl Tree {
    pub fn new(given: &[&Source]) -> Self {
        let here = std::path::absolute(".").map(|here| tidy(&here)).unwrap_or_default();
        let sources: BTreeMap<_, _> =
            given.iter().map(|it| (tidy(&here.join(&it.file.name)), Some((*it).clone()))).collect();
        let first = sources.keys().next().and_then(|path| path.parent()).unwrap_or(&here);
        let top = first.ancestors().find(|above| sources.keys().all(|path| path.starts_with(above))).unwrap_or(first);
        Self {
            top: top.to_owned(),
            names_are_absolute: given.iter().all(|it| Path::new(&it.file.name).is_absolute()),
            given: sources.keys().cloned().collect(),
            sources: RefCell::new(sources),
            texts: RefCell::default(),
            modules: RefCell::default(),
            variable_files: RefCell::default(),
            here,
        }
    }

    pub fn absolute(&self, path: impl AsRef<Path>) -> PathBuf {
        tidy(&self.here.join(path))
    }

    pub fn name(&self, path: &Path) -> String {
        let name = if self.names_are_absolute { path.to_owned() } else { folder::relative(path, &self.here) };
        name.display().to_string()
    }

    /// What a root module's expressions may read: its repository, or else the working directory or the input's folder.
    pub fn fence<'a>(&'a self, root: &'a Path) -> &'a Path {
        folder::repository_of(root).unwrap_or(if self.top.starts_with(&self.here) { &self.here } else { &self.top })
    }

    /// Those of the repository that a folder is in.
    pub fn variable_files_around(&self, root: &Path) -> Vec<PathBuf> {
        let Some(repository) = folder::repository_of(root) else { return Vec::new() };
        let search = || {
            let files = folder::files_in(repository, 6).take(MOST_FILES);
            files.filter(|path| Role::of(path) == Some(Role::Variables)).collect()
        };
        self.variable_files.borrow_mut().entry(repository.to_owned()).or_insert_with(search).clone()
    }

    /// The files directly in a folder.
    pub fn list(&self, folder: &Path) -> BTreeSet<PathBuf> {
        let given = self.given.range(folder.to_owned()..).take_while(|path| path.starts_with(folder));
        given.filter(|path| path.parent() == Some(folder)).cloned().chain(folder::files_in(folder, 1)).collect()
    }

    /// None if it does not exist, and unknown if it is too large or not text.
    pub fn text(&self, path: &Path) -> Outcome<Option<Arc<File>>> {
        let Some(size) = folder::size_of(path) else { return Ok(None) };
        let read = || {
            let file = if size > LARGEST_FILE { None } else { read_file(path).ok() }?;
            // Nobody edits a downloaded module, so nothing is placed in one.
            let is_downloaded =
                path.iter().any(|part| part == ".terraform") && path.extension().is_none_or(|it| it != "json");
            Some(File::new(if is_downloaded { String::new() } else { self.name(path) }, &*file.text))
        };
        self.texts.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone().map(Some).ok_or(Fault::Unknown)
    }

    /// None if it cannot be read.
    pub fn source(&self, path: &Path) -> Option<Source> {
        let read = || Some(Source::parse(&self.text(path).ok()??));
        self.sources.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }

    /// The files of a folder's module, with override files last. A `.tofu` file hides the `.tf` of its name.
    pub fn configuration(&self, folder: &Path) -> Vec<PathBuf> {
        let all = self.list(folder);
        let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let is_hidden = |name: &str| {
            let twin = name.strip_suffix(".tf").map(|stem| format!("{stem}.tofu"));
            let twin = twin.or_else(|| name.strip_suffix(".tf.json").map(|stem| format!("{stem}.tofu.json")));
            name.starts_with('.') || twin.is_some_and(|twin| all.contains(&folder.join(twin)))
        };
        let mut paths: Vec<_> =
            all.iter().filter(|path| Role::of(path) == Some(Role::Configuration)).cloned().collect();
        paths.retain(|path| !is_hidden(&name(path)));
        paths.sort_by_key(|path| is_override(path));
        paths
    }

    pub fn add_files(&self, folder: &Path, module: &mut Module) {
        self.configuration(folder).iter().filter_map(|path| self.source(path)).for_each(|it| module.add(&it.body));
    }

    /// None if the folder holds no configuration.
    pub fn module(&self, folder: &Path) -> Option<Rc<Module>> {
        let read = || {
            self.configuration(folder).first()?;
            let mut module = Module::new(folder.to_owned());
            self.add_files(folder, &mut module);
            Some(Rc::new(module))
        };
        self.modules.borrow_mut().entry(folder.to_owned()).or_insert_with(read).clone()
    }

    /// Every file that was parsed, from the input or the disk.
    pub fn sources(&self) -> Vec<(PathBuf, Source)> {
        self.sources.borrow().iter().filter_map(|(path, source)| Some((path.clone(), source.clone()?))).collect()
    }
}

pub fn is_override(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("override.") || name.contains("_override.t")
}
