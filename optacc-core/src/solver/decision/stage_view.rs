//! The rules, facts and constraints of one stage, filtered for one subject.

use optacc_compiler::program::{
    Claim, Implication, Priorities, RuleId, SlotConstraints, SlotId, SolutionSource, Stage,
    StageId, Strength, Values, copy_terms, id,
};
use optacc_compiler::term::{Tag, Term};
use optacc_runtime::RuleSet;

use super::{FactBase, PlanAbort};
use crate::conflict::ConstraintProvider;

id! {
    /// The index of a stage instance among those that a query has created.
    StageInstanceId
}

/// The steps charged for a condition that the rule index evaluates.
pub const STEPS_PER_INDEXED_CONDITION: usize = 3;
/// Implications can generate new values indefinitely, so one claim may trigger at most this many guard calls.
const MAX_GUARD_CALLS: usize = 2048;
/// Accepted claims are searched linearly, so a subject with more facts falls back to the general reasoner.
const MAX_FACT_ROWS: usize = 512;

/// If more rules than this remain, only the first [`SCAN_PREFIX_LEN`] are scanned linearly.
const LINEAR_SCAN_LIMIT: usize = 256;
const SCAN_PREFIX_LEN: usize = 16;

/// A stage and a subject, with the rules that pass the rule index for that subject.
pub struct StageView {
    pub stage: StageId,
    pub subject: Values,
    candidate_rules: RuleSet,
    /// The positions of `candidate_rules` in priority order. Computed when a long run of rules must first be skipped.
    candidate_positions: Option<Box<RuleSet>>,
    /// Whether every indexed rule in `candidate_rules` is known to satisfy its indexed conditions.
    is_exact: bool,
}

impl StageView {
    #[inline]
    pub fn new(id: StageId, stage: &Stage, subject: &[Term], facts: &impl FactBase) -> Self {
        let (mut candidate_rules, mut is_exact) = (RuleSet::full(stage.test_count), true);
        for attribute_index in &stage.attribute_indexes {
            is_exact &= attribute_index.filter_rules(
                &mut candidate_rules,
                facts.look_up_attribute(
                    attribute_index.attribute,
                    subject[attribute_index.subject_position],
                ),
            );
        }
        Self {
            stage: id,
            subject: copy_terms(subject),
            candidate_rules,
            candidate_positions: None,
            is_exact,
        }
    }

    #[inline]
    pub fn has_key(&self, stage: StageId, subject: &[Term]) -> bool {
        self.stage == stage && self.subject.iter().zip(subject).all(|(value, other)| value == other)
    }

    #[inline]
    pub fn is_candidate(&self, rule: RuleId) -> bool {
        self.candidate_rules.contains(rule.index())
    }

    /// The number of consecutive non-candidate rules, in priority order from position `start`.
    #[inline]
    pub fn count_filtered_rules(&mut self, priorities: &Priorities, start: usize) -> usize {
        let rules = &priorities.stages[self.stage][start..];
        let prefix =
            if rules.len() > LINEAR_SCAN_LIMIT { &rules[..SCAN_PREFIX_LEN] } else { rules };
        let skipped_count = prefix.iter().take_while(|rule| !self.is_candidate(rule.1)).count();
        if skipped_count < prefix.len() || skipped_count == rules.len() {
            return skipped_count;
        }
        let compute_positions =
            || self.candidate_rules.remap_members(&priorities.positions[self.stage]).into();
        self.candidate_positions
            .get_or_insert_with(compute_positions)
            .find_next_member(start)
            .map_or(rules.len(), |position| position - start)
    }

    /// The number of leading steps of `rule` that the rule index has already evaluated.
    #[inline]
    pub fn indexed_step_count(&self, rule: &optacc_compiler::program::StageRule) -> usize {
        usize::from(rule.is_fully_indexed && self.is_exact)
    }

    /// Calls `visit` with the claim of each ground fact about the subject.
    #[inline]
    pub fn for_each_fact(
        &self,
        stage: &Stage,
        facts: &mut impl FactBase,
        mut visit: impl FnMut(Claim),
    ) -> Result<(), PlanAbort> {
        let mut row_count = 0;
        for (id, slot) in SlotId::enumerate(&stage.slots) {
            if facts.has_rows(slot.predicate) {
                facts.for_each_solution(
                    SolutionSource::Rows(slot.predicate),
                    &slot.join_arguments(&self.subject, Term::from_variable_index(0)),
                    |row| {
                        visit(Claim {
                            slot: id,
                            value: slot.split_arguments(row).1,
                            is_positive: true,
                        });
                        row_count += 1;
                        row_count <= MAX_FACT_ROWS
                    },
                )?;
            }
        }
        if row_count <= MAX_FACT_ROWS { Ok(()) } else { Err(PlanAbort::Inconclusive) }
    }

    /// Pairs the constraints of `stage` with the subject and the `facts` that their guards need.
    #[inline]
    pub fn bind_constraints<'p, 'k, K>(
        &'k self,
        stage: &'p Stage,
        facts: &'k mut K,
    ) -> GuardedConstraints<'p, 'k, K> {
        GuardedConstraints {
            constraints: &stage.constraints,
            view: self,
            facts,
            guard_call_count: 0,
        }
    }
}

/// A stage's slot constraints, with their guards evaluated for one subject.
pub struct GuardedConstraints<'p, 'k, K> {
    constraints: &'p [SlotConstraints],
    view: &'k StageView,
    facts: &'k mut K,
    guard_call_count: usize,
}

impl<'p, K: FactBase> ConstraintProvider<'p> for GuardedConstraints<'p, '_, K> {
    type Error = PlanAbort;

    #[inline]
    fn get_constraints(&self, slot: SlotId) -> &'p SlotConstraints {
        &self.constraints[slot]
    }

    #[inline]
    fn evaluate_guard(
        &mut self,
        implication: &Implication,
        values: &[Term],
    ) -> Result<Values, PlanAbort> {
        let (mut conclusions, conclusion_value) =
            (Values::new(), implication.conclusion.map_or(Term::NIL, |atom| atom.1));
        self.guard_call_count += usize::from(conclusion_value.has_tag(Tag::Variable));
        match implication.guard {
            Some(guard) if !self.view.is_candidate(guard.test_id) => {}
            Some(_) if self.guard_call_count > MAX_GUARD_CALLS => {
                return Err(PlanAbort::Inconclusive);
            }
            Some(guard) if !(guard.is_fully_indexed && self.view.is_exact) => {
                let arguments = optacc_compiler::term::Arguments::from_iter(
                    self.view.subject.iter().chain(values).copied().chain([conclusion_value]),
                );
                self.facts.for_each_solution(
                    SolutionSource::Rules(guard.auxiliary),
                    &arguments,
                    |solution| {
                        conclusions.extend(solution.last().copied());
                        true
                    },
                )?;
            }
            _ => conclusions.push(conclusion_value),
        }
        Ok(conclusions)
    }

    #[inline]
    fn charge_steps(&mut self, steps: usize) -> Result<(), PlanAbort> {
        self.facts.charge_budget(steps, size_of::<(Strength, Values)>())
    }
}
