//! Propositional refutation: unit propagation, which is complete for Horn clauses, and then a SAT solver.

use super::sat::{CONFLICTS_PER_LIMIT_CHECK, Literal, SatSolver};
use crate::vm::{Limit, Machine};

/// Why propagation made a literal true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Clause(u32),
    /// The index of the assumption.
    Assumption(u32),
}

/// Some true literals, and the clause or assumption that contradicts them.
type Conflict = (Vec<Literal>, Reason);

/// A set of clauses.
#[derive(Default)]
pub struct CnfProblem {
    literals: Vec<Literal>,
    clause_ends: Vec<u32>,
    atom_count: usize,
    /// For each literal, the start of its range in `occurrences`, which lists the clauses that contain it.
    occurrence_starts: Vec<u32>,
    occurrences: Vec<u32>,
    /// Indexed by literal.
    reasons: Vec<Option<Reason>>,
    /// For each clause, the number of its literals that propagation has not yet made false.
    non_false_counts: Vec<u32>,
    trail: Vec<Literal>,
    /// The number of literals of `trail` that have been propagated.
    propagated_count: usize,
    solver: Option<SatSolver>,
}

impl CnfProblem {
    pub fn new_atom(&mut self) -> Literal {
        self.atom_count += 1;
        Literal::new(self.atom_count - 1)
    }

    /// The literals must be distinct.
    pub fn add_clause(&mut self, clause: impl IntoIterator<Item = Literal>) {
        self.literals.extend(clause);
        self.clause_ends.push(self.literals.len() as u32);
        self.occurrence_starts.clear();
        self.solver = None;
    }

    pub fn len(&self) -> usize {
        self.clause_ends.len()
    }

    pub fn clause(&self, clause: usize) -> &[Literal] {
        let start = if clause == 0 { 0 } else { self.clause_ends[clause - 1] };
        &self.literals[start as usize..self.clause_ends[clause] as usize]
    }

    /// The clauses that contain `literal`. Valid only after propagation has run.
    pub fn occurrences(&self, literal: Literal) -> &[u32] {
        &self.occurrences[self.occurrence_starts[literal.index()] as usize
            ..self.occurrence_starts[literal.index() + 1] as usize]
    }

    pub fn reason(&self, literal: Literal) -> Option<Reason> {
        self.reasons[literal.index()]
    }

    /// The indices of an unsatisfiable subset of `assumptions`, or `None` if there is a model.
    /// Earlier assumptions are preferred.
    pub fn find_core(
        &mut self,
        assumptions: &[Literal],
        machine: &mut Machine,
    ) -> Result<Option<Vec<usize>>, Limit> {
        machine.charge_resources(8 + self.literals.len() + assumptions.len(), 0)?;
        if let Some(conflict) = self.propagate_assumptions(assumptions) {
            let mut core = Vec::new();
            for reason in self.trace_reasons(conflict) {
                if let Reason::Assumption(index) = reason {
                    core.push(index as usize);
                }
            }
            core.sort_unstable();
            return Ok(Some(core));
        }
        // Unassigned atoms can be set to false, unless a clause requires one of several of them.
        let is_true = |&literal: &Literal| {
            self.reason(literal).is_some()
                || !literal.is_positive() && self.reason(!literal).is_none()
        };
        if (0..self.len()).all(|clause| self.clause(clause).iter().any(is_true)) {
            return Ok(None);
        }
        let mut solver = self.solver.take().unwrap_or_else(|| self.to_solver());
        let core = solver.find_core(assumptions, machine);
        self.solver = Some(solver);
        core
    }

    /// Removes from `core`, in reverse order, each assumption that is redundant given the `fixed` literals.
    pub fn minimise_core(
        &mut self,
        mut core: Vec<usize>,
        get_literal: &dyn Fn(usize) -> Literal,
        fixed: &[Literal],
        machine: &mut Machine,
    ) -> Result<Vec<usize>, Limit> {
        for candidate in core.clone().into_iter().rev() {
            let others: Vec<usize> =
                core.iter().copied().filter(|&other| other != candidate).collect();
            let mut assumptions = Vec::with_capacity(others.len() + fixed.len());
            assumptions.extend(others.iter().map(|&index| get_literal(index)));
            assumptions.extend_from_slice(fixed);
            if others.len() < core.len()
                && let Some(smaller) = self.find_core(&assumptions, machine)?
            {
                core = smaller.into_iter().filter_map(|index| others.get(index).copied()).collect();
            }
        }
        Ok(core)
    }

    /// Assigns each assumption in turn, and runs unit propagation after each.
    pub fn propagate_assumptions(&mut self, assumptions: &[Literal]) -> Option<Conflict> {
        self.reset_propagation();
        for clause in 0..self.len() {
            if self.non_false_counts[clause] <= 1
                && let Some(conflict) = self.visit_clause(clause)
            {
                return Some(conflict);
            }
        }
        self.propagate_trail().or_else(|| {
            assumptions
                .iter()
                .zip(0..)
                .find_map(|(&literal, index)| self.assume_literal(literal, index))
        })
    }

    /// Assigns `assumptions` in turn, skipping each that propagation shows to conflict with the earlier ones.
    /// Returns whether each was kept.
    pub fn select_compatible(
        &mut self,
        assumptions: &[Literal],
        machine: &mut Machine,
    ) -> Result<Vec<bool>, Limit> {
        machine.charge_resources(8 + self.literals.len() + assumptions.len(), 0)?;
        let (is_satisfiable, mut is_kept) = (self.propagate_assumptions(&[]).is_none(), Vec::new());
        for &literal in assumptions {
            let trail_len = self.trail.len();
            let is_compatible = is_satisfiable && self.assume_literal(literal, 0).is_none();
            is_kept.push(is_compatible);
            if is_satisfiable && !is_compatible {
                machine.charge_resources(4 * (self.trail.len() - trail_len), 0)?;
                for index in trail_len..self.propagated_count {
                    let false_literal = (!self.trail[index]).index();
                    let occurrences = &self.occurrences[self.occurrence_starts[false_literal]
                        as usize
                        ..self.occurrence_starts[false_literal + 1] as usize];
                    occurrences
                        .iter()
                        .for_each(|&clause| self.non_false_counts[clause as usize] += 1);
                }
                self.trail
                    .drain(trail_len..)
                    .for_each(|literal| self.reasons[literal.index()] = None);
                self.propagated_count = trail_len;
            }
        }
        Ok(is_kept)
    }

    fn assume_literal(&mut self, literal: Literal, index: u32) -> Option<Conflict> {
        if self.reason(!literal).is_some() {
            return Some((vec![!literal], Reason::Assumption(index)));
        }
        self.assign_literal(literal, Reason::Assumption(index));
        self.propagate_trail()
    }

    /// Propagates the pending literals of the trail, stopping after the first that causes a conflict.
    fn propagate_trail(&mut self) -> Option<Conflict> {
        let mut conflict = None;
        while let (None, Some(&literal)) = (&conflict, self.trail.get(self.propagated_count)) {
            self.propagated_count += 1;
            for position in self.occurrence_starts[(!literal).index()]
                ..self.occurrence_starts[(!literal).index() + 1]
            {
                let clause = self.occurrences[position as usize] as usize;
                self.non_false_counts[clause] -= 1;
                if self.non_false_counts[clause] <= 1 && conflict.is_none() {
                    conflict = self.visit_clause(clause);
                }
            }
        }
        conflict
    }

    fn visit_clause(&mut self, clause: usize) -> Option<Conflict> {
        let reason = Reason::Clause(clause as u32);
        match self.clause(clause).iter().find(|&&literal| self.reason(!literal).is_none()) {
            Some(&last) => self.assign_literal(last, reason),
            None => {
                return Some((
                    self.clause(clause).iter().map(|&literal| !literal).collect(),
                    reason,
                ));
            }
        }
        None
    }

    fn assign_literal(&mut self, literal: Literal, reason: Reason) {
        if self.reasons[literal.index()].is_none() {
            self.reasons[literal.index()] = Some(reason);
            self.trail.push(literal);
        }
    }

    /// The clauses and assumptions that the last propagation used to derive a conflict, in order of use.
    pub fn trace_reasons(&self, (conflicting, last_reason): Conflict) -> Vec<Reason> {
        let mut reasons = Vec::new();
        for literal in self.trace_antecedents(&conflicting) {
            reasons.extend(self.reason(literal));
        }
        reasons.push(last_reason);
        reasons
    }

    /// The literals that the last propagation used to derive `goals`, each after its premises.
    pub fn trace_antecedents(&self, goals: &[Literal]) -> Vec<Literal> {
        let mut is_needed = vec![false; 2 * self.atom_count];
        goals.iter().for_each(|goal| is_needed[goal.index()] = true);
        let mut needed = Vec::new();
        for &literal in self.trail.iter().rev() {
            if is_needed[literal.index()] {
                needed.push(literal);
                if let Some(Reason::Clause(clause)) = self.reason(literal) {
                    self.clause(clause as usize)
                        .iter()
                        .for_each(|&other| is_needed[(!other).index()] = true);
                }
            }
        }
        needed.reverse();
        needed
    }

    fn reset_propagation(&mut self) {
        if self.occurrence_starts.is_empty() {
            self.occurrence_starts = vec![0; 2 * self.atom_count + 2];
            self.literals
                .iter()
                .for_each(|literal| self.occurrence_starts[literal.index() + 2] += 1);
            (2..self.occurrence_starts.len()).for_each(|index| {
                self.occurrence_starts[index] += self.occurrence_starts[index - 1]
            });
            let (mut occurrence_starts, mut occurrences) =
                (std::mem::take(&mut self.occurrence_starts), vec![0; self.literals.len()]);
            for clause in 0..self.len() {
                for literal in self.clause(clause) {
                    occurrences[occurrence_starts[literal.index() + 1] as usize] = clause as u32;
                    occurrence_starts[literal.index() + 1] += 1;
                }
            }
            (self.occurrence_starts, self.occurrences, self.reasons) =
                (occurrence_starts, occurrences, vec![None; 2 * self.atom_count]);
        }
        self.trail.drain(..).for_each(|literal| self.reasons[literal.index()] = None);
        self.propagated_count = 0;
        self.non_false_counts.clear();
        self.non_false_counts.extend(
            self.clause_ends
                .iter()
                .scan(0, |start, &end| Some(end - std::mem::replace(start, end))),
        );
    }

    pub fn to_solver(&self) -> SatSolver {
        let mut solver = SatSolver::new(self.atom_count, CONFLICTS_PER_LIMIT_CHECK);
        (0..self.len()).for_each(|clause| solver.add_clause(self.clause(clause)));
        solver
    }
}
