//! Emits the code that resolves a group of stages for one subject: hard rules first, then the rest in priority order.

use std::collections::VecDeque;

use super::tasks::{RowSource, Task};
use crate::term::PackedSpan;
use optacc_runtime::Function;
use optacc_runtime::procedure::Expr;
use optacc_runtime::procedure::{Block, Condition, Op, Store, StoreId, TraceOp};
use optacc_runtime::{Map, OrderedMap, Set, Type, sort_by_key};

use super::claims::{ClaimStores, ConflictPolicy, PendingClaim};
use super::notes::make_trace_op;
use super::scope::{Scope, ScopedTerm, TypedExpr};
use super::slot_info::SlotInfo;
use super::{BuildResult, Builder};
use crate::procedure::get_leading_conditions;
use crate::procedure::rule_index::index_rules;
use crate::program::{RuleStep, StageId, StageRule, Strength};
use crate::term::{Functor, Tag, Term};

/// A group of stages, for one subject.
pub struct StageInstance<'p> {
    group: usize,
    pub subject: Vec<TypedExpr>,
    /// The predicates that are decided, or that some rule reads.
    pub required_slots: Vec<SlotInfo<'p>>,
    pub claim_stores: OrderedMap<Functor, ClaimStores>,
    /// In a traced procedure, copies of the stores from before the current rule, if that may tie.
    earlier_stores: OrderedMap<Functor, ClaimStores>,
    /// The stages that have rules still to be emitted.
    pub unfinished_stages: Set<StageId>,
    /// Its code is at the top level, so any later code can read it.
    is_top_level: bool,
}

/// Which rules of a stage instance are run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RuleSelection {
    AllRules,
    HardRules,
}

/// The rules of one hypothesis in one stage.
type StageRules<'p> = (StageId, Vec<&'p StageRule>);

impl StageInstance<'_> {
    /// The store with the final values of `predicate`.
    pub fn get_value_store(&self, predicate: Functor) -> Option<StoreId> {
        self.claim_stores.get(&predicate)?.get_store(true, Strength::Fact)
    }

    pub fn swap_earlier_stores(&mut self) {
        std::mem::swap(&mut self.claim_stores, &mut self.earlier_stores);
    }

    fn collect_stores(&self) -> Vec<StoreId> {
        let mut stores = Vec::new();
        for claim_stores in self.claim_stores.values() {
            stores.extend(
                claim_stores
                    .iter_stores(false)
                    .chain(claim_stores.iter_stores(true))
                    .chain(claim_stores.abstention),
            );
        }
        stores
    }
}

impl<'p> Builder<'_, 'p> {
    /// The index of the instance of `stage` for `subject`, which has at least the stores of `predicate`. If it is not
    /// in scope, its code is emitted first.
    pub(super) fn get_or_emit_instance(
        &mut self,
        stage: StageId,
        subject: Vec<TypedExpr>,
        predicate: Functor,
    ) -> BuildResult<usize> {
        let group = self.analysis.groups[stage];
        self.charge_steps(self.stage_instances.len() / 16)?;
        let is_same = |&index: &usize| {
            self.stage_instances[index].group == group
                && self.stage_instances[index].subject == subject
        };
        match self.active_instances.iter().copied().find(is_same) {
            Some(instance) if self.active_instances.last() == Some(&instance) => Ok(instance),
            Some(_) => self.reject("is in a cycle of decisions that read each other"),
            None => {
                match (0..self.stage_instances.len())
                    .filter(is_same)
                    .find(|&index| self.stage_instances[index].is_top_level)
                {
                    Some(instance) => Ok(instance),
                    None if let [record] = &subject[..]
                        && record.is_record()
                        && !record.expr.is_invariant()
                        && let Some(path) = self.find_path(&record.expr) =>
                    {
                        let stores =
                            self.restore_claim_stores(group, predicate, &record.expr, path)?;
                        self.stage_instances.push(StageInstance {
                            group,
                            subject,
                            required_slots: Vec::new(),
                            claim_stores: stores
                                .map(|stores| (predicate, stores))
                                .into_iter()
                                .collect(),
                            earlier_stores: OrderedMap::default(),
                            unfinished_stages: Set::default(),
                            is_top_level: false,
                        });
                        Ok(self.stage_instances.len() - 1)
                    }
                    None => self.emit_instance(group, subject, RuleSelection::AllRules),
                }
            }
        }
    }

    pub(super) fn emit_instance(
        &mut self,
        group: usize,
        subject: Vec<TypedExpr>,
        selection: RuleSelection,
    ) -> BuildResult<usize> {
        let (stages, instance) = (&self.analysis.group_members[&group], self.stage_instances.len());
        let mut required_slots = self.collect_slot_infos(stages);
        for slot_info in &required_slots {
            let first_hypothesis =
                self.program.stages[slot_info.stage].rules.iter().find_map(|rule| rule.hypothesis);
            self.span = first_hypothesis.map_or(self.span, |id| self.program.hypotheses[id].span);
            if slot_info
                .constraints
                .implications
                .iter()
                .any(|implication| implication.conclusion.is_some())
            {
                return self.reject("concludes what a fact draws a further conclusion from, and one of the two is not declared with `decide`");
            }
            if slot_info.subject_length() != subject.len()
                || slot_info.is_computed_list() && !slot_info.constraints.implications.is_empty()
            {
                return self.reject("makes claims about different subjects");
            }
        }
        required_slots.retain(|slot_info| {
            slot_info.declared_type.is_some()
                || self.analysis.read_predicates.contains(&slot_info.predicate())
        });

        let is_top_level = selection == RuleSelection::AllRules
            && subject.iter().all(|part| part.expr.is_invariant());
        let unfinished_stages = stages.iter().copied().collect();
        self.stage_instances.push(StageInstance {
            group,
            subject: subject.clone(),
            required_slots,
            claim_stores: OrderedMap::default(),
            earlier_stores: OrderedMap::default(),
            unfinished_stages,
            is_top_level,
        });
        self.active_instances.push(instance);
        let block = self.build_block(|builder| {
            // At the top level, no earlier code has checked that the subject is present.
            let optional_parts = subject
                .into_iter()
                .filter(|part| !matches!(part.expr, Expr::Input | Expr::Local(_)));
            optional_parts.for_each(|part| builder.emit_require_value(part.expr));
            builder.emit_hard_rules(instance, stages)?;
            if selection == RuleSelection::AllRules {
                builder.emit_hypotheses(instance, stages)
            } else {
                Ok(())
            }
        });
        self.active_instances.pop();
        let (block, stores) = (
            block?.map(|block| self.isolate_notes(block)),
            self.stage_instances[instance].collect_stores(),
        );
        let resolved = &self.stage_instances[instance];
        let lists = resolved
            .required_slots
            .iter()
            .filter(|slot_info| matches!(slot_info.declared_type, Some(Type::List(_))));
        let sorts = Vec::from_iter(
            lists
                .filter_map(|slot_info| resolved.get_value_store(slot_info.predicate()))
                .map(Op::Sort),
        );
        let ops = if is_top_level { &mut self.procedure.body } else { &mut self.ops };
        for store in stores {
            ops.push(Op::InitStore(store));
        }
        ops.extend(block.map(Op::Try));
        ops.extend(sorts);
        Ok(instance)
    }

    /// The conditions of `rule` as tasks, and its first variable.
    pub(super) fn make_condition_tasks(
        &self,
        rule: &StageRule,
        scope: &mut Scope,
    ) -> BuildResult<(Vec<Task<'p>>, ScopedTerm)> {
        let first_variable = scope.allocate_variables(rule.variable_count);
        let make_task = |step: &RuleStep| match step {
            RuleStep::Solve(auxiliary, arguments) => {
                Ok(Task::Call(*auxiliary, first_variable.with_terms(arguments)))
            }
            RuleStep::Read(stage, subject, claim) => {
                let slot_info = self.get_slot_info(*stage, claim.slot);
                let (subject, value) = slot_info.split_claim(subject, claim.value, first_variable);
                Ok(Task::Read { slot_info, subject, value, is_positive: claim.is_positive })
            }
            // The plan inverts the addition, since it starts from the claim. A procedure starts from the input.
            RuleStep::Offset { from, to, delta } => match Term::from_small_integer(-delta) {
                Some(addend) => Ok(Task::Compute(
                    Function::Add,
                    [*to, addend, *from].map(|term| first_variable.with_term(term)),
                    self.span,
                )),
                None => self.reject("counts over time steps"),
            },
        };
        Ok((rule.steps.iter().map(make_task).collect::<BuildResult<_>>()?, first_variable))
    }

    /// The block that inserts the claims of each instance of `rule`. `None` if it never has an instance.
    fn build_rule_block(
        &mut self,
        instance: usize,
        stage: StageId,
        rule: &'p StageRule,
        policy: ConflictPolicy,
    ) -> BuildResult<Option<Block>> {
        let mut scope = Scope::default();
        scope.statement = Some(rule.span).filter(|&span| span != PackedSpan::NONE);
        self.span = scope.statement.unwrap_or(self.span);
        let (conditions, first_variable) = self.make_condition_tasks(rule, &mut scope)?;
        let subject_variables = Vec::from_iter(
            (0..self.get_slot_info(stage, rule.claims[0].slot).planned_subject_length())
                .map(Term::from_variable_index),
        );

        let subject = self.stage_instances[instance].subject.clone();
        let parts =
            rule.external_claims.iter().map(|part| (part.stage, &part.subject[..], &part.claims));
        let mut claims = Vec::new();
        for (stage, claim_subject, stage_claims) in
            [(stage, &subject_variables[..], &rule.claims)].into_iter().chain(parts)
        {
            if claim_subject[..subject.len()] != subject_variables[..subject.len()] {
                return self.reject("makes claims about different subjects");
            }
            for claim in stage_claims {
                let slot_info = self.get_slot_info(stage, claim.slot);
                claims.push(PendingClaim {
                    slot_info,
                    is_positive: claim.is_positive,
                    value: slot_info.split_claim(claim_subject, claim.value, first_variable).1,
                });
            }
        }

        let subject_unifications =
            Vec::from_iter(subject_variables.iter().zip(subject).map(|(&variable, part)| {
                Task::Unify(first_variable.with_term(variable), scope.allocate_bound(part))
            }));
        let emit_claims = &mut |builder: &mut Self, scope| {
            builder.emit_claims(instance, &claims, (rule.hypothesis, rule.strength), policy, scope)
        };
        self.build_block(|builder| {
            builder.emit_trace_op(TraceOp::ClearNotes);
            builder.emit_tasks([subject_unifications, conditions].concat(), scope, emit_claims)
        })
    }

    fn emit_hard_rules(&mut self, instance: usize, stages: &[StageId]) -> BuildResult {
        let mut rules = Vec::new();
        for &id in stages {
            let stage = &self.program.stages[id];
            for slot_info in self.collect_slot_infos(&[id]) {
                if stage.is_derived && matches!(slot_info.declared_type, Some(Type::List(_))) {
                    return self.reject("adds to a decided list from a conclusion that is not declared with `decide`");
                }
                rules.extend(self.build_fact_block(instance, slot_info)?);
            }

            for rule in &stage.rules[..stage.hard_rule_count] {
                rules.extend(self.build_rule_block(
                    instance,
                    id,
                    rule,
                    ConflictPolicy::Contradict,
                )?);
            }
        }
        self.ops.extend((!rules.is_empty()).then(|| {
            index_rules(rules, &self.stage_instances[instance].collect_stores(), &self.procedure)
        }));
        Ok(())
    }

    /// The block that inserts the claims that ground facts make about the subject.
    fn build_fact_block(
        &mut self,
        instance: usize,
        slot_info: SlotInfo<'p>,
    ) -> BuildResult<Option<Block>> {
        let (slot, mut scope) = (slot_info.slot, Scope::default());
        let mut arguments = Vec::from_iter(
            self.stage_instances[instance]
                .subject
                .iter()
                .map(|part| scope.allocate_bound(part.clone())),
        );
        let value = (arguments.len() < slot.predicate.arity()).then(|| scope.allocate_variables(1));
        value
            .into_iter()
            .for_each(|value| arguments.insert(slot.value_position.unwrap_or(1), value));
        let tasks = vec![Task::Rows(RowSource::Facts(slot.predicate), arguments)];
        let claims = [PendingClaim { slot_info, is_positive: true, value }];
        let emit_claims = &mut |builder: &mut Self, scope| {
            builder.emit_claims(
                instance,
                &claims,
                (None, Strength::Fact),
                ConflictPolicy::Contradict,
                scope,
            )
        };
        self.build_block(|builder| {
            builder.emit_trace_op(TraceOp::ClearNotes);
            builder.emit_tasks(tasks, scope, emit_claims)
        })
    }

    fn emit_hypotheses(&mut self, instance: usize, stages: &[StageId]) -> BuildResult {
        let (mut rules_by_rank, mut queues) = (
            Map::<u32, Vec<StageRules>>::default(),
            OrderedMap::<StageId, VecDeque<u32>>::default(),
        );
        for &stage in stages {
            for rules in self.priorities.stages[stage].chunk_by(|a, b| a.0 == b.0) {
                let stage_rules =
                    rules.iter().map(|rule| &self.program.stages[stage].rules[rule.1]).collect();
                rules_by_rank.entry(rules[0].0).or_default().push((stage, stage_rules));
                queues.entry(stage).or_default().push_back(rules[0].0);
            }
        }
        // If the hard rules have decided every required predicate, the other rules are skipped.
        if let Some(tests) = self.build_decided_tests(instance, None) {
            self.emit_require(Condition::Any([tests, vec![Op::Succeed]].concat()), false);
        }
        let (mut rules, is_repeated) = (Vec::new(), self.is_monotonic_recursion(stages));
        if is_repeated {
            for slot_info in self.collect_slot_infos(stages) {
                let value_type = slot_info
                    .declared_type
                    .map_or(Type::Integer, |list_type| list_type.item_type().clone());
                let declaration =
                    Store { value_type, is_multi_valued: slot_info.declared_type.is_some() };
                self.get_or_allocate_claim_store(
                    instance,
                    slot_info.predicate(),
                    (true, Strength::Fact),
                    declaration,
                );
            }
        }
        loop {
            self.charge_steps(queues.len())?;
            self.stage_instances[instance].unfinished_stages =
                queues.keys().copied().filter(|_| !is_repeated).collect();
            let Some((rank, is_out_of_order)) = select_next_rank(&rules_by_rank, &queues) else {
                break;
            };
            let hypothesis_rules = rules_by_rank.remove(&rank).unwrap_or_default();
            for (stage, _) in &hypothesis_rules {
                let queue = &mut queues[stage];
                queue
                    .remove(queue.iter().position(|&queued_rank| queued_rank == rank).unwrap_or(0));
            }
            queues.retain(|_, queue| !queue.is_empty());

            self.emit_hypothesis(
                instance,
                hypothesis_rules,
                if is_out_of_order && !is_repeated {
                    ConflictPolicy::OutOfOrder
                } else {
                    ConflictPolicy::Skip
                },
                &mut rules,
            )?;
        }
        if !rules.is_empty() {
            let stores = self.stage_instances[instance].collect_stores();
            let op = index_rules(rules, &stores, &self.procedure);
            self.ops.push(if is_repeated { Op::Repeat(stores, vec![op]) } else { op });
        }
        Ok(())
    }

    /// Whether the rules of `stages` read each other, never conflict, and can make only finitely many claims, as
    /// `A in o.flags => B in o.flags` does. They are then repeated until they add nothing.
    fn is_monotonic_recursion(&self, stages: &[StageId]) -> bool {
        let is_conflict_free = |slot_info: &SlotInfo| {
            let is_list_or_flag = slot_info.declared_type.is_some()
                || slot_info.subject_length() == slot_info.predicate().arity();
            is_list_or_flag
                && !slot_info.is_exclusive()
                && slot_info.constraints.implications.is_empty()
        };
        let is_finite = |slot_info: &SlotInfo| {
            let mut claims =
                self.program.stages[slot_info.stage].rules.iter().flat_map(|rule| &rule.claims);
            !slot_info.is_computed_list() && claims.all(|claim| !claim.value.has_tag(Tag::Variable))
                || slot_info
                    .declared_type
                    .is_some_and(|list_type| list_type.item_type().choices().is_some())
        };
        let mut rules = stages.iter().flat_map(|&stage| &self.program.stages[stage].rules);
        let reads_group =
            |step: &RuleStep| matches!(step, RuleStep::Read(stage, ..) if stages.contains(stage));
        self.collect_slot_infos(stages)
            .iter()
            .all(|slot_info| is_conflict_free(slot_info) && is_finite(slot_info))
            && rules.clone().flat_map(|rule| &rule.claims).all(|claim| claim.is_positive)
            && rules.any(|rule| rule.steps.iter().any(reads_group))
    }

    fn emit_hypothesis(
        &mut self,
        instance: usize,
        mut rules_by_stage: Vec<StageRules<'p>>,
        policy: ConflictPolicy,
        blocks: &mut Vec<Block>,
    ) -> BuildResult {
        // A rule also makes its claims in the other stages where they can conflict, so those need no separate code.
        sort_by_key(&mut rules_by_stage, |(_, rules)| {
            std::cmp::Reverse(rules[0].external_claims.len())
        });
        let mut covered = Set::default();
        for (stage, rules) in rules_by_stage {
            if !covered.insert(stage) {
                continue;
            }
            covered.extend(rules[0].external_claims.iter().map(|part| part.stage));
            if matches!(policy, ConflictPolicy::OutOfOrder) || !self.may_tie(stage, rules[0]) {
                for rule in rules {
                    blocks.extend(self.build_rule_block(instance, stage, rule, policy)?);
                }
                continue;
            }
            let has_inserted = self.allocate_store(Type::Integer, false);
            let (copies, mut alternatives) = (self.copy_claim_stores(instance), Vec::new());
            for rule in rules {
                alternatives.extend(self.build_rule_block(
                    instance,
                    stage,
                    rule,
                    ConflictPolicy::SkipUnlessTied(has_inserted),
                )?);
            }
            let Some(mut block) = self.build_block(|builder| {
                builder.emit_alternatives(alternatives);
                Ok(())
            })?
            else {
                continue;
            };
            let is_insertion = |op: &Op| matches!(op, Op::Set(store, _) if *store == has_inserted);
            if let Some(index) = block.iter().position(is_insertion) {
                // The claims are in no loop or alternative, so there is no second instance to tie with.
                let is_tie_test = |op: &Op| matches!(op, Op::Try(test) if matches!(test[..], [Op::Require(Condition::IsSet(store), _), ..] if store == has_inserted));
                block.remove(index);
                // The list of rules ends once its only decision has a value, so that is still empty here.
                let empty_store = match self.stage_instances[instance].required_slots[..] {
                    [only] if only.is_single_valued() => {
                        self.stage_instances[instance].get_value_store(only.predicate())
                    }
                    _ => None,
                };
                let is_conflict_test = |op: &Op| matches!(op, Op::Require(Condition::IsEmptyOrEquals(store, _), true) if Some(*store) == empty_store);
                block.retain(|op| !is_tie_test(op) && !is_conflict_test(op));
            } else {
                // The leading conditions stay at the start of the block, where `index_rules` can find them.
                let rest = block.split_off(get_leading_conditions(&block).len());
                block
                    .extend(copies.into_iter().chain([Op::InitStore(has_inserted), Op::Try(rest)]));
            }
            if let Some(tests) = self.build_decided_tests(instance, None) {
                block.extend(tests);
                block.push(Op::BreakRules);
            }
            blocks.push(block);
        }
        Ok(())
    }

    /// Sets the earlier stores of `instance`, and returns the code that fills them.
    fn copy_claim_stores(&mut self, instance: usize) -> Block {
        let (mut copies, stage_instance) = (Block::new(), &mut self.stage_instances[instance]);
        let mut copy_store = |store: StoreId| {
            self.procedure.stores.push(self.procedure.stores[store].clone());
            let copy = StoreId::new(self.procedure.stores.len() - 1);
            copies.push(make_trace_op(TraceOp::Copy(copy, store)));
            copy
        };
        let claim_stores = stage_instance.claim_stores.iter().filter(|_| self.is_traced);
        stage_instance.earlier_stores = claim_stores
            .map(|(&predicate, stores)| (predicate, stores.map_stores(&mut copy_store)))
            .collect();
        copies
    }

    /// Whether two instances of `rule` could conflict with each other.
    fn may_tie(&self, stage: StageId, rule: &StageRule) -> bool {
        let mut claims = Vec::new();
        for claim in &rule.claims {
            claims.push((stage, claim));
        }
        for part in &rule.external_claims {
            for claim in &part.claims {
                claims.push((part.stage, claim));
            }
        }
        claims.iter().any(|&(stage, claim)| {
            let slot_info = self.get_slot_info(stage, claim.slot);
            let has_opposite = claims.iter().any(|other| {
                (other.0, other.1.slot) == (stage, claim.slot)
                    && other.1.is_positive != claim.is_positive
            });
            let may_conflict = has_opposite
                || claim.is_positive
                    && (slot_info.is_exclusive() || !slot_info.constraints.implications.is_empty());
            may_conflict && (claim.value.has_tag(Tag::Variable) || slot_info.is_computed_list())
        })
    }

    /// The tests that every required predicate has its single value, so that no later rule can matter. The claims in
    /// `inserted` need no test. `None` if the tests could never pass here.
    pub(super) fn build_decided_tests(
        &self,
        instance: usize,
        inserted: Option<&[PendingClaim]>,
    ) -> Option<Block> {
        let mut tests = Block::new();
        for slot_info in &self.stage_instances[instance].required_slots {
            let store = self.stage_instances[instance]
                .get_value_store(slot_info.predicate())
                .filter(|_| slot_info.is_single_valued())?;
            let is_inserted = inserted.unwrap_or_default().iter().any(|claim| {
                claim.slot_info.predicate() == slot_info.predicate() && claim.is_positive
            });

            tests.extend((!is_inserted).then_some(Op::Require(Condition::IsSet(store), true)));
        }
        Some(tests)
    }
}

/// The rank of the hypothesis to emit next, and whether that is out of order in one of its stages.
///
/// Prefers the best hypothesis that is next in all its stages and reads no unfinished stage. If there is none, one
/// that makes claims in two stages may be blocking a stage that a better rule reads. It is emitted out of order,
/// and falls back on the inputs that it applies to.
fn select_next_rank(
    rules_by_rank: &Map<u32, Vec<StageRules>>,
    queues: &OrderedMap<StageId, VecDeque<u32>>,
) -> Option<(u32, bool)> {
    let is_next_in_all_stages = |rank: &u32| {
        rules_by_rank[rank].iter().all(|(stage, _)| queues[stage].front() == Some(rank))
    };
    let reads_unfinished_stage = |rule: &&StageRule| {
        rule.steps
            .iter()
            .any(|step| matches!(step, RuleStep::Read(stage, ..) if queues.contains_key(stage)))
    };
    let has_finished_inputs = |rank: &u32| {
        !rules_by_rank[rank].iter().any(|(_, rules)| rules.iter().any(reads_unfinished_stage))
    };
    let heads = || queues.values().filter_map(|queue| queue.front().copied());
    let ready_ranks = || heads().filter(has_finished_inputs);
    let rank = ready_ranks()
        .filter(is_next_in_all_stages)
        .min()
        .or_else(|| ready_ranks().min())
        .or_else(|| heads().min())?;
    Some((rank, !is_next_in_all_stages(&rank)))
}
