//! OPTACC, as in Figure 1 of Greiner and Schuurmans, with the sample sizes of their appendix.

use super::monitor::RunMonitor;
use super::neighbours::find_best_neighbour;
use super::source::SampleSource;
use super::{ErrorBounds, to_sample_count};
use crate::Result;
use crate::evidence::{Order, Precedence};

/// Hill-climbs from `order`, and returns whether it reached the ε-local optimum of Theorem 1.
pub fn run_hill_climbing(
    order: &mut Order,
    precedence: &Precedence,
    bounds: ErrorBounds,
    source: &mut dyn SampleSource,
    monitor: &mut RunMonitor,
) -> Result<bool> {
    // The paper's utilities lie in [0, 1], so ε is divided by the utility span.
    let epsilon = bounds.epsilon / source.utility_span();
    let max_stages = (2.0 / epsilon).ceil();
    // The estimate for the current order comes from the stage that chose it.
    let mut estimate = None;
    for _ in 0..max_stages as u64 {
        let neighbour_count = precedence.count_neighbours(order);
        if neighbour_count == 0 {
            break;
        }
        let estimate_count = neighbour_count + usize::from(estimate.is_none());
        let sample_count = to_sample_count(
            8.0 / epsilon.powi(2) * (2.0 * max_stages * estimate_count as f64 / bounds.delta).ln(),
        )?;
        let Some(draws) = source.draw_batch(sample_count, monitor)? else { return Ok(false) };
        let (total_score, best_move) = find_best_neighbour(
            draws
                .iter()
                .take_while(|_| !monitor.should_stop())
                .map(|&(case, weight)| (source.evidence().get_case(case), weight)),
            order,
            precedence,
        );
        if monitor.should_stop() {
            return Ok(false);
        }
        let current_estimate = *estimate.get_or_insert(total_score / sample_count as f64);
        match best_move
            .map(|(from, to, gain)| (from, to, (total_score + gain) / sample_count as f64))
        {
            Some((from, to, new_estimate))
                if new_estimate > current_estimate + bounds.epsilon / 2.0 =>
            {
                order.move_hypothesis(from, to);
                estimate = Some(new_estimate);
                monitor.record_climb(order, new_estimate);
            }
            _ => break,
        }
    }
    Ok(true)
}
