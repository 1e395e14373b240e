//! From formulas to clauses, and the analyses and rewrites of clauses.

pub(crate) mod absence;
pub(crate) mod abstention;
pub mod aggregates;
pub(crate) mod analysis;
pub(crate) mod bounds;
pub(crate) mod clausify;
mod closure;
pub(crate) mod equality;
pub mod flow;
mod joins;
pub(crate) mod recursion;
pub mod schedule;
pub(crate) mod settled;
pub(crate) mod tables;
