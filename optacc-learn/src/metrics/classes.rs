//! Metrics by class: recall, and the baseline of always giving one answer.

use optacc_core::Columns;
use optacc_core::view::{OrderedMap, OrderedSet, sort_by};

use super::Estimate;
use crate::Answer;
use crate::evidence::{Class, ClassTallies, Evidence, Order, Outcome, Partition, Tally, Utility};

/// The baseline is chosen among this many of the most frequent answers to each decision.
const MAX_CANDIDATES: usize = 250;

/// A baseline to compare a score with, and the recall of each class.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ClassMetrics {
    /// `None` under a custom utility, which can depend on more than the answer.
    pub baseline: Option<Baseline>,
    /// For each correct answer, the most frequent first within each decision.
    pub recall: Vec<Recall>,
}

/// The result of always giving the answer that scores highest on the training samples.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Baseline {
    /// That answer's [`Answer::label`]. There is one for each decision, or more if folds disagree.
    pub answers: Vec<String>,
    /// Its score.
    pub estimate: Estimate,
}

/// How often one answer is given when it is correct.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Recall {
    /// The decision that the answer belongs to. It is empty for samples that are not rows or inputs.
    pub decision: String,
    /// The answer's [`Answer::label`].
    pub label: String,
    /// The number of samples for which it is correct.
    pub samples: u64,
    /// The fraction of them, by weight, that get this answer.
    pub recall: f64,
}

/// The result for the samples of one class.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ClassResult {
    class: Class,
    tally: Tally,
    correct_weight: f64,
    /// The baseline's answer, and its outcome.
    baseline: Option<(Answer, Outcome)>,
}

impl ClassTallies {
    /// The answer to each decision that scores highest on the training samples.
    fn choose_baselines(&self, utility: &Utility) -> OrderedMap<&str, Answer> {
        let mut weights = OrderedMap::<&str, OrderedMap<&Answer, f64>>::default();
        for (&(class_index, _), tallies) in &self.tallies {
            let (decision, answer) = &self.classes[class_index];
            *weights.entry(decision).or_default().entry(answer).or_default() +=
                tallies[Partition::Training as usize].weight;
        }
        let choose_baseline = |(decision, weights): (_, OrderedMap<&Answer, f64>)| {
            let mut weights = Vec::from_iter(weights);
            sort_by(&mut weights, |a, b| b.1.total_cmp(&a.1));
            let payoff_answers = utility
                .list_predicted_labels()
                .into_iter()
                .map(|label| Answer::from([(Columns::VARIABLE, crate::Value::from(label))]));
            let candidates = weights
                .iter()
                .take(MAX_CANDIDATES)
                .map(|&(answer, _)| answer.clone())
                .chain(payoff_answers);
            let sum_scores = |answer: &Answer| {
                weights
                    .iter()
                    .map(|(correct, weight)| weight * utility.score_answer(correct, answer))
                    .sum::<f64>()
            };
            let (_, best) = candidates
                .map(|answer| (sum_scores(&answer), answer))
                .min_by(|a, b| b.0.total_cmp(&a.0))?;
            Some((decision, best))
        };
        weights.into_iter().filter_map(choose_baseline).collect()
    }
}

impl Evidence {
    /// Returns the result of `order` for each class that has weight in `partition`. It is empty if `classes` is `None`.
    pub(crate) fn evaluate_classes(
        &self,
        partition: Partition,
        order: &Order,
        utility: &Utility,
    ) -> Vec<ClassResult> {
        let Some(tallies) = &self.classes else { return Vec::new() };
        let baselines = if utility.is_custom() {
            OrderedMap::default()
        } else {
            tallies.choose_baselines(utility)
        };
        let make_result = |class: &Class| {
            let baseline = baselines.get(class.0.as_str()).map(|answer| {
                (
                    answer.clone(),
                    Outcome::new(utility.score_answer(&class.1, answer), &class.1, answer),
                )
            });
            ClassResult {
                class: class.clone(),
                tally: Tally::default(),
                correct_weight: 0.0,
                baseline,
            }
        };
        let mut results = Vec::from_iter(tallies.classes.iter().map(make_result));
        for (&(class_index, case_index), by_partition) in tallies
            .tallies
            .iter()
            .filter(|(_, by_partition)| by_partition[partition as usize].weight > 0.0)
        {
            let (tally, outcome) = (
                &by_partition[partition as usize],
                self.get_case(case_index).compute_outcome(order.ranks()),
            );
            results[class_index].tally.add(&Tally { limited_count: 0, ..*tally });
            results[class_index].correct_weight += tally.weight * f64::from(outcome.is_correct);
        }
        results.retain(|result| result.tally.weight > 0.0);
        results
    }
}

impl ClassMetrics {
    /// Returns `None` if `results` is empty. They may be from several folds.
    pub(crate) fn new(results: &[ClassResult], utility_range: (f64, f64)) -> Option<Self> {
        let mut pooled = OrderedMap::<&Class, (Tally, f64)>::default();
        for result in results {
            let (tally, correct_weight) = pooled.entry(&result.class).or_default();
            tally.add(&result.tally);
            *correct_weight += result.correct_weight;
        }
        let mut recall = Vec::from_iter(pooled.into_iter().map(
            |((decision, answer), (tally, correct_weight))| Recall {
                decision: decision.to_string(),
                label: answer.label(),
                samples: tally.count,
                recall: (correct_weight / tally.weight).min(1.0),
            },
        ));
        sort_by(&mut recall, |a, b| a.decision.cmp(&b.decision).then(b.samples.cmp(&a.samples)));

        let with_baselines =
            || results.iter().filter_map(|result| Some((result, result.baseline.as_ref()?)));
        let answers = OrderedSet::from_iter(
            with_baselines().map(|(result, (answer, _))| (&result.class.0, answer)),
        );
        let estimate = Estimate::from_outcomes(
            with_baselines().map(|(result, &(_, outcome))| (outcome, &result.tally)),
            utility_range,
        );
        let baseline = estimate.map(|estimate| Baseline {
            answers: answers.iter().map(|(_, answer)| answer.label()).collect(),
            estimate,
        });
        (!recall.is_empty()).then_some(Self { baseline, recall })
    }
}
