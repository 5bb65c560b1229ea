//! The function library. One that is not here, such as a hash or the time, gives an unknown value.

mod collections;
mod encodings;
mod files;
mod format;
mod network;
mod numbers;
mod text;

pub use self::collections::{merge, spread};
pub use self::encodings::{decode_base64, encode_base64, from_json, to_json};
use super::evaluator::Evaluator;
use super::expression::Env;
use super::types::Type;
use super::value::{Fault, Outcome, Value};
use crate::source::Sym;

/// Sensitive text is unknown, so that it cannot be printed. What is too long for a name or a tag is a script, of which
/// only the kubelet's settings are read.
const LONGEST_PRINTED: usize = 256;

pub fn call(evaluator: &Evaluator<'_>, env: Env<'_>, name: Sym, arguments: &[Value]) -> Outcome {
    let convert = |value: &Value, to: Type<'_>| evaluator.convert(value, &to, &|_| Value::NULL);
    let spelled_out = || arguments.iter().map(|it| evaluator.spelled_out(it.clone())).collect::<Vec<_>>();
    let any = || Box::new(Type::Any);
    match (name.as_str(), arguments) {
        ("tostring", [value]) => convert(value, Type::Text),
        ("tonumber" | "tobool", [value]) if !value.is_known() => Err(Fault::Unknown),
        ("tonumber", [value]) => convert(value, Type::Number),
        ("tobool", [value]) => convert(value, Type::Bool),
        ("tolist", [value]) => convert(value, Type::List(any())),
        ("toset", [value]) => convert(value, Type::Set(any())),
        ("tomap", [value]) => convert(value, Type::Map(any())),
        ("nonsensitive", [value]) => Ok(value.clone()),
        ("sensitive", [value]) if value.partial_text().is_ok_and(|text| text.len() > LONGEST_PRINTED) => {
            Ok(value.clone())
        }
        ("sensitive", [_]) => Ok(Value::UNKNOWN),
        ("lookup", [map, key, default @ ..]) => match evaluator.member(map, &key.partial_text()?) {
            Err(Fault::Invalid) if map.as_list().is_err() && map.partial_text().is_err() && !map.is_null() => {
                default.first().cloned().ok_or(Fault::Invalid)
            }
            Ok(_) if map.is_unknown() => Err(Fault::Unknown),
            outcome => outcome,
        },
        ("merge", _) => merge(&spelled_out()),
        ("keys" | "values" | "length", _) => collections::call(&name, &spelled_out()).unwrap_or(Err(Fault::Invalid)),
        (name, _) => collections::call(name, arguments)
            .or_else(|| text::call(evaluator, name, arguments))
            .or_else(|| format::call(name, arguments))
            .or_else(|| numbers::call(name, arguments))
            .or_else(|| encodings::call(name, arguments))
            .or_else(|| network::call(name, arguments))
            .or_else(|| files::call(evaluator, env, name, arguments))
            .unwrap_or_else(|| evaluator.host.function(evaluator, env.frame, name, arguments)),
    }
}
