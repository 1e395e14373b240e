//! Per-rule metrics, computed from evidence.

use optacc_core::view::{HypothesisId, Map, sort_by};

use crate::evidence::{Evidence, Order, Partition, Tally};

/// The metrics of one hypothesis on some samples. Fractions are by weight.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct RuleMetrics {
    /// The name of the hypothesis.
    pub name: String,
    /// The fraction of samples in which it takes part: it argues for an answer, or it supports or blocks a
    /// rule that does. At 0, it never fires.
    pub applies: f64,
    /// The number of those samples.
    pub applied: u64,
    /// Some sample has no replay record, so `applies` and `applied` count it only if its answer depends on the rule.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "std::ops::Not::not"))]
    pub is_undercounted: bool,
    /// The fraction of samples on which it argues for an answer.
    pub coverage: f64,
    /// The fraction of those on which it argues for the correct one. `None` if there are none.
    pub precision: Option<f64>,
    /// The fraction of samples whose answer depends on it.
    pub decides: f64,
    /// The number of samples whose answer it concludes. For a rule that only supports the conditions of others,
    /// the number whose answer depends on it.
    pub decided: u64,
    /// The fraction of those whose answer is correct. `None` if there are none.
    pub right: Option<f64>,
    /// Whether some sample has a weight other than 1, so that the fractions are not ratios of the counts.
    pub is_weighted: bool,
    /// The decrease in score if the rule were removed. It is negative if the theory scores higher without it.
    pub worth: f64,
    /// The hypotheses that argued for another answer where this one concluded the answer, each with the
    /// fraction of samples, most frequent first.
    pub beats: Vec<(String, f64)>,
    /// The same, where the other hypothesis concluded the answer.
    pub loses_to: Vec<(String, f64)>,
    /// For each hypothesis in `beats`, how often each of the two was correct.
    pub duels: Vec<PairwiseConflict>,
}

/// The samples on which one rule concluded the answer, and another argued for a different one.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct PairwiseConflict {
    /// The name of the losing rule.
    pub loser: String,
    /// The number of such samples.
    pub samples: u64,
    /// The fraction of them on which the winner's answer was correct.
    pub winner_right: f64,
    /// The fraction of them on which the loser's answer was correct.
    pub loser_right: f64,
    /// The increase in the score on all samples if the loser's answers were given instead.
    pub loser_gain: f64,
    /// The standard error of that gain.
    pub standard_error: f64,
}

/// An accumulator for the weighted fraction of samples that were answered correctly.
#[derive(Clone, Copy, Default)]
pub struct Precision {
    tally: Tally,
    correct_weight: f64,
}

impl Precision {
    /// Adds the samples of `tally`, of which `correct_fraction` were answered correctly.
    pub fn add(&mut self, tally: &Tally, correct_fraction: f64) {
        self.tally.add(tally);
        self.correct_weight += tally.weight * correct_fraction;
    }

    /// The fraction that were answered correctly, or 0 if there are no samples.
    pub fn correct_fraction(self) -> f64 {
        if self.tally.weight > 0.0 {
            (self.correct_weight / self.tally.weight).min(1.0)
        } else {
            0.0
        }
    }

    /// The effective sample size. Kish's number treats the samples of a group as fully correlated, and the plain
    /// count treats them as independent. This is the geometric mean of the two.
    pub fn effective_count(self) -> f64 {
        let Tally { weight, squared_weight, count, .. } = self.tally;
        if weight > 0.0 { weight * (count as f64 / squared_weight).sqrt() } else { 0.0 }
    }

    /// Returns Laplace's estimate of the correct fraction, and its variance.
    pub fn estimate_smoothed(self) -> (f64, f64) {
        let mean = (self.effective_count() * self.correct_fraction() + 1.0)
            / (self.effective_count() + 2.0);
        (mean, mean * (1.0 - mean) / (self.effective_count() + 3.0))
    }

    fn filter_nonempty(self) -> Option<Self> {
        Some(self).filter(|precision| precision.tally.weight > 0.0)
    }
}

impl Evidence {
    /// Returns each hypothesis's precision on the training samples, or `None` for one that argues for no answer.
    pub(crate) fn compute_precisions(&self, order: &Order) -> Vec<Option<Precision>> {
        let mut precisions = vec![Precision::default(); self.hypothesis_names.len()];
        for (record, tally) in self
            .iter_cases(Partition::Training)
            .filter_map(|(case, tally)| Some((case.record()?, tally)))
        {
            for votes in record.conflict.collect_votes(order.ranks()).chunk_by(|a, b| a.0 == b.0) {
                let correct_count =
                    votes.iter().filter(|vote| record.outcomes[vote.1 as usize].is_correct).count();
                precisions[votes[0].0].add(tally, correct_count as f64 / votes.len() as f64);
            }
        }
        precisions.into_iter().map(Precision::filter_nonempty).collect()
    }

    /// Returns the metrics on the training samples, indexed by hypothesis.
    pub(crate) fn compute_rule_metrics(&self, order: &Order) -> Vec<RuleMetrics> {
        let total_weight = self.sum_training_weight();
        let is_weighted = self
            .iter_cases(Partition::Training)
            .any(|(_, tally)| tally.weight != tally.count as f64);
        let init_metrics = |(name, precision): (&String, Option<Precision>)| RuleMetrics {
            name: name.clone(),
            is_weighted,
            coverage: precision.map_or(0.0, |precision| precision.tally.weight / total_weight),
            precision: precision.map(Precision::correct_fraction),
            ..RuleMetrics::default()
        };
        let mut metrics = Vec::from_iter(
            self.hypothesis_names.iter().zip(self.compute_precisions(order)).map(init_metrics),
        );
        // For each hypothesis: the samples whose answer it concludes, and those whose answer depends on it.
        let mut answer_precisions = vec![[Precision::default(); 2]; metrics.len()];
        let mut conflicts =
            Map::<(HypothesisId, HypothesisId), ([Precision; 2], [f64; 2])>::default();
        for (case, tally) in self.iter_cases(Partition::Training) {
            let (ranks, fraction) = (order.ranks(), tally.weight / total_weight);
            let (outcome, winners) = (case.evaluate_order(order), case.find_winners(order));
            let supporters = case.find_hidden_supporters(&winners, order);
            for &winner in winners.iter().chain(&supporters) {
                metrics[winner].decides += fraction;
                metrics[winner].worth -=
                    fraction * case.get_outcome_without(winner, order).gain_over(outcome, None);
                answer_precisions[winner][1].add(tally, f64::from(outcome.is_correct));
            }
            let deciders = case.select_deciders(winners.clone(), order);
            deciders.iter().for_each(|&decider| {
                answer_precisions[decider][0].add(tally, f64::from(outcome.is_correct))
            });

            // For a sample with no replay record, only the winners are known.
            for hypothesis in case.record().map_or_else(
                || [&winners[..], &supporters].concat(),
                |record| record.conflict.find_relevant_hypotheses(ranks),
            ) {
                metrics[hypothesis].applies += fraction;
                metrics[hypothesis].applied += tally.count;
            }
            let Some(record) = case.record() else {
                case.list_hypotheses()
                    .into_iter()
                    .for_each(|hypothesis| metrics[hypothesis].is_undercounted = true);
                continue;
            };
            let (votes, winning_answer) =
                (record.conflict.collect_votes(ranks), record.conflict.resolve_outcome(ranks));
            let losing_votes = votes.iter().filter(|vote| {
                vote.1 != winning_answer && order.contains(vote.0) && !winners.contains(&vote.0)
            });
            let mut losers = Vec::from_iter(losing_votes);
            losers.dedup_by_key(|vote| vote.0);
            for &winner in
                deciders.iter().filter(|&winner| votes.iter().any(|vote| vote.0 == *winner))
            {
                for &&(loser, answer) in &losers {
                    let ([winner_precision, loser_precision], [gain_sum, gain_squares]) =
                        conflicts.entry((winner, loser)).or_default();
                    let gain = record.outcomes[answer as usize]
                        .gain_over(record.outcomes[winning_answer as usize], None);
                    *gain_sum += tally.weight * gain;
                    *gain_squares += tally.squared_weight * gain * gain;
                    winner_precision.add(tally, f64::from(outcome.is_correct));
                    loser_precision
                        .add(tally, f64::from(record.outcomes[answer as usize].is_correct));
                }
            }
        }
        for (rule, [as_decider, as_supporter]) in metrics.iter_mut().zip(answer_precisions) {
            let precision = as_decider.filter_nonempty().or(as_supporter.filter_nonempty());
            (rule.decided, rule.right) = (
                precision.map_or(0, |precision| precision.tally.count),
                precision.map(Precision::correct_fraction),
            );
        }
        let mut conflicts = Vec::from_iter(conflicts);
        sort_by(&mut conflicts, |a, b| {
            b.1.0[0].tally.weight.total_cmp(&a.1.0[0].tally.weight).then(a.0.cmp(&b.0))
        });
        for ((winner, loser), ([winner_precision, loser_precision], [gain_sum, gain_squares])) in
            conflicts
        {
            let fraction = winner_precision.tally.weight / total_weight;
            metrics[winner].duels.push(PairwiseConflict {
                loser: self.hypothesis_names[loser].clone(),
                samples: winner_precision.tally.count,
                winner_right: winner_precision.correct_fraction(),
                loser_right: loser_precision.correct_fraction(),
                loser_gain: gain_sum / total_weight,
                standard_error: gain_squares.sqrt() / total_weight,
            });
            metrics[winner].beats.push((self.hypothesis_names[loser].clone(), fraction));
            metrics[loser].loses_to.push((self.hypothesis_names[winner].clone(), fraction));
        }
        metrics
    }
}
