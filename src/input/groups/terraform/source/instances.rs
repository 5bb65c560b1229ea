//! Evaluated resources, in the form that a plan gives them.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::{Map, Value as Json};

use super::super::address::Address;
use super::super::kind;
use super::super::value::Instance;
use super::super::written::{Partial, Written};
use crate::hcl::{self, Evaluator, Extent, Kind, Resource, Value, hole};
use crate::source::Origin;

/// Stands for the members that a map may have besides its own.
const FURTHER: &str = "";

pub struct Converter<'a> {
    evaluator: &'a Evaluator<'a>,
    /// The resources by their names, where those have holes.
    named: FxHashMap<Arc<str>, Vec<Address>>,
}

impl<'a> Converter<'a> {
    pub fn new(evaluator: &'a Evaluator<'a>, resources: &[Rc<Resource>]) -> Self {
        let mut named: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for resource in resources {
            if let Ok(name) = evaluator.attribute(resource, "name".into()).partial_text()
                && hole::is_in(&name)
            {
                named.entry(name).or_default().extend(Address::parse(&resource.address));
            }
        }
        Self { evaluator, named }
    }

    /// `root` stands for a resource that has no place of its own.
    pub fn instance(&self, resource: &Resource, root: &Origin) -> Option<Instance> {
        let argument = |name: &'static str| (name, self.evaluator.argument(resource, name));
        let mut members: Vec<_> = resource.argument_names().into_iter().map(|name| argument(name.as_str())).collect();
        members.retain(|(name, _)| *name != "set_sensitive");
        if [kind::NODE_GROUP, kind::TEMPLATE].contains(&resource.kind.as_str()) {
            members.push(("tags_all", self.evaluator.attribute(resource, "tags_all".into())));
        }
        if !resource.is_data {
            members.push(("id", Value::UNKNOWN));
        }
        let (values, unknown, mut written) = self.convert(&Value::object(members).at(resource.place.clone()));
        written.block = resource.written_block();
        let address = Address::parse(&resource.address)?;
        Some(Instance { address, values, unknown, origin: root.clone(), written: Some(written) })
    }

    /// The value, where it is unknown, and what a plan has no place for.
    fn convert(&self, value: &Value) -> (Json, Json, Written) {
        let mut written = Written { place: value.place.clone(), ..Written::default() };
        let known = match &value.kind {
            Kind::Null => Json::Null,
            Kind::Bool(flag) => (*flag).into(),
            Kind::Number(number) if number.fract() == 0.0 => (*number as i64).into(),
            Kind::Number(number) => (*number).into(),
            Kind::Text(text) if !hole::is_in(text) => (**text).into(),
            Kind::Text(_) | Kind::Unknown(_) | Kind::Instance(_) => {
                written.partial =
                    Some(self.partial(&value.partial_text().unwrap_or_else(|_| hole::ANY.to_string().into())));
                return (Json::Null, true.into(), written);
            }
            Kind::List(list) => {
                // The items that there may be besides could come first.
                let further = if list.extent == Extent::Open { vec![Value::UNKNOWN] } else { Vec::new() };
                let (values, unknown): (Vec<_>, Vec<_>);
                (values, unknown, written.items) =
                    further.iter().chain(&list.items).map(|item| self.convert(item)).collect();
                return (values.into(), unknown.into(), written);
            }
            Kind::Map(map) => {
                let (mut values, mut unknown) = (Map::new(), Map::new());
                for (key, entry) in map.entries.iter().filter(|(key, _)| !hole::is_in(key)) {
                    let (value, own, place) = self.convert(&entry.value);
                    values.insert(key.to_string(), value);
                    unknown.insert(key.to_string(), own);
                    written.members.insert(key.to_string(), place);
                }
                if map.extent() != Extent::Exact {
                    unknown.insert(FURTHER.to_owned(), true.into());
                    written.is_open = map.is_open;
                }
                return (values.into(), unknown.into(), written);
            }
        };
        (known, Json::Null, written)
    }

    fn partial(&self, text: &str) -> Partial {
        let owner = hole::alone(text).and_then(|hole| Address::parse(&self.evaluator.owner(hole)?.address));
        let mut plain = text.to_owned();
        while plain.starts_with(hole::ENCODED)
            && let Ok(decoded) = hcl::decode_base64(&plain)
        {
            plain = decoded;
        }
        Partial {
            shown: self.evaluator.shown(&plain),
            pieces: plain.split(hole::is_hole).map(str::to_owned).collect(),
            resources: owner.map(|owner| vec![owner]).or_else(|| self.named.get(text).cloned()).unwrap_or_default(),
        }
    }
}
