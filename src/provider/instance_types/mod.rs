//! The sizes of machines: a table of EC2's types, which Cluster API launches too, extended by the input.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use crate::model::instance::{Arch, InstanceType, Network};
use crate::source::Sym;

/// `docs/inputs.md` credits the sources.
const EMBEDDED: &str = include_str!("ec2-instance-types.tsv");

/// Those that the autoscaler's own list lacks.
const NEWER: &str = include_str!("ec2-newer-instance-types.tsv");

static TABLE: LazyLock<FxHashMap<Sym, InstanceType>> = LazyLock::new(|| {
    let lines = EMBEDDED.lines().skip(1).chain(NEWER.lines().skip(1));
    lines.filter_map(parse_row).map(|row| (row.name, row)).collect()
});

/// The embedded table, under the types that the input describes.
#[derive(Clone, Debug, Default)]
pub struct InstanceTypes(FxHashMap<Sym, InstanceType>);

impl InstanceTypes {
    pub fn get(&self, name: Sym) -> Option<&InstanceType> {
        self.0.get(&name).or_else(|| TABLE.get(&name))
    }

    pub fn insert(&mut self, instance: InstanceType) {
        self.0.insert(instance.name, instance);
    }

    /// In name order.
    pub fn all(&self) -> Vec<&InstanceType> {
        let embedded = TABLE.values().filter(|instance| !self.0.contains_key(&instance.name));
        let mut all: Vec<_> = self.0.values().chain(embedded).collect();
        all.sort_unstable_by_key(|instance| instance.name);
        all
    }
}

/// Whether we know the type from another source than the list that the autoscaler is built with.
pub(super) fn is_newer_than_static_list(name: &str) -> bool {
    NEWER.lines().any(|line| line.split('\t').next() == Some(name))
}

/// Whether EC2 could have a type of this name. Anything else is a typo.
pub(super) fn is_well_formed(name: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"^(mac-m|bmn-sf|[a-z]+-?)\d[a-z\d-]*\.(nano|micro|small|medium|large|\d*xlarge|metal(-\d+xl)?)$";
        Regex::new(pattern).expect("the pattern is valid")
    });
    PATTERN.is_match(name)
}

fn parse_row(line: &str) -> Option<InstanceType> {
    let cells: Vec<&str> = line.split('\t').collect();
    let number = |column: usize| cells.get(column)?.parse::<u32>().ok();
    Some(InstanceType {
        name: cells[0].into(),
        vcpus: number(1)?,
        memory_mib: number(2)?,
        gpus: number(3)?,
        arch: if *cells.get(4)? == "arm64" { Arch::Arm64 } else { Arch::Amd64 },
        network: number(5).zip(number(6)).map(|(enis, ipv4_per_eni)| Network { enis, ipv4_per_eni }),
        max_pods: number(7),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_of_the_table_is_read() {
        assert_eq!(InstanceTypes::default().all().len(), EMBEDDED.lines().count() + NEWER.lines().count() - 2);
        assert_eq!(TABLE.keys().find(|name| !is_well_formed(name)), None);
    }
}
