//! The order that a replay record is resolved under.

use optacc_compiler::program::HypothesisId;

/// The rank of a hypothesis that is disabled.
pub const DISABLED: u32 = u32::MAX;

/// A table of ranks, in which one hypothesis may be moved without copying the table. A lower rank wins.
///
/// This is a concrete type and not a closure, so that the replay code is compiled only once.
#[derive(Clone, Copy)]
pub struct Ranks<'a> {
    table: &'a [u32],
    moved: Option<(HypothesisId, u32)>,
}

impl<'a> Ranks<'a> {
    /// `table` is indexed by hypothesis.
    #[inline]
    pub fn new(table: &'a [u32]) -> Self {
        Self { table, moved: None }
    }

    /// Moves `hypothesis` to just above the one that has `rank` in the table, or disables it if `rank` is
    /// [`DISABLED`]. This replaces any earlier move.
    #[inline]
    #[must_use]
    pub fn with_move(self, hypothesis: HypothesisId, rank: u32) -> Self {
        Self { moved: Some((hypothesis, rank)), ..self }
    }

    /// The rank of `hypothesis`. After a move, ranks need not be consecutive.
    #[inline]
    pub fn get(self, hypothesis: HypothesisId) -> u32 {
        let rank = self.table[hypothesis];
        match self.moved {
            None => rank,
            Some((moved, new_rank)) if moved == hypothesis => new_rank,
            Some((_, new_rank)) => rank.saturating_add(u32::from(rank >= new_rank)),
        }
    }
}
