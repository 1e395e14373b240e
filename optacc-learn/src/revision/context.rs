//! The theory and the samples that are passed to a transformation.

use optacc_core::view::HypothesisId;

use crate::evidence::{Case, Order, Outcome};
use crate::rules::Rule;
use crate::{Sample, Theory, Utility};

/// The input of a transformation. It excludes the held-out samples.
pub struct Context<'a> {
    pub(crate) theory: &'a Theory,
    pub(crate) order: &'a Order,
    pub(crate) rules: Vec<Rule>,
    pub(crate) samples: &'a [&'a Sample],
    /// The case of each sample.
    pub(crate) cases: Vec<&'a Case>,
    pub(crate) utility: &'a Utility,
    /// The score of an answer that becomes `IDK`, as in [`Trial`](crate::ordering::trial::Trial).
    pub(crate) abstention_score: Option<f64>,
}

/// The result of the current order on one sample.
pub(crate) struct SampleResult<'a> {
    pub(crate) sample: &'a Sample,
    pub(crate) weight: f64,
    pub(crate) score: f64,
    pub(crate) outcome: Outcome,
    /// The score of the answer that each hypothesis in force argues for.
    pub(crate) votes: Vec<(HypothesisId, f64)>,
}

impl Context<'_> {
    /// The theory with the revisions so far, and its best order so far in force.
    pub fn theory(&self) -> &Theory {
        self.theory
    }

    /// The defaults that can be modified: those with no parameter list, quantifier or `prefer`, that no other
    /// statement mentions.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The training samples.
    pub fn samples(&self) -> &[&Sample] {
        self.samples
    }

    pub(crate) fn evaluate_samples(&self) -> impl Iterator<Item = SampleResult<'_>> {
        self.samples.iter().zip(&self.cases).map(|(&sample, &case)| {
            let outcome = case.compute_outcome(self.order.ranks());
            let (weight, score) = (sample.weight(), outcome.score.get());
            SampleResult {
                sample,
                weight,
                score,
                outcome,
                votes: case.get_scored_votes(self.order),
            }
        })
    }
}
