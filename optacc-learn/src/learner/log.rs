//! Gathering evidence from a fixed log of samples, and learning from it.

use std::borrow::Borrow;

use optacc_core::view::{Categories, Deadline, ReplayRecord, TheoryView};
use rand::SeedableRng;
use rand_pcg::Pcg64;

use super::{GATHER_TIME_FRACTION, Learner, stopped_error};
use crate::evidence::{
    Case, CategoryCollector, Evidence, Gatherer, Order, Partition, evaluate_sample, for_each_sample,
};
use crate::ordering::source::Resampler;
use crate::{ClassMetrics, Distribution, Estimate, Guarantee, Learned, Result, Sample, Theory};

impl Learner<'_> {
    /// Learns from a fixed log of samples.
    ///
    /// # Errors
    ///
    /// As for [`Learner::gather`] and [`Learner::learn_from`], but a run that is stopped gives the best order so far.
    pub fn learn<S: Borrow<Sample> + Sync>(
        &mut self,
        log: impl IntoIterator<Item = S>,
    ) -> Result<Learned> {
        if self.fold_count.is_none() {
            return self.learn_once(log);
        }
        let log = Vec::from_iter(log);
        let samples: Vec<&Sample> = log.iter().map(S::borrow).collect();
        self.cross_validate(&samples, &|learner| learner.learn_once(samples.iter().copied()))
    }

    fn learn_once<S: Borrow<Sample> + Sync>(
        &mut self,
        log: impl IntoIterator<Item = S>,
    ) -> Result<Learned> {
        let deadline = self.create_deadline();
        let evidence = self.gather_evidence(
            &self.theory,
            &mut log.into_iter(),
            &deadline.with_time_fraction(GATHER_TIME_FRACTION),
            &mut self.holding_out(),
            &mut |_, _| {},
        )?;
        self.learn_until(&evidence, deadline)
    }

    /// Proves each sample of `log` in one streaming pass, and holds some out.
    ///
    /// # Errors
    ///
    /// A setting is out of range, a sample is invalid or has no categorical answer, or the time limit
    /// or the caller stopped the run before the end of the log.
    pub fn gather<S: Borrow<Sample> + Sync>(
        &self,
        log: impl IntoIterator<Item = S>,
    ) -> Result<Evidence> {
        let evidence = self.gather_evidence(
            &self.theory,
            &mut log.into_iter(),
            &self.create_deadline(),
            &mut self.holding_out(),
            &mut |_, _| {},
        )?;
        if evidence.is_partial { Err(stopped_error()) } else { Ok(evidence) }
    }

    /// The accuracy of the order in force on a whole log, by asking each query. `None` if the log has no weight.
    ///
    /// # Errors
    ///
    /// As for [`Learner::gather`].
    pub fn evaluate<S: Borrow<Sample> + Sync>(
        &self,
        log: impl IntoIterator<Item = S>,
    ) -> Result<Option<Estimate>> {
        Ok(self.evaluate_by_class(log)?.map(|(estimate, _)| estimate))
    }

    /// As [`Learner::evaluate`], with the metrics that [`Learned::training_classes`] describes.
    ///
    /// # Errors
    ///
    /// As for [`Learner::gather`].
    pub fn evaluate_by_class<S: Borrow<Sample> + Sync>(
        &self,
        log: impl IntoIterator<Item = S>,
    ) -> Result<Option<(Estimate, Option<ClassMetrics>)>> {
        let mut evidence = Evidence::new(&self.theory, &self.utility)?;
        let (deadline, utility) = (self.create_deadline(), &self.utility);
        let theory = TheoryView(&self.theory).with_deadline(&deadline);
        let evaluate = |sample: &Sample| {
            let (outcome, is_limited) = evaluate_sample(&theory, utility, sample)?;
            if deadline.is_expired() {
                Err(stopped_error())
            } else {
                Ok((Case::Recorded(ReplayRecord::from_constant(outcome)), is_limited))
            }
        };
        for_each_sample(
            &mut log.into_iter(),
            self.thread_count,
            &evaluate,
            &mut |sample, case| _ = evidence.add_sample(case, sample, Partition::Training),
        )?;

        let order = Order::from_theory(&self.theory);
        let classes = ClassMetrics::new(
            &evidence.evaluate_classes(Partition::Training, &order, utility),
            evidence.utility_range,
        );
        Ok(evidence.estimate_score(Partition::Training, &order).map(|estimate| (estimate, classes)))
    }

    /// Proves samples until `deadline` expires. Calls `on_case` with each sample's case index and partition.
    pub(super) fn gather_evidence<S: Borrow<Sample> + Sync>(
        &self,
        theory: &Theory,
        log: &mut dyn Iterator<Item = S>,
        deadline: &Deadline,
        is_held_out: &mut dyn FnMut(&Sample) -> bool,
        on_case: &mut dyn FnMut(usize, Partition),
    ) -> Result<Evidence> {
        self.validate_settings()?;
        let mut evidence = Evidence::new(theory, &self.utility)?;
        let (gatherer, mut has_unread_samples) =
            (Gatherer::new(theory, &self.utility, deadline), false);
        let mut collector = CategoryCollector::new(theory);
        let mut log = log.take_while(|_| {
            has_unread_samples = deadline.is_expired();
            !has_unread_samples
        });
        for_each_sample(
            &mut log,
            self.thread_count,
            &|sample| gatherer.gather_case(sample),
            &mut |sample, case| {
                let partition =
                    if is_held_out(sample) { Partition::HeldOut } else { Partition::Training };
                collector.add_sample(sample);
                match case {
                    Some(case) => on_case(evidence.add_sample(case, sample, partition), partition),
                    None => evidence.is_partial = true,
                }
            },
        )?;
        evidence.is_partial |= has_unread_samples;
        evidence.categories = collector.finish(
            self.earlier_result
                .as_ref()
                .map_or(&Categories::default(), |(_, categories)| categories),
        );
        Ok(evidence)
    }

    /// Learns from evidence, perhaps merged from several shards. The methods that draw samples
    /// draw these, with replacement and by weight.
    ///
    /// # Errors
    ///
    /// A setting is out of range, the evidence is for other rules or another utility, there is no sample to learn from,
    /// every order found raises an error on some sample, or the problem is too large for [`Method::Global`](crate::Method::Global).
    pub fn learn_from(&mut self, evidence: &Evidence) -> Result<Learned> {
        evidence.check_compatible(&Evidence::new(&self.theory, &self.utility)?)?;
        self.learn_until(evidence, self.create_deadline())
    }

    fn learn_until(&mut self, evidence: &Evidence, deadline: Deadline) -> Result<Learned> {
        self.validate_settings()?;

        let evidence = evidence.with_deadline(&deadline);
        if evidence.is_partial && evidence.iter_cases(Partition::Training).next().is_none() {
            return Ok(self.build_result(
                &evidence,
                &Order::from_theory(&self.theory),
                Guarantee::Stopped,
                0,
                Vec::new(),
            ));
        }
        let mut source = Resampler::new(&evidence, Pcg64::seed_from_u64(self.seed))?;
        self.run_method(&mut source, Distribution::Data, deadline)
    }
}
