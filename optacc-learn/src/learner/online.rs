//! Online learning from one labelled sample at a time, inside a running service.

use optacc_core::view::Deadline;

use super::Learner;
use crate::evidence::{Order, Precedence};
use crate::learned::Learned;
use crate::ordering::monitor::RunHistory;
use crate::ordering::sequential::{NextAction, SequentialTest};
use crate::ordering::source::SampleCollector;
use crate::ordering::{Climb, Distribution, Guarantee, Method};
use crate::{Result, Sample};

/// The incremental form of the sequential method. [`Learner::online`] creates one.
pub struct Online<'a> {
    learner: Learner<'a>,
    collector: SampleCollector,
    test: SequentialTest,
    history: RunHistory,
    is_finished: bool,
    deadline: Deadline,
}

impl std::fmt::Debug for Online<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Online")
            .field("samples", &self.history.sample_count)
            .field("is_finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}

impl<'a> Learner<'a> {
    /// Returns an incremental form of the sequential method. A time limit starts at this call.
    ///
    /// # Errors
    ///
    /// A setting is out of range.
    pub fn online(self) -> Result<Online<'a>> {
        let deadline = self.create_deadline();
        let collector = self.create_sample_collector(&deadline)?;
        self.validate_epsilon(collector.utility_span())?;
        let test = SequentialTest::new(
            Order::from_theory(&self.theory),
            Precedence::from_theory(&self.theory),
            self.bounds,
            collector.utility_span(),
        );
        Ok(Online::new(self, collector, test, deadline))
    }
}

impl<'a> Online<'a> {
    pub(super) fn new(
        learner: Learner<'a>,
        collector: SampleCollector,
        mut test: SequentialTest,
        deadline: Deadline,
    ) -> Self {
        Self {
            is_finished: test.is_finished(),
            learner: learner.method(Method::Sequential),
            collector,
            test,
            history: RunHistory::default(),
            deadline,
        }
    }

    /// Processes one sample, and returns the climb that it causes, if any. Once the order is
    /// certified, or the run is stopped, samples are ignored.
    ///
    /// # Errors
    ///
    /// `sample` is invalid. The state is then unchanged.
    pub fn observe(&mut self, sample: &Sample) -> Result<Option<&Climb>> {
        if self.is_finished() {
            return Ok(None);
        }
        let Some((case_index, weight)) = self.collector.add_sample(sample)? else {
            return Ok(None);
        };
        self.history.sample_count += 1;
        match self.test.observe_case(
            self.collector.evidence.get_case(case_index),
            weight,
            &self.deadline,
        ) {
            NextAction::Climb(accuracy) => {
                let Learner { theory, observer, .. } = &mut self.learner;
                self.history.record_climb(
                    theory,
                    observer.as_deref_mut(),
                    &self.test.order,
                    accuracy,
                );
                return Ok(self.history.curve.last());
            }
            NextAction::Stop => self.is_finished = true,
            NextAction::Draw => {}
        }
        Ok(None)
    }

    /// Whether the order is certified, or else the time limit or the caller has stopped the run.
    pub fn is_finished(&self) -> bool {
        self.is_finished || self.history.is_stopped || self.deadline.is_expired()
    }

    /// The best order so far, with its guarantee.
    pub fn learned(&self) -> Learned {
        let guarantee = if self.is_finished {
            self.learner.get_certificate(Distribution::Oracle)
        } else if self.is_finished() {
            Guarantee::Stopped
        } else {
            Guarantee::RanDry
        };
        self.learner.build_result(
            &self.collector.evidence,
            &self.test.order,
            guarantee,
            self.history.sample_count,
            self.history.curve.clone(),
        )
    }
}
