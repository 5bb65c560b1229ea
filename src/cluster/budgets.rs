//! What each disruption budget allows at the moment.

use smallvec::SmallVec;

use super::{BudgetId, ClassId, Cluster};
use crate::model::budget::{Budget, Rule, Share};
use crate::model::pod::PodClass;
use crate::model::workload::{Id, Kind};

#[derive(Clone, Debug)]
pub(super) struct BudgetState {
    spec: Budget,
    classes: Vec<ClassId>,
    /// How far the recorded status was from our own count, as when the input holds only some of the pods.
    offset: i64,
}

impl Cluster {
    pub fn budget(&self, id: BudgetId) -> &Budget {
        &self.budgets[id].spec
    }

    pub fn budgets(&self) -> impl Iterator<Item = (BudgetId, &Budget)> {
        self.budgets.iter().map(|(id, state)| (id, &state.spec))
    }

    pub fn find_budget(&self, id: Id) -> Option<BudgetId> {
        self.budget_ids.get(&id).copied()
    }

    /// `status.disruptionsAllowed`.
    pub fn disruptions_allowed(&self, id: BudgetId) -> u32 {
        self.spare(id).clamp(0, u32::MAX.into()) as u32
    }

    /// Healthy pods beyond those that must stay; negative when the budget is already broken.
    pub fn spare(&self, id: BudgetId) -> i64 {
        let state = &self.budgets[id];
        let classes = || state.classes.iter().map(|class| &self.classes[*class]).filter(|class| !class.pods.is_empty());
        let mut workloads: SmallVec<[_; 4]> = classes().filter_map(|class| class.workload).collect();
        workloads.sort_unstable();
        workloads.dedup();
        let workloads = || workloads.iter().map(|id| &self.workloads[*id]);
        let expected: u32 = workloads().map(|workload| workload.replicas).fold(0, u32::saturating_add);
        let healthy: u32 = classes().map(|class| class.healthy).sum();
        // Anything but a plain minimum needs a replica count, which these kinds do not have.
        let has_no_scale = || workloads().any(|w| matches!(w.spec.kind, Kind::DaemonSet | Kind::Job | Kind::CronJob));
        let is_broken =
            !matches!(state.spec.rule, Rule::MinAvailable(Share::Count(_))) && (expected == 0 || has_no_scale());
        state.offset + if is_broken { 0 } else { i64::from(healthy) - i64::from(state.spec.must_stay(expected)) }
    }

    pub(super) fn apply_budget(&mut self, budget: &Budget) {
        let state = BudgetState { spec: budget.clone(), classes: Vec::new(), offset: 0 };
        let id = *self.budget_ids.entry(budget.id).or_insert_with(|| self.budgets.push(state.clone()));
        self.budgets_by_selector.add(budget.selector.as_ref(), id);
        self.delete_budget(id);
        self.budgets[id] = state;
        for class in self.topology.classes_by_label.candidates(budget.selector.as_ref()) {
            if budget.covers(&self.classes[class].spec) {
                self.classes[class].budgets.push(id);
                self.budgets[id].classes.push(class);
            }
        }
        if let Some(recorded) = budget.recorded_allowed.filter(|recorded| *recorded != self.disruptions_allowed(id)) {
            self.budgets[id].offset = i64::from(recorded) - self.spare(id);
        }
    }

    pub fn delete_budget(&mut self, id: BudgetId) {
        self.budgets[id].spec.selector = None;
        for class in std::mem::take(&mut self.budgets[id].classes) {
            self.classes[class].budgets.retain(|budget| *budget != id);
        }
        self.revision += 1;
    }

    pub(super) fn link_budgets(&mut self, pod: &PodClass, class: ClassId) -> Vec<BudgetId> {
        let mut covering = self.budgets_by_selector.candidates(&pod.labels);
        covering.retain(|id| self.budget(*id).covers(pod));
        covering.iter().for_each(|id| self.budgets[*id].classes.push(class));
        covering
    }
}
