//! Reads the fields of the user's structs without copying them.
//!
//! Each trait takes a type that is named after the field, so that the compiler's message can name it.

use std::fmt::Debug;

use super::{Days, Seconds};
use crate::{Decimal, Error, ErrorKind};

/// A trait for the Rust types that a field of one declared type may have. `read` gives `None` for a value that is out
/// of range.
macro_rules! field_type {
    ($name:ident gives $result:ty, $message:literal, $note:literal) => {
        #[doc = $note]
        #[diagnostic::on_unimplemented(message = $message, label = "this disagrees with the record", note = $note)]
        pub trait $name<Field> {
            /// Returns the value in a procedure's representation.
            fn read(&self) -> $result;
        }
    };
}

field_type!(IsText gives &str, "the record says that `{Field}` is text, but it is `{Self}`",
    "Text is a `String`, a `&str`, or anything else that is `AsRef<str>`.");
field_type!(IsBool gives i64, "the record says that `{Field}` is `bool`, but it is `{Self}`",
    "Make it a `bool`, or change the record.");
field_type!(IsInteger gives Option<i64>, "the record says that `{Field}` is `integer`, but it is `{Self}`",
    "An integer is one of Rust's integer types.");
field_type!(IsDecimal gives Option<Decimal>, "the record says that `{Field}` is `decimal`, but it is `{Self}`",
    "A decimal is a float, an integer, or any `Copy` type that converts to `optacc::Decimal`. The feature `rust_decimal` adds that crate's.");
field_type!(IsDate gives Option<i64>, "the record says that `{Field}` is `date`, but it is `{Self}`",
    "A date is an `optacc::Date`, which is that of `jiff`. The features `chrono` and `time` add those crates' dates.");
field_type!(IsTimestamp gives Option<Decimal>, "the record says that `{Field}` is `timestamp`, but it is `{Self}`",
    "A timestamp is a `SystemTime` or an `optacc::Timestamp`, which is that of `jiff`. The features `chrono` and `time` add those crates' instants.");

/// A field that may be missing.
#[diagnostic::on_unimplemented(
    message = "the record says that `{Field}` may be missing, but it is `{Self}`",
    label = "this disagrees with the record",
    note = "Make it an `Option`, or remove the `?` from the record."
)]
pub trait IsOptional<Field> {
    /// The type of the value when it is present.
    type Value;

    /// `None` if it is missing.
    fn read(&self) -> Option<&Self::Value>;
}

impl<F, T> IsOptional<F> for Option<T> {
    type Value = T;

    #[inline(always)]
    fn read(&self) -> Option<&T> {
        self.as_ref()
    }
}

#[diagnostic::do_not_recommend]
impl<F, T: AsRef<str> + ?Sized> IsText<F> for T {
    #[inline(always)]
    fn read(&self) -> &str {
        self.as_ref()
    }
}

impl<F> IsBool<F> for bool {
    #[inline(always)]
    fn read(&self) -> i64 {
        i64::from(*self)
    }
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<F> IsInteger<F> for $type {
            #[inline(always)]
            fn read(&self) -> Option<i64> {
                i128::try_from(*self).ok()?.try_into().ok()
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

#[diagnostic::do_not_recommend]
impl<F, T: Copy + TryInto<Decimal>> IsDecimal<F> for T {
    #[inline(always)]
    fn read(&self) -> Option<Decimal> {
        (*self).try_into().ok()
    }
}

#[diagnostic::do_not_recommend]
impl<F, T: Copy + Into<Days>> IsDate<F> for T {
    #[inline(always)]
    fn read(&self) -> Option<i64> {
        let Days(days) = (*self).into();
        Days::RANGE.contains(&days).then_some(days)
    }
}

#[diagnostic::do_not_recommend]
impl<F, T> IsTimestamp<F> for T
where
    for<'t> &'t T: Into<Seconds>,
{
    #[inline(always)]
    fn read(&self) -> Option<Decimal> {
        let seconds: Seconds = self.into();
        seconds.is_in_range().then(|| seconds.into())
    }
}

/// Creates the error for a field whose `value` is not valid for its declared type.
#[cold]
pub fn make_field_error(path: std::fmt::Arguments, value: &dyn Debug, type_name: &str) -> Error {
    Error::new(ErrorKind::Data, format!("in `{path}`, {value:?} is not `{type_name}`; correct it"))
}
