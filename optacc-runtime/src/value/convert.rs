//! Conversions between values and the primitive types.

use std::any::type_name;

use super::{Decimal, Value};
use crate::error::{Error, ErrorKind, Result};

/// A Rust type that a term can be read as.
pub trait FromValue: Sized {
    /// `None` if the value is of another kind, or does not fit.
    fn from_value(value: &Value) -> Option<Self>;
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        /// An integer that does not fit in an `i64` becomes its digits as text, as it would in a table.
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                i64::try_from(i128::try_from(value).unwrap_or(i128::MAX)).map_or_else(|_| value.to_string().into(), Self::from)
            }
        }

        impl FromValue for $type {
            fn from_value(value: &Value) -> Option<Self> {
                value.as_i64()?.try_into().ok()
            }
        }
    )*};
}

integers!(i8 i16 i32 i128 isize u8 u16 u32 u64 u128 usize);

/// A non-finite float becomes an invalid value, which is rejected wherever it is used.
impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self::decimal(value).unwrap_or_else(Self::new_free_variable)
    }
}

/// Converts to the decimal that the float prints as. A non-finite float is invalid, as for an `f64`.
impl From<f32> for Value {
    fn from(value: f32) -> Self {
        Decimal::try_from(value).map_or_else(|_| Self::new_free_variable(), Self::from)
    }
}

/// The text `"true"` or `"false"`.
impl From<bool> for Value {
    fn from(value: bool) -> Self {
        if value { "true" } else { "false" }.into()
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::list(items.into_iter().map(Into::into))
    }
}

impl FromValue for Value {
    fn from_value(value: &Value) -> Option<Self> {
        Some(value.clone())
    }
}

impl FromValue for i64 {
    fn from_value(value: &Value) -> Option<Self> {
        value.as_i64()
    }
}

impl FromValue for f64 {
    fn from_value(value: &Value) -> Option<Self> {
        value.as_f64()
    }
}

impl FromValue for Decimal {
    fn from_value(value: &Value) -> Option<Self> {
        value.as_number().map(Self::from_number)
    }
}

impl FromValue for bool {
    fn from_value(value: &Value) -> Option<Self> {
        value.as_str()?.parse().ok()
    }
}

impl FromValue for String {
    fn from_value(value: &Value) -> Option<Self> {
        value.as_str().map(str::to_owned)
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: &Value) -> Option<Self> {
        value.as_list()?.iter().map(T::from_value).collect()
    }
}

impl Value {
    /// The value as a Rust type.
    ///
    /// # Errors
    ///
    /// The value is of another kind, or does not fit in `T`.
    pub fn to<T: FromValue>(&self) -> Result<T> {
        T::from_value(self).ok_or_else(|| {
            Error::new(
                ErrorKind::Data,
                format!("`{self}` cannot be read as `{}`", type_name::<T>()),
            )
        })
    }
}
