//! The result of lowering the statements of a theory.

use optacc_grammar::Span;
use optacc_runtime::{OrderedMap, OrderedSet};
use smol_str::SmolStr;

use super::assertion::Assertion;
use super::source_rule::SourceRule;
use super::uses::SymbolUses;
use crate::hir::{Schema, Semantics};
use crate::program::Hypothesis;
use crate::term::{Functor, Term};

#[derive(Default)]
pub struct LoweredStatements {
    pub assertions: Vec<Assertion>,
    pub hypotheses: Vec<Hypothesis>,
    /// The span of each hypothesis name. Includes hypotheses with errors, to prevent cascading diagnostics.
    pub names: OrderedMap<SmolStr, Span>,
    pub closed: OrderedSet<Functor>,
    pub foreign: Vec<Functor>,
    pub semantics: Semantics,
    pub schema: Schema,
    pub uses: SymbolUses,
    /// The assertions that are not ground facts, before clausification.
    pub rules: Vec<SourceRule>,
    /// The number of each comprehension with a `_` in a positive atom, and the span of the `_`.
    pub deduplicated_lists: Vec<(Term, Span)>,
}
