//! The search for the priority order that has the highest score.

pub mod fit;
pub mod global;
mod guarantee;
pub mod guard;
pub mod minimal_change;
pub mod monitor;
mod moved;
pub mod neighbours;
pub mod optacc;
pub mod sequential;
pub mod source;
pub mod tie_breaking;
pub mod trial;

use std::fmt;

pub use guarantee::{Distribution, Guarantee};
pub use monitor::Climb;
pub use moved::Moved;

use crate::{Error, ErrorKind, Result};

/// Two scores closer than this are equal.
const TOLERANCE: f64 = 1e-11;

/// How the order is searched for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum Method {
    /// The most accurate order on a fixed log.
    #[default]
    Fit,
    /// Figure 1 of the paper: hill-climbing on batches of samples, to an ε-local optimum.
    Optacc,
    /// The same guarantee from far fewer samples, by deciding after each one.
    Sequential,
    /// An order within ε of the best of all, where the conflicts are few enough to solve exactly.
    Global,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["fit", "optacc", "sequential", "global"][*self as usize])
    }
}

#[derive(Clone, Copy)]
pub struct ErrorBounds {
    pub epsilon: f64,
    pub delta: f64,
}

/// Rounds the sample count `size` up, or returns an error if it is 1e15 or more.
fn to_sample_count(size: f64) -> Result<u64> {
    let make_error = || {
        Error::new(
            ErrorKind::Setting,
            format!("epsilon and delta require {size:.1e} samples per batch: raise epsilon"),
        )
    };
    (size < 1e15).then_some(size.ceil() as u64).ok_or_else(make_error)
}
