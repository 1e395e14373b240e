//! The types of fields and values.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::value::{Scalar, Temporal, Value};

/// The type of a field.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Type {
    Text,
    Integer,
    Decimal,
    Bool,
    Date,
    Timestamp,
    Choice(Arc<[SmolStr]>),
    Record(SmolStr),
    List(Box<Type>),
}

impl Type {
    pub const PERCENT: &str = "percent";
    pub const NAMED: [(&str, Self); 6] = [
        ("text", Self::Text),
        ("integer", Self::Integer),
        ("decimal", Self::Decimal),
        ("bool", Self::Bool),
        ("date", Self::Date),
        ("timestamp", Self::Timestamp),
    ];

    /// The error message, with a fix, if `value` is not of this type. Any value is accepted for a record or a list.
    pub fn find_type_error(&self, value: &Value) -> Option<String> {
        let text = value.as_str();
        let (is_valid, help) = match self {
            Self::Text => (text.is_some(), "give it as text"),
            Self::Integer => {
                (value.as_i64().is_some(), "correct it, or declare the field `decimal`")
            }
            Self::Decimal => (value.as_number().is_some(), "correct it"),
            Self::Bool => (matches!(text, Some("true" | "false")), "write true or false"),
            Self::Date => {
                (matches!(value.as_temporal(), Some(Temporal::Date(_))), "write it as 2024-02-29")
            }
            Self::Timestamp => (
                matches!(value.as_temporal(), Some(Temporal::Timestamp(..))),
                "write it as 2024-02-29T10:00:00Z",
            ),
            Self::Choice(choices) => (
                choices.iter().any(|choice| Some(choice.as_str()) == text),
                "correct it, or add it to the choice",
            ),
            Self::Record(_) | Self::List(_) => (true, ""),
        };
        (!is_valid).then(|| format!("{value} is not `{self}`; {help}"))
    }

    /// Formats the type as it is declared, with `percent` for `decimal` if `is_percent` is set.
    pub fn format_declaration(&self, is_percent: bool) -> String {
        match self {
            Self::Decimal if is_percent => Self::PERCENT.to_owned(),
            Self::List(item) => format!("[{}]", item.format_declaration(is_percent)),
            _ => self.to_string(),
        }
    }

    /// The type of each item if this is a list, and otherwise this type.
    pub fn item_type(&self) -> &Self {
        if let Self::List(item) = self { item } else { self }
    }
}

/// Uses the language's syntax.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Choice(choices) => {
                let choices = choices.iter().map(|choice| Value::from(choice.as_str()).to_string());
                f.write_str(&Vec::from_iter(choices).join(" | "))
            }
            Self::Record(name) => f.write_str(name),
            Self::List(item) => write!(f, "[{item}]"),
            _ => f.write_str(
                Self::NAMED.iter().find(|entry| entry.1 == *self).map_or("", |entry| entry.0),
            ),
        }
    }
}

impl Type {
    /// The type that holds every value that could equal one of this.
    pub fn widest_type(&self) -> Self {
        match self {
            Self::Integer => Self::Decimal,
            Self::Bool | Self::Choice(_) => Self::Text,
            other => other.clone(),
        }
    }
}

impl Value {
    /// The narrowest type that has this value. `None` for a list or a compound.
    #[doc(hidden)]
    pub fn infer_type(&self) -> Option<Type> {
        Some(match self.as_scalar()? {
            Scalar::Number(number) if number.as_integer().is_some() => Type::Integer,
            Scalar::Number(_) => Type::Decimal,
            Scalar::Text(_) => Type::Text,
            Scalar::Temporal(Temporal::Date(_)) => Type::Date,
            Scalar::Temporal(Temporal::Timestamp(..)) => Type::Timestamp,
        })
    }
}
