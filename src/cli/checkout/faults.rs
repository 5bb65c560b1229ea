//! A file in a folder that cannot be read is either a template or a patch, which is not meant to be, or broken.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::input::groups::source_speaks_of_groups;
use crate::input::release::looks_like_values;
use crate::model::gap::{Cause, Gap};
use crate::model::pod::PodClass;
use crate::source::{Error, File, Origin, Sym};

/// A line that is a Go, Jinja, ERB, Terraform or ytt directive, or whose key or value starts with an expression.
static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?m)^[ \t]*(?:- +)?(?:\{\{|\{%|<%|%\{|#@|\$\{)|^[ \t-]*[A-Za-z0-9_./\x22-]+: +(?:\{\{|\{%|<%)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// What something else fills in. Scripts inside sound manifests hold these too, so only one at the fault counts.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\{\{|\{%|<%|#\{|\$[{(A-Za-z_]|<[A-Za-z][A-Za-z0-9_ .-]*>|__[A-Z]|@[A-Z_]+@|%[A-Z_]+%|[A-Z]+_[A-Z]";
    Regex::new(pattern).expect("the pattern is valid")
});

const GROUP_SIGNS: [&str; 6] =
    ["eksctl.io/", "InstanceGroup", "MachineDeployment", "MachinePool", "NodeGroup", "AutoScalingGroup"];

/// The file's entry in the ledger. Its cause is `BrokenFile` unless there is a sign that it is not meant to be read.
pub fn gap(file: &Arc<File>, error: &Error) -> Gap {
    let cause = if is_template(file, error) {
        if speaks_of_groups(&file.text) { Cause::TemplateOfGroups } else { Cause::Template }
    } else if is_patch(file) {
        Cause::Patch
    } else if looks_like_values(&file.name) && !file.text.lines().any(|line| line.starts_with("apiVersion")) {
        Cause::ChartValues
    } else if is_in_another_syntax(file) {
        Cause::NotUnderstood
    } else {
        Cause::BrokenFile
    };
    let origin = error.origin.clone().filter(|origin| origin.file().is_some_and(|own| own.name == file.name));
    Gap::in_file(&origin.unwrap_or_else(|| Origin::text(file, 0..0)), cause)
}

pub fn speaks_of_groups(text: &str) -> bool {
    GROUP_SIGNS.iter().any(|sign| text.contains(sign)) || source_speaks_of_groups(text)
}

/// Such a manifest parses, but no label or taint can be spelt that way.
pub fn asks_for_a_placeholder(pod: &PodClass) -> bool {
    let is_placeholder = |text: Sym| text.contains(['$', '{', '<']);
    let mut clauses =
        pod.placement.affinity.iter().flat_map(|it| it.terms.iter()).flat_map(|it| it.match_expressions.iter());
    pod.placement.selector.iter().any(|(key, value)| is_placeholder(key) || is_placeholder(value))
        || clauses.any(|clause| is_placeholder(clause.key) || clause.values.iter().any(|value| is_placeholder(*value)))
        || pod.tolerations.iter().any(|toleration| is_placeholder(toleration.value))
}

fn is_template(file: &File, error: &Error) -> bool {
    // A cut-off reply or plan is full of scripts, and often one line long.
    let is_saved_output =
        ["\"format_version\"", "\"terraform_version\"", "\"resourceVersion\"", "\"AutoScalingGroupARN\""];
    if is_saved_output.iter().any(|sign| file.text.contains(sign)) {
        return false;
    }
    let place = error.origin.as_ref().and_then(Origin::place);
    let line = place.and_then(|place| file.text.lines().nth(place.line() - 1)).unwrap_or_default();
    DIRECTIVE.is_match(&file.text) || PLACEHOLDER.is_match(line)
}

/// One that no kustomization in the input names, as for `kubectl patch`.
fn is_patch(file: &File) -> bool {
    let mut words = file.name.split(|c: char| !c.is_ascii_alphabetic());
    words.any(|word| word == "patch" || word == "patches") || file.text.contains("$patch")
}

/// User data that holds a manifest, or JSON with tabs among YAML documents, which kubectl reads and we do not.
fn is_in_another_syntax(file: &File) -> bool {
    let text = file.text.trim_start();
    ["MIME-Version:", "Content-Type:", "#!/"].iter().any(|start| text.starts_with(start))
        || (!file.name.ends_with(".json") && text.contains("{\n\t"))
}
