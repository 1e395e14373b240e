//! Builds a replay record, which determines a query's answer under any order, from a single proof search.

use optacc_compiler::program::Semantics;
use optacc_runtime::{OrderedSet, sort_by};

use super::region::{Cases, Purpose};
use super::search::Admission;
use super::{RawAnswer, Reasoner, Uncertainty};
use crate::conflict::{ArgumentGraph, Conflict, InstanceId, ReplayRecord};
use crate::solver::reading::may_be_refuted;

/// A replay record is abandoned if it has more candidates, instances or conflicts than this, or if one of its
/// enumerations takes more tests.
const MAX_RECORD_SIZE: usize = 1024;

impl Reasoner<'_, '_> {
    /// `None` if the record would exceed [`MAX_RECORD_SIZE`]. Any uncertainty is returned as an error.
    pub fn build_replay_record(&mut self) -> Result<Option<ReplayRecord<RawAnswer>>, Uncertainty> {
        let semantics = self.machine.program.semantics;
        let (candidates, incompleteness) = self.find_candidates()?;
        if incompleteness.is_some() || candidates.len() > MAX_RECORD_SIZE {
            return incompleteness.map_or(Ok(None), Err);
        }
        let mut explanations = Vec::new();
        for candidate in &candidates {
            let (cases, answer) = (
                self.negate_candidate(candidate),
                RawAnswer::Yes(self.get_output_values(candidate).into()),
            );
            let Some(sets) =
                self.find_confirmed_sets(&cases, Purpose::Answer, candidate.uncertainty, None)?
            else {
                return Ok(None);
            };
            if sets.iter().any(Vec::is_empty) {
                return Ok(Some(ReplayRecord::from_constant(answer)));
            }
            explanations.extend(sets.into_iter().map(|set| (set, answer.clone())));
        }
        if may_be_refuted(self.query, self.machine)
            && let Some(no_goal) = self.build_no_goal(Admission::Consistent, u32::MAX)?
        {
            let Some(sets) = self.find_confirmed_sets(
                &no_goal.cases,
                Purpose::Answer,
                no_goal.uncertainty,
                None,
            )?
            else {
                return Ok(None);
            };
            explanations.extend(sets.into_iter().map(|set| (set, RawAnswer::No)));
        }
        explanations.retain(|(set, _)| semantics != Semantics::Single || set.len() <= 1);

        let mut instances = OrderedSet::<InstanceId>::default();
        explanations.iter().for_each(|(set, _)| instances.extend(set));
        let (mut conflicts, mut supports) = (OrderedSet::default(), Vec::new());
        let mut next_index = 0;
        while let Some(&instance) =
            instances.get_index(next_index).filter(|_| semantics == Semantics::Coherent)
        {
            let definition = self.ground.instances[instance];
            let mut intern_instance = |member| InstanceId::new(instances.insert_full(member).0);
            let case = vec![definition.literal];
            let Some(sets) =
                self.find_confirmed_sets(&[case], Purpose::Consistency, None, Some(instance))?
            else {
                return Ok(None);
            };
            for mut conflict in sets {
                conflict.push(instance);
                conflict.iter_mut().for_each(|member| *member = intern_instance(*member));
                sort_by(&mut conflict, Ord::cmp);
                conflicts.insert(conflict);
            }
            if let Some(condition) = definition.condition {
                let case = vec![!self.intern_atom(condition)];
                let Some(sets) = self.find_confirmed_sets(&[case], Purpose::Answer, None, None)?
                else {
                    return Ok(None);
                };
                if !sets.iter().any(Vec::is_empty) {
                    let sets = sets
                        .into_iter()
                        .map(|set| set.into_iter().map(&mut intern_instance).collect());
                    supports.push((InstanceId::new(next_index), sets.collect()));
                }
            }
            next_index += 1;
            if instances.len() > MAX_RECORD_SIZE || conflicts.len() > MAX_RECORD_SIZE {
                return Ok(None);
            }
        }
        let renumber = |set: Vec<InstanceId>| {
            set.iter()
                .filter_map(|member| instances.get_index_of(member))
                .map(InstanceId::new)
                .collect()
        };
        let mut outcomes = smallvec::smallvec![RawAnswer::Idk];
        let graph = ArgumentGraph {
            instances: instances
                .iter()
                .map(|&instance| self.ground.instances[instance].hypothesis)
                .collect(),
            explanations: explanations
                .into_iter()
                .map(|(set, answer)| {
                    (renumber(set), ReplayRecord::intern_outcome(&mut outcomes, answer))
                })
                .collect(),
            conflicts: conflicts.into_iter().collect(),
            supports,
        };
        Ok(Some(ReplayRecord { outcomes, conflict: Conflict::ArgumentGraph(Box::new(graph)) }))
    }

    /// The minimal consistent sets that refute `cases`, or `None` if there are too many. Any uncertainty is an error.
    fn find_confirmed_sets(
        &mut self,
        cases: &Cases,
        purpose: Purpose,
        uncertainty: Option<Uncertainty>,
        excluded: Option<InstanceId>,
    ) -> Result<Option<Vec<Vec<InstanceId>>>, Uncertainty> {
        let mut region =
            self.build_region(cases, purpose, &|instance, _| Some(instance) != excluded)?;
        let Some(supports) = self.find_minimal_explanations(&mut region, MAX_RECORD_SIZE)? else {
            return Ok(None);
        };
        match supports.iter().filter_map(|support| support.uncertainty.max(uncertainty)).max() {
            Some(reason) => Err(reason),
            None => Ok(Some(supports.into_iter().map(|support| support.instances).collect())),
        }
    }
}
