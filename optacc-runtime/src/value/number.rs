//! Numbers: 64-bit integers, and exact decimals.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A coefficient times a power of ten, packed so that it does not increase the size of a [`Value`](super::Value).
///
/// Equal numbers have equal bits. An integer that fits in an `i64` has the exponent 0, and the
/// coefficient of any other number does not end in a zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Number {
    /// The low half of the coefficient.
    low: u64,
    /// The high bits of the coefficient, above the exponent.
    high: i64,
}

/// A key that has the same ordering as its number, and is faster to compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OrderKey(i64, u64);

const EXPONENT_BITS: u32 = 14;
/// The range of the power of ten of the leading digit. It includes every `f64`; a smaller number underflows to zero.
const MIN_POWER: i32 = -400;
const MAX_POWER: i32 = 308;

/// The array of the first `$count` powers of ten, in the inferred integer type.
macro_rules! make_powers_of_ten {
    ($count:expr) => {{
        let (mut powers, mut index) = ([1; $count], 1);
        while index < powers.len() {
            powers[index] = 10 * powers[index - 1];
            index += 1;
        }
        powers
    }};
}
pub(super) use make_powers_of_ten;

pub(super) const POWERS_OF_TEN: [u128; 39] = make_powers_of_ten!(39);

#[inline]
pub(super) fn count_digits(magnitude: u128) -> u32 {
    let log =
        u64::try_from(magnitude).map_or_else(|_| magnitude.checked_ilog10(), u64::checked_ilog10);
    log.map_or(0, |log| log + 1)
}

impl OrderKey {
    /// Less than the key of every number.
    pub const MIN: Self = Self(i64::MIN, 0);
    /// Greater than the key of every number.
    pub const MAX: Self = Self(i64::MAX, u64::MAX);
}

impl From<i64> for Number {
    #[inline]
    fn from(integer: i64) -> Self {
        Self::from_parts(integer.into(), 0)
    }
}

impl Number {
    /// The maximum number of significant digits.
    pub const DIGITS: u32 = 34;

    #[inline]
    fn from_parts(coefficient: i128, exponent: i32) -> Self {
        let exponent = i64::from(exponent) & ((1 << EXPONENT_BITS) - 1);
        Self {
            low: coefficient as u64,
            high: ((coefficient >> 64) as i64) << EXPONENT_BITS | exponent,
        }
    }

    /// The coefficient and the exponent.
    #[inline]
    pub(super) fn to_parts(self) -> (i128, i32) {
        let coefficient = i128::from(self.high >> EXPONENT_BITS) << 64 | i128::from(self.low);
        (coefficient, (self.high << (64 - EXPONENT_BITS) >> (64 - EXPONENT_BITS)) as i32)
    }

    pub fn to_bits(self) -> [u64; 2] {
        [self.low, self.high as u64]
    }

    pub fn from_bits([low, high]: [u64; 2]) -> Self {
        Self { low, high: high as i64 }
    }

    /// The number nearest to `magnitude` × 10^`exponent`. `None` if it is too large.
    #[inline]
    pub(super) fn from_rounded(mut magnitude: u128, mut exponent: i32) -> Option<Self> {
        if magnitude >= POWERS_OF_TEN[Self::DIGITS as usize] {
            let dropped_digits = count_digits(magnitude) - Self::DIGITS;
            let unit = POWERS_OF_TEN[dropped_digits as usize];
            let (quotient, remainder) = (magnitude / unit, magnitude % unit);
            magnitude = quotient + u128::from(2 * remainder + quotient % 2 > unit);
            exponent += dropped_digits as i32;
        }
        let power = exponent + count_digits(magnitude) as i32 - 1;
        if magnitude == 0 || power < MIN_POWER {
            return Some(Self::from(0));
        }
        // 128-bit division is slow, so it is used only until the magnitude fits in 64 bits.
        while magnitude >> 64 != 0 && magnitude.is_multiple_of(10) {
            (magnitude, exponent) = (magnitude / 10, exponent + 1);
        }
        while magnitude >> 64 == 0 && (magnitude as u64).is_multiple_of(10) {
            (magnitude, exponent) = ((magnitude as u64 / 10).into(), exponent + 1);
        }
        let integer_magnitude =
            (exponent >= 0 && power < 19).then(|| magnitude * POWERS_OF_TEN[exponent as usize]);
        match integer_magnitude.and_then(|integer_magnitude| i64::try_from(integer_magnitude).ok())
        {
            Some(integer) => Some(integer.into()),
            None => (power <= MAX_POWER).then(|| Self::from_parts(magnitude as i128, exponent)),
        }
    }

    #[inline]
    pub(super) fn negate(self) -> Self {
        let (coefficient, exponent) = self.to_parts();
        Self::from_parts(-coefficient, exponent)
    }

    /// Parses digits with an optional sign, decimal point and exponent. `None` for other text, or on overflow.
    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mut magnitude, mut exponent) = (0_u128, 0_i64);
        let (mut has_digit, mut has_point) = (false, false);
        for (index, byte) in unsigned.bytes().enumerate() {
            match byte {
                b'0'..=b'9' if magnitude < POWERS_OF_TEN[37] => {
                    magnitude = 10 * magnitude + u128::from(byte - b'0');
                    (has_digit, exponent) = (true, exponent - i64::from(has_point));
                }
                // Digits beyond the precision only break ties in rounding.
                b'0'..=b'9' => {
                    magnitude |= u128::from(byte != b'0');
                    exponent += i64::from(!has_point);
                }
                b'.' if !has_point => has_point = true,
                b'e' | b'E' => {
                    exponent += i64::from(unsigned[index + 1..].parse::<i32>().ok()?);
                    break;
                }
                _ => return None,
            }
        }
        let number = Self::from_rounded(magnitude, exponent.clamp(-9999, 9999) as i32)
            .filter(|_| has_digit)?;
        Some(if text.starts_with('-') { number.negate() } else { number })
    }

    /// The number that `value` prints as. `None` if it is not finite.
    pub fn from_f64(value: f64) -> Option<Self> {
        value.is_finite().then(|| Self::parse(zmij::Buffer::new().format_finite(value)))?
    }

    #[inline]
    pub fn as_integer(self) -> Option<i64> {
        let integer = self.low as i64;
        (self == Self::from(integer)).then_some(integer)
    }

    /// The nearest finite `f64`.
    pub fn to_f64(self) -> f64 {
        match self.to_parts() {
            // Both operands are exact, so the quotient is rounded once.
            (coefficient, exponent @ -19..=0) if coefficient.unsigned_abs() < 1 << 53 => {
                coefficient as i64 as f64 / POWERS_OF_TEN[-exponent as usize] as u64 as f64
            }
            _ => self.to_string().parse().map_or(0.0, |value: f64| value.clamp(f64::MIN, f64::MAX)),
        }
    }

    /// The `f64` that prints with the same digits, if there is one.
    #[cfg(feature = "serde")]
    pub(super) fn to_exact_f64(self) -> Option<f64> {
        // An `f64` in its normal range preserves any 15 digits.
        let (coefficient, exponent) = self.to_parts();
        let is_short = coefficient.unsigned_abs() < POWERS_OF_TEN[15] && exponent.abs() < 290;
        Some(self.to_f64()).filter(|&nearest| is_short || Self::from_f64(nearest) == Some(self))
    }

    #[inline]
    pub fn to_order_key(self) -> OrderKey {
        let (coefficient, exponent) = self.to_parts();
        let digit_count = count_digits(coefficient.unsigned_abs());
        let leading =
            coefficient.unsigned_abs() * POWERS_OF_TEN[(Self::DIGITS - digit_count) as usize];
        let magnitude_key =
            i128::from(exponent + digit_count as i32 - MIN_POWER) << 113 | leading as i128;
        let key = coefficient.signum() * magnitude_key;
        OrderKey((key >> 64) as i64, key as u64)
    }
}

impl Ord for Number {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.to_parts(), other.to_parts()) {
            ((a, a_exponent), (b, b_exponent)) if a_exponent == b_exponent => a.cmp(&b),
            _ => self.to_order_key().cmp(&other.to_order_key()),
        }
    }
}

impl PartialOrd for Number {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Uses the language's syntax. Only a very small number, or an integer outside the `i64` range, has an exponent.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(integer) = self.as_integer() {
            return write!(f, "{integer}");
        }
        let (coefficient, exponent) = self.to_parts();
        let (sign, digits) =
            (if coefficient < 0 { "-" } else { "" }, coefficient.unsigned_abs().to_string());
        match exponent + digits.len() as i32 {
            point_position @ -7..=0 => {
                write!(
                    f,
                    "{sign}0.{digits:0>width$}",
                    width = digits.len() + -point_position as usize
                )
            }
            point_position @ 1.. if exponent < 0 => {
                let (integer_part, fraction) = digits.split_at(point_position as usize);
                write!(f, "{sign}{integer_part}.{fraction}")
            }
            point_position => {
                let (first, rest) = digits.split_at(1);
                write!(
                    f,
                    "{sign}{first}{}{rest}e{}",
                    if rest.is_empty() { "" } else { "." },
                    point_position - 1
                )
            }
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_number(text: &str) -> Number {
        Number::parse(text).unwrap()
    }

    #[test]
    fn parse_normalizes_and_rounds_half_to_even() {
        for (text, expected) in [
            ("+19.900", "19.9"),
            ("-0.0", "0"),
            ("1e3", "1000"),
            ("1e19", "1e19"),
            ("0.00000001", "0.00000001"),
            ("0.000000001", "1e-9"),
            ("1e-401", "0"),
            ("1.0000000000000000000000000000000005", "1"),
            ("1.0000000000000000000000000000000015", "1.000000000000000000000000000000002"),
        ] {
            assert_eq!(parse_number(text).to_string(), expected);
        }
    }

    #[test]
    fn parse_rejects_malformed_and_oversized_numbers() {
        for text in ["", ".", "-", "1.2.3", "1e", "1,5", "1e309"] {
            assert_eq!(Number::parse(text), None, "{text}");
        }
    }

    #[test]
    fn order_keys_follow_numeric_order() {
        let numbers = ["-1e300", "-2", "-1.5", "0", "1e-300", "0.5", "1", "1e19"].map(parse_number);
        for pair in numbers.windows(2) {
            assert!(pair[0].to_order_key() < pair[1].to_order_key(), "{pair:?}");
        }
    }

    #[test]
    fn arithmetic_is_exact_or_reports_an_error() {
        use crate::EvaluationError::{DivisionByZero, NotAnInteger, Overflow};
        use crate::Function::{Add, Divide, Floor, Pow, Remainder, Round};
        for (a, function, b, expected) in [
            ("0.1", Add, "0.2", Ok("0.3")),
            ("2", Divide, "3", Ok("0.6666666666666666666666666666666667")),
            ("-7", Remainder, "2", Ok("-1")),
            ("-2.5", Round, "0", Ok("-3")),
            ("-2.1", Floor, "0", Ok("-3")),
            ("2", Pow, "-2", Ok("0.25")),
            ("2", Pow, "63", Err(Overflow)),
            ("2", Pow, "0.5", Err(NotAnInteger)),
            ("1", Divide, "0", Err(DivisionByZero)),
        ] {
            let result = parse_number(a).apply_function(function, parse_number(b));
            assert_eq!(result, expected.map(parse_number), "{a} {function:?} {b}");
        }
    }
}
