//! One root module under evaluation: what its names refer to, each worked out once and only when it is needed.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::expression::{Binding, Env};
use super::hole;
use super::instances::Expansion;
use super::limits::{self, Limit};
use super::module::Module;
use super::syntax::{Attribute, Block, Expr};
use super::types::Type;
use super::value::{Entries, Fault, Instance, Kind, Outcome, Value};
use crate::source::{Error, File, Origin, Place, Sym, folder};

/// All that the language leaves to the program around it.
pub trait Host {
    /// A file for `file` and its kin. None if it does not exist; unknown if it may not be read.
    fn file(&self, path: &Path, caller: &Module) -> Outcome<Option<Arc<File>>>;

    /// The files at any depth under a folder, relative to it.
    fn files_under(&self, folder: &Path, caller: &Module) -> Outcome<Vec<PathBuf>>;

    /// The module that a block calls, if its source is at hand.
    fn module(&self, evaluator: &Evaluator<'_>, caller: &Frame, call: &Block) -> Option<Rc<Module>>;

    /// An attribute whose value a provider works out from the resource's arguments.
    fn computed(&self, evaluator: &Evaluator<'_>, resource: &Resource, name: &str) -> Option<Value>;

    /// A function that Terraform itself does not have.
    fn function(&self, evaluator: &Evaluator<'_>, frame: &Frame, name: &str, arguments: &[Value]) -> Outcome;
}

/// One instance of a module.
pub struct Frame {
    pub(super) id: usize,
    pub module: Rc<Module>,
    /// Such as `module.a["x"].`, with the dot. Empty for the root.
    pub prefix: String,
    /// The names of the calls that lead to it.
    pub calls: Vec<Sym>,
    /// Its call, or the nearest one that the user wrote.
    pub(super) place: Option<Place>,
    pub(super) inputs: Inputs,
}

pub(super) enum Inputs {
    /// A map of variables, and a map of further names such as Terragrunt's `include`.
    Given {
        variables: Value,
        names: Value,
    },
    Call(Caller),
}

/// One instance of a block, and the `each` or `count` that its arguments see.
pub(super) struct Caller {
    pub frame: Rc<Frame>,
    pub block: Arc<Block>,
    pub key: Option<(Sym, Value)>,
}

/// One instance of a resource or a data source.
pub struct Resource {
    pub(super) id: usize,
    pub address: String,
    pub kind: Sym,
    pub is_data: bool,
    pub place: Option<Place>,
    pub(super) caller: Caller,
}

impl Resource {
    /// The header of its block, or inside a described module that of the nearest call which the user wrote.
    pub fn written_block(&self) -> Option<Place> {
        let mut callers = std::iter::successors(Some(&self.caller), |caller| match &caller.frame.inputs {
            Inputs::Call(outer) => Some(outer),
            Inputs::Given { .. } => None,
        });
        callers.find_map(|caller| caller.block.header.clone())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Slot {
    Variable(usize, Sym),
    Local(usize, Sym),
    Output(usize, Sym),
    Spread(usize),
    Argument(usize, Sym),
    Attribute(usize, Sym),
}

pub(super) type Expansions = FxHashMap<(usize, usize), Option<Rc<Expansion>>>;

pub struct Evaluator<'a> {
    pub(super) host: &'a dyn Host,
    /// What relative paths start from.
    pub(super) root: PathBuf,
    workspace: Value,
    pub(super) frames: RefCell<Vec<Rc<Frame>>>,
    pub(super) resources: RefCell<Vec<Rc<Resource>>>,
    /// None while it is being worked out.
    values: RefCell<FxHashMap<Slot, Option<Value>>>,
    pub(super) expansions: RefCell<Expansions>,
    /// What each numbered hole stands for, and the resource whose attribute that is.
    holes: RefCell<Vec<(String, Option<usize>)>>,
    hole_numbers: RefCell<FxHashMap<String, usize>>,
    pub(super) patterns: RefCell<FxHashMap<String, Option<Regex>>>,
    pub(super) depth: Cell<usize>,
    steps: Cell<usize>,
    /// Since the innermost `try` began, something unknown was used in a way that could be an error.
    pub(super) may_fail: Cell<bool>,
    refusal: RefCell<Option<(Limit, Option<Place>)>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(host: &'a dyn Host, root: &Path, workspace: Value) -> Self {
        Self {
            host,
            root: root.to_owned(),
            workspace,
            frames: RefCell::default(),
            resources: RefCell::default(),
            values: RefCell::default(),
            expansions: RefCell::default(),
            holes: RefCell::default(),
            hole_numbers: RefCell::default(),
            patterns: RefCell::default(),
            depth: Cell::new(0),
            steps: Cell::new(0),
            may_fail: Cell::new(false),
            refusal: RefCell::default(),
        }
    }

    /// A module that nothing calls. Both `variables` and `names`, which its expressions may also use, are maps.
    pub fn open(&self, module: Rc<Module>, variables: Value, names: Value) -> Rc<Frame> {
        let (id, inputs) = (self.frames.borrow().len(), Inputs::Given { variables, names });
        let frame = Rc::new(Frame { id, module, prefix: String::new(), calls: Vec::new(), place: None, inputs });
        self.frames.borrow_mut().push(frame.clone());
        frame
    }

    pub fn evaluate(&self, frame: &Frame, attribute: &Attribute) -> Value {
        self.evaluate_in(frame, &attribute.file, &attribute.value, None)
    }

    pub(super) fn evaluate_in(
        &self,
        frame: &Frame,
        file: &Arc<File>,
        expr: &Expr,
        bound: Option<&Binding<'_>>,
    ) -> Value {
        let may_fail = self.may_fail.get();
        let value = self.eval(expr, Env { frame, file, bound, catches: false });
        self.may_fail.set(may_fail);
        value.unwrap_or(Value::UNKNOWN)
    }

    /// An error if a limit was passed, after which every value is unknown.
    pub fn verdict(&self) -> Result<(), Error> {
        let Some((limit, place)) = self.refusal.borrow().clone() else { return Ok(()) };
        let origin = place.map(|place| Origin::text(&place.file, place.span));
        let error = Error { origin, ..Error::new(format!("cannot evaluate the Terraform source: {limit}")) };
        Err(error.help("give the plan or the state of this root module"))
    }

    pub(super) fn refuse(&self, limit: Limit, place: Option<Place>) {
        let mut refusal = self.refusal.borrow_mut();
        let (_, first) = refusal.get_or_insert((limit, None));
        *first = first.take().or(place);
        self.steps.set(limits::STEPS);
    }

    pub(super) fn spend(&self, steps: usize) -> Outcome<()> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() > limits::STEPS { Err(Fault::Limit(Limit::Steps)) } else { Ok(()) }
    }

    /// For work that may go through the whole of a value.
    pub(super) fn spend_on(&self, value: &Value) -> Outcome<()> {
        self.spend(value.size().weight / 512)
    }

    /// A value that depends on itself is unknown.
    pub(super) fn once(&self, slot: Slot, work: impl FnOnce() -> Value) -> Value {
        if let Some(known) = self.values.borrow().get(&slot) {
            return known.clone().unwrap_or(Value::UNKNOWN);
        }
        self.values.borrow_mut().insert(slot, None);
        let value = work();
        self.values.borrow_mut().insert(slot, Some(value.clone()));
        value
    }

    /// What `name.word.word` starts with, and how many of the words that takes.
    pub(super) fn reference(&self, frame: &Frame, name: Sym, words: &[Sym]) -> (Value, usize) {
        if let Inputs::Given { names, .. } = &frame.inputs
            && let Ok(Some(value)) = names.as_map().and_then(|names| names.get(&name))
        {
            return (value.clone(), 0);
        }
        let block = |kind, labels: &[Sym]| match frame.module.position(kind, labels) {
            Some(position) => self.expansion(frame, position).value.clone(),
            None => Value::UNKNOWN,
        };
        match (name.as_str(), words) {
            ("var", [variable, ..]) => (self.variable(frame, *variable), 1),
            ("local", [local, ..]) => (self.local(frame, *local), 1),
            ("module", [call, ..]) => (block("module", &[*call]), 1),
            ("data", [kind, label]) => (block("data", &[*kind, *label]), 2),
            ("path", [word, ..]) if *word == "module" => (self.path_from_root(&frame.module.folder).into(), 1),
            ("path", [_, ..]) => (".".into(), 1),
            ("terraform" | "tofu", [word, ..]) if *word == "workspace" => (self.workspace.clone(), 1),
            (_, [label, ..]) => (block("resource", &[name, *label]), 1),
            (_, []) => (Value::UNKNOWN, 0),
        }
    }

    fn path_from_root(&self, folder: &Path) -> String {
        folder::relative(folder, &self.root).to_string_lossy().replace('\\', "/")
    }

    pub fn local(&self, frame: &Frame, name: Sym) -> Value {
        let Some(local) = frame.module.locals.get(&name) else { return Value::UNKNOWN };
        self.once(Slot::Local(frame.id, name), || {
            self.or_named(self.evaluate(frame, local), || format!("{}local.{name}", frame.prefix))
        })
    }

    fn variable(&self, frame: &Frame, name: Sym) -> Value {
        self.once(Slot::Variable(frame.id, name), || {
            self.or_named(self.variable_value(frame, name), || format!("{}var.{name}", frame.prefix))
        })
    }

    fn variable_value(&self, frame: &Frame, name: Sym) -> Value {
        let module = &frame.module;
        if let Some((_, number)) = module.constants.iter().find(|(constant, _)| *constant == name) {
            return (*number).into();
        }
        let Some(declared) = module.variables.get(&name).map(|block| &block.body) else {
            return if module.is_description { self.input(frame, name).unwrap_or(Value::NULL) } else { Value::UNKNOWN };
        };
        // What is never read cannot be printed.
        if declared.flag("sensitive") == Some(true) || declared.flag("ephemeral") == Some(true) {
            return Value::UNKNOWN;
        }
        let takes_null = declared.flag("nullable").unwrap_or(!module.is_description);
        let given = self.input(frame, name).filter(|value| takes_null || !value.is_null());
        let value =
            given.or_else(|| Some(self.evaluate(frame, declared.attribute("default")?))).unwrap_or(Value::UNKNOWN);
        let Some(constraint) = declared.attribute("type") else { return value };
        let default = |expr: &Expr| self.evaluate_in(frame, &constraint.file, expr, None);
        self.convert(&value, &Type::of(constraint), &default).unwrap_or(Value::UNKNOWN)
    }

    fn input(&self, frame: &Frame, name: Sym) -> Option<Value> {
        let variables = match &frame.inputs {
            Inputs::Given { variables, .. } => variables.clone(),
            Inputs::Call(caller) => match caller.block.body.attribute(&name) {
                // These belong to the call itself.
                Some(_) if name == "source" || name == "version" => return None,
                Some(argument) => return Some(self.argument_of(caller, argument)),
                None if caller.frame.module.is_description => {
                    let spread = caller.block.body.attribute("arguments")?;
                    self.once(Slot::Spread(frame.id), || self.argument_of(caller, spread))
                }
                None => return None,
            },
        };
        match variables.as_map().and_then(|map| map.get(&name)) {
            Err(Fault::Unknown) => Some(Value::UNKNOWN),
            found => found.ok()?.cloned(),
        }
    }

    pub(super) fn argument_of(&self, caller: &Caller, argument: &Attribute) -> Value {
        self.evaluate_in(&caller.frame, &argument.file, &argument.value, caller.binding().as_ref())
    }

    pub(super) fn member_of_instance(&self, instance: Instance, name: Sym) -> Outcome {
        let id = match instance {
            Instance::Resource(id) => return Ok(self.attribute(&self.resource(id), name)),
            Instance::Module(id) => id,
        };
        let frame = self.frame(id);
        match frame.module.outputs.get(&name).and_then(|output| output.body.attribute("value")) {
            Some(output) => Ok(self.once(Slot::Output(id, name), || self.evaluate(&frame, output))),
            None if frame.module.is_description => Ok(self.unknown(format!("{}{name}", frame.prefix))),
            None => Err(Fault::Invalid),
        }
    }

    /// An instance as a map of its members, and any other value as it is.
    pub(super) fn spelled_out(&self, value: Value) -> Value {
        let Kind::Instance(instance) = value.kind else { return value };
        let (names, is_open) = match instance {
            Instance::Module(id) => {
                let module = self.frame(id).module.clone();
                (module.outputs.keys().copied().collect(), module.is_description)
            }
            Instance::Resource(id) => ([self.resource(id).argument_names(), vec!["id".into()]].concat(), true),
        };
        let member = |name: Sym| self.member_of_instance(instance, name).unwrap_or(Value::UNKNOWN);
        let entries: Entries = names.into_iter().map(|name| (name.as_str().into(), member(name).into())).collect();
        Value::map(entries, true, is_open)
    }

    pub(super) fn frame(&self, id: usize) -> Rc<Frame> {
        self.frames.borrow()[id].clone()
    }

    pub(super) fn resource(&self, id: usize) -> Rc<Resource> {
        self.resources.borrow()[id].clone()
    }

    pub(super) fn hole(&self, name: String, owner: Option<usize>, is_identifier: bool) -> char {
        let mut holes = self.holes.borrow_mut();
        let number = *self.hole_numbers.borrow_mut().entry(name).or_insert_with_key(|name| {
            holes.push((name.clone(), owner));
            holes.len() - 1
        });
        hole::numbered(number, is_identifier)
    }

    pub(super) fn unknown(&self, name: String) -> Value {
        Kind::Unknown(self.hole(name, None, false)).into()
    }

    fn or_named(&self, value: Value, name: impl FnOnce() -> String) -> Value {
        if matches!(value.kind, Kind::Unknown(hole::ANY)) { self.unknown(name()).at(value.place) } else { value }
    }

    pub(super) fn part_of_unknown(&self, whole: char, part: &str) -> Value {
        match self.meaning(whole) {
            Some((name, _)) if !hole::is_in(part) && name.len() < 512 => self.unknown(format!("{name}.{part}")),
            _ => Value::UNKNOWN,
        }
    }

    fn meaning(&self, hole: char) -> Option<(String, Option<usize>)> {
        self.holes.borrow().get(hole::number(hole)?).cloned()
    }

    /// The resource whose attribute a hole is.
    pub fn owner(&self, hole: char) -> Option<Rc<Resource>> {
        Some(self.resource(self.meaning(hole)?.1?))
    }

    /// The text with each hole written as `${var.name}`.
    pub fn shown(&self, text: &str) -> String {
        let mut shown = String::new();
        for c in text.chars() {
            if hole::is_hole(c) {
                shown.extend(["${", self.meaning(c).as_ref().map_or("unknown", |(name, _)| name), "}"]);
            } else {
                shown.push(c);
            }
        }
        shown
    }
}

impl Caller {
    pub fn binding(&self) -> Option<Binding<'static>> {
        self.key.clone().map(|(name, value)| Binding { name, value, outer: None })
    }
}
