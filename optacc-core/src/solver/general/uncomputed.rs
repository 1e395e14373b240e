//! Ground atoms for the values that an evaluation error left unbound.
//!
//! Such a value is the constant [`UNCOMPUTED`]. It conflicts with other values as any constant does, and it is derived
//! only by solutions that leave it unbound. So an error is reported only if the other conditions of its rule hold, and
//! no better rule overrules that rule.

use optacc_compiler::term::{Arguments, Individual, Term, Terms};

const UNCOMPUTED: Term = Term::from_individual(Individual::New(1 << 30));

/// `atom`, with [`UNCOMPUTED`] for each argument that is not ground.
pub fn mark_uncomputed(atom: Term, terms: &mut Terms) -> Term {
    if terms.is_ground(atom) {
        return atom;
    }
    let mark = |&argument: &Term| if terms.is_ground(argument) { argument } else { UNCOMPUTED };
    let arguments = Arguments::from_iter(terms.get_arguments(atom).iter().map(mark));
    terms.intern_compound(atom.functor(), &arguments)
}

/// The goal that finds the derivations of `atom`. It has a variable for each uncomputed argument, numbered from
/// `count_variables`. `None` if `atom` has no such argument.
pub fn generalise_uncomputed(
    atom: Term,
    count_variables: impl FnOnce(&Terms) -> usize,
    terms: &mut Terms,
) -> Option<Term> {
    terms.get_arguments(atom).contains(&UNCOMPUTED).then_some(())?;
    let mut arguments = Arguments::from_slice(terms.get_arguments(atom));
    let uncomputed = arguments.iter_mut().filter(|argument| **argument == UNCOMPUTED);
    for (argument, index) in uncomputed.zip(count_variables(terms)..) {
        *argument = Term::from_variable_index(index);
    }
    Some(terms.intern_compound(atom.functor(), &arguments))
}
