//! A Terragrunt unit: which module it applies, and with which inputs. A dependency's outputs are unknown.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::host::Checkout;
use super::variables;
use crate::hcl::{self, Evaluator, Fault, Frame, Module, Outcome, Value};
use crate::source::Sym;
use crate::source::folder::{self, tidy};

pub const FILE_NAME: &str = "terragrunt.hcl";

pub struct State {
    /// What `get_terragrunt_dir` gives: the unit's folder, or that of a file which is read for its values.
    folder: RefCell<PathBuf>,
    /// The files that the unit includes.
    pub included: RefCell<Vec<PathBuf>>,
    /// That of the module which the unit applies.
    pub module_folder: RefCell<Option<PathBuf>>,
}

impl State {
    pub fn new(unit: &Path) -> Self {
        Self { folder: RefCell::new(unit.to_owned()), included: RefCell::default(), module_folder: RefCell::default() }
    }
}

pub struct Config {
    /// Null where the unit's own folder is the module.
    pub source: Value,
    pub inputs: Value,
    locals: Value,
    /// The `generate` and `extra_arguments` blocks, each as a map under its label. A later one replaces an earlier.
    pub generated: BTreeMap<Sym, Value>,
    pub extra_arguments: BTreeMap<Sym, Value>,
}

impl Config {
    fn unknown() -> Self {
        let (generated, extra_arguments) = Default::default();
        Self { source: Value::NULL, inputs: Value::UNKNOWN, locals: Value::UNKNOWN, generated, extra_arguments }
    }

    fn exposed(&self) -> Value {
        let terraform = Value::object([("source", self.source.clone())]);
        let known =
            Value::object([("locals", self.locals.clone()), ("inputs", self.inputs.clone()), ("terraform", terraform)]);
        hcl::merge(&[Value::UNKNOWN, known]).unwrap_or(Value::UNKNOWN)
    }
}

/// None if the file cannot be read or parsed.
pub fn read(checkout: &Checkout<'_>, evaluator: &Evaluator<'_>, path: &Path, may_include: bool) -> Option<Config> {
    let source = checkout.tree.source(path).filter(|source| source.fault.is_none())?;
    let mut module = Module::new(path.parent()?.to_owned());
    module.has_own_paths = true;
    module.add(&source.body);
    let module = Rc::new(module);
    let bare = evaluator.open(module.clone(), Value::NULL, Value::NULL);
    let (mut parents, mut exposed) = (Vec::new(), Vec::new());
    for block in source.body.blocks_of("include").take(if may_include { usize::MAX } else { 0 }) {
        let written = block.body.attribute("path").and_then(|it| evaluator.evaluate(&bare, it).text().ok());
        let parent = written.and_then(|written| {
            let path = checkout.allowed(&module.folder.join(&*written), &module).ok()?;
            checkout.terragrunt.included.borrow_mut().push(path.clone());
            read(checkout, evaluator, &path, false)
        });
        let parent = parent.unwrap_or_else(Config::unknown);
        exposed.push((block.labels.first().map_or("", |label| label.as_str()), parent.exposed()));
        parents.push((parent, block.body.literal("merge_strategy")));
    }
    let include = match &exposed[..] {
        [("", only)] => only.clone(),
        _ => Value::object(exposed),
    };
    let frame = evaluator.open(module.clone(), Value::NULL, Value::object([("include", include)]));
    let evaluate =
        |attribute: Option<&hcl::Attribute>| attribute.map_or(Value::NULL, |it| evaluator.evaluate(&frame, it));
    let labelled = |block: &hcl::Block| Some((*block.labels.first()?, evaluator.body(&frame, block, None)));
    let extra_arguments = source.body.blocks_of("terraform").flat_map(|it| it.body.blocks_of("extra_arguments"));
    let mut config = Config {
        generated: source.body.blocks_of("generate").filter_map(|block| labelled(block)).collect(),
        extra_arguments: extra_arguments.filter_map(|block| labelled(block)).collect(),
        source: evaluate(source.body.blocks_of("terraform").find_map(|block| block.body.attribute("source"))),
        inputs: evaluate(source.body.attribute("inputs")),
        locals: Value::object(module.locals.keys().map(|name| (name.as_str(), evaluator.local(&frame, *name)))),
    };
    for (parent, strategy) in parents.into_iter().rev().filter(|(_, strategy)| *strategy != Some("no_merge")) {
        if config.source.is_null() {
            config.source = parent.source;
        }
        config.generated = parent.generated.into_iter().chain(config.generated).collect();
        config.extra_arguments = parent.extra_arguments.into_iter().chain(config.extra_arguments).collect();
        config.inputs = match strategy {
            Some("deep") if !config.inputs.is_null() => merge_deeply(&parent.inputs, &config.inputs),
            _ => hcl::merge(&[parent.inputs, config.inputs]).unwrap_or(Value::UNKNOWN),
        };
    }
    Some(config)
}

/// Maps are merged and lists joined, at every depth.
fn merge_deeply(parent: &Value, child: &Value) -> Value {
    if let (Ok(first), Ok(second)) = (parent.as_list(), child.as_list()) {
        let items = [&first.items[..], &second.items].concat();
        return Value::list(items, second.shape, first.extent.max(second.extent)).at(child.place.clone());
    }
    let (Ok(own), Ok(merged)) = (child.as_map(), hcl::merge(&[parent.clone(), child.clone()])) else {
        return child.clone();
    };
    let Ok(all) = merged.as_map() else { return child.clone() };
    let mut entries = all.entries.clone();
    for (key, entry) in entries.iter_mut().filter(|(key, _)| own.entries.contains_key(*key)) {
        entry.value = merge_deeply(&parent.member(key), &entry.value);
    }
    Value::map(entries, true, all.is_open).at(child.place.clone())
}

/// Those that run a program, or read the environment or a cloud, are unknown.
pub fn function(
    checkout: &Checkout<'_>,
    evaluator: &Evaluator<'_>,
    frame: &Frame,
    name: &str,
    arguments: &[Value],
) -> Outcome {
    let here = checkout.terragrunt.folder.borrow().clone();
    let first_included = checkout.terragrunt.included.borrow().first().and_then(|it| it.parent().map(Path::to_owned));
    let parent =
        if frame.module.folder == here { first_included.unwrap_or(here.clone()) } else { frame.module.folder.clone() };
    let fence = checkout.tree.fence(checkout.root);
    let or_fallback = || arguments.get(1).cloned().ok_or(Fault::Invalid);
    let path = match name {
        "get_terragrunt_dir" => here,
        "get_original_terragrunt_dir" => checkout.root.to_owned(),
        "get_parent_terragrunt_dir" => parent,
        "path_relative_to_include" => folder::relative(&here, &parent),
        "path_relative_from_include" => folder::relative(&parent, &here),
        "get_repo_root" => fence.to_owned(),
        "get_path_to_repo_root" => folder::relative(fence, &here),
        "get_path_from_repo_root" => folder::relative(&here, fence),
        "find_in_parent_folders" => {
            let wanted = arguments.first().map_or(Ok(FILE_NAME.into()), Value::text)?;
            let above = here.ancestors().skip(1).take_while(|above| above.starts_with(fence));
            match above.map(|above| tidy(&above.join(&*wanted))).find(|path| folder::exists(path)) {
                Some(path) => path,
                // Without a repository, the folders above the input may be the ones that hold it.
                None if folder::repository_of(&here).is_none() && fence != checkout.tree.absolute(".") => {
                    return Err(Fault::Unknown);
                }
                None => return or_fallback(),
            }
        }
        "read_terragrunt_config" => {
            let path =
                checkout.allowed(&here.join(&*arguments.first().ok_or(Fault::Invalid)?.text()?), &frame.module)?;
            if !folder::exists(&path) {
                return or_fallback();
            }
            checkout.terragrunt.folder.replace(path.parent().unwrap_or(&here).to_owned());
            let config = read(checkout, evaluator, &path, true);
            checkout.terragrunt.folder.replace(here);
            return config.map(|config| config.exposed()).ok_or(Fault::Unknown);
        }
        "read_tfvars_file" => {
            let path =
                checkout.allowed(&here.join(&*arguments.first().ok_or(Fault::Invalid)?.text()?), &frame.module)?;
            let values = variables::in_file(checkout.tree, evaluator, &path);
            return if values.is_known() { Ok(hcl::to_json(&values).into()) } else { Err(Fault::Unknown) };
        }
        _ => return Err(Fault::Unknown),
    };
    Ok(path.to_string_lossy().replace('\\', "/").into())
}
