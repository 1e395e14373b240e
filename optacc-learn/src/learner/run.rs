//! Runs a method on some evidence, and builds the result.

use optacc_core::view::{Deadline, HypothesisId, Map, TheoryView};

use super::Learner;
use crate::Result;
use crate::evidence::{Evidence, Order, Partition, Precedence, collect_training_cases};
use crate::learned::Learned;
use crate::learned::authorship::RuleChecksums;
use crate::learned::provenance::Provenance;
use crate::metrics::{Accuracies, ClassMetrics, Confidence, evaluate_cases};
use crate::ordering::monitor::{RunHistory, RunMonitor};
use crate::ordering::source::SampleSource;
use crate::ordering::{
    Climb, Distribution, ErrorBounds, Guarantee, Method, Moved, fit, global, guard, minimal_change,
    optacc, sequential, tie_breaking,
};

/// If a sample could raise an error, the search gets this fraction of the time, and error avoidance gets the rest.
const SEARCH_TIME_FRACTION: f64 = 0.9;

impl Learner<'_> {
    pub(super) fn run_method(
        &mut self,
        source: &mut dyn SampleSource,
        distribution: Distribution,
        deadline: Deadline,
    ) -> Result<Learned> {
        self.validate_epsilon(source.utility_span())?;
        let (mut order, precedence) =
            (Order::from_theory(&self.theory), Precedence::from_theory(&self.theory));
        let (certificate, options) = (
            self.get_certificate(distribution),
            fit::SearchOptions { seed: self.seed, thread_count: self.thread_count },
        );
        let mut monitor = RunMonitor {
            deadline: if source.evidence().has_unrecorded_cases() {
                deadline.with_time_fraction(SEARCH_TIME_FRACTION)
            } else {
                deadline.clone()
            },
            theory: &self.theory,
            observer: self.observer.as_deref_mut(),
            history: RunHistory::default(),
        };
        let is_certified = match self.method {
            Method::Optacc => optacc::run_hill_climbing(
                &mut order,
                &precedence,
                self.bounds,
                source,
                &mut monitor,
            )?,
            Method::Sequential => sequential::run_hill_climbing(
                &mut order,
                &precedence,
                self.bounds,
                source,
                &mut monitor,
            )?,
            Method::Global => global::find_global_optimum(
                &mut order,
                &precedence,
                self.bounds,
                source,
                &mut monitor,
            )?,
            Method::Fit => {
                monitor.history.sample_count = source.evidence().count_samples(Partition::Training);
                fit::optimize_order(
                    &collect_training_cases(source.evidence())?,
                    &mut order,
                    &precedence,
                    options,
                    &mut monitor,
                )
            }
        };
        let mut guarantee = match self.method {
            _ if source.evidence().is_partial => Guarantee::Stopped,
            _ if is_certified => certificate,
            Method::Fit if !monitor.history.is_stopped && !monitor.deadline.is_cancelled() => {
                Guarantee::BestFound
            }
            _ if monitor.should_stop() => Guarantee::Stopped,
            _ => Guarantee::RanDry,
        };
        monitor.deadline = deadline;
        let start = Order::from_theory(&self.theory);
        let avoided_error = [&order, &start].into_iter().find_map(|order| {
            source.evidence().iter_failing_cases(order).next()?.find_error(order)
        });
        if let Some(is_exact) = guard::avoid_errors(
            source.evidence(),
            &start,
            &mut order,
            &precedence,
            options,
            &mut monitor,
        )? && guarantee.is_certified()
        {
            guarantee = if is_exact { Guarantee::Exact } else { Guarantee::BestFound };
        }
        let RunMonitor {
            history: RunHistory { curve, sample_count, is_stopped }, deadline, ..
        } = monitor;
        let is_complete_fit = self.method == Method::Fit && !is_stopped;
        if is_complete_fit && self.is_continuing {
            let compute_score = |order: &Order| {
                source
                    .evidence()
                    .estimate_score(Partition::Training, order)
                    .map_or(0.0, |estimate| estimate.accuracy)
            };
            let best = order;
            // The search may have used all the time, and this step is fast, so it has no time limit.
            order = minimal_change::choose_order(
                source.evidence(),
                &self.theory,
                &best,
                &Deadline::new(None, self.stop_flag.clone()),
            );
            if compute_score(&order) < compute_score(&best) - 1e-9
                && guarantee != Guarantee::Stopped
            {
                guarantee = Guarantee::FewestMoves;
            }
        } else if is_complete_fit {
            let condition_counts = self.get_induced_condition_counts();
            tie_breaking::break_ties(
                source.evidence(),
                &self.theory,
                &mut order,
                |name| condition_counts.contains_key(name),
                &deadline,
            );
        }
        let learned = self.build_result(source.evidence(), &order, guarantee, sample_count, curve);
        Ok(Learned { avoided_error: avoided_error.map(|error| error.to_string()), ..learned })
    }

    pub(super) fn get_certificate(&self, distribution: Distribution) -> Guarantee {
        let ErrorBounds { epsilon, delta } = self.bounds;
        match self.method {
            Method::Fit => Guarantee::Exact,
            Method::Optacc | Method::Sequential => {
                Guarantee::LocalOptimum { epsilon, delta, distribution }
            }
            Method::Global => Guarantee::GlobalOptimum { epsilon, delta, distribution },
        }
    }

    pub(super) fn build_result(
        &self,
        evidence: &Evidence,
        order: &Order,
        guarantee: Guarantee,
        samples_used: u64,
        curve: Vec<Climb>,
    ) -> Learned {
        let (theory, condition_counts) = (&self.theory, self.get_induced_condition_counts());
        let before = self.baseline_order.clone().unwrap_or_else(|| Order::from_theory(theory));
        let confidence = Confidence::estimate_from_evidence(evidence, theory, order, |name| {
            condition_counts.get(name).or(self.carried_condition_counts.get(name)).copied()
        });
        let [training, held_out] = evaluate_cases(evidence, theory, [&before, order], &confidence);
        let mut metrics = evidence.compute_rule_metrics(order);
        let rules: Vec<_> = order
            .sequence()
            .iter()
            .filter(|&&hypothesis| !TheoryView(theory).is_hard(hypothesis))
            .map(|&hypothesis| std::mem::take(&mut metrics[hypothesis]))
            .collect();
        let mut learned = Learned {
            order: rules.iter().map(|rule| rule.name.clone()).collect(),
            disabled: HypothesisId::enumerate(TheoryView(theory).list_names())
                .filter(|&(hypothesis, _)| !order.contains(hypothesis))
                .map(|(_, name)| name)
                .collect(),
            moved: Moved::find_between(
                &TheoryView(theory).list_visible_names(before.sequence()),
                &TheoryView(theory).list_visible_names(order.sequence()),
            ),
            revisions: self.revisions.clone(),
            left_out: Vec::new(),
            sizes: Vec::new(),
            avoided_error: None,
            method: self.method,
            guarantee,
            samples_used,
            read_all: !evidence.is_partial,
            training: Accuracies::from_cases(&training, evidence.utility_range),
            held_out: None,
            training_classes: ClassMetrics::new(
                &evidence.evaluate_classes(Partition::Training, order, &self.utility),
                evidence.utility_range,
            ),
            held_out_classes: None,
            folds: None,
            stability: Vec::new(),
            confidence,
            calibration: Vec::new(),
            curve,
            rules,
            checksums: RuleChecksums::from_theory(theory),
            categories: evidence.categories.clone(),
            provenance: Provenance {
                command: self.command.clone(),
                seed: self.seed,
                ignored_columns: self.induction.ignored.clone(),
            },
            held_out_results: Default::default(),
        };
        learned.set_held_out_metrics(
            held_out,
            evidence.evaluate_classes(Partition::HeldOut, order, &self.utility),
            evidence.utility_range,
        );
        learned
    }

    /// Returns the condition count of each induced rule, by name.
    fn get_induced_condition_counts(&self) -> Map<&str, usize> {
        let induced = self.revisions.iter().filter_map(|revision| {
            Some((revision.added.first()?.0.as_str(), revision.induced_condition_count?))
        });
        induced.collect()
    }
}
