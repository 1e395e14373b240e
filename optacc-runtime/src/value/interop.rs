//! Converts the decimals, dates and timestamps of the standard library and of other crates.

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};

use crate::{Decimal, Error, ErrorKind, Result, Temporal, Value};

/// A date, as days since the Unix epoch.
#[derive(Clone, Copy)]
pub struct Days(pub i64);

/// An instant, as seconds since the Unix epoch and a nanosecond offset.
#[derive(Clone, Copy)]
pub struct Seconds(i64, i32);

#[cold]
fn make_range_error(value: impl std::fmt::Display, type_name: &str) -> Error {
    Error::new(ErrorKind::Data, format!("{value} does not fit in `{type_name}`"))
}

impl Days {
    /// From the year -9999 to the year 9999.
    pub(crate) const RANGE: RangeInclusive<i64> = -4_371_587..=2_932_896;
}

impl Seconds {
    /// The inverse of the conversion to a decimal.
    pub fn from_decimal(seconds: Decimal) -> Option<Self> {
        let Temporal::Timestamp(seconds, nanoseconds) = Temporal::from_epoch_seconds(seconds)?
        else {
            return None;
        };
        Some(if nanoseconds < 0 {
            Self(seconds - 1, nanoseconds + 1_000_000_000)
        } else {
            Self(seconds, nanoseconds)
        })
    }

    #[inline(always)]
    pub(crate) fn is_in_range(self) -> bool {
        // The nanoseconds may be negative, so the first second of the range is excluded.
        (Temporal::SECONDS_RANGE.start() + 1..=*Temporal::SECONDS_RANGE.end()).contains(&self.0)
    }
}

impl From<Seconds> for Decimal {
    #[inline(always)]
    fn from(Seconds(seconds, nanoseconds): Seconds) -> Self {
        Temporal::to_epoch_seconds(seconds, nanoseconds)
    }
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl From<$type> for Decimal {
            #[inline(always)]
            fn from(integer: $type) -> Self {
                Self::from_scaled(integer as i128, 0)
            }
        }
    )*};
}

integers!(i8 i16 i32 isize u8 u16 u32 u64 usize);

macro_rules! wide_integers {
    ($($type:ty)*) => {$(
        impl TryFrom<$type> for Decimal {
            type Error = Error;

            /// It is an error if the integer has more than 34 significant digits.
            #[inline]
            fn try_from(integer: $type) -> Result<Self> {
                let exact = i128::try_from(integer).ok().and_then(|integer| {
                    Some(Self::from_scaled(integer, 0)).filter(|&decimal| convert_to_i128(decimal) == Some(integer))
                });
                exact.ok_or_else(|| make_range_error(integer, "decimal"))
            }
        }
    )*};
}

wide_integers!(i128 u128);

/// `None` if `decimal` has a fraction, or is out of range.
#[inline]
fn convert_to_i128(decimal: Decimal) -> Option<i128> {
    decimal.to_i64().map(i128::from).or_else(|| {
        let (coefficient, exponent) = decimal.to_parts();
        coefficient.checked_mul(10_i128.checked_pow(exponent.try_into().ok()?)?)
    })
}

impl TryFrom<f64> for Decimal {
    type Error = Error;

    /// The decimal that it prints as, so that `0.1` is exactly a tenth.
    #[inline(always)]
    fn try_from(value: f64) -> Result<Self> {
        Self::from_f64(value).ok_or_else(|| make_range_error(value, "decimal"))
    }
}

impl TryFrom<f32> for Decimal {
    type Error = Error;

    /// The decimal that it prints as.
    fn try_from(value: f32) -> Result<Self> {
        zmij::Buffer::new().format(value).parse()
    }
}

impl From<Decimal> for f64 {
    #[inline]
    fn from(decimal: Decimal) -> Self {
        decimal.to_f64()
    }
}

impl TryFrom<Decimal> for f32 {
    type Error = Error;

    /// The nearest `f32`. It is an error if that is infinite.
    fn try_from(decimal: Decimal) -> Result<Self> {
        let nearest = decimal.to_string().parse().ok().filter(|nearest: &Self| nearest.is_finite());
        nearest.ok_or_else(|| make_range_error(decimal, "f32"))
    }
}

macro_rules! integers_from_decimal {
    ($($type:ty)*) => {$(
        impl TryFrom<Decimal> for $type {
            type Error = Error;

            fn try_from(decimal: Decimal) -> Result<Self> {
                let integer = convert_to_i128(decimal).and_then(|integer| Self::try_from(integer).ok());
                integer.ok_or_else(|| make_range_error(decimal, stringify!($type)))
            }
        }
    )*};
}

integers_from_decimal!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

/// An out-of-range date becomes an invalid value, which is rejected wherever it is used.
fn convert_date(date: impl Into<Days>) -> Value {
    Temporal::from_epoch_days(date.into().0)
        .map_or_else(Value::new_free_variable, Value::from_temporal)
}

/// An out-of-range timestamp becomes an invalid value, which is rejected wherever it is used.
fn convert_timestamp(timestamp: impl Into<Seconds>) -> Value {
    let Seconds(seconds, nanoseconds) = timestamp.into();
    Temporal::from_elapsed(SignedDuration::new(seconds, nanoseconds))
        .map_or_else(|_| Value::new_free_variable(), Value::from_temporal)
}

impl From<Date> for Value {
    fn from(date: Date) -> Self {
        convert_date(date)
    }
}

impl From<Timestamp> for Value {
    fn from(timestamp: Timestamp) -> Self {
        convert_timestamp(&timestamp)
    }
}

impl From<SystemTime> for Value {
    fn from(timestamp: SystemTime) -> Self {
        convert_timestamp(&timestamp)
    }
}

impl From<Date> for Days {
    #[inline(always)]
    fn from(date: Date) -> Self {
        Self(Temporal::to_epoch_days(date))
    }
}

impl TryFrom<Days> for Date {
    type Error = ();

    fn try_from(Days(days): Days) -> Result<Self, ()> {
        Temporal::from_epoch_days(days).and_then(|date| date.to_date().ok()).ok_or(())
    }
}

impl From<&Timestamp> for Seconds {
    #[inline(always)]
    fn from(instant: &Timestamp) -> Self {
        Self(instant.as_second(), instant.subsec_nanosecond())
    }
}

impl TryFrom<Seconds> for Timestamp {
    type Error = ();

    fn try_from(Seconds(seconds, nanoseconds): Seconds) -> Result<Self, ()> {
        Self::new(seconds, nanoseconds).map_err(drop)
    }
}

impl From<&SystemTime> for Seconds {
    #[inline]
    fn from(instant: &SystemTime) -> Self {
        SignedDuration::system_until(SystemTime::UNIX_EPOCH, *instant)
            .map_or(Self(i64::MAX, 0), |elapsed| Self(elapsed.as_secs(), elapsed.subsec_nanos()))
    }
}

impl TryFrom<Seconds> for SystemTime {
    type Error = ();

    fn try_from(Seconds(seconds, nanoseconds): Seconds) -> Result<Self, ()> {
        let whole = Duration::from_secs(seconds.unsigned_abs());
        let whole = if seconds < 0 {
            Self::UNIX_EPOCH.checked_sub(whole)
        } else {
            Self::UNIX_EPOCH.checked_add(whole)
        };
        whole
            .and_then(|whole| whole.checked_add(Duration::from_nanos(nanoseconds as u64)))
            .ok_or(())
    }
}

#[cfg(feature = "rust_decimal")]
mod rust_decimal_impls {
    use super::{Decimal, Error, Result, Value, make_range_error};

    impl From<rust_decimal::Decimal> for Value {
        fn from(decimal: rust_decimal::Decimal) -> Self {
            Decimal::from(decimal).into()
        }
    }

    impl From<rust_decimal::Decimal> for Decimal {
        #[inline(always)]
        fn from(decimal: rust_decimal::Decimal) -> Self {
            Self::from_scaled(decimal.mantissa(), decimal.scale())
        }
    }

    impl TryFrom<Decimal> for rust_decimal::Decimal {
        type Error = Error;

        /// It is rounded to the 28 digits that fit.
        #[inline(always)]
        fn try_from(decimal: Decimal) -> Result<Self> {
            let (coefficient, exponent) = decimal.to_parts();
            let exact = u32::try_from(-exponent)
                .ok()
                .and_then(|scale| Self::try_from_i128_with_scale(coefficient, scale).ok());
            exact.map_or_else(|| round_to_rust_decimal(decimal), Ok)
        }
    }

    #[cold]
    fn round_to_rust_decimal(decimal: Decimal) -> Result<rust_decimal::Decimal> {
        let (coefficient, exponent) = decimal.to_parts();
        let (sign, digit_count) =
            (if coefficient < 0 { "-" } else { "" }, exponent.unsigned_abs() as usize);
        let mut digits = coefficient.unsigned_abs().to_string();
        if exponent < 0 {
            digits = format!("{digits:0>width$}", width = digit_count + 1);
            digits.insert(digits.len() - digit_count, '.');
        } else {
            digits += &"0".repeat(digit_count);
        }
        format!("{sign}{digits}")
            .parse()
            .map_err(|_| make_range_error(decimal, "rust_decimal::Decimal"))
    }
}

#[cfg(feature = "chrono")]
mod chrono_impls {
    use chrono::{DateTime, NaiveDate, NaiveDateTime, TimeZone, Utc};

    use super::{Days, Seconds, Value, convert_date, convert_timestamp};

    impl From<NaiveDate> for Value {
        fn from(date: NaiveDate) -> Self {
            convert_date(date)
        }
    }

    impl From<NaiveDateTime> for Value {
        fn from(timestamp: NaiveDateTime) -> Self {
            convert_timestamp(&timestamp)
        }
    }

    impl<Zone: TimeZone> From<DateTime<Zone>> for Value {
        fn from(timestamp: DateTime<Zone>) -> Self {
            convert_timestamp(&timestamp)
        }
    }

    impl From<NaiveDate> for Days {
        #[inline(always)]
        fn from(date: NaiveDate) -> Self {
            Self(date.to_epoch_days().into())
        }
    }

    impl TryFrom<Days> for NaiveDate {
        type Error = ();

        fn try_from(Days(days): Days) -> Result<Self, ()> {
            days.try_into().ok().and_then(Self::from_epoch_days).ok_or(())
        }
    }

    impl<Zone: TimeZone> From<&DateTime<Zone>> for Seconds {
        #[inline(always)]
        fn from(instant: &DateTime<Zone>) -> Self {
            // A leap second counts as the second before it, as it does in text.
            Self(instant.timestamp(), (instant.timestamp_subsec_nanos() % 1_000_000_000) as i32)
        }
    }

    /// A time with no offset is taken to be in UTC.
    impl From<&NaiveDateTime> for Seconds {
        #[inline(always)]
        fn from(time: &NaiveDateTime) -> Self {
            Self::from(&time.and_utc())
        }
    }

    impl TryFrom<Seconds> for DateTime<Utc> {
        type Error = ();

        fn try_from(Seconds(seconds, nanoseconds): Seconds) -> Result<Self, ()> {
            Self::from_timestamp(seconds, nanoseconds as u32).ok_or(())
        }
    }
}

#[cfg(feature = "time")]
mod time_impls {
    use time::{Date, OffsetDateTime, UtcDateTime};

    use super::{Days, Seconds, Value, convert_date, convert_timestamp};

    const EPOCH_JULIAN_DAY: i64 = OffsetDateTime::UNIX_EPOCH.to_julian_day() as i64;

    impl From<Date> for Value {
        fn from(date: Date) -> Self {
            convert_date(date)
        }
    }

    impl From<Date> for Days {
        #[inline(always)]
        fn from(date: Date) -> Self {
            Self(i64::from(date.to_julian_day()) - EPOCH_JULIAN_DAY)
        }
    }

    impl TryFrom<Days> for Date {
        type Error = ();

        fn try_from(Days(days): Days) -> Result<Self, ()> {
            Self::from_julian_day((days + EPOCH_JULIAN_DAY).try_into().map_err(drop)?).map_err(drop)
        }
    }

    macro_rules! instants {
        ($($type:ty)*) => {$(
            impl From<$type> for Value {
                fn from(timestamp: $type) -> Self {
                    convert_timestamp(&timestamp)
                }
            }

            impl From<&$type> for Seconds {
                #[inline(always)]
                fn from(instant: &$type) -> Self {
                    Self(instant.unix_timestamp(), instant.nanosecond() as i32)
                }
            }

            impl TryFrom<Seconds> for $type {
                type Error = ();

                fn try_from(Seconds(seconds, nanoseconds): Seconds) -> Result<Self, ()> {
                    Self::from_unix_timestamp(seconds).and_then(|whole| whole.replace_nanosecond(nanoseconds as u32)).map_err(drop)
                }
            }
        )*};
    }

    instants!(OffsetDateTime UtcDateTime);
}
