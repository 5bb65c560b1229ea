//! Label selectors and node selectors. They print in Kubernetes' own syntax.

use std::fmt;

use serde::Deserialize;

use super::labels::Labels;
use crate::source::Sym;
use crate::source::lenient::List;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub enum Operator {
    #[default]
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}

/// One clause about one label.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Requirement {
    pub key: Sym,
    /// A storage class's `allowedTopologies` leaves it out.
    #[serde(default)]
    pub operator: Operator,
    #[serde(default)]
    pub values: List<Sym>,
}

impl Requirement {
    pub fn new(key: Sym, operator: Operator, values: impl IntoIterator<Item = Sym>) -> Self {
        Self { key, operator, values: List(values.into_iter().collect()) }
    }

    pub fn equals(key: Sym, value: Sym) -> Self {
        Self::new(key, Operator::In, [value])
    }

    #[inline]
    pub fn matches(&self, labels: &Labels) -> bool {
        self.accepts(labels.get(self.key))
    }

    pub fn accepts(&self, found: Option<Sym>) -> bool {
        let is_listed = || found.is_some_and(|value| self.values.contains(&value));
        let numbers = || match self.values[..] {
            [bound] => found?.parse::<i64>().ok().zip(bound.parse::<i64>().ok()),
            _ => None,
        };
        match self.operator {
            Operator::In => is_listed(),
            Operator::NotIn => !is_listed(),
            Operator::Exists => found.is_some(),
            Operator::DoesNotExist => found.is_none(),
            Operator::Gt => numbers().is_some_and(|(value, bound)| value > bound),
            Operator::Lt => numbers().is_some_and(|(value, bound)| value < bound),
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, values) = (self.key, self.values.iter().map(|v| v.as_str()).collect::<Vec<_>>().join(", "));
        match (self.operator, self.values.len()) {
            (Operator::In, 1) => write!(f, "{key}={values}"),
            (Operator::In, _) => write!(f, "{key} in ({values})"),
            (Operator::NotIn, 1) => write!(f, "{key}!={values}"),
            (Operator::NotIn, _) => write!(f, "{key} notin ({values})"),
            (Operator::Exists, _) => write!(f, "{key}"),
            (Operator::DoesNotExist, _) => write!(f, "!{key}"),
            (Operator::Gt, _) => write!(f, "{key}>{values}"),
            (Operator::Lt, _) => write!(f, "{key}<{values}"),
        }
    }
}

/// All of its requirements must hold; an empty one matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "WrittenSelector")]
pub struct Selector(pub Vec<Requirement>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WrittenSelector {
    match_labels: Labels,
    match_expressions: List<Requirement>,
}

impl From<WrittenSelector> for Selector {
    fn from(written: WrittenSelector) -> Self {
        let labels = written.match_labels.iter().map(|(key, value)| Requirement::equals(key, value));
        Self(labels.chain(written.match_expressions.0).collect())
    }
}

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.matches(labels))
    }
}

/// kubectl's syntax: `a=b,c!=d,e in (f,g),h,!i`.
impl std::str::FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut depth = 0;
        let clauses = text.split(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        });
        clauses.map(str::trim).filter(|clause| !clause.is_empty()).map(parse_clause).collect::<Result<_, _>>().map(Self)
    }
}

fn parse_clause(clause: &str) -> Result<Requirement, String> {
    let operators = [
        ("!=", Operator::NotIn),
        ("==", Operator::In),
        ("=", Operator::In),
        (" notin ", Operator::NotIn),
        (" in ", Operator::In),
    ];
    let binary = operators.into_iter().find_map(|(word, operator)| Some((clause.split_once(word)?, operator)));
    let (key, operator, values) = match (binary, clause.strip_prefix('!')) {
        (Some(((key, values), operator)), _) => (
            key,
            operator,
            values.trim().trim_matches(['(', ')']).split(',').map(|value| value.trim().into()).collect(),
        ),
        (None, Some(key)) => (key, Operator::DoesNotExist, Vec::new()),
        (None, None) => (clause, Operator::Exists, Vec::new()),
    };
    match key.trim() {
        key if !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)) => {
            Ok(Requirement::new(key.into(), operator, values))
        }
        _ => Err(format!("\"{clause}\" is not a selector such as app=web or tier in (a,b)")),
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<String> = self.0.iter().map(Requirement::to_string).collect();
        if parts.is_empty() { f.write_str("any labels") } else { f.write_str(&parts.join(",")) }
    }
}

/// All of its clauses must hold; an empty term matches nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeTerm {
    #[serde(alias = "matchLabelExpressions")]
    pub match_expressions: List<Requirement>,
    /// Clauses about `metadata.name`, the only field there is.
    pub match_fields: List<Requirement>,
}

impl NodeTerm {
    pub fn is_empty(&self) -> bool {
        self.match_expressions.is_empty() && self.match_fields.is_empty()
    }

    pub fn matches(&self, name: Sym, labels: &Labels) -> bool {
        !self.is_empty()
            && self.match_expressions.iter().all(|clause| clause.matches(labels))
            && self.match_fields.iter().all(|clause| clause.accepts(Some(name)))
    }
}

/// Any one term must match.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub struct NodeSelector {
    #[serde(default, rename = "nodeSelectorTerms")]
    pub terms: List<NodeTerm>,
}

impl NodeSelector {
    pub fn matches(&self, name: Sym, labels: &Labels) -> bool {
        self.terms.iter().any(|term| term.matches(name, labels))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_prints_as_it_parses() {
        let text = "a=b,c!=d,e in (f, g),h notin (i, j),k,!l";
        assert_eq!(text.parse::<Selector>().unwrap().to_string(), text);
        assert!("a b".parse::<Selector>().is_err());
    }
}
