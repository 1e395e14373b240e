//! The public [`Theory`] type and its query methods.

mod answer;
mod batch;
mod columns;
mod consistency;
mod convert;
mod decide;
mod decisions;
pub mod derived;
mod direct;
mod doubt;
mod extend;
mod fact;
mod field_queries;
mod foreign;
mod image;
mod input;
mod load;
mod plans;
mod prepared;
mod procedures;
mod query;
#[cfg(feature = "serde")]
mod read;
mod rows;
mod source;
mod spelling;
mod tables;
mod update;

use std::fmt;
use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::program::TableRows;
use optacc_compiler::program::{
    Facts, GivenHypotheses, HypothesisId, OrderError, Priorities, Program, Semantics,
};
use optacc_compiler::term::{Functor, Pool};
use optacc_runtime::{Diagnostic, Map, find_nearest};

use crate::solver::{ExplanationDetail, UsedHypotheses};
use crate::vm::{Deadline, ForeignFunctions, Limits, Machine, MachineContext, NativeCode};
use crate::{Error, ErrorKind, Result, solver};

pub use answer::{Answer, Bindings, IncompleteReason};
pub use columns::{Categories, ColumnKind, ColumnType, Columns, find_header};
pub use convert::{FactField, SingleValueField, ToFacts};
pub use decisions::{Decision, Decisions, InnerDecisions};
pub use fact::Fact;
pub use foreign::{Foreign, Returned};
pub use image::{BuiltTheory, Image, PredicateVersion, build_theory, check_query};
pub use input::Input;
pub use load::{Loader, Loading};
pub use plans::{PlanKind, PredicatePlan};
pub use prepared::Prepared;
pub use query::{AtomArgument, Query};
#[cfg(feature = "serde")]
pub use read::{JsonObject, JsonReader, find_exact_digits};
pub use source::write_priorities;

/// Facts, hypotheses, and the priority order among them.
///
/// It is `Send` and `Sync`, and a clone shares everything until one of them is changed.
///
/// ```
/// let theory = optacc::Theory::parse("default flies: Bird(x) => Flies(x); fact Bird(Polly);")?;
/// assert!(theory.ask("Flies(Polly)")?.is_yes());
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone)]
pub struct Theory {
    pub(crate) program: Arc<Program>,
    /// The rules as native code, if a macro compiled them.
    native: Option<NativeCode>,
    pub(crate) data: Arc<TheoryData>,
    pub(crate) priorities: Arc<Priorities>,
    procedures: Arc<procedures::ProcedureCache>,
    /// Predicates that were given a table, even an empty one.
    tables: Arc<[Functor]>,
    functions: Option<Arc<ForeignFunctions>>,
    /// The cached result of the consistency check. The check is deferred to the first query while rows of closed
    /// tables or foreign functions may still be added.
    consistency: Arc<OnceLock<Result<()>>>,
    limits: Limits,
    /// The deadline at which the learner cancels its queries.
    pub(crate) deadline: Option<Arc<Deadline>>,
    warnings: Arc<[Diagnostic]>,
}

/// The part of a theory that changes when facts are inserted or removed.
#[derive(Clone, Default)]
pub(crate) struct TheoryData {
    pub pool: Pool,
    pub facts: Facts,
    /// One for each table of the schema.
    table_rows: Vec<TableRows>,
    given_hypotheses: GivenHypotheses,
    /// A snapshot from before any fact was inserted at run time.
    initial: Option<Arc<TheoryData>>,
    /// The number of rows removed since that snapshot.
    removed_count: usize,
}

impl Theory {
    /// Compiles a theory at run time. [`Loader`] does the same for several files, with tables and limits.
    ///
    /// # Errors
    ///
    /// The text has compile errors, all of which are reported, or some statements contradict each other.
    pub fn parse(text: &str) -> Result<Self> {
        Loader::new().source("theory", text).load()
    }

    /// Answers a query.
    ///
    /// # Errors
    ///
    /// The query is invalid, a built-in that the answer depends on fails, or the query's facts contradict the
    /// theory's.
    #[inline]
    pub fn ask<'q>(&self, query: impl Into<Query<'q>>) -> Result<Answer> {
        let query = query.into();
        match self.try_fast_paths(&query, ExplanationDetail::Any) {
            Some((answer, _)) => Ok(answer),
            None => {
                self.answer_with_machine(&query, ExplanationDetail::Any).map(|(answer, _)| answer)
            }
        }
    }

    /// Returns the answer and the names of the hypotheses that explain it. Those whose claims it uses come first, in
    /// priority order, followed by those that support their conditions. It costs little more than [`Theory::ask`].
    ///
    /// # Errors
    ///
    /// As for [`Theory::ask`].
    pub fn ask_because<'q>(&self, query: impl Into<Query<'q>>) -> Result<(Answer, Vec<&str>)> {
        let query = query.into();
        let (answer, used) = self
            .try_fast_paths(&query, ExplanationDetail::Best)
            .map_or_else(|| self.answer_with_machine(&query, ExplanationDetail::Best), Ok)?;

        Ok((
            answer,
            used.into_iter().map(|hypothesis| self.get_hypothesis_name(hypothesis)).collect(),
        ))
    }

    /// Tries the fast paths. Returns `None` if `query` needs a machine.
    fn try_fast_paths(
        &self,
        query: &Query,
        detail: ExplanationDetail,
    ) -> Option<(Answer, UsedHypotheses)> {
        self.answer_by_procedure(query, detail).or_else(|| self.answer_from_indexes(query, detail))
    }

    fn answer_with_machine(
        &self,
        query: &Query,
        detail: ExplanationDetail,
    ) -> Result<(Answer, UsedHypotheses)> {
        self.with_query(query, |machine, query| self.answer_lowered(machine, query, detail))
    }

    #[inline]
    pub(crate) fn answer_lowered(
        &self,
        machine: &mut Machine,
        query: &LoweredQuery,
        detail: ExplanationDetail,
    ) -> Result<(Answer, UsedHypotheses)> {
        Ok(match solver::answer_query(machine, &self.priorities, query, detail) {
            Ok((raw_answer, used)) => (Answer::new(&raw_answer, query, &machine.terms), used),
            Err(cause) => {
                (Answer::Limit(IncompleteReason::new(cause, machine)?), UsedHypotheses::new())
            }
        })
    }

    /// Calls `on_answer` with every distinct binding that has an admitted explanation, in priority order, until it
    /// breaks. Answers that need no hypothesis are found lazily, so there may be infinitely many.
    ///
    /// Returns the reason if the enumeration is incomplete.
    ///
    /// # Errors
    ///
    /// As for [`Theory::ask`].
    pub fn for_each_answer<'q>(
        &self,
        query: impl Into<Query<'q>>,
        mut on_answer: impl FnMut(&Bindings) -> ControlFlow<()>,
    ) -> Result<Option<IncompleteReason>> {
        self.visit_answers(&query.into(), &mut on_answer)
    }

    fn visit_answers(
        &self,
        query: &Query,
        on_answer: &mut dyn FnMut(&Bindings) -> ControlFlow<()>,
    ) -> Result<Option<IncompleteReason>> {
        self.with_query(query, |machine, query| {
            if query.is_denial {
                return Ok(match self.answer_lowered(machine, query, ExplanationDetail::Any)?.0 {
                    Answer::Yes(bindings) => {
                        _ = on_answer(&bindings);
                        None
                    }
                    Answer::Limit(reason) => Some(reason),
                    Answer::No | Answer::Idk => None,
                });
            }
            // Different fresh individuals display identically, so bindings that contain them are deduplicated.
            let mut seen_non_ground = optacc_runtime::Set::default();
            let mut bindings = Bindings::default();
            let result =
                solver::for_each_answer(machine, &self.priorities, query, |machine, values| {
                    bindings.set_values(values, query, &machine.terms);
                    bindings.has_abstention()
                        || bindings.has_free_variable() && !seen_non_ground.insert(bindings.clone())
                        || on_answer(&bindings).is_continue()
                });
            result.err().map(|cause| IncompleteReason::new(cause, machine)).transpose()
        })
    }

    /// Runs `job` with the lowered `query`, on a machine that holds the query's facts.
    #[inline]
    pub(crate) fn with_query<R>(
        &self,
        query: &Query,
        job: impl FnOnce(&mut Machine, &LoweredQuery) -> Result<R>,
    ) -> Result<R> {
        Machine::with_context(
            MachineContext { cancel_flag: query.cancel_flag.as_deref(), ..self.make_context() },
            |machine| {
                let mut lowered = LoweredQuery::default();
                self.load_query(query, machine, &mut lowered)?;
                job(machine, &lowered)
            },
        )
    }

    /// Adds the facts of `query` to `machine`, and checks their consistency.
    #[inline]
    fn load_facts(&self, query: &Query, machine: &mut Machine) -> Result<()> {
        if !query.has_facts() {
            return self.ensure_consistent();
        }
        self.check_query_facts(query.given_facts())?;
        self.overlay_facts(machine, |machine, add| query.for_each_fact(&self.program, machine, add))
            .map(drop)
    }

    fn load_query(
        &self,
        query: &Query,
        machine: &mut Machine,
        lowered: &mut LoweredQuery,
    ) -> Result<()> {
        self.load_facts(query, machine)?;
        query.lower(lowered, machine)
    }

    #[inline]
    fn make_context(&self) -> MachineContext<'_> {
        MachineContext {
            program: &self.program,
            native: self.native,
            pool: &self.data.pool,
            facts: &self.data.facts,
            table_rows: &self.data.table_rows,
            priorities: &self.priorities,
            settle: solver::read_decision,
            functions: self.functions.as_deref(),
            limits: self.limits,
            cancel_flag: None,
            deadline: self.deadline.as_deref(),
            given_hypotheses: &self.data.given_hypotheses,
            is_closed_world_disabled: false,
        }
    }

    /// The names of all hypotheses, in order of declaration.
    pub fn hypotheses(&self) -> Vec<&str> {
        self.get_visible_names(HypothesisId::all(self.program.hypotheses.len()))
    }

    /// The names of the hypotheses that are not disabled, best first.
    pub fn order(&self) -> Vec<&str> {
        self.get_visible_names(self.priorities.order.iter().copied())
    }

    /// Returns the names of `hypotheses`, except hard rules between decisions, which are only implemented as
    /// hypotheses.
    pub(crate) fn get_visible_names(
        &self,
        hypotheses: impl IntoIterator<Item = HypothesisId>,
    ) -> Vec<&str> {
        hypotheses
            .into_iter()
            .filter(|&id| !self.is_hard(id))
            .map(|id| self.get_hypothesis_name(id))
            .collect()
    }

    pub(crate) fn is_hard(&self, hypothesis: HypothesisId) -> bool {
        self.program.hypotheses[hypothesis].is_hard
    }

    /// Sets the order, best first, without recompiling.
    ///
    /// # Errors
    ///
    /// `order` violates a `prefer`, or does not name each enabled hypothesis exactly once.
    pub fn set_order<S: AsRef<str>>(&mut self, order: &[S]) -> Result<()> {
        let order = self.resolve_names(order)?;
        let named_ids: optacc_runtime::Set<_> = order.iter().copied().collect();
        if let Some(&missing) = self
            .priorities
            .order
            .iter()
            .find(|&&hypothesis| !named_ids.contains(&hypothesis) && !self.is_hard(hypothesis))
        {
            let message = format!(
                "the order leaves out `{}`; name every hypothesis that is not disabled",
                self.get_hypothesis_name(missing)
            );
            return Err(Error::new(ErrorKind::Setting, message));
        }
        self.apply_order(order)
    }

    /// Stops these hypotheses, and any learned copies of them, from being assumed. Naming one in [`Theory::set_order`]
    /// restores it.
    ///
    /// # Errors
    ///
    /// `hypotheses` contains an unknown name.
    pub fn disable<S: AsRef<str>>(&mut self, hypotheses: &[S]) -> Result<()> {
        let mut disabled = self.resolve_names(hypotheses)?;
        let copies = self.program.copies.iter().filter(|(original, _)| disabled.contains(original));
        disabled.extend(Vec::from_iter(copies.map(|&(_, copy)| copy)));
        self.apply_order(
            self.priorities
                .order
                .iter()
                .copied()
                .filter(|hypothesis| !disabled.contains(hypothesis))
                .collect(),
        )
    }

    /// Makes `order` the current order. Any hypothesis that it omits is disabled.
    pub(crate) fn apply_order(&mut self, mut order: Vec<HypothesisId>) -> Result<()> {
        order.retain(|&hypothesis| !self.is_hard(hypothesis));
        order.splice(
            ..0,
            HypothesisId::all(self.program.hypotheses.len())
                .filter(|&hypothesis| self.is_hard(hypothesis)),
        );
        self.program.preferences.check_order(&order).map_err(|error| {
            let message = match error {
                OrderError::Repeated(repeated) => {
                    format!(
                        "`{}` is in the order twice; remove one",
                        self.get_hypothesis_name(repeated)
                    )
                }
                OrderError::Inverted { superior, inferior } => {
                    format!(
                        "`prefer` puts `{}` above `{}`; move it before",
                        self.get_hypothesis_name(superior),
                        self.get_hypothesis_name(inferior)
                    )
                }
            };
            Error::new(ErrorKind::Setting, message)
        })?;
        self.priorities = Arc::new(Priorities::new(order, &self.program));
        self.invalidate_procedures();
        Ok(())
    }

    pub(crate) fn get_hypothesis_name(&self, hypothesis: HypothesisId) -> &str {
        &self.program.hypotheses[hypothesis].name
    }

    pub(crate) fn resolve_names<S: AsRef<str>>(&self, names: &[S]) -> Result<Vec<HypothesisId>> {
        let ids_by_name: Map<&str, HypothesisId> =
            HypothesisId::enumerate(&self.program.hypotheses)
                .map(|(id, hypothesis)| (hypothesis.name.as_str(), id))
                .collect();
        let resolve_name = |name: &str| {
            ids_by_name.get(name).copied().ok_or_else(|| {
                let help = find_nearest(name, self.hypotheses())
                    .map_or(String::new(), |suggestion| format!("; write `{suggestion}`"));
                Error::new(ErrorKind::Setting, format!("no hypothesis is named `{name}`{help}"))
            })
        };
        names.iter().map(|name| resolve_name(name.as_ref())).collect()
    }

    /// The semantics that the theory declares.
    pub fn semantics(&self) -> Semantics {
        self.program.semantics
    }

    /// The resource limits of each query.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Sets the resource limits of each query.
    pub fn set_limits(&mut self, limits: Limits) {
        self.limits = limits;
    }

    /// The warnings about the theory and the facts added to it. A macro reports those that it can detect at build time
    /// instead.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }
}

impl fmt::Debug for Theory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Theory")
            .field("semantics", &self.semantics())
            .field("order", &self.order())
            .finish_non_exhaustive()
    }
}
