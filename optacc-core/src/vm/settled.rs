//! Reads of a decision as a whole. The solver settles the decision on the same machine, in a search of its own.

use std::mem::swap;

use optacc_compiler::program::Priorities;
use optacc_compiler::term::Term;
use optacc_runtime::{Map, Nesting, with_stack};

use super::builtin::DelayReason;
use super::{ColdState, Machine};

/// Returns the value of the decision `field(subject, _)`: a list of items, one value, or [`Term::NO_VALUE`].
pub(crate) type DecisionSettler = fn(&mut Machine, &Priorities, Term) -> Result<Term, DelayReason>;

/// Reads within each other continue on a new stack at this depth, and again after every `READS_PER_STACK`.
const READS_ON_CALLER_STACK: usize = 2;
const READS_PER_STACK: usize = 64;

#[derive(Default)]
pub(super) struct SettledDecisions {
    /// By atom.
    results: Map<Term, Result<Term, DelayReason>>,
    depth: usize,
}

impl SettledDecisions {
    #[inline]
    pub fn clear(&mut self) {
        if !self.results.is_empty() {
            self.results = Map::default();
        }
    }
}

impl ColdState {
    /// Exchanges what belongs to the query as a whole, and not to one search.
    fn swap_query_state(&mut self, other: &mut Self) {
        swap(&mut self.query_facts, &mut other.query_facts);
        swap(&mut self.given_hypotheses, &mut other.given_hypotheses);
        swap(&mut self.settled, &mut other.settled);
        swap(&mut self.foreign_results, &mut other.foreign_results);
        swap(&mut self.register_pool, &mut other.register_pool);
        swap(&mut self.patterns, &mut other.patterns);
        swap(&mut self.number_source_texts, &mut other.number_source_texts);
    }
}

impl Machine<'_> {
    /// Whether some result so far depends on the order through such a read.
    pub(crate) fn has_read_settled_decisions(&self) -> bool {
        !self.state.settled.results.is_empty()
    }

    pub(super) fn read_settled_decision(&mut self, atom: Term) -> Result<Term, DelayReason> {
        let atom = self.export_closed_operand(atom)?;
        let result = match self.state.settled.results.get(&atom) {
            Some(&result) => result,
            None => self.settle_decision(atom),
        };
        result.map(|value| self.import_term(value))
    }

    fn settle_decision(&mut self, atom: Term) -> Result<Term, DelayReason> {
        // The compiler rejects cycles. If one remained, the inner read would find this entry and not recurse.
        self.state.settled.results.insert(atom, Err(DelayReason::Doubt(atom)));
        let depth = self.state.settled.depth;
        self.state.settled.depth += 1;
        let mut outer_state = std::mem::take(&mut self.state);
        outer_state.swap_query_state(&mut self.state);
        let (code, native_stack_limit, budget_share) =
            (self.code, self.native_stack_limit, self.get_budget_share());

        let nesting = if depth % READS_PER_STACK == READS_ON_CALLER_STACK {
            Nesting::Deep
        } else {
            Nesting::Shallow
        };
        let result = with_stack(nesting, || {
            self.with_nested_search(|machine| (machine.settle)(machine, machine.priorities, atom))
        });

        (self.code, self.native_stack_limit) = (code, native_stack_limit);
        self.restore_budget_share(budget_share);
        outer_state.swap_query_state(&mut self.state);
        self.state = outer_state;
        self.state.settled.depth = depth;
        if self.budget.exceeded_limit.is_some() {
            self.state.settled.results.remove(&atom);
            return Err(DelayReason::Undecided);
        }
        self.state.settled.results.insert(atom, result);
        result
    }
}
