//! Emits the loops that iterate over lists and aggregate them.

use optacc_runtime::procedure::{
    Condition, Datum, Expr, LoopSource, NoteValue, Op, StoreId, Template, TraceOp,
};
use optacc_runtime::{Function, ReadKind, Type};

use super::failures::make_joint_test;
use super::notes::{make_note, make_trace_op};
use super::scope::{Binding, LazyComprehension, Scope, ScopedTerm, TypedExpr};
use super::tasks::{Outcome, Outputs, RowSource, Task, find_absence_test, find_in_conjunction};
use super::values::SharedValueKey;
use super::{BuildResult, Builder};
use crate::term::{Comprehension, Functor, PackedSpan, Term};

/// A value is compared sequentially with up to this many constants. More are put in a table.
const LINEAR_SEARCH_LIMIT: usize = 32;

/// One use of a comprehension.
struct ItemTasks<'p> {
    /// The tasks that enumerate the members that pass the filter.
    members: Vec<Task<'p>>,
    /// The tasks that compute `item` for a member.
    computations: Vec<Task<'p>>,
    item: ScopedTerm,
}

fn is_invariant_key((.., inputs): &SharedValueKey) -> bool {
    inputs.iter().all(|input| input.expr.is_invariant())
}

/// Whether `tasks` require a value of some aggregate of `list`.
fn is_aggregated(list: ScopedTerm, tasks: &[Task], scope: &Scope) -> bool {
    let find_aggregate = |task: &Task| match *task {
        Task::Compute(function, [operand, _, result], _)
            if (function == Function::Length || function.as_aggregate().is_some())
                && scope.is_same_unbound(operand, list) =>
        {
            Some(result)
        }
        _ => None,
    };
    find_in_conjunction(tasks, &find_aggregate)
        .is_some_and(|result| find_absence_test(result, tasks, scope).is_none())
}

impl<'p> Builder<'_, 'p> {
    pub(super) fn is_list(&self, term: ScopedTerm, scope: &Scope) -> bool {
        match scope.resolve_term(term) {
            Binding::Value(value) => matches!(value.value_type, Type::List(_)),
            Binding::Term(list) => list.term == Term::NIL || list.term.has_functor(Functor::CONS),
            Binding::Comprehension(_) | Binding::Store(_) => true,
            Binding::Unbound(_) => false,
        }
    }

    pub(super) fn emit_iteration(
        &mut self,
        item: ScopedTerm,
        list: ScopedTerm,
        scope: &mut Scope,
    ) -> BuildResult<Outcome<'p>> {
        Ok(match scope.resolve_term(list) {
            // A record is in one list only, so no search is needed to test that it is in this one.
            Binding::Value(list) if let Some(record) = scope.resolve_record(item) => {
                let holder = if let Expr::Local(local) = record.expr {
                    self.iterated_lists.get(&local).cloned()
                } else {
                    None
                };
                Outcome::from_bool(match holder {
                    Some((holder, _)) => self.emit_identity_test(&holder, &list.expr)?,
                    None => false,
                })
            }
            Binding::Value(list @ TypedExpr { value_type: Type::List(_), .. }) => {
                let (locals, member) = self.allocate_iteration(&list);
                Outcome::Loops(
                    locals,
                    LoopSource::Items(list.expr),
                    vec![Task::Unify(item, scope.allocate_bound(member))],
                )
            }
            Binding::Store(store) => self.make_store_loop(store, item, scope),
            Binding::Comprehension(comprehension) => {
                // A search stops at its first match, so compute the length to detect an error in a later item.
                self.emit_aggregate(Function::Length, list, PackedSpan::NONE, scope)?;
                let ItemTasks { members, computations, item: computed_item } =
                    self.make_item_tasks(comprehension, scope)?;
                // An item is the first value that its computations give, and a field of the input has only one.
                let may_have_several_values = |task: &Task| matches!(task, Task::Call(field, _) if !self.analysis.get_definitions(*field).is_empty());
                if computations.iter().any(may_have_several_values) {
                    return self.reject("searches a list whose items are given by rules");
                }
                Outcome::Subtasks(
                    [members, computations, vec![Task::Unify(item, computed_item)]].concat(),
                )
            }
            Binding::Term(list) => self.emit_literal_iteration(item, list, scope)?,
            _ => Outcome::Fails,
        })
    }

    /// Iterates over a list literal.
    fn emit_literal_iteration(
        &mut self,
        item: ScopedTerm,
        list: ScopedTerm,
        scope: &mut Scope,
    ) -> BuildResult<Outcome<'p>> {
        let terms = self.source.terms();
        let members = Vec::from_iter(terms.iter_items(list.term));
        let Some(constants) = members
            .iter()
            .map(|&member| TypedExpr::from_constant(member, terms))
            .collect::<Option<Vec<_>>>()
            .filter(|_| terms.is_ground(list.term))
        else {
            let tail = members.iter().fold(list.term, |rest, _| terms.get_arguments(rest)[1]);
            let mut alternatives = Vec::from_iter(
                members.iter().map(|&member| Task::Unify(item, list.with_term(member))),
            );
            alternatives
                .extend((tail != Term::NIL).then(|| Task::ListItem(item, list.with_term(tail))));
            return Ok(Outcome::Branches(alternatives));
        };
        match scope.resolve_term(item) {
            Binding::Value(value) if constants.len() <= LINEAR_SEARCH_LIMIT => {
                let constants = Vec::from_iter(constants.iter().filter_map(|constant| {
                    match constant.convert_to(&value.value_type)? {
                        Expr::Constant(constant) => Some(constant),
                        _ => None,
                    }
                }));
                if constants.is_empty() {
                    return Ok(Outcome::Fails);
                }
                self.emit_require(Condition::OneOf(value.expr, constants), true);
                Ok(Outcome::from_bool(true))
            }
            _ => self.emit_lookup(
                RowSource::List(list.term),
                &[item],
                Outputs::AllExcept(&|_| false),
                scope,
            ),
        }
    }

    /// Emits the test that the decided list in `store` equals the ground term `list`. Returns false if it never can.
    pub(super) fn emit_list_equality(&mut self, store: StoreId, list: Term) -> bool {
        let (terms, item_type) = (self.source.terms(), &self.procedure.stores[store].value_type);
        let items = terms.to_value(list).as_list();
        let constants = items.and_then(|items| {
            items.iter().map(|item| Datum::from_value(item, item_type)).collect::<Option<Vec<_>>>()
        });
        let is_ascending = |a: &Datum, b: &Datum| {
            a.to_ref().zip(b.to_ref()).is_some_and(|(a, b)| a.compare(b).is_lt())
        };
        let Some(constants) = constants.filter(|constants| constants.is_sorted_by(is_ascending))
        else {
            return false;
        };
        for constant in &constants {
            self.emit_require(Condition::Contains(store, Expr::Constant(constant.clone())), true);
        }
        let has_other_item = if constants.is_empty() {
            Condition::IsSet(store)
        } else {
            let item = self.allocate_local();
            let test = vec![
                Op::Require(Condition::OneOf(Expr::Local(item), constants), false),
                Op::Succeed,
            ];
            Condition::Any(vec![Op::For(vec![item], LoopSource::Values(store), test)])
        };
        self.emit_require(has_other_item, false);
        true
    }

    /// Allocates the variables of `comprehension`. Returns its definition, its first variable, and the task that binds its inputs.
    fn instantiate(
        &self,
        comprehension: LazyComprehension,
        scope: &mut Scope,
    ) -> (Comprehension, ScopedTerm, Task<'p>) {
        let terms = self.source.terms();
        let definition = terms.decode_comprehension(comprehension.comprehension_id);
        let rule =
            scope
                .allocate_variables(terms.count_variables(
                    definition.collect_parts().iter().chain([&definition.inputs]),
                ));
        let bind_inputs = Task::Unify(rule.with_term(definition.inputs), comprehension.inputs);
        (definition, rule, bind_inputs)
    }

    fn make_item_tasks(
        &self,
        comprehension: LazyComprehension,
        scope: &mut Scope,
    ) -> BuildResult<ItemTasks<'p>> {
        let (definition, rule, bind_inputs) = self.instantiate(comprehension, scope);
        let mut members = vec![bind_inputs];
        members.extend(definition.iteration.map(|[member, source]| {
            Task::ListItem(rule.with_term(member), rule.with_term(source))
        }));
        members.extend(self.make_key_tasks(&definition, rule)?);
        Ok(ItemTasks {
            members,
            computations: self.make_tasks(&definition.item.goals, rule),
            item: rule.with_term(definition.item.term),
        })
    }

    /// A comprehension has no value if one of its items has none.
    /// Only that is tested here; the rest is deferred to each use.
    pub(super) fn emit_comprehension(
        &mut self,
        comprehension: LazyComprehension,
        result: ScopedTerm,
        later_tasks: &[Task],
        scope: &mut Scope,
    ) -> BuildResult<Outcome<'p>> {
        if let (Comprehension { otherwise: Some(_), .. }, rule, bind_inputs) =
            self.instantiate(comprehension, scope)
        {
            return Ok(Outcome::Subtasks(vec![
                bind_inputs,
                Task::Conditional(comprehension.comprehension_id, result, rule),
            ]));
        }
        let ItemTasks { mut members, computations, .. } =
            self.make_item_tasks(comprehension, scope)?;
        let list = scope.allocate_variables(1);
        scope.bind_variable(list.base, Binding::Comprehension(comprehension));
        let mut tasks = vec![Task::Unify(result, list)];
        // In a fast procedure, the loop of an aggregate tests the items itself.
        if !self.may_lack_value(&computations)
            || !self.is_traced && is_aggregated(result, later_tasks, scope)
        {
            return Ok(Outcome::Subtasks(tasks));
        }
        let key =
            self.make_shared_key(Function::Collect, comprehension, scope).filter(is_invariant_key);
        members.extend(
            (self.is_traced && key.is_some())
                .then(|| Task::Trace(make_trace_op(TraceOp::ClearNotes))),
        );
        members.push(Task::Exists(computations, false));
        match key {
            Some(key) => self.emit_shared_item_test(key, members, scope)?,
            None => tasks.insert(0, Task::Exists(members, false)),
        }
        Ok(Outcome::Subtasks(tasks))
    }

    /// Whether the `computations` of an item may give it no value.
    fn may_lack_value(&self, computations: &[Task]) -> bool {
        let is_optional = |field: Functor| {
            let name = self.source.terms().get_name(field);
            self.schema.inputs.iter().any(|input| input.is_optional && input.name == name)
        };
        computations.iter().any(|task| match *task {
            Task::Compute(function, ..) => function.is_partial(),
            Task::Call(field, _) => !self.analysis.inputs.contains(&field) || is_optional(field),
            _ => true,
        })
    }

    /// Emits the test that `search` finds no item without a value. The search runs once for each input.
    fn emit_shared_item_test(
        &mut self,
        key: SharedValueKey,
        search: Vec<Task<'p>>,
        scope: &Scope,
    ) -> BuildResult {
        let (has_found_item, shared) = self.capture_block(|builder| {
            builder.get_or_emit_shared(key, |builder| {
                let can_succeed = builder.emit_exists(search, true, scope)?;
                Ok(can_succeed.then(|| TypedExpr::from_integer_expr(Expr::from_integer(0))))
            })
        })?;
        let Some(shared) = shared else { return Ok(()) };
        if let (Expr::Stored(store), true) = (shared.expr, self.is_traced) {
            self.ops.push(make_note(
                Template::default(),
                ReadKind::Term,
                Type::Integer,
                NoteValue::Cause(store),
            ));
        }
        self.ops.push(make_joint_test(has_found_item, false));
        Ok(())
    }

    /// The `len`, `sum`, `product`, `min` or `max` of a list. `None` if it never has a value.
    pub(super) fn emit_aggregate(
        &mut self,
        function: Function,
        list: ScopedTerm,
        span: PackedSpan,
        scope: &mut Scope,
    ) -> BuildResult<Option<TypedExpr>> {
        let (items, key) = match scope.resolve_term(list) {
            Binding::Value(list) if function == Function::Length => {
                return Ok(Some(TypedExpr::from_integer_expr(Expr::Length(list.expr.into()))));
            }
            Binding::Comprehension(comprehension) => (
                self.make_item_tasks(comprehension, scope)?,
                self.make_shared_key(function, comprehension, scope),
            ),
            binding => {
                let item = scope.allocate_variables(1);
                let key = if let Binding::Value(list) = binding {
                    Some((function, Vec::new(), vec![list]))
                } else {
                    None
                };
                (
                    ItemTasks {
                        members: vec![Task::ListItem(item, list)],
                        computations: Vec::new(),
                        item,
                    },
                    key,
                )
            }
        };
        match key.filter(is_invariant_key) {
            Some(key) => self.get_or_emit_shared(key, |builder| {
                builder.emit_aggregate_loop(function, items, span, scope)
            }),
            None => self.emit_aggregate_loop(function, items, span, scope),
        }
    }

    /// The key under which an aggregate is shared. Comprehensions with equal structure and inputs are equal.
    fn make_shared_key(
        &self,
        function: Function,
        comprehension: LazyComprehension,
        scope: &Scope,
    ) -> Option<SharedValueKey> {
        let resolve_input = |term| match scope.resolve_term(comprehension.inputs.with_term(term)) {
            Binding::Value(value) => Some(value),
            _ => self.resolve_value(comprehension.inputs.with_term(term), scope).ok(),
        };
        Some((
            function,
            self.source.terms().describe_structure(comprehension.comprehension_id),
            self.source
                .terms()
                .iter_items(comprehension.inputs.term)
                .map(resolve_input)
                .collect::<Option<_>>()?,
        ))
    }

    fn emit_aggregate_loop(
        &mut self,
        function: Function,
        ItemTasks { members, computations, item }: ItemTasks<'p>,
        span: PackedSpan,
        scope: &Scope,
    ) -> BuildResult<Option<TypedExpr>> {
        let (step_function, identity) = function.as_aggregate().unwrap_or((Function::Add, Some(0)));
        let tests_items = !self.is_traced && self.may_lack_value(&computations);
        // The item type is unknown until the loop is emitted. With several types, it is re-emitted with the widest.
        let (store, mut types) = (self.allocate_store(Type::Integer, false), Vec::new());
        let mut build_loop = |builder: &mut Self, value_type: Option<Type>| {
            let mut combine = |builder: &mut Self, scope: Scope| {
                let item = if function == Function::Length {
                    TypedExpr::from_integer_expr(Expr::from_integer(1))
                } else {
                    builder.resolve_value(item, &scope)?
                };
                let value_type = value_type.clone().unwrap_or_else(|| {
                    if item.value_type.choices().is_some() {
                        Type::Text
                    } else {
                        item.value_type.clone()
                    }
                });
                let Some(expr) = item.convert_to(&value_type).filter(|_| {
                    value_type.kind().is_some()
                        && (identity.is_none() || value_type.widest_type() == Type::Decimal)
                }) else {
                    return builder.reject("aggregates values of different types");
                };
                types.extend((!types.contains(&value_type)).then(|| value_type.clone()));
                if identity.is_none() {
                    builder.ops.push(Op::Try(vec![
                        Op::Require(Condition::IsSet(store), false),
                        Op::Set(store, expr.clone()),
                    ]));
                }
                let combined = builder.make_application(
                    step_function,
                    TypedExpr { expr: Expr::Stored(store), value_type: value_type.clone() },
                    TypedExpr { expr, value_type },
                )?;
                builder.emit_site(span);
                builder.ops.push(Op::Set(store, combined.expr));
                Ok(())
            };
            let mut emit_item = |builder: &mut Self, scope: Scope| {
                if !tests_items {
                    return builder.emit_first_solution(computations.clone(), scope, &mut combine);
                }
                let succeed = &mut |builder: &mut Self, scope| {
                    combine(builder, scope).map(|()| builder.ops.push(Op::Succeed))
                };
                let (search, ()) = builder.capture_block(|builder| {
                    builder.emit_tasks(computations.clone(), scope, succeed)
                })?;
                builder.ops.extend([Op::Require(Condition::Any(search), false), Op::Succeed]);
                Ok(())
            };
            let block = builder.build_block(|builder| {
                builder.emit_tasks(members.clone(), scope.clone(), &mut emit_item)
            })?;
            Ok((block, std::mem::take(&mut types)))
        };
        let (mut block, mut types) = build_loop(self, None)?;
        if let [first, _, ..] = &types[..] {
            (block, types) = build_loop(self, Some(first.widest_type()))?;
        }
        let identity =
            identity.map(|identity| TypedExpr::from_integer_expr(Expr::from_integer(identity)));
        let loop_op = block.map(|block| {
            if tests_items { Op::Require(Condition::Any(block), false) } else { Op::Try(block) }
        });
        let Some(value_type) = types.pop() else {
            self.ops.extend(loop_op);
            return Ok(identity);
        };
        self.procedure.stores[store].value_type = value_type.clone();
        self.ops.push(Op::InitStore(store));
        self.ops.extend(
            identity
                .and_then(|identity| identity.convert_to(&value_type))
                .map(|identity| Op::Set(store, identity)),
        );
        self.ops.extend(loop_op);
        Ok(Some(self.emit_stored_value(store)))
    }

    /// Like [`Builder::emit_tasks`], but only for the first solution.
    pub(super) fn emit_first_solution(
        &mut self,
        tasks: Vec<Task<'p>>,
        scope: Scope,
        continuation: &mut impl FnMut(&mut Self, Scope) -> BuildResult,
    ) -> BuildResult {
        let mut finish = |builder: &mut Self, scope| {
            continuation(builder, scope).map(|()| builder.ops.push(Op::BreakRules))
        };
        let Some(mut block) =
            self.build_block(|builder| builder.emit_tasks(tasks, scope, &mut finish))?
        else {
            return Ok(());
        };
        if block.pop_if(|last| matches!(last, Op::BreakRules)).is_some() {
            self.ops.append(&mut block);
        } else {
            self.ops.push(Op::Rules(Vec::new(), Vec::new(), vec![block]));
        }
        Ok(())
    }
}
