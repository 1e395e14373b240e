//! The score of an order, with its confidence interval.

use crate::evidence::{Evidence, Order, Outcome, Partition, Tally, no_samples_error};
use crate::{Result, Theory};

/// A mean utility, with a 95% confidence interval for the population that the samples came from.
///
/// The interval is Wilson's, extended to non-binary scores, for the effective sample size given the weights.
/// It is valid only for samples that were not used to choose the order.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Estimate {
    /// The weighted mean, which the paper calls accuracy. By default `IDK` scores ½, so reports call this the score.
    pub accuracy: f64,
    /// The lower end of the interval.
    pub low: f64,
    /// The upper end of the interval.
    pub high: f64,
    /// The number of samples.
    pub samples: u64,
    /// The fraction of them, by weight, whose answer is correct.
    pub correct: f64,
    /// The fraction of them, by weight, whose answer is `Yes` or `No`.
    pub answered: f64,
    /// The number whose query reached a limit, and so counts as `IDK`.
    pub limited: u64,
}

/// The standard normal quantile for a two-sided 95% interval.
pub const Z_95: f64 = 1.959_963_984_540_054;

impl Evidence {
    /// The accuracy, on the samples that were not held out, of the order in force in `theory`.
    ///
    /// # Errors
    ///
    /// The evidence is for other rules, or there are no such samples.
    pub fn accuracy(&self, theory: &Theory) -> Result<Estimate> {
        self.check_rules(theory)?;
        self.estimate_score(Partition::Training, &Order::from_theory(theory))
            .ok_or_else(no_samples_error)
    }

    /// Returns `None` if `partition` has no weight.
    pub(crate) fn estimate_score(&self, partition: Partition, order: &Order) -> Option<Estimate> {
        let outcomes = self
            .iter_cases(partition)
            .map(|(case, tally)| (case.compute_outcome(order.ranks()), tally));
        Estimate::from_outcomes(outcomes, self.utility_range)
    }
}

impl Estimate {
    /// Returns `None` if the samples have no weight.
    pub(crate) fn from_outcomes<'t>(
        outcomes: impl Iterator<Item = (Outcome, &'t Tally)>,
        (min_utility, max_utility): (f64, f64),
    ) -> Option<Self> {
        let (mut total, [mut score_sum, mut correct, mut answered]) = (Tally::default(), [0.0; 3]);
        let (mut scores, mut has_wrong_answer) = (Vec::new(), false);
        for (outcome, tally) in outcomes {
            scores.extend((tally.weight > 0.0).then_some((outcome.score.get(), tally)));
            total.add(tally);
            total.limited_count += tally.count * u64::from(outcome.is_timed_out);
            score_sum += tally.weight * outcome.score.get();
            correct += tally.weight * f64::from(u8::from(outcome.is_correct));
            answered += tally.weight * f64::from(u8::from(outcome.is_categorical));
            has_wrong_answer |= tally.weight > 0.0 && outcome.is_categorical && !outcome.is_correct;
        }
        let accuracy = score_sum / total.weight;
        let sum_deviations = |get_weight: fn(&Tally) -> f64| {
            scores
                .iter()
                .map(|(score, tally)| get_weight(tally) * (score - accuracy).powi(2))
                .sum::<f64>()
        };
        let variance = sum_deviations(|tally| tally.weight) / total.weight;
        // Kish's effective sample size assumes that scores are independent of weights. If not, the mean varies more,
        // so use the number of unweighted samples whose mean would vary as much (Korn and Graubard).
        let squared_weight = total.squared_weight.max(
            sum_deviations(|tally| tally.squared_weight)
                / variance.max(1e-18 * (max_utility - min_utility).powi(2)),
        );
        let z_squared_over_n = Z_95 * Z_95 * squared_weight / total.weight.powi(2);

        // Each bound is the mean of a mixture of the samples with an `extreme` score, whose fraction is the largest
        // that a score test accepts.
        let find_bound = |extreme: f64| {
            let distance = extreme - accuracy;
            let (a, b) = (
                distance.powi(2) * (1.0 + z_squared_over_n),
                z_squared_over_n * (distance.powi(2) - variance),
            );
            let fraction = if a > 0.0 {
                (b + (b * b + 4.0 * a * z_squared_over_n * variance).sqrt()) / (2.0 * a)
            } else {
                0.0
            };
            (accuracy + fraction.clamp(0.0, 1.0) * distance).clamp(min_utility, max_utility)
        };
        let observed = scores.iter().map(|&(score, _)| score);
        let worst_score = if has_wrong_answer {
            observed.clone().fold(max_utility, f64::min)
        } else {
            min_utility
        };
        let best_score =
            if correct > 0.0 { observed.fold(min_utility, f64::max) } else { max_utility };
        let (correct, answered) = (correct / total.weight, answered / total.weight);
        (total.weight > 0.0).then(|| Self {
            accuracy,
            low: find_bound(worst_score),
            high: find_bound(best_score),
            samples: total.count,
            correct,
            answered,
            limited: total.limited_count,
        })
    }
}
