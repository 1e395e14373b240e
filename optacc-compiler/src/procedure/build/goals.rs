//! Emits the code that solves goals. The rules of a certain predicate are inlined at each call.

use super::scope::LazyComprehension;
use optacc_runtime::procedure::{Condition, FieldPosition, Op};
use optacc_runtime::{Function, Test, Type};

use super::analysis::Definition;
use super::scope::{Binding, Scope, ScopedTerm, TypedExpr};
use super::tasks::{Outcome, Outputs, RowSource, Task, find_absence_test, find_in_conjunction};
use super::{BuildResult, Builder, has_op};
use crate::term::{Functor, Goal, PackedSpan, Term};

/// The reason given for a rule that is solvable for any one subject, but not with its subject unbound.
pub const UNBOUND_VARIABLE_REASON: &str =
    "has a variable that is only tested, and never given a value";

/// Emits the code to run wherever some tasks hold.
pub type Continuation<'t, 'b, 'p> = &'t mut dyn FnMut(&mut Builder<'b, 'p>, Scope) -> BuildResult;

impl<'b, 'p> Builder<'b, 'p> {
    pub(super) fn make_tasks(&self, goals: &[Term], rule: ScopedTerm) -> Vec<Task<'p>> {
        let terms = self.source.terms();
        let make_task = |&goal: &Term| match terms.decode_goal(goal) {
            Goal::Call(atom) => {
                Task::Call(atom.functor(), rule.with_terms(terms.get_arguments(atom)))
            }
            Goal::Rows(atom) => Task::Rows(
                RowSource::Facts(atom.functor()),
                rule.with_terms(terms.get_arguments(atom)),
            ),
            Goal::Absent(atom) => {
                Task::Absent(atom.functor(), rule.with_terms(terms.get_arguments(atom)))
            }
            Goal::Unify(a, b) => Task::Unify(rule.with_term(a), rule.with_term(b)),
            Goal::Test(test, a, b, _) => Task::Test(test, rule.with_term(a), rule.with_term(b)),
            Goal::Compute(function, a, b, result, span) => {
                Task::Compute(function, [a, b, result].map(|term| rule.with_term(term)), span)
            }
        };
        goals.iter().map(make_task).collect()
    }

    /// Emits the rest of the current block: the code for `tasks`, followed by `continuation` wherever they hold.
    pub(super) fn emit_tasks(
        &mut self,
        mut tasks: Vec<Task<'p>>,
        mut scope: Scope,
        continuation: Continuation<'_, 'b, 'p>,
    ) -> BuildResult {
        while !tasks.is_empty() {
            self.charge_steps(1 + tasks.len() / 16)?;
            let Some(index) = tasks.iter().position(|task| self.can_run(task, &scope)) else {
                let enumeration = self.make_subject_enumeration(&tasks, &mut scope)?;
                tasks.insert(0, enumeration);
                continue;
            };
            // A search discards its bindings, so a container that it reads is bound first.
            if matches!(tasks[index], Task::Exists(..))
                && let Some((variable, container)) = self.find_unbound_container(&tasks, &scope)
            {
                tasks.insert(0, Task::Unify(variable, scope.allocate_bound(container)));
                continue;
            }
            let task = tasks.remove(index);
            match self.emit_task(task, &tasks, &mut scope)? {
                Outcome::Fails => return Ok(()),
                Outcome::Subtasks(next) => _ = tasks.splice(index..index, next),
                Outcome::Branches(alternatives) if alternatives.len() == 1 => {
                    _ = tasks.splice(index..index, alternatives)
                }
                Outcome::Branches(alternatives) => {
                    let mut blocks = Vec::new();
                    for alternative in alternatives {
                        let tasks = [&[alternative][..], &tasks].concat();
                        let block = self.build_block(|builder| {
                            builder.emit_tasks(tasks, scope.clone(), continuation)
                        })?;
                        blocks.extend(block.map(|block| self.isolate_notes(block)));
                    }
                    self.emit_alternatives(blocks);
                    return Ok(());
                }
                Outcome::Loops(locals, source, next) => {
                    tasks.splice(..0, next);
                    let block =
                        self.build_block(|builder| builder.emit_tasks(tasks, scope, continuation))?;
                    let block = block.map(|block| self.isolate_notes(block));
                    self.ops.extend(block.map(|block| Op::For(locals, source, block)));
                    return Ok(());
                }
            }
        }
        continuation(self, scope)
    }

    /// Ends the current block with the alternative `blocks`. A single alternative is inlined.
    pub(super) fn emit_alternatives(&mut self, mut blocks: Vec<Vec<Op>>) {
        match &mut blocks[..] {
            [only] => self.ops.append(only),
            _ => self.ops.extend(blocks.into_iter().map(Op::Try)),
        }
    }

    fn can_run(&self, task: &Task, scope: &Scope) -> bool {
        let is_bound = |term: &ScopedTerm| scope.is_bound(*term, self.source.terms());
        match task {
            Task::Call(Functor::MEMBER, arguments) => is_bound(&arguments[1]),
            Task::Call(field, arguments) if self.analysis.inputs.contains(field) => {
                is_bound(&arguments[0])
            }
            Task::Absent(_, arguments) => arguments.iter().all(is_bound),
            Task::Test(Test::Forwards | Test::Backwards, ..) => true,
            Task::Test(_, a, b) | Task::Compute(_, [a, b, _], _) => is_bound(a) && is_bound(b),
            Task::Read { subject, value, is_positive, .. } => {
                subject.iter().chain(value.iter().filter(|_| !is_positive)).all(is_bound)
            }
            _ => true,
        }
    }

    /// When no task can run, returns a task that binds the subject of a field to each record in the input.
    fn make_subject_enumeration(
        &mut self,
        tasks: &[Task],
        scope: &mut Scope,
    ) -> BuildResult<Task<'p>> {
        if let Some((variable, container)) = self.find_unbound_container(tasks, scope) {
            return Ok(Task::Unify(variable, scope.allocate_bound(container)));
        }
        let inputs = &self.analysis.inputs;
        let subject = tasks.iter().find_map(|task| match task {
            Task::Call(field, arguments) if inputs.contains(field) => Some(arguments[0]),
            _ => None,
        });
        let is_stored = |&field: &Functor| {
            self.has_rows(field) || !self.analysis.get_definitions(field).is_empty()
        };
        let is_first = !std::mem::replace(&mut scope.has_enumerated_subjects, true);
        match subject {
            // The theory's own facts were checked at load time, so a check only needs to start from the input.
            Some(subject) if is_first && scope.is_check || !inputs.iter().any(is_stored) => {
                Ok(Task::NestedRecord(subject, scope.allocate_bound(self.input.clone())))
            }
            None if is_first => self.reject(UNBOUND_VARIABLE_REASON),
            _ => self.reject("has a variable that nothing in the input gives a value"),
        }
    }

    /// If `tasks` say that a known record is in a field of an unbound variable, that variable and its only value.
    fn find_unbound_container(
        &self,
        tasks: &[Task],
        scope: &Scope,
    ) -> Option<(ScopedTerm, TypedExpr)> {
        let find_member = |list: ScopedTerm| {
            let items = tasks.iter().find_map(|task| match *task {
                Task::Compute(Function::Items, [operand, _, items], _)
                    if scope.is_same_unbound(operand, list) =>
                {
                    Some(items)
                }
                _ => None,
            })?;
            tasks.iter().find_map(|task| match task {
                Task::Call(Functor::MEMBER, arguments)
                    if scope.is_same_unbound(arguments[1], items) =>
                {
                    scope.resolve_record(arguments[0])
                }
                _ => None,
            })
        };
        tasks.iter().find_map(|task| match task {
            Task::Call(field, arguments)
                if self.analysis.inputs.contains(field)
                    && self.analysis.get_definitions(*field).is_empty()
                    && matches!(scope.resolve_term(arguments[0]), Binding::Unbound(_)) =>
            {
                let inner =
                    scope.resolve_record(arguments[1]).or_else(|| find_member(arguments[1]))?;
                Some((
                    arguments[0],
                    self.find_container(&inner.expr, self.source.terms().get_name(*field))?,
                ))
            }
            _ => None,
        })
    }

    pub(super) fn has_rows(&self, predicate: Functor) -> bool {
        self.source.has_facts(predicate)
    }

    /// `later_tasks` are those that remain after `task`.
    fn emit_task(
        &mut self,
        task: Task<'p>,
        later_tasks: &[Task],
        scope: &mut Scope,
    ) -> BuildResult<Outcome<'p>> {
        Ok(match task {
            Task::Call(predicate, arguments)
                if let Some(outcome) =
                    self.emit_traced_horn_read(predicate, &arguments, scope)? =>
            {
                outcome
            }
            Task::Call(predicate, arguments) => {
                let is_ground_call =
                    arguments.iter().all(|&argument| scope.is_bound(argument, self.source.terms()));
                let alternatives = Task::Any(self.list_alternatives(predicate, arguments, scope)?);
                Outcome::Subtasks(vec![if is_ground_call {
                    Task::Exists(vec![alternatives], true)
                } else {
                    alternatives
                }])
            }
            Task::Absent(predicate, mut arguments) => {
                for blank in arguments.iter_mut().filter(|argument| argument.term == Term::WILDCARD)
                {
                    *blank = scope.allocate_variables(1);
                }
                Outcome::Subtasks(vec![Task::Exists(vec![Task::Call(predicate, arguments)], false)])
            }
            Task::Unify(a, b) => self.emit_unify(a, b, scope)?,
            Task::Test(test, a, b) => self.emit_test(test, a, b, scope)?,
            Task::Compute(function, [a, b, result], span)
                if function.is_partial()
                    && let Some(no_value) = find_absence_test(result, later_tasks, scope) =>
            {
                let computation =
                    Task::Compute(function, [a, b, scope.allocate_variables(1)], span);
                Outcome::Subtasks(vec![
                    Task::Exists(vec![computation], false),
                    Task::Unify(result, no_value),
                ])
            }
            Task::Compute(Function::Collect, [comprehension, inputs, result], _) => self
                .emit_comprehension(
                    LazyComprehension { comprehension_id: comprehension.term, inputs },
                    result,
                    later_tasks,
                    scope,
                )?,
            Task::Compute(function, terms, span) => {
                self.emit_compute(function, terms, span, scope)?
            }
            Task::Rule(Definition { head, body, span }, arguments) => {
                self.span = if span == PackedSpan::NONE { self.span } else { span };
                scope.statement.get_or_insert(span);
                let terms = self.source.terms();
                let rule =
                    scope.allocate_variables(terms.count_variables(body.iter().chain([&head])));
                let mut tasks = Vec::new();
                for (&parameter, argument) in terms.get_arguments(head).iter().zip(arguments) {
                    tasks.push(Task::Unify(rule.with_term(parameter), argument));
                }
                tasks.extend(self.make_tasks(body, rule));
                Outcome::Subtasks(tasks)
            }
            Task::Field(field, subject, value) => {
                let name = self.source.terms().get_name(field).to_owned();
                match scope
                    .resolve_record(subject)
                    .map(|record| self.emit_field_read(record, &name))
                    .transpose()?
                    .flatten()
                {
                    Some(field_value) => Outcome::Subtasks(vec![Task::Unify(
                        value,
                        scope.allocate_bound(field_value),
                    )]),
                    None => Outcome::Fails,
                }
            }
            Task::Rows(row_source, arguments) => {
                let ignored = self.find_ignored_cells(row_source, &arguments, later_tasks, scope);
                self.emit_lookup(
                    row_source,
                    &arguments,
                    Outputs::AllExcept(&|index| ignored.contains(&index)),
                    scope,
                )?
            }
            Task::DistinctRows(predicate, arguments, keys) => self.emit_lookup(
                RowSource::Facts(predicate),
                &arguments,
                Outputs::Distinct(&keys),
                scope,
            )?,
            Task::DistinctValues(key, tasks) => self.emit_distinct_values(key, tasks, scope)?,
            Task::Conditional(comprehension_id, result, rule) => {
                let conditional = self.source.terms().decode_comprehension(comprehension_id);
                match self.make_selection_tasks(&conditional, [result, rule], later_tasks, scope) {
                    Some(tasks) => Outcome::Subtasks(tasks),
                    None => Outcome::from_value(
                        self.emit_conditional(&conditional, rule, scope)?,
                        result,
                        scope,
                    ),
                }
            }
            Task::ListItem(item, list) => self.emit_iteration(item, list, scope)?,
            Task::NestedRecord(record, outer) => self.expand_nested_records(record, outer, scope),
            Task::Read { slot_info, subject, value, is_positive } => {
                self.emit_decision_read(slot_info, &subject, value, is_positive, scope)?
            }
            Task::Stored(store, value) => self.emit_store_read(store, value, scope),
            Task::Trace(op) => {
                self.ops.push(op);
                Outcome::from_bool(true)
            }
            Task::All(tasks) => Outcome::Subtasks(tasks),
            Task::Any(alternatives) => Outcome::Branches(alternatives),
            Task::Exists(tasks, expected) => {
                Outcome::from_bool(self.emit_exists(tasks, expected, scope)?)
            }
        })
    }

    /// The indexes of the `arguments` that are a `_` for an optional column. Any other variable there has a guard.
    fn find_ignored_cells(
        &self,
        row_source: RowSource,
        arguments: &[ScopedTerm],
        later_tasks: &[Task],
        scope: &Scope,
    ) -> Vec<usize> {
        let RowSource::Facts(predicate) = row_source else { return Vec::new() };
        let Some((_, table)) =
            self.program.schema.find_table(self.source.terms().get_name(predicate))
        else {
            return Vec::new();
        };
        let get_variable = |term| {
            if let Binding::Unbound(variable) = scope.resolve_term(term) {
                Some(variable)
            } else {
                None
            }
        };
        let has_guard = |argument| {
            find_in_conjunction(later_tasks, &|task| match *task {
                Task::Test(Test::Differ, a, b) => (b.term == Term::NO_VALUE
                    && get_variable(a) == get_variable(argument))
                .then_some(()),
                _ => None,
            })
            .is_some()
        };
        (0..arguments.len())
            .filter(|&index| table.columns[index].is_optional && !has_guard(arguments[index]))
            .collect()
    }

    /// The alternatives by which a call of `predicate` can hold.
    pub(super) fn list_alternatives(
        &self,
        predicate: Functor,
        arguments: Vec<ScopedTerm>,
        scope: &Scope,
    ) -> BuildResult<Vec<Task<'p>>> {
        if predicate == Functor::MEMBER {
            return Ok(vec![Task::ListItem(arguments[0], arguments[1])]);
        }
        if self.program.get_predicate(predicate).is_uncertain {
            return self.reject(
                "reads a decision at a position where a procedure can read only inputs and facts",
            );
        }
        if self.analysis.recursive_predicates.contains(&predicate) {
            if self.analysis.input_dependent.contains(&predicate) {
                return self.reject("calls a recursive rule that reads the input");
            }
            return Ok(vec![Task::Rows(RowSource::Rules(predicate), arguments)]);
        }
        let is_about_input =
            arguments.iter().any(|&argument| scope.resolve_record(argument).is_some());
        let mut alternatives = Vec::new();
        if self.analysis.inputs.contains(&predicate) {
            alternatives.push(Task::Field(predicate, arguments[0], arguments[1]));
        }
        if !is_about_input && self.has_rows(predicate) {
            alternatives.push(Task::Rows(RowSource::Facts(predicate), arguments.clone()));
        }
        for &definition in self.analysis.get_definitions(predicate) {
            alternatives.push(Task::Rule(definition, arguments.clone()));
        }
        Ok(alternatives)
    }

    /// Emits the test that `tasks` have a solution or, if `expected` is false, have none.
    /// Returns false if the test could never pass.
    pub(super) fn emit_exists(
        &mut self,
        tasks: Vec<Task<'p>>,
        expected: bool,
        scope: &Scope,
    ) -> BuildResult<bool> {
        let emit_success = &mut |builder: &mut Self, _| {
            builder.ops.push(Op::Succeed);
            Ok(())
        };
        let (mut block, ()) =
            self.capture_block(|builder| builder.emit_tasks(tasks, scope.clone(), emit_success))?;
        let is_success = |op: &Op| matches!(op, Op::Succeed);

        match &block[..] {
            _ if !has_op(&block, is_success) => return Ok(!expected),
            [before @ .., Op::Succeed] if expected && !has_op(before, is_success) => {
                block.pop();
                self.ops.append(&mut block);
            }
            [Op::Succeed] => return Ok(expected),
            [Op::Require(condition, required_value), Op::Succeed] => {
                self.emit_require(condition.clone(), !required_value)
            }
            _ => self.emit_require(Condition::Any(block), expected),
        }
        Ok(true)
    }

    /// The value of field `name`, or `None` if `record` has no such field. The code fails here if it is missing.
    fn emit_field_read(&mut self, record: TypedExpr, name: &str) -> BuildResult<Option<TypedExpr>> {
        let Type::Record(record_name) = &record.value_type else { return Ok(None) };
        let fields = self
            .schema
            .inputs
            .iter()
            .enumerate()
            .filter(|(_, field)| field.record.as_ref() == Some(record_name));
        let Some((record_index, (schema_index, _))) =
            fields.enumerate().find(|(_, (_, field))| field.name == name)
        else {
            return Ok(None);
        };
        if std::iter::successors(Some(&record.expr), |expr| expr.operands().first()).count()
            > super::MAX_NESTING_DEPTH
        {
            return self.reject("is recursive, or nests too deep");
        }
        let position = FieldPosition { schema_index, record_index };
        self.note_field(&record.expr, position);
        Ok(Some(self.emit_field(record.expr, position)))
    }

    fn expand_nested_records(
        &mut self,
        target: ScopedTerm,
        outer: ScopedTerm,
        scope: &mut Scope,
    ) -> Outcome<'p> {
        let Binding::Value(TypedExpr { value_type, .. }) = scope.resolve_term(outer) else {
            return Outcome::Fails;
        };
        let inner = scope.allocate_variables(1);
        let Type::Record(record) = value_type else {
            let is_list = matches!(value_type, Type::List(_));
            return if is_list {
                Outcome::Subtasks(vec![
                    Task::ListItem(inner, outer),
                    Task::NestedRecord(target, inner),
                ])
            } else {
                Outcome::Fails
            };
        };
        let mut alternatives = vec![Task::Unify(target, outer)];
        for field in self.schema.get_input_fields(&record) {
            if field.value_type.kind().is_none()
                && let Some(field) = self.source.terms().shared().find_functor(&field.name, 2)
            {
                alternatives.push(Task::All(vec![
                    Task::Field(field, outer, inner),
                    Task::NestedRecord(target, inner),
                ]));
            }
        }
        Outcome::Branches(alternatives)
    }
}
