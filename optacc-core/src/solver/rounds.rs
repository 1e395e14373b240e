//! Iterative deepening: a search that reached its bound is rerun with a larger bound.

use crate::vm::DelayReason;
use optacc_compiler::compile::get_fully_tabled_code;
use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::program::SearchRisk;
use optacc_compiler::term::Term;

use crate::vm::{Limit, Machine, TableBound};

/// Why a clause or a result is uncertain. If there are several reasons, the maximum takes precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Uncertainty {
    /// A variable ranges over computed values, which cannot be enumerated.
    NotEnumerable,
    /// This built-in could not be decided.
    Undecided(Term),
    /// A rule reads a decision as a whole, and the decision with this atom is in doubt. The answer is then `IDK`.
    Doubt(Term),
    /// This built-in failed with an error, such as overflow.
    EvaluationError(Term),
    /// The round's bound was reached.
    BoundReached,
    Limit(Limit),
}

impl Uncertainty {
    /// Whether it comes from a built-in that no further binding could decide.
    pub(super) fn is_failure(self) -> bool {
        matches!(self, Self::EvaluationError(_) | Self::Doubt(_))
    }
}

impl Machine<'_> {
    /// The uncertainty caused by `residue`, the built-ins that a solution left undecided.
    pub(super) fn classify_residue(&mut self, residue: &[Term]) -> Option<Uncertainty> {
        Some(match self.find_blocking_goal(residue)? {
            (goal, DelayReason::Undecided) => Uncertainty::Undecided(goal),
            (goal, DelayReason::Error(_)) | (_, DelayReason::ErrorIn(goal)) => {
                Uncertainty::EvaluationError(goal)
            }
            (_, DelayReason::Doubt(atom)) => Uncertainty::Doubt(atom),
        })
    }
}

/// Calls `run_round` until its result is not [`Uncertainty::BoundReached`], or a limit is reached.
///
/// Depth-first search gets most of the budget. If it reaches a limit, the remainder goes to a search with
/// every rule tabled, which is fair and repeats no work.
#[inline]
pub fn run_rounds<'a, T>(
    machine: &mut Machine<'a>,
    query: &LoweredQuery,
    run_round: impl FnMut(&mut Machine<'a>) -> Result<T, Uncertainty>,
) -> Result<T, Uncertainty> {
    run_rounds_with_extra_size(0, machine, query, run_round)
}

/// Like [`run_rounds`], with `extra_size` added to the size bound of the first round.
#[inline]
pub fn run_rounds_with_extra_size<'a, T>(
    extra_size: usize,
    machine: &mut Machine<'a>,
    query: &LoweredQuery,
    mut run_round: impl FnMut(&mut Machine<'a>) -> Result<T, Uncertainty>,
) -> Result<T, Uncertainty> {
    let program = machine.program;
    let first_bound = compute_first_bound(extra_size, machine, query);
    // For each attempt: whether it tables every rule, and its cumulative budget in sixteenths of the limits.
    let attempts: &[(bool, u32)] = match program.code.risk {
        SearchRisk::None => &[(false, 16)],
        SearchRisk::Diverging => &[(false, 14), (true, 16)],
        SearchRisk::Exponential => &[(false, 1), (true, 4), (false, 16)],
    };
    let mut uncertainty = Uncertainty::BoundReached;
    for &(is_fair, budget_sixteenths) in attempts {
        let Some(code) = (if is_fair {
            get_fully_tabled_code(program, machine.terms.shared())
        } else {
            Some(&program.code)
        }) else {
            continue;
        };
        let mut bound = first_bound;
        machine.set_budget_fraction(budget_sixteenths);
        uncertainty = loop {
            machine.restart_search(code, bound);

            match run_round(machine) {
                Err(Uncertainty::BoundReached) => bound = bound.enlarge(),
                Err(limit @ Uncertainty::Limit(_)) => break limit,

                result => return result,
            }
            if let Err(limit) = machine.charge_resources(STEPS_PER_ROUND, 0) {
                break limit.into();
            }
        };
        // An evaluation error leaves its result unbound, which may be why the search did not terminate.
        let pending = machine.export_oldest_pending();
        machine.restart_search(code, first_bound);
        if let Some(error @ Uncertainty::EvaluationError(_)) = machine.classify_residue(&pending) {
            return Err(error);
        }
    }
    Err(uncertainty)
}

fn compute_first_bound(extra_size: usize, machine: &Machine, query: &LoweredQuery) -> TableBound {
    let max_depth = |depth: u32, goal: Term| depth.max(machine.terms.get_metadata(goal).depth);
    let depth =
        query.iter_open_atoms().fold(query.goals.iter().copied().fold(0, max_depth), max_depth);
    TableBound {
        depth: TableBound::INITIAL.depth + depth.saturating_sub(1),
        size: TableBound::INITIAL.size + extra_size,
    }
}

/// The steps charged per round, so that a sequence of empty rounds still terminates.
const STEPS_PER_ROUND: usize = 10_000;

impl From<Limit> for Uncertainty {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

/// A size bound that probably covers every derivable atom, if there are finitely many.
pub fn estimate_size_bound(machine: &Machine) -> usize {
    const ATOMS_PER_FACT: usize = 16;
    const MAX_SIZE: usize = 100_000;
    MAX_SIZE.min(ATOMS_PER_FACT * machine.fact_count())
}
