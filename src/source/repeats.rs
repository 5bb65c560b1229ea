//! Fields that one map holds more than once. As in kubectl, the last value counts.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Notice, Origin};

/// A repeat that lies deeper is reported at its ancestor.
const MAX_PATH: usize = 64;

/// Up to this many keys, comparing each with the others is quicker than hashing them.
const FEW_KEYS: usize = 16;

/// A member that a later one overrides.
pub(super) struct Repeat {
    /// From its key to the next key.
    range: Range<usize>,
    /// One of each field's overridden members has this.
    pub warning: Option<Notice>,
    /// Where the later `kind` is, if the map's `metadata` or `items` is repeated too, so that a whole object is lost.
    pub lost_object: Option<Origin>,
}

struct Member<'a> {
    key: Cow<'a, str>,
    start: usize,
}

/// A map or list that has not been closed yet.
struct Open {
    is_map: bool,
    /// Where its own members start among those of all open maps.
    first: usize,
    commas: usize,
}

/// The overridden members of `json`, which must be valid, in written order.
pub(super) fn find(json: &str, origin: &Origin) -> Vec<Repeat> {
    let bytes = json.as_bytes();
    let (mut open, mut members, mut repeats) = (Vec::<Open>::new(), Vec::new(), Vec::new());
    let (mut at, mut expects_key) = (0, false);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => {
                let (end, has_escape) = closing_quote(bytes, at);
                if expects_key {
                    let key = if has_escape {
                        Cow::Owned(serde_json::from_str(&json[at..=end]).unwrap_or_else(|_| json[at..end].to_owned()))
                    } else {
                        Cow::Borrowed(&json[at + 1..end])
                    };
                    members.push(Member { key, start: at });
                }
                (at, expects_key) = (end, false);
            }
            b'{' | b'[' => {
                expects_key = byte == b'{';
                open.push(Open { is_map: expects_key, first: members.len(), commas: 0 });
            }
            b',' => {
                if let Some(container) = open.last_mut() {
                    container.commas += 1;
                    expects_key = container.is_map;
                }
            }
            b'}' | b']' => {
                let first = open.last().map_or(0, |container| container.first);
                if may_repeat(&members[first..]) {
                    add_repeats(&members[first..], || innermost(&open, &members, origin), &mut repeats);
                }
                members.truncate(first);
                open.pop();
            }
            _ => {}
        }
        at += 1;
    }
    repeats.sort_by_key(|repeat: &Repeat| repeat.range.start);
    // What is repeated inside an overridden value goes with it.
    repeats.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    repeats
}

/// `json` without its overridden members.
pub(super) fn remove(json: &str, repeats: &[Repeat]) -> String {
    let (mut kept, mut from) = (String::with_capacity(json.len()), 0);
    for repeat in repeats {
        kept.push_str(&json[from..repeat.range.start]);
        from = repeat.range.end;
    }
    kept + &json[from..]
}

/// Also tells whether the string has an escape in it.
fn closing_quote(bytes: &[u8], opening: usize) -> (usize, bool) {
    let (mut at, mut has_escape) = (opening + 1, false);
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + found] == b'"' {
            return (at + found, has_escape);
        }
        (at, has_escape) = (at + found + 2, true);
    }
    (bytes.len(), false)
}

fn may_repeat(members: &[Member<'_>]) -> bool {
    let is_repeat = |at: usize| members[..at].iter().any(|earlier| earlier.key == members[at].key);
    members.len() > FEW_KEYS || (1..members.len()).any(is_repeat)
}

fn add_repeats(members: &[Member<'_>], map: impl Fn() -> Origin, repeats: &mut Vec<Repeat>) {
    let is_repeated = |key: &str| members.iter().filter(|member| member.key == key).count() > 1;
    let mut later: FxHashMap<&str, usize> = FxHashMap::default();
    for (at, Member { key, start }) in members.iter().enumerate().rev() {
        let count = later.entry(key).or_default();
        if *count > 0 {
            let warning = (*count == 1).then(|| {
                let message = format!("{key:?} is given more than once; as in kubectl, only this last value counts");
                Notice::at(&map().key(&**key), message).help("merge the values, or delete the earlier one")
            });
            let is_lost = *count == 1 && key == "kind" && (is_repeated("metadata") || is_repeated("items"));
            let lost_object = is_lost.then(|| map().key("kind"));
            repeats.push(Repeat { range: *start..members[at + 1].start, warning, lost_object });
        }
        *count += 1;
    }
}

/// The origin of the last of the `open` containers.
fn innermost(open: &[Open], members: &[Member<'_>], root: &Origin) -> Origin {
    let mut origin = root.clone();
    for (outer, inner) in open.iter().zip(&open[1..]).take(MAX_PATH) {
        origin = if outer.is_map { origin.key(&*members[inner.first - 1].key) } else { origin.index(outer.commas) };
    }
    origin
}
