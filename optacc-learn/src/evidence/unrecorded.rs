//! Samples that have no replay record, and are proved again under each order.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use optacc_core::view::{DISABLED, Deadline, HypothesisId, Map, Ranks, TheoryView};

use super::ordered_theories::OrderedTheories;
use super::{Order, Outcome, Sample, Utility, evaluate_sample};
use crate::Error;

#[derive(Clone)]
pub struct UnrecordedCase {
    pub prover: Arc<SampleProver>,
    /// No proof starts after this expires.
    pub deadline: Deadline,
    /// The case only penalizes errors: it scores -1 for an error, and 0 for any answer.
    pub is_guard: bool,
}

pub struct SampleProver {
    pub theories: Arc<OrderedTheories>,
    /// For each hypothesis, a group outside which its rank does not affect the outcome. `None` if there is one group.
    pub groups: Option<Arc<[usize]>>,
    pub utility: Arc<Utility>,
    pub sample: Sample,
    /// The hypotheses that could affect the sample's outcome, sorted by group.
    pub hypotheses: Vec<HypothesisId>,
    /// The outcome of `IDK`.
    pub abstention: Outcome,
    /// The minimum utility, which is the score of an error, and the maximum.
    pub score_range: (f64, f64),
    /// The sample has raised an error under some order.
    pub has_failed: AtomicBool,
    /// The outcomes of the orders that were fully evaluated, so that their metrics are available after the deadline.
    pub outcome_cache: Mutex<Map<Vec<HypothesisId>, Outcome>>,
}

impl UnrecordedCase {
    /// If the deadline interrupts the proof, returns the outcome of `IDK` with `is_timed_out` set.
    pub fn compute_outcome(&self, ranks: Ranks) -> Outcome {
        let outcome = self.prove_cached(ranks);
        if self.is_guard {
            Outcome { score: f64::from(-i8::from(outcome.is_error)).into(), ..outcome }
        } else {
            outcome
        }
    }

    /// Whether the sample raises an error under `order`. After the deadline, it is proved only if `has_failed` is set.
    pub fn raises_error(&self, order: &Order) -> bool {
        let outcome = self.prove_cached(order.ranks());
        self.cache_outcome(order.ranks(), outcome);
        outcome.is_error
            || outcome.is_timed_out
                && self.prover.has_failed.load(Ordering::Relaxed)
                && self.find_error(order).is_some()
    }

    /// Returns the hypotheses that the answer under `order` depends on.
    pub fn find_winners(&self, order: &Order) -> Vec<HypothesisId> {
        let theory = self.prover.theories.get_theory(order.sequence(), &self.deadline);
        let because = (!self.deadline.is_expired())
            .then(|| theory.ask_because(self.prover.sample.query()).ok())
            .flatten();
        because
            .and_then(|(_, names)| TheoryView(&theory).resolve_names(&names).ok())
            .unwrap_or_default()
    }

    /// Returns the error that the sample raises under `order`, if any. It ignores the deadline.
    pub fn find_error(&self, order: &Order) -> Option<Error> {
        let SampleProver { theories, utility, sample, .. } = &*self.prover;
        let theory = theories.get_theory(order.sequence(), &Deadline::default());
        let error = evaluate_sample(&theory, utility, sample).err()?;
        Some(sample.add_error_context(error, format_args!("`{}`", sample.query())))
    }

    fn prove_cached(&self, ranks: Ranks) -> Outcome {
        let (
            SampleProver {
                theories, utility, sample, abstention, score_range, outcome_cache, ..
            },
            order,
        ) = (&*self.prover, self.sort_hypotheses(ranks));
        if let Some(outcome) =
            outcome_cache.lock().ok().and_then(|outcome_cache| outcome_cache.get(&order).copied())
        {
            return outcome;
        }
        let prove = || {
            let theory = theories.get_theory(&order, &self.deadline);
            let error_outcome =
                Outcome { score: score_range.0.into(), is_error: true, ..*abstention };
            let result = evaluate_sample(&theory, utility, sample)
                .inspect_err(|_| self.prover.has_failed.store(true, Ordering::Relaxed));
            result.map_or(error_outcome, |(outcome, _)| outcome)
        };
        let outcome =
            (!self.deadline.is_expired()).then(prove).filter(|_| !self.deadline.is_expired());
        outcome.unwrap_or(Outcome { is_timed_out: true, ..*abstention })
    }

    pub fn cache_outcome(&self, ranks: Ranks, outcome: Outcome) {
        if let (Ok(mut outcome_cache), false) =
            (self.prover.outcome_cache.lock(), outcome.is_timed_out || self.is_guard)
        {
            outcome_cache.insert(self.sort_hypotheses(ranks), outcome);
        }
    }

    /// The outcome can change only when `hypothesis` passes one of these.
    pub fn iter_competitors(&self, hypothesis: HypothesisId) -> impl Iterator<Item = HypothesisId> {
        let others = self.prover.hypotheses.iter().copied();
        others.filter(move |&other| {
            other != hypothesis && self.get_group(other) == self.get_group(hypothesis)
        })
    }

    fn get_group(&self, hypothesis: HypothesisId) -> usize {
        self.prover.groups.as_ref().map_or(0, |groups| groups[hypothesis])
    }

    /// The same order for all `ranks` that agree within each group.
    fn sort_hypotheses(&self, ranks: Ranks) -> Vec<HypothesisId> {
        let mut order = self.prover.hypotheses.clone();
        order.retain(|&hypothesis| ranks.get(hypothesis) != DISABLED);
        // The hypotheses are already sorted by group.
        for group in order.chunk_by_mut(|&a, &b| self.get_group(a) == self.get_group(b)) {
            group.sort_unstable_by_key(|&hypothesis| ranks.get(hypothesis));
        }
        order
    }
}

impl PartialEq for UnrecordedCase {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.prover, &other.prover)
    }
}

impl Eq for UnrecordedCase {}

impl Hash for UnrecordedCase {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.prover).hash(state);
    }
}

impl std::fmt::Debug for UnrecordedCase {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("UnrecordedCase")
    }
}
