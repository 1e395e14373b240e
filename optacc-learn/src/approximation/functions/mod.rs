//! Theories that are versions of Rust functions, as `approximable!` writes them.

mod approximation;
mod calibrate;
mod domain;
mod evaluator;
mod lattice;
mod pollyanna;

pub use approximation::Approximation;
pub use domain::{Assumption, Body, Domain, Function, Shape, Version};
pub use evaluator::{Argument, Evaluator};
pub use pollyanna::{Cost, Example, Pollyanna, least};
