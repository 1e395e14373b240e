//! The decision plan's interface to facts and certain rules.

use optacc_compiler::program::{AttributeValue, SolutionSource};
use optacc_compiler::term::{Functor, Term};

use super::PlanAbort;
use crate::vm::Machine;

/// The facts of a theory and a query. [`Machine`] implements it fully, but many queries need only the rule index.
pub trait FactBase {
    fn look_up_attribute(&self, attribute: Functor, subject: Term) -> AttributeValue<'_>;

    /// Whether `predicate` has a ground fact.
    fn has_rows(&self, predicate: Functor) -> bool;

    /// Calls `visit` with the arguments of each solution, until it returns false.
    fn for_each_solution(
        &mut self,
        source: SolutionSource,
        arguments: &[Term],
        visit: impl FnMut(&[Term]) -> bool,
    ) -> Result<(), PlanAbort>;

    fn charge_budget(&mut self, steps: usize, bytes: usize) -> Result<(), PlanAbort>;
}

impl FactBase for Machine<'_> {
    #[inline]
    fn look_up_attribute(&self, attribute: Functor, subject: Term) -> AttributeValue<'_> {
        Machine::read_attribute(self, attribute, subject)
    }

    #[inline]
    fn has_rows(&self, predicate: Functor) -> bool {
        Machine::has_rows(self, predicate)
    }

    #[inline]
    fn for_each_solution(
        &mut self,
        source: SolutionSource,
        arguments: &[Term],
        mut visit: impl FnMut(&[Term]) -> bool,
    ) -> Result<(), PlanAbort> {
        let (mark, is_ground_call) = (
            self.mark_truncations(),
            arguments.iter().all(|&argument| self.terms.is_ground(argument)),
        );
        let template = if is_ground_call { &[] } else { arguments };
        match source {
            SolutionSource::Rules(auxiliary) => self.start_call(auxiliary, arguments, template),
            SolutionSource::Rows(predicate) => {
                self.start_fact_lookup(predicate, arguments, template)
            }
        }
        while self.next_solution()? {
            let solution = if is_ground_call { arguments } else { self.solution() };
            let is_indefinite = |&term: &Term| {
                self.terms.get_metadata(term).has_variable
                    || self.terms.get_metadata(term).has_unnamed
            };
            if !self.residue().is_empty() || solution.iter().any(is_indefinite) {
                return Err(PlanAbort::Inconclusive);
            }
            if !visit(solution) || is_ground_call {
                return Ok(());
            }
            Machine::charge_resources(self, 4, 48)?;
        }
        if self.is_truncated_since(mark) { Err(PlanAbort::Inconclusive) } else { Ok(()) }
    }

    #[inline]
    fn charge_budget(&mut self, steps: usize, bytes: usize) -> Result<(), PlanAbort> {
        Ok(Machine::charge_resources(self, steps, bytes)?)
    }
}
