//! The first labels that pods select, as one bit each, so that most nodes are ruled in or out with no look at them.

use super::NodeState;
use crate::model::labels::Labels;
use crate::model::pod::Placement;
use crate::source::Sym;

/// A label's bit is its position.
#[derive(Clone, Default)]
pub(super) struct SelectedLabels(Vec<(Sym, Sym)>);

/// As much of a placement as bits can say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Selection {
    bits: u64,
    /// A node that has the bits matches the placement.
    pub is_whole: bool,
}

impl SelectedLabels {
    /// Returns whether any label is new.
    pub fn add(&mut self, selector: &Labels) -> bool {
        let before = self.0.len();
        for label in selector.iter() {
            if self.0.len() < u64::BITS as usize && !self.0.contains(&label) {
                self.0.push(label);
            }
        }
        self.0.len() > before
    }

    pub fn among(&self, labels: &Labels) -> u64 {
        let bit = |label| self.0.iter().position(|known| *known == label).map_or(0, |at| 1 << at);
        labels.iter().fold(0, |bits, label| bits | bit(label))
    }

    pub fn selection(&self, placement: &Placement) -> Selection {
        let bits = self.among(&placement.selector);
        let has_all = bits.count_ones() as usize == placement.selector.iter().count();
        Selection { bits, is_whole: has_all && placement.affinity.is_none() }
    }
}

impl Selection {
    #[inline]
    pub fn rules_out(self, node: &NodeState) -> bool {
        node.digest.selected_labels & self.bits != self.bits
    }

    /// The same as `placement.matches`, for the placement that this is of.
    #[inline]
    pub fn matches(self, placement: &Placement, node: &NodeState) -> bool {
        let plainly = || placement.matches(node.node.name, &node.node.labels);
        let matches = !self.rules_out(node) && (self.is_whole || plainly());
        debug_assert_eq!(matches, plainly());
        matches
    }
}
