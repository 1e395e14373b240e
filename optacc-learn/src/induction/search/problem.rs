//! The input of the search: the rows, the answers that a rule can give, and the loss of each answer on each row.

use std::ops::Range;
use std::sync::Arc;

use super::table::{BLOCK_SIZE, BinnedTable, RowSet};

/// The index in [`SearchProblem::answers`] of the answer for rows that no rule covers.
pub const NO_RULE: usize = 0;

/// A possible conclusion of a rule: a label, an abstention, or the conclusion of an authored rule.
pub struct CandidateAnswer {
    /// By row kind: the score of the best answer minus that of this one, scaled so that a typical error is 1.
    pub regrets: Vec<f32>,
    /// The rows that the authored rule covers. `None` for a plain label.
    pub scope: Option<Arc<RowSet>>,
    /// Whether the search may create rules with this answer.
    pub is_inducible: bool,
    /// Whether this is the abstention, which is second best on each row but may be best on a set of rows.
    pub is_abstention: bool,
    /// The indices of the answers whose rules must rank above this answer's, because of `prefer`.
    pub superiors: Vec<usize>,
}

pub struct SearchProblem {
    pub table: BinnedTable,
    pub answers: Vec<CandidateAnswer>,
    /// The kind of each row. Rows of one kind have the same regret for each answer.
    kinds: Vec<u32>,
    weights: Vec<f64>,
    /// By block: the kind and weight, if all its rows share them. The loss of such a block is computed by popcount.
    uniform_blocks: Vec<Option<(u32, f64)>>,
    pub all_rows: RowSet,
    /// The loss if no rule answered any row.
    pub total_weight: f64,
    /// The description length of a rule in bits, excluding its conditions.
    pub rule_bits: f64,
}

impl SearchProblem {
    /// The search is fastest if the rows are sorted by kind and weight.
    pub fn new(
        table: BinnedTable,
        answers: Vec<CandidateAnswer>,
        kinds: Vec<u32>,
        weights: Vec<f64>,
    ) -> Self {
        let uniform_blocks =
            kinds.chunks(BLOCK_SIZE).zip(weights.chunks(BLOCK_SIZE)).map(|(kinds, weights)| {
                let is_uniform = kinds.iter().all(|&kind| kind == kinds[0])
                    && weights.iter().all(|&weight| weight == weights[0]);
                is_uniform.then_some((kinds[0], weights[0]))
            });
        let mut all_rows = RowSet::with_capacity(kinds.len());
        all_rows.insert_range(..);
        let labels = answers.iter().filter(|answer| answer.is_inducible && answer.scope.is_none());
        let rule_bits = 1.0 + (labels.count().max(1) as f64).log2();
        let losses = kinds
            .iter()
            .zip(&weights)
            .map(|(&kind, weight)| weight * f64::from(answers[NO_RULE].regrets[kind as usize]));
        let total_weight = losses.sum();
        Self {
            table,
            total_weight,
            answers,
            uniform_blocks: uniform_blocks.collect(),
            kinds,
            weights,
            all_rows,
            rule_bits,
        }
    }

    pub fn block_indices(&self) -> Range<usize> {
        0..self.uniform_blocks.len()
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights[row]
    }

    #[inline]
    pub fn loss(&self, answer: usize, row: usize) -> f64 {
        self.weights[row] * f64::from(self.answers[answer].regrets[self.kinds[row] as usize])
    }

    /// The loss of `answer` on the rows of `block` that are in `mask`.
    #[inline]
    pub fn block_loss(&self, answer: usize, block: usize, mask: usize) -> f64 {
        match self.uniform_blocks[block] {
            Some((kind, weight)) => {
                let regret = self.answers[answer].regrets[kind as usize];
                f64::from(mask.count_ones()) * weight * f64::from(regret)
            }
            None => iter_block_rows(block, mask).map(|row| self.loss(answer, row)).sum(),
        }
    }

    /// Returns the net gain of `answer` over `other` on the rows of `block` that are in `mask`, and the sum of its
    /// extra loss on the rows where it is worse.
    #[inline]
    pub fn block_gain(&self, answer: usize, other: usize, block: usize, mask: usize) -> (f64, f64) {
        if self.uniform_blocks[block].is_some() {
            let gain = self.block_loss(other, block, mask) - self.block_loss(answer, block, mask);
            return (gain, (-gain).max(0.0));
        }
        let gains =
            iter_block_rows(block, mask).map(|row| self.loss(other, row) - self.loss(answer, row));
        gains.fold((0.0, 0.0), |(sum, harm), gain| (sum + gain, harm - gain.min(0.0)))
    }

    /// Whether two answers are known to have the same loss on every row of `block`.
    #[inline]
    pub fn has_equal_loss(&self, first: usize, second: usize, block: usize) -> bool {
        let regret = |answer: usize, kind: u32| self.answers[answer].regrets[kind as usize];
        first == second
            || self.uniform_blocks[block]
                .is_some_and(|(kind, _)| regret(first, kind) == regret(second, kind))
    }
}

/// Iterates over the indices of the rows of `block` that are in `mask`.
#[inline]
pub fn iter_block_rows(block: usize, mut mask: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit_index = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(block * BLOCK_SIZE + bit_index)
    })
}
