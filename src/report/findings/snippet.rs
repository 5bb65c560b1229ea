//! The one line that a finding points at, where it is safe to quote.

use miette::{
    Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents, SourceCode,
    SourceSpan, SpanContents,
};
use rustc_hash::FxHashMap;

use crate::report::human::{Page, Text, Tone};
use crate::source::{Origin, Place};

const LONGEST_LINE: usize = 120;

/// What marks a file as one that may hold passwords in clear: Terraform's output, or user data.
const SECRET_MARKS: [&str; 5] = ["terraform_version", "format_version", "\"sensitive\"", "UserData", "user_data"];

/// Remembers which files may be quoted, since finding out takes a scan of the text.
#[derive(Default)]
pub struct Quoter(FxHashMap<String, bool>);

impl Quoter {
    /// Returns false, having written nothing, where the line may not be quoted.
    pub fn write(&mut self, page: &mut Page, origin: &Origin, label: &str, tone: Tone) -> bool {
        let Some(line) = origin.place().and_then(|place| self.line(origin, &place)) else { return false };
        let mut drawn = String::new();
        let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode_nocolor()).with_context_lines(0);
        if handler.render_report(&mut drawn, &line).is_err() {
            return false;
        }
        for row in drawn.lines().skip_while(|row| !row.contains("╭─[")) {
            match (row.split_once("╰── "), row.split_once(" │ ")) {
                (_, Some((number, text))) => page.verbatim(0, Text::dim(format!("{number} │ ")) + text),
                (Some((head, _)), _) => page.row(Text::dim(format!("{head}╰── ")), Text::new(tone, label)),
                _ => page.verbatim(0, Text::dim(row)),
            }
        }
        true
    }

    fn line(&mut self, origin: &Origin, place: &Place) -> Option<Line> {
        let file = &place.file;
        let is_quotable = *self.0.entry(file.name.clone()).or_insert_with(|| {
            let is_yaml = !file.text.trim_start().starts_with(['{', '[']) && !file.name.ends_with(".tf");
            is_yaml && !SECRET_MARKS.iter().any(|mark| file.text.contains(mark))
        });
        if !is_quotable {
            return None;
        }
        let start = file.text[..place.span.start].rfind('\n').map_or(0, |at| at + 1);
        let text = file.text[start..].lines().next()?;
        let end =
            place.span.end.min(start + text.len()).checked_sub(start).filter(|end| start + end >= place.span.start)?;
        let (before, after) = (&text[..place.span.start - start], text[end..].trim_start());
        let text = if after.starts_with('#') { &text[..end] } else { text };
        // A line in flow style may hold a whole object, so only one that holds this value and no other is quoted.
        let is_alone = before.matches(':').count() <= 1
            && !before.contains(',')
            && (after.starts_with('#') || after.chars().all(|c| ":{}[] ".contains(c)));
        // A path such as `preBootstrapCommands[0], --node-labels` leads into a script.
        let is_script = origin.path().contains(", ");
        let is_safe = is_alone && !is_script && text.len() <= LONGEST_LINE && !text.contains(char::is_control);
        is_safe.then(|| Line {
            name: file.name.escape_debug().to_string(),
            text: text.to_owned(),
            number: place.line(),
            column: place.column(),
            span: (place.span.start - start..end).into(),
        })
    }
}

/// miette is given this line alone, so it cannot show its neighbours.
#[derive(Debug)]
struct Line {
    name: String,
    text: String,
    number: usize,
    column: usize,
    span: SourceSpan,
}

impl SourceCode for Line {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let (name, whole) = (self.name.clone(), (0..self.text.len()).into());
        Ok(Box::new(MietteSpanContents::new_named(
            name,
            self.text.as_bytes(),
            whole,
            self.number - 1,
            self.column - 1,
            1,
        )))
    }
}

impl std::fmt::Display for Line {
    fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Ok(())
    }
}

impl std::error::Error for Line {}

impl Diagnostic for Line {
    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        // The label's text is put in afterwards, by a page that wraps it and keeps it inert.
        Some(Box::new(std::iter::once(LabeledSpan::new_with_span(Some("label".to_owned()), self.span))))
    }
}
