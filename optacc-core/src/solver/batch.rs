//! A batch of queries to one theory, which share their resolved stage instances.

use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::program::{Priorities, Program, Semantics};

use super::decision::{Decider, DecisionQuery};
use super::{ExplanationDetail, RawAnswer};
use crate::vm::{AssumedHypotheses, Machine, TableBound};

/// A machine and a decider that are reused across queries.
pub struct QueryBatch<'a> {
    pub machine: Machine<'a>,
    decider: Decider<'a>,
    is_aborted: bool,
}

impl<'a> QueryBatch<'a> {
    /// Whether queries can reuse each other's results. Outside the coherent semantics, the resolution of a stage
    /// instance depends on the query.
    pub fn can_share_work(program: &Program) -> bool {
        program.semantics == Semantics::Coherent
            && program.stages.iter().any(|stage| stage.is_recursive)
    }

    pub fn new(mut machine: Machine<'a>, priorities: &'a Priorities) -> Self {
        // A query that exceeds 1/16 of its limits is rerun outside the batch, so little work is repeated.
        machine.set_budget_fraction(1);
        machine.set_assumed_hypotheses(AssumedHypotheses::All);
        machine.restart_search(&machine.program.code, TableBound::INITIAL);
        Self { decider: Decider::new(machine.program, priorities), machine, is_aborted: false }
    }

    /// `None` unless the decision plans alone can answer `query`.
    pub fn answer_query(&mut self, query: &LoweredQuery) -> Option<RawAnswer> {
        let decision_query = DecisionQuery::new(query, &self.machine)
            .filter(|_| !query.is_certain(self.machine.program))?;
        self.machine.renew_budget();
        let answer =
            self.decider.answer_query(&mut self.machine, &decision_query, ExplanationDetail::Any);
        self.is_aborted = answer.is_err();
        answer.ok().map(|(answer, _)| answer)
    }

    /// Whether the last query was aborted, possibly at a limit. If so, the batch must not be used again.
    pub fn is_aborted(&self) -> bool {
        self.is_aborted
    }
}
