//! Implements the oracle of the coherent semantics: finds by refutation which instances support or contradict others.

use optacc_runtime::{Map, OrderedSet, Set};

use super::region::{Purpose, Region, Support, UncertaintyMode};
use super::search::{Admission, Interrupt};
use super::{Reasoner, Uncertainty};
use crate::conflict::{
    ArgumentOracle, InstanceId, SearchResult, SearchTarget, Status, StatusTable, TruthValue,
};
use crate::vm::Limit;

#[derive(Default)]
pub struct StatusCache {
    pub statuses: StatusTable<Uncertainty>,
    /// The instances that conflict with no instance of equal or higher priority, whether defeated or not.
    unopposed: Set<InstanceId>,
    /// For each instance that definitely applies, the first set found to imply its conditions.
    supports: Map<InstanceId, Vec<InstanceId>>,
}

impl ArgumentOracle for Reasoner<'_, '_> {
    type IncompleteReason = Uncertainty;
    type Error = Limit;

    fn statuses(&mut self) -> &mut StatusTable<Uncertainty> {
        &mut self.status_cache.statuses
    }

    fn is_conditional(&self, instance: InstanceId) -> bool {
        self.ground.instances[instance].condition.is_some()
    }

    fn find_set(
        &mut self,
        instance: InstanceId,
        goal: SearchTarget,
        required_status: Status,
    ) -> Result<SearchResult<Uncertainty>, Limit> {
        Ok(match self.find_argument(instance, goal, required_status) {
            Ok(None) => SearchResult::Known(TruthValue::No),
            Ok(Some(Support { uncertainty: Some(reason), .. })) => {
                SearchResult::Known(TruthValue::Inconclusive(reason))
            }
            Ok(Some(Support { instances, .. })) => {
                if required_status == Status::Accepted && !instances.is_empty() {
                    self.status_cache.supports.entry(instance).or_insert(instances);
                }
                SearchResult::Known(TruthValue::Yes)
            }
            Err(Interrupt::NeedsStatus(unknown)) => {
                self.mark_unopposed(&unknown)?;
                SearchResult::DependsOn(unknown.into())
            }
            Err(Interrupt::Limit(limit)) => return Err(limit),
        })
    }

    fn find_neighbours(
        &mut self,
        instance: InstanceId,
        goal: SearchTarget,
    ) -> Result<Vec<InstanceId>, Limit> {
        let region = self.build_argument_region(instance, goal)?;
        Ok(region.get_instance_ids(&region.all_indices()))
    }
}

impl Reasoner<'_, '_> {
    /// Finds a consistent set that achieves `goal` for `instance`, and whose members have `required_status`.
    /// A confirmed set is preferred.
    pub(super) fn find_argument(
        &mut self,
        instance: InstanceId,
        goal: SearchTarget,
        required_status: Status,
    ) -> Result<Option<Support>, Interrupt> {
        let condition =
            self.ground.instances[instance].condition.filter(|_| goal == SearchTarget::Support);
        match condition {
            Some(atom) if !self.machine.program.get_predicate(atom.functor()).is_uncertain => {
                return Ok(self
                    .prove_atom(atom)?
                    .map(|uncertainty| Support { instances: Vec::new(), uncertainty }));
            }
            None if self.status_cache.unopposed.contains(&instance) => return Ok(None),
            _ => {}
        }
        let mut region = self.build_argument_region(instance, goal)?;
        let (all_indices, admission) =
            (region.all_indices(), Admission::WithStatus(required_status));
        match self.search_explanation(
            &mut region,
            all_indices.clone(),
            admission,
            UncertaintyMode::Optimistic,
        )? {
            Some(uncertain) if uncertain.uncertainty.is_some() => Ok(self
                .search_explanation(&mut region, all_indices, admission, UncertaintyMode::Strict)?
                .or(Some(uncertain))),
            result => Ok(result),
        }
    }

    fn build_argument_region(
        &mut self,
        instance: InstanceId,
        goal: SearchTarget,
    ) -> Result<Region, Limit> {
        let (instance_rank, definition) =
            (self.get_instance_rank(instance).unwrap_or(u32::MAX), self.ground.instances[instance]);
        let (case, purpose) = match definition.condition {
            _ if goal != SearchTarget::Support => (vec![definition.literal], Purpose::Consistency),
            Some(condition) => (vec![!self.intern_atom(condition)], Purpose::Answer),
            None => (Vec::new(), Purpose::Answer),
        };
        self.build_region(&[case], purpose, &|other, rank| {
            goal.allows_rank(rank, instance_rank)
                && (goal == SearchTarget::Support || other != instance)
        })
    }

    /// Marks unopposed `instances` in batches, because checking each member of a long chain would take quadratic time.
    pub(super) fn mark_unopposed(&mut self, instances: &[InstanceId]) -> Result<(), Limit> {
        let mut batch = instances.to_vec();
        batch.retain(|instance| !self.status_cache.unopposed.contains(instance));
        batch.sort_unstable_by_key(|&instance| self.get_instance_rank(instance));
        let mut batches = vec![&batch[..]];
        while let Some(batch) = batches.pop() {
            let [_, .., worst] = *batch else { continue };
            let worst_rank = self.get_instance_rank(worst);
            let mut region =
                self.build_consistency_region(batch, &|_, rank| Some(rank) <= worst_rank)?;
            if region
                .find_core(&region.all_indices(), UncertaintyMode::Optimistic, self.machine)?
                .is_none()
            {
                self.status_cache.unopposed.extend(batch);
            } else {
                let (better, worse) = batch.split_at(batch.len() / 2);
                batches.extend([worse, better]);
            }
        }
        Ok(())
    }

    /// The accepted `instances`, followed breadth first by those that support their conditions.
    pub(super) fn with_supports(&self, instances: &[InstanceId]) -> Vec<InstanceId> {
        let (mut closure, mut next_index) = (OrderedSet::from_iter(instances.iter().copied()), 0);
        while let Some(instance) = closure.get_index(next_index) {
            next_index += 1;
            if let Some(supports) = self.status_cache.supports.get(instance) {
                closure.extend(supports);
            }
        }
        closure.into_iter().collect()
    }
}
