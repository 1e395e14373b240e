//! Makes a concluded `IDK` read as a missing value.
//!
//! `IDK` is an ordinary term in a conclusion, so that it overrules lower rules. Each condition that reads such an
//! argument into a variable gets the guard `variable != IDK`.

use optacc_runtime::{OrderedSet, Set, Test};

use crate::program::{Clause, Facts, Program};
use crate::term::{Functor, FunctorKind, Goal, PackedSpan, Tag, Term, Terms};

/// Fills in [`Program::abstaining_arguments`] and guards the clauses. `fields` are the predicates that are written as fields.
pub fn guard_reads(program: &mut Program, facts: &Facts, fields: &Set<Functor>, terms: &mut Terms) {
    let arguments = find_abstaining_arguments(program, facts, fields, terms);
    program.abstaining_arguments = arguments.into_iter().collect();
    if program.abstaining_arguments.is_empty() {
        return;
    }
    let claim_auxiliaries = Set::from_iter(
        program.hypotheses.iter().filter_map(|rule| Some(rule.one_way?.claim.functor())),
    );
    for index in 0..program.clauses.len() {
        let clause = &program.clauses[index];
        let calls = Vec::from_iter(clause.iter_calls());
        // A variable of a claim was already guarded in the default's conditions.
        let is_claimed = |variable: Term| {
            calls.iter().any(|&call| {
                claim_auxiliaries.contains(&call.functor())
                    && terms.get_arguments(call).contains(&variable)
            })
        };
        let mut variables = find_abstaining_variables(&calls, program, terms);
        variables
            .retain(|&variable| !is_claimed(variable) && !is_exclusion(clause, variable, terms));
        let guards = Vec::from_iter(variables.iter().map(|&variable| make_guard(variable, terms)));
        let conditions = &mut program.clauses[index].conditions;
        for (variable, guard) in variables.into_iter().zip(guards) {
            let is_reader = |goal: &Term| {
                calls.contains(goal) && terms.get_arguments(*goal).contains(&variable)
            };
            let position = conditions.iter().position(is_reader).map_or(0, |position| position + 1);
            conditions.insert(position, guard);
        }
    }
}

/// The variables that `atoms` may bind to a concluded `IDK`.
pub fn find_abstaining_variables(
    atoms: &[Term],
    program: &Program,
    terms: &Terms,
) -> OrderedSet<Term> {
    let mut variables = OrderedSet::default();
    for &atom in atoms {
        for &(predicate, index) in &program.abstaining_arguments {
            if predicate == atom.functor()
                && terms.get_arguments(atom)[index].has_tag(Tag::Variable)
            {
                variables.insert(terms.get_arguments(atom)[index]);
            }
        }
    }
    variables
}

/// The goal `variable != IDK`.
pub fn make_guard(variable: Term, terms: &mut Terms) -> Term {
    terms.intern_goal(Goal::Test(Test::Differ, variable, Term::ABSTENTION, PackedSpan::NONE))
}

fn find_abstaining_arguments(
    program: &Program,
    facts: &Facts,
    fields: &Set<Functor>,
    terms: &Terms,
) -> OrderedSet<(Functor, usize)> {
    let is_field = |predicate: Functor| {
        fields.contains(&predicate)
            || predicate.arity() == 2
                && program.schema.find_decision(terms.get_name(predicate)).is_some()
    };
    let find_literal =
        |arguments: &[Term]| arguments.iter().rposition(|&argument| argument == Term::ABSTENTION);
    let contains_literal =
        |term: Term| terms.iter_subterms(term, |_| true).any(|part| part == Term::ABSTENTION);
    let mut abstaining_arguments = OrderedSet::default();
    let mut add_conclusion = |atom: Term| {
        if let Some(index) = find_literal(terms.get_arguments(atom)) {
            abstaining_arguments.insert((atom.functor(), index));
        }
    };
    // A table row or a condition can also hold `IDK`, for a rule to conclude through a variable.
    let mut is_indirect = false;
    for clause in &program.clauses {
        for &atom in &clause.conclusions {
            add_conclusion(atom);
        }
        is_indirect |= clause.conditions.iter().any(|&goal| match terms.decode_goal(goal) {
            Goal::Call(atom) => atom.functor() == Functor::MEMBER && contains_literal(atom),
            Goal::Unify(..) => contains_literal(goal),
            _ => false,
        });
    }
    for rule in &program.hypotheses {
        if rule.is_positive {
            add_conclusion(rule.atom);
        }
    }
    for (predicate, relation) in facts.iter() {
        for row in relation.iter_rows() {
            is_indirect = is_indirect || row.iter().any(|&cell| contains_literal(cell));
            if let Some(index) = find_literal(row)
                && is_field(predicate)
            {
                abstaining_arguments.insert((predicate, index));
            }
        }
    }
    if is_indirect {
        let assumptions =
            Set::from_iter(program.hypotheses.iter().map(|rule| rule.assumed_atom().functor()));
        let names = Set::from_iter(program.hypotheses.iter().map(|rule| rule.atom.functor()));
        for clause in &program.clauses {
            let is_defeasible =
                clause.iter_calls().any(|call| assumptions.contains(&call.functor()));
            let may_abstain = |atom: &&Term| {
                (is_defeasible || is_field(atom.functor()))
                    && terms.get_kind(atom.functor()) == FunctorKind::Named
                    && !names.contains(&atom.functor())
                    && terms
                        .get_arguments(**atom)
                        .last()
                        .is_some_and(|value| value.has_tag(Tag::Variable))
            };
            for atom in clause.conclusions.iter().filter(may_abstain) {
                abstaining_arguments.insert((atom.functor(), atom.functor().arity() - 1));
            }
        }
    }
    abstaining_arguments
}

/// Whether `clause` forbids `variable` and a different value in two atoms that are otherwise equal. `IDK` must take part
/// in such a clause, or it would not overrule other values.
fn is_exclusion(clause: &Clause, variable: Term, terms: &Terms) -> bool {
    let has_atom_pair = |other: Term| {
        let differ_only_in_value = |a: Term, b: Term| {
            let mut pairs = terms.get_arguments(a).iter().zip(terms.get_arguments(b));
            a != b
                && a.functor() == b.functor()
                && pairs.all(|(&a, &b)| a == b || (a, b) == (variable, other))
        };
        clause.iter_calls().any(|a| clause.iter_calls().any(|b| differ_only_in_value(a, b)))
    };
    clause.conclusions.is_empty()
        && clause.conditions.iter().any(|&goal| match terms.decode_goal(goal) {
            Goal::Test(Test::Differ, a, b, _) => {
                a == variable && has_atom_pair(b) || b == variable && has_atom_pair(a)
            }
            _ => false,
        })
}
