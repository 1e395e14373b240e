//! Traces: every decision about one input, with the rules that fired and the values that they read.

mod account;
mod customer;

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use smol_str::SmolStr;

use crate::{Set, Value};
pub use account::{Account, NO_VALUE, RuleAccount, make_required_error};
pub use customer::{CustomerAccount, Reason, make_unknown_field_error};

/// Every decision about one input, from the evaluation that made it. It displays as indented text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(Serialize))]
pub struct Trace {
    decisions: Vec<DecisionTrace>,
}

/// One decision in a [`Trace`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(Serialize))]
pub struct DecisionTrace {
    field: SmolStr,
    values: SmallVec<[Value; 1]>,
    #[doc(hidden)]
    pub fired: Vec<RuleTrace>,
    #[doc(hidden)]
    pub examined: Vec<RuleTrace>,
    #[doc(hidden)]
    pub is_abridged: bool,
}

/// One application of a rule, or one attempt to apply it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(Serialize))]
pub struct RuleTrace {
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub(crate) source: Arc<RuleSource>,
    #[doc(hidden)]
    pub subject: SmolStr,
    #[doc(hidden)]
    pub value: Option<Value>,
    #[doc(hidden)]
    pub unmet: Vec<SmolStr>,
    #[doc(hidden)]
    pub read: Vec<Read>,
}

/// A value that a rule read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(Serialize))]
pub struct Read {
    #[doc(hidden)]
    pub name: SmolStr,
    #[doc(hidden)]
    pub kind: ReadKind,
    #[doc(hidden)]
    pub value: Option<Value>,
}

/// What the name of a [`Read`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReadKind {
    /// The path to an input or a decision, such as `drivers[1].age`.
    Field,
    /// The source text of an aggregate, or of another term that may have no value.
    Term,
    /// A row of a table, such as `Band(17, 24, 1.8)`, which is followed by the column in a lookup. A lookup that finds
    /// no row has its keys instead, as in `Band[12].factor`.
    Row,
}

/// What a trace says of a rule, whatever the input.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(hidden)]
pub struct RuleSource {
    pub name: Option<String>,
    pub reason: Option<String>,
    pub rule: Citation,
}

/// A statement of the theory, and its source location.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Citation {
    /// The statement, or the one formula of a `fact` that has several.
    pub text: String,
    /// The file.
    pub file: String,
    /// The line on which it starts.
    pub line: usize,
}

impl Trace {
    #[doc(hidden)]
    pub fn new(decisions: Vec<DecisionTrace>) -> Self {
        Self { decisions }
    }

    /// The decisions about the inner records, and then those about the input itself.
    pub fn decisions(&self) -> &[DecisionTrace] {
        &self.decisions
    }

    /// The decision at the path `field`, such as `premium` or `drivers[1].status`.
    pub fn get(&self, field: &str) -> Option<&DecisionTrace> {
        self.decisions.iter().find(|decision| decision.field == field)
    }
}

impl DecisionTrace {
    #[doc(hidden)]
    #[inline]
    pub fn new(field: SmolStr, values: impl Iterator<Item = Value>) -> Self {
        let mut decision = Self {
            field,
            values: SmallVec::new(),
            fired: Vec::new(),
            examined: Vec::new(),
            is_abridged: false,
        };
        values.for_each(|value| decision.values.push(value));
        decision
    }

    /// The path to the decision from the input.
    pub fn field(&self) -> &str {
        &self.field
    }

    /// Its value, or each of them if it is a decided list.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// The rules that gave the values, followed by any that they depend on and that decide no declared field.
    pub fn fired(&self) -> &[RuleTrace] {
        &self.fired
    }

    /// If it has no value, each rule that could have given it one, best first.
    pub fn examined(&self) -> &[RuleTrace] {
        &self.examined
    }

    /// Whether there were too many rules to examine, or some could not be examined.
    pub fn is_abridged(&self) -> bool {
        self.is_abridged
    }
}

impl RuleTrace {
    #[doc(hidden)]
    #[inline]
    pub fn new(source: Arc<RuleSource>) -> Self {
        Self {
            source,
            subject: SmolStr::default(),
            value: None,
            unmet: Vec::new(),
            read: Vec::new(),
        }
    }

    /// Keeps the first of each set of equal reads.
    #[doc(hidden)]
    pub fn deduplicate_reads(&mut self) {
        const LINEAR_SEARCH_LIMIT: usize = 32;
        if self.read.len() > LINEAR_SEARCH_LIMIT {
            let mut seen = Set::default();
            return self.read.retain(|read| seen.insert(read.clone()));
        }
        for index in (1..self.read.len()).rev() {
            if self.read[..index].contains(&self.read[index]) {
                self.read.remove(index);
            }
        }
    }

    /// `None` for a fact or a constraint.
    pub fn name(&self) -> Option<&str> {
        self.source.name.as_deref()
    }

    /// The `///` comment above the rule.
    pub fn reason(&self) -> Option<&str> {
        self.source.reason.as_deref()
    }

    /// The rule's source text and location.
    pub fn citation(&self) -> &Citation {
        &self.source.rule
    }

    /// What it concludes. `None` if that is to be computed, and the rule does not apply.
    pub fn value(&self) -> Option<&Value> {
        self.value.as_ref()
    }

    /// Its conditions that do not hold, as they are written.
    pub fn unmet(&self) -> impl ExactSizeIterator<Item = &str> {
        self.unmet.iter().map(SmolStr::as_str)
    }

    /// The values that it read, or only those behind the unmet conditions if there are any.
    pub fn read(&self) -> &[Read] {
        &self.read
    }
}

impl Read {
    /// What was read.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the name is.
    pub fn kind(&self) -> ReadKind {
        self.kind
    }

    /// `None` if it is missing.
    pub fn value(&self) -> Option<&Value> {
        self.value.as_ref()
    }
}

impl Citation {
    #[doc(hidden)]
    pub fn new(text: String, file: String, line: usize) -> Self {
        Self { text, file, line }
    }
}

/// The statement on one line, then its source location.
impl Display for Citation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "`{}` ({}:{})",
            Vec::from_iter(self.text.lines().map(str::trim)).join(" "),
            self.file,
            self.line
        )
    }
}

/// Its name or else its text, then its source location.
impl Display for RuleSource {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "`{name}` ({}:{})", self.rule.file, self.rule.line),
            None => self.rule.fmt(f),
        }
    }
}

impl Display for Trace {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, decision) in self.decisions.iter().enumerate() {
            write!(f, "{}{decision}", if index == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }
}

impl Display for DecisionTrace {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Account::new(self.clone()).fmt(f)
    }
}

/// Displays alphabetic text without quotes, and a date or a timestamp in ISO 8601.
struct PlainValue<'v>(&'v Value);

impl Display for PlainValue<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0.as_str() {
            Some(word) if !word.is_empty() && word.chars().all(char::is_alphabetic) => {
                f.write_str(word)
            }
            _ if let Some(text) = self.0.as_iso() => f.write_str(&text),
            _ => self.0.fmt(f),
        }
    }
}

fn write_heading(f: &mut Formatter<'_>, field: &str, values: &[Value]) -> fmt::Result {
    write!(f, "{field}{}", if values.is_empty() { " has no value" } else { "" })?;
    values.iter().enumerate().try_for_each(|(index, value)| {
        write!(f, " {} {}", if index == 0 { "is" } else { "and" }, PlainValue(value))
    })
}

fn write_reads(f: &mut Formatter<'_>, reads: &[(String, Option<Value>)]) -> fmt::Result {
    for (name, value) in reads {
        ["\n    ", name, " is "].into_iter().try_for_each(|text| f.write_str(text))?;
        match value {
            Some(value) => PlainValue(value).fmt(f)?,
            None => f.write_str("missing")?,
        }
    }
    Ok(())
}
