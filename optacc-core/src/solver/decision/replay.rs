//! Builds a replay record: collects the rule instances that are relevant to a query and could apply under some order.

use optacc_compiler::program::{
    Claim, HypothesisId, Implication, Priorities, Program, RuleId, Semantics, SlotConstraints,
    SlotId, Stage, StageId, Strength, Values,
};
use optacc_compiler::term::{Tag, Term};
use smallvec::{SmallVec, smallvec};

use super::instances::{Binding, for_each_instance};
use super::stage_view::{STEPS_PER_INDEXED_CONDITION, StageInstanceId, StageView};
use super::{DecisionQuery, MAX_NATIVE_DEPTH, PlanAbort};
use crate::conflict::{ConstraintProvider, ReplayRecord};
use crate::solver::RawAnswer;
use crate::vm::Machine;

/// The maximum number of stage instances in a replay record, and of atoms for grounding implications.
const MAX_STAGE_INSTANCES: usize = 64;
const MAX_ATOMS: usize = 256;
/// The maximum number of matches tried for the conditions of one stage instance's implications.
const MAX_MATCHES: usize = 8192;

pub type Claims = SmallVec<[Claim; 1]>;

/// An instance of a rule. Its claims use the record's slot numbers.
pub struct RuleInstance {
    pub stage_instance: StageInstanceId,
    pub hypothesis: Option<HypothesisId>,
    pub strength: Strength,
    pub reads: Claims,
    pub claims: Claims,
}

struct StageEntry {
    view: StageView,
    /// The record's number for the first slot of this stage instance.
    first_slot: usize,
    state: VisitState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum VisitState {
    Unvisited,
    InProgress,
    Done,
}

/// A replay record under construction. It numbers the slots of all its stage instances consecutively.
pub struct RecordBuilder<'p> {
    pub program: &'p Program,
    priorities: &'p Priorities,
    stage_instances: SmallVec<[StageEntry; 1]>,
    /// Indexed by the record's slot numbers. The implications are ground.
    pub constraints: Vec<SlotConstraints>,
    pub instances: Vec<RuleInstance>,
    /// The atoms that may be assumed, in stage instances that have implications.
    atoms: Vec<(SlotId, Term)>,
    depth: usize,
}

/// Builds a replay record of `query` that covers every order of the hypotheses enabled in `priorities`.
#[inline]
pub fn build_replay_record(
    machine: &mut Machine,
    priorities: &Priorities,
    query: &DecisionQuery,
) -> Result<ReplayRecord<RawAnswer>, PlanAbort> {
    if !query.is_refuted_only_by_literal(machine.program) {
        return Err(PlanAbort::Inconclusive);
    }
    let mut builder = RecordBuilder {
        program: machine.program,
        priorities,
        stage_instances: SmallVec::new(),
        constraints: Vec::new(),
        instances: Vec::with_capacity(32),
        atoms: Vec::new(),
        depth: 0,
    };
    let mut query_claims = Claims::new();
    for literal in &query.0 {
        let stage_instance =
            builder.get_or_create_instance(machine, literal.stage, &literal.subject)?;
        query_claims.push(builder.register_claim(stage_instance, literal.claim));
    }
    let mut next_index = 0;
    while next_index < builder.stage_instances.len() {
        builder.collect_instances(machine, StageInstanceId::new(next_index))?;
        next_index += 1;
    }
    StageInstanceId::all(next_index)
        .try_for_each(|stage_instance| builder.ground_implications(machine, stage_instance))?;

    let mut hard_claims = builder.remove_resolved_instances()?;
    builder.reject_ties(&mut hard_claims)?;
    match builder.try_first_match_record(&mut hard_claims, query, &query_claims)? {
        Some(record) => Ok(record),
        None if builder.program.semantics == Semantics::Coherent => {
            builder.into_staged_record(query, &query_claims)
        }
        None => Err(PlanAbort::Inconclusive),
    }
}

impl RecordBuilder<'_> {
    pub fn stage_instance_count(&self) -> usize {
        self.stage_instances.len()
    }

    pub fn get_stage_instance(&self, slot: SlotId) -> StageInstanceId {
        StageInstanceId::new(
            self.stage_instances
                .partition_point(|stage_instance| stage_instance.first_slot <= slot.index())
                - 1,
        )
    }

    pub fn get_stage(&self, slot: SlotId) -> &Stage {
        &self.program.stages[self.stage_instances[self.get_stage_instance(slot).index()].view.stage]
    }

    fn get_or_create_instance(
        &mut self,
        machine: &mut Machine,
        id: StageId,
        subject: &[Term],
    ) -> Result<StageInstanceId, PlanAbort> {
        if let Some(index) = self
            .stage_instances
            .iter()
            .position(|stage_instance| stage_instance.view.has_key(id, subject))
        {
            return Ok(StageInstanceId::new(index));
        }
        if self.stage_instances.len() == MAX_STAGE_INSTANCES {
            return Err(PlanAbort::Inconclusive);
        }
        let stage = &self.program.stages[id];
        self.stage_instances.push(StageEntry {
            view: StageView::new(id, stage, subject, machine),
            first_slot: self.constraints.len(),
            state: VisitState::Unvisited,
        });
        self.constraints.extend(stage.constraints.iter().map(|slot_constraints| SlotConstraints {
            exclusive: slot_constraints.exclusive,
            implications: Vec::new(),
        }));
        Ok(StageInstanceId::new(self.stage_instances.len() - 1))
    }

    /// Returns `claim` with the record's slot number, and registers its atom for grounding implications.
    #[inline]
    fn register_claim(&mut self, stage_instance: StageInstanceId, claim: Claim) -> Claim {
        let StageEntry { view, first_slot, .. } = &self.stage_instances[stage_instance.index()];
        let atom = (SlotId::new(first_slot + claim.slot.index()), claim.value);
        if self.program.stages[view.stage].has_implications
            && !claim.value.has_tag(Tag::Variable)
            && !self.atoms.contains(&atom)
        {
            self.atoms.push(atom);
        }
        Claim { slot: atom.0, ..claim }
    }

    /// Collects every instance of the stage instance's rules whose conditions might hold.
    fn collect_instances(
        &mut self,
        machine: &mut Machine,
        id: StageInstanceId,
    ) -> Result<(), PlanAbort> {
        match std::mem::replace(&mut self.stage_instances[id.index()].state, VisitState::InProgress)
        {
            VisitState::Unvisited if self.depth < MAX_NATIVE_DEPTH => {}
            VisitState::Done => {
                self.stage_instances[id.index()].state = VisitState::Done;
                return Ok(());
            }
            _ => return Err(PlanAbort::Inconclusive),
        }
        let (view, mut fact_claims) = (&self.stage_instances[id.index()].view, Claims::new());
        let (stage, enabled_rules) =
            (&self.program.stages[view.stage], &self.priorities.stages[view.stage]);
        view.for_each_fact(stage, machine, |claim| fact_claims.push(claim))?;
        if !fact_claims.is_empty() {
            let claims =
                fact_claims.into_iter().map(|claim| self.register_claim(id, claim)).collect();
            self.instances.push(RuleInstance {
                stage_instance: id,
                hypothesis: None,
                strength: Strength::Fact,
                reads: Claims::new(),
                claims,
            });
        }
        machine.charge_resources(STEPS_PER_INDEXED_CONDITION * stage.rules.len(), 0)?;
        self.depth += 1;
        for rule in
            RuleId::all(stage.hard_rule_count).chain(enabled_rules.iter().map(|rule| rule.1))
        {
            if self.stage_instances[id.index()].view.is_candidate(rule) {
                self.collect_rule(machine, id, rule)?;
            }
        }
        self.depth -= 1;
        self.stage_instances[id.index()].state = VisitState::Done;
        self.ground_implications(machine, id)
    }

    #[inline]
    fn collect_rule(
        &mut self,
        machine: &mut Machine,
        id: StageInstanceId,
        rule: RuleId,
    ) -> Result<(), PlanAbort> {
        let view = &self.stage_instances[id.index()].view;
        let rule = &self.program.stages[view.stage].rules[rule];
        let (first_step, binding) =
            (view.indexed_step_count(rule), Binding::new(rule, &view.subject));
        let mut bindings = SmallVec::<[Binding; 1]>::new();
        if first_step == rule.steps.len() {
            bindings.push(binding);
        } else {
            let read_claim = |machine: &mut Machine, stage, subject: &[Term], claim| {
                self.find_possible_values(machine, stage, subject, claim)
            };
            for_each_instance(rule, (first_step, binding), machine, read_claim, |binding| {
                bindings.push(binding);
                true
            })?;
        }
        for binding in bindings {
            let mut claims: Claims = rule
                .claims
                .iter()
                .map(|&claim| self.register_claim(id, binding.resolve_claim(claim)))
                .collect();
            let mut reads = Claims::new();
            for (stage, subject, claim) in binding.iter_reads(rule) {
                let stage_instance = self.get_or_create_instance(machine, stage, &subject)?;
                reads.push(self.register_claim(stage_instance, claim));
            }
            for part in &rule.external_claims {
                let stage_instance = self.get_or_create_instance(
                    machine,
                    part.stage,
                    &binding.resolve_terms(&part.subject),
                )?;
                claims.extend(
                    binding
                        .resolve_claims(&part.claims)
                        .into_iter()
                        .map(|claim| self.register_claim(stage_instance, claim)),
                );
            }
            self.instances.push(RuleInstance {
                stage_instance: id,
                hypothesis: rule.hypothesis,
                strength: rule.strength,
                reads,
                claims,
            });
        }
        Ok(())
    }

    /// The values for which `claim` might hold.
    fn find_possible_values(
        &mut self,
        machine: &mut Machine,
        stage: StageId,
        subject: &[Term],
        claim: Claim,
    ) -> Result<Values, PlanAbort> {
        let stage_instance = self.get_or_create_instance(machine, stage, subject)?;
        self.collect_instances(machine, stage_instance)?;
        let slot = self.register_claim(stage_instance, claim).slot;
        Ok(match claim.value {
            value if value.has_tag(Tag::Variable) => self.collect_distinct_values(slot),
            value
                if claim.is_positive
                    && !self.iter_candidate_values(slot).any(|candidate| candidate == value) =>
            {
                Values::new()
            }
            value => smallvec![value],
        })
    }

    fn iter_candidate_values(&self, slot: SlotId) -> impl Iterator<Item = Term> {
        let claimed = self
            .instances
            .iter()
            .flat_map(|instance| &instance.claims)
            .filter(|claim| claim.is_positive);
        let concluded = self
            .constraints
            .iter()
            .flat_map(|slot_constraints| &slot_constraints.implications)
            .filter_map(|implication| implication.conclusion);
        claimed
            .map(|claim| (claim.slot, claim.value))
            .chain(concluded)
            .filter(move |atom| atom.0 == slot)
            .map(|atom| atom.1)
    }

    /// The distinct values that `slot` might have.
    pub fn collect_distinct_values(&self, slot: SlotId) -> Values {
        let mut values = Values::new();
        for value in self.iter_candidate_values(slot) {
            if !values.contains(&value) {
                values.push(value);
            }
        }
        values
    }

    /// Grounds the implications of a stage instance over the registered atoms, and over the atoms that they conclude.
    #[inline]
    fn ground_implications(
        &mut self,
        machine: &mut Machine,
        id: StageInstanceId,
    ) -> Result<(), PlanAbort> {
        let StageEntry { view, first_slot, .. } = &self.stage_instances[id.index()];
        let (stage, mut processed_count, mut match_count) =
            (&self.program.stages[view.stage], 0, 0);
        let to_local_slot = |slot: SlotId| {
            slot.index()
                .checked_sub(*first_slot)
                .filter(|&index| index < stage.slots.len())
                .map(SlotId::new)
        };
        let to_record_atom =
            |(slot, value): (SlotId, Term)| (SlotId::new(first_slot + slot.index()), value);
        while let Some(&(newest_slot, _)) =
            self.atoms.get(processed_count).filter(|_| stage.has_implications)
        {
            processed_count += 1;
            for implication in to_local_slot(newest_slot)
                .iter()
                .flat_map(|&slot| &stage.constraints[slot].implications)
            {
                let (mut matches, get_local_atom) = (Vec::new(), |index: usize| {
                    Some((to_local_slot(self.atoms[index].0)?, self.atoms[index].1))
                });
                // Semi-naive evaluation: only the matches that include the newest atom are new.
                implication.for_each_match(processed_count, &get_local_atom, |chosen| {
                    matches.extend(chosen.contains(&(processed_count - 1)).then(|| {
                        SmallVec::from_iter(chosen.iter().map(|&index| self.atoms[index]))
                    }));
                    match_count += 1;
                    if match_count <= MAX_MATCHES { Ok(()) } else { Err(PlanAbort::Inconclusive) }
                })?;
                for conditions in matches {
                    let values =
                        Values::from_iter(conditions.iter().map(|atom: &(SlotId, Term)| atom.1));
                    for value in view
                        .bind_constraints(stage, machine)
                        .evaluate_guard(implication, &values)?
                    {
                        let conclusion =
                            implication.conclusion.map(|(slot, _)| to_record_atom((slot, value)));
                        self.atoms.extend(conclusion.filter(|atom| !self.atoms.contains(atom)));
                        let ground_implication = Implication {
                            conditions: conditions.clone(),
                            conclusion,
                            strength: implication.strength,
                            guard: None,
                        };
                        for &(slot, _) in &ground_implication.conditions {
                            if !self.constraints[slot].implications.contains(&ground_implication) {
                                self.constraints[slot]
                                    .implications
                                    .push(ground_implication.clone());
                            }
                        }
                    }
                }
            }
            if self.atoms.len() > MAX_ATOMS {
                return Err(PlanAbort::Inconclusive);
            }
        }
        Ok(())
    }
}
