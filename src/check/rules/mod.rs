//! The registry. `fromzero rules`, the rules page and SARIF's rule list are all made from it.

mod api_missing;
mod autoscaler_has_no_node;
mod az_rebalance;
mod blocks_scale_down;
mod csi_driver_evicted;
mod daemonset_does_not_fit;
mod discovery_matches_nothing;
mod exceeds_max_size;
mod gpu_label_missing;
mod gpu_never_ready;
mod grace_period_cut;
mod halts_when_empty;
mod kubelet_refuses_label;
mod label_tag_missing;
mod label_tag_unbacked;
mod launch_suspended;
mod malformed_tag;
mod max_size_zero;
mod mixed_instance_sizes;
mod multi_zone_volume;
mod never_scales_down;
mod no_scale_up;
mod not_balanced;
mod not_discovered;
mod pdb_never_allows;
mod pod_limit;
mod policy_lacks_action;
mod priority_pattern;
mod replicas_pending;
mod role_cannot_list;
mod safe_to_evict_ineffective;
mod scale_up_wasted;
mod shared;
mod size_not_in_nodes;
mod startup_taint;
mod tag_not_on_asg;
mod taint_tag_missing;
mod taint_tag_unbacked;
mod unknown_instance_type;
mod unknown_value;
mod unregistered_instances;
mod unschedulable;
mod version_skew;
mod watches;

use rayon::prelude::*;

pub(super) use self::shared::COST_OF_DISCOVERY;
use super::caveats;
use super::finding::{Finding, Rule, Scope};
use crate::judge::Judge;
use crate::source::{Error, Result};

/// In the order of reports.
pub static RULES: &[&Rule] = &[
    &api_missing::RULE,
    &role_cannot_list::RULE,
    &discovery_matches_nothing::RULE,
    &no_scale_up::RULE,
    &scale_up_wasted::RULE,
    &unschedulable::RULE,
    &replicas_pending::RULE,
    &daemonset_does_not_fit::RULE,
    &kubelet_refuses_label::RULE,
    &malformed_tag::RULE,
    &label_tag_missing::RULE,
    &label_tag_unbacked::RULE,
    &taint_tag_missing::RULE,
    &taint_tag_unbacked::RULE,
    &tag_not_on_asg::RULE,
    &not_discovered::RULE,
    &unknown_instance_type::RULE,
    &unregistered_instances::RULE,
    &max_size_zero::RULE,
    &launch_suspended::RULE,
    &size_not_in_nodes::RULE,
    &exceeds_max_size::RULE,
    &pod_limit::RULE,
    &multi_zone_volume::RULE,
    &mixed_instance_sizes::RULE,
    &gpu_label_missing::RULE,
    &startup_taint::RULE,
    &gpu_never_ready::RULE,
    &priority_pattern::RULE,
    &not_balanced::RULE,
    &safe_to_evict_ineffective::RULE,
    &pdb_never_allows::RULE,
    &az_rebalance::RULE,
    &autoscaler_has_no_node::RULE,
    &halts_when_empty::RULE,
    &policy_lacks_action::RULE,
    &never_scales_down::RULE,
    &version_skew::RULE,
    &blocks_scale_down::RULE,
    &grace_period_cut::RULE,
    &csi_driver_evicted::RULE,
    &unknown_value::RULE,
];

/// The worst findings come first.
pub(super) fn run(judge: &Judge) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for rule in RULES {
        match rule.scope {
            Scope::Workload(check) => {
                findings.par_extend(judge.workloads.par_iter().filter_map(|workload| check(judge, workload)))
            }
            Scope::Group(check) => findings.extend(judge.own_groups().filter_map(|group| check(judge, group))),
            Scope::Cluster(check) => findings.extend(check(judge)),
        }
    }
    let mut findings = caveats::add(judge, findings);
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    findings
}

pub fn find(id: &str) -> Result<&'static Rule> {
    RULES.iter().copied().find(|rule| rule.id == id).ok_or_else(|| {
        let error = Error::new(format!("there is no rule \"{id}\"")).help("fromzero rules lists them");
        error.suggest(id, RULES.iter().map(|rule| rule.id))
    })
}

impl Rule {
    pub fn is_about_unknowns(&self) -> bool {
        self.id == unknown_value::RULE.id
    }

    pub fn failing_example(&self) -> String {
        self.example_without('+')
    }

    pub fn fixed_example(&self) -> String {
        self.example_without('-')
    }

    fn example_without(&self, mark: char) -> String {
        let kept = self.example_diff().lines().filter(|line| !line.starts_with(mark));
        kept.map(|line| format!("{}\n", &line[1..])).collect()
    }

    pub fn example_diff(&self) -> &'static str {
        self.example.trim_start_matches('\n').trim_end()
    }
}
