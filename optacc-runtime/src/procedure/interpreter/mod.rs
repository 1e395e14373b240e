//! The interpreter of procedures.
//!
//! An evaluation error ends a fast run. In a traced run it makes a value *unknown* instead: a test of that value passes
//! for now, and a store that is written under such a test becomes unknown. So an error is reported only if a decision
//! depends on it.

mod expressions;
mod recorder;
mod results;
mod rules;
mod stores;
mod tentative;
mod traces;

use std::cell::Cell;
use std::mem::replace;

use crate::procedure::{Expr, ScalarKind};
use bumpalo::collections::Vec as ArenaVec;
use smallvec::SmallVec;
use std::cmp::Ordering;

use super::datum::{Datum, DatumRef};
use super::functions::Arena;
use super::ir::{Block, ConstantTable, LocalId, LoopSource, Op, Procedure, StoreId};
use crate::Map;
use recorder::Recorder;
pub use recorder::{Examined, Failure};
pub use results::{OutputMap, Results};
pub use stores::StoreEntry;
use stores::{Firing, Slot};

/// Why a block did not run to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
// Word-sized, so that a `Result` containing it is copied in whole words.
#[repr(u64)]
enum Exit {
    Failed,
    Succeeded,
    BreakRules,
    /// An operation read an unknown value, or had an evaluation error.
    Unknown,
    Aborted,
}

#[derive(Clone, Copy, Debug)]
pub struct RunLimits {
    pub steps: u64,
    /// In bytes.
    pub memory: usize,
}

/// A shared value, which may be missing. The outer `None` means that it has not been computed.
type CachedValue<'a> = Option<Option<DatumRef<'a>>>;

/// The state of one run.
pub struct Runner<'a, const IS_TRACED: bool> {
    procedure: &'a Procedure,
    input: DatumRef<'a>,
    arena: &'a Arena,
    /// `None` is an unknown value.
    locals: &'a mut [Option<DatumRef<'a>>],
    stores: &'a mut [Slot<'a>],
    /// The entries of each store that has had more than one.
    lists: ArenaVec<'a, ArenaVec<'a, StoreEntry<'a>>>,
    /// For each column, the store that was saved for each record.
    columns: &'a mut [ArenaVec<'a, Slot<'a>>],
    /// Shared values, by page. Pages are allocated on demand, since a long list of rules leaves most unused.
    shared_pages: &'a mut [&'a mut [CachedValue<'a>]],
    /// The index of each value in its list, for the values that are not searched linearly.
    value_indexes: Option<Box<Map<(u32, DatumRef<'a>), usize>>>,
    firings: ArenaVec<'a, Firing<'a>>,
    records_firings: bool,
    remaining_steps: u64,
    /// Unused in a fast run.
    recorder: Recorder<'a>,
}

pub type FastRunner<'a> = Runner<'a, false>;
pub type TracedRunner<'a> = Runner<'a, true>;

/// The step cost of one loop iteration, which approximates the prover's cost.
const ITERATION_STEPS: usize = 8;
/// The number of shared values per page.
const PAGE_SIZE: usize = 16;
/// The maximum size of the arena that a thread caches for its next run.
const MAX_CACHED_ARENA_BYTES: usize = 1 << 20;

#[inline]
fn with_arena<R>(limits: RunLimits, job: impl FnOnce(&Arena) -> R) -> R {
    thread_local!(static CACHED_ARENA: Cell<Arena> = Cell::default());
    let mut arena = CACHED_ARENA.try_with(Cell::take).unwrap_or_default();
    arena.set_memory_limit(limits.memory);
    let result = job(&arena);
    if arena.memory().allocated_bytes() <= MAX_CACHED_ARENA_BYTES {
        arena.reset();
        _ = CACHED_ARENA.try_with(|cache| cache.set(arena));
    }
    result
}

impl Procedure {
    /// Runs a fast procedure on `input`, and passes the results to `read`. `None` if it falls back or exceeds `limits`.
    /// [`Runner::for_each_hypothesis`] needs `records_firings`.
    #[inline]
    pub fn run_fast<R>(
        &self,
        input: &Datum,
        limits: RunLimits,
        records_firings: bool,
        read: impl FnOnce(&FastRunner) -> Option<R>,
    ) -> Option<R> {
        with_arena(limits, |arena| {
            let mut runner = Runner::new(self, input, arena, limits);
            runner.records_firings = records_firings;
            if runner.run_to_end() { read(&runner) } else { None }
        })
    }

    /// Runs a traced procedure on `input`, and passes the results to `read`.
    #[inline]
    pub fn run_traced<R>(
        &self,
        input: &Datum,
        limits: RunLimits,
        examined: Examined,
        read: impl FnOnce(&TracedRunner) -> R,
    ) -> Result<R, Failure> {
        with_arena(limits, |arena| {
            let mut runner = Runner::new(self, input, arena, limits);
            runner.run_recorded(examined).map(|()| read(&runner))
        })
    }
}

impl FastRunner<'_> {
    // Not generic, so that the interpreter is compiled once, in this crate.
    #[inline(never)]
    fn run_to_end(&mut self) -> bool {
        self.run_block(&self.procedure.body).is_ok()
    }
}

impl<'a, const IS_TRACED: bool> Runner<'a, IS_TRACED> {
    pub fn procedure(&self) -> &'a Procedure {
        self.procedure
    }

    #[inline]
    fn new(
        procedure: &'a Procedure,
        input: &'a Datum,
        arena: &'a Arena,
        limits: RunLimits,
    ) -> Self {
        let memory = arena.memory();
        Self {
            procedure,
            input: input.to_ref().unwrap_or(DatumRef::Group(&[])),
            arena,
            locals: memory.alloc_slice_fill_copy(procedure.local_count, None),
            stores: memory.alloc_slice_fill_with(procedure.stores.len(), |_| Slot::Empty),
            lists: ArenaVec::new_in(memory),
            columns: memory
                .alloc_slice_fill_with(procedure.columns.len(), |_| ArenaVec::new_in(memory)),
            shared_pages: memory
                .alloc_slice_fill_default(procedure.shared_values.len().div_ceil(PAGE_SIZE)),
            value_indexes: None,
            firings: ArenaVec::new_in(memory),
            records_firings: true,
            remaining_steps: limits.steps,
            recorder: Recorder::new(memory, if IS_TRACED { procedure.stores.len() } else { 0 }),
        }
    }

    /// Runs a block whose failure does not stop what follows it.
    #[inline(always)]
    fn try_block(&mut self, block: &'a Block) -> Result<(), Exit> {
        let outer = self.recorder.pending;
        let result = self.run_block(block);
        if IS_TRACED {
            self.recorder.pending = outer;
        }
        match result {
            Err(Exit::Failed) => Ok(()),
            result => result,
        }
    }

    fn run_block(&mut self, body: &'a Block) -> Result<(), Exit> {
        for op in body {
            match self.run_op(op) {
                Ok(()) => {}
                Err(Exit::Unknown) if IS_TRACED => self.continue_with_unknown(op)?,
                exit => return exit,
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn run_op(&mut self, op: &'a Op) -> Result<(), Exit> {
        match op {
            Op::Let(local, expr) => self.locals[*local] = Some(self.evaluate_expr(expr)?),
            Op::Require(condition, expected) => {
                if self.evaluate_condition(condition)? != *expected {
                    return Err(Exit::Failed);
                }
            }
            Op::Try(block) => self.try_block(block)?,
            Op::For(locals, source, block) => self.run_loop(locals, source, block, false)?,
            Op::ForAll(locals, source, block) => self.run_loop(locals, source, block, true)?,
            Op::Rules(field_indexes, text_indexes, rules) => {
                let outer_depth =
                    replace(&mut self.recorder.rules_depth, self.recorder.pending.depth);
                let result = self.run_rules(field_indexes, text_indexes, rules);
                self.recorder.rules_depth = outer_depth;
                result.or_else(|exit| if exit == Exit::BreakRules { Ok(()) } else { Err(exit) })?;
            }
            Op::BreakRules if self.is_pending_since(self.recorder.rules_depth) => {
                return Err(Exit::Failed);
            }
            Op::BreakRules => return Err(Exit::BreakRules),
            Op::Succeed if self.is_pending_since(self.recorder.search_depth) => {
                self.recorder.search_error = Some(self.recorder.pending.error);
                return Err(Exit::Failed);
            }
            Op::Succeed => return Err(Exit::Succeeded),
            Op::InitStore(store) => self.init_store(*store, Slot::Empty),
            Op::Set(store, expr) => self.set_value(*store, expr)?,
            Op::Insert(store, expr, provenance) => self.insert_value(*store, expr, provenance)?,
            Op::Sort(store) => self.sort_store(*store),
            Op::Save(column, store) => self.columns[*column].push(self.stores[*store]),
            Op::Restore(store, column, ordinal) => {
                let ordinal = self.evaluate_integer(ordinal)?;
                self.init_store(
                    *store,
                    *self.columns[*column].get(ordinal as usize).ok_or(Exit::Aborted)?,
                );
            }
            Op::Repeat(stores, block) => self.repeat_block(stores, block)?,
            Op::Trace(op) if IS_TRACED => self.run_trace_op(op)?,
            Op::Fallback | Op::Trace(_) => return Err(Exit::Aborted),
        }
        Ok(())
    }

    /// Whether more than `depth` of the operations that led here had an unknown result.
    #[inline(always)]
    fn is_pending_since(&self, depth: u32) -> bool {
        IS_TRACED && self.recorder.pending.depth > depth
    }

    /// Completes `op`, which has read an unknown value.
    #[cold]
    fn continue_with_unknown(&mut self, op: &'a Op) -> Result<(), Exit> {
        self.recorder.pending.depth += 1;
        match op {
            Op::Let(local, _) => self.locals[*local] = None,
            Op::For(locals, _, block) => {
                locals.iter().for_each(|&local| self.locals[local] = None);
                let result = self.try_block(block);
                self.recorder.pending.depth -= 1;
                return result;
            }
            Op::Insert(store, ..)
                if !self.procedure.stores[*store].is_multi_valued
                    && matches!(self.stores[*store], Slot::One(_)) => {}
            Op::Set(store, _) | Op::Insert(store, ..) | Op::Restore(store, ..) => {
                self.stores[*store] = Slot::Unknown(self.recorder.pending.error);
                self.recorder.tentative_stores.discard(*store);
            }
            _ => {}
        }
        Ok(())
    }

    #[inline(never)]
    fn repeat_block(&mut self, stores: &[StoreId], block: &'a Block) -> Result<(), Exit> {
        let measure = |runner: &Self| {
            let get_size = |&store: &StoreId| {
                runner
                    .get_known_entries(store)
                    .map_or(u32::MAX as u64, |entries| entries.len() as u64)
            };
            stores.iter().map(get_size).sum::<u64>()
        };
        loop {
            let previous_size = measure(self);
            self.try_block(block)?;
            if measure(self) == previous_size {
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn run_iteration(&mut self, block: &'a Block, is_required: bool) -> Result<(), Exit> {
        self.charge_steps(ITERATION_STEPS)?;
        if !IS_TRACED && is_required { self.run_block(block) } else { self.try_block(block) }
    }

    /// If each iteration `is_required`, the loop fails when one does.
    #[inline(never)]
    fn run_loop(
        &mut self,
        locals: &[LocalId],
        source: &'a LoopSource,
        block: &'a Block,
        is_required: bool,
    ) -> Result<(), Exit> {
        match source {
            LoopSource::Items(list) => {
                for (member, index) in self.evaluate_expr(list)?.members().iter().zip(0..) {
                    self.locals[locals[0]] = member.to_ref();
                    self.locals[locals[1]] = Some(DatumRef::Integer(index));
                    self.run_iteration(block, is_required)?;
                }
            }
            LoopSource::Values(store) => {
                for index in 0..self.read_entries(*store)?.len() {
                    self.locals[locals[0]] =
                        self.get_entries(*store).get(index).map(|entry| entry.item);
                    self.run_iteration(block, is_required)?;
                }
            }
            LoopSource::Rows(table, key_exprs) => {
                for row in self.find_rows(&self.procedure.tables[*table], key_exprs)? {
                    locals
                        .iter()
                        .zip(&row[key_exprs.len()..])
                        .for_each(|(&local, cell)| self.locals[local] = cell.to_ref());
                    self.run_iteration(block, is_required)?;
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn find_rows(
        &mut self,
        table: &'a ConstantTable,
        key_exprs: &'a [Expr],
    ) -> Result<&'a [Vec<Datum<'static>>], Exit> {
        if let [key] = key_exprs
            && matches!(table.kinds[0], ScalarKind::Integer | ScalarKind::Date)
        {
            let key = self.evaluate_integer(key)?;
            let compare = |row: &[Datum]| match row[0] {
                Datum::Integer(cell) => cell.cmp(&key),
                _ => Ordering::Less,
            };
            return Ok(search_rows(table, compare, |_| true));
        }
        let mut keys = SmallVec::<[DatumRef; 4]>::new();
        for key in key_exprs {
            keys.push(self.evaluate_operand(key)?);
        }
        let compare = |row: &[Datum], keys: &[DatumRef]| {
            ConstantTable::compare_keys(row, keys.iter().copied())
        };
        Ok(search_rows(
            table,
            |row| compare(row, &keys),
            |row| compare(row, &keys[..keys.len() - 1]).is_eq(),
        ))
    }

    #[inline(always)]
    fn charge_steps(&mut self, steps: usize) -> Result<(), Exit> {
        self.remaining_steps =
            self.remaining_steps.checked_sub(steps as u64).ok_or(Exit::Aborted)?;
        Ok(())
    }
}

/// The rows that `compare` finds equal to the keys. With a range, it is the last row that is not above them, if that
/// `has_equal_prefix`: the keys before the range.
#[inline(always)]
fn search_rows(
    table: &ConstantTable,
    compare: impl Fn(&[Datum]) -> Ordering,
    has_equal_prefix: impl Fn(&[Datum]) -> bool,
) -> &[Vec<Datum<'static>>] {
    let end = table.rows.partition_point(|row| compare(row).is_le());
    let candidates = table.rows[..end].iter().rev();
    let count = match table.has_range {
        true => candidates.take(1).filter(|row| has_equal_prefix(row)).count(),
        false => candidates.take_while(|row| compare(row).is_eq()).count(),
    };
    &table.rows[end - count..end]
}
