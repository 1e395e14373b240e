//! An order within ε of the best of all (§4.4, after the PAO algorithm): draw enough samples that
//! every order's estimate is within ε/2, and take the exact optimum on those.

use super::monitor::RunMonitor;
use super::source::SampleSource;
use super::{ErrorBounds, fit, to_sample_count};
use crate::evidence::{Order, Precedence};
use crate::{Error, ErrorKind, Result};

/// Replaces `order` with the optimum. Returns false if `source` was exhausted or the run was stopped.
pub fn find_global_optimum(
    order: &mut Order,
    precedence: &Precedence,
    bounds: ErrorBounds,
    source: &mut dyn SampleSource,
    monitor: &mut RunMonitor,
) -> Result<bool> {
    if precedence.count_neighbours(order) == 0 {
        return Ok(true);
    }
    // Hoeffding's inequality, with a union bound over n! orders.
    let log_order_count: f64 = (2..=order.len()).map(|factor| (factor as f64).ln()).sum();
    let sample_count = to_sample_count(
        2.0 * (source.utility_span() / bounds.epsilon).powi(2)
            * (log_order_count + (2.0 / bounds.delta).ln()),
    )?;
    let Some(draws) = source.draw_batch(sample_count, monitor)? else { return Ok(false) };
    let cases: Vec<_> = draws
        .iter()
        .map(|&(case_index, weight)| {
            (source.evidence().get_case(case_index), weight / sample_count as f64)
        })
        .collect();
    let best = fit::find_exact_optimum(&cases, order, precedence, &monitor.deadline);
    if monitor.should_stop() {
        return Ok(false);
    }
    let best = best.map_err(|group_size| {
        let message = format!("the exact optimum is too expensive to compute, as conflicts connect {group_size} hypotheses in one group; use the method `fit` or `sequential`");
        Error::new(ErrorKind::Setting, message)
    })?;
    if best != *order {
        monitor.record_climb(
            &best,
            cases.iter().map(|(case, weight)| weight * case.compute_score(&best)).sum(),
        );
    }
    *order = best;
    Ok(true)
}
