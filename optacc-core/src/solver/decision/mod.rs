//! The decision plan: resolves stages one subject at a time, with no grounding and no consistency check.
//!
//! A *stage instance* is one stage for one subject. Whatever this plan cannot determine, such as a tie, a cycle
//! or an evaluation error in a built-in, falls back to the general reasoner.
//!
//! [`Decider`] answers a query under one order of the hypotheses, and a *firing* is a rule instance that it accepted.
//! [`build_replay_record`] instead collects the rule instances that determine the answer under any order.

mod because;
mod evaluation;
mod fact_base;
mod instances;
mod levels;
mod query;
mod reduce;
mod replay;
mod stage_view;
mod state;

pub use fact_base::FactBase;
pub use query::{DecisionQuery, QueryLiteral};
pub use replay::build_replay_record;
pub use state::Decider;

use crate::vm::Limit;

/// Why the plan was aborted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanAbort {
    /// The general reasoner is required.
    Inconclusive,
    Limit(Limit),
    /// The recursion reached [`MAX_NATIVE_DEPTH`], so this stage instance must be advanced before retrying.
    TooDeep(stage_view::StageInstanceId),
}

impl PlanAbort {
    /// Maps every abort other than `Limit` to `Ok(None)`.
    #[inline]
    pub fn inconclusive_as_none<T>(result: Result<T, Self>) -> Result<Option<T>, Limit> {
        match result {
            Err(Self::Limit(limit)) => Err(limit),
            result => Ok(result.ok()),
        }
    }
}

impl From<Limit> for PlanAbort {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

/// The maximum nesting of reads between stage instances on the native stack.
const MAX_NATIVE_DEPTH: usize = 24;
