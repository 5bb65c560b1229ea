//! NodeAffinity: `nodeSelector` and required node affinity.

use super::verdict::is_about_machine;
use super::{Basis, Cause, Clause, Probe, Reason, Why};
use crate::cluster::NodeState;
use crate::model::gap;
use crate::model::node::{Fact, Node};
use crate::model::selector::{NodeSelector, NodeTerm, Operator, Requirement};
use crate::settings::version::Change;
use crate::source::{Origin, Sym, did_you_mean};

const REQUIRED: &str = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms";

#[inline]
pub(super) fn filter(probe: &Probe<'_>, state: &NodeState, why: &mut Why) {
    let (pod, node) = (probe.pod, &*state.node);
    for (key, value) in pod.placement.selector.iter().filter(|(key, value)| node.labels.get(*key) != Some(*value)) {
        why.reject(Reason::NodeAffinity, || {
            unmet("nodeSelector", &Requirement::equals(key, value), pod.spec_origin("nodeSelector").key(key), node)
        });
    }
    let Some(affinity) = &pod.placement.affinity else { return };
    if !affinity.matches(node.name, &node.labels) {
        let is_early = probe.version.has(Change::NodeNamePreFilter) && names_only_other_nodes(affinity, node);
        let reason = if is_early { Reason::NotAmongNamedNodes } else { Reason::NodeAffinity };
        why.reject_all(reason, || unmet_terms("node affinity", affinity, &pod.spec_origin(REQUIRED), node));
    } else if why.explains() {
        // A clause such as NotIn passes on a label that we do not know of, which the node may yet have.
        let mut passing = affinity.terms.iter().filter(|term| term.matches(node.name, &node.labels));
        let unsure =
            |term: &'_ NodeTerm| term.match_expressions.iter().find(|clause| node.may_have_label(clause.key)).cloned();
        if let Some(clause) = passing.next().and_then(unsure)
            && passing.all(|term| unsure(term).is_some())
        {
            let before = format!("node affinity {clause}: the input does not show whether ");
            why.leave_open(gap::Cause::NodeFact(None), || {
                Clause::around_node(&before, " has that label", [pod.spec_origin(REQUIRED)])
            });
        }
    }
}

fn names_only_other_nodes(affinity: &NodeSelector, node: &Node) -> bool {
    let excludes = |field: &Requirement| field.operator == Operator::In && !field.accepts(Some(node.name));
    !affinity.terms.is_empty() && affinity.terms.iter().all(|term| term.match_fields.iter().any(excludes))
}

/// Why no term matches: every failing clause of every term, the nearest term first.
pub(super) fn unmet_terms(what: &str, selector: &NodeSelector, origin: &Origin, node: &Node) -> Vec<Clause> {
    let count = selector.terms.len();
    let of_term = |(at, term): (usize, &NodeTerm)| -> Vec<Clause> {
        let (what, origin) = (
            if count > 1 { format!("{what} (term {} of {count})", at + 1) } else { what.to_owned() },
            origin.index(at),
        );
        if term.is_empty() {
            return vec![Clause::new(format!("{what} is empty, which matches no node"), [origin])];
        }
        let labels = term.match_expressions.iter().enumerate().filter(|(_, clause)| !clause.matches(&node.labels));
        let labels =
            labels.map(|(at, clause)| unmet(&what, clause, origin.key("matchExpressions").index(at).key("key"), node));
        let fields = term.match_fields.iter().enumerate().filter(|(_, clause)| !clause.accepts(Some(node.name)));
        let fields = fields.map(|(at, clause)| {
            Clause::around_node(
                &format!("{what} {clause}: "),
                " has another name",
                [origin.key("matchFields").index(at)],
            )
        });
        labels.chain(fields).collect()
    };
    let mut terms: Vec<Vec<Clause>> = selector.terms.iter().enumerate().map(of_term).collect();
    terms.sort_by_key(Vec::len);
    // One term that might match leaves the whole selector open.
    let surest = terms.iter().filter_map(|term| term.iter().map(|clause| clause.basis).min_by_key(Basis::doubt));
    let basis = surest.max_by_key(Basis::doubt).unwrap_or_default();
    let clauses: Vec<Clause> = terms.into_iter().flatten().map(|clause| clause.resting_on(basis)).collect();
    if clauses.is_empty() {
        vec![Clause::new(format!("{what} has no terms, which matches no node"), [origin.clone()])]
    } else {
        clauses
    }
}

/// A clause about a label, and what the node has instead.
pub(super) fn unmet(what: &str, clause: &Requirement, origin: Origin, node: &Node) -> Clause {
    let (key, asked) = (clause.key, format!("{what} {clause}: "));
    let found = match node.labels.get(key) {
        Some(value) => {
            Clause::around_node(&asked, &format!(" has {key}={value}"), [origin, node.origin_of(Fact::Label(key))])
        }
        None if node.may_have_label(key) => {
            Clause::around_node(&(asked + "the input does not show "), &format!("'s label \"{key}\""), [origin])
                .left_open_by(gap::Cause::NodeFact(None))
        }
        None => {
            let near = did_you_mean(&key, node.labels.iter().map(|(key, _)| key.as_str()));
            let hint = near.map(|near| format!(" (it has \"{near}\")")).unwrap_or_default();
            Clause::around_node(&asked, &format!(" has no label \"{key}\"{hint}"), [origin])
        }
    };
    Clause { typo: typo(clause, node), ..found.caused_by(Cause::Label(clause.clone())) }
}

fn typo(wanted: &Requirement, node: &Node) -> Option<(Sym, Sym)> {
    match node.labels.get(wanted.key) {
        _ if wanted.accepts(None) => None,
        None => {
            let suitable = node.labels.iter().filter(|(_, value)| wanted.accepts(Some(*value)));
            did_you_mean(&wanted.key, suitable.map(|(key, _)| key.as_str())).map(|key| (wanted.key, key.into()))
        }
        // Zones, architectures and instance types are all one letter apart, and none is a typo for another.
        Some(_) if is_about_machine(&wanted.key) => None,
        Some(to) => {
            let from = wanted.values.iter().find(|value| did_you_mean(value, [to.as_str()]).is_some())?;
            Some((*from, to))
        }
    }
}
