//! Edits → the bytes to replace, in the layout of the text around them.

use std::ops::Range;

use super::outline::{Kind, Language, Layout, Outline};
use super::spot::{Action, Spot};
use super::value::{self, Style, Value};
use crate::source::{File, Sym};

#[derive(Clone)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
    /// Where the map, list or block that it changes starts, key and all.
    pub(super) heading: Option<usize>,
    /// It lies in a string, such as user data, whose other words may be secret.
    pub(super) is_in_text: bool,
}

/// All that is done to the entries of one map, list or block, or to one value.
#[derive(Default)]
pub(super) struct Changes {
    pub replacement: Option<Value>,
    pub new_key: Option<Sym>,
    pub removed: Vec<usize>,
    pub inserted: Vec<(Sym, Value)>,
    pub pushed: Vec<Value>,
    /// A word in a string, and what is put after it.
    pub following: Option<(Sym, Vec<Sym>)>,
}

impl Changes {
    pub fn add(&mut self, at: usize, action: &Action) {
        match (action, &mut self.replacement) {
            (Action::Keep, _) => {}
            (Action::Replace(value), Some(old)) => old.merge(value),
            (Action::Replace(value), None) => self.replacement = Some(value.clone()),
            (Action::Rename(key), _) => self.new_key = self.new_key.or(Some(*key)),
            (Action::Remove, _) if self.removed.contains(&at) => {}
            (Action::Remove, _) => self.removed.push(at),
            (Action::Insert(key, value), _) => value::merge_entry(&mut self.inserted, *key, value),
            (Action::Push(value), _) if self.pushed.contains(value) => {}
            (Action::Push(value), _) => self.pushed.push(value.clone()),
            (Action::Follow(word, text), _) => {
                let (_, texts) = self.following.get_or_insert((*word, Vec::new()));
                if !texts.contains(text) {
                    texts.push(*text);
                }
            }
        }
    }

    pub fn new_entries(&self, style: Style) -> Vec<String> {
        let entries = self.inserted.iter().map(|(key, value)| value::entry(*key, value, style));
        entries.chain(self.pushed.iter().map(|value| value::item(value, style))).collect()
    }
}

/// None where the text is laid out in a way that we cannot add to or cut from.
pub(super) fn of(spot: &Spot, changes: &Changes) -> Option<Vec<Splice>> {
    let mut splicer = Splicer {
        file: &spot.file,
        text: &spot.file.text,
        outline: &spot.outline,
        at: spot.at,
        heading: None,
        splices: Vec::new(),
    };
    splicer.heading = spot.node().parent.and_then(|parent| splicer.heading_of(parent));
    if let Some(key) = changes.new_key {
        splicer.put(spot.node().key.as_ref()?.span.clone(), &value::written_key(&key, spot.outline.language));
    }
    if let Some(value) = &changes.replacement {
        splicer.replace(value)?;
    } else if let Some((word, texts)) = &changes.following {
        let start = spot.node().span.start + spot.text().find(word.as_str())?;
        let text = [word].into_iter().chain(texts).map(|text| text.as_str()).collect();
        splicer.splices.push(Splice { range: start..start + word.len(), text, heading: None, is_in_text: true });
    } else if !changes.removed.is_empty() || !changes.inserted.is_empty() || !changes.pushed.is_empty() {
        splicer.change_entries(changes)?;
    }
    Some(splicer.splices)
}

struct Splicer<'a> {
    file: &'a File,
    text: &'a str,
    outline: &'a Outline,
    at: usize,
    heading: Option<usize>,
    splices: Vec<Splice>,
}

impl Splicer<'_> {
    /// Line breaks are written as on the line that is changed, or on the last that has one.
    fn put(&mut self, range: Range<usize>, text: &str) {
        let is_crlf = match &self.text[self.file.line_end(range.start)..] {
            "" => self.text[..self.file.line_start(range.start)].ends_with("\r\n"),
            rest => rest.starts_with("\r\n"),
        };
        let text = if is_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
        self.splices.push(Splice { range, text, heading: self.heading, is_in_text: false });
    }

    fn heading_of(&self, at: usize) -> Option<usize> {
        let is_hcl_file = at == 0 && self.outline.language == Language::Hcl;
        if is_hcl_file { None } else { Some(self.outline.entry(at).start) }
    }

    fn starts_line(&self, at: usize) -> bool {
        self.text[self.file.line_start(at)..at].trim().is_empty()
    }

    /// The blanks that reach this far on a line of their own.
    fn indent(&self, at: usize) -> String {
        self.text[self.file.line_start(at)..at].chars().map(|c| if c == '\t' { c } else { ' ' }).collect()
    }

    /// Whether nothing but a comma and a comment shares its lines.
    fn is_alone(&self, at: usize) -> bool {
        let entry = self.outline.entry(at);
        let rest = self.text[entry.end..self.file.line_end(entry.end)].trim_start_matches([' ', '\t', ',']);
        self.starts_line(entry.start) && (rest.is_empty() || rest.starts_with('#') || rest.starts_with("//"))
    }

    fn style(&self, container: usize) -> Style {
        let node = &self.outline.nodes[container];
        match node.kind {
            Kind::Map(Layout::Indented) | Kind::List(Layout::Indented) => Style::Indented,
            _ if node.children.iter().all(|child| self.is_alone(*child)) => Style::Lines(self.outline.language),
            _ => Style::Inline(self.outline.language),
        }
    }

    fn replace(&mut self, value: &Value) -> Option<()> {
        let (node, entry) = (&self.outline.nodes[self.at], self.outline.entry(self.at));
        let around = node.parent.map_or(Style::Inline(self.outline.language), |parent| self.style(parent));
        let is_scalar = matches!(value, Value::Text(_) | Value::Bare(_));
        match &node.key {
            Some(key) if around.language() == Language::Yaml && (!is_scalar || node.span.is_empty()) => {
                // The key stays as it is spelt, and what follows it is written anew.
                let text = value::entry("k".into(), value, around);
                self.put(key.span.end..entry.end, &value::indented(text.strip_prefix('k')?, &self.indent(entry.start)));
            }
            Some(_) => {
                let text = value.written(around);
                let indent = if text.contains('\n') { self.indent(entry.start) } else { String::new() };
                self.put(node.span.clone(), &value::indented(&text, &indent));
            }
            None => self.put(node.span.clone(), &value.written(Style::Inline(self.outline.language))),
        }
        Some(())
    }

    fn change_entries(&mut self, changes: &Changes) -> Option<()> {
        let node = &self.outline.nodes[self.at];
        if node.children.is_empty() && node.kind != Kind::Body {
            return self.fill(changes);
        }
        self.heading = self.heading_of(self.at);
        let kept: Vec<usize> = node.children.iter().copied().filter(|at| !changes.removed.contains(at)).collect();
        match self.style(self.at) {
            Style::Inline(_) if node.kind == Kind::Body => None,
            style @ Style::Inline(_) => self.change_inline(changes, &kept, style),
            style => self.change_lines(changes, &kept, style),
        }
    }

    /// An empty `{}` or `[]`.
    fn fill(&mut self, changes: &Changes) -> Option<()> {
        let span = self.outline.nodes[self.at].span.clone();
        let value = match self.outline.nodes[self.at].kind {
            Kind::Map(_) => Value::Map(changes.inserted.clone()),
            _ => Value::List(changes.pushed.clone()),
        };
        let inside = self.text.get(span.start + 1..span.end - 1)?;
        if inside.trim().is_empty() {
            return self.replace(&value);
        }
        // It holds comments, so the entries go on lines of their own below them.
        let (style, indent) = (Style::Lines(self.outline.language), self.indent(span.end - 1) + "  ");
        let separator = if self.outline.language == Language::Hcl && changes.pushed.is_empty() { "\n" } else { ",\n" };
        let end = span.start + 1 + inside.trim_end().len();
        self.put(end..end, &value::indented(&format!("\n{}", changes.new_entries(style).join(separator)), &indent));
        Some(())
    }

    fn change_inline(&mut self, changes: &Changes, kept: &[usize], style: Style) -> Option<()> {
        let (outline, children) = (self.outline, &self.outline.nodes[self.at].children);
        let (new, end) = (changes.new_entries(style).join(", "), outline.entry(*children.last()?).end);
        let Some(&last_kept) = kept.last() else {
            self.put(outline.entry(children[0]).start..end, &new);
            return Some(());
        };
        for pair in children.windows(2) {
            if pair[0] < last_kept && changes.removed.contains(&pair[0]) {
                self.put(outline.entry(pair[0]).start..outline.entry(pair[1]).start, "");
            }
        }
        let rest = outline.entry(last_kept).end..end;
        if !new.is_empty() {
            self.put(rest, &format!(", {new}"));
        } else if !rest.is_empty() {
            self.put(rest, "");
        }
        Some(())
    }

    fn change_lines(&mut self, changes: &Changes, kept: &[usize], style: Style) -> Option<()> {
        let (outline, node) = (self.outline, &self.outline.nodes[self.at]);
        let (mut new, last) = (changes.new_entries(style), *node.children.last()?);
        changes.removed.iter().try_for_each(|at| self.cut_lines(*at))?;
        if style == Style::Indented && kept.is_empty() && new.is_empty() {
            let colon = node.key.as_ref()?.span.end + 1;
            self.put(colon..colon, " {}");
        }
        if style != Style::Indented && node.kind != Kind::Body {
            self.mend_commas(kept, last, &mut new);
        }
        let first = if style == Style::Indented { node.span.start } else { outline.entry(last).start };
        let (indent, is_body) = (self.indent(first), node.kind == Kind::Body);
        let mut was_long = self.text[outline.entry(last)].contains('\n');
        for (index, entry) in new.iter().enumerate() {
            // A block goes below the last of its type, so that `lifecycle` stays at the end.
            let header = changes.inserted.get(index).filter(|(_, value)| matches!(value, Value::Block(_)));
            let is_alike = |at: &&usize| header.is_some_and(|(header, _)| is_same_block(outline, **at, header));
            let above = kept.iter().rev().find(is_alike).copied().unwrap_or(last);
            let end = self.file.line_end(outline.entry(above).end);
            let is_long = entry.contains('\n');
            let gap = if is_body && (is_long || was_long) { "\n" } else { "" };
            self.put(end..end, &format!("{gap}\n{indent}{}", value::indented(entry, &indent)));
            was_long = is_long;
        }
        Some(())
    }

    /// Entries are separated as before, and the last has a comma only if the last had one.
    fn mend_commas(&mut self, kept: &[usize], last: usize, new: &mut [String]) {
        let (text, outline) = (self.text, self.outline);
        let comma = |at: usize| {
            let rest = text[outline.entry(at).end..].trim_start_matches([' ', '\t']);
            if rest.starts_with(',') { Some(text.len() - rest.len()) } else { None }
        };
        let is_optional = outline.language == Language::Hcl && matches!(outline.nodes[self.at].kind, Kind::Map(_));
        if comma(last).is_some() {
            new.iter_mut().for_each(|entry| entry.push(','));
        } else if !is_optional {
            new.iter_mut().rev().skip(1).for_each(|entry| entry.push(','));
            match kept.last().map(|at| (outline.entry(*at).end, comma(*at))) {
                Some((end, None)) if !new.is_empty() => self.put(end..end, ","),
                Some((_, Some(comma))) if new.is_empty() => self.put(comma..comma + 1, ""),
                _ => {}
            }
        }
    }

    /// Takes the line break above an entry with it, and the empty line above a block.
    fn cut_lines(&mut self, at: usize) -> Option<()> {
        let entry = self.outline.entry(at);
        if !self.is_alone(at) {
            return None;
        }
        let mut above = &self.text[..self.file.line_start(entry.start).checked_sub(1)?];
        above = above.strip_suffix('\r').unwrap_or(above);
        if self.outline.nodes[at].kind == Kind::Body {
            above = above.strip_suffix("\r\n").or(above.strip_suffix('\n')).unwrap_or(above);
        }
        self.put(above.len()..self.file.line_end(entry.end), "");
        Some(())
    }
}

fn is_same_block(outline: &Outline, at: usize, header: &str) -> bool {
    let plain = |header: &str| header.trim_start_matches("dynamic ").replace('"', "");
    outline.nodes[at].key.as_ref().is_some_and(|key| plain(&key.text) == plain(header))
}
