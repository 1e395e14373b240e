//! Emits the code that inserts a rule's claims unless they conflict.

use super::tasks::Task;
use optacc_runtime::procedure::{
    Block, Condition, Expr, FiringSource, Op, Provenance, Store, StoreId,
};
use optacc_runtime::{Test, Type};

use super::failures::make_joint_test;
use super::scope::{Binding, Scope, ScopedTerm, TypedExpr};
use super::slot_info::SlotInfo;
use super::{BuildResult, Builder};
use crate::program::{HypothesisId, Strength};
use crate::term::{Functor, FunctorKind, PackedSpan, Tag, Term};

/// The stores of one predicate, for one subject. Each is allocated when a rule first needs it.
pub struct ClaimStores {
    value_type: Type,
    /// Indexed by polarity (1 for positive claims), then by strength.
    stores: [[Option<StoreId>; 2]; 2],
    /// It has a value if `IDK` has been concluded.
    pub abstention: Option<StoreId>,
}

/// A claim that a predicate has, or does not have, a value. A predicate such as `Big(o)` takes no value.
pub struct PendingClaim<'p> {
    pub slot_info: SlotInfo<'p>,
    pub is_positive: bool,
    pub value: Option<ScopedTerm>,
}

/// A claim, and the value that it adds to a store.
struct PreparedClaim<'c, 'p> {
    claim: &'c PendingClaim<'p>,
    store: StoreId,
    /// `None` for `IDK`.
    value: Option<Expr>,
}

/// What happens to claims that conflict with earlier claims.
#[derive(Clone, Copy)]
pub enum ConflictPolicy {
    /// For hard rules: the input is contradictory.
    Contradict,
    /// The claims are skipped.
    Skip,
    /// The claims are skipped, unless this store shows that another instance of the rule has been inserted.
    /// That is a tie, unless the claims also conflict with those of an earlier rule.
    SkipUnlessTied(StoreId),
    /// For a rule emitted before better rules: conflicting claims are skipped, and any others cause a fallback.
    OutOfOrder,
}

impl ClaimStores {
    pub fn new(value_type: Type) -> Self {
        Self { value_type, stores: Default::default(), abstention: None }
    }

    /// The inverse of [`ClaimStores::list_fact_stores`].
    pub fn from_facts(
        value_type: Type,
        [negative, positive, abstention]: [Option<StoreId>; 3],
    ) -> Self {
        Self { value_type, stores: [[None, negative], [None, positive]], abstention }
    }

    /// The stores of the negative claims, the positive claims and a concluded `IDK`.
    pub fn list_fact_stores(&self) -> [Option<StoreId>; 3] {
        [
            self.get_store(false, Strength::Fact),
            self.get_store(true, Strength::Fact),
            self.abstention,
        ]
    }

    pub fn map_stores(&self, mut map: impl FnMut(StoreId) -> StoreId) -> Self {
        let stores = self.stores.map(|by_strength| by_strength.map(|store| store.map(&mut map)));
        Self { value_type: self.value_type.clone(), stores, abstention: self.abstention.map(map) }
    }

    pub fn get_store(&self, is_positive: bool, strength: Strength) -> Option<StoreId> {
        self.stores[usize::from(is_positive)][strength as usize]
    }

    /// The stores of the positive claims, or of the negative ones.
    pub fn iter_stores(&self, is_positive: bool) -> impl Iterator<Item = StoreId> {
        self.stores[usize::from(is_positive)].into_iter().flatten()
    }
}

impl<'p> Builder<'_, 'p> {
    pub(super) fn emit_claims(
        &mut self,
        instance: usize,
        claims: &[PendingClaim<'p>],
        (hypothesis, strength): (Option<HypothesisId>, Strength),
        policy: ConflictPolicy,
        scope: Scope,
    ) -> BuildResult {
        let mut prepared = Vec::new();
        for claim in claims {
            prepared.extend(self.prepare_claim(instance, claim, strength, &scope)?);
        }
        let (span, is_skipped) =
            (scope.statement.unwrap_or(PackedSpan::NONE), matches!(policy, ConflictPolicy::Skip));
        let Some(tests) =
            self.build_conflict_tests(instance, claims, &prepared, is_skipped, scope.clone())?
        else {
            self.ops.extend(
                matches!(policy, ConflictPolicy::Contradict).then(|| self.make_contradiction(span)),
            );
            return Ok(());
        };
        match policy {
            ConflictPolicy::Contradict if tests.is_empty() => {}
            ConflictPolicy::Contradict => self
                .ops
                .push(Op::Try(vec![make_joint_test(tests, false), self.make_contradiction(span)])),
            ConflictPolicy::Skip => self.ops.extend(tests),
            ConflictPolicy::OutOfOrder => {
                let fallback = self.make_prover_fallback(
                    "has conclusions in two stages, one of which a better rule reads",
                );
                self.ops.extend(tests.into_iter().chain([fallback]));
                return Ok(());
            }
            ConflictPolicy::SkipUnlessTied(has_inserted) => {
                let (mut block, ()) = self.capture_block(|builder| {
                    builder.emit_tie(instance, claims, &prepared, &scope)
                })?;
                block.splice(
                    ..0,
                    [
                        Op::Require(Condition::IsSet(has_inserted), true),
                        make_joint_test(tests.clone(), false),
                    ],
                );
                self.ops.push(Op::Try(block));
                self.ops.extend(tests);
                self.ops.push(Op::Set(has_inserted, Expr::from_integer(0)));
            }
        }
        for PreparedClaim { claim, store, value } in prepared {
            let source = self.intern_rule(span).map(|rule| {
                let gives_value = claim.is_positive && claim.value.is_some() && value.is_some();
                Box::new(FiringSource {
                    rule,
                    subject: self.make_subject_path(&self.stage_instances[instance].subject),
                    value_type: gives_value
                        .then(|| self.procedure.stores[store].value_type.clone()),
                    is_declared: claim.is_positive && claim.slot_info.declared_type.is_some(),
                })
            });
            let provenance = Provenance {
                hypothesis: hypothesis.map(|id| id.index() as u32),
                reads: scope.reads.clone(),
                source,
            };
            self.ops.push(Op::Insert(store, value.unwrap_or(Expr::from_integer(0)), provenance));
        }
        if is_skipped
            && claims.iter().any(|claim| claim.is_positive)
            && let Some(tests) = self.build_decided_tests(instance, Some(claims))
        {
            self.ops.extend(tests);
            self.ops.push(Op::BreakRules);
        }
        Ok(())
    }

    /// The tests that `claims` are consistent with each other and with the stores. `None` if they never are.
    /// If the rules `stop_early`, they stop once every required predicate has its value.
    fn build_conflict_tests(
        &mut self,
        instance: usize,
        claims: &[PendingClaim<'p>],
        prepared: &[PreparedClaim],
        stop_early: bool,
        mut scope: Scope,
    ) -> BuildResult<Option<Block>> {
        let empty_predicate = match self.stage_instances[instance].required_slots[..] {
            [only] if only.is_single_valued() && stop_early => Some(only.predicate()),
            _ => None,
        };
        let violation = self.make_violation_task(instance, claims, &mut scope);
        let (mut tests, can_be_consistent) =
            self.capture_block(|builder| builder.emit_exists(vec![violation], false, &scope))?;
        for (index, PreparedClaim { claim, value, .. }) in prepared.iter().enumerate() {
            let (predicate, is_exclusive) =
                (claim.slot_info.predicate(), claim.is_positive && claim.slot_info.is_exclusive());
            let claim_stores = self.stage_instances[instance].claim_stores.get(&predicate);
            let get_store = |is_positive, strength| claim_stores?.get_store(is_positive, strength);
            for strength in [Strength::Constraint, Strength::Fact] {
                let is_known_empty =
                    strength == Strength::Fact && empty_predicate == Some(predicate);
                tests.extend(
                    get_store(true, strength).filter(|_| is_exclusive && !is_known_empty).map(
                        |store| match value {
                            Some(value) => {
                                Op::Require(Condition::IsEmptyOrEquals(store, value.clone()), true)
                            }
                            None => Op::Require(Condition::IsSet(store), false),
                        },
                    ),
                );
                let opposite = get_store(!claim.is_positive, strength).zip(value.clone());
                tests.extend(
                    opposite.map(|(store, value)| {
                        Op::Require(Condition::Contains(store, value), false)
                    }),
                );
            }
            let abstention = claim_stores
                .and_then(|stores| stores.abstention)
                .filter(|_| is_exclusive && value.is_some());
            tests.extend(abstention.map(|store| Op::Require(Condition::IsSet(store), false)));
            for earlier in prepared[..index]
                .iter()
                .filter(|earlier| earlier.claim.slot_info.predicate() == predicate)
            {
                let (Some(earlier_value), Some(value)) = (earlier.value.clone(), value.clone())
                else {
                    return self.reject("concludes `IDK` and something else about one decision");
                };
                let (must_differ, differ) = (
                    earlier.claim.is_positive != claim.is_positive,
                    Condition::Compare(Test::Differ, [earlier_value, value]),
                );
                tests.extend(
                    (must_differ || is_exclusive).then_some(Op::Require(differ, must_differ)),
                );
            }
        }
        Ok(can_be_consistent.then_some(tests))
    }

    /// Emits the code for `claims` that conflict with the stores, after another instance of their rule was inserted.
    fn emit_tie(
        &mut self,
        instance: usize,
        claims: &[PendingClaim<'p>],
        prepared: &[PreparedClaim],
        scope: &Scope,
    ) -> BuildResult {
        if !self.is_traced {
            self.ops.push(Op::Fallback);
            return Ok(());
        }
        self.stage_instances[instance].swap_earlier_stores();
        let earlier_tests =
            self.build_conflict_tests(instance, claims, prepared, false, scope.clone());
        self.stage_instances[instance].swap_earlier_stores();
        self.ops.extend(earlier_tests?.unwrap_or_default());
        let subject = self.make_subject_path(&self.stage_instances[instance].subject);
        let make_tie = |builder: &Self, claim: &PendingClaim, values| {
            let path = subject
                .clone()
                .with_field(builder.source.terms().get_name(claim.slot_info.predicate()));
            builder.make_tie(scope.statement.unwrap_or(PackedSpan::NONE), path, values)
        };
        let is_declared =
            |claim: &PendingClaim| claim.is_positive && claim.slot_info.declared_type.is_some();
        for PreparedClaim { claim, store, value } in prepared {
            if let Some(value) =
                value.clone().filter(|_| is_declared(claim) && claim.slot_info.is_exclusive())
            {
                let values = [Expr::Stored(*store), value.clone()].map(|expr| TypedExpr {
                    expr,
                    value_type: self.procedure.stores[*store].value_type.clone(),
                });
                self.ops.push(Op::Try(vec![
                    Op::Require(Condition::IsEmptyOrEquals(*store, value), false),
                    make_tie(self, claim, Some(values)),
                ]));
            }
        }
        let is_bound = |claim: &PendingClaim| {
            self.source.terms().get_kind(claim.slot_info.predicate()) == FunctorKind::Auxiliary
        };
        let last = match claims.iter().find(|claim| is_declared(claim)) {
            Some(claim) => make_tie(self, claim, None),
            // Bounds never conflict with each other.
            None if claims.iter().all(is_bound) => return Ok(()),
            None => self.make_prover_fallback(
                "may tie with itself on a conclusion that is not declared with `decide`",
            ),
        };
        self.ops.push(last);
        Ok(())
    }

    /// The task that holds if `claims`, with the earlier claims, satisfy all the conditions of an implication.
    /// The claims then conflict.
    fn make_violation_task(
        &self,
        instance: usize,
        claims: &[PendingClaim<'p>],
        scope: &mut Scope,
    ) -> Task<'p> {
        let (instance, mut alternatives) = (&self.stage_instances[instance], Vec::new());
        let positive_claims = || claims.iter().filter(|claim| claim.is_positive);
        for (claim, implication) in positive_claims().flat_map(|claim| {
            claim
                .slot_info
                .constraints
                .implications
                .iter()
                .map(move |implication| (claim, implication))
        }) {
            for new_claim_index in (0..implication.conditions.len())
                .filter(|&index| implication.conditions[index].0 == claim.slot_info.id)
            {
                let (first_variable, mut tasks) =
                    (scope.allocate_variables(implication.conditions.len()), Vec::new());
                let mut arguments = Vec::from_iter(
                    instance.subject.iter().map(|part| scope.allocate_bound(part.clone())),
                );
                for (index, &(slot, expected)) in implication.conditions.iter().enumerate() {
                    let slot_info = self.get_slot_info(claim.slot_info.stage, slot);
                    let (variable, is_wildcard) = (
                        first_variable.with_term(Term::from_variable_index(index)),
                        expected.has_tag(Tag::Variable),
                    );
                    let value = if is_wildcard || slot_info.slot.value_position.is_none() {
                        variable
                    } else {
                        first_variable.with_term(expected)
                    };
                    let match_claim = |other: &PendingClaim| {
                        Task::All(Vec::from_iter(
                            other.value.map(|other| Task::Unify(value, other)),
                        ))
                    };
                    tasks.push(if index == new_claim_index {
                        match_claim(claim)
                    } else {
                        let mut matches = Vec::new();
                        if let Some(claim_stores) =
                            instance.claim_stores.get(&slot_info.predicate())
                        {
                            for store in claim_stores.iter_stores(true) {
                                matches.push(Task::Stored(store, value));
                            }
                        }
                        for other in positive_claims() {
                            if other.slot_info.predicate() == slot_info.predicate() {
                                matches.push(match_claim(other));
                            }
                        }
                        Task::Any(matches)
                    });
                    arguments.push(if is_wildcard {
                        variable
                    } else {
                        first_variable.with_term(expected)
                    });
                }
                arguments.push(first_variable.with_term(Term::NIL));
                tasks.extend(implication.guard.map(|guard| Task::Call(guard.auxiliary, arguments)));
                alternatives.push(Task::All(tasks));
            }
        }
        Task::Any(alternatives)
    }

    /// `None` if `claim` denies a value that the predicate can never have.
    fn prepare_claim<'c>(
        &mut self,
        instance: usize,
        claim: &'c PendingClaim<'p>,
        strength: Strength,
        scope: &Scope,
    ) -> BuildResult<Option<PreparedClaim<'c, 'p>>> {
        let (predicate, declared_type) =
            (claim.slot_info.predicate(), claim.slot_info.declared_type);
        let is_exclusive = claim.is_positive && claim.slot_info.is_exclusive();
        let is_abstention = |value| matches!(scope.resolve_term(value), Binding::Term(constant) if constant.term == Term::ABSTENTION);
        if let Some(declared_type) = declared_type.filter(|_| {
            is_exclusive && strength == Strength::Fact && !self.analysis.tests_abstentions
        }) && claim.value.is_some_and(is_abstention)
        {
            let existing_store = self.stage_instances[instance]
                .claim_stores
                .get(&predicate)
                .and_then(|stores| stores.abstention);
            let store = existing_store.unwrap_or_else(|| self.allocate_store(Type::Integer, false));
            let claim_stores = self.stage_instances[instance].claim_stores.entry(predicate);
            claim_stores.or_insert_with(|| ClaimStores::new(declared_type.clone())).abstention =
                Some(store);
            return Ok(Some(PreparedClaim { claim, store, value: None }));
        }
        let value = claim
            .value
            .map_or(Ok(TypedExpr::from_integer_expr(Expr::from_integer(0))), |value| {
                self.resolve_value(value, scope)
            })?;
        let value_type = match self.stage_instances[instance].claim_stores.get(&predicate) {
            Some(claim_stores) => claim_stores.value_type.clone(),
            None if claim.value.is_none() => Type::Integer,
            None => declared_type.map_or_else(
                || value.value_type.widest_type(),
                |value_type| value_type.item_type().clone(),
            ),
        };
        let Some(value) = value.convert_to(&value_type).filter(|_| !value.is_record()) else {
            let has_no_effect = !claim.is_positive && declared_type.is_some();
            return if has_no_effect {
                Ok(None)
            } else {
                self.reject("concludes a record, or values of different types")
            };
        };
        let store = self.get_or_allocate_claim_store(
            instance,
            predicate,
            (claim.is_positive, strength),
            Store { value_type, is_multi_valued: claim.value.is_some() && !is_exclusive },
        );
        Ok(Some(PreparedClaim { claim, store, value: Some(value) }))
    }

    pub(super) fn get_or_allocate_claim_store(
        &mut self,
        instance: usize,
        predicate: Functor,
        (is_positive, strength): (bool, Strength),
        declaration: Store,
    ) -> StoreId {
        let existing_store = self.stage_instances[instance]
            .claim_stores
            .get(&predicate)
            .and_then(|stores| stores.get_store(is_positive, strength));
        let store = existing_store.unwrap_or_else(|| {
            self.allocate_store(declaration.value_type.clone(), declaration.is_multi_valued)
        });
        let claim_stores = self.stage_instances[instance]
            .claim_stores
            .entry(predicate)
            .or_insert_with(|| ClaimStores::new(declaration.value_type));
        claim_stores.stores[usize::from(is_positive)][strength as usize] = Some(store);
        store
    }
}
