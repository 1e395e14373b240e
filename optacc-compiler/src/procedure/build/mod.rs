//! Builds a [`Procedure`] by partially evaluating the plans with the input unknown.
//!
//! Whatever depends only on the theory is evaluated now, and an operation is emitted for the rest. Code is emitted in
//! execution order: each function takes a continuation that emits the code to run wherever its goals hold.

mod analysis;
mod checks;
mod claims;
mod conditionals;
mod decisions;
mod examinations;
mod failures;
mod goals;
mod joins;
mod lists;
mod lookups;
mod notes;
mod outputs;
mod ranges;
mod records;
mod scope;
mod slot_info;
mod stages;
mod tables;
mod tasks;
mod values;

use std::mem::{replace, take};

use super::peephole::Simplifier;
use optacc_runtime::procedure::{
    Block, ColumnId, Condition, Expr, LocalId, Op, Procedure, Store, StoreId,
};
use optacc_runtime::procedure::{SourceId, TraceOp};
use optacc_runtime::{Map, OrderedSet, Type};

use crate::program::{Priorities, Program, Schema, Semantics, SolutionSource};
use crate::term::{Functor, PackedSpan, Term, Terms};
use analysis::TheoryAnalysis;
pub use failures::TIE_HELP;
use scope::TypedExpr;
use stages::StageInstance;

/// The statement that prevents a theory from having a procedure, and the reason.
#[derive(Clone, Copy, Debug)]
pub struct Unsupported {
    pub span: PackedSpan,
    /// What the statement does, as a verb phrase whose subject is the statement.
    pub reason: &'static str,
}

pub struct BuiltProcedure {
    pub procedure: Procedure,
    /// A statement that needs the prover for some inputs. Only a traced procedure finds every such statement.
    pub prover_cause: Option<Unsupported>,
}

/// The facts of a theory, and the means to run its certain rules. The machine implements it.
pub trait FactSource<'p> {
    fn terms(&self) -> &Terms<'p>;

    fn terms_mut(&mut self) -> &mut Terms<'p>;

    fn has_facts(&self, predicate: Functor) -> bool;

    /// Whether a fact gives the atom of a hypothesis.
    fn has_given_hypotheses(&self) -> bool;

    /// The arguments of each solution that matches `pattern`. `None` if there are over `max_count`, or they cannot be enumerated.
    fn collect_solutions(
        &mut self,
        source: SolutionSource,
        pattern: &[Term],
        max_count: usize,
    ) -> Option<Vec<Vec<Term>>>;
}

/// The result of a build step, which fails if procedures do not support the theory.
type BuildResult<T = ()> = Result<T, Unsupported>;

/// Inlining rules can multiply the work, so a build is limited to `BASE_STEPS`, plus `STEPS_PER_GOAL` per goal.
const BASE_STEPS: usize = 50_000;
const STEPS_PER_GOAL: usize = 200;
/// The maximum nesting depth of blocks.
const MAX_NESTING_DEPTH: usize = 64;
/// A traced procedure has this many times the limits of a fast one.
const TRACED_LIMIT_FACTOR: usize = 4;

struct Builder<'b, 'p> {
    source: &'b mut dyn FactSource<'p>,
    program: &'p Program,
    /// The program's schema, or one that describes the columns of a table.
    schema: &'b Schema,
    priorities: &'b Priorities,
    analysis: &'b TheoryAnalysis<'p>,
    /// The record that is being decided.
    input: TypedExpr,
    /// Its `body` is the top-level code emitted so far.
    procedure: Procedure,
    /// The innermost block being emitted.
    ops: Block,
    stage_instances: Vec<StageInstance<'p>>,
    /// The indexes of the stage instances whose rules are being emitted, outermost first.
    active_instances: Vec<usize>,
    shared_values: Map<values::SharedValueKey, Option<TypedExpr>>,
    tables: Map<tables::TableSpec, Option<tables::BuiltTable>>,
    patterns: OrderedSet<Term>,
    /// For each loop variable over a list: that list, and the local that holds the index.
    iterated_lists: Map<LocalId, (Expr, LocalId)>,
    /// The columns of each group of stages, for the records at each path. `None` while they are being emitted.
    saved_instances: Map<(records::RecordPath, usize), Option<records::SavedInstance>>,
    /// For each path, the column with the ordinal of the first value within each value of the enclosing path.
    offset_columns: Map<records::RecordPath, ColumnId>,
    /// The number of reads of a decision as a whole so far.
    settled_read_count: usize,
    discard_local: Option<LocalId>,
    is_traced: bool,
    /// The index in [`Procedure::rules`] of the statement at each span.
    rule_ids: Map<PackedSpan, SourceId>,
    prover_cause: Option<Unsupported>,
    /// The span of the statement being compiled.
    span: PackedSpan,
    remaining_steps: usize,
    depth: usize,
}

/// Builds the procedure for every decision about `record` and the records within it.
pub fn build_procedure<'p>(
    program: &'p Program,
    source: &mut dyn FactSource<'p>,
    priorities: &Priorities,
    schema: &Schema,
    record: &str,
    is_traced: bool,
) -> BuildResult<BuiltProcedure> {
    let analysis = TheoryAnalysis::new(program, schema, source.terms());
    let mut builder = Builder {
        source,
        program,
        schema,
        priorities,
        analysis: &analysis,
        input: TypedExpr { expr: Expr::Input, value_type: Type::Record(record.into()) },
        procedure: Procedure::default(),
        ops: Block::new(),
        stage_instances: Vec::new(),
        active_instances: Vec::new(),
        shared_values: Map::default(),
        tables: Map::default(),
        patterns: OrderedSet::default(),
        iterated_lists: Map::default(),
        saved_instances: Map::default(),
        offset_columns: Map::default(),
        settled_read_count: 0,
        discard_local: None,
        is_traced,
        rule_ids: Map::default(),
        prover_cause: None,
        span: PackedSpan::NONE,
        remaining_steps: BASE_STEPS
            + STEPS_PER_GOAL
                * program.clauses.iter().map(|clause| 1 + clause.conditions.len()).sum::<usize>(),
        depth: 0,
    };
    builder.remaining_steps *= builder.get_limit_factor();
    if program.semantics != Semantics::Coherent {
        return builder.reject("has a semantics other than `coherent`");
    }
    if program.equality_predicate.is_some() {
        return builder.reject("has individuals with no name");
    }
    if builder.source.has_given_hypotheses() {
        return builder.reject("gives a hypothesis as a fact");
    }
    builder.emit_top_level(|builder| builder.emit_range_checks(builder.input.clone()))?;
    builder.emit_outputs(record)?;
    builder.emit_consistency_checks()?;
    if is_traced {
        builder.emit_reports(record, &[])?;
    }
    Simplifier { is_traced, discard_local: builder.discard_local }
        .simplify_procedure(&mut builder.procedure);
    Ok(BuiltProcedure { procedure: builder.procedure, prover_cause: builder.prover_cause })
}

impl Builder<'_, '_> {
    fn reject<T>(&self, reason: &'static str) -> BuildResult<T> {
        Err(Unsupported { span: self.span, reason })
    }

    fn get_limit_factor(&self) -> usize {
        if self.is_traced { TRACED_LIMIT_FACTOR } else { 1 }
    }

    fn charge_steps(&mut self, steps: usize) -> BuildResult {
        self.remaining_steps = self.remaining_steps.saturating_sub(steps);
        if self.remaining_steps == 0 { self.reject("has too many alternatives") } else { Ok(()) }
    }

    fn allocate_local(&mut self) -> LocalId {
        self.procedure.local_count += 1;
        LocalId::new(self.procedure.local_count - 1)
    }

    fn allocate_store(&mut self, value_type: Type, is_multi_valued: bool) -> StoreId {
        self.procedure.stores.push(Store { value_type, is_multi_valued });
        StoreId::new(self.procedure.stores.len() - 1)
    }

    fn emit_require(&mut self, condition: Condition, expected: bool) {
        self.ops.push(Op::Require(condition, expected));
    }

    /// Assigns an expression to a new local, so that it is evaluated once. The code fails here if it has no value.
    fn emit_let(&mut self, TypedExpr { expr, value_type }: TypedExpr) -> TypedExpr {
        let local = self.allocate_local();
        self.ops.push(Op::Let(local, expr));
        TypedExpr { expr: Expr::Local(local), value_type }
    }

    /// The value of `store`, to which no later code writes. The code fails here if it is empty.
    fn emit_stored_value(&mut self, store: StoreId) -> TypedExpr {
        let value = TypedExpr {
            expr: Expr::Stored(store),
            value_type: self.procedure.stores[store].value_type.clone(),
        };
        // In a traced procedure, a term whose value is in a store is a shared one.
        if self.is_traced {
            return self.emit_let(value);
        }
        self.emit_require(Condition::IsSet(store), true);
        value
    }

    /// Emits code that fails if `expr` has no value. All such operations assign one local, which is never read.
    fn emit_require_value(&mut self, expr: Expr) {
        let discard_local = self.discard_local.unwrap_or_else(|| self.allocate_local());
        self.discard_local = Some(discard_local);
        self.ops.push(Op::Let(discard_local, expr));
    }

    /// Runs `emit`, and returns the operations that it emits as a separate block.
    fn capture_block<T>(
        &mut self,
        emit: impl FnOnce(&mut Self) -> BuildResult<T>,
    ) -> BuildResult<(Block, T)> {
        if self.depth >= MAX_NESTING_DEPTH * self.get_limit_factor() {
            return self.reject("is recursive, or nests too deep");
        }
        let (outer_ops, span) = (take(&mut self.ops), self.span);
        self.depth += 1;
        let result = emit(self);
        self.depth -= 1;
        self.span = span;
        let block = replace(&mut self.ops, outer_ops);
        Ok((block, result?))
    }

    /// Like [`Builder::capture_block`], but returns `None` if the block has no effect.
    fn build_block(
        &mut self,
        emit: impl FnOnce(&mut Self) -> BuildResult,
    ) -> BuildResult<Option<Block>> {
        let (block, ()) = self.capture_block(emit)?;
        Ok(has_op(&block, has_effect).then_some(block))
    }

    /// Emits a nested block.
    fn emit_try(&mut self, emit: impl FnOnce(&mut Self) -> BuildResult) -> BuildResult {
        let block = self.build_block(emit)?;
        self.ops.extend(block.map(Op::Try));
        Ok(())
    }

    /// Emits a block that runs before the top-level code that is being emitted.
    fn emit_top_level(&mut self, emit: impl FnOnce(&mut Self) -> BuildResult) -> BuildResult {
        let block = self.build_block(emit)?;
        self.procedure.body.extend(block.map(Op::Try));
        Ok(())
    }
}

fn has_effect(op: &Op) -> bool {
    match op {
        Op::Trace(op) => {
            matches!(**op, TraceOp::Fail(..) | TraceOp::Report(_) | TraceOp::Conclude(..))
        }
        _ => matches!(
            op,
            Op::Insert(..)
                | Op::Set(..)
                | Op::Save(..)
                | Op::Succeed
                | Op::BreakRules
                | Op::Fallback
        ),
    }
}

/// Whether some operation of `block` satisfies `predicate`. Operations within conditions are ignored.
fn has_op(block: &[Op], predicate: fn(&Op) -> bool) -> bool {
    block.iter().any(|op| match op {
        _ if predicate(op) => true,
        Op::Try(block) | Op::For(.., block) | Op::Repeat(_, block) => has_op(block, predicate),
        Op::Trace(op) if let TraceOp::Branch(block) = &**op => has_op(block, predicate),
        Op::Rules(.., rules) => rules.iter().any(|rule| has_op(rule, predicate)),
        _ => false,
    })
}
