//! Applies a row of the table of kinds to a resource.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::json;

use super::draft::{Draft, PLACEMENT};
use super::tree::Tree;
use crate::model::gap::Cause;
use crate::model::group::Sourced;
use crate::model::workload::{Kind, MAX_PODS};
use crate::settings::kinds::{ClaimRule, ContainerRule, Count, RoleRule};
use crate::source::lenient::Int;
use crate::source::{Error, Origin, Result, Sym};

/// Where paths start.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub top: &'a Tree,
    pub spec: &'a Tree,
    pub role: &'a Tree,
    /// The role's index or key.
    pub key: Sym,
}

impl<'a> Scope<'a> {
    pub fn of(top: &'a Tree, spec: &'a Tree) -> Self {
        Self { top, spec, role: spec, key: Sym::default() }
    }

    fn each(self, path: &str) -> Vec<Self> {
        let found = match (path.strip_prefix('/'), path.strip_prefix('^')) {
            (Some(rest), _) => self.top.each(rest),
            (_, Some(rest)) => self.spec.each(rest),
            _ => self.role.each(path),
        };
        found.into_iter().map(|(key, role)| Self { role, key, ..self }).collect()
    }

    fn get(self, path: &str) -> Option<&'a Tree> {
        self.each(path).first().map(|found| found.role)
    }

    /// Where a value is or would be written.
    fn origin_of(self, path: &str) -> Origin {
        let start = match path.chars().next() {
            Some('/') => self.top,
            Some('^') => self.spec,
            _ => self.role,
        };
        start.origin.keys(path.trim_start_matches(['/', '^', '.']))
    }

    fn first(self, paths: &[String]) -> Option<&'a Tree> {
        paths.iter().find_map(|path| self.get(path))
    }

    pub fn holds(self, condition: &str) -> bool {
        match condition.split_once('=') {
            Some((path, values)) => {
                self.each(path).iter().any(|found| values.split('|').any(|value| found.role.is(".", value)))
            }
            None => self.get(condition).is_some_and(|found| !found.is(".", "false")),
        }
    }

    fn applies(self, when: &[String], unless: &[String]) -> bool {
        when.iter().all(|condition| self.holds(condition)) && !unless.iter().any(|condition| self.holds(condition))
    }

    /// Fills in each `{path}`. One that leads nowhere gives the role's index or key.
    fn expand(self, text: &str) -> String {
        static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([^}]*)\}").expect("the pattern is valid"));
        let value = |found: &Captures<'_>| {
            let written = if &found[1] == "*" { None } else { self.get(&found[1]).and_then(Tree::text) };
            written.unwrap_or_else(|| self.key.to_lowercase())
        };
        PATH.replace_all(text, value).into_owned()
    }

    fn count(self, sources: &[Count], draft: &mut Draft) -> Result<Option<Sourced<u32>>> {
        for source in sources {
            match source {
                Count::Number(number) => return Ok(Some(Sourced::new(*number, &self.role.origin))),
                Count::Path(path) => match self.get(path) {
                    Some(found) if found.has_parameter() => draft.gaps.push((Cause::Parameter, found.origin.clone())),
                    Some(found) => {
                        let Int(number) = found.read(|doc| doc.parse::<Int<u32>>())?;
                        return Ok(Some(Sourced::new(number, &found.origin)));
                    }
                    None => {}
                },
            }
        }
        Ok(None)
    }
}

/// Each role that the rule finds, with where it is.
pub fn drafts<'a>(rule: &RoleRule, resource: Scope<'a>) -> Result<Vec<(Draft, Scope<'a>)>> {
    let mut drafts = Vec::new();
    for scope in resource.each(&rule.at) {
        if !scope.role.is_map() || !scope.applies(&rule.when, &rule.unless) {
            continue;
        }
        let mut draft = pod(rule, scope);
        if !draft.spec().items_at("containers").is_empty() && count(rule, scope, &mut draft)? {
            drafts.push((draft, scope));
        }
    }
    Ok(drafts)
}

fn pod(rule: &RoleRule, scope: Scope<'_>) -> Draft {
    let mut draft = Draft::new(scope.expand(&rule.name), &scope.role.origin);
    if let Some(template) = scope.first(&rule.template) {
        draft.pod = template.clone();
    } else if let Some(place) = rule.placement.iter().rev().find_map(|path| scope.get(path)) {
        draft.spec().origin = place.origin.clone();
    } else if rule.containers.is_empty() {
        return draft;
    }
    draft.add_metadata(scope.first(&rule.metadata));
    for place in rule.placement.iter().filter_map(|path| scope.get(path)) {
        for (key, value) in place.members().iter().filter(|(key, _)| PLACEMENT.contains(&key.as_str())) {
            draft.spec().add(key, value);
        }
    }
    for (key, paths) in &rule.copy {
        for value in paths.iter().filter_map(|path| scope.get(path)) {
            draft.spec().add(key, value);
        }
    }
    // A fix adds a toleration where the list would be.
    let placed = rule.placement.last().map(|path| format!("{path}.tolerations"));
    if let Some(path) = rule.copy.get("tolerations").and_then(|paths| paths.first()).or(placed.as_ref())
        && rule.template.is_empty()
        && draft.spec().member("tolerations").is_none()
    {
        draft.spec().set("tolerations", Tree::list(Vec::new(), &scope.origin_of(path)));
    }
    if let Some(key) = scope.first(&rule.node_label) {
        draft.require_label(key, None);
    }
    for container in rule.containers.iter().filter(|container| scope.applies(&container.when, &container.unless)) {
        add_container(container, scope, &mut draft);
    }
    // A role that only says where its pods go still has a pod.
    if rule.template.is_empty() && rule.containers.is_empty() && draft.spec().items_at("containers").is_empty() {
        draft.container("main");
    }
    for claim in &rule.claims {
        add_claims(claim, scope, &mut draft);
    }
    draft.owner = rule.owner.as_deref().map(Kind::named);
    draft.labels = rule.labels.iter().map(|(key, value)| (key.as_str(), scope.expand(value))).collect();
    draft
}

fn add_container(rule: &ContainerRule, scope: Scope<'_>, draft: &mut Draft) {
    let has_amounts = |resources: &&Tree| resources.children().any(|amounts| !amounts.members().is_empty());
    let container = draft.container(&rule.name);
    let operator = Origin::default_from("the operator's default");
    let beside = rule.resources.as_deref().and_then(|path| scope.get(path));
    let written = [container.member("resources"), beside].into_iter().flatten().find(has_amounts).cloned();
    container.set("resources", written.unwrap_or_else(|| Tree::new(json!({"requests": rule.default}), &operator)));
    for (resource, amount) in &rule.fill {
        let requests = container.entries("resources.requests");
        if requests.member(resource).is_none() {
            requests.set(resource, Tree::new(json!(amount), &operator));
        }
    }
}

fn add_claims(rule: &ClaimRule, scope: Scope<'_>, draft: &mut Draft) {
    for found in scope.each(&rule.at).into_iter().filter(|found| found.applies(&rule.when, &rule.unless)) {
        let mut claim = found.role.clone();
        match &rule.size {
            // Charts write an empty template where they want no volume.
            None if claim.member("spec").is_none_or(Tree::is_empty) => continue,
            None => {}
            Some(size) => {
                claim = Tree::new(json!({"spec": {"accessModes": ["ReadWriteOnce"]}}), &found.role.origin);
                if let Some(size) = found.get(size) {
                    claim.entries("spec.resources.requests").set("storage", size.clone());
                }
                if let Some(class) = found.first(&rule.class) {
                    claim.entry("spec").set("storageClassName", class.clone());
                }
            }
        }
        if claim.get("metadata.name").is_none() {
            let name = if draft.claims.is_empty() { "data".to_owned() } else { format!("data{}", draft.claims.len()) };
            claim.entry("metadata").set("name", Tree::new(json!(name), &found.role.origin));
        }
        draft.claims.push(claim);
    }
}

/// False if a replica has no such pod.
fn count(rule: &RoleRule, scope: Scope<'_>, draft: &mut Draft) -> Result<bool> {
    let cap = scope.count(&rule.times_most, draft)?.map_or(u32::MAX, |cap| cap.value);
    let times = scope.count(&rule.times, draft)?.map_or(1, |times| times.value.min(cap).max(1));
    let times = times.saturating_sub(rule.times_less);
    let mut replicas = scope.count(&rule.replicas, draft)?.unwrap_or_else(|| Sourced::new(1, &scope.role.origin));
    if let Some(least) = scope.count(&rule.least, draft)?.filter(|least| least.value > replicas.value) {
        replicas = least;
    }
    // Operators write "no limit" as zero or as the largest number.
    let most = scope.count(&rule.most, draft)?.filter(|most| (1..=MAX_PODS).contains(&most.value));
    if let Some(most) = most.as_ref().filter(|most| most.value < replicas.value) {
        replicas = most.clone();
    }
    let pods = |count: Sourced<u32>| Sourced { value: count.value.saturating_mul(times), ..count };
    (draft.replicas, draft.most, draft.pods_per_replica) = (pods(replicas), most.map(pods), times);
    if draft.replicas.value > MAX_PODS {
        let message = format!("{} pods is above our limit of {MAX_PODS}", draft.replicas.value);
        return Err(Error::at(&draft.replicas.origin, message));
    }
    Ok(times > 0)
}
