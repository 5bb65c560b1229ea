//! The labels that AWS and EKS put on nodes.

use crate::model::labels::keys;
use crate::source::Sym;

keys! {
    ACCELERATOR = "k8s.amazonaws.com/accelerator";
    EKS_NODEGROUP = "eks.amazonaws.com/nodegroup";
    EKS_CAPACITY_TYPE = "eks.amazonaws.com/capacityType";
}
