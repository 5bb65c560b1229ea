//! The outline of a `.tf` or `.tfvars` file.

use hcl_edit::Span;
use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::{Body, Structure};

use super::outline::{Key, Kind, Language, Layout, Outline};

pub(super) fn outline(text: &str) -> Option<Outline> {
    let body = hcl_edit::parser::parse_body(text).ok()?;
    let mut outliner = Outliner { text, outline: Outline { language: Language::Hcl, start: 0, nodes: Vec::new() } };
    let file = outliner.outline.add(None, None, Kind::Body, 0..text.len());
    outliner.body(file, &body)?;
    Some(outliner.outline)
}

struct Outliner<'a> {
    text: &'a str,
    outline: Outline,
}

impl Outliner<'_> {
    fn body(&mut self, parent: usize, body: &Body) -> Option<()> {
        for structure in body.iter() {
            match structure {
                Structure::Attribute(attribute) => {
                    let key = Key { text: attribute.key.as_str().to_owned(), span: attribute.key.span()? };
                    self.expression(parent, Some(key), &attribute.value)?;
                }
                Structure::Block(block) => {
                    let labels = block.labels.iter().map(|label| label.as_str());
                    let words: Vec<&str> = [block.ident.as_str()].into_iter().chain(labels).collect();
                    let ident = block.ident.span()?;
                    let header = ident.start..block.labels.last().and_then(Span::span).map_or(ident.end, |it| it.end);
                    let open = header.end + self.text[header.end..].find('{')?;
                    let close = self.text[..block.span()?.end].rfind('}')?;
                    let key = Key { text: words.join(" "), span: header };
                    let at = self.outline.add(Some(parent), Some(key), Kind::Body, open..close + 1);
                    self.body(at, &block.body)?;
                }
            }
        }
        Some(())
    }

    fn expression(&mut self, parent: usize, key: Option<Key>, expression: &Expression) -> Option<()> {
        let kind = match expression {
            Expression::Null(_) => Kind::Null,
            Expression::String(text) => Kind::Scalar(text.as_str().to_owned()),
            Expression::Bool(_) | Expression::Number(_) => Kind::Scalar(self.text[expression.span()?].to_owned()),
            Expression::Object(_) => Kind::Map(Layout::Bracketed),
            Expression::Array(_) => Kind::List(Layout::Bracketed),
            Expression::FuncCall(call) => Kind::Call(call.name.name.as_str().to_owned()),
            Expression::Traversal(_) => Kind::Reference,
            Expression::ForExpr(_) => Kind::Loop,
            _ => Kind::Other,
        };
        let span = expression.span()?;
        let span = span.start..span.start + self.text.get(span)?.trim_end().len();
        let at = self.outline.add(Some(parent), key, kind, span);
        let inner: Vec<&Expression> = match expression {
            Expression::Object(object) => {
                for (key, value) in object.iter() {
                    let span = key.span()?;
                    let text = match key {
                        ObjectKey::Expression(Expression::String(text)) => text.as_str(),
                        _ => self.text.get(span.clone())?,
                    };
                    self.expression(at, Some(Key { text: text.to_owned(), span }), value.expr())?;
                }
                Vec::new()
            }
            Expression::Array(items) => items.iter().collect(),
            Expression::FuncCall(call) => call.args.iter().collect(),
            Expression::Parenthesis(inner) => vec![inner.inner()],
            Expression::Conditional(choice) => vec![&choice.true_expr, &choice.false_expr],
            Expression::ForExpr(each) => vec![&each.intro.collection_expr, &each.value_expr],
            _ => Vec::new(),
        };
        for expression in inner {
            // An operand that has no span is only one place fewer to edit.
            let _ = self.expression(at, None, expression);
        }
        Some(())
    }
}
