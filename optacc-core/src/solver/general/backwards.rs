//! Proves a query consistent by backward chaining from the denials, for when forward chaining does not terminate.

use optacc_compiler::clauses::schedule::get_join_order;
use optacc_compiler::term::Term;

use super::Reasoner;
use crate::vm::{Limit, Machine, TableBound};

/// The step budget of the check, per atom of the round's size bound and per ground fact.
const STEPS_PER_ATOM: usize = 200;

impl Reasoner<'_, '_> {
    /// Whether the query is a conjunction of ground atoms that violates no denial, even with every hypothesis assumed.
    /// The first round skips the check, because that round usually answers the query more cheaply.
    pub(super) fn is_provably_consistent(&mut self) -> Result<bool, Limit> {
        let (query, size) = (self.query, self.machine.table_bound().size);
        let is_ground_conjunction = query.variables.is_empty()
            && query.goals.len() == query.open_literals.len()
            && query.open_literals.iter().all(|literal| literal.1)
            && self.machine.program.equality_predicate.is_none();
        if !is_ground_conjunction || size == TableBound::INITIAL.size {
            return Ok(false);
        }
        let max_steps =
            size.saturating_add(self.machine.fact_count()).saturating_mul(STEPS_PER_ATOM);
        let atoms = Vec::from_iter(query.iter_open_atoms());
        Ok(self.machine.with_temporary_facts(&atoms, max_steps as u64, may_violate_denial)?
            == Some(false))
    }
}

fn may_violate_denial(machine: &mut Machine) -> Result<bool, Limit> {
    let (program, mark) = (machine.program, machine.mark_truncations());
    let denials = program.clauses.iter().filter(|clause| clause.conclusions.is_empty());
    let negative_hypotheses =
        program.hypotheses.iter().filter(|hypothesis| !hypothesis.is_positive);
    let searches: Vec<Vec<Term>> = denials
        .map(|denial| get_join_order(denial, None, program, &machine.terms).into_owned())
        .chain(negative_hypotheses.map(|hypothesis| vec![hypothesis.atom]))
        .collect();
    for goals in searches {
        machine.start_goals(&goals, &[]);
        if machine.next_solution()? {
            return Ok(true);
        }
    }
    Ok(machine.is_truncated_since(mark))
}
