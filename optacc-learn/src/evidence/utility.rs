//! The utility function, which scores answers.

use std::fmt;
use std::hash::Hasher;
use std::ops::RangeInclusive;
use std::sync::Arc;

use optacc_core::view::{Map, Set, sort_by_key};

use super::Sample;
use crate::sorting::sort_and_dedup;
use crate::{Answer, Error, ErrorKind, Result, Value};

type Scorer = dyn Fn(&Sample, &Answer) -> f64 + Send + Sync;

/// The score of each answer. The default is the paper's: 1 if it is correct, ½ for `IDK`, and 0 otherwise.
///
/// Answers are identified by their [`Answer::label`], case-insensitively.
///
/// ```
/// use optacc::{Answer, Sample, Utility};
///
/// // Missing a fraud is ten times as bad as a right answer is good.
/// let utility = Utility::default().payoff("Yes", "No", -10.0);
/// assert_eq!(utility.score(&Sample::new("Fraud(T1)", true), &Answer::No)?, -10.0);
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Utility {
    /// The score of `IDK`. `None` for the paper's ½.
    idk: Option<f64>,
    /// Keyed by the correct label, and then by the predicted label.
    payoffs: Map<String, Map<String, f64>>,
    /// The payoffs are costs, so a correct answer scores 0 and a wrong one -1.
    has_costs: bool,
    /// Every label that is known to be possible.
    labels: Set<String>,
    broader: Map<String, Vec<String>>,
    broader_credit: f64,
    credits_overlap: bool,
    pub(super) step_charge: f64,
    custom: Option<(Arc<Scorer>, RangeInclusive<f64>)>,
}

/// The maximum total step charge for one query.
pub(super) const MAX_STEP_CHARGE: f64 = 1.0;

impl Utility {
    /// Any function of the sample and the answer, whose values lie in `range`. The learner's bounds scale to `range`.
    pub fn custom(
        range: RangeInclusive<f64>,
        score: impl Fn(&Sample, &Answer) -> f64 + Send + Sync + 'static,
    ) -> Self {
        Self { custom: Some((Arc::new(score), range)), ..Self::default() }
    }

    /// Sets the score of `IDK`. [Revising](crate::Learner::revise) replaces answers with abstentions only if it is set.
    pub fn idk(self, value: f64) -> Self {
        Self { idk: Some(value), ..self }
    }

    /// A utility in which a correct answer scores 0 and a wrong one -1, so that a score is a negated mean cost.
    /// Set other costs with [`Utility::payoff`]. Unless [`Utility::idk`] is set, `IDK` scores the same as the worst
    /// misclassification of the sample's label.
    pub fn costs() -> Self {
        Self { has_costs: true, ..Self::default() }
    }

    /// Sets one entry of a cost matrix: the score of the answer `predicted` when `correct` is the correct one.
    /// A cost is a negative `value`.
    pub fn payoff(mut self, correct: &str, predicted: &str, value: f64) -> Self {
        let (correct, predicted) = (correct.to_lowercase(), predicted.to_lowercase());
        self.payoffs.entry(correct.clone()).or_default().insert(predicted.clone(), value);
        self.labels([correct, predicted])
    }

    /// Declares possible `labels` that the payoffs may omit. Under [`Utility::costs`], they determine whether a label
    /// has an unlisted misclassification.
    pub fn labels<S: AsRef<str>>(mut self, labels: impl IntoIterator<Item = S>) -> Self {
        self.labels.extend(
            labels
                .into_iter()
                .map(|label| label.as_ref().to_lowercase())
                .filter(|label| label != "idk"),
        );
        self
    }

    /// Gives `credit` to an answer that is true but less precise, multiplied by `credit` for each further level.
    /// Each of `pairs` is a label and a broader one.
    pub fn broader<S: Into<String>>(
        mut self,
        pairs: impl IntoIterator<Item = (S, S)>,
        credit: f64,
    ) -> Self {
        pairs.into_iter().for_each(|(narrow, broad)| {
            self.broader
                .entry(narrow.into().to_lowercase())
                .or_default()
                .push(broad.into().to_lowercase())
        });
        Self { broader_credit: credit, ..self }
    }

    /// Treats lists as sets: a list answer scores the fraction of items that it has in common with the correct list.
    pub fn overlap(self) -> Self {
        Self { credits_overlap: true, ..self }
    }

    /// Subtracts `charge` for each proof step, up to a total of 1 for a query.
    pub fn step_charge(self, charge: f64) -> Self {
        Self { step_charge: charge, ..self }
    }

    /// Whether it was made by [`Utility::costs`].
    pub fn has_costs(&self) -> bool {
        self.has_costs
    }

    /// The score of a correct answer that has no payoff. A wrong one scores 1 less.
    pub(crate) fn correct_score(&self) -> f64 {
        if self.has_costs { 0.0 } else { 1.0 }
    }

    /// The score of `IDK` for a label that has no payoffs.
    fn abstention_score(&self) -> f64 {
        self.idk.unwrap_or(if self.has_costs { -1.0 } else { 0.5 })
    }

    /// The score of `IDK` for a label that has `payoffs`, unless they list one. Under costs with no score for `IDK`,
    /// it is that of the worst misclassification, listed or not.
    fn score_abstention(&self, correct: &str, payoffs: &Map<String, f64>) -> f64 {
        if !self.has_costs || self.idk.is_some() {
            return self.abstention_score();
        }
        let (mut worst_payoff, mut error_count) = (f64::INFINITY, 0);
        for (predicted, &value) in payoffs {
            if predicted != correct && predicted != "idk" {
                (worst_payoff, error_count) = (worst_payoff.min(value), error_count + 1);
            }
        }
        let is_fully_listed = error_count > 0 && error_count + 1 >= self.labels.len();
        if is_fully_listed { worst_payoff } else { worst_payoff.min(self.abstention_score()) }
    }

    /// Returns each payoff as its correct label, its predicted label and its value, in arbitrary order.
    fn list_payoffs(&self) -> Vec<(&str, &str, f64)> {
        let mut entries = Vec::new();
        for (correct, payoffs) in &self.payoffs {
            for (predicted, &value) in payoffs {
                entries.push((correct.as_str(), predicted.as_str(), value));
            }
        }
        entries
    }

    /// Returns the predicted labels of the payoffs, lowercased and sorted.
    pub(crate) fn list_predicted_labels(&self) -> Vec<&str> {
        let mut labels = Vec::from_iter(self.list_payoffs().iter().map(|payoff| payoff.1));
        labels.retain(|&label| label != "idk");
        sort_and_dedup(labels)
    }

    /// Whether the user has set a score for `IDK`.
    pub(crate) fn has_abstention_score(&self) -> bool {
        self.idk.is_some()
            || self.custom.is_some()
            || self.payoffs.values().any(|payoffs| payoffs.contains_key("idk"))
    }

    pub(crate) fn is_custom(&self) -> bool {
        self.custom.is_some()
    }

    /// A checksum of all settings. For a custom function, it covers only the range.
    pub(super) fn compute_checksum(&self) -> u64 {
        let (mut payoffs, mut broader) = (self.list_payoffs(), Vec::new());
        sort_by_key(&mut payoffs, |&(correct, predicted, _)| (correct, predicted));
        for (narrow, broad) in &self.broader {
            broader.push((narrow, sort_and_dedup(broad.clone())));
        }
        sort_by_key(&mut broader, |&(narrow, _)| narrow);
        let range = self.custom.as_ref().map(|(_, range)| (range.start(), range.end()));
        let settings = (
            self.abstention_score(),
            payoffs,
            broader,
            self.broader_credit,
            self.credits_overlap,
            self.step_charge,
            range,
        );
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(&postcard::to_allocvec(&settings).unwrap_or_default());
        // Hashed only for costs, so that stored evidence for other utilities keeps its checksum.
        if self.has_costs {
            let labels = sort_and_dedup(Vec::from_iter(self.labels.iter().cloned()));
            hasher.write(&postcard::to_allocvec(&(self.idk.is_some(), labels)).unwrap_or_default());
        }
        hasher.finish()
    }

    /// Validates the settings, and returns the minimum and maximum score of an answer.
    pub(crate) fn compute_range(&self) -> Result<(f64, f64)> {
        let values = match &self.custom {
            Some((_, range)) => vec![*range.start(), *range.end()],
            None => {
                let mut values =
                    vec![self.correct_score() - 1.0, self.correct_score(), self.abstention_score()];
                for payoffs in self.payoffs.values() {
                    values.extend(payoffs.values());
                }
                values
            }
        };
        let (low, high) =
            values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &value| {
                (value.min(low), value.max(high))
            });
        let reject = |message| Err(Error::new(ErrorKind::Setting, message));
        if !values.iter().all(|value| value.is_finite()) || values[0] >= values[1] {
            reject("a utility must be a finite number, and its range must not be empty")
        } else if !(0.0..=1.0).contains(&self.broader_credit) {
            reject("the credit for a broader answer must be between 0 and 1")
        } else if !(0.0..=MAX_STEP_CHARGE).contains(&self.step_charge) {
            reject("the charge for a step must be between 0 and 1")
        } else {
            Ok((if self.step_charge > 0.0 { low - MAX_STEP_CHARGE } else { low }, high))
        }
    }

    /// The score of `answer` on `sample`, before any step charge.
    ///
    /// # Errors
    ///
    /// A custom function gave a value outside its range.
    pub fn score(&self, sample: &Sample, answer: &Answer) -> Result<f64> {
        if let Some((score, range)) = &self.custom {
            let value = score(sample, answer);
            let make_range_error = || {
                Error::new(
                    ErrorKind::Setting,
                    format!(
                        "the utility of `{answer}` is {value}, outside its stated range {range:?}; widen that"
                    ),
                )
            };
            return Some(value).filter(|value| range.contains(value)).ok_or_else(make_range_error);
        }
        Ok(self.score_answer(sample.answer(), answer))
    }

    /// The score of `answer` when `correct` is the correct one. It ignores a custom function.
    pub(crate) fn score_answer(&self, correct: &Answer, answer: &Answer) -> f64 {
        let listed = (!self.payoffs.is_empty())
            .then(|| self.payoffs.get_key_value(&correct.label().to_lowercase()))
            .flatten();
        let payoff = listed.and_then(|(_, payoffs)| payoffs.get(&answer.label().to_lowercase()));
        let credit = match (payoff, answer) {
            (Some(&value), _) => return value,
            (_, Answer::Idk | Answer::Limit(_)) => {
                return listed.map_or(self.abstention_score(), |(correct, payoffs)| {
                    self.score_abstention(correct, payoffs)
                });
            }
            _ if answer.agrees_with(correct) => 1.0,
            _ => self
                .compute_overlap_credit(correct, answer)
                .unwrap_or_else(|| self.compute_broader_credit(correct, answer)),
        };
        self.scale_credit(credit)
    }

    /// Converts a `credit`, from 0 for a wrong answer to 1 for a correct one, to a score.
    fn scale_credit(&self, credit: f64) -> f64 {
        if self.has_costs { credit - 1.0 } else { credit }
    }

    /// The score of the answer set `predicted` when `correct` is the correct set.
    pub(super) fn score_set(&self, correct: &[Answer], predicted: &[Answer]) -> f64 {
        let shared_count = predicted
            .iter()
            .filter(|answer| correct.iter().any(|expected| answer.agrees_with(expected)))
            .count();
        if predicted.is_empty() && !correct.is_empty() {
            self.abstention_score()
        } else {
            self.scale_credit(compute_jaccard_index(shared_count, correct.len(), predicted.len()))
        }
    }

    fn compute_overlap_credit(&self, correct: &Answer, answer: &Answer) -> Option<f64> {
        let to_item_set = |answer: &Answer| {
            Some(Set::<Value>::from_iter(
                answer.value().filter(|_| self.credits_overlap)?.as_list()?,
            ))
        };
        let (correct, predicted) = (to_item_set(correct)?, to_item_set(answer)?);
        Some(compute_jaccard_index(
            correct.intersection(&predicted).count(),
            correct.len(),
            predicted.len(),
        ))
    }

    fn compute_broader_credit(&self, correct: &Answer, answer: &Answer) -> f64 {
        if self.broader.is_empty() {
            return 0.0;
        }
        let mut credits =
            optacc_core::view::OrderedMap::from_iter([(correct.label().to_lowercase(), 1.0)]);
        let mut next_index = 0;
        while let Some((label, &credit)) = credits.get_index(next_index) {
            next_index += 1;
            for broad in self.broader.get(label).into_iter().flatten() {
                credits.entry(broad.clone()).or_insert(credit * self.broader_credit);
            }
        }
        credits.get(&answer.label().to_lowercase()).copied().unwrap_or(0.0)
    }
}

/// The Jaccard index of two sets, from their sizes and the size of their intersection.
fn compute_jaccard_index(shared_count: usize, first_count: usize, second_count: usize) -> f64 {
    if first_count + second_count == 0 {
        1.0
    } else {
        shared_count as f64 / (first_count + second_count - shared_count) as f64
    }
}

impl fmt::Debug for Utility {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Utility")
            .field("idk", &self.abstention_score())
            .field("range", &self.compute_range())
            .finish_non_exhaustive()
    }
}
