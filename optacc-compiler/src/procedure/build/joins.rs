//! Emits the loops over the distinct bindings of a comprehension's keys. They run in ascending order, as in the prover,
//! because the rounding of a sum depends on the order of its items. Records have no order, and follow the input.

use super::tasks::{Outcome, Task};
use optacc_runtime::procedure::{Expr, LoopSource, Op, Provenance, StoreId};
use optacc_runtime::{Function, OrderedSet};

use super::scope::{Scope, ScopedTerm, TypedExpr};
use super::{BuildResult, Builder};
use crate::term::{Comprehension, Functor, Goal, Role, Term};

impl<'p> Builder<'_, 'p> {
    /// The tasks that hold once for each distinct binding of the keys of `comprehension`.
    pub(super) fn make_key_tasks(
        &self,
        comprehension: &Comprehension,
        rule: ScopedTerm,
    ) -> BuildResult<Vec<Task<'p>>> {
        let terms = self.source.terms();
        let (keys, condition) = (
            Vec::from_iter(terms.iter_items(comprehension.keys)),
            self.make_alternatives_task(comprehension, rule),
        );
        match (&keys[..], &comprehension.alternatives[..]) {
            ([], _) => Ok(vec![Task::Exists(vec![condition], true)]),
            (_, alternatives)
                if let Some(generators) = self.find_record_generators(comprehension, &keys) =>
            {
                let make_filter = |goals: &Vec<Term>| {
                    let tests = Vec::from_iter(
                        goals.iter().copied().filter(|goal| !generators.contains(goal)),
                    );
                    Task::All(self.make_tasks(&tests, rule))
                };
                let mut tasks = self.make_tasks(&generators, rule);
                tasks.push(Task::Exists(
                    vec![Task::Any(alternatives.iter().map(make_filter).collect())],
                    true,
                ));
                Ok(tasks)
            }
            (_, alternatives @ [goals, others @ ..])
                if let Some(index) = self.find_key_table(comprehension, goals, &keys)
                    && others.iter().all(|other| {
                        other.starts_with(&goals[..=index])
                            && self.find_key_table(comprehension, other, &keys) == Some(index)
                    }) =>
            {
                let mut tasks = self.make_tasks(&goals[..index], rule);
                tasks.push(Task::DistinctRows(
                    goals[index].functor(),
                    rule.with_terms(terms.get_arguments(goals[index])),
                    rule.with_terms(&keys),
                ));
                let filters = alternatives
                    .iter()
                    .map(|goals| Task::All(self.make_tasks(&goals[index + 1..], rule)));
                tasks.push(Task::Exists(vec![Task::Any(filters.collect())], true));
                Ok(tasks)
            }
            (&[key], _) => Ok(vec![Task::DistinctValues(rule.with_term(key), vec![condition])]),
            _ => self.reject("makes a list over several variables that no single table binds"),
        }
    }

    /// The goals that bind the `keys` to the records in lists of the input, if every alternative has them. They give
    /// each binding once, since a record is in one list only.
    fn find_record_generators(
        &self,
        comprehension: &Comprehension,
        keys: &[Term],
    ) -> Option<Vec<Term>> {
        let (terms, goals) = (self.source.terms(), comprehension.alternatives.first()?);
        let mut known = terms.to_variable_set(&[comprehension.inputs]);
        known.extend(comprehension.iteration.map(|[member, _]| member));
        let holds_records = |field: Functor| {
            let mut inputs =
                self.schema.inputs.iter().filter(|input| input.name == terms.get_name(field));
            self.analysis.inputs.contains(&field)
                && !self.has_rows(field)
                && self.analysis.get_definitions(field).is_empty()
                && inputs.all(|input| input.get_inner_record().is_some())
        };
        let find_source = |variable: Term| {
            goals.iter().find_map(|&goal| match terms.decode_goal(goal) {
                Goal::Compute(Function::Items, list, _, items, _) if items == variable => {
                    Some((goal, list))
                }
                Goal::Call(atom) => match *terms.get_arguments(atom) {
                    [item, list] if atom.functor() == Functor::MEMBER && item == variable => {
                        Some((goal, list))
                    }
                    [owner, value] if value == variable && holds_records(atom.functor()) => {
                        Some((goal, owner))
                    }
                    _ => None,
                },
                _ => None,
            })
        };
        let mut generators = OrderedSet::default();
        for &key in keys {
            let (mut chain, mut variable) = (Vec::new(), key);
            while !known.contains(&variable) && chain.len() <= goals.len() {
                let (goal, source) = find_source(variable)?;
                chain.push(goal);
                variable = source;
            }
            let reads_field =
                |goal: &Term| goal.functor().role() == Role::Call && holds_records(goal.functor());
            (known.contains(&variable) && chain.iter().any(reads_field)).then_some(())?;
            generators.extend(chain.into_iter().rev());
        }
        let is_common =
            |goal: &Term| comprehension.alternatives.iter().all(|goals| goals.contains(goal));
        generators.iter().all(is_common).then(|| generators.into_iter().collect())
    }

    /// The index of the goal that binds all the `keys` from ground facts, if the goals before it have at most one
    /// solution, and those after it use none of its other variables.
    fn find_key_table(
        &self,
        comprehension: &Comprehension,
        goals: &[Term],
        keys: &[Term],
    ) -> Option<usize> {
        let terms = self.source.terms();
        let has_rules = |predicate| !self.analysis.get_definitions(predicate).is_empty();
        let is_input = |predicate| self.analysis.inputs.contains(&predicate);
        let index = goals.iter().position(|goal| {
            let predicate = goal.functor();
            predicate.role() == Role::Call
                && (!is_input(predicate) || has_rules(predicate) || self.has_rows(predicate))
        })?;
        let (predicate, arguments) = (goals[index].functor(), terms.get_arguments(goals[index]));
        let mut known = terms.to_variable_set(&goals[..index]);
        terms.insert_variables(&[comprehension.inputs, comprehension.keys], &mut known);
        known.extend(comprehension.iteration.map(|[member, _]| member));
        let is_shared = |variable| {
            goals[index..]
                .iter()
                .flat_map(|&goal| terms.iter_variables(goal))
                .filter(|&other| other == variable)
                .count()
                > 1
        };
        let is_simple = predicate != Functor::MEMBER
            && !has_rules(predicate)
            && !is_input(predicate)
            && keys.iter().all(|key| arguments.contains(key))
            && goals[..index]
                .iter()
                .all(|&goal| keys.iter().all(|&key| !terms.contains_variable(goal, key)))
            && terms
                .iter_variables(goals[index])
                .all(|variable| known.contains(&variable) || !is_shared(variable));
        is_simple.then_some(index)
    }

    /// Collects the values that `tasks` give to `key`, and iterates over them.
    pub(super) fn emit_distinct_values(
        &mut self,
        key: ScopedTerm,
        tasks: Vec<Task<'p>>,
        scope: &mut Scope,
    ) -> BuildResult<Outcome<'p>> {
        let mut store = None;
        let mut emit_insert = |builder: &mut Self, scope: Scope| {
            let value = builder.resolve_value(key, &scope)?.with_choice_as_text();
            let store = *store
                .get_or_insert_with(|| builder.allocate_store(value.value_type.clone(), true));
            if value.is_record() || value.value_type != builder.procedure.stores[store].value_type {
                return builder.reject("makes a list with `for x: …` over records or over values of different types, where `for x in …` is needed");
            }
            builder.ops.push(Op::Insert(store, value.expr, Provenance::default()));
            Ok(())
        };
        let block =
            self.build_block(|builder| builder.emit_tasks(tasks, scope.clone(), &mut emit_insert))?;
        let Some((store, block)) = store.zip(block) else { return Ok(Outcome::Fails) };
        self.ops.extend([Op::InitStore(store), Op::Try(block), Op::Sort(store)]);
        Ok(self.make_store_loop(store, key, scope))
    }

    /// Binds `item` to each value of a multi-valued `store`.
    pub(super) fn make_store_loop(
        &mut self,
        store: StoreId,
        item: ScopedTerm,
        scope: &mut Scope,
    ) -> Outcome<'p> {
        let local = self.allocate_local();
        let value = TypedExpr {
            expr: Expr::Local(local),
            value_type: self.procedure.stores[store].value_type.clone(),
        };
        Outcome::Loops(
            vec![local],
            LoopSource::Values(store),
            vec![Task::Unify(item, scope.allocate_bound(value))],
        )
    }
}
