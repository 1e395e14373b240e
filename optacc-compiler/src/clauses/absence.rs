//! Optimises tests that a closed predicate has no matching row, as in `!Edge(x, _)`.
//!
//! Clausification replaces "x has some edge" with an auxiliary predicate. If that is defined by one atom, the absence
//! of the atom is tested directly, which a stage's rule index can evaluate and an explanation can show.

use optacc_runtime::{Map, OrderedSet};

use crate::program::Program;
use crate::term::{Functor, FunctorKind, Goal, Role, Tag, Term, Terms};

pub fn inline_absence_tests(
    program: &mut Program,
    closed: &OrderedSet<Functor>,
    terms: &mut Terms,
) {
    // The equality axioms compare whole atoms, so they need the auxiliary predicates.
    if program.equality_predicate.is_some() {
        return;
    }
    let is_auxiliary = |atom: &&Term| {
        terms.get_kind(atom.functor()) == FunctorKind::Auxiliary && closed.contains(&atom.functor())
    };
    // An auxiliary can be inlined if its only rule is `auxiliary(x) :- Edge(x, y)` and only its absence is tested.
    // It then maps to the head and body of that rule, and otherwise to `None`.
    let mut definitions = Map::<Functor, Option<(Term, Term)>>::default();
    for clause in &program.clauses {
        for &head in clause.conclusions.iter().filter(is_auxiliary) {
            let is_inlinable = matches!(clause.conditions[..], [body] if body.functor().role() == Role::Call
                && terms.get_kind(body.functor()) == FunctorKind::Named && has_only_wildcards(head, body, terms));
            let definition = is_inlinable.then(|| (head, clause.conditions[0]));
            definitions
                .entry(head.functor())
                .and_modify(|existing| *existing = None)
                .or_insert(definition);
        }
        for call in clause.conditions.iter().filter(is_auxiliary) {
            definitions.insert(call.functor(), None);
        }
    }
    let get_definition = |atom: Term| definitions.get(&atom.functor()).copied().flatten();

    program
        .clauses
        .retain(|clause| clause.conclusions.iter().all(|&head| get_definition(head).is_none()));
    for goal in program.clauses.iter_mut().flat_map(|clause| &mut clause.conditions) {
        if let Goal::Absent(atom) = terms.decode_goal(*goal)
            && let Some((head, body)) = get_definition(atom)
        {
            let (parameters, arguments) =
                (terms.get_arguments(head).to_vec(), terms.get_arguments(atom).to_vec());
            let pattern = terms.substitute_variables(body, |variable| {
                let position = parameters.iter().rposition(|&parameter| parameter == variable);
                position.map_or(Term::WILDCARD, |position| arguments[position])
            });
            *goal = terms.intern_goal(Goal::Absent(pattern));
        }
    }
}

/// Whether each variable of `body` that is not in `head` is a top-level argument and occurs once.
fn has_only_wildcards(head: Term, body: Term, terms: &Terms) -> bool {
    let local_variables = Vec::from_iter(
        terms.iter_variables(body).filter(|variable| !terms.get_arguments(head).contains(variable)),
    );
    let top_level_variables = terms
        .get_arguments(body)
        .iter()
        .copied()
        .filter(|part| part.has_tag(Tag::Variable) && local_variables.contains(part));
    OrderedSet::from_iter(top_level_variables).len() == local_variables.len()
}
