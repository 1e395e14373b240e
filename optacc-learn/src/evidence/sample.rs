//! Labelled queries.

use std::borrow::Borrow;
use std::fmt;

use smallvec::{SmallVec, smallvec};

use crate::{Answer, Bindings, Error, ErrorKind, Query, Result, parallel};

/// A query with its correct answer.
///
/// ```
/// use optacc::Sample;
///
/// let sample = Sample::new("Flies(Polly)", true).weighted(2.0);
/// assert!(sample.answer().is_yes());
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sample {
    query: Query<'static>,
    answers: SmallVec<[Answer; 1]>,
    is_set: bool,
    weight: f64,
    line: Option<u64>,
    pub(crate) is_held_out: bool,
    /// The sample's index within its group, and the size of the group.
    pub(crate) group: (u32, u32),
}

impl Sample {
    /// `answer` is `Yes` with a value for each variable, or `No`. A `bool` converts to one.
    pub fn new<'q>(query: impl Into<Query<'q>>, answer: impl Into<Answer>) -> Self {
        Self {
            query: query.into().into_owned(),
            answers: smallvec![answer.into()],
            is_set: false,
            weight: 1.0,
            line: None,
            is_held_out: false,
            group: (0, 1),
        }
    }

    /// The query for a decided field, as `Decide::query` or `Input::query` gives it, with the value that it should have.
    pub fn labelled<'q>(query: impl Into<Query<'q>>, label: impl Into<optacc_core::Value>) -> Self {
        Self::new(query, [(optacc_core::Columns::VARIABLE, label.into())])
    }

    /// A query whose correct answer is a set of bindings. It scores the fraction that `answers` have in common
    /// with *all* the theory's answers. It is proved again for each order that is tried, so it is slow.
    pub fn with_answers<'q>(
        query: impl Into<Query<'q>>,
        answers: impl IntoIterator<Item = Bindings>,
    ) -> Self {
        Self {
            answers: answers.into_iter().map(Answer::Yes).collect(),
            is_set: true,
            ..Self::new(query, false)
        }
    }

    /// Makes the sample count `weight` times as much as others. The default is 1.
    #[must_use]
    pub fn weighted(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    /// Sets the line number that the sample was read from, for error messages.
    #[must_use]
    pub fn at_line(self, line: u64) -> Self {
        Self { line: Some(line), ..self }
    }

    /// Excludes the sample from training, so that the result is measured on it. Use it for a separate test set.
    #[must_use]
    pub fn held_out(self) -> Self {
        Self { is_held_out: true, ..self }
    }

    /// Marks samples as being about one individual, as the labels of one row or the orders of one customer are. In a log they must
    /// follow each other. They are then held out together, and count as one observation in an interval.
    pub fn group(samples: &mut [Sample]) {
        let group_size = samples.len() as u32;
        samples.iter_mut().zip(0..).for_each(|(sample, index)| sample.group = (index, group_size));
    }

    /// The query.
    pub fn query(&self) -> &Query<'static> {
        &self.query
    }

    /// The correct answer, or the first of a set.
    pub fn answer(&self) -> &Answer {
        self.answers.first().unwrap_or(&Answer::No)
    }

    /// The weight.
    pub fn weight(&self) -> f64 {
        self.weight
    }

    /// The line given to [`Sample::at_line`].
    pub fn line(&self) -> Option<u64> {
        self.line
    }

    pub(crate) fn answer_set(&self) -> Option<&[Answer]> {
        self.is_set.then_some(&self.answers)
    }

    /// Validates the weight and the answers. `variables` are the variables of the query.
    pub(super) fn validate<S: AsRef<str>>(&self, variables: &[S]) -> Result<()> {
        let reject = |message: String| Err(Error::new(ErrorKind::Data, message));
        // The range keeps the sum of squared weights from overflowing or underflowing.
        if self.weight != 0.0 && !(1e-100..=1e100).contains(&self.weight) {
            return reject(format!(
                "the weight {:?} is out of range; give 0, or a number from 1e-100 to 1e100",
                self.weight
            ));
        }
        for answer in &self.answers {
            match answer {
                Answer::Yes(bindings)
                    if bindings.iter().len() == variables.len()
                        && variables.iter().all(|name| bindings.get(name.as_ref()).is_some()) =>
                {
                    continue;
                }
                Answer::Yes(_) => {
                    let expected_bindings: Vec<String> =
                        variables.iter().map(|name| format!("?{} = …", name.as_ref())).collect();
                    return reject(format!(
                        "`{answer}` does not answer `{}`; write `Yes[{}]`",
                        self.query,
                        expected_bindings.join(", ")
                    ));
                }
                Answer::No => continue,
                Answer::Idk | Answer::Limit(_) => {}
            }
            return reject(format!(
                "`{}` has no categorical answer; give it `Yes`, `Yes[…]` or `No`, or leave it out",
                self.query
            ));
        }
        Ok(())
    }

    /// Adds the sample's line to `error` as context, or `fallback` if it has no line.
    pub(crate) fn add_error_context(&self, error: Error, fallback: fmt::Arguments) -> Error {
        error.with_context(&match self.line {
            Some(line) => format!("line {line}"),
            None => fallback.to_string(),
        })
    }
}

/// The number of samples that are read at a time, and then proved in parallel.
const BATCH_SIZE: usize = 1 << 13;
const JOB_SIZE: usize = 64;

/// Runs `prove` on each of `samples`, and calls `consume` with the results in order.
pub fn for_each_sample<S: Borrow<Sample> + Sync, R: Send>(
    samples: &mut dyn Iterator<Item = S>,
    thread_count: usize,
    prove: &(dyn Fn(&Sample) -> Result<R> + Sync),
    consume: &mut dyn FnMut(&Sample, R),
) -> Result<()> {
    let (mut samples, mut read_count) = (samples.fuse(), 0);
    // A batch is the 1-based number of its first sample, and its samples.
    let next_batch = |_| {
        let batch: Vec<S> = samples.by_ref().take(BATCH_SIZE).collect();
        read_count += batch.len();
        let job_count = batch.len().div_ceil(JOB_SIZE);
        (job_count > 0).then(|| ((1 + read_count - batch.len(), batch), job_count))
    };
    let prove_job = |(first_number, batch): &(usize, Vec<S>), job_index: usize| -> Result<Vec<R>> {
        let mut results = Vec::with_capacity(JOB_SIZE);
        for (index, sample) in batch.iter().enumerate().skip(job_index * JOB_SIZE).take(JOB_SIZE) {
            let sample = sample.borrow();
            results.push(prove(sample).map_err(|error| {
                sample.add_error_context(error, format_args!("sample {}", first_number + index))
            })?);
        }
        Ok(results)
    };
    parallel::run_pipeline(thread_count, next_batch, prove_job, |(_, batch), job_results| {
        let mut index = 0;
        for results in job_results {
            for result in results? {
                consume(batch[index].borrow(), result);
                index += 1;
            }
        }
        Ok(())
    })
}
