//! A SAT solver that respects a query's limits, and can minimise the number of true literals in a given set.

use std::ops::Not;

use batsat::{Callbacks, Lit, SolverInterface, Var, lbool};

use crate::vm::{Limit, Machine};

/// An atom or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Literal(pub u32);

impl Literal {
    /// The positive literal of `atom`.
    pub fn new(atom: usize) -> Self {
        Self(2 * atom as u32)
    }

    /// This literal if `is_positive`, and otherwise its negation.
    pub fn with_sign(self, is_positive: bool) -> Self {
        if is_positive { self } else { !self }
    }

    /// The index of its atom.
    pub fn atom(self) -> usize {
        self.index() / 2
    }

    /// Its index in a table that has two entries for each atom.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// Whether it is an atom rather than a negation.
    pub fn is_positive(self) -> bool {
        self.0 & 1 == 0
    }
}

impl Not for Literal {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// The reasoner checks the query's limits each time the solver has had this many conflicts.
pub const CONFLICTS_PER_LIMIT_CHECK: u32 = 4096;

/// An incremental SAT solver.
pub struct SatSolver {
    inner: Box<batsat::Solver<ConflictCounter>>,
    literal_buffer: Vec<Lit>,
}

/// Interrupts a call of the solver after `max_conflicts` conflicts.
struct ConflictCounter {
    conflict_count: u32,
    max_conflicts: u32,
}

impl Callbacks for ConflictCounter {
    fn on_start(&mut self) {
        self.conflict_count = 0;
    }

    fn on_new_clause(&mut self, _: &[Lit], _: batsat::ClauseKind) {
        self.conflict_count += 1;
    }

    fn stop(&self) -> bool {
        self.conflict_count > self.max_conflicts
    }
}

fn to_batsat_literal(literal: Literal) -> Lit {
    Lit::new(Var::unsafe_from_idx(literal.atom() as u32), literal.is_positive())
}

impl SatSolver {
    /// A solver with `atom_count` atoms, whose [`SatSolver::check_satisfiable`] stops after `max_conflicts` conflicts.
    pub fn new(atom_count: usize, max_conflicts: u32) -> Self {
        let counter = ConflictCounter { conflict_count: 0, max_conflicts };
        let inner = Box::new(batsat::Solver::new(batsat::SolverOpts::default(), counter));
        let mut solver = Self { inner, literal_buffer: Vec::new() };
        (0..atom_count).for_each(|_| _ = solver.new_atom());
        solver
    }

    /// Returns the positive literal of a new atom.
    pub fn new_atom(&mut self) -> Literal {
        Literal::new(self.inner.new_var_default().idx() as usize)
    }

    /// Requires at least one literal of `clause` to be true.
    pub fn add_clause(&mut self, clause: &[Literal]) {
        self.fill_buffer(clause);
        self.inner.add_clause_reuse(&mut self.literal_buffer);
    }

    fn fill_buffer(&mut self, literals: &[Literal]) {
        self.literal_buffer.clear();
        self.literal_buffer.extend(literals.iter().copied().map(to_batsat_literal));
    }

    /// Whether the clauses have a model in which `assumptions` are true, or `None` after `max_conflicts` conflicts.
    pub fn check_satisfiable(&mut self, assumptions: &[Literal]) -> Option<bool> {
        self.fill_buffer(assumptions);
        let outcome = self.inner.solve_limited(&self.literal_buffer);
        (outcome != lbool::UNDEF).then_some(outcome == lbool::TRUE)
    }

    /// Whether the atom of `assumption` is in the most recent unsatisfiable core.
    pub fn is_in_core(&self, assumption: Literal) -> bool {
        self.inner.unsat_core_contains_var(to_batsat_literal(assumption).var())
    }

    /// Whether `literal` is true in the most recent model.
    pub fn is_true(&self, literal: Literal) -> bool {
        self.inner.value_lit(to_batsat_literal(literal)) == lbool::TRUE
    }

    /// The indices of an unsatisfiable subset of `assumptions`, or `None` if there is a model.
    pub(super) fn find_core(
        &mut self,
        assumptions: &[Literal],
        machine: &mut Machine,
    ) -> Result<Option<Vec<usize>>, Limit> {
        loop {
            let start_counts = (self.inner.num_propagations(), self.inner.num_conflicts());
            let outcome = self.check_satisfiable(assumptions);
            let steps = 16 * (self.inner.num_propagations() - start_counts.0)
                + 2000 * (self.inner.num_conflicts() - start_counts.1);
            machine.charge_resources(100 + assumptions.len() + steps as usize, 0)?;
            if let Some(is_satisfiable) = outcome {
                let core =
                    (0..assumptions.len()).filter(|&index| self.is_in_core(assumptions[index]));
                return Ok((!is_satisfiable).then(|| core.collect()));
            }
        }
    }

    /// Keeps only the models in which the fewest `cost_literals` are true. Returns false if there is no model.
    ///
    /// This is MaxRes (Narodytska and Bacchus, 2014). The literals of each core, of which at least one must be true,
    /// are replaced by new literals that each state that an additional one is true.
    pub(super) fn restrict_to_min_cost(
        &mut self,
        cost_literals: &[Literal],
        machine: &mut Machine,
    ) -> Result<bool, Limit> {
        let mut soft_literals = Vec::from_iter(cost_literals.iter().map(|&literal| !literal));
        loop {
            soft_literals.retain(|&soft_literal| {
                self.inner.value_lvl_0(to_batsat_literal(soft_literal)) == lbool::UNDEF
            });
            let Some(core) = self.find_core(&soft_literals, machine)? else { break };
            let core = Vec::from_iter(
                core.into_iter().rev().map(|index| !soft_literals.swap_remove(index)),
            );
            let Some((&first, others)) = core.split_first() else { return Ok(false) };
            machine.charge_resources(64 * core.len(), 0)?;
            self.add_clause(&core);
            let mut any_earlier = first;
            for &literal in others {
                let (both, either) = (self.new_atom(), self.new_atom());
                self.add_clause(&[!any_earlier, !literal, both]);
                self.add_clause(&[!any_earlier, either]);
                self.add_clause(&[!literal, either]);
                soft_literals.push(!both);
                any_earlier = either;
            }
        }
        soft_literals.into_iter().for_each(|soft_literal| self.add_clause(&[soft_literal]));
        Ok(true)
    }
}
