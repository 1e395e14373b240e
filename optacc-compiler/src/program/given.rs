//! Hypotheses that are given as facts. This makes their rules hard, which invalidates the static analysis.

use smallvec::SmallVec;

use super::Predicate;

/// The components of the theory in which some ground fact is an atom of a hypothesis.
#[derive(Clone, Debug, Default)]
pub struct GivenHypotheses(SmallVec<[u32; 2]>);

impl GivenHypotheses {
    /// Whether a new fact of `predicate` makes some rules hard, or is in a component with rules that were made hard.
    #[inline]
    pub fn is_relevant_to(&self, predicate: &Predicate) -> bool {
        !predicate.hypotheses.is_empty() || self.invalidates_analysis(predicate)
    }

    /// Records that `predicate` has a ground fact.
    #[inline]
    pub fn record_fact(&mut self, predicate: &Predicate) {
        if !predicate.hypotheses.is_empty() && !self.invalidates_analysis(predicate) {
            self.0.extend(predicate.component);
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the analysis of `predicate` may no longer be valid.
    #[inline]
    pub fn invalidates_analysis(&self, predicate: &Predicate) -> bool {
        self.0.iter().any(|&component| Some(component) == predicate.component)
    }
}
