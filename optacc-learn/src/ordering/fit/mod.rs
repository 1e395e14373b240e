//! The most accurate order on given cases.
//!
//! Hypotheses that never conflict can be ordered independently. A small group is solved exactly,
//! and a large one by a memetic search, one stage at a time if it has several.

mod climber;
mod exact;
mod group;
mod memetic;
mod stages;

use optacc_core::view::{Deadline, sort_by_key};

use super::TOLERANCE;
use super::monitor::RunMonitor;
use crate::evidence::{Case, Order, Precedence};
use climber::Climber;
use group::ConflictGroup;

/// Cases, with weights that sum to 1.
pub type WeightedCases<'a> = [(&'a Case, f64)];

#[derive(Clone, Copy)]
pub struct SearchOptions {
    pub seed: u64,
    pub thread_count: usize,
}

/// Improves `order`, and returns whether it is now proved optimal.
pub fn optimize_order(
    cases: &WeightedCases,
    order: &mut Order,
    precedence: &Precedence,
    options: SearchOptions,
    monitor: &mut RunMonitor,
) -> bool {
    let mut groups = ConflictGroup::split_cases(cases, order, precedence);
    sort_by_key(&mut groups, ConflictGroup::size);
    let mut accuracy: f64 =
        cases.iter().map(|(case, weight)| weight * case.compute_score(order)).sum();
    let (mut remaining_size, mut is_exact) =
        (groups.iter().map(ConflictGroup::size).sum::<usize>(), true);
    for group in &groups {
        let initial_score = group.compute_score(&group.create_initial_order());
        let mut reported_score = initial_score;
        let mut report = |monitor: &mut RunMonitor, member_order: &Order, score: f64| {
            *order = group.merge_into_order(member_order, order);
            if score > reported_score + TOLERANCE {
                monitor.record_climb(order, accuracy + score - initial_score);
                reported_score = score;
            }
        };
        let best = exact::solve_group(group, &monitor.deadline).unwrap_or_else(|| {
            let deadline =
                monitor.deadline.with_time_fraction(group.size() as f64 / remaining_size as f64);
            let report = |member_order: &Order, score| {
                report(monitor, member_order, score);
                monitor.history.is_stopped
            };
            let best = if group.is_staged() {
                stages::search_group(group, options, &deadline, report)
            } else {
                memetic::search_group(group, options, &deadline, report)
            };
            is_exact &= group.reaches_upper_bound(group.compute_score(&best));
            best
        });
        let best = minimize_changes(group, best, &monitor.deadline);

        let score = group.compute_score(&best);
        report(monitor, &best, score);
        accuracy += score - initial_score;
        remaining_size -= group.size();
    }
    is_exact
}

/// Returns an order with the same score as `order` that is closer to the authored order.
fn minimize_changes(group: &ConflictGroup, order: Order, deadline: &Deadline) -> Order {
    if group.is_staged() {
        stages::minimize_changes(group, order)
    } else {
        Climber::new(group, order).minimize_changes(deadline)
    }
}

/// Returns the local optimum that hill climbing reaches from the authored order.
fn climb_group(group: &ConflictGroup, deadline: &Deadline) -> Order {
    if group.is_staged() {
        stages::climb_group(group, deadline)
    } else {
        Climber::new(group, group.create_initial_order()).into_local_optimum(deadline)
    }
}

/// Returns the optimal order, or else the size of a group that is too large to solve.
/// Neither is reliable if `deadline` has expired.
pub fn find_exact_optimum(
    cases: &WeightedCases,
    order: &Order,
    precedence: &Precedence,
    deadline: &Deadline,
) -> Result<Order, usize> {
    ConflictGroup::split_cases(cases, order, precedence).iter().try_fold(
        order.clone(),
        |order, group| {
            let climb_to_upper_bound = || {
                Some(climb_group(group, deadline))
                    .filter(|best| group.reaches_upper_bound(group.compute_score(best)))
            };
            let best = exact::solve_group(group, deadline)
                .or_else(climb_to_upper_bound)
                .ok_or(group.members.len())?;
            Ok(group.merge_into_order(&minimize_changes(group, best, deadline), &order))
        },
    )
}

/// Returns the local optimum that hill climbing reaches from `order`.
pub fn find_local_optimum(
    cases: &WeightedCases,
    order: &Order,
    precedence: &Precedence,
    deadline: &Deadline,
) -> Order {
    let groups = ConflictGroup::split_cases(cases, order, precedence);
    groups.iter().fold(order.clone(), |order, group| {
        group.merge_into_order(&climb_group(group, deadline), &order)
    })
}
