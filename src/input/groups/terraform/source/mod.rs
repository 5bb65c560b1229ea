//! Terraform's source, evaluated into the resources that a plan would list.
//!
//! Source holds secrets as plans do, so no text of it is quoted.

mod computed;
mod faults;
mod fill;
mod host;
mod instances;
mod published;
mod repeats;
mod root;
mod terragrunt;
mod tree;
mod unit;
mod variables;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::root::{Inputs, Root};
use self::tree::Tree;
use super::hcl::{Role, Source};
use super::{Run, kind};
use crate::hcl::{self, Value};
use crate::model::gap::{Cause, Gap, Subject};
use crate::settings::variables::{VariableFiles, Variables};
use crate::source::folder::tidy;
use crate::source::{Error, File, Notice, Origin, Result, is_encrypted, read_file};

#[derive(Default)]
pub struct Evaluated {
    /// One for each root module that has no plan or state.
    pub runs: Vec<Run>,
    pub gaps: Vec<Gap>,
    /// The faults of the files that do not parse and that bear on groups.
    pub broken: Vec<Error>,
    pub has_karpenter: bool,
    pub variable_files: VariableFiles,
    /// The HCL files that were read from the disk because the input refers to them.
    pub further_files: Vec<Arc<File>>,
}

/// Evaluates each root module among `sources`. One that has a plan among `runs` only fills that in.
pub fn evaluate(
    sources: &[&Source],
    runs: Vec<&mut Run>,
    variables: &Variables,
    warnings: &mut Vec<Notice>,
) -> Result<Evaluated> {
    if sources.is_empty() {
        if !variables.files.is_empty() || !variables.values.is_empty() || variables.workspace.is_some() {
            warnings
                .push(Notice::new("Terraform's variables and workspace are not used, since the input has no .tf file"));
        }
        return Ok(Evaluated::default());
    }
    hcl::on_large_stack(|| evaluate_all(&Tree::new(sources), runs, variables, warnings))
}

fn evaluate_all(
    tree: &Tree,
    mut runs: Vec<&mut Run>,
    variables: &Variables,
    warnings: &mut Vec<Notice>,
) -> Result<Evaluated> {
    for path in &variables.files {
        if let Some(error) = Source::parse(&read_file(path)?).error() {
            return Err(error);
        }
    }
    let folders = root_folders(tree);
    let inputs = |folder: &Path| Inputs {
        environment: &variables.environment,
        files: files_for(tree, folder, &folders, variables),
        values: &variables.values,
        workspace: variables.workspace.as_deref().unwrap_or("default").into(),
        planned: Value::NULL,
    };
    let roots: Vec<_> = folders.iter().map(|folder| (folder, root::evaluate(tree, folder, &inputs(folder)))).collect();
    let roots = without_parts_of_units(roots);
    check_names(&roots, variables)?;
    let owners: Vec<_> = runs.iter().map(|run| root_of(tree, run, &roots)).collect();

    let (mut evaluated, mut used) = (Evaluated::default(), BTreeSet::new());
    let mut modules = BTreeSet::new();
    for (folder, root) in roots {
        let own = runs.iter_mut().zip(&owners).filter(|(_, owner)| **owner == Some(folder));
        let own: Vec<_> = own.map(|(run, _)| run).collect();
        if own.is_empty() {
            let root = match root {
                Ok(root) => root,
                // It passed a limit, and the other roots can still be judged.
                Err(ref error @ Error { origin: Some(ref origin), .. }) => {
                    evaluated.gaps.push(Gap::in_file(origin, Cause::BrokenFile));
                    evaluated.broken.push(error.clone());
                    continue;
                }
                Err(error) => return Err(error),
            };
            if root.bears_on_groups {
                modules.extend(root.folders.iter().cloned());
                used.extend(root.folders.iter().flat_map(|folder| tree.configuration(folder)));
                used.extend(root.variable_files.iter().chain(&root.included).cloned());
            }
            evaluated.add(tree, folder, root, &inputs(folder));
        } else if let Ok(Root { run: Some(source), .. }) = &root
            && !own.iter().any(|run| run.is_plan())
        {
            evaluated.gaps.extend(only_in_source(source, &own.iter().map(|run| &***run).collect::<Vec<_>>()));
        }
        for plan in own.into_iter().filter(|run| run.is_plan()) {
            // A plan does not tell its workspace.
            let workspace = variables.workspace.as_deref().map_or(Value::UNKNOWN, Value::from);
            let planned =
                if plan.variables.is_object() { hcl::from_json(&plan.variables, &None) } else { Value::UNKNOWN };
            if let Ok(Root { run: Some(run), .. }) =
                root::evaluate(tree, folder, &Inputs { workspace, planned, ..inputs(folder) })
            {
                fill::fill(&mut plan.after, &run.after);
                evaluated.gaps.extend(only_in_source(&run, &[&**plan]));
            }
        }
    }
    evaluated.gaps.extend(modules.iter().flat_map(|folder| repeats::gaps(tree, folder)));
    if !evaluated.runs.is_empty() {
        for (run, owner) in runs.iter_mut().zip(&owners) {
            run.root = owner.map(|folder| tree.name(folder).into());
        }
    }
    for (path, source) in tree.sources() {
        let is_unloaded = Role::of(&path) == Some(Role::Variables) && !used.contains(&path);
        if let Some((error, cause)) = source.error().zip(faults::cause(&path, &source, used.contains(&path)))
            && !source.file.name.is_empty()
            && !is_unloaded
        {
            if owners.iter().flatten().any(|folder| path.starts_with(folder)) {
                warnings.push(error);
            } else {
                evaluated.gaps.push(Gap::in_file(&error.origin.clone().unwrap_or_default(), cause));
                if cause == Cause::BrokenFile {
                    evaluated.broken.push(error);
                }
            }
        }
        if !tree.given.contains(&path) && !source.file.name.is_empty() {
            evaluated.further_files.push(source.file);
        }
    }
    Ok(evaluated)
}

/// The groups that were added to the source after its plan or states were made.
fn only_in_source(source: &Run, runs: &[&Run]) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for one in source.after.iter().filter(|one| kind::makes_nodes(&one.address.kind)) {
        let address = one.address.to_string();
        let is_there = runs.iter().flat_map(|run| &run.after).any(|other| other.address == one.address);
        // A key with an unknown part may be any.
        if !is_there && !address.contains("${") && !runs.iter().any(|run| run.is_partial) {
            gaps.push(Gap::at(&one.value(None).origin(), Cause::OnlyInSource, Subject::Other(address)));
        }
    }
    gaps
}

impl Evaluated {
    fn add(&mut self, tree: &Tree, folder: &Path, root: Root, inputs: &Inputs<'_>) {
        self.gaps.extend(root.gaps);
        self.has_karpenter |= root.has_karpenter;
        self.runs.extend(root.run.filter(|run| !run.after.is_empty()));
        if !root.bears_on_groups {
            return;
        }
        let mut names = VariableFiles::default();
        for (name, _) in inputs.environment.iter().filter(|(name, _)| root.module.variables.contains_key(name)) {
            names.used.push(format!("TF_VAR_{name}"));
        }
        let gap = |cause, path: &Path| Gap::new(cause, Subject::File(tree.name(path).into()));
        for path in &root.variable_files {
            names.used.push(tree.name(path));
            if tree.source(path).is_none() {
                self.gaps.push(gap(if is_encrypted(path) { Cause::EncryptedFile } else { Cause::NotUnderstood }, path));
            }
        }
        for path in variables::unloaded(tree, folder, &root.module, &root.variable_files) {
            names.unloaded.push(tree.name(&path));
            // Whoever names a file has chosen among them.
            if inputs.files.is_empty() {
                let origin = tree.source(&path).map(|source| Origin::text(&source.file, 0..0));
                self.gaps.push(Gap { origin, ..gap(Cause::UnloadedVariables, &path) });
            }
        }
        self.variable_files.add(names);
    }
}

/// The folders of the input's units, and of its modules that no other calls.
fn root_folders(tree: &Tree) -> Vec<PathBuf> {
    let is_unit = |path: &Path| path.ends_with(terragrunt::FILE_NAME);
    let given = tree.given.iter().filter(|path| is_unit(path) || Role::of(path) == Some(Role::Configuration));
    let folders: BTreeSet<&Path> = given.filter_map(|path| path.parent()).collect();
    let calls = |folder: &Path| -> Vec<PathBuf> {
        let Some(module) = tree.module(folder) else { return Vec::new() };
        let sources = module.blocks.iter().filter(|it| it.kind == "module").filter_map(|it| it.body.literal("source"));
        sources.filter(|source| host::is_local(source)).map(|source| tidy(&folder.join(source))).collect()
    };
    let called: BTreeSet<_> = folders.iter().flat_map(|folder| calls(folder)).collect();
    let (mut roots, others): (Vec<&Path>, Vec<&Path>) = folders.iter().partition(|folder| !called.contains(**folder));
    // Modules that call each other in a circle have no root, and must still be refused.
    let (mut reached, mut unexplored) = (BTreeSet::new(), roots.iter().map(|it| it.to_path_buf()).collect::<Vec<_>>());
    for other in others {
        while let Some(folder) = unexplored.pop() {
            if reached.insert(folder.clone()) {
                unexplored.extend(calls(&folder));
            }
        }
        if !reached.contains(other) {
            roots.push(other);
            unexplored.push(other.to_owned());
        }
    }
    roots.into_iter().map(Path::to_owned).collect()
}

/// A variable file that lies in a root module is for that one alone.
fn files_for(tree: &Tree, root: &Path, roots: &[PathBuf], variables: &Variables) -> Vec<PathBuf> {
    let is_for_it = |path: &PathBuf| {
        let home = path.ancestors().find(|above| roots.iter().any(|root| root == above));
        home.is_none_or(|home| home == root)
    };
    variables.files.iter().map(|path| tree.absolute(path)).filter(is_for_it).collect()
}

type Roots<'a> = Vec<(&'a PathBuf, Result<Root>)>;

/// Neither the module that a unit applies nor a file that it includes stands on its own.
fn without_parts_of_units(mut roots: Roots<'_>) -> Roots<'_> {
    let mut parts = BTreeSet::new();
    for (folder, root) in &roots {
        let Ok(root) = root else { continue };
        let included = root.included.iter().filter(|path| path.ends_with(terragrunt::FILE_NAME));
        let used = included.filter_map(|path| path.parent()).chain([root.module.folder.as_path()]);
        parts.extend(used.filter(|part| part != folder).map(Path::to_owned));
    }
    roots.retain(|(folder, _)| !parts.contains(*folder));
    roots
}

fn check_names(roots: &Roots<'_>, variables: &Variables) -> Result<()> {
    let modules: Vec<_> = roots.iter().flat_map(|(_, root)| root).map(|root| &root.module).collect();
    if modules.len() < roots.len() || modules.iter().any(|module| module.is_description) {
        return Ok(());
    }
    let declared = || modules.iter().flat_map(|module| module.variables.keys());
    match variables.values.iter().find(|(name, _)| !declared().any(|known| known == name)) {
        Some((name, _)) => Err(Error::new(format!("no root module has a variable \"{name}\""))
            .suggest(name, declared().map(|it| it.as_str()))),
        None => Ok(()),
    }
}

/// The root module that a plan or state is of: one that declares some of its resources, and the one beside it if
/// there are several.
fn root_of<'a>(tree: &Tree, run: &Run, roots: &Roots<'a>) -> Option<&'a PathBuf> {
    let mut labels = BTreeSet::new();
    for address in run.after.iter().chain(run.before.iter().flatten()).map(|one| &one.address) {
        labels.insert(address.module.first().map_or(vec![address.kind, address.name], |call| vec![call.name]));
    }
    let shared = |(folder, root): &(&PathBuf, Result<Root>)| {
        let module = root.as_ref().ok().map(|root| root.module.clone()).or_else(|| tree.module(folder));
        module.map_or(0, |module| module.blocks.iter().filter(|block| labels.contains(&block.labels)).count())
    };
    let file = tree.absolute(&run.origin.file()?.name);
    let sharing: Vec<_> = roots.iter().map(|root| (root.0, shared(root))).filter(|(_, count)| *count > 0).collect();
    let beside = sharing
        .iter()
        .filter(|(folder, _)| file.starts_with(folder))
        .max_by_key(|(folder, _)| folder.as_os_str().len());
    let most = sharing.iter().map(|(_, count)| *count).max()?;
    match (beside, &sharing.iter().filter(|(_, count)| *count == most).collect::<Vec<_>>()[..]) {
        (Some((folder, _)), _) | (None, [(folder, _)]) => Some(folder),
        _ => None,
    }
}
