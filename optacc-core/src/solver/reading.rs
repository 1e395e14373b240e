//! How a query reads one-way defaults, and whether it can be refuted under that reading.

use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::program::DefaultReading;
use optacc_compiler::term::Term;

use crate::vm::Machine;

/// Selects how one-way defaults are read. Giving or assuming the name of one assumes its material implication.
pub(super) fn select_reading(query: &LoweredQuery, machine: &Machine) -> DefaultReading {
    let program = machine.program;
    let is_one_way_name = |atom: Term| {
        let hypotheses = &program.get_predicate(atom.functor()).hypotheses;
        hypotheses.iter().any(|&id| program.hypotheses[id].one_way.is_some())
    };
    let given_hypotheses = machine.given_hypotheses();
    let is_affected_by_given =
        |atom: Term| given_hypotheses.invalidates_analysis(program.get_predicate(atom.functor()));
    // An empty query means a consistency check of the whole theory.
    if query.iter_open_atoms().any(|atom| is_one_way_name(atom) || is_affected_by_given(atom))
        || query.open_literals.is_empty() && !given_hypotheses.is_empty()
    {
        DefaultReading::Classical
    } else {
        DefaultReading::OneWay
    }
}

/// Whether the answer can be `No`, judging by the predicates of `query` alone.
pub(super) fn may_be_refuted(query: &LoweredQuery, machine: &Machine) -> bool {
    let is_refutable = |atom: Term| {
        machine.program.get_predicate(atom.functor()).is_refutable(select_reading(query, machine))
    };
    query.goals.len() != query.open_literals.len()
        || query.open_literals.iter().any(|&(atom, is_positive)| !is_positive || is_refutable(atom))
}
