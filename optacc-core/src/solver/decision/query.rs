//! The queries that the decision plan can answer: conjunctions of literals with ground subjects.

use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::program::{Claim, Plan, Program, Semantics, SlotId, StageId, Values};
use optacc_compiler::term::{Arguments, Functor, Tag, Term};
use smallvec::SmallVec;

use super::stage_view::StageInstanceId;
use super::state::{Decider, StageInstance};
use super::{FactBase, PlanAbort};
use crate::conflict::AcceptedClaims;
use crate::solver::{ExplanationDetail, Rank, RawAnswer, UsedHypotheses};
use crate::vm::{Limit, Machine};

#[derive(Clone)]
pub struct QueryLiteral {
    pub stage: StageId,
    pub subject: Values,
    /// The claim's value may be a variable, which no other literal shares.
    pub claim: Claim,
    /// Whether the answer includes that variable.
    pub is_output: bool,
}

impl QueryLiteral {
    /// `None` unless the decision plan of `predicate` can answer the literal.
    #[inline]
    pub fn new(program: &Program, predicate: Functor, arguments: &[Term]) -> Option<Self> {
        let Plan::Decision(stage, slot) = program.get_predicate(predicate).plan else {
            return None;
        };
        let (subject, value) = program.stages[stage].slots[slot].split_arguments(arguments);
        // Outside the coherent semantics a concluded `IDK` refutes the other values, which this plan does not model.
        if program.semantics != Semantics::Coherent
            && !value.has_tag(Tag::Variable)
            && has_exclusive_abstention(program, stage)
        {
            return None;
        }
        Some(Self {
            stage,
            subject,
            claim: Claim { slot, value, is_positive: true },
            is_output: value.has_tag(Tag::Variable),
        })
    }

    fn from_atom((atom, positive): (Term, bool), machine: &Machine) -> Option<Self> {
        let mut literal =
            Self::new(machine.program, atom.functor(), machine.terms.get_arguments(atom))?;
        literal.claim.is_positive = positive;
        let is_named_ground = |&term: &Term| {
            machine.terms.is_ground(term) && !machine.terms.get_metadata(term).has_unnamed
        };
        (literal.subject.iter().all(is_named_ground)
            && (is_named_ground(&literal.claim.value) || literal.has_variable_value() && positive))
            .then_some(literal)
    }

    #[inline]
    pub(super) fn has_variable_value(&self) -> bool {
        self.claim.value.has_tag(Tag::Variable)
    }
}

/// Whether a rule may conclude `IDK` for an exclusive slot of `stage`.
fn has_exclusive_abstention(program: &Program, stage: StageId) -> bool {
    program.abstaining_arguments.iter().any(|&(predicate, _)| {
        matches!(program.get_predicate(predicate).plan, Plan::Decision(plan_stage, slot) if plan_stage == stage && program.stages[stage].constraints[slot].exclusive.is_some())
    })
}

/// The accepted value of `slot`, if it has one. Ranking several values requires the general reasoner.
#[inline]
pub(super) fn get_sole_value(
    accepted: &AcceptedClaims,
    slot: SlotId,
) -> Result<Option<Term>, PlanAbort> {
    let mut values = accepted.iter_values(slot);
    let first = values.next();
    if values.next().is_none() { Ok(first) } else { Err(PlanAbort::Inconclusive) }
}

pub struct DecisionQuery(pub(super) SmallVec<[QueryLiteral; 1]>);

impl From<QueryLiteral> for DecisionQuery {
    #[inline]
    fn from(literal: QueryLiteral) -> Self {
        Self(SmallVec::from_buf([literal]))
    }
}

impl DecisionQuery {
    /// `None` unless the decision plan can answer `query`.
    #[inline]
    pub fn new(query: &LoweredQuery, machine: &Machine) -> Option<Self> {
        let (program, mut literals) = (machine.program, SmallVec::<[QueryLiteral; 1]>::new());
        let has_tests =
            query.goals.len() != query.open_literals.iter().filter(|literal| literal.1).count();
        let is_affected_by_given = |atom: Term| {
            machine.given_hypotheses().invalidates_analysis(program.get_predicate(atom.functor()))
        };
        if has_tests
            || query.open_literals.is_empty()
            || query.iter_open_atoms().any(is_affected_by_given)
        {
            return None;
        }
        for &atom in &query.open_literals {
            let mut literal = QueryLiteral::from_atom(atom, machine)?;
            literal.is_output = query.outputs.iter().any(|name| name.1 == literal.claim.value);
            // With several literals, combining their best answers is optimal only if each literal has a single answer.
            let is_exclusive =
                program.stages[literal.stage].constraints[literal.claim.slot].exclusive.is_some();
            let is_independent = is_exclusive
                && literals.iter().all(|other| other.claim.value != literal.claim.value);
            if query.open_literals.len() > 1
                && (program.semantics != Semantics::Coherent
                    || literal.has_variable_value() && !is_independent)
            {
                return None;
            }
            literals.push(literal);
        }
        Some(Self(literals))
    }

    /// Whether the answer can be `No` only by refuting one ground literal. If so, `IDK` needs no further search.
    pub(super) fn is_refuted_only_by_literal(&self, program: &Program) -> bool {
        self.0.iter().enumerate().all(|(index, literal)| {
            let (stage, slot) = (&program.stages[literal.stage], literal.claim.slot);
            let mut conditions = stage.constraints[slot]
                .implications
                .iter()
                .filter(|implication| {
                    implication.strength == optacc_compiler::program::Strength::Fact
                })
                .flat_map(|implication| &implication.conditions);
            let has_any_value = |&(condition_slot, value): &(_, Term)| {
                condition_slot == slot && value.has_tag(Tag::Variable)
            };
            let has_distinct_instance = self.0[..index]
                .iter()
                .all(|other| (other.stage, &other.subject) != (literal.stage, &literal.subject));
            // `fact Q(x) => T(x)` refutes `Q(A) & !T(A)` as a whole.
            let may_follow_from_others =
                !literal.claim.is_positive && stage.hard_rule_count > 0 && self.0.len() > 1;
            has_distinct_instance
                && !(literal.has_variable_value() && conditions.any(has_any_value))
                && !may_follow_from_others
        })
    }
}

impl Decider<'_> {
    /// Returns the answer and, for [`ExplanationDetail::Best`], the hypotheses that it uses.
    #[inline]
    pub fn answer_query<K: FactBase>(
        &mut self,
        facts: &mut K,
        query: &DecisionQuery,
        detail: ExplanationDetail,
    ) -> Result<(RawAnswer, UsedHypotheses), PlanAbort> {
        let (mut resolved, mut values, mut is_refuted) =
            (SmallVec::<[(StageInstanceId, Claim); 2]>::new(), Arguments::new(), false);
        for literal in &query.0 {
            let stage_instance =
                self.get_or_create_instance(facts, literal.stage, &literal.subject)?;
            let Some(resolved_claim) = self.run_with_depth_retry(facts, |decider, facts| {
                decider.resolve_claim(facts, stage_instance, literal.claim)
            })?
            else {
                continue;
            };
            if resolved_claim.is_positive != literal.claim.is_positive {
                (resolved, is_refuted) =
                    (SmallVec::from_elem((stage_instance, resolved_claim), 1), true);
                break;
            }
            resolved.push((stage_instance, resolved_claim));
            values.extend(literal.is_output.then_some(resolved_claim.value));
        }
        if !is_refuted && resolved.len() < query.0.len() {
            return if query.is_refuted_only_by_literal(self.program) {
                Ok((RawAnswer::Idk, UsedHypotheses::new()))
            } else {
                Err(PlanAbort::Inconclusive)
            };
        }
        let used = if detail == ExplanationDetail::Best {
            self.find_used_hypotheses(facts, &resolved)?
        } else {
            UsedHypotheses::new()
        };
        Ok((if is_refuted { RawAnswer::No } else { RawAnswer::Yes(values) }, used))
    }

    /// Returns `claim` or its negation, whichever holds. A variable in `claim` is replaced by its best value.
    #[inline]
    fn resolve_claim(
        &mut self,
        facts: &mut impl FactBase,
        id: StageInstanceId,
        claim: Claim,
    ) -> Result<Option<Claim>, PlanAbort> {
        let (stage, semantics) = (self.get_stage(id), self.program.semantics);
        if semantics == Semantics::Coherent && !claim.value.has_tag(Tag::Variable) {
            return Ok(self
                .resolve_truth(facts, id, claim.slot, claim.value)?
                .map(|positive| Claim { is_positive: positive, ..claim }));
        }
        // A value that a hard rule derives from another decision may rank below one that comes later.
        while stage.is_derived && self.try_next_rule(facts, id)? {}
        loop {
            if let Some(resolved_claim) = self.get_current_claim(facts, id, claim)? {
                return Ok(Some(resolved_claim));
            }
            // Outside the coherent semantics, a claim that does not answer the query does not constrain later rules.
            let StageInstance { accepted, hard_entry_count, .. } = self.instance_mut(id);
            match hard_entry_count.filter(|&hard_count| hard_count < accepted.len()) {
                Some(hard_count) if semantics == Semantics::Single => accepted.truncate(hard_count),
                Some(_) if semantics == Semantics::Lexicographic => {
                    return Err(PlanAbort::Inconclusive);
                }
                _ => {}
            }
            if !self.try_next_rule(facts, id)? {
                return Ok(None);
            }
        }
    }

    /// Like [`Self::resolve_claim`], but uses only the claims accepted so far.
    #[inline]
    fn get_current_claim(
        &mut self,
        facts: &mut impl FactBase,
        id: StageInstanceId,
        claim: Claim,
    ) -> Result<Option<Claim>, PlanAbort> {
        let (stage, StageInstance { view, accepted, .. }) =
            (self.get_stage(id), self.instance_mut(id));
        if !claim.value.has_tag(Tag::Variable) {
            let truth = accepted.evaluate_claim(
                claim.slot,
                claim.value,
                &mut view.bind_constraints(stage, facts),
            )?;
            return Ok(truth.map(|positive| Claim { is_positive: positive, ..claim }));
        }
        Ok(get_sole_value(accepted, claim.slot)?.map(|value| Claim { value, ..claim }))
    }

    /// Succeeds if a new fact about `subject`, which is already in `facts`, is proved to contradict nothing.
    #[inline]
    pub fn check_new_fact(
        &mut self,
        facts: &mut impl FactBase,
        predicate: Functor,
        subject: Term,
    ) -> Result<(), PlanAbort> {
        let check = self
            .program
            .get_predicate(predicate)
            .consistency_check
            .as_ref()
            .ok_or(PlanAbort::Inconclusive)?;
        if check.is_single_valued
            && facts.look_up_attribute(predicate, subject)
                == optacc_compiler::program::AttributeValue::Ambiguous
        {
            return Err(PlanAbort::Inconclusive);
        }
        for &stage in &check.stages {
            let stage_instance = self.get_or_create_instance(facts, stage, &[subject])?;
            // No rank is better than 0, so this tries only the facts and hard rules.
            self.try_next_rule_above(facts, stage_instance, 0)?;
        }
        Ok(())
    }

    /// Resolves the stage instance of each literal of `query` completely.
    pub fn try_all_rules(
        &mut self,
        machine: &mut Machine,
        query: &DecisionQuery,
    ) -> Result<(), PlanAbort> {
        for literal in &query.0 {
            let id = self.get_or_create_instance(machine, literal.stage, &literal.subject)?;
            self.run_with_depth_retry(machine, |decider, machine| {
                decider.resolve_values(machine, id, literal.claim.slot)
            })?;
        }
        Ok(())
    }

    /// Returns `Some(Some(rank))` if all the ground literals in `atoms` hold, `Some(None)` if one does not,
    /// and `None` if the plan is inconclusive.
    pub fn rank_literals(
        &mut self,
        machine: &mut Machine,
        atoms: impl Iterator<Item = (Term, bool)>,
    ) -> Result<Option<Option<Rank>>, Limit> {
        let evaluate = || {
            let mut resolved = SmallVec::<[(StageInstanceId, Claim); 2]>::new();
            for atom in atoms {
                let literal = QueryLiteral::from_atom(atom, machine)
                    .filter(|literal| !literal.has_variable_value())
                    .ok_or(PlanAbort::Inconclusive)?;
                let stage_instance =
                    self.get_or_create_instance(machine, literal.stage, &literal.subject)?;
                if self.run_with_depth_retry(machine, |decider, machine| {
                    decider.resolve_claim(machine, stage_instance, literal.claim)
                })? != Some(literal.claim)
                {
                    return Ok(None);
                }
                resolved.push((stage_instance, literal.claim));
            }
            self.compute_rank(machine, &resolved).map(Some)
        };
        PlanAbort::inconclusive_as_none(evaluate())
    }

    /// The extra steps for trying each hypothesis, if `query` is answered by a table of first-match rules.
    pub fn count_steps_by_rule(
        &mut self,
        machine: &mut Machine,
        query: &DecisionQuery,
    ) -> Result<Vec<u64>, PlanAbort> {
        let [QueryLiteral { stage: id, subject, claim, .. }] = &query.0[..] else {
            return Err(PlanAbort::Inconclusive);
        };
        let (stage, rules) = (&self.program.stages[*id], &self.priorities.stages[*id]);
        let is_chained = |rule: &optacc_compiler::program::StageRule| {
            !rule.external_claims.is_empty()
                || rule
                    .steps
                    .iter()
                    .any(|step| matches!(step, optacc_compiler::program::RuleStep::Read(..)))
        };
        let has_guards = stage.test_count > stage.rules.len();
        if has_guards
            || stage.rules.iter().any(is_chained)
            || !query.is_refuted_only_by_literal(self.program)
        {
            return Err(PlanAbort::Inconclusive);
        }
        let (stage_instance, mut rule_steps) = (
            self.get_or_create_instance(machine, *id, subject)?,
            vec![0; self.program.hypotheses.len()],
        );
        if self.get_current_claim(machine, stage_instance, *claim)?.is_some() {
            return Ok(rule_steps);
        }
        self.try_hard_rules(machine, stage_instance)?;
        if self.get_current_claim(machine, stage_instance, *claim)?.is_some() {
            return Ok(rule_steps);
        }
        let hard_count = self.instance_mut(stage_instance).accepted.len();
        for group in rules.chunk_by(|a, b| a.0 == b.0) {
            let start_steps = machine.step_count();
            self.try_hypothesis(machine, stage_instance, group)?;
            rule_steps[self.priorities.order[group[0].0 as usize]] =
                machine.step_count() - start_steps;
            if self.instance_mut(stage_instance).accepted.len() > hard_count
                && self.get_current_claim(machine, stage_instance, *claim)?.is_none()
            {
                return Err(PlanAbort::Inconclusive);
            }
            self.instance_mut(stage_instance).accepted.truncate(hard_count);
        }
        Ok(rule_steps)
    }
}
