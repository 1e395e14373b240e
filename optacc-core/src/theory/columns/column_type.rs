//! The type of one column, and the values that it rejects.

use std::sync::Arc;

use optacc_runtime::{Function, Number, Set, Temporal};

use super::categories::SeenValues;
use super::data_error;
use super::text::{TextConstants, TextForm};
use crate::{Remedy, Result, Value};

/// How the text of a cell is to be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColumnKind {
    /// No rule reads the column.
    #[default]
    Unused,
    /// The rules only copy it or join on it, or they use it both as text and as a number.
    Plain,
    /// The rules compare it with text, or give it to a text built-in.
    Text,
    /// The rules compute with it, or compare it with a number.
    Number,
    /// It is declared `percent`: a number that may be written `51%`.
    Percent,
    /// The rules compare it only with `"true"` or `"false"`.
    Boolean,
    /// The rules treat it as a date.
    Date,
    /// The rules compare it with a timestamp.
    Timestamp,
}

/// How the rules use one sort.
#[derive(Debug, Default)]
pub struct SortUsage {
    pub texts: Set<String>,
    /// A rule has a number constant of this sort.
    pub is_compared_with_number: bool,
    /// A ground fact has a number of this sort.
    pub has_stored_number: bool,
    pub is_numeric_operand: bool,
    pub is_searched: bool,
    pub is_date: bool,
    pub is_compared_with_date: bool,
    pub is_timestamp: bool,
    /// The kinds of the declared fields of this sort.
    pub declared_kinds: Vec<ColumnKind>,
}

/// The type of a column's cells, as inferred from the rules. [`Columns::types`](crate::Columns::types) returns these.
#[derive(Clone, Debug, Default)]
pub struct ColumnType {
    pub(super) kind: ColumnKind,
    pub(super) sort_usage: Arc<SortUsage>,
    pub(super) text_form: TextForm,
    pub(super) constants: Arc<TextConstants>,
    /// The texts that it is tested against after a function such as `lower`.
    pub(super) transformed_constants: Arc<TextConstants>,
    pub(super) seen_values: Option<Arc<SeenValues>>,
    pub(super) rejects_text: bool,
    pub(super) rejects_dates: bool,
    pub(super) rejects_times: bool,
}

impl ColumnType {
    /// The type of a column that no rule reads, whose cells are of this `kind`.
    #[doc(hidden)]
    pub fn from_kind(kind: ColumnKind) -> Self {
        let is_numeric = matches!(kind, ColumnKind::Number | ColumnKind::Percent);
        Self {
            kind,
            rejects_text: is_numeric,
            rejects_dates: is_numeric,
            rejects_times: kind == ColumnKind::Date,
            ..Self::default()
        }
    }

    /// How a cell is to be read.
    #[inline]
    pub fn kind(&self) -> ColumnKind {
        self.kind
    }

    /// Whether `cell` is a text constant of the column's sort. Such a cell is read as text, whatever the kind.
    #[inline]
    pub fn has_text_constant(&self, cell: &str) -> bool {
        !self.sort_usage.texts.is_empty() && self.sort_usage.texts.contains(cell)
    }

    /// Whether the two columns are joined, or one is copied to the other.
    pub(super) fn has_same_sort(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.sort_usage, &other.sort_usage)
    }

    /// Whether a cell may be parsed as a number and also passed to a text built-in, which must then see its source
    /// text.
    pub fn needs_source_text(&self) -> bool {
        self.sort_usage.is_searched && self.kind != ColumnKind::Text
    }

    /// The texts that the column is tested against, or for a label, that the rules conclude.
    #[doc(hidden)]
    pub fn iter_texts(&self) -> impl Iterator<Item = &str> {
        self.constants.iter_texts()
    }

    /// Parses `text` as a number, date or timestamp, if the column is joined with such values and not with this text.
    #[cfg(feature = "serde")]
    pub(crate) fn parse_as_key(&self, text: &str) -> Option<Value> {
        let constants = &*self.constants;
        let is_plain_number = || text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'));
        let value = match constants.has_numbers && is_plain_number() {
            true => super::text::parse_unpadded_number(text),
            false => None,
        };
        value
            .or_else(|| constants.has_temporals.then(|| Self::parse_temporal(text))?)
            .filter(|_| !constants.contains(text))
    }

    /// Parses `text` as a date, or else as a timestamp.
    #[cfg(feature = "serde")]
    pub(crate) fn parse_temporal(text: &str) -> Option<Value> {
        Value::date(text).or_else(|| Value::timestamp(text))
    }

    /// Whether a timestamp is a valid cell.
    #[doc(hidden)]
    pub fn accepts_times(&self) -> bool {
        !self.rejects_times
    }

    /// Whether `value` is a text that the theory was not learned from, in a column whose values the learner recorded.
    #[inline]
    pub(crate) fn is_unseen(&self, value: &Value) -> bool {
        let seen = self.seen_values.as_ref().zip(value.as_str());
        seen.is_some_and(|(seen, text)| !seen.contains(text) && !self.constants.contains(text))
    }

    /// `value`, with any text in the Unicode normalisation form that the theory's texts are compared in.
    #[doc(hidden)]
    pub fn normalise(&self, value: Value) -> Value {
        value.as_str().and_then(|text| self.text_form.convert(text)).map_or(value, Value::from)
    }

    /// Normalises a text `value`, and rejects any value that would make a rule silently fail to apply.
    #[doc(hidden)]
    #[inline]
    pub fn validate(&self, value: &mut Value) -> Result<()> {
        if let Some(converted) = value.as_str().and_then(|text| self.text_form.convert(text)) {
            *value = converted.into();
        }
        match (value.as_str(), value.as_temporal()) {
            (Some(text), _) => self.validate_text(text),
            (_, Some(temporal)) => self.validate_temporal(temporal),
            _ if self.kind == ColumnKind::Text => self.constants.find_by_number(value).map_or(Ok(()), |constant| {
                Err(data_error(format!("{value} is a number, so it does not equal the text {constant:?} in the rules; give the cell as text, or remove the quotes from the rule")))
            }),
            _ => Ok(()),
        }
    }

    #[inline]
    fn validate_text(&self, text: &str) -> Result<()> {
        if self.constants.contains(text) {
            return Ok(());
        }
        let near_miss = self
            .constants
            .describe_near_miss(text)
            .or_else(|| self.transformed_constants.describe_invisible_difference(text))
            .or_else(|| self.seen_values.as_ref()?.describe_near_miss(text));
        // A value that occurred in the training data is distinct from the constant, and not a typo.
        match near_miss.filter(|_| !self.seen_values.as_ref().is_some_and(|seen| seen.contains_exactly(text))) {
            Some(message) => Err(data_error(message)),
            None if !self.rejects_text || self.has_text_constant(text) => Ok(()),
            None if text.ends_with('%') && self.kind != ColumnKind::Percent => {
                Err(data_error(format!(
                    "{text:?} is not a number; to read it as a percentage, declare the field `percent`"
                )))
            }
            None => Err(data_error(format!(
                "{text:?} is not a number, but that column holds numbers; correct the cell, or declare the column's type"
            ))
            .with_remedy(Remedy::MissingValue)),
        }
    }

    fn validate_temporal(&self, temporal: Temporal) -> Result<()> {
        let iso = temporal.to_iso();
        match temporal {
            _ if self.rejects_dates => Err(data_error(format!(
                "{iso} is not a number, but that column holds numbers; correct the cell"
            ))),
            Temporal::Timestamp(..) if self.rejects_times => Err(data_error(format!(
                "{iso} has a time of day, so the rules could mean days or seconds; declare the field `date` or `timestamp` and give it only such values, or convert it with `date(…)` or `timestamp(…)`"
            ))),
            _ => Ok(()),
        }
    }

    /// The value of a `percent` cell, given its `number` and whether that was followed by `%`.
    #[doc(hidden)]
    pub fn convert_percentage(number: Value, has_percent_sign: bool) -> Result<Value> {
        let in_range = |fraction: Number| (Number::from(-1)..=Number::from(1)).contains(&fraction);
        match number.as_number() {
            Some(percentage) if has_percent_sign => Ok(percentage
                .apply_function(Function::Divide, 100.into())
                .map_or(number, Value::from_number)),
            Some(fraction) if !in_range(fraction) => Err(data_error(format!(
                "{number} has no `%`, but its magnitude is above 1; write it as {number}% or as a fraction, or declare the field `decimal`"
            ))),
            _ => Ok(number),
        }
    }
}
