//! Addresses and references, such as `module.nodes["a"].aws_launch_template.this[0].id`.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use crate::source::Sym;

/// What tells the instances of a `count` or `for_each` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Index(usize),
    Name(Sym),
}

/// A name and the index that follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub name: Sym,
    pub key: Option<Key>,
}

/// The module calls that lead from the root to a module.
pub type ModulePath = Vec<Step>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub module: ModulePath,
    pub is_data: bool,
    pub kind: Sym,
    pub name: Sym,
    pub key: Option<Key>,
}

/// Splits a dotted path. Of several indexes in a row, the first is kept.
pub fn steps(text: &str) -> Vec<Step> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\[("(?:[^"\\]|\\.)*"|[^\]]*)\]|[^.\[]+"#).expect("the pattern is valid"));
    let mut steps: Vec<Step> = Vec::new();
    for token in TOKEN.captures_iter(text) {
        match (token.get(1), steps.last_mut()) {
            (Some(index), Some(last)) => last.key = last.key.or_else(|| Key::parse(index.as_str())),
            _ => steps.push(Step { name: token[0].into(), key: None }),
        }
    }
    steps
}

impl Key {
    /// Takes `0` or `"name"`.
    pub fn parse(text: &str) -> Option<Self> {
        match text.parse() {
            Ok(index) => Some(Self::Index(index)),
            Err(_) => serde_json::from_str::<String>(text).ok().map(|name| Self::Name(name.into())),
        }
    }
}

impl Address {
    pub fn parse(text: &str) -> Option<Self> {
        let steps = steps(text);
        let (mut module, mut rest) = (Vec::new(), &steps[..]);
        while let [word, call, after @ ..] = rest
            && word.name == "module"
        {
            module.push(*call);
            rest = after;
        }
        Self::of_resource(module, rest)
    }

    /// The resource that `steps` start with.
    pub fn of_resource(module: ModulePath, steps: &[Step]) -> Option<Self> {
        let is_data = steps.first()?.name == "data";
        let [kind, name, ..] = steps[usize::from(is_data)..] else { return None };
        Some(Self { module, is_data, kind: kind.name, name: name.name, key: name.key })
    }

    /// Whether this instance is one that `pattern` stands for, in which an absent key is any key.
    pub fn matches(&self, pattern: &Self) -> bool {
        let fits = |key: Option<Key>, wanted: Option<Key>| key.zip(wanted).is_none_or(|(key, wanted)| key == wanted);
        (self.is_data, self.kind, self.name) == (pattern.is_data, pattern.kind, pattern.name)
            && fits(self.key, pattern.key)
            && self.module.len() == pattern.module.len()
            && self.module.iter().zip(&pattern.module).all(|(a, b)| a.name == b.name && fits(a.key, b.key))
    }

    /// The keys of its modules, then its own.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = Key> + '_ {
        self.module.iter().filter_map(|call| call.key).chain(self.key)
    }
}

pub fn module_address(path: &[Step]) -> String {
    path.iter().map(|call| format!("module.{call}")).collect::<Vec<_>>().join(".")
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.key {
            None => write!(f, "{}", self.name),
            Some(Key::Index(index)) => write!(f, "{}[{index}]", self.name),
            Some(Key::Name(key)) => write!(f, "{}[{}]", self.name, serde_json::Value::from(key.as_str())),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.module.iter().try_for_each(|call| write!(f, "module.{call}."))?;
        let data = if self.is_data { "data." } else { "" };
        write!(f, "{data}{}.{}", self.kind, Step { name: self.name, key: self.key })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_may_hold_dots_brackets_and_quotes() {
        let text = r#"module.a["x.y]"].module.b[2].data.aws_subnet.s["k8s.io/\"q\""]"#;
        let address = Address::parse(text).unwrap();
        assert_eq!((address.module.len(), address.is_data, address.kind.as_str()), (2, true, "aws_subnet"));
        assert_eq!(address.to_string(), text);
    }
}
