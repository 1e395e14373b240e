//! One module for each subcommand.

mod answer_output;
pub mod ask;
pub mod audit;
pub mod check;
pub mod diff;
pub mod eval;
pub mod induce;
pub mod learn;
mod learning;
mod queries;
pub mod repl;
mod rows;
pub mod simplify;
pub mod test;
