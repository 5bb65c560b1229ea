//! Standard output and standard error.

use std::io::{self, Write};
use std::time::Duration;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{Exit, Terminal, progress};
use crate::model::words::counted;
use crate::report::html::model::Document;
use crate::report::human::{self, Level, Page};
use crate::report::{Context, html, json, markdown};
use crate::source::{Error, Notice};

/// More warnings than this are counted on a terminal. JSON has them all.
const MOST_WARNINGS: usize = 20;

/// Where there are more, the most that are shown with the same help.
const MOST_ALIKE: usize = 3;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Human,
    Json,
}

pub enum Failure {
    Input(Error),
    Output(io::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Input(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

pub struct Output<'a> {
    pub terminal: Terminal,
    pub stdout: &'a mut dyn Write,
    pub stderr: &'a mut dyn Write,
    pub progress: Option<progress::Line>,
}

impl Output<'_> {
    pub fn page(&self) -> Page {
        Page::new(self.terminal.width)
    }

    /// Runs `work`, and says what is going on if it takes long.
    pub fn during<T>(&self, doing: &'static str, work: impl FnOnce() -> T) -> T {
        self.with_status(progress::doing(doing), work)
    }

    /// The same for work that can tell how far it has got.
    pub fn with_status<T>(&self, status: impl Fn(Duration) -> String + Send + 'static, work: impl FnOnce() -> T) -> T {
        let Some(line) = &self.progress else { return work() };
        let before = line.replace(Box::new(status));
        let done = work();
        drop(line.replace(before));
        done
    }

    /// Writes the warnings to standard error, and the report in either format to standard output.
    pub fn report(
        &mut self,
        format: Format,
        context: &Context,
        report: &impl Serialize,
        human: impl FnOnce(&mut Page),
    ) -> io::Result<()> {
        match format {
            Format::Json => self.json(context, report),
            Format::Human => self.human(context, human),
        }
    }

    pub fn json(&mut self, context: &Context, report: &impl Serialize) -> io::Result<()> {
        let context = Context { warnings: context.warnings_with_gaps(), ..context.clone() };
        self.warn(&context.warnings);
        // Much of a report is worked out as it is written.
        let line = if self.terminal.is_redirected { None } else { self.progress.as_ref() };
        unless_closed(progress::aside(line, || json::write(self.stdout, report, &context)))
    }

    pub fn human(&mut self, context: &Context, write: impl FnOnce(&mut Page)) -> io::Result<()> {
        self.warn(&context.warnings);
        let mut page = self.page();
        write(&mut page);
        human::footer(&mut page, context);
        self.styled(page.as_str())
    }

    pub fn html(&mut self, context: &Context, document: &Document) -> io::Result<()> {
        self.warn(&context.warnings);
        self.raw(&html::write(document, context))
    }

    pub fn markdown(&mut self, context: &Context, document: &Document) -> io::Result<()> {
        self.warn(&context.warnings);
        self.raw(&markdown::write(document, context))
    }

    /// Text that may hold ANSI styles.
    pub fn styled(&mut self, text: &str) -> io::Result<()> {
        let text = self.for_terminal(text);
        self.raw(&text)
    }

    pub fn raw(&mut self, text: &str) -> io::Result<()> {
        let write = || self.stdout.write_all(text.as_bytes()).and_then(|()| self.stdout.flush());
        unless_closed(progress::aside(self.progress.as_ref(), write))
    }

    pub fn warn(&mut self, warnings: &[Notice]) {
        let mut page = self.page();
        // One habit, repeated over many files, must not crowd out the other warnings.
        let most_alike = if warnings.len() > MOST_WARNINGS { MOST_ALIKE } else { MOST_WARNINGS };
        let mut counts: FxHashMap<&str, usize> = FxHashMap::default();
        let varied = warnings.iter().filter(|warning| {
            let count = counts.entry(warning.help.as_deref().unwrap_or(&warning.message)).or_default();
            *count += 1;
            *count <= most_alike
        });
        let shown: Vec<&Notice> = varied.take(MOST_WARNINGS).collect();
        shown.iter().for_each(|warning| human::notice(&mut page, Level::Warning, warning));
        if warnings.len() > shown.len() {
            let more = counted(warnings.len() - shown.len(), "more warning");
            page.line(0, format!("… and {more} (--format json lists them)"));
        }
        page.gap();
        self.complain(page.as_str());
    }

    /// For errors that did not stop the report.
    pub fn errors(&mut self, errors: &[Error]) {
        let mut page = self.page();
        for error in errors {
            human::notice(&mut page, Level::Error, error);
            page.gap();
        }
        self.complain(page.as_str());
    }

    pub(super) fn usage(&mut self, usage: &clap::Error) -> Result<Exit, Failure> {
        let text = usage.render().ansi().to_string();
        if usage.use_stderr() {
            self.complain(&text);
            return Ok(Exit::CouldNotAnswer);
        }
        self.styled(&text)?;
        Ok(Exit::Answered)
    }

    pub(super) fn fail(&mut self, failure: Failure) -> Exit {
        let error = match failure {
            Failure::Input(error) => error,
            Failure::Output(error) => Error::new(format!("cannot write the output: {error}")),
        };
        let mut page = self.page();
        human::notice(&mut page, Level::Error, &error);
        self.complain(page.as_str());
        Exit::CouldNotAnswer
    }

    fn complain(&mut self, text: &str) {
        let text = self.for_terminal(text);
        // If standard error is broken too, there is nowhere left to say so.
        let _ = progress::aside(self.progress.as_ref(), || self.stderr.write_all(text.as_bytes()));
    }

    fn for_terminal(&self, text: &str) -> String {
        if self.terminal.color { text.to_owned() } else { anstream::adapter::strip_str(text).to_string() }
    }
}

/// A reader that has seen enough, as `head` has, is no error, and does not change the exit status.
fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}
