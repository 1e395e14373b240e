//! The Horn plan: for predicates that are certain, the machine's solutions are the answers.

use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::term::{Arguments, Term};

use crate::vm::{Limit, Machine};

/// The result of a search for one answer.
pub enum FirstAnswer {
    Answer(Arguments),
    /// The search was complete and found no answer.
    NoAnswer,
    /// The search found no answer, but it was truncated or left a built-in undecided.
    Inconclusive,
}

#[inline]
pub fn find_first_answer(
    machine: &mut Machine,
    query: &LoweredQuery,
) -> Result<FirstAnswer, Limit> {
    let mut first_answer = FirstAnswer::Inconclusive;
    let is_complete = machine.with_single_solution(|machine| {
        for_each_answer(machine, query, |_, values| {
            first_answer = FirstAnswer::Answer(values.into());
            false
        })
    })?;
    Ok(if is_complete { FirstAnswer::NoAnswer } else { first_answer })
}

/// Calls `visit` on each solution until it returns false. Returns whether every answer was visited.
#[inline]
pub fn for_each_answer(
    machine: &mut Machine,
    query: &LoweredQuery,
    mut visit: impl FnMut(&mut Machine, &[Term]) -> bool,
) -> Result<bool, Limit> {
    let (mark, mut is_complete) = (machine.mark_truncations(), true);
    let template: Arguments = query.outputs.iter().map(|(_, variable)| *variable).collect();
    machine.start_goals(&query.goals, &template);
    while machine.next_solution()? {
        let values = Arguments::from_slice(machine.solution());
        if !machine.residue().is_empty()
            || values.iter().any(|&value| machine.terms.get_metadata(value).has_unnamed)
        {
            is_complete = false;
        } else if !visit(machine, &values) {
            return Ok(false);
        }
    }
    Ok(is_complete && !machine.is_truncated_since(mark))
}

/// Like [`for_each_answer`], for a query that satisfies [`has_unique_answers`]. If its variables are exactly the
/// unbound endpoints of the path, the graph is traversed without a proof search.
pub fn for_each_path(
    machine: &mut Machine,
    query: &LoweredQuery,
    mut visit: impl FnMut(&Machine, &[Term]) -> bool,
) -> Result<(), Limit> {
    let (goal, terms) = (query.goals[0], &machine.terms);
    let bound_ends = [0, 1]
        .map(|index| Some(terms.get_arguments(goal)[index]).filter(|&end| terms.is_ground(end)));
    let unbound_ends = terms.get_arguments(goal).iter().filter(|&&end| !terms.is_ground(end));
    if query.outputs.is_empty() || !unbound_ends.eq(query.outputs.iter().map(|name| &name.1)) {
        return for_each_answer(machine, query, |machine, values| visit(machine, values)).map(drop);
    }
    let output_range =
        usize::from(bound_ends[0].is_some())..1 + usize::from(bound_ends[1].is_none());
    machine
        .list_paths(goal.functor(), bound_ends, &mut |machine, pair| {
            visit(machine, &pair[output_range.clone()])
        })
        .map(drop)
}

/// Whether a single search yields every answer exactly once.
pub fn has_unique_answers(query: &LoweredQuery, machine: &Machine) -> bool {
    let is_traversal =
        |goal: &Term| machine.program.get_predicate(goal.functor()).path_automata.is_some();
    matches!(&query.goals[..], [goal] if is_traversal(goal))
        && query.outputs.len() == query.variables.len()
        && machine.program.equality_predicate.is_none()
}
