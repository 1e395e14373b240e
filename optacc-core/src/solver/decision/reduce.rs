//! Reduces a replay record to the instances that an order can affect, and to a first-match table if possible.

use optacc_compiler::program::{Claim, HypothesisId, Semantics, SlotConstraints, Strength};
use optacc_compiler::term::Arguments;
use smallvec::smallvec;

use super::query::get_sole_value;
use super::replay::{RecordBuilder, RuleInstance};
use super::{DecisionQuery, PlanAbort};
use crate::conflict::{AcceptedClaims, Conflict, ReplayRecord};
use crate::solver::RawAnswer;

/// The instances of one hypothesis are compared pairwise, so their number is limited.
const MAX_HYPOTHESIS_INSTANCES: usize = 256;

impl RecordBuilder<'_> {
    /// Removes the instances that facts and hard rules block or make redundant.
    /// Returns the claims of those facts and hard rules.
    pub(super) fn remove_resolved_instances(&mut self) -> Result<AcceptedClaims, PlanAbort> {
        let (mut hard_claims, mut constraints) = (AcceptedClaims::default(), &self.constraints[..]);
        for instance in self
            .instances
            .iter()
            .filter(|instance| instance.hypothesis.is_none() && instance.reads.is_empty())
        {
            if hard_claims.try_accept(&instance.claims, instance.strength, 0, &mut constraints)
                != Ok(true)
            {
                return Err(PlanAbort::Inconclusive);
            }
        }
        self.instances.retain(|RuleInstance { hypothesis, claims, .. }| {
            let mut is_accepted = |claim: &Claim| {
                claim.is_positive
                    && hard_claims.evaluate_claim(claim.slot, claim.value, &mut constraints)
                        == Ok(Some(true))
            };
            hypothesis.is_none()
                || !claims.iter().all(&mut is_accepted)
                    && hard_claims.can_accept(claims, &mut constraints) == Ok(true)
        });
        Ok(hard_claims)
    }

    /// Fails if two instances of one hypothesis can both apply and can conflict.
    pub(super) fn reject_ties(
        &mut self,
        hard_claims: &mut AcceptedClaims,
    ) -> Result<(), PlanAbort> {
        optacc_runtime::sort_by_key(&mut self.instances, |instance| instance.hypothesis);
        let mut constraints = &self.constraints[..];
        for competitors in
            self.instances.chunk_by(|a, b| a.hypothesis.is_some() && a.hypothesis == b.hypothesis)
        {
            if competitors.len() > MAX_HYPOTHESIS_INSTANCES {
                return Err(PlanAbort::Inconclusive);
            }
            for (a, b) in competitors
                .iter()
                .enumerate()
                .flat_map(|(index, a)| competitors[..index].iter().map(move |b| (a, b)))
            {
                let mut is_compatible = |a: &[Claim], b: &[Claim]| {
                    hard_claims.can_accept(&[a, b].concat(), &mut constraints) == Ok(true)
                };
                let is_absent_from =
                    |claim: &Claim, other: &RuleInstance| !other.claims.contains(claim);
                let (only_a, only_b) = (
                    a.claims.iter().filter(|claim| is_absent_from(claim, b)),
                    b.claims.iter().filter(|claim| is_absent_from(claim, a)),
                );
                let shares_stage_instance = |claim: &Claim| {
                    only_b.clone().any(|other| {
                        self.get_stage_instance(other.slot) == self.get_stage_instance(claim.slot)
                    })
                };
                let has_implications = |claim: &Claim| self.get_stage(claim.slot).has_implications;
                let may_conflict = self.program.semantics == Semantics::Single
                    && a.claims != b.claims
                    || only_a
                        .clone()
                        .any(|claim| has_implications(claim) && shares_stage_instance(claim))
                    || !is_compatible(&a.claims, &b.claims);
                if may_conflict && is_compatible(&a.reads, &b.reads) {
                    return Err(PlanAbort::Inconclusive);
                }
            }
        }
        Ok(())
    }

    /// Builds a first-match record, if the highest-priority instance always determines the answer to `query`.
    #[inline]
    pub(super) fn try_first_match_record(
        &self,
        hard_claims: &mut AcceptedClaims,
        query: &DecisionQuery,
        query_claims: &[Claim],
    ) -> Result<Option<ReplayRecord<RawAnswer>>, PlanAbort> {
        let ([literal], &[query_claim]) = (&query.0[..], query_claims) else { return Ok(None) };
        let mut constraints = &self.constraints[..];
        let get_answer = |accepted: &mut AcceptedClaims, mut constraints: &[SlotConstraints]| {
            if !literal.has_variable_value() {
                let Ok(truth) =
                    accepted.evaluate_claim(query_claim.slot, query_claim.value, &mut constraints);
                return Ok(truth.map(|holds| {
                    if holds == query_claim.is_positive {
                        RawAnswer::Yes(Arguments::new())
                    } else {
                        RawAnswer::No
                    }
                }));
            }
            let to_answer =
                |value| RawAnswer::Yes(Arguments::from_elem(value, usize::from(literal.is_output)));
            get_sole_value(accepted, query_claim.slot).map(|value| value.map(to_answer))
        };
        let is_derived =
            |instance: &RuleInstance| instance.hypothesis.is_none() && !instance.reads.is_empty();
        if let Some(answer) = get_answer(hard_claims, constraints)?
            .filter(|_| !literal.has_variable_value() || !self.instances.iter().any(is_derived))
        {
            return Ok(Some(ReplayRecord::from_constant(answer)));
        }
        if self.instances.iter().any(|instance| !instance.reads.is_empty()) {
            return Ok(None);
        }
        let (mut rules, mut outcomes, hard_count) = (
            Vec::<(HypothesisId, u32)>::with_capacity(self.instances.len()),
            smallvec![RawAnswer::Idk],
            hard_claims.len(),
        );
        for (hypothesis, claims) in self
            .instances
            .iter()
            .filter_map(|instance| Some((instance.hypothesis?, &instance.claims)))
        {
            let Ok(_) = hard_claims.try_accept(claims, Strength::Fact, 0, &mut constraints);
            let answer = get_answer(hard_claims, constraints)?;
            hard_claims.truncate(hard_count);
            match answer
                .map(|answer| (hypothesis, ReplayRecord::intern_outcome(&mut outcomes, answer)))
            {
                None if self.program.semantics == Semantics::Single => {}
                None => return Ok(None),
                Some(rule) if rules.last() == Some(&rule) => {}
                Some(_) if rules.last().is_some_and(|last| last.0 == hypothesis) => {
                    return Err(PlanAbort::Inconclusive);
                }
                Some(rule) => rules.push(rule),
            }
        }
        Ok(Some(ReplayRecord { outcomes, conflict: Conflict::FirstMatch(rules) }))
    }
}
