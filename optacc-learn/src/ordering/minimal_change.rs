//! Minimal changes to an order that is already in use. On a new log, the optimal order differs from the previous
//! one by many moves that each fix one or two samples by chance, and each move would need a review.

use optacc_core::view::{Deadline, TheoryView, sort_by_key};

use super::neighbours::compute_gains_by_rank;
use super::{Moved, TOLERANCE};
use crate::Theory;
use crate::evidence::{Case, Evidence, Order, Partition, Precedence, Tally};

/// A move must gain this many times the root of its summed squared losses: about two standard errors of a paired test.
const SIGNIFICANCE_MARGIN: f64 = 3.0;
/// It must also fix this many samples, or `MIN_FIXED_FRACTION` of a small log.
const MIN_FIXED_SAMPLES: f64 = 3.0;
const MIN_FIXED_FRACTION: f64 = 0.002;
const MAX_SWEEPS: usize = 20;

struct SignificanceTest<'e> {
    /// The minimum gain of a move, in samples.
    min_gain: f64,
    /// The gain from fixing one sample of mean weight.
    mean_weight: f64,
    cases: Vec<(&'e Case, &'e Tally)>,
}

impl SignificanceTest<'_> {
    /// Whether the gain from `from` to `to` justifies `move_count` moves. `cases` are those that it could change.
    fn is_significant<'c>(
        &self,
        cases: impl Iterator<Item = &'c (&'c Case, &'c Tally)>,
        [from, to]: [&Order; 2],
        move_count: usize,
    ) -> bool {
        let (mut gain, mut squared_loss) = (0.0, 0.0);
        for (case, tally) in cases {
            let (before, after) = (case.evaluate_order(from), case.evaluate_order(to));
            if after.is_error != before.is_error {
                return before.is_error;
            }
            let change = after.gain_over(before, None) / self.mean_weight;
            gain += tally.weight * change;
            squared_loss += tally.squared_weight * change.min(0.0).powi(2);
        }
        gain > 1e-9
            && gain
                >= (SIGNIFICANCE_MARGIN * (move_count as f64 * squared_loss).sqrt())
                    .max(self.min_gain * move_count as f64)
                    - 1e-9
    }
}

/// Applies only significant moves to the order in force. Returns `best` instead if that is significantly better.
pub fn choose_order(
    evidence: &Evidence,
    theory: &Theory,
    best: &Order,
    deadline: &Deadline,
) -> Order {
    let cases = Vec::from_iter(evidence.iter_cases(Partition::Training));
    let (sample_count, total_weight) =
        (evidence.count_samples(Partition::Training) as f64, evidence.sum_training_weight());
    let test = SignificanceTest {
        min_gain: MIN_FIXED_SAMPLES.min(MIN_FIXED_FRACTION * sample_count),
        mean_weight: total_weight / sample_count,
        cases,
    };
    let mut cases_by_rule = vec![Vec::new(); TheoryView(theory).hypothesis_count()];
    test.cases.iter().for_each(|entry| {
        entry.0.list_hypotheses().into_iter().for_each(|rule| cases_by_rule[rule].push(entry))
    });

    let (mut order, precedence) = (Order::from_theory(theory), Precedence::from_theory(theory));
    // The gain, source rank and target rank of a rule's best move. Ties go to the nearest rank.
    let find_best_move = |rule, order: &Order| {
        let (from, weighted_cases) = (
            order.rank(rule) as usize,
            cases_by_rule[rule].iter().map(|(case, tally)| (*case, tally.weight / total_weight)),
        );
        let gains = compute_gains_by_rank(rule, weighted_cases, order);
        let round_gain = |to: usize| (gains[to] * TOLERANCE.recip()).round() as i64;
        let to = precedence
            .get_allowed_ranks(order, from)
            .max_by_key(|&to| (round_gain(to), std::cmp::Reverse(to.abs_diff(from))))?;
        (round_gain(to) > 0).then(|| (round_gain(to), from, to))
    };
    for _ in (0..MAX_SWEEPS).take_while(|_| !deadline.is_expired()) {
        let before = order.clone();
        let mut rules = Vec::from_iter(
            before
                .sequence()
                .iter()
                .filter_map(|&rule| Some((find_best_move(rule, &before)?.0, rule))),
        );
        sort_by_key(&mut rules, |&(gain, _)| std::cmp::Reverse(gain));
        for (_, rule) in rules.into_iter().take_while(|_| !deadline.is_expired()) {
            let Some((_, from, to)) = find_best_move(rule, &order) else { continue };
            let mut candidate = order.clone();
            candidate.move_hypothesis(from, to);
            if test.is_significant(cases_by_rule[rule].iter().copied(), [&order, &candidate], 1) {
                order = candidate;
            }
        }
        if order == before {
            break;
        }
    }

    let count_moves_to = |to: &Order| {
        Moved::find_between(
            &TheoryView(theory).list_visible_names(TheoryView(theory).order()),
            &TheoryView(theory).list_visible_names(to.sequence()),
        )
        .len()
    };
    let extra_move_count = count_moves_to(best).saturating_sub(count_moves_to(&order)).max(1);
    let is_error_free = evidence.iter_failing_cases(&order).next().is_none();
    if is_error_free && !test.is_significant(test.cases.iter(), [&order, best], extra_move_count) {
        order
    } else {
        best.clone()
    }
}
