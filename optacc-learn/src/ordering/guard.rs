//! Error avoidance. An order that raises an error on any sample is worse than every order that raises none.

use super::fit;
use super::monitor::RunMonitor;
use crate::Result;
use crate::evidence::{Case, Evidence, Order, Precedence, UnrecordedCase, collect_training_cases};

/// If `order` raises an error, replaces it with the best error-free order found from `start`, and returns whether
/// that is proved optimal. Held-out samples are checked too, since their labels are not used.
pub fn avoid_errors(
    evidence: &Evidence,
    start: &Order,
    order: &mut Order,
    precedence: &Precedence,
    options: fit::SearchOptions,
    monitor: &mut RunMonitor,
) -> Result<Option<bool>> {
    // All the samples together cannot outweigh one guard.
    let guard_weight = 2.0 * (evidence.utility_range.1 - evidence.utility_range.0);
    let (mut guards, mut is_exact) = (Vec::new(), None);
    loop {
        let Some(failing_case) = evidence.iter_failing_cases(order).next() else {
            return Ok(is_exact);
        };
        let guard = Case::Unrecorded(UnrecordedCase { is_guard: true, ..failing_case.clone() });
        if guards.contains(&guard) {
            return failing_case.find_error(order).map_or(Ok(is_exact), Err);
        }
        guards.push(guard);
        let mut cases = collect_training_cases(evidence)?;
        cases.extend(guards.iter().map(|guard| (guard, guard_weight)));
        order.clone_from(start);
        monitor.history.curve.clear();
        is_exact = Some(fit::optimize_order(&cases, order, precedence, options, monitor));
    }
}
