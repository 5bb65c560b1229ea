//! Enough of the shell to see the words of each command, with its variables filled in.
//!
//! A word splitter such as shlex cannot do this: whether a variable is expanded, and whether its value is
//! split, depends on the quotes that it removes.

use std::iter::Peekable;
use std::str::Chars;

use rustc_hash::FxHashMap;

/// Stands for text that is known only at boot. No label or taint can contain it.
pub const UNKNOWN: char = '$';

/// A script can double a variable on every line; values past this size become unknown.
const MAX_VALUE: usize = 16 << 10;
/// The bytes that all expansions of one script may add up to.
const MAX_EXPANDED: usize = 4 << 20;

#[derive(Default)]
pub struct Script {
    pub commands: Vec<Command>,
    /// The bodies of here-documents.
    pub documents: Vec<String>,
}

pub struct Command {
    pub words: Vec<String>,
    /// The variables that it inherits, of those that were asked for.
    pub environment: FxHashMap<String, String>,
}

/// `watched` are the environment variables to record with each command.
pub fn parse(text: &str, watched: &[&str]) -> Script {
    let mut shell = Shell {
        chars: text.chars().peekable(),
        watched,
        script: Script::default(),
        variables: FxHashMap::default(),
        exported: Vec::new(),
        words: Vec::new(),
        word: None,
        branches: 0,
        is_chained: false,
        room: MAX_EXPANDED,
    };
    shell.run();
    shell.script
}

struct Shell<'a> {
    chars: Peekable<Chars<'a>>,
    watched: &'a [&'a str],
    script: Script,
    variables: FxHashMap<String, String>,
    exported: Vec<String>,
    words: Vec<String>,
    word: Option<String>,
    /// How many conditionals and loops are open.
    branches: usize,
    /// The command follows `&&` or `||`, so it may not run.
    is_chained: bool,
    room: usize,
}

impl Shell<'_> {
    fn run(&mut self) {
        let mut document_end = None;
        while let Some(c) = self.chars.next() {
            match c {
                '\n' | ';' | '&' | '|' => {
                    self.end_command();
                    self.is_chained = matches!(c, '&' | '|') && self.chars.next_if_eq(&c).is_some();
                    if let Some(end) = document_end.take_if(|_| c == '\n') {
                        self.here_document(end);
                    }
                }
                ' ' | '\t' => self.end_word(),
                '#' if self.word.is_none() => drop(self.take_while(|c| c != '\n')),
                '<' if self.chars.next_if_eq(&'<').is_some() && self.chars.next_if_eq(&'<').is_none() => {
                    self.take_while(|c| c == '-' || c == ' ');
                    let end = self.take_while(|c| !c.is_whitespace() && !"<>|;".contains(c));
                    document_end = Some(end.replace(['"', '\'', '\\'], ""));
                }
                '\'' => {
                    let literal = self.take_while(|c| c != '\'');
                    self.chars.next();
                    self.push(&literal);
                }
                '"' => self.double_quoted(),
                '\\' => self.escaped(),
                '$' | '`' => self.unquoted_expansion(c),
                _ => self.word.get_or_insert_default().push(c),
            }
        }
        self.end_command();
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.chars.next_if(|c| wanted(*c))).collect()
    }

    fn push(&mut self, text: &str) {
        self.word.get_or_insert_default().push_str(text);
    }

    fn escaped(&mut self) {
        if let Some(c) = self.chars.next().filter(|c| *c != '\n') {
            self.word.get_or_insert_default().push(c);
        }
    }

    fn double_quoted(&mut self) {
        self.push("");
        while let Some(c) = self.chars.next().filter(|c| *c != '"') {
            match c {
                '\\' => self.escaped(),
                '$' | '`' => {
                    let value = self.expand(c);
                    self.push(&value);
                }
                _ => self.word.get_or_insert_default().push(c),
            }
        }
    }

    fn unquoted_expansion(&mut self, opener: char) {
        let value = self.expand(opener);
        if self.word.as_deref().and_then(assignment).is_some() {
            return self.push(&value);
        }
        for c in value.chars() {
            if c.is_whitespace() { self.end_word() } else { self.word.get_or_insert_default().push(c) }
        }
    }

    fn expand(&mut self, opener: char) -> String {
        let name = if opener == '`' {
            self.enclosed('`', '`');
            String::new()
        } else if self.chars.next_if_eq(&'(').is_some() {
            self.enclosed('(', ')');
            String::new()
        } else if self.chars.next_if_eq(&'{').is_some() {
            self.enclosed('{', '}')
        } else {
            self.take_while(is_name_char)
        };
        match self.variables.get(&name).filter(|value| value.len() <= self.room.min(MAX_VALUE)) {
            Some(value) => {
                self.room -= value.len();
                value.clone()
            }
            None => UNKNOWN.to_string(),
        }
    }

    /// The text up to the bracket that closes one just read.
    fn enclosed(&mut self, open: char, close: char) -> String {
        let (mut text, mut depth) = (String::new(), 0usize);
        for c in self.chars.by_ref() {
            match c {
                _ if c == close && depth == 0 => break,
                _ if c == close => depth -= 1,
                _ if c == open => depth += 1,
                _ => {}
            }
            text.push(c);
        }
        text
    }

    fn here_document(&mut self, end: String) {
        let mut body = String::new();
        while self.chars.peek().is_some() {
            let line = self.take_while(|c| c != '\n');
            self.chars.next();
            if line.trim() == end {
                break;
            }
            body.extend([&line, "\n"]);
        }
        self.script.documents.push(body);
    }

    fn end_word(&mut self) {
        self.words.extend(self.word.take());
    }

    fn end_command(&mut self) {
        self.end_word();
        let mut words = std::mem::take(&mut self.words).into_iter().peekable();
        let mut exports = false;
        while let Some(word) = words.peek() {
            match word.as_str() {
                "if" | "case" | "for" | "while" | "until" => self.branches += 1,
                "fi" | "esac" | "done" => self.branches = self.branches.saturating_sub(1),
                "export" => exports = true,
                "then" | "else" | "do" | "{" | "local" | "readonly" | "declare" | "env" | "sudo" => {}
                pattern if self.branches > 0 && pattern.ends_with(')') && !pattern.contains('=') => {}
                _ => break,
            }
            words.next();
        }
        let mut own = Vec::new();
        while let Some(word) = words.next_if(|word| exports || assignment(word).is_some()) {
            own.push(self.assign(&word));
        }
        if exports {
            self.exported.extend(own.drain(..).filter(|name| self.watched.contains(&name.as_str())));
            self.exported.sort_unstable();
            self.exported.dedup();
        }
        if words.peek().is_some() {
            let inherited = own.iter().chain(&self.exported).filter(|name| self.watched.contains(&name.as_str()));
            let environment = inherited.filter_map(|name| Some((name.clone(), self.expand_name(name)?))).collect();
            self.script.commands.push(Command { words: words.collect(), environment });
        }
    }

    fn expand_name(&self, name: &str) -> Option<String> {
        self.variables.get(name).map(|value| if value.len() > MAX_VALUE { UNKNOWN.to_string() } else { value.clone() })
    }

    /// Carries out `NAME=value` or `NAME+=value`, and returns the name.
    fn assign(&mut self, word: &str) -> String {
        let Some((target, value)) = assignment(word) else { return word.to_owned() };
        let name = target.trim_end_matches('+');
        let variable = self.variables.entry(name.to_owned()).or_default();
        if self.branches > 0 || self.is_chained || value.starts_with('(') {
            *variable = UNKNOWN.to_string();
        } else if target.ends_with('+') {
            variable.push_str(value);
        } else {
            value.clone_into(variable);
        }
        name.to_owned()
    }
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.trim_end_matches('+').chars().all(is_name_char))
}
