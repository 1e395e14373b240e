//! Selects the answer to a query: that of the best-ranked explanation that the semantics admits.

use optacc_compiler::program::{HypothesisId, Semantics};
use optacc_compiler::term::Term;
use optacc_runtime::{OrderedSet, sort_by, sort_by_key};

use super::candidates::Candidate;
use super::region::{Cases, Purpose, Support, UncertaintyMode};
use super::search::Admission;
use super::{RawAnswer, Reasoner, Uncertainty};
use crate::solver::reading::may_be_refuted;
use crate::solver::rounds::estimate_size_bound;
use crate::solver::{ExplanationDetail, Rank, UsedHypotheses};
use crate::vm::{AssumedHypotheses, Limit};

/// The best explanations of one answer.
#[derive(Default)]
pub(super) struct Assessment {
    pub confirmed: Option<(Rank, Support)>,
    /// The rank of an uncertain explanation, which may be better than `confirmed`.
    pub uncertain: Option<(Rank, Uncertainty)>,
}

/// The best confirmed `Yes`, and the uncertain ones that might outrank it.
#[derive(Default)]
pub(super) struct YesAssessment {
    pub best: Option<(Rank, Support, Candidate)>,
    /// Each has the output values of its candidate, if they are known.
    uncertainties: Vec<(Rank, Uncertainty, Option<Vec<Term>>)>,
}

/// Candidates are ranked in batches of about this many steps, so that the likely winners are assessed first.
const BATCH_STEPS: u64 = 2_000_000;
const MAX_UNCERTAIN_CANDIDATES: usize = 8;

impl Reasoner<'_, '_> {
    /// Returns the answer and the hypotheses that it uses.
    pub fn answer_query(
        &mut self,
        detail: ExplanationDetail,
    ) -> Result<(RawAnswer, UsedHypotheses), Uncertainty> {
        let is_coherent = self.machine.program.semantics == Semantics::Coherent;
        // Outside the coherent semantics, ranks decide between `Yes` and `No`.
        let needs_ranking = !is_coherent && may_be_refuted(self.query, self.machine);
        let yes = self.assess_yes(if needs_ranking { ExplanationDetail::Best } else { detail })?;
        self.complete_answer(yes, detail)
    }

    /// Like [`Self::answer_query`], for a query whose answer is known not to be `Yes`.
    pub fn answer_unproved_query(
        &mut self,
        detail: ExplanationDetail,
    ) -> Result<(RawAnswer, UsedHypotheses), Uncertainty> {
        self.complete_answer(YesAssessment::default(), detail)
    }

    fn complete_answer(
        &mut self,
        yes: YesAssessment,
        detail: ExplanationDetail,
    ) -> Result<(RawAnswer, UsedHypotheses), Uncertainty> {
        let (answer, Support { mut instances, .. }) = self.select_answer(yes, detail)?;
        sort_by_key(&mut instances, |&instance| self.get_instance_rank(instance));
        let instances = self.with_supports(&instances).into_iter();
        let used: OrderedSet<_> =
            instances.map(|instance| self.ground.instances[instance].hypothesis).collect();
        Ok((answer, used.into_iter().collect()))
    }

    /// Compares the best `Yes` with `No`, and with every uncertain explanation.
    fn select_answer(
        &mut self,
        yes: YesAssessment,
        detail: ExplanationDetail,
    ) -> Result<(RawAnswer, Support), Uncertainty> {
        let is_coherent = self.machine.program.semantics == Semantics::Coherent;

        let yes_rank = yes.best.as_ref().map(|best| &best.0);
        // Under the coherent semantics `Yes` and `No` are never both admitted.
        let is_resolved = yes_rank.is_some_and(|rank| is_coherent || rank.is_empty());
        let no = if is_resolved || !may_be_refuted(self.query, self.machine) {
            Assessment::default()
        } else {
            // Outside the coherent semantics, `No` must also outrank each uncertain `Yes`.
            let best_uncertain_rank =
                yes.uncertainties.iter().map(|entry| &entry.0).filter(|_| !is_coherent).min();
            self.assess_no(
                yes_rank.or(best_uncertain_rank),
                if is_coherent { detail } else { ExplanationDetail::Best },
            )?
        };

        if let Some((rank, support)) =
            no.confirmed.filter(|(rank, _)| yes_rank.is_none_or(|yes_rank| rank < yes_rank))
        {
            let competitors =
                yes.uncertainties.iter().filter(|entry| !is_coherent && entry.0 <= rank);
            return competitors
                .map(|entry| entry.1)
                .max()
                .map_or(Ok((RawAnswer::No, support)), Err);
        }
        let output_values = yes.best.as_ref().map(|best| self.get_output_values(&best.2));
        let is_better = |rank: &Rank| yes_rank.is_none_or(|yes_rank| rank < yes_rank);
        let is_different = |values: &Option<Vec<Term>>| {
            output_values.is_none() || !self.query.outputs.is_empty() && *values != output_values
        };
        let competitors = yes
            .uncertainties
            .iter()
            .filter(|entry| is_better(&entry.0) && is_different(&entry.2))
            .map(|entry| entry.1);
        match competitors
            .chain(no.uncertain.filter(|entry| is_better(&entry.0)).map(|entry| entry.1))
            .max()
        {
            Some(reason) => Err(reason),
            None => Ok(output_values
                .zip(yes.best)
                .map_or((RawAnswer::Idk, Support::default()), |(output_values, best)| {
                    (RawAnswer::Yes(output_values.into()), best.1)
                })),
        }
    }

    /// Finds explanations that refute `cases`, using only hypotheses whose rank is at most `max_rank`.
    pub(super) fn assess_goal(
        &mut self,
        cases: &Cases,
        uncertainty: Option<Uncertainty>,
        max_rank: u32,
        detail: ExplanationDetail,
    ) -> Result<Assessment, Limit> {
        let admission = Admission::from(self.machine.program.semantics);
        let mut region = self.build_region(cases, Purpose::Answer, &|_, rank| rank <= max_rank)?;
        let mut find_in_mode = |mode| {
            if detail == ExplanationDetail::Best {
                return self.find_best_explanation(&mut region, admission, mode);
            }
            let all_indices = region.all_indices();
            Ok(self
                .find_explanation(&mut region, all_indices, admission, mode)?
                .map(|support| (self.compute_rank(&support.instances), support)))
        };
        let Some((rank, support)) = find_in_mode(UncertaintyMode::Optimistic)? else {
            return Ok(Assessment::default());
        };
        Ok(match support.uncertainty.max(uncertainty) {
            None => Assessment { confirmed: Some((rank, support)), uncertain: None },
            Some(reason) => Assessment {
                confirmed: if uncertainty.is_none() {
                    find_in_mode(UncertaintyMode::Strict)?
                } else {
                    None
                },
                uncertain: Some((rank, reason)),
            },
        })
    }

    pub(super) fn assess_no(
        &mut self,
        rank_to_beat: Option<&Rank>,
        detail: ExplanationDetail,
    ) -> Result<Assessment, Limit> {
        let max_rank = match rank_to_beat.map(Vec::as_slice) {
            Some(&[single]) => single.checked_sub(1),
            Some(rank) => rank.first().copied(),
            None => Some(u32::MAX),
        };
        // With no hypothesis at all, `No` would contradict the consistent explanation of `Yes`.
        let Some(max_rank) = max_rank else { return Ok(Assessment::default()) };
        match self.build_no_goal(self.machine.program.semantics.into(), max_rank)? {
            Some(no_goal) => {
                self.assess_goal(&no_goal.cases, no_goal.uncertainty, max_rank, detail)
            }
            None => Ok(Assessment::default()),
        }
    }

    /// Among equally ranked candidates, the first wins.
    /// For [`ExplanationDetail::Best`], a sole candidate is ranked too.
    pub(super) fn assess_yes(&mut self, detail: ExplanationDetail) -> Result<YesAssessment, Limit> {
        let (candidates, mut incompleteness) = self.find_candidates()?;
        let candidates = self.prefilter_candidates(candidates)?;
        let has_choice =
            !self.query.outputs.is_empty() && (candidates.len() > 1 || incompleteness.is_some());
        let detail = if has_choice { ExplanationDetail::Best } else { detail };
        let is_ranked = detail == ExplanationDetail::Best;
        let mut queue: std::collections::VecDeque<(usize, Candidate)> =
            candidates.into_iter().enumerate().collect();
        let (mut assessment, mut best_index, mut filtered_for_rank) =
            (YesAssessment::default(), usize::MAX, None);
        loop {
            for (rank_bound, index, candidate) in self.take_batch(&mut queue, detail)? {
                if assessment
                    .best
                    .as_ref()
                    .is_some_and(|best| !is_ranked || (&best.0, best_index) < (&rank_bound, index))
                {
                    break;
                }
                // The round's bound is evidently too small, so skip the remaining candidates and start the next round.
                if assessment.uncertainties.len() > MAX_UNCERTAIN_CANDIDATES
                    && assessment
                        .uncertainties
                        .last()
                        .is_some_and(|entry| entry.1 == Uncertainty::BoundReached)
                    && self.machine.table_bound().size < estimate_size_bound(self.machine)
                {
                    assessment.uncertainties.push((Rank::new(), Uncertainty::BoundReached, None));
                    return Ok(assessment);
                }
                let cases = self.negate_candidate(&candidate);
                let Assessment { confirmed, uncertain } =
                    self.assess_goal(&cases, candidate.uncertainty, u32::MAX, detail)?;
                assessment.uncertainties.extend(uncertain.map(|(rank, reason)| {
                    (rank, reason, Some(self.get_output_values(&candidate)))
                }));
                if let Some((rank, support)) = confirmed.filter(|confirmed| {
                    assessment
                        .best
                        .as_ref()
                        .is_none_or(|best| (&confirmed.0, index) < (&best.0, best_index))
                }) {
                    (assessment.best, best_index) = (Some((rank, support, candidate)), index);
                }
            }
            match assessment.best.as_ref().map(|best| &best.0) {
                Some(rank) if !is_ranked || rank.is_empty() => return Ok(assessment),
                Some(rank)
                    if (incompleteness.is_some() || queue.len() > rank.len())
                        && filtered_for_rank.as_ref() != Some(rank) =>
                {
                    let better;
                    (better, incompleteness) = self.find_better_candidates(rank, incompleteness)?;
                    queue.retain(|(_, candidate)| better.contains(&candidate.terms));
                    filtered_for_rank = Some(rank.clone());
                }
                _ => {}
            }
            if queue.is_empty() {
                assessment
                    .uncertainties
                    .extend(incompleteness.map(|reason| (Rank::new(), reason, None)));
                return Ok(assessment);
            }
        }
    }

    /// Of the candidates that the decision plans can evaluate, keeps only the first with the best rank.
    fn prefilter_candidates(
        &mut self,
        candidates: Vec<Candidate>,
    ) -> Result<Vec<Candidate>, Limit> {
        let (mut best, mut retained) = (None::<(Rank, usize)>, Vec::new());
        for (index, candidate) in candidates.iter().enumerate() {
            match self.rank_by_decision_plan(candidate)? {
                None => retained.push(index),
                Some(Some(rank)) if best.as_ref().is_none_or(|best| rank < best.0) => {
                    best = Some((rank, index))
                }
                Some(_) => {}
            }
        }
        retained.extend(best.map(|best| best.1));
        retained.sort_unstable();
        Ok(retained.into_iter().map(|index| candidates[index].clone()).collect())
    }

    /// Removes the next candidates from `queue`, and sorts them by the best rank that each could have.
    fn take_batch(
        &mut self,
        queue: &mut std::collections::VecDeque<(usize, Candidate)>,
        detail: ExplanationDetail,
    ) -> Result<Vec<(Rank, usize, Candidate)>, Limit> {
        if detail == ExplanationDetail::Any || queue.len() == 1 {
            return Ok(queue
                .drain(..)
                .map(|(index, candidate)| (Rank::new(), index, candidate))
                .collect());
        }
        let (mut batch, step_limit) = (Vec::new(), self.machine.step_count() + BATCH_STEPS);
        while self.machine.step_count() < step_limit
            && let Some((index, candidate)) = queue.pop_front()
        {
            if let Some(rank_bound) = self.find_rank_bound(&candidate)? {
                let is_optimal = rank_bound.is_empty();
                batch.push((rank_bound, index, candidate));
                if is_optimal {
                    break;
                }
            }
        }
        sort_by(&mut batch, |a, b| (&a.0, a.1).cmp(&(&b.0, b.1)));
        Ok(batch)
    }

    /// The best rank that `candidate` could have, or `None` if it has no explanation.
    pub(super) fn find_rank_bound(&mut self, candidate: &Candidate) -> Result<Option<Rank>, Limit> {
        let cases = self.negate_candidate(candidate);
        let mut region = self.build_region(&cases, Purpose::Answer, &|_, _| true)?;
        let best =
            self.find_best_explanation(&mut region, Admission::Any, UncertaintyMode::Optimistic)?;
        Ok(best.map(|(rank, _)| rank))
    }

    /// The candidates that could have a better rank than `rank`. Also returns `incompleteness`, which describes the
    /// full candidate list, if that list may lack one of them.
    pub(super) fn find_better_candidates(
        &mut self,
        rank: &Rank,
        incompleteness: Option<Uncertainty>,
    ) -> Result<(OrderedSet<Vec<Term>>, Option<Uncertainty>), Limit> {
        let (mut better, mut is_complete) = (OrderedSet::default(), true);
        for prefix_len in 0..rank.len() {
            let is_allowed = |hypothesis_rank: u32| {
                hypothesis_rank < rank[prefix_len] || rank[..prefix_len].contains(&hypothesis_rank)
            };
            // A hypothesis that only satisfies the conditions of a one-way default does not count towards the rank.
            let may_be_used =
                |(id, declaration): (HypothesisId, &optacc_compiler::program::Hypothesis)| {
                    self.priorities.get_rank(id).is_some_and(|hypothesis_rank| {
                        declaration.supports_conditions || is_allowed(hypothesis_rank)
                    })
                };
            let allowed = HypothesisId::enumerate(&self.machine.program.hypotheses)
                .map(may_be_used)
                .collect();
            self.machine.set_assumed_hypotheses(AssumedHypotheses::Some(allowed));

            let (candidates, incompleteness) = self.find_candidates()?;
            is_complete &= incompleteness.is_none();
            better.extend(candidates.into_iter().map(|candidate| candidate.terms));
        }
        self.machine.set_assumed_hypotheses(AssumedHypotheses::All);
        if incompleteness.is_some() && is_complete {
            let all_candidates: OrderedSet<Vec<Term>> =
                self.find_candidates()?.0.into_iter().map(|candidate| candidate.terms).collect();
            is_complete = better.is_subset(&all_candidates);
        }
        Ok((better, incompleteness.filter(|_| !is_complete)))
    }
}
