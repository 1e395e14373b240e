//! The range of values that an input may have.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Number, Scalar, Temporal, Value};

/// `low..high` or `low..=high`, over numbers, dates or timestamps. An end that is `None` is unbounded.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "StoredRange", into = "StoredRange")]
#[allow(missing_docs)]
pub struct ValueRange {
    pub low: Option<Value>,
    pub high: Option<Value>,
    pub includes_high: bool,
}

impl ValueRange {
    /// `value` must be of the same kind as the ends.
    pub fn contains(&self, value: &Value) -> bool {
        self.low.as_ref().is_none_or(|low| low <= value)
            && self
                .high
                .as_ref()
                .is_none_or(|high| value < high || self.includes_high && value == high)
    }

    /// Whether its ends are reversed, or are equal and excluded.
    pub fn is_empty(&self) -> bool {
        self.low.as_ref().is_some_and(|low| !self.contains(low))
    }

    /// The error message, with a fix, if `value` is outside the range.
    pub fn find_range_error(&self, value: &Value) -> Option<String> {
        (!self.contains(value)).then(|| format!("{value} {}", self.describe_violation()))
    }

    /// The part of that message that follows the value.
    pub fn describe_violation(&self) -> String {
        format!("is not in `{self}`; correct it, or widen the range")
    }
}

/// Uses the language's syntax.
impl fmt::Display for ValueRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.low.iter().try_for_each(|low| low.fmt(f))?;
        f.write_str(if self.includes_high { "..=" } else { ".." })?;
        self.high.iter().try_for_each(|high| high.fmt(f))
    }
}

#[derive(Serialize, Deserialize)]
struct StoredRange([Option<StoredEnd>; 2], bool);

#[derive(Serialize, Deserialize)]
enum StoredEnd {
    Number([u64; 2]),
    Temporal([u64; 3]),
}

impl From<ValueRange> for StoredRange {
    fn from(range: ValueRange) -> Self {
        let to_bits = |end: Option<Value>| match end?.as_scalar()? {
            Scalar::Number(number) => Some(StoredEnd::Number(number.to_bits())),
            Scalar::Temporal(temporal) => Some(StoredEnd::Temporal(temporal.to_bits())),
            Scalar::Text(_) => None,
        };
        Self([range.low, range.high].map(to_bits), range.includes_high)
    }
}

impl From<StoredRange> for ValueRange {
    fn from(StoredRange(ends, includes_high): StoredRange) -> Self {
        let [low, high] = ends.map(|end| match end? {
            StoredEnd::Number(bits) => Some(Value::from_number(Number::from_bits(bits))),
            StoredEnd::Temporal(bits) => Temporal::from_bits(bits).map(Value::from_temporal),
        });
        Self { low, high, includes_high }
    }
}
