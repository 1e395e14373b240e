//! The inputs of a machine: program, facts and limits.

use std::sync::atomic::AtomicBool;

use super::settled::DecisionSettler;
use optacc_compiler::program::{Facts, GivenHypotheses, Program};
use optacc_compiler::program::{Priorities, TableRows};
use optacc_compiler::term::{Functor, PackedSpan, Pool, Term};

use super::{Deadline, ForeignFunctions, Limits, Machine, NativeCode};

/// A theory, and the resource limits of one query on it.
#[derive(Clone, Copy)]
pub struct MachineContext<'a> {
    pub program: &'a Program,
    /// The program's rules as Rust, if a macro compiled it.
    pub native: Option<NativeCode>,
    pub pool: &'a Pool,
    pub facts: &'a Facts,
    pub table_rows: &'a [TableRows],
    pub priorities: &'a Priorities,
    pub settle: DecisionSettler,
    pub functions: Option<&'a ForeignFunctions>,
    pub limits: Limits,
    /// Another thread sets this to cancel the query.
    pub cancel_flag: Option<&'a AtomicBool>,
    /// The query is also cancelled when this expires.
    pub deadline: Option<&'a Deadline>,
    pub given_hypotheses: &'a GivenHypotheses,
    /// More facts of closed predicates may be added, so absence cannot be concluded.
    pub is_closed_world_disabled: bool,
}

impl Machine<'_> {
    /// Adds a fact that holds only for this query.
    #[inline]
    pub(crate) fn add_query_fact(&mut self, predicate: Functor, row: &[Term]) {
        self.state.given_hypotheses.record_fact(self.program.get_predicate(predicate));
        self.state.settled.clear();
        self.state.query_facts.insert(predicate, row, PackedSpan::NONE);
    }

    /// The hypotheses that are asserted as facts by the theory or the query.
    #[inline]
    pub(crate) fn given_hypotheses(&self) -> &GivenHypotheses {
        &self.state.given_hypotheses
    }

    /// The number of ground facts.
    pub(crate) fn fact_count(&self) -> usize {
        self.facts.row_count() + self.state.query_facts.row_count()
    }

    /// The theory's ground facts, and the query's.
    pub(crate) fn ground_facts(&self) -> [&Facts; 2] {
        [self.facts, &self.state.query_facts]
    }
}
