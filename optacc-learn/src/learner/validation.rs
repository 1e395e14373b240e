//! Range checks on a learner's settings.

use optacc_core::view::TheoryView;

use super::Learner;
use super::folds::{Holdout, MAX_FOLDS};
use crate::ordering::ErrorBounds;
use crate::{Error, ErrorKind, Result};

/// The limit on hypotheses in force, since the learner stores a value for each pair of them.
const MAX_HYPOTHESES: usize = 8192;

impl Learner<'_> {
    pub(super) fn validate_settings(&self) -> Result<()> {
        let (ErrorBounds { delta, .. }, hypothesis_count) =
            (self.bounds, TheoryView(&self.theory).order().len());
        let utility_range = self.utility.compute_range()?;
        self.validate_epsilon((utility_range.1 - utility_range.0) * self.max_weight.max(1.0))?;
        let message = if !(delta > 0.0 && delta < 1.0) {
            format!("delta must be in (0, 1), got {delta}")
        } else if let Some(fold_count) =
            self.fold_count.filter(|fold_count| !(2..=MAX_FOLDS).contains(fold_count))
        {
            format!("folds must be from 2 to {MAX_FOLDS}, got {fold_count}")
        } else if let Holdout::Fraction(holdout) = self.holdout
            && !(0.0..1.0).contains(&holdout)
        {
            return Err(invalid_holdout_error(holdout));
        } else if !(self.max_weight > 0.0 && self.max_weight.is_finite()) {
            format!("max_weight must be finite and above 0, got {}", self.max_weight)
        } else if hypothesis_count > MAX_HYPOTHESES {
            format!(
                "{hypothesis_count} hypotheses are in force, but the learner takes {MAX_HYPOTHESES} at most: split the theory, or disable some"
            )
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Setting, message))
    }

    pub(super) fn validate_epsilon(&self, utility_span: f64) -> Result<()> {
        let epsilon = self.bounds.epsilon;
        let make_error = || {
            Error::new(
                ErrorKind::Setting,
                format!("epsilon must be in (0, {utility_span}), got {epsilon}"),
            )
        };
        (epsilon > 0.0 && epsilon < utility_span).then_some(()).ok_or_else(make_error)
    }
}

pub(crate) fn invalid_holdout_error(holdout: f64) -> Error {
    Error::new(ErrorKind::Setting, format!("holdout must be in [0, 1), got {holdout}"))
}
