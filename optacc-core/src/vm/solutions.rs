//! Access to the results of a search.

use optacc_compiler::term::Term;

use super::{Machine, TableBound};

/// A snapshot of the truncation count, for detecting later truncations.
#[derive(Clone, Copy)]
pub struct TruncationMark(usize);

impl Machine<'_> {
    /// The template, as the last solution binds it.
    #[inline]
    pub(crate) fn solution(&self) -> &[Term] {
        &self.state.solution
    }

    /// The built-ins that the last solution left undecided.
    #[inline]
    pub(crate) fn residue(&self) -> &[Term] {
        &self.state.residue
    }

    #[inline]
    pub(crate) fn mark_truncations(&self) -> TruncationMark {
        TruncationMark(self.state.truncation_count)
    }

    /// Whether the searches since `mark` may have missed a solution.
    #[inline]
    pub(crate) fn is_truncated_since(&self, mark: TruncationMark) -> bool {
        self.state.truncation_count != mark.0
    }

    /// Runs `action`, which needs only one solution. Under the initial bound, a table may stop at its first answer.
    #[inline]
    pub(crate) fn with_single_solution<R>(&mut self, action: impl FnOnce(&mut Self) -> R) -> R {
        self.state.is_single_solution = self.table_bound().size == TableBound::INITIAL.size;
        let result = action(self);
        self.state.is_single_solution = false;
        result
    }
}
