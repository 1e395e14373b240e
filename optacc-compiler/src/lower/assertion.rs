//! A formula that holds, and why.

use optacc_grammar::Span;

use super::formula::Formula;
use crate::program::HypothesisId;
use crate::term::Term;

/// A formula that holds.
pub struct Assertion {
    pub formula: Formula,
    pub kind: AssertionKind,
    pub span: Span,
    /// The compiler-generated variables that hold the values of the fields in a default's claim.
    pub field_variables: Vec<Term>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AssertionKind {
    Fact,
    Default(HypothesisId),
    Constraint,
    /// See the [`ClauseKind`](crate::program::ClauseKind) variant of the same name.
    Naming,
    /// See the [`ClauseKind`](crate::program::ClauseKind) variant of the same name.
    Implication,
}
