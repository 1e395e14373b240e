//! Intermediate results of decimal arithmetic, with guard digits.
//!
//! An inexact result is truncated to at least two digits more than a [`Number`] has, and its last digit is made odd
//! ("round to odd"). Rounding that to a `Number` gives the same value as rounding the exact result.

use super::number::{POWERS_OF_TEN, count_digits};
use crate::Number;

/// The maximum number of digits in an operand.
const PRECISION: u32 = 37;
/// The number of digits in one limb of a long multiplication.
const LIMB_DIGITS: u32 = 19;

/// `magnitude` × 10^`exponent`, with a sign. The exponent saturates, and only [`Unrounded::round`] checks its range.
#[derive(Clone, Copy)]
pub struct Unrounded {
    is_negative: bool,
    magnitude: u128,
    exponent: i64,
}

#[inline]
fn get_power_of_ten(exponent: u32) -> u128 {
    POWERS_OF_TEN[exponent as usize]
}

/// Removes the last `digit_count` digits of `magnitude`, and makes the result odd unless they were all zero.
fn truncate_to_odd(magnitude: u128, digit_count: u32) -> u128 {
    let unit = get_power_of_ten(digit_count.min(38));
    (magnitude / unit) | u128::from(!magnitude.is_multiple_of(unit))
}

impl From<Number> for Unrounded {
    #[inline]
    fn from(number: Number) -> Self {
        let (coefficient, exponent) = number.to_parts();
        Self {
            is_negative: coefficient < 0,
            magnitude: coefficient.unsigned_abs(),
            exponent: exponent.into(),
        }
    }
}

impl Unrounded {
    pub const ONE: Self = Self { is_negative: false, magnitude: 1, exponent: 0 };

    /// The nearest `Number`, with ties to even. `None` on overflow.
    #[inline]
    pub fn round(self) -> Option<Number> {
        let number = Number::from_rounded(self.magnitude, self.exponent.clamp(-9999, 9999) as i32)?;
        Some(if self.is_negative { number.negate() } else { number })
    }

    pub fn negate(self) -> Self {
        Self { is_negative: !self.is_negative, ..self }
    }

    /// Both operands must come directly from a `Number`.
    pub fn add(self, other: Self) -> Self {
        let (high, low) =
            if self.exponent >= other.exponent { (self, other) } else { (other, self) };
        if high.magnitude == 0 {
            return low;
        }
        let distance = (high.exponent - low.exponent) as u32;
        let shift = distance.min(PRECISION - count_digits(high.magnitude));
        let a = high.magnitude * get_power_of_ten(shift);
        let b = if shift == distance {
            low.magnitude
        } else {
            truncate_to_odd(low.magnitude, distance - shift)
        };
        Self {
            is_negative: if a >= b { high.is_negative } else { low.is_negative },
            magnitude: if high.is_negative == low.is_negative { a + b } else { a.abs_diff(b) },
            exponent: high.exponent - i64::from(shift),
        }
    }

    pub fn multiply(self, other: Self) -> Self {
        let is_negative = self.is_negative != other.is_negative;
        let exponent = self.exponent.saturating_add(other.exponent);
        if let Some(magnitude) = self.magnitude.checked_mul(other.magnitude)
            && magnitude < get_power_of_ten(PRECISION)
        {
            return Self { is_negative, magnitude, exponent };
        }
        // The exact product is `high` × 10^38 + `low`.
        let limb = get_power_of_ten(LIMB_DIGITS);
        let [(a_high, a_low), (b_high, b_low)] =
            [self, other].map(|factor| (factor.magnitude / limb, factor.magnitude % limb));
        let middle = a_high * b_low + a_low * b_high;
        let low = a_low * b_low + middle % limb * limb;
        let (high, low) =
            (a_high * b_high + middle / limb + low / (limb * limb), low % (limb * limb));
        let shift = PRECISION - count_digits(high);
        let dropped_digits = 2 * LIMB_DIGITS - shift;
        Self {
            is_negative,
            magnitude: high * get_power_of_ten(shift) + truncate_to_odd(low, dropped_digits),
            exponent: exponent.saturating_add(dropped_digits.into()),
        }
    }

    /// `divisor` must not be zero.
    pub fn divide(self, divisor: Self) -> Self {
        let (mut quotient, mut remainder) =
            (self.magnitude / divisor.magnitude, self.magnitude % divisor.magnitude);
        let mut exponent = self.exponent.saturating_sub(divisor.exponent);
        // The step is capped, so that a short exact quotient gets few trailing zeros to remove.
        let max_step = (PRECISION + 1 - count_digits(divisor.magnitude)).min(13);
        while remainder != 0 && quotient < get_power_of_ten(PRECISION - 1) {
            let step = max_step.min(PRECISION - count_digits(quotient));
            remainder *= get_power_of_ten(step);
            quotient = quotient * get_power_of_ten(step) + remainder / divisor.magnitude;
            remainder %= divisor.magnitude;
            exponent = exponent.saturating_sub(step.into());
        }
        Self {
            is_negative: self.is_negative != divisor.is_negative,
            magnitude: quotient | u128::from(remainder != 0),
            exponent,
        }
    }

    /// The quotient, rounded towards zero, and the remainder. `None` if the quotient has more than [`Number::DIGITS`] digits.
    ///
    /// Both operands must come directly from a `Number`, and `divisor` must not be zero.
    pub fn divide_with_remainder(self, divisor: Self) -> Option<(Self, Self)> {
        let exponent = self.exponent.min(divisor.exponent);
        // A saturated modulus exceeds the dividend, as the exact one does.
        let modulus = 10_u128
            .saturating_pow((divisor.exponent - exponent) as u32)
            .saturating_mul(divisor.magnitude);
        let (mut quotient, mut remainder) = (self.magnitude / modulus, self.magnitude % modulus);
        for _ in exponent..self.exponent {
            quotient = 10 * quotient + 10 * remainder / modulus;
            remainder = 10 * remainder % modulus;
            if quotient >= get_power_of_ten(Number::DIGITS) {
                return None;
            }
        }
        let is_negative = self.is_negative != divisor.is_negative;
        Some((
            Self { is_negative, magnitude: quotient, exponent: 0 },
            Self { magnitude: remainder, exponent, ..self },
        ))
    }

    /// Each intermediate product keeps [`PRECISION`] digits.
    pub fn raise_to_power(self, mut exponent: u64) -> Self {
        let (mut result, mut square) = (Self::ONE, self);
        while exponent > 0 {
            if exponent % 2 == 1 {
                result = result.multiply(square);
            }
            exponent /= 2;
            if exponent > 0 {
                square = square.multiply(square);
            }
        }
        result
    }
}
