//! The IAM policies that are the autoscaler's.

use serde_json::{Value as Json, json};

use super::value::{Instance, Value};
use super::{Side, Terraform, kind};
use crate::input::surroundings::access::iam::{Policy, names_autoscaler};
use crate::model::group::ClusterId;
use crate::model::words::fold;

impl Terraform<'_> {
    /// Each with its root module.
    pub fn policies(&self) -> Vec<(ClusterId, Policy)> {
        let mut found = Vec::new();
        for scope in self.scopes(Side::After) {
            let all = scope.of_kind(kind::POLICIES).map(|one| Written::of(one, &scope.value(one)));
            for (_, in_module) in fold(all, |written| written.instance.address.module.clone()) {
                let cluster = ClusterId { root: scope.run.root, ..ClusterId::default() };
                found.extend(of_autoscaler(&in_module).into_iter().map(|policy| (cluster, policy)));
            }
        }
        found
    }
}

/// A policy, or a document for one.
struct Written<'a> {
    instance: &'a Instance,
    policy: Policy,
    is_named: bool,
    is_known: bool,
    /// It takes in documents that are not known yet.
    is_composed: bool,
    /// For an inline policy.
    role: Option<String>,
}

impl<'a> Written<'a> {
    fn of(instance: &'a Instance, resource: &Value<'_>) -> Self {
        let text = if instance.address.is_data { resource.get("json") } else { resource.get("policy") };
        let whole = text.raw().map(str::to_owned).or_else(|| Some(text.partial()?.pieces.join("*")));
        let parsed = whole.and_then(|whole| serde_json::from_str::<Json>(&whole).ok());
        let sources = ["source_policy_documents", "override_policy_documents", "source_json", "override_json"];
        let is_given = |value: Value<'_>| value.has_unknown() || value.raw().is_some() || !value.items().is_empty();
        let is_composed = parsed.is_none() && sources.into_iter().map(|key| resource.get(key)).any(is_given);
        let document = parsed.unwrap_or_else(|| of_blocks(&resource.get("statement")));
        let name = |key: &str| shown(&resource.get(key)).unwrap_or_default();
        let names = format!("{} {} {}", instance.address.name, name("name"), name("name_prefix"));
        let has_tag = document.to_string().contains("k8s.io/cluster-autoscaler/");
        let is_in_own_module = instance.address.module.last().is_some_and(|call| names_autoscaler(&call.name));
        Self {
            instance,
            policy: Policy::of(&document, &if text.is_set() { text.origin() } else { resource.origin() }),
            is_named: is_in_own_module || has_tag || names_autoscaler(&names),
            is_known: !document.is_null(),
            is_composed,
            role: shown(&resource.get("role")),
        }
    }

    fn is_autoscalers(&self) -> bool {
        (self.is_named && self.policy.is_about_groups()) || self.policy.looks_like_autoscalers()
    }
}

fn shown(value: &Value<'_>) -> Option<String> {
    value.raw().map(str::to_owned).or_else(|| Some(value.partial()?.shown.clone()))
}

/// For a document whose text is not known yet. Null if it has no blocks to go by.
fn of_blocks(blocks: &Value<'_>) -> Json {
    let statement = |block: &Value<'_>| {
        let actions = block.get("actions");
        let actions = if actions.has_unknown() { &Json::Null } else { actions.json() };
        json!({"Effect": block.get("effect").json(), "Action": actions, "Condition": block.get("condition").json()})
    };
    let statements = Vec::from_iter(blocks.items().iter().map(statement));
    if statements.is_empty() { Json::Null } else { json!({"Statement": statements}) }
}

/// The autoscaler's policies in one module, and then those that may be the rest of them.
fn of_autoscaler(all: &[Written<'_>]) -> Vec<Policy> {
    let (own, others): (Vec<_>, Vec<_>) = all.iter().partition(|written| written.is_autoscalers());
    if own.is_empty() || all.iter().any(|written| written.is_composed) {
        return Vec::new();
    }
    // In source, and before apply, a policy's text is unknown where it is that of a document beside it.
    let has_document = own.iter().any(|written| written.instance.address.is_data);
    let is_part = |other: &&Written<'_>| {
        let shares_role = other.role.is_some() && own.iter().any(|written| written.role == other.role);
        other.policy.is_about_groups() || ((other.is_named || shares_role) && (other.is_known || !has_document))
    };
    own.iter().copied().chain(others.into_iter().filter(is_part)).map(|written| written.policy.clone()).collect()
}
