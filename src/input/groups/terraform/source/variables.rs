//! The values of a root module's variables, from files and from the command line.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::super::hcl::Role;
use super::tree::Tree;
use crate::hcl::{self, Body, Evaluator, Module, Value};
use crate::source::{Error, File, Result, Sym, folder};

/// How far below a root module its other variable files are looked for.
const DEPTH: usize = 3;

/// The files that Terraform loads unasked, the weakest first.
pub fn automatic(tree: &Tree, root: &Path) -> Vec<PathBuf> {
    let all = tree.list(root);
    let fixed = ["terraform.tfvars", "terraform.tfvars.json"].map(|name| root.join(name));
    let is_automatic =
        |path: &&PathBuf| [".auto.tfvars", ".auto.tfvars.json"].iter().any(|end| path.to_string_lossy().ends_with(end));
    fixed.iter().filter(|path| all.contains(*path)).chain(all.iter().filter(is_automatic)).cloned().collect()
}

/// The other files at hand that set one of the module's variables, or cannot be read and so may.
pub fn unloaded(tree: &Tree, root: &Path, module: &Module, loaded: &[PathBuf]) -> Vec<PathBuf> {
    let is_of_another_root = |path: &Path| {
        let mut between = path.ancestors().skip(1).take_while(|above| *above != root);
        between.any(|above| tree.module(above).is_some())
    };
    let sets_some = |path: &Path| {
        tree.source(path).is_none_or(|it| {
            it.fault.is_some() || it.body.attributes.iter().any(|set| module.variables.contains_key(&set.name))
        })
    };
    // Elsewhere in the repository, a file that shares only `region` is another root's.
    let is_meant_for_it = |path: &Path| {
        let Some(source) = tree.source(path) else { return false };
        let declared = source.body.attributes.iter().filter(|set| module.variables.contains_key(&set.name)).count();
        let mut own_folders = path.ancestors().skip(1).take_while(|above| !root.starts_with(above));
        declared > 1
            && declared == source.body.attributes.len()
            && path.parent().is_some_and(|folder| tree.module(folder).is_none())
            && own_folders.all(|above| tree.module(above).is_none_or(|module| module.blocks.is_empty()))
    };
    let elsewhere = tree.variable_files_around(root).into_iter().filter(|path| !path.starts_with(root));
    let files = folder::files_in(root, DEPTH).filter(|path| Role::of(path) == Some(Role::Variables));
    let below = files.filter(|path| !is_of_another_root(path) && sets_some(path));
    below.chain(elsewhere.filter(|path| is_meant_for_it(path))).filter(|path| !loaded.contains(path)).collect()
}

/// A file that cannot be read, as an encrypted one cannot, may set anything.
pub fn in_file(tree: &Tree, evaluator: &Evaluator<'_>, path: &Path) -> Value {
    tree.source(path).filter(|source| source.fault.is_none()).map_or(Value::UNKNOWN, |it| in_body(evaluator, &it.body))
}

pub fn in_body(evaluator: &Evaluator<'_>, body: &Body) -> Value {
    let frame = evaluator.open(Rc::default(), Value::NULL, Value::NULL);
    Value::object(body.attributes.iter().map(|it| (it.name.as_str(), evaluator.evaluate(&frame, it))))
}

/// The values of `--var` or of `TF_VAR_`, which are never repeated in a message.
pub fn given(evaluator: &Evaluator<'_>, module: &Module, values: &[(Sym, String)]) -> Result<Value> {
    let frame = evaluator.open(Rc::default(), Value::NULL, Value::NULL);
    let mut members = Vec::new();
    for (name, text) in values.iter().filter(|(name, _)| module.is_description || module.variables.contains_key(name)) {
        if module.takes_plain_text(*name) {
            members.push((name.as_str(), text.as_str().into()));
            continue;
        }
        let parsed = hcl::parse_expression(*name, &File::new("", text.as_str())).map_err(|error| {
            Error::new(format!("the value of variable \"{name}\" is not valid HCL: expected {}", error.expected))
        })?;
        members.push((name.as_str(), evaluator.evaluate(&frame, &parsed)));
    }
    Ok(Value::object(members))
}
