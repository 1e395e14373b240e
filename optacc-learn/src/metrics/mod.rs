//! Measurements of an order on evidence: scores, baselines, calibration, and metrics by rule and by class.

mod accuracies;
mod classes;
mod confidence;
mod estimate;
mod rules;

pub use accuracies::{Accuracies, CalibrationBin, Gain};
pub(crate) use accuracies::{CaseResult, compute_calibration, evaluate_cases};
pub(crate) use classes::ClassResult;
pub use classes::{Baseline, ClassMetrics, Recall};
pub use confidence::Confidence;
pub use estimate::{Estimate, Z_95};
pub use rules::{PairwiseConflict, Precision, RuleMetrics};
