//! Data flow analysis of computed values. A computed text cannot be borrowed from the input or the theory.

use crate::Theory;
use optacc_compiler::program::Program;
use optacc_compiler::term::{Functor, Goal, Term, Terms};
use optacc_runtime::{Function, Set};

impl Theory {
    /// Whether some rule may give a decided field a value that is neither in the input nor in the theory.
    pub(super) fn may_compute(&self, field: &str) -> bool {
        let pool = &self.data.pool;
        pool.find_functor(field, 2).is_some_and(|field| {
            find_computed_arguments(&self.program, &pool.as_terms()).contains(&(field, 1))
        })
    }
}

/// Returns each predicate and argument index that some clause may bind to the result of a function.
fn find_computed_arguments(program: &Program, terms: &Terms) -> Set<(Functor, usize)> {
    let mut computed_arguments = Set::default();
    loop {
        let previous_count = computed_arguments.len();
        for clause in &program.clauses {
            // A value passed to a certain rule can be returned in another of its arguments.
            let is_certain_rule = |atom: &Term| {
                let info = program.get_predicate(atom.functor());
                info.is_concluded && !info.is_uncertain
            };
            let goals = Vec::from_iter(
                clause
                    .conditions
                    .iter()
                    .copied()
                    .chain(clause.conclusions.iter().copied().filter(is_certain_rule)),
            );
            let computed = find_computed_variables(&goals, &computed_arguments, terms);
            for atom in clause
                .conclusions
                .iter()
                .copied()
                .chain(clause.iter_calls().filter(is_certain_rule))
            {
                let arguments = terms.get_arguments(atom).iter().enumerate();
                let computed_positions = arguments.filter(|&(_, &term)| {
                    terms.iter_variables(term).any(|variable| computed.contains(&variable))
                });
                computed_arguments
                    .extend(computed_positions.map(|(index, _)| (atom.functor(), index)));
            }
        }
        if computed_arguments.len() == previous_count {
            return computed_arguments;
        }
    }
}

/// Returns the variables of `goals` that may hold a computed value, given the `computed_arguments`.
fn find_computed_variables(
    goals: &[Term],
    computed_arguments: &Set<(Functor, usize)>,
    terms: &Terms,
) -> Set<Term> {
    let mut computed = Set::default();
    loop {
        let previous_count = computed.len();
        for &goal in goals {
            let has_computed_variable =
                |term| terms.iter_variables(term).any(|variable| computed.contains(&variable));
            let computed_terms: Vec<Term> = match terms.decode_goal(goal) {
                Goal::Compute(Function::Items, list, _, result, _) => {
                    Vec::from_iter(has_computed_variable(list).then_some(result))
                }
                Goal::Compute(.., result, _) => vec![result],
                Goal::Unify(..) if has_computed_variable(goal) => vec![goal],
                Goal::Call(atom)
                    if atom.functor() == Functor::MEMBER
                        && has_computed_variable(terms.get_arguments(atom)[1]) =>
                {
                    vec![atom]
                }
                Goal::Call(atom) => {
                    let arguments = terms.get_arguments(atom).iter().enumerate();
                    arguments
                        .filter(|(index, _)| computed_arguments.contains(&(atom.functor(), *index)))
                        .map(|(_, &term)| term)
                        .collect()
                }
                _ => Vec::new(),
            };
            for term in computed_terms {
                computed.extend(terms.iter_variables(term));
            }
        }
        if computed.len() == previous_count {
            return computed;
        }
    }
}
