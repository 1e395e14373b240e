//! Emits the code that settles one decision, and the code that reads it.

use super::tasks::{Outcome, Task};
use optacc_runtime::procedure::{
    Block, Condition, Expr, FiringSource, LoopSource, Op, Provenance, StoreId, TraceOp,
};
use optacc_runtime::{Test, Type};

use super::scope::{Binding, Scope, ScopedTerm, TypedExpr};
use super::slot_info::SlotInfo;
use super::{BuildResult, Builder, Unsupported};
use crate::program::{Field, Plan, Strength};
use crate::term::{Functor, PackedSpan, Term};

impl<'p> Builder<'_, 'p> {
    /// Emits the code that decides `field` about `subject`. Returns the stores of its values and of a concluded `IDK`.
    pub(super) fn emit_decision(
        &mut self,
        field: &Field,
        subject: TypedExpr,
    ) -> BuildResult<[Option<StoreId>; 2]> {
        let Some(predicate) = self.source.terms().shared().find_functor(&field.name, 2) else {
            return Ok([None; 2]);
        };
        match self.program.get_predicate(predicate).plan {
            Plan::Horn => Ok([Some(self.emit_horn_field(predicate, field, subject)?), None]),
            Plan::Decision(stage, _) => {
                let instance = self.get_or_emit_instance(stage, vec![subject], predicate)?;
                if self.active_instances.contains(&instance) {
                    return self.reject(
                        "reads a decision as a whole, and shares a rule or a fact with it",
                    );
                }
                let claim_stores = self.stage_instances[instance].claim_stores.get(&predicate);
                Ok([
                    self.stage_instances[instance].get_value_store(predicate),
                    claim_stores.and_then(|stores| stores.abstention),
                ])
            }
            Plan::General(fallback_reason) => Err(Unsupported {
                span: fallback_reason.span,
                reason: "needs the general reasoner",
            }),
        }
    }

    /// Binds `result` to the value of the decision whose `atom` is `field(subject, _)`.
    pub(super) fn emit_settled_read(
        &mut self,
        atom: ScopedTerm,
        result: ScopedTerm,
        scope: &mut Scope,
    ) -> BuildResult<Outcome<'p>> {
        let (program, terms) = (self.program, self.source.terms());
        let subject =
            self.resolve_value(atom.with_term(terms.get_arguments(atom.term)[0]), scope)?;
        let Some(field) = program.schema.find_decision(terms.get_name(atom.term.functor())) else {
            return Ok(Outcome::Fails);
        };
        self.settled_read_count += 1;
        let [store, _] = self.emit_decision(field, subject.clone())?;
        self.note_decision(field, &subject, store, true);
        let binding = match (store, field.is_list()) {
            (Some(store), true) => Binding::Store(store),
            (None, true) => Binding::Term(atom.with_term(Term::NIL)),
            (Some(store), false) => {
                self.emit_require(Condition::IsSet(store), true);
                Binding::Value(TypedExpr {
                    expr: Expr::Stored(store),
                    value_type: self.procedure.stores[store].value_type.clone(),
                })
            }
            (None, false) => return Ok(Outcome::Fails),
        };
        let value = scope.allocate_variables(1);
        scope.bind_variable(value.base, binding);
        Ok(Outcome::Subtasks(vec![Task::Unify(result, value)]))
    }

    pub(super) fn emit_decision_read(
        &mut self,
        slot_info: SlotInfo<'p>,
        subject: &[ScopedTerm],
        value: Option<ScopedTerm>,
        is_positive: bool,
        scope: &mut Scope,
    ) -> BuildResult<Outcome<'p>> {
        let subject = subject
            .iter()
            .map(|&part| self.resolve_value(part, scope))
            .collect::<BuildResult<Vec<_>>>()?;
        if !is_positive && !slot_info.constraints.implications.is_empty() {
            return self.reject(
                "tests the negation of a conclusion that a fact links to other conclusions",
            );
        }
        let instance =
            self.get_or_emit_instance(slot_info.stage, subject.clone(), slot_info.predicate())?;
        let store = |is_positive| {
            self.stage_instances[instance]
                .claim_stores
                .get(&slot_info.predicate())
                .and_then(|claim_stores| claim_stores.get_store(is_positive, Strength::Fact))
        };
        let (positive_store, negative_store) = (store(true), store(false));
        if self.stage_instances[instance].unfinished_stages.contains(&slot_info.stage) {
            // The stage's later rules could still matter, unless the predicate already has its single value.
            let is_unset_test = positive_store
                .filter(|_| slot_info.is_single_valued())
                .map(|positive_store| Op::Require(Condition::IsSet(positive_store), false));
            let mut block = Block::from_iter(is_unset_test);
            block.push(
                self.make_prover_fallback("reads a decision that depends on its own conclusion"),
            );
            self.ops.push(Op::Try(block));
        }
        let declaration = slot_info.declared_type.and(
            self.program.schema.find_decision(self.source.terms().get_name(slot_info.predicate())),
        );
        if let (Some(field), [subject]) = (declaration, &subject[..]) {
            self.note_decision(field, subject, positive_store, false);
        }
        let is_function = slot_info.constraints.exclusive == Some(Strength::Fact);
        let (value, other) =
            (value.unwrap_or_else(|| scope.allocate_variables(1)), scope.allocate_variables(1));
        let has_other_value = |positive_store| {
            Task::All(vec![
                Task::Stored(positive_store, other),
                Task::Test(Test::Differ, other, value),
            ])
        };
        let store = if is_positive { positive_store } else { negative_store };
        let mut alternatives = Vec::from_iter(store.map(|store| Task::Stored(store, value)));
        alternatives
            .extend(positive_store.filter(|_| !is_positive && is_function).map(has_other_value));
        Ok(Outcome::Branches(alternatives))
    }

    pub(super) fn emit_store_read(
        &mut self,
        store: StoreId,
        value: ScopedTerm,
        scope: &mut Scope,
    ) -> Outcome<'p> {
        let (value_type, local) =
            (self.procedure.stores[store].value_type.clone(), self.allocate_local());
        let is_multi_valued = self.procedure.stores[store].is_multi_valued;
        let expr = if is_multi_valued { Expr::Local(local) } else { Expr::Stored(store) };
        scope.reads.push((store, expr.clone()));
        let tasks = vec![Task::Unify(value, scope.allocate_bound(TypedExpr { expr, value_type }))];
        if is_multi_valued {
            return Outcome::Loops(vec![local], LoopSource::Values(store), tasks);
        }
        self.emit_require(Condition::IsSet(store), true);
        Outcome::Subtasks(tasks)
    }

    /// In a traced procedure, reads a decision that only hard rules conclude through a store, which records those rules.
    /// `None` if the call is to be inlined instead.
    pub(super) fn emit_traced_horn_read(
        &mut self,
        predicate: Functor,
        arguments: &[ScopedTerm],
        scope: &mut Scope,
    ) -> BuildResult<Option<Outcome<'p>>> {
        let (program, &[subject, value], true) =
            (self.program, arguments, self.is_traced && !scope.is_check)
        else {
            return Ok(None);
        };
        let field = program.schema.find_decision(self.source.terms().get_name(predicate));
        let Some((field, subject)) = field.zip(scope.resolve_record(subject)) else {
            return Ok(None);
        };
        let store = self.emit_horn_field(predicate, field, subject.clone())?;
        self.note_decision(field, &subject, Some(store), false);
        Ok(Some(Outcome::Subtasks(vec![Task::Stored(store, value)])))
    }

    /// Emits the code for a decided `field` that only hard rules conclude, and returns the store with its values.
    pub(super) fn emit_horn_field(
        &mut self,
        predicate: Functor,
        field: &Field,
        subject: TypedExpr,
    ) -> BuildResult<StoreId> {
        let is_multi_valued = matches!(field.value_type, Type::List(_));
        let (store, mut scope) = (
            self.allocate_store(field.value_type.item_type().clone(), is_multi_valued),
            Scope::default(),
        );
        let path = self.make_subject_path(std::slice::from_ref(&subject));
        let (subject, value) = (scope.allocate_bound(subject), scope.allocate_variables(1));
        let emit_insert = &mut |builder: &mut Self, scope: Scope| {
            let Some(value) =
                builder.resolve_value(value, &scope)?.convert_to(field.value_type.item_type())
            else {
                return builder.reject("concludes a record, or values of different types");
            };
            let span = scope.statement.unwrap_or(PackedSpan::NONE);
            if !is_multi_valued {
                let has_other_value =
                    Op::Require(Condition::IsEmptyOrEquals(store, value.clone()), false);
                builder.ops.push(Op::Try(vec![has_other_value, builder.make_contradiction(span)]));
            }
            let value_type = Some(field.value_type.item_type().clone());
            let source = builder.intern_rule(span).map(|rule| {
                Box::new(FiringSource {
                    rule,
                    subject: path.clone(),
                    value_type,
                    is_declared: true,
                })
            });
            builder.ops.push(Op::Insert(
                store,
                value,
                Provenance { source, ..Provenance::default() },
            ));
            Ok(())
        };
        self.ops.push(Op::InitStore(store));
        let block = self.build_block(|builder| {
            builder.emit_trace_op(TraceOp::ClearNotes);
            let alternatives =
                builder.list_alternatives(predicate, vec![subject, value], &scope)?;
            builder.emit_tasks(vec![Task::Any(alternatives)], scope, emit_insert)
        })?;
        let block = block.map(|block| self.isolate_notes(block));
        self.ops.extend(block.map(Op::Try));
        self.ops.extend(is_multi_valued.then_some(Op::Sort(store)));
        Ok(store)
    }
}
