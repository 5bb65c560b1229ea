//! The autoscaler's log: klog text or JSON, bare or wrapped by a log collector.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use jiff::civil::DateTime;
use jiff::tz::Offset;
use regex::{Captures, Regex};
use serde_json::Value;

use super::fact::{Fact, Instant, Record, Trouble};
use super::fault::{Fault, Quote};
use super::{Coverage, Recordings, structured, wording};
use crate::model::group::Sourced;
use crate::model::time::Time;
use crate::source::{Doc, Fields, File, Notice, Origin, Result};

fn pattern(text: &str) -> Regex {
    Regex::new(&text.replace(r"\d", "[0-9]")).expect("the pattern is valid")
}

static KLOG: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"([IWEF]|\b)(\d\d)(\d\d) (\d\d):(\d\d):(\d\d)\.(\d{6}) +\d+ [^ \]]+\] "));
/// What is left of that header when a viewer or a reporter has dropped its time.
static CALLER: LazyLock<Regex> = LazyLock::new(|| pattern(r"[a-z0-9_]\.go:\d+\] "));
/// What a collector or a quotation puts before a line that has no header.
static LEAD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^(?:\d{4}-\d\d-\d\d[T ][0-9:.]+(?:Z|[+-][0-9:]+)?\s(?:std(?:err|out) [FP] |[:|-] )?)?[\s>"`]*"#)
});
static COLLECTOR_TIME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d(?:\.\d+)?)(Z|[+-]\d\d:?\d\d)?|(?:^|[\t,])(\d{13})[\t,]")
});
/// A time that Go printed from its own clock, which tells the year and zone that klog's header leaves out.
static GO_TIME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)[.0-9]* ([+-])(\d\d)(\d\d) [^ ]+ m="));

/// Where collectors put the line that they wrap, and its time.
const TEXT_KEYS: &[&str] =
    &["log", "message", "@message", "textPayload", "line", "jsonPayload", "properties", "log_s", "Message"];
const TIME_KEYS: &[&str] = &["time", "timestamp", "@timestamp", "TimeGenerated"];

/// A noon in mid-2000, a leap year, for a log whose year nothing tells.
pub const NO_YEAR: Time = 962_452_800;

/// A line that is as long as this may have been cut by the edge of a terminal.
const WIDE_TERMINAL: usize = 150;

pub struct Line {
    stamp: Stamp,
    level: Level,
    text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    /// Also a warning.
    Info,
    Error,
    Fatal,
    /// It goes on with the entry above it.
    Continued,
}

enum Stamp {
    Exact(Instant),
    /// A klog header's local time, put in the year 2000, with the collector's time if there is one.
    Yearless(DateTime, Option<Instant>),
    Lost,
}

/// One file's lines. None stands for one that is not a log line.
pub type Lines = Vec<(Option<Line>, Origin)>;

pub fn is_log(text: &str) -> bool {
    text.lines().take(200).any(is_entry)
}

/// Whether the line opens an entry.
pub fn is_entry(text: &str) -> bool {
    text.len() < 1 << 16 && unwrap(text.trim_end(), None).is_some_and(|line| line.level != Level::Continued)
}

/// The lines in a stretch of a file.
pub fn lines(file: &Arc<File>, range: Range<usize>) -> Lines {
    let (mut lines, mut start, mut above) = (Lines::new(), range.start, Level::Info);
    let mut is_full = false;
    for text in file.text[range].split_inclusive('\n') {
        start += text.len();
        // A terminal breaks a long line anywhere, even inside a word.
        let is_wrapped = std::mem::replace(&mut is_full, text.len() >= WIDE_TERMINAL)
            && text.starts_with(|c: char| c.is_lowercase() || ",.:;)\"".contains(c));
        if text.trim().is_empty() {
            // A crash is followed by its stack traces, with blank lines between them.
            above = if above == Level::Fatal { above } else { Level::Info };
            continue;
        }
        let mut line = unwrap(text.trim_end(), None);
        match &line {
            Some(line) if line.level == Level::Continued => {}
            Some(line) => above = line.level,
            None if is_wrapped
                && above != Level::Fatal
                && let Some((Some(entry), _)) = lines.last_mut() =>
            {
                entry.text += text.trim_end();
                continue;
            }
            None if above == Level::Error || (text.starts_with('\t') && above == Level::Info && !lines.is_empty()) => {
                line = Some(Line { stamp: Stamp::Lost, level: Level::Continued, text: bare(text).to_owned() });
            }
            None if above == Level::Fatal => {
                line = Some(Line { stamp: Stamp::Lost, level: Level::Continued, text: String::new() });
            }
            None => {}
        }
        lines.push((line, Origin::text(file, start - text.len()..start)));
    }
    lines
}

/// Puts the lines of each entry together, and counts those that it used up.
fn joined(lines: Lines, coverage: &mut Coverage) -> Lines {
    let mut entries = Lines::new();
    for (line, origin) in lines {
        match (line, entries.last_mut()) {
            (Some(line), Some((Some(entry), _))) if line.level == Level::Continued => {
                if !line.text.is_empty() && entry.text.len() < 1 << 12 {
                    entry.text += " ";
                    entry.text += &line.text;
                }
                coverage.count(Some(0), &origin);
            }
            (line, _) => entries.push((line, origin)),
        }
    }
    entries
}

/// The lines in CloudWatch's JSON: `filter-log-events`, `get-query-results`, or a row that the console exported.
pub fn exported(doc: &Doc<'_>, fields: &Fields<'_>) -> Result<Option<Lines>> {
    let rows = match fields
        .get("events")
        .or_else(|| fields.get("results"))
        .or_else(|| fields.get("records"))
        .filter(Doc::is_list)
    {
        Some(list) => list.items()?,
        None if !fields.has("metadata") && TEXT_KEYS.iter().any(|key| fields.has(key)) => vec![doc.clone()],
        None => return Ok(None),
    };
    let line = |row: &Doc<'_>| {
        let value = match row.parse()? {
            Value::Array(cells) => {
                cells.iter().filter_map(|cell| Some((cell["field"].as_str()?, cell["value"].clone()))).collect()
            }
            value => value,
        };
        Ok((from_json(&value, None), row.origin.clone()))
    };
    let lines: Lines = rows.iter().map(line).collect::<Result<_>>()?;
    Ok(lines.iter().any(|(line, _)| line.is_some()).then_some(lines))
}

/// Without a viewer's colours, and with the spaces and quotes that a chat or a word processor has changed.
pub fn as_printed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() && !text.contains('\u{1b}') {
        return Cow::Borrowed(text);
    }
    let plain = anstream::adapter::strip_str(text).to_string();
    Cow::Owned(plain.replace('\u{a0}', " ").replace(['‘', '’'], "'").replace(['“', '”'], "\""))
}

fn unwrap(text: &str, outer: Option<Instant>) -> Option<Line> {
    let text = &*as_printed(text);
    let header = KLOG.captures(text);
    let start = header.as_ref().map_or(text.len(), |header| header.get_match().start());
    let start = CALLER.find(&text[..start]).map_or(start, |caller| caller.start());
    let brace = text[..start].find('{');
    let prefix = &text[..brace.unwrap_or(start)];
    let outer = collector_time(prefix).or(outer);
    // A quoted CSV field, which doubles the quotes in it.
    if prefix.ends_with('"')
        && prefix.len() < text.len()
        && let Some(field) = text[prefix.len()..].strip_suffix('"')
    {
        return unwrap(&field.replace("\"\"", "\""), outer);
    }
    if let Some(value) = brace.and_then(|at| serde_json::Deserializer::from_str(&text[at..]).into_iter().next()?.ok()) {
        return from_json(&value, outer);
    }
    let Some(header) = header else { return without_header(text, outer) };
    let part = |at: usize| header[at].parse::<i8>().ok();
    let nanos = header[7].parse::<i32>().ok()? * 1000;
    let local = DateTime::new(2000, part(2)?, part(3)?, part(4)?, part(5)?, part(6)?, nanos).ok()?;
    let level = match &header[1] {
        "E" => Level::Error,
        "F" => Level::Fatal,
        _ => Level::Info,
    };
    let text = text[header.get_match().end()..].trim_end_matches('`').to_owned();
    Some(Line { stamp: Stamp::Yearless(local, outer), level, text })
}

/// Such a line counts only where it names the file that logged it, or is in words that we know.
fn without_header(text: &str, outer: Option<Instant>) -> Option<Line> {
    let line =
        |level, text: &str| Some(Line { stamp: outer.map_or(Stamp::Lost, Stamp::Exact), level, text: text.to_owned() });
    if let Some(caller) = CALLER.find(text) {
        let message = text[caller.end()..].trim_end_matches('`');
        // The level went with the header.
        return line(if is_worded_as_error(message) { Level::Error } else { Level::Info }, message);
    }
    let message = bare(text);
    if ["caused by: ", "status code: "].iter().any(|opening| message.starts_with(opening)) {
        return line(Level::Continued, message);
    }
    if message.starts_with("panic: ") {
        return line(Level::Fatal, message);
    }
    let is_known = |text: &&str| wording::message(&structured::from_text(text)).is_some_and(|facts| !facts.is_empty());
    let structured = if text.contains("\" ") { Some(text.trim()) } else { None };
    // A sentence may quote a message in the middle.
    let quoted = text.split('`').skip(1).step_by(2);
    line(Level::Info, structured.into_iter().chain([message]).chain(quoted).find(is_known)?)
}

fn bare(text: &str) -> &str {
    text[LEAD.find(text).map_or(0, |lead| lead.end())..].trim_end().trim_end_matches(['"', '`'])
}

fn from_json(value: &Value, outer: Option<Instant>) -> Option<Line> {
    let time = |value: &Value| value.as_f64().and_then(Instant::from_epoch).or_else(|| collector_time(value.as_str()?));
    if let (Some(message), Some(at)) = (value["msg"].as_str(), time(&value["ts"])) {
        // Only an error has no verbosity.
        let level = if value["v"].is_null() && !value["err"].is_null() { Level::Error } else { Level::Info };
        return Some(Line { stamp: Stamp::Exact(at), level, text: structured::from_fields(message.trim_end(), value) });
    }
    let outer = TIME_KEYS.iter().find_map(|key| time(&value[key])).or(outer);
    TEXT_KEYS.iter().find_map(|key| match &value[key] {
        Value::String(text) => unwrap(&text.trim_end().replace('\n', " "), outer),
        inner @ Value::Object(_) => from_json(inner, outer),
        _ => None,
    })
}

fn collector_time(prefix: &str) -> Option<Instant> {
    let found = COLLECTOR_TIME.captures(prefix)?;
    match found.get(4) {
        Some(millis) => Instant::from_epoch(millis.as_str().parse().ok()?),
        None => {
            Instant::parse(&format!("{}T{}{}", &found[1], &found[2], found.get(3).map_or("Z", |zone| zone.as_str())))
        }
    }
}

/// Gives klog's times their year and zone.
struct Calendar {
    near: Time,
    offset: Option<Offset>,
}

impl Calendar {
    fn from_go_time(found: &Captures<'_>) -> Option<Self> {
        let minutes = found[4].parse::<i32>().ok()? * 60 + found[5].parse::<i32>().ok()?;
        let offset = Offset::from_seconds(minutes * if &found[3] == "-" { -60 } else { 60 }).ok()?;
        Some(Self { near: Instant::parse(&format!("{}T{}Z", &found[1], &found[2]))?.second(), offset: Some(offset) })
    }

    fn resolve(&mut self, stamp: &Stamp) -> Option<Instant> {
        const QUARTER_HOUR: i64 = 900_000_000;
        let (local, outer) = match *stamp {
            Stamp::Exact(at) => return Some(at),
            Stamp::Lost => return None,
            Stamp::Yearless(local, outer) => (local, outer),
        };
        let near = outer.map_or(self.near, Instant::second);
        let year = Offset::UTC.to_datetime(jiff::Timestamp::from_second(near).ok()?).year();
        let offset = self.offset.unwrap_or(Offset::UTC);
        let in_year =
            |year| Some(Instant(offset.to_timestamp(local.with().year(year).build().ok()?).ok()?.as_microsecond()));
        let mut at = (year - 1..=year + 1).filter_map(in_year).min_by_key(|at| (at.second() - near).abs())?;
        // A collector's clock is a moment behind the program's, so whole quarters of an hour are the zone.
        if self.offset.is_none()
            && let Some(outer) = outer
        {
            at.0 += (outer.0 - at.0 + QUARTER_HOUR / 2).div_euclid(QUARTER_HOUR) * QUARTER_HOUR;
        }
        self.near = at.second();
        Some(at)
    }
}

/// An error is never taken for chatter.
fn facts(level: Level, text: &str) -> Option<Vec<Fact>> {
    let facts = wording::message(text);
    let is_failed_call = || {
        is_worded_as_error(text) && matches!(Fault::of(text), Fault::Denied(_) | Fault::Credentials | Fault::Throttled)
    };
    match level {
        Level::Fatal => Some(vec![Fact::Trouble(Trouble::Crashed, Quote::new(text))]),
        Level::Error if facts.as_ref().is_none_or(Vec::is_empty) => Some(vec![Fact::error(text)]),
        Level::Info if facts.as_ref().is_none_or(Vec::is_empty) && is_failed_call() => Some(vec![Fact::error(text)]),
        _ => facts,
    }
}

fn is_worded_as_error(text: &str) -> bool {
    ["Failed to ", "Error ", "Unable to "].iter().any(|opening| text.starts_with(opening))
}

impl Recordings {
    /// `near` is a time from the other inputs, for a log that does not tell its year.
    pub(super) fn add_log(&mut self, lines: Lines, coverage: &mut Coverage, near: Option<Time>) {
        let lines = joined(lines, coverage);
        let known = || lines.iter().filter_map(|(line, _)| line.as_ref());
        let own = known().find_map(|line| Calendar::from_go_time(&GO_TIME.captures(&line.text)?));
        if own.is_none() && near.is_none() && known().any(|line| matches!(line.stamp, Stamp::Yearless(_, None))) {
            let message = format!("{} does not tell its year or time zone; taken as 2000, in UTC", coverage.file);
            self.warnings.push(Notice::new(message).help("give a time near the incident with --now"));
        }
        let mut calendar = own.unwrap_or(Calendar { near: near.unwrap_or(NO_YEAR), offset: None });
        // A line that has lost its time takes that of the line above it, or else of the first that has one.
        let first = known().find_map(|line| calendar.resolve(&line.stamp));
        let mut last = first.unwrap_or(Instant::at(calendar.near));
        if first.is_none() {
            let message = format!("the lines of {} have no times, and are all put at one moment", coverage.file);
            self.warnings.push(Notice::new(message).help("kubectl logs --timestamps keeps them"));
        }
        let mut span: Option<(Time, Time)> = None;
        for (line, origin) in lines {
            let timed = line.and_then(|line| match line.stamp {
                Stamp::Lost => Some((last, line)),
                _ => Some((calendar.resolve(&line.stamp)?, line)),
            });
            let Some((at, Line { level, text, .. })) = timed else {
                coverage.count(None, &origin);
                continue;
            };
            last = at;
            if let Some((name, value)) = text.strip_prefix("FLAG: ").and_then(|flag| flag.split_once('=')) {
                self.add_flag(name, value.trim_matches('"'), &origin);
                coverage.count(Some(1), &origin);
                continue;
            }
            let facts = facts(level, &structured::from_text(&text));
            coverage.count(facts.as_ref().map(Vec::len), &origin);
            for fact in facts.into_iter().flatten() {
                // Only its loop shows that a log is the autoscaler's and is not filtered down to one pod.
                if fact == Fact::Loop {
                    span =
                        Some(span.map_or((at.second(), at.second()), |(from, to)| {
                            (from.min(at.second()), to.max(at.second()))
                        }));
                }
                self.records.push(Record { at, fact, origin: origin.clone() });
            }
        }
        self.logged.extend(span.map(|(from, to)| from..=to));
    }

    /// A later start replaces an earlier one's value. A flag that can be repeated is printed as `[a b]`.
    fn add_flag(&mut self, name: &str, value: &str, origin: &Origin) {
        let values = match value.strip_prefix('[').and_then(|list| list.strip_suffix(']')) {
            Some(list) => list.split_whitespace().collect(),
            None => vec![value],
        };
        let prefix = format!("{name}=");
        self.flags.retain(|flag| !flag.value.starts_with(&prefix));
        let given = values.into_iter().filter(|value| !value.is_empty());
        self.flags.extend(given.map(|value| Sourced::new(format!("{prefix}{value}"), origin)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::{parse_time, wall_clock};

    fn read(text: &str, near: &str) -> (String, String) {
        let line = unwrap(text, None).unwrap_or_else(|| panic!("not a log line: {text}"));
        let at = Calendar { near: parse_time(near).unwrap(), offset: None }.resolve(&line.stamp).unwrap();
        (wall_clock(at.second()), line.text)
    }

    #[test]
    fn a_line_with_neither_a_header_nor_known_words_is_no_log_line() {
        let mut rng = fastrand::Rng::with_seed(1);
        let pieces = ["\"", "\"\"", "{", "}", ",", " ", "é", "I0304 09:15", "2025-03-04T09:15:02Z", "--expander="];
        for _ in 0..2000 {
            let text: String = (0..rng.u32(0..6)).map(|_| rng.choice(pieces).unwrap()).collect();
            assert!(unwrap(&text, None).is_none(), "{text}");
        }
    }

    #[test]
    fn every_wrapping_gives_the_same_line() {
        let klog = r#"I0304 09:15:02.123456       1 main.go:7] node "n" {x}"#;
        let json = serde_json::json!({"log": format!("{klog}\n"), "time": "2025-03-04T09:15:02.2Z"}).to_string();
        for text in [
            format!("2025-03-04T09:15:02.200000000Z {klog}"),
            format!("2025-03-04T10:15:02.2+01:00 stderr F {klog}"),
            format!("[pod/cluster-autoscaler-x/main] 2025-03-04T09:15:03Z {klog}"),
            format!("2025-03-04T09:15:02.200Z {}", klog.replace("09:15", "18:15")),
            format!("1741079702200,\"{}\"", klog.replace('"', "\"\"")),
            format!("2025-03-04 09:15:02.200,\"{}\"", json.replace('"', "\"\"")),
            format!("2025-03-04T09:15:04.000Z {json}"),
            json,
            r#"{"ts":1741079702123.456,"caller":"main.go:7","msg":"node \"n\" {x}\n","v":1}"#.to_owned(),
        ] {
            let expected = ("2025-03-04T09:15:02Z".to_owned(), r#"node "n" {x}"#.to_owned());
            assert_eq!(read(&text, "1999-01-01T00:00:00Z"), expected, "{text}");
        }
    }

    #[test]
    fn a_bare_line_takes_the_nearest_year() {
        assert_eq!(read("I1231 23:59:59.000000 1 a.go:1] x", "2026-01-01T00:10:00Z").0, "2025-12-31T23:59:59Z");
    }
}
