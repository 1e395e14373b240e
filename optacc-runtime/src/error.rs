//! The error type.

use std::fmt;

use crate::diagnostic::Diagnostic;

/// The error of a Rust function.
pub type ForeignError = std::sync::Arc<dyn std::error::Error + Send + Sync>;

/// Why a theory, a query, some facts or a setting was rejected. It displays with the source location and the fix.
///
/// ```
/// let error = optacc::Theory::parse("default flies: Bird(x) => Flies(x)").unwrap_err();
/// assert_eq!(error.kind(), optacc::ErrorKind::Theory);
/// assert_eq!(error.diagnostics()[0].location.line, 1);
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Box<ErrorDetails>);

#[derive(Clone)]
struct ErrorDetails {
    kind: ErrorKind,
    message: String,
    diagnostics: Vec<Diagnostic>,
    source: Option<ForeignError>,
    remedies: Vec<Remedy>,
}

/// An option for reading files that may resolve an [`Error`]. Each front end has its own name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Remedy {
    /// Declare that a column is absent.
    AbsentColumn,
    /// Give the order of day and month.
    DateOrder,
    /// Give the decimal mark.
    DecimalMark,
    /// Give the character encoding.
    Encoding,
    /// Add a string that denotes a missing value.
    MissingValue,
    /// Drop this many rows from the end of the file.
    SkipFooter(usize),
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The theory has an error.
    Theory,
    /// The facts and constraints contradict each other.
    Inconsistent,
    /// The query, or the text of an answer, has an error.
    Query,
    /// The answer depends on a built-in that overflows, divides by zero or gets the wrong type of term, or on a
    /// foreign function that fails.
    BuiltIn,
    /// A fact, a row or a sample cannot be used.
    Data,
    /// An order, or a setting of the learner, is out of range or cannot be satisfied.
    Setting,
    /// A value was requested from a search that reached a limit.
    Limit,
    /// A declared decision is in doubt, because of a tie or a cycle, or is `required` and has no value.
    Undecided,
}

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(ErrorDetails {
            kind,
            message: message.into(),
            diagnostics: Vec::new(),
            source: None,
            remedies: Vec::new(),
        }))
    }

    #[doc(hidden)]
    pub fn with_diagnostics(mut self, diagnostics: Vec<Diagnostic>) -> Self {
        self.0.diagnostics = diagnostics;
        self
    }

    #[doc(hidden)]
    pub fn with_source(mut self, source: Option<ForeignError>) -> Self {
        self.0.source = source;
        self
    }

    /// Adds `context`, which identifies the input that caused the error, to the message.
    #[doc(hidden)]
    pub fn with_context(mut self, context: &str) -> Self {
        let ErrorDetails { message, diagnostics, .. } = &mut *self.0;
        *message = if diagnostics.is_empty() {
            format!("{context}: {message}")
        } else {
            format!("{message}\nnote: at {context}")
        };
        self
    }

    #[doc(hidden)]
    pub fn with_remedy(mut self, remedy: Remedy) -> Self {
        self.0.remedies.push(remedy);
        self
    }

    #[doc(hidden)]
    pub fn remedies(&self) -> &[Remedy] {
        &self.0.remedies
    }

    /// The kind.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Each diagnostic with its source location, if the error is about source text.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0.diagnostics
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// Includes the displayed message, because `main` and `unwrap` print this format.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}\n{self}", self.kind())
    }
}

impl std::error::Error for Error {
    /// The error of a foreign function.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

/// Errors are equal if their kinds and messages are equal.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.0.kind, &self.0.message) == (other.0.kind, &other.0.message)
    }
}

impl Eq for Error {}
