//! Evaluation of a result: its score against the baselines, the significance of its gain, and its calibration.

use optacc_core::view::{HypothesisId, TheoryView, sort_by};

use super::{Confidence, Estimate, Z_95};
use crate::Theory;
use crate::evidence::{Evidence, Order, Outcome, Partition, Precedence, Tally};

/// The accuracy of the learned order, and of the baselines that need no learning.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Accuracies {
    /// The order that was in force.
    pub before: Estimate,
    /// The learned order.
    pub after: Estimate,
    /// The order of declaration.
    pub declared: Estimate,
    /// The rules sorted by their precision on the training samples.
    pub by_precision: Estimate,
    /// The answer that most rules argue for, or `IDK` on a tie. A rule with no condition answers only where no other does.
    pub majority_vote: Estimate,
    /// `after` against `before`, sample by sample.
    pub gain: Gain,
}

/// A paired comparison of two theories on the same samples. It is sharper than comparing their intervals, since only the
/// samples on which they differ count. With equal weights, and answers that are right or wrong, it is McNemar's test.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Gain {
    /// The new score minus the old.
    pub mean: f64,
    /// The lower end of its 95% interval.
    pub low: f64,
    /// The upper end of its 95% interval.
    pub high: f64,
    /// The number of samples whose score increased.
    pub better: u64,
    /// The number of samples whose score decreased.
    pub worse: u64,
    /// The probability of a difference this large, in either direction, if the two were equally good.
    pub p_value: f64,
}

/// The held-out answers whose confidence lay in one range. If it is well calibrated, `confidence` and `correct` are close.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct CalibrationBin {
    /// The inclusive lower bound of the range.
    pub from: f64,
    /// The confidence at which the next range starts.
    pub to: f64,
    /// The number of answers.
    pub samples: u64,
    /// Their mean confidence.
    pub confidence: f64,
    /// The fraction of them that were correct.
    pub correct: f64,
}

const BIN_EDGES: [f64; 8] = [0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0];

/// The outcomes of one case under the learned order and the baselines.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CaseResult {
    tally: Tally,
    /// In the order of the fields of [`Accuracies`].
    outcomes: [Outcome; 5],
    confidence: Option<f64>,
}

/// Evaluates the training cases and the held-out cases, under orders of the `theory` that `evidence` is for.
/// The baselines use the hypotheses that are in force in `before`.
pub(crate) fn evaluate_cases(
    evidence: &Evidence,
    theory: &Theory,
    [before, after]: [&Order; 2],
    confidence: &Confidence,
) -> [Vec<CaseResult>; 2] {
    let (view, precedence) = (TheoryView(theory), Precedence::from_theory(theory));
    let declared = view.preferences().get_default_order().into_iter();
    let declared =
        &before.with_sequence(declared.filter(|&hypothesis| before.contains(hypothesis)));
    let precisions = evidence.compute_precisions(before);
    let get_precision = |&hypothesis: &HypothesisId| {
        precisions[hypothesis].map_or(-1.0, |precision| precision.correct_fraction())
    };
    let mut sequence = declared.sequence().to_vec();
    sort_by(&mut sequence, |a, b| get_precision(b).total_cmp(&get_precision(a)));
    let by_precision = &precedence.repair_order(&before.with_sequence(sequence));
    let voters = &before.filter(&|rule| !view.is_catch_all(rule));
    [Partition::Training, Partition::HeldOut].map(|partition| {
        let results = evidence.iter_cases(partition).map(|(case, &tally)| {
            let [old, new, declared, sorted] = [before, after, declared, by_precision]
                .map(|order| case.compute_outcome(order.ranks()));
            let decider = (partition == Partition::HeldOut && new.is_categorical)
                .then(|| case.find_deciders(after).first().copied());
            CaseResult {
                tally,
                outcomes: [old, new, declared, sorted, case.get_majority_outcome(before, voters)],
                confidence: decider
                    .flatten()
                    .and_then(|rule| confidence.of(&[view.get_name(rule)])),
            }
        });
        results.collect()
    })
}

impl Accuracies {
    /// Returns `None` if `cases` have no weight.
    pub(crate) fn from_cases(cases: &[CaseResult], utility_range: (f64, f64)) -> Option<Self> {
        let estimate_score = |index: usize| {
            Estimate::from_outcomes(
                cases.iter().map(|case| (case.outcomes[index], &case.tally)),
                utility_range,
            )
        };
        let get_change = |case: &CaseResult| case.outcomes[1].gain_over(case.outcomes[0], None);
        Some(Self {
            before: estimate_score(0)?,
            after: estimate_score(1)?,
            declared: estimate_score(2)?,
            by_precision: estimate_score(3)?,
            majority_vote: estimate_score(4)?,
            gain: Gain::from_changes(
                cases.iter().map(|case| (get_change(case), case.tally)),
                utility_range.1 - utility_range.0,
            ),
        })
    }
}

impl Gain {
    /// Each of `changes` is the score difference of some samples. Its magnitude is at most `max_change`.
    pub(crate) fn from_changes(
        changes: impl Iterator<Item = (f64, Tally)>,
        max_change: f64,
    ) -> Self {
        let ([mut weight, mut sum, mut absolute_sum, mut squares], [mut better, mut worse]) =
            ([0.0; 4], [0; 2]);
        for (change, tally) in changes {
            weight += tally.weight;
            sum += tally.weight * change;
            absolute_sum += tally.weight * change.abs();
            squares += tally.squared_weight * change * change;
            better += tally.count * u64::from(change > 0.0);
            worse += tally.count * u64::from(change < 0.0);
        }
        // Continuity correction: the sum is discrete, so one typical change is subtracted from it.
        let (step, standard_deviation) =
            (if absolute_sum > 0.0 { squares / absolute_sum } else { 0.0 }, squares.sqrt());
        let z_score = if sum.abs() > step { (sum.abs() - step) / standard_deviation } else { 0.0 };
        let [low, mean, high] = [-1.0, 0.0, 1.0].map(|sign| {
            ((sum + sign * (Z_95 * standard_deviation + step)) / weight)
                .clamp(-max_change, max_change)
        });
        Self {
            mean,
            low,
            high,
            better,
            worse,
            p_value: libm::erfc(z_score / std::f64::consts::SQRT_2),
        }
    }
}

/// Returns the non-empty calibration bins, in ascending order of confidence.
pub(crate) fn compute_calibration(cases: &[CaseResult]) -> Vec<CalibrationBin> {
    let make_bin = |edges: &[f64]| {
        let (mut samples, [mut weight, mut confidence, mut correct]) = (0, [0.0; 3]);
        for case in cases {
            let Some(case_confidence) = case
                .confidence
                .filter(|case_confidence| (edges[0]..edges[1]).contains(case_confidence))
            else {
                continue;
            };
            samples += case.tally.count;
            weight += case.tally.weight;
            confidence += case.tally.weight * case_confidence;
            correct += case.tally.weight * f64::from(case.outcomes[1].is_correct);
        }
        (samples > 0).then(|| CalibrationBin {
            from: edges[0],
            to: edges[1],
            samples,
            confidence: confidence / weight,
            correct: correct / weight,
        })
    };
    BIN_EDGES.windows(2).filter_map(make_bin).collect()
}
