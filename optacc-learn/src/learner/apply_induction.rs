//! Adds induced rules to a theory, after the prover has confirmed their gain.

use optacc_core::view::{Deadline, Field, TheoryView, Type, sort_by_key};

use super::revised::RevisedTheory;
use crate::evidence::Order;
use crate::induction::{
    self, AllowedMoves, Draft, InductionSettings, LabelSamples, LeftOut, RuleInducer,
};
use crate::learned::Size;
use crate::revision::{Applied, RevisionKind, describe_copy, is_significant};
use crate::{Learner, Result, Sample};

/// Each size of theory is measured on about this many training samples, and as many held-out ones.
const EVALUATION_SAMPLE_SIZE: usize = 20_000;

/// The results of rule induction other than the rules.
#[derive(Default)]
pub struct InductionSummary {
    pub left_out: Vec<LeftOut>,
    pub sizes: Vec<Size>,
    /// Whether a timeout or a cancellation ended the search early.
    pub is_interrupted: bool,
}

impl Learner<'_> {
    /// Induces rules for each label in turn. `samples` are those of `log` that are not held out.
    pub(super) fn run_induction(
        &self,
        revised: &mut RevisedTheory,
        moves: AllowedMoves,
        log: &[Sample],
        samples: &[&Sample],
        deadline: &Deadline,
    ) -> Result<InductionSummary> {
        let labels = sort_labels(revised, samples);
        // Try without the limit first. It is split equally among the labels only if their total exceeds it.
        if let Some(max_conditions) = self.induction.max_conditions.filter(|_| labels.len() > 1) {
            let mut unlimited = revised.clone();
            let summary = self.induce_for_labels(
                &mut unlimited,
                (&labels, None),
                moves,
                log,
                samples,
                &deadline.with_time_fraction(0.5),
            )?;
            if unlimited.count_conditions() <= max_conditions {
                *revised = unlimited;
                return Ok(summary);
            }
        }
        self.induce_for_labels(
            revised,
            (&labels, self.induction.max_conditions),
            moves,
            log,
            samples,
            deadline,
        )
    }

    /// As [`Learner::run_induction`], with at most `max_conditions` for all the `labels`.
    fn induce_for_labels(
        &self,
        revised: &mut RevisedTheory,
        (labels, max_conditions): (&[&str], Option<usize>),
        moves: AllowedMoves,
        log: &[Sample],
        samples: &[&Sample],
        deadline: &Deadline,
    ) -> Result<InductionSummary> {
        let (mut summary, mut is_held_out) = (InductionSummary::default(), self.holding_out());
        let held_out = Vec::from_iter(log.iter().filter(|sample| is_held_out(sample)));
        for (label_index, label) in labels.iter().enumerate() {
            let label_samples =
                LabelSamples::new(label, samples, &revised.cases, &revised.evidence);
            let is_list = matches!(
                TheoryView(&self.theory).schema().find_decision(label),
                Some(Field { value_type: Type::List(_), .. })
            );
            summary.is_interrupted |= deadline.is_expired();
            if label_samples.samples.is_empty() || is_list || deadline.is_expired() {
                continue;
            }
            let remaining_labels = labels.len() - label_index;
            let label_max_conditions = max_conditions
                .map(|max| max.saturating_sub(revised.count_conditions()) / remaining_labels);
            let inducer = RuleInducer {
                theory: &revised.theory,
                held_out: &held_out,
                utility: &self.utility,
                settings: &InductionSettings {
                    max_conditions: label_max_conditions,
                    ..self.induction.clone()
                },
                moves,
                seed: self.seed,
                threads: self.thread_count,
                deadline: &deadline.with_time_fraction(0.7 / remaining_labels as f64),
            };
            let result = inducer.induce_rules(&label_samples)?;
            summary.is_interrupted |= inducer.deadline.is_expired();
            let earlier_count = summary.left_out.len();
            for excluded in result.left_out {
                if !summary.left_out[..earlier_count].contains(&excluded) {
                    summary.left_out.push(excluded);
                }
            }
            // Only the sizes for the last label are reported.
            summary.sizes.clear();
            for draft in result.sizes.into_iter().take_while(|_| !deadline.is_expired()) {
                summary.sizes.push(self.measure_draft(revised, draft, log)?);
            }
            if result.chosen.rules.is_empty() {
                continue;
            }
            let (applied, order) = self.merge_draft(revised, result.chosen);
            // No deadline here, so that rules found before a timeout are still verified and kept.
            let next = self.build_revised_theory(applied, &order, log, &Deadline::default())?;
            if self.is_better(&next, revised, samples, moves)? {
                *revised = next;
            }
        }
        Ok(summary)
    }

    /// Returns the revisions of `revised` followed by those of `draft`, and the order of `draft`.
    fn merge_draft(&self, revised: &RevisedTheory, draft: Draft) -> (Vec<Applied>, Vec<String>) {
        let total_weight = revised.evidence.sum_training_weight();
        let mut applied = revised.applied.clone();
        for rule in draft.rules {
            let (condition_text, condition_count) = rule.conditions;
            let (kind, description) = match &rule.original_name {
                Some(original) => (
                    RevisionKind::Modification,
                    describe_copy(original, &condition_text, rule.replaces_original),
                ),
                None => (RevisionKind::NewRule, "a new rule".to_owned()),
            };
            let originals = rule.original_name.as_slice();
            applied.push(Applied {
                description,
                kind,
                copy_notes: self.collect_copy_notes(originals, &revised.applied),
                dropped: if rule.replaces_original { originals.to_vec() } else { Vec::new() },
                added: vec![(rule.name, rule.formula)],
                gain: rule.gain / total_weight,
                induced_condition_count: Some(condition_count),
                fields: rule.fields,
            });
        }
        self.remove_superseded(&mut applied, &draft.order);
        (applied, draft.order)
    }

    /// Whether `new` scores higher than `old` under the prover. If authored rules may change, the gain must be
    /// statistically significant.
    fn is_better(
        &self,
        new: &RevisedTheory,
        old: &RevisedTheory,
        samples: &[&Sample],
        moves: AllowedMoves,
    ) -> Result<bool> {
        let compute_outcomes = |revised: &RevisedTheory| {
            let order = Order::from_theory(&revised.theory);
            let by_case = Vec::from_iter(
                (0..revised.evidence.records())
                    .map(|case| revised.evidence.get_case(case).evaluate_order(&order)),
            );
            Vec::from_iter(revised.cases.iter().map(|&case| by_case[case]))
        };
        let (abstention_score, mut gain, mut sum_of_squares) =
            (self.get_abstention_score()?, 0.0, 0.0);
        for ((new, old), sample) in
            compute_outcomes(new).into_iter().zip(compute_outcomes(old)).zip(samples)
        {
            if new.is_error && !old.is_error {
                return Ok(false);
            }
            let [new, old] = [new, old].map(|outcome| {
                abstention_score.filter(|_| !outcome.is_categorical).unwrap_or(outcome.score.get())
            });
            gain += sample.weight() * (new - old);
            sum_of_squares += (sample.weight() * (new - old)).powi(2) * f64::from(sample.group.1);
        }
        Ok(if moves.can_add_conditions { is_significant(gain, sum_of_squares) } else { gain > 0.0 })
    }

    fn measure_draft(&self, revised: &RevisedTheory, draft: Draft, log: &[Sample]) -> Result<Size> {
        let (applied, order) = self.merge_draft(revised, draft);
        let learner = Learner::new(&self.with_revisions(&applied, &order)?)
            .utility(self.utility.clone())
            .threads(self.thread_count);
        let score = |is_held_out: bool| {
            let mut select_held_out = self.holding_out();
            let part =
                Vec::from_iter(log.iter().filter(|sample| select_held_out(sample) == is_held_out));
            let stride = part.len().div_ceil(EVALUATION_SAMPLE_SIZE).max(1);
            Ok(learner
                .evaluate(part.into_iter().step_by(stride))?
                .map(|estimate| estimate.accuracy))
        };
        let condition_count =
            applied.iter().filter_map(|revision| revision.induced_condition_count).sum();
        Ok(Size {
            conditions: condition_count,
            training: score(false)?.unwrap_or_default(),
            held_out: score(true)?,
        })
    }
}

/// Returns the labels of `samples` in order of induction. An earlier stage involves fewer rules. It comes first, so
/// that later stages can depend on it.
fn sort_labels<'s>(revised: &RevisedTheory, samples: &[&'s Sample]) -> Vec<&'s str> {
    let labels = induction::collect_labels(samples);
    if labels.len() < 2 {
        return labels;
    }
    let mut counted = Vec::new();
    for label in labels {
        let cases = LabelSamples::new(label, samples, &revised.cases, &revised.evidence).cases;
        let rule_counts = cases.iter().take(1000).map(|(_, case)| case.list_hypotheses().len());
        counted.push((label, rule_counts.max()));
    }
    sort_by_key(&mut counted, |&(_, rule_count)| rule_count);
    counted.into_iter().map(|(label, _)| label).collect()
}
