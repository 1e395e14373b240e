//! The constraints that `prefer` puts on an order.

use std::ops::Range;

use optacc_core::view::{HypothesisId, TheoryView, sort_by_key};

use super::Order;
use crate::Theory;

/// The transitive closure of the `prefer` constraints.
#[derive(Clone, Debug, Default)]
pub struct Precedence {
    pub superiors: Vec<Vec<HypothesisId>>,
    inferiors: Vec<Vec<HypothesisId>>,
}

impl Precedence {
    pub fn from_theory(theory: &Theory) -> Self {
        let view = TheoryView(theory);
        Self::new(
            HypothesisId::all(view.hypothesis_count())
                .map(|inferior| view.preferences().get_superiors(inferior))
                .collect(),
        )
    }

    pub fn new(superiors: Vec<Vec<HypothesisId>>) -> Self {
        let mut inferiors = vec![Vec::new(); superiors.len()];
        for (inferior, hypothesis_superiors) in HypothesisId::enumerate(&superiors) {
            hypothesis_superiors.iter().for_each(|&superior| inferiors[superior].push(inferior));
        }
        Self { superiors, inferiors }
    }

    /// Returns the ranks that the hypothesis at rank `from` may take, including `from`.
    #[inline]
    pub fn get_allowed_ranks(&self, order: &Order, from: usize) -> Range<usize> {
        let hypothesis = order.sequence()[from];
        let mut allowed_ranks = 0..order.len();
        for &superior in &self.superiors[hypothesis] {
            if order.contains(superior) {
                allowed_ranks.start = allowed_ranks.start.max(order.rank(superior) as usize + 1);
            }
        }
        for &inferior in &self.inferiors[hypothesis] {
            allowed_ranks.end = allowed_ranks.end.min(order.rank(inferior) as usize);
        }
        allowed_ranks
    }

    /// Iterates over the distinct neighbours as moves. A move down by one rank equals a move up of the next hypothesis.
    pub fn iter_moves(&self, order: &Order) -> impl Iterator<Item = (usize, usize)> {
        (0..order.len()).flat_map(move |from| {
            self.get_allowed_ranks(order, from)
                .filter(move |&to| to != from && to != from + 1)
                .map(move |to| (from, to))
        })
    }

    pub fn count_neighbours(&self, order: &Order) -> usize {
        let count_moves_from = |from| {
            let allowed_ranks = self.get_allowed_ranks(order, from);
            allowed_ranks.len() - 1 - usize::from(allowed_ranks.contains(&(from + 1)))
        };
        (0..order.len()).map(count_moves_from).sum()
    }

    pub fn is_satisfied_by(&self, order: &Order) -> bool {
        (0..order.len()).all(|from| self.get_allowed_ranks(order, from).contains(&from))
    }

    /// Returns `order` with each hypothesis's lower-ranked superiors moved to just before it.
    pub fn repair_order(&self, order: &Order) -> Order {
        let mut sequence = Vec::with_capacity(order.len());
        let mut is_added = vec![false; self.superiors.len()];
        for &hypothesis in order.sequence() {
            let mut group = self.superiors[hypothesis].clone();
            group.retain(|&other| order.contains(other) && !is_added[other]);
            // By transitivity, a superior has fewer superiors than its inferiors.
            sort_by_key(&mut group, |&superior| self.superiors[superior].len());
            for &member in group.iter().chain([&hypothesis]) {
                if !std::mem::replace(&mut is_added[member], true) {
                    sequence.push(member);
                }
            }
        }
        order.with_sequence(sequence)
    }
}
