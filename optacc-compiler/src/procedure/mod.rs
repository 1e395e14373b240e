//! Builds procedures. [`build_procedure`] partially evaluates the decision plans, for one order and one set of tables.
//! The result is interpreted by the runtime, or compiled to Rust by `derive(Decide)`.

mod build;
mod peephole;
mod rule_index;
mod text_index;

use optacc_runtime::procedure::{Op, TraceOp};

pub use build::{BuiltProcedure, FactSource, TIE_HELP, Unsupported, build_procedure};

/// The assignments, tests and notes at the start of `block`, which are all that a rule index can use.
fn get_leading_conditions(block: &[Op]) -> &[Op] {
    let is_condition = |op: &&Op| match op {
        Op::Trace(op) => {
            matches!(**op, TraceOp::Note(_) | TraceOp::ClearNotes | TraceOp::Locate(_))
        }
        _ => matches!(op, Op::Let(..) | Op::Require(..)),
    };
    &block[..block.iter().take_while(is_condition).count()]
}
