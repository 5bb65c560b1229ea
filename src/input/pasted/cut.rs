//! Finds where each part of a pasted text starts and ends.

use std::ops::Range;
use std::sync::Arc;

use serde::de::IgnoredAny;

use super::events::{self, Subject};
use super::outline::{Outline, indent};
use super::{BANNER, Described, Section, node, pod};
use crate::input::recordings::{log, status};
use crate::source::{Chunk, File, Origin};

const FENCE: &str = "```";

/// In lines.
const LONGEST_DESCRIPTION: usize = 2000;

/// Where a description starts whose beginning was cut off.
const LATER_HEADINGS: &[&str] = &[
    "Namespace:",
    "Roles:",
    "Priority:",
    "Node:",
    "Labels:",
    "Annotations:",
    "Status:",
    "Controlled By:",
    "Init Containers:",
    "Containers:",
    "Conditions:",
    "Volumes:",
    "Node-Selectors:",
    "Taints:",
];

/// A piece with one of these is surely from a description, however much of it is missing.
const TELLING_HEADINGS: &[&str] = &["Containers", "Node-Selectors", "Taints", "Allocatable"];

/// A line, or the part of one on either side of a fence.
struct Line<'a> {
    text: &'a str,
    start: usize,
    is_fence: bool,
}

impl Line<'_> {
    fn end(&self) -> usize {
        self.start + self.text.len()
    }

    fn opens_with(&self, words: &str) -> bool {
        self.text.trim_start().starts_with(words)
    }
}

/// A line without the marks of a quotation.
pub(super) fn unquoted(mut line: &str) -> &str {
    while let Some(rest) = line.strip_prefix('>') {
        line = rest.strip_prefix(' ').unwrap_or(rest);
    }
    line
}

fn lines(text: &str) -> Vec<Line<'_>> {
    let (mut lines, mut line_start, mut is_fenced) = (Vec::new(), 0, false);
    for whole in text.split_inclusive('\n') {
        let line = unquoted(whole);
        let mut start = line_start + whole.len() - line.len();
        line_start += whole.len();
        // In the middle of a line, as in a manifest's description of itself, it is no fence.
        if !line.starts_with(FENCE) && line.trim() != FENCE && !line.trim_end().ends_with(FENCE) {
            lines.push(Line { text: line.trim_end(), start, is_fence: false });
            continue;
        }
        for (at, piece) in line.split(FENCE).enumerate() {
            if at > 0 {
                lines.push(Line { text: "", start, is_fence: true });
                is_fenced = !is_fenced;
            }
            let is_language = at > 0 && is_fenced && piece.trim().chars().all(|c| c.is_alphanumeric() || c == '-');
            if !is_language && !piece.trim().is_empty() {
                lines.push(Line { text: piece.trim_end(), start, is_fence: false });
            }
            start += piece.len() + FENCE.len();
        }
    }
    lines
}

struct Cutter<'a> {
    file: &'a Arc<File>,
    sections: Vec<Section>,
    is_fenced: bool,
    /// The lines since the last part that we knew, which may be a log.
    rest: Option<Range<usize>>,
    /// What a table of Events is about: the object that was described above it.
    subject: Option<Subject>,
    /// Where the last thing ends that was tried as a description.
    searched: usize,
    has_unnamed_pod: bool,
}

pub(super) fn sections(file: &Arc<File>) -> Vec<Section> {
    let mut cutter = Cutter {
        file,
        sections: Vec::new(),
        is_fenced: false,
        rest: None,
        subject: None,
        searched: 0,
        has_unnamed_pod: false,
    };
    let (lines, mut at) = (lines(&file.text), 0);
    while let Some(line) = lines.get(at) {
        let (known, is_first) = (cutter.sections.len(), at > 0 && lines[at - 1].is_fence);
        let taken = cutter.take(&lines[at..], is_first);
        match (taken, &mut cutter.rest) {
            (Some(_), _) => cutter.close_rest(known),
            (None, Some(rest)) => rest.end = line.end(),
            (None, rest) => *rest = Some(line.start..line.end()),
        }
        cutter.is_fenced ^= line.is_fence;
        at += taken.unwrap_or(1).max(1);
    }
    cutter.close_rest(cutter.sections.len());
    cutter.sections
}

impl Cutter<'_> {
    /// Reads the part that starts at the first of these lines, if there is one, and returns how many lines it has.
    fn take(&mut self, lines: &[Line<'_>], follows_fence: bool) -> Option<usize> {
        let first = &lines[0];
        if first.is_fence || is_command(first.text) || events::is_heading(first.text) {
            return Some(1);
        }
        if let Some(row) =
            events::read(first.text, self.subject.as_ref(), &Origin::text(self.file, first.start..first.end()))
        {
            self.sections.push(Section::Event(row));
            return Some(1);
        }
        let opens_fence = follows_fence && self.is_fenced;
        self.container_log(lines)
            .or_else(|| self.described(lines))
            .or_else(|| self.status(lines))
            .or_else(|| self.json(lines))
            .or_else(|| self.yaml(lines, opens_fence))
    }

    /// Puts the lines that no part took at this position among the sections.
    fn close_rest(&mut self, position: usize) {
        let Some(range) = self.rest.take() else { return };
        let text = &self.file.text[range.clone()];
        let section = match (self.is_fenced, text.lines().any(log::is_entry)) {
            (true, true) => Section::Log(range),
            (false, true) => Section::Remark(range),
            (true, false) if text.lines().any(says_anything) => {
                Section::Unread(Origin::text(self.file, range.start..range.start))
            }
            _ => return,
        };
        self.sections.insert(position, section);
    }

    /// Only the autoscaler's log is read: `==== START logs for container NAME of pod NAMESPACE/NAME ====`.
    fn container_log(&mut self, lines: &[Line<'_>]) -> Option<usize> {
        let names = lines[0].text.strip_prefix(BANNER)?;
        // A log that does not end its last line has the banner on that line.
        let end = lines.iter().position(|line| line.text.contains("==== END logs for "));
        let log = &lines[1..end.unwrap_or(lines.len()).max(1)];
        if let (Some(first), Some(last)) = (log.first(), log.last())
            && names.contains("cluster-autoscaler")
        {
            self.sections.push(Section::Log(first.start..last.end()));
        }
        Some(end.map_or(lines.len(), |end| end + 1))
    }

    fn described(&mut self, lines: &[Line<'_>]) -> Option<usize> {
        let is_second = |line: &Line<'_>| ["Namespace:", "Roles:", "Labels:"].iter().any(|key| line.opens_with(key));
        let is_named = lines[0].opens_with("Name:") && lines.iter().skip(1).take(3).any(is_second);
        if !is_named && (lines[0].start < self.searched || !LATER_HEADINGS.iter().any(|key| lines[0].opens_with(key))) {
            return None;
        }
        let count = description_length(lines);
        let texts: Vec<&str> = lines[..count].iter().map(|line| line.text).collect();
        let (outline, range) = (Outline::of(&texts), lines[0].start..lines[count - 1].end());
        self.searched = range.end;
        let origin = Origin::described(self.file, range);
        let described =
            |object: serde_json::Value| Described { json: object.to_string(), origin: origin.clone(), is_named };
        let (subject, death) = (Subject::of(&outline), events::of_dead_autoscaler(&outline, &origin));
        // A second pod without a name would replace the first.
        let pod = if is_named || !self.has_unnamed_pod { pod::read(&outline) } else { None };
        if let Some(node) = node::read(&outline) {
            self.sections.push(Section::Described(Described { is_named: true, ..described(node) }));
            self.sections.extend(node::pods(&outline).into_iter().map(|pod| Section::Listed(described(pod))));
        } else if let Some(pod) = pod {
            self.has_unnamed_pod |= !is_named;
            self.sections.push(Section::Described(described(pod)));
            self.sections.push(Section::Omission(pod::omission(&outline, &origin)));
            self.sections.extend(events::of_status(&outline, &subject, &origin).map(Section::Event));
            if outline.get("Containers").is_none() {
                self.sections.push(Section::Unread(origin.clone()));
            }
        } else if !is_named && TELLING_HEADINGS.iter().all(|key| outline.get(key).is_none()) {
            return None;
        } else if !lines.get(count).is_some_and(|line| line.opens_with("Data")) {
            self.sections.push(Section::Unread(origin.clone()));
        }
        self.sections.extend(death.map(Section::Event));
        self.subject = Some(subject);
        Some(count)
    }

    fn status(&mut self, lines: &[Line<'_>]) -> Option<usize> {
        let is_yaml =
            lines[0].opens_with("time: ") && lines.get(1).is_some_and(|it| it.opens_with("autoscalerStatus:"));
        if !is_yaml && !lines[0].opens_with(status::TEXT_HEADING) {
            return None;
        }
        let margin = indent(lines[0].text);
        let is_own = |line: &&Line<'_>| {
            let is_key = line.text.contains(':') && !line.opens_with("Events:") && indent(line.text) == margin;
            !line.is_fence
                && (line.text.is_empty() || indent(line.text) > margin || (is_key && !log::is_entry(line.text)))
        };
        let own: Vec<&str> = lines.iter().take_while(is_own).map(|line| line.text).collect();
        let origin = Origin::text(self.file, lines[0].start..lines[0].end());
        self.sections.push(Section::Status(own.join("\n"), origin));
        Some(own.len())
    }

    fn json(&mut self, lines: &[Line<'_>]) -> Option<usize> {
        let first = lines[0].text.trim_start();
        if !(first.starts_with('{') || first == "[" || first.starts_with("[{")) || log::is_entry(first) {
            return None;
        }
        let start = lines[0].end() - first.len();
        let mut values = serde_json::Deserializer::from_str(&self.file.text[start..]).into_iter::<IgnoredAny>();
        if !matches!(values.next(), Some(Ok(_))) {
            // Passing over all that is indented under it keeps a broken document from being tried line by line.
            let is_inside = |line: &&Line<'_>| indent(line.text) > indent(lines[0].text);
            self.sections.push(Section::Unread(Origin::text(self.file, start..start)));
            return Some(1 + lines[1..].iter().take_while(is_inside).count());
        }
        let end = start + values.byte_offset();
        self.sections.push(Section::Document(Chunk::of_json(self.file, start..end)));
        Some(lines.partition_point(|line| line.start < end))
    }

    /// Outside a fence, only `apiVersion` or `kind` tells YAML from prose.
    fn yaml(&mut self, lines: &[Line<'_>], opens_fence: bool) -> Option<usize> {
        let (first, margin) = (&lines[0], indent(lines[0].text));
        let is_object = first.opens_with("apiVersion:") || first.opens_with("kind:");
        let is_fenced = opens_fence && is_yaml_key(first.text.trim_start()) && !log::is_entry(first.text);
        if !is_object && !is_fenced {
            return None;
        }
        let is_own = |line: &&Line<'_>| {
            let text = line.text.trim_start();
            let is_top =
                indent(line.text) == margin && (is_yaml_key(text) || text.starts_with("- ") || text.starts_with('#'));
            !line.is_fence && (text.is_empty() || indent(line.text) > margin || is_top)
        };
        let count = lines.iter().take_while(is_own).count().max(1);
        self.sections.push(Section::Document(Chunk::of_yaml(self.file, first.start..lines[count - 1].end())));
        Some(count)
    }
}

/// How many of these lines are the description that the first of them opens.
fn description_length(lines: &[Line<'_>]) -> usize {
    let margin = indent(lines[0].text);
    let is_end = |line: &Line<'_>| {
        line.is_fence
            || (indent(line.text) <= margin
                && (is_command(line.text) || ["Name:", "Events:", "Data"].iter().any(|key| line.opens_with(key))))
    };
    let is_own =
        |line: &&Line<'_>| line.text.is_empty() || indent(line.text) > margin || is_heading(line.text.trim_start());
    let own = 1 + lines[1..].iter().take_while(|line| is_own(line) && !is_end(line)).count();
    // A value may run on at the margin, so Events that follow soon are still its end.
    let end = lines[own..].iter().take(LONGEST_DESCRIPTION).position(is_end).map(|more| own + more);
    match end {
        Some(end) if lines[0].opens_with("Name:") && lines[end].opens_with("Events:") => end,
        _ => own,
    }
}

/// A manifest's opening comment does not.
fn says_anything(line: &str) -> bool {
    !line.trim_start().starts_with('#') && line.chars().any(char::is_alphanumeric)
}

/// What was typed at a prompt, and the rules between parts.
fn is_command(line: &str) -> bool {
    let line = line.trim_start();
    let is_rule = ["---", "...", "====", "----", "Data", "BinaryData"].contains(&line);
    is_rule || ["$ ", "% ", "❯ ", "➜ ", "kubectl "].iter().any(|prompt| line.starts_with(prompt))
}

/// `Node-Selectors:` or `QoS Class:`
fn is_heading(line: &str) -> bool {
    let is_name = |name: &str| name.len() < 32 && name.chars().all(|c| c.is_ascii_alphabetic() || c == ' ' || c == '-');
    line.starts_with(char::is_uppercase) && line.split_once(':').is_some_and(|(name, _)| is_name(name))
}

fn is_yaml_key(line: &str) -> bool {
    let is_key =
        |key: &str| key.starts_with(char::is_lowercase) && key.chars().all(|c| c.is_alphanumeric() || c == '_');
    line.split_once(':').is_some_and(|(key, rest)| is_key(key) && (rest.is_empty() || rest.starts_with(' ')))
}
