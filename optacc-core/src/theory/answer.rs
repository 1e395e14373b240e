//! The public types for answers.

use std::fmt;
use std::str::FromStr;

use optacc_compiler::lower::answer::lower_answer_terms;
use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::term::{Goal, Term, Terms};
use optacc_grammar::{Sources, SpannedDiagnostic, make_error, parse_answer};
use optacc_runtime::{ABSTENTION, DiagnosticCode, Value};
use smallvec::SmallVec;
use smol_str::SmolStr;

use crate::solver::{RawAnswer, Uncertainty};
use crate::vm::{Limit, Machine};
use crate::{Error, ErrorKind, Result};

/// The answer to a query. It prints, and parses, as `Yes[?c = G]`, `No`, `IDK` or `IDK (limit)`.
///
/// ```
/// let theory = optacc::Theory::parse("default flies: Bird(x) => Flies(x); fact Bird(Polly);")?;
/// assert_eq!(theory.ask("Flies(?x)")?.get("x"), Some(&"Polly".into()));
/// assert_eq!(theory.ask("Flies(Rex)")?, optacc::Answer::Idk);
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Answer {
    /// The query holds, with these values for its variables.
    Yes(Bindings),
    /// The query is false for every binding.
    No,
    /// Neither the query nor its negation has an explanation.
    Idk,
    /// The search ended before it determined the answer.
    Limit(IncompleteReason),
}

/// The reason that a search did not determine its result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IncompleteReason {
    /// It reached one of the [`Limits`](crate::Limits).
    LimitReached(Limit),
    /// A proof is complete except for this built-in, whose arguments are unbound.
    Undecided(String),
    /// A variable would have to range over every number, or every text.
    InfiniteDomain,
    /// The answer was parsed from text, which gives no reason.
    Unspecified,
}

/// The values of a query's variables, in order of first appearance.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bindings(SmallVec<[(SmolStr, Value); 1]>);

impl Answer {
    /// `Yes[]`
    pub fn yes() -> Self {
        Self::Yes(Bindings::default())
    }

    /// Whether this is a `Yes`.
    pub fn is_yes(&self) -> bool {
        matches!(self, Self::Yes(_))
    }

    /// The value of a variable, named with or without its `?`, if this is a `Yes`.
    pub fn get(&self, variable: &str) -> Option<&Value> {
        if let Self::Yes(bindings) = self { bindings.get(variable) } else { None }
    }

    /// The value, if this is a `Yes` with just one variable.
    pub fn value(&self) -> Option<&Value> {
        match self {
            Self::Yes(Bindings(pairs)) if pairs.len() == 1 => Some(&pairs[0].1),
            _ => None,
        }
    }

    /// A short name, for tables: the only value without quotes, or `Yes`, `No` or `IDK`, or else the displayed answer.
    /// The text `"IDK"` keeps its quotes.
    pub fn label(&self) -> String {
        match (self, self.value()) {
            (_, Some(value)) => value
                .as_str()
                .filter(|&text| text != ABSTENTION)
                .map_or_else(|| value.to_string(), str::to_owned),
            (Self::Yes(bindings), _) if bindings.0.is_empty() => "Yes".to_owned(),
            (Self::Limit(_), _) => "IDK".to_owned(),
            _ => self.to_string(),
        }
    }

    /// Whether both are `No`, or both give each variable the same value.
    pub fn agrees_with(&self, other: &Answer) -> bool {
        match (self, other) {
            (Self::Yes(bindings), Self::Yes(other)) => {
                bindings.0.len() == other.0.len()
                    && bindings.0.iter().all(|pair| other.0.contains(pair))
            }
            _ => matches!((self, other), (Self::No, Self::No)),
        }
    }

    /// Whether this is `Yes` or `No`.
    pub fn is_categorical(&self) -> bool {
        matches!(self, Self::Yes(_) | Self::No)
    }

    #[inline(always)]
    pub(super) fn from_binding(variable: &str, value: Value) -> Self {
        Self::from_bindings(Bindings(SmallVec::from_buf([(variable.into(), value)])))
    }

    #[inline]
    pub(crate) fn from_values(values: &[Term], query: &LoweredQuery, terms: &Terms) -> Self {
        let mut bindings = Bindings::default();
        bindings.set_values(values, query, terms);
        Self::from_bindings(bindings)
    }

    #[inline(always)]
    fn from_bindings(bindings: Bindings) -> Self {
        if bindings.has_abstention() { Self::Idk } else { Self::Yes(bindings) }
    }

    #[inline]
    pub(crate) fn new(raw_answer: &RawAnswer, query: &LoweredQuery, terms: &Terms) -> Self {
        match raw_answer {
            RawAnswer::Yes(_) if query.is_denial => Self::No,
            RawAnswer::No if query.is_denial => Self::yes(),
            RawAnswer::Yes(values) => Self::from_values(values, query, terms),
            RawAnswer::No => Self::No,
            RawAnswer::Idk => Self::Idk,
        }
    }
}

impl IncompleteReason {
    /// Returns an error if `cause` is an evaluation error in a built-in.
    #[cold]
    pub(crate) fn new(cause: Uncertainty, machine: &mut Machine) -> Result<Self> {
        match cause {
            Uncertainty::Limit(limit) => Ok(Self::LimitReached(limit)),
            Uncertainty::BoundReached => Ok(Self::LimitReached(Limit::Steps)),
            Uncertainty::NotEnumerable => Ok(Self::InfiniteDomain),
            Uncertainty::Undecided(goal) => Ok(Self::Undecided(machine.terms.format_goal(goal))),
            Uncertainty::Doubt(atom) => Ok(Self::Undecided(machine.terms.format_goal(atom))),
            Uncertainty::EvaluationError(goal) => {
                let (description, help) = machine
                    .find_evaluation_error(goal)
                    .map_or(("has no value", ""), |error| error.get_message_and_fix());
                let (Goal::Test(_, call, _, packed_span)
                | Goal::Compute(_, call, _, _, packed_span)) = machine.terms.decode_goal(goal)
                else {
                    return Ok(Self::Undecided(machine.terms.format_goal(goal)));
                };
                let failure = machine.get_foreign_error(call);
                let detail =
                    failure.as_ref().map_or(String::new(), |failure| format!(": {failure}"));
                let message =
                    format!("`{}` {description}{detail}", machine.terms.format_goal(goal));
                let error = match packed_span.to_span() {
                    Some(span) => make_error(
                        ErrorKind::BuiltIn,
                        &[SpannedDiagnostic::error(
                            DiagnosticCode::Evaluation,
                            span,
                            message,
                            help,
                        )],
                        &machine.program.sources,
                    ),
                    None => {
                        Error::new(ErrorKind::BuiltIn, format!("in the query, {message}; {help}"))
                    }
                };
                Err(error.with_source(failure))
            }
        }
    }
}

impl Bindings {
    /// Binds the variables of `query` to `values`. Any existing names must be those of `query`.
    #[inline]
    pub(super) fn set_values(&mut self, values: &[Term], query: &LoweredQuery, terms: &Terms) {
        for (index, ((name, _), &value)) in query.outputs.iter().zip(values).enumerate() {
            match self.0.get_mut(index) {
                Some(pair) => pair.1 = terms.to_value(value),
                None => self.0.push((name.clone(), terms.to_value(value))),
            }
        }
        if self.has_free_variable() {
            let values =
                terms.to_answer_values(&Vec::from_iter(values.iter().copied().take(self.0.len())));
            self.0.iter_mut().zip(values).for_each(|(pair, value)| pair.1 = value);
        }
    }

    #[inline]
    pub(super) fn has_free_variable(&self) -> bool {
        self.0.iter().any(|(_, value)| value.has_free_variable())
    }

    /// Whether a variable is bound to a bare `IDK`, which makes the whole answer `IDK`.
    #[inline]
    pub(super) fn has_abstention(&self) -> bool {
        self.iter().any(|(_, value)| value.is_abstention())
    }

    /// The value of a variable, named with or without its `?`.
    pub fn get(&self, variable: &str) -> Option<&Value> {
        self.iter()
            .find(|(name, _)| *name == variable.trim_start_matches('?'))
            .map(|(_, value)| value)
    }

    /// Each variable's name, without its `?`, and its value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }
}

impl<S: AsRef<str>, V: Into<Value>> FromIterator<(S, V)> for Bindings {
    fn from_iter<I: IntoIterator<Item = (S, V)>>(pairs: I) -> Self {
        Self(
            pairs
                .into_iter()
                .map(|(name, value)| (name.as_ref().trim_start_matches('?').into(), value.into()))
                .collect(),
        )
    }
}

impl<S: AsRef<str>, V: Into<Value>, const N: usize> From<[(S, V); N]> for Answer {
    /// The `Yes` that gives each variable its value.
    fn from(pairs: [(S, V); N]) -> Self {
        Self::Yes(pairs.into_iter().collect())
    }
}

impl From<bool> for Answer {
    /// `Yes[]` or `No`.
    fn from(holds: bool) -> Self {
        if holds { Self::yes() } else { Self::No }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Yes(bindings) if f.width().is_none() => bindings.fmt(f),
            Self::Yes(bindings) => f.pad(&bindings.to_string()),
            Self::No => f.pad("No"),
            Self::Idk => f.pad("IDK"),
            Self::Limit(_) => f.pad("IDK (limit)"),
        }
    }
}

/// Displays as the `Yes` that has these bindings.
impl fmt::Display for Bindings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "Yes[?";
        for (name, value) in self.iter() {
            f.write_str(std::mem::replace(&mut separator, ", ?"))?;
            f.write_str(name)?;
            f.write_str(" = ")?;
            value.fmt(f)?;
        }
        f.write_str(if self.0.is_empty() { "Yes[]" } else { "]" })
    }
}

impl fmt::Display for IncompleteReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LimitReached(limit) => limit.fmt(f),
            Self::Undecided(goal) => write!(f, "`{goal}` cannot be tested, because some of its arguments never get a value"),
            Self::InfiniteDomain => {
                f.write_str("a variable has no value, and the search cannot try every number or text; add a condition that gives it one")
            }
            Self::Unspecified => f.write_str("no reason is given"),
        }
    }
}

/// Serialises as `{"reply": "Yes", "bindings": {"c": "G"}, "limit": null, "text": "Yes[?c = G]"}`.
/// `reply` is `Yes`, `No` or `IDK`, and `limit` is the reason that a search was incomplete.
#[cfg(feature = "serde")]
impl serde::Serialize for Answer {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let (keyword, bindings, limit) = match self {
            Self::Yes(bindings) => ("Yes", bindings, None),
            Self::No => ("No", &Bindings::default(), None),
            Self::Idk => ("IDK", &Bindings::default(), None),
            Self::Limit(reason) => ("IDK", &Bindings::default(), Some(reason)),
        };
        let mut answer = serializer.serialize_struct("Answer", 4)?;
        answer.serialize_field("reply", keyword)?;
        answer.serialize_field("bindings", bindings)?;
        answer.serialize_field("limit", &limit)?;
        answer.serialize_field("text", &self.to_string())?;
        answer.end()
    }
}

/// Deserialises from the serialised object, or from its `text` alone.
#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for Answer {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(serde::Deserialize)]
        #[serde(
            untagged,
            expecting = "an answer such as `Yes[?c = G]`, or an object with one as its `text`"
        )]
        enum SerializedAnswer {
            Text(String),
            Object { text: String },
        }
        let (SerializedAnswer::Text(text) | SerializedAnswer::Object { text }) =
            SerializedAnswer::deserialize(deserializer)?;
        text.parse().map_err(serde::de::Error::custom)
    }
}

/// Serialises as a map from names to values.
#[cfg(feature = "serde")]
impl serde::Serialize for Bindings {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// Serialises as its displayed text.
#[cfg(feature = "serde")]
impl serde::Serialize for IncompleteReason {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl FromStr for Answer {
    type Err = Error;

    /// The keywords are case-insensitive.
    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let parsed = parse_answer(text)?;
            let is_keyword = |keyword: &str| parsed.word.text.eq_ignore_ascii_case(keyword);
            match (
                parsed.remark.as_ref().map(|annotation| annotation.text.as_str()),
                &parsed.bindings[..],
            ) {
                (None, bindings) if is_keyword("Yes") => {
                    let values = lower_answer_terms(&Vec::from_iter(
                        bindings.iter().map(|(_, value)| value),
                    ))?;
                    let bindings = Bindings(
                        bindings.iter().map(|(name, _)| name.text.clone()).zip(values).collect(),
                    );
                    Ok(Self::from_bindings(bindings))
                }
                (None, []) if is_keyword("No") => Ok(Self::No),
                (None, []) if is_keyword("IDK") => Ok(Self::Idk),
                (Some("limit"), []) if is_keyword("IDK") => {
                    Ok(Self::Limit(IncompleteReason::Unspecified))
                }
                _ => Err(SpannedDiagnostic::error(
                    DiagnosticCode::InvalidQuery,
                    parsed.word.span,
                    "this is not a valid answer",
                    "write `Yes`, `Yes[?x = A]` or `No`",
                )),
            }
        };
        parse().map_err(|diagnostic| {
            make_error(ErrorKind::Query, &[diagnostic], &Sources::from_verbatim_text("reply", text))
        })
    }
}
