//! Answers queries under hypotheses, using the machine's proofs of definite clauses.
//!
//! Each plan has a module, and [`route`] selects the plan for every kind of request.

mod batch;
pub(crate) mod decision;
mod general;
mod horn;
mod reading;
mod rounds;
mod route;
mod settle;

pub(crate) use batch::QueryBatch;
pub(crate) use general::{
    AssumedInstance, Consistency, Inconsistency, Inference, RawDefeatReason, abduce, build_proof,
    check_added_facts, check_theory, find_competitors, find_near_misses,
};
pub use general::{Literal, SatSolver};
pub(crate) use rounds::Uncertainty;
pub(crate) use route::{
    answer_query, build_replay_record, check_decisions, count_steps_by_rule, for_each_answer,
};
pub(crate) use settle::{find_doubtful_claims, read_decision, settle_decision};

use optacc_compiler::program::HypothesisId;
use optacc_compiler::term::Arguments;

/// An answer whose values are still interned terms.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RawAnswer {
    /// The value of each named variable.
    Yes(Arguments),
    No,
    Idk,
}

/// The ranks of the hypotheses in an explanation, worst first. The lesser of two is the better.
pub type Rank = Vec<u32>;

/// Sorts the ranks of some hypotheses, worst first, and removes duplicates.
fn normalise_rank(mut rank: Rank) -> Rank {
    rank.sort_unstable_by(|a, b| b.cmp(a));
    rank.dedup();
    rank
}

/// The hypotheses whose claims an answer uses, best first, followed by those that support their conditions.
pub type UsedHypotheses = smallvec::SmallVec<[HypothesisId; 4]>;

/// Which explanation of an answer the caller requires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExplanationDetail {
    /// Any explanation is acceptable, and its hypotheses need not be reported.
    Any,
    /// The best-ranked explanation, with its hypotheses.
    Best,
}
