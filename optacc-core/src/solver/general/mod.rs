//! The general plan, which covers every theory.
//!
//! The machine finds the ground instances of the clauses relevant to the query ([`ground`]).
//! Explanations and conflicts are refutations of those instances ([`region`], [`search`]).
//!
//! Every search has three outcomes. Whatever was truncated or left undecided becomes an *uncertain* clause.
//! A result is *confirmed*, and is reported, only if it holds both with and without the uncertain clauses.

mod abduce;
mod answer;
mod backwards;
mod candidates;
mod competitors;
mod consistency;
mod domain;
mod enumeration;
mod explainer;
mod ground;
mod near_miss;
mod proof;
mod proposals;
mod refutation;
mod region;
mod replay;
mod sat;
mod search;
mod sorts;
mod status;
mod uncomputed;

pub use abduce::abduce;
pub use competitors::{DoubtfulClaim, RawDefeatReason, find_competitors, find_doubtful_claims};
pub use consistency::{Consistency, Inconsistency, check_added_facts, check_theory};
pub use enumeration::Ranking;
pub use near_miss::find_near_misses;
pub use proof::{AssumedInstance, Inference, build_proof};
pub use sat::{Literal, SatSolver};

use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::program::{DefaultReading, Priorities};

use super::decision::Decider;
use super::{RawAnswer, Uncertainty};
use crate::vm::Machine;
use domain::Domains;
use ground::GroundTheory;
use status::StatusCache;

/// The state of one round of reasoning about one query.
pub(super) struct Reasoner<'r, 'a> {
    machine: &'r mut Machine<'a>,
    priorities: &'r Priorities,
    query: &'r LoweredQuery,
    /// Whether an instance of a one-way default assumes its claim, or its name as in the paper.
    reading: DefaultReading,
    /// Evaluates candidates more cheaply, if all predicates of the query are decisions.
    decider: Option<Decider<'r>>,
    ground: GroundTheory,
    domains: Domains<'a>,
    status_cache: StatusCache,
}

impl<'r, 'a> Reasoner<'r, 'a> {
    pub fn new(
        machine: &'r mut Machine<'a>,
        priorities: &'r Priorities,
        query: &'r LoweredQuery,
    ) -> Self {
        Self::with_reading(DefaultReading::OneWay, machine, priorities, query)
    }

    fn with_reading(
        reading: DefaultReading,
        machine: &'r mut Machine<'a>,
        priorities: &'r Priorities,
        query: &'r LoweredQuery,
    ) -> Self {
        let (ground, domains, status_cache) = Default::default();
        let mut reasoner = Self {
            machine,
            priorities,
            query,
            reading,
            decider: None,
            ground,
            domains,
            status_cache,
        };
        reasoner.reset_grounding();
        reasoner
    }

    /// Uses `decider` to evaluate candidates where possible.
    pub fn with_decider(self, decider: Option<Decider<'r>>) -> Self {
        Self { decider, ..self }
    }

    /// Discards every ground clause and all results derived from them.
    fn reset_grounding(&mut self) {
        self.machine.clear_assumptions();
        self.machine.release_external_memory();
        let has_sign =
            |is_positive| self.query.open_literals.iter().any(|literal| literal.1 == is_positive);
        self.ground = GroundTheory::default();
        self.ground.follows_every_rule = has_sign(true) && has_sign(false);
        self.ground.clause_reading = match self.reading {
            DefaultReading::OneWay => super::reading::select_reading(self.query, self.machine),
            classical => classical,
        };

        self.status_cache = StatusCache::default();
    }
}
