//! A sequential test that gives Theorem 1's guarantee and decides after each sample (§4.1).
//!
//! Let d in [−1, 1] be what a neighbour gains over the current order on one sample. For a bet g, the
//! product of 1 + g·d is a supermartingale if the neighbour is no better, and that of
//! 1 + g·(ε − d)/(1 − ε) is one if it is ε better. By Ville's inequality, such a product ever
//! reaches 1/α with probability at most α. The first reaching it is a climb. The second *clears* the
//! neighbour, and the search ends when all are cleared.
//!
//! Stage k may err with probability δ/((k + 1)(k + 2)). Half is divided among the climbs to each
//! neighbour. The other half needs no union bound: to stop wrongly, one particular neighbour must be cleared.

use optacc_core::view::Deadline;

use super::ErrorBounds;
use super::monitor::RunMonitor;
use super::source::SampleSource;
use crate::Result;
use crate::evidence::{Case, Order, Precedence};

const BET_COUNT: usize = 6;
const MAX_BET: f64 = 0.95;

/// The logarithms of a neighbour's two test martingales, for each bet.
#[derive(Clone, Copy, Default)]
struct Martingales {
    climbing: [f64; BET_COUNT],
    /// Relative to the value if every sample so far had been a tie, as most are.
    clearing: [f64; BET_COUNT],
    /// The sum of d.
    total_gain: f64,
    is_cleared: bool,
}

pub struct SequentialTest {
    pub order: Order,
    precedence: Precedence,
    bounds: ErrorBounds,
    utility_span: f64,
    bets: [f64; BET_COUNT],
    stage: u32,
    /// The number of samples in this stage, and the order's total score on them.
    sample_count: u64,
    total_score: f64,
    /// Indexed by source rank and target rank. Rows grow on demand.
    martingales: Vec<Vec<Martingales>>,
    /// Every move before this one is cleared.
    first_uncleared: (usize, usize),
    climb_threshold: f64,
    clear_threshold: f64,
}

pub enum NextAction {
    Draw,
    /// Holds the new order's mean score on the samples that chose it.
    Climb(f64),
    Stop,
}

impl SequentialTest {
    pub fn new(
        order: Order,
        precedence: Precedence,
        bounds: ErrorBounds,
        utility_span: f64,
    ) -> Self {
        // A neighbour may be ε/2 from both tests, and differ by the whole span on every sample.
        // Only a bet below ε gains then.
        let min_bet = bounds.epsilon / utility_span / 2.0;
        let bets = std::array::from_fn(|index| {
            min_bet * (MAX_BET / min_bet).powf(index as f64 / (BET_COUNT - 1) as f64)
        });
        let mut test = Self {
            order,
            precedence,
            bounds,
            utility_span,
            bets,
            stage: 0,
            sample_count: 0,
            total_score: 0.0,
            martingales: Vec::new(),
            first_uncleared: (0, 0),
            climb_threshold: 0.0,
            clear_threshold: 0.0,
        };
        test.start_stage();
        test
    }

    fn start_stage(&mut self) {
        let error_probability =
            self.bounds.delta / (f64::from(self.stage + 1) * f64::from(self.stage + 2)) / 2.0;
        self.clear_threshold = (BET_COUNT as f64 / error_probability).ln();
        self.climb_threshold = self.clear_threshold
            + (self.precedence.count_neighbours(&self.order).max(1) as f64).ln();
        self.martingales = vec![Vec::new(); self.order.len()];
        (self.stage, self.sample_count, self.total_score, self.first_uncleared) =
            (self.stage + 1, 0, 0.0, (0, 0));
    }

    /// Returns, for each bet, the log factor of the clearing martingale for a sample on which a neighbour gains `gain`.
    fn compute_clearing_factors(&self, gain: f64) -> [f64; BET_COUNT] {
        let epsilon = self.bounds.epsilon / self.utility_span;
        self.bets.map(|bet| (bet * (epsilon - gain) / (1.0 - epsilon)).ln_1p())
    }

    fn is_cleared(
        martingales: &Martingales,
        tie_totals: &[f64; BET_COUNT],
        clear_threshold: f64,
    ) -> bool {
        martingales.is_cleared
            || martingales
                .clearing
                .iter()
                .zip(tie_totals)
                .any(|(log_value, tie_total)| log_value + tie_total >= clear_threshold)
    }

    /// After `deadline` expires, a sample's score may be wrong, so the caller must not continue the test.
    pub fn observe_case(&mut self, case: &Case, weight: f64, deadline: &Deadline) -> NextAction {
        let tie_factors = self.compute_clearing_factors(0.0);
        let tie_totals = tie_factors.map(|factor| factor * self.sample_count as f64);
        let mut martingales = std::mem::take(&mut self.martingales);
        let mut best_move: Option<(f64, usize, usize)> = None;
        case.for_each_move(&self.order, |from, to, gain| {
            let gain = (gain * weight / self.utility_span).clamp(-1.0, 1.0);
            let (climbing, clearing) =
                (self.bets.map(|bet| (bet * gain).ln_1p()), self.compute_clearing_factors(gain));
            let (allowed_ranks, row) =
                (self.precedence.get_allowed_ranks(&self.order, from), &mut martingales[from]);
            row.resize(row.len().max(to.end), Martingales::default());
            for (to, martingales) in row
                .iter_mut()
                .enumerate()
                .take(to.end.min(allowed_ranks.end))
                .skip(to.start.max(allowed_ranks.start))
            {
                martingales.is_cleared =
                    Self::is_cleared(martingales, &tie_totals, self.clear_threshold);
                for bet in 0..BET_COUNT {
                    martingales.climbing[bet] += climbing[bet];
                    martingales.clearing[bet] += clearing[bet] - tie_factors[bet];
                }
                martingales.total_gain += gain;
                let is_significant = gain > 0.0
                    && martingales
                        .climbing
                        .iter()
                        .any(|&log_value| log_value >= self.climb_threshold);
                if is_significant
                    && best_move.is_none_or(|best_move| martingales.total_gain >= best_move.0)
                {
                    best_move = Some((martingales.total_gain, from, to));
                }
            }
        });
        self.martingales = martingales;
        if deadline.is_expired() {
            return NextAction::Draw;
        }
        self.sample_count += 1;
        self.total_score += weight * case.compute_score(&self.order);
        if let Some((total_gain, from, to)) = best_move {
            let accuracy =
                (self.total_score + total_gain * self.utility_span) / self.sample_count as f64;
            self.order.move_hypothesis(from, to);
            self.start_stage();
            return NextAction::Climb(accuracy);
        }
        if self.is_finished() { NextAction::Stop } else { NextAction::Draw }
    }

    pub fn is_finished(&mut self) -> bool {
        let tie_totals =
            self.compute_clearing_factors(0.0).map(|factor| factor * self.sample_count as f64);
        while self.first_uncleared.0 < self.order.len() {
            let (from, first_target) = self.first_uncleared;
            let allowed_ranks = self.precedence.get_allowed_ranks(&self.order, from);
            let is_uncleared = |&to: &usize| {
                to != from
                    && !Self::is_cleared(
                        self.martingales[from].get(to).unwrap_or(&Martingales::default()),
                        &tie_totals,
                        self.clear_threshold,
                    )
            };
            match (allowed_ranks.start.max(first_target)..allowed_ranks.end).find(is_uncleared) {
                Some(to) => {
                    self.first_uncleared = (from, to);
                    return false;
                }
                None => self.first_uncleared = (from + 1, 0),
            }
        }
        true
    }
}

/// Hill-climbs from `order`, and returns whether it reached the ε-local optimum of Theorem 1.
pub fn run_hill_climbing(
    order: &mut Order,
    precedence: &Precedence,
    bounds: ErrorBounds,
    source: &mut dyn SampleSource,
    monitor: &mut RunMonitor,
) -> Result<bool> {
    let mut test =
        SequentialTest::new(order.clone(), precedence.clone(), bounds, source.utility_span());
    let mut is_finished = test.is_finished();
    while !is_finished
        && !monitor.should_stop()
        && let Some((case_index, weight)) = source.draw_sample()?
    {
        monitor.history.sample_count += 1;
        match test.observe_case(source.evidence().get_case(case_index), weight, &monitor.deadline) {
            NextAction::Draw => {}
            NextAction::Climb(accuracy) => monitor.record_climb(&test.order, accuracy),
            NextAction::Stop => is_finished = true,
        }
    }
    *order = test.order;
    Ok(is_finished)
}
