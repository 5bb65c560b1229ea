//! IAM policies that are the autoscaler's.

use globset::GlobBuilder;
use serde_json::Value;

use crate::source::{Fields, Origin};

const RESIZE: &str = "autoscaling:SetDesiredCapacity";
const TERMINATE: &str = "autoscaling:TerminateInstanceInAutoScalingGroup";

#[derive(Clone)]
pub struct Policy {
    /// The actions that it allows, each of which may hold wildcards.
    allowed: Vec<String>,
    pub origin: Origin,
}

impl Policy {
    /// Whatever is not known in the document could allow any action.
    pub fn of(document: &Value, origin: &Origin) -> Self {
        let mut allowed = Vec::new();
        for statement in one_or_many(&document["Statement"]).iter().filter(|it| it["Effect"] != "Deny") {
            match one_or_many(&statement["Action"]) {
                [] => allowed.push("*".to_owned()),
                actions => allowed.extend(actions.iter().map(|it| it.as_str().unwrap_or("*").to_owned())),
            }
        }
        if !document["Statement"].is_array() && !document["Statement"].is_object() {
            allowed.push("*".to_owned());
        }
        Self { allowed, origin: origin.clone() }
    }

    fn names(&self, action: &str) -> bool {
        self.allowed.iter().any(|own| own.eq_ignore_ascii_case(action))
    }

    /// A role's trust policy is named after the autoscaler too, and is not.
    pub fn is_about_groups(&self) -> bool {
        self.allowed.iter().any(|action| action.to_lowercase().starts_with("autoscaling:"))
    }

    /// One that also makes groups is a deployment tool's.
    fn only_resizes(&self) -> bool {
        self.names(RESIZE) && !self.names("autoscaling:CreateAutoScalingGroup")
    }

    /// Among all the policies of an account, those of schedulers and of CI runners resize groups too.
    pub fn looks_like_autoscalers(&self) -> bool {
        self.only_resizes() && self.names(TERMINATE) && self.names("autoscaling:DescribeLaunchConfigurations")
    }

    pub fn allows(&self, action: &str) -> bool {
        let matches = |pattern: &String| {
            let glob = GlobBuilder::new(pattern).case_insensitive(true).build();
            glob.is_ok_and(|glob| glob.compile_matcher().is_match(action))
        };
        self.allowed
            .iter()
            .any(|pattern| pattern.eq_ignore_ascii_case(action) || (pattern.contains(['*', '?']) && matches(pattern)))
    }
}

/// A policy document, or the reply of `aws iam get-policy-version` or `get-role-policy`.
pub(super) fn read(fields: &Fields<'_>) -> Option<Policy> {
    let places = ["Statement", "PolicyVersion.Document.Statement", "PolicyDocument.Statement"];
    let statements = places.into_iter().find_map(|place| fields.descend(place))?;
    let document = serde_json::json!({"Statement": statements.try_parse::<Value>()?});
    let file = fields.origin.file().and_then(|file| file.name.rsplit('/').next()).unwrap_or_default();
    let policy = Policy::of(&document, &statements.origin);
    let is_named = names_autoscaler(fields.text("PolicyName").map_or(file, |name| name.as_str()));
    (policy.only_resizes() || (is_named && policy.is_about_groups())).then_some(policy)
}

pub fn names_autoscaler(text: &str) -> bool {
    text.to_lowercase().replace(['-', '_', ' '], "").contains("clusterautoscaler")
}

fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}
