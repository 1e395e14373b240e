//! Learning from a stream of independent samples.

use std::borrow::Borrow;

use optacc_core::view::Deadline;

use super::Learner;
use crate::evidence::{Evidence, Gatherer};
use crate::ordering::source::{Oracle, SampleCollector};
use crate::{Distribution, Learned, Method, Result, Sample};

impl Learner<'_> {
    /// Learns from an oracle: independent samples from the target distribution, as many as the method
    /// requests. If `oracle` is exhausted, the result is the best order so far, and is not certified.
    /// [`Method::Fit`] needs a log, so here it means [`Method::Sequential`].
    ///
    /// # Errors
    ///
    /// As for [`Learner::learn`].
    pub fn consult<S: Borrow<Sample>>(
        &mut self,
        oracle: impl IntoIterator<Item = S>,
    ) -> Result<Learned> {
        let (deadline, configured_method) = (self.create_deadline(), self.method);
        let mut oracle = Oracle {
            collector: self.create_sample_collector(&deadline)?,
            samples: oracle.into_iter(),
        };
        self.method =
            if configured_method == Method::Fit { Method::Sequential } else { configured_method };
        let learned = self.run_method(&mut oracle, Distribution::Oracle, deadline);
        self.method = configured_method;
        learned
    }

    pub(super) fn create_sample_collector(&self, deadline: &Deadline) -> Result<SampleCollector> {
        self.validate_settings()?;
        Ok(SampleCollector::new(
            Gatherer::new(&self.theory, &self.utility, deadline),
            Evidence::new(&self.theory, &self.utility)?,
            self.max_weight,
        ))
    }
}
