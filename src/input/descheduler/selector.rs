//! `nodeSelector`, which is a label selector written as kubectl takes it.

use std::sync::LazyLock;

use regex::Regex;

use super::section::Section;
use crate::model::group::Sourced;
use crate::model::selector::{Operator, Requirement, Selector};
use crate::source::{Error, Result, Sym};

static CLAUSE: LazyLock<Regex> = LazyLock::new(|| {
    let comparison = r"\s*(?<sign>==|!=|[=<>])\s*(?<value>[\w.-]*)";
    let set = r"\s+(?<word>in|notin)\s*\((?<values>[\w.,\s-]*)\)";
    Regex::new(&format!(r"^\s*(?:!\s*(?<absent>[\w./-]+)|(?<key>[\w./-]+)(?:{comparison}|{set})?)\s*(?:,|$)"))
        .expect("the pattern is valid")
});

pub(super) fn read(section: &mut Section<'_>) -> Result<Option<Sourced<Selector>>> {
    let Some(text) = section.value::<Sym>("nodeSelector")? else { return Ok(None) };
    let invalid =
        || Error::at(&text.origin, format!("\"{}\" is not a selector such as pool=web,zone in (a,b)", text.value));
    Ok(Some(Sourced::new(parse(&text.value).ok_or_else(invalid)?, &text.origin)))
}

fn parse(mut text: &str) -> Option<Selector> {
    let mut clauses = Vec::new();
    while !text.trim().is_empty() {
        let found = CLAUSE.captures(text)?;
        let either = |a: &str, b: &str| found.name(a).or(found.name(b)).map(|part| part.as_str());
        let operator = match either("sign", "word") {
            None if found.name("absent").is_some() => Operator::DoesNotExist,
            None => Operator::Exists,
            Some("!=" | "notin") => Operator::NotIn,
            Some(">") => Operator::Gt,
            Some("<") => Operator::Lt,
            Some(_) => Operator::In,
        };
        let values = either("value", "values").into_iter().flat_map(|list| list.split(','));
        clauses.push(Requirement::new(either("key", "absent")?.into(), operator, values.map(|v| v.trim().into())));
        text = &text[found[0].len()..];
    }
    Some(Selector(clauses))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_prints_as_it_is_written() {
        let text = "a=b,c!=d,example.com/e in (f, g),h notin (i, j),k,!l,m>3";
        assert_eq!(parse(text).unwrap().to_string(), text);
        assert_eq!(parse(" a == b ").unwrap().to_string(), "a=b");
        assert_eq!(["a b", "a in b", "=b", "a=b,,c"].map(parse), [None, None, None, None]);
    }
}
