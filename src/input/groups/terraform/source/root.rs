//! Evaluates one root module or Terragrunt unit.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::super::config::Config;
use super::super::value::Instance;
use super::super::{Run, kind};
use super::host::{Checkout, is_local};
use super::instances::Converter;
use super::published::{Description, could_hold_groups, could_install_workloads};
use super::tree::Tree;
use super::unit::Extras;
use super::{terragrunt, variables};
use crate::hcl::{self, Evaluator, Found, Module, Resource, Value};
use crate::model::gap::{Cause, Gap, Subject};
use crate::source::folder::tidy;
use crate::source::{Origin, Place, Result, Sym, credentials};

/// What a root module is evaluated with, beyond its automatic variable files.
pub struct Inputs<'a> {
    pub environment: &'a [(Sym, String)],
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
    /// Its own, and those of the local modules that it calls.
    pub folders: Vec<PathBuf>,
    pub has_karpenter: bool,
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
    let extras = config.as_ref().map(|config| Extras::of(&checkout, config)).unwrap_or_default();
    let module = match &config {
        Some(config) => module_of_unit(tree, folder, config, &extras),
        None => tree.module(folder),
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

    if config.is_some() {
        checkout.terragrunt.module_folder.replace(Some(module.folder.clone()));
    }
    let automatic = [variables::automatic(tree, &module.folder), variables::automatic(tree, folder)];
    let automatic = if module.folder == folder { automatic[1].clone() } else { automatic.concat() };
    let of_files = |paths: &[PathBuf]| paths.iter().map(|it| variables::in_file(tree, &evaluator, it)).collect();
    let given = |values: &[(Sym, String)]| variables::given(&evaluator, &module, values);
    let layers: [Vec<Value>; 7] = [
        vec![
            config.map_or(Value::NULL, |config| config.inputs),
            given(inputs.environment)?,
            given(&extras.environment)?,
        ],
        of_files(&automatic),
        extras.automatic_variables.iter().map(|body| variables::in_body(&evaluator, body)).collect(),
        of_files(&extras.files),
        vec![given(&extras.values)?],
        of_files(&inputs.files),
        vec![given(inputs.values)?, inputs.planned.clone()],
    ];
    let layers = layers.concat();
    root.variable_files = [automatic, extras.files.clone(), inputs.files.clone()].concat();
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
    let hides_groups = |gaps: &[Gap]| gaps.iter().any(|gap| gap.cause.may_hide_groups());
    if should_have && !has_groups && !hides_groups(&root.gaps) {
        root.gaps.push(Gap::at(&origin, Cause::TerraformSource, Subject::Other(format!("root module {name}"))));
    }
    root.bears_on_groups = has_groups || hides_groups(&root.gaps);
    for (block, place) in &extras.unknown {
        if root.bears_on_groups || *block == "generate" {
            let at = place.as_ref().map_or(origin.clone(), |it| Origin::text(&it.file, it.span.clone()));
            root.gaps.push(Gap::at(&at, Cause::UnitBlock(block), Subject::Other(format!("unit {name}"))));
        }
    }
    root.folders = [checkout.folders.take(), vec![folder.to_owned(), module.folder.clone()]].concat();
    root.has_karpenter = checkout.has_karpenter.get();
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
fn module_of_unit(tree: &Tree, unit: &Path, config: &terragrunt::Config, extras: &Extras) -> Option<Rc<Module>> {
    let source = if config.source.is_null() { "".into() } else { config.source.text().ok()? };
    let mut module = if source.is_empty() {
        if tree.configuration(unit).is_empty() && !extras.configuration.iter().any(has_resources) {
            return None;
        }
        Module::new(unit.to_owned())
    } else if is_local(&source) || Path::new(&*source).is_absolute() {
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
    extras.configuration.iter().for_each(|body| module.add(body));
    Some(Rc::new(module))
}

fn has_resources(body: &hcl::Body) -> bool {
    body.blocks.iter().any(|block| block.kind == "resource" || block.kind == "module")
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
    // However many there are, they may make pods or nodes.
    let listed = found.uncounted.iter().filter(|(resource, _)| kind::is_only_listed(&resource.kind));
    instances.extend(listed.filter_map(|(resource, _)| converter.instance(resource, origin)));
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
        let source = call.body.literal("source").unwrap_or_default();
        let cause = if could_hold_groups(source, &arguments) {
            Cause::ModuleSource
        } else if could_install_workloads(source, &arguments) {
            Cause::ModuleOfWorkloads
        } else {
            continue;
        };
        gaps.push(Gap::at(&origin(&call.header), cause, Subject::Other(credentials::mask(address).into_owned())));
    }
    gaps
}
