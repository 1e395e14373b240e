//! The built-in operations on numbers, texts and dates, shared by the compiler and the machine.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::temporal::count_years;
use crate::{EvaluationError, Function, Number, Temporal, fold_text};

#[derive(Clone, Debug, PartialEq)]
pub enum Scalar<'a> {
    Number(Number),
    Text(Cow<'a, str>),
    Temporal(Temporal),
}

impl<'a> Scalar<'a> {
    #[inline]
    pub fn to_number(&self) -> Result<Number, EvaluationError> {
        if let Self::Number(number) = *self { Ok(number) } else { Err(EvaluationError::NotANumber) }
    }

    fn to_integer(&self) -> Result<i64, EvaluationError> {
        self.to_number()?.as_integer().ok_or(EvaluationError::NotAnInteger)
    }

    #[inline]
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Formats a number as it displays, and a date or a timestamp in ISO 8601.
    #[inline]
    pub fn into_text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => number.to_string().into(),
            Self::Temporal(temporal) => temporal.to_iso().into(),
        }
    }

    /// Text is parsed as a date or a timestamp.
    fn to_temporal(&self) -> Result<Temporal, EvaluationError> {
        match self {
            Self::Temporal(temporal) => Some(*temporal),
            Self::Text(text) => {
                Temporal::parse_date(text).or_else(|| Temporal::parse_timestamp(text))
            }
            Self::Number(_) => None,
        }
        .ok_or(EvaluationError::NotADate)
    }

    /// Texts are ordered by code point.
    #[inline]
    pub fn compare(&self, other: &Self) -> Result<Ordering, EvaluationError> {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => Ok(a.cmp(b)),
            (Self::Text(a), Self::Text(b)) => Ok(a.cmp(b)),
            (Self::Temporal(a), Self::Temporal(b)) if a.is_same_kind(*b) => Ok(a.cmp(b)),
            _ => Err(EvaluationError::TypeMismatch),
        }
    }

    /// Computes `function(self, other)`. A unary function ignores `other`.
    pub fn apply_function(self, function: Function, other: Self) -> Result<Self, EvaluationError> {
        let make_text = |text: String| Self::Text(text.into());
        let make_integer = |integer: i16| Self::Number(i64::from(integer).into());
        Ok(match (function, self, other) {
            (Function::Add, Self::Temporal(temporal), count)
            | (Function::Add, count, Self::Temporal(temporal)) => {
                Self::Temporal(temporal.checked_add(count.to_number()?)?)
            }
            (Function::Subtract, Self::Temporal(later), Self::Temporal(earlier)) => {
                Self::Number(later.elapsed_since(earlier)?)
            }
            (Function::Subtract, Self::Temporal(temporal), count) => Self::Temporal(
                temporal
                    .checked_add(Number::from(0).apply_function(function, count.to_number()?)?)?,
            ),
            (Function::Min, a, b) => {
                if a.compare(&b)?.is_le() {
                    a
                } else {
                    b
                }
            }
            (Function::Max, a, b) => {
                if a.compare(&b)?.is_ge() {
                    a
                } else {
                    b
                }
            }
            (Function::Lower, a, _) => make_text(a.into_text().to_lowercase()),
            (Function::Trim, a, _) => make_text(a.into_text().trim().to_owned()),
            (Function::Fold, a, _) => make_text(fold_text(&a.into_text())),
            (Function::Concat, a, b) => make_text([a.into_text(), b.into_text()].concat()),
            (Function::Length, a, _) => Self::Number((a.into_text().chars().count() as i64).into()),
            (Function::Date, a, _) => Self::Temporal(Temporal::Date(a.to_temporal()?.to_date()?)),
            (Function::Timestamp, a, _) => Self::Temporal(a.to_temporal()?.to_timestamp()?),
            (Function::Year, a, _) => make_integer(a.to_temporal()?.to_date()?.year()),
            (Function::Month, a, _) => make_integer(a.to_temporal()?.to_date()?.month().into()),
            (Function::Day, a, _) => make_integer(a.to_temporal()?.to_date()?.day().into()),
            (Function::Weekday, a, _) => {
                make_integer(a.to_temporal()?.to_date()?.weekday().to_monday_one_offset().into())
            }
            (Function::Hour, a, _) => make_integer(a.to_temporal()?.to_utc()?.hour().into()),
            (Function::Minute, a, _) => make_integer(a.to_temporal()?.to_utc()?.minute().into()),
            (Function::InZone, a, zone) => {
                let zone = zone.as_text().ok_or(EvaluationError::UnknownZone)?;
                Self::Temporal(a.to_temporal()?.to_local_time(zone)?)
            }
            (Function::AddMonths, a, count) => {
                Self::Temporal(a.to_temporal()?.add_months(count.to_integer()?)?)
            }
            (Function::YearsBetween, a, b) => {
                make_integer(count_years(a.to_temporal()?.to_date()?, b.to_temporal()?.to_date()?))
            }
            (Function::StartOfMonth, year, month) => {
                Self::Temporal(Temporal::from_parts(year.to_integer()?, month.to_integer()?, 1)?)
            }
            (Function::WithDay, date, day) => {
                let date = date.to_temporal()?.to_date()?;
                Self::Temporal(Temporal::from_parts(
                    date.year().into(),
                    date.month().into(),
                    day.to_integer()?,
                )?)
            }
            (Function::Number, a, _) => {
                Self::Number(parse_plain_number(&a.into_text()).ok_or(EvaluationError::NoValue)?)
            }
            (_, a, b) => Self::Number(a.to_number()?.apply_function(function, b.to_number()?)?),
        })
    }

    pub fn into_owned(self) -> Scalar<'static> {
        match self {
            Self::Number(number) => Scalar::Number(number),
            Self::Text(text) => Scalar::Text(text.into_owned().into()),
            Self::Temporal(temporal) => Scalar::Temporal(temporal),
        }
    }
}

impl Function {
    /// An upper bound on the length in bytes of the text that the function computes from the texts `a` and `b`.
    /// It is 0 for a function whose result is not a new text.
    #[inline]
    pub fn get_max_text_length(self, a: &str, b: &str) -> usize {
        match self {
            Self::Concat => a.len().saturating_add(b.len()),
            Self::Trim => a.len(),
            Self::Lower | Self::Fold if a.is_ascii() => a.len(),
            Self::Lower => a.len().saturating_mul(2),
            // NFKD expands UTF-8 text by a factor of up to 11.
            Self::Fold => a.len().saturating_mul(11),
            _ => 0,
        }
    }
}

/// Parses digits with an optional sign and an optional point.
fn parse_plain_number(text: &str) -> Option<Number> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.').then(|| Number::parse(text))?
}
