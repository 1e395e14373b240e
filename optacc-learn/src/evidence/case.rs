//! The utility of a sample under any order.

use optacc_core::view::{
    Conflict, DISABLED, HypothesisId, Ranks, ReplayRecord, StagedConflict, sort_by_key,
};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Order;
use super::outcome::{Outcome, Score};
use super::unrecorded::UnrecordedCase;

/// Rules of which the best-ranked determines the score, each with that score.
pub type ScoreTable = SmallVec<[(HypothesisId, f64); 32]>;

type TableVisitor<'a> = dyn FnMut(&[(HypothesisId, f64)]) + 'a;

/// A replay record with the outcome of each of its answers. Equivalent samples share one case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Case {
    Recorded(ReplayRecord<Outcome>),
    /// First-match rules, with the step charge for trying each hypothesis's rule.
    Metered(ReplayRecord<Outcome>, Vec<Score>),
    #[serde(skip)]
    Unrecorded(UnrecordedCase),
}

impl Case {
    pub fn record(&self) -> Option<&ReplayRecord<Outcome>> {
        match self {
            Self::Recorded(record) | Self::Metered(record, _) => Some(record),
            Self::Unrecorded(_) => None,
        }
    }

    /// Whether a deserialized case is well formed for `hypothesis_count` hypotheses.
    pub fn is_valid(&self, hypothesis_count: usize) -> bool {
        let has_valid_charges = match self {
            Self::Metered(record, charges) => {
                matches!(record.conflict, Conflict::FirstMatch(_))
                    && charges.len() == hypothesis_count
                    && charges.iter().all(|charge| charge.get().is_finite())
            }
            _ => true,
        };
        has_valid_charges
            && self.record().is_some_and(|ReplayRecord { outcomes, conflict }| {
                !outcomes.is_empty()
                    && outcomes.iter().all(|outcome| outcome.score.get().is_finite())
                    && conflict.is_valid(hypothesis_count, outcomes.len())
            })
    }

    /// Returns the score of each rule, if the best-ranked rule alone determines the outcome.
    pub fn get_first_match_scores(
        &self,
    ) -> Option<impl Iterator<Item = (HypothesisId, f64)> + Clone> {
        let Self::Recorded(ReplayRecord { outcomes, conflict: Conflict::FirstMatch(rules) }) = self
        else {
            return None;
        };
        Some(
            rules
                .iter()
                .map(|&(hypothesis, outcome)| (hypothesis, outcomes[outcome as usize].score.get())),
        )
    }

    /// Returns each hypothesis in force that argues for an answer, with the score of that answer.
    pub fn get_scored_votes(&self, order: &Order) -> Vec<(HypothesisId, f64)> {
        let Some(ReplayRecord { outcomes, conflict }) = self.record() else { return Vec::new() };
        let votes = conflict.collect_votes(order.ranks()).into_iter();
        let enabled_votes = votes.filter(|vote| order.contains(vote.0));
        enabled_votes
            .map(|(voter, outcome)| (voter, outcomes[outcome as usize].score.get()))
            .collect()
    }

    /// Returns the hypotheses that the answer depends on.
    pub fn find_winners(&self, order: &Order) -> Vec<HypothesisId> {
        match self {
            Self::Recorded(record) | Self::Metered(record, _) => {
                record.conflict.find_winners(order.ranks())
            }
            Self::Unrecorded(unrecorded) => unrecorded.find_winners(order),
        }
    }

    /// Returns the hypotheses other than the `winners` without which the outcome would differ. An explanation omits
    /// those that it reads through an aggregate.
    pub fn find_hidden_supporters(
        &self,
        winners: &[HypothesisId],
        order: &Order,
    ) -> Vec<HypothesisId> {
        let Self::Unrecorded(UnrecordedCase { prover, .. }) = self else { return Vec::new() };
        let outcome = self.compute_outcome(order.ranks());
        let is_supporter = |&hypothesis: &HypothesisId| {
            let differs = |other: Outcome| other != outcome && !other.is_timed_out;
            order.contains(hypothesis)
                && !winners.contains(&hypothesis)
                && differs(self.get_outcome_without(hypothesis, order))
        };
        prover
            .hypotheses
            .iter()
            .copied()
            .filter(|_| prover.groups.is_some())
            .filter(is_supporter)
            .collect()
    }

    /// An upper bound on the score under any order.
    pub fn get_max_score(&self) -> f64 {
        match self {
            Self::Recorded(record) | Self::Metered(record, _) => {
                record.outcomes.iter().map(|outcome| outcome.score.get()).fold(f64::MIN, f64::max)
            }
            Self::Unrecorded(unrecorded) if unrecorded.is_guard => 0.0,
            Self::Unrecorded(unrecorded) => unrecorded.prover.score_range.1,
        }
    }

    /// Returns the winners that conclude the answer, not those that only support a condition. The best comes first.
    pub fn find_deciders(&self, order: &Order) -> Vec<HypothesisId> {
        self.select_deciders(self.find_winners(order), order)
    }

    /// As [`Case::find_deciders`], given the `winners` under `order`.
    pub fn select_deciders(
        &self,
        mut winners: Vec<HypothesisId>,
        order: &Order,
    ) -> Vec<HypothesisId> {
        if self.as_staged().is_some() {
            let votes = self.get_scored_votes(order);
            winners.retain(|winner| votes.iter().any(|vote| vote.0 == *winner));
        }
        sort_by_key(&mut winners, |&winner| order.rank(winner));
        winners
    }

    /// Returns the outcome of the answer that most `voters` argue for, or of `IDK` on a tie.
    /// If none of `voters` votes, `order` decides.
    pub fn get_majority_outcome(&self, order: &Order, voters: &Order) -> Outcome {
        let ranks = order.ranks();
        let Some(record) = self.record() else { return self.compute_outcome(ranks) };
        let mut vote_counts = vec![0; record.outcomes.len()];
        let eligible_votes =
            record.conflict.collect_votes(ranks).into_iter().filter(|vote| voters.contains(vote.0));
        eligible_votes.for_each(|vote| vote_counts[vote.1 as usize] += 1);
        let max_votes = vote_counts.iter().copied().max().unwrap_or(0);
        let leaders = Vec::from_iter(
            (0..vote_counts.len()).filter(|&outcome| vote_counts[outcome] == max_votes),
        );
        match leaders[..] {
            _ if max_votes == 0 => *record.resolve_outcome(ranks),
            [leader] => record.outcomes[leader],
            _ => record.outcomes[0],
        }
    }

    /// Returns the outcome if the hypothesis `dropped` were disabled.
    pub fn get_outcome_without(&self, dropped: HypothesisId, order: &Order) -> Outcome {
        self.compute_outcome(order.ranks().with_move(dropped, DISABLED))
    }

    pub fn as_staged(&self) -> Option<&StagedConflict> {
        if let Self::Recorded(ReplayRecord { conflict: Conflict::Staged(staged), .. }) = self {
            Some(staged)
        } else {
            None
        }
    }

    /// Calls `visit` with a table for each stage: the applicable rules for which `is_selected` holds, each with
    /// the score if it ranked first in that stage while the other stages kept their order.
    pub fn for_each_table(
        &self,
        order: &Order,
        is_selected: &dyn Fn(HypothesisId) -> bool,
        visit: &mut TableVisitor,
    ) {
        let Some((staged, record)) = self.as_staged().zip(self.record()) else { return };
        staged.for_each_table(order.ranks(), is_selected, &mut |table| {
            let mut scores = ScoreTable::new();
            for &(hypothesis, outcome) in table {
                scores.push((hypothesis, record.outcomes[outcome as usize].score.get()));
            }
            visit(&scores);
        });
    }

    /// Estimates the number of basic steps that scoring one order takes.
    pub fn estimate_cost(&self) -> usize {
        const PROOF_COST: usize = 20_000;
        self.record().map_or(PROOF_COST, |record| 100 + record.conflict.estimate_cost())
    }

    /// Returns the hypotheses whose ranks can affect the outcome.
    pub fn list_hypotheses(&self) -> Vec<HypothesisId> {
        match self {
            Self::Recorded(record) => record.conflict.collect_hypotheses(),
            Self::Metered(_, charges) => HypothesisId::enumerate(charges)
                .filter(|(_, charge)| charge.get() > 0.0)
                .map(|(hypothesis, _)| hypothesis)
                .collect(),
            Self::Unrecorded(unrecorded) => unrecorded.prover.hypotheses.clone(),
        }
    }

    #[inline]
    pub fn compute_score(&self, order: &Order) -> f64 {
        self.evaluate_order(order).score.get()
    }

    /// Returns the outcome under `order`, and caches it if it required a proof.
    #[inline]
    pub fn evaluate_order(&self, order: &Order) -> Outcome {
        let outcome = self.compute_outcome(order.ranks());
        if let Self::Unrecorded(unrecorded) = self {
            unrecorded.cache_outcome(order.ranks(), outcome);
        }
        outcome
    }

    pub fn compute_outcome(&self, ranks: Ranks) -> Outcome {
        match self {
            Self::Recorded(record) => *record.resolve_outcome(ranks),
            Self::Unrecorded(unrecorded) => unrecorded.compute_outcome(ranks),
            Self::Metered(record, charges) => {
                let last_tried_rank = record
                    .conflict
                    .find_winners(ranks)
                    .first()
                    .map_or(DISABLED - 1, |&winner| ranks.get(winner));
                let total_charge: f64 = HypothesisId::enumerate(charges)
                    .filter(|&(hypothesis, _)| ranks.get(hypothesis) <= last_tried_rank)
                    .map(|(_, charge)| charge.get())
                    .sum();
                let outcome = *record.resolve_outcome(ranks);
                Outcome { score: (outcome.score.get() - total_charge).into(), ..outcome }
            }
        }
    }
}
