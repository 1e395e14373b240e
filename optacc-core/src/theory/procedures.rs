//! Builds the procedure for each record lazily, and caches it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use crate::{DiagnosticCode, Error, ErrorKind, Result};
use optacc_compiler::procedure::{BuiltProcedure, FactSource, Unsupported, build_procedure};
use optacc_compiler::program::{Schema, SolutionSource};
use optacc_compiler::term::{Functor, Term, Terms};
use optacc_grammar::{Span, SpannedDiagnostic, make_error};
use optacc_runtime::Type;
use optacc_runtime::procedure::{
    Datum, Examined, Failure, FastRunner, OutputMap, Procedure, RunLimits, Site, TracedRunner,
};

use super::{Columns, Theory};

use crate::solver::decision::FactBase;
use crate::vm::{Limits, Machine, MachineContext};

/// The cached procedures, which are valid for one order and one set of facts.
#[derive(Default)]
pub(super) struct ProcedureCache {
    by_record: OnceLock<Vec<RecordProcedures>>,
    /// For the first `MAX_TABLES` column layouts whose rows are queried.
    pub by_columns: OnceLock<Box<[OnceLock<TableEntry>; MAX_TABLES]>>,
    /// For the first `MAX_INTERFACES` derived structs that are decided.
    pub by_interface: OnceLock<Box<[OnceLock<InterfaceEntry>; MAX_INTERFACES]>>,
    /// The number of inputs that the prover has decided while no procedure was built.
    proved_input_count: AtomicUsize,
}

/// Building a procedure for this many ground facts, or rules, takes about as long as proving one input.
const FACTS_PER_INPUT: usize = 256;
const RULES_PER_INPUT: usize = 64;

const MAX_TABLES: usize = 32;
const MAX_INTERFACES: usize = 8;

/// The fast procedure of one record, and the traced one.
#[derive(Default)]
pub(super) struct RecordProcedures([OnceLock<Result<Procedure, Unsupported>>; 2]);

/// An address that identifies a derived struct, and the result of checking the theory for it.
type InterfaceEntry = (usize, Result<OutputMap>);

/// The cache entry for one column layout.
pub(super) struct TableEntry {
    pub columns: Columns,
    pub proved_row_count: AtomicUsize,
    pub record: OnceLock<Option<RowRecord>>,
}

/// The record whose fields are the columns of a table, and whose only decision is the label.
pub(super) struct RowRecord {
    pub schema: Schema,
    /// The index and the type of each column that is a field.
    pub fields: Vec<(usize, Type)>,
    pub procedures: RecordProcedures,
}

/// One record of a schema, with the cache of its procedures.
#[derive(Clone, Copy)]
pub(super) struct CachedRecord<'t> {
    pub schema: &'t Schema,
    pub index: usize,
    pub procedures: &'t RecordProcedures,
}

impl Theory {
    /// Must be called whenever the order or the facts change.
    pub(crate) fn invalidate_procedures(&mut self) {
        match Arc::get_mut(&mut self.procedures) {
            Some(cache) => *cache = ProcedureCache::default(),
            None => self.procedures = Arc::default(),
        }
    }

    #[inline]
    pub(super) fn get_cached_record(&self, index: usize) -> CachedRecord<'_> {
        let schema = &self.program.schema;
        let by_record = self
            .procedures
            .by_record
            .get_or_init(|| schema.records.iter().map(|_| RecordProcedures::default()).collect());
        CachedRecord { schema, index, procedures: &by_record[index] }
    }

    /// Returns a procedure for `record`, building it if necessary.
    #[inline]
    pub(super) fn get_procedure<'t>(
        &self,
        record: CachedRecord<'t>,
        is_traced: bool,
    ) -> Result<&'t Procedure, Unsupported> {
        let build = || {
            self.build_procedure(record.schema, record.index, is_traced)
                .map(|built| built.procedure)
        };
        record.procedures.0[usize::from(is_traced)]
            .get_or_init(build)
            .as_ref()
            .map_err(|unsupported| *unsupported)
    }

    #[cold]
    pub(super) fn build_procedure(
        &self,
        schema: &Schema,
        record_index: usize,
        is_traced: bool,
    ) -> Result<BuiltProcedure, Unsupported> {
        let context =
            MachineContext { limits: Limits::default(), deadline: None, ..self.make_context() };
        let build = |machine: &mut Machine| {
            build_procedure(
                machine.program,
                machine,
                &self.priorities,
                schema,
                &schema.records[record_index],
                is_traced,
            )
        };
        optacc_runtime::with_stack(optacc_runtime::Nesting::Deep, || {
            Machine::with_context(context, build)
        })
    }

    /// Whether enough inputs have been decided to amortise building the fast procedure of `record`. A program that
    /// changes a large theory between inputs therefore does not rebuild it for each.
    #[inline]
    pub(super) fn is_amortised(&self, record: CachedRecord) -> bool {
        record.procedures.0[0].get().is_some()
            || self.procedures.proved_input_count.fetch_add(1, Ordering::Relaxed)
                >= self.estimate_build_cost()
    }

    /// Runs the fast procedure of `record`. `None` if it has none, or that falls back.
    #[inline]
    pub(super) fn run_fast<R>(
        &self,
        record: CachedRecord,
        input: &Datum,
        records_firings: bool,
        read: impl FnOnce(&FastRunner) -> Option<R>,
    ) -> Option<R> {
        self.consistency
            .get()
            .map_or_else(|| self.ensure_consistent().is_ok(), Result::is_ok)
            .then_some(())?;
        self.get_procedure(record, false).ok()?.run_fast(
            input,
            self.get_run_limits(),
            records_firings,
            read,
        )
    }

    /// Runs the traced procedure of `record`. `None` if the input needs the prover, which also explains a contradiction.
    #[inline]
    pub(super) fn run_traced<R>(
        &self,
        record: CachedRecord,
        input: &Datum,
        examined: Examined,
        read: impl FnOnce(&TracedRunner) -> Result<R>,
    ) -> Option<Result<R>> {
        self.ensure_consistent().ok()?;
        let result = self.get_procedure(record, true).ok()?.run_traced(
            input,
            self.get_run_limits(),
            examined,
            read,
        );
        result.map_or_else(|failure| self.convert_failure(failure).map(Err), Some)
    }

    #[cold]
    fn convert_failure(&self, failure: Failure) -> Option<Error> {
        match failure {
            Failure::Evaluation { site: Some(Site { span: [start, end], .. }), message, help } => {
                let diagnostic = SpannedDiagnostic::error(
                    DiagnosticCode::Evaluation,
                    Span { start, end },
                    message,
                    help,
                );
                Some(make_error(ErrorKind::BuiltIn, &[diagnostic], &self.program.sources))
            }
            Failure::Error(error) if error.kind() != ErrorKind::Inconsistent => Some(error),
            _ => None,
        }
    }

    #[inline]
    fn get_run_limits(&self) -> RunLimits {
        RunLimits { steps: self.limits.steps, memory: self.limits.memory }
    }

    /// The number of inputs that the prover could decide while a procedure is built.
    pub(crate) fn estimate_build_cost(&self) -> usize {
        self.data.facts.row_count() / FACTS_PER_INPUT
            + self.program.hypotheses.len() / RULES_PER_INPUT
    }
}

impl<'p> FactSource<'p> for Machine<'p> {
    fn terms(&self) -> &Terms<'p> {
        &self.terms
    }

    fn terms_mut(&mut self) -> &mut Terms<'p> {
        &mut self.terms
    }

    fn has_facts(&self, predicate: Functor) -> bool {
        self.ground_facts()[0].get_relation(predicate).is_some()
    }

    fn has_given_hypotheses(&self) -> bool {
        !self.given_hypotheses().is_empty()
    }

    fn collect_solutions(
        &mut self,
        source: SolutionSource,
        pattern: &[Term],
        max_count: usize,
    ) -> Option<Vec<Vec<Term>>> {
        let mut rows = Vec::new();
        let result = self.for_each_solution(source, pattern, |row| {
            rows.push(row.to_vec());
            rows.len() <= max_count
        });
        (result.is_ok() && rows.len() <= max_count).then_some(rows)
    }
}
