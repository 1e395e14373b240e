//! The implementation of `optacc`'s learner. Depend on `optacc`, not on this crate.

mod annotations;
pub mod approximation;
#[doc(hidden)]
pub mod chart;
mod evidence;
mod induction;
mod lattice_search;
mod learned;
mod learner;
mod metrics;
mod ordering;
#[doc(hidden)]
pub mod parallel;
pub mod revise;
mod revision;
mod rules;
mod serialization;
mod sorting;

pub use evidence::{Evidence, Sample, Utility};
pub use learned::{Carried, Learned, Stability};
pub use learner::{Class, Induced, Learner, Misclassification, Online, Review, ReviewedRule};
pub use metrics::{
    Accuracies, Baseline, CalibrationBin, ClassMetrics, Confidence, Estimate, Gain,
    PairwiseConflict, Recall, RuleMetrics,
};
pub use ordering::{Climb, Distribution, Guarantee, Method, Moved};

use optacc_core::{Answer, Bindings, Error, ErrorKind, Query, Result, Theory, Value};
