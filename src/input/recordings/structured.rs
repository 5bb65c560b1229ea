//! Structured log messages, `"Message" key="value"` or JSON, put back into the words that `wording` reads.

use serde_json::Value;

/// A message's opening, and the older words for it; the first whose keys are there is taken.
/// `{key}` is a value, and `{{` a brace.
const OLDER_WORDS: &[(&str, &str)] = &[
    ("Pod can't be scheduled", "Pod {pod} can't be scheduled on {GROUP}, predicate checking error: {err}"),
    ("Pod is too new", "Pod {pod} is 0 seconds old, too new to consider unschedulable"),
    (
        "Filtered out daemon set pods",
        "Filtered out {daemonPodsCount} daemon set pods, {nonDaemonSetPodsCount} unschedulable pods left",
    ),
    ("Skipping node group - max size", "Skipping node group {GROUP} - max size reached"),
    ("Skipping node group - atomic", "Skipping node group {GROUP} - atomic scale-up exceeds"),
    ("Skipping node group; quota", "Skipping node group {GROUP}; maximal limit exceeded"),
    (
        "Node group is not ready for scaleup - backoff",
        "Node group {GROUP} is not ready for scaleup - backoff with status: {backoffStatus}",
    ),
    ("Node group is not ready for scaleup - backoff", "Node group {GROUP} is not ready for scaleup - backoff"),
    ("Node group is not ready for scaleup", "Node group {GROUP} is not ready for scaleup"),
    ("Executing final scale-up plan", "Final scale-up plan: {scaleUpInfos}"),
    ("Scale-up: setting group size", "Scale-up: setting group {GROUP} size to {size}"),
    ("Scale up in group finished", "Scale up in group {GROUP} finished successfully"),
    ("Scale-up timed out", "Scale-up timed out for node group {GROUP} after {duration}"),
    ("Disabling scale-up", "Disabling scale-up for node group {GROUP} until {backoffUntil}; errorCode={errorCode}"),
    (
        "Failed adding nodes",
        "Failed adding {instancesCount} nodes to group {GROUP} due to {errorCode}; {errorMessages}",
    ),
    ("unregistered nodes present", "{unregisteredNodesCount} unregistered nodes present"),
    (
        "Node group min size reached, skipping",
        "Node group {GROUP} min size reached, skipping removal of {nodesCount} unregistered nodes",
    ),
    ("Successfully added taints on node", "Successfully added {taints} on node {NODE}"),
    (
        "Can't retrieve node from snapshot, removing",
        "Can't retrieve node {name} from snapshot, removing from unremovable",
    ),
    ("Skipping node - scale down disabled", "Skipping {NODE} - scale down disabled annotation found"),
    ("Removing unregistered nodes", "Removing {nodesCount} unregistered nodes for node group {GROUP}"),
    ("Marking unregistered node", "Marking unregistered node {NODE} for removal"),
    ("Max total nodes in cluster reached", "Max total nodes in cluster reached: {maxNodesTotal}"),
    ("Unable to build proper template", "Unable to build proper template node for {GROUP}: {err}"),
    ("Scale-down: removing empty node", "Scale-down: removing empty node {NODE}"),
    ("Scale-down: removing node", "Scale-down: removing node {NODE}"),
    ("Scale-down calculation: ignoring", "Scale-down calculation: ignoring {nodesCount} nodes"),
    ("Node is unneeded", "{NODE} was unneeded for {duration}"),
    ("Node unremovable", "Node {NODE} unremovable: {resource} requested ({utilization}% of allocatable)"),
    ("Node cannot be removed", "Node {NODE} cannot be removed: {err}"),
    ("Node is not suitable for removal", "Node {NODE} is not suitable for removal: {err}"),
    ("Node may be removed", "Node {NODE} may be removed"),
    ("Node should not be processed", "Skipping {NODE} - no node group config"),
    ("Simulating node removal", "Simulating node {NODE} removal"),
    ("Skipping node - no node group config", "Skipping {NODE} - no node group config"),
    ("Skipping node - node group min size", "Skipping {NODE} - node group min size reached (current: {currentSize})"),
    ("Skipping node - node group min size", "Skipping {NODE} - node group min size reached"),
    (
        "Skipping node from delete consideration - it is marked",
        "Skipping {NODE} from delete consideration - the node is marked as no scale down",
    ),
    (
        "Event occurred",
        "Event(v1.ObjectReference{{Kind:\"{kind}\", Namespace:\"\", Name:\"{object}\" reason: '{reason}' {message}",
    ),
    // The kubelet's.
    ("Predicate failed on Pod", "Pod {pod} is not admitted: {err}"),
    ("Pod admission denied", "Pod {pod} is not admitted: Predicate {reason} failed: {message}"),
    ("Shutdown manager killing pod", "Shutdown manager killing pod {pod}"),
    ("Shutdown manager pod killing time out", "Shutdown manager pod killing time out"),
    ("Shutdown manager detected new shutdown event", "Shutdown manager is shutting down: {event}"),
];

/// The same text where it is not a structured message.
pub fn from_text(text: &str) -> String {
    let Some((message, mut rest)) = quoted(text) else { return text.to_owned() };
    let mut pairs = serde_json::Map::new();
    while let Some((key, tail)) = rest.split_once('=') {
        let (value, tail) = match (quoted(tail), tail.strip_prefix('<'), tail.starts_with('[')) {
            (Some(found), ..) => found,
            (_, Some(lines), _) => cut(lines, " >"),
            (_, _, true) => cut(tail, "]"),
            _ if tail.starts_with('{') => cut(tail, "} "),
            _ => cut(tail, " "),
        };
        pairs.insert(key.trim().to_owned(), value.into());
        rest = tail;
    }
    from_fields(&message, &pairs.into())
}

pub fn from_fields(message: &str, fields: &Value) -> String {
    let mut rows = OLDER_WORDS.iter().filter(|(opening, _)| message.starts_with(opening));
    match (rows.find_map(|(_, words)| fill(words, fields)), value(&fields["err"])) {
        (Some(text), _) => text,
        (None, Some(error)) if message == "Unhandled Error" => error,
        (None, Some(error)) => format!("{message}: {error}"),
        (None, None) => message.to_owned(),
    }
}

/// None if a key is missing.
fn fill(words: &str, fields: &Value) -> Option<String> {
    let (mut text, mut rest) = (String::new(), words);
    while let Some((before, tail)) = rest.split_once('{') {
        text += before;
        if let Some(tail) = tail.strip_prefix('{') {
            text.push('{');
            rest = tail;
            continue;
        }
        let (key, tail) = tail.split_once('}')?;
        let keys: &[&str] = match key {
            "GROUP" => &["nodeGroupId", "nodeGroupName", "nodeGroup"],
            "NODE" => &["node", "nodeName"],
            _ => &[key],
        };
        text += &keys.iter().find_map(|key| value(&fields[key]))?;
        rest = tail;
    }
    Some(text + rest)
}

/// In JSON, a reference to an object is its name and namespace.
fn value(value: &Value) -> Option<String> {
    match (value, value["namespace"].as_str(), value["name"].as_str()) {
        (Value::Null, ..) => None,
        (Value::String(text), ..) => Some(text.trim().to_owned()),
        (_, Some(namespace), Some(name)) => Some(format!("{namespace}/{name}")),
        (_, None, Some(name)) => Some(name.to_owned()),
        _ => Some(value.to_string()),
    }
}

/// The Go string that `text` opens with, and what follows it. One that was cut off ends with the text.
fn quoted(text: &str) -> Option<(String, &str)> {
    let body = text.strip_prefix('"')?;
    let (mut value, mut chars) = (String::new(), body.char_indices());
    while let Some((at, c)) = chars.next() {
        match c {
            '"' => return Some((value, &body[at + 1..])),
            '\\' => value.extend(chars.next().map(|(_, c)| if c == 'n' || c == 't' { ' ' } else { c })),
            _ => value.push(c),
        }
    }
    Some((value, ""))
}

fn cut<'a>(text: &'a str, end: &str) -> (String, &'a str) {
    let (value, rest) = text.split_once(end).unwrap_or((text, ""));
    (value.to_owned(), rest)
}
