//! Dates and timestamps.

use std::fmt;
use std::ops::RangeInclusive;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::{Pieces, PiecesOffset};
use jiff::tz::{AmbiguousOffset, Offset, TimeZoneDatabase};

use crate::{Decimal, EvaluationError, Function, Number};

/// A date or a timestamp. All dates sort before all timestamps, but a rule may compare only values of the same kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Temporal {
    Date(Date),
    /// Seconds and nanoseconds since the Unix epoch, with the same sign. The range is that of a `DateTime` in UTC,
    /// which includes all of 9999-12-31. The range of `jiff::Timestamp` does not.
    Timestamp(i64, i32),
}

impl Temporal {
    /// The range of a timestamp in whole seconds since the Unix epoch: from the year -9999 to the year 9999.
    pub const SECONDS_RANGE: RangeInclusive<i64> =
        -4_371_587 * SECONDS_PER_DAY..=2_932_897 * SECONDS_PER_DAY - 1;

    /// `2024-02-29`, with no time of day.
    #[inline]
    pub fn parse_date(text: &str) -> Option<Self> {
        let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1] = text.as_bytes() else { return None };
        let parse_digits = |digits: &[u8]| {
            digits.iter().try_fold(0, |number, digit| {
                digit.is_ascii_digit().then(|| 10 * number + i64::from(digit - b'0'))
            })
        };
        Self::from_parts(
            parse_digits(&[y0, y1, y2, y3])?,
            parse_digits(&[m0, m1])?,
            parse_digits(&[d0, d1])?,
        )
        .ok()
    }

    /// `2024-02-29T10:00:00Z`, or with another offset or a time zone annotation. A time with neither is taken to be in UTC.
    ///
    /// `None` if the time zone is unknown, contradicts the offset, or does not map the local time to exactly one instant.
    /// A local time on 9999-12-31 that is in the year 10000 in UTC saturates to the maximum timestamp.
    pub fn parse_timestamp(text: &str) -> Option<Self> {
        let has_time = text.len() > 10 && text.as_bytes()[4] == b'-';
        let pieces = has_time.then(|| Pieces::parse(text).ok())??;
        let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
        let offset = resolve_offset(&pieces, local)?;
        let elapsed =
            local.duration_since(EPOCH.into()) - SignedDuration::from_secs(offset.seconds().into());
        Self::from_elapsed(
            elapsed.min(SignedDuration::new(*Self::SECONDS_RANGE.end(), 999_999_999)),
        )
        .ok()
    }

    /// The timestamp that is `elapsed` after the Unix epoch.
    pub fn from_elapsed(elapsed: SignedDuration) -> Result<Self, EvaluationError> {
        let whole_seconds = elapsed.as_secs().saturating_sub(i64::from(elapsed.subsec_nanos() < 0));
        let timestamp = Self::Timestamp(elapsed.as_secs(), elapsed.subsec_nanos());
        Self::SECONDS_RANGE
            .contains(&whole_seconds)
            .then_some(timestamp)
            .ok_or(EvaluationError::Overflow)
    }

    /// The time since the Unix epoch. A date is converted to the start of its day in UTC.
    fn to_elapsed(self) -> SignedDuration {
        match self {
            Self::Date(date) => date.duration_since(EPOCH),
            Self::Timestamp(seconds, nanoseconds) => SignedDuration::new(seconds, nanoseconds),
        }
    }

    pub(super) fn to_utc(self) -> Result<DateTime, EvaluationError> {
        DateTime::from(EPOCH).checked_add(self.to_elapsed()).map_err(|_| EvaluationError::Overflow)
    }

    /// The date in UTC.
    pub fn to_date(self) -> Result<Date, EvaluationError> {
        match self {
            Self::Date(date) => Ok(date),
            Self::Timestamp(..) => Ok(self.to_utc()?.date()),
        }
    }

    pub fn to_timestamp(self) -> Result<Self, EvaluationError> {
        Self::from_elapsed(self.to_elapsed())
    }

    pub(super) fn from_parts(year: i64, month: i64, day: i64) -> Result<Self, EvaluationError> {
        let make_date =
            || Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok();
        make_date().map(Self::Date).ok_or(EvaluationError::ImpossibleDate)
    }

    /// A day that the resulting month lacks becomes the last of that month. A timestamp keeps its time in UTC.
    pub(super) fn add_months(self, count: i64) -> Result<Self, EvaluationError> {
        let date = self.to_date()?;
        let month_index =
            count.saturating_add(i64::from(date.year()) * 12 + i64::from(date.month()) - 1);
        let start = Self::from_parts(month_index.div_euclid(12), month_index.rem_euclid(12) + 1, 1)
            .map_err(|_| EvaluationError::Overflow)?
            .to_date()?;
        let shifted =
            Date::constant(start.year(), start.month(), date.day().min(start.days_in_month()));
        match self {
            Self::Date(_) => Ok(Self::Date(shifted)),
            Self::Timestamp(..) => {
                Self::from_elapsed(self.to_elapsed() + shifted.duration_since(date))
            }
        }
    }

    /// The timestamp that reads in UTC as this one does in the IANA time zone `zone`. A date is unchanged.
    pub(super) fn to_local_time(self, zone: &str) -> Result<Self, EvaluationError> {
        let zone = TimeZoneDatabase::bundled().get(zone).ok().filter(|zone| !zone.is_unknown());
        let zone = zone.ok_or(EvaluationError::UnknownZone)?;
        if let Self::Date(_) = self {
            return Ok(self);
        }
        let (min, max) = (jiff::Timestamp::MIN, jiff::Timestamp::MAX);
        let elapsed = self.to_elapsed().clamp(min.as_duration(), max.as_duration());
        let offset = zone.to_offset(jiff::Timestamp::from_duration(elapsed).unwrap_or(max));
        Self::from_elapsed(self.to_elapsed() + SignedDuration::from_secs(offset.seconds().into()))
    }

    pub fn is_same_kind(self, other: Self) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }

    /// Adds `count` days to a date, or `count` seconds to a timestamp.
    pub fn checked_add(self, count: Number) -> Result<Self, EvaluationError> {
        let count = count.as_integer().ok_or(EvaluationError::NotAnInteger)?;
        match self {
            Self::Date(date) => {
                let seconds =
                    count.checked_mul(SECONDS_PER_DAY).ok_or(EvaluationError::Overflow)?;
                date.checked_add(SignedDuration::from_secs(seconds))
                    .map(Self::Date)
                    .map_err(|_| EvaluationError::Overflow)
            }
            Self::Timestamp(..) => {
                let elapsed = self.to_elapsed().checked_add(SignedDuration::from_secs(count));
                Self::from_elapsed(elapsed.ok_or(EvaluationError::Overflow)?)
            }
        }
    }

    /// The days between two dates, or the seconds between two timestamps.
    pub fn elapsed_since(self, earlier: Self) -> Result<Number, EvaluationError> {
        match (self, earlier) {
            (Self::Date(later), Self::Date(earlier)) => {
                Ok((later.duration_since(earlier).as_secs() / SECONDS_PER_DAY).into())
            }
            (Self::Timestamp(..), Self::Timestamp(..)) => {
                let difference = self.to_elapsed() - earlier.to_elapsed();
                let fraction = Number::from(i64::from(difference.subsec_nanos()))
                    .apply_function(Function::Divide, 1_000_000_000.into())?;
                Number::from(difference.as_secs()).apply_function(Function::Add, fraction)
            }
            _ => Err(EvaluationError::TypeMismatch),
        }
    }

    /// The number of days from the Unix epoch to `date`.
    #[inline]
    pub fn to_epoch_days(date: Date) -> i64 {
        let is_early = date.month() <= 2;
        let year = (i64::from(date.year()) + 400 * SHIFT_CYCLES - i64::from(is_early)) as u64;
        let month_index = (date.month() + if is_early { 9 } else { -3 }) as u64;
        (365 * year + year / 4 - year / 100 + year / 400 + (153 * month_index + 2) / 5) as i64
            + i64::from(date.day())
            - 1
            - SHIFT_DAYS
    }

    /// The inverse of [`Temporal::to_epoch_days`].
    #[inline]
    pub fn from_epoch_days(days: i64) -> Option<Self> {
        convert_epoch_days(days).map(Self::Date)
    }

    /// The fast path of a `function` of a date, for operands and results that are integers or days since the Unix epoch.
    pub(crate) fn apply_to_epoch_days(function: Function, days: i64, operand: i64) -> Option<i64> {
        let date = convert_epoch_days(days)?;
        Some(match function {
            Function::Year => date.year().into(),
            Function::Month => date.month().into(),
            Function::Day => date.day().into(),
            Function::YearsBetween => count_years(date, convert_epoch_days(operand)?).into(),
            Function::AddMonths => {
                Self::to_epoch_days(Self::Date(date).add_months(operand).ok()?.to_date().ok()?)
            }
            _ => return None,
        })
    }

    /// The timestamp that is `seconds` after the Unix epoch.
    pub fn from_epoch_seconds(seconds: Decimal) -> Option<Self> {
        let (coefficient, exponent) = seconds.to_parts();
        let nanoseconds =
            coefficient.checked_mul(10_i128.checked_pow(u32::try_from(exponent + 9).ok()?)?)?;
        Self::from_elapsed(SignedDuration::try_from_nanos_i128(nanoseconds)?).ok()
    }

    /// The inverse of [`Temporal::from_epoch_seconds`], for whole `seconds` plus `nanoseconds`.
    #[inline(always)]
    pub fn to_epoch_seconds(seconds: i64, nanoseconds: i32) -> Decimal {
        match nanoseconds {
            0 => seconds.into(),
            _ => Decimal::from_scaled(
                i128::from(seconds) * 1_000_000_000 + i128::from(nanoseconds),
                9,
            ),
        }
    }

    pub fn to_bits(self) -> [u64; 3] {
        match self {
            Self::Date(date) => {
                [0, date.year() as u64, (date.month() as u64) << 8 | date.day() as u64]
            }
            Self::Timestamp(seconds, nanoseconds) => [1, seconds as u64, nanoseconds as u64],
        }
    }

    pub fn from_bits(bits: [u64; 3]) -> Option<Self> {
        match bits {
            [0, year, month_and_day] => {
                Date::new(year as i16, (month_and_day >> 8) as i8, month_and_day as i8)
                    .ok()
                    .map(Self::Date)
            }
            [_, seconds, nanoseconds] => Some(Self::Timestamp(seconds as i64, nanoseconds as i32)),
        }
    }

    pub fn to_iso(self) -> String {
        match self {
            Self::Date(date) => date.to_string(),
            Self::Timestamp(..) => self.to_utc().map(|utc| format!("{utc}Z")).unwrap_or_default(),
        }
    }
}

/// The offset from UTC of the time `local`, according to the offset and the time zone annotation in `pieces`.
fn resolve_offset(pieces: &Pieces, local: DateTime) -> Option<Offset> {
    let explicit_offset = pieces.to_numeric_offset();
    let Some(annotation) = pieces.time_zone_annotation() else {
        return explicit_offset.or(Some(Offset::UTC));
    };
    let zone = annotation.to_time_zone_with(&TimeZoneDatabase::bundled()).ok()?;
    match (zone.to_ambiguous_timestamp(local).offset(), explicit_offset) {
        // `Z` gives the time in UTC, and makes no statement about the zone's offset.
        _ if matches!(pieces.offset(), Some(PiecesOffset::Zulu)) => explicit_offset,
        (AmbiguousOffset::Unambiguous { offset }, _) => explicit_offset
            .is_none_or(|explicit_offset| explicit_offset == offset)
            .then_some(offset),
        (AmbiguousOffset::Fold { before, after }, Some(offset)) => {
            [before, after].contains(&offset).then_some(offset)
        }
        _ => None,
    }
}

/// The date that is `days` after the Unix epoch, by the formulas of Neri and Schneider.
#[inline]
fn convert_epoch_days(days: i64) -> Option<Date> {
    let shifted_days = u64::from(u32::try_from(days.checked_add(SHIFT_DAYS)?).ok()?);
    let (century, day_of_century) =
        ((4 * shifted_days + 3) / 146_097, (4 * shifted_days + 3) % 146_097 / 4);
    let (year_of_century, day_of_year) =
        ((4 * day_of_century + 3) / 1461, (4 * day_of_century + 3) % 1461 / 4);
    let (month_index, day_index) = ((5 * day_of_year + 2) / 153, (5 * day_of_year + 2) % 153 / 5);
    let year = (100 * century + year_of_century) as i64 - 400 * SHIFT_CYCLES
        + i64::from(month_index >= 10);
    Date::new(year.try_into().ok()?, ((month_index + 2) % 12 + 1) as i8, day_index as i8 + 1).ok()
}

/// The completed years from `start` to `end`. They are negative if `end` is earlier.
pub(super) fn count_years(start: Date, end: Date) -> i16 {
    if end < start {
        return -count_years(end, start);
    }
    let is_before_anniversary = (end.month(), end.day()) < (start.month(), start.day());
    end.year() - start.year() - i16::from(is_before_anniversary)
}

const SECONDS_PER_DAY: i64 = 86_400;
/// To convert a date to days, years start in March, and are shifted by this many cycles of 400 so that none is negative.
const SHIFT_CYCLES: i64 = 82;
/// The days from the start of the shifted year 0 to the Unix epoch.
const SHIFT_DAYS: i64 = 719_468 + 146_097 * SHIFT_CYCLES;
const EPOCH: Date = Date::constant(1970, 1, 1);

/// Uses the language's syntax.
impl fmt::Display for Temporal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}(\"{}\")",
            if matches!(self, Self::Date(_)) { "date" } else { "timestamp" },
            self.to_iso()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn date_arithmetic_counts_leap_days() {
        let date = Temporal::parse_date("2024-02-28").unwrap();
        let later = date.checked_add(2.into()).unwrap();
        assert_eq!(later.to_iso(), "2024-03-01");
        assert_eq!(later.elapsed_since(date), Ok(2.into()));
        assert_eq!(date.checked_add(3_000_000.into()), Err(EvaluationError::Overflow));
        assert_eq!(Temporal::parse_date("2023-02-29"), None);
    }

    #[test]
    fn timestamp_needs_exactly_one_instant() {
        for (text, expected) in [
            ("2024-02-29T10:00:00", Some("2024-02-29T10:00:00Z")),
            ("2024-02-29T10:00:00+02:00", Some("2024-02-29T08:00:00Z")),
            ("2024-07-01T12:00:00[Europe/Paris]", Some("2024-07-01T10:00:00Z")),
            ("2024-07-01T12:00:00+01:00[Europe/Paris]", None),
            ("2024-10-27T02:30:00[Europe/Paris]", None),
            ("2024-02-29", None),
        ] {
            assert_eq!(
                Temporal::parse_timestamp(text).map(Temporal::to_iso).as_deref(),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn epoch_days_convert_to_the_same_date_as_in_jiff() {
        let (first, last) =
            (Temporal::to_epoch_days(Date::MIN), Temporal::to_epoch_days(Date::MAX));
        for days in (first..=last).step_by(61).chain(-800..800).chain([last]) {
            let date = EPOCH.checked_add(SignedDuration::from_hours(24 * days)).unwrap();
            assert_eq!(
                (convert_epoch_days(days), Temporal::to_epoch_days(date)),
                (Some(date), days)
            );
        }
        assert!(
            [first - 1, last + 1, i64::MIN, i64::MAX]
                .into_iter()
                .all(|days| convert_epoch_days(days).is_none())
        );
    }
}
