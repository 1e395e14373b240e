//! Finds the accepted rules that a resolved claim depends on.

use optacc_compiler::program::{Claim, HypothesisId, StageRule, Strength};
use optacc_runtime::Set;
use smallvec::SmallVec;

use super::evaluation::FACT_SOURCE;
use super::stage_view::StageInstanceId;
use super::state::{Decider, DeciderState, Firing};
use super::{FactBase, PlanAbort};
use crate::conflict::{AcceptedClaims, ConstraintProvider};
use crate::solver::{Rank, UsedHypotheses, normalise_rank};

/// Indices into the decider's `firings`.
type FiringIndices = SmallVec<[usize; 4]>;

impl<'p> Decider<'p> {
    /// The hypotheses whose claims are used, best first, followed by those that support their conditions.
    #[inline]
    pub(super) fn find_used_hypotheses(
        &mut self,
        facts: &mut impl FactBase,
        resolved: &[(StageInstanceId, Claim)],
    ) -> Result<UsedHypotheses, PlanAbort> {
        let mut firings = self.find_used_firings(facts, resolved)?;
        let mut used = UsedHypotheses::new();
        if firings.len() > 1 {
            self.sort_by_rank(&mut firings);
        }
        self.follow_reads(facts, &mut firings, true)?;
        for hypothesis in firings.into_iter().filter_map(|firing| self.get_rule(firing).hypothesis)
        {
            if !used.contains(&hypothesis) {
                used.push(hypothesis);
            }
        }
        Ok(used)
    }

    /// The rank of the best explanation of the `resolved` claims. Inconclusive if one hypothesis might explain two of
    /// them, because that could outrank the union of their individual best explanations.
    pub(super) fn compute_rank(
        &mut self,
        facts: &mut impl FactBase,
        resolved: &[(StageInstanceId, Claim)],
    ) -> Result<Rank, PlanAbort> {
        let (mut rank, mut stages) = (Rank::new(), SmallVec::<[_; 4]>::new());
        let firings = self.find_used_firings(facts, resolved)?;
        let may_share_hypothesis = resolved.len() > 1
            || firings.iter().any(|&firing| self.get_rule(firing).hypothesis.is_none());
        for firing in firings {
            let (rule, id) = (self.get_rule(firing), self.state.firings[firing].stage);
            let stage = &self.program.stages[id];
            let has_one_derivation =
                stage.rules.len() == 1 && rule.variable_count <= self.get_subject_len(firing);
            let may_explain_several =
                !rule.has_single_claim || stage.has_implications || stages.contains(&id);
            if stage.is_derived && !has_one_derivation
                || may_share_hypothesis && may_explain_several
            {
                return Err(PlanAbort::Inconclusive);
            }
            stages.push(id);
            rank.extend(
                rule.hypothesis
                    .and_then(|hypothesis: HypothesisId| self.priorities.get_rank(hypothesis)),
            );
        }
        Ok(normalise_rank(rank))
    }

    fn sort_by_rank(&mut self, firings: &mut [usize]) {
        let priorities = self.priorities;
        firings.sort_by_key(|&firing| {
            self.get_rule(firing).hypothesis.and_then(|hypothesis| priorities.get_rank(hypothesis))
        });
    }

    fn get_subject_len(&mut self, firing: usize) -> usize {
        let slot = self.program.stages[self.state.firings[firing].stage].slots[0];
        slot.predicate.arity() - usize::from(slot.value_position.is_some())
    }

    #[inline]
    fn get_rule(&mut self, firing: usize) -> &'p StageRule {
        let Firing { stage, rule, .. } = self.state.firings[firing];
        &self.program.stages[stage].rules[rule]
    }

    /// The firings that make the `resolved` claims, and those that hard rules read to derive them.
    #[inline]
    fn find_used_firings(
        &mut self,
        facts: &mut impl FactBase,
        resolved: &[(StageInstanceId, Claim)],
    ) -> Result<FiringIndices, PlanAbort> {
        let mut firings = FiringIndices::new();
        for &(stage_instance, claim) in resolved {
            self.for_each_support(facts, stage_instance, claim, |firing| firings.push(firing))?;
        }
        self.follow_reads(facts, &mut firings, false)?;
        Ok(firings)
    }

    /// Appends, breadth first, the firings that support the conditions of each hard rule, and of each
    /// default too if `follows_defaults` is set.
    #[inline]
    fn follow_reads(
        &mut self,
        facts: &mut impl FactBase,
        firings: &mut FiringIndices,
        follows_defaults: bool,
    ) -> Result<(), PlanAbort> {
        // A short list is searched without hashing.
        const LINEAR_SEARCH_LIMIT: usize = 16;
        let (mut next_index, mut overflow_set) = (0, None::<Set<usize>>);
        while let Some(&firing) = firings.get(next_index) {
            next_index += 1;
            let rule = self.get_rule(firing);
            // A fully indexed first step reads no decision.
            if !follows_defaults && rule.hypothesis.is_some()
                || rule.steps.len() <= usize::from(rule.is_fully_indexed)
            {
                continue;
            }
            for (stage, subject, claim) in
                self.state.firings[firing].binding.clone().iter_reads(rule)
            {
                let stage_instance = self.get_or_create_instance(facts, stage, &subject)?;
                self.for_each_support(facts, stage_instance, claim, |support| {
                    let is_in_prefix = firings
                        .iter()
                        .take(LINEAR_SEARCH_LIMIT)
                        .any(|&existing| existing == support);
                    if !is_in_prefix
                        && (firings.len() < LINEAR_SEARCH_LIMIT
                            || overflow_set.get_or_insert_default().insert(support))
                    {
                        firings.push(support);
                    }
                })?;
            }
        }
        Ok(())
    }

    /// Calls `visit` on each member of the best-ranked set of the stage instance's firings that implies `claim`.
    #[inline]
    fn for_each_support(
        &mut self,
        facts: &mut impl FactBase,
        id: StageInstanceId,
        claim: Claim,
        visit: impl FnMut(usize),
    ) -> Result<(), PlanAbort> {
        let stage = self.get_stage(id);
        if !stage.has_implications {
            let source = self.state.stage_instances[id].accepted.find_source(
                claim.slot,
                claim.value,
                &stage.constraints[claim.slot],
            );
            source
                .filter(|&source| source != FACT_SOURCE)
                .map(|source| source as usize)
                .into_iter()
                .for_each(visit);
            return Ok(());
        }
        self.find_implying_firings(facts, id, claim)?.into_iter().for_each(visit);
        Ok(())
    }

    /// The best-ranked set of firings that implies `claim`, in a stage that has implications.
    fn find_implying_firings(
        &mut self,
        facts: &mut impl FactBase,
        id: StageInstanceId,
        claim: Claim,
    ) -> Result<FiringIndices, PlanAbort> {
        let stage = self.get_stage(id);
        let DeciderState { stage_instances, firings, .. } = &mut self.state;
        let stage_instance = &stage_instances[id];
        // Firings are admitted best first until the claim follows. The last one admitted is necessary, so it is kept,
        // and the search is repeated among the earlier ones.
        let hard_entry_count = stage_instance.hard_entry_count.unwrap_or(0);
        let (mut accepted, mut constraints) =
            (stage_instance.accepted.clone(), stage_instance.view.bind_constraints(stage, facts));
        let (mut usable, mut needed) = (
            FiringIndices::from_iter(
                stage_instance
                    .accepted
                    .iter_sources(hard_entry_count)
                    .map(|source| source as usize),
            ),
            FiringIndices::new(),
        );
        usable.dedup();
        accepted.truncate(hard_entry_count);
        let admit_firing = |accepted: &mut AcceptedClaims, constraints: &mut _, firing: usize| {
            let Firing { rule, binding, .. } = &firings[firing];
            accepted.try_accept(
                &binding.resolve_claims(&stage.rules[*rule].claims),
                Strength::Fact,
                firing as u32,
                constraints,
            )
        };
        while accepted.evaluate_claim(claim.slot, claim.value, &mut constraints)?.is_none() {
            let (accepted_len, mut last) = (accepted.len(), None);
            for (index, &firing) in usable.iter().enumerate() {
                constraints.charge_steps(accepted.len())?;
                admit_firing(&mut accepted, &mut constraints, firing)?;
                if accepted.evaluate_claim(claim.slot, claim.value, &mut constraints)?.is_some() {
                    last = Some(index);
                    break;
                }
            }
            let last = last.ok_or(PlanAbort::Inconclusive)?;
            accepted.truncate(accepted_len);
            admit_firing(&mut accepted, &mut constraints, usable[last])?;
            needed.push(usable[last]);
            usable.truncate(last);
        }
        Ok(needed)
    }
}
