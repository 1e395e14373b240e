//! Finds the clauses that are bounds on a decision, such as that of `=> o.fee <= 5`.

use crate::plan::find_function_value_index;
use crate::program::Program;
use crate::term::{Tag, Term, Terms};

/// Sets [`Clause::is_value_bound`](crate::program::Clause::is_value_bound) on each denial that tests the value of a declared decision.
pub fn mark_bounds(program: &mut Program, terms: &Terms) {
    let Program { clauses, schema, .. } = program;
    for clause in clauses.iter_mut().filter(|clause| clause.conclusions.is_empty()) {
        let is_tested = |value: Term| {
            clause
                .conditions
                .iter()
                .any(|&goal| goal.functor().is_built_in() && terms.contains_variable(goal, value))
        };
        let is_bound = clause
            .iter_calls()
            .filter_map(|atom| schema.get_decided_value(atom, terms))
            .any(|value| value.has_tag(Tag::Variable) && is_tested(value));
        clause.is_value_bound = is_bound && find_function_value_index(clause, terms).is_none();
    }
}
