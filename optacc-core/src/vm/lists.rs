//! List membership, list comprehensions and conditional terms.

use std::mem::{replace, swap, take};

use optacc_compiler::program::{Label, routine};
use optacc_compiler::term::{Comprehension, Functor, Goal, Tag, Term};
use optacc_runtime::OrderedSet;

use super::builtin::DelayReason;
use super::tabling::Tables;
use super::{Machine, Registers};

impl Machine<'_> {
    /// Unifies register `first` with each member of the list in register `first + 1`, and continues at `next`.
    pub(super) fn enumerate_members(
        &mut self,
        x: &mut Registers,
        first: usize,
        next: Label,
    ) -> Label {
        let (item, mut list) =
            (self.dereference(Term(x[first])), self.dereference(Term(x[first + 1])));
        while list.has_tag(Tag::Structure)
            && list.functor() == Functor::CONS
            && self.charge_steps(1)
        {
            let head = self.dereference(self.heap[list.arguments_index()]);
            list = self.dereference(self.heap[list.arguments_index() + 1]);
            match self.test_differ_shallow(item, head) {
                Some(true) => continue,
                Some(false) => return next,
                None if list != Term::NIL => {
                    x[first + 1..first + 4].copy_from_slice(&[list.0, first as u64, next.into()]);
                    self.push_choice_point(x, routine::NEXT_MEMBER, first + 4);
                }
                None => {}
            }
            return if self.unify_terms(item, head) && self.wake_pending() {
                next
            } else {
                routine::FAIL
            };
        }
        if !list.has_tag(Tag::Reference) {
            return routine::FAIL;
        }
        let goal = self.allocate_structure(Functor::MEMBER, &[item, list]);
        self.suspend_call(Functor::UNDETERMINED, &[goal]);
        next
    }

    pub(super) fn next_member(&mut self, x: &mut Registers) -> Label {
        self.enumerate_members(
            x,
            x[self.restored_register_count - 2] as usize,
            x[self.restored_register_count - 1] as Label,
        )
    }

    /// Evaluates a comprehension on `inputs`. Returns [`Term::NO_VALUE`] if one of its items has no value.
    pub(super) fn evaluate_comprehension(
        &mut self,
        comprehension_id: Term,
        inputs: Term,
    ) -> Result<Term, DelayReason> {
        let inputs = self.export_closed_operand(inputs)?;
        let comprehension = self.terms.decode_comprehension(comprehension_id);
        let items =
            self.with_nested_search(|machine| machine.compute_items(&comprehension, inputs))?;
        let Some(items) = items else { return Ok(Term::NO_VALUE) };
        if comprehension.otherwise.is_some() {
            return Ok(self.import_term(items[0]));
        }
        Ok(items.into_iter().rev().fold(Term::NIL, |rest, item| {
            let item = self.import_term(item);
            self.allocate_structure(Functor::CONS, &[item, rest])
        }))
    }

    /// The items of a list, or the one value of a conditional term.
    fn compute_items(
        &mut self,
        comprehension: &Comprehension,
        inputs: Term,
    ) -> Result<Option<Vec<Term>>, DelayReason> {
        let Comprehension { iteration, keys, item, otherwise, .. } = comprehension;
        let members = match *iteration {
            Some([_, source]) => {
                let input_unification =
                    self.terms.intern_goal(Goal::Unify(comprehension.inputs, inputs));
                let list = self.find_solutions(&[input_unification], source, 1)?;
                list.first().map_or(Vec::new(), |&list| self.terms.iter_items(list).collect())
            }
            None => vec![Term::NIL],
        };
        // Bind only the inputs that an item reads, or the whole list would be copied for each item.
        let mut used_parts = comprehension.collect_goals();
        used_parts.extend(comprehension.iter_results().map(|result| result.term));
        let used_variables = self.terms.to_variable_set(&used_parts);
        let pairs = self.terms.iter_items(comprehension.inputs).zip(self.terms.iter_items(inputs));
        let pairs = Vec::from_iter(pairs.filter(|(variable, _)| used_variables.contains(variable)));
        let mut bindings = Vec::from_iter(
            pairs
                .into_iter()
                .map(|(variable, value)| self.terms.intern_goal(Goal::Unify(variable, value))),
        );

        // An item with no value leaves the list with none, whatever the evaluation errors of the others.
        let (mut items, mut first_error) = (Vec::new(), None);
        for member in members {
            bindings.push(self.terms.intern_goal(Goal::Unify(
                iteration.map_or(Term::NIL, |[variable, _]| variable),
                member,
            )));
            let mut results = Vec::from_iter(
                self.find_distinct_keys(comprehension, &bindings)?
                    .into_iter()
                    .map(|values| (values, item)),
            );
            results.extend(
                otherwise
                    .as_ref()
                    .filter(|_| results.is_empty())
                    .map(|otherwise| (Term::NIL, otherwise)),
            );
            for (values, result) in results {
                let key_unification = self.terms.intern_goal(Goal::Unify(*keys, values));
                let goals = [&bindings[..], &[key_unification], &result.goals].concat();
                match self.find_solutions(&goals, result.term, 1).as_deref() {
                    Ok(&[value]) => items.push(value),
                    Ok(_) => return Ok(None),
                    Err(DelayReason::Undecided) => return Err(DelayReason::Undecided),
                    Err(&error) => _ = first_error.get_or_insert(error),
                }
            }
            bindings.pop();
        }
        first_error.map_or(Ok(Some(items)), Err)
    }

    /// Each distinct list of values of the keys for which the condition holds, given the goals `bindings`.
    fn find_distinct_keys(
        &mut self,
        comprehension: &Comprehension,
        bindings: &[Term],
    ) -> Result<Vec<Term>, DelayReason> {
        let Comprehension { keys, alternatives, .. } = comprehension;
        let max_count = if *keys == Term::NIL { 1 } else { usize::MAX };
        let mut distinct_keys = OrderedSet::default();
        for goals in alternatives {
            if goals.is_empty() && *keys == Term::NIL {
                distinct_keys.insert(Term::NIL);
            } else if distinct_keys.len() < max_count {
                distinct_keys.extend(self.find_solutions(
                    &[bindings, goals].concat(),
                    *keys,
                    max_count,
                )?);
            }
        }
        // Sort, so that the result does not depend on the order of the facts.
        let mut distinct_keys = Vec::from_iter(distinct_keys);
        distinct_keys.sort_by_cached_key(|&key| self.terms.to_value(key));
        Ok(distinct_keys)
    }

    /// The value of `template` in each solution of `goals`, up to `max_count` solutions.
    fn find_solutions(
        &mut self,
        goals: &[Term],
        template: Term,
        max_count: usize,
    ) -> Result<Vec<Term>, DelayReason> {
        let (mark, mut solutions) = (self.mark_truncations(), Vec::new());
        self.start_goals(goals, &[template]);
        while solutions.len() < max_count
            && self.next_solution().map_err(|_| DelayReason::Undecided)?
        {
            let (value, residue) = (self.state.solution[0], self.state.residue.clone());
            if !residue.is_empty() || !self.terms.is_ground(value) {
                return Err(residue
                    .into_iter()
                    .find_map(|goal| self.find_failure(goal))
                    .unwrap_or(DelayReason::Undecided));
            }
            solutions.push(value);
            self.charge_resources(16, 0).map_err(|_| DelayReason::Undecided)?;
            self.check_allocation(32 * solutions.len());
        }
        if self.is_truncated_since(mark) { Err(DelayReason::Undecided) } else { Ok(solutions) }
    }

    /// Saves the current search, runs `action`, which may start other searches, and then restores it.
    pub(super) fn with_nested_search<R>(&mut self, action: impl FnOnce(&mut Self) -> R) -> R {
        let saved_memory = (
            take(&mut self.heap),
            take(&mut self.stack),
            take(&mut self.trail),
            take(&mut self.choices),
        );
        let saved_control = (
            self.frame,
            self.heap_mark,
            self.stack_mark,
            self.restored_register_count,
            self.pending,
            self.has_tried_facts,
            self.resume_label,
        );
        let state = &mut *self.state;
        let saved_terms = (
            take(&mut state.template),
            take(&mut state.imported_variables),
            take(&mut state.solution),
            take(&mut state.residue),
        );
        let (mut tables, is_single_solution) =
            (Tables::default(), replace(&mut state.is_single_solution, false));
        tables.reset(state.tables.bound);
        swap(&mut tables, &mut state.tables);

        let result = action(self);

        (self.heap, self.stack, self.trail, self.choices) = saved_memory;
        (
            self.frame,
            self.heap_mark,
            self.stack_mark,
            self.restored_register_count,
            self.pending,
            self.has_tried_facts,
            self.resume_label,
        ) = saved_control;
        let state = &mut *self.state;
        (state.template, state.imported_variables, state.solution, state.residue) = saved_terms;
        (state.tables, state.is_single_solution) = (tables, is_single_solution);
        result
    }
}
