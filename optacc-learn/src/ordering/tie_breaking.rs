//! Tie-breaking among orders with equal scores. If two rules never conflict on the samples, or their conflicts are
//! balanced, the more precise one should rank first, since they may conflict on new samples.

use optacc_core::view::{Deadline, HypothesisId, TheoryView};

use super::TOLERANCE;
use super::neighbours::compute_gains_by_rank;
use crate::Theory;
use crate::evidence::{Case, Evidence, Order, Partition, Precedence};
use crate::metrics::Precision;
use crate::rules::Conclusion;

/// A rule counts as more precise than another only if it leads by this many standard errors.
const MIN_LEAD_STANDARD_ERRORS: f64 = 1.0;
/// A rule with more distinct cases than this has enough evidence for its rank. Other rules may still move past it.
const MAX_CASES: usize = 10_000;
const MAX_SWEEPS: usize = 4;

struct TieBreaker<'t> {
    theory: &'t Theory,
    conclusions: Vec<Option<Conclusion>>,
    /// `None` for a rule that never applies, or whose precision is uninformative.
    precisions: Vec<Option<Precision>>,
}

impl TieBreaker<'_> {
    /// Returns the benefit of ranking `rule` above `other`, or `None` if their relative order must not change.
    fn compute_lead(&self, rule: HypothesisId, other: HypothesisId) -> Option<f64> {
        let (Some(conclusion), Some(other_conclusion)) =
            (&self.conclusions[rule], &self.conclusions[other])
        else {
            return Some(0.0);
        };
        let is_catch_all = [rule, other]
            .iter()
            .any(|&hypothesis| TheoryView(self.theory).is_catch_all(hypothesis));
        if is_catch_all && conclusion.predicate == other_conclusion.predicate {
            return None;
        } else if !conclusion.may_conflict(other_conclusion) {
            return Some(0.0);
        }
        // For a rule that has never applied, the authored order is the only information.
        let [estimate, other_estimate] =
            [self.precisions[rule]?, self.precisions[other]?].map(Precision::estimate_smoothed);
        let lead = estimate.0 - other_estimate.0;
        Some(if lead.abs() > MIN_LEAD_STANDARD_ERRORS * (estimate.1 + other_estimate.1).sqrt() {
            lead
        } else {
            0.0
        })
    }

    /// Returns each beneficial rank for the rule at `from`, nearest first in each direction, with its benefit.
    fn find_better_ranks(
        &self,
        order: &Order,
        from: usize,
        allowed_ranks: std::ops::Range<usize>,
    ) -> Vec<(usize, f64)> {
        let (rule, sequence) = (order.sequence()[from], order.sequence());
        let make_accumulator = |sign: f64| {
            move |sum: &mut f64, to: usize| {
                *sum += sign * self.compute_lead(rule, sequence[to])?;
                Some((to, *sum))
            }
        };
        let upward = (allowed_ranks.start..from).rev().scan(0.0, make_accumulator(1.0));
        upward
            .chain((from + 1..allowed_ranks.end).scan(0.0, make_accumulator(-1.0)))
            .filter(|&(_, benefit)| benefit > TOLERANCE)
            .collect()
    }
}

/// Moves more precise rules above less precise ones that they could conflict with, if the training score does not fall.
/// Induced rules do not move, since each depends on those above it.
pub fn break_ties(
    evidence: &Evidence,
    theory: &Theory,
    order: &mut Order,
    is_induced: impl Fn(&str) -> bool,
    deadline: &Deadline,
) {
    if evidence.has_unrecorded_cases() {
        return;
    }
    let mut precisions = evidence.compute_precisions(order);
    HypothesisId::all(precisions.len())
        .filter(|&rule| is_induced(TheoryView(theory).get_name(rule)))
        .for_each(|rule| precisions[rule] = None);
    let (tie_breaker, precedence) = (
        TieBreaker { theory, conclusions: Conclusion::list_all(theory), precisions },
        Precedence::from_theory(theory),
    );
    let mut cases_by_rule: Vec<Vec<(&Case, f64)>> =
        vec![Vec::new(); TheoryView(theory).hypothesis_count()];
    let total_weight = evidence.sum_training_weight();
    for (case, tally) in evidence.iter_cases(Partition::Training) {
        for rule in case.list_hypotheses() {
            let cases = &mut cases_by_rule[rule];
            cases.extend((cases.len() <= MAX_CASES).then_some((case, tally.weight / total_weight)));
        }
    }

    for _ in 0..MAX_SWEEPS {
        let before = order.clone();
        for &rule in before.sequence().iter().take_while(|_| !deadline.is_expired()) {
            let from = order.rank(rule) as usize;
            let better_ranks = tie_breaker.find_better_ranks(
                order,
                from,
                precedence.get_allowed_ranks(order, from),
            );
            if better_ranks.is_empty() || cases_by_rule[rule].len() > MAX_CASES {
                continue;
            }
            let gains = compute_gains_by_rank(rule, cases_by_rule[rule].iter().copied(), order);
            let lossless = better_ranks.into_iter().filter(|&(to, _)| gains[to] > -TOLERANCE);
            if let Some((to, _)) = lossless
                .reduce(|best, other| if other.1 > best.1 + TOLERANCE { other } else { best })
            {
                order.move_hypothesis(from, to);
            }
        }
        if *order == before {
            break;
        }
    }
}
