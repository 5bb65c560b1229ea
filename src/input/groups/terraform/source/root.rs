//! Evaluates one root module or Terragrunt unit.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::super::config::Config;
use super::super::value::Instance;
use super::super::{Run, kind};
use super::host::{Checkout, is_local};
use super::instances::Converter;
use super::published::{Description, could_hold_groups};
use super::tree::Tree;
use super::{terragrunt, variables};
use crate::hcl::{self, Evaluator, Found, Module, Resource, Value};
use crate::model::gap::{Cause, Gap, Subject};
use crate::source::folder::tidy;
use crate::source::{Origin, Place, Result, Sym, credentials};

/// What a root module is evaluated with, beyond its automatic variable files.
pub struct Inputs<'a> {
    pub files: Vec<PathBuf>,
    pub values: &'a [(Sym, String)],
    pub workspace: Value,
    /// The variables that its plan was made with, as a map. They beat all others.
    pub planned: Value,
}

#[derive(Default)]
pub struct Root {
    pub module: Rc<Module>,
    pub run: Option<Run>,
    pub gaps: Vec<Gap>,
    /// Whether it makes node groups, or might.
    pub bears_on_groups: bool,
    pub variable_files: Vec<PathBuf>,
    /// The files that a unit includes.
    pub included: Vec<PathBuf>,
}

pub fn evaluate(tree: &Tree, folder: &Path, inputs: &Inputs<'_>) -> Result<Root> {
    let checkout = Checkout::new(tree, folder);
    let evaluator = Evaluator::new(&checkout, folder, inputs.workspace.clone());
    let (name, mut root) = (tree.name(folder), Root::default());
    let unit = folder.join(terragrunt::FILE_NAME);
    let config = terragrunt::read(&checkout, &evaluator, &unit, true);
    root.included = checkout.terragrunt.included.take();
    let first = if config.is_some() { Some(unit) } else { tree.configuration(folder).into_iter().next() };
    let Some(first) = first.and_then(|path| tree.source(&path)) else { return Ok(root) };
    let origin = Origin::text(&first.file, 0..0);
    let module = match &config {
        Some(config) if !config.source.is_null() => module_of_unit(tree, folder, config),
        _ => tree.module(folder),
    };
    evaluator.verdict()?;
    let Some(module) = module else {
        if let Some(config) = config.filter(|config| !config.source.is_null()) {
            let source = config.source.partial_text().unwrap_or_default();
            let given =
                config.inputs.as_map().map(|map| map.entries.keys().map(|key| Sym::new(key)).collect::<Vec<_>>());
            if could_hold_groups(&source, &given.unwrap_or_default()) {
                root.gaps.push(Gap::at(&origin, Cause::UnitSource, Subject::Other(format!("unit {name}"))));
            }
        }
        return Ok(root);
    };

    root.variable_files = [variables::automatic(tree, folder), inputs.files.clone()].concat();
    let mut layers = vec![config.map_or(Value::NULL, |config| config.inputs)];
    layers.extend(variables::in_files(tree, &evaluator, &root.variable_files));
    layers.extend([variables::given(&evaluator, &module, inputs.values)?, inputs.planned.clone()]);
    let frame = evaluator.open(module.clone(), hcl::merge(&layers).unwrap_or(Value::UNKNOWN), Value::NULL);
    checkout.frame.replace(Some(frame.clone()));

    let mut found = evaluator.find(&frame, &|of| kind::is_read(of) && !kind::CLOUDINIT.contains(&of));
    // What a data source looks up is unknown, unless it is asked for by it.
    found.resources.retain(|resource| {
        !resource.is_data || [kind::SUBNET, kind::POLICY_DOCUMENT].contains(&resource.kind.as_str())
    });
    let after = instances(&evaluator, &found, &origin);
    evaluator.verdict()?;
    root.gaps = gaps(&found, &origin);
    let has_groups = found.resources.iter().any(|it| makes_nodes(it));
    let should_have = found.resources.iter().any(|it| it.kind == kind::CLUSTER)
        || found.unmade.iter().any(|of| kind::makes_nodes(of));
    if should_have && !has_groups && root.gaps.is_empty() {
        root.gaps.push(Gap::at(&origin, Cause::TerraformSource, Subject::Other(format!("root module {name}"))));
    }
    root.bears_on_groups = has_groups || !root.gaps.is_empty();
    root.run = Some(Run {
        after,
        before: None,
        config: Config::default(),
        is_partial: false,
        root: Some(name.into()),
        origin,
        variables: serde_json::Value::Null,
        module_sources: Some(checkout.sources.take()),
    });
    Ok(Root { module, ..root })
}

/// Terragrunt copies the unit's own files over the module's.
fn module_of_unit(tree: &Tree, unit: &Path, config: &terragrunt::Config) -> Option<Rc<Module>> {
    let source = config.source.text().ok()?;
    let mut module = if is_local(&source) || Path::new(&*source).is_absolute() {
        let folder = tidy(&unit.join(source.split('?').next()?));
        tree.module(&folder)?;
        let mut module = Module::new(folder.clone());
        tree.add_files(&folder, &mut module);
        module
    } else {
        let (description, release) = Description::of(&source, None, &|name| !config.inputs.member(name).is_null())?;
        let mut module = description.module(Some(release));
        module.folder = unit.to_owned();
        module
    };
    tree.add_files(unit, &mut module);
    Some(Rc::new(module))
}

fn makes_nodes(resource: &Resource) -> bool {
    !resource.is_data && kind::makes_nodes(&resource.kind)
}

fn instances(evaluator: &Evaluator<'_>, found: &Found, origin: &Origin) -> Vec<Instance> {
    let converter = Converter::new(evaluator, &found.resources);
    let mut instances: Vec<_> = found.resources.iter().filter_map(|it| converter.instance(it, origin)).collect();
    // Tags that may or may not be there leave their group's unknown.
    for (resource, _) in found.uncounted.iter().filter(|(resource, _)| resource.kind == kind::TAG) {
        let Some(mut instance) = converter.instance(resource, origin) else { continue };
        if let Some(value) = instance.unknown.pointer_mut("/tag/0/value") {
            *value = true.into();
        }
        instances.push(instance);
    }
    instances
}

fn gaps(found: &Found, root: &Origin) -> Vec<Gap> {
    let origin =
        |place: &Option<Place>| place.as_ref().map_or(root.clone(), |it| Origin::text(&it.file, it.span.clone()));
    let (mut gaps, mut lines) = (Vec::new(), Vec::new());
    for (resource, place) in found.uncounted.iter().filter(|(resource, _)| makes_nodes(resource)) {
        let origin = origin(place);
        if !lines.contains(&origin.brief()) {
            lines.push(origin.brief());
            gaps.push(Gap::at(&origin, Cause::UnknownCount, Subject::Other(resource.address.clone())));
        }
    }
    for (address, call) in &found.unfollowed {
        let arguments: Vec<Sym> = call.body.attributes.iter().map(|it| it.name).collect();
        if could_hold_groups(call.body.literal("source").unwrap_or_default(), &arguments) {
            let subject = Subject::Other(credentials::mask(address).into_owned());
            gaps.push(Gap::at(&origin(&call.header), Cause::ModuleSource, subject));
        }
    }
    gaps
}
