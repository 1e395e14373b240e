//! The sample sources of the statistical methods.

use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use rand_distr::Binomial;
use rand_pcg::Pcg64;

use super::monitor::RunMonitor;
use crate::evidence::{Evidence, Gatherer, Partition, no_samples_error};
use crate::{Error, ErrorKind, Result, Sample};

/// The index of a case in the evidence, and the multiplier for its score.
pub type Draw = (usize, f64);

pub trait SampleSource {
    fn evidence(&self) -> &Evidence;

    /// The width of the range of one sample's utility.
    fn utility_span(&self) -> f64;

    /// Returns `None` if the source is exhausted.
    fn draw_sample(&mut self) -> Result<Option<Draw>>;

    /// Draws `count` samples, and sums the weights for each case. Returns `None` if the source is exhausted or
    /// `monitor` stops the run.
    fn draw_batch(&mut self, count: u64, monitor: &mut RunMonitor) -> Result<Option<Vec<Draw>>> {
        let mut weights = Vec::new();
        for draw_index in 0..count {
            let next = if draw_index % 256 == 0 && monitor.should_stop() {
                None
            } else {
                self.draw_sample()?
            };
            let Some((case_index, weight)) = next else { return Ok(None) };
            weights.resize(weights.len().max(case_index + 1), 0.0);
            weights[case_index] += weight;
            monitor.history.sample_count += 1;
        }
        Ok(Some(weights.into_iter().enumerate().filter(|draw| draw.1 > 0.0).collect()))
    }
}

/// Draws from a log's training samples, with replacement and by weight.
pub struct Resampler<'a> {
    evidence: &'a Evidence,
    cases: Vec<Draw>,
    distribution: WeightedIndex<f64>,
    rng: Pcg64,
}

impl<'a> Resampler<'a> {
    pub fn new(evidence: &'a Evidence, rng: Pcg64) -> Result<Self> {
        let cases: Vec<Draw> = evidence
            .iter_indexed_cases(Partition::Training)
            .map(|(case_index, _, tally)| (case_index, tally.weight))
            .collect();
        let distribution =
            WeightedIndex::new(cases.iter().map(|case| case.1)).map_err(|_| no_samples_error())?;
        Ok(Self { evidence, cases, distribution, rng })
    }
}

impl SampleSource for Resampler<'_> {
    fn evidence(&self) -> &Evidence {
        self.evidence
    }

    fn utility_span(&self) -> f64 {
        self.evidence.utility_range.1 - self.evidence.utility_range.0
    }

    fn draw_sample(&mut self) -> Result<Option<Draw>> {
        Ok(Some((self.cases[self.distribution.sample(&mut self.rng)].0, 1.0)))
    }

    /// A multinomial draw, one binomial at a time, so that its cost does not grow with `count`.
    fn draw_batch(&mut self, count: u64, monitor: &mut RunMonitor) -> Result<Option<Vec<Draw>>> {
        if monitor.should_stop() {
            return Ok(None);
        }
        let cumulative_weights = self
            .cases
            .iter()
            .scan(0.0, |sum, case| {
                *sum += case.1;
                Some(*sum)
            })
            .collect::<Vec<f64>>();
        let (mut remaining_count, mut draws) = (count, Vec::new());
        for (&(case_index, weight), cumulative_weight) in
            self.cases.iter().zip(cumulative_weights).rev()
        {
            let draw_count = Binomial::new(remaining_count, (weight / cumulative_weight).min(1.0))
                .map_or(0, |binomial| binomial.sample(&mut self.rng));
            remaining_count -= draw_count;
            draws.extend((draw_count > 0).then_some((case_index, draw_count as f64)));
        }
        monitor.history.sample_count += count;
        Ok(Some(draws))
    }
}

/// Proves samples as they arrive, and accumulates their evidence.
pub struct SampleCollector {
    gatherer: Gatherer,
    pub evidence: Evidence,
    max_weight: f64,
    sample_count: u64,
}

impl SampleCollector {
    pub fn new(gatherer: Gatherer, evidence: Evidence, max_weight: f64) -> Self {
        Self { gatherer, evidence, max_weight, sample_count: 0 }
    }

    /// A weight scales the utility, and may scale it down to 0.
    pub fn utility_span(&self) -> f64 {
        let (min_utility, max_utility) = self.evidence.utility_range;
        self.max_weight * (max_utility.max(0.0) - min_utility.min(0.0))
    }

    /// Returns `None` if the deadline has expired.
    pub fn add_sample(&mut self, sample: &Sample) -> Result<Option<Draw>> {
        let add_context = |error| {
            sample.add_error_context(error, format_args!("sample {}", self.sample_count + 1))
        };
        if sample.weight() > self.max_weight {
            let message = format!(
                "a sample has the weight {}, but max_weight is {}; raise `max_weight`",
                sample.weight(),
                self.max_weight
            );
            return Err(add_context(Error::new(ErrorKind::Data, message)));
        }
        let case = self.gatherer.gather_case(sample).map_err(add_context)?;
        self.sample_count += 1;
        Ok(case.map(|case| {
            (self.evidence.add_sample(case, sample, Partition::Training), sample.weight())
        }))
    }
}

/// A source that draws from the user's iterator.
pub struct Oracle<I> {
    pub collector: SampleCollector,
    pub samples: I,
}

impl<I: Iterator<Item: std::borrow::Borrow<Sample>>> SampleSource for Oracle<I> {
    fn evidence(&self) -> &Evidence {
        &self.collector.evidence
    }

    fn utility_span(&self) -> f64 {
        self.collector.utility_span()
    }

    fn draw_sample(&mut self) -> Result<Option<Draw>> {
        self.samples.next().map_or(Ok(None), |sample| {
            self.collector.add_sample(std::borrow::Borrow::borrow(&sample))
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::{Learner, Sample, Theory};

    #[test]
    fn max_weight_error_names_line_or_sample_number() {
        let theory = Theory::parse("default dove: Pacifist; default hawk: !Pacifist;").unwrap();
        let get_message = |sample: Sample| {
            let oracle = [Sample::new("Pacifist", false), sample.weighted(2.0)];
            Learner::new(&theory).consult(oracle).unwrap_err().to_string()
        };
        let sample = Sample::new("Pacifist", false);
        assert!(get_message(sample.clone()).starts_with("sample 2: a sample has the weight 2"));
        assert!(get_message(sample.at_line(7)).starts_with("line 7: a sample has the weight 2"));
    }
}
