//! The three files that list resources: a plan, `show -json` of a state, and a raw state.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value as Json;

use super::address::{self, Address, Key};
use super::config::Config;
use super::value::Instance;
use super::{Side, kind, mocked};
use crate::input::groups::{object, objects};
use crate::model::group::TerraformInput;
use crate::source::lenient::{Flag, List};
use crate::source::{Doc, Error, Fields, Origin, Result, Sym};

/// What one run of Terraform says. Only resources that bear on node groups are kept.
pub struct Run {
    pub(super) after: Vec<Instance>,
    /// None for a state.
    pub(super) before: Option<Vec<Instance>>,
    pub(super) config: Config,
    /// Planning stopped at an error, so resources may be missing.
    pub(super) is_partial: bool,
    /// The folder of the root module, which a plan or state does not tell.
    pub(super) root: Option<Sym>,
    pub(super) origin: Origin,
    /// The values that a plan was made with, by name.
    pub(super) variables: Json,
    /// Only for evaluated source: the `source` of each module call, by the names of the calls down to it.
    pub(super) module_sources: Option<FxHashMap<Vec<Sym>, Sym>>,
}

impl Run {
    pub fn is_plan(&self) -> bool {
        self.before.is_some()
    }

    /// Whether it was evaluated from source, where a reference is known exactly or not at all.
    pub fn is_source(&self) -> bool {
        self.module_sources.is_some()
    }

    pub(super) fn input(&self) -> TerraformInput {
        if self.is_source() {
            TerraformInput::Source
        } else if self.is_plan() {
            TerraformInput::Plan
        } else {
            TerraformInput::State
        }
    }

    /// The `source` of the call that made this module.
    pub(super) fn module_source(&self, path: &[address::Step]) -> Option<Sym> {
        match &self.module_sources {
            Some(sources) => sources.get(&path.iter().map(|call| call.name).collect::<Vec<_>>()).copied(),
            None => self.config.source(path),
        }
    }

    pub(super) fn instances(&self, side: Side) -> &[Instance] {
        match &self.before {
            Some(before) if side == Side::Before => before,
            _ => &self.after,
        }
    }
}

pub fn read_run(doc: &Doc<'_>, fields: &Fields<'_>) -> Result<Option<Run>> {
    let refuse = |cause: &str, help: &str| Err(Error::at(&doc.origin, cause).help(help));
    let show_state = "save it with: terraform show -json > state.json";
    let (after, before) = if ["planned_values", "resource_changes"].iter().any(|key| fields.has(key)) {
        plan(fields).map(|(after, before)| (after, Some(before)))?
    } else if fields.has("format_version") && fields.has("terraform_version") {
        (state(&object(fields, "values")?)?, None)
    } else if fields.has("lineage") && fields.has("encrypted_data") {
        return refuse("this state is encrypted", "save it with: tofu show -json > state.json");
    } else if fields.has("lineage") && fields.has("modules") {
        return refuse("this state is from Terraform 0.11 or older", show_state);
    } else if fields.has("lineage") && fields.has("resources") {
        (raw_state(fields)?, None)
    } else if fields.text("@module").is_some_and(|module| module == "terraform.ui" || module == "tofu.ui") {
        return read_log_line(doc, fields);
    } else {
        return Ok(None);
    };
    let mut variables: Json = fields.parse("variables")?;
    for variable in variables.as_object_mut().into_iter().flat_map(|all| all.values_mut()) {
        *variable = variable.get_mut("value").map(Json::take).unwrap_or_default();
    }
    Ok(Some(Run {
        variables,
        module_sources: None,
        after,
        before,
        config: Config::read(&object(&object(fields, "configuration")?, "root_module")?)?,
        is_partial: fields.parse::<Flag>("errored")?.0,
        root: None,
        origin: doc.origin.clone(),
    }))
}

/// One line of what `-json` prints. Only `test -verbose` puts a plan there.
fn read_log_line(doc: &Doc<'_>, fields: &Fields<'_>) -> Result<Option<Run>> {
    if let Some(plan) = fields.get("test_plan") {
        let Some(mut run) = read_run(&plan, &plan.fields()?)? else { return Ok(None) };
        mocked::forget(&mut run.after, &run.config);
        // What an earlier run of the test applied is made up too.
        run.before = Some(Vec::new());
        return Ok(Some(run));
    }
    let is_first = fields.text("type").is_none_or(|name| name == "version");
    let holds = |word: &str| doc.origin.file().is_some_and(|file| file.text.contains(word));
    if !is_first || holds("\"test_plan\"") {
        return Ok(None);
    }
    Err(if holds("\"test_abstract\"") {
        Error::at(&doc.origin, "this log of `test -json` holds no plan")
            .help("add -verbose, and give a run block command = plan")
    } else {
        Error::at(&doc.origin, "this is the log of `plan -json`, which holds no values")
            .help("run: terraform plan -out=tfplan && terraform show -json tfplan > plan.json")
    })
}

fn is_wanted(resource: &Fields<'_>) -> bool {
    resource.text("type").is_some_and(|name| kind::is_read(&name))
}

fn address_of(resource: &Fields<'_>) -> Result<Address> {
    let address = resource.text("address").and_then(|text| Address::parse(&text));
    address.ok_or_else(|| Error::at(&resource.origin, "this resource has no valid address"))
}

/// None where the values are null: before it is created, or after it is deleted.
fn instance(address: &Address, holder: &Fields<'_>, key: &str, unknown: Json) -> Result<Option<Instance>> {
    let Some(values) = holder.get(key) else { return Ok(None) };
    values.fields()?;
    Ok(Some(Instance {
        address: address.clone(),
        values: values.parse()?,
        unknown,
        origin: values.origin,
        written: None,
    }))
}

fn plan(fields: &Fields<'_>) -> Result<(Vec<Instance>, Vec<Instance>)> {
    let (mut after, mut before, mut listed) = (Vec::new(), Vec::new(), FxHashSet::default());
    for resource in objects(fields, "resource_changes")?.iter().filter(|it| is_wanted(it) && !it.has("deposed")) {
        let (address, change) = (address_of(resource)?, object(resource, "change")?);
        // What Terraform forgets goes on existing.
        let is_forgotten = change.parse::<List<Sym>>("actions")?[..] == ["forget"];
        let key = if is_forgotten { "before" } else { "after" };
        after.extend(instance(&address, &change, key, change.parse("after_unknown")?)?);
        before.extend(instance(&address, &change, "before", Json::Null)?);
        listed.insert(address);
    }
    // Data sources that have been read, and resources outside `-target`, are not among the changes.
    let prior = state(&object(&object(fields, "prior_state")?, "values")?)?;
    before.extend(prior.iter().filter(|one| !listed.contains(&one.address)).cloned());
    // Some tools that imitate a plan write only the planned values.
    let planned = if fields.has("resource_changes") { Vec::new() } else { state(&object(fields, "planned_values")?)? };
    after.extend(planned.into_iter().chain(prior).filter(|one| listed.insert(one.address.clone())));
    Ok((after, before))
}

fn state(values: &Fields<'_>) -> Result<Vec<Instance>> {
    let (mut instances, mut modules) = (Vec::new(), vec![object(values, "root_module")?]);
    while let Some(module) = modules.pop() {
        for resource in objects(&module, "resources")?.iter().filter(|it| is_wanted(it) && !it.has("deposed_key")) {
            let mut address = address_of(resource)?;
            // Terraform 0.12 leaves the module and the index out of a state's addresses.
            if let Some(path) = module.text("address")
                && address.module.is_empty()
            {
                address.module = module_path(&path);
            }
            address.key = address.key.or(key_of(resource, "index")?);
            instances.extend(instance(&address, resource, "values", Json::Null)?);
        }
        modules.extend(objects(&module, "child_modules")?.into_iter().rev());
    }
    Ok(instances)
}

fn raw_state(fields: &Fields<'_>) -> Result<Vec<Instance>> {
    let mut instances = Vec::new();
    for resource in objects(fields, "resources")?.iter().filter(|it| is_wanted(it)) {
        let [module, mode, kind, name] =
            ["module", "mode", "type", "name"].map(|key| resource.text(key).unwrap_or_default());
        for one in objects(resource, "instances")?.iter().filter(|one| !one.has("deposed")) {
            let key = key_of(one, "index_key")?;
            let address = Address { module: module_path(&module), is_data: mode == "data", kind, name, key };
            instances.extend(instance(&address, one, "attributes", Json::Null)?);
        }
    }
    Ok(instances)
}

fn module_path(text: &str) -> address::ModulePath {
    address::steps(text).into_iter().skip(1).step_by(2).collect()
}

fn key_of(fields: &Fields<'_>, key: &str) -> Result<Option<Key>> {
    Ok(Key::parse(&fields.parse::<Json>(key)?.to_string()))
}
