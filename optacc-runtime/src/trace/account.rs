//! Accounts: why one field has its value, in terms of the source rules and their comments.

use std::fmt::{self, Display, Formatter};

use super::{Citation, DecisionTrace, PlainValue, RuleTrace, write_heading, write_reads};
use crate::{Error, ErrorKind, OrderedSet, Value, sort_by_key};

/// The unmet condition reported if a rule's conditions hold, but a term in its conclusion has no value.
#[doc(hidden)]
pub const NO_VALUE: &str = "a value for its conclusion";

/// The maximum number of other values that an account lists.
const MAX_LISTED_VALUES: usize = 8;

/// Why a field has its value, and not another. It displays as indented text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Account {
    /// The name of the field.
    pub field: String,
    /// Its value, or each of them if it is a decided list.
    pub values: Vec<Value>,
    /// The rules that concluded the value, followed by those that support their conditions.
    pub because: Vec<RuleAccount>,
    /// For each other value, the rule that came closest to giving it.
    pub others: Vec<RuleAccount>,
    /// There were too many other rules to list, or some could not be examined.
    pub is_abridged: bool,
}

/// The result of evaluating one rule for the subject.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct RuleAccount {
    /// `None` for a fact or a constraint.
    pub name: Option<String>,
    /// The `///` comment above it.
    pub reason: Option<String>,
    /// Its source text and location.
    pub rule: Citation,
    /// The path to the inner record that it fired for, such as `drivers[1]`. `None` for the subject itself.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub subject: Option<String>,
    /// What it concludes. `None` if that is to be computed, and the rule does not apply.
    pub value: Option<Value>,
    /// Its conditions that do not hold, as they are written.
    pub unmet: Vec<String>,
    /// The fields and aggregates that it read, or only those of the unmet conditions if there are any.
    /// `None` is a missing value.
    pub read: Vec<(String, Option<Value>)>,
}

impl Account {
    #[doc(hidden)]
    pub fn new(decision: DecisionTrace) -> Self {
        let DecisionTrace { field, values, fired, mut examined, is_abridged } = decision;
        let is_deciding = |other: &RuleTrace| {
            fired.iter().any(|rule| rule.source == other.source && rule.subject.is_empty())
        };
        examined.retain(|other| {
            other
                .value
                .as_ref()
                .map_or_else(|| !is_deciding(other), |value| !values.contains(value))
        });
        sort_by_key(&mut examined, |other| other.unmet.len());
        let mut listed_values = OrderedSet::default();
        examined.retain(|other| other.value.is_none() || listed_values.insert(other.value.clone()));
        Self {
            field: field.into(),
            values: values.into_vec(),
            because: fired.into_iter().map(RuleAccount::new).collect(),
            is_abridged: is_abridged || examined.len() > MAX_LISTED_VALUES,
            others: examined.into_iter().take(MAX_LISTED_VALUES).map(RuleAccount::new).collect(),
        }
    }

    fn write_others(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for other in &self.others {
            match &other.value {
                Some(value) => write!(f, "\n  not {}: ", PlainValue(value))?,
                None => f.write_str("\n  not another value: ")?,
            }
            other.write_title(f)?;
            match &other.unmet[..] {
                [] => f.write_str(" applies, but another rule overrules it or ties with it")?,
                [condition] if condition == NO_VALUE => write!(f, " needs {NO_VALUE}")?,
                unmet => write!(f, " needs `{}`", unmet.join("` and `"))?,
            }
            write_reads(f, &other.read)?;
        }
        if self.is_abridged { f.write_str("\n  (some other rules are left out)") } else { Ok(()) }
    }
}

impl RuleAccount {
    fn new(RuleTrace { source, subject, value, unmet, read }: RuleTrace) -> Self {
        Self {
            name: source.name.clone(),
            reason: source.reason.clone(),
            rule: source.rule.clone(),
            subject: (!subject.is_empty()).then(|| subject.into()),
            value,
            unmet: unmet.into_iter().map(String::from).collect(),
            read: read.into_iter().map(|read| (read.name.into(), read.value)).collect(),
        }
    }

    fn write_title(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} ({}:{})",
            self.name.as_deref().unwrap_or("a hard rule"),
            self.rule.file,
            self.rule.line
        )?;
        self.subject.iter().try_for_each(|subject| write!(f, " for {subject}"))
    }
}

impl Display for Account {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_heading(f, &self.field, &self.values)?;
        for rule in &self.because {
            f.write_str("\n  by ")?;
            rule.write_title(f)?;
            f.write_str(":")?;
            let text = rule.reason.as_ref().unwrap_or(&rule.rule.text);
            for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
                f.write_str(" ")?;
                f.write_str(line)?;
            }
            write_reads(f, &rule.read)?;
        }
        self.write_others(f)
    }
}

/// The error for a `required` decision that has no value. It ends with the rules that `account` has examined.
#[doc(hidden)]
pub fn make_required_error(
    field: &str,
    abstaining_rule: Option<String>,
    account: Option<Account>,
) -> Error {
    let cause = abstaining_rule
        .map_or("no rule gives it a value".to_owned(), |rule| format!("{rule} concludes `IDK`"));
    let details = fmt::from_fn(|f| account.iter().try_for_each(|account| account.write_others(f)));
    let message = format!(
        "`{field}` is required, but {cause}; correct the input, or add a rule that covers it{details}"
    );
    Error::new(ErrorKind::Undecided, message)
}
