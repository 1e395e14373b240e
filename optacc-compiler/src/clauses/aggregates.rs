//! The tables that rules count or sum over. A table is a set, so a repeated row in one would count once.

use optacc_grammar::{Span, SpannedDiagnostic};
use optacc_runtime::{DiagnosticCode, Function, OrderedSet};

use super::flow::{DataFlow, Usage};
use crate::lower::expr::make_wildcard_error;
use crate::program::Program;
use crate::term::{Functor, Goal, Term, Terms};

/// The index of a comprehension's clause, its number, and the uses of its list.
pub(crate) type TracedComprehension = (usize, Term, Usage);

pub(crate) fn trace_comprehensions(program: &Program, terms: &Terms) -> Vec<TracedComprehension> {
    let (mut comprehensions, mut flow) = (Vec::new(), None);
    for (index, clause) in program.clauses.iter().enumerate() {
        let mut goals = clause.conditions.clone();
        for &goal in &clause.conditions {
            goals.append(&mut terms.collect_nested_goals(goal));
        }
        for goal in goals {
            if let Goal::Compute(Function::Collect, number, _, result, _) = terms.decode_goal(goal)
            {
                let flow = flow.get_or_insert_with(|| DataFlow::new(program, terms));
                comprehensions.push((index, number, flow.trace_variable(index, result)));
            }
        }
    }
    comprehensions
}

/// An error for each of the `deduplicated_lists`, a comprehension's number and the span of its `_`, that another statement sums.
pub(crate) fn check_deduplicated_lists(
    deduplicated_lists: &[(Term, Span)],
    comprehensions: &[TracedComprehension],
    program: &Program,
) -> Vec<SpannedDiagnostic> {
    let is_summed = |&&(number, span): &&(Term, Span)| {
        comprehensions.iter().filter(|(.., usage)| usage.is_summed).any(
            |&(clause, summed_number, _)| {
                let statement = program.clauses[clause].span.to_span();
                summed_number == number
                    && statement.is_some_and(|statement| {
                        (statement.start..statement.end).contains(&span.start)
                    })
            },
        )
    };
    deduplicated_lists
        .iter()
        .filter(is_summed)
        .map(|&(_, span)| make_wildcard_error(span))
        .collect()
}

/// The predicates whose rows give the items of a list that is passed to `len` or `sum`.
pub(crate) fn find_aggregated_predicates(
    comprehensions: &[TracedComprehension],
    program: &Program,
    terms: &Terms,
) -> Vec<Functor> {
    let mut predicates = OrderedSet::default();
    for &(_, number, ref usage) in comprehensions {
        let comprehension = terms.decode_comprehension(number);
        if usage.is_summed || usage.is_counted {
            let keys = terms.to_variable_set(&[comprehension.keys]);
            for goal in comprehension.alternatives.concat() {
                if matches!(terms.decode_goal(goal), Goal::Call(_))
                    && terms.find_bound(goal, &keys).is_some()
                {
                    predicates.insert(goal.functor());
                }
            }
        }
    }

    // A repeated row of a condition that supplies the conclusion counts once there too.
    let mut visit_count = 0;
    while let Some(&predicate) = predicates.get_index(visit_count) {
        visit_count += 1;
        for &(clause, head) in &program.get_predicate(predicate).in_conclusions {
            let head_variables = terms.to_variable_set(&[head]);
            for atom in program.clauses[clause].iter_calls() {
                if terms.find_bound(atom, &head_variables).is_some() {
                    predicates.insert(atom.functor());
                }
            }
        }
    }
    predicates.into_iter().filter(|&predicate| predicate != Functor::MEMBER).collect()
}

/// The message and the help for a repeated `fact` of an aggregated predicate.
pub fn describe_repeated_row(fact: impl std::fmt::Display) -> (String, &'static str) {
    (
        format!(
            "`{fact}` is repeated in a table that a rule counts or sums over, so it would count once"
        ),
        "remove the duplicate, or add a column that distinguishes the rows, such as an id",
    )
}

/// An error for each of the `repeated_facts` in the source whose predicate is aggregated.
pub(crate) fn check_repeated_facts(
    repeated_facts: &[(Term, Span)],
    program: &Program,
    terms: &Terms,
) -> Vec<SpannedDiagnostic> {
    let aggregated =
        repeated_facts.iter().filter(|(atom, _)| program.aggregated.contains(&atom.functor()));
    let make_error = |&(atom, span): &(Term, Span)| {
        let (message, help) = describe_repeated_row(terms.to_value(atom));
        SpannedDiagnostic::error(DiagnosticCode::InvalidAggregate, span, message, help)
    };
    aggregated.map(make_error).collect()
}
