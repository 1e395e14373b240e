//! Rulebook maintenance: tests, audits, and comparison of two versions.
//!
//! This crate is part of `optacc`. Depend on that crate, with its feature `upkeep`.

mod audit;
mod changes;
mod difference;
mod example;
mod expectation;
mod inner;
mod listing;
mod outcome;
mod probe;
mod symbolic;
mod tests;

pub use audit::{Audit, Dead, Gap, Overlap};
pub use changes::{Change, Changes, Verdict};
pub use difference::{Difference, RowChange, Witness};
pub use example::Example;
pub use outcome::Outcome;
pub use symbolic::Inconclusive;
pub use tests::{Failure, Tests};
