//! Every Kubernetes object that was read.

use super::budget::Budget;
use super::labels::Labels;
use super::node::Node;
use super::pod::Pod;
use super::storage::{Claim, PersistentVolume, StorageClass};
use super::time::Time;
use super::workload::{Kind, Workload};
use crate::source::Sym;

/// In the order of the input.
#[derive(Clone, Debug, Default)]
pub struct Objects {
    pub nodes: Vec<Node>,
    pub pods: Vec<Pod>,
    pub workloads: Vec<Workload>,
    pub budgets: Vec<Budget>,
    pub claims: Vec<Claim>,
    pub volumes: Vec<PersistentVolume>,
    pub storage_classes: Vec<StorageClass>,
    pub namespaces: Vec<(Sym, Labels)>,
    /// The kinds that the input holds a dump of. An absent object of such a kind is missing, not unknown.
    pub dumped: Vec<Referent>,
    /// The newest creation, start, transition or heartbeat time on any of them.
    pub newest: Option<Time>,
}

/// A kind of object that a pod can refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Referent {
    Workload(Kind),
    Claim,
    Volume,
    StorageClass,
}
