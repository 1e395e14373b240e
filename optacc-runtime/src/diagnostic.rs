//! Errors and warnings about source text, with their locations resolved.

use std::fmt;

/// An error or a warning in a theory or a query. It displays as rustc's do, with the source quoted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Whether it stops the theory from loading.
    pub severity: Severity,
    /// The kind of problem.
    pub code: DiagnosticCode,
    /// The cause.
    pub message: String,
    /// How to correct it.
    pub help: String,
    /// The start of the offending text.
    pub location: SourceLocation,
    /// The position just after the offending text.
    pub end: SourceLocation,
    /// An edit that a tool can apply to correct it.
    pub fix: Option<Fix>,
    #[doc(hidden)]
    pub rendered: String,
}

/// Whether a [`Diagnostic`] stops a theory from loading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The input is rejected.
    Error,
    /// The input has a meaning, though probably not the one intended.
    Warning,
}

/// A position in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLocation {
    /// The name of the file.
    pub file: String,
    /// The line, counted from 1.
    pub line: usize,
    /// The character within the line, counted from 1.
    pub column: usize,
}

/// A replacement for the text from `start` up to `end`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    /// The first character to replace.
    pub start: SourceLocation,
    /// The position after the last character to replace. It equals `start` for an insertion.
    pub end: SourceLocation,
    /// The new text.
    pub replacement: String,
}

macro_rules! diagnostic_codes {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// The kind of a [`Diagnostic`]. It displays as a name, such as `unknown-field`, which stays the same when the message is reworded.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DiagnosticCode {
            $($(#[$doc])* $variant,)*
        }

        impl fmt::Display for DiagnosticCode {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str([$($name),*][*self as usize])
            }
        }
    };
}

diagnostic_codes! {
    /// The text does not match the grammar.
    Syntax "syntax",
    /// A number, a string, a date, a pattern or a template is malformed or out of range.
    InvalidLiteral "invalid-literal",
    /// A limit on nesting, arity or size is exceeded.
    SizeLimit "size-limit",
    /// A term is written where a formula belongs, or the reverse.
    MisplacedExpression "misplaced-expression",
    /// A word is neither a variable nor a constant, or is probably meant as the other.
    AmbiguousWord "ambiguous-word",
    /// A number or an arithmetic expression is probably meant as a code, a date or a count of days.
    AmbiguousNumber "ambiguous-number",
    /// Nothing gives a variable a value.
    UnboundVariable "unbound-variable",
    /// A variable is used only once, or only inside a negation.
    SingletonVariable "singleton-variable",
    /// No hypothesis has this name.
    UnknownHypothesis "unknown-hypothesis",
    /// An `order` omits a hypothesis that is not disabled.
    IncompleteOrder "incomplete-order",
    /// No type or semantics has this name.
    UnknownName "unknown-name",
    /// No field or column has this name.
    UnknownField "unknown-field",
    /// No built-in or foreign function has this name and arity.
    UnknownFunction "unknown-function",
    /// A predicate is undefined, or is probably a typo for another.
    UnknownPredicate "unknown-predicate",
    /// A constant is not in its choice, or is probably a typo for another.
    UnknownChoice "unknown-choice",
    /// One name is given to two things.
    DuplicateName "duplicate-name",
    /// A declaration, such as a `record`, a `table` or a `function`, is invalid.
    InvalidDeclaration "invalid-declaration",
    /// A row of a table has a cell of the wrong type, or the same key as another row.
    InvalidRow "invalid-row",
    /// A derived struct needs the prover, and the feature `engine` is off.
    NeedsProver "needs-prover",
    /// A decision depends on itself.
    DecisionCycle "decision-cycle",
    /// A `hyp` or a `default` is malformed.
    InvalidHypothesis "invalid-hypothesis",
    /// A rule concludes something that it may not, such as an input field.
    InvalidConclusion "invalid-conclusion",
    /// A `prefer`, `order` or `disable` is cyclic or contradictory.
    InvalidPriority "invalid-priority",
    /// A query or an answer has a form that is not supported.
    InvalidQuery "invalid-query",
    /// A comprehension or an aggregate cannot be evaluated, or would count rows wrongly.
    InvalidAggregate "invalid-aggregate",
    /// A test comment, or a comment that the learner wrote, is malformed.
    InvalidComment "invalid-comment",
    /// A term has the wrong type.
    TypeMismatch "type-mismatch",
    /// A built-in overflows, divides by zero or gets the wrong kind of term, or a foreign function fails.
    Evaluation "evaluation",
    /// A predicate must be closed, or cannot be.
    NotClosed "not-closed",
    /// A condition can never hold.
    ImpossibleCondition "impossible-condition",
    /// A rule is always overruled, or is ranked differently from how it reads.
    IneffectiveRule "ineffective-rule",
    /// Two conclusions conflict, or are probably meant to and do not.
    ConflictingConclusions "conflicting-conclusions",
    /// The facts and constraints are inconsistent, or could not be shown consistent.
    Inconsistent "inconsistent",
    /// A file to learn from has a statement that the learner did not write.
    AuthoredStatement "authored-statement",
    /// A learned file no longer matches the theory.
    StaleLearnedFile "stale-learned-file",
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rendered)
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
