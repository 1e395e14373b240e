//! The confidence of answers, and a threshold on it.

use optacc_core::{Result, Theory};
use optacc_learn::Confidence;

/// Looks up the confidence of an answer, and withholds answers below `min_confidence`.
pub struct ConfidenceFilter {
    statistics: Confidence,
    min_confidence: f64,
}

impl ConfidenceFilter {
    /// Reads the statistics of `theory`, which fails if it has none.
    pub fn new(theory: &Theory, min_confidence: f64) -> Result<Self> {
        Ok(Self { statistics: Confidence::read(theory)?, min_confidence })
    }

    /// Returns the confidence of an answer from the rules `because`, if it is known.
    pub fn get_confidence(&self, because: &[&str]) -> Option<f64> {
        self.statistics.of(because)
    }

    /// If `has_unseen_value` is set, the stored confidence does not apply, and counts as 0.
    pub fn is_withheld(&self, because: &[&str], has_unseen_value: bool) -> bool {
        self.get_confidence(because).is_some_and(|confidence| {
            (if has_unseen_value { 0.0 } else { confidence }) < self.min_confidence
        })
    }
}
