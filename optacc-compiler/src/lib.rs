//! The compiler of `optacc`, which is the crate to depend on. Anything here may change in any release.
#![allow(missing_docs)]

pub mod bytecode;
pub mod clauses;
pub mod compile;
mod frontend;
mod graph;
pub mod hir;
mod limits;
pub mod lint;
pub mod lower;
pub mod plan;
pub mod procedure;
pub mod program;
mod resolve;
pub mod term;
mod typecheck;

pub use frontend::{TypedTheory, parse_condition};
