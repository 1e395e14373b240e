//! Evaluates enabling disabled hypotheses, on evidence that was gathered with them in the theory.

use optacc_core::view::{DISABLED, HypothesisId};

use super::neighbours::RankGains;
use crate::evidence::{Case, Evidence, Order, Outcome, Partition, Precedence, Tally};

pub struct Trial<'a> {
    cases: Vec<(&'a Case, &'a Tally)>,
    /// For each hypothesis, the indices of the cases that it affects, with its score in each first-match case.
    cases_by_hypothesis: Vec<Vec<(u32, Option<f64>)>>,
    pub precedence: Precedence,
    /// For each case under `order`: its outcome, and the rank of its first match.
    current_outcomes: Vec<(Outcome, u32)>,
    /// The score of a sample that loses its answer, if that differs from the score of `IDK`.
    pub abstention_score: Option<f64>,
    pub order: Order,
}

/// A candidate order, with its gain and the sum of the squared gains of the samples.
pub struct TrialResult {
    pub order: Order,
    pub gain: f64,
    pub squared_gain: f64,
    /// The order raises an error on a sample that had none.
    pub has_new_error: bool,
}

impl<'a> Trial<'a> {
    pub fn new(evidence: &'a Evidence, order: Order, precedence: Precedence) -> Self {
        let cases: Vec<_> = evidence.iter_cases(Partition::Training).collect();
        let mut cases_by_hypothesis = vec![Vec::new(); precedence.superiors.len()];
        for (&(case, _), case_index) in cases.iter().zip(0..) {
            match case.get_first_match_scores() {
                Some(rules) => rules.for_each(|(hypothesis, score)| {
                    cases_by_hypothesis[hypothesis].push((case_index, Some(score)))
                }),
                None => case.list_hypotheses().into_iter().for_each(|hypothesis| {
                    cases_by_hypothesis[hypothesis].push((case_index, None))
                }),
            }
        }
        let mut trial = Self {
            current_outcomes: Vec::new(),
            abstention_score: None,
            cases,
            cases_by_hypothesis,
            precedence,
            order: order.clone(),
        };
        trial.set_order(order);
        trial
    }

    pub fn set_order(&mut self, order: Order) {
        let get_first_rank = |case: &Case| {
            case.get_first_match_scores()
                .and_then(|rules| rules.map(|rule| order.rank(rule.0)).min())
                .unwrap_or(DISABLED)
        };
        self.current_outcomes = self
            .cases
            .iter()
            .map(|(case, _)| (case.evaluate_order(&order), get_first_rank(case)))
            .collect();
        self.order = order;
    }

    /// Evaluates the order without `dropped`, and with each of `added` at its best rank.
    pub fn evaluate_change(&self, dropped: &[HypothesisId], added: &[HypothesisId]) -> TrialResult {
        // Adding one rule to a first-match case matters only if it comes before the first match.
        let is_single_addition = dropped.is_empty() && added.len() == 1;
        let mut order = self.order.filter(&|hypothesis| !dropped.contains(&hypothesis));
        for &hypothesis in added {
            order = order.with_sequence([order.sequence(), &[hypothesis]].concat());
            let mut gains = RankGains::new(&order);
            for &(case_index, rule_score) in &self.cases_by_hypothesis[hypothesis] {
                let ((case, tally), (before, first_rank)) =
                    (self.cases[case_index as usize], self.current_outcomes[case_index as usize]);
                let mut add_gain = |to, gain: f64| gains.add_gain(to, tally.weight * gain);
                match rule_score.filter(|_| is_single_addition) {
                    Some(rule_score) => add_gain(
                        0..order.len().min(first_rank as usize + 1),
                        rule_score - before.score.get(),
                    ),
                    None => case.for_each_move_of(hypothesis, &order, &mut add_gain),
                }
            }
            let gains = gains.into_totals();
            let allowed_ranks = self.precedence.get_allowed_ranks(&order, order.len() - 1);
            let best_rank = (allowed_ranks.start..order.len().min(allowed_ranks.end + 1))
                .max_by(|&a, &b| gains[a].total_cmp(&gains[b]))
                .unwrap_or(0);
            order.move_hypothesis(order.len() - 1, best_rank);
        }

        let mut affected_cases: Vec<&(u32, Option<f64>)> = Vec::new();
        for &hypothesis in dropped.iter().chain(added) {
            affected_cases.extend(&self.cases_by_hypothesis[hypothesis]);
        }
        affected_cases.sort_by_key(|entry| entry.0);
        affected_cases.dedup_by_key(|entry| entry.0);
        let (mut gain, mut squared_gain, mut has_new_error) = (0.0, 0.0, false);
        for &(case_index, rule_score) in affected_cases {
            let ((case, tally), (before, first_rank)) =
                (self.cases[case_index as usize], self.current_outcomes[case_index as usize]);
            if is_single_addition
                && rule_score.is_some_and(|rule_score| {
                    order.rank(added[0]) > first_rank || rule_score == before.score.get()
                })
            {
                continue;
            }
            let after = case.evaluate_order(&order);
            let change = after.gain_over(before, self.abstention_score);
            gain += tally.weight * change;
            squared_gain += tally.squared_weight * change * change;
            has_new_error |= after.is_error && !before.is_error;
        }
        TrialResult { order, gain, squared_gain, has_new_error }
    }
}
