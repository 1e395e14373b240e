//! The result of one decision about one input.

use std::fmt::{self, Display, Formatter};

use optacc_core::view::TheoryView;
use optacc_core::{Decision, Error, ErrorKind, Query, Result, Theory, Value};
use serde::Serialize;
use std::collections::BTreeSet;

use crate::inner::check_own_decision;

/// What one version decides. It displays as the answer, with the deciding rule in brackets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The answer, if there is one.
    pub value: Option<Value>,
    /// The deciding rule, and then those behind its conditions.
    pub because: Vec<String>,
    /// The error message, if the decision is in doubt, is `required` and has no value, or cannot be computed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip)]
    pub(crate) error_kind: Option<ErrorKind>,
}

/// Whether two answers are equal. Lists are compared as sets, and a single value equals a list of that value.
pub(crate) fn is_same_answer(left: Option<&Value>, right: Option<&Value>) -> bool {
    let to_item_set =
        |value: &Value| BTreeSet::from_iter(value.as_list().unwrap_or_else(|| vec![value.clone()]));
    left == right || left.map(to_item_set) == right.map(to_item_set)
}

impl Outcome {
    /// Creates an outcome from a `value` and the rules behind it.
    pub fn new(value: Option<Value>, because: &[&str]) -> Self {
        Self {
            value,
            because: because.iter().map(|&rule| rule.to_owned()).collect(),
            ..Self::default()
        }
    }

    pub(crate) fn from_decision(decision: &Decision) -> Self {
        Self::new(decision.value().cloned(), decision.because())
    }

    pub(crate) fn from_error(error: &Error) -> Self {
        let message = error.diagnostics().first().map_or_else(
            || error.to_string(),
            |first| format!("{}; {}", first.message, first.help),
        );
        Self { error: Some(message), error_kind: Some(error.kind()), ..Self::default() }
    }

    /// Returns `error` as an outcome if its kind is [`ErrorKind::Undecided`], and otherwise fails with it.
    pub(crate) fn from_undecided(error: Error) -> Result<Self> {
        match error.kind() {
            ErrorKind::Undecided => Ok(Self::from_error(&error)),
            _ => Err(error),
        }
    }

    /// Decides `field` for the subject of `query`.
    pub(crate) fn decide_field(theory: &Theory, field: &str, query: &Query) -> Result<Self> {
        check_own_decision(theory, field)?;
        let (value, because) = TheoryView(theory).decide_field(field, query)?;
        Self::new(value, &because).check_decided(theory, field, query)
    }

    /// Returns this outcome of `query`, or an error outcome if `field` is undecided.
    fn check_decided(self, theory: &Theory, field: &str, query: &Query) -> Result<Self> {
        // A query for an undecided field finds no value, or an empty list.
        if self
            .value
            .as_ref()
            .is_some_and(|value| value.as_list().is_none_or(|items| !items.is_empty()))
        {
            return Ok(self);
        }
        TheoryView(theory).decide_declared(field, query).map(|_| self).or_else(Self::from_undecided)
    }

    /// Whether both have the same answer, or both are errors. The rules and the messages may differ.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        self.error.is_some() == other.error.is_some()
            && is_same_answer(self.value.as_ref(), other.value.as_ref())
    }
}

impl Display for Outcome {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(message) = &self.error {
            let cause = format_cause(message);
            return write!(f, "an error ({cause})");
        }
        self.value.as_ref().map_or_else(|| "no answer".to_owned(), Value::to_string).fmt(f)?;
        self.because.first().map_or(Ok(()), |rule| write!(f, " ({rule})"))
    }
}

/// The first line of an error `message`, without the fix.
pub(crate) fn format_cause(message: &str) -> &str {
    let line = message.lines().next().unwrap_or_default();
    line.rsplit_once("; ").map_or(line, |(cause, _fix)| cause)
}
