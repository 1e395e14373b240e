//! Tries the rules of a stage instance in priority order, only as far as the query requires.

use optacc_compiler::program::{Claim, RuleId, SlotId, StageRule, Strength, Values};
use optacc_compiler::term::{Tag, Term};
use smallvec::SmallVec;

use super::instances::{Binding, for_each_instance};
use super::stage_view::{STEPS_PER_INDEXED_CONDITION, StageInstanceId};
use super::state::{Decider, DeciderState, Firing, StageInstance};
use super::{FactBase, MAX_NATIVE_DEPTH, PlanAbort};

/// The source of an accepted claim that comes from a fact.
pub(super) const FACT_SOURCE: u32 = u32::MAX;

impl Decider<'_> {
    /// Runs `operation`. On [`PlanAbort::TooDeep`], advances the stage instance that it reached, and retries.
    #[inline]
    pub(super) fn run_with_depth_retry<K: FactBase, T>(
        &mut self,
        facts: &mut K,
        mut operation: impl FnMut(&mut Self, &mut K) -> Result<T, PlanAbort>,
    ) -> Result<T, PlanAbort> {
        loop {
            match operation(self, facts) {
                Err(PlanAbort::TooDeep(stage_instance)) => {
                    self.advance_iteratively(facts, stage_instance)?
                }
                result => return result,
            }
        }
    }

    /// Tries the next rule of `initial`, with an explicit stack for the dependencies that are too deep to recurse into.
    #[cold]
    fn advance_iteratively(
        &mut self,
        facts: &mut impl FactBase,
        initial: StageInstanceId,
    ) -> Result<(), PlanAbort> {
        let mut stack = vec![initial];
        while let Some(stage_instance) = stack.pop() {
            self.instance_mut(stage_instance).is_in_progress = false;
            match self.try_next_rule(facts, stage_instance) {
                Ok(_) => {}
                Err(PlanAbort::TooDeep(dependency)) => {
                    self.instance_mut(stage_instance).is_in_progress = true;
                    stack.extend([stage_instance, dependency]);
                }
                Err(abort) => {
                    stack.into_iter().for_each(|stage_instance| {
                        self.instance_mut(stage_instance).is_in_progress = false
                    });
                    return Err(abort);
                }
            }
        }
        Ok(())
    }

    /// Whether `slot` has `value` in the resolved stage instance. `None` if neither that nor its negation holds.
    #[inline]
    pub(super) fn resolve_truth(
        &mut self,
        facts: &mut impl FactBase,
        id: StageInstanceId,
        slot: SlotId,
        value: Term,
    ) -> Result<Option<bool>, PlanAbort> {
        let (stage, mut checked_len) = (self.get_stage(id), None);
        loop {
            let StageInstance { view, accepted, .. } = self.instance_mut(id);
            // The claim is evaluated again only if `accepted` has changed in length.
            if checked_len.replace(accepted.len()) != Some(accepted.len())
                && let Some(holds) = accepted.evaluate_claim(
                    slot,
                    value,
                    &mut view.bind_constraints(stage, facts),
                )?
            {
                return Ok(Some(holds));
            }
            if !self.try_next_rule(facts, id)? {
                return Ok(None);
            }
        }
    }

    /// Every value of `slot` in the resolved stage instance.
    #[inline]
    pub(super) fn resolve_values(
        &mut self,
        facts: &mut impl FactBase,
        id: StageInstanceId,
        slot: SlotId,
    ) -> Result<Values, PlanAbort> {
        let is_exclusive = self.get_stage(id).constraints[slot].exclusive.is_some();
        while !(is_exclusive && self.instance_mut(id).accepted.iter_values(slot).next().is_some())
            && self.try_next_rule(facts, id)?
        {}
        Ok(self.instance_mut(id).accepted.iter_values(slot).collect())
    }

    /// Tries the hard rules of the stage instance, or else its next candidate hypothesis. False if none is left.
    #[inline]
    pub(super) fn try_next_rule(
        &mut self,
        facts: &mut impl FactBase,
        id: StageInstanceId,
    ) -> Result<bool, PlanAbort> {
        self.try_next_rule_above(facts, id, u32::MAX)
    }

    /// Like [`Self::try_next_rule`], but only for hypotheses whose rank is better than `rank_limit`.
    pub(super) fn try_next_rule_above(
        &mut self,
        facts: &mut impl FactBase,
        id: StageInstanceId,
        rank_limit: u32,
    ) -> Result<bool, PlanAbort> {
        let (stage, priorities, is_too_deep) =
            (self.get_stage(id), self.priorities, self.depth >= MAX_NATIVE_DEPTH);
        let stage_instance = self.instance_mut(id);
        if stage_instance.hard_entry_count.is_none()
            && stage.hard_rule_count == 0
            && !stage.slots.iter().any(|slot| facts.has_rows(slot.predicate))
        {
            stage_instance.hard_entry_count = Some(0);
        }
        // Narrowed below to the rules of the next candidate hypothesis, which share a rank.
        let mut group = &priorities.stages[stage_instance.view.stage][stage_instance.next_rule..];
        if stage_instance.hard_entry_count.is_some() {
            let skipped_count =
                stage_instance.view.count_filtered_rules(priorities, stage_instance.next_rule);
            (stage_instance.next_rule, group) =
                (stage_instance.next_rule + skipped_count, &group[skipped_count..]);
            facts.charge_budget(STEPS_PER_INDEXED_CONDITION * skipped_count, 0)?;
            let Some(&(rank, _)) = group.first().filter(|first| first.0 < rank_limit) else {
                return Ok(false);
            };
            group = &group[..group.iter().take_while(|rule| rule.0 == rank).count()];
        }
        if stage_instance.is_in_progress || is_too_deep {
            return Err(if stage_instance.is_in_progress {
                PlanAbort::Inconclusive
            } else {
                PlanAbort::TooDeep(id)
            });
        }
        stage_instance.is_in_progress = true;
        let is_hard = stage_instance.hard_entry_count.is_none();
        self.depth += 1;
        let result = if is_hard {
            self.try_hard_rules(facts, id)
        } else {
            self.try_hypothesis(facts, id, group)
        };
        self.depth -= 1;
        let stage_instance = self.instance_mut(id);
        stage_instance.is_in_progress = false;
        result?;
        if is_hard {
            stage_instance.hard_entry_count = Some(stage_instance.accepted.len())
        } else {
            stage_instance.next_rule += group.len()
        }
        Ok(true)
    }

    /// Appends the instances of `rule` to `instances`. If they would all make the same claims, appends only one.
    #[inline]
    fn find_instances<K: FactBase>(
        &mut self,
        facts: &mut K,
        id: StageInstanceId,
        rule: RuleId,
        instances: &mut RuleInstances,
    ) -> Result<(), PlanAbort> {
        let rules = &self.get_stage(id).rules;
        facts.charge_budget(STEPS_PER_INDEXED_CONDITION, 0)?;
        let (definition, view) = (&rules[rule], &self.instance_mut(id).view);
        // Each disjunct of a default's `|` is a separate rule. Once one has made the claim, the others are redundant.
        let has_same_claims = |&(other, _): &(RuleId, Binding)| {
            rules[other].claims == definition.claims
                && rules[other].external_claims == definition.external_claims
        };
        if !view.is_candidate(rule)
            || definition.has_uniform_claims
                && definition.hypothesis.is_some()
                && instances.iter().any(has_same_claims)
        {
            return Ok(());
        }
        let (first_step, binding) =
            (view.indexed_step_count(definition), Binding::new(definition, &view.subject));
        facts.charge_budget(
            STEPS_PER_INDEXED_CONDITION
                * (first_step * definition.private_condition_count + definition.claims.len()),
            0,
        )?;
        if first_step == definition.steps.len() {
            instances.push((rule, binding));
            return Ok(());
        }
        let read_claim = |facts: &mut K, stage, subject: &[Term], claim: Claim| {
            facts.charge_budget(STEPS_PER_INDEXED_CONDITION, 0)?;
            let stage_instance = self.get_or_create_instance(facts, stage, subject)?;
            if claim.value.has_tag(Tag::Variable) {
                return self.resolve_values(facts, stage_instance, claim.slot);
            }
            let holds = self.resolve_truth(facts, stage_instance, claim.slot, claim.value)?
                == Some(claim.is_positive);
            Ok(Values::from_elem(claim.value, usize::from(holds)))
        };
        for_each_instance(definition, (first_step, binding), facts, read_claim, |binding| {
            instances.push((rule, binding));
            !definition.has_uniform_claims
        })
    }

    /// Accepts the subject's facts and the instances of the hard rules. Inconclusive if they conflict.
    pub(super) fn try_hard_rules(
        &mut self,
        facts: &mut impl FactBase,
        id: StageInstanceId,
    ) -> Result<(), PlanAbort> {
        let (stage, mut instances, mut fact_claims) =
            (self.get_stage(id), RuleInstances::new(), SmallVec::<[Claim; 2]>::new());
        for rule in RuleId::all(stage.hard_rule_count) {
            self.find_instances(facts, id, rule, &mut instances)?;
        }
        let StageInstance { view, accepted, .. } = self.instance_mut(id);
        view.for_each_fact(stage, facts, |claim| fact_claims.push(claim))?;
        // The facts are consistent, unless the consistency check reached a limit.
        let mut is_consistent = accepted.try_accept(
            &fact_claims,
            Strength::Fact,
            FACT_SOURCE,
            &mut view.bind_constraints(stage, facts),
        )?;
        for (rule, binding) in instances {
            is_consistent &= self.admit_instance(facts, id, rule, binding)?;
        }
        if is_consistent { Ok(()) } else { Err(PlanAbort::Inconclusive) }
    }

    /// Tries the rules of one hypothesis, each with its rank.
    #[inline]
    pub(super) fn try_hypothesis(
        &mut self,
        facts: &mut impl FactBase,
        id: StageInstanceId,
        rules: &[(u32, RuleId)],
    ) -> Result<(), PlanAbort> {
        let (stage, view) = (self.get_stage(id), &self.state.stage_instances[id].view);
        // Fast path: most rules are fully evaluated by the rule index and claim constants, so need no instance search.
        if let [(_, rule)] = *rules
            && let definition = &stage.rules[rule]
            && definition.has_constant_claims
            && view.is_candidate(rule)
            && view.indexed_step_count(definition) == definition.steps.len()
        {
            facts.charge_budget(
                STEPS_PER_INDEXED_CONDITION
                    * (1 + definition.private_condition_count + definition.claims.len()),
                0,
            )?;
            return self
                .admit_claims(facts, id, (rule, Binding::default()), &definition.claims)
                .map(drop);
        }
        self.try_instances(facts, id, rules)
    }

    /// Accepts the undefeated instances of `rules`, which belong to one hypothesis. Inconclusive if they tie.
    fn try_instances(
        &mut self,
        facts: &mut impl FactBase,
        id: StageInstanceId,
        rules: &[(u32, RuleId)],
    ) -> Result<(), PlanAbort> {
        let (stage, mut instances) = (self.get_stage(id), RuleInstances::new());
        for &(_, rule) in rules {
            self.find_instances(facts, id, rule, &mut instances)?;
        }
        if instances.len() == 1
            && stage.rules[instances[0].0].external_claims.is_empty()
            && let Some((rule, binding)) = instances.pop()
        {
            return self.admit_instance(facts, id, rule, binding).map(drop);
        }
        let mut undefeated = RuleInstances::new();
        for (rule, binding) in instances {
            facts.charge_budget(undefeated.len(), 0)?;
            let is_duplicate = undefeated.iter().any(|other| {
                other.0 == rule && binding.has_same_claims(&other.1, &stage.rules[rule])
            });
            if !is_duplicate
                && self.is_undefeated(facts, id, &stage.rules[rule], &binding, rules[0].0)?
            {
                undefeated.push((rule, binding));
            }
        }
        // Instances that are undefeated individually but conflict with each other are tied.
        let (accepted_len, has_multiple) =
            (self.instance_mut(id).accepted.len(), undefeated.len() > 1);
        for (rule, binding) in undefeated {
            let definition = &stage.rules[rule];
            let allows_multiple = definition.external_claims.is_empty()
                && self.program.semantics != crate::Semantics::Single;
            let admitted = if definition.may_tie_externally || has_multiple && !allows_multiple {
                Ok(false)
            } else {
                self.admit_instance(facts, id, rule, binding)
            };
            if admitted != Ok(true) {
                self.instance_mut(id).accepted.truncate(accepted_len);
                return Err(admitted.err().unwrap_or(PlanAbort::Inconclusive));
            }
        }
        Ok(())
    }

    /// Whether none of the instance's claims conflicts with a claim of higher priority.
    fn is_undefeated(
        &mut self,
        facts: &mut impl FactBase,
        id: StageInstanceId,
        rule: &StageRule,
        binding: &Binding,
        rank: u32,
    ) -> Result<bool, PlanAbort> {
        if !self.is_compatible(facts, id, &binding.resolve_claims(&rule.claims))? {
            return Ok(false);
        }
        for part in &rule.external_claims {
            let (remote_id, claims) = (
                self.get_or_create_instance(
                    facts,
                    part.stage,
                    &binding.resolve_terms(&part.subject),
                )?,
                binding.resolve_claims(&part.claims),
            );
            // If the remote stage instance is past `rank`, it has accepted either these claims or a conflicting one.
            loop {
                if !self.is_compatible(facts, remote_id, &claims)? {
                    return Ok(false);
                }
                let accepted = &self.instance_mut(remote_id).accepted;
                let is_accepted = |claim: &Claim| {
                    claim.is_positive
                        && accepted.iter_values(claim.slot).any(|value| value == claim.value)
                };
                if claims.iter().all(is_accepted)
                    || !self.try_next_rule_above(facts, remote_id, rank)?
                {
                    break;
                }
            }
        }
        Ok(true)
    }

    #[inline]
    fn is_compatible(
        &mut self,
        facts: &mut impl FactBase,
        id: StageInstanceId,
        claims: &[Claim],
    ) -> Result<bool, PlanAbort> {
        let (stage, StageInstance { view, accepted, .. }) =
            (self.get_stage(id), self.instance_mut(id));
        accepted.can_accept(claims, &mut view.bind_constraints(stage, facts))
    }

    #[inline]
    fn admit_instance(
        &mut self,
        facts: &mut impl FactBase,
        id: StageInstanceId,
        rule: RuleId,
        binding: Binding,
    ) -> Result<bool, PlanAbort> {
        let claims = binding.resolve_claims(&self.get_stage(id).rules[rule].claims);
        self.admit_claims(facts, id, (rule, binding), &claims)
    }

    /// Accepts `claims` and records their firing. Returns false if they conflict with the accepted claims.
    #[inline(always)]
    fn admit_claims(
        &mut self,
        facts: &mut impl FactBase,
        id: StageInstanceId,
        (rule, binding): (RuleId, Binding),
        claims: &[Claim],
    ) -> Result<bool, PlanAbort> {
        let (stage, DeciderState { stage_instances, firings, .. }) =
            (self.get_stage(id), &mut self.state);
        let StageInstance { view, accepted, .. } = &mut stage_instances[id];
        let (accepted_len, source) = (accepted.len(), firings.len() as u32);
        let is_consistent = accepted.try_accept(
            claims,
            stage.rules[rule].strength,
            source,
            &mut view.bind_constraints(stage, facts),
        )?;
        if accepted.len() > accepted_len {
            firings.push(Firing { stage: view.stage, rule, binding });
        }
        facts
            .charge_budget(accepted_len / 8, size_of::<Firing>() * (accepted.len() - accepted_len))
            .map(|()| is_consistent)
    }
}

/// Rule instances, each a rule and the binding of its variables.
type RuleInstances = SmallVec<[(RuleId, Binding); 2]>;
