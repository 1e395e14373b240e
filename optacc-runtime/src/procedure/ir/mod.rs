//! The intermediate representation of a procedure: every decision about one record, as plain imperative code.
//!
//! A record has two procedures. The *fast* one *falls back* at an evaluation error, a tie or a contradiction: it
//! returns no result. The *traced* one has the same code with recording added, and reports those itself.

mod tracing;

use std::cmp::Ordering;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::datum::{Datum, DatumRef, ScalarKind};
use super::functions::{LazyPattern, Signature};
use super::lookup::{Buckets, KeyFunction};
use crate::text::TextIndex;
use crate::trace::RuleSource;
use crate::{RuleIndex, Test, Type, id};
pub use tracing::{FiringSource, Note, NoteValue, Report, Site, SourceId, Template, TraceOp};

id! {
    /// A local variable. It is assigned once, and is in scope for the rest of its block.
    LocalId
}

id! {
    /// A mutable variable that holds one value or a set of values.
    StoreId
}

id! {
    /// A value that is computed lazily, at most once per input.
    SharedId
}

id! {
    /// The values that one store had for each of the records at some path in the input, in the order of the input.
    /// A record's index there is its *ordinal*.
    ColumnId
}

id! {
    /// An index into [`Procedure::tables`].
    TableId
}

id! {
    /// An index into [`Procedure::patterns`].
    PatternId
}

/// The code for one record, and the items that it refers to by index.
#[derive(Debug, Default, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Procedure {
    pub body: Block,
    /// One for each decided field of the record.
    pub outputs: Vec<Output<StoreId>>,
    pub stores: Vec<Store>,
    /// The declaration of the store that each column is saved from.
    pub columns: Vec<Store>,
    pub inner_outputs: Vec<InnerOutput>,
    /// The number of inner outputs, at any depth.
    pub inner_output_count: usize,
    pub shared_values: Vec<SharedValue>,
    pub tables: Vec<ConstantTable>,
    pub patterns: Vec<LazyPattern>,
    pub local_count: usize,
    /// The rules that a traced procedure records.
    pub rules: Vec<Arc<RuleSource>>,
}

/// One decision, and the store or the column with its final values.
#[derive(Debug, Serialize, Deserialize)]
pub struct Output<S> {
    pub name: SmolStr,
    /// The type of the decision, or of its items.
    pub item_type: Type,
    pub is_required: bool,
    /// `None` if no rule gives it a value.
    pub source: Option<S>,
    /// It has a value if a rule has concluded `IDK`.
    pub abstention: Option<S>,
}

/// The decisions about the records that one input field holds.
#[derive(Debug, Serialize, Deserialize)]
pub struct InnerOutput {
    /// Its index among all the inner outputs of the procedure.
    pub index: usize,
    pub field: FieldPosition,
    /// The number of lists around each record.
    pub list_depth: usize,
    pub outputs: Vec<Output<ColumnId>>,
    pub inner: Vec<InnerOutput>,
}

/// Operations that run in sequence until one *fails*. Either way, execution continues after the block.
pub type Block = Vec<Op>;

/// One step of a [`Block`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Op {
    /// Assigns a local. Like any operation that contains an expression, it fails if the expression has no value.
    Let(LocalId, Expr),
    /// Fails unless the condition evaluates to the given `bool`.
    Require(Condition, bool),
    /// Runs a nested block.
    Try(Block),
    /// Runs the block for each row of the source, with the locals bound to its values.
    For(Vec<LocalId>, LoopSource, Block),
    /// Like [`Op::For`], but fails if the block fails for some row. Only a fast procedure has it.
    ForAll(Vec<LocalId>, LoopSource, Block),
    /// Runs, in order, each rule that no index filters out.
    Rules(Vec<FieldIndex>, Vec<TextFieldIndex>, Vec<Block>),
    /// Exits the innermost [`Op::Rules`].
    BreakRules,
    /// Makes the innermost [`Condition::Any`] true.
    Succeed,
    /// Initializes a store as empty. It is in scope for the rest of the block.
    InitStore(StoreId),
    /// Replaces the value of a single-valued store.
    Set(StoreId, Expr),
    /// Adds a value to a store, unless it is already present.
    Insert(StoreId, Expr, Provenance),
    /// Puts the values of a store in ascending order.
    Sort(StoreId),
    /// Appends the values of a store to a column.
    Save(ColumnId, StoreId),
    /// Initializes a store with the values that were saved for this ordinal.
    Restore(StoreId, ColumnId, Expr),
    /// Runs the block until it adds no value to the stores.
    Repeat(Vec<StoreId>, Block),
    /// Aborts the procedure with no result.
    Fallback,
    /// An operation that only a traced procedure has.
    Trace(Box<TraceOp>),
}

/// What a loop iterates over.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum LoopSource {
    /// The items of a list, each with its index.
    Items(Expr),
    /// The values of a multi-valued store.
    Values(StoreId),
    /// The rows of a table that have these keys.
    Rows(TableId, Vec<Expr>),
}

/// The rule and the earlier decisions that produced an inserted value.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Provenance {
    /// The index of the hypothesis. `None` for a hard rule.
    pub hypothesis: Option<u32>,
    /// The values that the rule read from other decisions.
    pub reads: Vec<(StoreId, Expr)>,
    /// Set in a traced procedure, if a statement makes the claim.
    pub source: Option<Box<FiringSource>>,
}

/// A Boolean expression. The operands of one condition have the same [`ScalarKind`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Condition {
    /// `!=` or an ordering.
    Compare(Test, [Expr; 2]),
    /// An integer is between these two, inclusive.
    InRange(Expr, i64, i64),
    /// Two items of one list have the same address.
    SameItem([Expr; 2]),
    /// The value is among the constants.
    OneOf(Expr, Vec<Datum<'static>>),
    /// `contains`, `starts_with` or `ends_with`.
    Search(Test, [Expr; 2]),
    /// The pattern is found in the text.
    Matches(PatternId, Expr),
    /// The store has some value.
    IsSet(StoreId),
    /// The store has this value.
    Contains(StoreId, Expr),
    /// A single-valued store is empty or has this value.
    IsEmptyOrEquals(StoreId, Expr),
    /// The block reaches an [`Op::Succeed`].
    Any(Block),
}

/// An expression. Its value may be missing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Expr {
    /// A number or a text.
    Constant(Datum<'static>),
    /// The record that is being decided.
    Input,
    /// What an [`Op::Let`] or an [`Op::For`] bound.
    Local(LocalId),
    /// A field of a record. It has no value if it is missing.
    Field(Box<Expr>, FieldPosition),
    /// The value of a single-valued store. It is missing if the store is empty.
    Stored(StoreId),
    /// A shared value. It is missing if its block fails.
    Shared(SharedId),
    /// The number of items in a list.
    Length(Box<Expr>),
    /// An integer as a decimal.
    ToDecimal(Box<Expr>),
    /// A decimal as an integer. Falls back if it has a fractional part.
    ToInteger(Box<Expr>),
    /// The text of a choice constant, given its index.
    ChoiceToText(Box<Expr>, Arc<[SmolStr]>),
    /// The index of the choice constant that a text names. Falls back on any other text.
    TextToChoice(Box<Expr>, Arc<[SmolStr]>),
    /// `number`. It has no value if the text is not a number.
    ParseNumber(Box<Expr>),
    /// A built-in function. Falls back on an evaluation error.
    Apply(Signature, Box<[Expr; 2]>),
    /// `extract`, given the text and the template. It has no value if the pattern is not found.
    Extract(PatternId, Box<[Expr; 2]>),
}

/// Identifies an input field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FieldPosition {
    /// The index among all the input fields of the schema.
    pub schema_index: usize,
    /// The index among the fields of its record.
    pub record_index: usize,
}

/// The declaration of a store.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Store {
    /// The type of each value.
    pub value_type: Type,
    /// Whether it may hold several values, which are kept in insertion order.
    pub is_multi_valued: bool,
}

/// The definition of a shared value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SharedValue {
    /// It reads only the input, and earlier shared values.
    pub block: Block,
    /// The result, if the block runs to its end.
    pub value: Expr,
    /// The type of the result.
    pub value_type: Type,
}

/// A sorted table of constants.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConstantTable {
    /// The kinds of the key columns, followed by those of the other columns.
    pub kinds: Vec<ScalarKind>,
    /// The number of key columns.
    pub key_count: usize,
    /// The last key is the lower end of a range. A lookup then gives the last row whose end is not above that key.
    pub has_range: bool,
    /// Sorted by key.
    pub rows: Vec<Vec<Datum<'static>>>,
}

impl Op {
    /// The blocks directly within it, other than the examinations of a report.
    pub fn blocks_mut(&mut self) -> &mut [Block] {
        match self {
            Self::Rules(.., rules) => rules,
            Self::Try(block)
            | Self::For(.., block)
            | Self::ForAll(.., block)
            | Self::Repeat(_, block)
            | Self::Require(Condition::Any(block), _) => std::slice::from_mut(block),
            Self::Trace(op) => match &mut **op {
                TraceOp::Branch(block) => std::slice::from_mut(block),
                _ => &mut [],
            },
            _ => &mut [],
        }
    }
}

impl ConstantTable {
    /// Compares the key columns of `row` with `keys`.
    #[inline]
    pub fn compare_keys<'k>(
        row: &'k [Datum],
        keys: impl Iterator<Item = DatumRef<'k>>,
    ) -> Ordering {
        let mut orderings =
            row.iter().filter_map(Datum::to_ref).zip(keys).map(|(cell, key)| cell.compare(key));
        orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
    }
}

impl Expr {
    /// The direct subexpressions.
    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Field(inner, _)
            | Self::Length(inner)
            | Self::ToDecimal(inner)
            | Self::ToInteger(inner)
            | Self::ParseNumber(inner)
            | Self::ChoiceToText(inner, _)
            | Self::TextToChoice(inner, _) => std::slice::from_ref(inner),
            Self::Apply(_, pair) | Self::Extract(_, pair) => &pair[..],
            Self::Constant(_)
            | Self::Input
            | Self::Local(_)
            | Self::Stored(_)
            | Self::Shared(_) => &[],
        }
    }

    /// Whether `predicate` holds for this expression and all its subexpressions.
    pub fn all_subexpressions(&self, predicate: &dyn Fn(&Self) -> bool) -> bool {
        predicate(self)
            && self.operands().iter().all(|operand| operand.all_subexpressions(predicate))
    }

    /// Whether its value depends only on the input, and so is the same anywhere in the procedure.
    pub fn is_invariant(&self) -> bool {
        self.all_subexpressions(&|subexpression| {
            !matches!(subexpression, Self::Local(_) | Self::Stored(_))
        })
    }

    pub fn from_integer(value: i64) -> Self {
        Self::Constant(Datum::Integer(value))
    }
}

pub const MAX_FIELD_INDEXES: usize = 32;

/// Maps the value of one expression to the set of rules that it might satisfy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FieldIndex {
    pub value: Expr,
    pub key_function: KeyFunction,
    pub buckets: Buckets,
    /// Its last bucket is that of a missing value.
    pub rules: RuleIndex,
}

/// A rule index on one text expression. If the text is missing, it filters out no rule.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TextFieldIndex {
    pub value: Expr,
    pub index: TextIndex,
}

impl TextFieldIndex {
    /// Serializes the index for `PackedTextIndex::new`.
    #[inline]
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_allocvec(&self.index).expect("every sequence in the index has a known length")
    }
}
