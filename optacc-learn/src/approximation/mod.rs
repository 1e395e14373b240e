//! Trading accuracy for cost: Ellman's POLLYANNA.
//!
//! The `approximable!` macro makes versions of each function under simplifying assumptions.
//! [`Pollyanna`] searches the theories that those versions make, and [`Simplifier`] runs the same
//! search on the hypotheses and conditions of a logic theory.

mod functions;
mod simplify;

pub use crate::lattice_search::{Goal, Outcome, Point, Strategy, Thoroughness};
pub use functions::{Approximation, Argument, Cost, Domain, Example, Pollyanna, least};
pub use simplify::{Simplified, Simplifier};

/// What the code that `approximable!` generates uses. It may change in any release.
#[doc(hidden)]
pub mod generated {
    pub use super::functions::{Assumption, Body, Evaluator, Function, Shape, Version};
}
