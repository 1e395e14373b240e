//! The state of a query: its stage instances, and the rule instances that they have accepted.

use std::cell::Cell;

use optacc_compiler::program::{
    Priorities, Program, RuleId, SolutionSource, Stage, StageId, Termination, Values,
};
use optacc_compiler::term::{Tag, Term};
use optacc_runtime::Map;

use super::instances::Binding;
use super::stage_view::{STEPS_PER_INDEXED_CONDITION, StageInstanceId, StageView};
use super::{FactBase, PlanAbort};
use crate::conflict::AcceptedClaims;

/// Up to this many stage instances are searched without hashing.
const LINEAR_SEARCH_LIMIT: usize = 12;
/// The earliest time of a recursion over time is computed only once this many stage instances exist.
const TIME_CHECK_THRESHOLD: usize = 256;
/// A recursion that may not terminate is aborted at this many stage instances.
const MAX_UNBOUNDED_INSTANCES: usize = 200_000;
/// A thread reuses its buffers between queries only if their capacity is at most this.
const MAX_POOLED_CAPACITY: usize = 1024;

/// One stage for one subject.
pub struct StageInstance {
    pub view: StageView,
    pub accepted: AcceptedClaims,
    /// The number of entries in `accepted` that come from facts and hard rules. `None` until those have been tried.
    pub hard_entry_count: Option<usize>,
    /// The position of the next rule to try, in the stage's priority order.
    pub next_rule: usize,
    /// Whether the next rule is being evaluated. Detects cycles.
    pub(super) is_in_progress: bool,
}

/// An accepted rule instance.
pub struct Firing {
    pub stage: StageId,
    pub rule: RuleId,
    pub binding: Binding,
}

pub struct DeciderState {
    pub stage_instances: Vec<StageInstance>,
    /// The source of an accepted claim is an index into this vector.
    pub firings: Vec<Firing>,
    /// Indexes the stage instances after the first [`LINEAR_SEARCH_LIMIT`].
    index: Option<Box<Map<(StageId, Values), StageInstanceId>>>,
    /// For each `TimeArgument::start_predicate` used so far, the earliest time of a base case, if it is known.
    earliest_times: Vec<(optacc_compiler::term::Functor, Option<i64>)>,
}

thread_local! {
    static BUFFER_POOL: Cell<(Vec<StageInstance>, Vec<Firing>)> = const { Cell::new((Vec::new(), Vec::new())) };
}

/// Resolves stage instances under one order, and caches them.
pub struct Decider<'p> {
    pub(super) program: &'p Program,
    pub(super) priorities: &'p Priorities,
    pub(super) state: DeciderState,
    /// The current nesting of reads between stage instances.
    pub(super) depth: usize,
}

impl Drop for Decider<'_> {
    #[inline]
    fn drop(&mut self) {
        let DeciderState { stage_instances, firings, .. } = &mut self.state;
        if stage_instances.capacity().max(firings.capacity()) <= MAX_POOLED_CAPACITY {
            stage_instances.clear();
            firings.clear();
            // This fails only while the thread is exiting, when the buffers are no longer needed.
            let _ = BUFFER_POOL.try_with(|pool| {
                pool.set((std::mem::take(stage_instances), std::mem::take(firings)))
            });
        }
    }
}

impl<'p> Decider<'p> {
    #[inline]
    pub fn new(program: &'p Program, priorities: &'p Priorities) -> Self {
        let (stage_instances, firings) = BUFFER_POOL.try_with(Cell::take).unwrap_or_default();
        Self {
            program,
            priorities,
            state: DeciderState {
                stage_instances,
                firings,
                index: None,
                earliest_times: Vec::new(),
            },
            depth: 0,
        }
    }

    #[inline(always)]
    pub(super) fn instance_mut(&mut self, id: StageInstanceId) -> &mut StageInstance {
        &mut self.state.stage_instances[id]
    }

    #[inline(always)]
    pub(super) fn get_stage(&mut self, id: StageInstanceId) -> &'p Stage {
        &self.program.stages[self.instance_mut(id).view.stage]
    }

    /// Returns the instance of stage `id` for `subject`, creating it if necessary.
    #[inline]
    pub(super) fn get_or_create_instance(
        &mut self,
        facts: &mut impl FactBase,
        id: StageId,
        subject: &[Term],
    ) -> Result<StageInstanceId, PlanAbort> {
        let (stage, rule_count) = (&self.program.stages[id], self.priorities.stages[id].len());
        let DeciderState { stage_instances, index, .. } = &mut self.state;
        let linear_match = stage_instances
            .iter()
            .take(LINEAR_SEARCH_LIMIT)
            .position(|stage_instance| stage_instance.view.has_key(id, subject))
            .map(StageInstanceId::new);
        let instance_count = stage_instances.len();
        if let Some(existing) = linear_match
            .or_else(|| index.as_ref()?.get(&(id, Values::from_slice(subject))).copied())
        {
            return Ok(existing);
        }
        facts.charge_budget(
            STEPS_PER_INDEXED_CONDITION * (1 + stage.attribute_indexes.len()),
            2 * size_of::<StageInstance>(),
        )?;
        // Such a stage instance starts with no rule left to try, which ends the recursion.
        let is_empty = instance_count >= TIME_CHECK_THRESHOLD
            && self.precedes_base_cases(facts, stage, subject)?;
        let DeciderState { stage_instances, index, .. } = &mut self.state;
        stage_instances.push(StageInstance {
            view: StageView::new(id, stage, subject, facts),
            accepted: AcceptedClaims::default(),
            hard_entry_count: is_empty.then_some(0),
            next_rule: if is_empty { rule_count } else { 0 },
            is_in_progress: false,
        });
        if instance_count >= LINEAR_SEARCH_LIMIT {
            index
                .get_or_insert_default()
                .insert((id, Values::from_slice(subject)), StageInstanceId::new(instance_count));
        }
        Ok(StageInstanceId::new(instance_count))
    }

    /// Whether the time of `subject` precedes that of every base case, so that no claim about it can hold.
    #[cold]
    fn precedes_base_cases(
        &mut self,
        facts: &mut impl FactBase,
        stage: &Stage,
        subject: &[Term],
    ) -> Result<bool, PlanAbort> {
        let DeciderState { stage_instances, earliest_times, .. } = &mut self.state;
        let unbounded_result = if stage_instances.len() < MAX_UNBOUNDED_INSTANCES {
            Ok(false)
        } else {
            Err(PlanAbort::Inconclusive)
        };
        let time_argument = match stage.termination {
            Termination::Finite => return Ok(false),
            Termination::Unbounded => return unbounded_result,
            Termination::Timed(time_argument) => time_argument,
        };
        let to_time = |term: Term| {
            term.has_tag(Tag::Integer)
                .then(|| term.to_integer() * i64::from(time_argument.direction))
        };
        if earliest_times.iter().all(|entry| entry.0 != time_argument.start_predicate) {
            let mut earliest = i64::MAX;
            let result = facts.for_each_solution(
                SolutionSource::Rules(time_argument.start_predicate),
                &[Term::from_variable_index(0)],
                |start| {
                    earliest = earliest.min(to_time(start[0]).unwrap_or(i64::MAX));
                    true
                },
            );
            earliest_times.push((
                time_argument.start_predicate,
                PlanAbort::inconclusive_as_none(result)?.map(|()| earliest),
            ));
        }
        let earliest = earliest_times
            .iter()
            .find(|entry| entry.0 == time_argument.start_predicate)
            .and_then(|entry| entry.1);
        to_time(subject[time_argument.position])
            .zip(earliest)
            .map_or(unbounded_result, |(time, earliest)| Ok(time < earliest))
    }
}
