//! Proves samples, and converts them to cases. This is the only part of learning that runs the prover.

use std::sync::{Arc, Mutex, OnceLock};

use super::ordered_theories::OrderedTheories;
use super::outcome::is_field_sample;
use optacc_core::view::{
    DISABLED, Deadline, HypothesisId, Map, RecordedQuery, Recorder, ReplayRecord, TheoryView,
    has_facts,
};

use super::outcome::{compute_outcome, evaluate_sample};
use super::unrecorded::{SampleProver, UnrecordedCase};
use super::utility::MAX_STEP_CHARGE;
use super::{Case, Sample, Utility};
use crate::{Answer, ErrorKind, Query, Result, Theory};

/// The result of proving a query, which is independent of its correct answer.
#[derive(Clone)]
struct ProofResult {
    recorded: RecordedQuery,
    /// The step count that is common to all orders, and that of each hypothesis's rule.
    steps: Option<(u64, Vec<u64>)>,
}

/// A sample's case, and whether its query reached a limit.
pub type GatheredCase = (Case, bool);

/// The maximum number of cached queries, which bounds memory use on a long log.
const MAX_CACHED_QUERIES: usize = 1 << 18;

pub struct Gatherer {
    theory: Theory,
    recorder: Recorder,
    theories: Arc<OrderedTheories>,
    groups: Option<Arc<[usize]>>,
    deadline: Deadline,
    utility: Arc<Utility>,
    proof_cache: Mutex<Map<String, Arc<OnceLock<Result<ProofResult>>>>>,
}

impl Gatherer {
    pub fn new(theory: &Theory, utility: &Utility, deadline: &Deadline) -> Self {
        let theory = TheoryView(theory).with_deadline(deadline);
        Self {
            recorder: Recorder::new(&theory),
            theories: Arc::new(OrderedTheories::new(&theory)),
            groups: TheoryView(&theory).find_competition_groups().map(Arc::from),
            theory,
            deadline: deadline.clone(),
            utility: Arc::new(utility.clone()),
            proof_cache: Mutex::default(),
        }
    }

    /// Returns `None` if the deadline has expired, since that may have interrupted the proof.
    pub fn gather_case(&self, sample: &Sample) -> Result<Option<GatheredCase>> {
        if self.deadline.is_expired() {
            return Ok(None);
        }
        let query = sample.query();
        let proof = if has_facts(query) {
            self.prove_query(query)
        } else {
            self.get_cache_entry(query.to_string()).get_or_init(|| self.prove_query(query)).clone()
        };
        let case = proof.and_then(|proof| self.build_case(sample, proof))?;
        Ok((!self.deadline.is_expired()).then_some(case))
    }

    fn get_cache_entry(&self, query_text: String) -> Arc<OnceLock<Result<ProofResult>>> {
        let Ok(mut proof_cache) = self.proof_cache.lock() else { return Arc::default() };

        if proof_cache.len() >= MAX_CACHED_QUERIES {
            proof_cache.clear();
        }
        proof_cache.entry(query_text).or_default().clone()
    }

    fn prove_query(&self, query: &Query) -> Result<ProofResult> {
        let is_metered = self.utility.step_charge > 0.0;
        Ok(ProofResult {
            recorded: self.recorder.record_query(query)?,
            steps: if is_metered { self.recorder.count_steps_by_rule(query)? } else { None },
        })
    }

    fn build_case(&self, sample: &Sample, mut proof: ProofResult) -> Result<GatheredCase> {
        sample.validate(&proof.recorded.variables)?;
        let charge = |steps: u64| steps as f64 * self.utility.step_charge;
        let steps = proof.steps.filter(|(fixed_steps, steps_by_rule)| {
            charge(fixed_steps + steps_by_rule.iter().sum::<u64>()) <= MAX_STEP_CHARGE
        });
        if let Some(record) = proof.recorded.record.take().filter(|_| {
            sample.answer_set().is_none() && (steps.is_some() || self.utility.step_charge == 0.0)
        }) {
            let fixed_charge = steps.as_ref().map_or(0.0, |steps| charge(steps.0));
            let outcomes = record
                .outcomes
                .iter()
                .map(|answer| compute_outcome(&self.utility, sample, answer, fixed_charge))
                .collect::<Result<_>>()?;
            let mut record = ReplayRecord { outcomes, conflict: record.conflict };
            record.conflict.sort_rules();
            let case = match steps {
                Some((_, steps_by_rule)) => Case::Metered(
                    record,
                    steps_by_rule.into_iter().map(|steps| charge(steps).into()).collect(),
                ),
                None => Case::Recorded(record),
            };
            return Ok((case, false));
        }
        // A query that reaches a limit once is too slow to prove again under every order.
        let (current_outcome, is_limited) =
            match evaluate_sample(&self.theory, &self.utility, sample) {
                Err(error) if error.kind() == ErrorKind::BuiltIn => {
                    let unrecorded = self.build_unrecorded_case(sample, &proof.recorded)?;
                    unrecorded.prover.has_failed.store(true, std::sync::atomic::Ordering::Relaxed);
                    return if self.can_avoid_error(&unrecorded) {
                        Ok((Case::Unrecorded(unrecorded), false))
                    } else {
                        Err(error)
                    };
                }
                result => result?,
            };
        if is_limited {
            return Ok((Case::Recorded(ReplayRecord::from_constant(current_outcome)), true));
        }
        let (unrecorded, order) = (
            self.build_unrecorded_case(sample, &proof.recorded)?,
            super::Order::from_theory(&self.theory),
        );
        unrecorded.cache_outcome(order.ranks(), current_outcome);
        Ok((Case::Unrecorded(unrecorded), false))
    }

    /// Whether moving one hypothesis to the top, or to the bottom, avoids the error that the order in force raises.
    fn can_avoid_error(&self, unrecorded: &UnrecordedCase) -> bool {
        let order = super::Order::from_theory(&self.theory);
        let mut moves = unrecorded
            .prover
            .hypotheses
            .iter()
            .filter(|&&moved| order.contains(moved))
            .flat_map(|&moved| [(moved, 0), (moved, DISABLED - 1)]);
        moves.any(|(moved, to)| {
            !unrecorded.compute_outcome(order.ranks().with_move(moved, to)).is_error
        })
    }

    fn build_unrecorded_case(
        &self,
        sample: &Sample,
        recorded: &RecordedQuery,
    ) -> Result<UnrecordedCase> {
        // A hypothesis that does not affect the answer can still change the step count.
        let mut hypotheses: Vec<_> = if self.utility.step_charge > 0.0 {
            HypothesisId::all(TheoryView(&self.theory).hypothesis_count()).collect()
        } else {
            self.recorder.iter_relevant_hypotheses(recorded).collect()
        };

        let groups = self.groups.clone().filter(|_| is_field_sample(&self.utility, sample));
        if let Some(groups) = &groups {
            optacc_runtime::sort_by_key(&mut hypotheses, |&hypothesis| groups[hypothesis]);
        }
        let prover = SampleProver {
            theories: self.theories.clone(),
            groups,
            utility: self.utility.clone(),
            sample: sample.clone(),
            hypotheses,
            abstention: compute_outcome(&self.utility, sample, &Answer::Idk, 0.0)?,
            score_range: self.utility.compute_range()?,
            has_failed: false.into(),
            outcome_cache: Mutex::default(),
        };
        Ok(UnrecordedCase {
            prover: prover.into(),
            deadline: self.deadline.clone(),
            is_guard: false,
        })
    }
}
