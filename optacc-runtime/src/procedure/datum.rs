//! The representation of values in a procedure.
//!
//! A Boolean or a choice is its index among the constants of its type, a date is days since the Unix epoch, and a
//! timestamp is seconds since the Unix epoch. So only numbers and texts are ever compared.

use std::sync::{Arc, LazyLock};

use smol_str::SmolStr;

use crate::{Decimal, Scalar, Temporal, Type, Value};

/// Input that has been checked against its record, or a constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Datum<'a> {
    Missing,
    Integer(i64),
    Decimal(Decimal),
    Text(SmolStr),
    /// A text borrowed from the user's struct.
    Borrowed(&'a str),
    /// The fields of a record in the order declared, or the items of a list.
    Group(Vec<Datum<'a>>),
}

/// A borrowed, copyable view of a [`Datum`] that is not missing. Procedures compute with these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum DatumRef<'a> {
    Integer(i64),
    Decimal(Decimal),
    Text(&'a str),
    Group(&'a [Datum<'a>]),
}

/// The type that a number or a text represents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub enum ScalarKind {
    Integer,
    Decimal,
    Text,
    Date,
    Timestamp,
}

impl<'a> Datum<'a> {
    /// `None` if it is missing.
    #[inline(always)]
    pub fn to_ref(&self) -> Option<DatumRef<'_>> {
        Some(match self {
            Self::Missing => return None,
            Self::Integer(integer) => DatumRef::Integer(*integer),
            Self::Decimal(decimal) => DatumRef::Decimal(*decimal),
            Self::Text(text) => DatumRef::Text(text),
            Self::Borrowed(text) => DatumRef::Text(text),
            Self::Group(members) => DatumRef::Group(members),
        })
    }

    /// A copy that borrows nothing.
    pub fn to_owned(&self) -> Datum<'static> {
        match self {
            Self::Missing => Datum::Missing,
            Self::Integer(integer) => Datum::Integer(*integer),
            Self::Decimal(decimal) => Datum::Decimal(*decimal),
            Self::Text(text) => Datum::Text(text.clone()),
            Self::Borrowed(text) => Datum::Text((*text).into()),
            Self::Group(members) => Datum::Group(members.iter().map(Self::to_owned).collect()),
        }
    }

    /// Finds a text in the user's struct that equals `expected`.
    pub fn find_text(&self, expected: &str) -> Option<&'a str> {
        match self {
            Self::Borrowed(text) => Some(*text).filter(|&text| text == expected),
            Self::Group(members) => members.iter().find_map(|member| member.find_text(expected)),
            _ => None,
        }
    }

    /// `None` if `value` does not have `value_type`, or `value_type` is a record or a list.
    pub fn from_value(value: &Value, value_type: &Type) -> Option<Self> {
        Some(match (value_type, value.as_temporal()) {
            _ if let Some(choices) = value_type.choices() => Self::Integer(
                choices.iter().position(|choice| Some(choice.as_str()) == value.as_str())? as i64,
            ),
            (Type::Text, _) => Self::Text(value.as_str()?.into()),
            (Type::Integer, _) => Self::Integer(value.as_i64()?),
            (Type::Decimal, _) => Self::Decimal(Decimal::from_number(value.as_number()?)),
            (Type::Date, Some(Temporal::Date(date))) => {
                Self::Integer(Temporal::to_epoch_days(date))
            }
            (Type::Timestamp, Some(Temporal::Timestamp(seconds, nanoseconds))) => {
                Self::Decimal(Temporal::to_epoch_seconds(seconds, nanoseconds))
            }
            _ => return None,
        })
    }
}

impl<'a> DatumRef<'a> {
    /// `None` if it is of another kind.
    #[inline(always)]
    pub fn as_integer(self) -> Option<i64> {
        if let Self::Integer(integer) = self { Some(integer) } else { None }
    }

    /// `None` if it is of another kind.
    #[inline(always)]
    pub fn as_decimal(self) -> Option<Decimal> {
        if let Self::Decimal(decimal) = self { Some(decimal) } else { None }
    }

    /// `None` if it is of another kind.
    #[inline(always)]
    pub fn as_text(self) -> Option<&'a str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Empty unless it is a record or a list.
    #[inline(always)]
    pub fn members(self) -> &'a [Datum<'a>] {
        if let Self::Group(members) = self { members } else { &[] }
    }

    /// The order of two numbers or two texts of one kind.
    #[inline(always)]
    pub fn compare(self, other: Self) -> std::cmp::Ordering {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a.cmp(&b),
            (Self::Decimal(a), Self::Decimal(b)) => a.cmp(&b),
            _ => self.as_text().cmp(&other.as_text()),
        }
    }

    /// `None` for a record or a list, or a date or a timestamp that is out of range.
    pub fn to_scalar(self, kind: ScalarKind) -> Option<Scalar<'a>> {
        Some(match (self, kind) {
            (Self::Integer(days), ScalarKind::Date) => {
                Scalar::Temporal(Temporal::from_epoch_days(days)?)
            }
            (Self::Decimal(seconds), ScalarKind::Timestamp) => {
                Scalar::Temporal(Temporal::from_epoch_seconds(seconds)?)
            }
            (Self::Integer(integer), _) => Scalar::Number(integer.into()),
            (Self::Decimal(decimal), _) => Scalar::Number(decimal.to_number()),
            (Self::Text(text), _) => Scalar::Text(text.into()),
            (Self::Group(_), _) => return None,
        })
    }

    /// The inverse of [`Datum::from_value`].
    #[inline(always)]
    pub fn to_value(self, value_type: &Type) -> Option<Value> {
        if let Some(choices) = value_type.choices() {
            return choices.get(self.as_integer()? as usize).cloned().map(Value::from_text);
        }
        Some(match self.to_scalar(value_type.kind()?)? {
            Scalar::Number(number) => Value::from_number(number),
            Scalar::Temporal(temporal) => Value::from_temporal(temporal),
            Scalar::Text(text) => Value::from(&*text),
        })
    }
}

impl Type {
    /// The constants of a choice, or `false` and `true` for a Boolean.
    #[inline]
    pub fn choices(&self) -> Option<&Arc<[SmolStr]>> {
        static BOOLEAN_NAMES: LazyLock<Arc<[SmolStr]>> =
            LazyLock::new(|| ["false".into(), "true".into()].into());
        match self {
            Self::Choice(choices) => Some(choices),
            Self::Bool => Some(&BOOLEAN_NAMES),
            _ => None,
        }
    }

    /// `None` for a record or a list.
    #[inline]
    pub fn kind(&self) -> Option<ScalarKind> {
        Some(match self {
            Self::Integer | Self::Bool | Self::Choice(_) => ScalarKind::Integer,
            Self::Decimal => ScalarKind::Decimal,
            Self::Text => ScalarKind::Text,
            Self::Date => ScalarKind::Date,
            Self::Timestamp => ScalarKind::Timestamp,
            Self::Record(_) | Self::List(_) => return None,
        })
    }
}

/// The stored form of a constant.
#[derive(serde::Serialize, serde::Deserialize)]
enum StoredDatum {
    Missing,
    Integer(i64),
    Decimal((i64, u64)),
    Text(SmolStr),
}

/// Only a constant is serialized, so never a record or a list.
impl serde::Serialize for Datum<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = match self.to_ref() {
            Some(DatumRef::Integer(integer)) => StoredDatum::Integer(integer),
            Some(DatumRef::Decimal(decimal)) => StoredDatum::Decimal(decimal.to_bits()),
            Some(DatumRef::Text(text)) => StoredDatum::Text(text.into()),
            Some(DatumRef::Group(_)) | None => StoredDatum::Missing,
        };
        stored.serialize(serializer)
    }
}

impl<'de> serde::Deserialize<'de> for Datum<'_> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match StoredDatum::deserialize(deserializer)? {
            StoredDatum::Missing => Self::Missing,
            StoredDatum::Integer(integer) => Self::Integer(integer),
            StoredDatum::Decimal((units, scale)) => Self::Decimal(Decimal::from_bits(units, scale)),
            StoredDatum::Text(text) => Self::Text(text),
        })
    }
}
