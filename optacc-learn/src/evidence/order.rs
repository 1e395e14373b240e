//! A priority order of hypotheses, with constant-time rank lookup.

use optacc_core::view::{DISABLED, HypothesisId, Ranks, TheoryView};

use crate::{Result, Theory};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    /// The hypotheses in force, best first.
    sequence: Vec<HypothesisId>,
    ranks: Vec<u32>,
}

impl Order {
    /// Of the `hypothesis_count` hypotheses, those that are not in `sequence` are disabled.
    pub fn new(sequence: impl IntoIterator<Item = HypothesisId>, hypothesis_count: usize) -> Self {
        Self::from_vec(Vec::from_iter(sequence), hypothesis_count)
    }

    fn from_vec(sequence: Vec<HypothesisId>, hypothesis_count: usize) -> Self {
        let mut ranks = vec![DISABLED; hypothesis_count];
        for (rank, &hypothesis) in sequence.iter().enumerate() {
            ranks[hypothesis] = rank as u32;
        }
        Self { sequence, ranks }
    }

    /// The order that is in force in `theory`.
    pub fn from_theory(theory: &Theory) -> Self {
        Self::new(TheoryView(theory).order().to_vec(), TheoryView(theory).hypothesis_count())
    }

    /// Returns a copy of `theory` with this order in force.
    pub fn apply_to(&self, theory: &Theory) -> Result<Theory> {
        TheoryView(theory).with_order(self.sequence.clone())
    }

    /// Returns an order over the same hypotheses, in which those of `sequence` are in force.
    pub fn with_sequence(&self, sequence: impl IntoIterator<Item = HypothesisId>) -> Self {
        Self::new(sequence, self.ranks.len())
    }

    /// Returns the order without the hypotheses for which `is_kept` is false.
    pub fn filter(&self, is_kept: &dyn Fn(HypothesisId) -> bool) -> Self {
        let mut sequence = self.sequence.clone();
        sequence.retain(|&hypothesis| is_kept(hypothesis));
        self.with_sequence(sequence)
    }

    /// Returns the order with the hypotheses that satisfy `is_selected` permuted among their ranks to follow
    /// `reference`.
    pub fn reorder_subset(
        &self,
        reference: &Self,
        is_selected: &dyn Fn(HypothesisId) -> bool,
    ) -> Self {
        let mut sequence = self.sequence.clone();
        let slots = sequence.iter_mut().filter(|slot| is_selected(**slot));
        for (slot, &hypothesis) in
            slots.zip(reference.sequence.iter().filter(|&&hypothesis| is_selected(hypothesis)))
        {
            *slot = hypothesis;
        }
        self.with_sequence(sequence)
    }

    #[inline]
    pub fn ranks(&self) -> Ranks<'_> {
        Ranks::new(&self.ranks)
    }

    #[inline]
    pub fn sequence(&self) -> &[HypothesisId] {
        &self.sequence
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.sequence.len()
    }

    #[inline]
    pub fn rank(&self, hypothesis: HypothesisId) -> u32 {
        self.ranks[hypothesis]
    }

    pub fn contains(&self, hypothesis: HypothesisId) -> bool {
        self.rank(hypothesis) != DISABLED
    }

    /// The paper's τ: moves the hypothesis at rank `from` to rank `to`.
    #[inline]
    pub fn move_hypothesis(&mut self, from: usize, to: usize) {
        let first_rank = from.min(to);
        let affected = &mut self.sequence[first_rank..=from.max(to)];
        if from < to {
            affected.rotate_left(1)
        } else {
            affected.rotate_right(1)
        }
        affected
            .iter()
            .zip(first_rank as u32..)
            .for_each(|(&hypothesis, rank)| self.ranks[hypothesis] = rank);
    }
}
