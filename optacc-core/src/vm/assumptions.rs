//! The temporary assumptions that the general reasoner makes while it searches for a contradiction.

use optacc_compiler::term::{Functor, PackedSpan, Term};
use optacc_runtime::{Number, Test};

use super::{Limit, Machine};

/// An assumed comparison between an arbitrary individual ("any x") and a number.
pub type AssumedOrdering = (Term, Test, Number);

impl Machine<'_> {
    /// Lets a [`Functor::POSSIBLE`] goal find this ground atom.
    pub(crate) fn assume_atom(&mut self, atom: Term) {
        self.state.assumed_atoms.insert(
            atom.functor(),
            self.terms.get_arguments(atom),
            PackedSpan::NONE,
        );
    }

    /// Runs `action` with the ground `atoms` added as facts. `None` if it needs more than about `max_steps`.
    pub(crate) fn with_temporary_facts<T>(
        &mut self,
        atoms: &[Term],
        max_steps: u64,
        action: impl FnOnce(&mut Self) -> Result<T, Limit>,
    ) -> Result<Option<T>, Limit> {
        let saved_facts = self.state.query_facts.clone();
        for &atom in atoms {
            self.state.query_facts.insert(
                atom.functor(),
                self.terms.get_arguments(atom),
                PackedSpan::NONE,
            );
        }
        self.restart_search(self.code, self.table_bound());
        self.begin_trial(max_steps);
        let result = action(self);
        self.state.query_facts = saved_facts;
        self.restart_search(self.code, self.table_bound());
        self.end_trial().map(|()| result.ok())
    }

    /// Assumes `ordering` until [`Machine::clear_assumptions`].
    pub(crate) fn assume_ordering(&mut self, ordering: AssumedOrdering) {
        self.state.assumed_orderings.push(ordering);
    }

    pub(crate) fn assumed_orderings(&self) -> &[AssumedOrdering] {
        &self.state.assumed_orderings
    }

    /// The result of `test` on `individual` and `number`, if the assumed orderings imply one.
    pub(super) fn test_assumed_ordering(
        &self,
        individual: Term,
        test: Test,
        number: Number,
    ) -> Option<bool> {
        let is_implied = |tested: Test| {
            let is_lower_bound = |test| matches!(test, Test::Greater | Test::GreaterEqual);
            let is_strict = |test| matches!(test, Test::Greater | Test::Less);
            self.state.assumed_orderings.iter().any(|&(subject, assumed, bound)| {
                subject == individual
                    && is_lower_bound(assumed) == is_lower_bound(tested)
                    && (tested.compare_values(bound, number)
                        || is_strict(assumed) && bound == number)
            })
        };
        is_implied(test).then_some(true).or_else(|| is_implied(test.negate()?).then_some(false))
    }

    pub(crate) fn has_assumed_atoms(&self) -> bool {
        self.state.assumed_atoms.filter() != 0
    }

    pub(crate) fn has_assumed_atoms_for(&self, predicate: Functor) -> bool {
        self.state.assumed_atoms.get_relation(predicate).is_some()
    }

    pub(crate) fn is_assumed(&self, atom: Term) -> bool {
        let rows = self.state.assumed_atoms.get_relation(atom.functor());
        self.terms.is_ground(atom)
            && rows
                .is_some_and(|rows| rows.find_row(self.terms.get_arguments(atom), None).is_some())
    }

    /// Starts recording each term that is assumed to differ from an arbitrary individual.
    pub(crate) fn start_tracking_arbitrary(&mut self) {
        self.state.is_tracking_arbitrary = true;
    }

    pub(crate) fn get_distinct_from_arbitrary(&self) -> Vec<Term> {
        self.state.distinct_from_arbitrary.iter().copied().collect()
    }

    pub(crate) fn clear_assumptions(&mut self) {
        self.state.assumed_atoms.clear();
        self.state.assumed_orderings.clear();
        self.state.distinct_from_arbitrary.clear();
    }
}
