//! Edits as people read them: a small diff, or lines to paste. Neither repeats more of the file than it must, since a
//! neighbouring value may be a secret.

use super::outline::{Kind, Language};
use super::patch::{Patch, gather};
use super::splice::Splice;
use super::spot::Edit;
use super::value::{self, Style};
use crate::source::credentials;

/// More of a line than this is left out.
const LONGEST_QUOTE: usize = 160;

impl Patch {
    /// The first line that changes.
    pub fn line(&self) -> usize {
        let first = self.splices.iter().find(|splice| !self.is_layout(splice)).unwrap_or(&self.splices[0]);
        let is_below = self.is_whole_lines(first);
        self.file.line_of(first.range.start) + usize::from(is_below)
    }

    /// Each line starts with `+`, `-` or a space, and then a space.
    pub fn diff(&self) -> String {
        let text = &*self.file.text;
        let (mut lines, mut headings) = (Vec::<(char, String)>::new(), Vec::new());
        let shown: Vec<&Splice> = self.splices.iter().filter(|splice| !self.is_layout(splice)).collect();
        let is_close = |a: &&Splice, b: &&Splice| {
            let is_apart = |splice: &Splice| self.is_whole_lines(splice) || splice.is_in_text;
            !is_apart(a) && !is_apart(b) && is_quotable(&text[a.range.end..b.range.start])
        };
        let mut runs: Vec<&[&Splice]> = shown.chunk_by(is_close).collect();
        // A map's own new entries come before those of a map inside it, so that each stands under its heading.
        runs.sort_by_key(|run| run[0].heading.unwrap_or(run[0].range.start));
        for run in runs {
            let (first, range) = (run[0], run[0].range.start..run[run.len() - 1].range.end);
            let is_whole_lines = self.is_whole_lines(first);
            if let Some(heading) = first.heading.filter(|heading| !headings.contains(heading)) {
                headings.push(heading);
                let (start, end) = (self.file.line_start(heading), self.file.line_end(heading));
                if (end < range.start || is_whole_lines) && is_quotable(&text[start..end]) {
                    lines.push((' ', without_comment(&text[start..end]).to_owned()));
                }
            }
            let mut new = first.text.clone();
            run.windows(2).for_each(|pair| new.extend([&text[pair[0].range.end..pair[1].range.start], &pair[1].text]));
            let mut old = text[range.clone()].to_owned();
            if first.is_in_text {
                (old, new) = (format!("…{old}…"), format!("…{new}…"));
            } else if is_whole_lines {
                old = old.lines().map(without_comment).collect::<Vec<_>>().join("\n");
            } else {
                let before = &text[self.file.line_start(range.start)..range.start];
                let reach = text.floor_char_boundary(range.end + 2 * LONGEST_QUOTE);
                let after = without_comment(&text[range.end..self.file.line_end(range.end).min(reach)]);
                let indent = &before[..before.len() - before.trim_start().len()];
                let has_nothing_old = old.is_empty() && !is_quotable(before);
                let before = if is_quotable(before) { before.to_owned() } else { format!("{indent}…") };
                let after =
                    if after.chars().all(|c| " ,}])".contains(c)) || is_quotable(after) { after } else { "…" };
                new = format!("{before}{new}{after}");
                if !has_nothing_old {
                    old = format!("{before}{old}{after}");
                }
            }
            for (mark, text) in [('-', old), ('+', new)] {
                lines.extend(text.lines().filter(|line| !line.trim().is_empty()).map(|line| (mark, line.to_owned())));
            }
        }
        let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let least = lines.iter().map(|(_, line)| indent(line)).min().unwrap_or(0);
        let lines = lines.iter().map(|(mark, line)| format!("{mark} {}", credentials::mask(&line[least..])));
        lines.collect::<Vec<_>>().join("\n")
    }

    /// Padding, or the comma between two lines.
    fn is_layout(&self, splice: &Splice) -> bool {
        let is_blank = |text: &str| text.chars().all(|c| c == ' ' || c == ',');
        is_blank(&splice.text) && is_blank(&self.file.text[splice.range.clone()])
    }

    fn is_whole_lines(&self, splice: &Splice) -> bool {
        let text = if splice.range.is_empty() { &splice.text } else { &self.file.text[splice.range.clone()] };
        text.starts_with(['\r', '\n'])
    }
}

/// Whether a part of a line holds one entry at most.
fn is_quotable(text: &str) -> bool {
    text.len() <= LONGEST_QUOTE && !text.contains([',', '\n']) && text.matches(['{', '[']).count() <= 1
}

fn without_comment(line: &str) -> &str {
    let comment = [" #", " //"].iter().filter_map(|mark| line.find(mark)).min();
    line[..comment.unwrap_or(line.len())].trim_end()
}

/// What to add and change by hand, as YAML or HCL. A key that is there already is named only in a comment, because a
/// second one would drop what the first holds.
pub fn snippet(edits: &[Edit]) -> String {
    let mut lines = Vec::new();
    for (spot, changes) in gather(edits) {
        let is_hcl = spot.outline.language == Language::Hcl;
        let style = if is_hcl { Style::Lines(Language::Hcl) } else { Style::Indented };
        let name = |key: Option<&str>| key.map_or_else(|| "the item".to_owned(), |key| key.replace(['\r', '\n'], " "));
        let own = name(spot.key());
        if let Some(key) = changes.new_key {
            let map = name(spot.parent().as_ref().and_then(|parent| parent.key()));
            lines.push(format!("# in {map}, rename {own} to {}", value::written_key(&key, style.language())));
        }
        if let Some(value) = &changes.replacement {
            let place = spot.ancestors().skip(1).find_map(|above| above.key().map(|key| name(Some(key))));
            let place = place.map(|place| format!("in {place}, ")).unwrap_or_default();
            let old = if spot.key().is_some() { own.clone() } else { name(spot.scalar()) };
            lines.push(format!("# {place}in place of {old}:"));
            lines.push(
                spot.key().map_or_else(|| value::item(value, style), |key| value::entry(key.into(), value, style)),
            );
        }
        if let Some((word, texts)) = &changes.following {
            let text: String = texts.iter().map(|text| text.as_str()).collect();
            lines.push(format!("# after {word} in the text on line {}, put: {text}", spot.line()));
        }
        for at in &changes.removed {
            let node = &spot.outline.nodes[*at];
            let removed = name(node.key.as_ref().map(|key| &*key.text));
            let line = spot.file.line_of(spot.outline.entry(*at).start);
            lines.push(match node.kind {
                Kind::Body => format!("# remove the {removed} block on line {line}"),
                _ => format!("# remove {removed}"),
            });
        }
        let new = changes.new_entries(style);
        if !new.is_empty() && spot.key().is_some() {
            lines.push(format!("# add to the existing {own}:"));
        }
        lines.extend(new);
    }
    let text = lines.join("\n");
    let mut aligned = text.clone();
    if edits.iter().any(|edit| edit.spot.outline.language == Language::Hcl) {
        for padding in super::align::paddings(&text).into_iter().rev() {
            aligned.replace_range(padding.range, &" ".repeat(padding.width));
        }
    }
    aligned
}
