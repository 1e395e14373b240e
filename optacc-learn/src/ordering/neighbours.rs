//! The neighbours of an order: the orders that result from moving one hypothesis, and that satisfy `prefer`.

use std::ops::Range;

use optacc_core::view::HypothesisId;

use crate::evidence::{Case, Order, Precedence};

/// A difference array that sums gains over ranges of ranks.
#[derive(Clone)]
pub struct RankGains(Vec<f64>);

impl RankGains {
    pub fn new(order: &Order) -> Self {
        Self(vec![0.0; order.len() + 1])
    }

    pub fn add_gain(&mut self, ranks: Range<usize>, gain: f64) {
        self.0[ranks.start] += gain;
        self.0[ranks.end] -= gain;
    }

    /// Returns the total gain of each rank.
    pub fn into_totals(mut self) -> Vec<f64> {
        for rank in 1..self.0.len() {
            self.0[rank] += self.0[rank - 1];
        }
        self.0
    }
}

/// Returns, for each rank, the gain on the weighted `cases` if `moved` took that rank.
pub fn compute_gains_by_rank<'a>(
    moved: HypothesisId,
    cases: impl Iterator<Item = (&'a Case, f64)>,
    order: &Order,
) -> Vec<f64> {
    let mut gains = RankGains::new(order);
    for (case, weight) in cases {
        case.for_each_move_of(moved, order, &mut |to, gain| gains.add_gain(to, weight * gain));
    }
    gains.into_totals()
}

/// Returns the total score of `order` on the weighted `cases`, and its best neighbour's move and gain.
/// All neighbours are scored in one pass, with a difference array for each source rank.
pub fn find_best_neighbour<'a>(
    cases: impl Iterator<Item = (&'a Case, f64)>,
    order: &Order,
    precedence: &Precedence,
) -> (f64, Option<(usize, usize, f64)>) {
    let (mut total_score, mut gains) = (0.0, vec![None; order.len()]);
    for (case, weight) in cases {
        total_score += weight * case.compute_score(order);
        case.for_each_move(order, |from, to, gain| {
            gains[from].get_or_insert_with(|| RankGains::new(order)).add_gain(to, weight * gain);
        });
    }
    let gains = Vec::from_iter(gains.into_iter().map(|row| row.map(RankGains::into_totals)));
    let scored_moves = precedence
        .iter_moves(order)
        .map(|(from, to)| (from, to, gains[from].as_ref().map_or(0.0, |row| row[to])));
    // On equal gains, prefer the shortest move, which stays closest to the authored order.
    (
        total_score,
        scored_moves
            .max_by(|a, b| a.2.total_cmp(&b.2).then(b.0.abs_diff(b.1).cmp(&a.0.abs_diff(a.1)))),
    )
}
