//! Cuts a file into documents, and a list into items, so that they can be parsed in parallel.

mod chunk;
mod guess;
mod json;
mod part;
mod yaml;

use std::sync::Arc;

pub use self::chunk::{Chunk, Oddities};
pub use self::guess::{LARGE, read_chunks, split_by_guess};
pub use self::json::{Stream, split_stream};
use self::json::{split_json, split_wrapped};
use self::yaml::split_yaml;
use crate::source::locate::range_in;
use crate::source::{Error, File, Origin, Result};

/// The documents of a file, told JSON from YAML by content. A top-level JSON list gives its items.
pub fn split(file: &Arc<File>) -> Result<Vec<Chunk>> {
    let chunks = split_by_syntax(file);
    let mut lines = file.text.lines().filter(|line| !line.trim().is_empty());
    let Some(stray) = [lines.next(), lines.next_back()].into_iter().flatten().find(|line| is_tool_message(line)) else {
        let is_json = chunks.is_ok() && file.text.trim_start().starts_with(['{', '[']);
        return if is_json { chunks } else { split_wrapped(file).map_or(chunks, Ok) };
    };
    // `Warning: x` is also YAML, and harmless where it parses as one more key of a document.
    let parses = |chunk: &Chunk| chunk.read(|doc| doc.fields().map(drop)).is_ok();
    chunks.ok().filter(|chunks| chunks.first().into_iter().chain(chunks.last()).all(parses)).ok_or_else(|| {
        let origin = Origin::text(file, range_in(&file.text, stray));
        Error::at(&origin, "this line is a message from kubectl or another tool, not part of its output")
            .help("delete the line, or save the output again without 2>&1")
    })
}

/// What kubectl writes to standard error, which ends up in a file that was copied from a terminal.
fn is_tool_message(line: &str) -> bool {
    const STARTS: &[&str] =
        &["Warning: ", "WARNING: ", "error: ", "Error from server", "Unable to connect", "No resources found"];
    let is_klog = line.starts_with(['W', 'E']) && line.get(1..5).is_some_and(|day| day.parse::<u16>().is_ok());
    STARTS.iter().any(|start| line.starts_with(start)) || (is_klog && line.contains("] "))
}

fn split_by_syntax(file: &Arc<File>) -> Result<Vec<Chunk>> {
    if !file.text.trim_start().starts_with(['{', '[']) {
        return Ok(split_yaml(file));
    }
    split_json(file).or_else(|error| {
        // YAML in flow style opens with a bracket too.
        let chunks = if file.name.ends_with(".json") { Vec::new() } else { split_yaml(file) };
        let is_yaml = file.name.ends_with(".yaml") || file.name.ends_with(".yml");
        match chunks.first() {
            Some(first) if is_yaml || first.read(|_| Ok(())).is_ok() => Ok(chunks),
            _ => Err(error),
        }
    })
}

#[cfg(test)]
mod tests {
    use crate::source::*;

    fn line_of_name(chunk: &Chunk) -> usize {
        chunk.read(|doc| Ok(doc.origin.keys("metadata.name").place().unwrap().line())).unwrap()
    }

    #[test]
    fn json_lists_and_concatenated_objects_are_split() {
        let text =
            "{\"items\": [\n{\"metadata\":\n{\"name\": 1}}], \"kind\": \"PodList\"}\n{\"metadata\": {\"name\": 2}}";
        let chunks = split(&File::new("f.json", text)).unwrap();
        assert_eq!(chunks.iter().map(line_of_name).collect::<Vec<_>>(), [3, 4]);
        assert_eq!(chunks.iter().map(|c| c.list_kind).collect::<Vec<_>>(), [Some("PodList".into()), None]);
    }

    #[test]
    fn yaml_documents_keep_their_lines() {
        let text = "# é\n---\nmetadata:\n  name: a\n---\r\nkind: x\r\nmetadata: {name: b}\r\n";
        let chunks = split(&File::new("f.yaml", text)).unwrap();
        assert_eq!(chunks.iter().map(line_of_name).collect::<Vec<_>>(), [4, 7]);
    }

    #[test]
    fn a_large_yaml_list_is_split_into_items() {
        let text = format!("items:\n{}kind: NodeList\n", "- metadata:\n    name: node\n".repeat(20_000));
        let chunks = split_by_guess(&File::new("f.yaml", text), LARGE).unwrap();
        assert_eq!((chunks.len(), chunks[0].list_kind), (20_000, Some("NodeList".into())));
        assert_eq!(line_of_name(&chunks[19_999]), 40_001);
    }

    #[test]
    fn the_lines_of_a_ci_wrapper_are_passed_over() {
        let text = "[command]terraform show -json\n{\"metadata\": {\"name\": 1}}\n::debug::exitcode: 0\n";
        let chunks = split(&File::new("plan.json", text)).unwrap();
        assert_eq!(chunks.iter().map(line_of_name).collect::<Vec<_>>(), [2]);
    }

    #[test]
    fn a_stream_goes_on_after_a_gap() {
        let text = "Warning: x\n{\"a\": 1}\n{\"b\": \"cu{\"type\":\"ADDED\"}\n{\"c\": [";
        let stream = split_stream(&File::new("f", text));
        assert_eq!(stream.chunks.len(), 2);
        assert_eq!(stream.gaps.iter().map(Origin::brief).collect::<Vec<_>>(), ["f:1", "f:3", "f:4"]);
    }

    #[test]
    fn a_line_from_standard_error_is_named() {
        let klog = "E0102 15:04:05.000000 1 memcache.go:287] couldn't get resource list: x: y";
        for (text, place) in [
            ("Warning: v1 Endpoints is deprecated\n{\n\"kind\": \"List\"}".to_owned(), "f:1"),
            ("{\"kind\": \"List\"}\nWarning: old\n".to_owned(), "f:2"),
            (format!("{klog}\nkind: List\n"), "f:1"),
        ] {
            let error = split(&File::new("f", text)).err().unwrap();
            assert!(error.message.starts_with("this line is a message from kubectl"), "{}", error.message);
            assert_eq!(error.origin.unwrap().brief(), place);
        }
    }

    #[test]
    fn a_cut_off_file_says_so() {
        let error = split(&File::new("f.json", "{\n\"a\": [1,\n")).err().unwrap();
        assert_eq!(error.message, "invalid JSON: the file ends in the middle of a value");
        assert_eq!(error.origin.unwrap().brief(), "f.json:2");
    }
}
