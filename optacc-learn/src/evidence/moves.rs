//! How the score of a case changes when one hypothesis moves.

use std::ops::Range;

use optacc_core::view::{Conflict, DISABLED, HypothesisId, ReplayRecord, StagedConflict};

use super::{Case, Order};

impl Case {
    /// Calls `report` for every move that changes the score, with the source rank, the target ranks and the gain.
    pub fn for_each_move(&self, order: &Order, mut report: impl FnMut(usize, Range<usize>, f64)) {
        if let Some(rules) = self.get_first_match_scores() {
            return for_each_table_move(rules, order, &mut report);
        }
        if self.as_staged().is_some_and(StagedConflict::has_exact_tables) {
            return self.for_each_table(order, &|_| true, &mut |table| {
                for_each_table_move(table.iter().copied(), order, &mut report)
            });
        }
        for hypothesis in
            self.list_hypotheses().into_iter().filter(|&hypothesis| order.contains(hypothesis))
        {
            self.for_each_move_of(hypothesis, order, &mut |to, gain| {
                report(order.rank(hypothesis) as usize, to, gain)
            });
        }
    }

    /// As [`Case::for_each_move`], for the one hypothesis `moved`, which must be in force.
    pub fn for_each_move_of(
        &self,
        moved: HypothesisId,
        order: &Order,
        report: &mut dyn FnMut(Range<usize>, f64),
    ) {
        if let Self::Unrecorded(unrecorded) = self
            && unrecorded.iter_competitors(moved).next().is_none()
        {
            return;
        }
        let (from, current_score) = (order.rank(moved) as usize, self.compute_score(order));
        let mut report = |to: Range<usize>, score: f64| {
            if score != current_score && !to.is_empty() && !to.contains(&from) {
                report(to, score - current_score);
            }
        };
        if let Self::Metered(
            ReplayRecord { outcomes, conflict: Conflict::FirstMatch(rules) },
            charges,
        ) = self
        {
            let get_rule_score = |hypothesis| {
                rules
                    .binary_search_by_key(&hypothesis, |rule| rule.0)
                    .ok()
                    .map(|index| outcomes[rules[index].1 as usize].score.get())
            };
            let others = || order.sequence().iter().copied().filter(|&other| other != moved);
            let tried_count = others()
                .position(|other| get_rule_score(other).is_some())
                .map_or(order.len(), |winner| winner + 1);
            let charge = |hypothesis: HypothesisId| charges[hypothesis].get();
            let score_without =
                others().find_map(get_rule_score).unwrap_or(outcomes[0].score.get())
                    - others().take(tried_count).map(charge).sum::<f64>();
            let mut preceding_charge = 0.0;
            for (to, passed_charge) in (0..tried_count).zip(others().map(charge).chain([0.0])) {
                report(
                    to..to + 1,
                    get_rule_score(moved).map_or(score_without, |score| score - preceding_charge)
                        - charge(moved),
                );
                preceding_charge += passed_charge;
            }
            return report(tried_count..order.len(), score_without);
        }
        if let Some(rules) = self.get_first_match_scores() {
            return for_each_table_score(rules, moved, order, &mut report);
        }
        // The outcome can change only when `moved` passes another hypothesis of the same case and stage.
        let others = match self.as_staged() {
            Some(staged) => {
                let mut levels = staged.find_competitors(&|other| order.contains(other));
                levels.retain(|competitors| competitors.contains(&moved));
                levels.concat()
            }
            None if let Self::Unrecorded(unrecorded) = self => {
                unrecorded.iter_competitors(moved).collect()
            }
            None => self.list_hypotheses(),
        };
        if self.as_staged().is_some_and(StagedConflict::has_exact_tables) {
            return self.for_each_table(order, &|other| others.contains(&other), &mut |table| {
                for_each_table_score(table.iter().copied(), moved, order, &mut report)
            });
        }
        let others = others.into_iter().filter(|&other| other != moved && order.contains(other));

        let mut range_starts: Vec<usize> = others
            .map(|other| order.rank(other) as usize)
            .map(|rank| rank + usize::from(rank < from))
            .collect();
        range_starts.extend([0, order.len()]);
        range_starts.sort_unstable();
        for to in range_starts
            .windows(2)
            .map(|pair| pair[0]..pair[1])
            .filter(|to| !to.is_empty() && !to.contains(&from))
        {
            let ranks =
                order.ranks().with_move(moved, (to.start + usize::from(to.start > from)) as u32);
            report(to, self.compute_outcome(ranks).score.get());
        }
    }
}

/// As [`Case::for_each_move`], for a table: `rules` of which the best-ranked determines the score.
#[inline]
fn for_each_table_move(
    rules: impl Iterator<Item = (HypothesisId, f64)> + Clone,
    order: &Order,
    report: &mut impl FnMut(usize, Range<usize>, f64),
) {
    let ranked = rules
        .map(|(hypothesis, score)| (order.rank(hypothesis), score))
        .filter(|rule| rule.0 != DISABLED);
    let (mut first, mut second) = ((DISABLED, 0.0), (DISABLED, 0.0));
    for rule in ranked.clone() {
        if rule.0 < second.0 {
            (first, second) = if rule.0 < first.0 { (rule, first) } else { (first, rule) };
        }
    }
    for (rank, score) in ranked.filter(|rule| rule.1 != first.1) {
        report(rank as usize, 0..first.0 as usize + 1, score - first.1);
    }
    if second.0 != DISABLED && second.1 != first.1 {
        report(first.0 as usize, second.0 as usize..order.len(), second.1 - first.1);
    }
}

/// Calls `report` with the score of a table of `rules` for each range of ranks that `moved` could take.
fn for_each_table_score(
    rules: impl Iterator<Item = (HypothesisId, f64)> + Clone,
    moved: HypothesisId,
    order: &Order,
    report: &mut impl FnMut(Range<usize>, f64),
) {
    let moved_rule = rules.clone().find(|rule| rule.0 == moved);
    let competitor = rules
        .filter(|rule| rule.0 != moved && order.contains(rule.0))
        .min_by_key(|rule| order.rank(rule.0));
    if let Some(((_, moved_score), (competitor, competitor_score))) = moved_rule.zip(competitor) {
        let first_losing_rank = order.rank(competitor) as usize
            + usize::from(order.rank(competitor) < order.rank(moved));
        report(0..first_losing_rank, moved_score);
        report(first_losing_rank..order.len(), competitor_score);
    }
}
