//! Conversions between terms and Rust values.

use super::{Answer, Bindings, Fact};
use crate::{Error, ErrorKind, FromValue, Result, Value};

/// A struct whose fields are facts. `#[derive(ToFacts)]` writes it.
pub trait ToFacts {
    /// `field(subject, value)` for each field, as the columns of a table are read.
    fn facts(&self, subject: impl Into<Value>) -> Vec<Fact>;

    /// The one fact `predicate(fields…)`, as a row of a `--table` is read.
    fn row(&self, predicate: &str) -> Fact;
}

/// A field of a struct that derives `ToFacts`. The inherent methods take precedence over those of [`SingleValueField`],
/// so the field's resolved type selects the conversion, however that type is written.
pub struct FactField<'a, T>(pub &'a T);

impl<'a, T> FactField<'a, Option<T>> {
    /// The value, if there is one.
    pub fn iter_values(&self) -> std::option::Iter<'a, T> {
        self.0.iter()
    }
}

impl<'a, T> FactField<'a, Vec<T>> {
    /// Each item.
    pub fn iter_values(&self) -> std::slice::Iter<'a, T> {
        self.0.iter()
    }

    /// The list of the converted `values`.
    pub fn make_cell(&self, values: impl Iterator<Item = Value>) -> Value {
        Value::list(values)
    }
}

/// The methods of a [`FactField`] that has no inherent ones.
pub trait SingleValueField<'a, T> {
    /// The field's one value.
    fn iter_values(&self) -> std::iter::Once<&'a T>;

    /// The first of the converted `values`, or the empty list if there is none.
    fn make_cell(&self, mut values: impl Iterator<Item = Value>) -> Value {
        values.next().unwrap_or_else(|| Value::list([]))
    }
}

impl<'a, T> SingleValueField<'a, T> for FactField<'a, T> {
    fn iter_values(&self) -> std::iter::Once<&'a T> {
        std::iter::once(self.0)
    }
}

impl Bindings {
    /// The value of a variable, as a Rust type.
    ///
    /// # Errors
    ///
    /// The query has no such variable, or its value is of another kind.
    pub fn get_as<T: FromValue>(&self, variable: &str) -> Result<T> {
        self.get(variable)
            .ok_or_else(|| {
                Error::new(ErrorKind::Query, format!("`{self}` has no variable `{variable}`"))
            })?
            .to()
    }
}

impl Answer {
    /// The value of a variable as a Rust type, or `None` if the answer is `No` or `IDK`.
    ///
    /// # Errors
    ///
    /// The search reached a limit, and so there may be a value. Otherwise as for [`Bindings::get_as`].
    pub fn get_as<T: FromValue>(&self, variable: &str) -> Result<Option<T>> {
        match self {
            Self::Yes(bindings) => bindings.get_as(variable).map(Some),
            Self::No | Self::Idk => Ok(None),
            Self::Limit(reason) => {
                Err(Error::new(ErrorKind::Limit, format!("`{variable}` is not known: {reason}")))
            }
        }
    }
}
