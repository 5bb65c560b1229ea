//! Narrows the search for what a selector matches, and for the selectors that match some labels.
//!
//! Both give candidates, in the order in which they were added, which the caller must still try.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::model::labels::Labels;
use crate::model::selector::{Operator, Requirement, Selector};
use crate::source::{ByAddress, Sym};

#[derive(Clone)]
struct Lists<I>(FxHashMap<(ByAddress, ByAddress), SmallVec<[I; 4]>>);

impl<I: Copy> Lists<I> {
    fn get(&self, key: Sym, value: Sym) -> &[I] {
        self.0.get(&(ByAddress(key), ByAddress(value))).map_or(&[], |ids| ids)
    }

    fn add(&mut self, key: Sym, value: Sym, id: I) {
        self.0.entry((ByAddress(key), ByAddress(value))).or_default().push(id);
    }

    /// Of the requirements that list their values, the one with the shortest lists.
    fn narrowest<'a>(&self, selector: &'a Selector) -> Option<&'a Requirement> {
        let length = |clause: &&Requirement| -> usize {
            clause.values.iter().map(|value| self.get(clause.key, *value).len()).sum()
        };
        selector.0.iter().filter(|clause| clause.operator == Operator::In).min_by_key(length)
    }
}

fn in_order<I: Ord>(mut ids: Vec<I>) -> Vec<I> {
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// Things that have labels.
#[derive(Clone)]
pub(super) struct LabelIndex<I> {
    lists: Lists<I>,
    all: Vec<I>,
}

impl<I> Default for LabelIndex<I> {
    fn default() -> Self {
        Self { lists: Lists(FxHashMap::default()), all: Vec::new() }
    }
}

impl<I: Copy + Ord> LabelIndex<I> {
    pub fn add(&mut self, labels: &Labels, id: I) {
        labels.iter().for_each(|(key, value)| self.lists.add(key, value, id));
        self.all.push(id);
    }

    /// No selector matches nothing.
    pub fn candidates(&self, selector: Option<&Selector>) -> Vec<I> {
        let Some(selector) = selector else { return Vec::new() };
        let Some(clause) = self.lists.narrowest(selector) else { return self.all.clone() };
        in_order(clause.values.iter().flat_map(|value| self.lists.get(clause.key, *value)).copied().collect())
    }
}

/// Things that have selectors.
#[derive(Clone)]
pub(super) struct SelectorIndex<I> {
    lists: Lists<I>,
    /// Those whose selector asks for no label's value.
    broad: Vec<I>,
}

impl<I> Default for SelectorIndex<I> {
    fn default() -> Self {
        Self { lists: Lists(FxHashMap::default()), broad: Vec::new() }
    }
}

impl<I: Copy + Ord> SelectorIndex<I> {
    pub fn add(&mut self, selector: Option<&Selector>, id: I) {
        let Some(selector) = selector else { return };
        match self.lists.narrowest(selector) {
            Some(clause) => clause.values.iter().for_each(|value| self.lists.add(clause.key, *value, id)),
            None => self.broad.push(id),
        }
    }

    pub fn candidates(&self, labels: &Labels) -> Vec<I> {
        in_order(
            labels.iter().flat_map(|(key, value)| self.lists.get(key, value)).chain(&self.broad).copied().collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_match_is_left_out_of_the_candidates() {
        let mut rng = fastrand::Rng::with_seed(1);
        let clauses = ["a=1", "a=2", "b in (1,2)", "b!=1", "c", "!a", "c=3", "a notin (2)"];
        let selectors: Vec<Selector> =
            (0..200).map(|at| rng.choose_multiple(clauses, at % 4).join(",").parse().unwrap()).collect();
        let labels: Vec<Labels> = (0..200)
            .map(|at| {
                let keys = rng.choose_multiple(["a", "b", "c"], at % 4);
                keys.into_iter().map(|key| (key, rng.u8(1..4).to_string())).collect()
            })
            .collect();
        let (mut by_selector, mut by_label) = (SelectorIndex::default(), LabelIndex::default());
        for at in 0..200 {
            by_selector.add(Some(&selectors[at]), at);
            by_label.add(&labels[at], at);
        }
        for at in 0..200 {
            let selects = |other: &usize| selectors[*other].matches(&labels[at]);
            assert!(by_selector.candidates(&labels[at]).into_iter().filter(selects).eq((0..200).filter(selects)));
            let is_selected = |other: &usize| selectors[at].matches(&labels[*other]);
            let candidates = by_label.candidates(Some(&selectors[at]));
            assert!(candidates.into_iter().filter(is_selected).eq((0..200).filter(is_selected)));
        }
    }
}
